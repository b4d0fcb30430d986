"""Irreducible factors over the rationals."""

from sosproof.core.algebra.polynomial import Polynomial
from sosproof.core.algebra.terms import FLINT_VARIABLES, from_flint, to_flint

MAX_TERMS, MAX_DEGREE = 2_000, 40


def factors(p: Polynomial) -> list[Polynomial]:
    """The distinct irreducible factors. A polynomial too large to factor is returned whole."""
    order = sorted(p.variables)
    large = len(order) > FLINT_VARIABLES or len(p.terms) > MAX_TERMS or p.degree > MAX_DEGREE
    if large or not order:
        return [p]
    return [Polynomial(from_flint(f, order)) for f, _ in to_flint(p.terms, order).factor()[1]]
