"""Claims as SMT-LIB scripts, which are unsat just when the claims hold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from flint import fmpq

from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    Polynomial,
    Relation,
    printing,
    total,
    variables_of,
)
from sosproof.core.syntax.sexpressions import SIMPLE_SYMBOL
from sosproof.core.syntax.smtlib import OPERATORS
from sosproof.formats.names import Names

Sequent = tuple[Sequence[Hypothesis], Hypothesis]

# Bars do not make these ours: |and| is the same symbol as and.
RESERVED = OPERATORS | set(
    """
    true false let as exists forall lambda match par ! _ div mod rem to_int is_int pi euler
    assert echo exit pop push reset BINARY DECIMAL HEXADECIMAL NUMERAL STRING
    """.split()  # noqa: SIM905
)
MINORS_SIDE = 3  # up to which a semidefinite matrix is written by its principal minors


def write_script(sequents: Sequence[Sequent], status: str) -> str:
    """Assert that some sequent's hypotheses hold and its claim fails."""
    names = Names(_spelled, RESERVED.__contains__)
    variables = names.each(variables_of([h for given, claim in sequents for h in (*given, claim)]))
    writer = _Writer(names, {x: _quoted(new) for x, new in variables.items()})
    failures = [list(writer.failure(*sequent)) for sequent in sequents]
    assertions = failures[0]
    if failures[1:]:
        assertions = [_apply("or", [_apply("and", parts, "true") for parts in failures], "false")]
    lines = [
        "; Written by sosproof. The claim is negated, so unsat means that it holds.",
        "(set-logic QF_NRA)",
        f"(set-info :status {status})",
        *(f"; {_quoted(new)} is {old}" for old, new in variables.items() if new != old),
        *(f"(declare-const {_quoted(x)} Real)" for x in sorted(names.taken, key=printing.natural)),
        *(f"(assert {assertion})" for assertion in assertions),
        "(check-sat)",
    ]
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, names: Names, symbols: Mapping[str, str]) -> None:
        self.names, self.symbols = names, symbols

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
                yield self.relation(_determinant([[rows[i][j] for j in kept] for i in kept]) >= 0)
            return
        # There are too many minors, so say that G = LLᵀ for some triangular L.
        factor = [[self.names.fresh(f"L_{i}_{j}") for j in range(i + 1)] for i in range(side)]
        for i in range(side):
            for j in range(i + 1):
                products = [f"(* {factor[i][k]} {factor[j][k]})" for k in range(j + 1)]
                yield f"(= {self.polynomial(rows[i][j])} {_apply('+', products, '0')})"

    def relation(self, relation: Relation) -> str:
        return f"({relation.sign} {self.polynomial(relation.polynomial)} 0)"

    def polynomial(self, p: Polynomial) -> str:
        terms = []
        for m in printing.ordered(p.terms):
            coefficient = [] if p.terms[m] == 1 else [_number(p.terms[m])]
            terms.append(_apply("*", coefficient + [self.symbols[x] for x in m], "1"))
        return _apply("+", terms, "0")


def _determinant(rows: list[list[Polynomial]]) -> Polynomial:
    if len(rows) == 1:
        return rows[0][0]
    return total(
        (-1) ** j * p * _determinant([row[:j] + row[j + 1 :] for row in rows[1:]])
        for j, p in enumerate(rows[0])
    )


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
