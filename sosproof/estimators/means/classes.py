"""The estimators in scikit-learn's form. Each one's parameters are its function's keywords."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sosproof.errors import InputError
from sosproof.estimators import means
from sosproof.estimators.inputs import Seed
from sosproof.estimators.means.privacy.public import private_rows, rectangular


class _Mean(BaseEstimator):  # type: ignore[misc]
    """`fit` keeps each field of the function's result, under its name with an underscore."""

    _function: ClassVar[str]
    location_: Any

    def __init_subclass__(cls, function: str = "") -> None:
        super().__init_subclass__()
        if function:
            cls._function = function
            dataclass(cls, eq=False, repr=False)  # its `__init__` only stores, as is required

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        function: Callable[..., Any] = getattr(means, self._function)
        try:
            with np.errstate(all="ignore"):  # its test for infinities adds up the whole table
                rows = self._rows(X)
        except ValueError as error:
            raise InputError(str(error).partition(f"\n{type(self).__name__} does not")[0]) from None
        for name, value in means.fields(function(rows, **self.get_params())).items():
            setattr(self, f"{name}_", value)
        return self

    def _rows(self, X: ArrayLike) -> object:
        rows = validate_data(self, X, dtype=np.float64)
        # scikit-learn drops a mask and the columns' names, and rounds what a certificate must not.
        is_lossy = np.ma.is_masked(X) or hasattr(X, "columns") or getattr(self, "certify", False)
        return X if is_lossy else rows


class _PrivateMean(_Mean):
    """It keeps `location_`, and the number and names of the columns, which are public."""

    def _rows(self, X: ArrayLike) -> object:
        rows = private_rows(X := rectangular(X))
        if np.ndim(X) == 1:
            # scikit-learn's own message would print the data.
            raise InputError("X must have rows and columns. Reshape your data with reshape(-1, 1)")
        validate_data(self, X if hasattr(X, "columns") else rows, skip_check_array=True)
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Median(_Mean, function="median"):
    """The median of each column.

    Attributes
    ----------
    location_
        The result of `median`, which describes the method.
    """


class GeometricMedian(_Mean, function="geometric_median"):
    """The point with the least sum of distances to the rows.

    Attributes
    ----------
    location_
        The result of `geometric_median`, which describes the method.
    """


class TukeyMedian(_Mean, function="tukey_median"):
    """A point of greatest Tukey depth. Above two columns it is approximate.

    Attributes
    ----------
    location_, depth_, exact_
        The result of `tukey_median`, which describes the parameters.
    """

    random_state: Seed = 0


class FilteredMean(_Mean, function="filtered_mean"):
    """The filter for Gaussian rows, of which up to the fraction `contamination` are bad.

    Attributes
    ----------
    location_, weights_, support_, converged_, model_, rounds_, certificate_
        The result of `filtered_mean`, which describes the parameters.
    """

    contamination: float = 0.1
    sigma: float | None = None
    certify: bool = False


class BoundedCovarianceMean(_Mean, function="bounded_covariance_mean"):
    """The filter for good rows of any law that has a covariance.

    Attributes
    ----------
    location_, weights_, support_, converged_, model_, rounds_, certificate_
        The result of `bounded_covariance_mean`, which describes the parameters.
    """

    contamination: float = 0.1
    sigma: float | None = None
    certify: bool = False


class RobustCovariance(_Mean, function="robust_covariance"):
    """The mean and the covariance of contaminated Gaussian rows, for n far above d².

    Attributes
    ----------
    location_, covariance_, support_, converged_
        The result of `robust_covariance`, which describes the parameters.
    """

    contamination: float = 0.1
    random_state: Seed = 0


class SumOfSquaresMean(_Mean, function="sos_mean"):
    """Ẽ[μ] over the subsets of bounded covariance, for a few dozen rows.

    Attributes
    ----------
    location_, weights_
        The result of `sos_mean`, which describes the parameters.
    """

    contamination: float = 0.1
    sigma: float | None = None
    degree: int = 2
    time_limit: float | None = None


class MedianOfMeans(_Mean, function="median_of_means"):
    """The `geometric`, `simple` or `coordinatewise` median of the means of random buckets.

    Attributes
    ----------
    location_
        The result of `median_of_means`, which describes the parameters.
    """

    median: str = "geometric"
    buckets: int | None = None
    failure_probability: float = 0.01
    contamination: float = 0.0
    random_state: Seed = 0


class DescentMean(_Mean, function="descent_mean"):
    """A certifiable combinatorial centre of the bucket means, found by descent on SDP-CC.

    Attributes
    ----------
    location_, radius_, n_buckets_, certificate_
        The result of `descent_mean`, which describes the parameters.
    """

    buckets: int | None = None
    failure_probability: float = 0.01
    contamination: float = 0.0
    rounds: int = 20
    start: ArrayLike | None = None
    certify: bool = False
    random_state: Seed = 0


class ClippedMean(_PrivateMean, function="clipped_mean"):
    """An (epsilon, delta)-private mean: with Laplace noise if delta is 0, and else Gaussian.

    Attributes
    ----------
    location_
        The result of `clipped_mean`, which describes the parameters.
    """

    epsilon: float = 1.0
    delta: float = 0.0
    radius: float | None = None
    sigma: float | None = None
    centre: ArrayLike = 0.0
    rounds: int | None = None
    clip: float | None = None


class CoverMean(_PrivateMean, function="cover_mean"):
    """An epsilon-private mean of a few columns, chosen from a grid.

    Attributes
    ----------
    location_
        The result of `cover_mean`, which describes the parameters.
    """

    epsilon: float = 1.0
    radius: float | None = None
    sigma: float | None = None
    centre: ArrayLike = 0.0
    buckets: int | None = None


class HKMMean(_PrivateMean, function="hkm_mean"):
    """The epsilon-private descent of Hopkins, Kamath and Majid.

    Attributes
    ----------
    location_
        The result of `hkm_mean`, which describes the parameters.
    """

    epsilon: float = 1.0
    radius: float | None = None
    sigma: float | None = None
    centre: ArrayLike = 0.0
    buckets: int | None = None
    rounds: int | None = None


class PrivateMedian(_PrivateMean, function="private_median"):
    """An epsilon-private median of each column, by inverse sensitivity.

    Attributes
    ----------
    location_
        The result of `private_median`, which describes the parameters.
    """

    epsilon: float = 1.0
    radius: float | None = None
    centre: ArrayLike = 0.0
    resolution: float | None = None
