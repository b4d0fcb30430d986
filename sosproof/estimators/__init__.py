"""Estimators with scikit-learn's conventions, and the algorithms under them.

Names load on first use: checking a certificate needs neither scikit-learn nor NumPy.
"""

from sosproof._lazy import lazy_names
from sosproof.estimators import means

_MODULES = {
    "means": tuple(means.__all__),
    "auditing.api": ("Audit", "audit"),
    "decoding.estimators": ("ListDecodableMean", "ListDecodableRegression"),
    "decoding.certified_means.api": ("CertifiedMeans", "certify_means"),
    "decoding.programs": ("RobustMeanSDP", "RobustRegressionSDP"),
    "decoding.rounding": (
        "extract_list",
        "list_decode_mean",
        "list_decode_regression",
        "mean_preprocessing",
        "round_by_conditioning",
        "round_tree",
        "votes",
    ),
    "decoding.conditioning": ("selection_probabilities",),
    "decoding.certify": ("IncompleteList", "certify_list"),
}

__all__ = sorted(name for names in _MODULES.values() for name in names)
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
