"""Figures, with the `plot` extra. Each function draws on `ax`, or on new axes, and returns them."""

from sosproof.plots.audits import audit
from sosproof.plots.estimates import decoded, filter_rounds, variance, votes
from sosproof.plots.proofs import bounds, constants, indicator, moment_matrix, spectrum

__all__ = [
    "audit", "bounds", "constants", "decoded", "filter_rounds", "indicator", "moment_matrix",
    "spectrum", "variance", "votes",
]  # fmt: skip
