"""Relations that are known, each with the step that proves it."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement, islice
from math import prod

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, product
from sosproof.core.kernel import Assume, Identity, Instance, Product, Step, Term, derive
from sosproof.exact.terms import times

MAX_PRODUCTS = 300
MAX_PAIRS = 10**6  # of terms, in one product


@dataclass(frozen=True, eq=False)
class Fact:
    """A relation with its proof. If it is a product of facts, `factors` lists them."""

    relation: Hypothesis
    step: Step
    factors: tuple[Fact, ...] = ()

    @staticmethod
    def assumed(hypothesis: Hypothesis) -> Fact:
        return Fact(hypothesis, Assume(hypothesis))

    @staticmethod
    def by_terms(claim: Relation, *terms: Term) -> Fact:
        return Fact(claim, Identity(claim, terms))

    @property
    def polynomial(self) -> Polynomial:
        return self.relation.rows[0][0]

    @property
    def is_strict(self) -> bool:
        return self.relation.sign is Sign.POSITIVE

    @property
    def is_equation(self) -> bool:
        return self.relation.sign is Sign.ZERO


def discharged(
    step: Step, facts: Sequence[Fact], assumed: Container[Hypothesis] | None = None
) -> Step:
    """With each fact's proof in place of its assumption. The kernel can tell those `assumed`."""
    derived = {f.relation: f.step for f in facts if not isinstance(f.step, Assume)}
    if derived and assumed is None:
        assumed = derive([step])[step].hypotheses
    discharges = tuple(proof for g, proof in derived.items() if g in (assumed or ()))
    return Instance(step, {}, discharges) if discharges else step


def multiplied(factors: Sequence[Fact]) -> Fact:
    sign = Sign.POSITIVE if all(f.is_strict for f in factors) else Sign.NONNEGATIVE
    relation = Relation(product(f.polynomial for f in factors), sign)
    return Fact(
        relation, Identity(relation, (times(1, *(f.step for f in factors)),)), tuple(factors)
    )


def products(facts: Sequence[Fact], degree: int, powers: bool) -> list[Fact]:
    """Schmüdgen's products of inequalities, up to a degree and to `MAX_PRODUCTS` in all.

    With `powers`, strict facts may repeat. Their powers are squares that are known to be positive.
    """
    scalars = [f for f in facts if not f.is_equation and len(f.relation.rows) == 1]
    scalars = [f for f in scalars if 0 < f.relation.degree < degree]
    degrees = {f: f.relation.degree for f in scalars}
    strict = [f for f in scalars if f.is_strict and powers]
    chosen: list[tuple[Fact, ...]] = []
    for order in range(2, degree + 1):
        repeats = (c for c in combinations_with_replacement(strict, order) if len(set(c)) < order)
        every = [
            *islice(combinations(scalars, order), 20 * MAX_PRODUCTS),
            *islice(repeats, 20 * MAX_PRODUCTS),
        ]
        fitting = [
            c
            for c in every
            if sum(degrees[f] for f in c) <= degree
            and prod(len(f.polynomial.terms) for f in c) <= MAX_PAIRS
        ]
        if not fitting or len(chosen) + len(fitting) > MAX_PRODUCTS:
            break
        chosen += fitting
    return list(map(multiplied, chosen))


def inlined(terms: Sequence[Term], facts: Sequence[Fact]) -> tuple[Term, ...]:
    """Cite the factors of each product, in place of a step of its own."""
    factors = {f.step: tuple(g.step for g in f.factors) for f in facts if f.factors}
    return tuple(
        replace(term, premises=sum((factors.get(p, (p,)) for p in term.premises), ()))
        if factors and isinstance(term, Product)
        else term
        for term in terms
    )
