"""Finds which columns of a block map the blocks can set independently."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, lu, qr

from sosproof._arrays import Floats, Integers
from sosproof.errors import TooLarge
from sosproof.sdp.blocks import BlockMap
from sosproof.tolerances import DEPENDENT

MAX_DENSE_CELLS = 3 * 10**7
QR_COLUMNS = 500


def pivots(blocks: BlockMap) -> tuple[Integers, Integers]:
    """As many Gram entries as coefficients, such that those entries can set those coefficients."""
    matrix, count = blocks.matrix, blocks.matrix.shape[0]
    row = np.repeat(np.arange(count), np.diff(matrix.indptr))
    column, value = matrix.indices, matrix.data
    if blocks.orbits:  # the other entries only repeat these
        first = np.append(blocks.orbits.first, np.arange(len(blocks.orbits.first), count))
        row, column, value = (a[first[row] == row] for a in (row, column, value))
    entries: list[Integers] = []
    coefficients: list[Integers] = []
    unset = np.ones(matrix.shape[1], dtype=bool)
    # First, entries that reach only one coefficient that is still unset; diagonal ones if possible.
    while True:
        alone = np.bincount(row, minlength=count)[row] == 1
        if not len(single := np.flatnonzero(alone & (np.abs(value) > 1e-3))):
            break
        single = single[np.argsort(-blocks.identity[row[single]], kind="stable")]
        reached, first = np.unique(column[single], return_index=True)
        entries.append(row[single[first]])
        coefficients.append(reached)
        unset[reached] = False
        row, column, value = (a[unset[column]] for a in (row, column, value))
    (touching, row), (left, column) = (np.unique(a, return_inverse=True) for a in (row, column))
    if len(touching) * len(left) > MAX_DENSE_CELLS:
        raise TooLarge(f"this degree ties {len(left):,} coefficients together; try an even one")
    dense = np.zeros((len(touching), len(left)))
    dense[row, column] = value
    rows, columns = (_by_elimination if len(left) > QR_COLUMNS else _by_reflections)(dense)
    entries.append(touching[rows])
    coefficients.append(left[columns])
    return np.concatenate(entries), np.concatenate(coefficients)


def _by_reflections(matrix: Floats) -> tuple[Integers, Integers]:
    rows = independent_columns(matrix.T)
    columns = independent_columns(matrix[rows])
    if len(columns) < len(rows):  # the rank was a close call
        rows = rows[independent_columns(matrix[rows][:, columns].T, len(columns))]
    return rows, columns


def _by_elimination(matrix: Floats) -> tuple[Integers, Integers]:
    """Pivoted Cholesky and then LU are several times as quick, and see half as many digits."""
    thin = sparse.csr_array(matrix)
    normal = (thin.T @ thin).toarray()
    _, order, rank, _ = lapack.dpstrf(normal, tol=DEPENDENT / 100 * normal.max())
    columns = np.sort(order[:rank] - 1)
    return np.flatnonzero(lu(matrix[:, columns], p_indices=True)[0] < rank), columns


def independent_columns(matrix: Floats, rank: int | None = None) -> Integers:
    """A well-conditioned basis among the columns."""
    if not matrix.size:
        return np.zeros(0, dtype=int)
    triangle, order = qr(matrix, mode="r", pivoting=True)
    sizes = np.abs(np.diag(triangle))
    return np.sort(order[: rank or int((sizes > DEPENDENT * sizes[0]).sum())])
