"""Rational symmetric matrices."""

from collections.abc import Sequence

from flint import fmpq_mat

from sosproof.algebra.polynomial import Polynomial, collect
from sosproof.algebra.terms import degree, require_room
from sosproof.errors import TooLarge

MAX_SIDE = 3_000


def is_semidefinite(matrix: fmpq_mat) -> bool:
    """Whether a symmetric matrix has no negative eigenvalue.

    det(tI + A) has real roots, so none is positive just when no coefficient is negative.
    """
    return all(c >= 0 for c in (-matrix).charpoly().coeffs())


def quadratic_form(z: Sequence[Polynomial], matrix: fmpq_mat) -> Polynomial:
    """zᵀAz, expanded with one product of monomials for each pair of them."""
    column = {m: j for j, m in enumerate(dict.fromkeys(m for p in z for m in p.terms))}
    if len(column) > MAX_SIDE:
        raise TooLarge(f"a quadratic form is past the limit of {MAX_SIDE:,} monomials")
    require_room(len(column) ** 2 // 16, 2 * max((degree(p.terms) for p in z), default=0))
    change = fmpq_mat(len(z), len(column))
    for i, p in enumerate(z):
        for monomial, c in p.terms.items():
            change[i, column[monomial]] = c
    single = change.transpose() * matrix * change
    double, monomials = single * 2, list(column)
    return collect(
        (tuple(sorted(a + b)), (single if i == j else double)[i, j])
        for i, a in enumerate(monomials)
        for j, b in enumerate(monomials[: i + 1])
    )
