"""The search for a proof or a counterexample of a statement with symbols, in the worker."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import isfinite
from typing import SupportsFloat

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Hypothesis, Relation, Sign, total, variable
from sosproof.core.algebra.numbers import binary
from sosproof.core.kernel import Identity, Step
from sosproof.core.syntax.lowering import Statement, definitions, lowered
from sosproof.errors import TooLarge
from sosproof.exact.facts import Fact
from sosproof.exact.terms import times
from sosproof.local.algebraic import algebraic_points
from sosproof.local.multistart import MultistartMinimizer
from sosproof.local.points import ROUGH, rational_points
from sosproof.search.findings import Cause, Finding, Point, Unknown
from sosproof.search.formulas import integers
from sosproof.search.formulas.elimination import LOWERED_SHARE, Elimination
from sosproof.search.formulas.goals import Goals
from sosproof.search.formulas.points import ONLY_THE_CIRCLE, own_coordinates
from sosproof.search.formulas.sums import SumOfRoots
from sosproof.search.formulas.table import SymbolTable
from sosproof.search.options import Options
from sosproof.search.proving import FIRST_BUDGET, ProofSearch
from sosproof.sos.scaling import IDENTITY, balanced, fitted
from sosproof.worker import Deadline

FEW_SAMPLES, MANY_SAMPLES, MINIMA, MAX_CUTS = 12, 300, 6, 30


def prove(
    statement: Statement, given: Sequence[Hypothesis], options: Options, until: Deadline
) -> Finding:
    """The statement has one claim. `given` are its lowered hypotheses, and those of a case."""
    return FormulaSearch(statement, given, options, until).settled()


class FormulaSearch(ProofSearch):
    """Its `sides` are those of the lowered claim. They serve local search, and a fixed degree."""

    def __init__(
        self,
        statement: Statement,
        given: Sequence[Hypothesis],
        options: Options,
        deadline: Deadline,
    ) -> None:
        super().__init__(lowered(statement.claims[0]), given, options, deadline)
        self.statement, self.plain = statement, statement.polynomial_given
        self.whole = frozenset(statement.integers)
        self.goals = Goals(options, deadline, self.whole)
        self.elimination = Elimination(SymbolTable(statement.symbols), self.goals)
        self.sum = SumOfRoots(statement, self.elimination, self.minima)
        self.refusal: TooLarge | None = None
        self.is_feasible = False  # whether a point was seen where the hypotheses hold
        self.point = self.among_samples(FEW_SAMPLES)
        self.is_explored = False
        self.seen = 0  # of the points where goals failed

    def prove(self, budget: float) -> Step | None:
        if self.options.degree is not None:  # only a Putinar proof will do, so nothing is cleared
            return self.with_cuts(budget)
        self.goals.budget, self.goals.waiting = budget, 0
        step = self.eliminated(self.claim)
        if step or not self.statement.symbols:
            return step
        if budget == FIRST_BUDGET or not self.goals.waiting or self.goals.is_patient():
            return self.as_lowered(budget)
        return None

    def with_cuts(self, budget: float) -> Step | None:
        """A counterexample that is not whole is cut off by a further hypothesis."""
        forms = integers.forms_in([self.claim.polynomial], self.whole)
        forms += map(variable, self.statement.integers)
        while not (step := super().prove(budget)) and not self.counterexample():
            point = super().counterexample()
            cut = point and integers.fractional(forms, point.values)
            if not cut or len(self.given) > len(self.statement.hypotheses) + MAX_CUTS:
                break
            self.given = [*self.given, integers.gap(*cut)]
            self.facts.append(Fact.assumed(self.given[-1]))
            del self.sides
        return step

    def refutation(self, budget: float | None) -> Step | None:
        if self.is_feasible:
            return None
        if self.options.degree is not None or self.claim == CONTRADICTION:
            return super().refutation(budget)
        step = self.eliminated(CONTRADICTION) if self.whole or self.refuter else None
        return step or super().refutation(budget)

    def is_exhausted(self) -> bool:
        if self.options.degree is None:
            return not self.goals.waiting
        return bool(super().counterexample()) or super().is_exhausted()

    def eliminated(self, claim: Relation) -> Step | None:
        defining = set(definitions(self.statement.symbols))
        try:
            facts = self.elimination.prepared(
                Fact.assumed(g) for g in self.given if g not in defining
            )
            if claim.sign is not Sign.ZERO:
                step = self.elimination.prove(claim, facts)
                is_sum = claim is self.claim and self.sum.applies
                return step or (self.sum.prove(facts) if is_sum else None)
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
        if self.claim.sign is not Sign.ZERO:
            return self.goals.prove(self.claim, self.facts, LOWERED_SHARE)
        return self.in_ideal() if budget == FIRST_BUDGET else None

    # Counterexamples. The lowered problem's are none unless they are the statement's too.

    def counterexample(self) -> Point | None:
        fresh, self.seen = self.goals.points[self.seen :], len(self.goals.points)
        self.point = self.point or self.near(fresh)
        if self.options.degree is not None or self.is_explored:
            exact = (side.local.point for side in self.sides if side.local.point is not None)
            self.point = self.point or self.near(exact)
        return self.point

    def explore(self) -> None:
        """The lowered problem has no rational point where a root is irrational, but floats do."""
        self.is_explored = True
        self.point = self.counterexample() or self.near(self.low_points())
        self.point = self.point or self.among_samples(MANY_SAMPLES)

    def low_points(self) -> Iterator[Mapping[str, float]]:
        for side in self.sides:
            side.local.quick()
            minimizer = side.local.minimizer
            yield from map(
                minimizer.problem.named, minimizer.minima.T[minimizer.values < 1e-9][:MINIMA]
            )

    def irrational_point(self) -> Point | None:
        """In the statement's own variables, and failing that with values for its symbols too."""
        if self.goals.budget == FIRST_BUDGET:
            for point in self.low_points():
                own = {x: float(v) for x, v in own_coordinates(self.statement, point).items()}
                fixed = [variable(x) == round(own[x]) for x in self.whole]
                for found in algebraic_points(own, [*self.plain, *fixed]):
                    if self.statement.failing(found) is not None:
                        return found
        lowered = super().irrational_point()
        return lowered if lowered and self.statement.failing(lowered) is not None else None

    def deep_point(self) -> None:
        return None

    def minima(self) -> list[Mapping[str, float]]:
        (side,) = self.sides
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
            fixed = [variable(x) == round(start[x]) for x in self.whole]
            nearby = rational_points(start, [*self.plain, *fixed], IDENTITY, tolerances)
            is_exact = all(isinstance(v, fmpq) for v in own.values())
            for exact in chain([start] if is_exact else [], nearby):
                if at := self.statement.evaluation(Point(exact)):
                    self.is_feasible = True
                    if at.truth(self.statement.claims[0]) is False:
                        return Point(exact)
        return None

    def give_up(self, deep_point: dict[str, float] | None) -> Unknown:
        if self.options.degree is not None and not (self.whole or super().counterexample()):
            return super().give_up(deep_point)
        if self.refusal:
            return Unknown(Cause.TOO_LARGE, str(self.refusal))
        reason = "found no proof, and no counterexample"
        if any(symbol.function == "cos" for symbol in self.statement.symbols):
            reason += f"; {ONLY_THE_CIRCLE}"
        return Unknown(Cause.NOT_FOUND, reason)
