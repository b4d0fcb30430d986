"""Robust, heavy-tailed and private means (Kamath's survey, arXiv:2412.02670).

Each name loads on first use: the functions need no scikit-learn, and only the private ones OpenDP.
"""

from dataclasses import is_dataclass
from typing import Any

from sosproof._lazy import lazy_names

_MODULES = {
    "contamination.medians": ("median", "geometric_median"),
    "contamination.tukey": ("tukey_median", "tukey_depth"),
    "contamination.filters": ("filtered_mean", "bounded_covariance_mean", "NotConverged"),
    "contamination.covariance": ("robust_covariance",),
    "contamination.textbook": ("sos_mean", "mean_system"),
    "centres.spectral": ("spectral_radius",),
    "centres.combinatorial": ("qp_cc", "qp_cc_system", "sdp_cc", "sdp_cc_compiled"),
    "heavy_tails.buckets": ("bucket_means",),
    "heavy_tails.median_of_means": ("median_of_means",),
    "heavy_tails.descent": ("descent_mean",),
    "privacy.clipped": ("clipped_mean",),
    "privacy.cover": ("cover_mean",),
    "privacy.hkm": ("hkm_mean",),
    "privacy.inverse": ("private_median", "inverse_sensitivity", "brute_force_length"),
    "classes": (
        "Median", "GeometricMedian", "TukeyMedian", "FilteredMean", "BoundedCovarianceMean",
        "RobustCovariance", "SumOfSquaresMean", "MedianOfMeans", "DescentMean", "ClippedMean",
        "CoverMean", "HKMMean", "PrivateMedian",
    ),
}  # fmt: skip

__all__ = [name for names in _MODULES.values() for name in names]
__getattr__, __dir__ = lazy_names(__name__, _MODULES)


def fields(result: object) -> dict[str, Any]:
    """The fields of an estimator's result. A bare array is its `location`."""
    return dict(vars(result)) if is_dataclass(result) else {"location": result}
