"""Looks for Gram matrices with a margin, on smaller and smaller faces if need be."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.compiler import Program
from sosproof.compiler.pruning import prune
from sosproof.compiler.rank import full_rank
from sosproof.compiler.symmetry import split
from sosproof.errors import SolverError
from sosproof.kernel import Step, Term
from sosproof.rounding import faces
from sosproof.rounding.exact import Rounder, Target
from sosproof.rounding.zoom import zoom
from sosproof.sdp import Floats, Solution, Status, solve, unpack
from sosproof.sdp.factored import factored
from sosproof.sdp.solvers import is_small

CLEARLY_NEGATIVE = -1e-6
FACTORED_SIDE = 20  # below it a solver is as quick
FACE_CELLS = 10**7  # a face's dense matrix
MAX_SOLVES, MAX_ZOOMS = 12, 5

Candidate = tuple[Rounder, Floats]


class GramSearch:
    """One target on one program. Afterwards it tells what the solver saw, which is no evidence.

    If `strict`, a strict block must stay positive. With `refine`, a search that double precision
    cannot settle goes on beyond it. `zeros` are points, in the frame's variables, where the
    relations hold and the target vanishes.
    """

    def __init__(
        self,
        program: Program,
        target: Target,
        premises: Sequence[Step],
        solver: str | None = None,
        *,
        strict: bool = False,
        refine: bool = False,
        zeros: Sequence[Mapping[str, fmpq]] = (),
    ) -> None:
        self.target, self.premises, self.solver = target, premises, solver
        self.strict, self.refine = strict, refine
        self.program = self._usable(reduced(program, target.polynomial))
        self.infeasible = self.program is None
        self.zeros = zeros
        self.moments: Floats | None = None  # of `self.program`, where the target is least
        self.solves = self.zooms = 0
        self.descended = False

    def terms(self, candidates: Iterable[Candidate] | None = None) -> tuple[Term, ...] | None:
        for rounder, grams in self.candidates() if candidates is None else candidates:
            if (terms := rounder.terms(self.target, grams, self.strict)) is not None:
                return terms
        return None

    def candidates(self) -> Iterator[Candidate]:
        """Gram matrices worth rounding, each with the rounder of its face."""
        if not self.program:
            return
        if self.zeros and np.prod(self.program.matrix.shape) <= FACE_CELLS:
            yield from self._on_faces(self.program, [faces.through(self.program, self.zeros)])
        else:
            yield from self.without_solver()
            yield from self._solved(self.rounder)

    def without_solver(self) -> Iterator[Candidate]:
        """For a claim with slack, a descent on the Gram matrices' factors is much quicker."""
        program, q = self.program, self.target.polynomial
        if self.descended or not (program and q) or max(program.sides, default=0) < FACTORED_SIDE:
            return
        self.descended, vector = True, program.vector(q)
        for grams in factored(program.sides, program.matrix, vector):
            if (inside := self.rounder.projection.inside(grams, vector)) is not None:
                yield self.rounder, inside

    def brought_back(self, solution: Solution) -> Iterator[Candidate]:
        """The candidates from somebody else's solution of the margin problem."""
        program = self.rounder.program
        yield self.rounder, program.grams(solution.dual)
        yield from self._on_faces(program, faces.recognised(_kernels(program, solution)))

    @cached_property
    def rounder(self) -> Rounder:
        assert self.program
        return Rounder(self.program, self.premises)

    def _solved(self, rounder: Rounder) -> Iterator[Candidate]:
        program = rounder.program
        if not program.blocks:
            yield rounder, np.zeros(0)
            return
        self.solves += 1
        # A first-order solver is quick only when it is rough, and a wide margin needs no more.
        sdp = program.margin_problem(program.vector(self.target.polynomial))
        for tolerance in (1e-11,) if is_small(sdp) else (1e-4, 1e-8):
            if not (solution := self._margin(program, tolerance)):
                return
            yield rounder, program.grams(solution.dual)
        assert solution
        if np.prod(program.matrix.shape) <= FACE_CELLS:
            yield from self._on_faces(program, faces.recognised(_kernels(program, solution)))
            if self.refine:
                yield from self._zoomed(program, solution)

    def _zoomed(self, base: Program, solution: Solution) -> Iterator[Candidate]:
        tried: list[faces.Face] = []
        program = base
        for _ in range(MAX_ZOOMS):
            self.zooms += 1
            closer = self.zooms <= 2 * MAX_ZOOMS and zoom(program, program.grams(solution.dual))
            if not closer or not (finer := self._margin(closer, 1e-11)):
                return
            program, solution = closer, finer
            yield Rounder(program, self.premises), program.grams(solution.dual)
            kernels = [closer.kernels(kernel) for kernel in _kernels(program, solution)]
            fresh = [face for face in faces.recognised(kernels, precise=True) if face not in tried]
            tried += fresh
            yield from self._on_faces(base, fresh[:2])

    def _margin(self, program: Program, tolerance: float) -> Solution | None:
        """Solve the margin problem. None if that shows the program to be of no use."""
        try:
            solution = solve(
                program.margin_problem(program.vector(self.target.polynomial)),
                self.solver,
                tolerance,
            )
        except SolverError:
            return None
        bounded = solution.status is not Status.UNBOUNDED
        if bounded and not (np.isfinite(solution.dual).all() and np.isfinite(solution.y).all()):
            return None
        if program is self.program and bounded:
            self.moments = solution.y
        least = CLEARLY_NEGATIVE / max(1, sum(program.sides) / 30) - 10 * tolerance
        hopeless = not bounded or 1 - solution.dual[-1] < least
        if not self.target.polynomial:  # which zero matrices always match
            hopeless = hopeless or np.abs(program.grams(solution.dual)).max() < 1e-5
        if hopeless and program is self.program and solution.status is not Status.STALLED:
            self.infeasible = True
        return None if hopeless else solution

    def _on_faces(self, program: Program, guesses: Iterable[faces.Face]) -> Iterator[Candidate]:
        for face in guesses:
            if self.solves >= MAX_SOLVES + 2 * self.zooms:
                return
            if smaller := self._usable(_independent(program.on_face(face), self.target.polynomial)):
                yield from self._solved(Rounder(smaller, self.premises))

    def _usable(self, program: Program | None) -> Program | None:
        lacking = program and self.strict and not any(block.strict for block in program.blocks)
        return None if lacking else program


def reduced(program: Program, q: Polynomial, free_constant: bool = False) -> Program | None:
    """A fresh program, split and pruned for q and of full rank. None if q is out of its reach."""
    return _independent(split(program, q, free_constant), q, free_constant)


def _independent(program: Program, q: Polynomial, free_constant: bool = False) -> Program | None:
    if not (pruned := prune(program, program.vector(q), free_constant)):
        return None
    if face := faces.forced(pruned, target := pruned.vector(q), free_constant):
        return _independent(pruned.on_face(face), q, free_constant)
    return full_rank(pruned, target)


def _kernels(program: Program, solution: Solution) -> list[list[Floats]]:
    grams, moments = program.grams(solution.dual), program.matrix @ solution.y
    return faces.kernels(unpack(grams, program.sides), unpack(moments, program.sides))
