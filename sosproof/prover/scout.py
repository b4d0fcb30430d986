"""Searches for exact points: counterexamples, and feasible points of low value."""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq

from sosproof.algebra import Hypothesis, Polynomial, Relation
from sosproof.algebra.numbers import binary
from sosproof.compiler import Frame, Program
from sosproof.prover.landscape import FEASIBLE, Landscape
from sosproof.prover.points import Point, rational_points
from sosproof.sdp import Floats

SAMPLE_EFFORT = 3e5  # multiplications


class Scout:
    """Looks for points where the relations hold and the objective is low. It is deterministic."""

    def __init__(
        self, objective: Polynomial, relations: Sequence[Hypothesis], frame: Frame
    ) -> None:
        self.objective, self.relations = objective, relations
        self.landscape = Landscape(objective, relations, frame)
        self.rng = np.random.default_rng(0)
        self.samples = self.landscape.samples(self.rng, SAMPLE_EFFORT)
        self.minima: list[tuple[float, Floats]] = []  # feasible, and in increasing value

    def sampled_counterexample(self, claim: Relation) -> Point | None:
        """Among the samples as they stand, which costs next to nothing."""
        low = self.landscape.value(self.samples) <= 0
        found = np.flatnonzero(low & (self.landscape.violation(self.samples) < FEASIBLE))
        values = self.landscape.value(self.samples[:, found])
        # Simple points come first, but zeros, which may satisfy the claim, must not crowd the rest.
        return self._counterexample(
            claim, (self.samples[:, k] for k in (*found[values < 0][:3], *found[values == 0][:3]))
        )

    def counterexample(self, claim: Relation, starts: Floats, count: int) -> Point | None:
        def ends() -> Iterator[Floats]:
            for start in self._promising(starts, count):
                end = self.landscape.deepest(start)
                self._record(end)
                if max(self.landscape.value(end), self.landscape.violation(end)) < 1e-6:
                    yield end

        return self._counterexample(claim, ends())

    def sees_a_feasible_point(self) -> bool:
        feasible = np.flatnonzero(self.landscape.violation(self.samples) < FEASIBLE)
        points = [*(point for _, point in self.minima[:2]), *self.samples.T[feasible[:8]]]
        return any(True for point in points for _ in self._exact(point))

    def descend(self, starts: Floats, count: int) -> None:
        for start in self._promising(starts, count):
            self._record(self.landscape.descend(start))

    def best_point(self) -> tuple[fmpq, Point] | None:
        """An exact feasible point near the lowest minimum, with its value."""
        if not self.minima:
            return None
        best = None
        point = self.minima[0][1]
        goal = self.objective.at({x: binary(v) for x, v in self.landscape.named(point).items()})
        for clearance in (0, 1e-10, 1e-7):  # a rounded point on the boundary may fall outside
            for exact in self._exact(
                self.landscape.descend(point, clearance) if clearance else point
            ):
                value = self.objective.at(exact)
                if best is None or value < best[0]:
                    best = value, exact
                if value <= goal + max(abs(goal), fmpq(1, 1000)) / 10**9:
                    return best
        return best

    def lowest(self) -> dict[str, float] | None:
        return self.landscape.named(self.minima[0][1]) if self.minima else None

    def from_moments(self, program: Program, y: Floats) -> Floats:
        """The pseudo-mean, and Gaussian samples with the same first two moments, as columns."""
        names, n = self.landscape.names, len(self.landscape.names)
        if n > 500 or program.standard[:1] != ((),) or not y[0] > 0 or not np.isfinite(y).all():
            return self.samples[:, :0]
        moments = program.normal_form @ y / y[0]

        def moment(*factors: str) -> float:
            terms = program.reduce(Polynomial({factors: fmpq(1)})).terms
            return sum(float(moments[program.table[m]]) for m in terms if m in program.table)

        mean = np.array([moment(x) for x in names])
        second = np.array([[moment(*sorted((a, b))) for b in names] for a in names]).reshape(n, n)
        values, vectors = np.linalg.eigh(second - np.outer(mean, mean))
        root = vectors * np.sqrt(np.maximum(values, 0))
        steps = np.hstack(
            [np.zeros((n, 1)), root[:, -2:], -root[:, -2:], root @ self.rng.normal(size=(n, 64))]
        )
        return self.landscape.framed(mean[:, None] + steps, program.frame)

    def _promising(self, starts: Floats, count: int) -> list[Floats]:
        """The first point, the lowest of the nearly feasible, and some by chance."""
        starts = starts[:, np.sort(np.unique(starts.round(3), axis=1, return_index=True)[1])]
        if not starts.shape[1]:
            return []
        violation = np.maximum(self.landscape.violation(starts), FEASIBLE)
        ranked = np.lexsort([self.landscape.value(starts), violation])
        modest = np.flatnonzero(np.abs(starts).max(axis=0, initial=0) < 10)
        chosen = dict.fromkeys([*ranked[: count // 2], 0, *self.rng.permutation(modest)[:count]])
        return [starts[:, k] for k in list(chosen)[:count]]

    def _record(self, point: Floats) -> None:
        value = float(self.landscape.value(point))
        if (
            np.isfinite(value)
            and np.abs(point).max(initial=0) < 1e30
            and self.landscape.violation(point) < FEASIBLE
        ):
            self.minima.append((value, point))
            self.minima.sort(key=lambda minimum: minimum[0])

    def _exact(self, point: Floats) -> Iterator[Point]:
        if np.abs(point).max(initial=0) < 1e100:
            near = dict(zip(self.landscape.names, point.tolist(), strict=True))
            yield from rational_points(near, self.relations, self.landscape.frame)

    def _counterexample(self, claim: Relation, points: Iterator[Floats]) -> Point | None:
        exact = (candidate for point in points for candidate in self._exact(point))
        return next((point for point in exact if not claim.holds_at(point)), None)
