"""Real points that are known exactly, though some of their coordinates are irrational."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from sosproof.core.algebra.budget import TERM, matrix_product, spend
from sosproof.core.algebra.matrices import is_semidefinite
from sosproof.core.algebra.numbers import short_decimal
from sosproof.core.algebra.polynomial import Polynomial, collect
from sosproof.core.algebra.printing import name, number, rounded
from sosproof.core.algebra.relation import Hypothesis, Sign
from sosproof.core.algebra.terms import Monomial
from sosproof.errors import TooLarge

PRECISION = 256  # bits
MAX_BOX = 500  # coordinates

Value = fmpq | arb


class Side(NamedTuple):
    """One coordinate of a box, and one of the equations that fix the point in it."""

    low: fmpq
    high: fmpq
    equation: Polynomial

    @staticmethod
    def around(value: fmpq, places: int, equation: Polynomial) -> Side:
        """With so many decimal places in its ends."""
        step = fmpq(10) ** -places
        start = (value / step).floor() * step
        return Side(start - step, start + 2 * step, equation / equation.content)

    @property
    def middle(self) -> fmpq:
        return (self.low + self.high) / 2


@dataclass(frozen=True)
class Point:
    """Rational `values`. The other coordinates are the solution of the equations in a `box`."""

    values: Mapping[str, fmpq]
    box: Mapping[str, Side] = field(default_factory=dict)

    @property
    def middle(self) -> dict[str, fmpq]:
        """A rational point close by."""
        return {**self.values, **{x: side.middle for x, side in self.box.items()}}

    def text(self, names: Iterable[str]) -> str:
        """As `x = 1/2, y = ~1.414214`."""
        box, values = self.box, self.values
        shown = (
            (x, f"~{rounded(box[x].middle)}" if x in box else number(values[x])) for x in names
        )
        return ", ".join(f"{name(x)} = {value}" for x, value in shown)

    def exists(self) -> bool:
        """Whether the box surely holds just one solution, by Moore's interval Newton test.

        It does if m − J⁻¹F(m) lies in the box, for its middle m and every Jacobian J on it.
        """
        if (size := len(self.box)) > MAX_BOX:
            raise TooLarge(f"a point is past the limit of {MAX_BOX} irrational coordinates")
        middle, sides = self.middle, self.box.values()
        if len(middle) < len(self.values) + size or any(
            not (side.low < side.high and side.equation.variables <= middle.keys())
            for side in sides
        ):
            return False
        spend(20 * matrix_product(size, size, size, PRECISION // 4))
        at, place = Evaluation(self), {x: k for k, x in enumerate(self.box)}
        with ctx.workprec(PRECISION):
            jacobian = arb_mat(size, size)
            for row, equation in enumerate(at.equations):
                for x in equation.variables:
                    jacobian[row, place[x]] = at.enclosure(equation.derivative(x))
            residual = arb_mat(size, 1, [arb(e.at(middle)) for e in at.equations])
            steps = jacobian.solve(residual, nonstop=True, algorithm="precond").entries()
            return all(2 * abs(d) < s.high - s.low for d, s in zip(steps, sides, strict=True))


class Evaluation:
    """Values at a point that exists: rational, or else rigorous intervals (Johansson's Arb)."""

    def __init__(self, point: Point) -> None:
        self.values: dict[str, Value] = dict(point.values)
        self.order = list(point.box)
        self.equations = [side.equation.substitute(point.values) for side in point.box.values()]
        with ctx.workprec(PRECISION):
            self.values |= {x: arb(s.low).union(arb(s.high)) for x, s in point.box.items()}

    def of(self, p: Polynomial) -> Value:
        exact = {x: value for x in p.variables if isinstance(value := self.values[x], fmpq)}
        if len(exact) == len(p.variables):
            return p.at(exact)
        rest = Polynomial(p.terms).substitute(exact)  # so that what cancels does so exactly
        if not rest.degree:
            return rest.constant
        value = self.enclosure(rest)
        return fmpq() if value.contains(0) and self.vanishes(rest) else value

    def truth(self, relation: Hypothesis) -> bool | None:
        """None if the intervals leave it open."""
        rows = [list(map(self.of, row)) for row in relation.rows]
        if rows[1:]:
            exact = [[value for value in row if isinstance(value, fmpq)] for row in rows]
            is_exact = all(len(row) == len(rows) for row in exact)
            return is_semidefinite(fmpq_mat(exact)) if is_exact else None
        ((value,),) = rows
        if value > 0 or value < 0:
            return relation.sign is not Sign.ZERO and bool(value > 0)
        return relation.sign is not Sign.POSITIVE if isinstance(value, fmpq) else None

    def above(self, p: Polynomial) -> fmpq:
        """The value of p if it is rational, and otherwise a short number just above it."""
        if isinstance(value := self.of(p), fmpq):
            return value
        middle, radius = value.mid().fmpq(), value.rad().fmpq()
        margin = 2 * radius + abs(middle) / 10**15  # so that intervals can tell the two apart
        return short_decimal(middle + margin, middle + 2 * margin) if margin else middle

    def enclosure(self, p: Polynomial) -> arb:
        spend(TERM * sum(map(len, p.terms)))
        with ctx.workprec(PRECISION):
            terms = (prod((self.values[x] for x in m), start=arb(c)) for m, c in p.terms.items())
            return arb(sum(terms, arb()))

    def vanishes(self, p: Polynomial) -> bool:
        """Whether nothing is left on division by one equation, or by all of them in turn."""
        spend(TERM * len(self.equations))
        if not p.variables.issubset(self.order):
            return False
        if any(e.variables <= p.variables and not self.remainder(p, e) for e in self.equations):
            return True
        for equation in self.equations:
            p = self.remainder(p, equation)
        return not p

    def remainder(self, p: Polynomial, divisor: Polynomial) -> Polynomial:
        """In the lexicographic order of the box's coordinates."""
        names = [x for x in self.order if x in divisor.variables] if divisor else []
        lead = max(divisor.terms, key=lambda m: [m.count(x) for x in names], default=())
        while lead and (quotient := _divisible(p, lead)):
            p -= quotient * divisor * (1 / divisor.terms[lead])
        return p


def _divisible(p: Polynomial, divisor: Monomial) -> Polynomial:
    """The terms of p that a monomial divides, each divided by it."""
    spend(TERM * len(p.terms))
    found = []
    for m, c in p.terms.items():
        if all(m.count(x) >= divisor.count(x) for x in set(divisor)):
            rest = list(m)
            for x in divisor:
                rest.remove(x)
            found.append((tuple(rest), c))
    return collect(found)
