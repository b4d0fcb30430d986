"""Exact rewriting by the definitions of symbols, with the multiples that justify it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sosproof.core.algebra import Monomial, Polynomial, Relation, Sign, total, variable
from sosproof.core.kernel import Assume, Identity, Multiple, Step
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ZERO, by_monomial, negated, scaled, squares, times
from sosproof.search.deductions import by_contradiction


class Rule(NamedTuple):
    """name^power becomes `value`. The equation says so, up to a constant factor."""

    name: str
    power: int
    value: Polynomial
    equation: Fact


def rewritten(p: Polynomial, rules: Iterable[Rule]) -> tuple[Polynomial, list[Multiple]]:
    """What is left of p, and the multiples of the equations that make up the difference."""
    multiples = []
    for name, power, value, equation in rules:
        x, quotient = variable(name), ZERO
        while high := [(m, c) for m, c in by_monomial(p, [name]).items() if len(m) >= power]:
            step = total(c * x ** (len(m) - power) for m, c in high)
            p, quotient = p - step * (x**power - value), quotient + step
        if quotient:
            unit = equation.polynomial.terms[(name,) * power]
            multiples.append(Multiple(quotient / unit, equation.step))
    return p, multiples


def rewritten_fact(fact: Fact, rules: Sequence[Rule]) -> Fact:
    if not isinstance(fact.relation, Relation):
        return fact
    p, multiples = rewritten(fact.polynomial, rules)
    if not multiples:
        return fact
    relation = Relation(p, fact.relation.sign)
    terms = (scaled(1, fact.step, relation.sign), *negated(multiples))
    return Fact.by_terms(relation, *terms)


def cleared(
    parts: Mapping[Monomial, Polynomial],
    cofactors: Mapping[Monomial, Polynomial],
    equations: Mapping[str, Fact],
) -> tuple[Polynomial, list[Multiple]]:
    """The numerator of a sum of fractions, and the multiples that it is short of the sum times D.

    Each part multiplies a monomial in reciprocals t, whose equations are t·d = 1. Its cofactor is
    the common denominator D over that monomial's own. Then Π t·d − 1 telescopes.
    """
    numerators, factors = [], defaultdict(list)
    for monomial, part in parts.items():
        numerators.append(running := part * cofactors[monomial])
        for k, t in enumerate(monomial, 1):
            factors[t].append(running)
            if k < len(monomial):
                running *= equations[t].polynomial + 1
    return total(numerators), [Multiple(total(h), equations[t].step) for t, h in factors.items()]


def positive(weak: Fact, inverse: Polynomial, factor: Polynomial, equation: Fact) -> Fact:
    """g > 0, from g >= 0 and g·inverse − 1 = factor·equation.

    The multiplier 1 + g·inverse² is positive, and takes g to g + 1.
    """
    g = weak.polynomial
    multiplier = Identity(1 + g * inverse**2 > 0, (times(1), squares([(1, inverse)], weak.step)))
    terms = (times(1), times(1, weak.step), Multiple(factor * (g * inverse + 1), equation.step))
    return Fact(g > 0, Identity(g > 0, terms, multiplier))


def ordered_by_powers(claim: Relation, u: Fact, v: Fact, order: int, powers: Step) -> Step:
    """The claim u >= v, from u, v >= 0 and uᵏ >= vᵏ. Likewise for >."""
    denial, below = Assume(~claim), v.step
    if claim.sign is Sign.NONNEGATIVE:  # then the denial is strict, and so is v > 0
        below = Identity(v.polynomial > 0, (times(1, denial), times(1, u.step)))
    gaps = (times(1, denial, *[below] * k, *[u.step] * (order - 1 - k)) for k in range(order))
    return by_contradiction(claim, Identity(ZERO > 0, (times(1, powers), *gaps)))
