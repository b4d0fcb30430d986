"""All the claims as one semidefinite program, in floating point. Nothing here is trusted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq, fmpz_mat
from scipy import sparse
from scipy.linalg import qr
from scipy.sparse.linalg import splu

from sosproof.compiler.rank import independent_columns
from sosproof.errors import SolverError
from sosproof.programs.api import Found
from sosproof.programs.family import Family
from sosproof.rounding import faces
from sosproof.rounding.search import FACE_CELLS
from sosproof.sdp import SDP, Floats, Status, pack, solve, unpack
from sosproof.sdp.solvers import is_small


@dataclass(frozen=True, eq=False)
class Iterate:
    status: Status  # of the program in the unknowns, which is the dual of the solver's
    point: Floats
    grams: Floats
    moments: Floats
    margin: float = 0.0


class Joint:
    """The Gram matrices must have the coefficients `known + columns @ point`.

    Each claim is scaled to unit size, and `point` holds the `unknowns` divided by their `units`.
    """

    def __init__(self, family: Family) -> None:
        self.family, free = family, family.free
        self.sides = tuple(side for part in family.parts for side in part.program.sides)
        matrices, tables = zip(*(part.numbers(free) for part in family.parts), strict=True)
        self.matrix = sparse.csr_array(sparse.block_diag(matrices))
        self.identity = pack([np.eye(side) for side in self.sides])
        self.adjoint = sparse.csr_array(self.matrix.T * (2 - self.identity))
        self.scales, tens = _equilibrate(
            np.array([np.abs(t).max(axis=0, initial=0) for t in tables])
        )
        table = (
            np.vstack([t * row for t, row in zip(tables, self.scales, strict=True)]) * 10.0**tens
        )
        cost = np.array([float(family.cost.terms.get((x,), 0)) for x in free]) * 10.0 ** tens[1:]
        # An unknown whose work the others can do stays at zero. If it changes the cost, though,
        # then trading it against them lowers that without end.
        keep = independent_columns(table[:, 1:])
        self.cost_unit = float(np.abs(cost).max(initial=0)) or 1.0
        self.endless = len(keep) < len(free) and len(keep) < len(
            independent_columns(np.vstack([table[:, 1:], cost / self.cost_unit]))
        )
        self.unknowns = [free[j] for j in keep]
        self.units = [fmpq(10) ** int(ten) for ten in tens[1:][keep]]
        self.known, self.columns = table[:, 0], table[:, 1:][:, keep]
        self.cost = cost[keep] / self.cost_unit

    def proved(self, point: list[fmpq]) -> Found | None:
        scaled = (unit * value for unit, value in zip(self.units, point, strict=True))
        values = dict.fromkeys(self.family.free, fmpq())
        values |= zip(self.unknowns, scaled, strict=True)
        ends = np.cumsum([len(part.program.identity) for part in self.family.parts])
        grams = np.split(self.centre.grams, ends[:-1])
        return self.family.proved(values, [g / s for g, s in zip(grams, self.scales, strict=True)])

    def optimum(self) -> tuple[Status, float]:
        """The least cost."""
        if self.endless:
            return Status.UNBOUNDED, -np.inf
        best = _solve(self.sides, self.matrix, self.known, self.columns, self.cost)
        return best.status, float(self.cost @ best.point) * self.cost_unit + float(
            self.family.cost.constant
        )

    @cached_property
    def centre(self) -> Iterate:
        """Where the least eigenvalue t of the Gram matrices is greatest, up to 1."""
        trace = self.adjoint @ self.identity
        # The blocks are the Gram matrices less t·I, and then 1 − t.
        found = _solve(
            (*self.sides, 1),
            sparse.csr_array(sparse.block_diag([self.matrix, [[1.0]]])),
            np.append(self.known, 1),
            np.block([[self.columns, -trace[:, None]], [np.zeros(len(self.unknowns)), -1]]),
            np.append(np.zeros(len(self.unknowns)), -1),
        )
        margin = float(found.point[-1])
        grams = found.grams[:-1] + margin * self.identity
        margin = margin if np.isfinite(margin) else -np.inf
        return Iterate(found.status, found.point[:-1], grams, found.moments[:-1], margin)

    def margin_at(self, point: Floats) -> float:
        """The least eigenvalue of the Gram matrices for this point that are nearest the centre."""
        if not self.sides:
            return 1.0
        grams = self.centre.grams
        residual = self.known + self.columns @ point - self.adjoint @ grams
        blocks = unpack(grams + self.matrix @ self._normal.solve(residual), self.sides)
        return min(float(np.linalg.eigvalsh(block)[0]) for block in blocks)

    def faces(self) -> Iterator[list[fmpz_mat]]:
        """Guesses at the face that holds all the Gram matrices, when they have no margin."""
        if self.sides and np.prod(self.matrix.shape) <= FACE_CELLS:
            grams, moments = self.centre.grams, self.centre.moments
            yield from faces.recognised(
                faces.kernels(unpack(grams, self.sides), unpack(moments, self.sides))
            )

    @cached_property
    def _normal(self):  # type: ignore[no-untyped-def]
        normal = self.adjoint @ self.matrix
        return splu(
            sparse.csc_array(normal + sparse.diags_array(1e-14 * normal.diagonal() + 1e-30))
        )


def _solve(
    sides: tuple[int, ...], matrix: sparse.csr_array, known: Floats, columns: Floats, cost: Floats
) -> Iterate:
    """Minimise cost @ point. An `SDP` has no free dual variables, so some rows are spent on them."""
    count = columns.shape[1]
    order = qr(columns.T, mode="r", pivoting=True)[1] if count else np.arange(len(known))
    spent, rest = order[:count], np.sort(order[count:])
    inverse = np.linalg.inv(columns[spent])
    weights = columns[rest] @ inverse
    weights[np.abs(weights) < 1e-14] = 0
    sdp = SDP(
        sides,
        matrix[:, spent] @ (cost @ inverse),
        sparse.csr_array(matrix[:, rest] - matrix[:, spent] @ sparse.csr_array(weights.T)),
        known[rest] - weights @ known[spent],
    )
    try:
        found = solve(sdp, tolerance=1e-11 if is_small(sdp) else 1e-8)
    except SolverError:
        lost = np.full(len(sdp.constant), np.nan)
        return Iterate(Status.STALLED, np.full(count, np.nan), lost, lost)
    swap = {Status.INFEASIBLE: Status.UNBOUNDED, Status.UNBOUNDED: Status.INFEASIBLE}
    point = inverse @ ((found.dual * sdp.copies) @ matrix[:, spent] - known[spent])
    if found.status in swap:  # what came back is a ray
        point = point * np.nan
    moments = sdp.constant + sdp.matrix @ found.y
    return Iterate(swap.get(found.status, found.status), point, found.dual, moments)


def _equilibrate(sizes: Floats) -> tuple[Floats, Floats]:
    """A factor for each claim and a power of ten for each unknown, that bring sizes near 1.

    `sizes` has a row for each claim. Its first column is the known part, which is not scaled.
    """
    present = sizes > 0
    logs = np.log10(np.where(present, sizes, 1))
    tens = np.zeros(sizes.shape[1])
    for _ in range(30):
        rows = -((logs + tens) * present).sum(axis=1) / present.sum(axis=1).clip(1)
        tens = -((logs + rows[:, None]) * present).sum(axis=0) / present.sum(axis=0).clip(1)
        tens -= tens[0]
    tens = np.trunc(tens)
    largest = (sizes * 10.0**tens).max(axis=1)
    return 1 / np.where(largest > 0, largest, 1), tens
