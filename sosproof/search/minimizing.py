"""The search for a proved lower bound and for minimisers. It runs in the worker."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from math import inf

from flint import fmpq

from sosproof import worker
from sosproof.core.algebra import Hypothesis, Polynomial
from sosproof.core.algebra.numbers import binary, short_decimal, simplest
from sosproof.core.kernel import Certificate, Identity
from sosproof.exact.evident import Square, squares_and_constant
from sosproof.exact.facts import Fact, discharged
from sosproof.exact.terms import squares
from sosproof.local.counterexamples import CounterexampleSearch
from sosproof.search import hierarchies
from sosproof.search.attempts import QUICK, Attempt, schedule
from sosproof.search.bounding import (
    CAREFUL_SECONDS,
    EXACT_SECONDS,
    Bounding,
    solve_for_atoms,
    solve_for_dual,
)
from sosproof.search.branching.leaves import Leaf, Outcome
from sosproof.search.branching.search import FIRST_SECONDS, MAX_VARIABLES, BranchAndBound
from sosproof.search.duality import report_moments
from sosproof.search.findings import Cause, Finding, Proof, Report, Unknown, claim_of
from sosproof.search.formulas.integers import fractional
from sosproof.search.incumbent import Incumbent
from sosproof.search.inequality import PRODUCTS, RETRY, InequalitySearch
from sosproof.search.options import Options
from sosproof.search.proving import refuter
from sosproof.search.scheduler import Scheduler, Task, budgets
from sosproof.search.sublevel import Sublevel
from sosproof.sos.conic import ConicForm
from sosproof.sos.program import AffinePolynomial
from sosproof.tolerances import CLOSED_GAP, TARGET_GAP
from sosproof.worker import Deadline

FIRST_BUDGET = 0.2  # estimated seconds
SEARCH_ROUNDS, MAX_MINIMIZERS = 8, 100
SLOW = 0.1  # estimated seconds, from which `tight_bound` may well beat a solver
BEYOND_FLOATS = "the objective is beyond the range of floating point; rescale it"


def minimize(f: Polynomial, given: Sequence[Hypothesis], options: Options, until: Deadline) -> None:
    try:
        (search := MinimumSearch(f, given, options, until, worker.report)).run()
        if options.both_sides and not search.is_refuted:
            report_moments(search.incumbent, options)
    except OverflowError:
        worker.report(Unknown(Cause.NOT_FOUND, BEYOND_FLOATS))


def tight_bound(
    f: Polynomial, given: Sequence[Hypothesis], options: Options, deadline: Deadline
) -> Incumbent | None:
    """The minimum, if sparse forms or known minimisers settle it well before a solver would."""
    facts = list(map(Fact.assumed, given))
    degree = options.degree or max(thing.degree for thing in (f, *given))
    attempt = Attempt(AffinePolynomial.less_bound(f), facts, degree, options)
    if not f.degree or options.solver or attempt.solver_seconds < SLOW:
        return None
    search = MinimumSearch(f, given, options, deadline, lambda _: None, essential=False)
    search.scheduler.run(
        search.is_closed,
        min(attempt.seconds, attempt.solver_seconds / 2) + attempt.solver_seconds / 4,
    )
    return search.incumbent if search.is_closed() else None


class MinimumSearch:
    """Reports better and better bounds and points, so that a time limit loses only the last."""

    def __init__(
        self,
        f: Polynomial,
        given: Sequence[Hypothesis],
        options: Options,
        deadline: Deadline,
        report: Report,
        essential: bool = True,
        branches: bool = True,
    ) -> None:
        self.f, self.given, self.options, self.report = f, given, options, report
        self.deadline, self.essential = deadline, essential
        self.facts, self.target = list(map(Fact.assumed, given)), AffinePolynomial.less_bound(f)
        self.incumbent = Incumbent(f, given, report)
        self.reached, self.is_refuted = 0, False
        self.sublevel: Sublevel | None = None
        self.guesses: dict[fmpq, InequalitySearch] = {}
        self.scheduler = Scheduler(deadline)
        if options.degree is None or f.degree <= options.degree:
            plain = hierarchies.putinar(self.target, self.facts, options)
            schedule(self.scheduler, plain, self.task, 1)
            if f.written and not (options.is_sparse or options.both_sides):
                self.scheduler.add([Task(self.as_written, QUICK / 2, required=True)])
        if options.degree is None:
            stronger = hierarchies.with_products(self.target, self.facts, options)
            schedule(self.scheduler, stronger, self.task, PRODUCTS)
        self.branching: BranchAndBound | None = None
        is_small = len(self.incumbent.problem.names) <= MAX_VARIABLES
        if essential and branches and is_small and given and options.allows_cases:
            self.scheduler.add([Task(self.branch, FIRST_SECONDS)])

    def branch(self) -> None:
        deepen = Deepening(self.options, self.deadline)
        self.branching = BranchAndBound(self.incumbent, self.options, self.deadline, deepen)
        self.scheduler.add(self.branching.tasks())

    def is_closed(self) -> bool:
        return self.incumbent.gap() <= CLOSED_GAP

    def is_settled(self) -> bool:
        tree = self.branching
        return self.is_closed() or bool(tree and (tree.is_refuted or tree.shortfall()))

    def run(self) -> None:
        incumbent = self.incumbent
        for budget in budgets(FIRST_BUDGET):
            if self.is_over_after(budget):
                break
        if self.is_refuted:
            return
        if self.is_closed():
            self.polish()
            incumbent.report_estimate()
        else:
            self.report(self.give_up())
        proof, attempt = incumbent.proof, incumbent.relaxation
        if proof and attempt and not proof.dual and not incumbent.minimizers():
            self.report(replace(proof, dual=solve_for_dual(incumbent, attempt)))

    def is_over_after(self, budget: float) -> bool:
        """Run one round. Returns whether there is nothing left for another."""
        incumbent = self.incumbent
        self.scheduler.run(self.is_settled, budget)
        if self.branching and self.branching.is_refuted:
            self.is_refuted = True
        if self.is_refuted or self.is_settled():
            return True
        searches = [self.scheduler]
        # At a fixed degree the bound is still to come, and its moments are the better start.
        is_due = self.options.degree is not None and not self.scheduler.is_exhausted()
        if not (is_due and incumbent.is_plausible()):
            incumbent.restart()
            if incumbent.lowest is None:
                if step := self.refuter.run(budget):
                    self.report(Proof(certificate := Certificate({"claim": step}), certificate))
                    self.is_refuted = True
                    return True
                searches.append(self.refuter.scheduler)
            # A finite tree ends with the minimum, so guesses would only take its time.
            is_complete = self.branching and self.branching.is_complete
            if self.options.degree is None and incumbent.is_plausible() and not is_complete:
                self.on_sublevel_set()
                searches += self.prove_guesses(budget / 2)
            incumbent.report_estimate()
        is_over = self.is_closed() or incumbent.is_unbounded()
        return is_over or all(scheduler.is_exhausted() for scheduler in searches)

    def task(self, attempt: Attempt, penalty: float) -> Task:
        required = self.essential and (self.options.degree is not None or attempt.is_basic)
        return attempt.task(partial(self.start, attempt, penalty, required), penalty, required)

    def start(self, attempt: Attempt, penalty: float, required: bool) -> None:
        self.reached = max(self.reached, attempt.degree)
        bounding = Bounding(self.incumbent, attempt)
        if form := bounding.start():
            solve = partial(self.solve, bounding, form, penalty)
            if attempt.seconds < attempt.solver_seconds:
                self.scheduler.add([Task(solve, attempt.seconds_for(form), penalty, required)])
            else:
                solve()

    def solve(self, bounding: Bounding, form: ConicForm, penalty: float) -> None:
        bounding.solve(form)
        if form.map.orbits and not self.incumbent.proof:
            self.scheduler.add([self.task(bounding.attempt.without_symmetry(), penalty * RETRY)])

    @cached_property
    def squares(self) -> tuple[list[Square], fmpq] | None:
        return squares_and_constant(self.f)

    def as_written(self) -> None:
        """A constant plus squares is at least that constant, which is often the minimum."""
        if self.squares and not self.incumbent.proof:
            parts, constant = self.squares
            self.incumbent.set_lower_bound(
                constant, Identity(self.f >= constant, (squares(parts),))
            )
            self.incumbent.explore(16)

    def on_sublevel_set(self) -> None:
        """Add a hierarchy in which the objective's own squares bound the variables."""
        lowest = self.incumbent.lowest
        if self.sublevel or lowest is None or not (self.given and self.squares):
            return
        room = self.incumbent.unit(lowest)
        self.sublevel = Sublevel(self.f, simplest(lowest + room / 100, lowest + room / 10))
        top = max(thing.degree for thing in (self.f, *self.given))
        cliques = Attempt(self.target, self.facts, top, self.options).own_cliques()
        if balls := self.sublevel.balls(self.squares[0], cliques):
            attempts = hierarchies.putinar(self.target, [*self.facts, *balls], self.options)
            even = (a for a in attempts if a.degree >= top and not a.degree % 2)
            rule = ", on a sublevel set"
            levels = (replace(a, rule=rule, sublevel=self.sublevel) for a in even)
            schedule(self.scheduler, levels, self.task, 1)

    def prove_guesses(self, budget: float) -> list[Scheduler]:
        """Use every rule on the claim that the lowest value seen is the minimum, or nearly."""
        incumbent, searches = self.incumbent, []
        if (exact := incumbent.simple_value()) is not None:
            searches += self.prove(exact, budget)
        if (lowest := incumbent.lowest) is not None and not self.is_closed():
            slack = binary(TARGET_GAP) * incumbent.unit(lowest)
            searches += self.prove(short_decimal(lowest - slack, lowest - slack / 2), budget)
            if incumbent.lower is None:  # the infimum may lie a little lower, and be approached
                searches += self.prove(
                    simplest(lowest - incumbent.unit(lowest) / 100, lowest), budget
                )
        return searches

    def prove(self, value: fmpq, budget: float) -> list[Scheduler]:
        """Returns the scheduler of that claim's search, if it is still open."""
        incumbent = self.incumbent
        if incumbent.lower is not None and incumbent.lower >= value:
            return []
        if value not in self.guesses:
            local = CounterexampleSearch(self.f >= value, self.given)
            local.zeros, local.descended = incumbent.zeros(value), True
            self.guesses[value] = InequalitySearch(
                local, self.facts, self.options, self.deadline, guess=True
            )
        search = self.guesses[value]
        if step := search.run(budget):
            incumbent.set_lower_bound(value, step)
        elif search.local.point is not None:
            incumbent.start_from(search.local.point)
        else:
            return [search.scheduler]
        return []

    def polish(self) -> None:
        """Once the gap is closed: the exact minimum, and the rest of the minimisers."""
        incumbent = self.incumbent
        if self.options.degree is not None:
            return
        incumbent.report_estimate()
        if self.branching and self.branching.is_complete and not incumbent.relaxation:
            self.branching.polish()
        # A larger relaxation has tried the exact minimum itself, and other rules would cost more.
        elif not incumbent.relaxation or incumbent.relaxation.solver_seconds < CAREFUL_SECONDS:
            if (exact := incumbent.simple_value()) is not None:
                self.prove(exact, EXACT_SECONDS)
            if incumbent.lower != incumbent.upper and (exact := incumbent.sharpened()) is not None:
                self.prove(exact, EXACT_SECONDS)
        top = max(thing.degree for thing in (self.f, *self.given))
        for degree in range(top + top % 2, top + 5, 2):  # a higher degree may be flat
            attempt = Attempt(self.target, self.facts, degree, self.options)
            if incumbent.certain or not solve_for_atoms(incumbent, attempt):
                break
        if incumbent.atoms or len(incumbent.problem.names) >= 30:
            return
        for _ in range(SEARCH_ROUNDS):
            known = len(incumbent.minimizers())
            incumbent.explore(64)
            # Minimisers that are not isolated may well have no end.
            if not (
                known < len(incumbent.minimizers()) < MAX_MINIMIZERS and incumbent.is_isolated()
            ):
                break

    @cached_property
    def refuter(self) -> InequalitySearch:
        return refuter(self.given, self.options, self.deadline)

    def give_up(self) -> Unknown:
        incumbent, degree = self.incumbent, self.options.degree
        reach = f"up to degree {self.reached}" if degree is None else f"at degree {degree}"
        if self.branching and (shortfall := self.branching.shortfall()):
            return shortfall
        if incumbent.proof:
            reason = f"no better bound was found {reach}"
            if (skipped := self.scheduler.skipped) < inf:
                reason += f", and the next program would take about {skipped:.1g} s"
            return Unknown(Cause.NOT_FOUND, reason)
        if incumbent.is_unbounded():
            return Unknown(Cause.NOT_FOUND, "the objective appears to be unbounded")
        if self.scheduler.refusal:
            return Unknown(Cause.TOO_LARGE, str(self.scheduler.refusal))
        if degree is not None and self.f.degree > degree:
            cause = f"the objective itself has degree {self.f.degree}"
            return Unknown(Cause.NO_PROOF_OF_DEGREE, f"no bound has a proof {reach}: {cause}")
        advice = self.options.advice(self.f) or (
            "The objective may be unbounded; if not, bounds on the variables or a higher degree "
            "help"
        )
        return Unknown(Cause.NOT_FOUND, f"found no proof of any bound {reach}. {advice}")


