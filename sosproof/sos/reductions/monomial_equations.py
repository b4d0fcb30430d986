"""Equations such as xy = 0 remove their multiples from the basis, and need no elimination."""

from dataclasses import dataclass, replace

from sosproof._arrays import Integers
from sosproof.core.algebra import Hypothesis, Sign
from sosproof.core.algebra.division import BOOLEAN, square_rules
from sosproof.exact.ideals import MonomialIdeal
from sosproof.moments.lazy import Moments, Padded, has_square
from sosproof.sos.monomials import MonomialIndex
from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


class MonomialEquations(ConstraintReduction):
    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        basis = constraint.basis
        equations = (r.rows[0][0] for r in constraint.relations if r.sign is Sign.ZERO)
        monomials = [min(p.terms) for p in equations if len(p.terms) == 1]
        if not monomials:
            return constraint
        # Rewriting must not depend on its order, as it would for x² = 1 and xy = 0.
        rules = {x: rule for x, rule in square_rules(constraint.relations).items() if any(rule)}
        ideal = MonomialIdeal(
            m
            for m in monomials
            if 0 < len(m) <= basis.degree
            and all(rules.get(x, BOOLEAN) == BOOLEAN for x in m)
            and not has_square(m, rules)
        )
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
        return -index.divisible(rows, self.ideal.generators).astype(int)
