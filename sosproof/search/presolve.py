"""Rules that need no solver: bounds on the sizes of terms, and hypotheses in one variable."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from math import prod

from flint import fmpq

from sosproof.core.algebra import (
    Monomial,
    Polynomial,
    Relation,
    Sign,
    variable,
    variables_of,
)
from sosproof.core.algebra.division import divide, square_rule
from sosproof.core.algebra.polynomial import powers
from sosproof.core.kernel import Assume, Identity, Multiple, Step, Term
from sosproof.exact.evident import restated, without_positive_factors
from sosproof.exact.facts import Fact, discharged
from sosproof.exact.terms import ZERO, from_absurdity, merged, scaled, squares, times
from sosproof.exact.univariate import decide

MAX_FACTS, MAX_TERMS = 60, 5_000
GRID = 2**20  # of a bound that is a square root

Size = tuple[fmpq, Step]  # B, and a proof of B² − x² >= 0


def by_sizes(claim: Relation, facts: Sequence[Fact]) -> Step | None:
    """If the constant term outweighs the others, in the claim or in the denial of a hypothesis."""
    facts = [f for f in facts if isinstance(f.relation, Relation)]
    if not (sizes := least_sizes(facts)):
        return None
    if claim.degree:
        return outweighed(claim, sizes)
    for fact in facts:
        for side in (1, -1) if fact.is_equation else (1,):
            denial = Relation(
                -side * fact.polynomial, Sign.NONNEGATIVE if fact.is_strict else Sign.POSITIVE
            )
            if step := outweighed(denial, sizes):
                terms = times(1, step), scaled(side, fact.step, fact.relation.sign)
                return from_absurdity(claim, Identity(ZERO > 0, terms))
    return None


def least_sizes(facts: Sequence[Fact]) -> dict[str, Size]:
    return dict(sorted(_sizes(facts), key=lambda pair: -pair[1][0]))


def _sizes(facts: Sequence[Fact]) -> Iterator[tuple[str, Size]]:
    """From balls and ellipsoids about the origin, and from pairs of bounds."""
    bounds: dict[tuple[str, bool], tuple[fmpq, Fact]] = {}
    for fact in facts:
        side = -1 if fact.is_equation and fact.polynomial.constant < 0 else 1
        g = fact.polynomial * side
        rest = g.constant - g
        if g.degree == 1 == len(rest.terms) and not fact.is_equation:
            bounds[min(g.variables), rest.lead > 0] = g.constant / abs(rest.lead), fact
        elif g.constant > 0 and all(
            c > 0 and len(m) == 2 and m[0] == m[1] for m, c in rest.terms.items()
        ):
            for (x, _), c in rest.terms.items():
                size = fmpq(((g.constant / c * GRID**2).ceil() - 1).isqrt() + 1, GRID)
                others = [(d / c, variable(y)) for (y, _), d in rest.terms.items() if y != x]
                room = size**2 - g.constant / c
                terms = (
                    scaled(side / c, fact.step, fact.relation.sign),
                    squares(others),
                    times(room),
                )
                yield x, (size, Identity(variable(x) ** 2 <= size**2, terms))
    for x in (x for x, is_upper in bounds if is_upper and (x, False) in bounds):
        ends = bounds[x, True], bounds[x, False]
        if (most := max(end for end, _ in ends)) > 0:
            above, below = (
                Identity(
                    side * variable(x) <= most,
                    (times(1 / abs(f.polynomial.lead), f.step), times(most - end)),
                )
                for side, (end, f) in zip((1, -1), ends, strict=True)
            )
            yield x, (most, Identity(variable(x) ** 2 <= most**2, (times(1, above, below),)))


def outweighed(claim: Relation, sizes: Mapping[str, Size]) -> Step | None:
    q = claim.polynomial
    even = {
        m: c for m, c in q.terms.items() if m and c > 0 and not any(k % 2 for _, k in powers(m))
    }
    others = {m: c for m, c in q.terms.items() if m and m not in even}
    if len(others) > MAX_TERMS or not all(x in sizes for m in others for x in m):
        return None
    most = {m: prod((sizes[x][0] for x in m), start=fmpq(1)) for m in others}
    room = q.constant - sum((abs(c) * most[m] for m, c in others.items()), fmpq())
    if not Relation(Polynomial.of(room), claim.sign).holds_at({}):
        return None
    terms: list[Term] = [
        times(room),
        squares((c, Polynomial.monomial(m[::2])) for m, c in even.items()),
    ]
    for m, c in others.items():
        terms += _bounded(m, c, most[m], sizes)
    return Identity(claim, merged(terms))


def _bounded(m: Monomial, c: fmpq, most: fmpq, sizes: Mapping[str, Size]) -> Iterator[Term]:
    """|c|·B + c·m, from 2B·(B ± m) = (B ± m)² + (B² − m²). The last telescopes."""
    weight = abs(c) / (2 * most)
    yield squares([(weight, most + Polynomial.monomial(m) * (c / abs(c)))])
    for k, x in enumerate(m):
        later = prod((sizes[y][0] ** 2 for y in m[k + 1 :]), start=weight)
        yield squares([(later, Polynomial.monomial(m[:k]))], sizes[x][1])


def by_projection(claim: Relation, facts: Sequence[Fact]) -> Step | None:
    """From what the hypotheses say of a single variable: the claim's, or any if it has none."""
    facts = [f for f in facts if isinstance(f.relation, Relation)]
    if len(claim.variables) > 1 or len(facts) > MAX_FACTS:
        return None
    facts = [without_positive_factors(fact, facts) for fact in _without_squares(facts)]
    for fact in facts:
        if not fact.is_equation and (
            step := restated(~Relation(fact.polynomial, fact.relation.sign), facts)
        ):
            return from_absurdity(claim, Identity(ZERO > 0, (times(1, step), times(1, fact.step))))
    for x in variables_of(f.relation for f in facts):
        if x not in claim.variables:
            facts = _eliminated(x, facts)
    for x in claim.variables or variables_of(f.relation for f in facts):
        own = [f for f in facts if f.relation.variables <= {x}]
        found = own and decide(claim, [Assume(f.relation) for f in own])
        if isinstance(found, Step):
            return discharged(found, own)
    return None


