"""Block semidefinite programs. Each solver's adapter owns its order, scaling and signs."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats
from sosproof.errors import SolverError
from sosproof.sdp.blocks import Packing
from sosproof.sdp.orbits import Orbits


@dataclass(frozen=True, eq=False)
class SDP:
    """Minimise `cost @ y + offset`, such that `constant + matrix @ y` packs semidefinite blocks.

    With those written F₀ + Σ yᵢFᵢ, the dual maximises offset − ⟨F₀, X⟩ over blocks X ⪰ 0 with
    ⟨Fᵢ, X⟩ = costᵢ. Any `equations` ask that `equations @ [1, y]` be zero too; a solution leaves
    out their multipliers. With `orbits` of the first so many entries, every Fᵢ is invariant.
    """

    sides: tuple[int, ...]
    constant: Floats
    matrix: sparse.csr_array
    cost: Floats
    offset: float = 0.0
    equations: sparse.csr_array | None = None
    orbits: Orbits | None = None

    def __post_init__(self) -> None:
        # Given NaN, solvers report infeasibility or crash.
        data = (self.constant, self.matrix.data, self.cost, self.equality_matrix.data)
        if not all(np.isfinite(a).all() for a in data):
            raise SolverError("the program holds numbers beyond the range of floating point")

    @cached_property
    def equality_matrix(self) -> sparse.csr_array:
        """The equations, as a matrix that may have no rows."""
        none = self.equations is None
        return sparse.csr_array((0, 1 + len(self.cost))) if none else self.equations

    @cached_property
    def packing(self) -> Packing:
        return Packing(self.sides)

    def blocks(self, y: Floats) -> list[Floats]:
        return self.packing.unpack(self.constant + self.matrix @ y)

    def violation(self, y: Floats) -> float:
        """How far the least eigenvalue is below zero, or an equation off, relatively."""
        if not np.isfinite(y).all():
            return np.inf
        packed, point = self.constant + self.matrix @ y, np.append(1, y)
        least = min(0, self.packing.least_eigenvalue(packed))
        off = np.abs(self.equality_matrix @ point) / np.maximum(
            1, abs(self.equality_matrix) @ np.abs(point)
        )
        return float(max(-least / np.abs(packed).max(initial=1), off.max(initial=0)))


class Status(StrEnum):
    """Why a solver stopped. No status is evidence."""

    SOLVED = "solved"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    INFEASIBLE_OR_UNBOUNDED = "infeasible or unbounded"
    STALLED = "stalled"  # the last iterate may still be of use

    @property
    def has_iterate(self) -> bool:
        return self in (Status.SOLVED, Status.STALLED)

    @property
    def of_dual(self) -> "Status":
        """The same verdict, said of the dual program."""
        opposite = {Status.INFEASIBLE: Status.UNBOUNDED, Status.UNBOUNDED: Status.INFEASIBLE}
        return opposite.get(self, self)


@dataclass(frozen=True, eq=False)
class Solution:
    status: Status
    y: Floats
    dual: Floats  # X, packed
    error: float = np.inf  # the largest relative residual or gap, by the solver's own account
