"""Which rules to try on an inequality, and how their findings become a step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, takewhile

from flint import fmpq

from sosproof.algebra import CONTRADICTION, Polynomial, Relation, Sign, total
from sosproof.compiler import Frame
from sosproof.errors import TooLarge
from sosproof.kernel import Cases, Identity, Step, Term
from sosproof.prover import deductions, schedule
from sosproof.prover.agenda import Agenda, Task
from sosproof.prover.attempts import Attempt
from sosproof.prover.deductions import Fact
from sosproof.prover.shortening import shortened
from sosproof.prover.terms import ZERO
from sosproof.prover.terrain import Terrain
from sosproof.rounding import GramSearch

# How much dearer than a plain attempt each rule is taken to be. Putinar proofs bind
# pseudoexpectations and read best, so they go first among equals.
PRODUCTS, MULTIPLIER, NEGATION, RETRY, SPLIT = 2, 3, 5, 2, 20
REFINEMENT = 8  # a zoom, in solves
PER_DEGREE = 1.4
QUICK = 0.04  # seconds: about a local search
MAX_DEPTH = 4

Finish = Callable[[tuple[Term, ...], Attempt], Step | None]


class Strategy:
    """The search for one inequality. With a `degree`, only a Putinar proof of it will do.

    An `essential` search makes its first attempts whatever they cost.
    """

    def __init__(
        self,
        claim: Relation,
        facts: Sequence[Fact],
        terrain: Terrain,
        degree: int | None = None,
        depth: int = 0,
        essential: bool = True,
    ) -> None:
        self.claim, self.facts, self.terrain, self.depth = claim, facts, terrain, depth
        self.q, self.strict = claim.polynomial, claim.sign is Sign.POSITIVE
        self.agenda: Agenda[Step] = Agenda()
        self.reached = 0  # the highest degree tried
        self.infeasible = False  # what the solver made of the last plain attempt
        self.refusal: TooLarge | None = None
        self.fixed, self.essential = degree is not None, essential and not depth
        if degree is None:
            self.agenda.add(self.plain_line())
        else:
            attempt = Attempt(self.q, facts, degree, self.strict)
            self.agenda.add(self.line([attempt], self.directly, 1))

    def run(self, budget: float) -> Step | None:
        return self.agenda.run(budget)

    def widen(self) -> None:
        """Bring in the stronger rules. That costs a little, so it waits for a first failure."""
        attempts = schedule.with_products(self.q, self.facts, self.strict)
        self.agenda.add(self.line(attempts, self.directly, PRODUCTS))
        if self.depth < MAX_DEPTH:
            self.by_contradiction()
        if self.depth == 0:
            self.agenda.add(self.with_multipliers())
            for polynomials in schedule.splits(self.q, self.facts, self.terrain.frame):
                self.agenda.add(self.by_cases(polynomials))

    def line(
        self, attempts: Iterable[Attempt], finish: Finish, reluctance: float
    ) -> Iterator[Task[Step]]:
        for k, attempt in enumerate(attempts):
            task = partial(self.task, finish=finish, reluctance=reluctance * PER_DEGREE**k)
            self.agenda.add(map(task, attempt.sparser()))
            yield task(attempt)

    def plain_line(self) -> Iterator[Task[Step]]:
        attempts = schedule.putinar(self.q, self.facts, self.strict)
        for k, task in enumerate(self.line(attempts, self.directly, 1)):
            yield task
            if k == 0:
                self.widen()

    def task(self, attempt: Attempt, finish: Finish, reluctance: float) -> Task[Step]:
        always = self.fixed or (self.essential and attempt.is_basic)
        run = partial(self.first_try, attempt, finish, reluctance)
        return Task(run, attempt.cost, reluctance, always)

    def first_try(self, attempt: Attempt, finish: Finish, reluctance: float) -> Step | None:
        terrain = self.terrain
        self.reached = max(self.reached, attempt.degree)
        if attempt.q.degree > attempt.degree:
            self.infeasible = True
            return None
        try:
            search = attempt.search(terrain.frame, self.zeros(attempt))
        except TooLarge as refusal:
            self.refusal = self.refusal or refusal
            terrain.scout()
            return None
        if attempt.cost > QUICK and not terrain.scouted:
            if (terms := search.terms(search.without_solver())) is not None:
                return finish(terms, attempt)
            terrain.scout()
            search.zeros = [terrain.frame.framed(zero) for zero in self.zeros(attempt)]
        if (terms := self.solved(search, attempt)) is not None:
            return finish(shortened(attempt, terms, terrain.frame), attempt)
        if attempt.is_basic and search.program and search.moments is not None:
            terrain.follow(search.program, search.moments)
        terrain.scout()
        self.infeasible = search.infeasible and not attempt.is_sparse
        if not search.infeasible:
            self.agenda.add(
                Task(
                    partial(self.retry, attempt, finish, frame, refine),
                    attempt.cost * (REFINEMENT if refine else 1),
                    reluctance * RETRY,
                    self.fixed and not refine,
                )
                for refine in (False, True)
                for frame in terrain.frames()
                if refine or frame != terrain.frame or len(self.zeros(attempt)) > len(search.zeros)
            )
        return None

    def retry(self, attempt: Attempt, finish: Finish, frame: Frame, refine: bool) -> Step | None:
        """The margin is too thin to tell: look again from elsewhere, or more closely."""
        try:
            terms = self.solved(attempt.search(frame, self.zeros(attempt), refine), attempt)
        except TooLarge:  # a shifted frame is denser
            return None
        return None if terms is None else finish(terms, attempt)

    def solved(self, search: GramSearch, attempt: Attempt) -> tuple[Term, ...] | None:
        terms = search.terms()
        self.agenda.spent += attempt.cost * (max(0, search.solves - 1) + REFINEMENT * search.zooms)
        return terms

    def zeros(self, attempt: Attempt) -> list[dict[str, fmpq]]:
        """Known points where the attempt's facts hold and its polynomial vanishes."""
        if not attempt.q:
            return []
        return [
            x
            for x in self.terrain.zeros
            if not attempt.q.at(x) and all(r.holds_at(x) for r in attempt.relations)
        ]

    def directly(self, terms: tuple[Term, ...], attempt: Attempt) -> Step:
        return Identity(self.claim, deductions.inlined(terms, attempt.facts))

    def with_multipliers(self) -> Iterator[Task[Step]]:
        """Prove mᵏ·q, for m = 1 + Σx². A form takes m = Σx², and the case m <= 0 by itself."""
        axes = schedule.multiplier(self.q, self.facts, self.terrain.frame)
        m = total(p * p for p in axes)

        def finish(power: int, terms: tuple[Term, ...], attempt: Attempt) -> Step | None:
            def at_the_origin(assumption: Relation) -> Step | None:
                return self.under(assumption).run(1 + 10 * attempt.cost)

            return deductions.divided(
                self.claim, deductions.inlined(terms, attempt.facts), axes, power, at_the_origin
            )

        for power in range(1, 5) if axes else ():
            q = m**power * self.q
            degree = q.degree + q.degree % 2 * (not self.facts)
            facts = [*self.facts, *deductions.products(self.facts, degree, self.strict)]
            attempt = Attempt(q, facts, degree, self.strict, rule=", with a multiplier")
            yield self.task(attempt, partial(finish, power), MULTIPLIER * PER_DEGREE**power)

    def by_contradiction(self) -> None:
        denial = (
            [] if self.claim == CONTRADICTION else [Fact.assumed(deductions.negation(self.claim))]
        )
        self.refute([*self.facts, *denial], self.q.degree, 0)

    def refute(self, facts: list[Fact], least: int, level: int) -> None:
        """Find terms that add up to zero. If none is positive, they give more equations."""

        def finish(terms: tuple[Term, ...], attempt: Attempt) -> Step | None:
            terms = deductions.inlined(terms, attempt.facts)
            if not deductions.is_positive(terms, facts):
                if level < MAX_DEPTH and not learned:
                    learned.extend(deductions.vanishing(terms, facts))
                    self.terrain.within([fact.relation for fact in learned])
                    self.refute([*facts, *learned], self.q.degree, level + 1)
                return None
            absurd = Identity(ZERO > 0, terms)
            if self.claim == CONTRADICTION:
                return deductions.from_absurdity(self.claim, absurd)
            return deductions.by_contradiction(self.claim, absurd)

        learned: list[Fact] = []
        attempts = takewhile(lambda _: not learned, schedule.zero_sums(facts, least))
        self.agenda.add(self.line(attempts, finish, NEGATION / (1 + level / 2)))

    def by_cases(self, polynomials: list[Polynomial]) -> Iterator[Task[Step]]:
        """Each choice of signs gets a search of its own, with more time in each round."""
        tree = _Split(self, polynomials)
        each = 4 * next(schedule.putinar(self.q, self.facts)).cost
        for k in count():
            yield Task(partial(tree.run, each * 5**k), each * 5**k * 2 ** len(polynomials), SPLIT)

    def under(self, *assumptions: Relation) -> Strategy:
        return Strategy(
            self.claim,
            [*self.facts, *map(Fact.assumed, assumptions)],
            self.terrain,
            depth=self.depth + 1,
        )


class _Split:
    def __init__(
        self, parent: Strategy, polynomials: list[Polynomial], signs: tuple[Relation, ...] = ()
    ) -> None:
        self.step: Step | None = None
        self.polynomial, *rest = polynomials or [ZERO]
        self.leaf = None if polynomials else parent.under(*signs)
        sides = (self.polynomial >= 0, self.polynomial < 0) if polynomials else ()
        self.branches = [_Split(parent, rest, (*signs, side)) for side in sides]

    def run(self, budget: float) -> Step | None:
        if self.step is not None:
            return self.step
        if self.leaf:
            self.step = self.leaf.run(budget)
        elif (above := self.branches[0].run(budget)) and (below := self.branches[1].run(budget)):
            self.step = Cases(self.polynomial, ((">=", above), ("<", below)))
        return self.step
