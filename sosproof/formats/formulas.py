"""What an export needs to state a formula as written, and to derive it from its lowered form.

Nothing here depends on the notation of the other system.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from flint import fmpq

from sosproof.core.algebra import (
    Hypothesis,
    Monomial,
    Polynomial,
    Relation,
    Sign,
    compare,
    logic,
    product,
)
from sosproof.core.algebra.factoring import factorization
from sosproof.core.algebra.polynomial import Symbol, powers
from sosproof.core.algebra.symbols import closed, definition, free_variables
from sosproof.core.kernel import Assume, Certificate, Identity, Step
from sosproof.core.syntax.lowering import Statement, lowered, plain, symbols_in
from sosproof.core.verification.subjects import formula
from sosproof.exact.terms import ZERO, squares

Powers = list[tuple[str, int]]


def statement_of(certificate: Certificate) -> Statement | None:
    """The formula that a checked certificate is about, if any."""
    subject = certificate.subject
    if subject is None or subject["kind"] != "formula":
        return None
    return worked_out(formula.statement_in(subject))


def worked_out(statement: Statement) -> Statement:
    """With the sums in its relations' sides written in full.

    A relation keeps its sides and its parts only if they then give just its polynomial.
    """

    def scalar(relation: Relation) -> Relation:
        p = relation.polynomial
        again = logic.rebuilt(relation, lambda side: closed(side, statement.variables))
        is_same = again == relation and again.polynomial.symbols == p.symbols
        return again if is_same else Relation(p, relation.sign)

    given = (scalar(g) if isinstance(g, Relation) else g for g in statement.given)
    return replace(statement, claims=tuple(map(scalar, statement.claims)), given=tuple(given))


def variables(statement: Statement) -> list[str]:
    """The user's own, even those that cancel between two sides."""
    return free_variables([*_shown(statement), Polynomial({}, frozenset(statement.symbols))])


def written_symbols(statement: Statement) -> list[Symbol]:
    """All but the steps that only stand for truth values."""
    others = (symbol.argument for symbol in statement.symbols if symbol.function != "step")
    shown = set(symbols_in([*_shown(statement), *others]))
    return [s for s in statement.symbols if s.function != "step" or s in shown]


def _shown(statement: Statement) -> Iterator[Polynomial]:
    stack = [*statement.claims, *statement.given]
    while stack:
        if isinstance(relation := stack.pop(), Relation) and relation.operator:
            stack += relation.parts
            yield from relation.sides
        else:
            yield from relation.entries


def fraction_of(monomial: Monomial) -> tuple[Powers, Powers]:
    """Its factors that are no reciprocals, and those that are."""
    parts: tuple[Powers, Powers] = [], []
    for x, k in powers(monomial):
        parts[isinstance(x, Symbol) and x.function == "reciprocal"].append((x, k))
    return parts


def condition(symbol: Symbol) -> Relation | None:
    """Where it is defined, as a comparison of its argument with 0, unless that is everywhere."""
    p = symbol.argument
    if symbol.function == "reciprocal":
        return compare(p, "!=", ZERO)
    if symbol.function == "root" and symbol.order % 2 == 0:
        return Relation(p, Sign.NONNEGATIVE, "", ">=", (p, ZERO))
    return None


@dataclass(frozen=True)
class Given:
    """The hypothesis at this place in the statement."""

    place: int


@dataclass(frozen=True)
class Defining:
    """The relation at this place in a symbol's `definition`."""

    symbol: Symbol
    place: int


@dataclass(frozen=True)
class Gap:
    """p(p − 1) >= 0, for a p that takes only whole values."""

    p: Polynomial


class Lowering:
    """Why each hypothesis of a lowered theorem holds, wherever those of the statement do."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        known: list[tuple[Hypothesis, Given | Defining]] = [
            (relation, Defining(symbol, place))
            for symbol in statement.symbols
            for place, relation in enumerate(definition(symbol))
        ]
        known += [(g, Given(place)) for place, g in enumerate(statement.given)]
        self.known = {g.normalized(): (g, origin) for g, origin in known}

    def origin(self, hypothesis: Hypothesis) -> tuple[Hypothesis, Given | Defining | Gap]:
        """The relation of which it is a scaling, and where that comes from."""
        if found := self.known.get(hypothesis.normalized()):
            return found
        unit, exponents = factorization(4 * hypothesis.entries[0] + 1)
        root = product(f ** (k // 2) for f, k in exponents.items()) * unit.p.isqrt()
        return hypothesis, Gap((root + 1) / 2)

    @cached_property
    def evident(self) -> dict[Symbol, Step]:
        """For each condition that the signs of the variables imply, a proof of the sign."""
        signs: dict[str, Relation] = {}
        for g in self.statement.given:
            if isinstance(g, Relation) and g.degree == 1 == len(g.polynomial.terms):
                is_stronger = g.sign is Sign.POSITIVE or min(g.variables) not in signs
                if g.sign is not Sign.ZERO and g.polynomial.lead > 0 and is_stronger:
                    signs[min(g.variables)] = lowered(g)
        conditions = {s: c for s in self.statement.symbols if (c := condition(s)) is not None}
        steps = {s: _by_signs(plain(s.argument), c.sign, signs) for s, c in conditions.items()}
        return {symbol: step for symbol, step in steps.items() if step}


def _by_signs(p: Polynomial, sign: Sign, signs: dict[str, Relation]) -> Step | None:
    """Each term as a product of squares and of variables whose signs are given."""
    terms, is_positive = [], False
    for monomial, c in p.terms.items():
        signed = [signs[x] for x in monomial if x in signs]
        others = [(x, k) for x, k in powers(monomial) if x not in signs]
        if c < 0 or any(k % 2 for _, k in others):
            return None
        for g in signed:
            c /= g.polynomial.lead
        root = Polynomial.monomial(tuple(x for x, k in others for _ in range(k // 2)))
        terms.append(squares([(c, root)], *map(Assume, signed)))
        is_positive |= not others and all(g.sign is Sign.POSITIVE for g in signed)
    if sign is Sign.POSITIVE and not is_positive:
        return None
    return Identity(Relation(p, sign), tuple(terms))


def ratio(wanted: Hypothesis, known: Hypothesis) -> fmpq:
    """The number by which one is a scaling of the other."""
    pairs = zip(wanted.entries, known.entries, strict=True)
    return next((p.lead / q.lead for p, q in pairs if q), fmpq(1))
