"""If the target and the facts are all forms, a proof needs terms of one degree only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosproof._arrays import Integers
from sosproof.core.algebra import Hypothesis, Polynomial, Sign
from sosproof.sos.monomials import MonomialIndex, degrees
from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


def is_homogeneous(q: Polynomial, relations: Sequence[Hypothesis]) -> bool:
    parts = [[q], *(r.entries for r in relations)]
    return all(len({len(m) for p in part for m in p.terms}) <= 1 for part in parts)


class Homogeneity(ConstraintReduction):
    keeps_moments, needs_description = False, True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        q, basis = constraint.target.support, constraint.basis
        if not is_homogeneous(q, constraint.relations):
            return constraint
        return replace(constraint, basis=basis.graded(_OfDegree(q.degree if q else basis.degree)))


@dataclass(frozen=True)
class _OfDegree:
    degree: int

    def __call__(self, rows: Integers, _: MonomialIndex, relation: Hypothesis | None) -> Integers:
        if relation is not None and relation.sign is Sign.ZERO:
            return np.zeros(len(rows), dtype=int)
        room = self.degree - (0 if relation is None else relation.degree)
        return np.where(2 * degrees(rows) == room, 0, -1)
