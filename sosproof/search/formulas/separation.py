"""Splits a sum of roots into claims about one root each.

To prove Σ Tᵢ >= 0, find polynomials z > 0 and yᵢ with Σ yᵢ = 0, such that z·Tᵢ >= κ·yᵢ for each i.
The unit κ is 1 or one of the roots. In contests this is known as isolated fudging, and tangent
lines are the case of a constant z. At each point the conditions are linear in the coefficients, so
a linear program over sample points proposes them.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations_with_replacement
from math import ceil
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat
from scipy.optimize import linprog

from sosproof._arrays import Floats
from sosproof.core.algebra import Monomial, Polynomial, total
from sosproof.core.algebra.numbers import near
from sosproof.exact.linear import null_space
from sosproof.local.points import Point
from sosproof.search.formulas.sampling import Sampler

MAX_DEGREE, MAX_UNKNOWNS, MAX_EQUALITIES = 3, 160, 12
MAX_ROUNDS = 12
LEAST_MARGIN = 1e-3  # as a share of the claim's own slack
MAX_DENOMINATOR = 2_000  # of a value or a slope at a case of equality


class Separation(NamedTuple):
    unit: Polynomial
    terms: list[Polynomial]
    z: Polynomial
    y: list[Polynomial]


class Separator:
    def __init__(
        self,
        sampler: Sampler,
        terms: Mapping[Polynomial, list[Polynomial]],
        minima: list[Mapping[str, float]],
    ) -> None:
        """`terms` holds the Tᵢ for each unit that may do."""
        self.sampler, self.terms = sampler, terms
        degrees = list(map(sampler.degree, sampler.terms))
        self.degree = degrees[0] if all(_same(d, degrees[0]) for d in degrees) else None
        self.equalities = sampler.equalities(minima, self.degree is not None)[:MAX_EQUALITIES]
        self.points = np.hstack([sampler.spread, *map(sampler.around, self.equalities)])
        self.conditions = {
            unit: found for unit in terms if (found := self.exact_ratios(unit)) is not None
        }

    def choices(self) -> Iterator[tuple[Polynomial, list[Monomial], list[Monomial]]]:
        """A unit, and the monomials of z and of each y. The smallest come first."""
        for degree in range(MAX_DEGREE + 1):
            for unit in list(self.conditions)[:2]:
                own = self.sampler.degree(unit)
                if self.degree is not None and own is not None:
                    if not _same(gap := round(self.degree - own), self.degree - own):
                        continue
                    low = degree + max(0, -gap)
                    sizes = [self.monomials([low]), self.monomials([low + gap])]
                else:
                    growth = max(map(self.sampler.growth, self.terms[unit]))
                    gap = max(0, ceil(growth - self.sampler.growth(unit) - 0.1))
                    sizes = [self.monomials(range(degree + k, -1, -1)) for k in (0, gap)]
                if (
                    all(sizes)
                    and len(sizes[0]) + len(self.terms[unit]) * len(sizes[1]) <= MAX_UNKNOWNS
                ):
                    yield unit, sizes[0], sizes[1]

    def monomials(self, degrees: Iterable[int]) -> list[Monomial]:
        """Less those that the equations make a combination of earlier ones."""
        names = sorted(self.sampler.names)
        every = [m for d in degrees for m in combinations_with_replacement(names, d)]
        if len(every) > MAX_UNKNOWNS:
            return every
        values = self.sampler.at(map(Polynomial.monomial, every), self.points[:, ::8]).T
        values /= np.abs(values).max(axis=1, keepdims=True) + 1e-300
        kept: list[int] = []
        for k in range(len(every)):
            if np.linalg.matrix_rank(values[:, [*kept, k]], rtol=1e-7) > len(kept):
                kept.append(k)
        return [every[k] for k in kept]

    def exact_ratios(
        self, unit: Polynomial
    ) -> list[tuple[Point, list[fmpq], list[fmpq], list[fmpq]]] | None:
        """Each Tᵢ/κ at each case of equality, with a flat direction and the slopes along it.

        None unless all of them are rational. The direction may be zero.
        """
        sampler, found = self.sampler, []
        for point in self.equalities:
            *values, size = sampler.at([*self.terms[unit], unit], sampler.column(point))[:, 0]
            if not abs(size) > 1e-9:
                continue
            ratios = np.array(values) / size
            for way in [[fmpq()] * len(point), *sampler.flat_directions(point)]:
                *slopes, change = sampler.slopes([*self.terms[unit], unit], point, way)
                numbers = np.array([ratios, (slopes - ratios * change) / size])
                exact = [[near(v, 1e-8 * max(1, abs(v))) for v in row] for row in numbers.tolist()]
                if any(v.q > MAX_DENOMINATOR for row in exact for v in row):
                    return None
                found.append((point, way, exact[0], exact[1]))
        return found

    def proposed(
        self, unit: Polynomial, of_z: list[Monomial], of_y: list[Monomial]
    ) -> Separation | None:
        """The last y is minus the sum of the others. Each term gets a share of the slack."""
        sampler, count = self.sampler, len(self.terms[unit])
        space = self.solutions(unit, of_z, of_y)
        points = self.points[:, sampler.slack(self.points) > 1e-8]
        if not (len(space) and points.size):
            return None
        *terms, size = sampler.at([*self.terms[unit], unit], points)
        z, y = (sampler.at(map(Polynomial.monomial, ms), points).T for ms in (of_z, of_y))
        weight = np.abs(z).sum(axis=1) + 1e-300
        share = (sum(terms) * weight / count)[:, None]
        shares = np.vstack([np.eye(count - 1), -np.ones(count - 1)])
        rows = [
            np.hstack([term[:, None] * z, -np.kron(own, size[:, None] * y)]) / share
            for term, own in zip(terms, shares, strict=True)
        ]
        rows.append(np.hstack([z / weight[:, None], np.zeros((len(z), (count - 1) * len(of_y)))]))
        basis = np.array(space, dtype=float).T
        matrix = np.vstack(rows) @ basis
        coordinates = _widest(matrix, rows[-1].mean(axis=0) @ basis)
        if coordinates is None:
            return None
        values = iter((fmpq_mat([coordinates]) * fmpq_mat(space)).entries())
        z_, *y_ = (
            Polynomial(dict(zip(ms, values, strict=False))) for ms in (of_z, *[of_y] * (count - 1))
        )
        return Separation(unit, self.terms[unit], z_, [*y_, -total(y_)])

    def violates(self, separation: Separation, points: Floats) -> bool:
        unit, terms, z, ys = separation
        claims = (z * term - unit * y for term, y in zip(terms, ys, strict=True))
        return bool((self.sampler.at([z, *claims], points) < -1e-10).any())

    def solutions(
        self, unit: Polynomial, of_z: list[Monomial], of_y: list[Monomial]
    ) -> list[list[fmpq]]:
        """A basis of the coefficients with which each yᵢ/z touches Tᵢ/κ where it must."""
        count, rows = len(self.terms[unit]) - 1, []
        zero = [fmpq()] * len(of_y)
        for point, way, ratios, slopes in self.conditions[unit]:

            def change(m: Monomial, point: Point = point, way: list[fmpq] = way) -> fmpq:
                p, moves = Polynomial.monomial(m), zip(self.sampler.names, way, strict=True)
                if not any(way):
                    return p.at(point)
                return sum((p.derivative(x).at(point) * v for x, v in moves), fmpq())

            values = [(change(m), Polynomial.monomial(m).at(point)) for m in of_z]
            own = [-change(m) for m in of_y]
            for i in range(count):
                rows += [ratios[i] * moved + slopes[i] * value for moved, value in values]
                rows += zero * i + own + zero * (count - 1 - i)
        width = len(of_z) + count * len(of_y)
        space = null_space(fmpq_mat(len(rows) // width, width, rows))
        reduced = space.lll() if space.nrows() else space
        return [list(map(fmpq, row)) for row in reduced.tolist()]


def _widest(matrix: Floats, mean: Floats) -> list[fmpq] | None:
    """Short fractions at which every row is positive, near where the least is greatest."""
    if not np.isfinite(matrix).all():
        return None
    height, width = matrix.shape
    # The slack at a point can be tiny, and would give its rows huge entries.
    rows = np.hstack([-matrix, np.ones((height, 1))])
    rows /= np.maximum(1, np.abs(matrix).max(axis=1, keepdims=True) / 100)
    cost, chosen = np.append(np.zeros(width), -1), np.arange(0, height, 1 + height // (8 * width))
    for _ in range(MAX_ROUNDS):  # few rows matter, so they join as they are found to
        found = linprog(cost, rows[chosen], 0 * chosen, [np.append(mean, 0)], [1], (-1e3, 1e3))
        if not found.success or found.x[-1] < LEAST_MARGIN:
            return None
        values = matrix @ found.x[:-1]
        if (margin := values.min()) > 0.8 * found.x[-1]:
            break
        chosen = np.union1d(chosen, np.argsort(values)[: 4 * width])
    else:
        return None
    for denominator in 2 ** np.arange(20):
        whole = np.rint(found.x[:-1] * denominator)
        if (matrix @ whole).min() > 0.7 * margin * denominator:
            return [fmpq(int(n), int(denominator)) for n in whole]
    return None


def _same(a: float | None, b: float | None) -> bool:
    return a is not None and b is not None and abs(a - b) < 1e-6
