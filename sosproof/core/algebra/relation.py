"""What can be assumed or claimed: a sign of a polynomial, or a semidefinite matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from operator import attrgetter
from typing import NoReturn

from flint import fmpq, fmpq_mat

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import printing
from sosproof.core.algebra.matrices import is_semidefinite
from sosproof.core.algebra.polynomial import SUMS, Polynomial, Variable, total, variable
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.algebra.terms import Monomial
from sosproof.errors import InputError

NO_TRUTH_VALUE = (
    "a relation has no truth value, so Python's `and`, `or`, `if` and chains such as "
    "`0 <= x <= 1` cannot use it. Pass a list, [0 <= x, x <= 1], or the text '0 <= x <= 1'"
)


class Sign(StrEnum):
    NONNEGATIVE = ">="
    POSITIVE = ">"
    ZERO = "="


@dataclass(frozen=True, eq=False, repr=False)
class Relation(NotebookDisplay):
    """`polynomial >= 0`, `polynomial > 0` or `polynomial = 0`."""

    polynomial: Polynomial
    sign: Sign
    text: str = ""  # as it was written, if the polynomial has symbols
    # How it was made, for exports: a comparison and its sides, or a connective and its parts.
    operator: str = ""
    sides: tuple[Polynomial, ...] = ()
    parts: tuple[Relation, ...] = ()
    typed: str = ""  # a hint for typesetting, which reads it again before it shows it

    @property
    def rows(self) -> tuple[tuple[Polynomial, ...], ...]:
        """The polynomial as a 1×1 matrix, for code that serves both kinds of hypothesis."""
        return ((self.polynomial,),)

    @property
    def entries(self) -> tuple[Polynomial, ...]:
        return (self.polynomial,)

    @property
    def degree(self) -> int:
        return self.polynomial.degree

    @property
    def variables(self) -> frozenset[str]:
        return self.polynomial.variables

    def substitute(self, values: Mapping[str, object]) -> Relation:
        if self.polynomial.sources >= SUMS:
            return self.instance({x: Polynomial.of(value) for x, value in values.items()})
        return Relation(self.polynomial.substitute(values), self.sign)

    def holds_at(self, point: Mapping[str, fmpq]) -> bool:
        value = self.polynomial.at(point)
        if self.sign is Sign.ZERO:
            return value == 0
        return value > 0 if self.sign is Sign.POSITIVE else value >= 0

    @cached_property
    def closure(self) -> tuple[tuple[Monomial, fmpq], ...] | None:
        """If it is indexed: what it shares with just its renamings, which say the same."""
        return operations.closed(self.polynomial.terms)[0] if self.polynomial.is_indexed else None

    def instance(self, values: Mapping[str, Polynomial]) -> Relation:
        """Its own free indices are first renamed apart from those that the values bring."""
        new = operations.new_indices({x: p.terms for x, p in values.items()})
        p = self.polynomial
        for i in sorted(p.free_indices & new):
            taken = {j.name for j in p.free_indices | new}
            primed = (Index(i.name + "_" * k, i.size) for k in range(1, len(taken) + 1))
            p = p.renamed({i: next(j for j in primed if j.name not in taken)})
        return Relation(p.instance(values), self.sign)

    def normalized(self) -> Relation:
        """The one representative of all the scalings that mean the same."""
        if self.closure:
            sides = (1, -1) if self.sign is Sign.ZERO else (1,)
            scaled = (self.polynomial * (side / self.polynomial.content) for side in sides)
            return min((Relation(p, self.sign) for p in scaled), key=lambda r: r.closure or ())
        lead = self.polynomial.lead
        return Relation(
            self.polynomial / (lead if self.sign is Sign.ZERO else abs(lead)), self.sign
        )

    def __or__(self, other: Relation) -> Relation:
        from sosproof.core.algebra.logic import any_of

        return any_of([self, other]) if isinstance(other, Relation) else NotImplemented

    def __and__(self, other: Relation) -> Relation:
        from sosproof.core.algebra.logic import all_of

        return all_of([self, other]) if isinstance(other, Relation) else NotImplemented

    def __invert__(self) -> Relation:
        from sosproof.core.algebra.logic import negation

        return negation(self)

    def __bool__(self) -> bool:
        # `p == q` must still answer "the same polynomial?", or lists and dicts of them break.
        if self.sign is Sign.ZERO:
            return not self.polynomial
        raise InputError(NO_TRUTH_VALUE)

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Relation) and self.sign is other.sign):
            return False
        if self.polynomial.same(other.polynomial):
            return True
        return self.closure is not None and self.closure == other.closure

    def __hash__(self) -> int:
        return hash(self.polynomial if self.closure is None else tuple(m for m, _ in self.closure))

    def __repr__(self) -> str:
        return self._outline(None)

    def _outline(self, ends: int | None) -> str:
        if self.polynomial.is_indexed:
            from sosproof.core.algebra.sums.printing import relation

            return relation(self.polynomial, self.sign)
        return self.text or printing.relation(self.polynomial.terms, self.sign, ends)


@dataclass(frozen=True, repr=False)
class MatrixInequality(NotebookDisplay):
    """A symmetric matrix of polynomials is positive semidefinite.

    If its side is a `size`, `rows` holds just its general entry, in the `matrix_axes`.
    """

    rows: tuple[tuple[Polynomial, ...], ...]
    size: str = ""

    def __post_init__(self) -> None:
        axes = matrix_axes(self.size) if self.size else ()
        if not all(p.free_indices.issubset(axes) for p in self.entries):
            raise InputError("a matrix inequality cannot have a free index")
        if axes and not (
            len(self.entries) == 1
            and self.entries[0].normal().same(self.entries[0].renamed(dict([axes, axes[::-1]])))
        ):
            raise InputError("a matrix inequality needs a symmetric matrix, such as (A + A.T) / 2")
        if not self.rows or any(len(row) != len(self.rows) for row in self.rows):
            raise InputError("a matrix inequality needs a square matrix")
        for i, row in enumerate(self.rows):
            for j in range(i):
                if not row[j].same(self.rows[j][i]):
                    raise InputError(
                        f"a matrix inequality needs a symmetric matrix, but entries [{i},{j}] "
                        f"and [{j},{i}] differ. Use (A + A.T) / 2 for the symmetric part"
                    )

    @property
    def sign(self) -> Sign:
        return Sign.NONNEGATIVE

    @property
    def entries(self) -> tuple[Polynomial, ...]:
        """Row by row."""
        return tuple(p for row in self.rows for p in row)

    @cached_property
    def degree(self) -> int:
        return max(entry.degree for entry in self.entries)

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset().union(*(entry.variables for entry in self.entries))

    def substitute(self, values: Mapping[str, object]) -> MatrixInequality:
        return MatrixInequality(
            tuple(tuple(p.substitute(values) for p in row) for row in self.rows), self.size
        )

    def instance(self, values: Mapping[str, Polynomial]) -> MatrixInequality:
        rows = tuple(tuple(p.instance(values) for p in row) for row in self.rows)
        return MatrixInequality(rows, self.size)

    def holds_at(self, point: Mapping[str, fmpq]) -> bool:
        return is_semidefinite(fmpq_mat([[p.at(point) for p in row] for row in self.rows]))

    def normalized(self) -> Hypothesis:
        if len(self.rows) == 1 and not self.size:  # as a size of 1 leaves it
            return Relation(self.rows[0][0], self.sign).normalized()
        lead = abs(next((p.lead for p in self.entries if p), fmpq(1)))
        return MatrixInequality(tuple(tuple(p / lead for p in row) for row in self.rows), self.size)

    def form(self, u: Sequence[Polynomial], v: Sequence[Polynomial] = ()) -> Polynomial:
        """uᵀGv, by default for v = u. A vector of symbolic size is its entry at the first axis."""
        if self.size:
            row, column = axes = matrix_axes(self.size)
            if any(column in p.free_indices for p in (*u, *v)):
                raise InputError(f"a vector cannot have the index {column}")
            summand = u[0] * self.rows[0][0] * (v or u)[0].renamed({row: column})
            return Polynomial(operations.normal(summand.terms, over=axes), SUMS)
        return total(
            a * total(p * b for p, b in zip(row, v or u, strict=True) if b)
            for a, row in zip(u, self.rows, strict=True)
            if a
        )

    def as_claim(self, taken: Iterable[str]) -> Relation:
        """How a matrix conclusion is stated: vᵀGv >= 0, with v in neither G nor `taken`."""
        if self.size:
            names = names_of(self).union(taken)
            name = _fresh_stem(names, {Variable.named(x).stem for x in names})
            return self.form([variable(Component(((name, matrix_axes(self.size)[:1]),)))]) >= 0
        vector = fresh_vector(len(self.rows), self.variables.union(taken))
        return self.form(list(map(variable, vector))) >= 0

    def __bool__(self) -> NoReturn:
        raise InputError(NO_TRUTH_VALUE)

    def __repr__(self) -> str:
        if self.size:
            from sosproof.core.algebra.sums.printing import matrix

            return f"{matrix(self.rows[0][0], matrix_axes(self.size))} >> 0"
        return f"{[list(row) for row in self.rows]} >> 0"


Hypothesis = Relation | MatrixInequality

CONTRADICTION = Relation(Polynomial.of(-1), Sign.NONNEGATIVE)


def matrix_axes(size: str) -> tuple[Index, Index]:
    return Index("row", size), Index("column", size)


def compare(left: Polynomial, symbol: str, right: Polynomial) -> Relation:
    """Relate two polynomials by one of `>=`, `>`, `=`, `<=`, `<` and `!=`."""
    p = right - left if symbol.startswith("<") else left - right
    text = f"{left} {symbol} {right}" if p.sources and p.symbols else ""
    if symbol == "!=":
        return Relation(p**2, Sign.POSITIVE, text, symbol, (left, right))
    sign = Sign(symbol.replace("<", ">"))
    return Relation(p, sign, text, symbol, (left, right)) if text else Relation(p, sign)


def is_indexed(relation: Hypothesis) -> bool:
    return any(p.is_indexed for p in relation.entries) or bool(getattr(relation, "size", ""))


def names_of(relation: Hypothesis) -> frozenset[str]:
    """Its variables and components, with the side of a matrix if that is a size."""
    size = getattr(relation, "size", "")
    return relation.variables | {Component((), size, 1)} if size else relation.variables


def variables_of(things: Iterable[Hypothesis | Polynomial]) -> list[str]:
    """All their variables, in natural order: x2 comes before x10."""
    return sorted(frozenset().union(*(thing.variables for thing in things)), key=printing.natural)


def fresh_vector(size: int, taken: Iterable[str]) -> list[str]:
    """The names v[0], v[1], ..., or vv[0] and so on if a variable that is taken has that stem."""
    names = list(taken)
    stem = _fresh_stem(names, {x.stem for x in map(Variable.named, names) if x.index})
    return [Variable(stem, (str(k),)).name for k in range(size)]


def _fresh_stem(names: Iterable[str], stems: set[str]) -> str:
    """The first of v, vv, ... that is none of the stems, and no symbol or size of the names."""
    used = stems.union(operations.signature(x for x in names if isinstance(x, Component)))
    return next("v" * k for k in range(1, len(used) + 2) if "v" * k not in used)


def linked(
    names: frozenset[str],
    relations: Iterable[Hypothesis],
    fixed: frozenset[str] = frozenset(),
    key: Callable[[Hypothesis], Set[str]] = attrgetter("variables"),
) -> list[Hypothesis]:
    """The relations that share a variable with the names, directly or through each other."""
    pairs, reached = [(r, key(r) - fixed) for r in relations], names - fixed
    while True:
        found = [(r, own) for r, own in pairs if not reached.isdisjoint(own)]
        if (wider := reached.union(*(own for _, own in found))) == reached:
            return [r for r, _ in found]
        reached = wider
