"""The content of a checked certificate, which text, HTML and LaTeX each format.

All of it comes from running the kernel.
"""

import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate, chain, groupby, islice
from typing import NamedTuple, Protocol

from flint import fmpq

from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    MatrixInequality,
    Polynomial,
    printing,
    rational,
)
from sosproof.core.algebra.points import Side
from sosproof.core.algebra.relation import matrix_axes
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.algebra.sums.constants import fixed_sizes
from sosproof.core.algebra.sums.printing import binder, vector
from sosproof.core.algebra.sums.tensors import size_power, symbols_in
from sosproof.core.kernel import (
    Assume,
    Cases,
    Certificate,
    Computed,
    Counterexample,
    DualBound,
    Evidence,
    Gram,
    Identity,
    Instance,
    Multiple,
    Product,
    Step,
    SumOfSquares,
    Term,
    Theorem,
    in_order,
)
from sosproof.core.kernel.moments import MomentFunctional
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.statements import open_parameters
from sosproof.core.kernel.steps import Summand, Summed, cited, premises, summand
from sosproof.core.verification.checking import Checked, examine
from sosproof.core.verification.checking import claim_of as claim_of
from sosproof.display.formulas import listed, shortened
from sosproof.errors import InputError
from sosproof.exact.terms import ONE
from sosproof.search.results import Answer, Irrational, Optimum, coordinates

FEW = 8
VACUOUS = "the hypotheses contradict each other, so they prove any claim"
NEAREST_LATIN = str.maketrans("γινρυ", "yivpu")  # in some fonts they hardly differ


class Formula(str):
    """Mathematics, as text."""


class Label(str):
    """A step's number, in brackets."""


class HasCertificate(Protocol):
    """A theorem or a result."""

    @property
    def certificate(self) -> Certificate | None: ...


CertificateLike = Certificate | HasCertificate
Sentence = Sequence[str]  # of words, formulas and labels


class Row(NamedTuple):
    """One line of a step's reason. `lead` is "because", "=", "+", "..." or nothing."""

    lead: str
    body: Sentence
    note: Sentence = ()


