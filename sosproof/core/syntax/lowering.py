"""From a statement with quotients, roots and the like to one in polynomials alone.

A claim is asserted wherever the hypotheses hold and every expression is defined. Lowering makes
each symbol an ordinary variable, and its definition a hypothesis. At every such point the symbols
have values that satisfy their definitions, so a proof of the lowered claim proves the statement.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TypeVar

from flint import arb, ctx, fmpq

from sosproof.core.algebra import Hypothesis, MatrixInequality, Polynomial, Relation, Sign, symbols
from sosproof.core.algebra.budget import TERM, spend
from sosproof.core.algebra.polynomial import Symbol

PRECISION = 256  # bits

H = TypeVar("H", bound=Hypothesis)
Value = fmpq | arb


def plain(p: Polynomial) -> Polynomial:
    """With its symbols as ordinary variables."""
    if not (found := p.sources and p.symbols):
        return p
    terms = {tuple(map(str, m)): c for m, c in p.terms.items()}
    return Polynomial(terms, p.sources.difference(found))


def lowered(relation: H) -> H:
    if isinstance(relation, Relation):
        if not (relation.text or relation.polynomial.sources):
            return relation
        return replace(relation, polynomial=plain(relation.polynomial), text="")
    if not any(p.sources for p in relation.entries):
        return relation
    return replace(relation, rows=tuple(tuple(map(plain, row)) for row in relation.rows))


def closed(relation: H, names: list[str]) -> H:
    """With each open sum worked out over these variables."""
    rows = tuple(tuple(symbols.closed(p, names) for p in row) for row in relation.rows)
    if isinstance(relation, Relation):
        return replace(relation, polynomial=rows[0][0])
    return replace(relation, rows=rows)


def symbols_in(polynomials: Iterable[Polynomial]) -> list[Symbol]:
    """Each comes after those in its own argument."""
    return Polynomial({}, frozenset().union(*(p.sources for p in polynomials))).symbols


def definitions(found: Iterable[Symbol]) -> list[Relation]:
    return list(dict.fromkeys(lowered(r) for symbol in found for r in symbols.definition(symbol)))


@dataclass(frozen=True, eq=False)
class Statement:
    """Claims and hypotheses as they were written, and the symbols that must be defined."""

    claims: tuple[Relation, ...]
    given: tuple[Hypothesis, ...]
    symbols: tuple[Symbol, ...]

    @cached_property
    def variables(self) -> list[str]:
        entries = (p for relation in (*self.claims, *self.given) for p in relation.entries)
        return symbols.free_variables([*entries, Polynomial({}, frozenset(self.symbols))])

    @property
    def polynomial_given(self) -> list[Hypothesis]:
        """The hypotheses that hold no symbol."""
        return [g for g in self.given if not symbols_in(g.entries)]

    @property
    def hypotheses(self) -> list[Hypothesis]:
        """Those of the lowered statement."""
        return list(dict.fromkeys([*map(lowered, self.given), *definitions(self.symbols)]))

    @property
    def conditions(self) -> list[str]:
        """Where everything is defined, less what the signs given to variables plainly imply."""
        bounds = (g for g in self.given if isinstance(g, Relation) and g.sign is not Sign.ZERO)
        signs: dict[str, set[Sign]] = {}
        for g in bounds:
            if g.degree == 1 == len(g.polynomial.terms) and g.polynomial.lead > 0:
                signs.setdefault(min(g.variables), set()).add(g.sign)

        def is_plain(symbol: Symbol) -> bool:
            terms = symbol.argument.terms
            nonnegative = all(
                c > 0 and all(x in signs or m.count(x) % 2 == 0 for x in m)
                for m, c in terms.items()
            )
            positive = any(all(Sign.POSITIVE in signs.get(x, ()) for x in m) for m in terms)
            return nonnegative and (positive or symbol.function == "root")

        conditions = (symbols.condition(s) for s in self.symbols if not is_plain(s))
        return list(filter(None, conditions))

    def subject(self) -> dict[str, str]:
        """All that `verify` needs to lower it again."""
        return {
            "kind": "formula",
            "claim": "; ".join(map(repr, self.claims)),
            "given": "; ".join(map(repr, self.given)),
            "defined": " + ".join(symbol.text for symbol in self.symbols),
        }

    def failing(self, point: Mapping[str, fmpq]) -> Relation | None:
        """A claim that is surely false at a point where all is defined and the hypotheses hold."""
        with ctx.workprec(PRECISION):
            if (values := self._values(point)) is None:
                return None
            return next((claim for claim in self.claims if _truth(claim, values) is False), None)

    def bound_at(self, p: Polynomial, point: Mapping[str, fmpq]) -> fmpq | None:
        """The value of p or just above it, if all is defined and the hypotheses surely hold."""
        with ctx.workprec(PRECISION):
            if (values := self._values(point)) is None:
                return None
            if isinstance(value := _at(p, values), fmpq):
                return value
        with ctx.workprec(64):
            mantissa, exponent = value.upper().man_exp()
        return mantissa * fmpq(2) ** int(exponent)

    def _values(self, point: Mapping[str, fmpq]) -> dict[str, Value] | None:
        """Exact where they are rational, and otherwise rigorous intervals (Johansson's Arb).

        None unless all is defined at the point, and the hypotheses surely hold there.
        """
        values: dict[str, Value] = {x: point[x] for x in self.variables}
        for symbol in self.symbols:
            if (value := _applied(symbol, _at(symbol.argument, values))) is None:
                return None
            values[symbol] = value
        return values if all(_truth(g, values) for g in self.given) else None


def _at(p: Polynomial, values: Mapping[str, Value]) -> Value:
    exact = {x: value for x in p.variables if isinstance(value := values[x], fmpq)}
    rest = plain(p).substitute(exact)  # so that what cancels does so exactly
    if not rest.degree:
        return rest.constant
    spend(TERM * sum(map(len, rest.terms)))
    return sum((prod((values[x] for x in m), start=arb(c)) for m, c in rest.terms.items()), arb())


def _applied(symbol: Symbol, value: Value) -> Value | None:
    """None if it is not defined there, or if the interval leaves that open."""
    match symbol.function:
        case "reciprocal":
            return 1 / value if value > 0 or value < 0 else None
        case "abs":
            return abs(value) if isinstance(value, fmpq) else abs(arb(value))
        case "root" if value > 0 or value == 0 or (value < 0 and symbol.order % 2):
            if isinstance(value, fmpq):
                exact = symbols.rational_root(value, symbol.order)
                if exact is not None:
                    return exact
            size = abs(arb(value)).root(symbol.order)
            return -size if value < 0 else size
        case "step" if value > 0 or value <= 0:
            return fmpq(int(value > 0))
        case "cos":
            return arb(value).cos() if value else fmpq(1)
        case "sin":
            return arb(value).sin() if value else fmpq()
    return None


def _truth(relation: Hypothesis, values: Mapping[str, Value]) -> bool | None:
    """None if the intervals leave it open."""
    rows = [[_at(p, values) for p in row] for row in relation.rows]
    if all(isinstance(value, fmpq) for row in rows for value in row):
        numbers = tuple(tuple(map(Polynomial.of, row)) for row in rows)
        if isinstance(relation, Relation):
            return Relation(numbers[0][0], relation.sign).holds_at({})
        return MatrixInequality(numbers).holds_at({})
    if len(rows) > 1 or not (rows[0][0] > 0 or rows[0][0] < 0):
        return None
    return relation.sign is not Sign.ZERO and bool(rows[0][0] > 0)
