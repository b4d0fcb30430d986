"""Looks for Gram matrices with a margin, on smaller and smaller faces if need be."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from sosproof.algebra import Polynomial
from sosproof.compiler import Program
from sosproof.compiler.pruning import prune
from sosproof.compiler.rank import full_rank
from sosproof.errors import SolverError
from sosproof.kernel import Step, Term
from sosproof.rounding.exact import Rounder, Target
from sosproof.rounding.faces import faces
from sosproof.sdp import Floats, Solution, Status, solve, unpack
from sosproof.sdp.solvers import is_small

CLEARLY_NEGATIVE = -1e-6
PROJECTION_ENTRIES, PROJECTION_ROUNDS = 100, 60  # below this size a solver is as quick
FACE_CELLS = 10**7  # a face's dense matrix
MAX_SOLVES = 12

Candidate = tuple[Rounder, Floats]


class GramSearch:
    """One target on one program. Afterwards it tells what the solver saw, which is no evidence."""

    def __init__(
        self, program: Program, target: Target, premises: Sequence[Step], solver: str | None = None
    ) -> None:
        self.target, self.premises, self.solver = target, premises, solver
        self.program = reduced(program, target.polynomial)
        self.infeasible = self.program is None
        self.moments: Floats | None = None  # of `self.program`, where the target is least
        self.solves = 0

    def terms(
        self, strict: bool = False, candidates: Iterable[Candidate] | None = None
    ) -> tuple[Term, ...] | None:
        for rounder, grams in self.candidates() if candidates is None else candidates:
            if (terms := rounder.terms(self.target, grams, strict)) is not None:
                return terms
        return None

    def candidates(self) -> Iterator[Candidate]:
        """Gram matrices worth rounding, each with the rounder of its face."""
        yield from self.projected()
        if self.program:
            yield from self._solved(self.rounder)

    def projected(self) -> Iterator[Candidate]:
        """The candidate, if any, that takes no solver."""
        if self.program and len(self.program.identity) > PROJECTION_ENTRIES:
            vector = self.program.vector(self.target.polynomial)
            if (grams := self.rounder.projection.inside(vector, PROJECTION_ROUNDS)) is not None:
                yield self.rounder, grams

    def brought_back(self, solution: Solution) -> Iterator[Candidate]:
        """The candidates from somebody else's solution of the margin problem."""
        yield self.rounder, self.rounder.program.grams(solution.dual)
        yield from self._on_faces(self.rounder.program, solution)

    @cached_property
    def rounder(self) -> Rounder:
        assert self.program
        return Rounder(self.program, self.premises)

    def _solved(self, rounder: Rounder) -> Iterator[Candidate]:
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
        yield from self._on_faces(program, solution)

    def _on_faces(self, program: Program, solution: Solution) -> Iterator[Candidate]:
        """Go on from a solution of the margin problem whose margin is too thin."""
        if np.prod(program.matrix.shape) > FACE_CELLS or not np.isfinite(solution.y).all():
            return
        grams = unpack(program.grams(solution.dual), program.sides)
        for face in faces(grams, unpack(program.matrix @ solution.y, program.sides)):
            if self.solves < MAX_SOLVES and (
                smaller := reduced(program.on_face(face), self.target.polynomial)
            ):
                yield from self._solved(Rounder(smaller, self.premises))


def reduced(program: Program, q: Polynomial, free_constant: bool = False) -> Program | None:
    """The program pruned for q and of full rank, or None if q is out of its reach."""
    pruned = prune(program, program.vector(q), free_constant)
    return pruned and full_rank(pruned, pruned.vector(q))
