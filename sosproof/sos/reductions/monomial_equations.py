"""Equations such as xy = 0 remove their multiples from the basis, and need no elimination."""

from dataclasses import dataclass, replace

from sosproof._arrays import Integers
from sosproof.core.algebra import Hypothesis
from sosproof.core.algebra.division import square_rules
from sosproof.core.algebra.ideals import MonomialIdeal, Quotient
from sosproof.moments.lazy import Moments, Padded
from sosproof.sos.monomials import MonomialIndex
from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


class MonomialEquations(ConstraintReduction):
    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        basis = constraint.basis
        ideal = Quotient([r for r in constraint.relations if r.degree <= basis.degree]).ideal
        if not ideal:
            return constraint
        return replace(constraint, basis=replace(basis.graded(_Outside(ideal)), ideal=ideal))

    def restore(self, moments: Moments, before: SOSConstraint, after: SOSConstraint) -> Moments:
        basis, rules = after.basis, square_rules(before.relations)
        return Padded(moments, basis.ideal.divisor, basis.support, rules, basis.degree)


@dataclass(frozen=True)
class _Outside:
    ideal: MonomialIdeal

    def __call__(self, rows: Integers, index: MonomialIndex, _: Hypothesis | None) -> Integers:
        return -index.divisible(rows, self.ideal).astype(int)
