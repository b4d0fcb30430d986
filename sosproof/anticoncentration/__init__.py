"""Certificates of anticoncentration and of concentration, for a law or for a sample.

The definitions are those of Raghavendra and Yau, arXiv:1905.04660, sections 8 and 9.
"""

from typing import TYPE_CHECKING

from sosproof._lazy import lazy_names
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

# Samples need NumPy, which checking an Iη does not.
__getattr__, __dir__ = lazy_names(__name__, {"samples": __all__})
