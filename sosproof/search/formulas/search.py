"""The search for a proof or a counterexample of a statement with symbols, in the worker."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import isfinite
from typing import SupportsFloat

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Sign, total, variable
from sosproof.core.algebra.numbers import binary
from sosproof.core.kernel import Certificate, Identity, Step
from sosproof.core.syntax.lowering import Statement, definitions, lowered
from sosproof.errors import TooLarge
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ex_falso, times
from sosproof.local.multistart import MultistartMinimizer
from sosproof.local.points import ROUGH, rational_points
from sosproof.search.findings import Cause, Finding, Point, Proof, Unknown
from sosproof.search.formulas.elimination import LOWERED_SHARE, MAX_ROOTS, Elimination
from sosproof.search.formulas.goals import Goals
from sosproof.search.formulas.points import ONLY_THE_CIRCLE, own_coordinates
from sosproof.search.formulas.sums import SumOfRoots
from sosproof.search.formulas.table import SymbolTable
from sosproof.search.options import Options
from sosproof.search.proving import FIRST_BUDGET, ProofSearch
from sosproof.search.scheduler import budgets
from sosproof.sos.scaling import IDENTITY, balanced, fitted
from sosproof.worker import Deadline

FEW_SAMPLES, MANY_SAMPLES, MINIMA = 12, 300, 6


def prove(
    statement: Statement, given: Sequence[Hypothesis], options: Options, until: Deadline
) -> Finding:
    """The statement has one claim. `given` are its lowered hypotheses, and those of a case."""
    return FormulaSearch(statement, given, options, until).run()


class FormulaSearch:
    def __init__(
        self,
        statement: Statement,
        given: Sequence[Hypothesis],
        options: Options,
        deadline: Deadline,
    ) -> None:
        self.statement, self.given, self.options = statement, given, options
        self.claim = lowered(statement.claims[0])
        self.plain = statement.polynomial_given
        self.lowered = ProofSearch(self.claim, given, options, deadline)
        self.goals = Goals(options, deadline)
        self.elimination = Elimination(SymbolTable(statement.symbols), self.goals)
        self.sum = SumOfRoots(statement, self.elimination, self.minima)
        self.refusal: TooLarge | None = None

    def run(self) -> Finding:
        if point := self.among_samples(FEW_SAMPLES):
            return point
        if self.options.degree is not None:  # only a Putinar proof will do, so nothing is cleared
            found = self.lowered.run()
            if not isinstance(found, Point | Unknown):
                return found
            return self.thoroughly() or (found if isinstance(found, Unknown) else self.give_up())
        for budget in budgets(FIRST_BUDGET):
            self.goals.budget, self.goals.waiting = budget, 0
            step = self.eliminated()
            if not step and (
                budget == FIRST_BUDGET or not self.goals.waiting or self.goals.is_patient()
            ):
                step = self.as_lowered(budget)
            if not step and (point := self.near(self.goals.points) or self.near_minima()):
                return point
            if refutation := self.lowered.refutation(budget):
                step = step or ex_falso(self.claim, refutation)
                return Proof(Certificate({"claim": step}), Certificate({"claim": refutation}))
            if step:
                return Proof(Certificate({"claim": step}))
            if budget == FIRST_BUDGET and (point := self.thoroughly()):
                return point
            if not self.goals.waiting:
                break
        return self.give_up()

    def eliminated(self) -> Step | None:
        claim, defining = self.claim, set(definitions(self.statement.symbols))
        try:
            facts = self.elimination.prepared(
                Fact.assumed(g) for g in self.given if g not in defining
            )
            if self.sum.applies and len(self.sum.terms) > MAX_ROOTS + 1:
                if (step := self.sum.prove(facts)) or self.sum.current:
                    return step
                return self.elimination.prove(claim, facts, LOWERED_SHARE)
            if claim.sign is not Sign.ZERO:
                step = self.elimination.prove(claim, facts)
                return step or (self.sum.prove(facts) if self.sum.applies else None)
            above = self.elimination.prove(claim.polynomial >= 0, facts)
            below = above and self.elimination.prove(claim.polynomial <= 0, facts)
        except TooLarge as refusal:
            self.refusal = refusal
            return None
        if not (above and below):
            return None
        return Identity(claim, (times(1, above),), converse=(times(1, below),))

    def as_lowered(self, budget: float) -> Step | None:
        """With every definition as a hypothesis."""
        facts = list(map(Fact.assumed, self.given))
        if self.claim.sign is not Sign.ZERO:
            return self.goals.prove(self.claim, facts, LOWERED_SHARE)
        return self.lowered.in_ideal() if budget == FIRST_BUDGET else None

    def thoroughly(self) -> Point | None:
        for side in self.lowered.sides:
            side.local.quick()
        if point := self.near_minima():
            return point
        return self.among_samples(MANY_SAMPLES)

    def near_minima(self) -> Point | None:
        """The lowered problem has no rational point where a root is irrational, but floats do."""
        for side in self.lowered.sides:
            minimizer = side.local.minimizer
            low = minimizer.minima.T[minimizer.values < 1e-9][:MINIMA]
            exact = [side.local.point] if side.local.point is not None else []
            if point := self.near([*exact, *map(minimizer.problem.named, low)]):
                return point
        return None

    def minima(self) -> list[Mapping[str, float]]:
        (side,) = self.lowered.sides
        side.local.quick()
        lowest = map(side.local.minimizer.problem.named, side.local.minimizer.minima.T[:MINIMA])
        return [own_coordinates(self.statement, point) for point in lowest]

    def among_samples(self, count: int) -> Point | None:
        everything = total(map(variable, self.statement.variables))
        sampler = MultistartMinimizer(
            everything, self.plain, fitted(self.plain, balanced(self.plain))
        )
        samples = sampler.samples
        order = sampler.problem.measure(samples)[1].argsort(kind="stable")[:count]
        return self.near(map(sampler.problem.named, samples.T[order]), ROUGH[2:3])

    def near(
        self, points: Iterable[Mapping[str, SupportsFloat]], tolerances: Sequence[fmpq] = ROUGH
    ) -> Point | None:
        for point in points:
            own = own_coordinates(self.statement, point)
            if not all(isinstance(v, fmpq) or isfinite(v) for v in own.values()):
                continue
            start = {x: v if isinstance(v, fmpq) else binary(float(v)) for x, v in own.items()}
            nearby = rational_points(start, self.plain, IDENTITY, tolerances)
            is_exact = all(isinstance(v, fmpq) for v in own.values())
            for exact in chain([start] if is_exact else [], nearby):
                if self.statement.failing(exact) is not None:
                    return Point(exact)
        return None

    def give_up(self) -> Unknown:
        if self.refusal:
            return Unknown(Cause.TOO_LARGE, str(self.refusal))
        reason = "found no proof, and no counterexample"
        if any(symbol.function == "cos" for symbol in self.statement.symbols):
            reason += f"; {ONLY_THE_CIRCLE}"
        return Unknown(Cause.NOT_FOUND, reason)
