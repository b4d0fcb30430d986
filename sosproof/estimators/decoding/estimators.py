"""List decoding with scikit-learn's conventions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from sosproof._arrays import Floats, Integers
from sosproof.errors import InputError
from sosproof.estimators.decoding import inputs, mean, regression, steps
from sosproof.estimators.decoding.certified_means import deviation
from sosproof.estimators.decoding.certified_means.api import CertifiedMeans, certify_means
from sosproof.estimators.decoding.certify import CertifiedList, certify_list
from sosproof.estimators.decoding.decoded import ROUNDINGS, Decoded, Settings
from sosproof.estimators.decoding.scales import log_loss
from sosproof.estimators.decoding.steps import Steps
from sosproof.estimators.inputs import Seed, choice, whole
from sosproof.worker import Deadline, Listener


class _WrongType(InputError, TypeError):
    """scikit-learn's callers expect a `TypeError` for an entry that is no number."""


class _ListDecoder(BaseEstimator):  # type: ignore[misc]
    def _settings(self, samples: int, least: int) -> Settings:
        size = inputs.inlier_count(self.beta, samples, least)
        return Settings(
            beta=float(self.beta),
            size=size,
            sigma=_optional(inputs.positive, "sigma", self.sigma, True),
            slack=_optional(inputs.positive, "slack", self.slack),
            degree_in=None if self.degree_in is None else inputs.even_degree(self.degree_in),
            rounding=choice("rounding", self.rounding, ROUNDINGS),
            polish=bool(self.polish),
            max_samples=_optional(whole, "max_samples", self.max_samples),
            seed=int(inputs.generator(self.random_state).integers(2**63)),
        )

    def _decode(
        self,
        search: Callable[[Steps], Decoded],
        X: ArrayLike,
        deadline: Deadline,
        tell: Listener | None,
    ) -> Decoded:
        found = steps.run(search, deadline, tell)
        _table(X, partial(validate_data, self))  # only a fit that succeeds records its columns
        self.inliers_, self.scales_, self.weights_ = found.inliers, found.scales, found.weights
        self.pseudoexpectation_, self.trace_ = found.pE, found.trace
        self.degree_in_, self.sigma_ = found.degree_in, found.sigma
        return found

    def _features(self, X: ArrayLike) -> Floats:
        """Samples with the columns that were fitted."""
        check_is_fitted(self)
        return _table(X, partial(validate_data, self, reset=False))


def _table(X: ArrayLike, check: Callable[..., Floats] = check_array) -> Floats:
    """X as scikit-learn reads it, with our errors, which name an entry that is missing."""
    try:
        values = check(X, dtype=np.float64, ensure_all_finite=False)
    except (TypeError, ValueError, OverflowError) as error:
        kind = _WrongType if isinstance(error, TypeError) else InputError
        raise kind(f"X is not the table of real numbers that is needed: {error}") from None
    return inputs.table("X", X if np.ma.is_masked(X) else values)  # scikit-learn drops a mask


