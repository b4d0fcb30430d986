"""A regression's exact data, and a copy in floats that is centred and well conditioned."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats, Integers
from sosproof.core.algebra.data import Rationals, floats
from sosproof.core.algebra.matrices import diagonal
from sosproof.core.algebra.numbers import binary, log2, power_of_two
from sosproof.core.algebra.printing import brief
from sosproof.errors import InputError
from sosproof.exact.matrices import exactly

BITS = 30  # of an entry of a whitening matrix
# A column counts as a combination of the others if they explain 13 digits of it.
COLLINEAR = 1e-26


class Regression:
    """The model is T·(origin + unit·m). In floats, `Z`·m fits `y`, and m = 0 is the full fit.

    So large offsets, odd units and nearly collinear columns cost the search no digits.
    """

    def __init__(self, X: Rationals, y: Rationals, names: Sequence[str]) -> None:
        self.rows, self.labels = X, y
        rows, labels = fmpq_mat(X.tolist()), fmpq_mat(len(y), 1, y.tolist())
        self.gram, self.moments = rows.transpose() * rows, rows.transpose() * labels
        self.T = _whitening(self.gram, names)
        self.Z = floats(rows * self.T)
        self.fit = self.gram.solve(self.moments)
        self.origin = _shortened(self.T.solve(self.fit))
        residuals = (labels - rows * (self.T * self.origin)).entries()
        self.unit = power_of_two(max(map(abs, residuals)) or fmpq(1, 2**200))
        self.y: Floats = np.array([float(x / self.unit) for x in residuals])

    def direction(self, column: int) -> tuple[Floats, fmpq]:
        """The coefficient is its value at the origin, plus scale·(direction·m)."""
        row = self.T.tolist()[column]
        size = power_of_two(max(map(abs, row)))
        return np.array([float(x / size) for x in row]), size * self.unit

    @cached_property
    def at_origin(self) -> list[fmpq]:
        return (self.T * self.origin).entries()

    def fit_without(self, dropped: Integers) -> list[fmpq] | None:
        """The exact fit, or None if it is singular."""
        count, width = len(dropped), self.gram.nrows()
        rows = fmpq_mat(count, width, self.rows[dropped].ravel().tolist()).transpose()
        labels = fmpq_mat(count, 1, self.labels[dropped].tolist())
        try:
            return (
                (self.gram - rows * rows.transpose()).solve(self.moments - rows * labels).entries()
            )
        except ZeroDivisionError:
            return None


def _whitening(gram: fmpq_mat, names: Sequence[str]) -> fmpq_mat:
    """A triangular T of short numbers with TᵀGT near I, by Cholesky's method, repeated."""
    side = gram.nrows()
    sizes = [fmpq(2) ** round(log2(gram[j, j] or fmpq(1)) / 2) for j in range(side)]
    scaling = diagonal([1 / size for size in sizes])
    # The ridge lets the rounds end even if the columns are collinear.
    scaled = scaling * gram * scaling + diagonal([binary(COLLINEAR) / 2**30] * side)
    change = diagonal([fmpq(1)] * side)
    while not np.allclose(
        near := floats(change.transpose() * scaled * change), np.eye(side), 0, 1e-6
    ):
        factor = np.linalg.inv(np.linalg.cholesky(near + 1e-12 * np.diag(near.diagonal()))).T
        unit = 2.0 ** (np.ceil(np.log2(np.abs(factor).max(axis=0))) - BITS)
        change *= fmpq_mat(exactly(np.rint(np.triu(factor) / unit) * unit).tolist())
    if len(odd := np.flatnonzero((floats(change) ** 2).sum(axis=1) > 1 / COLLINEAR)):
        listed = brief(", ".join(names[j] for j in odd.tolist()), 200)
        cause = f"these are collinear: {listed}" if odd[1:].size else f"{listed} is all zero"
        raise InputError(f"the fit is not unique, since {cause}. Leave out one such column")
    return scaling * change


def _shortened(vector: fmpq_mat) -> fmpq_mat:
    """With as many bits as the residuals of floating-point data can need."""
    step = power_of_two(max(map(abs, vector.entries())) or fmpq(1)) / 2**100
    return fmpq_mat([[(x / step).floor() * step] for x in vector.entries()])
