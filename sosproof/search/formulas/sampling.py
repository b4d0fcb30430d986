"""A statement in floating point: its feasible points, and its cases of equality."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice, product
from math import prod

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, Relation, Sign, total, variable
from sosproof.core.algebra.numbers import approximate, near
from sosproof.core.algebra.univariate import dense
from sosproof.core.syntax.lowering import Statement
from sosproof.exact.linear import null_space
from sosproof.local.points import Point
from sosproof.local.problem import NumericProblem
from sosproof.sos.scaling import IDENTITY
from sosproof.tolerances import FEASIBLE

SAMPLES, NEIGHBOURS, MAX_PATTERNS = 3_000, 150, 200
FARTHEST = 1e3  # beyond this, the slack is lost in rounding
STEP = 1e-5  # of central differences, which leaves ten digits
TIGHT = 1e-9  # relative to the terms of the claim


class Sampler:
    """Points are columns, with a row for each of the statement's variables."""

    def __init__(self, statement: Statement, terms: list[Polynomial]) -> None:
        self.statement, self.terms, self.names = statement, terms, statement.variables
        self.rng = np.random.default_rng(0)
        self.given = [g for g in statement.given if isinstance(g, Relation)]
        self.plain = [g for g in statement.polynomial_given if isinstance(g, Relation)]
        bounds = (variable(x) ** 2 >= 0 for x in self.names)  # so that it has every variable
        self.problem = NumericProblem(total([]), [*self.plain, *bounds], IDENTITY)

    def at(self, polynomials: Iterable[Polynomial], points: Floats) -> Floats:
        """A row for each, with NaN where the statement is not defined."""
        values = dict(zip(self.names, points, strict=True))

        def value(p: Polynomial) -> Floats:
            terms = (approximate(c) * prod(values[x] for x in m) for m, c in p.terms.items())
            return np.asarray(sum(terms, 0 * points[0]))

        with np.errstate(all="ignore"):
            for symbol in self.statement.symbols:
                inner = value(symbol.argument)
                if symbol.function == "root":
                    size = np.abs(inner) ** (1 / symbol.order)
                    below = -size if symbol.order % 2 else np.where(inner > -1e-13, 0, np.nan)
                    values[symbol] = np.where(inner >= 0, size, below)
                elif symbol.function == "step":
                    values[symbol] = np.heaviside(inner, 0)
                else:
                    values[symbol] = getattr(np, symbol.function)(inner)
            return np.array(list(map(value, polynomials)))

    def feasible(self, starts: Floats) -> Floats:
        """The starts, moved onto the hypotheses. Those that get nowhere are dropped."""
        points = self.problem.descend(starts)
        points[np.abs(points) < 1e-10] = 0
        keep = np.isfinite(self.at(self.terms, points)).all(axis=0)
        keep &= np.abs(points).max(axis=0, initial=0) < FARTHEST
        values = self.at((g.polynomial for g in self.given), points)
        for g, row in zip(self.given, values, strict=True):
            keep &= (np.abs(row) if g.sign is Sign.ZERO else -row) < FEASIBLE
        return points[:, keep]

    def slack(self, points: Floats) -> Floats:
        """The sum of the terms, as a share of their sizes."""
        values = self.at(self.terms, points)
        with np.errstate(all="ignore"):
            return np.asarray(values.sum(axis=0) / (np.abs(values).sum(axis=0) + 1e-300))

    @cached_property
    def spread(self) -> Floats:
        """Of every size and sign, so that many end on the boundary."""
        shape = len(self.names), SAMPLES
        sizes = np.exp(self.rng.normal(size=shape) * self.rng.choice([0.3, 1, 2, 4], SAMPLES))
        signs = self.rng.choice([1, -1], shape, p=[0.85, 0.15])
        # On an edge or at a vertex, variables are often equal.
        starts = sizes * signs
        starts[0, ::7], starts[-1, ::5] = (
            starts[1 % len(starts), ::7],
            starts[-2 % len(starts), ::5],
        )
        return self.feasible(starts)

    def degree(self, p: Polynomial) -> float | None:
        """That of homogeneity, if the hypotheses have one too."""
        if any(len(set(map(len, g.polynomial.terms))) > 1 for g in self.plain):
            return None
        (before,), (after,) = (self.at([p], factor * self.spread) for factor in (1, 2))
        shown = np.abs(before) > 1e-6
        degrees = np.log2(np.abs(after[shown] / before[shown]) + 1e-300)
        return float(degrees[0]) if len(degrees) and np.ptp(degrees) < 1e-6 else None

    def growth(self, p: Polynomial) -> float:
        """Its degree far out, where all the variables are positive."""
        point = 1e4 * self.rng.uniform(1, 1.1, (len(self.names), 1))
        before, after = np.abs(self.at([p], point * [1, 100])[0])
        return float(np.log(after / before) / np.log(100)) if before > 0 < after else 0

    def equalities(self, minima: list[Mapping[str, float]], is_cone: bool) -> list[Point]:
        """The rational points where the terms add up to 0: on simple rays, or at the `minima`."""
        equation = next((g.polynomial for g in self.plain if g.sign is Sign.ZERO), None)
        candidates = []
        for ray in islice(product((1, 0, 2), repeat=len(self.names)), MAX_PATTERNS):
            line = {x: variable("t") * k for x, k in zip(self.names, ray, strict=True)}
            on_ray = dense(equation.substitute(line)) if equation else None
            sizes = [size for size, _ in on_ray.roots()] if on_ray else [fmpq(1)]
            candidates += [[approximate(size * k) for k in ray] for size in sizes]
        candidates += ([point[x] for x in self.names] for point in minima)
        points = np.array(candidates).reshape(-1, len(self.names))
        if is_cone:
            sizes = np.abs(points).max(axis=1, keepdims=True)
            points = (points / np.where(sizes > 0, sizes, np.nan))[sizes[:, 0] > 0]
        finite = points[(np.abs(points) < 1e6).all(axis=1)].tolist()
        rational = dict.fromkeys(tuple(near(v, 1e-4) for v in point) for point in finite)
        found = (dict(zip(self.names, point, strict=True)) for point in rational)
        closure = [g if g.sign is Sign.ZERO else g.polynomial >= 0 for g in self.plain]
        return [
            point
            for point in found
            if all(v.q < 50 for v in point.values())
            and all(g.holds_at(point) for g in closure)
            and abs(self.slack(self.column(point))[0]) < TIGHT
        ]

    def around(self, point: Point) -> Floats:
        sizes = self.rng.choice([0.3, 0.1, 0.02], NEIGHBOURS)
        moves = self.rng.normal(size=(len(self.names), NEIGHBOURS)) * sizes
        return self.feasible(self.column(point) + moves)

    def column(self, point: Point) -> Floats:
        return np.array([[approximate(point[x])] for x in self.names])

    def slopes(self, polynomials: list[Polynomial], point: Point, way: list[fmpq]) -> Floats:
        step = STEP * np.array([[approximate(v)] for v in way])
        ahead, behind = self.at(polynomials, self.column(point) + step * [1, -1]).T
        return np.asarray((ahead - behind) / (2 * STEP))

    def flat_directions(self, point: Point) -> list[list[fmpq]]:
        """At a case of equality: a basis of the feasible directions with no first-order change."""

        def tangents(relations: Iterable[Relation]) -> list[list[fmpq]]:
            rows = [g.polynomial.derivative(x).at(point) for g in relations for x in self.names]
            space = null_space(fmpq_mat(len(rows) // len(self.names), len(self.names), rows))
            return [[fmpq(v, max(map(abs, row))) for v in row] for row in space.tolist()]

        def is_flat(ways: list[list[fmpq]]) -> bool:
            slopes = np.array([self.slopes(self.terms, point, way) for way in ways])
            return not ways or bool(np.abs(slopes.sum(axis=1)).max() < 1e-6)

        active = [g for g in self.plain if not g.polynomial.at(point)]
        for g in [g for g in active if g.sign is not Sign.ZERO]:
            if is_flat(tangents(others := [h for h in active if h is not g])):
                active = others
        return ways if is_flat(ways := tangents(active)) else []