@dataclass(eq=False, repr=False)
class ListDecodableRegression(_ListDecoder):
    """A short list of linear models, one of which fits a share `beta` of the samples.

    The other samples may be anything, even rival models. This solves the star relaxation of
    `RobustRegressionSDP`, rounds it to a raw list, and polishes that and the votes by trimmed
    least squares. The degree is far below what the theorems of Raghavendra and Yau need, so
    nothing is guaranteed; `certify` can prove afterwards that no model was missed.

    Parameters
    ----------
    beta : float
        The least share of inliers.
    sigma : float, optional
        The deviation of their noise. By default each model has its own, which is estimated.
    rho : float, optional
        A bound on the norm of the slopes. By default the data suggests one.
    fit_intercept : bool, optional
        By default there are intercepts if a model clearly needs one. `rho` does not bound them.
    degree_in : int, optional
        The degree in the model. By default 2, 4 or 6, whichever takes a few seconds.
    slack : float, optional
        The inliers' sample deviation may be this times `sigma`. By default a χ² quantile.
    rounding : {"votes", "conditioning", "tree", "contraction"}
    polish : bool
        If false, `candidates_` is the raw list.
    max_samples : int, optional
        The SDP sees at most this many samples, by default 1,200 or 20 d/beta.
    random_state : int, Generator or None
    time_limit : float, optional
        In seconds, for `fit`.

    Attributes
    ----------
    candidates_, intercepts_, inliers_, scales_ : ndarray
        For each model, best first: its slopes, constant, samples and deviation of the noise.
    raw_candidates_, raw_intercepts_ : ndarray
        The list before polishing.
    votes_, weights_ : ndarray
        Each sample's Ẽ[l | wᵢ = 1] and Ẽ[wᵢ], from the first solve.
    pseudoexpectation_ : Pseudoexpectation
        That solve's, over `w[i]`, `l[k]` and `intercept`.
    trace_ : Trace
        The rounding's steps, in whitened units where the ball has radius 1.
    degree_in_, sigma_, rho_, fit_intercept_
        The values used.
    """

    beta: float = 0.5
    sigma: float | None = None
    rho: float | None = None
    _: KW_ONLY
    fit_intercept: bool | None = None
    degree_in: int | None = None
    slack: float | None = None
    rounding: str = "votes"
    polish: bool = True
    max_samples: int | None = None
    random_state: Seed = 0
    time_limit: float | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, *, progress: Listener | None = None) -> Self:
        """Find the list, and tell `progress` the name of each stage.

        Raises
        ------
        Infeasible
            If no model is found. The message gives the likely cause.
        """
        deadline = Deadline(self.time_limit)
        if y is None:
            raise InputError("regression requires y to be passed, but the target y is None")
        features, labels = inputs.labelled(_table(X), y)
        d, intercept = features.shape[1], self.fit_intercept
        if intercept not in (None, True, False):
            raise InputError(f"fit_intercept must be True, False or None, not {intercept!r}")
        settings = self._settings(len(labels), d + bool(intercept) + 1)
        rho = _optional(inputs.positive, "rho", self.rho)
        search = partial(regression.decode, features, labels, settings, rho, intercept)
        found = self._decode(search, X, deadline, progress)
        self.candidates_, self.intercepts_ = found.candidates[:, :d], found.candidates[:, d:].sum(1)
        self.raw_candidates_, self.raw_intercepts_ = found.raw[:, :d], found.raw[:, d:].sum(1)
        self.votes_, self.rho_ = found.votes[:, :d], found.rho
        self.fit_intercept_ = found.intercept
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def predict(self, X: ArrayLike) -> Floats:
        """One column for each candidate."""
        return np.asarray(self._features(X) @ self.candidates_.T + self.intercepts_)

    def certify(
        self,
        X: ArrayLike,
        y: ArrayLike,
        kappa: float = 4,
        epsilon: float | None = None,
        time_limit: float | None = 60,
        progress: Listener | None = None,
    ) -> CertifiedList:
        """Prove that every model that fits M samples to within kappa·sigma is near the list.

        The list gains any model that was missed. `certify_list` says how the proof is chosen.
        """
        self._features(X)
        models, rho = self.candidates_, self.rho_
        if self.fit_intercept_:  # the statement bounds the intercept too
            models = np.column_stack([models, self.intercepts_])
            rho = float(np.hypot(rho, 2 * np.abs(self.intercepts_).max(initial=0) + self.sigma_))
        if self.fit_intercept_ or self.rho is None:
            rho = float(f"{1.1 * np.linalg.norm(models, axis=1).max(initial=rho):.2g}")
        sigma = self.sigma or float(f"{self.sigma_:.2g}")
        return certify_list(
            X, y, models, self.beta, sigma, rho,
            kappa=kappa, epsilon=epsilon, intercept=self.fit_intercept_, extend=True,
            time_limit=time_limit, progress=progress,
        )  # fmt: skip


