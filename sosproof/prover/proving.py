"""The search for a proof or a counterexample of one claim. It runs in the worker."""

from collections.abc import Iterator, Sequence

from sosproof.algebra import CONTRADICTION, Hypothesis, Polynomial, Relation, Sign, variables_of
from sosproof.compiler import Layout, build
from sosproof.errors import TooLarge
from sosproof.kernel import (
    Assume,
    Certificate,
    ExactPseudoexpectation,
    Identity,
    Step,
    Term,
)
from sosproof.prover.attempts import Attempt
from sosproof.prover.deductions import Fact
from sosproof.prover.findings import Finding, GaveUp, Point, Proof
from sosproof.prover.results import Cause
from sosproof.prover.strategy import Strategy
from sosproof.prover.terms import ex_falso, scaled, times
from sosproof.prover.terrain import Disproved, Terrain
from sosproof.prover.univariate import decide
from sosproof.rounding import separating_moments

# In the agenda's estimated seconds.
EFFORT, FIRST_ROUND = 10.0, 0.08
READABLE_DEGREE, IDEAL_DEGREES, EXACT_MOMENTS_SIDE = 12, 4, 60


def search(
    claim: Relation, given: Sequence[Hypothesis], degree: int | None, effort: float = EFFORT
) -> Iterator[Finding]:
    """Yields a proof, a counterexample or the reason for neither."""
    try:
        yield _ProofSearch(claim, given, degree, effort).run()
    except Disproved as found:
        yield Point(found.point)


