"""The polynomial claims that a formula comes down to. Each has a search that can be resumed."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import SupportsFloat

from sosproof.core.algebra import Hypothesis, Relation
from sosproof.core.kernel import Step
from sosproof.exact.evident import evident, from_false_fact
from sosproof.exact.facts import Fact, discharged
from sosproof.local.counterexamples import NEARLY_ZERO, CounterexampleSearch
from sosproof.local.points import Point
from sosproof.search.branching.domains import Domains
from sosproof.search.branching.tree import Branch
from sosproof.search.formulas import integers
from sosproof.search.inequality import InequalitySearch
from sosproof.search.options import Options
from sosproof.search.proving import FIRST_BUDGET
from sosproof.search.subdivision import Subdivision
from sosproof.worker import Deadline

PATIENCE = 10  # estimated seconds
READABLE_DEGREE = 4  # up to here, a solver's proof is quick, and shorter than one by cells
HEAD_START = 1.0  # estimated seconds for a subdivision, which seldom needs more if it succeeds
PER_FACTOR = 2e-5  # estimated seconds of local search, for each factor of a claim's monomials
PER_BRANCH = 0.004  # estimated seconds


class Goal:
    """One claim over the reals."""

    def __init__(
        self, claim: Relation, given: Sequence[Hypothesis], options: Options, deadline: Deadline
    ) -> None:
        self.claim, self.given, self.options, self.deadline = claim, given, options, deadline
        self.subdivision = Subdivision(claim, given)
        self.point: Point | None = None  # where it is false
        self.is_settled = False  # whether a larger budget would not help
        self.explored = False

    @cached_property
    def search(self) -> InequalitySearch:
        """As a guess, it starts nothing that its budget does not cover."""
        local, facts = (
            CounterexampleSearch(self.claim, self.given),
            list(map(Fact.assumed, self.given)),
        )
        return InequalitySearch(
            local, facts, self.options, self.deadline, guess=True, subdivision=self.subdivision
        )

    def run(self, budget: float) -> Step | None:
        cells = self.subdivision
        if self.claim.degree > READABLE_DEGREE and (
            step := cells.run(min(10 * budget, HEAD_START + budget / 3))
        ):
            return step
        self.is_settled = cells.is_false
        if PER_FACTOR * sum(map(len, self.claim.polynomial.terms)) > budget:
            return None
        search, local = self.search, self.search.local
        if local.point is None and not search.step:
            if self.claim.degree > 2:  # many of these claims are false, which is quick to see
                local.quick()
            if budget > FIRST_BUDGET and not (self.explored or cells.is_false):
                self.explored = True
                local.thorough()
            search.run(0 if cells.is_false else budget)
        self.point = local.point
        self.is_settled = (
            cells.is_false or self.point is not None or search.scheduler.is_exhausted()
        )
        return search.step

    def doubtful_point(self) -> Mapping[str, SupportsFloat] | None:
        """Where it is false, or seems to be."""
        if self.point is not None:
            return self.point
        self.search.local.quick()
        minimizer = self.search.local.minimizer
        return minimizer.lowest() if minimizer.values[:1].sum() < NEARLY_ZERO else None


class Goals:
    """In each round, every claim that is asked for may spend up to the `budget` in all."""

    def __init__(self, options: Options, deadline: Deadline, whole: frozenset[str]) -> None:
        self.options, self.deadline, self.whole = options, deadline, whole
        self.budget = FIRST_BUDGET
        self.waiting = 0  # how often a search has stopped that could use a larger budget
        self.points: list[Mapping[str, SupportsFloat]] = []  # where claims turned out false
        self._goals: dict[tuple[Relation, frozenset[Hypothesis]], Goal] = {}
        self._trees: dict[tuple[Relation, frozenset[Hypothesis]], Branch] = {}

    def is_patient(self) -> bool:
        """Whether it is time for a way that seldom succeeds. If not, a later round will be."""
        self.waiting += self.budget < PATIENCE
        return self.budget >= PATIENCE

    def prove(self, claim: Relation, facts: Sequence[Fact], share: float = 1) -> Step | None:
        if self.whole.isdisjoint(claim.variables.union(*(f.relation.variables for f in facts))):
            return self.over_the_reals(claim, facts, share)
        given = [fact.relation for fact in facts]
        known = Branch.root(claim.polynomial, given, Domains(self.whole)).facts
        gaps = list(map(Fact.assumed, integers.gaps_like(claim.polynomial, self.whole)))
        waiting = self.waiting
        if step := evident(claim, [*known, *gaps]) or self.over_the_reals(claim, known, share):
            return discharged(step, facts)
        self.waiting, weaker = waiting, integers.weakened(claim, self.whole)
        step = self.by_branching(weaker, given, share)
        if step and weaker is not claim:
            step = integers.strengthened(claim, Fact(weaker, step), self.whole)
        return step and discharged(step, facts)

    def goal(self, claim: Relation, facts: Sequence[Fact]) -> Goal:
        given = list(dict.fromkeys(fact.relation for fact in facts))
        if (key := (claim, frozenset(given))) not in self._goals:
            self._goals[key] = Goal(claim, given, self.options, self.deadline)
        return self._goals[key]

    def over_the_reals(self, claim: Relation, facts: Sequence[Fact], share: float) -> Step | None:
        goal = self.goal(claim, facts)
        if step := goal.run(self.budget * share):
            return discharged(step, facts, goal.subdivision.assumed_by(step))
        self.waiting += not goal.is_settled
        self.points += [] if goal.point is None else [goal.point]
        return None

    def by_branching(self, claim: Relation, given: list[Hypothesis], share: float) -> Step | None:
        """Cut off each counterexample that is not whole. By breadth, as a path may not end."""
        if (key := (claim, frozenset(given))) not in self._trees:
            self._trees[key] = Branch.root(claim.polynomial, given, Domains(self.whole))
        tree = self._trees[key]
        queue, is_proved = deque(leaf for leaf in tree.leaves() if not leaf.step), True
        for _ in range(1 + int(self.budget * share / PER_BRANCH)):
            if not queue:
                return tree.proof(lambda leaf: leaf.step) if is_proved else None
            leaf, waiting = queue.popleft(), self.waiting
            leaf.step = evident(claim, leaf.facts) or from_false_fact(claim, leaf.facts)
            leaf.step = leaf.step or self.over_the_reals(claim, leaf.facts, share)
            if leaf.step:
                continue
            if (point := (goal := self.goal(claim, leaf.facts)).doubtful_point()) is not None:
                self.points.append(point)
                if tree.fails_near(claim, point):
                    return None
            if point is not None and leaf.cut_off(point):
                queue += leaf.children
                self.waiting = waiting
            elif goal.point is not None:
                return None
            else:
                is_proved = False
        self.waiting += 1
        return None
