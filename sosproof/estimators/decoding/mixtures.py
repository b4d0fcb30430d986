"""The last step of polishing for regression: a Gaussian mixture of the models, fitted by EM.

Where two models cross, each would otherwise be pulled by the other's samples, and two that are
close would pass for one between them. The likelihood also tells a model from a chance alignment
of outliers, whatever its noise.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sosproof._arrays import Floats, Mask
from sosproof.estimators.decoding.decoded import distinct, longest_list, search_rows
from sosproof.estimators.decoding.trimming import BAND, Fit, least_squares

STEPS = 25
ENOUGH = 0.6  # of M: a model that keeps fewer samples is dropped


@dataclass(frozen=True, eq=False)
class Models:
    """One linear model in each row, and the deviation of each one's noise."""

    rows: Floats
    deviations: Floats

    @staticmethod
    def of(fits: list[Fit]) -> Models:
        return Models(np.array([f.model for f in fits]), np.array([f.deviation for f in fits]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Mask | list[int] | slice) -> Models:
        return Models(self.rows[which], self.deviations[which])

    def __add__(self, other: Models) -> Models:
        return Models(np.r_[self.rows, other.rows], np.r_[self.deviations, other.deviations])

    def inliers(self, X: Floats, y: Floats) -> Mask:
        return np.asarray(np.abs(y - self.rows @ X.T) <= BAND * self.deviations[:, None])

    def densities(self, X: Floats, y: Floats) -> Floats:
        """Each label's density under each model. It is 0 far out, so outliers have no weight."""
        z = np.minimum(np.abs(y - self.rows @ X.T) / self.deviations[:, None], 2 * BAND)
        heights = 1 / (self.deviations[:, None] * (2 * np.pi) ** 0.5)
        return np.asarray(heights * np.exp(-z * z / 2) * (z < 2 * BAND))


def refined(X: Floats, y: Floats, fits: list[Fit], size: int, sigma: float, beta: float) -> Models:
    """The distinct models of noise at most σ, refined and at most 2/β."""
    fits = sorted(fits, key=lambda fit: fit.noise)
    found = Models.of([fits[k] for k in distinct([fit.inliers for fit in fits], beta)])
    em, room = _EM(X, y, size, found, max(sigma, found.deviations.min())), longest_list(beta)
    mixture = em.run(found)
    # A model that has lost its samples to the others stays as it was found.
    lost = 2 * mixture.counts < size
    mixture, wholes = em.divided(mixture, room)
    lost = np.append(lost, np.zeros(len(mixture.counts) - len(found), dtype=bool))
    # A model that was split may yet be the true one.
    return (mixture.models[~lost] + found[lost[: len(found)]] + wholes)[:room]


def likeliest(
    X: Floats, y: Floats, fits: list[Fit], size: int, beta: float, rng: np.random.Generator
) -> Models:
    """Choose models by forward selection on the Bayesian information criterion.

    Each has its own noise level, and the least noisy is first.
    """
    rows, pool = search_rows(len(X), size, rng, X.shape[1]), Models.of(fits)
    em = _EM(X[rows], y[rows], size * len(rows) // len(y), pool, np.inf)
    densities = em.size * pool.densities(em.X, em.y)
    mixture = em.run(pool[:0])
    for _ in range(min(len(pool), 2 * longest_list(beta))):
        # A new model takes its M samples from the others in proportion.
        gains = np.log(1 - em.size / (len(rows) + 1) + densities / mixture.whole).sum(axis=1)
        densities[best := int(gains.argmax())] = 0
        trial = em.run(mixture.models + pool[[best]])
        if len(mixture.models) and trial.likelihood - mixture.likelihood < em.penalty:
            break
        mixture = trial
    mixture = em.divided(mixture, 2 * longest_list(beta))[0]
    models = mixture.models[mixture.counts >= min(ENOUGH * em.size, mixture.counts.max())]
    if len(rows) < len(y):
        models = _EM(X, y, size, pool, np.inf).run(models).models
    return models[np.argsort(models.deviations)[: longest_list(beta)].tolist()]


@dataclass(frozen=True, eq=False)
class _Mixture:
    models: Models
    shares: Floats  # of each sample, by model
    whole: Floats  # the density at each sample, times their number

    @property
    def counts(self) -> Floats:
        return np.asarray(self.shares.sum(axis=1))

    @property
    def likelihood(self) -> float:
        """Its logarithm, up to a constant."""
        return float(np.log(self.whole).sum())


class _EM:
    """Each label follows one of the models, or is an outlier: Cauchy, or uniform on their range."""

    def __init__(self, X: Floats, y: Floats, size: int, found: Models, widest: float) -> None:
        self.X, self.y, self.size = X, y, size
        self.narrowest, self.widest = found.deviations.min() / 10, widest
        self.penalty = (X.shape[1] + 2) * np.log(2 * size) / 2
        offsets = np.abs(y - np.median(y))
        width = max(np.quantile(offsets, 0.75), found.deviations.max())
        cauchy = 1 / (np.pi * width * (1 + np.minimum(offsets / width, 1e50) ** 2))
        self.background = np.array(
            [cauchy, np.full(len(y), 1 / max(np.ptp(y), 2 * BAND * found.deviations.min()))]
        )

    def run(self, start: Models) -> _Mixture:
        X, y, models = self.X, self.y, Models(start.rows.copy(), start.deviations.copy())
        counts, outliers = np.full(len(models), float(self.size)), np.full(2, self.size / 2)
        for _ in range(STEPS):
            scale = len(y) / (counts.sum() + outliers.sum())
            densities = scale * counts[:, None] * models.densities(X, y)
            background = scale * outliers[:, None] * self.background
            whole = densities.sum(axis=0) + background.sum(axis=0)
            shares, before = densities / whole, np.r_[counts, models.deviations]
            counts = shares.sum(axis=1)
            outliers = np.maximum((background / whole).sum(axis=1), 0.25)
            for k in np.flatnonzero(counts > X.shape[1] + 1):
                root = np.sqrt(shares[k])
                models.rows[k] = least_squares(X * root[:, None], y * root)
                misses = np.linalg.norm(root * (y - X @ models.rows[k]))
                spread = misses / (counts[k] - X.shape[1]) ** 0.5
                models.deviations[k] = np.clip(spread, self.narrowest, self.widest)
            if (np.abs(np.r_[counts, models.deviations] - before) <= 1e-4 * before).all():
                break
        return _Mixture(models, shares, whole)

    def divided(self, mixture: _Mixture, room: int) -> tuple[_Mixture, Models]:
        """The mixture with large models split in two where that is likelier, and those models."""
        wholes = mixture.models[:0]
        for k in np.flatnonzero(mixture.counts >= 1.5 * self.size).tolist():
            if len(mixture.models) < room and (both := self.split(mixture, k)):
                wholes, mixture = wholes + mixture.models[[k]], both
        return mixture, wholes

    def split(self, mixture: _Mixture, k: int) -> _Mixture | None:
        """Two models for the k-th, if the samples clearly prefer that."""
        X, models = self.X, mixture.models + mixture.models[[k]]
        deviation = models.deviations[k]
        excess = mixture.shares[k] * ((self.y - X @ models.rows[k]) ** 2 - deviation**2)
        step = deviation * np.linalg.eigh((X.T * excess) @ X)[1][:, -1]
        models.rows[[k, -1]] += [step, -step]
        both = self.run(models)
        large = both.counts[[k, -1]].min() >= ENOUGH * self.size
        return both if large and both.likelihood - mixture.likelihood > self.penalty else None
