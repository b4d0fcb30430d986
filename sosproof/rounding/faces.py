"""Guesses the face of the semidefinite cone on which a tight claim's Gram matrices lie.

A wrong guess costs time, and nothing else.
"""

from collections.abc import Iterator
from math import lcm

import numpy as np
from flint import fmpq, fmpz_mat
from scipy.linalg import qr

from sosproof.algebra.numbers import binary, simplest
from sosproof.sdp import Floats

TOLERANCES = (1e-7, 1e-5, 1e-4, 1e-3, 1e-2)
LATTICE_SIDE = 60


def faces(grams: list[Floats], moments: list[Floats]) -> Iterator[list[fmpz_mat]]:
    """For each block, integer rows that span the part of its basis to keep. Likeliest first.

    The kernel of the Gram matrices is seen twice: as their least eigenvectors, and as the
    greatest ones of the moment matrices.
    """
    seen: list[list[fmpz_mat]] = []
    kernels = [*_splits(grams, small=True), *_splits(moments, small=False)]
    kernels.sort(key=lambda split: -split[0])
    for recognise in (_by_fractions, _by_lattice):
        for _, kernel in kernels:
            found = [recognise(vectors) for vectors in kernel]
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


def _by_fractions(kernel: Floats) -> fmpz_mat | None:
    """If the kernel's echelon form has simple fractions, the rows orthogonal to it."""
    side, rank = kernel.shape
    if rank in (0, side):
        return fmpz_mat(0, side) if rank else _identity(side)
    order = qr(kernel.T, mode="r", pivoting=True)[1]
    pivots, rest = order[:rank], np.sort(order[rank:])
    echelon = np.linalg.solve(kernel[pivots].T, kernel[rest].T).T
    for tolerance in TOLERANCES:
        rows = []
        for index, entries in zip(rest, echelon.tolist(), strict=True):
            fractions = [_fraction(x, tolerance) for x in entries]
            common = lcm(*(int(x.q) for x in fractions))
            # Any number is near some fraction; only a simple one says anything.
            if common * tolerance > 0.2 or max(int(x.q) for x in fractions) ** 2 > 0.4 / tolerance:
                break
            row = [0] * side
            row[index] = common
            for pivot, x in zip(pivots, fractions, strict=True):
                row[pivot] = -int((x * common).p)
            rows.append(row)
        else:
            return fmpz_mat(rows)
    return None


def _by_lattice(kernel: Floats) -> fmpz_mat | None:
    """The short integer vectors orthogonal to the kernel, by LLL.

    Where a zero is irrational, a rational Gram matrix also vanishes at its conjugates, and these
    vectors span what is left.
    """
    side, rank = kernel.shape
    if (simple := _by_fractions(kernel)) is not None or side > LATTICE_SIDE:
        return simple
    best, widest = None, 2.5
    for weight in (1e7, 1e5, 1e4, 1e3):
        lattice = np.hstack([16 * np.eye(side), np.rint(16 * weight * kernel)]).astype(int)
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
