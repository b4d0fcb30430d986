"""Formulas in conjunctive normal form."""

from collections.abc import Iterable

from sosproof.combinatorial import dimacs
from sosproof.combinatorial.inputs import (
    booleanity,
    count,
    is_whole,
    labelled,
    listed,
    require_size,
)
from sosproof.core.algebra import Polynomial, Relation, product, total
from sosproof.core.algebra.printing import brief
from sosproof.errors import InputError, TooLarge
from sosproof.files import PathLike, read_text
from sosproof.systems import System

MAX_TERMS, MEGABYTES = 500_000, 5


def cnf(
    clauses: Iterable[Iterable[int]], variables: int = 0, *, linear: bool = False, name: str = "x"
) -> System:
    """Clauses, with xᵢ² = xᵢ and 1 for true. The clause x₁ ∨ ¬x₂ is (1 − x₁)x₂ = 0.

    Parameters
    ----------
    clauses : lists of int
        The literals, as in DIMACS: `[1, -2]` is the clause above.
    variables : int, optional
        Those from 1 to this number are in the system, even if no clause has them.
    linear : bool
        Write that clause as x₁ + (1 − x₂) >= 1, whose degree is 1 however long the clause is.
    name : str
        The variable i is `name[i]`.
    """
    read = list(map(_literals, listed("clauses", clauses)))
    require_size(len(read) + (n := count("variables", variables)))
    x = labelled(name, sorted({*range(1, n + 1), *(abs(i) for clause in read for i in clause)}))
    if not linear and sum(2 ** sum(i > 0 for i in clause) for clause in read) > MAX_TERMS:
        raise TooLarge(
            f"as products, the clauses are past the limit of {MAX_TERMS:,} terms; the longest has "
            f"{max(map(len, read)):,} literals. In Python, linear=True writes them as sums"
        )

    def value(literal: int) -> Polynomial:
        return x[literal] if literal > 0 else 1 - x[-literal]

    def relation(clause: frozenset[int]) -> Relation:
        if linear:
            return total(map(value, clause)) >= 1
        return product(value(-literal) for literal in clause) == 0

    telling = (clause for clause in read if not any(-literal in clause for literal in clause))
    return System(
        booleanity=booleanity(x.values()), clauses=list(map(relation, dict.fromkeys(telling)))
    )


def read_dimacs(path: PathLike, *, linear: bool = False, name: str = "x") -> System:
    """The system that `cnf` makes of the clauses in a DIMACS file.

    Parameters
    ----------
    path : str or path
    linear, name
        As for `cnf`.
    """
    text = read_text(path, MEGABYTES)
    try:
        return cnf(*dimacs.parse(text), linear=linear, name=name)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def _literals(clause: object) -> frozenset[int]:
    literals = listed("a clause", clause)
    if odd := [literal for literal in literals if not (is_whole(literal) and literal)]:
        raise InputError(f"a literal is a whole number other than 0, not {brief(repr(odd[0]))}")
    return frozenset(map(int, literals))
