"""Exact tests on rational matrices."""

from flint import fmpq_mat


def is_semidefinite(matrix: fmpq_mat) -> bool:
    """Whether a symmetric matrix has no negative eigenvalue.

    det(tI + A) has real roots, so none is positive just when no coefficient is negative.
    """
    return all(c >= 0 for c in (-matrix).charpoly().coeffs())
