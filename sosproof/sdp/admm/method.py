"""The alternating direction method, as in Wen, Goldfarb and Yin (2010).

Its state is one list of blocks, W = S − μX. The positive part is the slack S, and the negative
part is the dual X. A step splits W so, and then moves both parts toward their equations.
"""

import logging
from dataclasses import replace

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats
from sosproof.sdp.admm.anderson import Anderson
from sosproof.sdp.admm.projection import Projection
from sosproof.sdp.blocks import BlockMap
from sosproof.sdp.problem import SDP, Solution, Status
from sosproof.tolerances import ROUGH_ACCURACY, STALLED_ERROR

log = logging.getLogger(__name__)

ROUND, MAX_ROUNDS = 10, 500  # steps between changes of μ
BALANCE = 3  # of the two residuals; the slack's is the quicker to fall
INEXACT = 0.3  # a projection's error, as a share of the last residual
LAX = 20  # how much larger the other errors may be, since a proof rests on the dual alone
NEARLY, RAY = 300, 1e-6  # so many times the accuracy that was asked for may still be of use
STEADY, FIRST_RETURN = 0.1, 2.5e-4  # the change in the dual's error in a round, and that error
PATIENCE, LEAST_ROUNDS = 8, 40  # rounds: when it is nearly solved, and before it may give up


def admm(sdp: SDP, accuracy: float, start: Solution | None) -> Solution:
    run = _Run(sdp, start)
    best, errors = run.round(), []
    for count in range(MAX_ROUNDS):
        errors.append(best.error)
        if best.error <= NEARLY * accuracy:
            is_slow = count >= PATIENCE and errors[-PATIENCE] < 3 * best.error
        else:  # it may rest for long between two optima that nearly tie
            is_due = count >= (LEAST_ROUNDS if best.error > STALLED_ERROR else 3 * LEAST_ROUNDS)
            is_slow = is_due and errors[count // 2] < 1.5 * best.error
        if best.error <= accuracy or is_slow:
            break
        if not (latest := run.round()).status.has_iterate:
            return latest
        best = min(best, latest, key=lambda solution: solution.error)
    is_solved = best.error <= max(accuracy, min(NEARLY * accuracy, ROUGH_ACCURACY))
    return replace(best, status=Status.SOLVED if is_solved else Status.STALLED)


class _Run:
    def __init__(self, sdp: SDP, start: Solution | None) -> None:
        # An equation is a last entry, whose slack is held at zero.
        equations, count = sdp.equality_matrix, sdp.equality_matrix.shape[0]
        matrix = sparse.vstack([sdp.matrix, equations[:, 1:]], "csr") if count else sdp.matrix
        self.map = BlockMap((*sdp.sides, *[1] * count), matrix)
        self.constant = np.append(sdp.constant, equations[:, [0]].toarray())
        self.entries = len(sdp.constant)
        self.cost, self.offset = sdp.cost, self.map.adjoint @ self.constant
        self.project, self.anderson = Projection(sdp.packing), Anderson(len(self.constant))
        slack, dual = self.map.identity, np.zeros(len(self.constant))
        if start:
            slack, dual[: len(start.dual)] = self.constant + matrix @ start.y, start.dual
        least = matrix @ self.map.solve_normal(self.cost)
        size = max(self.norm(least), self.norm(dual))
        self.mu: float = self.norm(slack) / (2 * size or 1) or 1
        self.start, self.last, self.next_return = slack, np.inf, FIRST_RETURN
        self.start_value = self.cost @ start.y if start and not dual.any() else np.inf
        self.point: Floats = slack - self.mu * dual
        self.size = self.norm(slack) * min(1, start.error if start else 1)

    def round(self) -> Solution:
        imbalance = []
        for step in range(ROUND):
            slack = self.project(self.point, INEXACT * self.size)
            dual: Floats = slack - self.point  # μX
            right = self.map.adjoint @ (slack + dual) - self.offset - self.mu * self.cost
            y = self.map.solve_normal(right)
            residual = self.map.matrix @ y + self.constant - slack
            self.size = float(np.linalg.norm(residual))
            if step % 3 == 0:
                errors = self.errors(slack, dual, residual)
                imbalance.append(np.log(BALANCE * errors[1] / errors[0]))
            self.point = self.anderson.step(self.point, residual)
        value, bound = float(self.cost @ y), -self.inner(self.constant, dual) / self.mu
        gap = abs(value - bound) / max(1, abs(value), abs(bound))
        # The dual's error is absolute, as the margin that must absorb it is.
        error = float(np.max([errors[1] * self.norm(dual) / self.mu, errors[0] / LAX, gap / LAX]))
        log.debug("μ %.3g, errors %.1e and %.1e, gap %.1e", self.mu, *errors, gap)
        found = Solution(
            Status.STALLED, y, dual[: self.entries] / self.mu, error if error >= 0 else np.inf
        )
        if bound > 1 and np.abs(self.map.adjoint @ dual).max() < RAY * bound * self.mu:
            return replace(found, status=Status.INFEASIBLE, error=np.inf)
        if value < -1 and np.abs(residual - self.constant).max() < RAY * -value:
            return replace(found, status=Status.UNBOUNDED, error=np.inf)
        self.rebalance(slack, dual, float(np.exp(np.mean(imbalance))))
        self.stop_drifting(slack, errors[1], max(value, bound) + abs(value - bound))
        return found

    def rebalance(self, slack: Floats, dual: Floats, ratio: float) -> None:
        """Each change of μ costs the acceleration its memory, so a small imbalance is left."""
        if not 1 / 3 <= ratio <= 3:
            factor = float(np.clip(ratio**0.5, 1 / 3, 3))
            self.mu, self.point = factor * self.mu, slack - factor * dual
            self.project.rescale(factor)
            self.anderson.reset()

    def stop_drifting(self, slack: Floats, error: float, value: float) -> None:
        """Between optima that nearly tie, S drifts for thousands of steps while X stands still.

        If the start is as good as any, that is likely to be where it is going.
        """
        is_steady, self.last = abs(error / self.last - 1) < STEADY, error
        if is_steady and self.start_value <= value and error < self.next_return:
            self.point, self.next_return = self.point - slack + self.start, error / 5
            self.anderson.reset()

    def errors(self, slack: Floats, dual: Floats, residual: Floats) -> tuple[float, float]:
        """The distances of S and X from their affine spaces, relative to their sizes."""
        missing = self.map.adjoint @ dual - self.mu * self.cost
        away = self.map.matrix @ self.map.solve_normal(missing)
        return (
            self.norm(residual - away) / max(self.norm(slack), 1e-6) + 1e-16,
            self.norm(away) / max(self.norm(dual), 1e-6 * self.mu) + 1e-16,
        )

    def inner(self, left: Floats, right: Floats) -> float:
        return float((left * self.map.inner_product_weights) @ right)

    def norm(self, packed: Floats) -> float:
        return float(np.sqrt(self.inner(packed, packed)))
