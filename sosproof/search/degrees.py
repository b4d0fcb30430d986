"""The least degree of a proof, by asking for each degree in turn."""

from dataclasses import dataclass, fields, replace
from itertools import count
from typing import Any

from sosproof.core.algebra import CONTRADICTION
from sosproof.core.algebra.terms import optional_degree
from sosproof.core.syntax import RelationLike, VariablesLike
from sosproof.errors import InputError
from sosproof.progress import ProgressLike, watched
from sosproof.search.findings import Cause
from sosproof.search.problems import VACUOUS, Claims
from sosproof.search.results import Result, Status
from sosproof.search.symmetry import SymmetryLike
from sosproof.worker import Deadline


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeastDegree(Result):
    """The answer of `least_degree`: a `Result` that may hold both a proof and a pseudoexpectation.

    Attributes
    ----------
    degree : int or None
        The least degree of a Putinar proof. It is None unless the two bounds meet.
    at_most : int or None
        The degree of the Putinar proof in `certificate`.
    at_least : int
        No proof has a lower degree. `pseudoexpectation` and `evidence` show that, at the degree
        below. They are None if this is just the claim's own degree.
    """

    at_least: int
    at_most: int | None = None

    @property
    def degree(self) -> int | None:
        return self.at_most if self.at_most == self.at_least else None


def least_degree(
    given: RelationLike = (),
    *,
    claim: RelationLike | None = None,
    max_degree: int | None = None,
    time_limit: float | None = 60,
    integers: VariablesLike = (),
    solver: str | None = None,
    symmetry: SymmetryLike = True,
    progress: ProgressLike = None,
) -> LeastDegree:
    """The least degree that refutes the relations, with the proof and the pseudoexpectation below.

    Parameters
    ----------
    given : relations
        If they have a solution, that is the counterexample.
    claim : relation, optional
        Prove this from them, in place of a contradiction.
    max_degree : int, optional
        The last degree to try.
    time_limit, integers, solver, symmetry, progress
        As for `prove`. The limit is for all the degrees together.

    Returns
    -------
    LeastDegree
    """
    deadline, last = Deadline(time_limit), optional_degree(max_degree)
    goal = CONTRADICTION if claim is None else claim
    problem = Claims.read(goal, given, (), solver=solver, integers=integers, symmetry=symmetry)
    if problem.claims[1:]:
        raise InputError(f"least_degree takes one claim, not {len(problem.claims)}")
    at_least, evidence, proofs = problem.claims[0].degree, None, {}
    for degree in count(at_least if last is None else min(at_least, last)):
        posed = replace(problem, options=replace(problem.options, degree=degree))
        with watched(progress, deadline.left()) as listener:
            result = posed.answer(posed.search(deadline, listener))
        if result.status is Status.DISPROVED:
            return LeastDegree(**_fields(result), at_least=at_least)
        if result.evidence:
            at_least, evidence = degree + 1, result.evidence
        # A proof from contradictory hypotheses may come at a higher degree than was asked for.
        if result.theorem and result.theorem.putinar:
            proofs[result.theorem.degree] = result
        at_most = min(proofs, default=None)
        # One that is not Putinar's would only be found again.
        is_settled = bool(result) if at_most is None else at_most <= degree
        if is_settled or degree == last or result.cause in (Cause.OUT_OF_TIME, Cause.TOO_LARGE):
            break
    best = replace(result if at_most is None else proofs[at_most], evidence=evidence)
    found = LeastDegree(**_fields(best), at_least=at_least, at_most=at_most)
    return replace(found, reason=_reason(found, degree, "refutation" if claim is None else "proof"))


def _fields(result: Result) -> dict[str, Any]:
    return {each.name: getattr(result, each.name) for each in fields(result)}


def _reason(found: LeastDegree, tried: int, noun: str) -> str:
    low, high, facts = found.at_least, found.at_most, []
    if high is None:
        verdict = "not known"
    else:
        verdict = f"{high}" if low == high else f"from {low} to {high}"
        facts.append(f"the kernel checked a {noun} of degree {high}")
    if found.evidence:
        facts.append(f"an exact pseudoexpectation rules out degree {low - 1}")
    elif low:
        facts.append(f"the claim itself has degree {low}")
    if high is None and low <= tried:
        facts.append(f"at degree {tried}, {found.reason}")
    elif high is not None and low < high:
        facts.append(f"degree {low} was not settled exactly")
    if high is not None and found.vacuous:
        facts.append(VACUOUS)
    return f"the least degree is {verdict}: {'; '.join(facts)}"
