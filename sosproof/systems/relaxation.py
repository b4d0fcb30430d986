"""A system at one degree: solve it here, or export it and bring the solution back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from sosproof import sdp, worker
from sosproof.algebra import Hypothesis, Polynomial, Relation, Sign, variables_of
from sosproof.compiler import Frame, Layout, Program, Size, build, build_bordered
from sosproof.compiler.pruning import prune
from sosproof.compiler.rank import full_rank
from sosproof.compiler.scaling import balanced, fitted
from sosproof.errors import Infeasible, InputError, SolverError
from sosproof.files import PathLike
from sosproof.kernel import Assume, Certificate, Identity
from sosproof.pseudo import Pseudoexpectation
from sosproof.rounding import GramSearch, Target, lower_bound
from sosproof.rounding.bounds import variation
from sosproof.sdp import SDP, Solution, Status, modelling, sdpa
from sosproof.shown import Shown
from sosproof.syntax import Reader, polynomial
from sosproof.systems.objectives import ZERO, Frobenius, forms, with_squares

if TYPE_CHECKING:
    from sosproof.systems.system import System

# How far from semidefinite a solution may be. `sdpa` prints four digits unless told otherwise.
OWN_VIOLATION, FOREIGN_VIOLATION = 1e-5, 5e-3
STALLED_ERROR = 1e-3  # how far from optimal a solver may stop

INCONSISTENT = "the equations alone have no solution; `refute` can prove that"
UNBOUNDED = "the objective is unbounded on this relaxation; add bounds, or raise the degree"


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation(Shown):
    """The pseudoexpectations of one degree that satisfy some relations. Made by `System.relax`.

    Each export takes a goal. `minimize` is a polynomial, `frobenius(w)` or nothing. With `prove`,
    a claim, the program's value is positive if the claim has a proof with slack.
    """

    relations: tuple[Hypothesis, ...]
    layout: Layout
    unused: tuple[str, ...] = ()  # the names of constraints that do not fit
    system: System | None = None

    def __post_init__(self) -> None:
        self.size.require_room()

    @property
    def degree(self) -> int:
        return self.layout.degree

    @cached_property
    def size(self) -> Size:
        return self.layout.size(self.relations)

    def solve(
        self,
        minimize: object = None,
        solver: str | None = None,
        time_limit: float | None = None,
        accuracy: float = 1e-8,
    ) -> Pseudoexpectation:
        """Solve with `interior`, `clarabel`, `scs`, or by default the one that suits the size."""
        if not (isinstance(accuracy, int | float) and 0 <= accuracy <= 0.01):
            raise InputError(f"the accuracy must be a number from 0 to 0.01, not {accuracy!r}")
        arguments = (replace(self, system=None), _objective(minimize), solver, accuracy)
        (result,) = worker.stream(f"{__name__}:_solve", arguments, worker.Deadline(time_limit))
        return self._own(result)

    def to_cvxpy(self, minimize: object = None, prove: object = None) -> Any:
        return modelling.to_cvxpy(self._problem(minimize, prove))

    def to_picos(self, minimize: object = None, prove: object = None) -> Any:
        return modelling.to_picos(self._problem(minimize, prove))

    def write_sdpa(self, path: PathLike, minimize: object = None, prove: object = None) -> None:
        sdpa.write(self._problem(minimize, prove), path)

    def pseudoexpectation(self, solved: object) -> Pseudoexpectation:
        """From a solved cvxpy or PICOS problem, or the path of the output of `sdpa`."""
        solution, problem = _solution(solved), self._problem(None)
        _require_feasible(solution, self.degree)
        # The Frobenius objective adds a variable and a block of side 2 for each square.
        squares = len(solution.y) - len(problem.cost)
        if squares < 0 or len(solution.dual) not in (0, len(problem.constant) + 3 * squares):
            raise InputError("this solution is not of this relaxation")
        return self._own(_pseudoexpectation(self._program, problem, solution, FOREIGN_VIOLATION))

    def certificate(
        self, solved: object, minimize: object = None, prove: object = None
    ) -> Certificate:
        """Round a solved export to a checked proof. Name the goal that it was exported with.

        For `minimize`, the proof is of a rational lower bound just under the solver's value.
        """
        goal = _objective(minimize)
        if prove is None and not (isinstance(goal, Polynomial) and minimize is not None):
            raise InputError(
                "name the polynomial to `minimize` or the claim to `prove`, as in the export"
            )
        solution, problem = _solution(solved), self._problem(minimize, prove)
        if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            raise SolverError(
                f"the solver found the problem {solution.status}, so it gave no proof"
            )
        if (len(solution.y), len(solution.dual)) != problem.matrix.shape[::-1]:
            raise InputError("this solution is not of this relaxation with this goal")
        if prove is not None:
            claim, search = self._search(prove)
            terms = search.terms(search.brought_back(solution))
            proof = None if terms is None else Identity(claim, terms)
        else:
            assert isinstance(goal, Polynomial)
            unit = float(variation(goal, self._program.frame)[0].unit)
            bound = lower_bound(self._program, goal, self._premises, solution.dual / unit)
            proof = bound.proof if bound else None
        if proof is None:
            raise SolverError(f"the solution rounds to no exact proof of degree {self.degree}")
        certificate = Certificate({"claim": proof})
        certificate.check()
        return certificate

    @cached_property
    def _frame(self) -> Frame:
        return fitted(self.relations, balanced(self.relations))

    @cached_property
    def _whole(self) -> Program:
        return build(self.relations, self.layout, self._frame)

    @cached_property
    def _program(self) -> Program:
        program = full_rank(self._whole, np.zeros(len(self._whole.standard)))
        if program is None or program.standard[:1] != ((),):
            raise Infeasible(INCONSISTENT)
        return program

    @cached_property
    def _premises(self) -> list[Assume]:
        return [Assume(relation) for relation in self.relations]

    def _problem(self, minimize: object, prove: object = None) -> SDP:
        if prove is not None:
            if minimize is not None:
                raise InputError("give `minimize` or `prove`, not both")
            search = self._search(prove)[1]
            program = search.rounder.program
            return program.margin_problem(program.vector(search.target.polynomial))
        program, goal = self._program, _objective(minimize)
        if isinstance(goal, Polynomial) and goal.degree:
            cost = self._whole.vector(self._frame.inward(goal))
            if not full_rank(self._whole, cost):
                raise SolverError(UNBOUNDED)
        return _minimizing(program, goal)

    def _solved(
        self, goal: Polynomial | Frobenius, solver: str | None, tolerance: float
    ) -> Pseudoexpectation:
        if isinstance(goal, Polynomial):
            goal /= variation(goal, self._frame)[0].unit
        program, plain, problem = self._posed(goal)
        if problem.zeros.nnz:
            solver = solver or "interior"  # Clarabel often stalls on these, even when small
        solution = sdp.solve(problem, solver, tolerance)
        _require_feasible(solution, self.degree)
        result = _pseudoexpectation(program, plain, solution, max(OWN_VIOLATION, 10 * tolerance))
        if (
            solution.status is Status.STALLED
            and problem.cost.any()
            and not solution.error < STALLED_ERROR
        ):
            raise SolverError(
                f"the solver stalled with an error of {solution.error:.1g}; the objective may be "
                "unbounded. Add bounds, or try another solver"
            )
        return result

    def _posed(self, goal: Polynomial | Frobenius) -> tuple[Program, SDP, SDP]:
        """The program, and its SDP without and with the goal."""
        if any(r.sign is Sign.ZERO and self.layout.spans(r) for r in self.relations):
            program, equations = build_bordered(self.relations, self.layout, self._frame)
            if program.standard[:1] != ((),):
                raise Infeasible(INCONSISTENT)
            return (
                program,
                _minimizing(program, ZERO, equations),
                _minimizing(program, goal, equations),
            )
        program = self._program
        # A solver can take a slow descent to minus infinity for a minimum.
        if isinstance(goal, Polynomial) and not prune(program, _vector(program, goal), True):
            raise SolverError(UNBOUNDED)
        return program, self._problem(None), self._problem(goal)

    def _own(self, pE: Pseudoexpectation) -> Pseudoexpectation:
        return replace(pE, cliques=self.layout.cliques, system=self.system)

    def _search(self, prove: object) -> tuple[Relation, GramSearch]:
        (claim, *more), _ = Reader().problem(prove, self.relations)
        if more or claim.sign is Sign.ZERO:
            raise InputError("an export proves one inequality at a time")
        frame = balanced(self.relations, [claim.polynomial])
        target = Target.of(claim.polynomial, frame)
        layout = Layout.dense(self.degree, variables_of([claim, *self.relations]), self.relations)
        layout = replace(self.layout, caps=layout.caps)
        if layout.cliques:
            layout = layout.over(layout.cliques)
        program = build(
            self.relations, layout, frame, target.polynomial, claim.sign is Sign.POSITIVE
        )
        search = GramSearch(program, target, self._premises, strict=claim.sign is Sign.POSITIVE)
        if search.program is None:
            raise SolverError(f"the claim's coefficients rule out a proof of degree {self.degree}")
        if not search.program.standard:
            raise InputError("the claim leaves a solver nothing to choose; call `prove` on it")
        return claim, search

    def __repr__(self) -> str:
        return f"Relaxation: {self.size}" + f"; cannot use: {', '.join(self.unused)}" * bool(
            self.unused
        )


def _solve(
    relaxation: Relaxation, objective: Polynomial | Frobenius, solver: str | None, accuracy: float
) -> Iterator[Pseudoexpectation]:
    yield relaxation._solved(objective, solver, accuracy)


def _minimizing(
    program: Program, goal: Polynomial | Frobenius, equations: sparse.csr_array | None = None
) -> SDP:
    cost = _vector(program, goal if isinstance(goal, Polynomial) else goal.linear)
    problem = replace(program.bound_problem(cost), equations=equations)
    if isinstance(goal, Polynomial):
        return problem
    return with_squares(problem, forms(program, goal.entries))


def _vector(program: Program, p: Polynomial) -> sdp.Floats:
    return program.vector(program.frame.inward(p))


def _require_feasible(solution: Solution, degree: int) -> None:
    if solution.status is Status.INFEASIBLE:
        raise Infeasible(
            f"the solver found no pseudoexpectation of degree {degree}; "
            "`refute` may prove that the system has no solution"
        )
    if solution.status is Status.UNBOUNDED:
        raise SolverError(UNBOUNDED)


def _pseudoexpectation(
    program: Program, problem: SDP, solution: Solution, tolerance: float
) -> Pseudoexpectation:
    y = solution.y[: len(problem.cost)]
    if (violation := problem.violation(y)) > tolerance:
        raise SolverError(
            f"the solution misses the constraints by {violation:.1g}; try another solver, or "
            "`refute` in case there is no solution"
        )
    return program.pseudoexpectation(np.append(1, y))


def _objective(minimize: object) -> Polynomial | Frobenius:
    return (
        minimize
        if isinstance(minimize, Frobenius)
        else polynomial(0 if minimize is None else minimize)
    )


def _solution(solved: object) -> Solution:
    if isinstance(solved, str | os.PathLike):
        return sdpa.read(solved)
    library = type(solved).__module__.partition(".")[0]
    if library not in ("cvxpy", "picos"):
        raise InputError(
            "expected a solved cvxpy or PICOS problem, or the path of the output of sdpa"
        )
    return modelling.from_cvxpy(solved) if library == "cvxpy" else modelling.from_picos(solved)