def _without_squares(facts: Sequence[Fact]) -> list[Fact]:
    """With x² replaced by what an equation in x alone gives."""
    ruled = {rule[0]: (rule[1], f) for f in facts if (rule := square_rule(f.relation))}
    found = []
    for fact in facts:
        p, quotients = divide(
            fact.polynomial, {x: rule for x, (rule, f) in ruled.items() if f is not fact}
        )
        multiples = (
            Multiple(-h / ruled[x][1].polynomial.lead, ruled[x][1].step)
            for x, h in quotients.items()
        )
        relation = Relation(p, fact.relation.sign)
        step = Identity(relation, (scaled(1, fact.step, relation.sign), *multiples))
        found.append(Fact(relation, step) if quotients else fact)
    return found


def _eliminated(x: str, facts: list[Fact]) -> list[Fact]:
    """By Fourier and Motzkin's method, if x occurs only in a few linear inequalities."""
    own = [f for f in facts if x in f.relation.variables]
    if any(f.is_equation or f.relation.degree > 1 for f in own):
        return facts
    sides = [[f for f in own if side * f.polynomial.terms[x,] > 0] for side in (1, -1)]
    if len(facts) + len(sides[0]) * len(sides[1]) > 2 * MAX_FACTS:
        return facts
    found = [f for f in facts if f not in own]
    for pair in itertools.product(*sides):
        weights = [1 / abs(f.polynomial.terms[x,]) for f in pair]
        p = pair[0].polynomial * weights[0] + pair[1].polynomial * weights[1]
        relation = p > 0 if any(f.is_strict for f in pair) else p >= 0
        terms = tuple(times(w, f.step) for w, f in zip(weights, pair, strict=True))
        found.append(Fact.by_terms(relation, *terms))
    return found
