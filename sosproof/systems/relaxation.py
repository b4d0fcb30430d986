"""A system at one degree: solve it here, or export it and bring the solution back."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from sosproof import worker
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, variables_of
from sosproof.core.algebra.division import divide, square_rules
from sosproof.core.algebra.printing import monomial
from sosproof.core.algebra.sums.tensors import require_no_indices
from sosproof.core.kernel import Certificate, Identity
from sosproof.core.syntax import PolynomialLike, Reader, RelationLike, polynomial
from sosproof.core.syntax.lowering import plain
from sosproof.errors import InputError, SolverError
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ZERO
from sosproof.files import PathLike
from sosproof.moments.expectation import Pseudoexpectation, Reporter
from sosproof.moments.lazy import Moments
from sosproof.moments.sources import uniform
from sosproof.progress import watched
from sosproof.sdp import SDP, Solution, modelling, sdpa
from sosproof.search.attempts import basis_for
from sosproof.search.minimizing import tight_bound
from sosproof.search.options import Options
from sosproof.search.problems import Objective
from sosproof.sos import dual
from sosproof.sos.basis import MonomialBasis, Size
from sosproof.sos.conic import ConicForm
from sosproof.sos.feasibility import Centre, FeasibilitySearch, faces_at
from sosproof.sos.optimization import round_convex_combination
from sosproof.sos.program import BOUND, AffinePolynomial, SOSConstraint, SOSProgram, SOSSolution
from sosproof.sos.reductions import planned_size, reduce
from sosproof.sos.scaling import balanced, fitted, shifted_and_balanced
from sosproof.systems.objectives import Frobenius
from sosproof.tolerances import FOREIGN_VIOLATION
from sosproof.worker import Deadline

Goal = PolynomialLike | Frobenius | None


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation(NotebookDisplay):
    """The pseudoexpectations of one degree that satisfy some relations. Made by `System.relax`.

    Each export takes a goal. `minimize` is a polynomial, `frobenius(w)` or nothing. With `prove`,
    a claim, the program's value is positive if the claim has a proof with slack.
    """

    relations: tuple[Hypothesis, ...]
    variables: tuple[str, ...]
    options: Options
    unused: tuple[str, ...] = ()  # the names of constraints that do not fit
    system: Reporter | None = None

    def __post_init__(self) -> None:
        require_no_indices(p for relation in self.relations for p in relation.entries)
        self.size.require_room()

    @property
    def degree(self) -> int:
        assert self.options.degree is not None
        return self.options.degree

    @cached_property
    def size(self) -> Size:
        return planned_size(self._constraint(ZERO), dual.FOR_ANY_OBJECTIVE)

    def solve(
        self,
        minimize: Goal = None,
        solver: str | None = None,
        time_limit: float | None = None,
        accuracy: float = 1e-8,
    ) -> Pseudoexpectation:
        """Find the pseudoexpectation that minimises an objective.

        Parameters
        ----------
        minimize : polynomial or `frobenius(w)`, optional
        solver : {"interior", "admm", "clarabel", "scs"}, optional
            By default, the one that suits the size.
        time_limit : float, optional
            In seconds.
        accuracy : float
            What the solver is asked for.

        Raises
        ------
        Infeasible
            If the solver finds no pseudoexpectation. That is no proof.
        SolverError
            If the objective is unbounded, or the duality gap cannot be closed.
        """
        if not (isinstance(accuracy, int | float) and 0 <= accuracy <= 0.01):
            raise InputError(f"the accuracy must be a number from 0 to 0.01, not {accuracy!r}")
        deadline, goal = Deadline(time_limit), _objective(minimize)
        arguments = self.relations, self.variables, self.options, goal, solver, accuracy, deadline
        with watched(None, time_limit) as listener:
            return self._own(worker.call(_solve, arguments, deadline, listener), goal)

    def to_cvxpy(self, minimize: Goal = None, prove: RelationLike | None = None) -> Any:
        return modelling.to_cvxpy(self._problem(minimize, prove))

    def to_picos(self, minimize: Goal = None, prove: RelationLike | None = None) -> Any:
        return modelling.to_picos(self._problem(minimize, prove))

    def write_sdpa(
        self, path: PathLike, minimize: Goal = None, prove: RelationLike | None = None
    ) -> None:
        sdpa.write(self._problem(minimize, prove), path)

    def pseudoexpectation(self, solved: Any, minimize: Goal = None) -> Pseudoexpectation:
        """From a solved cvxpy or PICOS problem, or the path of the output of `sdpa`.

        Name the objective only if it has variables that the system lacks.
        """
        goal, solution = _objective(minimize), _solution(solved)
        form = self._form(goal)
        # The Frobenius objective adds a variable and a block of side 2 for each square.
        entries, moments = form.map.matrix.shape
        squares = len(solution.y) + 1 - moments
        fits = squares >= 0 and len(solution.dual) in (0, entries + 3 * squares)
        if solution.status.has_iterate and not fits:
            raise InputError(
                "this solution is not of this relaxation. If its objective has further "
                "variables, pass it as `minimize`"
            )
        iterate = dual.checked_iterate(form, solution, FOREIGN_VIOLATION)
        return self._own(dual.read_moments(form, iterate), goal)

    def certificate(
        self, solved: Any, minimize: Goal = None, prove: RelationLike | None = None
    ) -> Certificate:
        """Round a solution to a checked proof. Name the goal that it was solved for.

        `solved` is what `solve` returned, or a solved export. For `minimize`, the proof is of a
        rational lower bound just under the solver's value.
        """
        goal = _objective(minimize)
        if prove is None and (goal.entries or minimize is None):
            raise InputError(
                "name the polynomial to `minimize` or the claim to `prove`, as in the export"
            )
        if isinstance(solved, Pseudoexpectation):
            return self._proved_again(goal.linear, prove)
        solution, problem = _solution(solved), self._problem(minimize, prove)
        if not solution.status.has_iterate:
            raise SolverError(
                f"the solver found the problem {solution.status}, so it gave no proof"
            )
        if (len(solution.y), len(solution.dual)) != problem.matrix.shape[::-1]:
            raise InputError("this solution is not of this relaxation with this goal")
        divisor = sdpa.divisor(problem) if isinstance(solved, str | os.PathLike) else 1
        found: SOSSolution | None
        if prove is not None:
            claim, form = self._claim(prove)
            centre = Centre(form, form.read_centre(replace(solution, dual=solution.dual * divisor)))
            search = FeasibilitySearch(form)
            found = next(
                search.rounded(chain([centre], search.on_faces(form, faces_at(*centre)))), None
            )
        else:
            form = self._form(goal)
            grams = solution.dual * (divisor / dual.user_unit(form))
            found = round_convex_combination(form, form.read_optimum(replace(solution, dual=grams)))
            if found and found.values:
                claim = goal.linear >= found.values[BOUND]
        if found is None:
            raise SolverError(f"the solution rounds to no exact proof of degree {self.degree}")
        certificate = Certificate({"claim": Identity(claim, found.terms[0] or ())})
        certificate.check()
        return certificate

    def _proved_again(self, f: Polynomial, prove: RelationLike | None) -> Certificate:
        """Optimal moments come with no margin to round in, so the search solves for one."""
        if prove is not None:
            raise InputError("`solve` takes no claim, so name the objective; or call `sos.prove`")
        problem = Objective(self.relations, self.options, f, 1)
        answer = problem.answer(problem.search(Deadline(None)))
        if answer.certificate is None or answer.vacuous:
            raise SolverError(f"the solution rounds to no exact proof: {answer.reason}")
        return answer.certificate

    def _constraint(self, q: Polynomial) -> SOSConstraint:
        """For an export. Another solver could not split the blocks by a symmetry."""
        plain = replace(self.options, symmetry=False)
        return _constraint(self.relations, self.variables, plain, AffinePolynomial(q))

    def _form(self, goal: Frobenius) -> ConicForm:
        """For an export, whose moments must be the same for every objective."""
        constraint = _bounding(self.relations, self.variables, self.options, goal)
        scaling = fitted(self.relations, balanced(self.relations))
        return dual.moment_form(replace(constraint, scaling=scaling), dual.FOR_ANY_OBJECTIVE)

    def _claim(self, prove: RelationLike) -> tuple[Relation, ConicForm]:
        (claim, *more), _ = Reader().problem(prove, self.relations)
        if more or claim.sign is Sign.ZERO:
            raise InputError("an export proves one inequality at a time")
        constraint = self._constraint(claim.polynomial)
        scaling = balanced(self.relations, [claim.polynomial])
        reduced = reduce(SOSProgram.of(replace(constraint, sign=claim.sign, scaling=scaling)))
        if reduced is None:
            raise SolverError(f"the claim's coefficients rule out a proof of degree {self.degree}")
        if not len((form := ConicForm(reduced)).known):
            raise InputError("the claim leaves a solver nothing to choose; call `prove` on it")
        return claim, form

    def _problem(self, minimize: Goal, prove: RelationLike | None) -> SDP:
        if prove is None:
            return dual.user_problem(self._form(goal := _objective(minimize)), goal.entries)
        if minimize is not None:
            raise InputError("give `minimize` or `prove`, not both")
        return self._claim(prove)[1].centre_problem

    def _own(self, moments: Moments, goal: Frobenius) -> Pseudoexpectation:
        names = {*self.variables, *goal.linear.variables}
        cliques = basis_for(self.options, self.degree, names, ()).cliques
        rules = square_rules(self.relations)
        return Pseudoexpectation(moments, self.degree, rules, cliques, self.system)

    def __repr__(self) -> str:
        unused = f"; cannot use: {', '.join(self.unused)}" if self.unused else ""
        return f"Relaxation: {self.size}{unused}"


def _solve(
    relations: tuple[Hypothesis, ...],
    variables: tuple[str, ...],
    options: Options,
    goal: Frobenius,
    solver: str | None,
    accuracy: float,
    deadline: Deadline,
) -> Moments:
    """In the worker."""
    constraint, f = _bounding(relations, variables, options, goal), goal.linear
    basis = replace(constraint.basis, bordered=True)
    if goal.entries:
        scaling = fitted(relations, balanced(relations))
        constraint = replace(constraint, basis=basis, scaling=scaling)
        return dual.solve_least_squares(constraint, goal.entries, solver, accuracy)
    # If points attain the relaxation's value, the distribution on them is an optimum.
    tight = None if solver else tight_bound(f, relations, options, deadline)
    if tight and (points := tight.minimizers()):
        points = [dict.fromkeys(basis.caps, 0.0) | point for point in points]
        return uniform(points, basis.degree, square_rules(relations))
    scaling = fitted(relations, shifted_and_balanced(relations, [f - f.constant], True))
    return dual.solve_moments(replace(constraint, basis=basis, scaling=scaling), solver, accuracy)


def _constraint(
    relations: tuple[Hypothesis, ...],
    variables: tuple[str, ...],
    options: Options,
    target: AffinePolynomial,
) -> SOSConstraint:
    assert options.degree is not None
    require_no_indices([target.known])
    basis = basis_for(options, options.degree, {*variables, *target.known.variables}, relations)
    return SOSConstraint(target, tuple(map(Fact.assumed, relations)), basis)


def _bounding(
    relations: tuple[Hypothesis, ...], variables: tuple[str, ...], options: Options, goal: Frobenius
) -> SOSConstraint:
    names = (*variables, *variables_of(goal.entries))
    constraint = _constraint(relations, names, options, AffinePolynomial.less_bound(goal.linear))
    _require_held(constraint.basis, [goal.linear, *goal.entries], relations)
    return constraint


def _require_held(
    basis: MonomialBasis, polynomials: list[Polynomial], relations: tuple[Hypothesis, ...]
) -> None:
    support, rules = basis.support, square_rules(relations)
    for m in (m for p in polynomials for m in divide(p, rules)[0].terms):
        if m not in support:
            raise InputError(
                f"the relaxation of degree {basis.degree} does not hold the monomial {monomial(m)}"
            )


def _objective(minimize: Goal) -> Frobenius:
    if isinstance(minimize, Frobenius):
        return minimize
    return Frobenius((), ZERO if minimize is None else plain(polynomial(minimize)))


def _solution(solved: Any) -> Solution:
    if isinstance(solved, str | os.PathLike):
        return sdpa.read(solved)
    if hasattr(solved, "var_dict"):
        return modelling.from_cvxpy(solved)
    if hasattr(solved, "last_solution"):
        return modelling.from_picos(solved)
    raise InputError("expected a solved cvxpy or PICOS problem, or the path of the output of sdpa")
