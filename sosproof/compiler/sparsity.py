"""Term sparsity: splits blocks by which monomials the problem's own terms tie together.

Unlike a split by symmetry this may lose proofs, so a search that fails goes on without it.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sosproof.compiler.program import Program
from sosproof.sdp import Floats


def by_terms(program: Program, target: Floats) -> Program:
    """Tie two basis polynomials if their product reaches a term of the target, or of a square."""
    first, second = program.ends
    reach = abs(program.matrix)
    wanted = (target != 0) | (program.identity @ reach > 0)
    tied = reach @ wanted > 0
    size = sum(program.sides)
    graph = sparse.coo_array((np.ones(tied.sum()), (first[tied], second[tied])), (size, size))
    labels = program.by_block(connected_components(graph, directed=False)[1])
    return program.with_pieces(
        [
            (b, np.flatnonzero(own == label))
            for b, own in enumerate(labels)
            for label in np.unique(own)
        ]
    )
