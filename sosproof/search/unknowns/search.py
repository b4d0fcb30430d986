"""The search for the unknowns of a program. It runs in the worker."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, takewhile
from math import inf, isfinite

import numpy as np
from flint import fmpq

from sosproof import worker
from sosproof.core.algebra import CONTRADICTION, Hypothesis, Relation, Sign
from sosproof.core.algebra.division import square_rules
from sosproof.core.algebra.numbers import approximate, binary, decimal, log2
from sosproof.core.algebra.printing import counted
from sosproof.core.kernel import Assume, Certificate, Identity, Step, Term
from sosproof.exact.facts import inlined
from sosproof.exact.univariate import decide
from sosproof.local.counterexamples import CounterexampleSearch
from sosproof.sdp import Status
from sosproof.search import deductions
from sosproof.search.attempts import schedule
from sosproof.search.findings import Cause, Estimate, Proof, Report, Unknown
from sosproof.search.minimizing import tight_bound
from sosproof.search.options import Options
from sosproof.search.proving import ProofSearch
from sosproof.search.scheduler import Scheduler, Task
from sosproof.search.unknowns import costs
from sosproof.search.unknowns.bisection import bisect
from sosproof.search.unknowns.costs import SMALL, Candidate
from sosproof.search.unknowns.duality import DualSearch
from sosproof.search.unknowns.levels import Level, Posed, WarmStart, is_complete
from sosproof.search.unknowns.points import least_cost
from sosproof.search.unknowns.problem import Problem
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.feasibility import Centre, FeasibilitySearch
from sosproof.sos.program import SOSSolution
from sosproof.sos.reductions import Reduced
from sosproof.sos.scaling import refitted
from sosproof.tolerances import ATTAINED_GAP, CLOSED_GAP, TARGET_GAP, THIN_MARGIN
from sosproof.worker import Deadline

log = logging.getLogger(__name__)

LEVELS, LOOKS, SOLVES = 5, 7, 4  # the last is about how many one look takes
CLOSED = 2 * CLOSED_GAP  # since a step back lands on a short decimal
HUGE = 1e8  # a cost, relative to its unit, that may as well be infinite
STRETCHED, FAR = 1e2, 1e4  # a solver's point that is badly scaled, or on its way to infinity
# Once there are values, a higher level may cost about as much as one block of this side: after a
# level that brought better ones, and after one that did not.
AFFORDABLE_SIDES = (45, 15)
MAX_EXPONENT = 1_000  # of two; costs are floats
UNCHECKED = "so the solver says, but this was not checked exactly"


def find(problem: Problem, options: Options, until: Deadline) -> None:
    numbers = (
        c for each in problem.claims for p in each.relation.entries for c in p.terms.values()
    )
    if problem.cost and any(abs(log2(c)) > MAX_EXPONENT for c in numbers):
        reason = "a coefficient is beyond the range of floating point; rescale the problem"
        worker.report(Unknown(Cause.TOO_LARGE, reason))
        return
    (search := UnknownsSearch(problem, options, until, worker.report)).run()
    if options.both_sides and not problem.bisected:
        search.report_dual()


class UnknownsSearch:
    """Reports better and better values, so that a time limit loses only the last."""

    def __init__(
        self, problem: Problem, options: Options, deadline: Deadline, report: Report
    ) -> None:
        self.problem, self.options, self.deadline, self.report = problem, options, deadline, report
        self.complete = all(is_complete(claim, problem.unknowns) for claim in problem.claims)
        self.scheduler = Scheduler(deadline)
        self.best: Proof | None = None
        self.cost = inf  # of the best values
        self.estimate = inf  # the least cost that the solver saw, with nothing left out
        self.unit = 0.0  # of the cost, in the last solve
        self.feasible = False  # whether the solver saw any values
        self.stalled = False  # whether it broke down on the last program
        self.runaway = False  # whether it saw a cost that may as well be −∞
        self.idle = 0  # the levels in a row that brought nothing
        self.tried = False  # whether some level ran to its end
        self.posed: list[Posed] = []  # the claims of the program at hand
        self.fixed: dict[str, fmpq] = {}  # the bisected unknown, in that program

    def run(self) -> None:
        first = Level(self.problem, self.options)
        if self.as_bound(first):
            return
        count = 1 if self.complete or self.options.degree is not None else LEVELS
        levels = [first, *(replace(first, number=k) for k in range(1, count))]
        schedule(self.scheduler, levels, self.task, 1)
        self.scheduler.run(self.is_done)
        if self.best is None or self.estimate == -inf or not self.is_near(self.estimate):
            self.report(self.give_up())
        elif self.problem.cost and self.cost and abs(self.cost) < TARGET_GAP * self.unit:
            self.report(
                Unknown(Cause.NOT_FOUND, "the objective is too small for the solver to see well")
            )
        elif self.runaway:
            self.report(
                Unknown(Cause.NOT_FOUND, "they are so large that the objective may be unbounded")
            )

    def report_dual(self) -> None:
        if self.estimate == -inf or (self.best and not self.problem.cost):
            return
        search = DualSearch(self.problem, self.options, self.best)
        if self.best:
            cost = self.problem.cost.at(self.best.values)
            unit = binary(max(abs(self.cost), SMALL * self.unit) or 1.0)
            search.report_bounds(cost, binary(self.estimate), unit, self.report)
        elif found := search.infeasibility():
            self.report(found)

    def is_done(self) -> bool:
        satisfied = self.best is not None and not self.problem.cost
        return satisfied or self.idle >= len(AFFORDABLE_SIDES) or self.estimate == -inf

    def as_bound(self, level: Level) -> bool:
        """A lone unknown that bounds a polynomial is found as `minimize` finds its bound."""
        (claim, *more), cost = self.problem.claims, self.problem.cost
        if (
            more
            or self.problem.bisected
            or claim.vector
            or claim.relation.sign is not Sign.NONNEGATIVE
        ):
            return False
        (target,) = level.targets
        if len(self.problem.unknowns) > 1 or [p.degree for p in target.columns.values()] != [0]:
            return False
        ((u, column),) = target.columns.items()
        if cost.lead * column.constant < 0 or not cost:
            return False
        incumbent = tight_bound(target.known, claim.given, self.options, self.deadline)
        if incumbent and (proof := incumbent.proof):
            self.offer(replace(proof, values={u: -proof.bound / column.constant}, dual=None))
        return incumbent is not None

    def task(self, level: Level, penalty: float) -> Task:
        return Task(
            partial(self.at_level, level), SOLVES * level.seconds, penalty, not level.number
        )

    def at_level(self, level: Level) -> None:
        """While the trouble may be numerical, look again from where the last look ended."""
        before, sides = self.best, (side for a in level.attempts for side in a.size.sides)
        if (
            level.number
            and self.best
            and sum(s**4 for s in sides) > AFFORDABLE_SIDES[self.idle] ** 4
        ):
            self.idle = self.idle if level.sparse else len(AFFORDABLE_SIDES)
            return
        look = self.by_bisection if self.problem.bisected else self.directly
        start: WarmStart | None = WarmStart()
        for _ in range(LOOKS):
            if not (start and (start := look(level, start)) and start.values):
                break
        if start and not level.sparse:
            look(level, WarmStart(plain=True))
        if level.sparse and self.best and self.best is not before and self.problem.cost:
            # If points show that the values are optimal, no denser program need be tried.
            if self.is_near(least := least_cost(level, self.best.values)):
                self.estimate, self.idle = min(least, self.cost), len(AFFORDABLE_SIDES)
        elif not level.sparse:
            self.tried = True
            self.idle = self.idle + 1 if self.best and self.best is before else 0

    # A look returns None once its level is settled, and otherwise where to look from next.

    def directly(self, level: Level, start: WarmStart) -> WarmStart | None:
        if (reduced := self.program(level, start)) is None:
            return None
        form, before, latest = ConicForm.whitened(reduced), self.best, None
        has_cost, optimum = form.program.cost.degree, cache(ConicForm.optimum)
        can_compare = has_cost and self.best and start == WarmStart()
        if can_compare and self.is_near(_least(form, optimum(form))):  # as at most levels
            return None
        search = FeasibilitySearch(form)
        # Samples show no faces, so there a solved program needs no look at its margin.
        if form.is_sampled and has_cost and optimum(form).status is Status.SOLVED:
            faces: Iterable[tuple[ConicForm, Iterate | None]] = [(form, None)]
        else:
            faces = islice(search.interiors(), 2)
        for face, centre in faces:
            self.feasible = True
            if face.program.cost.degree:
                following = self.on_face(level, start, face, optimum(face), centre)
            else:
                assert centre
                found = self.accept(FeasibilitySearch(face).solutions(first=Centre(face, centre)))
                following = None if found else _warm_start(face, centre)
            if following is None:
                return None
            latest = latest or following
        self.stalled = latest is None and bool(
            search.first and search.first.status is Status.STALLED
        )
        univariate = all(len(c.basis.caps) <= 1 for c in form.program.constraints)
        if latest and self.best and self.best is not before and univariate:
            return replace(latest, values=self.best.values, proved=True)
        return WarmStart() if self.stalled else latest

    def on_face(
        self,
        level: Level,
        start: WarmStart,
        face: ConicForm,
        optimum: Iterate,
        centre: Iterate | None,
    ) -> WarmStart | None:
        least, unit = _least(face, optimum), approximate(face.cost_unit)
        closer, self.unit = not 0 < self.unit <= 10 * unit, unit
        reach = abs(optimum.point).max(initial=0)
        self.runaway |= optimum.value < -HUGE
        margin = cache(lambda: (centre or face.centre()).value)
        self.approach(least, costs.of_optimum(face, optimum, margin), level, start)
        # A cost far below its unit has few true digits, unless a closer look finds no more.
        blurred = closer and reach < FAR and abs(least) < SMALL * unit
        gap = ATTAINED_GAP if reach > STRETCHED and not start.values else CLOSED
        if least == -inf or (self.is_near(least, gap) and not blurred):
            return None
        return _warm_start(face, optimum, narrow=max(abs(least), 1) < SMALL * unit)

    def by_bisection(self, level: Level, start: WarmStart) -> WarmStart | None:
        (((unknown,), sign),) = self.problem.cost.terms.items()

        def at_cost(cost: fmpq) -> Reduced | None:
            self.fixed = {unknown: sign * cost}
            return self.program(level.at(self.fixed), start)

        def holds(cost: fmpq) -> bool:
            reduced = at_cost(cost)
            return reduced is not None and ConicForm.whitened(reduced).centre().value > -THIN_MARGIN

        best = self.problem.cost.at(self.best.values) if self.best else None
        bounds = (p for c in self.problem.claims for p in c.relation.entries if not c.vector)
        lines = (p for p in bounds if p.variables == {unknown} and p.degree == 1)
        ends = [-sign * p.constant / p.terms[unknown,] for p in lines]
        if (least := bisect(holds, sign, ends, best)) is None:
            return None
        self.feasible, self.unit = True, abs(least) or TARGET_GAP
        self.approach(least, costs.of_bisection(least, self.unit, at_cost), level, start)
        return None if least == -inf or self.is_near(least) else WarmStart()

    def program(self, level: Level, start: WarmStart) -> Reduced | None:
        self.posed, reduced = level.program(start)
        if reduced:
            constraints, unknowns = reduced.program.constraints, reduced.program.unknowns
            sides = [side for constraint in constraints for side in constraint.module.sides]
            blocks = f"{counted(len(sides), 'block')} of side up to {max(sides, default=0):,}"
            log.info(f"degree {self.degree}: {counted(len(unknowns), 'unknown')}, {blocks}")
        return reduced

    @property
    def degree(self) -> int:
        """Of the program at hand."""
        return max((part.attempt.degree for part in self.posed), default=2)

    def approach(
        self, least: float, candidates: Iterable[Candidate], level: Level, start: WarmStart
    ) -> None:
        """Prove the best of the candidates that can be."""
        for cost, program, tight, step in candidates if isfinite(least) else ():
            if approximate(cost) < self.cost and (reduced := program(cost)):
                self.accept(FeasibilitySearch(ConicForm.whitened(reduced)).solutions(tight))
            if self.is_near(least, ATTAINED_GAP) or self.cost <= (float(cost) if step else least):
                break
        # An estimate that a proof beats is wrong, and one that a proof meets is likely right.
        doubted = least < self.cost and not self.is_near(self.estimate)
        # A look in plain monomials is the least accurate, and a sparse one leaves values out.
        believed = (least < self.estimate or not start.plain) and not level.sparse
        if least == -inf or (believed and (doubted or self.is_near(least))):
            self.estimate = min(least, self.cost)
            self.report(Estimate(self.estimate))

    def accept(self, solutions: Iterator[SOSSolution]) -> bool:
        """Offer the first whose claims can all be proved."""
        for solution in solutions:
            values = {**self.fixed, **(solution.values or {})}
            steps = map(partial(self.step, values), self.posed, solution.terms)
            if len(proved := list(takewhile(bool, steps))) == len(self.posed):
                names = [f"claim {k + 1}" for k in range(len(proved))] if proved[1:] else ["claim"]
                content = dict(zip(names, filter(None, proved), strict=True))
                self.offer(Proof(Certificate(content), values=values))
                return True
        return False

    def step(
        self, values: Mapping[str, fmpq], posed: Posed, terms: tuple[Term, ...] | None
    ) -> Step | None:
        relation, given = posed.claim.stated(values), posed.claim.given
        if terms is None:  # it was sampled
            found = decide(relation, list(map(Assume, given)), self.options.degree)
            return None if isinstance(found, dict) else found
        terms = inlined(terms, posed.attempt.facts)
        if not posed.power:
            return Identity(relation, terms)
        return deductions.divided(
            relation, terms, posed.axes, posed.power, lambda g: self.prove(relation, [*given, g])
        )

    def prove(
        self, claim: Relation, given: Sequence[Hypothesis], degree: int | None = None
    ) -> Step | None:
        """By the ordinary search, which may take a part of the time that is left."""
        deadline = Deadline(max(0, self.deadline.left()) / 10)
        found = ProofSearch(claim, given, Options(degree), deadline).run()
        if isinstance(found, Proof) and isinstance(steps := found.certificate.content, Mapping):
            return steps["claim"]
        return None

    def offer(self, proof: Proof) -> None:
        if (cost := approximate(self.problem.cost.at(proof.values))) >= self.cost:
            return
        self.best, self.cost = proof, cost
        self.report(proof)
        if cost < self.estimate and self.problem.cost.degree:
            self.report(Estimate(cost))
        self.estimate = min(self.estimate, cost)
        for given in dict.fromkeys(c.hypotheses(proof.values) for c in self.problem.claims):
            if not given or CounterexampleSearch(CONTRADICTION, given, wanted=False).is_feasible():
                continue
            if step := self.prove(CONTRADICTION, given, self.degree):
                self.report(replace(proof, refutation=Certificate({"claim": step})))
                return

    def is_near(self, least: float, gap: float = CLOSED) -> bool:
        """Whether the best proved cost is about this one."""
        size = max(abs(self.cost), SMALL * self.unit)
        return self.best is not None and abs(self.cost - least) <= gap * size

    def give_up(self) -> Unknown:
        degree = self.options.degree
        if self.estimate == -inf:
            reason = (
                f"the objective is unbounded: {UNCHECKED}. A constraint may be missing, or "
                "hypotheses may contradict each other"
            )
        elif self.best:
            reason = "no values nearer the estimate could be proved"
        elif self.feasible:
            reason = (
                "the solver saw values that nearly work, but found no rational ones with a proof. "
                "They may be irrational, or exist only in the limit; give the claims some slack"
            )
        elif self.scheduler.refusal and not self.tried:
            return Unknown(Cause.TOO_LARGE, str(self.scheduler.refusal))
        elif self.stalled or not self.tried:
            reason = "the solver stalled; rescaling the variables may help"
        elif degree is None or self.options.is_sparse:
            reach = "" if self.complete and degree is None else " at every degree tried"
            reason = f"the program is infeasible{reach}: {UNCHECKED}"
        else:
            reason = f"the program is infeasible with proofs of degree {degree}: {UNCHECKED}"
            return Unknown(
                Cause.NO_PROOF_OF_DEGREE, f"{reason}. Try a higher degree, or leave it unset"
            )
        return Unknown(Cause.NOT_FOUND, reason)


def _least(form: ConicForm, optimum: Iterate) -> float:
    return approximate(form.cost_at(optimum.value)) if isfinite(optimum.value) else optimum.value


def _warm_start(form: ConicForm, at: Iterate, narrow: bool = False) -> WarmStart:
    """Centre each variable whose moments lie clearly off the origin. If `narrow`, fit them all."""
    if not np.isfinite([*at.point, *at.moments]).all():
        return WarmStart()
    point = (fmpq(round(x * 1e9), 10**9) for x in at.point.tolist())
    values = form.values_at(dict(zip(form.unknowns, point, strict=True)))
    centres, radii = {}, {}
    for k, (c, moments) in enumerate(
        zip(form.program.constraints, form.moments(at, True), strict=True)
    ):
        names = c.basis.caps.keys() - square_rules(c.relations).keys()
        centres[k] = {x: centre for x, centre in c.scaling.centre.items() if x in names}
        if moments and narrow:
            scaling = refitted(c.scaling, moments, names)
            centres[k] = {x: centre for x, centre in scaling.centre.items() if x in names}
            radii[k] = {x: scaling.scale.get(x, fmpq(1)) for x in names}
            continue
        held = moments or {}
        for x in names:
            mean, square = held.get((x,), 0), held.get((x, x), inf)
            if abs(mean) > 0.1 and square < 1.25 * mean**2:
                step = decimal(f"{mean * approximate(c.scaling.scale.get(x, fmpq(1))):.1e}")
                centres[k][x] = centres[k].get(x, 0) + step
    return WarmStart(form.reduced.invert(SOSSolution(values)).values or {}, centres, radii)
