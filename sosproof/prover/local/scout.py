"""Searches for points of low value, and for exact points near them."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from flint import fmpq

from sosproof.algebra import Hypothesis, Polynomial, Relation
from sosproof.algebra.numbers import approximate, binary, simplest
from sosproof.compiler import Frame
from sosproof.prover.local.descent import NEWTON_VARIABLES
from sosproof.prover.local.landscape import FEASIBLE, Landscape
from sosproof.prover.local.newton import Newton
from sosproof.prover.local.points import ROUGH, Point, rational_points
from sosproof.sdp import Floats

SAMPLE_EFFORT = 1e5  # multiplications
MAX_ZEROS = 24


class Scout:
    """Looks for points where the relations hold and the objective is low. It is deterministic.

    `minima` holds, as columns, the distinct feasible points at which descents ended, and `values`
    their values, the lowest first.
    """

    def __init__(
        self, objective: Polynomial, relations: Sequence[Hypothesis], frame: Frame
    ) -> None:
        self.objective, self.relations, self.frame = objective, relations, frame
        self.landscape = Landscape(objective, relations, frame)
        self.rng = np.random.default_rng(0)
        self.minima, self.values = np.zeros((len(self.landscape.names), 0)), np.zeros(0)
        self.floor = -np.inf

    @cached_property
    def samples(self) -> Floats:
        return self.landscape.samples(self.rng, SAMPLE_EFFORT)

    def know(self, bound: fmpq) -> None:
        """The objective is at least this, so a point clearly under it is not feasible."""
        level = approximate(bound / self.landscape.unit)
        self.floor = level - 1e-2 * (1 + abs(level))
        keep = self.values >= self.floor
        self.minima, self.values = self.minima[:, keep], self.values[keep]

    def lowest(self) -> dict[str, float] | None:
        return self.landscape.named(self.minima[:, 0]) if len(self.values) else None

    def starts(self, count: int) -> Floats:
        """The lowest of the nearly feasible samples, and fresh ones of the size of the best."""
        landscape = self.landscape
        values, misses = landscape.measure(self.samples)
        order = np.lexsort([values, np.maximum(misses, FEASIBLE)])
        best = self.samples[:, order[: (count + 3) // 4]]
        size = float(np.abs(self.minima[:, :1]).max(initial=0))
        sizes = self.rng.choice([0.5, 1, 3, *[size] * 3 * (3 < size < 1e6)], count - best.shape[1])
        fresh = self.rng.normal(size=(len(best), len(sizes))) * sizes
        fresh[landscape.discrete] += (landscape.low + 1) / 2
        return np.hstack([best, landscape.snapped(fresh)])

    def taken(self, points: Floats, frame: Frame) -> Floats:
        """Points in another frame's variables, as starts."""
        return self.landscape.snapped(self.landscape.moved(points, frame, self.frame))

    def descend(self, starts: Floats, floor: float = -1e30, near: bool = False) -> Floats:
        """Where the descents end. The feasible ends join the minima."""
        if len(self.landscape.problem.free) > NEWTON_VARIABLES:  # then descents go one by one
            order = np.argsort(self.landscape.measure(starts)[0])
            starts = starts[:, order[: 1 + starts.shape[1] // 24]]
        ends = self.landscape.descend(starts, floor=floor, near=near)
        values, misses = self.landscape.measure(ends)
        good = np.isfinite(values) & (values >= self.floor) & (misses < FEASIBLE)
        good &= (np.abs(ends).max(axis=0, initial=0) < 1e100) & ~self.landscape.has_escaped(ends)
        points = np.hstack([self.minima, ends[:, good]])
        values = np.append(self.values, values[good])
        left, keep = np.argsort(values, kind="stable"), []
        while len(left):
            keep.append(left[0])
            left = left[np.abs(points[:, left] - points[:, left[:1]]).max(axis=0, initial=0) > 5e-3]
        self.minima, self.values = points[:, keep], values[keep]
        return ends

    def is_falling(self) -> bool:
        """Whether the lowest descent was on its way to −∞."""
        point = self.minima[:, :1]
        farther = np.where(self.landscape.discrete[:, None], point, 100 * point)
        values, misses = self.landscape.measure(farther)
        goes_on = values[0] < self.values[0] and misses[0] < FEASIBLE
        return bool(self.values[0] < -1e7 and (np.abs(point).max(initial=0) > 1e9 or goes_on))

    def best_point(self) -> tuple[fmpq, Point] | None:
        """An exact feasible point near the lowest minimum, with its value."""
        best, landscape = None, self.landscape
        goal = self.values[0] + 1e-10 * max(abs(self.values[0]), 1e-3)
        for clearance in (0, 1e-11, 1e-7) if self._has_boundary() else (0,):
            point = self.minima[:, 0]
            if clearance:
                point = landscape.descend(point[:, None], clearance, near=True)[:, 0]
            for exact in self._exact(point, ROUGH if len(point) < 10 else ROUGH[6::3]):
                value = self.objective.at(exact)
                if best is None or value < best[0]:
                    best = value, exact
                if approximate(value / landscape.unit) <= goal + 10 * clearance:
                    return best
        return best

    def rational_minimum(self) -> tuple[fmpq, Point | None] | None:
        """The lowest minimum's value if, to 60 digits, it is a fraction; and its point likewise."""
        newton = self._newton(self.minima[:, 0])
        if not (newton and (near := newton.minimum())):
            return None
        value = self.frame.inward(self.objective).at(near)
        error = (abs(value) + self.landscape.unit) / 10**60
        if (guess := simplest(value - error, value + error)).q ** 2 * error > fmpq(1, 10**10):
            return None
        points = rational_points(near, self.relations, self.frame, [fmpq(1, 10**60)])
        return guess, next((x for x in points if self.objective.at(x) == guess), None)

    def settled(self, points: Floats) -> Floats:
        """Those that a further descent leaves where they are, inside every strict inequality."""
        landscape = self.landscape
        far = np.abs(points).max(axis=0, initial=0) > 1e3
        if far.sum() > 3:  # a trail that leads to infinity
            points = points[:, ~far]
        if len(landscape.problem.free) <= NEWTON_VARIABLES and points.size:
            ends = landscape.descend(points, near=True)
            points = ends[:, (np.abs(ends - points) < 1e-2 * (1 + np.abs(points))).all(axis=0)]
        return points[:, landscape.is_strictly_inside(points)]

    def best_sample(self) -> tuple[fmpq, Point] | None:
        """Descents end a little outside degenerate constraints, and samples do not."""
        values, misses = self.landscape.measure(self.samples)
        lowest = self.samples[:, np.lexsort([values, misses > 0])[0]]
        point = next(self._exact(lowest, ROUGH[3:4]), None)
        return None if point is None else (self.objective.at(point), point)

    def zeros(self, level: fmpq) -> list[Point]:
        """Exact feasible points, among the samples and minima, whose value is `level`."""
        height = approximate(level / self.landscape.unit)
        values, misses = self.landscape.measure(self.samples)
        level_with = (np.abs(values - height) < 1e-12) & (misses < FEASIBLE)
        near = np.unique(self.samples[:, level_with], axis=1)
        points = [
            *near.T[:MAX_ZEROS],
            *self.minima.T[np.abs(self.values - height) < 1e-7][:MAX_ZEROS],
        ]
        found = (
            next((x for x in self._exact(p, ROUGH[:7]) if self.objective.at(x) == level), None)
            for p in points
        )
        return [x for x in found if x is not None]

    def _has_boundary(self) -> bool:
        return bool(self.landscape.problem.inequalities or self.landscape.problem.sides)

    def _newton(self, point: Floats) -> Newton | None:
        small = 0 < len(point) <= 30 and len(self.objective.terms) <= 2_000
        if not (small and np.abs(point).max() < 1e6):
            return None
        inward = self.frame.inward
        scalars = [
            Relation(inward(r.rows[0][0]), r.sign) for r in self.relations if len(r.rows) == 1
        ]
        start = dict(zip(self.landscape.names, point.tolist(), strict=True))
        return Newton(inward(self.objective), scalars, start)

    def _exact(self, point: Floats, tolerances: Sequence[fmpq] = ROUGH) -> Iterator[Point]:
        if np.abs(point).max(initial=0) < 1e100:
            near = dict(zip(self.landscape.names, map(binary, point), strict=True))
            yield from rational_points(near, self.relations, self.frame, tolerances)
