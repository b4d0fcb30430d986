"""Claims as SMT-LIB scripts, which are unsat just when the claims hold."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from flint import fmpq

from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    Polynomial,
    Relation,
    printing,
    variables_of,
)
from sosproof.core.algebra.polynomial import Symbol
from sosproof.core.algebra.sums.tensors import require_no_indices
from sosproof.core.algebra.symbols import definition
from sosproof.core.syntax.lowering import Statement
from sosproof.core.syntax.sexpressions import SIMPLE_SYMBOL
from sosproof.core.syntax.smtlib import OPERATORS
from sosproof.exact.matrices import determinant
from sosproof.formats import formulas
from sosproof.formats.names import Names

Sequent = tuple[Sequence[Hypothesis], Hypothesis]

# Bars do not make these ours: |and| is the same symbol as and.
RESERVED = OPERATORS | set(
    """
    true false let as exists forall lambda match par ! _ div mod rem to_int is_int pi euler
    assert echo exit pop push reset BINARY DECIMAL HEXADECIMAL NUMERAL STRING
    """.split()  # noqa: SIM905
)
SPELLINGS = {"!=": "distinct", "implies": "=>"}
ONE_WAY = "; Here cos and sin are any point on the circle, so sat does not mean that it fails."
MINORS_SIDE = 3  # up to which a semidefinite matrix is written by its principal minors


def write_script(sequents: Sequence[Sequent], status: str) -> str:
    """Assert that some sequent's hypotheses hold and its claim fails."""
    require_no_indices(p for given, claim in sequents for r in (*given, claim) for p in r.entries)
    writer = _Writer(variables_of([h for given, claim in sequents for h in (*given, claim)]))
    bare = [(list(map(_bare, given)), _bare(claim)) for given, claim in sequents]
    return writer.script(writer.some_failure(bare), status)


def write_statement(statement: Statement, status: str) -> str:
    """Assert that the hypotheses hold, all is defined, and a claim fails."""
    writer = _Writer(formulas.variables(statement), statement.integers)
    assertions = writer.define(formulas.written_symbols(statement))
    assertions += writer.failure(statement.given, CONTRADICTION)
    assertions += writer.some_failure([((), claim) for claim in statement.claims])
    return writer.script(assertions, status)


