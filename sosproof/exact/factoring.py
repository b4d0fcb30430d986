"""Exact sums of squares from Gram matrices."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from sosproof.core.algebra import Polynomial, total
from sosproof.core.kernel import Gram, Squares

EXPLICIT_SIDE = 8  # up to here, squares stay short even with large denominators

Matrix = list[list[fmpq]]


def ldl(basis: Sequence[Polynomial], gram: Matrix) -> Squares | None:
    """Complete squares one by one, highest monomial first. None if that meets a negative."""
    squares = []
    for k in reversed(range(len(basis))):
        row, pivot = gram[k][: k + 1], gram[k][k]
        if pivot < 0 or (not pivot and any(row)):
            return None
        if pivot:
            ratios = [entry / pivot for entry in row]
            squares.append((pivot, total(c * z for c, z in zip(ratios, basis, strict=False) if c)))
            for i in range(k):
                if row[i]:
                    gram[i] = [
                        a - row[i] * b for a, b in zip(gram[i][: i + 1], ratios, strict=False)
                    ]
    return Squares(tuple(squares))


def dyadic_factor(
    basis: Sequence[Polynomial], gram: NDArray[np.float64], slack: fmpq, bits: int
) -> Gram:
    """gram ≈ FᵀF / 4^bits + slack·I. The slack is there to absorb the exact correction."""
    side = len(basis)
    # Factoring in reverse order gives rows that end in zeros, which the format leaves out.
    lower = np.linalg.cholesky((gram - float(slack) * np.eye(side))[::-1, ::-1])
    rows = np.rint(np.ldexp(lower.T[::-1, ::-1], bits)).tolist()
    factor = tuple(tuple(map(int, row[: i + 1])) for i, row in enumerate(rows))
    return Gram(tuple(basis), fmpq(4) ** -bits, factor, tuple((i, i, slack) for i in range(side)))


def with_remainder(near: Gram, matrix: fmpq_mat, unit: fmpq) -> Gram:
    """A rounded factor of matrix/unit, with the remainder that makes it equal the matrix."""
    side, scale = len(near.basis), near.scale * unit
    factor = fmpz_mat([row + (0,) * (side - len(row)) for row in near.factor])
    rest = (matrix - fmpq_mat(factor.transpose() * factor) * scale).tolist()
    remainder = ((i, j, row[j]) for i, row in enumerate(rest) for j in range(i, side) if row[j])
    return Gram(near.basis, scale, near.factor, tuple(remainder))
