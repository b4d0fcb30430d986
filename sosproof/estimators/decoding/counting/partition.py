"""Splits the samples by the model that they follow, and puts each part in isotropic position."""

from dataclasses import dataclass

import numpy as np

from sosproof._arrays import Floats, Mask

ROWS_PER_FEATURE = 4  # a smaller part is no use, as any d − 1 of its rows lie in a hyperplane
TYLER_STEPS = 20
SHORTEST = 0.25  # of the median squared length: a shorter row would magnify its noise too much
SINGULAR = 1e-11


def parts(X: Floats, y: Floats, centres: Floats, width: float) -> list[Mask]:
    """For each model, the samples that it fits and no other fits better; and last, the rest."""
    errors = np.vstack([np.abs(y - centres @ X.T), np.full(len(y), width)])
    return [errors.argmin(axis=0) == k for k in range(len(errors))]


@dataclass(frozen=True, eq=False)
class Isotropic:
    """`rows` of nearly one length and of covariance I: those given, times `lengths` and `change`.

    Scaling a row does not change the hyperplanes that hold it, but it shortens the tails that a
    polynomial must pay for. This is Forster's position, found by Tyler's iteration.
    """

    rows: Floats
    lengths: Floats
    change: Floats

    @staticmethod
    def of(rows: Floats) -> "Isotropic | None":
        """None if the rows are too few, or if nearly all lie in a hyperplane."""
        n, d = rows.shape
        if n < ROWS_PER_FEATURE * d or not (units := np.abs(rows).max(axis=0)).all():
            return None
        lengths, change = np.ones(n), np.diag(1 / units)
        for step in range(TYLER_STEPS):
            if step:
                squares = ((rows @ change) ** 2).sum(axis=1)
                lengths = (
                    d / np.maximum(squares, SHORTEST * np.median(squares[squares > 0]))
                ) ** 0.5
            _, values, axes = np.linalg.svd(lengths[:, None] * rows @ change, full_matrices=False)
            if values[-1] < SINGULAR * values[0]:
                return None
            change = change @ axes.T * (n**0.5 / values)
        if np.linalg.cond(units[:, None] * change) > 1 / SINGULAR:
            return None
        return Isotropic(lengths[:, None] * rows @ change, lengths, change)
