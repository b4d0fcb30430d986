"""Exact matrices: from a user's input, to floating point, and their determinants."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, total
from sosproof.core.algebra.data import Rationals, exact_table, floats
from sosproof.core.algebra.numbers import binary, log2
from sosproof.errors import InputError


def symmetric(name: str, matrix: object, side: int | None = None) -> fmpq_mat:
    """Read a symmetric matrix. Mirror entries that differ by float rounding alone are averaged."""
    table = exact_table(name, matrix, side, side)
    if table.shape != table.T.shape:
        raise InputError(f"{name} must be square, but its shape is {table.shape}")
    if np.abs(table - table.T).max() * 10**14 > np.abs(table).max():
        raise InputError(f"{name} must be symmetric")
    return fmpq_mat(((table + table.T) / 2).tolist())


def scaled_floats(matrix: fmpq_mat) -> tuple[Floats, fmpq]:
    """The matrix divided by a power of 4 near its largest entry, and that power."""
    largest = max(map(abs, matrix.entries()))
    unit = fmpq(4) ** ceil(log2(largest) / 2) if largest else fmpq(1)
    return floats(matrix / unit), unit


def exactly(values: Floats) -> Rationals:
    """The binary fractions that these floats are."""
    return np.asarray(np.frompyfunc(binary, 1, 1)(values))


def determinant(rows: Sequence[Sequence[Polynomial]]) -> Polynomial:
    """By Laplace's expansion, which suits only a small matrix."""
    if len(rows) == 1:
        return rows[0][0]
    return total(
        (-1) ** j * p * determinant([[*row[:j], *row[j + 1 :]] for row in rows[1:]])
        for j, p in enumerate(rows[0])
        if p
    )
