"""Estimators with scikit-learn's conventions, and the algorithms under them.

Names load on first use: checking a certificate needs neither scikit-learn nor NumPy.
"""

from importlib import import_module
from typing import Any

from sosproof.estimators import means

_MODULES = {
    "means": tuple(means.__all__),
    "decoding.estimators": ("ListDecodableMean", "ListDecodableRegression"),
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


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
