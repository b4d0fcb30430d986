"""Our own interior-point solver. Its time per step follows the sparsity of the Schur complement."""

from collections.abc import Sequence

from sosproof.sdp.interior.method import interior
from sosproof.sdp.interior.structure import Structure, lifted
from sosproof.sdp.problem import SDP, Solution
from sosproof.tolerances import BEST_ACCURACY

MAX_WORK = 5e11  # operations in one step, which make about five minutes in all


class Interior:
    accuracy = BEST_ACCURACY

    def suits(self, sdp: SDP, accuracy: float) -> bool:
        return Structure.of(lifted(sdp)).work <= MAX_WORK

    def seconds(self, sides: Sequence[float], variables: float) -> float:
        """That of factorising the Schur complement, and of forming it."""
        entries = sum(side**2 * min(side**2, 5 * variables) for side in sides)
        return 2e-10 * variables**3 + 2e-8 * entries

    def solve(self, sdp: SDP, accuracy: float, start: Solution | None) -> Solution:
        return interior(sdp, accuracy)
