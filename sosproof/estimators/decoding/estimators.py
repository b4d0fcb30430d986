"""List decoding with scikit-learn's conventions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from sosproof import worker
from sosproof.errors import InputError
from sosproof.estimators.decoding import inputs
from sosproof.estimators.decoding.certify import CertifiedList, certify_list
from sosproof.estimators.decoding.decoded import ROUNDINGS, Decoded, Settings
from sosproof.estimators.means.inputs import whole
from sosproof.sdp import Floats, Integers

Progress = Callable[[str], object] | None


class _ListDecoder(BaseEstimator):  # type: ignore[misc]
    def _settings(self, samples: int, least: int) -> Settings:
        size = inputs.inlier_count(self.beta, samples, least)
        return Settings(
            beta=float(self.beta),
            size=size,
            sigma=_optional(inputs.positive, "sigma", self.sigma, True),
            slack=_optional(inputs.positive, "slack", self.slack),
            degree_in=None if self.degree_in is None else inputs.even_degree(self.degree_in),
            rounding=inputs.choice("rounding", self.rounding, ROUNDINGS),
            polish=bool(self.polish),
            max_samples=_optional(whole, "max_samples", self.max_samples),
            rng=inputs.generator(self.random_state),
        )

    def _decode(
        self, module: str, X: object, arguments: tuple[Any, ...], progress: Progress
    ) -> Decoded:
        job = f"sosproof.estimators.decoding.{module}:decode"
        (found,) = worker.stream(job, arguments, worker.Deadline(self.time_limit), progress)
        assert isinstance(found, Decoded)
        self._features(X, reset=True)
        self.inliers_, self.weights_, self.trace_ = found.inliers, found.weights, found.trace
        self.pseudoexpectation_, self.degree_in_, self.sigma_ = (
            found.pE,
            found.degree_in,
            found.sigma,
        )
        return found

    def _features(self, X: Any, reset: bool = False) -> Floats:
        """Record or check the number and the names of the columns."""
        if not reset:
            check_is_fitted(self)
        values = inputs.table("X", X)
        try:
            validate_data(
                self, X if np.ndim(X) == 2 else values, reset=reset, skip_check_array=True
            )
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from None
        return values


class ListDecodableRegression(_ListDecoder):
    """A short list of linear models, one of which fits a share `beta` of the samples.

    The other samples may be anything, even rival models. This solves the star relaxation of
    `RobustRegressionSDP`, rounds it to a raw list, and polishes that and the votes by trimmed
    least squares. The degree is far below what the paper's theorems need, so nothing is
    guaranteed; `certify` can prove afterwards that no model was missed.

    Parameters
    ----------
    beta : the least share of inliers.
    sigma : the deviation of their noise. By default, that of the best fit a local search finds.
    rho : a bound on the norm of the slopes. By default the data suggests one.
    fit_intercept : whether the models have a constant term, which `rho` does not bound.
    degree_in : the degree in the model. By default 2, 4 or 6, whichever takes a few seconds.
    slack : the inliers' sample deviation may be this times `sigma`. By default a χ² quantile.
    rounding : "votes", "conditioning", "tree" or "contraction".
    polish : if false, `candidates_` is the raw list.
    max_samples : the SDP sees at most this many samples, by default 1,200 or 20 d/beta.
    random_state : seeds the subsamples and the random roundings.
    time_limit : in seconds, for `fit`.

    Attributes
    ----------
    candidates_, intercepts_ : one row and one number for each model, best first.
    inliers_ : for each model, which samples it explains.
    raw_candidates_, raw_intercepts_ : the list before polishing.
    votes_, weights_ : each sample's Ẽ[l | wᵢ = 1] and Ẽ[wᵢ], from the first solve.
    pseudoexpectation_ : that solve's, over `w[i]`, `l[k]` and `intercept`.
    trace_ : the rounding's steps, in whitened units where the ball has radius 1.
    degree_in_, sigma_, rho_ : the values used.
    """

    def __init__(
        self,
        beta: float = 0.5,
        sigma: float | None = None,
        rho: float | None = None,
        *,
        fit_intercept: bool = False,
        degree_in: int | None = None,
        slack: float | None = None,
        rounding: str = "votes",
        polish: bool = True,
        max_samples: int | None = None,
        random_state: Any = 0,
        time_limit: float | None = None,
    ) -> None:
        self.beta, self.sigma, self.rho, self.fit_intercept = beta, sigma, rho, fit_intercept
        self.degree_in, self.slack, self.rounding, self.polish = degree_in, slack, rounding, polish
        self.max_samples, self.random_state, self.time_limit = max_samples, random_state, time_limit

    def fit(self, X: object, y: object, *, progress: Progress = None) -> Self:
        """Raises `Infeasible`, with the likely cause, if no model is found."""
        features, labels = inputs.labelled(X, y)
        d, intercept = features.shape[1], bool(self.fit_intercept)
        settings = self._settings(len(labels), d + intercept + 1)
        rho = _optional(inputs.positive, "rho", self.rho)
        found = self._decode(
            "regression", X, (features, labels, settings, rho, intercept), progress
        )
        self.candidates_, self.intercepts_ = found.candidates[:, :d], found.candidates[:, d:].sum(1)
        self.raw_candidates_, self.raw_intercepts_ = found.raw[:, :d], found.raw[:, d:].sum(1)
        self.votes_, self.rho_ = found.votes[:, :d], found.rho
        return self

    def predict(self, X: object) -> Floats:
        """One column for each candidate."""
        return np.asarray(self._features(X) @ self.candidates_.T + self.intercepts_)

    def certify(
        self,
        X: object,
        y: object,
        kappa: float = 4,
        epsilon: float | None = None,
        time_limit: float | None = 60,
        progress: Progress = None,
    ) -> CertifiedList:
        """Prove that every model that fits M samples to within kappa·sigma is near the list.

        The list gains any model that was missed. See `certify_list`.
        """
        self._features(X)
        models, rho = self.candidates_, self.rho_
        if self.fit_intercept:  # the statement bounds the intercept too
            models = np.column_stack([models, self.intercepts_])
            rho = float(np.hypot(rho, 2 * np.abs(self.intercepts_).max(initial=0) + self.sigma_))
        if self.fit_intercept or self.rho is None:
            rho = float(f"{1.1 * np.linalg.norm(models, axis=1).max(initial=rho):.2g}")
        sigma = self.sigma or float(f"{self.sigma_:.2g}")
        return certify_list(
            X, y, models, self.beta, sigma, rho,
            kappa=kappa, epsilon=epsilon, intercept=bool(self.fit_intercept), extend=True,
            time_limit=time_limit, progress=progress,
        )  # fmt: skip


class ListDecodableMean(_ListDecoder):
    """A short list of points, one of which is near the mean of a share `beta` of the samples.

    The inliers have a covariance of at most sigma²·I, and the other samples may be anything.
    Groups far from each other are solved apart. Each is projected on its principal components,
    where `RobustMeanSDP` is solved and rounded. Polishing then re-centres in the full space. The
    degree is far below what the paper's theorems need, so nothing is guaranteed.

    Parameters
    ----------
    beta : the least share of inliers.
    sigma : their largest deviation in any direction. By default, that of the tightest cluster.
    n_components : by default those that stand out from noise, up to 1/beta and up to 7.
    degree_in : the degree in the mean, by default 2.
    max_samples : the SDP sees at most this many samples, by default 500 or 50/beta.
    slack, rounding, polish, random_state, time_limit : as in `ListDecodableRegression`.

    Attributes
    ----------
    candidates_ : one row for each mean, tightest cluster first.
    inliers_ : for each mean, which samples it explains.
    raw_candidates_ : the list before polishing.
    votes_, weights_ : each sample's Ẽ[mu | wᵢ = 1] and Ẽ[wᵢ], from its own group's solve.
    pseudoexpectation_ : the largest group's, over `w[i]` and `mu[k]`.
    trace_ : the rounding's steps, on the components and in units of the group's deviation.
    degree_in_, sigma_ : the values used.
    """

    def __init__(
        self,
        beta: float = 0.5,
        sigma: float | None = None,
        *,
        n_components: int | None = None,
        degree_in: int | None = None,
        slack: float | None = None,
        rounding: str = "votes",
        polish: bool = True,
        max_samples: int | None = None,
        random_state: Any = 0,
        time_limit: float | None = None,
    ) -> None:
        self.beta, self.sigma, self.n_components = beta, sigma, n_components
        self.degree_in, self.slack, self.rounding, self.polish = degree_in, slack, rounding, polish
        self.max_samples, self.random_state, self.time_limit = max_samples, random_state, time_limit

    def fit(self, X: object, y: object = None, *, progress: Progress = None) -> Self:
        """Raises `Infeasible`, with the likely cause, if no cluster is found."""
        samples = inputs.table("X", X)
        _optional(inputs.positive, "sigma", self.sigma)
        k = _optional(whole, "n_components", self.n_components)
        found = self._decode("mean", X, (samples, self._settings(len(samples), 2), k), progress)
        self.candidates_, self.raw_candidates_, self.votes_ = (
            found.candidates,
            found.raw,
            found.votes,
        )
        return self

    def predict(self, X: object) -> Integers:
        """The nearest candidate to each sample."""
        return np.asarray(cdist(self._features(X), self.candidates_).argmin(axis=1))


def _optional(check: Callable[..., Any], name: str, value: object, *more: object) -> Any:
    return None if value is None else check(name, value, *more)
