"""Iterative refinement beyond double precision.

A solver sees eigenvalues down to about 1e-10. In the basis in which its answer is the identity,
the small ones are of unit size, and it can see as far again. Only the change of basis needs exact
arithmetic.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from scipy import sparse
from scipy.linalg import solve_triangular

from sosproof._arrays import Floats
from sosproof.core.algebra import Monomial, Polynomial, total
from sosproof.core.algebra.data import floats
from sosproof.exact import linear
from sosproof.sdp import places, triangle
from sosproof.sos.module import QuadraticModule

MAGNIFICATION = 1e7
MAX_CELLS = 150_000
BITS = 60


@dataclass(frozen=True, eq=False, kw_only=True)
class RefinedModule(QuadraticModule):
    """A module whose coefficients are exact combinations of its base's, and well conditioned."""

    exact: fmpq_mat  # `matrix` itself
    base_rows: Mapping[Monomial, list[fmpq]]  # each monomial's coefficients in the base
    mixing: fmpq_mat  # from those to ours
    changes: tuple[Floats, ...]  # each block's basis, in terms of the base's

    def coefficients(self, polynomials: Sequence[Polynomial]) -> Floats:
        rows = _coefficients(list(map(self.rewrite, polynomials)), self.base_rows)
        return floats(rows * self.mixing).T

    def null_spaces(self, vectors: list[Floats]) -> list[Floats]:
        """Orthonormal null vectors in the base's terms, from those in ours."""
        null_spaces = []
        for space, change in zip(vectors, self.changes, strict=True):
            rank = len(space) - space.shape[1]
            image = change.T @ np.linalg.qr(space, mode="complete")[0][:, space.shape[1] :]
            null_spaces.append(np.linalg.qr(image, mode="complete")[0][:, rank:])
        return null_spaces


def refined(module: QuadraticModule, grams: Floats) -> RefinedModule | None:
    """Magnify the directions in which the Gram matrices are nearly singular."""
    if module.orbits or not 0 < np.prod(module.matrix.shape) <= MAX_CELLS:
        return None
    try:
        start = module if isinstance(module, RefinedModule) else _exact(module)
    except ZeroDivisionError:
        return None
    spectra = [np.linalg.eigh(block) for block in module.map.unpack(grams)]
    floor = max(np.abs(w).max() for w, _ in spectra) / MAGNIFICATION
    steps = [(v * np.sqrt(np.maximum(w, floor))).T for w, v in spectra]
    rows, blocks, old = [], [], start.exact.tolist()
    for block, step, (side, span) in zip(start.blocks, steps, start.map.spans(), strict=True):
        change = _dyadic(step)
        rows += _congruent(change, [old[span.start + k] for k in places(side).ravel()])
        basis = (total(map(Polynomial.__mul__, block.basis, row)) for row in change.tolist())
        blocks.append(replace(block, basis=tuple(basis), origin=None))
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


def _exact(module: QuadraticModule) -> RefinedModule:
    width = len(module.standard)
    identity = _dyadic(np.eye(width))
    columns = list(map(module.exact_moments, identity.tolist()))
    base_rows = {m: [column[m] for column in columns] for m in columns[0]}
    entries = [
        module.rewrite(block.entry(i, j))
        for block in module.blocks
        for i, j in zip(*triangle(len(block.basis)), strict=True)
    ]
    return RefinedModule(
        **{field.name: getattr(module, field.name) for field in fields(QuadraticModule)},
        exact=_coefficients(entries, base_rows),
        base_rows=base_rows,
        mixing=identity,
        changes=tuple(np.eye(side) for side in module.sides),
    )


def _coefficients(polynomials: list[Polynomial], rows: Mapping[Monomial, list[fmpq]]) -> fmpq_mat:
    return linear.coefficients([p.terms for p in polynomials], rows) * fmpq_mat([*rows.values()])


def _congruent(change: fmpq_mat, rows: list[list[fmpq]]) -> list[list[fmpq]]:
    """The packed T·F·Tᵀ for each column F of `rows`, which hold whole square matrices."""
    side, width = change.nrows(), len(rows[0])
    table = np.array(rows, dtype=object).reshape(side, side, width)
    for _ in range(2):
        product = change * fmpq_mat(side, side * width, table.ravel().tolist())
        table = np.array(product.entries(), dtype=object).reshape(table.shape).transpose(1, 0, 2)
    return list(table[*triangle(side)].tolist())


def _dyadic(matrix: Floats) -> fmpq_mat:
    shift = BITS - int(np.frexp(np.abs(matrix).max())[1])
    whole = np.rint(np.ldexp(matrix, shift)).astype(np.int64)
    return fmpq_mat(fmpz_mat(whole.tolist())) * fmpq(2) ** -shift
