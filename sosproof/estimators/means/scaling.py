"""A robust origin and unit, so that no sum overflows and a large offset costs no precision."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from sosproof._arrays import Floats

FAR = 1e30  # in units; its eighth power is still a float
BLOCK = 2**18  # cells worked on at a time, so that no step copies a whole table
TINY, HUGE = float(np.finfo(float).tiny), float(np.finfo(float).max)


@dataclass(frozen=True, eq=False)
class Scaling:
    """x = origin + unit·z, with a unit for each column."""

    origin: Floats
    unit: Floats

    @staticmethod
    def isotropic(X: Floats, unit: float | None = None, origin: Floats | None = None) -> "Scaling":
        """One unit for all columns: by default the distance to a typical row."""
        origin = medians(X) if origin is None else origin
        if unit is None:
            sizes = np.concatenate([_sizes(X[rows] / 2 - origin / 2) for rows in blocks(X)])
            unit = float(np.quantile(sizes[sizes > 0], 0.5, method="lower")) if sizes.any() else 1
        return Scaling(origin, np.full(len(origin), max(unit, TINY)))

    @staticmethod
    def columnwise(X: Floats, contamination: float) -> "Scaling":
        """Each column's robust deviation is its unit. If that is 0, the largest unit is used."""
        origin, unit = spreads(X, contamination)
        if not unit.any():
            return Scaling.isotropic(X, origin=origin)
        return Scaling(origin, np.clip(np.where(unit > 0, unit, unit.max()), TINY, HUGE))

    def apply(self, X: Floats) -> Floats:
        """A row more than FAR units out moves in to that distance, and keeps its direction."""
        Z = np.multiply(X, 0.5, order="C")  # halves cannot overflow when they are subtracted
        Z -= self.origin / 2
        with np.errstate(over="ignore"):
            Z /= self.unit / 2
        if max(Z.max(), -Z.min()) > FAR:
            for rows in blocks(Z):
                far = rows.start + np.flatnonzero(_sizes(Z[rows]) > FAR)
                offsets = X[far] / 2 - self.origin / 2
                with np.errstate(divide="ignore"):
                    logs = np.log2(abs(offsets)) - np.log2(self.unit)
                Z[far] = np.sign(offsets) * FAR * np.exp2(logs - logs.max(axis=1, keepdims=True))
        return Z

    def invert(self, z: Floats) -> Floats:
        return 2 * (self.origin / 2 + self.unit / 2 * z)


def blocks(X: Floats) -> Iterator[slice]:
    """Slices of rows that hold about BLOCK cells each."""
    size = max(16, BLOCK // X.shape[1])
    return (slice(start, start + size) for start in range(0, len(X), size))


def medians(X: Floats) -> Floats:
    """The median of each column. It does not overflow, and copies one block at a time."""
    return np.concatenate([_middle(X.T[columns].copy()) for columns in blocks(X.T)])


def spreads(X: Floats, contamination: float) -> tuple[Floats, Floats]:
    """Each column's median, and a robust standard deviation that is right for a Gaussian.

    It comes from the median deviation. Where ties make that 0, as in a 0/1 column, it comes
    from the highest quantile that the bad rows cannot reach.
    """
    level = max(0.5, 1 - 1.5 * contamination)
    centres, scales = [], []
    for columns in blocks(X.T):
        values = X.T[columns].copy()
        centres.append(_middle(values))
        with np.errstate(over="ignore"):
            values -= centres[-1][:, None]
            scale = _middle(np.abs(values, out=values)) / ndtri(0.75)
            if not scale.all():
                reach = np.quantile(values[scale == 0], level, axis=1, method="lower")
                scale[scale == 0] = reach / ndtri(min((1 + level) / 2, 0.99))
        scales.append(scale)
    return np.concatenate(centres), np.concatenate(scales)


def row_space(Z: Floats) -> Floats:
    """The same rows in at most as many coordinates as there are rows. Distances are kept."""
    return Z if Z.shape[1] <= len(Z) else np.asarray(np.linalg.qr(Z.T, mode="r")).T.copy()


def squared_norms(Z: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", Z, Z))


def moments(Z: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and covariance, with the total weight as divisor."""
    shares = weights / weights.sum()
    mean, covariance = shares @ Z, np.zeros((Z.shape[1],) * 2)
    for rows in blocks(Z):
        part = Z[rows] - mean
        part *= np.sqrt(shares[rows, None])
        covariance += part.T @ part
    return mean, covariance


def largest_deviation(Z: Floats) -> float:
    """The greatest standard deviation in any direction."""
    return float(np.linalg.norm(Z - Z.mean(axis=0), 2)) / math.sqrt(len(Z))


def _sizes(Z: Floats) -> Floats:
    return np.asarray(abs(Z).max(axis=1))


def _middle(values: Floats) -> Floats:
    """The median of each row, which it reorders."""
    count = values.shape[1]
    values.partition(count // 2, axis=1)
    high = values[:, count // 2].copy()
    low = high if count % 2 else values[:, : count // 2].max(axis=1)
    return np.where(low == high, high, low / 2 + high / 2)
