"""Polishing for regression: least trimmed squares on M of the samples. No SDP is involved."""

from dataclasses import dataclass

import numpy as np

from sosproof._arrays import Floats, Mask
from sosproof.estimators.decoding.decoded import (
    MAX_STARTS,
    distinct,
    kth_smallest,
    most_of,
    search_rows,
)
from sosproof.estimators.decoding.noise import own_deviation

BAND = 3.5  # an inlier's residual, in deviations
SOFT_STEPS, HARD_STEPS = 40, 6
SETTLED = 1e-3  # a start stops once its step is this share of its residuals


@dataclass(frozen=True, eq=False)
class Fit:
    model: Floats
    inliers: Mask
    noise: float  # the deviation of the M best residuals
    trimmed_noise: float  # that of the `most_of(M)` best
    deviation: float  # that of all its inliers


def polished(
    X: Floats, y: Floats, starts: Floats, size: int, sigma: float | None, rng: np.random.Generator
) -> list[Fit]:
    """The local optima near the starts, best first. X should be whitened.

    With no `sigma`, each has its own noise level.
    """
    rows = search_rows(len(X), size, rng, X.shape[1])
    few = max(X.shape[1] + 1, most_of(size * len(rows) // len(y)))
    models, losses = _descend(X[rows], y[rows], starts, few, size * len(rows) // len(y))
    best = models[np.argsort(losses)]
    chosen = np.abs(y[rows] - best @ X[rows].T)
    edge = kth_smallest(chosen, few)
    members = chosen <= np.clip(BAND * (sigma or np.inf), edge, 3 * edge)
    # More are refined than will be listed, since refining merges some and fails others.
    fits = [refit(X, y, best[k], size, sigma) for k in distinct(list(members), size / len(y) / 4)]
    return sorted(fits, key=lambda fit: fit.noise)


def multistart(
    X: Floats, y: Floats, size: int, sigma: float | None, rng: np.random.Generator
) -> list[Fit]:
    """What polishing finds from random starts, with no SDP."""
    return polished(X, y, elemental_starts(X, y, MAX_STARTS, rng), size, sigma, rng)


def peeled(X: Floats, y: Floats, size: int, rng: np.random.Generator) -> list[Fit]:
    """Local optima at every noise level.

    Most starts converge to the least noisy model. So its samples are set aside, and the rest are
    searched again, until too few are left.
    """
    found: list[Fit] = []
    rest = search_rows(len(X), size, rng, X.shape[1])
    few = size = max(size * len(rest) // len(y), X.shape[1] + 1)
    while len(rest) >= max(size / 2, X.shape[1] + 1):
        fits = multistart(X[rest], y[rest], min(few, len(rest)), None, rng)
        tight = [fit.inliers for fit in fits if fit.deviation <= 1.5 * fits[0].deviation]
        found, rest = found + fits, rest[~np.any(tight, axis=0)]
        few = max(most_of(size), X.shape[1] + 1)  # a model loses samples where it crosses another
    return found


def refit(X: Floats, y: Floats, model: Floats, size: int, sigma: float | None) -> Fit:
    """Least squares on all the samples that a model explains, however many more than M."""
    tiny = 1e-9 * float(np.median(np.abs(X) @ np.abs(model))) + 1e-100
    errors = np.abs(y - X @ model)
    inliers = errors <= kth_smallest(errors, most_of(size))
    if sigma is None:
        ceiling = own_deviation(errors, most_of(size))
    else:
        ceiling = min(sigma, 10 * _deviation(errors[inliers]))
    for _ in range(30):
        model = least_squares(X[inliers], y[inliers])
        errors = np.abs(y - X @ model)
        freedom = max(1 - X.shape[1] / inliers.sum(), 0.1)
        deviation = max(min(1.1 * _deviation(errors[inliers]) / freedom, ceiling), tiny)
        before, inliers = (
            inliers,
            errors <= max(BAND * deviation, kth_smallest(errors, most_of(size))),
        )
        if (before == inliers).all():
            break
    ordered = np.sort(errors)
    noise, trimmed_noise = (_deviation(ordered[:n]) for n in (size, most_of(size)))
    deviation = _deviation(errors[inliers]) if sigma else own_deviation(errors, most_of(size))
    return Fit(model, inliers, noise, trimmed_noise, max(deviation, tiny))


def least_squares(X: Floats, y: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(X, y)[0], dtype=float)


def elemental_starts(X: Floats, y: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Models through random samples, as many of them as there are unknowns."""
    rows = rng.integers(len(y), size=(count, X.shape[1]))
    return np.asarray((np.linalg.pinv(X[rows]) @ y[rows, None])[..., 0])


def _descend(X: Floats, y: Floats, models: Floats, few: int, size: int) -> tuple[Floats, Floats]:
    """Iteratively reweighted least squares, from all the starts at once.

    Gaussian weights, as wide as the M best residuals, avoid the local optima where plain
    trimming stops. Concentration steps then finish.
    """
    d = X.shape[1]
    # Limit the leverage of samples with long features.
    norms = np.linalg.norm(X, axis=1)
    damping = np.minimum(1, 3 * d**0.5 / np.maximum(norms, 1e-300)) ** 2
    squares = (X[:, :, None] * X[:, None]).reshape(len(X), -1)
    models = models.copy()
    for steps, soft in (SOFT_STEPS, True), (HARD_STEPS, False):
        moving = np.arange(len(models))
        for _ in range(steps):
            errors = np.abs(y - models[moving] @ X.T)
            if soft:
                width = 0.7 * kth_smallest(errors, max(size, few)) + 1e-300
                weights = np.exp(-0.5 * (np.minimum(errors, 30 * width) / width) ** 2) * damping
            else:
                width = kth_smallest(errors, few)
                weights = (errors <= width) * damping
            normal = (weights @ squares).reshape(-1, d, d)
            ridge = 1e-12 * np.trace(normal, axis1=1, axis2=2) + 1e-300
            normal += ridge[:, None, None] * np.eye(d)
            moved = np.linalg.solve(normal, ((weights * y) @ X)[..., None])[..., 0]
            change = np.abs(moved - models[moving]).max(axis=1)
            models[moving], moving = moved, moving[change > SETTLED * width[:, 0]]
            if not len(moving):
                break
    return models, np.sort(np.abs(y - models @ X.T), axis=1)[:, : max(size, few)].sum(axis=1)


def _deviation(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
