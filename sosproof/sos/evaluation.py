"""Many polynomials and their derivatives, at many points at once. Points are columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.core.algebra import Polynomial
from sosproof.sos.monomials import MonomialIndex, distinct, stack

Matrix = Any  # dense if small, and otherwise sparse


@dataclass(frozen=True, eq=False)
class PolynomialEvaluator:
    """Polynomials as a list of terms. Each has a row of `labels`, which says what it is."""

    labels: Integers
    owners: Integers
    monomials: Integers
    coefficients: Floats

    @staticmethod
    def of(polynomials: Sequence[Polynomial], index: MonomialIndex) -> PolynomialEvaluator:
        places = np.arange(len(polynomials))
        return PolynomialEvaluator(
            places[:, None],
            np.repeat(places, [len(p.terms) for p in polynomials]),
            index.rows(m for p in polynomials for m in p.terms),
            np.array([float(c) for p in polynomials for c in p.terms.values()]),
        )

    def __call__(self, points: Floats) -> Floats:
        table, inner, heads, outer = self._compiled
        padded = np.concatenate([np.ones((1, points.shape[1])), points])
        halves = padded[table].prod(axis=0)
        return np.asarray(outer @ (halves[heads] * (inner @ halves)))

    @cached_property
    def derivatives(self) -> PolynomialEvaluator:
        """Those that are not zero. Each label gains the place of its variable."""
        term, column = np.nonzero(np.diff(self.monomials, prepend=0))  # each variable's first place
        rows = self.monomials[term]
        letters = rows[np.arange(len(term)), column]
        exponents = (rows == letters[:, None]).sum(axis=1)
        pairs, owners = distinct(np.column_stack([self.owners[term], letters - 1]))
        rest = np.where(np.arange(rows.shape[1] - 1) < column[:, None], rows[:, :-1], rows[:, 1:])
        labels = np.column_stack([self.labels[pairs[:, 0]], pairs[:, 1]])
        return PolynomialEvaluator(labels, owners, rest, self.coefficients[term] * exponents)

    @cached_property
    def _compiled(self) -> tuple[Integers, Matrix, Integers, Matrix]:
        """Each monomial is a head times a tail, and there are far fewer of those than monomials."""
        middle = self.monomials.shape[1] // 2
        table, places = distinct(stack([self.monomials[:, :middle], self.monomials[:, middle:]]))
        heads, tails = places.reshape(2, -1)
        pairs, pair = distinct(np.column_stack([self.owners, heads]))
        inner = _matrix(self.coefficients, pair, tails, (len(pairs), len(table)))
        outer = _matrix(
            np.ones(len(pairs)), pairs[:, 0], np.arange(len(pairs)), (len(self.labels), len(pairs))
        )
        return table.T, inner, pairs[:, 1], outer

    def dense(self, points: Floats, shape: tuple[int, ...]) -> Floats:
        """For each point, the values in an array indexed by their labels."""
        values = np.zeros((points.shape[1], *shape))
        values[:, *self.labels.T] = self(points).T
        return values

    def weighted(self, points: Floats, weights: Floats, size: int) -> Floats:
        """For each point, the gradient or the Hessian of the polynomials' weighted sum."""
        count, shape = points.shape[1], (size,) * (self.labels.shape[1] - 1)
        places = np.ravel_multi_index(tuple(self.labels[:, 1:].T), shape)
        cells = places[:, None] * count + np.arange(count)
        values = self(points) * weights[self.labels[:, 0]]
        sums = np.bincount(cells.ravel(), values.ravel(), size ** len(shape) * count).astype(float)
        return np.moveaxis(sums.reshape(*shape, count), -1, 0)


def _matrix(values: Floats, rows: Integers, columns: Integers, shape: tuple[int, int]) -> Matrix:
    if shape[0] * shape[1] > 5_000 + 4 * len(values):
        return sparse.csr_array((values, (rows, columns)), shape)
    cells = np.bincount(rows * shape[1] + columns, values, shape[0] * shape[1])
    return cells.reshape(shape).astype(float)
