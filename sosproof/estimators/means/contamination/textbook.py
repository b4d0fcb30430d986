"""The textbook sum-of-squares estimator: ask for a subset of bounded covariance, and take Ẽ[μ]."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from sosproof import constraints
from sosproof.algebra import rational
from sosproof.algebra.array import semidefinite, vector
from sosproof.algebra.data import exact_table
from sosproof.errors import Infeasible, InputError, TooLarge
from sosproof.estimators.means.centres.spectral import spectral_radius
from sosproof.estimators.means.contamination.filters import NotConverged, filtered_mean
from sosproof.estimators.means.frames import HUGE, Frame, moments, row_space
from sosproof.estimators.means.inputs import bad_fraction, positive, table, whole
from sosproof.sdp import Floats
from sosproof.shown import Shown
from sosproof.systems import System

MAX_ROWS = 100
GRID = 2**20  # standardised rows are rounded to this many parts of sigma, for short rationals


@dataclass(frozen=True, eq=False)
class Selected(Shown):
    """`location` is Ẽ[μ], and `weights` is Ẽ[w]."""

    location: Floats
    weights: Floats


def mean_system(X: object, size: int, sigma: object) -> System:
    """w selects `size` rows, whose mean is mu and whose covariance is at most sigma²·I.

    The covariance is written as the second moment less mu·muᵀ, which has degree 2.
    """
    rows, size = exact_table("X", X), whole("size", size)
    w, mu = vector("w", len(rows)), vector("mu", rows.shape[1])
    covariance = (rows.T * w) @ rows / size - np.outer(mu, mu)
    return System(
        constraints.booleanity(w),
        constraints.cardinality(w, size),
        mean=w @ rows == size * mu,
        covariance=semidefinite(np.eye(len(mu), dtype=object) * rational(sigma) ** 2, covariance),
    )


def sos_mean(
    X: object,
    *,
    contamination: float = 0.1,
    sigma: float | None = None,
    degree: int = 2,
    time_limit: float | None = None,
) -> Selected:
    """Solve the relaxation of `mean_system`, for a few dozen rows.

    A sample's covariance exceeds its law's, so the system's bound is sigma·(1 + √(d/n)). Without
    `sigma`, it is just above that of one tight subset, found by the filter.
    """
    rows, eta, degree = table(X), bad_fraction(contamination), whole("degree", degree, least=2)
    n, d = rows.shape
    if n > MAX_ROWS:
        raise TooLarge(
            f"the sum-of-squares estimator has a limit of {MAX_ROWS} rows; use the filter"
        )
    size = n - math.floor(eta * n + 1e-9)
    if sigma is None:
        frame = _fitted_frame(rows, size)
    else:
        frame = Frame.isotropic(rows, positive("sigma", sigma) * (1 + math.sqrt(d / n)))
    standard = frame.inward(rows)
    # Two rows of one solution are this close. The others must go, or they ruin the conditioning.
    near = np.flatnonzero((cdist(standard, standard) <= math.sqrt(2 * size)).sum(axis=1) >= size)
    weights = np.zeros(n)
    try:
        if len(near) < size:
            raise Infeasible
        Z = np.round(row_space(standard[near] - standard[near].mean(axis=0)) * GRID) / GRID
        relaxation = mean_system(Z, size, 1).relax(degree)
        weights[near] = relaxation.solve(time_limit=time_limit)(vector("w", len(near))).clip(0, 1)
    except Infeasible:
        raise InputError(
            f"the solver found no {size} rows that spread as little as sigma allows. "
            "Try a larger contamination or sigma, or no sigma"
        ) from None
    # The system says that Ẽ[μ] is this mean. Taken from the rows, it is free of their rounding.
    return Selected(frame.outward(weights @ standard / weights.sum()), weights)


def _fitted_frame(rows: Floats, size: int) -> Frame:
    """A unit in which some `size` rows satisfy the system, with a little room."""
    gamma, frame = 1 - size / len(rows), Frame.isotropic(rows)
    Z = row_space(frame.inward(rows))
    with warnings.catch_warnings(action="ignore", category=NotConverged):
        centre = filtered_mean(Z, contamination=gamma).location
    chosen = np.argsort(spectral_radius(Z, centre, gamma, tolerance=0.01).weights)[-size:]
    variance = np.linalg.eigvalsh(moments(Z[chosen], np.ones(size))[1])[-1]
    unit = float(frame.unit[0]) * 1.05 * math.sqrt(max(variance, 1e-20))
    return Frame.isotropic(rows, min(unit, HUGE), frame.origin)
