"""Proves a sum of several roots from the separations that samples propose."""

from collections.abc import Callable, Mapping
from itertools import islice

import numpy as np

from sosproof.core.algebra import Polynomial, Sign, total
from sosproof.core.kernel import Cases, Identity, Step
from sosproof.core.syntax.lowering import Statement, lowered
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ZERO, by_monomial, times
from sosproof.search.formulas.elimination import Elimination, Facts
from sosproof.search.formulas.points import own_coordinates
from sosproof.search.formulas.sampling import Sampler
from sosproof.search.formulas.separation import Separation, Separator

MAX_TERMS, MAX_VARIABLES, MAX_CUTS = 6, 5, 4
PER_UNKNOWN, SHARE = 4e-3, 2  # estimated seconds, and how many budgets they may add up to


class SumOfRoots:
    """It keeps to one separation for as long as that may yet be proved."""

    def __init__(
        self,
        statement: Statement,
        elimination: Elimination,
        minima: Callable[[], list[Mapping[str, float]]],
    ) -> None:
        self.statement, self.elimination, self.minima = statement, elimination, minima
        self.claim = lowered(statement.claims[0])
        radical = {
            str(symbol)
            for symbol in statement.symbols
            if any(s.function == "root" for s in (symbol, *symbol.argument.symbols))
        }
        parts = by_monomial(self.claim.polynomial, radical)
        self.terms = [c * Polynomial.monomial(m) for m, c in parts.items()]
        # A constant root makes the simplest unit, and then one that stands alone on its side.
        signs = [c.lead > 0 for c in parts.values()]
        alone = [m for m, sign in zip(parts, signs, strict=True) if signs.count(sign) == 1]
        constants = [(x,) for x in radical if not elimination.table.arguments[x].degree]
        self.by_unit = {}
        for unit in ((), *sorted(constants), *alone):
            # The term that is a multiple of the unit needs no claim of its own.
            terms = dict(zip(parts, self.terms, strict=True))
            own, *others = terms.pop(unit, ZERO), *terms.values()
            self.by_unit[Polynomial.monomial(unit)] = [*others[:-1], total([own, *others[-1:]])]
        self.separator: Separator | None = None
        self.current: Separation | None = None
        self.spent = 0.0  # estimated seconds, on linear programs
        self.tried = 0  # choices of monomials, each counted once for every cut

    @property
    def applies(self) -> bool:
        small = len(self.terms) <= MAX_TERMS and 0 < len(self.statement.variables) <= MAX_VARIABLES
        return small and len(self.terms) > 2 and self.claim.sign is Sign.NONNEGATIVE

    def prove(self, facts: Facts) -> Step | None:
        goals = self.elimination.goals
        while self.current or self.propose():
            assert self.current and self.separator
            known, waiting = len(goals.points), goals.waiting
            step = self.by_separation(self.current, facts)
            if step:
                return step
            # A point where one of its claims fails is a sample that was missing.
            sampler = self.separator.sampler
            points = (own_coordinates(self.statement, point) for point in goals.points[known:])
            starts = np.array([list(map(float, point.values())) for point in points]).T
            cuts = sampler.feasible(starts) if starts.size else starts
            if cuts.size and self.separator.violates(self.current, cuts):
                self.separator.points = np.hstack([self.separator.points, cuts])
                self.tried += 1
            elif goals.waiting > waiting:
                return None
            else:
                self.skip()
            self.current = None
        return None

    def skip(self) -> None:
        self.tried += MAX_CUTS - self.tried % MAX_CUTS

    def propose(self) -> bool:
        if self.separator is None:
            self.separator = Separator(
                Sampler(self.statement, self.terms), self.by_unit, self.minima()
            )
        if not self.separator.points.size:  # as when a hypothesis is an equation with a root
            return False
        for choice in islice(self.separator.choices(), self.tried // MAX_CUTS, None):
            goals = self.elimination.goals
            if self.spent > goals.budget * SHARE:
                goals.waiting += 1
                return False
            self.spent += PER_UNKNOWN * (len(choice[1]) + len(self.terms) * len(choice[2]))
            if found := self.separator.proposed(*choice):
                self.current = found
                return True
            self.skip()
        return False

    def by_separation(self, separation: Separation, facts: Facts) -> Step | None:
        prove, (unit, terms, z, ys) = self.elimination.prove, separation
        if not prove(z >= 0, facts):
            return None
        steps = []
        for term, y in zip(terms, ys, strict=True):
            if not (step := prove(z * term >= unit * y, facts)):
                return None
            steps.append(times(1, step))
        facts = (*facts, *self.elimination.denominators(facts))
        if strict := prove(z > 0, facts):
            return Identity(self.claim, tuple(steps), strict)
        # A form vanishes at the origin. There the terms are taken one by one.
        above, below = Fact.assumed(z > 0), Fact.assumed(z <= 0)
        rest = []
        for term in self.terms:
            if not (step := prove(term >= 0, (*facts, below))):
                return None
            rest.append(times(1, step))
        inside = Identity(self.claim, tuple(steps), above.step)
        return Cases(z, ((">", inside), ("<=", Identity(self.claim, tuple(rest)))))
