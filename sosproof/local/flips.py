"""Local search over the variables that have two values."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.local.descent import Functions

MANY = 100  # variables


class Flips:
    """Flips the coordinates `where`, between `low` and 1, one at a time while that helps.

    Everything is linear in each of them, so a derivative gives the exact change.
    """

    def __init__(self, functions: Functions, where: Integers, low: Floats) -> None:
        self.functions, self.where, self.low = functions, where, low
        if len(where):
            owners, variables = functions.evaluate.derivatives.labels.T
            self.kept = np.flatnonzero(np.isin(variables, where))
            self.owners, self.places = (
                owners[self.kept],
                np.searchsorted(where, variables[self.kept]),
            )
            entries = np.ones(len(self.kept)), (self.places, np.arange(len(self.kept)))
            self.by_variable = sparse.csr_array(entries, (len(where), len(self.kept)))

    def __call__(self, starts: Floats) -> Floats:
        where = self.where
        points, live = starts.copy(), np.arange(starts.shape[1] if len(where) else 0)
        # With many variables and nothing to break, the first steps each take many flips.
        is_free = len(self.functions.evaluate.labels) == 1
        many = len(where) // 8 if len(where) >= MANY and is_free else 0
        while len(live):
            moves = self.low + 1 - 2 * points[np.ix_(where, live)]
            gains, misses = self.changes(points[:, live], moves)
            if many > 1:
                many = many * 7 // 8
                points[where] += moves * (
                    gains < np.partition(gains, many, axis=0)[many].clip(max=0)
                )
                continue
            stay = np.zeros((1, len(live)))
            keys = np.vstack([stay, gains.round(10)]), np.vstack([stay, misses.round(8)])
            best = np.lexsort(keys, axis=0)[0]
            live, best, moves = live[best > 0], best[best > 0] - 1, moves[:, best > 0]
            points[where[best], live] += moves[best, np.arange(len(live))]
        return points

    def changes(self, points: Floats, moves: Floats) -> tuple[Floats, Floats]:
        """What each flip adds to the objective, and to the sum of the constraints' misses.

        It is their sum, since one flip rarely mends the worst of many alike.
        """
        functions, owners = self.functions, self.owners[:, None]
        values = functions.evaluate(points)
        steps = functions.evaluate.derivatives(points)[self.kept] * moves[self.places]
        is_scalar, is_equation = (
            (owners > 0) & (owners < functions.scalars),
            owners <= functions.equations,
        )
        before, after = (
            np.where(is_equation, np.abs(v), np.maximum(-v, 0))
            for v in (values[self.owners], values[self.owners] + steps)
        )
        misses = self.by_variable @ ((after - before) * is_scalar)
        if functions.sides:
            # Only the matrices, after a first row that stands for the objective.
            matrices, skipped = (
                replace(functions, equations=0, inequalities=0),
                functions.scalars - 1,
            )
            own = self.owners > skipped
            moved = np.repeat(values[skipped:, None], len(self.where), axis=1)
            moved[self.owners[own] - skipped, self.places[own]] += steps[own]
            misses += (
                matrices.misses(moved.reshape(len(moved), -1)).sum(axis=0).reshape(misses.shape)
            )
            misses -= matrices.misses(values[skipped:]).sum(axis=0)
        return self.by_variable @ (steps * (owners == 0)), misses
