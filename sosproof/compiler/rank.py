"""Finds which coefficients the Gram matrices can set independently."""

import numpy as np
from scipy.linalg import qr
from scipy.sparse.linalg import spsolve

from sosproof.compiler.program import Program
from sosproof.errors import TooLarge
from sosproof.sdp import Floats, Integers

MAX_DENSE_CELLS = 3 * 10**7


def full_rank(program: Program, target: Floats) -> Program | None:
    """The program with independent coefficients only, or None if the rest rule out the target.

    Interior-point solvers need this. At an odd degree, or on a face, some are dependent.
    """
    entries, keep = pivots(program)
    if len(keep) == len(target):
        return program
    reach = program.matrix[entries].T.tocsr()
    weights = (
        np.atleast_1d(spsolve(reach[keep].tocsc(), target[keep])) if len(keep) else np.zeros(0)
    )
    if np.abs(reach @ weights - target).max() > 1e-9 * max(1, np.abs(weights).max(initial=0)):
        return None
    return program.with_columns(np.sort(keep))


def pivots(program: Program) -> tuple[Integers, Integers]:
    """As many Gram entries as coefficients, such that those entries can set those coefficients."""
    matrix, count = program.matrix, program.matrix.shape[0]
    row = np.repeat(np.arange(count), np.diff(matrix.indptr))
    column, value = matrix.indices, matrix.data
    entries: list[Integers] = []
    coefficients: list[Integers] = []
    unset = np.ones(matrix.shape[1], dtype=bool)
    # First, entries that reach only one coefficient that is still unset; diagonal ones if possible.
    while True:
        alone = np.bincount(row, minlength=count)[row] == 1
        if not len(single := np.flatnonzero(alone & (np.abs(value) > 1e-3))):
            break
        single = single[np.argsort(-program.identity[row[single]], kind="stable")]
        reached, first = np.unique(column[single], return_index=True)
        entries.append(row[single[first]])
        coefficients.append(reached)
        unset[reached] = False
        row, column, value = (a[unset[column]] for a in (row, column, value))
    (touching, row), (left, column) = (np.unique(a, return_inverse=True) for a in (row, column))
    if len(touching) * len(left) > MAX_DENSE_CELLS:
        raise TooLarge(
            f"degree {program.degree} ties {len(left):,} coefficients together; try an even degree"
        )
    dense = np.zeros((len(touching), len(left)))
    dense[row, column] = value
    rows = independent_columns(dense.T)
    columns = independent_columns(dense[rows])
    if len(columns) < len(rows):  # the rank was a close call
        rows = rows[independent_columns(dense[rows][:, columns].T, len(columns))]
    entries.append(touching[rows])
    coefficients.append(left[columns])
    return np.concatenate(entries), np.concatenate(coefficients)


def independent_columns(matrix: Floats, rank: int | None = None) -> Integers:
    """A well-conditioned basis among the columns."""
    if not matrix.size:
        return np.zeros(0, dtype=int)
    triangle, order = qr(matrix, mode="r", pivoting=True)
    sizes = np.abs(np.diag(triangle))
    return np.sort(order[: rank or int((sizes > 1e-10 * sizes[0]).sum())])
