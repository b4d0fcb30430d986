"""Moments as evidence of what the unknowns of a program cannot be. That is weak duality too."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Polynomial, Relation, collect, total, variables_of
from sosproof.core.kernel.moments import MomentFunctional
from sosproof.core.kernel.squares import require


@dataclass(frozen=True, eq=False)
class WeightedPseudoexpectation(MomentFunctional):
    """A pseudoexpectation times a weight, which is Ẽ[1], or a limit of such.

    Its claim may hold `unknowns`, which Ẽ treats as numbers.
    """

    unknowns: frozenset[str] = frozenset()

    @cached_property
    def variables(self) -> list[str]:
        return sorted(set(variables_of([self.claim, *self.hypotheses])) - self.unknowns)

    def check(self) -> None:
        require(
            self.unknowns.isdisjoint(variables_of(self.hypotheses)), "a hypothesis holds an unknown"
        )
        self.check_moments()
        degree = self.claim.polynomial.degree_without(self.unknowns)
        require(degree <= self.degree, "a claim's degree is above that of its Ẽ")

    def expected_claim(self) -> Polynomial:
        """Ẽ of the claim's polynomial. It is not negative at values that have a proof."""
        self._charge(1, self.claim)
        return collect(
            (
                tuple(x for x in m if x in self.unknowns),
                self.expect(Polynomial({tuple(x for x in m if x not in self.unknowns): c})),
            )
            for m, c in self.claim.polynomial.terms.items()
        )


@dataclass(frozen=True, eq=False)
class DualBound(NotebookDisplay):
    """A relation among the unknowns, which holds at all values whose claims have Putinar proofs.

    Each part has one claim, with its hypotheses and the degree of its proof. The conclusion is the
    sum of Ẽ[claim] over the parts. If it is false, as 0 ≥ 1 is, then there are no such values.
    """

    kind: ClassVar[str] = "dual-bound"
    unknowns: frozenset[str]
    conclusion: Relation
    parts: tuple[WeightedPseudoexpectation, ...]

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        """Those of any claim."""
        return tuple(dict.fromkeys(g for part in self.parts for g in part.hypotheses))

    def check(self) -> None:
        for part in self.parts:
            same = part.unknowns is self.unknowns or part.unknowns == self.unknowns
            require(same, "a part has other unknowns")
            part.check()
        expected = total(part.expected_claim() for part in self.parts)
        require(self.conclusion == (expected >= 0), "the conclusion is not the sum of Ẽ[claim]")
