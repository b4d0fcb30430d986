"""What whole variables add: bounds round inward, and a case split leaves out an open interval.

Both follow from facts (p − k)(p − k − 1) >= 0. These are Chvátal and Gomory's cuts, and Dakin's
branching.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import SupportsFloat

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, variable, variables_of
from sosproof.core.algebra.factoring import factors
from sosproof.core.algebra.numbers import binary
from sosproof.core.kernel import Assume, Identity, Step
from sosproof.core.syntax.lowering import integrality_facts
from sosproof.exact.facts import Fact
from sosproof.exact.terms import scaled, times

NEARLY_WHOLE = fmpq(1, 10**5)

Place = Mapping[str, SupportsFloat]


def whole_part(g: Polynomial) -> tuple[Polynomial, fmpq, fmpq]:
    """g as unit·(p − level), where p has coprime whole coefficients and no constant term."""
    unit = (g - g.constant).content
    return (g - g.constant) / unit, unit, -g.constant / unit


def gap(p: Polynomial, k: fmpq) -> Relation:
    """That p is not between k and k + 1."""
    return (p - k) * (p - k - 1) >= 0


def gaps_like(q: Polynomial, whole: frozenset[str]) -> list[Relation]:
    """The fact of which q is a multiple, if there is one. Its content is 1 or 2."""
    return integrality_facts([q * (k / q.content) >= 0 for k in (1, 2)], whole)


def least(g: Hypothesis, whole: frozenset[str]) -> fmpq | None:
    """The least whole value that g allows its whole part, if all its variables are whole."""
    if not (isinstance(g, Relation) and g.degree and g.variables <= whole):
        return None
    p, _, level = whole_part(g.polynomial)
    k = fmpq(level.floor() + 1 if g.sign is Sign.POSITIVE else level.ceil())
    return k if integrality_facts([gap(p, k - 1)], whole) else None


def rounded(fact: Fact, whole: frozenset[str]) -> Fact:
    """From 2n > 1, that n >= 1. The fact itself, if it cannot be rounded."""
    if (k := least(fact.relation, whole)) is None:
        return fact
    return across(fact, k - 1, k, Assume(gap(whole_part(fact.polynomial)[0], k - 1)))


def across(fact: Fact, low: fmpq, high: fmpq, outside: Step) -> Fact:
    """That its whole part p >= high, if the fact puts p above low and (p − low)(p − high) >= 0."""
    p, unit, level = whole_part(fact.polynomial)
    if high == level:
        return fact
    terms = scaled(1 / unit, fact.step, fact.relation.sign), times(level - low)
    return Fact(p >= high, Identity(p >= high, (times(1, outside),), Identity(p > low, terms)))


def weakened(claim: Relation, whole: frozenset[str]) -> Relation:
    """The weakest claim that rounds to this one or a stronger one."""
    k = least(claim, whole)
    return claim if k is None else whole_part(claim.polynomial)[0] > k - 1


def strengthened(claim: Relation, weaker: Fact, whole: frozenset[str]) -> Step:
    """The claim, from its `weakened` form."""
    bound, unit = rounded(weaker, whole), whole_part(claim.polynomial)[1]
    room = claim.polynomial.constant - unit * bound.polynomial.constant
    return Identity(claim, (times(unit, bound.step), *([times(room)] if room else [])))


def forms_in(polynomials: Sequence[Polynomial], whole: frozenset[str]) -> list[Polynomial]:
    """What is worth a split: their linear factors, and the variables."""
    found = [f for p in polynomials if p.degree > 1 for f in factors(p) + factors(p - p.constant)]
    linear = (
        whole_part(f)[0] for f in found if f.degree == 1 < len(f.variables) and f.variables <= whole
    )
    return [*dict.fromkeys(linear), *(variable(x) for x in variables_of(polynomials) if x in whole)]


def fractional(forms: Sequence[Polynomial], point: Place) -> tuple[Polynomial, fmpq] | None:
    """A form that is not whole at the point, and its value rounded down."""
    exact = {x: v if isinstance(v, fmpq) else binary(float(v)) for x, v in point.items()}
    slack = 0 if all(isinstance(v, fmpq) for v in point.values()) else NEARLY_WHOLE
    values = [(p, p.at(exact)) for p in forms if p.variables <= exact.keys()]
    misses = [(min(v - v.floor(), v.ceil() - v), p, fmpq(v.floor())) for p, v in values]
    # A factor goes first, since one split on it may do the work of endless ones on variables.
    ranked = ((len(p.terms) > 1, miss, p, k) for miss, p, k in misses if miss > slack)
    best = max(ranked, key=lambda row: row[:2], default=None)
    return best and best[2:]
