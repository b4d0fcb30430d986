"""An objective and its constraints in floating point, in scaled variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproof._arrays import Floats
from sosproof.core.algebra import Hypothesis, Polynomial, Sign, variables_of
from sosproof.core.algebra.division import BOOLEAN, PLUS_MINUS, divide, square_rules
from sosproof.core.algebra.numbers import approximate, binary, power_of_two
from sosproof.core.algebra.polynomial import magnitude
from sosproof.local.descent import NEWTON_VARIABLES, Functions, descend
from sosproof.local.flips import Flips
from sosproof.sos.boxes import box_of
from sosproof.sos.evaluation import PolynomialEvaluator
from sosproof.sos.monomials import MonomialIndex
from sosproof.sos.scaling import IDENTITY, AffineScaling, two_valued
from sosproof.tolerances import DISTINCT, FEASIBLE, RESOLUTION

FAR = 1e5
MAX_ISOLATED_VARIABLES = 100  # the test is dense
RESTORED, RESTORING_STEPS, MAX_RESTORED_CELLS = 1e-30, 80, 10**6


class NumericProblem:
    """Points are columns. Variables with two values stay on them."""

    def __init__(
        self, objective: Polynomial, relations: Sequence[Hypothesis], scaling: AffineScaling
    ) -> None:
        self.scaling = scaling
        index = MonomialIndex(variables_of([objective, *relations]), {})
        self.names = index.names[1:]
        original, discrete = square_rules(relations), two_valued(relations)
        rules = {x: PLUS_MINUS if original[x][1] else BOOLEAN for x in discrete}
        self.discrete = np.array([x in rules for x in self.names], dtype=bool)
        self.low = np.array([-float(rules[x][1]) for x in self.names if x in rules]).reshape(-1, 1)

        def scaled(rows: Sequence[Sequence[Polynomial]]) -> tuple[list[Polynomial], fmpq]:
            entries = [divide(scaling.apply(p), rules)[0] for row in rows for p in row]
            unit = magnitude(entries)
            return [p / unit for p in entries], unit

        goal, self.unit = scaled([[objective]])
        equations = [p for r in relations if r.sign is Sign.ZERO for p in scaled(r.rows)[0] if p]
        inequalities = sorted(
            (r for r in relations if r.sign is not Sign.ZERO), key=lambda r: len(r.rows)
        )
        others = [r.rows for r in inequalities]
        self.strict = np.array([r.sign is Sign.POSITIVE for r in inequalities], dtype=bool)
        self.polynomials = [*goal, *equations, *(p for rows in others for p in scaled(rows)[0])]
        evaluate = PolynomialEvaluator.of(self.polynomials, index)
        sides = tuple(len(rows) for rows in others if len(rows) > 1)
        self.functions = Functions(
            evaluate,
            len(equations),
            len(others) - len(sides),
            sides,
            np.flatnonzero(~self.discrete),
            self._box(relations),
        )

    def _box(self, relations: Sequence[Hypothesis]) -> Floats:
        """In scaled variables. Only the method for large problems uses it."""
        known = box_of(relations) if len(self.names) > NEWTON_VARIABLES else {}
        box = np.array([known.get(x, (-np.inf, np.inf)) for x in self.names]).reshape(-1, 2)
        return np.sort(self.moved(box, IDENTITY, self.scaling))

    def measure(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's value, in `unit`s, and by how much it misses the constraints."""
        values = self.functions.evaluate(points)
        return values[0], self.functions.violation(values)

    def has_escaped(self, points: Floats) -> NDArray[np.bool_]:
        """Whether points are so far out that floating point misjudges them.

        The value may be all rounding error. And a tiny miss is none: xy >= 1 and y >= −1e-20 let
        x be −1e20.
        """
        evaluate, size = self.functions.evaluate, np.abs(points).max(axis=0, initial=0)
        if not (size > 10).any():
            return np.zeros(len(size), dtype=bool)
        values = evaluate(points)
        noise = (
            1e-15 * replace(evaluate, coefficients=np.abs(evaluate.coefficients))(np.abs(points))[0]
        )
        miss = -self.functions.slacks(values).min(axis=0, initial=0)
        return np.asarray(
            (noise > 1e-6 + 1e-2 * np.abs(values[0])) | ((size > FAR) & (miss * size**2 > 1e-6))
        )

    def is_strictly_inside(self, points: Floats) -> NDArray[np.bool_]:
        slacks = self.functions.slacks(self.functions.evaluate(points))
        return np.asarray((slacks[self.strict] > 1e-7).all(axis=0))

    def is_robust(self, point: Floats) -> bool:
        """Feasible, and not by a rounding error: with room, and where the equations are regular."""
        functions, values = self.functions, self.functions.evaluate(point)
        if not (functions.violation(values)[0] < 1e-11 and np.abs(point).max(initial=0) < 1e3):
            return False
        jacobian = self._jacobian(point)[1 : 1 + functions.equations]
        regular = (
            len(jacobian) <= len(functions.free)
            and np.linalg.svdvals(jacobian).min(initial=1) > 1e-3
        )
        return bool(regular and functions.slacks(values).min(initial=1) > 1e-6)

    def restored(self, point: Floats) -> Floats | None:
        """The point moved onto the constraints, or None if it only seemed to satisfy them.

        In floats, (0, 0) all but satisfies x² + y² ≥ 1e-10. So this is the Gauss-Newton method
        with exact residuals, which fall without end only if a feasible point is near.
        """
        functions, free = self.functions, self.functions.free
        constraints = self.polynomials[1 : functions.scalars]
        if not constraints or len(constraints) * len(point) > MAX_RESTORED_CELLS:
            return point
        exact, moved = dict(zip(self.names, map(binary, point), strict=True)), point.copy()
        active, misses = np.arange(len(constraints)) < functions.equations, [np.inf] * 3
        for _ in range(RESTORING_STEPS):
            values = np.array([approximate(g.at(exact)) for g in constraints])
            active |= values < 0
            misses.append(np.abs(values[active]).max(initial=0))
            if misses[-1] < RESTORED:
                return moved
            if not (
                misses[-1] < misses[-4] / 2 and np.abs(moved - point).max(initial=0) < 10 * DISTINCT
            ):
                break
            jacobian = self._jacobian(moved[:, None])[1 : functions.scalars][active]
            step = np.linalg.lstsq(jacobian, values[active])[0]
            for k, change in zip(free.tolist(), step.tolist(), strict=True):
                exact[self.names[k]] -= binary(change)
                moved[k] = approximate(exact[self.names[k]])
        return None

    def is_isolated(self, point: Floats) -> bool:
        """Whether no other minimiser can be too near for moments to tell the two apart.

        That is the second-order sufficient condition, with room: in every direction, either an
        active constraint or the curvature of the Lagrangian must hold the point in place.
        """
        functions, column = self.functions, point[:, None]
        if len(functions.free) > MAX_ISOLATED_VARIABLES:
            return False
        values, jacobian = functions.evaluate(column)[:, 0], self._jacobian(column)
        is_equation = np.arange(len(values)) <= functions.equations
        active = np.flatnonzero(np.abs(values[1 : functions.scalars]) < 100 * FEASIBLE) + 1
        weights = np.eye(1, len(values))[0]
        weights[active] = np.linalg.lstsq(jacobian[active].T, -jacobian[0])[0]
        holding = jacobian[active[is_equation[active] | (weights[active] < -RESOLUTION)]]
        slopes, directions = np.linalg.eigh(holding.T @ holding)
        loose = directions[:, slopes < RESOLUTION**2]
        second = functions.evaluate.derivatives.derivatives
        hessian = second.weighted(column, weights[:, None], len(point))[0]
        curvature = loose.T @ hessian[np.ix_(functions.free, functions.free)] @ loose
        return bool(np.linalg.eigvalsh(curvature).min(initial=1) > RESOLUTION)

    @cached_property
    def is_compact(self) -> bool:
        """Whether nothing is so far out that moments overlook it, as a tiny leading term allows."""
        for p in self.polynomials:
            leading: dict[str, tuple[int, fmpq]] = {}
            for m, c in p.terms.items():
                for x in set(m):
                    leading[x] = max(leading.get(x, (0, c)), (m.count(x), abs(c)))
            if any(power > 1 and float(c) < RESOLUTION / 2 for power, c in leading.values()):
                return False
        return True

    def _jacobian(self, point: Floats) -> Floats:
        """Of every function, by the variables that may move."""
        shape = len(self.polynomials), len(point)
        return self.functions.evaluate.derivatives.dense(point, shape)[0, :][:, self.functions.free]

    def samples(self, rng: np.random.Generator, effort: float) -> Floats:
        """Small whole numbers, then random points at many scales."""
        n = len(self.names)
        count = int(np.clip(effort / (self.functions.evaluate.monomials.size + n + 1) / 4, 4, 256))
        sizes = np.concatenate([np.ones(count), 10 ** rng.uniform(-2, 3, count)])
        # A long chain mostly repeats one pattern, and random points get only parts of it right.
        levels = np.linspace(-2, 2, 41 if n > NEWTON_VARIABLES else 0)
        points = np.hstack(
            [
                np.tile([0.0, 1.0, -1.0, *levels], (n, 1)),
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
        return descend(self.functions, self._flips(starts), clearance, floor, 1e5 if near else 30.0)

    @cached_property
    def _flips(self) -> Flips:
        return Flips(self.functions, np.flatnonzero(self.discrete), self.low)

    def hold(self, coordinate: int) -> None:
        """Descents leave it as it starts."""
        self.functions = replace(self.functions, free=np.setdiff1d(self.functions.free, coordinate))

    def around(self, point: Floats, base: AffineScaling) -> AffineScaling:
        """A scaling centred on the point, with axes as long as its coordinates."""
        axes = {}
        for x, u, discrete in zip(self.names, point.tolist(), self.discrete, strict=True):
            unit, centre = base.scale.get(x, fmpq(1)), self.scaling.coordinate(x, binary(u))
            size = power_of_two(centre) if abs(centre) > unit / 10**12 else unit
            axes[x] = (base.centre.get(x, fmpq()), unit) if discrete else (centre, size)
        return AffineScaling.of(axes)

    def named(self, point: Floats) -> dict[str, float]:
        """One point in the user's own variables."""
        centre, scale = self._axes(self.scaling)
        return dict(
            zip(self.names, (centre + scale * point[:, None]).ravel().tolist(), strict=True)
        )

    def column(self, point: Mapping[str, fmpq]) -> Floats:
        """An exact point in the user's own variables, as a start."""
        scaled = self.scaling.apply_to_point(point)
        return np.array([approximate(scaled[x]) for x in self.names]).reshape(-1, 1)

    def moved(self, points: Floats, source: AffineScaling, target: AffineScaling) -> Floats:
        """Points in one scaling's variables, in another's."""
        (a, s), (b, t) = self._axes(source), self._axes(target)
        return np.asarray((a - b + s * points) / t)

    def _axes(self, scaling: AffineScaling) -> Floats:
        axes = [
            [approximate(own[x]) if x in own else default for x in self.names]
            for own, default in ((scaling.centre, 0.0), (scaling.scale, 1.0))
        ]
        return np.array(axes)[:, :, None]
