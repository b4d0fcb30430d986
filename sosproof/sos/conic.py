"""A reduced program in floating point, and the two questions that a solver is asked of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof import sdp
from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.errors import SolverError
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.moments.lazy import Moments
from sosproof.sdp import SDP, BlockMap, Solution, Status
from sosproof.sdp.rank import independent_columns
from sosproof.sdp.solvers import is_first_order
from sosproof.sos.program import SOSSolution
from sosproof.sos.reductions import Reduced
from sosproof.sos.reductions.base import Substitution
from sosproof.tolerances import BEST_ACCURACY

WHITENINGS, WELL_CONDITIONED = 8, 1e5
RETRY_SIDE = 20


@dataclass(frozen=True, eq=False)
class Iterate:
    """Where a solver stopped. Without a usable point, its numbers are NaN."""

    status: Status  # of the program in the unknowns, which is the dual of the solver's
    value: float  # the level of the cost, or the margin
    point: Floats
    grams: Floats
    moments: Floats
    error: float = np.inf
    solution: Solution | None = None  # for a warm start


class ConicForm:
    """Gram matrices X ⪰ 0 and a point u, such that `map.adjoint @ X = known + columns @ u`.

    Each constraint is divided by its `divisors`, and u is the `unknowns` over their `units`. A
    *level* is `cost @ u`: the cost less its constant term, over `cost_unit`.
    """

    def __init__(self, reduced: Reduced) -> None:
        self.reduced, self.program = reduced, reduced.program
        constraints, free = self.program.constraints, self.program.unknowns
        self.maps = [(c.samples or c.module).map for c in constraints]
        self.map = BlockMap.joined(self.maps)
        place, tables = {u: j for j, u in enumerate(free, 1)}, []
        for c in constraints:
            own = c.samples.table(c.target.parts) if c.samples else c.table
            tables.append(np.zeros((len(own), 1 + len(free))))
            tables[-1][:, [0, *map(place.__getitem__, c.target.columns)]] = own
        twos, tens = _equilibrate(np.array([np.abs(t).max(axis=0, initial=0) for t in tables]))
        self.divisors = [fmpq(2) ** int(two) for two in twos]
        self.units = {u: fmpq(10) ** int(ten) for u, ten in zip(free, tens[1:], strict=True)}
        self.table = np.vstack([t / 2**two for t, two in zip(tables, twos, strict=True)]) * 10**tens
        weights = [self.program.cost.terms.get((u,), fmpq()) * self.units[u] for u in free]
        self.cost_unit = max(map(abs, weights), default=fmpq()) or fmpq(1)
        cost, columns = np.array([float(w / self.cost_unit) for w in weights]), self.table[:, 1:]
        # An unknown whose work the others can do stays at zero. If it changes the cost, though,
        # then trading it against them lowers that without end.
        keep = independent_columns(columns)
        self.endless = len(free) > len(keep) < len(independent_columns(np.vstack([columns, cost])))
        self.unknowns = [free[j] for j in keep]
        self.known, self.columns, self.cost = self.table[:, 0], columns[:, keep], cost[keep]

    @staticmethod
    def whitened(reduced: Reduced) -> ConicForm:
        """For samples, in new unknowns whose polynomials are nearly orthogonal.

        The change is exact, so each round gains as many digits as the last.
        """
        form, free = ConicForm(reduced), reduced.program.unknowns
        for _ in range(WHITENINGS if free and form.is_sampled else 0):
            upper = np.linalg.qr(np.vstack([form.table[:, 1:], 1e-10 * np.eye(len(free))]), "r")
            if np.linalg.cond(upper) < WELL_CONDITIONED:
                break
            change = {
                u: Polynomial({(v,): binary(c) for v, c in zip(free, row, strict=True)}) * unit
                for (u, unit), row in zip(form.units.items(), np.linalg.inv(upper), strict=True)
            }
            form = ConicForm(form.reduced.then(Substitution(change)))
        return form

    @property
    def is_sampled(self) -> bool:
        return any(constraint.samples for constraint in self.program.constraints)

    @cached_property
    def is_bound(self) -> bool:
        """Whether the lone unknown is a bound. It only fixes the first moment, Ẽ[1], to be 1."""
        lone = len(self.unknowns) == 1 and not self.columns[1:].any()
        return bool(lone and self.cost[0] * self.columns[0, 0] > 0)

    @cached_property
    def is_first_order(self) -> bool:
        return bool(self.map.sides) and is_first_order(self.optimum_problem(), self.program.solver)

    def optimum(
        self, accuracy: float = BEST_ACCURACY, margin: float = 0, start: Solution | None = None
    ) -> Iterate:
        """The least cost, among Gram matrices with no eigenvalue below the margin."""
        if self.endless:
            return self._lost(Status.UNBOUNDED)
        return self.read_optimum(self._solve(self.optimum_problem(margin), accuracy, start), margin)

    def centre(self, accuracy: float = BEST_ACCURACY, start: Iterate | None = None) -> Iterate:
        """The Gram matrices with the greatest margin, up to 1. The cost plays no part."""
        if not self.map.sides:
            return Iterate(Status.SOLVED, 1, 0 * self.cost, np.zeros(0), 0 * self.known, 0)
        return self.read_centre(
            self._solve(self.centre_problem, accuracy, start.solution if start else None)
        )

    def optimum_problem(self, margin: float = 0) -> SDP:
        """Over the moments y, where each unknown is an equation."""
        matrix, known, sides, orbits = self.map.matrix, self.known, self.map.sides, self.map.orbits
        if margin:
            known = known - margin * (self.map.identity @ matrix)
        if not self.is_bound:
            equations = self._equations(self.cost)
            return SDP(sides, np.zeros(matrix.shape[0]), matrix, known, 0, equations, orbits)
        constant, border = (
            matrix[:, [0]].toarray().ravel(),
            self.program.constraints[0].module.border,
        )
        return SDP(sides, constant, matrix[:, 1:], known[1:], float(known[0]), border, orbits)

    @cached_property
    def centre_problem(self) -> SDP:
        """Its dual's blocks are the Gram matrices less t·I, and then 1 − t, for the margin t.

        Both sides are feasible even when the claim is false or tight.
        """
        trace = self.map.identity @ self.map.matrix
        matrix = sparse.vstack([self.map.matrix, sparse.csr_array(-trace[None])], format="csr")
        constant, equations = np.append(0 * self.map.identity, 1), self._equations(0 * self.cost)
        sides, orbits = (*self.map.sides, 1), self.map.orbits
        return SDP(sides, constant, matrix, self.known - trace, 1, equations, orbits)

    def read_optimum(self, solution: Solution | None, margin: float = 0) -> Iterate:
        if not _is_usable(solution):
            return self._lost(solution.status.of_dual if solution else Status.STALLED)
        assert solution
        grams, y = solution.dual + margin * self.map.identity, solution.y
        if self.is_bound:
            y = np.append(1, y)
        point = self._point(grams)
        level = float(self.cost @ point)
        return Iterate(solution.status, level, point, grams, y, solution.error, solution)

    def read_centre(self, solution: Solution | None) -> Iterate:
        if not _is_usable(solution):
            return self._lost(solution.status.of_dual if solution else Status.STALLED)
        assert solution
        margin = float(1 - solution.dual[-1])
        grams = solution.dual[:-1] + margin * self.map.identity
        point = self._point(grams)
        return Iterate(solution.status, margin, point, grams, solution.y, solution.error, solution)

    def dual_level(self, iterate: Iterate) -> float:
        """For a bound, the level that the moments alone show."""
        return float(-self.known @ iterate.moments * self.cost[0] / self.columns[0, 0])

    def target(self, point: Floats) -> Floats:
        return np.asarray(self.known + self.columns @ point)

    def cost_at(self, level: float) -> fmpq:
        return binary(level) * self.cost_unit + self.program.cost.constant

    def level_of(self, cost: fmpq) -> float:
        return approximate((cost - self.program.cost.constant) / self.cost_unit)

    def values_at(self, point: Mapping[str, fmpq]) -> dict[str, fmpq]:
        """Of all the program's unknowns, at an exact point."""
        return {u: unit * point.get(u, 0) for u, unit in self.units.items()}

    def fixing_cost(self, cost: fmpq) -> Substitution:
        """The unknown that weighs most in the cost gives way."""
        u, form = self.unknowns[np.abs(self.cost).argmax()], self.program.cost
        return Substitution({u: Polynomial.monomial((u,)) + (cost - form) / form.terms[u,]})

    def by_constraint(self, grams: Floats) -> list[Floats]:
        return np.split(grams, np.cumsum([m.matrix.shape[0] for m in self.maps])[:-1])

    def moments(self, iterate: Iterate, scaled: bool = False) -> list[Moments | None]:
        """For each constraint, the dual over Ẽ[1] if that is positive; see `Reduced.invert`."""
        ends = np.cumsum([m.matrix.shape[1] for m in self.maps])[:-1]
        pairs = list(zip(self.program.constraints, np.split(iterate.moments, ends), strict=True))
        usable = [
            c.module.has_constant and not c.samples and np.isfinite(y).all() and y[0] > 1e-100
            for c, y in pairs
        ]
        own = (
            c.module.moments(y / y[0]) if ok else {}
            for (c, y), ok in zip(pairs, usable, strict=True)
        )
        moments = self.reduced.invert(SOSSolution(moments=tuple(own)), scaled).moments
        return [m if ok else None for m, ok in zip(moments, usable, strict=True)]

    def scaled_dual(self, iterate: Iterate) -> Pseudoexpectation | None:
        """That of a lone constraint, in the solver's variables, where it keeps all its digits."""
        (moments,), (constraint,) = self.moments(iterate, scaled=True), self.program.constraints
        module = constraint.module
        if moments is None:
            return None
        return Pseudoexpectation(
            moments, module.degree, module.rewrite.rules, constraint.basis.cliques
        )

    def _equations(self, values: Floats) -> sparse.csr_array | None:
        return sparse.csr_array(np.column_stack([-values, self.columns.T])) if len(values) else None

    def _point(self, grams: Floats) -> Floats:
        if not self.unknowns:
            return np.zeros(0)
        residual = self.map.adjoint @ grams - self.known
        return np.asarray(np.linalg.lstsq(self.columns, residual, 1e-14)[0])

    def _solve(self, problem: SDP, accuracy: float, start: Solution | None) -> Solution | None:
        solver = self.program.solver
        try:
            found = sdp.solve(problem, solver, accuracy, start)
            # Clarabel stalls on dense equations.
            stalled = found.status is Status.STALLED and problem.equations is not None
            if stalled and solver is None and max(problem.sides) <= RETRY_SIDE:
                found = sdp.solve(problem, "interior", accuracy)
        except SolverError:
            return None
        return found

    def _lost(self, status: Status) -> Iterate:
        grams = np.full(self.map.matrix.shape[0], np.nan)
        value = -np.inf if status is Status.UNBOUNDED else np.nan
        return Iterate(status, value, self.cost * np.nan, grams, self.known * np.nan)


def _is_usable(solution: Solution | None) -> bool:
    if solution is None or not solution.status.has_iterate:
        return False
    return bool(np.isfinite(solution.dual).all() and np.isfinite(solution.y).all())


def _equilibrate(sizes: Floats) -> tuple[Floats, Floats]:
    """A power of two for each constraint and of ten for each unknown, that bring sizes near 1.

    `sizes` has a row for each constraint. Its first column is the known part, which is not scaled.
    """
    present = sizes > 0
    logs, tens = np.log10(np.where(present, sizes, 1)), np.zeros(sizes.shape[1])
    for _ in range(30 if len(tens) > 1 else 0):
        rows = -((logs + tens) * present).sum(axis=1) / present.sum(axis=1).clip(1)
        last, tens = tens, -((logs + rows[:, None]) * present).sum(0) / present.sum(0).clip(1)
        tens -= tens[0]
        if np.abs(tens - last).max() < 1e-3:
            break
    tens = np.trunc(tens)
    largest = (sizes * 10**tens).max(axis=1)
    twos = np.rint(np.log2(np.where(largest > 0, largest, 1)))
    return np.where(np.abs(twos) > 3, twos, 0), tens
