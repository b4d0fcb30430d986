"""Local minimisation from many starts at once, by Newton's method on an augmented Lagrangian.

SciPy's methods take one start at a time, and on small problems the cost is all in the calls.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv

from sosproof._arrays import Floats, Integers
from sosproof.local.band import Band, damped_step
from sosproof.sos.evaluation import PolynomialEvaluator

NEWTON_VARIABLES = 60  # beyond this, one start at a time: on a band matrix, or by L-BFGS
CHOLESKY_VARIABLES = 8  # below this, one call for all starts beats a quicker call for each
FIRST_STEPS, LATER_STEPS, STIFFEST = 40, 10, 1e10
BAND_STEPS = 3  # times as many, since one length of step must suit all the variables
LENGTHS = np.array([3, 1, 0.4, 0.1, 0.01, 1e-4])
# Among hundreds of stiff inequalities, the next one may be very near.
BAND_LENGTHS = np.append(LENGTHS, [1e-3, 1e-6, 1e-8])


@dataclass(frozen=True, eq=False)
class Functions:
    """`evaluate` gives the objective, equations, inequalities, and then each matrix whole."""

    evaluate: PolynomialEvaluator
    equations: int
    inequalities: int
    sides: tuple[int, ...]
    free: Integers  # the variables that may move
    box: Floats  # for each variable, bounds that the constraints imply

    @property
    def scalars(self) -> int:
        return 1 + self.equations + self.inequalities

    @cached_property
    def band(self) -> Band | None:
        """If there are many variables, of which each meets few others."""
        if self.sides or len(self.free) <= NEWTON_VARIABLES:
            return None
        variables = max(self.evaluate.monomials.max(initial=0), self.free[-1] + 1)
        band = Band.of(self.evaluate, self.free, int(variables))
        return None if band and self.is_boxed and 2 * band.width > len(self.free) else band

    @cached_property
    def is_boxed(self) -> bool:
        """Whether each constraint bounds one variable. L-BFGS-B then needs no penalty."""
        slopes = np.count_nonzero(self.evaluate.derivatives.labels[:, 0])
        is_bounded = bool(np.isfinite(self.box[self.free]).all())
        return is_bounded and slopes == self.inequalities and not (self.equations or self.sides)

    def matrices(self, values: Floats) -> Iterator[tuple[slice, Floats]]:
        """Each matrix's rows of the values, and those as one square for each point."""
        end = self.scalars
        for side in self.sides:
            start, end = end, end + side * side
            yield slice(start, end), np.nan_to_num(values[start:end]).T.reshape(-1, side, side)

    def slacks(self, values: Floats) -> Floats:
        """Each inequality's value; for a matrix, its least eigenvalue."""
        least: list[Any] = [np.linalg.eigvalsh(m)[None, :, 0] for _, m in self.matrices(values)]
        return np.concatenate([values[1 + self.equations : self.scalars], *least])

    def misses(self, values: Floats) -> Floats:
        """By how much each constraint fails."""
        equations = np.abs(values[1 : 1 + self.equations])
        return np.concatenate([equations, np.maximum(-self.slacks(values), 0)])

    def violation(self, values: Floats) -> Floats:
        return np.asarray(self.misses(values).max(axis=0, initial=0))

    def forces(self, shifted: Floats) -> Floats:
        """The part of each constraint's value that is on the wrong side."""
        forces = shifted.copy()
        rows = slice(1 + self.equations, self.scalars)
        forces[0], forces[rows] = 0, np.minimum(shifted[rows], 0)
        for rows, matrix in self.matrices(shifted):
            w, v = np.linalg.eigh(matrix)
            forces[rows] = ((v * np.minimum(w, 0)[:, None]) @ v.mT).reshape(len(w), -1).T
        return forces


