"""Coordinates in which a regression problem has unit size, whatever the data's units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from sosproof._arrays import Floats
from sosproof.errors import InputError


@dataclass(frozen=True, eq=False)
class Whitened:
    """A model u of (X, y) here is the model `origin + change @ u` of the data.

    With an intercept, that is the last entry.
    """

    X: Floats
    y: Floats
    change: Floats
    origin: Floats

    @staticmethod
    def of(X: Floats, y: Floats, intercept: bool) -> "Whitened":
        change = np.eye(X.shape[1] + intercept)
        origin = np.zeros(len(change))
        if intercept:
            change[-1, :-1], origin[-1] = -np.median(X, axis=0), np.median(y)
            X = np.column_stack([X + change[-1, :-1], np.ones(len(X))])
        typical = np.median(np.abs(X), axis=0)
        typical = np.where(typical > 0, typical, np.abs(X).max(axis=0))
        unit = 1 / np.where(typical > 0, typical, 1)
        _, values, vectors = np.linalg.svd(
            clipped(X * unit)[:, None] * X * unit, full_matrices=False
        )
        # A direction in which no sample varies says nothing about the model.
        keep = values > 1e-9 * values[0]
        if not keep.any():
            raise InputError("X is all zeros, so no model can be told from another")
        root = unit[:, None] * vectors[keep].T * (len(X) ** 0.5 / values[keep])
        return Whitened(X @ root, y - origin[-1], change @ root, origin)

    def invert(self, models: Floats) -> Floats:
        return self.origin + models @ self.change.T

    @property
    def slopes(self) -> Floats:
        """The least ‖u‖ of a model through each sample."""
        norms = np.linalg.norm(self.X, axis=1)
        return np.asarray(np.abs(self.y) / np.where(norms > 0, norms, np.inf))


def clipped(X: Floats) -> Floats:
    """Factors that bring the longest rows down to a few times the median length."""
    norms = np.linalg.norm(X, axis=1)
    limit = 4 * np.median(norms[norms > 0]) if norms.any() else 1
    return np.asarray(limit / np.maximum(norms, limit))


def likely_radius(slopes: Floats, size: int, dimension: int) -> float:
    """A bound on ‖u‖, if the inliers' X point in all directions alike.

    An inlier's slope is ‖u‖ times a cosine. Outliers can only raise the k-th largest slope, so
    each k gives a bound.
    """
    ordered, bounds = np.sort(slopes)[::-1], []
    for share in (0.1, 0.25, 0.5, 0.75):
        above = min(0.99, share + 2.5 * (share * (1 - share) / size) ** 0.5 + 1 / size)
        cosine = betaincinv(0.5, (dimension - 1) / 2, 1 - above) ** 0.5 if dimension > 1 else 1
        bounds.append(ordered[int(share * size)] / cosine)
    return 1.1 * float(min(bounds))
