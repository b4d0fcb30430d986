"""Outliers among Gaussian rows of unknown covariance.

A large eigenvalue is then no evidence. What remains is stability: along any direction, the j
farthest of m Gaussian rows lie on average at most t(j/m) + √(d/j) deviations out, where t is the
mean of that tail of the Gaussian. Projection pursuit looks for a direction that breaks this.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from sosproof._arrays import Floats, Integers
from sosproof.estimators.means.scaling import blocks, moments, squared_norms

SIGNIFICANCE = 3.0  # standard errors by which a tail must pass its bound
LEADING_AXES, POWER_STEPS, REFINEMENTS = 3, 6, 2
ROWS_PER_DIMENSION = 4  # with fewer, whitening hides the outliers and invents others
RANK_TOLERANCE = 1e-13


def unstable_rows(Z: Floats, weights: Floats, contamination: float) -> Integers:
    """Rows of weight 1 in a tail that a Gaussian sample would not have, the farthest first."""
    kept = np.flatnonzero(weights)
    mean, covariance = moments(Z, weights)
    whitening = whitener(covariance)
    rank = whitening.shape[1]
    if not rank:
        return kept[:0]

    def tail(directions: Floats, freedom: int) -> Integers:
        return kept[_worst_tail((Z @ directions)[kept], freedom, contamination)]

    # A principal axis is not chosen for its tail, so it needs no allowance for that choice.
    found = tail(whitening[:, -LEADING_AXES:], 0)
    if len(kept) < ROWS_PER_DIMENSION * rank:
        return found
    if not len(found):
        # Single precision halves the memory and the time, and whitened rows need no more.
        Y: NDArray[Any] = np.empty((len(Z), rank), np.float32)
        for rows in blocks(Z):
            Y[rows] = (Z[rows] - mean) * weights[rows, None] @ whitening
        distances = np.sqrt(squared_norms(Y))
        remote = np.flatnonzero(distances > math.sqrt(rank) + gaussian_maximum(len(kept)))
        if len(remote):
            return remote[np.argsort(-distances[remote])]
        found = tail(whitening @ _least_gaussian(Y, len(kept)), rank)
    # Fisher's discriminant between the tail and the rest separates them with less loss.
    for _ in range(REFINEMENTS if len(found) else 0):
        shift = (Z[found].mean(axis=0) - mean) @ whitening
        if not len(sharper := tail(whitening @ shift[:, None], rank)):
            break
        found = sharper
    return found


def whitener(covariance: Floats) -> Floats:
    """Columns W with WᵀCW = I that span the range of C, in order of rising variance."""
    variances, axes = np.linalg.eigh(covariance)
    real = variances > max(RANK_TOLERANCE * variances[-1], RANK_TOLERANCE**2)
    return np.asarray(axes[:, real] / np.sqrt(variances[real]))


def gaussian_maximum(count: int) -> float:
    """A bound on the largest of `count` standard Gaussians, which holds 99 times in 100."""
    return math.sqrt(2 * math.log(100 * count))


def _least_gaussian(Y: Floats, count: int) -> Floats:
    """Directions of locally greatest skewness and kurtosis, by tensor power iteration."""
    squares = squared_norms(Y)
    fourth = sum((Y[rows].T * squares[rows]) @ Y[rows] for rows in blocks(Y))
    axes = np.linalg.eigh(fourth)[1]
    widest = np.eye(len(axes), dtype=Y.dtype)[-1]  # the top principal axis before whitening
    starts = np.column_stack([squares @ Y, axes[:, 0], axes[:, -1], Y[squares.argmax()], widest])
    V = np.hstack([starts, starts])
    for _ in range(POWER_STEPS):
        V /= np.linalg.norm(V, axis=0) + 1e-30
        P = Y @ V
        powers = P * P
        powers[:, starts.shape[1] :] *= P[:, starts.shape[1] :]
        V = Y.T @ powers / count
    return V


def _worst_tail(projections: Floats, freedom: int, contamination: float) -> Integers:
    """The rows of the tail, over all columns and both signs, that passes its bound the most.

    `freedom` counts the dimensions in which the direction was chosen for its tail.
    """
    m = len(projections)
    counts = np.arange(1, (m + 1) // 2)
    if not len(counts):
        return counts
    ordered = np.sort(projections.T)
    ordered -= ordered[:, [(m - 1) // 2, m // 2]].mean(axis=1, keepdims=True)
    # Allow for the sampling error of the spread, and for the choice of the direction.
    ordered /= _spread_at_most(ordered, contamination) * (1 + (8 + freedom) / m)
    tails = np.vstack([ordered[:, ::-1][:, : len(counts)], -ordered[:, : len(counts)]])
    gaussian = m * np.exp(-(ndtri(counts / m) ** 2) / 2) / math.sqrt(2 * math.pi)
    excess = (tails.cumsum(axis=1) - gaussian) / np.sqrt(counts)
    tail, last = np.unravel_index(excess.argmax(), excess.shape)
    if excess[tail, last] <= math.sqrt(freedom) + SIGNIFICANCE:
        return counts[:0]
    side, column = divmod(int(tail), len(ordered))
    return np.argsort(projections[:, column] * (1 if side else -1))[: last + 1]


def _spread_at_most(offsets: Floats, contamination: float) -> Floats:
    """For each row, a bound on the good values' deviation that holds wherever the bad ones lie."""
    levels = np.array([0.5, 0.6, 0.7, 0.8, 0.9])
    good_levels = (levels - contamination) / (1 - contamination)
    sizes = np.sort(abs(offsets))
    reached = sizes[:, np.ceil(levels * (sizes.shape[1] - 1)).astype(int)]
    bounds = (reached / ndtri((1 + good_levels) / 2)).min(axis=1, keepdims=True)
    return np.asarray(bounds + 1e-9 * sizes[:, -1:] + 1e-100)
