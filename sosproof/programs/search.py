"""The search for the unknowns of a program. It runs in the worker."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from math import floor, inf, isfinite, log10
from typing import NamedTuple

from flint import fmpq

from sosproof import worker
from sosproof.algebra import CONTRADICTION
from sosproof.algebra.numbers import binary
from sosproof.errors import TooLarge
from sosproof.kernel import Certificate
from sosproof.programs.bisection import LEAST, bisect
from sosproof.programs.choosing import THIN, choose, interiors
from sosproof.programs.family import Family
from sosproof.programs.findings import Estimate, Finding, Found
from sosproof.programs.joint import Joint
from sosproof.programs.linear import near
from sosproof.programs.parts import Guess, Rules, is_complete, proved
from sosproof.programs.problem import Problem
from sosproof.prover.findings import GaveUp
from sosproof.prover.results import Cause
from sosproof.prover.terms import ONE
from sosproof.prover.terrain import Terrain
from sosproof.sdp import Status

LEVELS, REFINEMENTS = 5, 7
ATTAINED, CLOSED = 2e-7, 2e-5  # gaps, relative to the cost
BLURRED, SMALL, HUGE = (
    1e-6,
    1e-2,
    1e8,
)  # a cost, relative to the unit that the solver measures it in
# Once there are values, a higher level may have about one block of this side. The second holds
# if the last level brought nothing.
AFFORDABLE_SIDES = (45, 15)
FEW = 3  # unknowns: with more, a tight point is not found without a face
FAR = 1e4  # a solver's point that is on its way to infinity
# Up to here, the face of the optimum is cheap to look for, and its cost is a readable number.
EXACT_SIDE, EXACT_BITS = 20, 128

UNCHECKED = "so the solver says, but this was not checked exactly"


class Candidate(NamedTuple):
    cost: fmpq
    family: Callable[[fmpq], Family | None]  # of the values that have that cost
    tight: bool  # whether it is worth going on if they have no margin


def search(problem: Problem, degree: int | None) -> Iterator[Finding]:
    """Yields better and better values, so that a time limit loses only the last."""
    try:
        yield from _Search(problem, degree).run()
    except TooLarge as error:
        yield GaveUp(Cause.TOO_LARGE, str(error))
    except OverflowError:
        yield GaveUp(Cause.TOO_LARGE, "the program holds numbers beyond the range of floats")


class _Search:
    def __init__(self, problem: Problem, degree: int | None) -> None:
        self.problem, self.degree = problem, degree
        self.best: Found | None = None
        self.cost = inf  # of the best values
        self.estimate = inf  # the least cost that the solver saw
        self.unit = 0.0  # of the cost, in the last solve
        self.feasible = False  # whether the solver saw any values
        self.stalled = False  # whether it broke down on the last program
        self.runaway = False  # whether it saw a cost that may as well be −∞
        self.reached = 0  # the degree of the last attempt
        self.idle = 0  # the levels in a row that brought nothing

    def run(self) -> Iterator[Finding]:
        complete = all(map(is_complete, self.problem.claims))
        for level in range(1 if complete or self.degree is not None else LEVELS):
            before = self.best
            yield from self.at_level(Rules(self.degree, level))
            self.idle = self.idle + 1 if self.best and self.best is before else 0
            satisfied = self.best and not self.problem.cost
            if satisfied or self.idle == 2 or self.estimate == -inf:
                break
        if self.best is None or self.estimate == -inf or not self.is_near(self.estimate):
            yield self.give_up(complete)
        elif self.problem.cost and self.cost and abs(self.cost) < BLURRED * self.unit:
            yield GaveUp(
                Cause.NOT_FOUND, "the objective is too small for the solver to see it well"
            )
        elif self.runaway:
            yield GaveUp(Cause.NOT_FOUND, "they are so large that the objective may be unbounded")

    def at_level(self, rules: Rules) -> Iterator[Finding]:
        """While the trouble may be numerical, look again from where the last look ended."""
        attempt = self.by_bisection if self.problem.bisected else self.directly
        closer = rules
        for _ in range(REFINEMENTS):
            if (guess := (yield from attempt(closer))) is None:
                return
            if not guess.values:
                break
            closer = replace(rules, guess=guess)
        yield from attempt(replace(rules, plain=True))

    def directly(self, rules: Rules) -> Generator[Finding, None, Guess | None]:
        """None if this level is settled."""
        family = Family.of(self.problem, rules, {})
        if family is None or not self.admits(family, rules):
            return None
        joint = Joint.whitened(family)
        fresh = not (rules.guess.values or rules.plain) and family.cost.degree
        if fresh and self.best and self.is_near(joint.optimum.value):  # as at most levels
            return None
        # Samples show no faces, so there a solved program needs no look at its margin.
        solved = family.is_sampled and family.cost.degree and joint.optimum.status is Status.SOLVED
        faces = [joint] if solved else islice(interiors(joint), 2)
        stalled = not solved and joint.centre.status is Status.STALLED
        guess, before = None, self.best
        for face in faces:
            self.feasible = True
            if not face.family.cost.degree:
                yield from self.offer(found := choose(face))
                if found:
                    return None
                guess = guess or face.guess(face.centre) or Guess()
                continue
            optimum, closer = face.optimum, not 0 < self.unit <= 10 * face.cost_unit
            self.unit, reach = face.cost_unit, abs(optimum.point).max(initial=0)
            self.runaway |= optimum.value < -HUGE * self.unit
            yield from self.approach(optimum.value, self.candidates(face), rules)
            # A cost far below its unit has few true digits, unless a closer look finds no more.
            blurred = closer and reach < FAR and abs(optimum.value) < SMALL * self.unit
            gap = ATTAINED if reach > 1 / SMALL and not rules.guess.values else CLOSED
            if optimum.value == -inf or (self.is_near(optimum.value, gap) and not blurred):
                return None
            guess = guess or face.guess(optimum) or Guess()
        if guess and self.best and self.best is not before:
            return (
                replace(guess, values=self.best.values, proved=True)
                if family.is_univariate
                else guess
            )
        self.stalled = stalled and guess is None
        return Guess() if self.stalled else guess

    def candidates(self, joint: Joint) -> Iterator[Candidate]:
        least, at, sampled = joint.optimum.value, joint.at_cost, joint.family.is_sampled
        if not sampled or len(joint.unknowns) <= FEW:
            yield from (Candidate(cost, at, True) for cost in _simple(least, self.unit))
        small = max(joint.sides, default=0) <= EXACT_SIDE
        for face in islice(joint.faces(joint.optimum), 2) if small else ():
            cost = face.cost.constant
            simple = not face.cost.degree and cost.height_bits() <= EXACT_BITS
            if simple and abs(float(cost) - least) <= ATTAINED * max(abs(least), self.unit):
                yield Candidate(cost, {cost: face}.get, True)
        # Samples lose digits as the degree grows, and a step within their noise is wasted.
        skipped = min(2, self.reached // 50) if sampled else 0
        for cost in islice(_steps_back(least, self.unit), skipped, None):
            yield Candidate(cost, at, not sampled and joint.margin <= THIN)
            if self.cost <= float(cost) or (sampled and joint.margin <= THIN):
                return

    def by_bisection(self, rules: Rules) -> Generator[Finding, None, Guess | None]:
        (((unknown,), sign),) = self.problem.cost.terms.items()

        def family(cost: fmpq) -> Family | None:
            return Family.of(self.problem, rules, {unknown: sign * cost})

        def holds(cost: fmpq) -> bool:
            at = family(cost)
            return at is not None and self.admits(at, rules) and Joint.whitened(at).margin > -THIN

        start = self.problem.cost.at(self.best.values) if self.best else None
        bounds = (c.relation.polynomial for c in self.problem.claims)
        lines = (p for p in bounds if p.variables == {unknown} and p.degree == 1)
        ends = [-sign * p.constant / p.terms[unknown,] for p in lines]
        if (least := bisect(holds, sign, ends, start)) is None:
            return None
        self.feasible, self.unit = True, max(abs(least), float(LEAST))
        costs = chain(_simple(least, self.unit), _steps_back(least, self.unit))
        yield from self.approach(least, (Candidate(cost, family, True) for cost in costs), rules)
        return None if least == -inf or self.is_near(least) else Guess()

    def approach(
        self, least: float, candidates: Iterable[Candidate], rules: Rules
    ) -> Iterator[Finding]:
        """Prove the best of the candidates that can be."""
        for cost, family, tight in candidates if isfinite(least) else ():
            if float(cost) < self.cost and (at := family(cost)):
                yield from self.offer(choose(Joint.whitened(at), tight))
            if self.is_near(least, ATTAINED) or self.cost < least:
                break
        # An estimate that a proof beats is wrong, and one that a proof meets is likely right.
        doubted = least < self.cost and not self.is_near(self.estimate)
        believed = least < self.estimate or not rules.plain  # a plain look is the least accurate
        if least == -inf or (believed and (doubted or self.is_near(least))):
            self.estimate = min(least, self.cost)
            yield Estimate(self.estimate)

    def offer(self, found: Found | None) -> Iterator[Finding]:
        if found is None or (cost := float(self.problem.cost.at(found.values))) >= self.cost:
            return
        self.best, self.cost = found, cost
        yield found
        if cost < self.estimate and self.problem.cost.degree:
            yield Estimate(cost)
        self.estimate = min(self.estimate, cost)
        for given in dict.fromkeys(c.given for c in self.problem.fixed(found.values).claims):
            if Terrain(CONTRADICTION, -ONE, given, quiet=True).is_feasible():
                continue
            if step := proved(CONTRADICTION, given, self.reached):
                yield replace(found, refutation=Certificate({"claim": step}))
                return

    def is_near(self, least: float, gap: float = CLOSED) -> bool:
        """Whether the best proved cost is about this one."""
        size = max(abs(self.cost), SMALL * self.unit)
        return self.best is not None and abs(self.cost - least) <= gap * size

    def admits(self, family: Family, rules: Rules) -> bool:
        """Whether a program is worth solving. If so, the caller hears of it."""
        sides = [side for part in family.parts for side in part.program.sides]
        if (
            self.best
            and rules.level
            and sum(n**4 for n in sides) > AFFORDABLE_SIDES[self.idle] ** 4
        ):
            return False
        self.reached = max(part.program.degree for part in family.parts)
        blocks = f"{len(sides):,} blocks of side up to {max(sides, default=0):,}"
        worker.tell(f"degree {self.reached}: {len(family.free):,} unknowns, {blocks}")
        return True

    def give_up(self, complete: bool) -> GaveUp:
        if self.estimate == -inf:
            return GaveUp(
                Cause.NOT_FOUND,
                f"the objective is unbounded: {UNCHECKED}. A constraint may be missing, or "
                "hypotheses may contradict each other",
            )
        if self.best:
            return GaveUp(Cause.NOT_FOUND, "no values nearer the estimate could be proved")
        if self.feasible:
            return GaveUp(
                Cause.NOT_FOUND,
                "the solver saw values that nearly work, but found no rational ones with a proof. "
                "They may be irrational, or exist only in the limit; give the claims some slack",
            )
        if self.stalled:
            return GaveUp(Cause.NOT_FOUND, "the solver stalled; rescaling the variables may help")
        if self.degree is None:
            reach = "" if complete else " at every degree tried"
            return GaveUp(Cause.NOT_FOUND, f"the program is infeasible{reach}: {UNCHECKED}")
        return GaveUp(
            Cause.NO_PROOF_OF_DEGREE,
            f"the program is infeasible with proofs of degree {self.degree}: {UNCHECKED}. Try a "
            "higher degree, or leave it unset",
        )


def _simple(least: float, unit: float) -> Iterator[fmpq]:
    """What the optimum may be exactly. Any number is near some fraction, so it must be simple."""
    size, seen = max(abs(least), unit), set()
    for tolerance in (1e-9, 1e-7, 1e-5):
        for scale in (fmpq(10) ** floor(log10(size)), fmpq(1)):
            error = tolerance * size / float(scale)
            value = near(least / float(scale), error)
            if int(value.q) ** 2 * error < 0.02 and value * scale not in seen:
                seen.add(value * scale)
                yield value * scale


def _steps_back(least: float, unit: float) -> Iterator[fmpq]:
    """Short decimals, further and further above the optimum."""
    first = floor(log10(max(abs(least), SMALL * unit))) - 7
    for step in (fmpq(10) ** k for k in range(first, first + 10)):
        yield (binary(least) / step + fmpq(1, 2)).ceil() * step
