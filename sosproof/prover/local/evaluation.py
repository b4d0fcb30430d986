"""Many polynomials and their derivatives, at many points at once. Points are columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sosproof.algebra import Polynomial
from sosproof.compiler.monomials import Alphabet, distinct
from sosproof.sdp import Floats, Integers


@dataclass(frozen=True, eq=False)
class Stack:
    """Polynomials as a list of terms. Each has a row of `labels`, which says what it is."""

    labels: Integers
    owners: Integers
    monomials: Integers
    coefficients: Floats

    @staticmethod
    def of(polynomials: Sequence[Polynomial], alphabet: Alphabet) -> Stack:
        places = np.arange(len(polynomials))
        return Stack(
            places[:, None],
            np.repeat(places, [len(p.terms) for p in polynomials]),
            alphabet.rows(m for p in polynomials for m in p.terms),
            np.array([float(c) for p in polynomials for c in p.terms.values()]),
        )

    def __call__(self, points: Floats) -> Floats:
        table, matrix = self._compiled
        padded = np.concatenate([np.ones((1, points.shape[1])), points])
        values = np.ones((len(table), points.shape[1]))
        for column in table.T:
            values *= padded[column]
        return np.asarray(matrix @ values)

    @cached_property
    def derivatives(self) -> Stack:
        """Those that are not zero. Each label gains the place of its variable."""
        term, column = np.nonzero(self.monomials)
        rows = self.monomials[term]
        pairs, owners = distinct(
            np.column_stack([self.owners[term], rows[np.arange(len(term)), column] - 1])
        )
        rest = np.where(np.arange(rows.shape[1] - 1) < column[:, None], rows[:, :-1], rows[:, 1:])
        labels = np.column_stack([self.labels[pairs[:, 0]], pairs[:, 1]])
        return Stack(labels, owners, rest, self.coefficients[term])

    @cached_property
    def _compiled(self) -> tuple[Integers, Floats | sparse.csr_array]:
        table, columns = distinct(self.monomials)
        shape = (len(self.labels), len(table))
        if shape[0] * shape[1] > 20_000 + 4 * len(columns):
            return table, sparse.csr_array((self.coefficients, (self.owners, columns)), shape)
        cells = np.bincount(
            self.owners * shape[1] + columns, self.coefficients, shape[0] * shape[1]
        )
        return table, cells.reshape(shape).astype(float)

    def dense(self, points: Floats, shape: tuple[int, ...]) -> Floats:
        """For each point, the values in an array indexed by their labels."""
        values = np.zeros((points.shape[1], *shape))
        values[:, *self.labels.T] = self(points).T
        return values

    def weighted(self, points: Floats, weights: Floats, size: int) -> Floats:
        """For each point, the gradient or the Hessian of the polynomials' weighted sum."""
        count, shape = points.shape[1], (size,) * (self.labels.shape[1] - 1)
        cells = np.ravel_multi_index(tuple(self.labels[:, 1:].T), shape)[
            :, None
        ] * count + np.arange(count)
        values = self(points) * weights[self.labels[:, 0]]
        sums = np.bincount(cells.ravel(), values.ravel(), size ** len(shape) * count).astype(float)
        return np.moveaxis(sums.reshape(*shape, count), -1, 0)
