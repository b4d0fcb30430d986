"""Sums of squares from exact symmetric matrices."""

from collections.abc import Sequence
from math import ceil, floor, log2

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.data import exact_table
from sosproof.core.algebra.numbers import log2 as exact_log2
from sosproof.core.kernel import Gram, SumOfSquares
from sosproof.errors import InputError
from sosproof.exact.factoring import dyadic_factor, ldl, with_remainder
from sosproof.sdp import Floats

EXPLICIT_SIDE = 8


def symmetric(name: str, matrix: object, side: int | None = None) -> fmpq_mat:
    """Read a symmetric matrix. Mirror entries that differ by float rounding alone are averaged."""
    table = exact_table(name, matrix, side, side)
    if table.shape != table.T.shape:
        raise InputError(f"{name} must be square, but its shape is {table.shape}")
    if np.abs(table - table.T).max() * 10**14 > np.abs(table).max():
        raise InputError(f"{name} must be symmetric")
    return fmpq_mat(((table + table.T) / 2).tolist())


def scaled_floats(matrix: fmpq_mat) -> tuple[Floats, fmpq]:
    """The matrix over a power of 4 near its largest entry, and that power."""
    largest = max(map(abs, matrix.entries()))
    unit = fmpq(4) ** ceil(exact_log2(largest) / 2) if largest else fmpq(1)
    return np.array((matrix / unit).tolist(), dtype=float), unit


def shifted(matrix: fmpq_mat, shift: fmpq) -> fmpq_mat:
    """A + shift·I."""
    rows = enumerate(matrix.tolist())
    return fmpq_mat([[*row[:i], row[i] + shift, *row[i + 1 :]] for i, row in rows])


def sum_of_squares(
    basis: Sequence[Polynomial], matrix: fmpq_mat, *, definite: bool = False
) -> SumOfSquares | None:
    """zᵀAz, or None if A is not semidefinite. Asking for a clearly `definite` A is quicker."""
    if len(basis) > EXPLICIT_SIDE:  # exact elimination would make the numbers long
        diagonal = (matrix[i, i] for i in range(len(basis)))
        units = [fmpq(2) ** round(exact_log2(x) / 2) if x else fmpq(1) for x in diagonal]
        rows = zip(matrix.tolist(), units, strict=True)
        even = fmpq_mat([[x / (a * b) for x, b in zip(r, units, strict=True)] for r, a in rows])
        floats, unit = scaled_floats(even)
        margin = np.linalg.eigvalsh(floats)[0]
        if margin > 1e-14 * len(basis):
            scaled = [z * size for z, size in zip(basis, units, strict=True)]
            if gram := _factored(scaled, even, floats, unit, margin):
                return gram
        if definite or margin < -1e-12 * len(basis):
            return None
    return ldl(basis, matrix.tolist())


def _factored(
    basis: list[Polynomial], matrix: fmpq_mat, floats: Floats, unit: fmpq, margin: float
) -> Gram | None:
    """A rounded Cholesky factor, and the exact remainder."""
    bits = ceil(log2(len(basis) ** 2 / margin)) + 2
    near = dyadic_factor(basis, floats, fmpq(2) ** floor(log2(margin) - 1), bits)
    gram = with_remainder(near, matrix, unit)
    return gram if min(gram.excess()) >= 0 else None
