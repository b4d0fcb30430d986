"""Solves [[H, Bᵀ], [B, 0]], for the Schur complement H and the equations B.

The body of H is eliminated first. That leaves a dense system in the core and the equations.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from sosproof._arrays import Floats, Integers
from sosproof.sdp.interior.schur import Piece
from sosproof.sdp.interior.structure import Structure

# Relative increases of the diagonal, tried in turn. The caller's refinement undoes them.
RIDGES = (1e-15, 1e-13, 1e-11, 1e-9, 1e-6)
TINY = 1e-30
BAND = 10  # how many times its nonzeros a band may hold
SLAB = 100_000  # the numbers of the border that are dense at one time

Solver = Callable[[Floats], Floats]


class Cells(NamedTuple):
    at: Integers  # among the values of all the pieces
    rows: Integers
    columns: Integers


class Factor:
    """The variables are in the structure's order. `equations` is Bᵀ, as its body and its core."""

    def __init__(
        self, layout: "Layout", metric: list[Floats], equations: tuple[sparse.csr_array, Floats]
    ) -> None:
        structure = layout.structure
        self.body, self.hubs, self.core = structure.body, structure.hubs, structure.core
        kind = _Sparse if self.body and not structure.leaves else _Leaves
        self.inner = kind(layout, metric)
        self.whole: Solver | None = None  # if there is only a body, or only a core
        if not structure.border and not (self.body and self.core):
            self.whole = self.inner.solve if self.body else _cholesky(self.inner.core)
            return
        self.edge, rest = equations[0], equations[1].T
        system = np.block([[self.inner.core, rest.T], [rest, np.zeros((len(rest),) * 2)]])
        met = np.r_[: self.hubs, self.core : len(system)]
        system[np.ix_(met, met)] -= self.inner.eliminated(self.edge)
        self.outer = _pivoted(system, self.core) if len(system) else np.copy

    def solve(self, right: Floats) -> Floats:
        if self.whole:
            return self.whole(right)
        top, rest = right[: self.body], right[self.body :].copy()
        if not self.body:
            return self.outer(rest)
        first = self.inner.solve(top)
        rest[: self.hubs] -= first @ self.inner.coupling
        rest[self.core :] -= first @ self.edge
        rest = self.outer(rest)
        top = top - self.inner.coupling @ rest[: self.hubs] - self.edge @ rest[self.core :]
        return np.concatenate([self.inner.solve(top), rest])


