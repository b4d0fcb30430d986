"""The dual of a program as a program, for when that has far fewer variables.

MaxCut at degree 2 on n vertices has n²/2 moments, but only the n diagonal entries of its Gram
matrix are free.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.sdp.problem import SDP, Solution


@dataclass(frozen=True, eq=False)
class Dual:
    """The blocks of `sdp` are the X of `primal`. Each equation is solved for its pivot entry."""

    primal: SDP
    sdp: SDP
    pivots: Integers
    leads: Floats

    @staticmethod
    def of(primal: SDP) -> Dual | None:
        """If each equation has an entry of its own, and the others are few."""
        matrix = primal.matrix
        entries, count = matrix.shape
        if primal.equality_matrix.shape[0] or not 0 < 3 * (entries - count) < count:
            return None
        single = np.flatnonzero(np.diff(matrix.indptr) == 1)
        reached, first = np.unique(matrix.indices[matrix.indptr[single]], return_index=True)
        if len(reached) < count:
            return None
        pivots, weights = single[first], primal.packing.inner_product_weights
        leads, free = matrix.data[matrix.indptr[pivots]], np.setdiff1d(np.arange(entries), pivots)
        # From what the equations still need, to the pivot entries that supply it.
        supply = sparse.csr_array(
            (1 / (leads * weights[pivots]), (pivots, np.arange(count))), matrix.shape
        )
        choose = sparse.csr_array(
            (np.ones(len(free)), (free, np.arange(len(free)))), (entries, len(free))
        )
        moves = sparse.csr_array(choose - supply @ (matrix.T * weights) @ choose)
        start, cost = supply @ primal.cost, primal.constant * weights
        return Dual(
            primal,
            SDP(primal.sides, start, moves, cost @ moves, float(cost @ start) - primal.offset),
            pivots,
            leads,
        )

    def back(self, solution: Solution) -> Solution:
        y = (solution.dual - self.primal.constant)[self.pivots] / self.leads
        blocks = self.sdp.constant + self.sdp.matrix @ solution.y
        return Solution(solution.status.of_dual, y, blocks, solution.error)
