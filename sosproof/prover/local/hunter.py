"""Searches for exact points at which a claim fails, or its hypotheses hold."""

from collections.abc import Iterable

import numpy as np

from sosproof.algebra import Polynomial, Relation
from sosproof.prover.local.landscape import FEASIBLE
from sosproof.prover.local.points import FINE, ROUGH, Point, rational_points
from sosproof.prover.local.scout import Scout
from sosproof.sdp import Floats

CLEARANCES = (1e-2, 1e-4, 1e-7, 1e-10)
JUMPS = 5


class Hunter(Scout):
    """A scout whose objective is negative where a claim fails."""

    def sampled_counterexample(self, claim: Relation) -> Point | None:
        """Among the samples as they stand, which costs next to nothing."""
        values, misses = self.landscape.measure(self.samples)
        # Simple points come first, but zeros, which may satisfy the claim, must not crowd the rest.
        found = [np.flatnonzero(low & (misses < FEASIBLE))[:3] for low in (values < 0, values == 0)]
        return self._counterexample(claim, self.samples[:, np.concatenate(found)])

    def counterexample(self, claim: Relation, starts: Floats) -> Point | None:
        self.descend(starts, floor=-1)
        low = self.minima[:, self.values < 1e-7][:, :6]
        found = self._counterexample(claim, low)
        if found is not None or not (low.size and self._has_boundary()):
            return found
        # A rounded point on the boundary may fall outside.
        for clearance in CLEARANCES if self.values[0] < -1e-12 else CLEARANCES[:1]:
            inner = self.landscape.descend(low, clearance, floor=-1, near=True)
            still_low = inner[:, self.landscape.measure(inner)[0] < 1e-13]
            if (found := self._counterexample(claim, still_low)) is not None:
                return found
        return None

    def counterexample_close_up(self, claim: Relation) -> Point | None:
        """Sharpen the lowest point, and then see whether its valley falls farther out."""
        if not len(self.values) or self.values[0] > 1e-2 or len(self.objective.terms) > 2_000:
            return None
        hunter, point = self, self.minima[:, 0]
        found = self._sharpened(claim, point)
        if found is not None or not np.abs(point).max(initial=0) > 10:
            return found
        # Descents crawl along a curved valley. Jump in one coordinate, and let the others follow.
        sign = np.sign(point[k := int(np.abs(point).argmax())])
        for _ in range(JUMPS):
            frame = hunter.landscape.around(point, self.frame)
            hunter = Hunter(self.objective, self.relations, frame)
            hunter.landscape.hold(k)
            start = point * hunter.landscape.discrete
            start[k] = 30 * sign
            found = hunter.counterexample(claim, start[:, None])
            if found is not None or not len(hunter.values):
                break
            point = hunter.minima[:, 0]
        return found

    def counterexample_of_low_height(self, claim: Relation) -> Point | None:
        """On most varieties rational points are rare, and the small ones are the only hope."""
        if not self.landscape.problem.equations or len(self.minima) > 6:
            return None
        shape = len(self.minima), 150
        digits = self.rng.integers(-9, 10, shape)
        guesses = digits * self.rng.choice([1, 1, 1, 0.5, 0.1, 10], shape)
        return _failing(claim, (x for guess in guesses.T for x in self._exact(guess, ROUGH[3:4])))

    def deep_point(self) -> dict[str, float] | None:
        """A point where the relations seem to hold, and the objective is clearly negative."""
        point = self._robust(self.minima[:, self.values < -1e-2][:, :4], -1e-2)
        return None if point is None else self.landscape.named(point)

    def sees_a_feasible_point(self) -> bool:
        feasible = self.samples[:, self.landscape.measure(self.samples)[1] < FEASIBLE]
        if any(True for point in (*self.minima.T[:2], *feasible.T[:8]) for _ in self._exact(point)):
            return True
        anywhere = Hunter(Polynomial.of(-1), self.relations, self.frame)
        return anywhere._robust(anywhere.starts(4), 0) is not None

    def _robust(self, starts: Floats, below: float) -> Floats | None:
        ends = self.landscape.descend(starts, 1e-4, floor=-2)
        low = ends.T[self.landscape.measure(ends)[0] < below]
        return next((point for point in low if self.landscape.is_robust(point[:, None])), None)

    def _sharpened(self, claim: Relation, point: Floats) -> Point | None:
        newton = self._newton(point)
        if not (newton and (near := newton.negative_inside())):
            return None
        return _failing(claim, rational_points(near, self.relations, self.frame, FINE))

    def _counterexample(self, claim: Relation, points: Floats) -> Point | None:
        return _failing(claim, (exact for point in points.T for exact in self._exact(point)))


def _failing(claim: Relation, points: Iterable[Point]) -> Point | None:
    return next((point for point in points if not claim.holds_at(point)), None)
