"""The search for a proof or a counterexample of an indexed claim. It runs in the worker."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from sosproof.core.algebra import CONTRADICTION, Hypothesis, Polynomial, Relation, Sign
from sosproof.core.algebra.sums.tensors import names_in, summed
from sosproof.core.kernel import Identity, Step, Term, derive
from sosproof.exact.facts import Fact
from sosproof.exact.linear import combination_weights
from sosproof.exact.rewriting import Rewriter
from sosproof.exact.terms import ONE, ZERO, from_absurdity
from sosproof.sdp import solvers
from sosproof.search import deductions
from sosproof.search.attempts import LEAST_SECONDS
from sosproof.search.findings import Cause, Finding, Point, Unknown
from sosproof.search.indexed.bases import Bases, Block, Level
from sosproof.search.indexed.counterexamples import SmallSizes
from sosproof.search.indexed.linearization import Linearization
from sosproof.search.inequality import MULTIPLIER, InequalitySearch
from sosproof.search.options import Options
from sosproof.search.proving import FIRST_BUDGET, ProofSearch, both_ways
from sosproof.search.scheduler import Scheduler, Task
from sosproof.worker import Deadline

EXTRA_DEGREES, MAX_LABELS, MAX_BOUND, MAX_FACTORS, MAX_MIXING = 6, 4, 4, 3, 2
MAX_MULTIPLIERS = 3
NEGATION = 20  # its penalty. It doubles the degree, and is seldom needed
PER_TERM = 1.5e-4  # estimated seconds, to put a product in normal form
WAIT = 10  # how much quicker it is to list the blocks of a level than to solve it
PER_STEP = 1.2  # the penalty for each step up the hierarchy

Finish = Callable[[tuple[Term, ...]], Step]


def prove(
    claim: Relation, given: Sequence[Hypothesis], options: Options, deadline: Deadline
) -> Finding:
    return IndexedProofSearch(claim, given, options, deadline).run()


class IndexedProofSearch(ProofSearch):
    """Points are sought at small sizes, and proofs for all sizes at once."""

    def __init__(
        self, claim: Relation, given: Sequence[Hypothesis], options: Options, deadline: Deadline
    ) -> None:
        super().__init__(claim, given, options, deadline)
        self.small = SmallSizes(claim, given, deadline)
        self.searches = [
            IndexedSearch(goal, self.facts, options, deadline) for goal in self.inequalities
        ]
        self.contradiction = IndexedSearch(CONTRADICTION, self.facts, options, deadline)

    @cached_property
    def sides(self) -> list[InequalitySearch]:
        return []

    def prove(self, budget: float) -> Step | None:
        self.small.run(budget / 4)
        return None if self.small.point else super().prove(budget)

    def in_ideal(self) -> Step | None:
        return self.searches[0].in_ideal(self.claim) if self.claim.sign is Sign.ZERO else None

    def by_sides(self, budget: float) -> Step | None:
        return both_ways(self.claim, (search.run(budget) for search in self.searches))

    def counterexample(self) -> Point | None:
        return self.small.point

    def refutation(self, budget: float | None) -> Step | None:
        if self.claim == CONTRADICTION or not self.given or self.small.is_feasible():
            return None
        return self.contradiction.run(budget or max(FIRST_BUDGET, self.searches[0].scheduler.spent))

    def is_exhausted(self) -> bool:
        unproved = next(search for search in self.searches if not search.step)
        return unproved.scheduler.is_exhausted() and self.small.scheduler.is_exhausted()

    def give_up(self, deep_point: dict[str, float] | None) -> Unknown:
        degree = "" if self.options.degree is None else f" of degree {self.options.degree}"
        return Unknown(
            Cause.NOT_FOUND,
            f"found no proof{degree} for every size, and no counterexample at sizes up to "
            f"{self.small.largest}. A derivation in steps, with `lemmas.Proof`, may help",
        )


class IndexedSearch:
    """Tries the levels of each rule, the cheapest first."""

    def __init__(
        self, claim: Relation, facts: Sequence[Fact], options: Options, deadline: Deadline
    ) -> None:
        self.claim, self.facts, self.options = claim, facts, options
        self.scheduler = Scheduler(deadline)
        self.step: Step | None = None
        self.hierarchies: list[_Hierarchy] = []

    @cached_property
    def rewriter(self) -> Rewriter:
        stated = (p for fact in self.facts for p in fact.relation.entries)
        taken = names_in(self.claim.polynomial).union(
            *(names_in(p) - {i.name for i in p.free_indices} for p in stated)
        )
        return Rewriter([fact for fact in self.facts if fact.is_equation], taken)

    def run(self, budget: float) -> Step | None:
        if not self.hierarchies:
            self.hierarchies += self._rules()
        self.scheduler.run(lambda: self.step, budget)
        return self.step

    def in_ideal(self, claim: Relation) -> Step | None:
        """From the equations alone, which is linear algebra."""
        rest = self.rewriter.remainder(claim.polynomial)
        overlaps = self.rewriter.overlaps([claim.polynomial]) if rest else {}
        weights = map(Polynomial.of, combination_weights(rest, list(overlaps)))
        used = zip(weights, overlaps.values(), strict=True)
        rest, terms = self.rewriter.divide(claim.polynomial, used)
        return None if rest else self.allowed(Identity(claim, tuple(terms)))

    def allowed(self, step: Step) -> Step | None:
        """An equation's multiple may pass the degree that was asked for."""
        degree, fixed = self.options.degree, self.options.parameters
        return step if degree is None or derive([step], fixed)[step].degree <= degree else None

    def _rules(self) -> Iterator["_Hierarchy"]:
        claim, facts, q = self.claim, self.facts, self.claim.polynomial
        yield _Hierarchy(self, claim, q, facts, partial(Identity, claim), 1)
        strict = [fact for fact in facts if fact.is_strict and fact.relation.degree]
        if claim == CONTRADICTION:
            positive = (g.polynomial for g in strict[:MAX_MULTIPLIERS])
            for like in [ONE, *(summed(p, sorted(p.free_indices)) for p in positive)]:
                yield _Hierarchy(self, ZERO > 0, like, facts, self._absurd, MULTIPLIER)
            return
        is_putinar = self.options.degree is not None
        for m in [g for g in strict if not g.polynomial.free_indices][:MAX_MULTIPLIERS]:
            if not (is_putinar and m.polynomial.degree_without(self.options.parameters)):
                goal, finish = (
                    Relation(m.polynomial * q, claim.sign),
                    partial(Identity, claim, multiplier=m.step),
                )
                yield _Hierarchy(self, goal, goal.polynomial, facts, finish, MULTIPLIER)
        # To deny a claim with a free index is to deny it at one place, and not at all of them.
        if not (is_putinar or q.free_indices):
            denied = [*facts, Fact.assumed(~claim)]
            for like in [ONE] if claim.sign is Sign.POSITIVE else [q**2, -(q**3)]:
                yield _Hierarchy(self, ZERO > 0, like, denied, self._absurd, NEGATION)

    def _absurd(self, terms: tuple[Term, ...]) -> Step:
        absurd = Identity(ZERO > 0, terms)
        if self.claim == CONTRADICTION:
            return from_absurdity(self.claim, absurd)
        return deductions.by_contradiction(self.claim, absurd)


