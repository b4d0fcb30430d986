"""An objective and its constraints in floating point, in a frame's variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproof.algebra import Hypothesis, Polynomial, Sign, variables_of
from sosproof.algebra.division import BOOLEAN, PLUS_MINUS, divide, square_rules
from sosproof.algebra.numbers import approximate, binary, power_of_two
from sosproof.algebra.polynomial import magnitude
from sosproof.compiler import Frame
from sosproof.compiler.monomials import Alphabet
from sosproof.compiler.scaling import two_valued
from sosproof.prover.local.descent import Problem, descend
from sosproof.prover.local.evaluation import Stack
from sosproof.sdp import Floats

FEASIBLE, FAR = 1e-8, 1e5


class Landscape:
    """Points are columns. Variables with two values stay on them."""

    def __init__(
        self, objective: Polynomial, relations: Sequence[Hypothesis], frame: Frame
    ) -> None:
        self.frame = frame
        alphabet = Alphabet(variables_of([objective, *relations]), {})
        self.names = alphabet.names[1:]
        original, discrete = square_rules(relations), two_valued(relations)
        rules = {x: PLUS_MINUS if original[x][1] else BOOLEAN for x in discrete}
        self.discrete = np.array([x in rules for x in self.names], dtype=bool)
        self.low = np.array([-float(rules[x][1]) for x in self.names if x in rules]).reshape(-1, 1)

        def scaled(rows: Sequence[Sequence[Polynomial]]) -> tuple[list[Polynomial], fmpq]:
            framed = [divide(frame.inward(p), rules)[0] for row in rows for p in row]
            unit = magnitude(framed)
            return [p / unit for p in framed], unit

        goal, self.unit = scaled([[objective]])
        equations = [p for r in relations if r.sign is Sign.ZERO for p in scaled(r.rows)[0] if p]
        inequalities = sorted(
            (r for r in relations if r.sign is not Sign.ZERO), key=lambda r: len(r.rows)
        )
        others = [r.rows for r in inequalities]
        self.strict = np.array([r.sign is Sign.POSITIVE for r in inequalities], dtype=bool)
        stack = Stack.of(
            [*goal, *equations, *(p for rows in others for p in scaled(rows)[0])], alphabet
        )
        sides = tuple(len(rows) for rows in others if len(rows) > 1)
        self.problem = Problem(
            stack, len(equations), len(others) - len(sides), sides, np.flatnonzero(~self.discrete)
        )

    def measure(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's value, in `unit`s, and by how much it misses the constraints."""
        values = self.problem.stack(points)
        return values[0], self.problem.violation(values)

    def has_escaped(self, points: Floats) -> NDArray[np.bool_]:
        """Whether points are so far out that floating point misjudges them.

        The value may be all rounding error. And a tiny miss is none: xy >= 1 and y >= −1e-20 let
        x be −1e20.
        """
        stack, size = self.problem.stack, np.abs(points).max(axis=0, initial=0)
        if not (size > 10).any():
            return np.zeros(len(size), dtype=bool)
        values = stack(points)
        noise = 1e-15 * replace(stack, coefficients=np.abs(stack.coefficients))(np.abs(points))[0]
        miss = -self.problem.slacks(values).min(axis=0, initial=0)
        return np.asarray(
            (noise > 1e-6 + 1e-2 * np.abs(values[0])) | ((size > FAR) & (miss * size**2 > 1e-6))
        )

    def is_strictly_inside(self, points: Floats) -> NDArray[np.bool_]:
        slacks = self.problem.slacks(self.problem.stack(points))
        return np.asarray((slacks[self.strict] > 1e-7).all(axis=0))

    def is_robust(self, point: Floats) -> bool:
        """Feasible, and not by a rounding error: with room, and where the equations are regular."""
        problem, values = self.problem, self.problem.stack(point)
        if not (problem.violation(values)[0] < 1e-11 and np.abs(point).max(initial=0) < 1e3):
            return False
        jacobian = problem.stack.derivatives.dense(point, (len(values), len(point)))[0]
        jacobian = jacobian[1 : 1 + problem.equations, problem.free]
        regular = (
            len(jacobian) <= len(problem.free) and np.linalg.svdvals(jacobian).min(initial=1) > 1e-3
        )
        return bool(regular and problem.slacks(values).min(initial=1) > 1e-6)

    def samples(self, rng: np.random.Generator, effort: float) -> Floats:
        """Small whole numbers, then random points at many scales."""
        n = len(self.names)
        count = int(np.clip(effort / (self.problem.stack.monomials.size + n + 1) / 4, 4, 256))
        sizes = np.concatenate([np.ones(count), 10 ** rng.uniform(-2, 3, count)])
        points = np.hstack(
            [
                np.tile([0.0, 1.0, -1.0], (n, 1)),
                rng.integers(-1, 2, (n, count)),
                rng.integers(-4, 5, (n, count)) / rng.choice([1, 2], count),
                rng.normal(size=(n, 2 * count)) * sizes,
            ]
        )
        points[self.discrete] = rng.uniform(self.low, 1, points[self.discrete].shape)
        return self.snapped(points)

    def snapped(self, points: Floats) -> Floats:
        """Move each two-valued coordinate to its nearer value."""
        points = points.copy()
        points[self.discrete] = np.where(points[self.discrete] > (self.low + 1) / 2, 1, self.low)
        return points

    def descend(
        self, starts: Floats, clearance: float = 0, floor: float = -1e30, near: bool = False
    ) -> Floats:
        """Local minimisers, whose inequalities hold with this much to spare.

        Starts that are `near` the answer already are held close to the feasible set.
        """
        return descend(self.problem, self._flipped(starts), clearance, floor, 1e5 if near else 30.0)

    def _flipped(self, starts: Floats) -> Floats:
        """Flip two-valued coordinates, one at a time, while that helps."""
        stack, where = self.problem.stack, np.flatnonzero(self.discrete)
        points, live = starts.copy(), np.arange(starts.shape[1] if len(where) else 0)
        while len(live):
            here = points[:, live]
            values, moves = stack(here), self.low + 1 - 2 * here[where]
            # Everything is linear in each such variable, so its derivative gives the exact change.
            slopes = stack.derivatives.dense(here, (len(values), len(here)))
            changes = slopes[:, :, where].T * moves[:, None]
            after = np.concatenate([values[None], values + changes]).transpose(1, 0, 2)
            misses = self.problem.violation(after.reshape(len(values), -1)).reshape(-1, len(live))
            best = np.lexsort([after[0].round(10), misses.round(8)], axis=0)[0]
            live, best, moves = live[best > 0], best[best > 0] - 1, moves[:, best > 0]
            points[where[best], live] += moves[best, np.arange(len(live))]
        return points

    def hold(self, coordinate: int) -> None:
        """Descents leave it as it starts."""
        self.problem = replace(self.problem, free=np.setdiff1d(self.problem.free, coordinate))

    def around(self, point: Floats, base: Frame) -> Frame:
        """A frame centred on the point, with axes as long as its coordinates."""
        axes = {}
        for x, u, discrete in zip(self.names, point.tolist(), self.discrete, strict=True):
            unit, centre = base.scale.get(x, fmpq(1)), self.frame.coordinate(x, binary(u))
            size = power_of_two(centre) if abs(centre) > unit / 10**12 else unit
            axes[x] = (base.centre.get(x, fmpq()), unit) if discrete else (centre, size)
        return Frame.of(axes)

    def named(self, point: Floats) -> dict[str, float]:
        """One point in the user's own variables."""
        centre, scale = self._axes(self.frame)
        return dict(
            zip(self.names, (centre + scale * point[:, None]).ravel().tolist(), strict=True)
        )

    def column(self, point: Mapping[str, fmpq]) -> Floats:
        """An exact point in the user's own variables, as a start."""
        framed = self.frame.framed(point)
        return np.array([approximate(framed[x]) for x in self.names]).reshape(-1, 1)

    def moved(self, points: Floats, source: Frame, target: Frame) -> Floats:
        """Points in one frame's variables, in another's."""
        (a, s), (b, t) = self._axes(source), self._axes(target)
        return np.asarray((a - b + s * points) / t)

    def _axes(self, frame: Frame) -> Floats:
        axes = [(frame.centre.get(x, fmpq()), frame.scale.get(x, fmpq(1))) for x in self.names]
        return (
            np.array([list(map(approximate, axis)) for axis in axes]).reshape(-1, 2).T[:, :, None]
        )
