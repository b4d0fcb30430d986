"""The σ of a statement about the sample, when the user gives none."""

import numpy as np

from sosproof._arrays import Floats
from sosproof.core.algebra import rational
from sosproof.core.statements.rounding import above

TRACY_WIDOM = 2.02  # the quantile of that law at 99%
MARGIN = 1.1  # a cluster is somewhat wider than its tightest rows
STEPS = 10


def of_law(sigma: float, size: int, dimension: int, slack: float | None) -> float:
    """With no `slack`, a bound that a Gaussian sample meets about 99 times in 100.

    Its deviation is near 1 + √(d/M), and fluctuates by the Tracy–Widom law (Johnstone, 2001).
    """
    spread = (size**-0.5 + dimension**-0.5) ** (1 / 3) / 2
    return _short(sigma * (slack or 1 + (dimension**0.5 + TRACY_WIDOM * spread) / size**0.5))


def of_clusters(X: Floats, candidates: Floats, size: int) -> float:
    """A bound that admits some set of rows near each candidate."""
    return _short(MARGIN * max(_least_deviation(X - centre, size) for centre in candidates))


def admitting(X: Floats, candidates: Floats, size: int, sigma: float) -> float:
    """`sigma`, raised if need be until some set of rows near some candidate is admissible."""
    found = np.inf
    for centre in candidates:
        if (found := min(found, _least_deviation(X - centre, size))) < sigma:
            return sigma
    return _short(MARGIN * found)


def _short(sigma: float) -> float:
    return float(above(rational(sigma)))


def _least_deviation(Y: Floats, size: int) -> float:
    """Of sets of rows near the origin, in a metric that learns to stress their widest axes."""
    metric, least = np.eye(Y.shape[1]) / Y.shape[1], np.inf
    for _ in range(STEPS):
        rows = np.argpartition(((Y @ metric) * Y).sum(axis=1), size - 1)[:size]
        Y = Y - Y[rows].mean(axis=0)
        variances, axes = np.linalg.eigh(Y[rows].T @ Y[rows] / size)
        if not (least := min(least, variances[-1])) > 0:
            return 0.0
        weights = (variances / variances[-1]) ** 8
        metric += (axes * weights) @ axes.T / weights.sum()
    return float(least**0.5)
