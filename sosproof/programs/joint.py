"""All the claims as one semidefinite program, in floating point. Nothing here is trusted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.sparse.linalg import splu

from sosproof.algebra import Polynomial
from sosproof.algebra.numbers import binary
from sosproof.compiler.rank import independent_columns
from sosproof.errors import SolverError
from sosproof.programs.family import Family
from sosproof.programs.findings import Found
from sosproof.programs.parts import Guess
from sosproof.programs.problem import unknown
from sosproof.rounding import faces
from sosproof.rounding.search import FACE_CELLS
from sosproof.sdp import SDP, Floats, Status, pack, solve, unpack
from sosproof.sdp.dual import OPPOSITE

TOLERANCE = 1e-11
WHITENINGS, WELL_CONDITIONED = 8, 1e5


@dataclass(frozen=True, eq=False)
class Iterate:
    status: Status  # of the program in the unknowns, which is the dual of the solver's
    point: Floats
    grams: Floats
    moments: Floats
    value: float  # what was optimised


class Joint:
    """The Gram matrices must have the coefficients `known + columns @ point`.

    Each claim is multiplied by its `scales`, and `point` is the `unknowns` over their `units`.
    """

    def __init__(self, family: Family) -> None:
        self.family, free = family, family.free
        self.sides = tuple(side for part in family.parts for side in part.program.sides)
        self.identity = pack([np.eye(side) for side in self.sides])
        place = {x: j for j, x in enumerate(["", *free])}
        self.matrices, tables = zip(*(part.numbers(place) for part in family.parts), strict=True)
        self.matrix = sparse.csr_array(sparse.block_diag(self.matrices))
        self.adjoint = sparse.csr_array(self.matrix.T * (2 - self.identity))
        sizes = np.array([np.abs(table).max(axis=0, initial=0) for table in tables])
        self.scales, tens = _equilibrate(sizes)
        self.table = np.vstack([t * s for t, s in zip(tables, self.scales, strict=True)]) * 10**tens
        self.units = {x: fmpq(10) ** int(ten) for x, ten in zip(free, tens[1:], strict=True)}
        cost = np.array([float(family.cost.terms.get((x,), 0) * self.units[x]) for x in free])
        self.cost_unit = float(np.abs(cost).max(initial=0)) or 1.0
        cost, columns = cost / self.cost_unit, self.table[:, 1:]
        # An unknown whose work the others can do stays at zero. If it changes the cost, though,
        # then trading it against them lowers that without end.
        keep = independent_columns(columns)
        self.endless = len(free) > len(keep) < len(independent_columns(np.vstack([columns, cost])))
        self.unknowns = [free[j] for j in keep]
        self.known, self.columns, self.cost = self.table[:, 0], columns[:, keep], cost[keep]

    @staticmethod
    def whitened(family: Family) -> Joint:
        """If need be, in new unknowns whose polynomials are nearly orthogonal.

        The change is exact, so each round gains as many digits as the last.
        """
        joint, free = Joint(family), family.free
        for _ in range(WHITENINGS if free and family.is_sampled else 0):
            columns = joint.table[:, 1:]
            upper = np.linalg.qr(np.vstack([columns, 1e-10 * np.eye(len(free))]), mode="r")
            if np.linalg.cond(upper) < WELL_CONDITIONED:
                break
            change = {
                x: Polynomial({(y,): binary(c) for y, c in zip(free, row, strict=True)}) * unit
                for (x, unit), row in zip(joint.units.items(), np.linalg.inv(upper), strict=True)
            }
            joint = Joint(joint.family.substitute(change))
        return joint

    @cached_property
    def optimum(self) -> Iterate:
        """Its value is the least cost."""
        found = _solve(self.sides, self.matrix, self.known, self.columns, self.cost)
        if self.endless or found.status is Status.UNBOUNDED:
            return replace(found, status=Status.UNBOUNDED, value=-np.inf)
        return replace(found, value=found.value * self.cost_unit + float(self.family.cost.constant))

    @cached_property
    def centre(self) -> Iterate:
        """Its value is the margin t: the greatest least eigenvalue of Gram matrices, up to 1."""
        trace, zeros = self.adjoint @ self.identity, np.zeros(len(self.unknowns))
        # The blocks are the Gram matrices less t·I, and then 1 − t.
        found = _solve(
            (*self.sides, 1),
            sparse.csr_array(sparse.block_diag([self.matrix, [[1.0]]])),
            np.append(self.known, 1),
            np.block([[self.columns, -trace[:, None]], [zeros, -1]]),
            np.append(zeros, -1),
        )
        grams = found.grams[:-1] - found.value * self.identity
        margin = -found.value if np.isfinite(found.value) else -np.inf
        return Iterate(found.status, found.point[:-1], grams, found.moments[:-1], margin)

    @property
    def margin(self) -> float:
        return self.centre.value

    def margin_at(self, point: Floats) -> float:
        """The least eigenvalue of the Gram matrices for this point that are nearest the centre."""
        if not self.sides:
            return self.margin
        grams = self.centre.grams
        residual = self.known + self.columns @ point - self.adjoint @ grams
        blocks = unpack(grams + self.matrix @ self._normal.solve(residual), self.sides)
        return min(float(np.linalg.eigvalsh(block)[0]) for block in blocks)

    def at_cost(self, cost: fmpq) -> Family | None:
        """The values that have this cost. The unknown that weighs most in it gives way."""
        x, family = self.unknowns[np.abs(self.cost).argmax()], self.family
        value = unknown(x) + (cost - family.cost) / family.cost.terms[x,]
        return family.substitute({x: value}).where()

    def faces(self, at: Iterate) -> Iterator[Family]:
        """Guesses at the least face that holds the Gram matrices of an iterate."""
        if self.family.is_sampled or not 0 < np.prod(self.matrix.shape) <= FACE_CELLS:
            return
        blocks = (unpack(packed, self.sides) for packed in (at.grams, self.matrix @ at.moments))
        yield from filter(None, map(self.family.on_face, faces.recognised(faces.kernels(*blocks))))

    def guess(self, at: Iterate) -> Guess:
        if not np.isfinite([*at.point, *at.moments]).all():
            return Guess()
        point = self._named([fmpq(round(x * 1e9), 10**9) for x in at.point.tolist()])
        ends = np.cumsum([matrix.shape[1] for matrix in self.matrices])
        moments = zip(self.family.parts, np.split(at.moments, ends[:-1]), strict=True)
        return Guess(self.family.at(point), dict(enumerate(p.centre(y) for p, y in moments)))

    def proved(self, point: list[fmpq]) -> Found | None:
        """At a point near the centre."""
        ends = np.cumsum([matrix.shape[0] for matrix in self.matrices])
        grams = zip(np.split(self.centre.grams, ends[:-1]), self.scales, strict=True)
        return self.family.proved(self._named(point), [g / scale for g, scale in grams])

    def _named(self, point: list[fmpq]) -> dict[str, fmpq]:
        values = dict(zip(self.unknowns, point, strict=True))
        return {x: unit * values.get(x, 0) for x, unit in self.units.items()}

    @cached_property
    def _normal(self) -> Any:
        normal = self.adjoint @ self.matrix
        ridge = sparse.diags_array(1e-14 * normal.diagonal() + 1e-30)
        return splu(sparse.csc_array(normal + ridge))


def _solve(
    sides: tuple[int, ...], matrix: sparse.csr_array, known: Floats, columns: Floats, cost: Floats
) -> Iterate:
    """Minimise cost @ point. In the moments, each unknown is an equation."""
    equations = sparse.csr_array(np.column_stack([-cost, columns.T]))
    sdp = SDP(sides, np.zeros(matrix.shape[0]), matrix, known, equations=equations)
    lost = Iterate(Status.STALLED, cost * np.nan, sdp.constant * np.nan, known * np.nan, np.nan)
    try:
        found = solve(sdp, tolerance=TOLERANCE)
        if found.status is Status.STALLED and max(sides) <= 20:  # as Clarabel does on dense rows
            found = solve(sdp, "interior", TOLERANCE)
    except SolverError:
        return lost
    if found.status in OPPOSITE or not np.isfinite(found.dual).all():
        return replace(lost, status=OPPOSITE.get(found.status, Status.STALLED))
    point = np.linalg.lstsq(columns, (found.dual * sdp.copies) @ matrix - known, 1e-14)[0]
    return Iterate(found.status, point, found.dual, found.y, float(cost @ point))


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
    largest = (sizes * 10**tens).max(axis=1)
    return 1 / np.where(largest > 0, largest, 1), tens
