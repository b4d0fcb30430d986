"""The two ways to be rid of an equation: make everything homogeneous by it, or solve it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sosproof.core.algebra import (
    Hypothesis,
    Polynomial,
    Relation,
    Sign,
    total,
    variable,
    variables_of,
)
from sosproof.core.algebra.terms import from_flint, to_flint
from sosproof.core.kernel import Assume, Identity, Multiple, Step, Term, derive
from sosproof.exact.evident import evident
from sosproof.exact.facts import Fact, multiplied
from sosproof.exact.terms import ONE, ZERO, by_monomial, times
from sosproof.search.deductions import by_contradiction


def are_forms(polynomials: Iterable[Polynomial]) -> bool:
    return all(len(set(map(len, p.terms))) <= 1 for p in polynomials)


@dataclass(frozen=True)
class Image:
    """Aᵏ·p, less a multiple of the equation."""

    value: Polynomial
    power: int = 0


@dataclass(frozen=True)
class Change:
    """Takes a polynomial to one with the same sign wherever the equation holds."""

    equation: Relation
    image: Callable[[Polynomial], Image]
    assumed: frozenset[Hypothesis]
    name: str = ""  # of the variable that it solves for
    positive: Fact | None = None  # A > 0

    def multiple(self, p: Polynomial, image: Image) -> Polynomial:
        order = variables_of([p, self.equation])
        lifted, e, value = (
            to_flint(f.terms, order) for f in (p, self.equation.polynomial, image.value)
        )
        if self.positive:
            lifted *= to_flint(self.positive.polynomial.terms, order) ** image.power
        return Polynomial(from_flint((lifted - value) / e, order))

    def multiplier(self, image: Image) -> Fact | None:
        return multiplied([self.positive] * image.power) if self.positive and image.power else None

    def forward(self, g: Relation, image: Image) -> Step:
        m = self.multiplier(image)
        first: Term = times(1, Assume(g), *([m.step] if m else []))
        if g.sign is Sign.ZERO:
            first = Multiple(m.polynomial if m else ONE, Assume(g))
        rest = Multiple(-self.multiple(g.polynomial, image), Assume(self.equation))
        return Identity(Relation(image.value, g.sign), (first, rest))

    def backward(self, q: Polynomial, image: Image, step: Step) -> Step:
        m, rest = self.multiplier(image), Multiple(self.multiple(q, image), Assume(self.equation))
        return Identity(q >= 0, (times(1, step), rest), m.step if m else None)


def homogenizing(equation: Relation, q: Polynomial, others: Sequence[Relation]) -> Change | None:
    """By P = 1, for a form P, if the degrees in each polynomial differ by multiples of its own."""
    e, k = equation.polynomial, equation.degree
    if not (e.constant and are_forms([one := 1 - e / e.constant])):
        return None
    if any(len({len(m) % k for m in p.terms}) > 1 for p in (q, *(g.polynomial for g in others))):
        return None

    def image(p: Polynomial) -> Image:
        order = variables_of([p, one])
        result, unit = to_flint({}, order), to_flint(one.terms, order)
        for degree in range(min(map(len, p.terms), default=0), p.degree + 1, k):
            result = result * unit + to_flint(
                {m: c for m, c in p.terms.items() if len(m) == degree}, order
            )
        return Image(Polynomial(from_flint(result, order)))

    return Change(equation, image, frozenset([equation]))


def solving(equation: Relation, facts: Sequence[Fact]) -> Change | None:
    """By A·x = B, for a coordinate x whose A is positive. An evident B leaves no constraint."""
    found = []
    for x in sorted(equation.variables, reverse=True):
        parts = by_monomial(equation.polynomial, [x])
        if max(map(len, parts)) == 1:
            unit = 1 if parts[x,].lead > 0 else -1
            a, b = parts[x,] * unit, -parts.get((), ZERO) * unit
            if step := _positive(a, equation.polynomial * unit, x, equation, facts):
                found.append((x, Fact(a > 0, step), b))
    if not found:
        return None
    x, fact, b = min(
        found, key=lambda row: (not evident(row[2] >= 0, facts), row[1].relation.degree)
    )
    assumed = derive([fact.step])[fact.step].hypotheses

    def image(p: Polynomial) -> Image:
        order, parts = variables_of([p, equation]), by_monomial(p, [x])
        top = max(map(len, parts), default=0)
        below, above = to_flint(fact.polynomial.terms, order), to_flint(b.terms, order)
        summands = (
            to_flint(c.terms, order) * above ** len(m) * below ** (top - len(m))
            for m, c in parts.items()
        )
        return Image(Polynomial(from_flint(sum(summands, 0 * below), order)), top)

    return Change(equation, image, assumed | {equation}, x, fact)


def _positive(
    a: Polynomial, e: Polynomial, x: str, equation: Relation, facts: Sequence[Fact]
) -> Step | None:
    """A > 0, where e = A·x − B is the equation's polynomial or its opposite.

    Either that is evident, or A·w − A·x + B > 0 is, for some w >= 0. Then A·w > 0.
    """
    if step := evident(a > 0, facts):
        return step
    others = total(variable(y) for y in sorted(equation.variables))
    for w in (
        variable(x),
        others * max(map(abs, e.terms.values())) / min(map(abs, a.terms.values())),
    ):
        if (rest := evident(a * w - e > 0, facts)) and (weak := evident(w >= 0, facts)):
            zero = Multiple(ONE * (e.lead / equation.polynomial.lead), Assume(equation))
            terms = times(1, rest), times(1, Assume(a <= 0), weak), zero
            return by_contradiction(a > 0, Identity(ZERO > 0, terms))
    return None
