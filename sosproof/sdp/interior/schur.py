"""The Schur complement Hᵢⱼ = Σ ⟨Fᵢ, G·Fⱼ·G⟩, summed over blocks, from the sparse Fᵢ."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.sdp.blocks import places, triangle
from sosproof.sdp.interior.cone import Cone

CACHE = 150_000  # the numbers in one piece's intermediate result
DENSE = 0.1  # from this share of nonzeros on, dense products are quicker


@dataclass(frozen=True, eq=False)
class Piece:
    """Some columns of H, from some blocks that have one side and equally many variables.

    G·Fⱼ·G needs only the rows where Fⱼ is nonzero, and in a moment matrix those are few.
    """

    batch: int
    variables: Integers  # by block: the rows of H
    columns: Integers  # by block
    rows: Integers  # by block and column: the nonzero rows of Fⱼ, padded
    entries: sparse.csr_array  # what Fⱼ holds in those rows
    reader: sparse.csr_array | Floats  # from packed blocks P to each ⟨Fᵢ, P⟩

    def values(self, metric: list[Floats]) -> Floats:
        """By block, variable and column."""
        side = metric[self.batch].shape[1]
        g, (i, j) = metric[self.batch].reshape(-1, side), triangle(side)
        whole = g[self.rows].mT @ (self.entries @ g).reshape(*self.rows.shape, side)
        packed = whole.reshape(*self.columns.shape, -1).mT[:, i * side + j]
        values: Floats = self.reader @ packed.reshape(-1, self.columns.shape[1])
        return values.reshape(*self.variables.shape, -1)


def pieces(cone: Cone, matrix: sparse.csr_array) -> Iterator[Piece]:
    """`matrix` takes the variables to a point of the cone."""
    for batch, (side, span) in enumerate(zip(cone.sides, cone.spans, strict=True)):
        part = matrix[span]
        touched = incidence(part, np.full(part.shape[0] // side**2, side**2))
        widths = np.diff(touched.indptr)
        for width in np.unique(widths[widths > 0]).tolist():
            alike = np.flatnonzero(widths == width)
            step = max(1, CACHE // (width * max(width, side**2)))
            for blocks in np.split(alike, range(step, len(alike), step)):
                variables = touched.indices[touched.indptr[blocks, None] + np.arange(width)]
                yield from _pieces(batch, side, part, blocks, variables)


def incidence(matrix: sparse.csr_array, heights: Integers) -> sparse.csr_array:
    """Which variables each run of rows holds."""
    ends = matrix.indptr[np.append(0, np.cumsum(heights))]
    parts = (np.ones(matrix.nnz, dtype=bool), matrix.indices.copy(), ends)
    touched = sparse.csr_array(parts, (len(heights), matrix.shape[1]))
    touched.sum_duplicates()
    return touched


def _pieces(
    batch: int, side: int, matrix: sparse.csr_array, blocks: Integers, variables: Integers
) -> Iterator[Piece]:
    (count, width), size = variables.shape, side * (side + 1) // 2
    found = matrix[(blocks[:, None] * side**2 + np.arange(side**2)).ravel()].tocoo()
    block, i, j = np.unravel_index(found.row, (count, side, side))
    keys = np.arange(count)[:, None] * matrix.shape[1] + variables
    owner = np.searchsorted(keys.ravel(), block * matrix.shape[1] + found.col)
    cells = np.array([owner, block * size + places(side)[i, j]], dtype=np.int32)
    reader = sparse.csr_array((found.data, cells), (count * width, count * size))
    if reader.nnz > DENSE * np.prod(reader.shape):
        reader = reader.toarray()

    # A line is one nonzero row of one Fⱼ.
    lines, line = np.unique(owner * side + i, return_inverse=True)
    first = blocks * side
    cells = np.array([line, first[block] + j], dtype=np.int32)
    held = sparse.csr_array((found.data, cells), (len(lines), matrix.shape[0] // side))
    starts = np.searchsorted(lines, np.arange(count * width + 1) * side)
    rows = (first[lines // side // width] + lines % side).astype(np.int32)
    step = width if count > 1 else max(8, CACHE // side**2)
    for low in range(0, width, step):
        columns = variables[:, low : low + step]
        bounds = starts[low : low + columns.size + 1]
        wanted = bounds[:-1, None] + np.arange(np.diff(bounds).max())
        ends = held.indptr[np.append(np.minimum(wanted, bounds[1:, None]), bounds[-1])]
        at = slice(ends[0], ends[-1])
        entries = sparse.csr_array(
            (held.data[at], held.indices[at], ends - ends[0]), (wanted.size, held.shape[1])
        )
        yield Piece(batch, variables, columns, rows.take(wanted, mode="clip"), entries, reader)
