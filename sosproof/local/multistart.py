"""Searches for points of low value, and for exact points near them."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproof._arrays import Floats
from sosproof.core.algebra import Hypothesis, Polynomial, Relation
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.exact.rationals import simple_fraction
from sosproof.local.descent import NEWTON_VARIABLES
from sosproof.local.newton import Newton
from sosproof.local.points import ROUGH, Point, rational_points
from sosproof.local.problem import NumericProblem
from sosproof.sos.scaling import AffineScaling
from sosproof.tolerances import DISTINCT, FEASIBLE

SAMPLE_EFFORT = 1e5  # multiplications
MAX_ZEROS, QUICK_TERMS = 24, 10_000
STALLED = 1e3 * FEASIBLE
FAR, JUMPS = 10, 5  # in scaled variables, where a valley may go on without end


class MultistartMinimizer:
    """Looks for points where the relations hold and the objective is low. It is deterministic.

    `minima` holds, as columns, the distinct feasible points at which descents ended, and `values`
    their values, the lowest first.
    """

    def __init__(
        self, objective: Polynomial, relations: Sequence[Hypothesis], scaling: AffineScaling
    ) -> None:
        self.objective, self.relations, self.scaling = objective, relations, scaling
        self.problem = NumericProblem(objective, relations, scaling)
        self.rng = np.random.default_rng(0)
        self.minima, self.values = np.zeros((len(self.problem.names), 0)), np.zeros(0)
        self.floor = -np.inf

    @cached_property
    def samples(self) -> Floats:
        return self.problem.samples(self.rng, SAMPLE_EFFORT)

    def set_lower_bound(self, bound: fmpq) -> None:
        """The objective is at least this, so a point clearly under it is not feasible."""
        level = approximate(bound / self.problem.unit)
        self.floor = level - 1e-2 * (1 + abs(level))
        self.keep(self.values >= self.floor)

    def keep(self, keep: NDArray[np.bool_]) -> None:
        self.minima, self.values = self.minima[:, keep], self.values[keep]

    def lowest(self) -> dict[str, float] | None:
        return self.problem.named(self.minima[:, 0]) if len(self.values) else None

    def ties(self, scaling: AffineScaling) -> dict[str, Floats]:
        """Each coordinate, under another scaling, of the minima that tie for the lowest."""
        tied = self.values <= self.values[0] + 1e-10 * max(1, abs(self.values[0]))
        points = self.problem.moved(self.minima[:, tied], self.scaling, scaling)
        return dict(zip(self.problem.names, points, strict=True))

    def starts(self, count: int) -> Floats:
        """The lowest of the nearly feasible samples, and fresh ones of the size of the best."""
        problem = self.problem
        values, misses = problem.measure(self.samples)
        order = np.lexsort([values, np.maximum(misses, FEASIBLE)])
        best = self.samples[:, order[: (count + 3) // 4]]
        size = float(np.abs(self.minima[:, :1]).max(initial=0))
        choices = [0.5, 1, 3, size, size, size] if 3 < size < 1e6 else [0.5, 1, 3]
        sizes = self.rng.choice(choices, count - best.shape[1])
        fresh = self.rng.normal(size=(len(best), len(sizes))) * sizes
        fresh[problem.discrete] += (problem.low + 1) / 2
        return np.hstack([best, problem.snapped(fresh)])

    def rescaled(self, points: Floats, scaling: AffineScaling) -> Floats:
        """Points in the variables of another scaling, as starts."""
        return self.problem.snapped(self.problem.moved(points, scaling, self.scaling))

    def descend(self, starts: Floats, floor: float = -1e30, near: bool = False) -> Floats:
        """Where the descents end. The feasible ends join the minima."""
        if is_large := len(self.problem.functions.free) > NEWTON_VARIABLES:  # they go one by one
            order = np.argsort(self.problem.measure(starts)[0])
            functions = self.problem.functions
            is_quick = functions.is_boxed and len(self.objective.terms) < QUICK_TERMS
            share = 4 if functions.band or is_quick else 24
            starts = starts[:, order[: 1 + starts.shape[1] // share]]
        ends = self.problem.descend(starts, floor=floor, near=near)
        values, misses = self.problem.measure(ends)
        # Among hundreds of stiff constraints, a descent may stall just outside them.
        for k in np.flatnonzero((misses > FEASIBLE) & (misses < STALLED) & is_large):
            if (restored := self.problem.restored(ends[:, k])) is not None:
                ends[:, k] = restored
                values, misses = self.problem.measure(ends)
        good = np.isfinite(values) & (values >= self.floor) & (misses < FEASIBLE)
        good &= np.abs(ends).max(axis=0, initial=0) < 1e100
        doubtful = np.flatnonzero(good & self.problem.has_escaped(ends))
        good[doubtful] = False
        for k in doubtful[np.argsort(values[doubtful])[:2]]:  # exact arithmetic can judge them
            if (exact := next(self.exact_points(ends[:, k], ROUGH[-1:]), None)) is not None:
                scaled = self.scaling.apply_to_point(exact)
                ends[:, k] = [approximate(scaled[x]) for x in self.problem.names]
                values[k] = approximate(self.objective.at(exact) / self.problem.unit)
                good[k] = np.isfinite(values[k])
        points = np.hstack([self.minima, ends[:, good]])
        values = np.append(self.values, values[good])
        left, keep = np.argsort(values, kind="stable"), []
        while len(left):
            keep.append(left[0])
            left = left[
                np.abs(points[:, left] - points[:, left[:1]]).max(axis=0, initial=0) > DISTINCT
            ]
        self.minima, self.values = points[:, keep], values[keep]
        return ends

    def jumps(self) -> Iterator[tuple["MultistartMinimizer", Floats]]:
        """Descents crawl along a curved valley. Jump in one coordinate, and let the others follow.

        Each item is a minimiser and its start. The caller descends before it asks for the next.
        """
        if not np.abs(self.minima[:, :1]).max(initial=0) > FAR:
            return
        minimizer, k = self, int(np.abs(self.minima[:, 0]).argmax())
        for _ in range(JUMPS):
            around = minimizer.problem.around(point := minimizer.minima[:, 0], self.scaling)
            minimizer = MultistartMinimizer(self.objective, self.relations, around)
            minimizer.problem.hold(k)
            start = point * minimizer.problem.discrete
            start[k] = 30 * np.sign(self.minima[k, 0])
            yield minimizer, start[:, None]
            if not len(minimizer.values):
                return

    def is_falling(self) -> bool:
        """Whether the lowest descent was on its way to −∞."""
        point = self.minima[:, :1]
        farther = np.where(self.problem.discrete[:, None], point, 100 * point)
        values, misses = self.problem.measure(farther)
        goes_on = values[0] < self.values[0] and misses[0] < FEASIBLE
        return bool(self.values[0] < -1e7 and (np.abs(point).max(initial=0) > 1e9 or goes_on))

    def best_point(self) -> tuple[fmpq, Point] | None:
        """An exact feasible point near the lowest minimum, with its value."""
        best, problem = None, self.problem
        goal = self.values[0] + 1e-10 * max(abs(self.values[0]), 1e-3)
        for clearance in (0, 1e-11, 1e-7) if self.has_boundary else (0,):
            point = self.minima[:, 0]
            if clearance:
                point = problem.descend(point[:, None], clearance, near=True)[:, 0]
            for exact in self.exact_points(point, ROUGH if len(point) < 10 else ROUGH[6::3]):
                value = self.objective.at(exact)
                if best is None or value < best[0]:
                    best = value, exact
                if approximate(value / problem.unit) <= goal + 10 * clearance:
                    return best
        return best

    def rational_minimum(self) -> tuple[fmpq, Point | None] | None:
        """The lowest minimum's value if, to 60 digits, it is a fraction; and its point likewise."""
        newton = self.newton(self.minima[:, 0])
        if not (newton and (near := newton.minimum())):
            return None
        value = self.scaling.apply(self.objective).at(near)
        error = (abs(value) + self.problem.unit) / 10**60
        if (guess := simple_fraction(value, error, 1e-10)) is None:
            return None
        points = rational_points(near, self.relations, self.scaling, [fmpq(1, 10**60)])
        return guess, next((x for x in points if self.objective.at(x) == guess), None)

    def converged(self, points: Floats) -> Floats:
        """Those that a further descent leaves where they are, inside every strict inequality."""
        problem = self.problem
        far = np.abs(points).max(axis=0, initial=0) > 1e3
        if far.sum() > 3:  # a trail that leads to infinity
            points = points[:, ~far]
        if len(problem.functions.free) <= NEWTON_VARIABLES and points.size:
            ends = problem.descend(points, near=True)
            points = ends[:, (np.abs(ends - points) < 1e-2 * (1 + np.abs(points))).all(axis=0)]
        return points[:, problem.is_strictly_inside(points)]

    def best_sample(self) -> tuple[fmpq, Point] | None:
        """Descents end a little outside degenerate constraints, and samples do not."""
        values, misses = self.problem.measure(self.samples)
        lowest = self.samples[:, np.lexsort([values, misses > 0])[0]]
        point = next(self.exact_points(lowest, ROUGH[3:4]), None)
        return None if point is None else (self.objective.at(point), point)

    def zeros(self, level: fmpq) -> list[Point]:
        """Exact feasible points, among the samples and minima, whose value is `level`."""
        height = approximate(level / self.problem.unit)
        values, misses = self.problem.measure(self.samples)
        level_with = (np.abs(values - height) < 1e-12) & (misses < FEASIBLE)
        near = np.unique(self.samples[:, level_with], axis=1)
        points = [
            *near.T[:MAX_ZEROS],
            *self.minima.T[np.abs(self.values - height) < 1e-7][:MAX_ZEROS],
        ]
        found = (
            next(
                (x for x in self.exact_points(p, ROUGH[:7]) if self.objective.at(x) == level), None
            )
            for p in points
        )
        return [x for x in found if x is not None]

    @property
    def has_boundary(self) -> bool:
        return bool(self.problem.functions.inequalities or self.problem.functions.sides)

    def newton(self, point: Floats) -> Newton | None:
        small = 0 < len(point) <= 30 and len(self.objective.terms) <= 2_000
        if not (small and np.abs(point).max() < 1e6):
            return None
        apply = self.scaling.apply
        scalars = [
            Relation(apply(r.rows[0][0]), r.sign) for r in self.relations if len(r.rows) == 1
        ]
        start = dict(zip(self.problem.names, point.tolist(), strict=True))
        return Newton(apply(self.objective), scalars, start)

    def exact_points(self, point: Floats, tolerances: Sequence[fmpq] = ROUGH) -> Iterator[Point]:
        if np.abs(point).max(initial=0) < 1e100:
            near = dict(zip(self.problem.names, map(binary, point), strict=True))
            yield from rational_points(near, self.relations, self.scaling, tolerances)
