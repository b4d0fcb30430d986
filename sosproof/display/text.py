"""Plain text. All that it says of a certificate comes from running the kernel."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import islice

from flint import fmpq

from sosproof.algebra import CONTRADICTION, Polynomial, printing, rational
from sosproof.kernel import (
    Assume,
    Cases,
    Certificate,
    Counterexample,
    Evidence,
    Gram,
    Identity,
    Instance,
    Multiple,
    Product,
    Step,
    Term,
    Theorem,
    derive,
)
from sosproof.kernel.squares import explicit
from sosproof.kernel.steps import premises
from sosproof.prover.results import Answer, Optimum

WIDTH, LINES, SQUARES = 160, 60, 12


def show(thing: Answer | Certificate, full: bool = False) -> str:
    """Long formulas and long lists are cut short, unless `full`."""
    writer = _Writer(full)
    return "\n".join(
        writer.answer(thing) if isinstance(thing, Answer) else writer.certificate(thing)
    )


def statement(name: str, checked: Theorem | Evidence, full: bool = False) -> str:
    """What `verify` found, without the proof."""
    return "\n".join(_Writer(full).statement(name, checked))


class _Writer:
    def __init__(self, full: bool) -> None:
        self.full = full

    def cut(self, thing: object) -> str:
        return str(thing) if self.full else printing.brief(thing, WIDTH)

    def some(self, lines: Iterable[str], count: int, indent: str) -> Iterator[str]:
        yield from (indent + line for line in islice(lines, None if self.full else LINES))
        if count > LINES and not self.full:
            yield f"{indent}... and {count - LINES:,} more"

    def answer(self, answer: Answer) -> Iterator[str]:
        yield f"{answer.status}: {answer.reason}"
        if isinstance(answer, Optimum):
            yield from self.optimum(answer)
        if answer.certificate:
            yield ""
            yield from self.certificate(answer.certificate)
        elif answer.hypotheses:
            yield "given"
            yield from self.some(map(self.cut, answer.hypotheses), len(answer.hypotheses), "  ")

    def optimum(self, optimum: Optimum) -> Iterator[str]:
        word = "maximum" if optimum.maximum else "minimum"
        bounds = [(">=", optimum.lower_bound), ("<=", optimum.upper_bound)]
        (sign, proved), (other, attained) = bounds[::-1] if optimum.maximum else bounds
        if proved is not None:
            yield f"{word} {sign} {self.number(proved)}  (proved)"
        if attained is not None and optimum.point is not None:
            where = self.point(optimum.point)
            yield f"{word} {other} {self.number(attained)}  (the value at {where})"
        if optimum.value is not None:
            yield f"{word}  ~ {optimum.value:.10g}  (a floating-point estimate)"
        for point in optimum.minimizers[: None if self.full else SQUARES]:
            yield "  near " + self.cut(
                ", ".join(f"{printing.name(x)} = {v:.6g}" for x, v in point.items())
            )

    def number(self, value: Fraction | fmpq) -> str:
        return self.cut(printing.number(rational(value)))

    def point(self, point: Mapping[str, Fraction] | Mapping[str, fmpq]) -> str:
        names = sorted(point, key=printing.natural)
        return (
            self.cut(", ".join(f"{printing.name(x)} = {self.number(point[x])}" for x in names))
            or "any point"
        )

    def statement(self, name: str, checked: Theorem | Evidence) -> Iterator[str]:
        if isinstance(checked, Theorem):
            kind = "Putinar proof" if checked.putinar else "proof"
            yield f"{kind} of degree {checked.degree}" + f", named {name!r}" * (name != "claim")
            yield f"  claim  {self.cut(checked.conclusion)}"
        elif isinstance(checked, Counterexample):
            yield f"counterexample (not a proof): the claim is false at {self.point(checked.point)}"
            yield f"  claim  {self.cut(checked.claim)}"
        else:
            meaning = f"the claim has no Putinar proof of degree {checked.degree}"
            yield f"pseudoexpectation (not a proof): {meaning}"
            yield f"  claim  {self.cut(checked.claim)}"
        given = sorted(map(self.cut, checked.hypotheses), key=printing.natural)
        yield from self.some((f"given  {h}" for h in given), len(given), "  ")
        if isinstance(checked, Theorem):
            if checked.parameters:
                names = ", ".join(map(printing.name, sorted(checked.parameters)))
                yield f"  parameters  {self.cut(names)}"
            if _is_vacuous(checked.step):
                yield "  note: the proof refutes the hypotheses, so they prove any claim"

    def certificate(self, certificate: Certificate) -> Iterator[str]:
        if not isinstance(content := certificate.content, Mapping):
            certificate.check()
            yield from self.statement(content.kind, content)
            if not isinstance(content, Counterexample):
                moments = content.moments
                lines = (
                    f"E[{printing.monomial(m)}] = {self.number(moments[m])}"
                    for m in printing.ordered(moments)[::-1]
                )
                yield from self.some(lines, len(moments), "  ")
                yield "  and every other moment is 0"
            return
        proved = derive(list(content.values()), certificate.parameters)
        stated = {h for step in content.values() for h in proved[step].hypotheses}
        given = {s for s in proved if isinstance(s, Assume) and s.hypothesis in stated}
        steps = sorted(proved, key=lambda step: step not in given)
        label = {step: f"({i})" for i, step in enumerate(steps, 1)}
        names = {step: name for name, step in content.items()}
        for i, step in enumerate(steps):
            if self.full or i < LINES or step in names:
                other = "suppose" if isinstance(step, Assume) else "step"
                word = "given" if step in given else "claim" if step in names else other
                named = f"  [{names[step]}]" if step in names and len(names) > 1 else ""
                yield f"{label[step]} {word}  {self.cut(proved[step].conclusion)}{named}"
                yield from (f"    {line}" for line in self.step(step, proved, label))
            elif i == LINES:
                yield "... more steps are left out"

    def step(
        self, step: Step, proved: Mapping[Step, Theorem], label: Mapping[Step, str]
    ) -> Iterator[str]:
        match step:
            case Instance():
                values = ", ".join(
                    f"{printing.name(x)} := {self.cut(p)}" for x, p in step.substitution.items()
                )
                using = ", ".join(label[d] for d in step.discharges)
                yield f"is {label[step.lemma]} with {self.cut(values)}" + f", by {using}" * bool(
                    using
                )
            case Cases():
                for sign, branch in step.branches:
                    yield f"by {label[branch]} if {self.cut(step.polynomial)} {sign} 0"
            case Identity():
                q = step.conclusion.polynomial
                for side, terms in ((q, step.terms), (-q, step.converse)):
                    if terms is None:
                        continue
                    left = self.cut(side)
                    if step.multiplier:
                        m = proved[step.multiplier].conclusion.rows[0][0]
                        left = (
                            f"{self.factor(m)}*{self.factor(side)}    by {label[step.multiplier]}"
                        )
                    yield f"because  {left}"
                    lines = [line for term in terms for line in self.term(term, proved, label)] or [
                        "0"
                    ]
                    signed = (f"{'+' if i else '='} {line}" for i, line in enumerate(lines))
                    yield from self.some(signed, len(lines), "  ")

    def term(
        self, term: Term, proved: Mapping[Step, Theorem], label: Mapping[Step, str]
    ) -> Iterator[str]:
        used = term.premises if isinstance(term, Product) else (term.premise,)
        by = f"    by {', '.join(label[premise] for premise in used)}" if used else ""
        if not isinstance(term, Product | Multiple):
            for weight, u in term.vectors:
                yield f"{self.number(weight)} * u'Gu for u = {self.cut(list(u))}{by}"
            return
        factors = [self.factor(proved[premise].conclusion.rows[0][0]) for premise in used]
        if isinstance(term, Multiple):
            yield "*".join([self.factor(term.factor), *factors]) + by
            return
        sigma = term.sigma
        count = len(sigma.basis) if isinstance(sigma, Gram) else len(sigma.squares)
        if not self.full and (isinstance(sigma, Gram) or count > 2 * SQUARES):
            what = (
                f"a sum of squares over {count:,} basis polynomials"
                if isinstance(sigma, Gram)
                else f"a sum of {count:,} squares"
            )
            yield "*".join([f"[{what}]", *factors]) + by
            return
        for weight, p in explicit(sigma):
            weight, square = (
                (weight, [f"{self.factor(p, tight=True)}^2"])
                if p.degree
                else (weight * p.constant**2, [])
            )
            parts = [*square, *factors]
            yield "*".join([self.number(weight)] * (weight != 1 or not parts) + parts) + by

    def factor(self, p: Polynomial, tight: bool = False) -> str:
        """In brackets, unless they change nothing."""
        text = self.cut(p)
        plain = (
            len(p.terms) <= 1 and text[0] != "-" and not (tight and (p.degree > 1 or "*" in text))
        )
        return text if plain else f"({text})"


def _is_vacuous(step: Step) -> bool:
    return isinstance(step, Identity) and any(
        isinstance(premise, Identity) and premise.conclusion == CONTRADICTION
        for premise in premises(step)
    )
