"""The mechanism of Hopkins, Kamath and Majid: the descent, with both choices made privately."""

import math

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof._arrays import Floats, Integers
from sosproof.core.statements.buckets import means_of
from sosproof.errors import TooLarge
from sosproof.estimators.inputs import whole
from sosproof.estimators.means.heavy_tails.buckets import bucket_count
from sosproof.estimators.means.heavy_tails.descent import LEVEL
from sosproof.estimators.means.privacy import noise
from sosproof.estimators.means.privacy.public import Ball, budget, lattice, private_rows, project
from sosproof.estimators.means.privacy.scores import (
    SENSITIVITY,
    UNIT,
    Scores,
    scale_for,
    upper_bounds,
)

MAX_COLUMNS, MAX_BUCKETS, MAX_ROUNDS = 12, 20_000, 80
MAX_POINTS, FINEST = 20_000, 16  # of the lattice of directions
RADII = 1.4 ** np.arange(-3, 5)  # as multiples of the last radius
STEP = 0.75  # longer than the descent's, since noise shortens the useful part of Ẽ[v]


def hkm_mean(
    X: ArrayLike,
    *,
    epsilon: float = 1.0,
    radius: float | None = None,
    sigma: float | None = None,
    centre: ArrayLike = 0.0,
    buckets: int | None = None,
    rounds: int | None = None,
) -> Floats:
    """An epsilon-private mean, by the sum-of-squares exponential mechanism (Kamath, Theorem 4.8).

    Scores are certified and sampling is exact. The sampler's work grows exponentially with the
    number of columns, so this version is not the polynomial-time one of the theory.

    Parameters
    ----------
    X, epsilon, radius, sigma, centre
        As for `clipped_mean`.
    buckets, rounds : int, optional
        By default they follow from the shape of X, epsilon and radius/sigma.

    Returns
    -------
    ndarray of shape (d,)
    """
    rows, epsilon = private_rows(X), budget(epsilon)
    n, d = rows.shape
    ball = Ball.declared(d, centre, radius, sigma)
    k, count = _schedule(n, d, ball.reach, epsilon, buckets, rounds)
    means, estimate = means_of(ball.standardise(rows), k, 0), np.zeros(d)
    points, denominator = directions(d)
    third, least = noise.split(epsilon, 3 * count), math.sqrt(k / n) / 2
    r = ball.reach
    for _ in range(count):
        # The last radius is already public. Few candidates near it need less of the budget.
        Z, radii = means - estimate, max(r, least) * RADII
        j = noise.noisy_max(radius_scores(Z, radii), SENSITIVITY, third)
        r = math.sqrt(radii[j] * radii[j + 1])
        y = sample_direction(Scores(Z, r), points, denominator, 2 * third)
        estimate = project(estimate + STEP * r * y, ball.reach)
    return ball.restore(estimate)


def radius_scores(Z: Floats, radii: Floats) -> Integers:
    """For each pair of neighbouring radii, by how much SDP-CC fails to cross its level there.

    The first pair also stands for all smaller radii, and the last for all larger ones.
    """
    level = round(LEVEL * len(Z) * UNIT)
    excess = np.array([Scores(Z, r).overall() for r in radii[1:-1]], np.int64) - level
    return -np.asarray(np.maximum(np.append(0, -excess), np.append(excess, 0))).clip(0)


def sample_direction(scores: Scores, points: Integers, denominator: int, epsilon: float) -> Floats:
    """The exponential mechanism on a lattice of Ẽv, by exact adaptive rejection sampling.

    A point is proposed by an upper bound on its score, and accepted with a probability that makes
    up for the gap. A rejection lowers all the bounds, and makes that point's exact, so it ends.
    """
    scale, bounds = scale_for(epsilon), np.full(len(points), len(scores.forms) * UNIT)
    while True:
        i = noise.softmax(bounds, scale)
        score, envelope = scores.at(np.array([fmpq(int(u), denominator) for u in points[i]]))
        if noise.bernoulli_exp(int(bounds[i]) - score, scale):
            return np.asarray(points[i] / denominator)
        bounds = np.minimum(bounds, upper_bounds(envelope, points, denominator))
        bounds[i] = score


def directions(d: int) -> tuple[Integers, int]:
    """The finest lattice inside the open unit ball that is small enough, and its denominator."""
    found = ((lattice(d, m * m - 1, MAX_POINTS), m) for m in range(FINEST, 0, -1))
    return next((points, m) for points, m in found if points is not None)


def _schedule(
    n: int, d: int, reach: float, epsilon: float, buckets: int | None, rounds: int | None
) -> tuple[int, int]:
    """The buckets and the rounds. A round about halves the distance to the mean."""
    # Each choice must tell a fifth of the buckets from none, among e^d candidates.
    per_round = (18 * d + 50) / min(epsilon, 4)
    if rounds is None:
        k = 8 * per_round if buckets is None else bucket_count(n, buckets)
        rounds = 4 + math.ceil(1.3 * math.log2(1 + reach / math.sqrt(min(k, n) / n)))
    count = whole("rounds", rounds)
    k = bucket_count(
        n, min(n, MAX_BUCKETS, math.ceil(count * per_round)) if buckets is None else buckets
    )
    if d > MAX_COLUMNS or k > MAX_BUCKETS or count > MAX_ROUNDS:
        raise TooLarge(
            f"the HKM mechanism has a limit of {MAX_COLUMNS} columns, {MAX_BUCKETS:,} buckets and "
            f"{MAX_ROUNDS} rounds; use the clipped mean"
        )
    return k, count