@dataclass(eq=False, repr=False)
class ListDecodableMean(_ListDecoder):
    """A short list of points, one of which is near the mean of a share `beta` of the samples.

    The inliers have a covariance of at most sigma²·I, and the other samples may be anything.
    Groups far from each other are solved apart. Each is projected on its principal components,
    where `RobustMeanSDP` is solved and rounded. Polishing then re-centres in the full space. The
    degree is far below what the theorems of Raghavendra and Yau need, so nothing is guaranteed;
    `certify` can prove afterwards that no mean was missed.

    Parameters
    ----------
    beta : float
        The least share of inliers.
    sigma : float, optional
        Their largest deviation in any direction. By default it is estimated, by cluster and column.
    n_components : int, optional
        By default those that stand out from noise, up to 1/beta and up to 7.
    degree_in : int, optional
        The degree in the mean, by default 2.
    max_samples : int, optional
        The SDP sees at most this many samples, by default 500 or 50/beta.
    slack, rounding, polish, random_state, time_limit
        As for `ListDecodableRegression`.

    Attributes
    ----------
    candidates_, inliers_, scales_ : ndarray
        For each cluster, tightest first: its mean, its samples and the σ of each column.
    raw_candidates_ : ndarray
        The list before polishing.
    votes_, weights_ : ndarray
        Each sample's Ẽ[mu | wᵢ = 1] and Ẽ[wᵢ], from its own group's solve.
    pseudoexpectation_ : Pseudoexpectation
        The largest group's, over `w[i]` and `mu[k]`.
    trace_ : Trace
        The rounding's steps, on the components and in units of the group's deviation.
    degree_in_, sigma_
        The degree used, and the largest of `scales_`.
    """

    beta: float = 0.5
    sigma: float | None = None
    _: KW_ONLY
    n_components: int | None = None
    degree_in: int | None = None
    slack: float | None = None
    rounding: str = "votes"
    polish: bool = True
    max_samples: int | None = None
    random_state: Seed = 0
    time_limit: float | None = None

    def fit(self, X: ArrayLike, y: None = None, *, progress: Listener | None = None) -> Self:
        """Find the list, and tell `progress` the name of each stage. `y` is ignored.

        Raises
        ------
        Infeasible
            If no cluster is found. The message gives the likely cause.
        """
        deadline, samples = Deadline(self.time_limit), _table(X)
        _optional(inputs.positive, "sigma", self.sigma)
        k = _optional(whole, "n_components", self.n_components)
        search = partial(mean.decode, samples, self._settings(len(samples), 2), k)
        found = self._decode(search, X, deadline, progress)
        self.candidates_, self.raw_candidates_ = found.candidates, found.raw
        self.votes_ = found.votes
        return self

    def predict(self, X: ArrayLike) -> Integers:
        """The likeliest candidate for each sample. With `sigma`, that is the nearest."""
        samples = self._features(X)
        clusters = zip(self.candidates_, self.scales_, strict=True)
        return np.asarray(np.argmin([log_loss(samples, *cluster) for cluster in clusters], axis=0))

    def certify(
        self,
        X: ArrayLike,
        sigma: float | None = None,
        time_limit: float | None = 60,
        progress: Listener | None = None,
    ) -> CertifiedMeans:
        """Prove that every M rows with a covariance of at most sigma²·I have a mean near the list.

        This `sigma` bounds the rows, and the estimator's bounds their law. By default it allows for
        M Gaussian samples of that law, and is raised if no M rows are found to be that tight. If
        the estimator has no `sigma`, it allows for each listed cluster. The list gains any mean
        that was missed. See `certify_means`.
        """
        samples = self._features(X)
        size, points = inputs.inlier_count(self.beta, len(samples)), self.candidates_

        def at(sigma: float) -> CertifiedMeans:
            return certify_means(
                X, points, self.beta, sigma, extend=True, time_limit=time_limit, progress=progress
            )

        if sigma is not None:
            return at(sigma)
        if self.sigma is None:
            return at(deviation.of_clusters(samples, points, size) or self.sigma_)
        with Deadline(time_limit).enclosing():
            # The first proof completes the list, so that no cluster is overlooked in raising sigma.
            found = at(deviation.of_law(self.sigma, size, samples.shape[1], self.slack))
            enough = deviation.admitting(samples, found.candidates, size, found.sigma)
            return found if enough == found.sigma else at(enough)


def _optional(check: Callable[..., Any], name: str, value: object, *more: object) -> Any:
    return None if value is None else check(name, value, *more)
