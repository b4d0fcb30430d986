"""The last step of polishing: the listed models share out the samples, as a mixture.

Where two models cross, each would otherwise be pulled by the other's samples, and two that are
close would pass for one between them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sosproof.estimators.decoding.decoded import Mask, distinct, longest_list
from sosproof.estimators.decoding.trimming import BAND, Fit, least_squares
from sosproof.sdp import Floats

STEPS = 25


def shared_out(
    X: Floats, y: Floats, fits: list[Fit], size: int, sigma: float, beta: float
) -> tuple[Floats, Mask]:
    """The distinct models, refined and at most 2/β, and the inliers of each."""
    fits, room = sorted(fits, key=lambda fit: fit.noise), longest_list(beta)
    fits = [fits[k] for k in distinct([fit.inliers for fit in fits], beta)]
    models, deviations = np.array([f.model for f in fits]), np.array([f.deviation for f in fits])
    unexplained = ~np.any([fit.inliers for fit in fits], axis=0)
    # Outliers lie inside a model's band too, about as thickly as just outside it.
    beside = (np.abs(y - models @ X.T) <= 3 * BAND * deviations[:, None]) & unexplained
    background = float(np.mean((beside.sum(axis=1) + 0.5) / (4 * BAND * deviations)))
    em = _EM(X, y, size, background, deviations.min() / 10, max(sigma, deviations.min()))
    best = em.run(models, deviations)
    wholes: list[tuple[Floats, float]] = []  # a model that was split may yet be the true one
    for k in np.flatnonzero(best.shares.sum(axis=1) >= 1.5 * size).tolist():
        if len(best.models) < room and (split := em.split(best, k)):
            wholes.append((best.models[k], best.deviations[k]))
            best = split
    listed = [*zip(best.models, best.deviations, strict=True), *wholes][:room]
    models, deviations = map(np.array, zip(*listed, strict=True))
    return models, np.abs(y - models @ X.T) <= BAND * deviations[:, None]


@dataclass(frozen=True, eq=False)
class _Mixture:
    models: Floats
    deviations: Floats
    shares: Floats  # of each sample, by model
    likelihood: float  # its logarithm


@dataclass(frozen=True, eq=False)
class _EM:
    X: Floats
    y: Floats
    size: int
    background: float  # outliers for each unit of the label
    narrowest: float
    widest: float

    def run(self, models: Floats, deviations: Floats) -> _Mixture:
        X, y, counts = self.X, self.y, np.full(len(models), float(self.size))
        first, models, deviations = (models, deviations), models.copy(), deviations.copy()
        for _ in range(STEPS):
            z = np.minimum(np.abs(y - models @ X.T) / deviations[:, None], 30)
            densities = (counts / deviations)[:, None] * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5
            whole = densities.sum(axis=0) + self.background
            shares = densities / whole * (z < 2 * BAND)
            counts = shares.sum(axis=1)
            for k in np.flatnonzero(counts > X.shape[1] + 1):
                root = np.sqrt(shares[k])
                models[k] = least_squares(X * root[:, None], y * root)
                spread = (
                    np.linalg.norm(root * (y - X @ models[k])) / (counts[k] - X.shape[1]) ** 0.5
                )
                deviations[k] = np.clip(spread, self.narrowest, self.widest)
        # A model that has lost its samples to the others stays as it was found.
        lost = 2 * counts < self.size
        models[lost], deviations[lost] = first[0][lost], first[1][lost]
        return _Mixture(models, deviations, shares, float(np.log(whole).sum() - counts.sum()))

    def split(self, mixture: _Mixture, k: int) -> _Mixture | None:
        """Two models for the k-th, if the samples clearly prefer that."""
        X, deviation = self.X, mixture.deviations[k]
        excess = mixture.shares[k] * ((self.y - X @ mixture.models[k]) ** 2 - deviation**2)
        step = deviation * np.linalg.eigh((X.T * excess) @ X)[1][:, -1]
        models = np.vstack([mixture.models, mixture.models[k] - step])
        models[k] += step
        both = self.run(models, np.append(mixture.deviations, deviation))
        penalty = (X.shape[1] + 2) * np.log(2 * self.size) / 2
        large = both.shares[[k, -1]].sum(axis=1).min() >= 0.6 * self.size
        return both if large and both.likelihood - mixture.likelihood > penalty else None
