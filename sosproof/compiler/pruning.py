"""Drops basis polynomials that no proof of a given target can use."""

from itertools import pairwise

import numpy as np

from sosproof.compiler.program import Program
from sosproof.sdp import Floats


def prune(program: Program, target: Floats, free_constant: bool = False) -> Program | None:
    """The smaller program, or None if the coefficients' signs already rule out a proof.

    If a coefficient is zero, and only diagonal Gram entries reach it, all with one sign, then
    those entries vanish, and their rows with them. Unlike the Newton polytope, which it implies,
    this rule stays valid under hypotheses and equations.
    """
    starts = np.cumsum([0, *program.sides])
    first, second = program.ends
    entries = program.matrix.tocoo()
    i, j, column, value = first[entries.row], second[entries.row], entries.col, entries.data
    fixed = np.array([bool(m) or not free_constant for m in program.standard], dtype=bool)
    alive = np.ones(starts[-1], dtype=bool)
    while True:
        rises, falls = (
            np.bincount(column[(i != j) | (sign * value > 0)], minlength=len(target)) > 0
            for sign in (1, -1)
        )
        if (fixed & (((target > 0) & ~rises) | ((target < 0) & ~falls))).any():
            return None
        doomed = i[(fixed & (target == 0) & ~(rises & falls))[column]]
        if not len(doomed):
            break
        alive[doomed] = False
        i, j, column, value = (a[alive[i] & alive[j]] for a in (i, j, column, value))
    # A row that reaches no coefficient is useless, unless it is there to be positive.
    useful = np.repeat([block.strict for block in program.blocks], program.sides).astype(bool)
    useful[i] = useful[j] = True
    if not (alive := alive & useful).all():
        program = program.with_rows([alive[a:b].nonzero()[0] for a, b in pairwise(starts.tolist())])
    return program.with_columns(np.flatnonzero(rises | falls | ~fixed))