@dataclass(frozen=True)
class Detail:
    """How much is written: characters in a formula, lines in a list, and squares in a sum.

    In an indexed proof, an equation's factor is left out if it has more than so many `terms`.
    """

    width: int = sys.maxsize
    lines: int = sys.maxsize
    squares: int = sys.maxsize
    terms: int = sys.maxsize

    def formula(self, thing: object) -> Formula:
        if isinstance(thing, Irrational):
            thing = f"~{printing.rounded(rational(thing.low))}"
        if isinstance(thing, Fraction | fmpq):
            thing = printing.number(rational(thing))
        return Formula(shortened(thing, self.width))

    def values(self, values: Mapping[str, object], sign: str = "=") -> Sentence:
        """As `x = 1, y = 2`, for as many as fit on a line."""
        parts: list[str] = []
        width = 0
        for count, x in enumerate(sorted(values, key=printing.natural)):
            if width > self.width:
                return [*parts, f"and {len(values) - count:,} more"]
            name = x.text if isinstance(x, Component) else printing.name(x)
            parts += [Formula(f"{name} {sign} {self.formula(values[x])}"), ", "]
            width += len(parts[-2]) + 2
        return parts[:-1]

    def hypotheses(self, given: Iterable[Hypothesis]) -> list[Sentence]:
        return [[formula] for formula in sorted(map(self.formula, given), key=printing.natural)]

    def given(self, item: Theorem | Evidence) -> list[Sentence]:
        """Its hypotheses. A dual bound assumes that each of its claims has a proof."""
        if not isinstance(item, DualBound):
            return self.hypotheses(item.hypotheses)
        return [
            [
                f"a Putinar proof of degree {part.degree} of " if part.variables else "",
                self.formula(part.claim),
                " from " if part.hypotheses else "",
                *commas(self.hypotheses(part.hypotheses)),
            ]
            for part in item.parts
        ]

    def notes(self, item: Theorem | Evidence, is_vacuous: bool) -> list[Sentence]:
        """Warnings: contradictory hypotheses, constants, and names that look alike."""
        claims = [part.claim for part in item.parts] if isinstance(item, DualBound) else []
        relations = [claim_of(item), *claims, *item.hypotheses]
        names = sorted(set().union(*map(symbols_in, relations)), key=printing.natural)
        looks = Counter(name.translate(NEAREST_LATIN) for name in names)
        marked: list[Sentence] = []
        for name in (name for name in names if not name.isascii()):
            has_twin = looks[name.translate(NEAREST_LATIN)] > 1
            odd = [c for c in name if not printing.is_familiar(c) or (has_twin and not c.isascii())]
            if odd:
                letters = ", ".join(map(_code_point, list(dict.fromkeys(odd))[:FEW]))
                marked.append(["the name ", Formula(printing.name(name)), f" holds {letters}"])
        marked = some(marked, len(marked), self.lines)
        if isinstance(item, Theorem) and (fixed := [x for x in names if x in item.constants]):
            marked.insert(0, ["it is only for the given values of ", Formula(", ".join(fixed))])
        return [[VACUOUS], *marked] if is_vacuous else marked

    def subject(self, checked: Checked) -> dict[str, str]:
        """What was checked of the subject, field by field."""
        fields = {}
        for name, value in checked.subject.items():
            text = _exact(value)
            if isinstance(value, Fraction) and len(text) > FEW:
                text += f"  (about {printing.rounded(rational(value))})"
            fields[name] = text if isinstance(value, str) else printing.brief(text, self.width)
        return fields

    def verdict(self, checked: Theorem | Evidence) -> Sentence:
        if isinstance(checked, Theorem):
            # Parameters count toward no degree, so the bare figure would mislead.
            names = tuple(
                map(printing.name, sorted(open_parameters(checked), key=printing.natural))
            )
            lead = ", and for fixed " if checked.constants else " for fixed "
            fixed = [lead, Formula(listed(names, self.width)[1:-1])] if names else []
            if checked.constants:
                sizes = self.values(fixed_sizes(checked.constants.values()))
                fixed = [" for the data in the file, where ", *sizes, *fixed]
            kind = "Putinar proof" if checked.putinar else "proof"
            return [f"{kind} of degree {checked.degree}", *fixed]
        if isinstance(checked, Counterexample):
            point = self.values(coordinates(checked.place, checked.place.middle))
            point = commas(filter(None, [self.values(checked.sizes), point])) or ["any point"]
            return ["counterexample (not a proof): the claim is false at ", *point]
        if isinstance(checked, DualBound):
            names = tuple(map(printing.name, sorted(checked.unknowns, key=printing.natural)))
            values = (
                ["values of ", Formula(listed(names, self.width)[1:-1])] if names else ["cases"]
            )
            if checked.conclusion == CONTRADICTION:
                return ["dual bound: no ", *values, " have what is given"]
            return ["dual bound: the claim holds for all ", *values, " that have what is given"]
        meaning = f"the claim has no Putinar proof of degree {checked.degree}"
        return [f"pseudoexpectation (not a proof): {meaning}"]

    def moments(self, evidence: Evidence | MomentFunctional) -> list[Sentence]:
        if isinstance(evidence, Counterexample):
            return self.box(evidence.box)
        if isinstance(evidence, DualBound):
            share = replace(self, lines=max(FEW, self.lines // max(1, len(evidence.parts))))
            every = [
                line
                for part in evidence.parts
                for line in (["for ", self.formula(part.claim), ":"], *share.moments(part))
            ]
            lead = ["the claim is the sum of these expectations of the given ones"]
            return [lead, *some(every, len(every), self.lines)]
        moments = evidence.moments
        lines = (
            ["E[", Formula(printing.monomial(m)), "] = ", self.formula(moments[m])]
            for m in printing.ordered(moments)[::-1]
        )
        rest = " or follows from the equations" if evidence.reduced else ""
        return [*some(lines, len(moments), self.lines), [f"and every other moment is 0{rest}"]]

    def box(self, box: Mapping[str, Side]) -> list[Sentence]:
        """What fixes the irrational coordinates of a point."""
        equations = (["  ", self.formula(side.equation == 0)] for side in box.values())
        ranges = (
            [
                "  ",
                Formula(f"{printing.number(low)} <= {printing.name(x)} <= {printing.number(high)}"),
            ]
            for x, (low, high, _) in box.items()
        )
        solves, within = (some(lines, len(box), self.lines) for lines in (equations, ranges))
        return [["it is the one solution of"], *solves, ["with"], *within] if box else []

    def bounds(self, optimum: Optimum) -> Iterator[Sentence]:
        word = "maximum " if optimum.maximum else "minimum "
        bounds = [(">=", optimum.lower_bound), ("<=", optimum.upper_bound)]
        (sign, proved), (other, attained) = bounds[::-1] if optimum.maximum else bounds
        if proved is not None:
            yield word, Formula(f"{sign} {self.formula(proved)}"), "  (proved)"
        if (value := optimum.dual_value) is not None and proved is not None:
            low, high = map(self.formula, sorted([proved, value]))
            span = ["is ", low] if value == proved else ["lies between ", low, " and ", high]
            yield f"the best bound of degree {optimum.degree} ", *span, "  (proved)"
            if (
                optimum.cause
                and attained is not None
                and abs(attained - proved) > abs(value - proved)
            ):
                yield ["  so there is an integrality gap, if the point below is optimal"]
        if attained is not None and optimum.point is not None:
            bound, where = Formula(f"{other} {self.formula(attained)}"), self.values(optimum.point)
            yield word, bound, "  (the value at ", *(where or ["any point"]), ")"
        if optimum.value is not None:
            yield [f"{word} ~ {optimum.value:.10g}  (a floating-point estimate)"]
        for point in optimum.minimizers[: self.squares // 2]:
            near = ", ".join(f"{printing.name(x)} = {v:.6g}" for x, v in point.items())
            yield [f"  near {printing.brief(near, self.width)}"]


WHOLE = Detail()
FEW_TERMS = 4


class Walk:
    """A proof's steps, numbered with the hypotheses first. Of a long one, both ends are `shown`."""

    def __init__(self, checked: Checked, detail: Detail) -> None:
        self.detail, self.proved, self.theorems = detail, checked.proved, checked.theorems
        roots = {name: theorem.step for name, theorem in self.theorems.items()}
        order = in_order(roots.values())
        self.names = {step: name for name, step in roots.items()}
        stated = frozenset().union(*(theorem.hypotheses for theorem in self.theorems.values()))
        first: dict[Hypothesis, Step] = {}
        given = [s for s in order if isinstance(s, Assume) and s.hypothesis in stated]
        twin: dict[Step, Step] = {
            s: first.setdefault(s.hypothesis, s) for s in given if s not in self.names
        }
        self.given: set[Step] = set(given)
        # A hypothesis that several proofs assume is listed once.
        once = (step for step in order if twin.get(step, step) is step)
        self.steps = sorted(once, key=lambda step: step not in self.given)
        self.numbers = {step: number for number, step in enumerate(self.steps, 1)}
        self.numbers |= {step: self.numbers[kept] for step, kept in twin.items()}
        half = detail.lines // 2
        ends = {*self.steps[:half], *self.steps[-half:], *islice(self.names, half)}
        self.shown = [step for step in self.steps if step in ends]
        derived = sum(not isinstance(step, Assume) for step in self.shown)
        self._summands = min(detail.lines, max(FEW, 4 * detail.lines // max(derived, 1)))

    def __iter__(self) -> Iterator[Step | str]:
        """The steps that are shown, and a remark for each gap."""
        last = 0
        for step in self.shown:
            if gap := self.numbers[step] - last - 1:
                yield f"... {gap:,} steps are left out"
            yield step
            last = self.numbers[step]

    def label(self, step: Step) -> Label:
        return Label(f"({self.numbers[step]})")

    def labels(self, steps: Iterable[Step]) -> Sentence:
        """As `(1), (4) to (9)`."""
        numbers = sorted({self.numbers[step] for step in steps})
        items: list[Sentence] = []
        for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            run = [Label(f"({number})") for _, number in pairs]
            items += [[run[0], " to ", run[-1]]] if len(run) > 3 else [[label] for label in run]
        return commas(some(items, len(items), self.detail.lines))

    def role(self, step: Step) -> str:
        if step in self.given:
            return "given"
        return "claim" if step in self.names else "suppose" if isinstance(step, Assume) else "step"

    def name(self, step: Step) -> str:
        """Its own, or that of the theorem that ends at it, if the certificate has several."""
        own = "" if isinstance(step, Assume) else step.name
        return self.names.get(step, own) if len(self.names) > 1 else own

    def statement(self, step: Step) -> Formula:
        return self.detail.formula(self.proved[step].conclusion)

    def reason(self, step: Step) -> Iterator[Row]:
        match step:
            case Instance():
                values, by = self.detail.values(step.substitution, ":="), self._by(step.discharges)
                changes = ([" with ", *values] if values else []) + ([", ", *by] if by else [])
                yield Row("", ["is ", self.label(step.lemma), *changes])
                earlier = (self.proved[premise].hypotheses for premise in premises(step))
                if new := self.proved[step].hypotheses.difference(*earlier):
                    listing = some(self.detail.hypotheses(new), len(new), self.detail.lines)
                    yield Row("", ["and so assumes ", *commas(listing)])
            case Cases():
                for sign, branch in step.branches:
                    case = Formula(f"{self.detail.formula(step.polynomial)} {sign} 0")
                    yield Row("", ["by ", self.label(branch), " if ", case])
            case Computed():
                yield Row("", self._computed(step))
            case Identity():
                yield from self._identity(step.conclusion.polynomial, step.terms, step.multiplier)
                if step.converse is not None:
                    yield from self._identity(
                        -step.conclusion.polynomial, step.converse, step.multiplier
                    )

    def _computed(self, step: Computed) -> Sentence:
        if step.lemma is None:
            return ["by exact arithmetic on the constants"]
        by = self._by(step.discharges)
        words = " once the constants are put in and the sums worked out"
        return ["is ", self.label(step.lemma), words, *([", ", *by] if by else [])]

    def _identity(self, q: Polynomial, terms: Sequence[Term], m: Step | None) -> Iterator[Row]:
        if m is None:
            yield Row(
                "because", ["the difference" if self._is_terse(q) else self.detail.formula(q)]
            )
        else:
            yield Row("because", _product(*self._factors([m]), self._factor(q)), self._by([m]))
        multiples = [t for t in map(summand, terms) if isinstance(t, Multiple)]
        is_long = any(
            self._is_terse(t.factor) and len(t.factor.terms) > self.detail.terms for t in multiples
        )
        if is_long:
            terms = [term for term in terms if not isinstance(summand(term), Multiple)]
        summands = (row for term in terms for row in self._term(term))
        rows = list(islice(summands, self._summands)) or [Row("+", [Formula("0")])]
        yield from (rows[0]._replace(lead="="), *rows[1:])
        if next(summands, None):
            yield Row("...", [f"and {sum(map(self._count, terms)) - len(rows):,} more"])
        if is_long:
            yield Row("+", ["multiples of ", *self.labels(t.premise for t in multiples)])

    def _is_terse(self, p: Polynomial) -> bool:
        """Sums are long, so what a reader can work out is not written again."""
        return self.detail.terms < sys.maxsize and p.is_indexed

    def _count(self, term: Term) -> int:
        """The number of a term's rows, without writing them."""
        if isinstance(term := summand(term), Product):
            return 1 if self._summary(term.sigma) else len(explicit(term.sigma))
        return 1 if isinstance(term, Multiple) else len(term.vectors)

    def _summary(self, sigma: SumOfSquares) -> str:
        """A short description of a sum with too many squares to list, or else ''."""
        if isinstance(sigma, Gram):
            count = len(sigma.factor) + len(sigma.remainder) + len(sigma.basis)
            what = f"squares over {len(sigma.basis):,} basis polynomials"
        else:
            count, what = len(sigma.squares), f"{len(sigma.squares):,} squares"
        return f"[a sum of {what}]" if count > self.detail.squares else ""

    def _term(self, term: Term) -> Iterator[Row]:
        if not isinstance(term, Summed):
            yield from self._summand(term, self._factors(cited(term)))
            return
        sizes, binders = Counter(term.sizes), []
        for i in term.over:
            binders.append(f"{binder(i, is_mean := sizes[i.size] < 0)}(")
            sizes[i.size] += is_mean
        scale = [] if (weight := size_power(sizes)).same(ONE) else [self._factor(weight, True)]
        for lead, (*words, body), note in self._summand(
            term.term, self._factors(cited(term), term.renamings)
        ):
            whole = "".join([*binders, body, ")" * len(binders)])
            yield Row(lead, [*words, *_product(*scale, whole)], note)

    def _summand(self, term: Summand, factors: list[str]) -> Iterator[Row]:
        if isinstance(term, Product):
            yield from self._squares(term, factors)
        elif isinstance(term, Multiple):
            yield Row("+", _product(self._factor(term.factor), *factors), self._by([term.premise]))
        else:
            matrix = self.proved[term.premise].conclusion
            assert isinstance(matrix, MatrixInequality)
            for weight, u in term.vectors:
                entries = listed(u, self.detail.width)
                if matrix.size:
                    entries = vector(u[0], matrix_axes(matrix.size)[0])
                body = self._weighted(weight, self._factor(matrix.form(u)))
                yield Row(
                    "+",
                    body,
                    [
                        *self._by([term.premise]),
                        " at " if matrix.size else " at the vector ",
                        Formula(entries),
                    ],
                )

    def _squares(self, term: Product, factors: list[str]) -> Iterator[Row]:
        sigma, by = term.sigma, self._by(term.premises)
        if summary := self._summary(sigma):
            yield Row("+", [summary, *_product("", *factors)], by)
            return
        for weight, p in explicit(sigma):
            if p.degree:
                root = -p if p.is_indexed and self.detail.formula(p)[0] == "-" else p
                yield Row(
                    "+", self._weighted(weight, f"{self._factor(root, True)}^2", *factors), by
                )
            else:
                yield Row("+", self._weighted(weight * p.constant**2, *factors), by)

    def _weighted(self, weight: fmpq, *factors: str) -> Sentence:
        if weight == 1 and factors:
            return _product(*factors)
        return _product(self.detail.formula(weight), *factors)

    def _by(self, steps: Sequence[Step]) -> Sentence:
        return ["by ", *self.labels(steps)] if steps else []

    def _factors(
        self, steps: Sequence[Step], renamings: Sequence[Mapping[Index, Index]] = ()
    ) -> list[str]:
        known = [self.proved[step].conclusion.rows[0][0] for step in steps]
        return list(
            map(self._factor, map(Polynomial.renamed, known, renamings) if renamings else known)
        )

    def _factor(self, p: Polynomial, squared: bool = False) -> str:
        """A polynomial as a factor, with brackets if it needs them."""
        text = self.detail.formula(p)
        compound = not _is_product(text) if p.is_indexed else len(p.terms) > 1
        compound |= squared and (len(p.terms) > 1 or p.degree > 1 or "*" in text)
        return f"({text})" if compound or text[0] == "-" else text


def examined(thing: object, data: object = None) -> Checked:
    """Check all of a certificate, or of that of a theorem or a result."""
    stored = getattr(thing, "__dict__", {})  # a property might first have to unroll its theorem
    known = thing if isinstance(thing, Theorem) else stored.get("theorem")
    held = getattr(thing, "certificate", None) or getattr(thing, "evidence", thing)
    if not isinstance(held, Certificate):
        cause = thing.reason if isinstance(thing, Answer) else f"this is a {type(thing).__name__}"
        raise InputError(f"there is no certificate to show: {cause}")
    checked = examine(held, data, [known] if known else [])
    if isinstance(thing, Theorem):  # it has no file, and `verify` checked its subject
        return replace(checked, subject=thing.subject)
    # A result was made from its data, so there is nothing to ask the reader for.
    is_result = not isinstance(thing, Certificate)
    return replace(checked, subject={}) if is_result and not checked.is_complete else checked


def some(sentences: Iterable[Sentence], count: int, most: int) -> list[Sentence]:
    """The first of `count` sentences, and a remark for the rest."""
    first = list(islice(sentences, most))
    return [*first, [f"... and {count - most:,} more"]] if count > most else first


def commas(sentences: Iterable[Sentence]) -> Sentence:
    return list(chain.from_iterable([", ", *sentence] for sentence in sentences))[1:]


def _code_point(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".rstrip()


def _exact(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_exact, value))}]"
    return printing.number(rational(value)) if isinstance(value, Fraction) else str(value)


def _product(*factors: str) -> Sentence:
    return [Formula("*".join(factors))]


def _is_product(text: str) -> bool:
    """Whether it has no sign and no quotient outside its brackets."""
    depths = accumulate((c == "(") - (c == ")") for c in text)
    return not any(c in "+-/" and not depth for c, depth in zip(text, depths, strict=True))
