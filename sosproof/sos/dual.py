"""The dual of a bound: the pseudoexpectation that minimises an objective."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof import sdp
from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.division import square_rules
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.errors import Infeasible, SolverError
from sosproof.moments.lazy import Moments
from sosproof.sdp import SDP, Solution, Status
from sosproof.sdp.solvers import accuracies, is_first_order
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.program import SOSConstraint, SOSProgram
from sosproof.sos.reductions import KEEPING_MOMENTS, Chain, reduce
from sosproof.sos.reductions.permutations import PermutationSymmetry
from sosproof.sos.reductions.pruning import Pruning
from sosproof.sos.reductions.symmetry import SignSymmetry
from sosproof.sos.scaling import refitted
from sosproof.tolerances import BEST_ACCURACY, CLOSED_GAP, OPEN_GAP, OWN_VIOLATION, STALLED_ERROR

RESCALINGS = 8  # each can narrow the variables by a few hundred times
UNBOUNDED = "the objective is unbounded on this relaxation; add bounds, or raise the degree"
# With these, the moments that a solver sees do not depend on the objective.
FOR_ANY_OBJECTIVE: Chain = [
    r for r in KEEPING_MOMENTS if not isinstance(r, SignSymmetry | PermutationSymmetry)
]


def moment_form(constraint: SOSConstraint, chain: Chain = KEEPING_MOMENTS) -> ConicForm:
    """For a constraint whose target is an objective less its bound."""
    compiled = reduce(SOSProgram.of(constraint), [r for r in chain if not r.repeats])
    assert compiled
    if not (module := compiled.program.constraints[0].module).has_constant:
        raise Infeasible("the equations alone have no solution; `refute` can prove that")
    reduced = compiled.simplified(chain)
    # A solver can take a slow descent to minus infinity for a minimum, and pruning cannot.
    if not reduced or (module.border is None and not compiled.through([Pruning()])):
        raise SolverError(UNBOUNDED)
    return ConicForm(reduced)


def solve_moments(constraint: SOSConstraint, solver: str | None, accuracy: float) -> Moments:
    """Minimise Ẽ[f], and rescale the variables until the duality gap closes in the user's units.

    A solver's accuracy is relative to the largest coefficient. On a wide box that can be far
    larger than the minimum.
    """
    names = constraint.basis.caps.keys() - square_rules(constraint.relations).keys()
    best: tuple[float, Moments] | None = None
    for _ in range(RESCALINGS):
        try:
            form = moment_form(constraint)
            iterate = _solved(form, form.optimum_problem(), solver, accuracy)
        except SolverError:
            if best is None:
                raise
            break
        gap = _relative_gap(form, iterate, constraint.target.known)
        if best is None or gap < best[0]:
            best = gap, read_moments(form, iterate)
        if gap <= max(CLOSED_GAP, 100 * accuracy):
            return best[1]
        scaled = read_moments(form, iterate, scaled=True)
        constraint = replace(constraint, scaling=refitted(constraint.scaling, scaled, names))
    assert best
    if best[0] > max(OPEN_GAP, 100 * accuracy):
        raise SolverError(
            f"the duality gap stays at {best[0]:.1g} of the minimum, however the variables are "
            "scaled: the objective's terms are far larger than its minimum. Use tighter bounds"
        )
    return best[1]


def solve_least_squares(
    constraint: SOSConstraint, squares: Sequence[Polynomial], solver: str | None, accuracy: float
) -> Moments:
    """Minimise Ẽ[f] + Σ Ẽ[p]²."""
    # A sign symmetry must take each p to ±p. A permutation might take it anywhere.
    constraint = replace(constraint, basis=replace(constraint.basis, symmetry=False))
    plain = all(len(constraint.scaling.apply(p).terms) == 1 for p in squares)
    form = moment_form(constraint, KEEPING_MOMENTS if plain else FOR_ANY_OBJECTIVE)
    return read_moments(form, _solved(form, user_problem(form, squares), solver, accuracy))


def user_unit(form: ConicForm) -> float:
    """What 1 in the value of the form's own semidefinite program comes to in the objective."""
    return approximate(binary(form.cost[0] / form.columns[0, 0]) * form.cost_unit)


