"""Block semidefinite programs.

A list of symmetric matrices is *packed* as their upper triangles, row by row and unscaled.
Each adapter owns the order, the scaling and the signs of its own solver.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosproof.errors import SolverError

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class SDP:
    """Minimise `cost @ y + offset`, such that `constant + matrix @ y` packs semidefinite blocks.

    With those written F₀ + Σ yᵢFᵢ, the dual maximises offset − ⟨F₀, X⟩ over blocks X ⪰ 0 with
    ⟨Fᵢ, X⟩ = costᵢ. Any `equations` ask that `equations @ [1, y]` be zero too; a solution leaves
    out their multipliers.
    """

    sides: tuple[int, ...]
    constant: Floats
    matrix: sparse.csr_array
    cost: Floats
    offset: float = 0.0
    equations: sparse.csr_array | None = None

    def __post_init__(self) -> None:
        # Given NaN, solvers report infeasibility or crash.
        data = (self.constant, self.matrix.data, self.cost, self.zeros.data)
        if not all(np.isfinite(a).all() for a in data):
            raise SolverError("the program holds numbers beyond the range of floating point")

    @cached_property
    def zeros(self) -> sparse.csr_array:
        """The equations, as a matrix that may have no rows."""
        none = self.equations is None
        return sparse.csr_array((0, 1 + len(self.cost))) if none else self.equations

    @cached_property
    def sizes(self) -> Integers:
        """The number of packed entries of each block."""
        sides = np.array(self.sides, dtype=int)
        return np.asarray(sides * (sides + 1) // 2)

    @cached_property
    def copies(self) -> Floats:
        """How often each packed entry occurs in its block: 1 on the diagonal, else 2."""
        units = {side: pack([np.eye(side)]) for side in set(self.sides)}
        return 2 - np.concatenate([np.zeros(0), *map(units.__getitem__, self.sides)])

    def blocks(self, y: Floats) -> list[Floats]:
        return unpack(self.constant + self.matrix @ y, self.sides)

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Each block's side, and its rows of `constant` and `matrix`."""
        return spans(self.sides)

    def violation(self, y: Floats) -> float:
        """How far the least eigenvalue is below zero, or an equation off, relatively."""
        if not np.isfinite(y).all():
            return np.inf
        packed, point = self.constant + self.matrix @ y, np.append(1, y)
        starts, sides = np.cumsum(self.sizes) - self.sizes, np.array(self.sides)
        batches = (
            packed[starts[sides == n, None, None] + places(n)] for n in set(self.sides) - {0}
        )
        least = min((np.linalg.eigvalsh(batch).min() for batch in batches), default=0)
        off = np.abs(self.zeros @ point) / np.maximum(1, abs(self.zeros) @ np.abs(point))
        return float(max(-least / np.abs(packed).max(initial=1), off.max(initial=0)))


class Status(StrEnum):
    """Why a solver stopped. No status is evidence."""

    SOLVED = "solved"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    STALLED = "stalled"  # the last iterate may still be of use


@dataclass(frozen=True, eq=False)
class Solution:
    status: Status
    y: Floats
    dual: Floats  # X, packed
    error: float = np.inf  # the largest relative residual or gap, by the solver's own account


@cache
def triangle(side: int) -> tuple[Integers, Integers]:
    """The row and the column of each packed entry."""
    return np.triu_indices(side)


def spans(sides: Sequence[int]) -> Iterator[tuple[int, slice]]:
    end = 0
    for side in sides:
        start, end = end, end + side * (side + 1) // 2
        yield side, slice(start, end)


def pack(blocks: Sequence[Floats]) -> Floats:
    return np.concatenate([np.zeros(0), *(block[triangle(len(block))] for block in blocks)])


def unpack(packed: Floats, sides: Sequence[int]) -> list[Floats]:
    return [packed[span][places(side)] for side, span in spans(sides)]


@cache
def places(side: int) -> Integers:
    """For each entry of a block, its place in the packed triangle."""
    rows, columns = triangle(side)
    index = np.empty((side, side), dtype=np.intp)
    index[rows, columns] = index[columns, rows] = np.arange(len(rows))
    return index
