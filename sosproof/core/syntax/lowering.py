"""From a statement with quotients, roots and the like to one in polynomials alone.

A claim is asserted wherever the hypotheses hold and every expression is defined. Lowering makes
each symbol an ordinary variable, and its definition a hypothesis. At every such point the symbols
have values that satisfy their definitions, so a proof of the lowered claim proves the statement.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from flint import arb, ctx, fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, printing, symbols
from sosproof.core.algebra.factoring import factorization
from sosproof.core.algebra.points import PRECISION, Evaluation, Point, Value
from sosproof.core.algebra.polynomial import Symbol

H = TypeVar("H", bound=Hypothesis)


def plain(p: Polynomial) -> Polynomial:
    """With its symbols as ordinary variables."""
    if not (found := p.sources and p.symbols):
        return p
    terms = {
        tuple(str(x) if isinstance(x, Symbol) else x for x in m): c for m, c in p.terms.items()
    }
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


def integrality_facts(relations: Iterable[Hypothesis], integers: Iterable[str]) -> list[Relation]:
    """Those of the form p(p − 1) >= 0, for a p with whole coefficients in the whole variables.

    Such a g is whole, and 4g + 1 is a square. So g is at least −1/4, and therefore at least 0.
    """
    whole = frozenset(integers)

    def is_fact(g: Relation) -> bool:
        if not (g.sign is Sign.NONNEGATIVE and g.degree and is_whole(g.polynomial, whole)):
            return False
        unit, exponents = factorization(4 * g.polynomial + 1)
        return unit > 0 and not any(k % 2 for k in exponents.values())

    return [g for g in relations if isinstance(g, Relation) and is_fact(g)]


def is_whole(p: Polynomial, integers: frozenset[str]) -> bool:
    return p.variables <= integers and p.content.q == 1


@dataclass(frozen=True, eq=False)
class Statement:
    """Claims and hypotheses as they were written, and the symbols that must be defined."""

    claims: tuple[Relation, ...]
    given: tuple[Hypothesis, ...]
    symbols: tuple[Symbol, ...]
    integers: tuple[str, ...] = ()  # the variables that take only whole values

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

    def allowed(self, assumed: Iterable[Hypothesis]) -> list[Hypothesis]:
        """The `hypotheses`, and those `assumed` by a proof that hold of all whole numbers."""
        return [*self.hypotheses, *integrality_facts(assumed, self.integers)]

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
        fields = {
            "kind": "formula",
            "claim": "; ".join(map(repr, self.claims)),
            "given": "; ".join(map(repr, self.given)),
            "defined": " + ".join(symbol.text for symbol in self.symbols),
        }
        if self.integers:
            fields["integers"] = " + ".join(map(printing.name, self.integers))
        return fields

    def failing(self, point: Point) -> Relation | None:
        """A claim that is surely false at a point where all is defined and the hypotheses hold."""
        at = self.evaluation(point)
        return next((claim for claim in self.claims if at and at.truth(claim) is False), None)

    def evaluation(self, point: Point) -> Evaluation | None:
        """None unless all is defined at the point, and the hypotheses surely hold there.

        The point must exist. It may give values for symbols too, if they satisfy the definitions.
        """
        at = Evaluation(point)
        if not at.values.keys() >= set(self.variables):
            return None
        if not all(x in point.values and point.values[x].q == 1 for x in self.integers):
            return None
        for symbol in self.symbols:
            if symbol in at.values:
                is_fixed = symbol.function not in ("cos", "sin")  # those leave out their angle
                if not (is_fixed and all(map(at.truth, symbols.definition(symbol)))):
                    return None
                continue
            with ctx.workprec(PRECISION):
                if (value := _applied(symbol, at.of(symbol.argument))) is None:
                    return None
            at.values[symbol] = value
        return at if all(map(at.truth, self.given)) else None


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