def user_problem(form: ConicForm, squares: Sequence[Polynomial] = ()) -> SDP:
    """The program over the moments, whose value is the objective's own.

    Each Ẽ[p]² is a last variable t, with [[1, Ẽp], [Ẽp, t]] ⪰ 0.
    """
    problem, unit, n = form.optimum_problem(), user_unit(form), len(squares)
    offset = unit * problem.offset - approximate(form.program.cost.constant)
    problem = replace(problem, cost=unit * problem.cost, offset=offset)
    if not squares:
        return problem
    rows = _expectations(form.program.constraints[0], squares)
    corner, side, end = (
        sparse.kron(sparse.eye_array(n), entry[:, None], format="csr") for entry in np.eye(3)
    )
    constant = corner @ np.ones(n) + (side @ rows[:, [0]]).toarray().ravel()
    equations = problem.equality_matrix
    return SDP(
        problem.sides + (2,) * n,
        np.concatenate([problem.constant, constant]),
        sparse.block_array([[problem.matrix, None], [side @ rows[:, 1:], end]], format="csr"),
        np.concatenate([problem.cost, np.ones(n)]),
        problem.offset,
        sparse.hstack([equations, sparse.csr_array((equations.shape[0], n))], format="csr"),
    )


def checked_iterate(form: ConicForm, solution: Solution, violation: float) -> Iterate:
    """From a solution that may have more variables, once its moments are nearly feasible."""
    degree, problem = form.program.constraints[0].basis.degree, form.optimum_problem()
    if solution.status is Status.INFEASIBLE:
        raise Infeasible(
            f"the solver found no pseudoexpectation of degree {degree}; "
            "`refute` may prove that the system has no solution"
        )
    if solution.status is Status.UNBOUNDED:
        raise SolverError(UNBOUNDED)
    if not solution.status.has_iterate:
        raise SolverError("the solver could not tell an infeasible program from an unbounded one")
    y = solution.y[: len(problem.cost)]
    if (miss := problem.violation(y)) > violation:
        raise SolverError(
            f"the solution misses the constraints by {miss:.1g}; try another solver, or "
            "`refute` in case there is no solution"
        )
    value = float(problem.cost @ y + problem.offset)
    return Iterate(
        solution.status, value, form.cost, solution.dual, np.append(1, y), solution.error
    )


def read_moments(form: ConicForm, iterate: Iterate, scaled: bool = False) -> Moments:
    (moments,) = form.moments(iterate, scaled)
    assert moments is not None, "Ẽ[1] is 1"
    return moments


def _solved(form: ConicForm, problem: SDP, solver: str | None, accuracy: float) -> Iterate:
    if problem.equality_matrix.nnz:
        solver = solver or "interior"  # Clarabel often stalls on these, even when small
    solution = sdp.solve(problem, solver, accuracy)
    is_rough = solution.status.has_iterate and problem.violation(solution.y) > OWN_VIOLATION
    if (
        solver is None
        and is_rough
        and is_first_order(problem)
        and BEST_ACCURACY in accuracies(problem)
    ):
        solution = sdp.solve(problem, None, BEST_ACCURACY)
    iterate = checked_iterate(form, solution, max(OWN_VIOLATION, 10 * accuracy))
    stalled = solution.status is Status.STALLED and problem.cost.any()
    if stalled and not solution.error < STALLED_ERROR:
        raise SolverError(
            f"the solver stalled with an error of {solution.error:.1g}; the objective may be "
            "unbounded. Add bounds, or try another solver"
        )
    return iterate


def _relative_gap(form: ConicForm, iterate: Iterate, f: Polynomial) -> float:
    """The solver's error, as a share of the minimum, or of 1 or the coefficients if it is small."""
    if not f.degree:
        return 0
    unit = user_unit(form)
    varying = unit * iterate.value
    value = varying - approximate(form.program.cost.constant)
    size = max(min(abs(value), max(abs(varying), 1)), min(unit, 1))
    return float(iterate.error * max(unit, abs(varying)) / size)


def _expectations(constraint: SOSConstraint, entries: Sequence[Polynomial]) -> sparse.csr_array:
    """A row for each polynomial, which takes the module's moments to its pseudoexpectation."""
    module = constraint.module
    scaled = (module.rewrite(constraint.scaling.apply(p)).terms for p in entries)
    # A monomial that the table lacks is odd under a symmetry, and its moment is zero.
    cells: list[tuple[fmpq, int, int]] = [
        (c, row, module.table[m])
        for row, terms in enumerate(scaled)
        for m, c in terms.items()
        if m in module.table
    ]
    values, rows, columns = np.array(cells, dtype=float).reshape(-1, 3).T
    shape = len(entries), len(module.table)
    places = rows.astype(int), columns.astype(int)
    return sparse.csr_array((values, places), shape) @ module.normal_form