class _Writer:
    def __init__(self, variables: Sequence[str], integers: Collection[str] = ()) -> None:
        self.names = Names(_spelled, RESERVED.__contains__)
        self.renamed = self.names.each(variables)
        self.integers = {self.renamed[x] for x in integers}
        self.terms = {x: _quoted(new) for x, new in self.renamed.items()}
        self.terms |= {x: f"(to_real {self.terms[x]})" for x in integers}
        self.denominators: dict[str, str] = {}
        self.macros: dict[str, str] = {}
        self.notes: dict[str, None] = {}

    def script(self, assertions: Sequence[str], status: str) -> str:
        constants = sorted(self.names.taken - self.macros.keys(), key=printing.natural)
        lines = [
            "; Written by sosproof. The claim is negated, so unsat means that it holds.",
            *self.notes,
            f"(set-logic {'QF_NIRA' if self.integers else 'QF_NRA'})",
            f"(set-info :status {status})",
            *(f"; {_quoted(new)} is {old}" for old, new in self.renamed.items() if new != old),
            *(
                f"(declare-const {_quoted(x)} {'Int' if x in self.integers else 'Real'})"
                for x in constants
            ),
            *(f"(define-fun {_quoted(x)} () Real {term})" for x, term in self.macros.items()),
            *(f"(assert {assertion})" for assertion in assertions),
            "(check-sat)",
        ]
        return "\n".join(lines) + "\n"

    def define(self, symbols: Sequence[Symbol]) -> list[str]:
        """Give each a term. Return their conditions, and the definitions of the new constants."""
        relations: list[Relation] = []
        for symbol in symbols:
            p = self.polynomial(symbol.argument)
            if (condition := formulas.condition(symbol)) is not None:
                relations.append(condition)
            match symbol.function:
                case "reciprocal" if self.denominators.keys().isdisjoint(symbol.argument.variables):
                    self.denominators[symbol] = p
                case "reciprocal":  # written out, nested powers would grow exponentially
                    self.denominators[symbol] = self.macro(str(symbol.argument), p)
                case "abs":
                    self.terms[symbol] = self.macro(symbol, f"(ite (>= {p} 0) {p} (- {p}))")
                case "step":
                    self.terms[symbol] = self.macro(symbol, f"(ite (> {p} 0) 1.0 0.0)")
                case _:
                    self.terms[symbol] = _quoted(self.names.fresh(symbol))
                    relations += definition(symbol)
                    if symbol.function == "cos":
                        self.notes[ONE_WAY] = None
        return list(dict.fromkeys(map(self.relation, relations)))

    def macro(self, name: str, term: str) -> str:
        self.macros[name := self.names.fresh(name)] = term
        return _quoted(name)

    def some_failure(self, sequents: Sequence[Sequent]) -> list[str]:
        failures = [list(self.failure(*sequent)) for sequent in sequents]
        if len(failures) == 1:
            return failures[0]
        return [_apply("or", [_apply("and", parts, "true") for parts in failures], "false")]

    def failure(self, given: Sequence[Hypothesis], claim: Hypothesis) -> Iterator[str]:
        for hypothesis in given:
            if isinstance(hypothesis, Relation):
                yield self.relation(hypothesis)
            else:
                yield from self.semidefinite(hypothesis.rows)
        if not isinstance(claim, Relation):
            v = [self.names.fresh("v") for _ in claim.rows]
            terms = [
                f"(* {a} {b} {self.polynomial(p)})"
                for a, row in zip(v, claim.rows, strict=True)
                for b, p in zip(v, row, strict=True)
            ]
            yield f"(< {_apply('+', terms, '0')} 0)"
        elif claim != CONTRADICTION:
            yield f"(not {self.relation(claim)})"

    def semidefinite(self, rows: Sequence[Sequence[Polynomial]]) -> Iterator[str]:
        side = len(rows)
        if side <= MINORS_SIDE:
            for kept in (c for k in range(side) for c in combinations(range(side), k + 1)):
                yield self.relation(determinant([[rows[i][j] for j in kept] for i in kept]) >= 0)
            return
        # There are too many minors, so say that G = LLᵀ for some triangular L.
        factor = [[self.names.fresh(f"L_{i}_{j}") for j in range(i + 1)] for i in range(side)]
        for i in range(side):
            for j in range(i + 1):
                products = [f"(* {factor[i][k]} {factor[j][k]})" for k in range(j + 1)]
                yield f"(= {self.polynomial(rows[i][j])} {_apply('+', products, '0')})"

    def relation(self, relation: Relation) -> str:
        if not relation.operator:
            return f"({relation.sign} {self.polynomial(relation.polynomial)} 0)"
        operands = [*map(self.polynomial, relation.sides), *map(self.relation, relation.parts)]
        return f"({SPELLINGS.get(relation.operator, relation.operator)} {' '.join(operands)})"

    def polynomial(self, p: Polynomial) -> str:
        terms = []
        for m in printing.ordered(p.terms):
            coefficient = [] if p.terms[m] == 1 else [_number(p.terms[m])]
            above = [self.terms[x] for x in m if x not in self.denominators]
            below = [self.denominators[x] for x in m if x in self.denominators]
            term = _apply("*", coefficient + above, "1")
            terms.append(f"(/ {term} {_apply('*', below, '1')})" if below else term)
        return _apply("+", terms, "0")


def _bare(h: Hypothesis) -> Hypothesis:
    """Without its sides, which may hold more than the polynomial does."""
    return Relation(h.polynomial, h.sign) if isinstance(h, Relation) else h


def _apply(operator: str, operands: Sequence[str], unit: str) -> str:
    if len(operands) < 2:
        return operands[0] if operands else unit
    return f"({operator} {' '.join(operands)})"


def _number(value: fmpq) -> str:
    text = str(abs(value.p)) if value.q == 1 else f"(/ {abs(value.p)} {value.q})"
    return f"(- {text})" if value < 0 else text


def _spelled(name: str) -> str:
    """No symbol holds a bar or a backslash, and those that start with @ or . are the solver's."""
    return re.sub(r"[|\\]|^[@.]", "_", name)


def _quoted(name: str) -> str:
    # Solvers read -5 as a number, and check-sat as a command.
    return name if SIMPLE_SYMBOL.fullmatch(name) and "-" not in name else f"|{name}|"
