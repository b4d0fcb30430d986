"""The calls that users make."""

from collections.abc import Iterable

from sosproof.core.algebra import CONTRADICTION
from sosproof.core.syntax import PolynomialLike, RelationLike, VariablesLike
from sosproof.parallel import checked_jobs, lending
from sosproof.progress import ProgressLike, watched
from sosproof.search.options import Cliques, DegreeIn
from sosproof.search.problems import Claims, Objective
from sosproof.search.results import Optimum, Result
from sosproof.search.symmetry import SymmetryLike
from sosproof.worker import Deadline


def prove(
    claim: RelationLike,
    given: RelationLike = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    integers: VariablesLike = (),
    parameters: VariablesLike = (),
    degree_in: DegreeIn = None,
    cliques: Cliques = None,
    solver: str | None = None,
    symmetry: SymmetryLike = True,
    cases: PolynomialLike | Iterable[PolynomialLike] = (),
    n_jobs: int | None = None,
    progress: ProgressLike = None,
) -> Result:
    """Prove the claim wherever `given` holds, or find a counterexample.

    Parameters
    ----------
    claim, given : relations
        Our own, text or SymPy, alone or in lists. Several claims are proved as one theorem each.
    degree : int, optional
        Ask only for a Putinar proof of this total degree.
    time_limit : float or None
        In seconds.
    integers : variables or their names, optional
        They take only whole values. A vector's name stands for all its entries.
    parameters : variables, indexed symbols or their names, optional
        They count toward no degree, as the data of a problem do not.
    degree_in, cliques, solver : optional
        The monomials to use and the solver, as for `System.relax` and `Relaxation.solve`.
    symmetry : bool or list of generators
        Whether to look for permutations of the variables that keep a large problem as it is. Or
        give them, each as a mapping such as `{"x": "y", "y": "-x"}` or as a pair of arrays.
    cases : polynomials, optional
        Each choice of their signs is searched separately, `n_jobs` at a time.
    progress : callable or False, optional
        It is called with a line of text at each stage. By default, a search that takes more than
        a second shows a bar at a terminal or in a notebook.

    Returns
    -------
    Result
        It is true only if the kernel checked a proof.
    """
    deadline = Deadline(time_limit)
    problem = Claims.read(
        claim, given, cases, degree, degree_in, cliques, solver, integers, parameters, symmetry
    )
    with watched(progress, time_limit) as listener:
        return problem.answer(problem.search(deadline, listener, checked_jobs(n_jobs)))


def refute(
    given: RelationLike,
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    integers: VariablesLike = (),
    parameters: VariablesLike = (),
    degree_in: DegreeIn = None,
    cliques: Cliques = None,
    solver: str | None = None,
    symmetry: SymmetryLike = True,
    cases: PolynomialLike | Iterable[PolynomialLike] = (),
    n_jobs: int | None = None,
    progress: ProgressLike = None,
) -> Result:
    """Prove `0 >= 1` from the relations, or find a solution of them as the counterexample.

    The parameters and the result are those of `prove`.
    """
    deadline = Deadline(time_limit)
    problem = Claims.read(
        CONTRADICTION,
        given,
        cases,
        degree,
        degree_in,
        cliques,
        solver,
        integers,
        parameters,
        symmetry,
    )
    with watched(progress, time_limit) as listener:
        return problem.answer(problem.search(deadline, listener, checked_jobs(n_jobs)))


def minimize(
    objective: PolynomialLike,
    given: RelationLike = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    integers: VariablesLike = (),
    degree_in: DegreeIn = None,
    cliques: Cliques = None,
    solver: str | None = None,
    symmetry: SymmetryLike = True,
    both_sides: bool = False,
    n_jobs: int | None = None,
    progress: ProgressLike = None,
) -> Optimum:
    """Prove a rational lower bound, and look for the points that attain it.

    Parameters
    ----------
    objective : polynomial
    given, degree, time_limit, integers, degree_in, cliques, solver, symmetry, progress
        As for `prove`. If the time runs out, the best bound so far is returned.
    both_sides : bool
        Also find an exact pseudoexpectation of the `degree` that nearly attains the bound.
    n_jobs : int, optional
        How many cases of branch and bound to run at once. By default, one for each core.

    Returns
    -------
    Optimum
    """
    deadline = Deadline(time_limit)
    problem = Objective.read(
        1,
        objective,
        given,
        degree,
        degree_in,
        cliques,
        solver,
        integers=integers,
        symmetry=symmetry,
        both_sides=both_sides,
    )
    with watched(progress, time_limit) as listener, lending(n_jobs):
        return problem.answer(problem.search(deadline, listener))


def maximize(
    objective: PolynomialLike,
    given: RelationLike = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    integers: VariablesLike = (),
    degree_in: DegreeIn = None,
    cliques: Cliques = None,
    solver: str | None = None,
    symmetry: SymmetryLike = True,
    both_sides: bool = False,
    n_jobs: int | None = None,
    progress: ProgressLike = None,
) -> Optimum:
    """Prove a rational upper bound, and look for the points that attain it.

    The parameters and the result are those of `minimize`.
    """
    deadline = Deadline(time_limit)
    problem = Objective.read(
        -1,
        objective,
        given,
        degree,
        degree_in,
        cliques,
        solver,
        integers=integers,
        symmetry=symmetry,
        both_sides=both_sides,
    )
    with watched(progress, time_limit) as listener, lending(n_jobs):
        return problem.answer(problem.search(deadline, listener))
