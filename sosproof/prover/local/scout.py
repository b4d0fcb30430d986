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
from sosproof.prover.local.points import FINE, ROUGH, Point, rational_points
from sosproof.sdp import Floats

SAMPLE_EFFORT = 1e5  # multiplications
CLEARANCES = (1e-2, 1e-4, 1e-7, 1e-10)
MAX_ZEROS, JUMPS = 24, 5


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
        best = self.samples[
            :, np.lexsort([values, np.maximum(misses, FEASIBLE)])[: (count + 3) // 4]
        ]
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
            starts = starts[
                :, np.argsort(self.landscape.measure(starts)[0])[: 1 + starts.shape[1] // 24]
            ]
        ends = self.landscape.descend(starts, floor=floor, near=near)
        values, misses = self.landscape.measure(ends)
        good = (
            np.isfinite(values)
            & (misses < FEASIBLE)
            & (np.abs(ends).max(axis=0, initial=0) < 1e100)
        )
        good &= ~self.landscape.has_escaped(ends) & (values >= self.floor)
        points, values = (
            np.hstack([self.minima, ends[:, good]]),
            np.append(self.values, values[good]),
        )
        left, keep = np.argsort(values, kind="stable"), []
        while len(left):
            keep.append(left[0])
            left = left[np.abs(points[:, left] - points[:, left[:1]]).max(axis=0, initial=0) > 5e-3]
        self.minima, self.values = points[:, keep], values[keep]
        return ends

    def sampled_counterexample(self, claim: Relation) -> Point | None:
        """Among the samples as they stand, which costs next to nothing."""
        values, misses = self.landscape.measure(self.samples)
        # Simple points come first, but zeros, which may satisfy the claim, must not crowd the rest.
        found = [np.flatnonzero(low & (misses < FEASIBLE))[:3] for low in (values < 0, values == 0)]
        return self._counterexample(claim, self.samples[:, np.concatenate(found)])

    def counterexample(self, claim: Relation, starts: Floats) -> Point | None:
        self.descend(starts, floor=-1)
        low = self.minima[:, self.values < 1e-7][:, :6]
        if (found := self._counterexample(claim, low)) is not None or not (
            low.size and self._has_boundary()
        ):
            return found
        # A rounded point on the boundary may fall outside.
        for clearance in CLEARANCES if self.values[0] < -1e-12 else CLEARANCES[:1]:
            inner = self.landscape.descend(low, clearance, floor=-1, near=True)
            if (
                found := self._counterexample(
                    claim, inner[:, self.landscape.measure(inner)[0] < 1e-13]
                )
            ) is not None:
                return found
        return None

    def counterexample_close_up(self, claim: Relation) -> Point | None:
        """Sharpen the lowest point, and then see whether its valley falls farther out."""
        if not len(self.values) or self.values[0] > 1e-2 or len(self.objective.terms) > 2_000:
            return None
        scout, point = self, self.minima[:, 0]
        if (found := self._sharpened(claim, point)) is not None or not np.abs(point).max(
            initial=0
        ) > 10:
            return found
        # Descents crawl along a curved valley. Jump in one coordinate, and let the others follow.
        sign = np.sign(point[k := int(np.abs(point).argmax())])
        for _ in range(JUMPS):
            scout = Scout(self.objective, self.relations, scout.landscape.around(point, self.frame))
            scout.landscape.hold(k)
            start = point * scout.landscape.discrete
            start[k] = 30 * sign
            if (found := scout.counterexample(claim, start[:, None])) is not None or not len(
                scout.values
            ):
                break
            point = scout.minima[:, 0]
        return found

    def counterexample_of_low_height(self, claim: Relation) -> Point | None:
        """On most varieties rational points are rare, and the small ones are the only hope."""
        if not self.landscape.problem.equations or len(self.minima) > 6:
            return None
        n, count = len(self.minima), 150
        guesses = self.rng.integers(-9, 10, (n, count)) * self.rng.choice(
            [1, 1, 1, 0.5, 0.1, 10], (n, count)
        )
        points = (x for guess in guesses.T for x in self._exact(guess, ROUGH[3:4]))
        return next((point for point in points if not claim.holds_at(point)), None)

    def deep_point(self) -> dict[str, float] | None:
        """A point where the relations seem to hold, and the objective is clearly negative."""
        point = self._robust(self.minima[:, self.values < -1e-2][:, :4], -1e-2)
        return None if point is None else self.landscape.named(point)

    def sees_a_feasible_point(self) -> bool:
        feasible = self.samples[:, self.landscape.measure(self.samples)[1] < FEASIBLE]
        if any(True for point in (*self.minima.T[:2], *feasible.T[:8]) for _ in self._exact(point)):
            return True
        anywhere = Scout(Polynomial.of(-1), self.relations, self.frame)
        return anywhere._robust(anywhere.starts(4), 0) is not None

    def is_falling(self) -> bool:
        """Whether the lowest descent was on its way to −∞."""
        point = self.minima[:, :1]
        values, misses = self.landscape.measure(
            np.where(self.landscape.discrete[:, None], point, 100 * point)
        )
        return bool(
            self.values[0] < -1e7
            and (np.abs(point).max() > 1e9 or (values[0] < self.values[0] and misses[0] < FEASIBLE))
        )

    def best_point(self) -> tuple[fmpq, Point] | None:
        """An exact feasible point near the lowest minimum, with its value."""
        best, landscape = None, self.landscape
        goal = self.values[0] + 1e-10 * max(abs(self.values[0]), 1e-3)
        for clearance in (0, 1e-11, 1e-7) if self._has_boundary() else (0,):
            point = (
                landscape.descend(self.minima[:, :1], clearance, near=True)[:, 0]
                if clearance
                else self.minima[:, 0]
            )
            for exact in self._exact(point, ROUGH if len(point) < 10 else ROUGH[6::3]):
                value = self.objective.at(exact)
                if best is None or value < best[0]:
                    best = value, exact
                if approximate(value / landscape.unit) <= goal + 10 * clearance:
                    return best
        return best

    def rational_minimum(self) -> tuple[fmpq, Point | None] | None:
        """The lowest minimum's value if, to 60 digits, it is a fraction; and its point likewise."""
        if not (near := (newton := self._newton(self.minima[:, 0])) and newton.minimum()):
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
        point = next(
            self._exact(self.samples[:, np.lexsort([values, misses > 0])[0]], ROUGH[3:4]), None
        )
        return None if point is None else (self.objective.at(point), point)

    def zeros(self, level: fmpq) -> list[Point]:
        """Exact feasible points, among the samples and minima, whose value is `level`."""
        height = approximate(level / self.landscape.unit)
        values, misses = self.landscape.measure(self.samples)
        near = np.unique(
            self.samples[:, (np.abs(values - height) < 1e-12) & (misses < FEASIBLE)], axis=1
        )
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

    def _robust(self, starts: Floats, below: float) -> Floats | None:
        ends = self.landscape.descend(starts, 1e-4, floor=-2)
        low = ends.T[self.landscape.measure(ends)[0] < below]
        return next((point for point in low if self.landscape.is_robust(point[:, None])), None)

    def _newton(self, point: Floats) -> Newton | None:
        if not (
            0 < len(point) <= 30
            and len(self.objective.terms) <= 2_000
            and np.abs(point).max() < 1e6
        ):
            return None
        inward = self.frame.inward
        scalars = [
            Relation(inward(r.rows[0][0]), r.sign) for r in self.relations if len(r.rows) == 1
        ]
        return Newton(
            inward(self.objective),
            scalars,
            dict(zip(self.landscape.names, point.tolist(), strict=True)),
        )

    def _sharpened(self, claim: Relation, point: Floats) -> Point | None:
        near = (newton := self._newton(point)) and newton.negative_inside()
        points = rational_points(near, self.relations, self.frame, FINE) if near else ()
        return next((point for point in points if not claim.holds_at(point)), None)

    def _exact(self, point: Floats, tolerances: Sequence[fmpq] = ROUGH) -> Iterator[Point]:
        if np.abs(point).max(initial=0) < 1e100:
            near = dict(zip(self.landscape.names, map(binary, point), strict=True))
            yield from rational_points(near, self.relations, self.frame, tolerances)

    def _counterexample(self, claim: Relation, points: Floats) -> Point | None:
        exact = (candidate for point in points.T for candidate in self._exact(point))
        return next((point for point in exact if not claim.holds_at(point)), None)
