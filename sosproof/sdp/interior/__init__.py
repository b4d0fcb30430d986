"""Our own interior-point solver. Its time per step follows the sparsity of the Schur complement."""

from collections.abc import Sequence

from sosproof.sdp.interior.method import interior
from sosproof.sdp.interior.structure import Structure, lifted
from sosproof.sdp.problem import SDP, Solution
from sosproof.tolerances import BEST_ACCURACY, ROUGH_ACCURACY

# Operations in one step: about a second in all, and about five minutes.
QUICK_WORK, MAX_WORK = 2e9, 5e11
LARGE_SIDE = 100  # from here a first-order method is the quicker, if it may be rough


class Interior:
    accuracy = BEST_ACCURACY

    def suits(self, sdp: SDP, accuracy: float) -> bool:
        rough = accuracy >= ROUGH_ACCURACY and max(sdp.sides) > LARGE_SIDE
        return Structure.of(lifted(sdp)).work <= (QUICK_WORK if rough else MAX_WORK)

    def seconds(self, sides: Sequence[float], variables: float) -> float:
        """That of factorising the Schur complement, and of forming it."""
        entries = sum(side**2 * min(side**2, 5 * variables) for side in sides)
        return 2e-10 * variables**3 + 2e-8 * entries

    def solve(self, sdp: SDP, accuracy: float, start: Solution | None) -> Solution:
        return interior(sdp, accuracy)
