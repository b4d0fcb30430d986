"""Quadratic inequalities that hold in a case, and that its moments violate.

They are products of two linear inequalities (Sherali and Adams), the triangle inequalities of
three bounded variables (Padberg), and the gaps between the values of a discrete variable.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from heapq import nsmallest
from math import prod

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, product, total, variable
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.exact.facts import Fact, multiplied
from sosproof.exact.terms import times
from sosproof.search.branching.tree import Bound, Branch
from sosproof.sos.scaling import AffineScaling

VIOLATED = 1e-4  # relative to the inequality's size
MAX_TRIANGLE_VARIABLES, MAX_FORMS = 150, 1_500
SHARED = 10_000  # cuts that are kept, so that the cases share one proof of each

# Two or three forms, whose bounds in the case at hand are meant. Or x less a value in a gap.
Cut = tuple[Polynomial, ...]


class Cuts:
    """`moments` are those of (1, u), where x = centre + scale·u for each of the `names`."""

    def __init__(self, case: Branch, names: Sequence[str], scaling: AffineScaling) -> None:
        self.case, self.names = case, names
        self.centre = np.array([approximate(scaling.centre.get(x, fmpq())) for x in names])
        self.scale = np.array([approximate(scaling.scale.get(x, fmpq(1))) for x in names])
        self.place = {x: k for k, x in enumerate(names, 1)}
        self.forms = [form for form in case.bounds if form.variables <= self.place.keys()]
        self.forms = self.forms[:MAX_FORMS]
        self.number = {form: k for k, form in enumerate(self.forms)}
        self.opposite = [self.number.get(case.bounds[form].opposite) for form in self.forms]

    def inherited(self, cuts: Iterable[Cut]) -> Iterator[Cut]:
        """From a larger case. A triangle that has lost a variable is one of two products."""
        for cut in cuts:
            live = tuple(form for form in cut if form in self.number)
            if len(live) == len(cut) or (len(cut) == 1 and cut[0].variables <= self.place.keys()):
                yield cut
            elif len(live) == 2:
                yield from (live, (-live[0], -live[1]))

    def fact(self, cut: Cut) -> Fact:
        if len(cut) == 1:
            return self.case.domains.gap(min(cut[0].variables), -cut[0].constant)
        lows = tuple(self.case.bounds[form] for form in cut)
        highs = (self.case.bounds[low.opposite] for low in lows)
        return _product(lows) if len(cut) == 2 else _triangle(lows, tuple(highs))

    @cached_property
    def rows(self) -> Floats:
        """The linear inequalities in (1, u). One that has an opposite runs from 0 to 1."""
        rows = np.zeros((len(self.forms), 1 + len(self.names)))
        for row, form in zip(rows, self.forms, strict=True):
            row[0] = -approximate(self.case.bounds[form].level)
            for (x,), c in form.terms.items():
                row[self.place[x]] = approximate(c)
        rows[:, 0] += rows[:, 1:] @ self.centre
        rows[:, 1:] *= self.scale
        sizes = 2 * np.linalg.norm(rows[:, 1:], axis=1)
        for k, other in enumerate(self.opposite):
            if other is not None and len(self.forms[k].terms) == 1:
                sizes[k] = rows[k, 0] + rows[other, 0]
        return np.asarray(rows / np.maximum(sizes, 1e-300)[:, None])

    def slacks(self, cuts: Sequence[Cut], moments: Floats) -> Iterator[float]:
        products = self.rows @ moments @ self.rows.T
        means = self.rows @ moments[0]
        for cut in cuts:
            if len(cut) == 1:
                yield self._gap(min(cut[0].variables), -cut[0].constant, moments)
                continue
            a, b, *third = (self.number[form] for form in cut)
            yield products[a, b] + sum(
                1 - means[a] - means[b] - means[c] + products[a, c] + products[b, c] for c in third
            )

    def violated(self, moments: Floats, count: int) -> list[Cut]:
        """The most violated ones."""
        products = self.rows @ moments @ self.rows.T
        found: list[tuple[float, Cut]] = [
            (slack, (self.forms[a], self.forms[b]))
            for slack, (a, b) in _least(np.triu(products, 1), count)
            if self.opposite[a] != b or len(self.forms[a].terms) > 1
        ]
        gaps = list(self._gaps(moments))
        found += self._triangles(products, self.rows @ moments[0], count)
        return [cut for _, cut in (*gaps, *nsmallest(count, found, key=lambda pair: pair[0]))]

    def _triangles(
        self, products: Floats, means: Floats, count: int
    ) -> Iterator[tuple[float, Cut]]:
        pairs = [
            (a, b)
            for a, b in enumerate(self.opposite)
            if b is not None and a < b and len(self.forms[a].terms) == 1
        ]
        if not 3 <= len(pairs) <= MAX_TRIANGLE_VARIABLES:
            return
        signs = 4 * products - 2 * means - 2 * means[:, None] + 1  # the moments of 2y − 1
        ends, k = np.array(pairs).T, np.arange(len(pairs))
        ordered = (k[:, None, None] < k[:, None]) & (k[:, None] < k)
        for second, third in ((b, c) for b in ends for c in ends):
            ab, ac, bc = (
                signs[np.ix_(*e)] for e in ((ends[0], second), (ends[0], third), (second, third))
            )
            slacks = (1 + ab[:, :, None] + ac[:, None] + bc) / 4 * ordered
            for slack, (a, b, c) in _least(slacks, count):
                yield slack, (self.forms[ends[0, a]], self.forms[second[b]], self.forms[third[c]])

    def _gaps(self, moments: Floats) -> Iterator[tuple[float, Cut]]:
        domains = self.case.domains
        for k, x in enumerate(self.names):
            if x in domains:
                mean = binary(self.centre[k] + self.scale[k] * moments[0, k + 1])
                middle = sum(domains.around(x, mean), fmpq()) / 2
                if (slack := self._gap(x, middle, moments)) < -VIOLATED:
                    yield slack, (variable(x) - middle,)

    def _gap(self, x: str, value: fmpq, moments: Floats) -> float:
        k, ends = (
            self.place[x],
            np.array(list(map(approximate, self.case.domains.around(x, value)))),
        )
        low, high = (ends - self.centre[k - 1]) / self.scale[k - 1]
        return float(
            (moments[k, k] - (low + high) * moments[0, k] + low * high) / (high - low) ** 2
        )


@lru_cache(maxsize=SHARED)
def _product(bounds: tuple[Bound, ...]) -> Fact:
    return multiplied(bounds)


@lru_cache(maxsize=SHARED)
def _triangle(*sides: tuple[Bound, ...]) -> Fact:
    """The product of three bounds, plus that of their opposites. The cubic terms cancel."""
    weights = [1 / prod((b.unit for b in side), start=fmpq(1)) for side in sides]
    pairs = list(zip(weights, sides, strict=True))
    claim = total(product(b.polynomial for b in side) * w for w, side in pairs) >= 0
    return Fact.by_terms(claim, *(times(w, *(b.step for b in side)) for w, side in pairs))


def _least(slacks: Floats, count: int) -> Iterator[tuple[float, list[int]]]:
    """The most negative entries, each with its indices."""
    places = np.flatnonzero(slacks < -VIOLATED)
    places = places[np.argsort(slacks.ravel()[places], kind="stable")[:count]]
    indices = np.column_stack(np.unravel_index(places, slacks.shape))
    return zip(slacks.ravel()[places].tolist(), indices.tolist(), strict=True)
