"""Newton's equations for a sparse problem, as a band matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpbsv

from sosproof._arrays import Floats, Integers
from sosproof.sdp.ordering import band_order
from sosproof.sos.evaluation import PolynomialEvaluator

MAX_TERMS, MAX_WIDTH = 400, 150  # for each variable


@dataclass(frozen=True, eq=False)
class Band:
    """The Hessian of a weighted sum of polynomials, plus the outer products of their gradients."""

    slopes: PolynomialEvaluator
    pairs: Integers  # of slopes of one constraint
    order: Integers  # the free variables
    used: Integers  # the second derivatives, and then the pairs, that lie in the lower triangle
    cells: Integers  # where each of those goes
    width: int

    @staticmethod
    def of(evaluate: PolynomialEvaluator, free: Integers, variables: int) -> Band | None:
        """None unless the problem is sparse. The first polynomial has no outer product."""
        slopes = evaluate.derivatives
        owners, columns = slopes.labels.T
        count = len(slopes.owners) + (np.bincount(owners[owners > 0]) ** 2).sum()
        if count > MAX_TERMS * len(free):
            return None
        held = np.flatnonzero(owners)
        shape = len(evaluate.labels), len(owners)
        members = sparse.csr_array((np.ones(len(held)), (owners[held], held)), shape)
        pairs = np.array((members.T @ members).nonzero())
        ends = np.hstack([slopes.derivatives.labels[:, 1:].T, columns[pairs]])
        graph = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (variables, variables))
        order = band_order(graph)
        order, place = order[np.isin(order, free)], np.full(variables, -1)
        place[order] = np.arange(len(order))
        i, j = place[ends]
        used = np.flatnonzero((i >= j) & (j >= 0))
        if (width := 1 + int((i - j)[used].max(initial=0))) > MAX_WIDTH:
            return None
        return Band(slopes, pairs, order, used, (j * width + i - j)[used], width)

    def system(self, point: Floats, weights: Floats, pulls: Floats) -> tuple[Floats, Floats]:
        """The band and the gradient. Each polynomial has a weight, and its product a pull."""
        second, (owners, columns) = self.slopes.derivatives, self.slopes.labels.T
        slopes = self.slopes(point)[:, 0]
        products = slopes[self.pairs].prod(axis=0) * pulls[owners[self.pairs[0]]]
        values = np.append(second(point)[:, 0] * weights[second.labels[:, 0]], products)
        band = np.bincount(self.cells, values[self.used], len(self.order) * self.width)
        gradient = np.bincount(columns, slopes * weights[owners], len(point))
        return band.reshape(-1, self.width).T.astype(float), gradient[self.order].astype(float)


def damped_step(band: Floats, gradient: Floats, damping: float) -> tuple[Floats, float]:
    """Levenberg's step, and the damping that it took to make the matrix definite."""
    least = 1e-14 * np.abs(band).max() + 1e-100
    while damping < np.inf and np.isfinite(least):
        damped = band.copy(order="F")
        damped[0] += (damping := max(damping, least))
        _, step, failed = dpbsv(damped, -gradient, lower=True, overwrite_ab=True)
        if not failed:
            return step, damping
        damping = max(4 * damping, 1e6 * least)
    return np.zeros_like(gradient), damping
