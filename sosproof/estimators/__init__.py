"""Estimators with scikit-learn's conventions, and the algorithms under them.

Names load on first use: checking a certificate needs neither scikit-learn nor NumPy.
"""

from importlib import import_module
from typing import Any

from sosproof.estimators import means

_MODULES = {
    "means": tuple(means.__all__),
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
