"""From floating-point solutions to exact certificates. Nothing here is trusted."""

from sosproof.rounding.bounds import lower_bound
from sosproof.rounding.exact import Rounder, Target
from sosproof.rounding.moments import separating_moments
from sosproof.rounding.search import GramSearch

__all__ = ["GramSearch", "Rounder", "Target", "lower_bound", "separating_moments"]
