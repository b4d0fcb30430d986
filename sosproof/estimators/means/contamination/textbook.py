"""The textbook sum-of-squares estimator: ask for a subset of bounded covariance, and take Ẽ[μ]."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from sosproof import constraints, worker
from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import rational
from sosproof.core.algebra.array import semidefinite, vector
from sosproof.core.algebra.data import exact_table
from sosproof.errors import Infeasible, InputError, TooLarge
from sosproof.estimators.inputs import bad_fraction, positive, table, whole
from sosproof.estimators.means.centres.spectral import spectral_radius
from sosproof.estimators.means.contamination.filters import (
    FilterResult,
    NotConverged,
    filtered_mean,
)
from sosproof.estimators.means.scaling import HUGE, Scaling, largest_deviation, row_space
from sosproof.systems import System

MAX_ROWS = 100
GRID = 2**20  # standardised rows are rounded to this many parts of sigma, for short rationals


@dataclass(frozen=True, eq=False)
class SelectionResult(NotebookDisplay):
    """`location` is Ẽ[μ], and `weights` is Ẽ[w]."""

    location: Floats
    weights: Floats


def mean_system(X: ArrayLike, size: int, sigma: float) -> System:
    """w selects `size` rows, whose mean is mu and whose covariance is at most sigma²·I.

    The covariance is written as the second moment less mu·muᵀ, which has degree 2.

    Parameters
    ----------
    X : array-like of shape (n, d)
    size : int
    sigma : float

    Returns
    -------
    System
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
    X: ArrayLike,
    *,
    contamination: float = 0.1,
    sigma: float | None = None,
    degree: int = 2,
    time_limit: float | None = None,
) -> SelectionResult:
    """Ẽ[μ] over the relaxation of `mean_system`, for a few dozen rows (Kamath, Theorem 2.9).

    Parameters
    ----------
    X : array-like of shape (n, d)
    contamination : float
        The largest fraction of bad rows.
    sigma : float, optional
        A sample's covariance exceeds its law's, so the system's bound is sigma·(1 + √(d/n)). By
        default it is just above that of the rows that the filter keeps.
    degree : int
        The degree of the relaxation.
    time_limit : float, optional
        In seconds, for building the relaxation and solving it.

    Returns
    -------
    SelectionResult
        `location` is Ẽ[μ], and `weights` is Ẽ[w].
    """
    deadline, eta = worker.Deadline(time_limit), bad_fraction(contamination)
    rows, degree = table("X", X), whole("degree", degree, least=2)
    n, d = rows.shape
    size = n - math.floor(eta * n + 1e-9)
    if sigma is None:
        with warnings.catch_warnings(action="ignore", category=NotConverged):
            scaling = _fitted_scaling(rows, filtered_mean(X, contamination=eta), size)
    else:
        scaling = Scaling.isotropic(rows, positive("sigma", sigma) * (1 + math.sqrt(d / n)))
    standard, weights = scaling.apply(rows), np.full(n, size / n)
    # If all rows fit together, a uniformly random subset of them solves the system at degree 2.
    if degree > 2 or largest_deviation(standard) > 1:
        if n > MAX_ROWS:
            raise TooLarge(
                f"the sum-of-squares estimator has a limit of {MAX_ROWS} rows; use the filter"
            )
        try:
            weights = worker.call(_selection, (standard, size, degree), deadline)
        except Infeasible:
            raise InputError(
                f"the solver found no {size} rows that spread as little as sigma allows. "
                "Try a larger contamination or sigma, or no sigma"
            ) from None
    # The system says that Ẽ[μ] is this mean. Taken from the rows, it is free of their rounding.
    return SelectionResult(scaling.invert(weights @ standard / weights.sum()), weights)


def _selection(standard: Floats, size: int, degree: int) -> Floats:
    """Ẽ[w], for rows in units of sigma. It runs in the worker."""
    # Two rows of one solution are this close. The others must go, or they ruin the conditioning.
    near = np.flatnonzero((cdist(standard, standard) <= math.sqrt(2 * size)).sum(axis=1) >= size)
    if len(near) < size:
        raise Infeasible
    Z = np.round(row_space(standard[near] - standard[near].mean(axis=0)) * GRID) / GRID
    solution = mean_system(Z, size, 1).relax(degree).solve(time_limit=None)
    weights = np.zeros(len(standard))
    weights[near] = solution(vector("w", len(near))).clip(0, 1)
    return weights


def _fitted_scaling(rows: Floats, filtered: FilterResult, size: int) -> Scaling:
    """A unit in which the filter's rows, or else some `size` rows, fit with a little room."""
    scaling, chosen = Scaling.isotropic(rows), np.flatnonzero(filtered.support)
    Z = scaling.apply(rows)
    if len(chosen) < size:
        tight = spectral_radius(Z, Z[chosen].mean(axis=0), 1 - size / len(rows), tolerance=0.01)
        chosen = np.argsort(tight.weights)[-size:]
    unit = float(scaling.unit[0]) * 1.05 * max(largest_deviation(Z[chosen]), 1e-10)
    return Scaling.isotropic(rows, min(unit, HUGE), scaling.origin)
