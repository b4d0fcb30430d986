"""Guesses the face of the semidefinite cone on which a tight claim's Gram matrices lie.

A wrong guess costs time, and nothing else.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import lcm

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from scipy.linalg import qr

from sosproof.algebra.numbers import near
from sosproof.compiler import Program
from sosproof.sdp import Floats

# How far a kernel may be off, from a solver alone and after a zoom.
ROUGH = (1e-7, 1e-5, 1e-4, 1e-3, 1e-2)
PRECISE = (1e-13, 1e-11, 1e-9, 1e-7, 1e-5)
LATTICE_SIDE = 60

# For each block that shrinks, integer rows that span the part of its basis to keep.
Face = dict[int, fmpz_mat]


def through(program: Program, zeros: Sequence[Mapping[str, fmpq]]) -> Face:
    """The face that is certain: where the target vanishes, so does each square with g > 0."""
    face = []
    for block in program.blocks:
        g = block.premise.rows[0][0] if block.premise else None
        points = [] if block.is_matrix else [x for x in zeros if g is None or g.at(x) > 0]
        values = [z.at(x) for x in points for z in block.basis]
        face.append(_orthogonal(fmpq_mat(len(points), len(block.basis), values)))
    return _proper(face)


def forced(program: Program, target: Floats, free_constant: bool) -> Face:
    """The face on which a 2×2 minor vanishes, because the coefficients leave it no room.

    In 100(y − x²)², one entry alone reaches x²y, and it needs all of y² and x⁴ on its diagonal.
    """
    entries, (first, second) = program.matrix.tocoo(), program.ends
    rows, columns, count = entries.row, entries.col, len(target)
    fixed = np.arange(count) >= free_constant
    alone = fixed & (np.bincount(columns, minlength=count) == 1)
    other = (first != second)[rows] | (entries.data < 0)
    diagonal_only = fixed & (np.bincount(columns[other], minlength=count) == 0)
    # An entry's value if it is alone, and its most if it shares with other diagonals only.
    most, limit = np.full(len(first), np.nan), np.zeros(len(first), dtype=int)
    cells = (alone | diagonal_only)[columns]
    copies = 2 - program.identity[rows[cells]]
    most[rows[cells]] = target[columns[cells]] / entries.data[cells] / copies
    limit[rows[cells]] = columns[cells]
    own = np.flatnonzero(first == second)
    minors = most[own[first]] * most[own[second]] - most**2
    tight = (first != second) & (np.abs(minors) < 1e-14 * most**2)
    starts = np.cumsum([0, *program.sides])
    vectors: dict[int, list[list[fmpq]]] = defaultdict(list)

    def add(vector: Mapping[int, fmpq]) -> None:
        b = int(np.searchsorted(starts, min(vector), "right")) - 1
        vectors[b].append([vector.get(k, fmpq()) for k in range(starts[b], starts[b + 1])])

    for entry in np.flatnonzero(tight):
        i, j = int(first[entry]), int(second[entry])
        ratio = most[entry] / most[own[i]]
        add({i: _fraction(ratio, 1e-13 * abs(ratio)), j: fmpq(-1)})
        for k in (i, j):  # nothing is left for the diagonals that share its coefficient
            for rival in first[rows[(columns == limit[own[k]]) & (rows != own[k])]]:
                add({int(rival): fmpq(1)})
    return {b: _orthogonal(fmpq_mat(kernel)) for b, kernel in vectors.items()}


def kernels(grams: list[Floats], moments: list[Floats]) -> list[list[Floats]]:
    """Guesses at each block's kernel, the likeliest first.

    It is seen twice: as the least eigenvectors of the Gram matrices, and as the greatest ones of
    the moment matrices.
    """
    splits = [*_splits(grams, small=True), *_splits(moments, small=False)]
    return [kernel for _, kernel in sorted(splits, key=lambda split: -split[0])]


def recognised(guesses: list[list[Floats]], precise: bool = False) -> Iterator[Face]:
    seen: list[Face] = []
    for recognise in (_by_fractions, _by_lattice):
        for kernel in guesses:
            face = _proper(
                [recognise(vectors, PRECISE if precise else ROUGH) for vectors in kernel]
            )
            if face and face not in seen:
                seen.append(face)
                yield face


def _splits(blocks: list[Floats], small: bool) -> Iterator[tuple[float, list[Floats]]]:
    """At the widest gaps in the spectrum: the gap, and each block's eigenvectors on one side."""
    spectra = [np.linalg.eigh(block) for block in blocks]
    values = np.sort(np.concatenate([w for w, _ in spectra]))
    top = max(values[-1], 1.0 if small else 1e-300)
    floor = max(-values[0], 1e-11 * top)
    values = np.concatenate([[floor] * (not small), np.maximum(values, floor), [top] * small])
    gaps = values[1:] / values[:-1] * (values[:-1] < 1e-3 * top)
    for k in np.argsort(-gaps)[:2]:
        if gaps[k] > 30:
            cut = np.sqrt(values[k] * values[k + 1])
            yield gaps[k], [v[:, (w < cut) == small] for w, v in spectra]


