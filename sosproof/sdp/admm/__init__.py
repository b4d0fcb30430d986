"""Our first-order solver. On a large block, a step costs a fraction of one eigendecomposition."""

from collections.abc import Sequence
from math import inf

from sosproof.sdp.admm.method import admm
from sosproof.sdp.problem import SDP, Solution
from sosproof.tolerances import BEST_ACCURACY

LEAST_SIDE = 70  # below it, an interior-point method is about as quick, and more accurate
TYPICAL_STEPS = 300


class ADMM:
    accuracy = 10 * BEST_ACCURACY

    def suits(self, sdp: SDP, accuracy: float) -> bool:
        return accuracy >= self.accuracy and max(sdp.sides, default=0) >= LEAST_SIDE

    def seconds(self, sides: Sequence[float], variables: float) -> float:
        if max(sides, default=0) < LEAST_SIDE:
            return inf
        return TYPICAL_STEPS * (3e-4 + sum(4e-6 * n + 1.5e-8 * n**2 + 1e-11 * n**3 for n in sides))

    def solve(self, sdp: SDP, accuracy: float, start: Solution | None) -> Solution:
        return admm(sdp, accuracy, start)