def descend(
    functions: Functions, starts: Floats, clearance: float, floor: float, stiffness: float
) -> Floats:
    """Local minimisers whose inequalities hold by `clearance`. A descent ends at the `floor`."""
    points = starts.copy()
    if not (len(functions.free) and points.size):
        return points
    scalars = [np.zeros(1 + functions.equations), np.ones(functions.inequalities)]
    identities = [np.eye(n).ravel() for n in functions.sides]
    margin = np.concatenate(scalars + identities)[:, None] * clearance
    # The shift is each multiplier divided by the stiffness.
    shift = np.zeros((len(margin), points.shape[1]))
    live = np.arange(points.shape[1])
    large = _band_newton if functions.band else _quasi_newton
    method = _newton if len(points) <= NEWTON_VARIABLES else large
    for round_ in count():
        merit = _Merit(functions, shift[:, live] - margin, stiffness, floor)
        rough = round_ == 0 and len(margin) > 1
        steps = LATER_STEPS if round_ else FIRST_STEPS
        ends = method(merit, points[:, live], 1e-4 if rough else 1e-10, steps)
        values = functions.evaluate(ends) - margin
        forces = functions.forces(values + shift[:, live])
        # The penalty may be too weak to hold a start whose objective falls away outside.
        escaped = ~(values[0] > floor) & ~(functions.violation(values) < 1e-9)
        settled = ~(np.abs(forces - shift[:, live]).max(axis=0) > 1e-13) | ~(values[0] > floor)
        points[:, live[~escaped]] = ends[:, ~escaped]
        # Along a curved boundary, a stiff penalty makes for short steps. So it grows late.
        growth = 10 if round_ >= 2 or escaped.any() else 1
        shift[:, live[~escaped]] = forces[:, ~escaped] / growth
        stiffness, live = growth * stiffness, live[escaped | ~settled | rough]
        if not len(live) or stiffness > STIFFEST:
            break
    return points


@dataclass(frozen=True, eq=False)
class _Merit:
    """The objective, plus stiffness/2 times the squared forces. `shift` has a column per start."""

    functions: Functions
    shift: Floats
    stiffness: float
    floor: float

    def __call__(self, points: Floats, starts: Integers) -> tuple[Floats, Floats]:
        """The merit, and the weight of each polynomial in its gradient."""
        values = self.functions.evaluate(points)
        if len(values) == 1:
            return values[0], np.ones_like(values)
        weights = self.stiffness * self.functions.forces(values + self.shift[:, starts])
        merit = values[0] + (weights**2).sum(axis=0) / (2 * self.stiffness)
        weights[0] = 1
        return merit, weights

    def hessians(self, points: Floats, starts: Integers, weights: Floats) -> Floats:
        functions, n = self.functions, len(points)
        hessians = functions.evaluate.derivatives.derivatives.weighted(points, weights, n)
        if len(weights) == 1:
            return hessians
        jacobians = functions.evaluate.derivatives.dense(points, (len(weights), n))
        is_equation = np.arange(functions.scalars - 1) < functions.equations
        pulling = (weights != 0).T[:, 1 : functions.scalars] | is_equation
        parts = [jacobians[:, 1 : functions.scalars] * pulling[:, :, None]]
        for rows, matrix in functions.matrices(functions.evaluate(points) + self.shift[:, starts]):
            w, v = np.linalg.eigh(matrix)
            below, size = -np.minimum(w, 0), np.abs(w) + 1e-300
            share = (below[:, None] + below[:, :, None]) / (size[:, None] + size[:, :, None])
            slopes = jacobians[:, rows].mT.reshape(len(w), n, *v.shape[1:])
            turned = v.mT[:, None] @ slopes @ v[:, None]
            parts.append((turned * np.sqrt(share)[:, None]).reshape(len(w), n, -1).mT)
        pull = np.concatenate(parts, axis=1)
        return np.asarray(hessians + self.stiffness * pull.mT @ pull)


