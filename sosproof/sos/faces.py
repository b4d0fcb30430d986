"""Guesses the face of the semidefinite cone on which a tight claim's Gram matrices lie.

A wrong guess costs time, and nothing else.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import lcm

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from scipy import sparse
from scipy.linalg import qr

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, total, variables_of
from sosproof.core.algebra.numbers import near
from sosproof.core.algebra.terms import Terms
from sosproof.exact.linear import coefficients, complement, null_space
from sosproof.sdp import BlockMap, places
from sosproof.sos.module import QuadraticModule
from sosproof.tolerances import (
    BEST_ACCURACY,
    NULL_SPACE_ERRORS,
    REFINED_NULL_SPACE_ERRORS,
    THIN_MARGIN,
)

LATTICE_SIDE, MAX_LEADING_VARIABLES, MAX_SUBSPACE = 60, 1_000, 2_000

# For each block that shrinks, integer rows that span the part of its basis to keep.
Face = dict[int, fmpz_mat]


def face_from_zeros(module: QuadraticModule, zeros: Sequence[Mapping[str, fmpq]]) -> Face:
    """The face that is certain: where the target vanishes, so does each square with g > 0."""
    face = []
    for block in module.blocks:
        g = block.fact.polynomial if block.fact else None
        points = [] if block.axes else [x for x in zeros if g is None or g.at(x) > 0]
        values = [z.at(x) for x in points for z in block.basis]
        face.append(null_space(fmpq_mat(len(points), len(block.basis), values)))
    return _proper(face)


def face_from_minors(module: QuadraticModule, table: Floats) -> Face:
    """The face on which a 2×2 minor vanishes, because the coefficients leave it no room.

    In 100(y − x²)², one entry alone reaches x²y, and it needs all of y² and x⁴ on its diagonal.
    """
    entries, (first, second) = module.matrix.tocoo(), module.map.ends
    rows, columns, count = entries.row, entries.col, len(table)
    target, fixed = table[:, 0], ~table[:, 1:].any(axis=1)
    alone = fixed & (np.bincount(columns, minlength=count) == 1)
    other = (first != second)[rows] | (entries.data < 0)
    diagonal_only = fixed & (np.bincount(columns[other], minlength=count) == 0)
    # An entry's value if it is alone, and its most if it shares with other diagonals only.
    most, limit = np.full(len(first), np.nan), np.zeros(len(first), dtype=int)
    cells = (alone | diagonal_only)[columns]
    copies = 2 - module.map.identity[rows[cells]]
    most[rows[cells]] = target[columns[cells]] / entries.data[cells] / copies
    limit[rows[cells]] = columns[cells]
    own = np.flatnonzero(first == second)
    minors = most[own[first]] * most[own[second]] - most**2
    tight = (first != second) & (np.abs(minors) < 1e-14 * most**2)
    starts = np.cumsum([0, *module.sides])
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
    return {b: null_space(fmpq_mat(space)) for b, space in vectors.items()}


def face_from_leading_form(module: QuadraticModule, parts: Sequence[Polynomial]) -> Face:
    """With no hypotheses, each square's leading form is constant along lines where the sum's is.

    So (x − y)⁴ + x² has only (x − y)² for a quadratic term. It is the Newton polytope, in the
    best coordinates.
    """
    degree = max(p.degree for p in parts)
    forms = [Polynomial({m: c for m, c in p.terms.items() if len(m) == degree}) for p in parts]
    names = variables_of(forms)
    if len(names) > MAX_LEADING_VARIABLES:
        return {}
    slopes = [
        {
            (str(k), *m): c
            for k, form in enumerate(forms)
            for m, c in form.derivative(x).terms.items()
        }
        for x in names
    ]
    lines = [dict(zip(names, row, strict=True)) for row in _relations(slopes).tolist()]
    face = []
    for block in module.blocks if lines else ():
        tops = [
            Polynomial({m: c for m, c in z.terms.items() if 2 * len(m) == degree})
            for z in block.basis
        ]
        along = [
            {
                (str(k), *m): c
                for k, line in enumerate(lines)
                for m, c in total(
                    z.derivative(x) * line.get(x, 0) for x in z.variables
                ).terms.items()
            }
            for z in tops
        ]
        face.append(_relations(along))
    return _proper(face)


def _relations(vectors: Sequence[Terms]) -> fmpz_mat:
    """Rows of weights with which the vectors add up to zero."""
    return null_space(coefficients(vectors, {m for terms in vectors for m in terms}).transpose())


def null_spaces(grams: list[Floats], moments: list[Floats]) -> list[list[Floats]]:
    """Guesses at each block's null space, the likeliest first.

    It is seen twice: as the least eigenvectors of the Gram matrices, and as the greatest ones of
    the moment matrices.
    """
    splits = [*_splits(grams, small=True), *(_splits(moments, small=False) if moments else ())]
    return [space for _, space in sorted(splits, key=lambda split: -split[0])]


def rational_faces(guesses: list[list[Floats]], refined: bool = False) -> Iterator[Face]:
    """Recognise null spaces as rational, by continued fractions and then by lattice reduction."""
    errors = REFINED_NULL_SPACE_ERRORS if refined else NULL_SPACE_ERRORS
    seen: list[Face] = []
    for recognise in (_by_fractions, _by_lattice):
        for space in guesses:
            face = _proper([recognise(vectors, errors) for vectors in space])
            if face and face not in seen:
                seen.append(face)
                yield face


def rational_subspaces(pencil: BlockMap, guesses: list[list[Floats]]) -> Iterator[fmpz_mat]:
    """The same faces in terms of the y of Σ yᵢFᵢ: whole rows that span the y which lie on one.

    With few variables that is far less to recognise than the null spaces themselves.
    """
    rng, count = np.random.default_rng(0), pencil.matrix.shape[1]
    errors = sorted({*REFINED_NULL_SPACE_ERRORS, *NULL_SPACE_ERRORS})
    for spaces in guesses if count <= MAX_SUBSPACE else ():
        rows = [np.zeros((count, count))]
        for (side, span), space in zip(pencil.spans(), spaces, strict=True):
            block = pencil.matrix[span][places(side).ravel()]
            probes = space @ rng.normal(size=(space.shape[1], 2 + 3 * count // side))
            for probe in probes.T if space.size else ():
                rows.append((sparse.kron(sparse.eye_array(side), probe[None]) @ block).toarray())
        units = 1 / np.sqrt((pencil.matrix * pencil.matrix).sum(axis=0))
        _, sizes, vectors = np.linalg.svd(np.linalg.qr(np.vstack(rows) * units, mode="r"))
        # Below 1 come the errors of the null spaces, which may be as large as 1e-3.
        sizes = np.concatenate([[max(1, sizes[0])], sizes, [0]]).clip(1e-6)
        rank = int((sizes[:-1] / sizes[1:]).argmax())
        conditions = np.linalg.qr((vectors[:rank] / units).T)[0]
        if not rank:
            yield null_space(fmpq_mat(0, count))
        elif (subspace := _by_fractions(conditions, errors)) is not None:
            yield subspace


def _splits(blocks: list[Floats], small: bool) -> Iterator[tuple[float, list[Floats]]]:
    """At the widest gaps in the spectrum: the gap, and each block's eigenvectors on one side."""
    spectra = [np.linalg.eigh(block) for block in blocks]
    values = np.sort(np.concatenate([w for w, _ in spectra]))
    top = max(values[-1], 1.0 if small else 1e-300)
    floor = max(-values[0], BEST_ACCURACY * top)
    values = np.maximum(values, floor)
    values = np.append(values, top) if small else np.append(floor, values)
    gaps = values[1:] / values[:-1] * (values[:-1] < 1e-3 * top)
    for k in np.argsort(-gaps)[:2]:
        if gaps[k] > 30:
            cut = np.sqrt(values[k] * values[k + 1])
            yield gaps[k], [v[:, (w < cut) == small] for w, v in spectra]


