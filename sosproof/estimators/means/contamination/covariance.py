"""The covariance of Gaussian rows: the filter, run on the products of whitened coordinates."""

import math
import warnings
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, eigsh

from sosproof._arrays import Floats, Mask
from sosproof._repr import NotebookDisplay
from sosproof.errors import InputError, TooLarge
from sosproof.estimators.inputs import Seed, seed
from sosproof.estimators.means.contamination.filters import (
    NotConverged,
    WeightedRows,
    filtered_mean,
)
from sosproof.estimators.means.contamination.pursuit import whitener
from sosproof.estimators.means.contamination.tails import is_gaussian_cut

MAX_COLUMNS = 200
GUMBEL_99 = 3.14  # standard deviations from a Gumbel law's mean to its 99% quantile
SIMULATED_WORK = 1e7  # of rows·columns², over all the trials for one threshold


@dataclass(frozen=True, eq=False)
class CovarianceResult(NotebookDisplay):
    location: Floats
    covariance: Floats
    support: Mask
    converged: bool


def robust_covariance(
    X: ArrayLike, *, contamination: float = 0.1, random_state: Seed = 0
) -> CovarianceResult:
    """The mean and the covariance of contaminated Gaussian rows (Kamath, Theorem 2.8).

    Differences of random pairs have mean 0, and give a first covariance. That whitens the rows
    for the mean filter. The rows about their mean then give a covariance with half the variance.
    If the rows that are left are not Gaussian, only those that stand apart are removed.

    Parameters
    ----------
    X : array-like of shape (n, d)
        n should be far above d².
    contamination : float
        The largest fraction of bad rows.
    random_state : int, Generator or None
        Seeds the pairing.

    Returns
    -------
    CovarianceResult
        `location`, `covariance`, `support` and `converged`.
    """
    sample = WeightedRows(X, contamination, None)
    n, d, Z = sample.n, sample.d, sample.standard
    if d > MAX_COLUMNS:
        raise TooLarge(f"the robust covariance has a limit of {MAX_COLUMNS} columns")
    if n < 2 * d:
        raise InputError(
            f"the robust covariance needs at least twice as many rows as columns, but "
            f"n_samples={n} and n_features={d}"
        )
    # Pairing doubles the contamination, so first remove what needs no covariance to be seen.
    sample.filter_by_stability()
    sample.drop(sample.remote()[: sample.allowance(3)])
    kept = np.random.default_rng(seed(random_state)).permutation(np.flatnonzero(sample.weights))
    half = len(kept) // 2
    differences = (Z[kept[:half]] - Z[kept[half : 2 * half]]) / math.sqrt(2)
    differences = differences[_gaussian_rows(differences, 2 * sample.eta)[0]]
    variances, axes = np.linalg.eigh(differences.T @ differences / max(len(differences), 1))
    # Where the good rows do not vary at all, the floor leaves any other row far out.
    whitened = Z[kept] @ (axes / np.sqrt(np.maximum(variances, 1e-12 * max(variances[-1], 1))))
    with warnings.catch_warnings(action="ignore", category=NotConverged):
        found = filtered_mean(whitened, contamination=sample.eta, sigma=1 + math.sqrt(d / n))
    kept = kept[found.support]
    passed, converged = _gaussian_rows(Z[kept] - Z[kept].mean(axis=0), sample.eta)
    support = np.zeros(n, bool)
    support[kept[passed]] = True
    converged = converged and found.converged
    if not is_gaussian_cut(sample.X, Z, support.astype(float)):
        converged, support = sample.filter_by_shape(), sample.weights > 0
    if not converged:
        warnings.warn(
            f"the filter removed {n - support.sum():,} of {n:,} rows, and the rest still do not "
            "look Gaussian. Try a larger contamination",
            NotConverged,
            stacklevel=2,
        )
    mean = Z[support].mean(axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = (Z[support] - mean) * (sample.scaling.unit / math.sqrt(support.sum()))
        covariance = offsets.T @ offsets
    if not np.isfinite(covariance).all():
        raise InputError("the covariance is too large for floats; use larger units")
    return CovarianceResult(sample.scaling.invert(mean), covariance, support, converged)


def _gaussian_rows(rows: Floats, contamination: float) -> tuple[Mask, bool]:
    """Filter rows of mean 0 until their fourth moments are a Gaussian's. Returns a mask."""
    kept, n = np.ones(len(rows), bool), len(rows)
    batch = math.ceil(contamination * n / 10)
    allowance = min(math.ceil(3 * contamination * n), n // 2)
    while (Y := _whitened(rows[kept])).size:
        variance, form = _top_form(Y)
        if len(Y) <= Y.shape[1] + 1 or variance <= _threshold(n, Y.shape[1]):
            break
        count = min(batch, allowance - (n - len(Y)))
        if not count:
            return kept, False
        scores = ((Y @ form) * Y).sum(axis=1)
        kept[np.flatnonzero(kept)[np.argsort(abs(scores - np.median(scores)))[-count:]]] = False
    return kept, True


def _whitened(rows: Floats) -> Floats:
    return rows @ whitener(rows.T @ rows / max(len(rows), 1))


def _top_form(Y: Floats) -> tuple[float, Floats]:
    """The matrix M of norm 1 for which yᵀMy varies the most, and that variance."""
    m, d = Y.shape

    def multiply(flat: Floats) -> Floats:
        form = flat.reshape(d, d)
        scores = ((Y @ form) * Y).sum(axis=1) - np.trace(form)
        # The identity keeps Lanczos's iteration going where no form varies at all.
        return np.asarray(((Y.T * scores) @ Y / m).ravel() + flat.ravel())

    if d <= 4:
        values, vectors = np.linalg.eigh(np.array([multiply(unit) for unit in np.eye(d * d)]))
    else:
        operator = LinearOperator((d * d, d * d), multiply, dtype=float)
        start = np.random.default_rng(0).standard_normal(d * d)
        values, vectors = eigsh(operator, 1, which="LA", v0=start, tol=1e-2, ncv=12)
    return float(values[-1] - 1), vectors[:, -1].reshape(d, d)


@lru_cache
def _threshold(n: int, d: int) -> float:
    """The 99% quantile of `_top_form`'s variance on Gaussian rows, by simulation.

    Whitening makes it the same for every covariance.
    """
    generator = np.random.default_rng(0)
    trials = int(np.clip(SIMULATED_WORK / (n * d * d), 12, 100))
    found = [_top_form(_whitened(generator.standard_normal((n, d))))[0] for _ in range(trials)]
    return float(np.mean(found) + GUMBEL_99 * np.std(found, ddof=1))
