"""Certificates of anticoncentration and of concentration, for a law or for a sample.

The definitions are those of Raghavendra and Yau, arXiv:1905.04660, sections 8 and 9.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sosproof.anticoncentration.indicator import Check, Indicator, Rejected, check, polynomial

if TYPE_CHECKING:
    from sosproof.anticoncentration.samples import (
        MomentBound,
        SampleBound,
        certify_moments,
        certify_sample,
    )

__all__ = [
    "Check", "Indicator", "MomentBound", "Rejected", "SampleBound", "certify_moments",
    "certify_sample", "check", "polynomial",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Samples need NumPy, which checking an Iη does not.
    if name in __all__:
        return getattr(import_module(f"{__name__}.samples"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