def _by_fractions(space: Floats, tolerances: Sequence[float]) -> fmpz_mat | None:
    """If the null space's echelon form has simple fractions, the rows orthogonal to it."""
    side, rank = space.shape
    if rank in (0, side):
        return fmpz_mat(0, side) if rank else None
    order = qr(space.T, mode="r", pivoting=True)[1]
    pivots, rest = order[:rank], np.sort(order[rank:])
    echelon = np.linalg.solve(space[pivots].T, space[rest].T).T
    for tolerance in tolerances:
        rows = []
        for entries in echelon.tolist():
            rows.append([_fraction(x, tolerance) for x in entries])
            # Any number is near some fraction; only a simple one says anything.
            denominators = [int(x.q) for x in rows[-1]]
            if lcm(*denominators) > 0.2 / tolerance or max(denominators) ** 2 > 0.1 / tolerance:
                break
        else:
            return complement(pivots.tolist(), rest.tolist(), rows)
    for tolerance in (t for t in tolerances if t < THIN_MARGIN):
        if common := _common_denominator(echelon.ravel(), tolerance):
            rows = [[fmpq(round(x * common), common) for x in row] for row in echelon.tolist()]
            return complement(pivots.tolist(), rest.tolist(), rows)
    return None


def _common_denominator(values: Floats, tolerance: float) -> int | None:
    """One too large to see in any one value. Each factor found makes the next easier to see."""
    common = 1
    while (error := tolerance * common) < 1e-3:
        scaled = values * common
        if not len(left := scaled[np.abs(scaled - np.rint(scaled)) > error]):
            return common
        factor = min(int(_fraction(x, error).q) for x in left[:: 1 + len(left) // 200].tolist())
        if not 1 < factor**2 < 1e-2 / error:
            break
        common *= factor
    return None


def _proper(face: list[fmpz_mat | None] | list[fmpz_mat]) -> Face:
    return {
        b: rows for b, rows in enumerate(face) if rows is not None and rows.nrows() < rows.ncols()
    }


def _by_lattice(space: Floats, tolerances: Sequence[float]) -> fmpz_mat | None:
    """The short integer vectors orthogonal to the null space, by LLL.

    Where a zero is irrational, a rational Gram matrix also vanishes at its conjugates, and these
    vectors span what is left.
    """
    side, rank = space.shape
    if (simple := _by_fractions(space, tolerances)) is not None or not rank or side > LATTICE_SIDE:
        return simple
    best, widest = None, 2.5
    for tolerance in tolerances[:4]:
        lattice = np.hstack([16 * np.eye(side), np.rint(16 * space / tolerance)]).astype(int)
        reduced = np.array(fmpz_mat(lattice.tolist()).lll().tolist(), dtype=float)
        heights = np.abs(np.diag(np.linalg.qr(reduced.T, mode="r"))) / 16
        for count in range(side - rank + 1):
            if (gap := heights[count:].min() / heights[:count].max(initial=3)) > widest:
                best, widest = reduced[:count, :side] / 16, gap
    return None if best is None else fmpz_mat(len(best), side, best.astype(int).ravel().tolist())


def _fraction(x: float, tolerance: float) -> fmpq:
    return fmpq() if abs(x) <= tolerance else near(x, tolerance)
