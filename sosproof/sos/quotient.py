"""Eliminates equations by linear algebra on their multiples.

Only multiples up to the program's degree are used. A Gröbner basis would hide steps of higher
degree, and so prove things that have no proof of this one. The elimination is in floating point;
rounding solves the same rows again exactly.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.tolerances import CANCELLATION

LOCAL_PIVOT = 1 / 64  # the least, relative to its row


@dataclass(frozen=True, eq=False)
class Quotient:
    rows: Integers  # the independent multiples
    pivots: Integers  # the monomial that each eliminates
    standard: Integers  # the monomials that are left
    normal_form: sparse.csr_array  # each monomial in terms of those


def eliminate(multiples: sparse.csr_array, degrees: Integers, local: bool = False) -> Quotient:
    """Each row in turn eliminates one of its monomials of top degree. Columns are graded.

    To stay `local`, it takes the one that leads the fewest rows (Markowitz, 1957). So x' = x + h·y
    eliminates y, since eliminating x' would tie each step of a chain to all the earlier ones.
    """
    uses, trust = np.zeros(len(degrees), dtype=int), 1 / 4
    if local and multiples.nnz:
        row, column = multiples.nonzero()
        tops = np.zeros(multiples.shape[0], dtype=int)
        np.maximum.at(tops, row, degrees[column])
        uses = np.bincount(column[degrees[column] == tops[row]], minlength=len(degrees))
        trust = LOCAL_PIVOT
    echelon = _Echelon(multiples.shape)
    rows = []
    for i in range(multiples.shape[0]):
        span = slice(multiples.indptr[i], multiples.indptr[i + 1])
        columns, values = echelon.reduce(multiples.indices[span], multiples.data[span])
        if len(columns):
            # The last monomial keeps the fill low, unless its coefficient is too small to trust.
            sizes = np.abs(values) * (degrees[columns] == degrees[columns[-1]])
            trusted = np.flatnonzero(sizes >= trust * sizes.max())[::-1]
            lead = trusted[uses[columns[trusted]].argmin()]
            rest = np.arange(len(columns)) != lead
            echelon.add(columns[lead], columns[rest], -values[rest] / values[lead])
            rows.append(i)
    tails = echelon.tails
    for k in reversed(range(len(tails))):
        tails[k] = echelon.reduce(*tails[k])
    pivots = np.array(echelon.pivots, dtype=int)
    standard = np.flatnonzero(echelon.rank < 0)
    monomial = np.concatenate([standard, np.repeat(pivots, [len(c) for c, _ in tails])])
    column = np.concatenate([standard, *(columns for columns, _ in tails)])
    value = np.concatenate([np.ones(len(standard)), *(values for _, values in tails)])
    normal_form = sparse.csr_array(
        (value, (monomial, np.searchsorted(standard, column))), (len(degrees), len(standard))
    )
    return Quotient(np.array(rows, dtype=int), pivots, standard, normal_form)


class _Echelon:
    """Rewrite rules pivot → tail, where a tail holds no earlier pivot."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.pivots: list[int] = []
        self.tails: list[tuple[Integers, Floats]] = []
        self.rank = np.full(shape[1], -1)
        self.scratch = np.zeros(shape[1])
        self.due = np.zeros(shape[0] + 1, dtype=bool)  # standard monomials land in the last slot

    def add(self, pivot: int, columns: Integers, values: Floats) -> None:
        self.rank[pivot] = len(self.pivots)
        self.pivots.append(pivot)
        self.tails.append((columns, values))

    def reduce(self, columns: Integers, values: Floats) -> tuple[Integers, Floats]:
        row, due = self.scratch, self.due
        row[columns], due[self.rank[columns]], due[-1] = values, True, True
        touched, size, k = [columns], np.abs(values).max(initial=0), 0
        while (k := k + int(due[k:].argmax())) < len(self.pivots):
            due[k], factor = False, row[self.pivots[k]]
            row[self.pivots[k]] = 0
            if abs(factor) > CANCELLATION * size:
                size = max(size, abs(factor))
                columns, values = self.tails[k]
                row[columns] += factor * values
                due[self.rank[columns]] = True
                touched.append(columns)
        columns = np.unique(np.concatenate(touched))
        values, row[columns] = row[columns], 0
        keep = np.abs(values) > CANCELLATION * size
        return columns[keep], values[keep]