def _newton(merit: _Merit, points: Floats, tolerance: float, limit: int) -> Floats:
    free, live = merit.functions.free, np.arange(points.shape[1])
    for _ in range(limit):
        here = points[:, live]
        value, weights = merit(here, live)
        gradients = merit.functions.evaluate.derivatives.weighted(here, weights, len(here))[:, free]
        hessians = merit.hessians(here, live, weights)[:, free[:, None], free]
        steps, reach = np.zeros_like(here), 1 + np.abs(here).max(axis=0)
        steps[free] = _newton_steps(hessians, gradients, reach).T
        trials = here[:, None] + LENGTHS[:, None] * steps[:, None]
        merits = merit(trials.reshape(len(here), -1), np.tile(live, len(LENGTHS)))[0]
        tried = merits.reshape(len(LENGTHS), -1)
        size, each = np.abs(steps).max(axis=0) / reach, np.arange(len(live))
        # Close to a minimum the values differ by rounding only, and the full step is right.
        last = (size < 1e-6) & (tried[1] < value + 1e-12 * (1 + np.abs(value)))
        best = np.where(last, 1, np.nan_to_num(tried, nan=np.inf).argmin(axis=0))
        better = last | (tried[best, each] < value)
        points[:, live[better]] = trials[:, best, each][:, better]
        live = live[better & (size > tolerance**0.7) & (tried[best, each] > merit.floor)]
        if not len(live):
            break
    return points


def _newton_steps(hessians: Floats, gradients: Floats, reach: Floats) -> Floats:
    """A row for each start. A plain step will do if it leads downhill and is within reach."""
    steps, hard = np.empty_like(gradients), np.ones(len(reach), dtype=bool)
    if gradients.shape[1] >= CHOLESKY_VARIABLES:
        for k in range(len(reach)):
            _, steps[k], hard[k] = dposv(hessians[k], -gradients[k])
        hard |= ~(np.abs(steps).max(axis=1) <= reach)
    if hard.any():
        # Absolute curvatures lead away from saddles, and the floor on them bounds the step.
        w, v = np.linalg.eigh(np.nan_to_num(hessians[hard], posinf=0, neginf=0))
        slopes = (gradients[hard, None] @ v)[:, 0]
        least = np.abs(slopes) / reach[hard, None] + 1e-15 * np.abs(w[:, -1:]) + 1e-300
        along = -slopes / np.maximum(np.abs(w), least)
        along[:, 0] += (w[:, 0] < -1e-9) * np.copysign(0.1 * reach[hard], along[:, 0])
        steps[hard] = (v @ along[:, :, None])[:, :, 0]
    return steps


def _band_newton(merit: _Merit, points: Floats, tolerance: float, limit: int) -> Floats:
    functions = merit.functions
    band = functions.band
    assert band
    is_equation = np.arange(functions.scalars) <= functions.equations
    for k in np.arange(points.shape[1])[:, None]:
        damping = 0.0
        for _ in range(BAND_STEPS * limit):
            here, step = points[:, k], np.zeros((len(points), 1))
            (value,), weights = merit(here, k)
            pulls = merit.stiffness * (is_equation | (weights[:, 0] != 0))
            matrix, gradient = band.system(here, weights[:, 0], pulls)
            step[band.order, 0], damping = damped_step(matrix, gradient, damping / 10)
            size = np.abs(step).max() / (1 + np.abs(here).max())
            trials = here + BAND_LENGTHS * step / max(1, size)
            tried = np.nan_to_num(merit(trials, k.repeat(len(BAND_LENGTHS)))[0], nan=np.inf)
            last = size < 1e-6 and tried[1] < value + 1e-12 * (1 + abs(value))
            best = 1 if last else int(tried.argmin())
            if not (last or tried[best] < value):
                break
            points[:, k] = trials[:, [best]]
            if size < tolerance**0.7 or tried[best] < merit.floor:
                break
    return points


def _quasi_newton(merit: _Merit, points: Floats, tolerance: float, limit: int) -> Floats:
    from scipy.optimize import Bounds, minimize

    free = merit.functions.free
    box = Bounds(*merit.functions.box[free].T)

    def value_and_gradient(z: Floats, k: Integers) -> tuple[float, Floats]:
        point = points[:, k]
        point[free, 0] = z
        value, weights = merit(point, k)
        gradient = merit.functions.evaluate.derivatives.weighted(point, weights, len(point))[
            0, free
        ]
        return value[0], gradient * (value[0] > merit.floor)

    for k in np.arange(points.shape[1])[:, None]:
        options = {"ftol": 1e-15, "gtol": tolerance, "maxfun": 12 * limit}
        start = points[free, k]
        points[free, k] = minimize(
            value_and_gradient, start, (k,), "L-BFGS-B", jac=True, bounds=box, options=options
        ).x
    return points
