"""The programs that `find` tries: the level of the hierarchy, its sparsity and its scaling."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from sosproof.core.algebra import (
    Hypothesis,
    Polynomial,
    Relation,
    Sign,
    total,
    variable,
    variables_of,
)
from sosproof.core.algebra.univariate import dense, sparse
from sosproof.exact.facts import Fact, products
from sosproof.exact.terms import ZERO
from sosproof.search import hierarchies
from sosproof.search.attempts import Attempt
from sosproof.search.options import Options
from sosproof.search.unknowns.problem import Claim, Problem
from sosproof.sos.boxes import box_of
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram
from sosproof.sos.reductions import REDUCTIONS, Reduced
from sosproof.sos.reductions.base import Substitution
from sosproof.sos.reductions.homogeneity import is_homogeneous
from sosproof.sos.scaling import IDENTITY, AffineScaling, balanced, fitted

# From the first degree, samples beat monomials at a second look; from the other, at once.
MODERATE_DEGREE, HIGH_DEGREE = 6, 13
SPARSE_FROM = 0.5  # estimated seconds


@dataclass(frozen=True)
class WarmStart:
    """Roughly the solution, and where each claim is tight. A solver sees more digits from there."""

    values: Mapping[str, fmpq] = field(default_factory=dict)
    centres: Mapping[int, Mapping[str, fmpq]] = field(default_factory=dict)
    radii: Mapping[int, Mapping[str, fmpq]] = field(default_factory=dict)
    proved: bool = False  # whether the claims hold at the values
    plain: bool = False  # in monomials about the origin, where exact faces are easiest to see


class Posed(NamedTuple):
    """One claim in a program. The attempt's target is the claim times (Σ axes²)^power."""

    claim: Claim
    attempt: Attempt
    axes: Sequence[Polynomial]
    power: int


@dataclass(frozen=True, eq=False)
class Level:
    """With no degree in the options, each level adds two. Products and multipliers start at 1.

    A level that is `sparse` uses cliques, and may set some unknowns to zero.
    """

    problem: Problem
    options: Options
    number: int = 0
    sparse: bool = False
    zeros: frozenset[str] = frozenset()

    @cached_property
    def targets(self) -> list[AffinePolynomial]:
        return [_target(claim, self.problem.unknowns) for claim in self.problem.claims]

    @cached_property
    def attempts(self) -> list[Attempt]:
        """Enough to plan by: a scaling changes little of their size."""
        if (u := self.problem.bisected) is not None:
            return self.at({u: fmpq(1)}).attempts
        pairs = zip(self.problem.claims, self._kept, strict=True)
        return [self._posed(claim, target, IDENTITY).attempt for claim, target in pairs]

    @property
    def seconds(self) -> float:
        return sum(attempt.solver_seconds for attempt in self.attempts)

    def at(self, values: Mapping[str, fmpq]) -> Level:
        return replace(self, problem=self.problem.fixed(values))

    def forms(self) -> Iterator[Level]:
        """Those that are much cheaper: first with only the unknowns that touch few variables."""
        if self.seconds > SPARSE_FROM and self.problem.bisected is None:
            touched: dict[str, set[str]] = defaultdict(set)
            for claim, target in zip(self.problem.claims, self.targets, strict=True):
                for u, p in target.columns.items():
                    touched[u] |= p.variables - claim.vector
            costly = self.problem.cost.variables
            for width in sorted({len(own) for own in touched.values()}):
                wide = frozenset(u for u, own in touched.items() if len(own) > width) - costly
                if (form := replace(self, sparse=True, zeros=wide)).seconds > self.seconds / 2:
                    break
                yield form
        yield self

    def program(self, start: WarmStart) -> tuple[list[Posed], Reduced | None]:
        """Its unknowns are the problem's less the start. None if the coefficients rule it out."""
        unknowns = self.problem.unknowns
        shift = {u: variable(u) + value for u, value in start.values.items() if u in unknowns}
        shift |= dict.fromkeys(self.zeros, ZERO)
        posed, constraints = [], []
        for k, (claim, target) in enumerate(zip(self.problem.claims, self._kept, strict=True)):
            centre = None if start.plain else start.centres.get(k, {})
            scaling = scaling_for(
                target.substitute(shift), claim.given, centre, start.radii.get(k, {})
            )
            posed.append(self._posed(claim, target, scaling))
            constraint = replace(posed[-1].attempt.constraint, scaling=scaling)
            constraints.append(replace(constraint, weight=_weight(constraint, start, shift)))
        program = SOSProgram(tuple(constraints), unknowns, self.problem.cost, self.options.solver)
        return posed, Reduced(program).then(Substitution(shift)).through(REDUCTIONS)

    @cached_property
    def _kept(self) -> list[AffinePolynomial]:
        return [target.substitute(dict.fromkeys(self.zeros, ZERO)) for target in self.targets]

    def _posed(self, claim: Claim, target: AffinePolynomial, scaling: AffineScaling) -> Posed:
        sign, q = claim.relation.sign, target.support
        facts = [
            Fact.assumed(g) for g in claim.given if g.sign is Sign.ZERO or sign is not Sign.ZERO
        ]
        complete = is_complete(claim, self.problem.unknowns)
        number = 0 if complete else self.number
        axes, power = _multiplier(claim, q, facts, scaling, number)
        if power:
            target = target.map((total(p * p for p in axes) ** power).__mul__)
        if (degree := self.options.degree) is None:
            degree = max(p.degree for p in (q, *(fact.relation for fact in facts)))
            degree += degree % 2 + 2 * number
            if number or (complete and q.degree > 1):
                facts += products(facts, degree, sign is Sign.POSITIVE)
        attempt = Attempt(target, facts, degree, self.options, sign, vector=claim.vector)
        if self.sparse:
            attempt = next(attempt.chordal_forms(), attempt)
        return Posed(claim, attempt, axes, power)


