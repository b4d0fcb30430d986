"""Variables that take only some values: whole numbers, or the roots of an equation."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import floor

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, product, total, variable
from sosproof.core.algebra.factoring import factorization
from sosproof.core.algebra.terms import from_flint, to_flint
from sosproof.core.kernel import Multiple
from sosproof.exact.facts import Fact
from sosproof.exact.terms import squares
from sosproof.search.formulas import integers


@dataclass(frozen=True, eq=False)
class Roots:
    """The values of a variable whose equation is a product of distinct linear factors."""

    name: str
    values: list[fmpq]  # the least first
    equation: Fact

    @staticmethod
    def of(g: Hypothesis) -> Roots | None:
        if not (isinstance(g, Relation) and g.sign is Sign.ZERO and len(g.variables) == 1):
            return None
        linear = [p for p in factorization(g.polynomial)[1] if p.degree == 1]
        if len(linear) < max(2, g.degree):
            return None
        return Roots(
            min(g.variables), sorted(-p.constant / p.lead for p in linear), Fact.assumed(g)
        )

    def nonnegative(self, q: Polynomial) -> Fact:
        """For a q that is so at each root: q is Σ q(v)·L² there, for Lagrange's polynomials L."""
        x, order = variable(self.name), [self.name]
        pairs = [
            (q.at({self.name: v}), product((x - w) / (v - w) for w in self.values if w != v))
            for v in self.values
        ]
        rest = q - total(p * p * weight for weight, p in pairs)
        h = to_flint(rest.terms, order) / to_flint(self.equation.polynomial.terms, order)
        multiple = Multiple(Polynomial(from_flint(h, order)), self.equation.step)
        return Fact.by_terms(q >= 0, squares(pairs), multiple)


@dataclass(frozen=True, eq=False)
class Domains:
    whole: frozenset[str] = frozenset()
    finite: Mapping[str, Roots] = field(default_factory=dict)
    _gaps: dict[tuple[str, fmpq], Fact] = field(default_factory=dict)

    @staticmethod
    def of(given: Iterable[Hypothesis], whole: frozenset[str]) -> Domains:
        found = filter(None, map(Roots.of, given))
        return Domains(whole, {roots.name: roots for roots in found if roots.name not in whole})

    def __contains__(self, name: str) -> bool:
        return name in self.whole or name in self.finite

    def ends(self) -> Iterator[Fact]:
        """The bounds that the equations imply."""
        for name, roots in self.finite.items():
            yield roots.nonnegative(variable(name) - roots.values[0])
            yield roots.nonnegative(roots.values[-1] - variable(name))

    def around(self, name: str, value: fmpq) -> tuple[fmpq, fmpq]:
        """The two neighbouring values that are nearest to having low <= value < high."""
        if name in self.whole:
            return fmpq(floor(value)), fmpq(floor(value) + 1)
        values = self.finite[name].values
        place = min(max(bisect_right(values, value), 1), len(values) - 1)
        return values[place - 1], values[place]

    def nearest(self, name: str, value: fmpq) -> fmpq:
        return min(self.around(name, value), key=lambda v: abs(v - value))

    def gap(self, name: str, value: fmpq) -> Fact:
        """That the variable is not strictly between the values `around` this one."""
        x, (low, high) = variable(name), self.around(name, value)
        if name in self.whole:
            return Fact.assumed(integers.gap(x, low))
        if (name, low) not in self._gaps:
            self._gaps[name, low] = self.finite[name].nonnegative((x - low) * (x - high))
        return self._gaps[name, low]

    def rounded(self, fact: Fact) -> Fact:
        """An inequality, moved in to the next value that it allows."""
        g = fact.relation
        if not (
            g.degree == 1 == len(g.variables) == len(g.rows) and min(g.variables) in self.finite
        ):
            return integers.rounded(fact, self.whole)
        name, (p, _, level) = min(g.variables), integers.whole_part(fact.polynomial)
        values = sorted(p.lead * v for v in self.finite[name].values)
        place = (bisect_right if fact.is_strict else bisect_left)(values, level)
        if not 0 < place < len(values):
            return fact
        low, high = values[place - 1 : place + 1]
        return integers.across(fact, low, high, self.gap(name, p.lead * (low + high) / 2).step)
