"""Refinement beyond double precision.

A solver sees eigenvalues down to about 1e-10. In the basis in which its answer is the identity,
the small ones are of unit size, and it can see as far again. Only the change of basis needs exact
arithmetic.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from scipy import sparse
from scipy.linalg import solve_triangular

from sosproof.algebra import Monomial, Polynomial, total
from sosproof.algebra.data import floats
from sosproof.compiler import Program
from sosproof.rounding.normal_form import functionals
from sosproof.sdp import Floats, triangle, unpack
from sosproof.sdp.problem import places, spans

MAGNIFICATION = 1e7
MAX_CELLS = 150_000
BITS = 60


@dataclass(frozen=True, eq=False)
class Zoom(Program):
    """A program whose coefficients are exact combinations of its base's, and well conditioned."""

    exact: fmpq_mat  # `matrix` itself
    base_rows: Mapping[Monomial, list[fmpq]]  # each monomial's coefficients in the base
    mixing: fmpq_mat  # from those to ours
    changes: tuple[Floats, ...]  # each block's basis, in terms of the base's

    def vector(self, p: Polynomial) -> Floats:
        row = _coefficients([self.reduce(p)], self.base_rows, len(self.standard))
        return floats(row * self.mixing).ravel()

    def kernels(self, vectors: list[Floats]) -> list[Floats]:
        """Orthonormal kernel vectors in the base's terms, from those in ours."""
        kernels = []
        for kernel, change in zip(vectors, self.changes, strict=True):
            rank = len(kernel) - kernel.shape[1]
            image = change.T @ np.linalg.qr(kernel, mode="complete")[0][:, kernel.shape[1] :]
            kernels.append(np.linalg.qr(image, mode="complete")[0][:, rank:])
        return kernels


def zoom(program: Program, grams: Floats) -> Zoom | None:
    """Magnify the directions in which the Gram matrices are nearly singular."""
    if not 0 < np.prod(program.matrix.shape) <= MAX_CELLS:
        return None
    try:
        start = program if isinstance(program, Zoom) else _exact(program)
    except ZeroDivisionError:
        return None
    spectra = [np.linalg.eigh(block) for block in unpack(grams, program.sides)]
    floor = max(np.abs(w).max() for w, _ in spectra) / MAGNIFICATION
    steps = [(v * np.sqrt(np.maximum(w, floor))).T for w, v in spectra]
    rows, blocks, old = [], [], start.exact.tolist()
    for block, step, (side, span) in zip(start.blocks, steps, spans(start.sides), strict=True):
        change = _dyadic(step)
        rows += _congruent(change, [old[span.start + k] for k in places(side).ravel()])
        basis = (total(map(Polynomial.__mul__, block.basis, row)) for row in change.tolist())
        blocks.append(replace(block, basis=tuple(basis)))
    exact = fmpq_mat(rows)
    upper = np.linalg.qr(floats(exact), mode="r")
    if not np.abs(np.diag(upper)).min() > 1e-300:
        return None
    mixing = _dyadic(solve_triangular(upper, np.eye(len(upper))))
    exact *= mixing
    return replace(
        start,
        blocks=tuple(blocks),
        matrix=sparse.csr_array(floats(exact)),
        exact=exact,
        mixing=start.mixing * mixing,
        changes=tuple(step @ change for step, change in zip(steps, start.changes, strict=True)),
    )


def _exact(program: Program) -> Zoom:
    width = len(program.standard)
    identity = _dyadic(np.eye(width))
    base_rows = functionals(program, identity)
    entries = [
        program.reduce(block.entry(i, j))
        for block in program.blocks
        for i, j in zip(*triangle(len(block.basis)), strict=True)
    ]
    return Zoom(
        **{field.name: getattr(program, field.name) for field in fields(Program)},
        exact=_coefficients(entries, base_rows, width),
        base_rows=base_rows,
        mixing=identity,
        changes=tuple(np.eye(side) for side in program.sides),
    )


def _coefficients(
    polynomials: list[Polynomial], rows: Mapping[Monomial, list[fmpq]], width: int
) -> fmpq_mat:
    place = {m: k for k, m in enumerate(rows)}
    matrix = fmpq_mat(len(polynomials), len(place))
    for i, p in enumerate(polynomials):
        for m in p.terms.keys() & place.keys():
            matrix[i, place[m]] = p.terms[m]
    return matrix * fmpq_mat(len(place), width, [c for row in rows.values() for c in row])


def _congruent(change: fmpq_mat, rows: list[list[fmpq]]) -> list[list[fmpq]]:
    """The packed T·F·Tᵀ for each column F of `rows`, which hold whole square matrices."""
    side, width = change.nrows(), len(rows[0])
    table = np.array(rows, dtype=object).reshape(side, side, width)
    for _ in range(2):
        product = change * fmpq_mat(side, side * width, table.ravel().tolist())
        table = np.array(product.entries(), dtype=object).reshape(table.shape).transpose(1, 0, 2)
    return list(table[triangle(side)].tolist())


def _dyadic(matrix: Floats) -> fmpq_mat:
    shift = BITS - int(np.frexp(np.abs(matrix).max())[1])
    whole = np.rint(np.ldexp(matrix, shift)).astype(np.int64)
    return fmpq_mat(fmpz_mat(whole.tolist())) * fmpq(2) ** -shift
