"""Bounds on the variables that hold wherever a sum of squares is below some level.

Without them, a relaxation may gain by putting a little weight very far out. Only points below the
best known value matter to a minimum, so a split into two cases may assume them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq

from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.polynomial import sum_of_squares
from sosproof.core.kernel import Assume, Cases, Identity, Step
from sosproof.exact.evident import Square
from sosproof.exact.facts import Fact
from sosproof.exact.terms import squares, times
from sosproof.moments.cliques import Clique

MAX_SQUARES = 200_000  # in the proofs of all the balls


@dataclass(frozen=True, eq=False)
class Sublevel:
    """The set f < level."""

    f: Polynomial
    level: fmpq

    def balls(self, parts: Sequence[Square], cliques: Sequence[Clique]) -> list[Fact]:
        """For each clique, that its own squares are small. f is a constant plus those `parts`."""
        if len(parts) * len(cliques) > MAX_SQUARES:
            return []
        below, room = Assume(self.f < self.level), self.level - self.f + sum_of_squares(parts)
        facts = {}
        for clique in cliques:
            own = [part for part in parts if part[1].variables <= clique]
            others = [part for part in parts if not part[1].variables <= clique]
            if own:
                ball = sum_of_squares(own) <= room
                facts[ball] = Fact.by_terms(ball, times(1, below), squares(others))
        return list(facts.values())

    def everywhere(self, bound: fmpq, within: Step) -> Step:
        """f >= bound, from its proof within the set. The bound is at most the level."""
        terms = times(1, Assume(self.f >= self.level)), times(self.level - bound)
        above = Identity(self.f >= bound, terms)
        return Cases(self.f - self.level, ((">=", above), ("<", within)))