def is_complete(claim: Claim, unknowns: Sequence[str]) -> bool:
    """Whether the lowest level proves the claim whenever it holds, so that no other can help."""
    if claim.relation.sign is Sign.ZERO:
        return not claim.given
    if not all(isinstance(g, Relation) and g.sign is not Sign.ZERO for g in claim.given):
        return False
    fixed = frozenset(unknowns)
    names = set(variables_of([claim.relation, *claim.given])) - fixed
    degree = max(p.degree_without(fixed) for p in claim.relation.entries)
    if claim.vector:
        degree += 2
    heights = [g.degree for g in claim.given]
    lukacs = len(names) <= 1 and sum(heights) <= 2
    farkas = max([degree, *heights]) <= 1
    s_lemma = len(heights) <= 1 and max([degree, *heights]) <= 2
    return lukacs or farkas or s_lemma


def _target(claim: Claim, unknowns: Sequence[str]) -> AffinePolynomial:
    """A matrix's vector comes in after the unknowns are set apart, since they may share a name."""
    rows, fixed = claim.relation.rows, frozenset(unknowns)
    if not claim.vector:
        return AffinePolynomial.of(rows[0][0], fixed)
    v, known, columns = list(map(variable, claim.axes)), [], defaultdict(list)
    for a, b in combinations_with_replacement(range(len(rows)), 2):
        factor = v[a] * v[b] * (1 if a == b else 2)
        entry = AffinePolynomial.of(rows[a][b], fixed).map(factor.__mul__)
        known.append(entry.known)
        for u, p in entry.columns.items():
            columns[u].append(p)
    return AffinePolynomial(total(known), {u: total(parts) for u, parts in columns.items()})


def scaling_for(
    target: AffinePolynomial,
    given: Sequence[Hypothesis],
    centre: Mapping[str, fmpq] | None,
    radii: Mapping[str, fmpq],
) -> AffineScaling:
    """Balanced, and unless `centre` is None moved there and then into the hypotheses' box."""
    if centre is None or is_homogeneous(target.support, given):
        return balanced(given, target.parts)
    move = {x: variable(x) + c for x, c in centre.items()}
    moved = [g.substitute(move) for g in given]
    scaling = fitted(moved, balanced(moved, [p.substitute(move) for p in target.parts]))
    # The box may be far wider than the part of it where the claim is tight.
    boxed = {x: c for x, c in scaling.centre.items() if x not in radii}
    centres = {x: centre.get(x, fmpq()) + boxed.get(x, 0) for x in centre.keys() | boxed.keys()}
    return AffineScaling({**scaling.scale, **radii}, centres)


def _weight(
    constraint: SOSConstraint, start: WarmStart, shift: Mapping[str, Polynomial]
) -> Polynomial | None:
    """About the square of a claim that is best sampled, which says how to weigh its values."""
    target, given = constraint.target, constraint.relations
    scalar = all(isinstance(g, Relation) and g.sign is not Sign.ZERO for g in given)
    if start.plain or constraint.sign is Sign.ZERO or not scalar or len(constraint.basis.caps) != 1:
        return None
    # At a moderate degree coefficients come first, since they show exact faces.
    again = start.values and not _bounded(given)
    if target.support.degree < (MODERATE_DEGREE if again else HIGH_DEGREE):
        return None
    # A proved solution shows the claim's size. Until then, the template must.
    known = target.substitute(shift).known if start.proved else ZERO
    (x,) = constraint.basis.caps
    parts = [known] if known else target.parts
    return sparse(sum((dense(p) ** 2 for p in parts), fmpq_poly()), x)


def _multiplier(
    claim: Claim, support: Polynomial, facts: Sequence[Fact], scaling: AffineScaling, level: int
) -> tuple[list[Polynomial], int]:
    """The p and the k of (Σp²)^k."""
    if not level or claim.relation.sign is Sign.ZERO:
        return [], 0
    # Where a variable is bounded, a higher degree does the multiplier's work better.
    axes = hierarchies.multiplier(support, facts, scaling)
    axes = [p for p in axes if p.variables.isdisjoint(_bounded(claim.given) | claim.vector)]
    if not any(p.degree for p in axes):
        return [], 0
    return axes, level // 2 if facts and axes[0].constant else level


def _bounded(given: Sequence[Hypothesis]) -> set[str]:
    return {x for x, (low, high) in box_of(given).items() if high - low < float("inf")}
