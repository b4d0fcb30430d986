"""Sharpens the solution of a small program, by the method of Levenberg and Marquardt.

An interior-point method gets the null spaces right to only half its digits. Solving XS + SX = 0
together with the dual's equations gives the other half, if the ranks of X and S add up.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag, qr_multiply, solve_triangular

from sosproof._arrays import Floats
from sosproof.sdp.blocks import Packing, places, triangle
from sosproof.sdp.problem import SDP, Solution, Status
from sosproof.tolerances import BEST_ACCURACY

MAX_ENTRIES, STEPS = 500, 5


def polished(sdp: SDP, solution: Solution) -> Solution:
    """The solution as it is, unless that converges."""
    if solution.status is not Status.SOLVED or sdp.equations is not None:
        return solution
    if len(sdp.constant) > MAX_ENTRIES:
        return solution
    packing, matrix = sdp.packing, sdp.matrix.toarray()
    units = 1 / np.linalg.norm(matrix, axis=0).clip(1e-300)
    adjoint = (matrix * units).T * packing.inner_product_weights
    y, dual = solution.y, solution.dual
    slack_size, dual_size = (np.abs(v).max() or 1 for v in (sdp.constant + matrix @ y, dual))
    for _ in range(STEPS):
        slack = sdp.constant + matrix @ y
        by_slack = _jordan(packing, slack / slack_size)
        residual = np.append(adjoint @ dual - sdp.cost * units, by_slack @ dual) / dual_size
        if (error := np.linalg.norm(residual)) < BEST_ACCURACY / 1000:
            least = map(packing.least_eigenvalue, (slack / slack_size, dual / dual_size))
            return replace(solution, y=y, dual=dual) if min(least) > -BEST_ACCURACY else solution
        by_dual = _jordan(packing, dual / dual_size) @ (matrix * units)
        jacobian = np.block([[adjoint, np.zeros((len(y),) * 2)], [by_slack, by_dual]])
        damped = np.vstack([jacobian, (error + 1e-10) * np.eye(len(residual))])
        projected, upper = qr_multiply(damped, np.append(residual, 0 * residual))
        step = solve_triangular(upper, projected)
        dual = dual - dual_size * step[: len(dual)]
        y = y - slack_size * units * step[len(dual) :]
    return solution


def _jordan(packing: Packing, packed: Floats) -> Floats:
    """The matrix of X ↦ (AX + XA) / 2 on packed blocks."""
    parts = []
    for block in packing.unpack(packed):
        side = len(block)
        products = np.eye(side * (side + 1) // 2)[:, places(side)] @ block
        parts.append((products + products.mT)[:, *triangle(side)].T / 2)
    return np.asarray(block_diag(*parts))