def _by_fractions(kernel: Floats, tolerances: Sequence[float]) -> fmpz_mat | None:
    """If the kernel's echelon form has simple fractions, the rows orthogonal to it."""
    side, rank = kernel.shape
    if rank in (0, side):
        return fmpz_mat(0, side) if rank else None
    order = qr(kernel.T, mode="r", pivoting=True)[1]
    pivots, rest = order[:rank], np.sort(order[rank:])
    echelon = np.linalg.solve(kernel[pivots].T, kernel[rest].T).T
    for tolerance in tolerances:
        rows = []
        for entries in echelon.tolist():
            rows.append([_fraction(x, tolerance) for x in entries])
            # Any number is near some fraction; only a simple one says anything.
            denominators = [int(x.q) for x in rows[-1]]
            if lcm(*denominators) > 0.2 / tolerance or max(denominators) ** 2 > 0.1 / tolerance:
                break
        else:
            return _complement(pivots.tolist(), rest.tolist(), rows)
    return None


def _proper(face: list[fmpz_mat | None] | list[fmpz_mat]) -> Face:
    return {
        b: rows for b, rows in enumerate(face) if rows is not None and rows.nrows() < rows.ncols()
    }


def _orthogonal(vectors: fmpq_mat) -> fmpz_mat:
    reduced, rank = vectors.rref()
    echelon = reduced.tolist()[:rank]
    pivots = [next(j for j, x in enumerate(row) if x) for row in echelon]
    rest = [j for j in range(vectors.ncols()) if j not in pivots]
    return _complement(pivots, rest, [[row[j] for row in echelon] for j in rest])


def _complement(pivots: list[int], rest: list[int], columns: list[list[fmpq]]) -> fmpz_mat:
    """Integer rows orthogonal to an echelon form, from its columns that hold no pivot."""
    face = fmpz_mat(len(rest), len(pivots) + len(rest))
    for i, (j, column) in enumerate(zip(rest, columns, strict=True)):
        face[i, j] = common = lcm(*(int(x.q) for x in column))
        for pivot, x in zip(pivots, column, strict=True):
            face[i, pivot] = -(x * common).p
    return face


def _by_lattice(kernel: Floats, tolerances: Sequence[float]) -> fmpz_mat | None:
    """The short integer vectors orthogonal to the kernel, by LLL.

    Where a zero is irrational, a rational Gram matrix also vanishes at its conjugates, and these
    vectors span what is left.
    """
    side, rank = kernel.shape
    if (simple := _by_fractions(kernel, tolerances)) is not None or not rank or side > LATTICE_SIDE:
        return simple
    best, widest = None, 2.5
    for tolerance in tolerances[:4]:
        lattice = np.hstack([16 * np.eye(side), np.rint(16 * kernel / tolerance)]).astype(int)
        reduced = np.array(fmpz_mat(lattice.tolist()).lll().tolist(), dtype=float)
        heights = np.abs(np.diag(np.linalg.qr(reduced.T, mode="r"))) / 16
        for count in range(side - rank + 1):
            if (gap := heights[count:].min() / heights[:count].max(initial=3)) > widest:
                best, widest = reduced[:count, :side] / 16, gap
    return None if best is None else fmpz_mat(len(best), side, best.astype(int).ravel().tolist())


def _fraction(x: float, tolerance: float) -> fmpq:
    return fmpq() if abs(x) <= tolerance else near(x, tolerance)
