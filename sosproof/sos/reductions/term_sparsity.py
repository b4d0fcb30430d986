"""Term sparsity, as in TSSOS (Wang, Magron and Lasserre, 2021).

Unlike a split by symmetry this may lose proofs, so it runs only when the basis asks for it.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


class TermSparsity(ConstraintReduction):
    """Ties two basis polynomials if their product reaches a term of the target, or of a square.

    Each further round also counts the terms that the last one's blocks reach.
    """

    keeps_moments, needs_description = False, True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        if not constraint.basis.term_rounds:
            return constraint
        module = constraint.module
        reach, size = abs(module.matrix), sum(module.sides)
        wanted = constraint.table.any(axis=1)
        ends, labels = module.map.ends, np.arange(size)
        for _ in range(constraint.basis.term_rounds):
            wanted |= np.equal(*labels[ends]) @ reach > 0
            tied = ends[:, reach @ wanted > 0]
            graph = sparse.coo_array((np.ones(tied.shape[1]), tuple(tied)), (size, size))
            labels = connected_components(graph, directed=False)[1]
        pieces = [
            (b, np.flatnonzero(own == label))
            for b, own in enumerate(module.map.by_block(labels))
            for label in np.unique(own)
        ]
        return constraint.on(module.with_pieces(pieces))
