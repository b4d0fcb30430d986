"""A form on the nonnegative orthant, and its bisection into simplicial cones.

In a cone's own coordinates, the form's coefficients are its Bernstein coefficients up to positive
factors. They tend to its values as the cone shrinks, so they all become nonnegative if it is
positive, and usually also if its zeros are vertices. Ordering the variables is the first few cuts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import exp, gcd, lgamma
from operator import sub
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly

from sosproof.core.algebra.numbers import log2, near, power_of_two

MAX_SIMPLE_POINTS = 260
LN2 = float(np.log(2))

Vector = tuple[fmpq, ...]


class Constraint(NamedTuple):
    form: fmpq_mpoly
    is_strict: bool


class Binomial(NamedTuple):
    """monomial·base²"""

    monomial: fmpq_mpoly
    base: fmpq_mpoly


class Cut(NamedTuple):
    """By the sign of uᵢ − ratio·uⱼ."""

    i: int
    j: int
    ratio: fmpq


@dataclass(frozen=True, eq=False)
class Cell:
    """The claim form >= 0, where the coordinates are nonnegative and the constraints hold.

    Constraints keep their numbers from cell to cell. The `vertices` are rows in the first cell's
    coordinates, and the known `zeros` are in this one's.
    """

    form: fmpq_mpoly
    constraints: dict[int, Constraint]
    vertices: tuple[Vector, ...]
    zeros: tuple[Vector, ...] = ()

    @staticmethod
    def orthant(form: fmpq_mpoly, constraints: Sequence[Constraint]) -> Cell:
        size = form.context().nvars()
        axes = tuple(tuple(fmpq(int(i == j)) for j in range(size)) for i in range(size))
        return Cell(form, dict(enumerate(constraints)), axes)

    @cached_property
    def live(self) -> list[int]:
        """The coordinates that occur."""
        forms = (self.form, *(g.form for g in self.constraints.values()))
        degrees = [f.degrees() for f in forms]
        return [k for k in range(len(self.vertices)) if any(d[k] > 0 for d in degrees)]

    def simple_points(self) -> Iterator[Vector]:
        """Those with small whole coordinates, the smallest first."""
        size = len(self.vertices)
        top = min(5, max(2, int(MAX_SIMPLE_POINTS ** (1 / size))))
        for point in sorted(product(range(top), repeat=size), key=lambda v: (max(v), -sum(v))):
            if gcd(*point) == 1:
                yield tuple(map(fmpq, point))

    def simple_centre(self) -> Vector | None:
        """The point of the cell with the simplest coordinates, as far as rounding finds it."""
        rows = np.array(self.vertices, dtype=float)
        rows /= rows.sum(axis=1, keepdims=True)
        rows /= rows[:, [rows.sum(axis=0).argmax()]] + 1e-300
        low, high = rows.min(axis=0), rows.max(axis=0)
        if not (high < 1e9).all():
            return None
        point = [near((a + b) / 2, (b - a) / 2 + 1e-15) for a, b in zip(low, high, strict=True)]
        own = (fmpq_mat([point]) * fmpq_mat(list(map(list, self.vertices))).inv()).entries()
        return tuple(own) if min(own) >= 0 else None

    def sign_at(self, point: Vector) -> int:
        """−1 if the claim fails there, 0 if it is tight, and otherwise 1."""
        if (value := self.form(*point)) > 0:
            return 1
        least = min((g.form(*point) for g in self.constraints.values()), default=1)
        return -1 if value < 0 < least else 0 if value == 0 <= least else 1

    def multiplier(self, g: fmpq_mpoly) -> fmpq_mpoly | None:
        """An evident m such that form − m·g is evident too.

        It is a monomial, which g's negative terms lack to reach the form's, times a power of the
        sum of the `troubled` coordinates.
        """
        context, own = self.form.context(), self.terms
        ours, theirs = (_negative_gcd(f) for f in (self.form, g))
        lacking = tuple(max(0, a - b) for a, b in zip(ours, theirs, strict=False))
        if not lacking or (gap := self.form.total_degree() - g.total_degree() - sum(lacking)) < 0:
            return None
        lengths = (context.gens()[k] * self.lengths[k] for k in self.troubled)
        m = context.from_dict({lacking: 1}) * sum(lengths) ** gap
        other, low, high = _terms(m * g), fmpq(), None
        if any(c < 0 and not other.get(e, 0) < 0 for e, c in own.items()):
            return None
        for e, c in other.items():
            bound = own.get(e, 0) / c
            if c < 0:
                low = max(low, bound)
            elif high is None or bound < high:
                high = bound
        if high is not None and high < low:
            return None
        rounded = 2 * power_of_two(low)
        return m * (rounded if high is None or rounded <= high else low)

    def binomials(self) -> list[Binomial] | None:
        """Squares that take up every negative term, each with two others, as in AM–GM.

        No cut removes a term such as the last in u²w⁴ + v⁶ − uv⁴w, which vanishes along an edge.
        """
        negative = {e: -c for e, c in self.terms.items() if c < 0}
        if len(negative) > 2 * self.form.total_degree():
            return None
        left = {e: c for e, c in self.terms.items() if c > 0}
        sizes, found = {e: log2(c) for e, c in left.items()}, []
        for e, c in sorted(negative.items(), key=lambda term: -max(term[0])):
            double = [2 * k for k in e]
            mirrored = ((p, tuple(map(sub, double, p))) for p in sizes if p > e)
            pairs = [(sizes[p] + sizes[q], p, q) for p, q in mirrored if q in sizes]
            if not pairs:
                return None
            _, p, q = max(pairs)
            whole, part = divmod((sizes[q] - sizes[p]) / 2, 1)
            ratio = near(2**part, 0.02) * fmpq(2) ** int(whole)
            left[p] -= c / (2 * ratio)
            left[q] -= c * ratio / 2
            if min(left[p], left[q]) < 0:
                return None
            for used in (p, q):
                del sizes[used]
                sizes |= {used: log2(left[used])} if left[used] else {}
            term, common = self.form.context().from_dict, tuple(map(min, p, q))
            first, second = (
                tuple((a - b) // 2 for a, b in zip(r, common, strict=True)) for r in (p, q)
            )
            found.append(
                Binomial(term({common: c / (2 * ratio)}), term({first: 1, second: -ratio}))
            )
        return found

    @cached_property
    def terms(self) -> dict[tuple[int, ...], fmpq]:
        return _terms(self.form)

    @cached_property
    def troubled(self) -> list[int]:
        """The coordinates that occur in negative terms."""
        negative = [e for e, c in self.terms.items() if c < 0]
        return [k for k in self.live if any(e[k] for e in negative)] or self.live

    @cached_property
    def lengths(self) -> list[fmpq]:
        return [sum(vertex, fmpq()) for vertex in self.vertices]

    def cut(self) -> Cut | None:
        """Along a linear constraint, through a zero, or else across the most curved edge."""
        for g in self.constraints.values():
            if g.form.total_degree() == 1:
                weights = [
                    g.form.derivative(k).leading_coefficient() for k in range(len(self.lengths))
                ]
                if (i := weights.index(max(weights))) != (j := weights.index(min(weights))):
                    return Cut(i, j, -weights[j] / weights[i])
        for zero in self.zeros:
            if len(support := [k for k in self.live if zero[k]]) > 1:
                i, j = sorted(support, key=self.lengths.__getitem__)[:2]
                return Cut(i, j, zero[i] / zero[j])
        if len(self.live) < 2:
            return None
        i, j = self.worst_edge()
        return Cut(i, j, power_of_two(self.lengths[j] / self.lengths[i]))

    def worst_edge(self) -> tuple[int, int]:
        """The one with the largest second difference at the least Bernstein coefficient."""
        lengths = [LN2 * log2(length) for length in self.lengths]

        def size(e: Sequence[int], c: fmpq) -> float:
            scales = (lgamma(int(k) + 1) - int(k) * s for k, s in zip(e, lengths, strict=True))
            return LN2 * log2(c) + sum(scales)

        top, worst = max((size(e, c), e) for e, c in self.terms.items() if c < 0)

        def neighbour(i: int, j: int) -> float:
            e = tuple(k + (n == i) - (n == j) for n, k in enumerate(worst))
            c = self.terms.get(e)
            return (1 if c > 0 else -1) * exp(min(size(e, c) - top, 100)) if c else 0

        support = [k for k in self.live if worst[k]]
        corners = (c for e, c in self.terms.items() if max(e) == sum(e))
        if len(support) > 1 and min(corners, default=0) >= 0:
            return max(combinations(support, 2), key=lambda e: neighbour(*e) + neighbour(*e[::-1]))
        rows = np.array(self.vertices, dtype=float)
        rows /= rows.sum(axis=1, keepdims=True)
        return max(combinations(self.live, 2), key=lambda e: np.ptp(rows[list(e)], axis=0).sum())

    def half(self, cut: Cut, above: bool) -> Cell:
        """Above the cut, uᵢ − ratio·uⱼ takes the place of uᵢ. Below, its opposite takes uⱼ's."""
        u, (i, j, ratio) = list(self.form.context().gens()), cut
        # The old coordinate k is a times the new one, plus b times the coordinate n.
        k, n, a, b = (i, j, fmpq(1), ratio) if above else (j, i, 1 / ratio, 1 / ratio)
        u[k] = a * u[k] + b * u[n]
        vertices = list(self.vertices)
        vertices[n] = tuple(x + b * y for x, y in zip(vertices[n], vertices[k], strict=True))
        vertices[k] = tuple(a * y for y in vertices[k])
        zeros = ((*z[:k], (z[k] - b * z[n]) / a, *z[k + 1 :]) for z in self.zeros)
        return self.composed(u, tuple(vertices), tuple(z for z in zeros if z[k] >= 0))

    def face(self, vanishing: Sequence[int]) -> Cell:
        u = [0 * x if k in vanishing else x for k, x in enumerate(self.form.context().gens())]
        zeros = (z for z in self.zeros if not any(z[k] for k in vanishing))
        return self.composed(u, self.vertices, tuple(zeros))

    def in_order(self) -> tuple[Cell, list[int]]:
        """With its coordinates sorted, so that mirror images are equal. Also where each was."""
        u, ones = self.form.context().gens(), [1] * len(self.vertices)
        forms = (self.form, *(g.form for g in self.constraints.values()))
        order = sorted(range(len(u)), key=lambda k: [f.derivative(k)(*ones) for f in forms])
        if order == sorted(order):
            return self, order
        vertices = tuple(self.vertices[k] for k in order)
        zeros = tuple(tuple(z[k] for k in order) for z in self.zeros)
        return self.composed([u[order.index(k)] for k in range(len(u))], vertices, zeros), order

    def composed(
        self, u: Sequence[fmpq_mpoly], vertices: tuple[Vector, ...], zeros: tuple[Vector, ...]
    ) -> Cell:
        """Constraints that hold on the whole of the new cell are dropped."""
        moved = {n: g._replace(form=g.form.compose(*u)) for n, g in self.constraints.items()}
        kept = {
            n: g
            for n, g in moved.items()
            if not is_evident(g.form) or (g.is_strict and g.form.is_zero())
        }
        return Cell(self.form.compose(*u), kept, vertices, zeros)


def is_evident(form: fmpq_mpoly) -> bool:
    return min(form.coeffs(), default=0) >= 0


def _negative_gcd(form: fmpq_mpoly) -> list[int]:
    """The exponents of the monomial that divides its negative terms. Empty if there are none."""
    return [int(min(column)) for column in zip(*(e for e, c in form.terms() if c < 0), strict=True)]


def _terms(form: fmpq_mpoly) -> dict[tuple[int, ...], fmpq]:
    return {tuple(map(int, e)): c for e, c in zip(form.monoms(), form.coeffs(), strict=True)}
