"""Which rules to try on an inequality, and how their solutions become a step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Polynomial, Relation, Sign, total, variables_of
from sosproof.core.algebra.numbers import binary
from sosproof.core.algebra.polynomial import magnitude
from sosproof.core.kernel import Assume, Cases, Identity, Step, Term
from sosproof.exact.evident import evident, is_positive, written_squares
from sosproof.exact.facts import Fact, discharged, inlined, products
from sosproof.exact.terms import ZERO, from_absurdity, merged, squares, times
from sosproof.exact.univariate import decide
from sosproof.local.counterexamples import CounterexampleSearch
from sosproof.local.points import Point
from sosproof.search import deductions, hierarchies, presolve
from sosproof.search.attempts import PER_DEGREE, QUICK, Attempt, schedule
from sosproof.search.branching import intervals
from sosproof.search.branching.domains import Domains
from sosproof.search.branching.search import FIRST_SECONDS, MAX_VARIABLES, BranchAndBound
from sosproof.search.branching.tree import Branch
from sosproof.search.incumbent import Incumbent
from sosproof.search.options import Options
from sosproof.search.scheduler import Scheduler, Task, budgets
from sosproof.search.shortening import shortened
from sosproof.search.subdivision import Subdivision
from sosproof.sos.conic import ConicForm
from sosproof.sos.feasibility import (
    FeasibilitySearch,
    low_rank_solution,
    suits_low_rank,
    through_zeros,
)
from sosproof.sos.optimization import from_minimizers
from sosproof.sos.program import AffinePolynomial, SOSSolution
from sosproof.sos.reductions import Reduced
from sosproof.sos.scaling import AffineScaling
from sosproof.tolerances import OPEN_GAP
from sosproof.worker import Deadline

# The penalty of each rule. Putinar proofs bind pseudoexpectations and read best, so they go first.
WEAKENED, PRODUCTS, MULTIPLIER, NEGATION, RETRY, CELLS, SPLIT = 1, 2, 3, 5, 2, 2, 20
BRANCH = 3
REFINEMENT = 8  # what one round of iterative refinement costs, in solves
READABLE_DEGREE = 12  # up to here, a solver's proof in one variable is often the shorter
MAX_DEPTH, MAX_POWER = 4, 4

Terms = tuple[Term, ...]
Finish = Callable[[Terms, Attempt], Step | None]


class InequalitySearch:
    """Looks for a proof, `step`, while `local` looks for a counterexample.

    A search at a `depth` serves a case of another, and uses fewer rules. A `guess` at a minimum is
    tight or nearly so. Any other search starts its first attempts whatever they cost.
    """

    def __init__(
        self,
        local: CounterexampleSearch,
        facts: Sequence[Fact],
        options: Options,
        deadline: Deadline,
        depth: int = 0,
        guess: bool = False,
        subdivision: Subdivision | None = None,
    ) -> None:
        self.local, self.facts, self.options, self.depth = local, facts, options, depth
        self.claim, self.q = local.claim, local.q
        self.guess, self.essential = guess, not (guess or depth)
        self.scheduler = Scheduler(deadline)
        self.step: Step | None = None
        self.subdivision = subdivision  # the caller's, if it has begun one
        self.reached = 0  # the highest degree tried
        self.infeasible = False  # what the solver made of the last attempt that was not sparse
        self._add(self.putinar(), self.directly, 1)
        if not depth and len(self.q.variables) <= 1:
            seconds = QUICK / 2 if self.q.degree <= READABLE_DEGREE else 0
            self.scheduler.add([Task(self.in_one_variable, seconds, required=True)])
        if not depth and self.q.written and not options.is_sparse:
            self.scheduler.add([Task(self.as_written, QUICK / 2, required=True)])
        if self.essential and self.q.degree and facts and options.allows_cases:
            self.scheduler.add(
                [Task(self.on_a_box, QUICK), Task(self.branch, FIRST_SECONDS, BRANCH)]
            )

    def run(self, budget: float) -> Step | None:
        self.scheduler.run(lambda: self.step or self.local.point is not None, budget)
        return self.step

    # The rules

    def putinar(self) -> Iterator[Attempt]:
        """The stronger rules cost a little to set up, so they wait for a first failure."""
        target = AffinePolynomial(self.q)
        attempts = hierarchies.putinar(target, self.facts, self.options, self.claim.sign)
        yield next(attempts)
        if self.options.degree is None:
            stronger = hierarchies.with_products(target, self.facts, self.options, self.claim.sign)
            self._add(stronger, self.directly, PRODUCTS)
            if self.depth < MAX_DEPTH:
                self.by_contradiction()
            if not self.depth:
                if not self.options.is_sparse:  # or these would use monomials that were left out
                    self.scheduler.add([Task(self.without_a_solver, QUICK / 2)])
                    self.scheduler.add(self.by_subdivision())
                self.scheduler.add(self.with_multipliers())
                splits = hierarchies.splits(self.q, self.facts, self.local.scaling)
                for polynomials in splits:
                    self.scheduler.add(self.by_cases(polynomials))
        yield from attempts

    def directly(self, terms: Terms, attempt: Attempt) -> Step:
        return Identity(self.claim, inlined(terms, attempt.facts))

    def in_one_variable(self) -> None:
        """This is complete, and needs no solver."""
        premises = [fact.step for fact in self.facts if isinstance(fact.step, Assume)]
        found = decide(self.claim, premises, self.options.degree)
        if isinstance(found, dict):
            self.local.offer([found])
        else:
            self.step = found

    def as_written(self) -> None:
        """Take the squares that the claim was written with, and prove only the rest."""
        found, rest = written_squares(self.q)
        if not found or (self.options.degree is not None and self.q.degree > self.options.degree):
            return

        def finish(terms: Terms, attempt: Attempt) -> Step:
            return self.directly((squares(found), *terms), attempt)

        if isinstance(step := evident(Relation(rest, self.claim.sign), ()), Identity):
            self.step = Identity(self.claim, merged((squares(found), *step.terms)))
        elif self.options.degree is None and rest.degree:
            target, rule = AffinePolynomial(rest), ", beside the written squares"
            attempts = hierarchies.putinar(target, self.facts, self.options, self.claim.sign)
            self._add((replace(a, rule=rule) for a in islice(attempts, 2)), finish, WEAKENED)

    def without_a_solver(self) -> None:
        claim, facts = self.claim, self.facts
        self.step = presolve.by_sizes(claim, facts) or presolve.by_projection(claim, facts)

    def on_a_box(self) -> None:
        """A claim with wide slack needs no solver."""
        case = Branch.root(self.q, [fact.relation for fact in self.facts], Domains())
        found = intervals.enclosure(self.q, case)
        if found and found.bound >= self.least and (step := found.proof()):
            self.from_bound(found.bound, step)

    def branch(self) -> None:
        """Branch and bound, until the bound is that of the claim or a point is below it."""
        given = [fact.relation for fact in self.facts]
        if len(variables_of([self.q, *given])) > MAX_VARIABLES:
            return
        incumbent = Incumbent(self.q, given, lambda _: None)
        tree = BranchAndBound(incumbent, self.options, self.scheduler.deadline, goal=self.least)

        def run(task: Task) -> None:
            task.run()
            if incumbent.lower is not None and incumbent.lower >= self.least and incumbent.step:
                self.from_bound(incumbent.lower, incumbent.step)
            elif incumbent.upper is not None and incumbent.upper < self.least:
                self.local.offer([incumbent.point])

        self.scheduler.add(
            Task(partial(run, task), task.seconds, task.penalty * BRANCH) for task in tree.tasks()
        )

    @property
    def least(self) -> fmpq:
        """A bound on q that is enough for the claim."""
        return magnitude([self.q]) / 2**100 if self.claim.sign is Sign.POSITIVE else fmpq()

    def from_bound(self, bound: fmpq, step: Step) -> None:
        self.step = Identity(self.claim, (times(1, discharged(step, self.facts)), times(bound)))

    def with_multipliers(self) -> Iterator[Task]:
        """Prove mᵏ·q, for m = 1 + Σx². A form takes m = Σx², and the case m <= 0 by itself."""
        axes = hierarchies.multiplier(self.q, self.facts, self.local.scaling)
        m, sign = total(p * p for p in axes), self.claim.sign

        def finish(power: int, terms: Terms, attempt: Attempt) -> Step | None:
            def at_the_origin(assumption: Relation) -> Step | None:
                return self.under(assumption).run(1 + 10 * attempt.solver_seconds)

            terms = inlined(terms, attempt.facts)
            return deductions.divided(self.claim, terms, axes, power, at_the_origin)

        for power in range(1, MAX_POWER + 1) if axes else ():
            target = AffinePolynomial(q := m**power * self.q)
            degree = q.degree if self.facts else q.degree + q.degree % 2
            facts = [*self.facts, *products(self.facts, degree, sign is Sign.POSITIVE)]
            attempt = Attempt(target, facts, degree, self.options, sign, ", with a multiplier")
            yield self._task(partial(finish, power), attempt, MULTIPLIER * PER_DEGREE**power)

    def by_contradiction(self) -> None:
        if self.claim == CONTRADICTION:
            self.refute(list(self.facts), 0)
            return
        denial = Fact.assumed(~self.claim)
        finish = self.refute([*self.facts, denial], 0)
        if self.claim.sign is Sign.POSITIVE:  # a proof of q >= 0 is such a sum, with q <= 0
            weak = hierarchies.putinar(AffinePolynomial(self.q), self.facts, self.options)
            self._add(weak, lambda terms, a: finish((*terms, times(1, denial.step)), a), WEAKENED)

    def refute(self, facts: list[Fact], level: int) -> Finish:
        """Find nonnegative terms that add up to zero. If none is positive, all of them vanish.

        That gives equations, which hold at any counterexample and help the next attempt.
        """

        def finish(terms: Terms, attempt: Attempt) -> Step | None:
            terms = inlined(terms, attempt.facts)
            if not is_positive(terms, facts):
                if level < MAX_DEPTH and not learned:
                    learned.extend(deductions.vanishing(terms, facts))
                    self.local.on_variety(deductions.roots(terms, facts))
                    self.refute([*facts, *learned], level + 1)
                return None
            absurd = Identity(ZERO > 0, terms)
            if self.claim == CONTRADICTION:
                return from_absurdity(self.claim, absurd)
            return deductions.by_contradiction(self.claim, absurd)

        learned: list[Fact] = []
        attempts = hierarchies.zero_sums(facts, self.q.degree, self.options)
        self._add(takewhile(lambda _: not learned, attempts), finish, NEGATION / (1 + level / 2))
        return finish

    def by_cases(self, polynomials: list[Polynomial]) -> Iterator[Task]:
        """Each choice of signs gets a search of its own, with more time in each round."""
        tree = _Split(self, polynomials)

        def run(budget: float) -> None:
            self.step = tree.run(budget)

        first = next(hierarchies.putinar(AffinePolynomial(self.q), self.facts, self.options))
        for each in takewhile(lambda _: not tree.is_exhausted(), budgets(4 * first.solver_seconds)):
            yield Task(partial(run, each), each * 2 ** len(polynomials), SPLIT)

    def by_subdivision(self) -> Iterator[Task]:
        cells = self.subdivision or Subdivision(self.claim, [fact.relation for fact in self.facts])

        def run(budget: float) -> None:
            self.step = cells.run(budget)

        for each in takewhile(lambda _: not cells.is_exhausted, budgets(QUICK)):
            yield Task(partial(run, each), each, CELLS)

    def under(self, *assumptions: Relation) -> InequalitySearch:
        facts, deadline = [*self.facts, *map(Fact.assumed, assumptions)], self.scheduler.deadline
        return InequalitySearch(
            self.local, facts, self.options, deadline, self.depth + 1, self.guess
        )

    # One attempt

    def _add(self, attempts: Iterable[Attempt], finish: Finish, penalty: float) -> None:
        schedule(self.scheduler, attempts, partial(self._task, finish), penalty)

    def _task(self, finish: Finish, attempt: Attempt, penalty: float) -> Task:
        run = partial(self._start, attempt, finish, penalty)
        if self.guess and not attempt.is_split_late:  # a descent on the factors would need slack
            return Task(run, attempt.solver_seconds, penalty)
        return attempt.task(run, penalty, self._is_required(attempt))

    def _is_required(self, attempt: Attempt) -> bool:
        return self.essential and (self.options.degree is not None or attempt.is_basic)

    def _start(self, attempt: Attempt, finish: Finish, penalty: float) -> None:
        """Compile it, and try what needs no solver."""
        self.reached = max(self.reached, attempt.degree)
        local, zeros = self.local, self._zeros(attempt)
        fits = attempt.target.known.degree <= attempt.degree
        reduced = attempt.reduced(local.scaling) if fits else None
        if not (reduced := reduced and through_zeros(reduced, zeros)):
            self.infeasible = not attempt.is_sparse
            local.quick()
            return
        form = ConicForm(reduced)
        descends = suits_low_rank(form) and not (attempt.nontrivial or self.guess)
        if descends and (found := low_rank_solution(form) or self._from_minimizers(form, attempt)):
            self.step = finish(self._shortened(attempt, found), attempt)
            return
        if attempt.solver_seconds > QUICK:
            local.quick()
        solve = partial(self._solve, attempt, form, len(zeros), finish, penalty)
        if attempt.seconds < attempt.solver_seconds and (attempt.is_split_late or not self.guess):
            task = Task(solve, attempt.seconds_for(form), penalty, self._is_required(attempt))
            self.scheduler.add([task])
        elif local.point is None:
            solve()

    def _from_minimizers(self, form: ConicForm, attempt: Attempt) -> SOSSolution | None:
        """The claim may be a bound that is nearly attained."""
        local = self.local
        local.quick()
        if local.point is not None or attempt.rule or self.depth or not len(local.minimizer.values):
            return None
        points, q = local.minimizer.ties(local.scaling), form.program.constraints[0].target.known
        lowest = {x: binary(values[0]) for x, values in points.items()}
        size = Polynomial({m: abs(c) for m, c in q.terms.items()})
        room = binary(OPEN_GAP) * size.at({x: abs(value) for x, value in lowest.items()})
        return (
            from_minimizers(form, points, height) if 0 < (height := q.at(lowest)) < room else None
        )

    def _solve(
        self, attempt: Attempt, form: ConicForm, known: int, finish: Finish, penalty: float
    ) -> None:
        """The form is on the face of as many zeros as were `known`."""
        local, zeros = self.local, self._zeros(attempt)
        search = _search(form.reduced, zeros) if len(zeros) > known else FeasibilitySearch(form)
        if search and (found := self._solution(search, attempt)):
            self.step = finish(self._shortened(attempt, found), attempt)
            return
        if (
            attempt.is_basic
            and search
            and search.first
            and (pE := search.form.scaled_dual(search.first))
        ):
            local.from_moments(pE, local.scaling)
        local.quick()
        infeasible = not search or search.infeasible
        self.infeasible = infeasible and not attempt.is_sparse
        if infeasible:
            return
        if form.map.orbits:
            self.scheduler.add([self._task(finish, attempt.without_symmetry(), penalty * RETRY)])
            return
        required = self.essential and self.options.degree is not None
        self.scheduler.add(
            Task(
                partial(self._retry, attempt, finish, scaling, refine),
                attempt.seconds_for(form) * (REFINEMENT if refine else 1),
                penalty * RETRY,
                required and not refine,
            )
            for refine in (False, True)
            for scaling in local.scalings()
            if refine or scaling != local.scaling or len(self._zeros(attempt)) > len(zeros)
        )

    def _retry(
        self, attempt: Attempt, finish: Finish, scaling: AffineScaling, refine: bool
    ) -> None:
        """The margin is too thin to tell: look again from elsewhere, or more closely."""
        search = _search(attempt.reduced(scaling), self._zeros(attempt), refine)
        if search and (found := self._solution(search, attempt)):
            self.step = finish(found.terms[0] or (), attempt)
        elif not (attempt.is_sparse or refine) and scaling == self.local.scaling:
            self.infeasible = not search or search.infeasible

    def _solution(self, search: FeasibilitySearch, attempt: Attempt) -> SOSSolution | None:
        seconds = attempt.seconds_for(search.form)
        if self.guess:
            search.limit_to(self.scheduler.budget / seconds)
        found = search.solution()
        further = max(0, search.solves - 1) + REFINEMENT * search.refinements
        self.scheduler.spent += further * seconds
        return found

    def _shortened(self, attempt: Attempt, found: SOSSolution) -> Terms:
        return shortened(attempt, found.terms[0] or (), self.local.scaling)

    def _zeros(self, attempt: Attempt) -> list[Point]:
        """Known points where the attempt's facts hold and its target vanishes."""
        q = attempt.target.known
        return [
            x
            for x in (self.local.zeros if q else ())
            if not q.at(x) and all(r.holds_at(x) for r in attempt.relations)
        ]


def _search(
    reduced: Reduced | None, zeros: list[Point], refine: bool = False
) -> FeasibilitySearch | None:
    reduced = reduced and through_zeros(reduced, zeros)
    return FeasibilitySearch(ConicForm(reduced), refine) if reduced else None


class _Split:
    """The tree of cases, with a search at each leaf."""

    def __init__(
        self, root: InequalitySearch, rest: list[Polynomial], signs: tuple[Relation, ...] = ()
    ) -> None:
        self.polynomial = rest[0] if rest else ZERO
        sides = (self.polynomial >= 0, self.polynomial < 0) if rest else ()
        self.branches = [_Split(root, rest[1:], (*signs, side)) for side in sides]
        self.leaf = None if rest else root.under(*signs)

    def run(self, budget: float) -> Step | None:
        if self.leaf:
            return self.leaf.run(budget)
        if (above := self.branches[0].run(budget)) and (below := self.branches[1].run(budget)):
            return Cases(self.polynomial, ((">=", above), ("<", below)))
        return None

    def is_exhausted(self) -> bool:
        """Whether some case has nothing left to try."""
        if self.leaf:
            return not self.leaf.step and self.leaf.scheduler.is_exhausted()
        return any(branch.is_exhausted() for branch in self.branches)
