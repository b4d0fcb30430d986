"""The search for a proof or a counterexample of one claim. It runs in the worker."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from math import inf

from sosproof import worker
from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    Relation,
    Sign,
    variables_of,
)
from sosproof.core.kernel import Certificate, ExactPseudoexpectation, Identity, Step, Term
from sosproof.errors import TooLarge
from sosproof.exact.evident import from_false_fact, restated
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ex_falso, times
from sosproof.local.counterexamples import CounterexampleSearch
from sosproof.search.attempts import Attempt, basis_for
from sosproof.search.findings import Cause, Finding, Point, Proof, Unknown
from sosproof.search.inequality import InequalitySearch
from sosproof.search.options import Options
from sosproof.search.scheduler import budgets
from sosproof.sos.conic import ConicForm
from sosproof.sos.feasibility import FeasibilitySearch
from sosproof.sos.program import AffinePolynomial, SOSConstraint
from sosproof.sos.rounding.moments import separating_moments
from sosproof.worker import Deadline

log = logging.getLogger(__name__)

FIRST_BUDGET = 0.12  # estimated seconds; after that, a long local search is worth its time
IDEAL_DEGREES, IDEAL_MULTIPLES = 4, 2_000  # how far to go above the hypotheses' own degree


def prove(
    claim: Relation, given: Sequence[Hypothesis], options: Options, deadline: Deadline
) -> Finding:
    return ProofSearch(claim, given, options, deadline).settled()


def refuter(given: Sequence[Hypothesis], options: Options, deadline: Deadline) -> InequalitySearch:
    """The search for a contradiction among hypotheses, to which a solution is no answer."""
    local = CounterexampleSearch(CONTRADICTION, given, wanted=False)
    return InequalitySearch(local, list(map(Fact.assumed, given)), options, deadline, depth=1)


class ProofSearch:
    def __init__(
        self, claim: Relation, given: Sequence[Hypothesis], options: Options, deadline: Deadline
    ) -> None:
        self.claim, self.given, self.options, self.deadline = claim, given, options, deadline
        self.facts = list(map(Fact.assumed, given))

    @property
    def inequalities(self) -> list[Relation]:
        """One for an inequality, and two for an equation."""
        q = self.claim.polynomial
        return [q >= 0, -q >= 0] if self.claim.sign is Sign.ZERO else [self.claim]

    @cached_property
    def sides(self) -> list[InequalitySearch]:
        searches = (CounterexampleSearch(goal, self.given) for goal in self.inequalities)
        return [
            InequalitySearch(local, self.facts, self.options, self.deadline) for local in searches
        ]

    def settled(self) -> Finding:
        """As `run`, and if the solver says that no proof of the degree exists, the evidence."""
        found, degree = self.run(), self.options.degree
        if not (isinstance(found, Unknown) and found.cause is Cause.NO_PROOF_OF_DEGREE):
            return found
        if degree is None or self.claim.degree > degree:
            return found
        worker.report(found)  # in case the time runs out
        log.info(f"degree {degree}: rounding a pseudoexpectation")
        names = variables_of([self.claim, *self.given])
        basis = basis_for(
            self.options, degree, names, [g for g in self.given if g.degree <= degree]
        )
        target, scaling = AffinePolynomial(self.unproved.q), self.sides[0].local.scaling
        constraint = SOSConstraint(target, tuple(self.facts), basis, scaling=scaling)
        if moments := separating_moments(constraint, self.claim, self.options.solver):
            return _no_proof(degree, "an exact pseudoexpectation shows it", moments)
        return found

    def run(self) -> Finding:
        """A proof, a counterexample or the reason for neither."""
        for budget in budgets(FIRST_BUDGET):
            step = None if self.counterexample() else self.prove(budget)
            if point := not step and self.counterexample():
                return point
            # Contradictory hypotheses prove everything, which the user should hear of.
            if refutation := self.refutation(None if step else budget):
                step = step or ex_falso(self.claim, refutation)
                return Proof(Certificate({"claim": step}), Certificate({"claim": refutation}))
            if step:
                return Proof(Certificate({"claim": step}))
            if budget == FIRST_BUDGET:
                self.explore()
            if point := self.counterexample() or self.irrational_point():
                return point
            if budget == FIRST_BUDGET and (deep := self.deep_point()):
                return self.give_up(deep)
            if self.is_exhausted():
                break
        return self.give_up(None)

    def prove(self, budget: float) -> Step | None:
        step = (self.restated() or self.in_ideal()) if budget == FIRST_BUDGET else None
        return step or self.by_sides(budget)

    def explore(self) -> None:
        for side in self.sides:
            side.local.thorough()

    def is_exhausted(self) -> bool:
        refuting = self.refuter and not self.refuter.scheduler.is_exhausted()
        return self.unproved.scheduler.is_exhausted() and not refuting

    @property
    def unproved(self) -> InequalitySearch:
        return next(side for side in self.sides if not side.step)

    def counterexample(self) -> Point | None:
        points = (side.local.point for side in self.sides)
        return next((Point(point) for point in points if point is not None), None)

    def irrational_point(self) -> Point | None:
        unproved = (side for side in self.sides if not side.step)
        return next(filter(None, (side.local.irrational_point() for side in unproved)), None)

    def deep_point(self) -> dict[str, float] | None:
        return next(filter(None, (side.local.deep_point() for side in self.sides)), None)

    def restated(self) -> Step | None:
        """A claim that is zero, or one of the hypotheses, needs no program however large it is."""
        degree = self.options.degree
        if degree is not None and self.claim.degree > degree:
            return None
        return restated(self.claim, self.facts) or from_false_fact(self.claim, self.facts)

    def in_ideal(self) -> Step | None:
        """An equation as a sum of multiples of the equations alone, which is linear algebra."""
        q, options = self.claim.polynomial, self.options
        equations = [fact for fact in self.facts if fact.is_equation]
        if self.claim.sign is not Sign.ZERO or not equations:
            return None
        least = max(relation.degree for relation in (self.claim, *self.given))
        first = Attempt(AffinePolynomial(q), equations, 0, options, Sign.ZERO, ", in the ideal")
        for degree in range(q.degree, least + IDEAL_DEGREES + 1):
            if options.degree is not None and degree > options.degree:
                break
            attempt = replace(first, degree=degree)
            if degree > least and attempt.size.multiples > IDEAL_MULTIPLES and not options.degree:
                break
            try:
                reduced = attempt.usable and attempt.reduced(self.sides[0].local.scaling)
            except TooLarge:
                break
            if reduced and (found := FeasibilitySearch(ConicForm(reduced)).solution()):
                return Identity(self.claim, found.terms[0] or ())
        return None

    def by_sides(self, budget: float) -> Step | None:
        """The claim itself or, for an equation, both of its inequalities."""
        steps = (None if self.counterexample() else side.run(budget) for side in self.sides)
        return both_ways(self.claim, steps)

    @cached_property
    def refuter(self) -> InequalitySearch | None:
        if self.claim == CONTRADICTION or any(side.local.is_feasible() for side in self.sides):
            return None
        return refuter(self.given, self.options, self.deadline)

    def refutation(self, budget: float | None) -> Step | None:
        """With no budget, it gets about as much as the claim took."""
        if not self.refuter:
            return None
        return self.refuter.run(budget or max(FIRST_BUDGET, self.sides[0].scheduler.spent))

    def give_up(self, deep_point: dict[str, float] | None) -> Unknown:
        side, degree = self.unproved, self.options.degree
        if degree is not None and side.infeasible and not self.options.is_sparse:
            if side.q.degree > degree:
                return _no_proof(degree, f"the claim itself has degree {side.q.degree}")
            return _no_proof(degree, "so the solver says, but this was not checked exactly")
        if deep_point is not None:
            where = ", ".join(f"{x} = {value:.8g}" for x, value in list(deep_point.items())[:10])
            what = "the claim seems to fail"
            if self.claim == CONTRADICTION:
                what = "there seems to be a solution"
            return Unknown(Cause.NOT_FOUND, f"{what} near {where}, but no exact point was found")
        if refusal := side.scheduler.refusal:
            return Unknown(Cause.TOO_LARGE, str(refusal))
        if advice := self.options.advice(side.q):
            return Unknown(Cause.NOT_FOUND, f"found no proof, and no counterexample. {advice}")
        if degree is None:
            reach, advice = f"up to degree {side.reached}", "Bounds on the variables or some slack"
        elif self.options.is_sparse:
            reach, advice = f"of degree {degree} in these monomials", "More of them"
        else:
            reach, advice = f"of degree {degree}", "A higher degree or some slack"
        reason = f"found no proof {reach}, and no counterexample. {advice} may help"
        if (skipped := side.scheduler.skipped) < inf:
            reason += f", or a higher time limit: the next program would take about {skipped:.1g} s"
        return Unknown(Cause.NOT_FOUND, reason)


def _no_proof(degree: int, cause: str, moments: ExactPseudoexpectation | None = None) -> Unknown:
    reason = f"no proof of degree {degree} exists: {cause}. Try a higher degree, or leave it unset"
    return Unknown(Cause.NO_PROOF_OF_DEGREE, reason, moments)


def both_ways(claim: Relation, attempts: Iterable[Step | None]) -> Step | None:
    """An inequality from its one proof, or an equation from two. It stops at a failure."""
    steps = list(takewhile(bool, attempts))
    if claim.sign is not Sign.ZERO:
        return steps[0] if steps else None
    match steps:
        case [up, down] if up and down:
            return Identity(claim, _terms(up), converse=_terms(down))
    return None


def _terms(step: Step) -> tuple[Term, ...]:
    return step.terms if isinstance(step, Identity) and not step.multiplier else (times(1, step),)
