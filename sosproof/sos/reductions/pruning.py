"""Drops basis polynomials that no proof can use: Löfberg's "diagonal inconsistency" (2009)."""

from itertools import compress

import numpy as np

from sosproof.core.algebra import Sign
from sosproof.moments.lazy import Moments
from sosproof.sos.program import NoSolution, SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


class Pruning(ConstraintReduction):
    """If a coefficient is zero, and only diagonal Gram entries reach it, all with one sign, then
    those entries vanish, and their rows with them.

    Unlike the Newton polytope, which it implies, this rule stays valid under hypotheses.
    """

    keeps_moments, repeats = False, True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        module, target = constraint.module, constraint.table[:, 0]
        fixed = ~constraint.table[:, 1:].any(axis=1)
        entries = module.matrix.tocoo()
        (i, j), column, value = module.map.ends[:, entries.row], entries.col, entries.data
        alive = np.ones(sum(module.sides), dtype=bool)
        while True:
            rises, falls = (
                np.bincount(column[(i != j) | (sign * value > 0)], minlength=len(target)) > 0
                for sign in (1, -1)
            )
            if (fixed & (((target > 0) & ~rises) | ((target < 0) & ~falls))).any():
                raise NoSolution
            doomed = i[(fixed & (target == 0) & ~(rises & falls))[column]]
            if not len(doomed):
                break
            alive[doomed] = False
            i, j, column, value = (a[alive[i] & alive[j]] for a in (i, j, column, value))
        # A row that reaches no coefficient is useless, unless it is there to be positive.
        useful = np.repeat([block.strict for block in module.blocks], module.sides).astype(bool)
        useful[i] = useful[j] = True
        if not (alive := alive & useful).all():
            module = module.with_rows([own.nonzero()[0] for own in module.map.by_block(alive)])
            module = module.with_columns(np.flatnonzero(rises | falls | ~fixed))
        if constraint.sign is Sign.POSITIVE and not any(block.strict for block in module.blocks):
            raise NoSolution
        return constraint.on(module)

    def restore(self, moments: Moments, before: SOSConstraint, after: SOSConstraint) -> Moments:
        """The moments that the solver never saw are not held."""
        kept, module = set(after.module.standard), before.module
        unseen = abs(module.normal_form) @ np.array([m not in kept for m in module.standard])
        lost = set(compress(module.table, unseen.tolist()))
        return {m: value for m, value in moments.items() if m not in lost}
