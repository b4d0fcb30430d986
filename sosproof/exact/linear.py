"""Exact linear algebra."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import lcm
from typing import Generic, TypeVar

from flint import fmpq, fmpq_mat, fmpz_mat

from sosproof.core.algebra import Monomial, Polynomial, variables_of
from sosproof.core.algebra.terms import Terms

Row = TypeVar("Row", bound=Hashable)


class SquareSystem(Generic[Row]):
    """A sparse square system: substitution solves its triangular part, and flint the rest."""

    def __init__(self, columns: Sequence[Mapping[Row, fmpq]], rows: Sequence[Row]) -> None:
        self.columns = columns
        # Most columns are a single entry, which takes whatever the others leave in its row.
        self.single = {row: j for j, c in enumerate(columns) if len(c) == 1 for row in c}
        users: dict[Row, list[int]] = {row: [] for row in rows if row not in self.single}
        height = [0] * len(columns)
        for j, column in enumerate(columns):
            for row in column if len(column) > 1 else ():
                if row in users:
                    users[row].append(j)
                    height[j] += 1
        # A column with one row left is solved last, from that row.
        self.last: list[tuple[int, Row]] = []
        ready = [j for j, count in enumerate(height) if count == 1]
        while ready:
            if height[j := ready.pop()] == 1:
                row = next(row for row in columns[j] if row in users)
                self.last.append((j, row))
                for other in users.pop(row):
                    height[other] -= 1
                    if height[other] == 1:
                        ready.append(other)
        self.core_rows = list(users)
        self.core_columns = [j for j, count in enumerate(height) if count]
        self.core = fmpq_mat(len(users), len(self.core_columns))
        place = {j: k for k, j in enumerate(self.core_columns)}
        for i, (row, js) in enumerate(users.items()):
            for j in js:
                self.core[i, place[j]] = columns[j][row]

    def solve(self, right: Mapping[Row, fmpq]) -> dict[int, fmpq] | None:
        """The nonzero weights that give `right`, in every row and not only the chosen ones."""
        found = self.solve_chosen(right)
        return None if found is None or any(found[1].values()) else found[0]

    def solve_chosen(
        self, right: Mapping[Row, fmpq]
    ) -> tuple[dict[int, fmpq], dict[Row, fmpq]] | None:
        """The nonzero weights that give `right` in the chosen rows, and what they leave of it."""
        residual: dict[Row, fmpq] = defaultdict(fmpq, right.items())
        weights = {}

        def assign(j: int, weight: fmpq) -> None:
            if weight:
                weights[j] = weight
                for row, value in self.columns[j].items():
                    residual[row] -= weight * value

        if self.core_rows:
            wanted = fmpq_mat([[residual[row]] for row in self.core_rows])
            try:
                core = self.core.solve(wanted).entries()
            except (ZeroDivisionError, ValueError):  # floating point misjudged the rank
                return None
            for j, weight in zip(self.core_columns, core, strict=True):
                assign(j, weight)
        for j, row in reversed(self.last):
            assign(j, residual[row] / self.columns[j][row])
        for row, j in self.single.items():
            if left := residual.pop(row, None):
                weights[j] = left / self.columns[j][row]
        return weights, residual


def coefficients(polynomials: Sequence[Terms], monomials: Iterable[Monomial]) -> fmpq_mat:
    """A row for each polynomial, and a column for each monomial. Other terms are left out."""
    column = {m: j for j, m in enumerate(monomials)}
    matrix = fmpq_mat(len(polynomials), len(column))
    for i, terms in enumerate(polynomials):
        for m, c in terms.items():
            if m in column:
                matrix[i, column[m]] = c
    return matrix


def echelon(matrix: fmpq_mat) -> dict[int, list[fmpq]]:
    """The rows of the reduced echelon form, by the columns of their pivots."""
    reduced, rank = matrix.rref()
    rows = ([reduced[i, j] for j in range(matrix.ncols())] for i in range(rank))
    return {next(j for j, x in enumerate(row) if x): row for row in rows}


def null_space(matrix: fmpq_mat) -> fmpz_mat:
    """Whole-number rows that span all the vectors orthogonal to the matrix's rows."""
    rows = echelon(matrix)
    rest = [j for j in range(matrix.ncols()) if j not in rows]
    return complement(list(rows), rest, [[row[j] for row in rows.values()] for j in rest])


def complement(pivots: list[int], rest: list[int], columns: list[list[fmpq]]) -> fmpz_mat:
    """The null space of an echelon form, from its columns that hold no pivot."""
    space = fmpz_mat(len(rest), len(pivots) + len(rest))
    for i, (j, column) in enumerate(zip(rest, columns, strict=True)):
        space[i, j] = common = lcm(*(int(x.q) for x in column))
        for pivot, x in zip(pivots, column, strict=True):
            space[i, pivot] = -(x * common).p
    return space


def solved(equations: Sequence[Polynomial]) -> dict[str, Polynomial] | None:
    """Some variables in terms of the others, or None if the affine forms cannot all vanish."""
    keys = [*((x,) for x in reversed(variables_of(equations))), ()]
    result = {}
    for pivot, row in echelon(coefficients([e.terms for e in equations], keys)).items():
        if not keys[pivot]:
            return None
        row[pivot] = fmpq()
        result[keys[pivot][0]] = -Polynomial(dict(zip(keys, row, strict=True)))
    return result


def combination_weights(target: Polynomial, parts: Sequence[Polynomial]) -> list[fmpq]:
    """Weights with Σ weight·part = target, if there are any, by sparse Gaussian elimination.

    The pivots are the monomials of highest degree, so any difference is left in the lowest terms.
    """
    # A row is a combination of the parts. It holds its terms, and its weights under integer keys.
    Combination = dict[Monomial | int, fmpq]
    rows: dict[Monomial, Combination] = {}

    def reduced(row: Combination) -> Combination:
        for pivot, other in rows.items():
            if ratio := row.get(pivot, fmpq()) / other[pivot]:
                for key, c in other.items():
                    row[key] = row.get(key, fmpq()) - ratio * c
        return row

    for k, part in enumerate(parts):
        row = reduced(dict([*part.terms.items(), (k, fmpq(1))]))
        if monomials := [m for m, c in row.items() if c and isinstance(m, tuple)]:
            rows[max(monomials, key=len)] = row
    rest = reduced(dict(list(target.terms.items())))
    return [-rest.get(k, fmpq()) for k in range(len(parts))]


def dependencies(
    columns: Mapping[Monomial, Polynomial], span: Iterable[Polynomial]
) -> list[Polynomial]:
    """Linear forms in the keys that all vanish exactly when Σ key·column lies in the span."""
    left: list[Terms] = [p.terms for p in span]
    free: set[Monomial] = set()
    # Most of a span is single monomials, which need no elimination.
    while singles := {m for terms in left if len(terms) == 1 for m in terms}:
        free |= singles
        left = [rest for terms in left if (rest := _without(terms, singles))]
    vectors = [*left, *(_without(p.terms, free) for p in columns.values())]
    matrix = coefficients(vectors, dict.fromkeys(m for terms in vectors for m in terms))
    return [
        Polynomial(dict(zip(columns, row[len(left) :], strict=True)))
        for pivot, row in echelon(matrix.transpose()).items()
        if pivot >= len(left)
    ]


def _without(terms: Terms, monomials: set[Monomial]) -> Terms:
    return {m: c for m, c in terms.items() if m not in monomials}
