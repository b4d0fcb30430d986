"""Chooses the bounds of an audit and the lemmas for them, in floating point."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import ceil, inf, log

import numpy as np

from sosproof._arrays import Floats
from sosproof.estimators.auditing import dropping, spread, weights
from sosproof.estimators.auditing.dropping import Subset
from sosproof.estimators.auditing.regression import Regression
from sosproof.estimators.auditing.spread import OfDegree2, Spread

STEPS = 50
LEAST_NOISE = 1e-7  # a fit that is better than this is taken to have so much
CHEAP_CELLS = 100_000  # up to here, a lemma of degree 4 costs little
GOOD_ENOUGH = 1.02  # times the move that is attained; a costly lemma could gain little
NEAR = 1.03  # the ratio at which the search for a number of rows ends


@dataclass(frozen=True, eq=False)
class Bound:
    """On side·(a coefficient), in the floats of `Regression`. The rest is as in the lemma."""

    column: int
    side: int
    drop: int
    value: float
    spread: Spread
    centre: Floats
    u: Floats
    t: float
    a: Floats
    shift: Floats


class Planner:
    def __init__(self, regression: Regression, drop: int) -> None:
        self.regression, self.Z, self.drop = regression, regression.Z, drop
        self.is_cheap = spread.cells(self.Z) < CHEAP_CELLS
        self.of_degree_2 = cache(lambda rows: spread.of_degree_2(self.Z, rows))
        self.of_degree_4 = cache(lambda rows: spread.of_degree_4(self.Z, rows))

    def furthest(self, column: int, side: int, drop: int) -> Subset:
        direction = side * self.regression.direction(column)[0]
        return dropping.furthest(self.Z, self.regression.y, direction, drop)

    def best(self, column: int, side: int, subset: Subset) -> Bound | None:
        attained = side * self.regression.direction(column)[0] @ subset.model
        return self._bound(column, side, self.drop, subset, GOOD_ENOUGH * float(attained))

    def keeping_sign(
        self, column: int, side: int, level: float, low: int, high: int
    ) -> Bound | None:
        """A bound below a level, for as many rows between `low` and `high` as bisection finds."""
        found = None
        while high > max(low + 1, NEAR * low):
            rows = min(max(low + 1, round((max(low, 1) * high) ** 0.5)), high - 1)
            bound = None
            if any(self._spreads(rows)):
                bound = self._bound(column, side, rows, self.furthest(column, side, rows), level)
            if bound and bound.value < level:
                found, low = bound, rows
            else:
                high = rows
        return found

    def _spreads(self, rows: int) -> Iterable[Spread | None]:
        """The cheaper first. Those of degree 4 are made for a few numbers of rows, and shared."""
        yield self.of_degree_2(rows)
        ratio, base = 1.1 if self.is_cheap else 1.5, max(self.drop, 1)
        rung = base * ratio ** ceil(log(max(rows, 1) / base, ratio) - 1e-9)
        yield self.of_degree_4(min(max(rows, round(rung)), len(self.Z)))

    def _bound(
        self, column: int, side: int, drop: int, subset: Subset, enough: float
    ) -> Bound | None:
        best = None
        for lemma in filter(None, self._spreads(drop)):
            found = self._from(lemma, column, side, drop, subset)
            if found.value < (best.value if best else inf):
                best = found
            if found.value < enough and isinstance(lemma, OfDegree2):
                break
        return best

    def _from(self, lemma: Spread, column: int, side: int, drop: int, subset: Subset) -> Bound:
        """Around the subset's fit, in coordinates x in which K is I."""
        Z, direction = self.Z, side * self.regression.direction(column)[0]
        root, u = np.linalg.cholesky(lemma.K), subset.inverse @ direction
        back = np.linalg.inv(root).T
        rows, residuals, pulls = Z @ back, self.regression.y - Z @ subset.model, Z @ u
        fixed = pulls[:, None] * np.column_stack([-residuals, rows])
        moving = -residuals[:, None] * np.column_stack([np.zeros(len(Z)), rows])
        goal = np.append(direction @ subset.model, direction @ back)
        noise = max(float(np.linalg.norm(residuals)), LEAST_NOISE)
        t, width = float(np.linalg.norm(pulls)) / noise, 0.3 * noise * max(drop, 1) ** 0.5 / len(Z)
        found = weights.penalised(fixed, moving, goal, drop, t, width, STEPS)
        shift = np.append(found.shift[0], root @ found.shift[1:])
        return Bound(
            column, side, drop, found.value, lemma, subset.model, u, found.t, found.a, shift
        )
