"""The search for the unknowns of a program. It runs in the worker."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from math import inf, isfinite

from flint import fmpq

from sosproof import worker
from sosproof.algebra import CONTRADICTION
from sosproof.errors import TooLarge
from sosproof.kernel import Certificate
from sosproof.programs import costs
from sosproof.programs.bisection import LEAST, bisect
from sosproof.programs.choosing import THIN, choose, interiors
from sosproof.programs.costs import ATTAINED, SMALL, Candidate
from sosproof.programs.family import Family
from sosproof.programs.findings import Estimate, Finding, Found
from sosproof.programs.joint import Joint
from sosproof.programs.parts import Guess, Rules, is_complete, proved
from sosproof.programs.problem import Problem
from sosproof.prover.findings import GaveUp
from sosproof.prover.results import Cause
from sosproof.prover.terrain import Terrain
from sosproof.sdp import Status

LEVELS, REFINEMENTS = 5, 7
CLOSED = 2e-5  # a gap, relative to the cost
BLURRED, HUGE = 1e-6, 1e8  # a cost, relative to the unit that the solver measures it in
STRETCHED, FAR = 1e2, 1e4  # a solver's point that is badly scaled, or on its way to infinity
# A higher level may cost about as much as one block of this side: while there are no values,
# after a level that brought better ones, and after one that did not.
AFFORDABLE_SIDES = (120, 45, 15)

UNCHECKED = "so the solver says, but this was not checked exactly"

# It returns None once its level is settled, and otherwise where to look from next.
Look = Generator[Finding, None, Guess | None]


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
            before, side = self.best, AFFORDABLE_SIDES[1 + self.idle if self.best else 0]
            try:
                yield from self.at_level(Rules(self.degree, level, side if level else inf))
            except TooLarge:
                if not level:
                    raise
                break
            self.idle = self.idle + 1 if self.best and self.best is before else 0
            satisfied = self.best and not self.problem.cost
            if satisfied or self.idle == 2 or self.estimate == -inf:
                break
        if self.best is None or self.estimate == -inf or not self.is_near(self.estimate):
            yield self.give_up(complete)
        elif self.problem.cost and self.cost and abs(self.cost) < BLURRED * self.unit:
            yield GaveUp(Cause.NOT_FOUND, "the objective is too small for the solver to see well")
        elif self.runaway:
            yield GaveUp(Cause.NOT_FOUND, "they are so large that the objective may be unbounded")

    def at_level(self, rules: Rules) -> Iterator[Finding]:
        """While the trouble may be numerical, look again from where the last look ended."""
        look = self.by_bisection if self.problem.bisected else self.directly
        closer = rules
        for _ in range(REFINEMENTS):
            if (guess := (yield from look(closer))) is None:
                return
            if not guess.values:
                break
            closer = replace(rules, guess=guess)
        yield from look(replace(rules, plain=True))

    def directly(self, rules: Rules) -> Look:
        if (joint := self.joint(rules, {})) is None:
            return None
        family, before, guess = joint.family, self.best, None
        fresh = family.cost.degree and not (rules.guess.values or rules.plain)
        if fresh and self.best and self.is_near(joint.optimum.value):  # as at most levels
            return None
        # Samples show no faces, so there a solved program needs no look at its margin.
        solved = family.is_sampled and family.cost.degree and joint.optimum.status is Status.SOLVED
        for face in [joint] if solved else islice(interiors(joint), 2):
            self.feasible = True
            if (latest := (yield from self.on_face(face, rules))) is None:
                return None
            guess = guess or latest
        self.stalled = guess is None and joint.centre.status is Status.STALLED
        if guess and self.best and self.best is not before and family.is_univariate:
            return replace(guess, values=self.best.values, proved=True)
        return Guess() if self.stalled else guess

    def on_face(self, face: Joint, rules: Rules) -> Look:
        if not face.family.cost.degree:
            yield from self.offer(found := choose(face))
            return None if found else face.guess(face.centre)
        optimum, closer = face.optimum, not 0 < self.unit <= 10 * face.cost_unit
        self.unit, reach = face.cost_unit, abs(optimum.point).max(initial=0)
        self.runaway |= optimum.value < -HUGE * self.unit
        yield from self.approach(optimum.value, costs.of_optimum(face), rules)
        # A cost far below its unit has few true digits, unless a closer look finds no more.
        blurred = closer and reach < FAR and abs(optimum.value) < SMALL * self.unit
        gap = ATTAINED if reach > STRETCHED and not rules.guess.values else CLOSED
        settled = optimum.value == -inf or (self.is_near(optimum.value, gap) and not blurred)
        return None if settled else face.guess(optimum)

    def by_bisection(self, rules: Rules) -> Look:
        (((unknown,), sign),) = self.problem.cost.terms.items()

        def family(cost: fmpq) -> Family | None:
            return Family.of(self.problem, rules, {unknown: sign * cost})

        def holds(cost: fmpq) -> bool:
            joint = self.joint(rules, {unknown: sign * cost})
            return joint is not None and joint.margin > -THIN

        start = self.problem.cost.at(self.best.values) if self.best else None
        bounds = (c.relation.polynomial for c in self.problem.claims)
        lines = (p for p in bounds if p.variables == {unknown} and p.degree == 1)
        ends = [-sign * p.constant / p.terms[unknown,] for p in lines]
        if (least := bisect(holds, sign, ends, start)) is None:
            return None
        self.feasible, self.unit = True, max(abs(least), float(LEAST))
        yield from self.approach(least, costs.of_bisection(least, self.unit, family), rules)
        return None if least == -inf or self.is_near(least) else Guess()

    def joint(self, rules: Rules, fixed: dict[str, fmpq]) -> Joint | None:
        """None if the coefficients alone rule out any values."""
        if (family := Family.of(self.problem, rules, fixed)) is None:
            return None
        sides = [side for part in family.parts for side in part.program.sides]
        rules.require_room(sides)
        self.reached = family.degree
        blocks = f"{len(sides):,} blocks of side up to {max(sides, default=0):,}"
        worker.tell(f"degree {family.degree}: {len(family.free):,} unknowns, {blocks}")
        return Joint.whitened(family)

    def approach(
        self, least: float, candidates: Iterable[Candidate], rules: Rules
    ) -> Iterator[Finding]:
        """Prove the best of the candidates that can be."""
        for cost, family, tight, step in candidates if isfinite(least) else ():
            if float(cost) < self.cost and (at := family(cost)):
                yield from self.offer(choose(Joint.whitened(at), tight))
            if self.is_near(least, ATTAINED) or self.cost <= (float(cost) if step else least):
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
            if Terrain.of_hypotheses(given).is_feasible():
                continue
            if step := proved(CONTRADICTION, given, self.reached):
                yield replace(found, refutation=Certificate({"claim": step}))
                return

    def is_near(self, least: float, gap: float = CLOSED) -> bool:
        """Whether the best proved cost is about this one."""
        size = max(abs(self.cost), SMALL * self.unit)
        return self.best is not None and abs(self.cost - least) <= gap * size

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
