"""Searches for exact points: counterexamples, and feasible points of low value."""

from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np
from flint import fmpq

from sosproof.algebra import Hypothesis, Monomial, Polynomial, Relation
from sosproof.algebra.numbers import binary
from sosproof.compiler import Frame, Program
from sosproof.prover.atoms import atoms
from sosproof.prover.landscape import FEASIBLE, Landscape
from sosproof.prover.newton import sharpened
from sosproof.prover.points import FINE, Point, rational_points
from sosproof.sdp import Floats

SAMPLE_EFFORT = 3e5  # multiplications
MOVES = 4
MAX_ZEROS, MAX_MOMENT_VARIABLES = 24, 400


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

    def counterexample_close_up(self, claim: Relation) -> Point | None:
        """Follow the lowest point's valley, in frames that move with it, and sharpen its end."""
        if not self.minima or self.minima[0][0] > 1e-2 or len(self.objective.terms) > 2_000:
            return None
        scout, point = self, self.minima[0][1]
        if (found := self._sharpened(claim, point)) is not None:
            return found
        for _ in range(MOVES):
            scout = Scout(
                self.objective, self.relations, scout.landscape.around(point, self.landscape.frame)
            )
            point = scout.landscape.deepest(point * scout.landscape.discrete)
            if not np.abs(point).max(initial=0) < 1e12:
                return None
            if (found := scout._counterexample(claim, iter([point]))) is not None:
                return found
        return scout._sharpened(claim, point)

    def _sharpened(self, claim: Relation, point: Floats) -> Point | None:
        frame, names = self.landscape.frame, self.landscape.names
        if not 0 < len(names) <= 30 or not np.abs(point).max() < 1e6:
            return None
        scalars = [
            Relation(frame.inward(r.rows[0][0]), r.sign) for r in self.relations if len(r.rows) == 1
        ]
        near = sharpened(
            frame.inward(self.objective), scalars, dict(zip(names, point.tolist(), strict=True))
        )
        points = rational_points(near, self.relations, frame, FINE) if near else ()
        return next((point for point in points if not claim.holds_at(point)), None)

    def deep_point(self) -> dict[str, float] | None:
        """A point where the relations seem to hold, and the objective is clearly negative."""
        for value, point in self.minima[:5]:
            if value < -1e-2 and self._is_robust(point):
                return self.landscape.named(point)
        return None

    def sees_a_feasible_point(self) -> bool:
        feasible = np.flatnonzero(self.landscape.violation(self.samples) < FEASIBLE)
        points = [*(point for _, point in self.minima[:2]), *self.samples.T[feasible[:8]]]
        if any(True for point in points for _ in self._exact(point)):
            return True
        anywhere = Landscape(Polynomial.of(-1), self.relations, self.landscape.frame)
        return any(self._is_robust(anywhere.deepest(s)) for s in self._promising(self.samples, 3))

    def _is_robust(self, point: Floats) -> bool:
        """Feasible, and not by a rounding error: with room, and where the equations are regular."""
        landscape = self.landscape
        if not (landscape.violation(point) < 1e-12 and np.abs(point).max(initial=0) < 1e3):
            return False
        jacobian = landscape.equations.jacobian(point)
        regular = (
            len(jacobian) <= len(point)
            and np.linalg.svd(jacobian, compute_uv=False).min(initial=1) > 1e-3
        )
        return bool(regular and landscape.slacks(point).min(initial=1) > 1e-6)

    def falls_beyond(self, point: Floats) -> bool:
        farther = np.where(self.landscape.discrete, point, 100 * point)
        lower = self.landscape.value(farther) < self.landscape.value(point)
        return bool(lower and self.landscape.violation(farther) < FEASIBLE)

    def descend(self, starts: Floats, count: int) -> None:
        if self.landscape.discrete.all():  # then evaluating is all that there is to do
            count *= 8
        for start in self._promising(starts, count):
            self._record(self.landscape.descend(start))

    def polish(self, points: Floats) -> list[Floats]:
        """The local minima that are feasible and next to these points, given as columns."""
        ends = [(start, self.landscape.descend(start)) for start in points.T]
        return [
            end for start, end in ends if self._record(end) and np.allclose(start, end, 0.05, 0.05)
        ]

    def distinct_minima(self) -> Iterator[Floats]:
        seen = np.zeros((0, len(self.landscape.names)))
        for _, point in self.minima:
            if not (np.abs(seen - point).max(axis=1, initial=0) < 5e-3).any():
                seen = np.vstack([seen, point])
                yield point

    def zeros(self, level: fmpq) -> list[Point]:
        """Exact feasible points, among the samples and minima, whose value is `level`."""
        landscape, samples = self.landscape, self.samples
        height = landscape.level(level)
        near = (np.abs(landscape.value(samples) - height) < 1e-12) & (
            landscape.violation(samples) < FEASIBLE
        )
        points = [*np.unique(samples[:, near], axis=1).T[:MAX_ZEROS]]
        points += [
            p
            for p in islice(self.distinct_minima(), MAX_ZEROS)
            if abs(landscape.value(p) - height) < 1e-7
        ]
        found = (
            next((x for x in islice(self._exact(p), 7) if self.objective.at(x) == level), None)
            for p in points
        )
        return [x for x in found if x is not None]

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

    def atoms(self, program: Program, y: Floats) -> Floats | None:
        names = self.landscape.names
        if not 0 < len(names) <= MAX_MOMENT_VARIABLES or not np.isfinite(y).all():
            return None
        points = atoms(names, _moments(program, y), program.degree)
        return None if points is None else self.landscape.framed(points, program.frame)

    def from_moments(self, program: Program, y: Floats) -> Floats:
        """The pseudo-mean, and Gaussian samples with the same first two moments, as columns."""
        names, n = self.landscape.names, len(self.landscape.names)
        if program.standard[:1] != ((),) or not y[0] > 0 or not np.isfinite(y).all():
            return self.samples[:, :0]
        moment = _moments(program, y / y[0])
        mean = np.array([moment((x,)) for x in names])
        steps = np.zeros((n, 1))
        if n <= MAX_MOMENT_VARIABLES:
            second = np.array([[moment((min(a, b), max(a, b))) for b in names] for a in names])
            values, vectors = np.linalg.eigh(second.reshape(n, n) - np.outer(mean, mean))
            root = vectors * np.sqrt(np.maximum(values, 0))
            steps = np.hstack(
                [steps, root[:, -2:], -root[:, -2:], root @ self.rng.normal(size=(n, 128))]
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

    def _record(self, point: Floats) -> bool:
        value = float(self.landscape.value(point))
        finite = np.isfinite(value) and np.abs(point).max(initial=0) < 1e100
        if feasible := bool(finite and self.landscape.violation(point) < FEASIBLE):
            insort(self.minima, (value, point), key=lambda minimum: minimum[0])
        return feasible

    def _exact(self, point: Floats) -> Iterator[Point]:
        if np.abs(point).max(initial=0) < 1e100:
            near = dict(zip(self.landscape.names, map(binary, point), strict=True))
            yield from rational_points(near, self.relations, self.landscape.frame)

    def _counterexample(self, claim: Relation, points: Iterator[Floats]) -> Point | None:
        exact = (candidate for point in points for candidate in self._exact(point))
        return next((point for point in exact if not claim.holds_at(point)), None)


def _moments(program: Program, y: Floats) -> Callable[[Monomial], float]:
    """Those that the program does not hold count as zero."""
    values = (program.normal_form @ y).tolist()

    @cache
    def moment(monomial: Monomial) -> float:
        if monomial not in program.table and program.rules:
            (monomial,) = program.reduce(Polynomial({monomial: fmpq(1)})).terms
        return float(values[program.table[monomial]]) if monomial in program.table else 0.0

    return moment