class _ProofSearch:
    def __init__(
        self, claim: Relation, given: Sequence[Hypothesis], degree: int | None, effort: float
    ) -> None:
        self.claim, self.given, self.degree, self.effort = claim, given, degree, effort
        self.facts = list(map(Fact.assumed, given))
        q = claim.polynomial
        goals = [q >= 0, -q >= 0] if claim.sign is Sign.ZERO else [claim]
        self.terrains = [Terrain(claim, goal.polynomial, given) for goal in goals]
        self.sides = [
            Strategy(goal, self.facts, terrain, degree)
            for goal, terrain in zip(goals, self.terrains, strict=True)
        ]
        self.proved: dict[Strategy, Step] = {}
        self.refuter: Strategy | None = None

    def run(self) -> Finding:
        step = self.restated() or self.in_ideal()
        if not step and self.claim.degree <= READABLE_DEGREE:
            step = self.by_sides(FIRST_ROUND / 4)
        step = step or self.in_one_variable()
        for budget in (FIRST_ROUND, self.effort):
            step = step or self.by_sides(budget)
            # Contradictory hypotheses prove everything, which the user should hear of.
            if refutation := self.refutation(max(FIRST_ROUND, self.sides[0].agenda.spent)):
                step = step or ex_falso(self.claim, refutation)
                return Proof(Certificate({"claim": step}), Certificate({"claim": refutation}))
            if step:
                return Proof(Certificate({"claim": step}))
            if budget == FIRST_ROUND:
                for terrain in self.terrains:
                    terrain.comb()
                if point := next(filter(None, (t.first.deep_point() for t in self.terrains)), None):
                    return self.give_up(point)
        return self.give_up(None)

    def restated(self) -> Step | None:
        """A claim that is zero, or one of the hypotheses, needs no program however large it is."""
        q = self.claim.polynomial
        if not q and self.claim.sign is not Sign.POSITIVE:
            return Identity(self.claim, ())
        if not q.degree or (self.degree is not None and q.degree > self.degree):
            return None
        for fact in self.facts:
            g = fact.polynomial
            alike = g.terms.keys() == q.terms.keys()
            if alike and fact.relation.normalized() == self.claim.normalized():
                return Identity(self.claim, (scaled(q.lead / g.lead, fact.step, self.claim.sign),))
        return None

    def in_one_variable(self) -> Step | None:
        """This is complete and needs no solver, but a solver's proof is often the shorter."""
        premises = [fact.step for fact in self.facts if isinstance(fact.step, Assume)]
        found = decide(self.claim, premises, self.degree)
        if isinstance(found, dict):
            raise Disproved(found)
        return found

    def in_ideal(self) -> Step | None:
        if self.claim.sign is not Sign.ZERO:
            return None
        q = self.claim.polynomial
        top = max(relation.degree for relation in (self.claim, *self.given)) + IDEAL_DEGREES
        for degree in range(q.degree, top + 1) if self.degree is None else [self.degree]:
            attempt = Attempt(q, self.facts, degree)
            if degree > top - IDEAL_DEGREES and attempt.size.multiples > 2_000:
                break
            try:
                if (terms := attempt.in_ideal(self.terrains[0].frame)) is not None:
                    return Identity(self.claim, terms)
            except TooLarge:
                break
        return None

    def by_sides(self, budget: float) -> Step | None:
        """The claim itself or, for an equation, both of its inequalities."""
        for side in self.sides:
            if not (step := self.proved.get(side) or side.run(budget)):
                return None
            self.proved[side] = step
        first, *others = self.proved.values()
        return Identity(self.claim, _terms(first), converse=_terms(others[0])) if others else first

    def refutation(self, budget: float) -> Step | None:
        if self.claim == CONTRADICTION or any(terrain.is_feasible() for terrain in self.terrains):
            return None
        if not self.refuter:
            terrain = Terrain.of_hypotheses(self.given)
            self.refuter = Strategy(CONTRADICTION, self.facts, terrain, self.degree, depth=1)
        return self.refuter.run(budget)

    def give_up(self, deep_point: dict[str, float] | None) -> GaveUp:
        side = next(side for side in self.sides if side not in self.proved)
        if self.degree is not None and side.infeasible:
            return self.no_proof_of_degree(side.q, self.degree)
        if deep_point is not None:
            where = ", ".join(f"{x} = {value:.8g}" for x, value in list(deep_point.items())[:10])
            what = (
                "there seems to be a solution"
                if self.claim == CONTRADICTION
                else "the claim seems to fail"
            )
            return GaveUp(
                Cause.NOT_FOUND,
                f"{what} near {where}, but at no rational point found",
            )
        if side.refusal:
            return GaveUp(Cause.TOO_LARGE, str(side.refusal))
        if self.degree is not None:
            return GaveUp(
                Cause.NOT_FOUND,
                f"found no proof of degree {self.degree}, and no counterexample. The claim is "
                "tight or nearly so at this degree; try a higher one, or give the claim some slack",
            )
        return GaveUp(
            Cause.NOT_FOUND,
            f"found no proof up to degree {side.reached}, and no counterexample. Bounds on the "
            "variables or some slack may help, and a higher time limit tries larger programs",
        )

    def no_proof_of_degree(self, q: Polynomial, degree: int) -> GaveUp:
        moments = None
        if q.degree > degree:
            cause = f"the claim itself has degree {q.degree}"
        elif moments := self.separating_moments(q, degree):
            cause = "an exact pseudoexpectation shows it"
        else:
            cause = "so the solver says, but this was not checked exactly"
        reason = (
            f"no proof of degree {degree} exists: {cause}. Try a higher degree, or leave it unset"
        )
        return GaveUp(Cause.NO_PROOF_OF_DEGREE, reason, moments)

    def separating_moments(self, q: Polynomial, degree: int) -> ExactPseudoexpectation | None:
        usable = [g for g in self.given if g.degree <= degree]
        layout = Layout.dense(degree, variables_of([q, *self.given]), usable)
        if max(layout.size(self.given).sides) > EXACT_MOMENTS_SIDE:
            return None
        frame = self.terrains[0].frame
        return separating_moments(build(self.given, layout, frame, frame.inward(q)), self.claim, q)


def _terms(step: Step) -> tuple[Term, ...]:
    return step.terms if isinstance(step, Identity) and not step.multiplier else (times(1, step),)
