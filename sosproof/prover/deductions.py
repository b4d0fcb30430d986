"""Small steps that the stronger rules build around what a solver finds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement, islice

from sosproof.algebra import Hypothesis, Polynomial, Relation, Sign, product, total
from sosproof.kernel import Assume, Cases, Identity, Product, Squares, Step, Term
from sosproof.kernel.squares import explicit
from sosproof.prover.terms import ZERO, squares, times
from sosproof.rounding.terms import merged

MAX_PRODUCTS, MAX_EQUATIONS = 300, 12


@dataclass(frozen=True, eq=False)
class Fact:
    """A known relation and its step. A product of facts remembers its factors."""

    relation: Hypothesis
    step: Step
    factors: tuple[Fact, ...] = ()

    @staticmethod
    def assumed(hypothesis: Hypothesis) -> Fact:
        return Fact(hypothesis, Assume(hypothesis))

    @property
    def polynomial(self) -> Polynomial:
        return self.relation.rows[0][0]

    @property
    def is_strict(self) -> bool:
        return self.relation.sign is Sign.POSITIVE


def multiplied(factors: Sequence[Fact]) -> Fact:
    sign = Sign.POSITIVE if all(f.is_strict for f in factors) else Sign.NONNEGATIVE
    relation = Relation(product(f.polynomial for f in factors), sign)
    return Fact(
        relation, Identity(relation, (times(1, *(f.step for f in factors)),)), tuple(factors)
    )


def products(facts: Sequence[Fact], degree: int, powers: bool) -> list[Fact]:
    """Products of inequalities up to a degree, as many orders of them as stay few.

    With `powers`, strict facts may repeat. Their powers are squares, but known to be positive.
    """
    scalars = [f for f in facts if f.relation.sign is not Sign.ZERO and len(f.relation.rows) == 1]
    scalars = [f for f in scalars if 0 < f.relation.degree < degree]
    strict = [f for f in scalars if f.is_strict and powers]
    chosen: list[tuple[Fact, ...]] = []
    for order in range(2, degree + 1):
        repeats = (c for c in combinations_with_replacement(strict, order) if len(set(c)) < order)
        every = [
            *islice(combinations(scalars, order), 20 * MAX_PRODUCTS),
            *islice(repeats, 20 * MAX_PRODUCTS),
        ]
        fitting = [c for c in every if sum(f.relation.degree for f in c) <= degree]
        if not fitting or len(chosen) + len(fitting) > MAX_PRODUCTS:
            break
        chosen += fitting
    return list(map(multiplied, chosen))


def inlined(terms: Sequence[Term], facts: Sequence[Fact]) -> tuple[Term, ...]:
    """Cite the factors of each product, in place of a step of its own."""
    factors = {f.step: tuple(g.step for g in f.factors) for f in facts if f.factors}
    return tuple(
        replace(term, premises=sum((factors.get(p, (p,)) for p in term.premises), ()))
        if isinstance(term, Product)
        else term
        for term in terms
    )


def divided(
    claim: Relation,
    terms: tuple[Term, ...],
    axes: Sequence[Polynomial],
    power: int,
    under: Callable[[Relation], Step | None],
) -> Step | None:
    """The claim, from terms that add up to it times a power of m = Σp² over the axes.

    If m can vanish, `under` must prove the claim from m <= 0.
    """
    m = total(p * p for p in axes)
    known = Identity(m > 0, (squares((1, p) for p in axes),)) if m.constant else Assume(m > 0)
    multiplier = multiplied([Fact(m > 0, known)] * power).step if power > 1 else known
    step = Identity(claim, terms, multiplier)
    if m.constant:
        return step
    origin = under(m <= 0)
    return origin and Cases(m, ((">", step), ("<=", origin)))


def from_absurdity(claim: Relation, absurd: Step) -> Identity:
    """Any claim, from a proof of 0 > 0: a positive multiplier that takes everything to 0."""
    return Identity(claim, (times(1, absurd),) if claim.sign is Sign.POSITIVE else (), absurd)


def negation(claim: Relation) -> Relation:
    return -claim.polynomial >= 0 if claim.sign is Sign.POSITIVE else -claim.polynomial > 0


def by_contradiction(claim: Relation, absurd: Step) -> Cases:
    """An inequality, from a proof of 0 > 0 that assumes its negation."""
    opposite = "<=" if claim.sign is Sign.POSITIVE else "<"
    branches = ((claim.sign.value, Assume(claim)), (opposite, from_absurdity(claim, absurd)))
    return Cases(claim.polynomial, branches)


def is_positive(terms: Sequence[Term], facts: Sequence[Fact]) -> bool:
    """Whether some term is a positive constant times strict facts."""
    strict = {f.step for f in facts if f.is_strict}
    return any(
        strict.issuperset(term.premises) and any(not p.degree for _, p in term.sigma.squares)
        for term in terms
        if isinstance(term, Product) and isinstance(term.sigma, Squares)
    )


def vanishing(terms: Sequence[Term], facts: Sequence[Fact]) -> Iterator[Fact]:
    """Equations from nonnegative terms that add up to zero: each of them must be zero.

    From w·p²·Πg = 0, the equation is p·Πg = 0 over the g that are not strict.
    """
    fact = {f.step: f for f in facts}
    pieces = [
        (weight, p, [fact[premise] for premise in term.premises])
        for term in terms
        if isinstance(term, Product)
        for weight, p in explicit(term.sigma)
    ]
    equations = [
        product([p, *(g.polynomial for g in gs if not g.is_strict)]) for _, p, gs in pieces
    ]
    order = sorted(range(len(pieces)), key=lambda k: (equations[k].degree, len(equations[k].terms)))
    distinct = {(equations[k] == 0).normalized(): k for k in reversed(order)}
    lowest = [
        k
        for k in order
        if k in distinct.values() and equations[k].degree <= equations[order[0]].degree + 1
    ]
    chosen = lowest[:MAX_EQUATIONS]

    def term(k: int, *more: Step) -> Product:
        weight, p, factors = pieces[k]
        return squares([(weight, p)], *(g.step for g in factors), *more)

    values = {
        k: product([pieces[k][0] * pieces[k][1] ** 2, *(g.polynomial for g in pieces[k][2])])
        for k in chosen
    }
    rest = [
        *(term(k) for k in order if k not in chosen),
        *(t for t in terms if not isinstance(t, Product)),
    ]
    bound = Identity(total(values.values()) <= 0, merged(rest))
    for k in chosen:
        (weight, _, factors), e = pieces[k], equations[k]
        weak = [g.step for g in factors if not g.is_strict]
        strict = [g.step for g in factors if g.is_strict]
        # These add up to −w·e²·Π(strict g).
        opposite = (times(1, bound, *weak), *(term(j, *weak) for j in chosen if j != k))
        branches: list[tuple[str, Step]] = [("=", Assume(e == 0))]
        for symbol, side in ((">", Assume(e > 0)), ("<", Assume(e < 0))):
            absurd = Identity(ZERO > 0, (times(weight, side, side, *strict), *merged(opposite)))
            branches.append((symbol, from_absurdity(e == 0, absurd)))
        yield Fact(e == 0, Cases(e, tuple(branches)))