class _Hierarchy:
    """The levels for one goal. Each one that fails brings up those just above it."""

    def __init__(
        self,
        search: IndexedSearch,
        goal: Relation,
        like: Polynomial,
        facts: Sequence[Fact],
        finish: Finish,
        penalty: float,
    ) -> None:
        self.search, self.goal, self.finish, self.penalty = search, goal, finish, penalty
        self.bases = bases = Bases(like, facts, search.rewriter, search.options)
        self.first = Level(like.degree_without(frozenset()))
        self.last = Level(
            max([self.first.degree, *(fact.relation.degree for fact in facts)]) + EXTRA_DEGREES,
            MAX_LABELS,
            MAX_BOUND if set(bases.sizes) - bases.rotated else 0,
            MAX_FACTORS if bases.inequalities else 1,
            MAX_MIXING if bases.grading.mixed else int(bool(bases.with_delta or bases.can_merge)),
        )
        self.levels, self.tried = {self.first}, set[frozenset[Block]]()
        search.scheduler.add(self.tasks(self.first, 0))

    def tasks(self, level: Level, seconds: float) -> Iterator[Task]:
        """It takes at least as many `seconds` as the level below, and waits that long."""
        penalty = self.penalty * PER_STEP ** (sum(level) - sum(self.first))
        yield Task(bool, seconds / WAIT, penalty * WAIT)
        blocks = self.bases.blocks(level, self.goal.sign is Sign.POSITIVE)
        seconds = self.seconds(blocks)
        if frozenset(blocks) not in self.tried:
            self.tried.add(frozenset(blocks))
            yield Task(partial(self.attempt, blocks), seconds, penalty)
        for k in range(len(level)):
            above = Level._make(n + (j == k) for j, n in enumerate(level))
            if above[k] <= self.last[k] and above not in self.levels:
                self.levels.add(above)
                self.search.scheduler.add(self.tasks(above, seconds))

    def seconds(self, blocks: Sequence[Block]) -> float:
        sides = [len(block.basis) for block in blocks]
        terms = sum(n * n * len(block.weight.terms) for n, block in zip(sides, blocks, strict=True))
        moments = max(sides, default=0) ** 2 / 4
        solving = solvers.seconds(sides, moments, self.search.options.solver) if sides else 0
        return LEAST_SECONDS + PER_TERM * terms / 2 + solving

    def attempt(self, blocks: Sequence[Block]) -> None:
        search = self.search
        linear = Linearization(self.goal, blocks, search.rewriter)
        if (terms := linear.solution(search.options.solver)) is not None:
            search.step = search.allowed(self.finish(linear.invert(terms)))
