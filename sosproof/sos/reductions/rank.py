"""Leaves only coefficients that the Gram matrices can set independently.

Interior-point solvers need this. At an odd degree, or on a face, some are dependent.
"""

import numpy as np
from scipy.sparse.linalg import splu

from sosproof.core.algebra import Monomial, Polynomial
from sosproof.exact.linear import dependencies, solved
from sosproof.sos.program import NoSolution, SOSConstraint, SOSProgram
from sosproof.sos.reductions.base import ConstraintReduction, Substituting
from sosproof.tolerances import THIN_MARGIN


class Elimination(Substituting):
    """Solves exactly what the unknowns must satisfy, for Gram matrices of any sign to match."""

    repeats = reopens = True

    def values(self, program: SOSProgram) -> dict[str, Polynomial]:
        equations: list[Polynomial] = []
        for constraint in program.constraints:
            target, module = constraint.target, constraint.compiled
            if module and target.columns and not _is_reached(constraint):
                parts = [*(((u,), p) for u, p in target.columns.items()), ((), target.known)]
                columns: dict[Monomial, Polynomial] = {m: module.rewrite(p) for m, p in parts}
                direct = [Polynomial.monomial(module.standard[k]) for k in module.direct[1]]
                span = [*direct, *map(module.rewrite, module.spanning[1])]
                equations += dependencies(columns, span)
        if (values := solved(equations) if equations else {}) is None:
            raise NoSolution
        return values


class FullRank(ConstraintReduction):
    repeats = True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        module = constraint.module
        if module.border is not None:
            return constraint
        if not (constraint.target.columns or constraint.weight or _is_reached(constraint)):
            raise NoSolution
        return constraint.on(module.with_columns(np.sort(module.independent[1])))


def _is_reached(constraint: SOSConstraint) -> bool:
    """Whether Gram matrices of any sign seem to reach every part of the target."""
    module = constraint.module
    if module.border is not None or len(module.independent[1]) == len(module.standard):
        return True
    if constraint.weight is not None:  # then floating point cannot tell
        return False
    (entries, keep), table = module.independent, constraint.table
    reach = module.matrix[entries].T.tocsr()
    if table[np.diff(reach.indptr) == 0].any():
        return False
    if not len(keep):
        return True
    weights = splu(reach[keep].tocsc()).solve(table[keep])
    sizes = np.abs(np.vstack([weights, table])).max(axis=0)
    return bool((np.abs(reach @ weights - table) <= THIN_MARGIN * sizes).all())
