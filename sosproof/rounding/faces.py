"""Guesses the face of the semidefinite cone on which a tight claim's Gram matrices lie.

A wrong guess costs time, and nothing else.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import lcm

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from scipy.linalg import qr

from sosproof.algebra.numbers import binary, simplest
from sosproof.compiler import Program
from sosproof.sdp import Floats

# How far a kernel may be off, from a solver alone and after a zoom.
ROUGH = (1e-7, 1e-5, 1e-4, 1e-3, 1e-2)
PRECISE = (1e-13, 1e-11, 1e-9, 1e-7, 1e-5)
LATTICE_SIDE = 60


def through(program: Program, zeros: Sequence[Mapping[str, fmpq]]) -> list[fmpz_mat]:
    """The face that is certain: where the target vanishes, so does each square with g > 0."""
    face = []
    for block in program.blocks:
        g = block.premise.rows[0][0] if block.premise else None
        points = [] if block.is_matrix else [x for x in zeros if g is None or g.at(x) > 0]
        values = [z.at(x) for x in points for z in block.basis]
        reduced, rank = fmpq_mat(len(points), len(block.basis), values).rref()
        echelon = reduced.tolist()[:rank]
        pivots = [next(j for j, x in enumerate(row) if x) for row in echelon]
        rest = [j for j in range(len(block.basis)) if j not in pivots]
        face.append(_complement(pivots, rest, [[row[j] for row in echelon] for j in rest]))
    return face


def kernels(grams: list[Floats], moments: list[Floats]) -> list[list[Floats]]:
    """Guesses at each block's kernel, the likeliest first.

    It is seen twice: as the least eigenvectors of the Gram matrices, and as the greatest ones of
    the moment matrices.
    """
    splits = [*_splits(grams, small=True), *_splits(moments, small=False)]
    return [kernel for _, kernel in sorted(splits, key=lambda split: -split[0])]


def recognised(guesses: list[list[Floats]], precise: bool = False) -> Iterator[list[fmpz_mat]]:
    """For each block, integer rows that span the part of its basis to keep."""
    seen: list[list[fmpz_mat]] = []
    tolerances = PRECISE if precise else ROUGH
    for recognise in (_by_fractions, _by_lattice):
        for kernel in guesses:
            found = [recognise(vectors, tolerances) for vectors in kernel]
            face = [
                _identity(len(v)) if f is None else f for f, v in zip(found, kernel, strict=True)
            ]
            if any(f.nrows() < f.ncols() for f in face) and face not in seen:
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
        return fmpz_mat(0, side) if rank else _identity(side)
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
    if (simple := _by_fractions(kernel, tolerances)) is not None or side > LATTICE_SIDE:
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
    return fmpq() if abs(x) <= tolerance else simplest(binary(x - tolerance), binary(x + tolerance))


def _identity(side: int) -> fmpz_mat:
    return fmpz_mat(np.eye(side, dtype=int).tolist())
