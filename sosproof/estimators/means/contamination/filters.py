"""Filters: while the rows spread too far along some direction, remove those at its end."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from sosproof._arrays import Floats, Integers, Mask
from sosproof._repr import NotebookDisplay
from sosproof.core.kernel import Certificate
from sosproof.errors import InputError, TooLarge
from sosproof.estimators.inputs import bad_fraction, positive, table
from sosproof.estimators.means.centres.certificates import certify_spectral
from sosproof.estimators.means.contamination.pursuit import gaussian_maximum, unstable_rows
from sosproof.estimators.means.contamination.tails import far_rows, is_gaussian_cut
from sosproof.estimators.means.scaling import (
    FAR,
    Scaling,
    largest_deviation,
    moments,
    row_space,
    squared_norms,
)

MAX_RANK = 5_000
MAX_ROUNDS = 50


class NotConverged(UserWarning):
    """A filter used up its removals, so the data does not fit what was assumed of it."""


@dataclass(frozen=True, eq=False)
class FilterResult(NotebookDisplay):
    """`weights` are in [0, 1], and `support` marks the rows that kept at least half of theirs.

    `model` names the test that the weights passed, or failed if the filter has not `converged`.
    Each row of `rounds` is the weight left and the top variance, in standardised units.
    """

    location: Floats
    weights: Floats
    support: Mask
    converged: bool
    model: str
    certificate: Certificate | None
    rounds: Floats


def filtered_mean(
    X: ArrayLike, *, contamination: float = 0.1, sigma: float | None = None, certify: bool = False
) -> FilterResult:
    """The spectral filter for Gaussian good rows (Kamath, Theorem 2.4).

    Without `sigma` the covariance may be anything, and only tails that no Gaussian has are cut.
    If the rest is not Gaussian either, only the rows that stand apart from it are removed.

    Parameters
    ----------
    X : array-like of shape (n, d)
    contamination : float
        The largest fraction of bad rows.
    sigma : float, optional
        A bound on the good rows' standard deviation in every direction.
    certify : bool
        Also prove that the location is a spectral centre.

    Returns
    -------
    FilterResult
        `location`, `weights`, `support`, `converged`, `model`, `rounds` and `certificate`.

    Raises
    ------
    InputError
        If there is no `sigma`, and a column has far rows that may be either bad or its own.
    """
    sample = WeightedRows(X, contamination, sigma)
    if sample.sigma is not None:
        return sample.result("gaussian", sample.filter_by_spectrum(), certify)
    if sample.filter_by_stability() and is_gaussian_cut(sample.X, sample.standard, sample.weights):
        return sample.result("gaussian", True, certify)
    return sample.result("bounded covariance", sample.filter_by_shape(), certify)


def bounded_covariance_mean(
    X: ArrayLike, *, contamination: float = 0.1, sigma: float | None = None, certify: bool = False
) -> FilterResult:
    """The filter for good rows of any law with covariance at most sigma²·I (Kamath, Theorem 2.9).

    Without `sigma` a large variance proves nothing, so it removes only rows that stand apart.

    Parameters
    ----------
    X, contamination, sigma, certify
        As for `filtered_mean`, which also raises the same errors.

    Returns
    -------
    FilterResult
    """
    sample = WeightedRows(X, contamination, sigma)
    converged = sample.filter_by_shape() if sample.sigma is None else sample.filter_softly()
    return sample.result("bounded covariance", converged, certify)


class WeightedRows:
    """Standardised rows and their weights. Each filter returns whether it converged."""

    def __init__(self, X: ArrayLike, contamination: float, sigma: float | None) -> None:
        self.given = X  # a certificate is about the cells as given, and not their floats
        self.X, self.eta = table("X", X), bad_fraction(contamination)
        self.sigma = None if sigma is None else positive("sigma", sigma)
        self.n, self.d = map(int, self.X.shape)
        if min(self.n, self.d) > MAX_RANK:
            raise TooLarge(f"both the rows and the columns are past the limit of {MAX_RANK:,}")
        self.scaling = (
            Scaling.columnwise(self.X, self.eta)
            if self.sigma is None
            else Scaling.isotropic(self.X, self.sigma)
        )
        self.standard = self.scaling.apply(self.X)
        self.Z = row_space(self.standard)
        self.weights = np.ones(self.n)
        self.rounds: list[tuple[float, float]] = []

    def filter_by_spectrum(self) -> bool:
        """Cut along the top eigenvector until the top eigenvalue is a clean sample's."""
        allowance, batch = self.allowance(3), math.ceil(self.eta * self.n / 4)
        variance, direction = self.top()
        if variance > spectral_edge(self.n, self.d):
            # Remove far rows by norm first, or each direction would cost a batch of good rows.
            # A good row's norm varies no more than one Gaussian coordinate does.
            typical = math.sqrt(np.median(squared_norms(self.Z)))
            remote = self.beyond(typical + gaussian_maximum(self.n))[:allowance]
            if self.drop(remote):
                variance, direction = self.top()
        while variance > spectral_edge(self.n - self.removed, self.d):
            kept = np.flatnonzero(self.weights)
            order, count = _extremes((self.Z @ direction)[kept], 1 + self.d / len(kept))
            count = max(count, 1 + batch // 8) if count <= 5 * batch else batch
            if not self.drop(kept[order[: min(count, allowance - self.removed)]]):
                return False
            variance, direction = self.top()
        return True

    def filter_by_stability(self) -> bool:
        """Remove tails that no Gaussian has, whatever its covariance."""
        allowance = self.allowance(1.5)
        found = self.remote()
        for _ in range(MAX_ROUNDS):
            if self.removed + len(found) > allowance:
                return False
            self.drop(found)
            if not len(found := unstable_rows(self.Z, self.weights, self.eta)):
                return True
        return False

    def filter_by_shape(self) -> bool:
        """Start again, and remove only the rows beyond a gap or a valley."""
        labels = getattr(self.given, "columns", None)
        names = [f"X[:, {j}]" for j in range(self.d)] if labels is None else list(map(repr, labels))
        self.weights = np.ones(self.n)
        self.top()
        if self.drop(np.flatnonzero(far_rows(self.X, self.allowance(1.5), names))):
            self.top()
        return self.removed <= self.allowance(1.5)

    def filter_softly(self) -> bool:
        """Shrink weights in proportion to the squared projection on the top eigenvector.

        While the variance is past its bound, the bad rows lose more weight than the good.
        """
        weights = self.weights = np.ones(self.n)
        slack = 2 * (1 - self.eta) / (1 - 2 * self.eta) ** 2 * (1 + math.sqrt(self.d / self.n)) ** 2
        allowed = max(2 * self.eta * self.n, self.allowance(3))
        # Go a little past the allowance: a result with a warning is better than the plain mean.
        least = self.n - max(allowed, self.allowance(5))
        while True:
            p = self.Z @ self.top()[1]
            start = weights.sum()
            # Any direction of high variance will do, so one eigenvector serves many steps.
            while True:
                scores = (p - weights @ p / weights.sum()) ** 2
                if not scores @ weights > slack * weights.sum():
                    break
                shrunk = weights * (1 - scores / scores[weights > 0].max()).clip(0)
                if shrunk.sum() < least:
                    return False
                weights[:] = shrunk
            if weights.sum() == start:
                return bool(self.n - start <= allowed)

    @property
    def removed(self) -> int:
        return self.n - int(np.count_nonzero(self.weights))

    def allowance(self, multiple: float) -> int:
        """How many rows may go: a multiple of the bad ones, but never more than half."""
        return min(math.ceil(multiple * self.eta * self.n - 1e-9), self.n // 2)

    def beyond(self, radius: float) -> Integers:
        """The rows outside a ball about the median, the farthest first."""
        squares = squared_norms(self.Z)
        outside = np.flatnonzero(squares > radius**2)
        return outside[np.argsort(-squares[outside])]

    def remote(self) -> Integers:
        """The rows too far out for a Gaussian with these columns' spreads, however correlated."""
        return self.beyond(2 * math.sqrt(self.d) * gaussian_maximum(self.n))

    def drop(self, rows: Integers) -> int:
        self.weights[rows] = 0
        return len(rows)

    def top(self) -> tuple[float, Floats]:
        """The top eigenpair of the weighted covariance. It also records a round."""
        last = self.Z.shape[1] - 1
        values, vectors = eigh(moments(self.Z, self.weights)[1], subset_by_index=(last, last))
        self.rounds.append((self.weights.sum(), values[0]))
        return float(values[0]), vectors[:, 0]

    def result(self, model: str, converged: bool, certify: bool) -> FilterResult:
        is_clipped = self.weights[self.beyond(FAR / 2)].any()  # the scaling moved a kept row
        if not converged:
            advice = "a larger contamination"
            if self.sigma:
                advice += " or sigma, or with no sigma"
            problem = (
                f"the filter removed the weight of {self.n - self.weights.sum():,.0f} of "
                f"{self.n:,} rows, yet the data do not fit its model. Try it with {advice}"
            )
            if is_clipped:
                raise InputError(problem)
            warnings.warn(problem, NotConverged, stacklevel=3)
        location = self.scaling.invert(self.weights @ self.standard / self.weights.sum())
        if is_clipped:
            location = self.weights / self.weights.sum() @ self.X
        certificate = None
        if certify:
            sigma = self.sigma and self.sigma * (1 + math.sqrt(self.d / self.n))
            good = self.n - math.ceil(self.eta * self.n)
            if not sigma and self.weights.sum() < good - 1:
                # The rows that are left are too few to set a scale that the good ones could have.
                rows = self.X[np.argsort(-self.weights, kind="stable")[:good]]
                sigma = 1.001 * largest_deviation(rows)
            certificate = certify_spectral(self.given, location, self.weights, self.eta, sigma)
        support, rounds = self.weights >= 0.5, np.reshape(self.rounds, (-1, 2))
        return FilterResult(location, self.weights, support, converged, model, certificate, rounds)


def spectral_edge(m: int, d: int) -> float:
    """The top eigenvalue of the covariance of m standard Gaussian rows stays under this.

    It is the Marchenko-Pastur edge plus two Tracy-Widom units: about 1 false alarm in 100.
    """
    root_m, root_d = math.sqrt(m), math.sqrt(d)
    two_units = 2 * (root_m + root_d) * math.cbrt(1 / root_m + 1 / root_d) / m
    return (1 + root_d / root_m) ** 2 + two_units


def _extremes(p: Floats, variance: float) -> tuple[Integers, int]:
    """The projections from the most extreme on, and how many must go to leave that variance.

    Only the heavier side is cut, unless cutting both needs under half as many: to trim the good
    rows opposite a cluster adds to the error.
    """
    p = p - np.median(p)
    p *= 1 if p @ abs(p) >= 0 else -1
    heavier, both, counts = np.argsort(p), np.argsort(abs(p)), np.arange(1, len(p) + 1)

    def needed(order: Integers, target: float) -> int:
        variances = np.cumsum(p[order] ** 2) / counts - (np.cumsum(p[order]) / counts) ** 2
        return len(p) - int(counts[variances <= target].max(initial=0))

    if 2 * (count := needed(both, variance)) < needed(heavier, variance):
        return both[::-1], count
    # Cutting the heavier side cannot remove the variance of the lighter side.
    lighter = 2 * np.mean(p.clip(max=0) ** 2)
    return heavier[::-1], needed(heavier, max(variance, 0.9 * lighter))
