"""A matrix K below the Gram matrix of the kept rows, whichever rows are dropped."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.linalg import null_space

from sosproof._arrays import Floats
from sosproof.estimators.auditing import weights
from sosproof.estimators.auditing.weights import Weights

LEAST = 1e-3  # an eigenvalue of K; with a smaller one the intervals say nothing
MAX_SIDE, MAX_CELLS = 400, 3_000_000  # at degree 4: the monomials, and their values at all rows
STEPS = 25
SLACK = 2e-3  # the share of K that is given up, so that the Gram matrix can be rounded


@dataclass(frozen=True, eq=False)
class OfDegree2:
    """K = Σ hᵢZᵢZᵢᵀ − drop·level·I, where hᵢ‖Zᵢ‖² <= level. It follows the shape of the data."""

    drop: int
    K: Floats
    h: Floats
    level: float


@dataclass(frozen=True, eq=False)
class OfDegree4:
    """K = kappa·I. It does not weaken as the dimension grows, but costs far more."""

    drop: int
    K: Floats
    weights: Weights
    shift: Floats  # the matrix of that quadratic form in v
    gram: Floats  # of the quartic's slack, over the products vᵢvⱼ with i <= j


Spread = OfDegree2 | OfDegree4


def of_degree_2(Z: Floats, drop: int) -> OfDegree2 | None:
    """Of a few levels, the one that makes the trace of K⁻¹ least."""
    leverages, found = (Z * Z).sum(axis=1) + 1e-300, []
    for level in np.quantile(leverages, 1 - np.geomspace(0.3 / len(Z), 1, 30)):
        h = np.minimum(1, level / leverages)
        K = Z.T @ (Z * h[:, None]) - drop * level * np.eye(Z.shape[1])
        if (values := np.linalg.eigvalsh(K))[0] > LEAST:
            found.append(((1 / values).sum(), OfDegree2(drop, K, h, float(level))))
    return min(found, key=lambda pair: pair[0])[1] if found else None


def cells(Z: Floats) -> float:
    """The size of the work at degree 4. In one dimension it gains nothing."""
    side = comb(Z.shape[1] + 1, 2)
    return len(Z) * side if 1 < side <= MAX_SIDE else np.inf


def of_degree_4(Z: Floats, drop: int) -> OfDegree4 | None:
    """For a unit vector v, (Zᵢ·v)² is affine in vvᵀ − I/d, which lies on a sphere."""
    if cells(Z) > MAX_CELLS:
        return None
    d, (i, j) = Z.shape[1], np.triu_indices(Z.shape[1])
    trace, lengths = (i == j).astype(float), np.where(i == j, 1, np.sqrt(2))
    # From the products vᵢvⱼ to (‖v‖², x), and from a row's products to its form in those.
    traceless = null_space([trace])
    forward = np.vstack([trace, traceless.T * lengths])
    scores = Z[:, i] * Z[:, j] * lengths @ np.column_stack([trace / d, traceless])
    found = weights.on_sphere(scores, drop, (1 - 1 / d) ** 0.5, STEPS)
    if (room := 1 - found.value) < LEAST:
        return None
    slack = np.diag([found.value - found.t * (1 - 1 / d), *[found.t] * (len(i) - 1)]) - found.form
    gram = forward.T @ slack @ forward + (SLACK * room + LEAST / 100) * np.diag(lengths**2)
    shift = np.zeros((d, d))
    shift[i, j] = found.shift @ forward
    kappa = (1 - SLACK) * room - LEAST / 100
    return OfDegree4(drop, kappa * np.eye(d), found, shift, gram)
