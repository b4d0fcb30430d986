"""Looks for Gram matrices with a margin, on smaller and smaller faces if need be."""

from collections.abc import Iterator, Sequence

import numpy as np

from sosproof.compiler import Program
from sosproof.compiler.pruning import prune
from sosproof.errors import SolverError
from sosproof.kernel import Step, Term
from sosproof.rounding.exact import Rounder, Target
from sosproof.rounding.faces import faces
from sosproof.rounding.projection import independent_columns
from sosproof.sdp import Floats, Solution, Status, solve, unpack
from sosproof.sdp.solvers import is_small

CLEARLY_NEGATIVE = -1e-6
PROJECTION_ENTRIES, PROJECTION_ROUNDS = 100, 60  # below this size a solver is as quick
FACE_CELLS = 10**7  # a face's dense matrix
MAX_SOLVES = 12


class GramSearch:
    """One target on one program. Afterwards it tells what the solver saw, which is no evidence."""

    def __init__(
        self, program: Program, target: Target, premises: Sequence[Step], solver: str | None = None
    ) -> None:
        self.target, self.premises, self.solver = target, premises, solver
        self.program = prune(program, program.vector(target.polynomial))
        self.infeasible = self.program is None
        self.moments: Floats | None = None  # of `self.program`, where the target is least
        self.solves = 0

    def terms(self, strict: bool = False, solving: bool = True) -> tuple[Term, ...] | None:
        for rounder, grams in self.candidates(solving):
            if (terms := rounder.terms(self.target, grams, strict)) is not None:
                return terms
        return None

    def candidates(self, solving: bool = True) -> Iterator[tuple[Rounder, Floats]]:
        """Gram matrices worth rounding, each with the rounder of its face."""
        if self.program is None:
            return
        rounder = Rounder(self.program, self.premises)
        if len(self.program.identity) > PROJECTION_ENTRIES:
            vector = self.program.vector(self.target.polynomial)
            if (grams := rounder.projection.inside(vector, PROJECTION_ROUNDS)) is not None:
                yield rounder, grams
        if solving:
            yield from self._solved(rounder)

    def _solved(self, rounder: Rounder) -> Iterator[tuple[Rounder, Floats]]:
        program = rounder.program
        if not program.blocks:
            yield rounder, np.zeros(0)
            return
        sdp = program.margin_problem(program.vector(self.target.polynomial))
        self.solves += 1
        # A first-order solver is quick only when it is rough, and a wide margin needs no more.
        for tolerance in (1e-11,) if is_small(sdp) else (1e-4, 1e-8):
            try:
                solution = solve(sdp, self.solver, tolerance)
            except SolverError:
                return
            margin = -np.inf if solution.status is Status.UNBOUNDED else 1 - solution.dual[-1]
            if program is self.program and np.isfinite(margin):
                self.moments = solution.y
            if not margin > CLEARLY_NEGATIVE - 10 * tolerance:
                self.infeasible |= program is self.program and solution.status is not Status.STALLED
                return
            yield rounder, program.grams(solution.dual)
        yield from self.on_faces(program, solution)

    def on_faces(self, program: Program, solution: Solution) -> Iterator[tuple[Rounder, Floats]]:
        """Go on from a solution of the margin problem whose margin is too thin."""
        if np.prod(program.matrix.shape) > FACE_CELLS or not np.isfinite(solution.y).all():
            return
        grams = unpack(program.grams(solution.dual), program.sides)
        for face in faces(grams, unpack(program.matrix @ solution.y, program.sides)):
            if self.solves < MAX_SOLVES and (smaller := self._restricted(program.on_face(face))):
                yield from self._solved(Rounder(smaller, self.premises))

    def _restricted(self, face: Program) -> Program | None:
        """The face with independent coefficients only, if it can still match the target."""
        program = prune(face, face.vector(self.target.polynomial))
        if program is None:
            return None
        dense, vector = program.matrix.toarray(), program.vector(self.target.polynomial)
        if not dense.size:
            return program
        miss = dense.T @ np.linalg.lstsq(dense.T, vector, rcond=1e-11)[0] - vector
        if np.abs(miss).max() > 1e-9:
            return None
        return program.with_columns(independent_columns(dense))
