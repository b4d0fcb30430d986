"""The search for the unknowns of a program. It runs in the worker."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from math import floor, inf, isfinite, log10

from flint import fmpq

from sosproof import worker
from sosproof.algebra import CONTRADICTION
from sosproof.algebra.numbers import binary
from sosproof.errors import TooLarge
from sosproof.kernel import Certificate
from sosproof.programs.api import Estimate, Found
from sosproof.programs.bisection import bisect
from sosproof.programs.choosing import THIN, choose, interiors, near
from sosproof.programs.family import Family
from sosproof.programs.joint import Joint
from sosproof.programs.parts import Rules, is_complete, proved
from sosproof.programs.problem import Problem
from sosproof.prover.deductions import ONE
from sosproof.prover.findings import GaveUp
from sosproof.prover.results import Cause
from sosproof.prover.terrain import Terrain
from sosproof.sdp import Status

LEVELS = 5
# Gaps, relative to the cost, or to its coefficients if it is small.
STEPS_BACK = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1)
CLOSED = 3e-5
QUICK_SIDE = 30  # once there are values, a larger program is tried only if the last one helped

Finding = Found | Estimate | GaveUp


def search(problem: Problem, degree: int | None) -> Iterator[Finding]:
    """Yields better and better values, so that a time limit loses only the last."""
    try:
        yield from _Search(problem, degree).run()
    except TooLarge as error:
        yield GaveUp(Cause.TOO_LARGE, str(error))


class _Search:
    def __init__(self, problem: Problem, degree: int | None) -> None:
        self.problem, self.degree = problem, degree
        self.best: Found | None = None
        self.estimate = inf  # the least cost that the solver saw
        self.unit = 1.0  # a cost below this counts as small
        self.feasible = False  # whether the solver saw any values
        self.reached = 0  # the highest degree tried
        self.idle = 0  # the levels in a row that brought nothing

    def run(self) -> Iterator[Finding]:
        complete = all(map(is_complete, self.problem.claims))
        for level in range(1 if complete or self.degree is not None else LEVELS):
            before = self.best
            for fit in (True, False)[: 1 + any(c.given for c in self.problem.claims)]:
                if not (yield from self.attempt(Rules(self.degree, level, fit))):
                    break
            if self.estimate == -inf or (self.best and not self.problem.cost.degree):
                break
            self.idle = self.idle + 1 if self.best and self.best is before else 0
            if self.idle == 2:
                break
        if not self.best or self.gap(self.estimate) > CLOSED:
            yield self.give_up(complete)

    def attempt(self, rules: Rules) -> Generator[Finding, None, bool]:
        """True if the trouble may be numerical, so that another frame could help."""
        if self.problem.bisected:
            return (yield from self.by_bisection(rules, self.problem.bisected))
        if (family := Family.of(self.problem, rules, {})) is None:
            return False
        if self.is_too_dear(family, rules):
            return False
        self.tell(family)
        joint = Joint(family)
        if not family.cost.degree:
            self.feasible |= next(interiors(joint), None) is not None
            yield from self.offer(choose(family))
            return not self.best and self.feasible
        if self.best:  # most levels bring nothing, which one solve can tell
            status, least = joint.optimum()
            if status is Status.SOLVED and self.gap(least) < CLOSED:
                return False
        for face in islice(interiors(joint), 2):
            self.feasible = True
            status, least = face.optimum()
            self.unit = face.cost_unit
            if status is Status.UNBOUNDED:
                least = -inf
            elif not isfinite(least):
                continue
            yield from self.approach(least, partial(_at_cost, face.family))
            if least == -inf or self.gap(least) < CLOSED:
                return False
        return self.feasible

    def by_bisection(self, rules: Rules, unknown: str) -> Generator[Finding, None, bool]:
        cost = self.problem.cost

        def family(value: fmpq) -> Family | None:
            fixed = (value - cost.constant) / cost.terms[unknown,]
            return Family.of(self.problem, rules, {unknown: fixed})

        def holds(value: fmpq) -> bool:
            return (at := family(value)) is not None and Joint(at).centre.margin > -THIN

        start = self.best and cost.at(self.best.values)
        if first := family(cost.constant + cost.terms[unknown,] if start is None else start):
            if self.is_too_dear(first, rules):
                return False
            self.tell(first)
        slope = cost.terms[unknown,]
        if (least := bisect(holds, cost.constant, slope, start)) is None:
            return False
        self.feasible, self.unit = True, abs(least - float(cost.constant)) or float(abs(slope))
        yield from self.approach(least, lambda value: choose(family(value)))
        return least > -inf and self.gap(least) > CLOSED

    def approach(self, least: float, at: Callable[[fmpq], Found | None]) -> Iterator[Finding]:
        """Try the optimum itself if it looks like a simple number, and then step back from it."""
        if self.gap(least) < CLOSED:
            return
        if least == -inf:
            self.estimate = least
            yield Estimate(least)
            return
        for value in _costs(least, max(abs(least), self.unit)):
            if self.best and value >= self.problem.cost.at(self.best.values):
                break
            if found := at(value):
                yield from self.offer(found)
                break
        # An estimate that no proof comes near is less to be believed than one that is met.
        if self.gap(least) < CLOSED or not abs(self.gap(self.estimate)) < CLOSED:
            self.estimate = least
            yield Estimate(least)

    def offer(self, found: Found | None) -> Iterator[Found]:
        if found is None:
            return
        self.best = found
        yield found
        for given in dict.fromkeys(c.given for c in self.problem.fixed(found.values).claims):
            if Terrain(CONTRADICTION, -ONE, given, quiet=True).is_feasible():
                continue
            if step := proved(CONTRADICTION, given, self.reached):
                yield replace(found, refutation=Certificate({"claim": step}))
                return

    def gap(self, least: float) -> float:
        """How far the best proved cost lies above a value."""
        if not self.best or least == -inf:
            return inf
        cost = float(self.problem.cost.at(self.best.values))
        return (cost - least) / max(abs(cost), self.unit)

    def is_too_dear(self, family: Family, rules: Rules) -> bool:
        work = sum(side**4 for part in family.parts for side in part.program.sides)
        side = QUICK_SIDE // 2 if self.idle else QUICK_SIDE * 3 // 2
        return bool(self.best) and rules.level > 0 and work > side**4

    def tell(self, family: Family) -> None:
        programs = [part.program for part in family.parts]
        self.reached = max(program.degree for program in programs)
        side = max((side for program in programs for side in program.sides), default=0)
        worker.tell(f"degree {self.reached}: {len(family.free):,} unknowns, largest block {side:,}")

    def give_up(self, complete: bool) -> GaveUp:
        if self.estimate == -inf:
            return GaveUp(
                Cause.NOT_FOUND,
                "the objective is unbounded: so the solver says, but this was not checked "
                "exactly. A constraint may be missing, or hypotheses may contradict each other",
            )
        if self.best:
            return GaveUp(Cause.NOT_FOUND, "no values nearer the estimate could be proved")
        if self.feasible:
            return GaveUp(
                Cause.NOT_FOUND,
                "the solver saw values that nearly work, but found no rational ones with a proof. "
                "They may be irrational, or exist only in the limit; give the claims some slack",
            )
        unchecked = "so the solver says, but this was not checked exactly"
        if self.degree is not None:
            reason = f"the program is infeasible with proofs of degree {self.degree}: {unchecked}"
            return GaveUp(
                Cause.NO_PROOF_OF_DEGREE, f"{reason}. Try a higher degree, or leave it unset"
            )
        reach = "" if complete else " at every degree tried"
        return GaveUp(Cause.NOT_FOUND, f"the program is infeasible{reach}: {unchecked}")


def _at_cost(family: Family, value: fmpq) -> Found | None:
    return choose(family.where(family.cost - value))


def _costs(least: float, size: float) -> Iterator[fmpq]:
    """Costs to ask for, best first. Any number is near some fraction, so few digits must do."""
    ten = fmpq(10) ** floor(log10(size))
    simple = [
        value
        for tolerance in (1e-9, 1e-7, 1e-5)
        for unit in (ten, fmpq(1))
        for value in [near(least / float(unit), tolerance * size / float(unit)) * unit]
        if int((value / unit).q) ** 2 * tolerance * size / float(unit) < 0.02
    ]
    yield from dict.fromkeys(simple)
    for gap in STEPS_BACK:
        step = fmpq(10) ** floor(log10(gap * size))
        yield (binary(least + gap * size / 2) / step).ceil() * step
