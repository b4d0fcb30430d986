"""Lists of symmetric matrices, *packed* as their upper triangles, row by row and unscaled."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.sdp.orbits import Orbits

T = TypeVar("T", bound=np.generic)

LONG_ROW = 200


class Packing:
    """Where each entry of each block is."""

    def __init__(self, sides: Sequence[int]) -> None:
        self.sides = tuple(sides)
        self._sides = np.array(sides, dtype=int)
        self.sizes: Integers = self._sides * (self._sides + 1) // 2
        self.starts: Integers = np.append(0, np.cumsum(self.sizes))

    @cached_property
    def ends(self) -> Integers:
        """For each packed entry, its row and its column, numbered across all blocks."""
        own = np.hstack([np.zeros((2, 0), dtype=int), *map(triangle, self.sides)])
        firsts = np.repeat(np.cumsum(self._sides) - self._sides, self.sizes)
        return np.asarray(own + firsts, dtype=np.int32)

    @cached_property
    def identity(self) -> Floats:
        return np.asarray(np.equal(*self.ends), dtype=float)

    @cached_property
    def inner_product_weights(self) -> Floats:
        """How often each packed entry occurs in its block: 1 on the diagonal, else 2."""
        return 2 - self.identity

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Each block's side, and its packed entries."""
        starts = self.starts.tolist()
        return zip(self.sides, map(slice, starts, starts[1:]), strict=True)

    def located(self, entries: Integers) -> list[tuple[int, int, int]]:
        """The block of each packed entry, and its row and column there."""
        owners = np.searchsorted(self.starts, entries, "right") - 1
        ends = self.ends[:, entries] - self.ends[0, self.starts[owners]]
        return list(zip(owners.tolist(), *ends.tolist(), strict=True))

    def unpack(self, packed: Floats) -> list[Floats]:
        return [packed[span][places(side)] for side, span in self.spans()]

    def batches(self, packed: Floats) -> Iterator[Floats]:
        """The blocks of each side in one array, for NumPy to treat in one call."""
        for side in set(self.sides) - {0}:
            yield packed[self.starts[:-1][self._sides == side, None, None] + places(side)]

    def by_block(self, values: NDArray[T]) -> list[NDArray[T]]:
        """Split what has a value for each row of each block."""
        return [values[a:b] for a, b in pairwise([0, *accumulate(self.sides)])]

    def least_eigenvalue(self, packed: Floats) -> float:
        if not np.isfinite(packed).all():
            return -np.inf
        return float(min((np.linalg.eigvalsh(b).min() for b in self.batches(packed)), default=1))

    def is_definite(self, packed: Floats) -> bool:
        try:
            return all(np.isfinite(np.linalg.cholesky(b)).all() for b in self.batches(packed))
        except np.linalg.LinAlgError:
            return False


class BlockMap(Packing):
    """The linear map y ↦ Σ yᵢFᵢ into packed blocks, and its adjoint X ↦ (⟨Fᵢ, X⟩)ᵢ.

    With `orbits` of the first so many entries, every Fᵢ is invariant.
    """

    def __init__(
        self, sides: Sequence[int], matrix: sparse.csr_array, orbits: Orbits | None = None
    ) -> None:
        super().__init__(sides)
        self.matrix, self.orbits = matrix, orbits

    @staticmethod
    def joined(maps: Sequence["BlockMap"]) -> "BlockMap":
        """Each with variables of its own."""
        if len(maps) == 1:
            return maps[0]
        matrix, orbits = sparse.csr_array(sparse.block_diag([m.matrix for m in maps])), None
        if any(m.orbits for m in maps):
            orbits = Orbits.joined([m.orbits or Orbits.trivial(m.starts[-1]) for m in maps])
        return BlockMap([side for m in maps for side in m.sides], matrix, orbits)

    @cached_property
    def adjoint(self) -> sparse.csr_array:
        return sparse.csr_array(self.matrix.T * self.inner_product_weights)

    def project(self, blocks: Floats, target: Floats) -> Floats:
        """The nearest blocks, in the Frobenius norm, that the adjoint takes to the target."""
        for _ in range(2):
            blocks = blocks + self.matrix @ self.solve_normal(target - self.adjoint @ blocks)
        return blocks

    @cached_property
    def solve_normal(self) -> Callable[[Floats], Floats]:
        """The inverse of `adjoint @ matrix`."""
        counts = np.diff(self.matrix.indptr)
        if counts.max(initial=0) <= 1:
            diagonal = self.adjoint.multiply(self.matrix.T).sum(axis=1) + 1e-300
            return lambda residual: residual / diagonal
        # A long row would fill the product, so it goes in a border.
        weights, is_long = self.inner_product_weights, counts > LONG_ROW
        normal = (self.matrix.T * (weights * ~is_long)) @ self.matrix
        border = self.matrix[is_long] * np.sqrt(weights[is_long, None])
        # The ridge lets dependent columns through; repeating the step removes its bias.
        ridge = 1e-13 * (normal.diagonal() + (border * border).sum(axis=0)) + 1e-30
        rows = [
            [normal + sparse.diags_array(ridge), border.T],
            [border, -sparse.eye_array(border.shape[0])],
        ]
        system = (
            sparse.block_array(rows, format="csc")
            if border.shape[0]
            else sparse.csc_array(rows[0][0])
        )
        factor = sparse.linalg.splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=1e-3 * is_long.any())
        padding = np.zeros(border.shape[0])
        return lambda residual: np.asarray(
            factor.solve(np.append(residual, padding))[: len(residual)]
        )


@cache
def triangle(side: int) -> Integers:
    """The row and the column of each packed entry."""
    return np.array(np.triu_indices(side))


@cache
def places(side: int) -> Integers:
    """For each entry of a block, its place in the packed triangle."""
    rows, columns = triangle(side)
    index = np.empty((side, side), dtype=np.intp)
    index[rows, columns] = index[columns, rows] = np.arange(len(rows))
    return index


def pack(blocks: Sequence[Floats]) -> Floats:
    return np.concatenate([np.zeros(0), *(block[*triangle(len(block))] for block in blocks)])
