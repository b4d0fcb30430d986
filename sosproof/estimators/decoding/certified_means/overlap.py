"""A set that shares many rows with a tight group has its mean near the group's.

If A of its M rows are among the group's n, the means are at most √(M/A − 1) + s·√(n/A − 1) apart,
where s is the group's largest deviation and σ = 1.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sosproof._arrays import Floats, Mask
from sosproof.estimators.decoding.certified_means.cuts import Dual, on_grid, short

SHARES = expit(np.linspace(-9, 5, 57))  # the values tried for each of two weights
MARGIN = 1e-3  # so that the exact Gram matrix is definite


@dataclass(frozen=True, eq=False)
class Group:
    """Rows of which every admissible set has at least `least`, as `dual` shows."""

    rows: Mask
    size: int  # of an admissible set
    dual: Dual
    centre: Floats  # the mean, rounded
    mean: Floats
    variances: Floats  # about the centre, along the axes, in rising order
    axes: Floats

    @staticmethod
    def of(Y: Floats, rows: Mask, size: int, dual: Dual) -> Group:
        centre = on_grid(mean := Y[rows].mean(axis=0))
        centred = Y[rows] - centre
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        return Group(rows, size, dual, centre, mean, variances, axes)

    @property
    def least(self) -> float:
        return min(-self.dual.value, (1 - MARGIN**2) * self.size, self.rows.sum() - MARGIN**2)

    def ball(self, centre: Floats) -> Ball:
        """The least that we can show about this centre.

        With u = μ − centre, the overlap lemma says, for any γ, κ > 0, that
        ‖u‖² ≤ γ·uᵀΣu + (mean − centre)·u + (n/A − 1)/4γ + κ‖u‖² + (M/A − 1)/4κ.
        The first two terms are at most c‖u‖² + b, for any c above the top eigenvalue of γΣ.
        """
        inside, outside = self.rows.sum() / self.least, self.size / self.least
        top = max(self.variances[-1], MARGIN)
        gamma = SHARES[:, None] / top
        c = SHARES[:, None] + (1 - SHARES[:, None]) * SHARES
        offsets = ((self.mean - centre) @ self.axes) ** 2
        b = (offsets / (c[..., None] - gamma[..., None] * self.variances)).sum(axis=2) / 4
        b += (inside - 1) / (4 * gamma)
        spread = np.sqrt(outside - 1)
        radii = (spread + np.sqrt(spread**2 + 4 * (1 - c) * b)) / (2 * (1 - c))
        i, j = np.unravel_index(radii.argmin(), radii.shape)
        kappa = spread / (2 * radii[i, j])
        radius = short(radii[i, j] * (1 + MARGIN))
        return Ball(centre, radius, self, gamma[i, 0], kappa, 1 - c[i, j] - kappa)


@dataclass(frozen=True, eq=False)
class Ball:
    """‖μ − centre‖ ≤ radius. The lemma's weights leave `slope`·‖u‖² on the left."""

    centre: Floats
    radius: float
    group: Group
    gamma: float
    kappa: float
    slope: float

    def cut(self, Y: Floats) -> Floats:
        return np.asarray(Y.shape[1] + self.radius**2 - ((Y - self.centre) ** 2).sum(axis=1))
