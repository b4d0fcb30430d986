"""Finds a rational y such that the blocks Σ yᵢFᵢ are semidefinite, and the last is positive.

It rounds the most interior y. If even that has no margin, it moves to the face that holds it.
"""

from collections.abc import Iterator
from math import ceil, log10

import numpy as np
from flint import fmpz, fmpz_mat
from scipy import sparse

from sosproof._arrays import Floats
from sosproof.errors import SolverError
from sosproof.exact.rationals import denominators
from sosproof.sdp import SDP, BlockMap, Solution, pack, solve
from sosproof.sdp.polishing import polished
from sosproof.sdp.rank import pivots
from sosproof.sdp.solvers import accuracies
from sosproof.sos.faces import null_spaces, rational_subspaces
from sosproof.tolerances import (
    BEST_ACCURACY,
    NEGATIVE_MARGIN,
    THIN_MARGIN,
)

MAX_FACES = 4


def rational_points(pencil: BlockMap, solver: str | None, depth: int = 0) -> Iterator[list[fmpz]]:
    """Candidates in whole numbers, the simplest first. The last block has side 1."""
    if not pencil.matrix[[-1]].nnz:
        return
    count, kept = pencil.matrix.shape[1], np.sort(pivots(pencil)[1])
    pencil = BlockMap(pencil.sides, pencil.matrix[:, kept], pencil.orbits)
    for values in _independent_points(pencil, solver, depth):
        point = dict(zip(kept.tolist(), values, strict=True))
        yield [point.get(k, fmpz()) for k in range(count)]


def _independent_points(pencil: BlockMap, solver: str | None, depth: int) -> Iterator[list[fmpz]]:
    problem, found = _centre_problem(pencil), None
    for accuracy in accuracies(problem, solver):
        try:
            found = solve(problem, solver, accuracy, found)
        except SolverError:
            return
        if not (np.isfinite(found.y).all() and np.abs(found.y).max() > THIN_MARGIN):
            return
        yield from _roundings(pencil, found.y[:-1], found.y[-1])
    if found and depth < MAX_FACES and found.y[-1] < -NEGATIVE_MARGIN * sum(pencil.sides):
        for subspace in _faces(pencil, polished(problem, found)):
            rows = np.array(subspace.tolist(), dtype=float).reshape(-1, subspace.ncols())
            matrix = pencil.matrix @ sparse.csr_array(rows.T)
            matrix.data[np.abs(matrix.data) < THIN_MARGIN] = 0
            matrix.eliminate_zeros()
            face = BlockMap(pencil.sides, matrix, pencil.orbits)
            for values in rational_points(face, solver, depth + 1):
                yield (fmpz_mat([values]) * subspace).entries()


def _centre_problem(pencil: BlockMap) -> SDP:
    """Maximise t, such that each block is at least t on its range, and 1 at most on average."""
    support = _common_range(pencil)
    mean = (pencil.identity @ pencil.matrix) / (pencil.identity @ support)
    rows = [[pencil.matrix, -support[:, None]], [-mean[None], None]]
    matrix = sparse.block_array(rows, format="csr")
    # Filling in what is out of reach gives the program the interior that a solver needs.
    constant = np.append(pencil.identity - support, 1)
    cost = np.eye(1, matrix.shape[1], matrix.shape[1] - 1)[0]
    return SDP((*pencil.sides, 1), constant, matrix, -cost, orbits=pencil.orbits)


def _common_range(pencil: BlockMap) -> Floats:
    """The projections on what each block can reach. An equation keeps it from the rest."""
    weights = np.random.default_rng(0).normal(size=(3, pencil.matrix.shape[1]))
    weights /= np.sqrt((pencil.matrix * pencil.matrix).sum(axis=0))
    projections = []
    for blocks in zip(*(pencil.unpack(pencil.matrix @ y) for y in weights), strict=True):
        values, vectors = np.linalg.eigh(sum(block @ block for block in blocks))
        null = vectors[:, values <= 1e-14 * len(values) * values[-1]]
        projections.append(np.eye(len(values)) - null @ null.T)
    return pack(projections).round(14)  # Clarabel stalls on rows that hold only rounding errors


def _roundings(pencil: BlockMap, y: Floats, margin: float) -> Iterator[list[fmpz]]:
    """The first entry is Ẽ[1], so it is best that it be the common denominator."""
    first = float((pencil.matrix[[0]] @ y)[0])
    unit = first if first > BEST_ACCURACY / 10 else np.abs(y).max()
    for denominator in denominators(ceil(log10(unit / max(margin, 10 * BEST_ACCURACY))) + 5):
        values = np.rint(y / unit * denominator)
        packed = pencil.matrix @ values
        slack = 1e-13 * sum(pencil.sides) * np.abs(packed).max()
        if packed[-1] > slack / 1e3 and pencil.is_definite(packed + slack * pencil.identity):
            yield [fmpz(int(value)) for value in values]


def _faces(pencil: BlockMap, centre: Solution) -> Iterator[fmpz_mat]:
    blocks, duals = pencil.unpack(pencil.matrix @ centre.y[:-1]), pencil.unpack(centre.dual[:-1])
    seen: list[fmpz_mat] = []
    for subspace in rational_subspaces(pencil, null_spaces(blocks, duals)):
        if 0 < subspace.nrows() < subspace.ncols() and subspace not in seen:
            seen.append(subspace)
            yield subspace
