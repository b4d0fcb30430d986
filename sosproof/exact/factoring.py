"""Exact sums of squares from Gram matrices."""

from collections.abc import Sequence
from math import ceil, floor

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, total
from sosproof.core.algebra.numbers import log2
from sosproof.core.kernel import Gram, Squares, SumOfSquares
from sosproof.exact.linear import echelon
from sosproof.exact.matrices import scaled_floats

EXPLICIT_SIDE = 8  # up to here, squares stay short even with large denominators
LDL_SIDE = 40  # beyond it, LDLᵀ is slow
SINGULAR = 1e-12  # times the side: an eigenvalue of a balanced matrix that may be zero

Matrix = list[list[fmpq]]


def sum_of_squares(basis: Sequence[Polynomial], matrix: fmpq_mat) -> SumOfSquares | None:
    """zᵀAz as squares, or None if A is not semidefinite.

    A large A gets a rounded Cholesky factor with an exact remainder, since LDLᵀ would make the
    numbers long.
    """
    if len(basis) > EXPLICIT_SIDE:
        diagonal = (matrix[i, i] for i in range(len(basis)))
        units = [fmpq(2) ** round(log2(x) / 2) if x else fmpq(1) for x in diagonal]
        rows = zip(matrix.tolist(), units, strict=True)
        balanced = fmpq_mat([[x / (a * b) for x, b in zip(r, units, strict=True)] for r, a in rows])
        floats, unit = scaled_floats(balanced)
        margin = np.linalg.eigvalsh(floats)[0]
        if margin > 1e-14 * len(basis):
            scaled = [z * size for z, size in zip(basis, units, strict=True)]
            slack = fmpq(2) ** floor(np.log2(margin) - 1)
            bits = ceil(np.log2(len(basis) ** 2 / margin)) + 2
            gram = with_remainder(dyadic_factor(scaled, floats, slack, bits), balanced, unit)
            if min(gram.excess()) >= 0:
                return gram
        if margin < -SINGULAR * len(basis):
            return None
        if len(basis) > LDL_SIDE and len(pivots := echelon(matrix)) < len(basis):
            # A = CᵀBC, for the echelon form C and the definite B at its pivots.
            forms = [
                total(c * z for c, z in zip(r, basis, strict=True) if c) for r in pivots.values()
            ]
            return sum_of_squares(forms, fmpq_mat([[matrix[i, j] for j in pivots] for i in pivots]))
    return ldl(basis, matrix.tolist())


def ldl(basis: Sequence[Polynomial], gram: Matrix) -> Squares | None:
    """The exact LDLᵀ factorisation, highest monomial first. None if the matrix is indefinite."""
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


def dyadic_factor(basis: Sequence[Polynomial], gram: Floats, slack: fmpq, bits: int) -> Gram:
    """A rounded Cholesky factor: gram ≈ FᵀF / 4^bits + slack·I. The slack absorbs the error."""
    return dyadic_factors([basis], gram[None], slack, bits)[0]


def dyadic_factors(
    bases: Sequence[Sequence[Polynomial]], grams: Floats, slack: fmpq, bits: int
) -> list[Gram]:
    """Of several matrices of one side."""
    side = grams.shape[1]
    # Factoring in reverse order gives rows that end in zeros, which the format leaves out.
    lower = np.linalg.cholesky((grams - float(slack) * np.eye(side))[:, ::-1, ::-1])
    entries = np.rint(np.ldexp(lower.mT[:, ::-1, ::-1], bits))[:, np.tri(side, dtype=bool)]
    rows = [slice(i * (i + 1) // 2, (i + 1) * (i + 2) // 2) for i in range(side)]
    scale, remainder = fmpq(4) ** -bits, tuple((i, i, slack) for i in range(side))
    return [
        Gram(tuple(basis), scale, tuple(map(tuple(map(int, own)).__getitem__, rows)), remainder)
        for basis, own in zip(bases, entries.tolist(), strict=True)
    ]


def with_remainder(near: Gram, matrix: fmpq_mat, unit: fmpq) -> Gram:
    """A rounded factor of matrix/unit, with the remainder that makes it equal the matrix."""
    side, scale = len(near.basis), near.scale * unit
    rest = (matrix - fmpq_mat(near.product()) * scale).tolist()
    remainder = ((i, j, row[j]) for i, row in enumerate(rest) for j in range(i, side) if row[j])
    return Gram(near.basis, scale, near.factor, tuple(remainder))
