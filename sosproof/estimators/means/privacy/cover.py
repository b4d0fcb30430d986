"""Choose, from a grid that covers the ball, a point that few buckets lie beyond."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sosproof._arrays import Floats, Integers
from sosproof.core.statements.buckets import means_of
from sosproof.errors import TooLarge
from sosproof.estimators.means.heavy_tails.buckets import bucket_count
from sosproof.estimators.means.privacy import noise
from sosproof.estimators.means.privacy.public import Ball, budget, lattice, private_rows

MAX_POINTS, MAX_COLUMNS = 1_000_000, 20
DIRECTIONS = 32  # for each dimension
FAILURE_PROBABILITY = 0.01


def cover_mean(
    X: ArrayLike,
    *,
    epsilon: float = 1.0,
    radius: float | None = None,
    sigma: float | None = None,
    centre: ArrayLike = 0.0,
    buckets: int | None = None,
) -> Floats:
    """An epsilon-private mean of a few columns, chosen from a grid (Kamath, Theorem 4.6).

    Permute-and-flip chooses a point of low QP-CC.

    Parameters
    ----------
    X, epsilon, radius, sigma, centre
        As for `clipped_mean`.
    buckets : int, optional
        By default it grows with the logarithm of the grid's size.

    Returns
    -------
    ndarray of shape (d,)
    """
    rows, epsilon = private_rows(X), budget(epsilon)
    n, d = rows.shape
    ball = Ball.declared(d, centre, radius, sigma)
    if buckets is None:
        log_points = d * math.log(3 + 2 * ball.reach * math.sqrt(n / d))
        buckets = min(
            n, math.ceil(4 * (log_points - math.log(FAILURE_PROBABILITY)) / min(epsilon, 1))
        )
    k = bucket_count(n, buckets)
    alpha = math.sqrt(d / n) + math.sqrt(k / n)  # half the radius at which the mean is a centre
    spacing = 2 * alpha / math.sqrt(d)
    grid = (
        lattice(d, ((ball.reach + alpha) / spacing) ** 2, MAX_POINTS) if d <= MAX_COLUMNS else None
    )
    if grid is None:
        raise TooLarge(
            f"the cover would be past the limit of {MAX_POINTS:,} points or {MAX_COLUMNS} columns. "
            "Declare a smaller radius, or use the clipped mean or the HKM mechanism"
        )
    points = grid.astype(float) * spacing
    counts = most_beyond(means_of(ball.standardise(rows), k, 0), points, 3 * alpha)
    return ball.restore(points[noise.noisy_max(-counts, 1, epsilon)])


def most_beyond(means: Floats, points: Floats, radius: float) -> Integers:
    """QP-CC at each point, over directions that are fixed, so that one bucket moves it by 1."""
    counts = np.zeros(len(points), np.int64)
    for direction in _directions(points.shape[1]):
        short = np.searchsorted(np.sort(means @ direction), points @ direction + radius)
        np.maximum(counts, len(means) - short, out=counts)
    return counts


def _directions(d: int) -> Floats:
    if d == 2:
        angles = np.linspace(0, math.tau, 2 * DIRECTIONS, endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    drawn = np.random.default_rng(0).standard_normal((DIRECTIONS * (d - 1) // 2, d))
    half = np.vstack([np.eye(d), drawn / np.linalg.norm(drawn, axis=1, keepdims=True)])
    return np.vstack([half, -half])