class Deepening:
    """The whole search, on a case of branch and bound that its first relaxation leaves open."""

    def __init__(self, options: Options, deadline: Deadline) -> None:
        self.options, self.deadline = options, deadline
        self.failure = Unknown(Cause.NOT_FOUND, "no better bound was found")  # the last one

    def __call__(self, leaf: Leaf, rounds: int) -> tuple[Outcome, bool]:
        facts, findings = leaf.case.facts, list[Finding]()
        given = list(dict.fromkeys(fact.relation for fact in facts))
        search = MinimumSearch(
            leaf.f, given, self.options, self.deadline, findings.append, branches=False
        )
        shares = list(islice(budgets(FIRST_BUDGET), rounds))
        is_done, incumbent = any(map(search.is_over_after, shares)), search.incumbent
        point = incumbent.minimizer.lowest() if incumbent.is_plausible() else None
        split = fractional(leaf.case.forms, point) if point else None
        if search.is_closed() and not split:
            search.polish()
        self.failure = search.give_up()
        outcome = Outcome(min(shares[-1], search.scheduler.spent), split=split)
        outcome = replace(outcome, points=[] if point is None else [point])
        for proof in [each for each in findings if isinstance(each, Proof)][-1:]:
            certificate = Certificate({"claim": discharged(claim_of(proof.certificate), facts)})
            bound = None if proof.refutation else proof.bound
            outcome = replace(outcome, certificate=certificate, bound=bound)
        return outcome, is_done
