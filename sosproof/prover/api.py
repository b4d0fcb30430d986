"""The calls that users make."""

from sosproof.algebra import CONTRADICTION
from sosproof.parallel import checked_jobs
from sosproof.prover.questions import Claims, Listener, Objective
from sosproof.prover.results import Optimum, Result
from sosproof.worker import Deadline


def prove(
    claim: object,
    given: object = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    cases: object = (),
    n_jobs: int | None = None,
    progress: Listener | None = None,
) -> Result:
    """Prove the claim wherever `given` holds, or find a counterexample.

    Both take our own relations, text or SymPy, alone or in lists; `given` also takes a `System`.
    With a `degree`, ask only for a Putinar proof of that total degree. Several claims are proved
    together, as one theorem each. `progress` is called with a line of text at each stage.

    `cases` lists polynomials to split on. Each choice of their signs is searched separately,
    `n_jobs` at a time, and the `degree` then applies to each.
    """
    deadline = Deadline(time_limit)
    question = Claims.read(claim, given, degree, cases)
    return question.answer(question.search(deadline, progress, checked_jobs(n_jobs)))


def refute(
    given: object,
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    cases: object = (),
    n_jobs: int | None = None,
    progress: Listener | None = None,
) -> Result:
    """Prove `0 >= 1` from the relations, or find a solution of them as the counterexample."""
    return prove(
        CONTRADICTION, given, degree, time_limit, cases=cases, n_jobs=n_jobs, progress=progress
    )


def minimize(
    objective: object,
    given: object = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    progress: Listener | None = None,
) -> Optimum:
    """Prove a rational lower bound, and look for the points that attain it."""
    return _optimize(1, objective, given, degree, time_limit, progress)


def maximize(
    objective: object,
    given: object = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    progress: Listener | None = None,
) -> Optimum:
    """Prove a rational upper bound, and look for the points that attain it."""
    return _optimize(-1, objective, given, degree, time_limit, progress)


def _optimize(
    sign: int,
    objective: object,
    given: object,
    degree: int | None,
    time_limit: float | None,
    progress: Listener | None,
) -> Optimum:
    deadline = Deadline(time_limit)
    question = Objective.read(sign, objective, given, degree)
    return question.answer(question.search(deadline, progress))