class _Leaves:
    """A block-diagonal body, which makes H an arrow."""

    def __init__(self, layout: "Layout", metric: list[Floats]) -> None:
        structure = layout.structure
        body, core = structure.body, structure.core
        # Each row of H is stored as the columns of its own leaf, and then those of the core.
        leaf = max((size for size, _ in structure.leaves), default=0)
        column = np.concatenate(
            [*(np.tile(np.arange(s), n) for s, n in structure.leaves), leaf + np.arange(core)]
        )
        widths = np.repeat([leaf + structure.hubs, leaf + core], [body, core])
        start, store = np.cumsum(widths) - widths, np.zeros(widths.sum())
        for piece in layout.pieces:
            at = column[piece.variables][:, None, :] + start[piece.columns][:, :, None]
            np.add.at(store, at.ravel(), piece.values(metric).mT.ravel())
        upper, lower = np.split(store, [body * (leaf + structure.hubs)])
        upper = upper.reshape(body, leaf + structure.hubs)
        self.core, self.coupling = lower.reshape(core, leaf + core)[:, leaf:], upper[:, leaf:]
        self.inverses: list[Floats] = []  # of the leaves' Cholesky factors
        for size, number in structure.leaves:
            rows, upper = np.split(upper, [size * number])
            self.inverses.append(_inverse_factors(rows[:, :size].reshape(number, size, size)))

    def solve(self, right: Floats) -> Floats:
        parts = [
            (inverse.mT @ (inverse @ right[rows].reshape(len(inverse), -1, 1))).ravel()
            for rows, inverse in self._slabs(len(right))
        ]
        return np.concatenate(parts)

    def eliminated(self, edge: sparse.csr_array) -> Floats:
        """CᵀD⁻¹C, for the body D and its columns C in the hubs and the equations."""
        width = self.coupling.shape[1] + edge.shape[1]
        total = np.zeros((width, width))
        for rows, inverse in self._slabs(max(width, SLAB // width)) if width else ():
            border = np.hstack([self.coupling[rows], edge[rows].toarray()])
            half = (inverse @ border.reshape(len(inverse), -1, width)).reshape(-1, width)
            total += half.T @ half
        return total

    def _slabs(self, height: int) -> Iterator[tuple[slice, Floats]]:
        end = 0
        for inverses in self.inverses:
            step = max(1, height // inverses.shape[1])
            for part in np.split(inverses, range(step, len(inverses), step)):
                start, end = end, end + part.shape[0] * part.shape[1]
                yield slice(start, end), part


class Layout:
    """Where the values of the pieces go in H. It is the same at every step."""

    def __init__(self, structure: Structure, pieces: Sequence[Piece]) -> None:
        self.structure, self.pieces = structure, pieces

    def ends(self) -> Iterator[Sequence[Integers]]:
        """For each piece, the row and the column of each value."""
        for p in self.pieces:
            yield np.broadcast_arrays(p.variables[:, :, None], p.columns[:, None, :])

    @cached_property
    def band(self) -> tuple[list[Integers], int] | None:
        """If the body is a narrow band: each value's cell, and the width.

        Values outside the body's lower triangle go to one cell past the end.
        """
        body, width, count = self.structure.body, 1, 0
        for i, j in self.ends():
            offsets = (i - j)[(j <= i) & (i < body)]
            width, count = max(width, 1 + int(offsets.max(initial=0))), count + len(offsets)
        if (width - 1) * body > BAND * count:
            return None
        cells = (
            np.where((j <= i) & (i < body), j * width + (i - j), body * width)
            for i, j in self.ends()
        )
        return [own.ravel().astype(np.min_scalar_type(body * width)) for own in cells], width

    @cached_property
    def cells(self) -> tuple[Cells, Cells]:
        """The values in the lower triangle of the body, and those in the columns of the core."""
        i, j = (np.concatenate(arrays, axis=None) for arrays in zip(*self.ends(), strict=True))
        body = self.structure.body
        inner, outer = np.flatnonzero((j <= i) & (i < body)), np.flatnonzero(j >= body)
        return Cells(inner, i[inner], j[inner]), Cells(outer, i[outer], j[outer] - body)


class _Sparse:
    """A connected body with few nonzeros, as from a chain or a tree of cliques."""

    def __init__(self, layout: Layout, metric: list[Floats]) -> None:
        structure, body, core = layout.structure, layout.structure.body, layout.structure.core
        parts: Iterable[Floats] = (piece.values(metric).ravel() for piece in layout.pieces)
        if core or structure.border or not layout.band:  # or else no piece need be kept
            values, (inner, outer) = np.concatenate(parts := list(parts)), layout.cells
            columns = sparse.csr_array((values[outer.at], outer[1:]), (body + core, core))
            self.core, self.coupling = columns[body:].toarray(), columns[:body, : structure.hubs]
        if layout.band:
            self.solve = _banded(parts, *layout.band, body)
        else:
            self.solve = _general(values[inner.at], inner.rows, inner.columns, body)

    def eliminated(self, edge: sparse.csr_array) -> Floats:
        border = sparse.hstack([self.coupling, edge], format="csc")
        total, step = np.zeros((border.shape[1],) * 2), max(1, SLAB // border.shape[0])
        for low in range(0, len(total), step):
            columns = slice(low, low + step)
            total[:, columns] = border.T @ self.solve(border[:, columns].toarray())
        return total


def _banded(parts: Iterable[Floats], cells: list[Integers], width: int, side: int) -> Solver:
    flat = np.zeros(side * width + 1)
    for values, own in zip(parts, cells, strict=True):
        np.add.at(flat, own, values)
    band = flat[:-1].reshape(side, width).T
    diagonal = band[0].copy()
    for ridge in RIDGES:
        band[0] = diagonal * (1 + ridge) + TINY
        lower, failed = lapack.dpbtrf(band, lower=True)
        if not failed:
            return partial(_first, partial(lapack.dpbtrs, lower, lower=True))
    raise LinAlgError


def _general(values: Floats, i: Integers, j: Integers, side: int) -> Solver:
    lower = sparse.csc_array((values, (i, j)), (side, side))
    for ridge in RIDGES:
        matrix = lower + lower.T + sparse.diags_array(lower.diagonal() * (ridge - 1) + TINY)
        with suppress(RuntimeError):  # a pivot of exactly zero
            options = {"SymmetricMode": True}
            solver: Solver = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, 1, 1, options).solve
            return solver
    raise LinAlgError


def _lower(matrix: Floats) -> Floats:
    """A Cholesky factor, with the least ridge that allows one."""
    for ridge in RIDGES:
        shifted = matrix.T.copy(order="F")
        np.fill_diagonal(shifted, matrix.diagonal() * (1 + ridge) + TINY)
        lower, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True)
        if not failed:
            return np.asarray(lower)
    raise LinAlgError


def _cholesky(matrix: Floats) -> Solver:
    return partial(_first, partial(lapack.dpotrs, _lower(matrix), lower=True))


def _inverse_factors(batch: Floats) -> Floats:
    try:
        lowers = np.linalg.cholesky(batch * (1 + RIDGES[0] * np.eye(batch.shape[1])))
    except LinAlgError:
        lowers = np.array([_lower(matrix) for matrix in batch])
    return np.array([lapack.dtrtri(lower.T)[0].T for lower in lowers])


def _pivoted(system: Floats, positive: int) -> Solver:
    """For a symmetric matrix whose first rows are positive definite, and the others negative."""
    diagonal = np.abs(system.diagonal())
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    # A row with nothing on the diagonal takes its size from the rows that it meets.
    empty = diagonal == 0
    scale[empty] = 1 / np.maximum(np.abs(system[empty] * scale).max(axis=1, initial=0), TINY)
    system *= scale[:, None] * scale
    system[np.diag_indices_from(system)] += (
        np.where(np.arange(len(scale)) < positive, 1, -1) * 1e-14
    )
    factors = lapack.dgetrf(system.T, overwrite_a=True)[:2]
    return lambda right: scale * _first(partial(lapack.dgetrs, *factors), scale * right)


def _first(routine: Callable[[Floats], tuple[Floats, int]], right: Floats) -> Floats:
    return routine(right)[0]
