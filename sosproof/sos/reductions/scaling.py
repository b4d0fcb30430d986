"""Brings the variables, the facts and the targets to unit size, where solvers are accurate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from flint import fmpq

from sosproof._gc import uncollected
from sosproof.core.algebra import MatrixInequality, Polynomial, Relation
from sosproof.core.algebra.polynomial import magnitude
from sosproof.core.algebra.printing import ordered
from sosproof.core.kernel import Gram, MatrixTerm, Multiple, Product, Squares, Step, Term
from sosproof.core.kernel.steps import Summand, cited, summand
from sosproof.exact.facts import Fact
from sosproof.exact.terms import merged, scaled_gram
from sosproof.moments.lazy import Moments, Rescaled
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram, SOSSolution
from sosproof.sos.reductions.base import Reduction
from sosproof.sos.scaling import IDENTITY, AffineScaling


@dataclass(frozen=True)
class Units:
    """How one constraint was scaled."""

    scaling: AffineScaling
    degree: int
    target: fmpq  # what it was divided by
    facts: Mapping[Step, fmpq]
    bound: Mapping[str, Polynomial]  # the unknown of a bound, in terms of its scaled self


class Scaling(Reduction[list[Units]]):
    def apply(self, program: SOSProgram) -> tuple[SOSProgram, list[Units]]:
        is_bound = len(program.constraints) == len(program.unknowns) == program.cost.degree == 1
        pairs = [_scaled(constraint, is_bound) for constraint in program.constraints]
        cost = program.cost.substitute(pairs[0][1].bound)
        scaled = replace(program, constraints=tuple(c for c, _ in pairs), cost=cost)
        return scaled, [units for _, units in pairs]

    @uncollected()
    def invert(self, solution: SOSSolution, record: list[Units]) -> SOSSolution:
        if (values := solution.values) is not None:
            values = {**values, **{u: p.at(values) for u, p in record[0].bound.items()}}
        terms = (
            own and merged(_term(summand(term), units) for term in own)
            for own, units in zip(solution.terms, record, strict=False)
        )
        return SOSSolution(values, tuple(terms), tuple(map(_moments, solution.moments, record)))


def _scaled(constraint: SOSConstraint, is_bound: bool) -> tuple[SOSConstraint, Units]:
    scaling = constraint.scaling
    target, bound = constraint.target.map(scaling.apply), {}
    if is_bound and [p.degree for p in target.columns.values()] == [0]:
        # The bound takes up the constant term, which would otherwise set the unit.
        ((u, column),), varying = target.columns.items(), target.known - target.known.constant
        unit, c = magnitude([varying]), column.constant
        bound = {u: Polynomial.monomial((u,)) * (unit / abs(c)) - target.known.constant / c}
        target = AffinePolynomial(varying, {u: column * (unit / abs(c))})
    else:
        unit = magnitude([target.known] if target.known else target.parts)
    facts = [_fact(fact, scaling) for fact in constraint.facts]
    scaled = replace(
        constraint,
        target=target if unit == 1 else target.map(lambda p: p / unit),
        facts=tuple(fact for fact, _ in facts),
        weight=constraint.weight and scaling.apply(constraint.weight) / unit**2,
    )
    sizes = {fact.step: size for fact, size in facts}
    return scaled, Units(scaling, constraint.basis.degree, unit, sizes, bound)


def _fact(fact: Fact, scaling: AffineScaling) -> tuple[Fact, fmpq]:
    """It keeps its step, so that the terms of a solution cite the fact as it was given."""
    rows = [[scaling.apply(p) for p in row] for row in fact.relation.rows]
    unit = magnitude(p for row in rows for p in row)
    if unit == 1 and scaling == IDENTITY:
        return fact, unit
    scaled = tuple(tuple(p / unit for p in row) for row in rows)
    if isinstance(fact.relation, Relation):
        return Fact(Relation(scaled[0][0], fact.relation.sign), fact.step), unit
    return Fact(MatrixInequality(scaled), fact.step), unit


def _term(term: Summand, units: Units) -> Term:
    invert = units.scaling.invert
    steps = cited(term)
    scale = units.target / (units.facts[steps[0]] if steps else 1)
    match term:
        case Multiple():
            return Multiple(invert(term.factor) * scale, term.premise)
        case MatrixTerm():
            vectors = (_tidy(w * scale, *map(invert, u)) for w, u in term.vectors)
            return MatrixTerm(tuple((w, tuple(u)) for w, *u in vectors), term.premise)
    if isinstance(sigma := term.sigma, Gram):
        sigma, basis = scaled_gram(sigma, scale), tuple(map(invert, sigma.basis))
        return Product(Gram(basis, sigma.scale, sigma.factor, sigma.remainder), steps)
    return Product(Squares(tuple(_tidy(w * scale, invert(p)) for w, p in sigma.squares)), steps)


def _tidy(weight: fmpq, *vector: Polynomial) -> tuple[Any, ...]:
    """The same square, with coprime whole coefficients and a positive leading one."""
    first = next(p for p in vector if p)
    unit = reduce(fmpq.gcd, (p.content for p in vector if p))
    if first.terms[ordered(first.terms)[0]] < 0:
        unit = -unit
    return weight * unit * unit, *(p / unit for p in vector)


def _moments(moments: Moments, units: Units) -> Moments:
    if (scaling := units.scaling) == IDENTITY:
        return moments
    return Rescaled(moments, scaling.centre, scaling.scale, units.degree)
