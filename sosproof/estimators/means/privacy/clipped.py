"""Clip each row to a ball, average, and add noise; then move the ball and shrink it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sosproof._arrays import Floats, Integers
from sosproof.errors import InputError, TooLarge
from sosproof.estimators.inputs import positive, whole
from sosproof.estimators.means.privacy import noise
from sosproof.estimators.means.privacy.public import Ball, budget, private_rows, project
from sosproof.estimators.means.scaling import blocks

STEPS = 2**26  # whole steps from the centre of the clipping ball to its edge
MARGIN = 1 - 2**-20  # covers the rounding in a norm
MAX_ROUNDS = 40
SAFETY = 3  # the next ball is this many times the error expected of the last round


@dataclass(frozen=True)
class Noise:
    """Laplace noise with a budget ε, or Gaussian noise with a zero-concentrated budget ρ."""

    is_gaussian: bool
    budget: float

    @staticmethod
    def of(epsilon: float, delta: float) -> "Noise":
        if not delta:
            return Noise(False, epsilon)
        # The root of ε = ρ + 2√(ρ·ln(1/δ)), in a form that does not cancel, rounded down.
        log = -math.log(delta)
        return Noise(
            True, (epsilon / (math.sqrt(log + epsilon) + math.sqrt(log))) ** 2 * (1 - 1e-12)
        )

    def rounds(self, count: int) -> list["Noise"]:
        """The last round decides the error, and so takes half of the budget."""
        parts = [2 * (count - 1)] * (count - 1) + [min(count, 2)]
        return [Noise(self.is_gaussian, noise.split(self.budget, part)) for part in parts]

    def size(self, d: int) -> float:
        """The root-mean-square norm of the noise on a sum of rows of norm 1."""
        return math.sqrt(2 * d / self.budget) if self.is_gaussian else 8**0.5 * d / self.budget

    def added_to(self, sums: Integers) -> Integers:
        if self.is_gaussian:
            return noise.gaussian(sums, 2 * STEPS, self.budget)
        return noise.laplace(sums, math.ceil(2 * STEPS * math.sqrt(len(sums))), self.budget)


def clipped_mean(
    X: ArrayLike,
    *,
    epsilon: float = 1.0,
    delta: float = 0.0,
    radius: float | None = None,
    sigma: float | None = None,
    centre: ArrayLike = 0.0,
    rounds: int | None = None,
    clip: float | None = None,
) -> Floats:
    """An (epsilon, delta)-private mean, by clipping and noise (Kamath, Theorems 4.3 and 4.4).

    Parameters
    ----------
    X : array-like of shape (n, d)
        A row with a cell that is no finite number counts as a row at `centre`.
    epsilon, delta : float
        The noise is Laplace if delta is 0, and otherwise Gaussian.
    radius, sigma, centre
        Public bounds: the mean is within `radius` of `centre`, and the standard deviation is at
        most `sigma` in every direction. If they are wrong, only the accuracy suffers.
    rounds : int, optional
        By default the count that minimises a bound on the error, which uses only the shape of X.
    clip : float, optional
        One radius of clipping for every round. With it, `rounds` is 1 by default.

    Returns
    -------
    ndarray of shape (d,)
    """
    rows = private_rows(X)
    n, d = rows.shape
    ball = Ball.declared(d, centre, radius, sigma)
    whole_noise = Noise.of(budget(epsilon), positive("delta", delta, below=1, zero=True))
    if rounds is not None and whole("rounds", rounds) > MAX_ROUNDS:
        raise TooLarge(f"rounds is past the limit of {MAX_ROUNDS}")
    if clip is None:
        counts = [rounds] if rounds else range(1, MAX_ROUNDS + 1)
        _, radii = min(_plan(n, d, ball.reach, whole_noise.rounds(count)) for count in counts)
    else:
        radii = [positive("clip", clip) / ball.unit] * (rounds or 1)
        if not 1e-100 < radii[0] < 1e100:
            raise InputError("clip must be within a factor of 1e100 of sigma")
    estimate = np.zeros(d)
    for tau, part in zip(radii, whole_noise.rounds(len(radii)), strict=True):
        steps = (whole_steps(ball.standardise(rows[some]) - estimate, tau) for some in blocks(rows))
        sums = np.sum([block.sum(axis=0) for block in steps], axis=0)
        estimate = project(estimate + part.added_to(sums) * (tau / STEPS / n), ball.reach)
    return ball.restore(estimate)


def whole_steps(Z: Floats, tau: float) -> Integers:
    """Rows clipped to norm tau, as whole vectors of norm at most STEPS. The cast rounds to 0."""
    return (project(Z, tau) * (STEPS * MARGIN / tau)).astype(np.int64)


def _plan(n: int, d: int, reach: float, parts: list[Noise]) -> tuple[float, list[float]]:
    """A bound on the last round's bias plus noise, and each round's best radius of clipping."""
    radii = []
    for part in parts:
        moment = d + reach**2
        tau = math.sqrt(moment) * np.geomspace(0.1, 1e5, 240)
        errors = math.sqrt(moment) / (4 * tau) + 4 * reach * moment / (27 * tau**2)
        errors += part.size(d) * tau / n
        radii.append(float(tau[errors.argmin()]))
        reach = min(2 * reach, SAFETY * (errors.min() + math.sqrt(d / n)))
    return float(errors.min()), radii
