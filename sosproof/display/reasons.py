"""Why each step of a proof holds, row by row."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from flint import fmpq

from sosproof.core.algebra import (
    MatrixInequality,
    Polynomial,
    Sign,
)
from sosproof.core.algebra.relation import matrix_axes
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.printing import binder, vector
from sosproof.core.algebra.sums.tensors import size_power
from sosproof.core.kernel import (
    Assume,
    Cases,
    Computed,
    Gram,
    Identity,
    Instance,
    Multiple,
    Product,
    Step,
    SumOfSquares,
    Term,
)
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.steps import Summand, Summed, cited, premises, summand
from sosproof.display.formulas import listed
from sosproof.display.sentences import FEW, Formula, Sentence, commas, some
from sosproof.display.walk import Walk
from sosproof.exact.terms import ONE


class Row(NamedTuple):
    """One line of a step's reason. `lead` is "because", "=", "+", "..." or nothing."""

    lead: str
    body: Sentence
    note: Sentence = ()


class Reasons:
    def __init__(self, walk: Walk) -> None:
        self.walk, self.detail, self.proved = walk, walk.detail, walk.proved
        derived, lines = sum(not isinstance(s, Assume) for s in walk.shown), walk.detail.lines
        self._summands = min(lines, max(FEW, 4 * lines // max(derived, 1)))

    def rule(self, step: Step) -> Sentence:
        """In words, for the views that have room."""
        match step:
            case Assume():
                is_given = step in self.walk.given
                return [
                    "a hypothesis"
                    if is_given
                    else "supposed for a case or a lemma, and no hypothesis"
                ]
            case Cases():
                return ["by cases on the sign of ", self.detail.formula(step.polynomial)]
            case Instance():
                return ["an instance of an earlier step"]
            case Identity():
                is_plain = step.conclusion.sign is Sign.ZERO and step.converse is None
                terms = "multiples of equations" if is_plain else "terms that cannot be negative"
                if not step.multiplier:
                    return [f"by a sum of {terms}"]
                by = self._by([step.multiplier])
                return ["times a multiplier, which is positive ", *by, f", it is a sum of {terms}"]
        return []

    def __call__(self, step: Step) -> Iterator[Row]:
        match step:
            case Instance():
                values, by = self.detail.values(step.substitution, ":="), self._by(step.discharges)
                changes = ([" with ", *values] if values else []) + ([", ", *by] if by else [])
                yield Row("", ["is ", self.walk.label(step.lemma), *changes])
                earlier = (self.proved[premise].hypotheses for premise in premises(step))
                if new := self.proved[step].hypotheses.difference(*earlier):
                    listing = some(self.detail.hypotheses(new), len(new), self.detail.lines)
                    yield Row("", ["and so assumes ", *commas(listing)])
            case Cases():
                for sign, branch in step.branches:
                    case = Formula(f"{self.detail.formula(step.polynomial)} {sign} 0")
                    yield Row("", ["by ", self.walk.label(branch), " if ", case])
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
        return ["is ", self.walk.label(step.lemma), words, *([", ", *by] if by else [])]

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
            yield Row("+", ["multiples of ", *self.walk.labels(t.premise for t in multiples)])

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
        return ["by ", *self.walk.labels(steps)] if steps else []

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


def _product(*factors: str) -> Sentence:
    return [Formula("*".join(factors))]


def _is_product(text: str) -> bool:
    """Whether it has no sign and no quotient outside its brackets."""
    depths = accumulate((c == "(") - (c == ")") for c in text)
    return not any(c in "+-/" and not depth for c, depth in zip(text, depths, strict=True))
