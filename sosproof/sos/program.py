"""The one kind of problem that every search poses, and its solutions.

`prove` poses a program with no unknown, `minimize` one with a single unknown, and `find` one with
many. `Relaxation.solve` reads the dual. The formulation is that of Parrilo's thesis (2000).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Sign, total
from sosproof.core.kernel import Term
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ONE, ZERO
from sosproof.moments.lazy import Moments
from sosproof.sos.basis import MonomialBasis
from sosproof.sos.module import QuadraticModule
from sosproof.sos.samples import Samples
from sosproof.sos.scaling import IDENTITY, AffineScaling

BOUND = "bound"  # the unknown of a lower bound; unknowns and variables never mix, so any name does


@dataclass(frozen=True, eq=False)
class AffinePolynomial:
    """known + Σ u·columns[u], over the unknowns u."""

    known: Polynomial
    columns: Mapping[str, Polynomial] = field(default_factory=dict)

    @staticmethod
    def of(p: Polynomial, unknowns: Container[str]) -> AffinePolynomial:
        """From a polynomial with at most one unknown in each term."""
        parts: dict[str, dict[Monomial, fmpq]] = defaultdict(dict)
        for m, c in p.terms.items():
            k = next((k for k, x in enumerate(m) if x in unknowns), len(m))
            parts["".join(m[k : k + 1])][m[:k] + m[k + 1 :]] = c
        known = Polynomial(parts.pop("", {}))
        return AffinePolynomial(known, {u: Polynomial(terms) for u, terms in parts.items()})

    @staticmethod
    def less_bound(f: Polynomial) -> AffinePolynomial:
        return AffinePolynomial(f, {BOUND: -ONE})

    @property
    def parts(self) -> list[Polynomial]:
        return [self.known, *self.columns.values()]

    @cached_property
    def support(self) -> Polynomial:
        """A polynomial with every monomial that some values of the unknowns bring about."""
        if not self.columns:
            return self.known
        return Polynomial(dict.fromkeys((m for p in self.parts for m in p.terms), fmpq(1)))

    def map(self, linear: Callable[[Polynomial], Polynomial]) -> AffinePolynomial:
        columns = {u: linear(p) for u, p in self.columns.items()}
        return AffinePolynomial(linear(self.known), columns)

    def at(self, values: Mapping[str, fmpq]) -> Polynomial:
        moves = [p * values[u] for u, p in self.columns.items() if values[u]]
        return self.known + total(moves) if moves else self.known

    def substitute(self, values: Mapping[str, Polynomial]) -> AffinePolynomial:
        """Replace unknowns by affine forms in unknowns."""
        if self.columns.keys().isdisjoint(values):
            return self
        shares: dict[Monomial, list[Polynomial]] = defaultdict(list, {(): [self.known]})
        for u, p in self.columns.items():
            for m, c in values[u].terms.items() if u in values else [((u,), fmpq(1))]:
                shares[m].append(p * c)
        sums = {m: total(parts) for m, parts in shares.items()}
        return AffinePolynomial(sums[()], {m[0]: p for m, p in sums.items() if m and p})


@dataclass(frozen=True, eq=False)
class SOSConstraint:
    """target = σ₀ + Σ σᵢgᵢ + Σ hⱼeⱼ, over the facts gᵢ ≥ 0 and eⱼ = 0, within the basis.

    For the `sign` >, some term must be strictly positive. For =, there are no squares.
    """

    target: AffinePolynomial
    facts: tuple[Fact, ...]
    basis: MonomialBasis
    sign: Sign = Sign.NONNEGATIVE
    nontrivial: bool = False  # the target is zero, and the squares must not all be
    scaling: AffineScaling = IDENTITY  # the variables in which the solver is to see it
    weight: Polynomial | None = None  # about the target's square, if it is to be sampled
    # Reductions fill these in.
    compiled: QuadraticModule | None = None
    samples: Samples | None = None

    @cached_property
    def relations(self) -> list[Hypothesis]:
        return [fact.relation for fact in self.facts]

    @property
    def monomials(self) -> Iterable[Monomial]:
        """Those of the target and of the facts."""
        polynomials = [*self.target.parts, *(p for r in self.relations for p in r.entries)]
        return (m for p in polynomials for m in p.terms)

    @property
    def can_list_blocks(self) -> bool:
        """Whether it is a plain sum of squares, whose basis its own terms may suggest."""
        return not (self.facts or self.basis.limits or self.basis.gradings)

    @property
    def module(self) -> QuadraticModule:
        assert self.compiled, "this reduction belongs after `Compilation`"
        return self.compiled

    def on(self, module: QuadraticModule) -> SOSConstraint:
        return self if module is self.compiled else replace(self, compiled=module)

    @cached_property
    def table(self) -> Floats:
        """The coefficients that the Gram matrices must match: a column for each part."""
        parts = self.target.parts
        if self.weight is not None:  # they may be out of range, and samples take their place
            parts = [Polynomial({m: c / abs(c) for m, c in p.terms.items()}) for p in parts]
        return self.module.coefficients(parts)


@dataclass(frozen=True, eq=False)
class SOSProgram:
    """Minimise `cost`, an affine form in the unknowns, under the constraints."""

    constraints: tuple[SOSConstraint, ...]
    unknowns: tuple[str, ...] = ()
    cost: Polynomial = ZERO
    solver: str | None = None  # by default, the one that suits each semidefinite program

    @staticmethod
    def of(constraint: SOSConstraint, solver: str | None = None) -> SOSProgram:
        """Is there a proof? Or, if the target is less a bound, what is the greatest bound?"""
        cost = -total(map(Polynomial.monomial, zip(constraint.target.columns)))
        return SOSProgram((constraint,), tuple(constraint.target.columns), cost, solver)

    def with_constraints(self, constraints: Iterable[SOSConstraint]) -> SOSProgram:
        return replace(self, constraints=tuple(constraints))

    def substitute(self, values: Mapping[str, Polynomial]) -> SOSProgram:
        constraints = (
            c if (target := c.target.substitute(values)) is c.target else replace(c, target=target)
            for c in self.constraints
        )
        left = {u for p in values.values() for u in p.variables}
        unknowns = tuple(u for u in self.unknowns if u in left or u not in values)
        return SOSProgram(tuple(constraints), unknowns, self.cost.substitute(values), self.solver)


@dataclass(frozen=True, eq=False)
class SOSSolution:
    """Exact values and terms, or the dual's moments in floating point, for each constraint.

    A sampled constraint has no terms: it is proved from its roots, once the values are known.
    """

    values: Mapping[str, fmpq] | None = None
    terms: tuple[tuple[Term, ...] | None, ...] = ()
    moments: tuple[Moments, ...] = ()


class NoSolution(Exception):
    """The coefficients alone rule out any solution, so that no solver need run."""
