"""The protocol that every solver meets, and the choice among them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sosproof.errors import InputError
from sosproof.sdp.adapters import SCS, Clarabel
from sosproof.sdp.decomposition import Decomposition
from sosproof.sdp.dual import Dual
from sosproof.sdp.interior import Interior
from sosproof.sdp.polishing import polished
from sosproof.sdp.problem import SDP, Solution, Status
from sosproof.tolerances import BEST_ACCURACY, ROUGH_ACCURACY

DUAL_VARIABLES = 200  # with fewer, the dual form is not worth looking for


class Solver(Protocol):
    """To add a solver, write a class with these members and list it in `SOLVERS`."""

    accuracy: float  # the best that it reaches, relative to the program's numbers

    def suits(self, sdp: SDP, accuracy: float) -> bool:
        """Whether it should take the program, in preference to the solvers listed after it."""

    def seconds(self, sides: Sequence[float], variables: float) -> float:
        """Very roughly the time for such blocks, if that many variables all interact."""

    def solve(self, sdp: SDP, accuracy: float, start: Solution | None) -> Solution:
        """It may use or ignore a warm start. Past its limits of size it raises `TooLarge`."""


SOLVERS: dict[str, Solver] = {"clarabel": Clarabel(), "interior": Interior(), "scs": SCS()}


def named(name: str) -> Solver:
    if (solver := SOLVERS.get(str(name).lower())) is None:
        raise InputError(f"there is no solver {name!r}; choose from {', '.join(SOLVERS)}")
    return solver


def solve(
    sdp: SDP, solver: str | None = None, accuracy: float = 1e-9, start: Solution | None = None
) -> Solution:
    """Solve in this process, with no time limit; `sosproof.worker` supplies that."""
    if parts := Decomposition.of(sdp):
        return parts.back(polished(parts.sdp, solve(parts.sdp, solver, accuracy)))
    if solver is None and (dual := _smaller_dual(sdp)):
        return dual.back(solve(dual.sdp, None, accuracy))
    chosen = _suited(sdp, accuracy) if solver is None else named(solver)
    if sdp.matrix.nnz + sdp.equality_matrix.nnz:
        return chosen.solve(sdp, max(accuracy, chosen.accuracy), start)
    y = np.zeros(len(sdp.cost))  # solvers refuse a program with nothing to choose
    status = Status.UNBOUNDED if sdp.cost.any() else Status.SOLVED
    if sdp.violation(y) > accuracy:
        status = Status.INFEASIBLE
    return Solution(status, y, 0 * sdp.constant, 0)


def is_quick_when_rough(sdp: SDP, solver: str | None = None) -> bool:
    """Whether it pays to ask for a rough solution first, as it does of a first-order method."""
    if sdp.orbits:
        return False
    dual = _smaller_dual(sdp)
    chosen = named(solver) if solver else _suited(dual.sdp if dual else sdp, ROUGH_ACCURACY)
    return chosen.accuracy > BEST_ACCURACY


def seconds(sides: Sequence[float], variables: float, solver: str | None = None) -> float:
    """The estimate of the solver that is named, or else the least of all."""
    solvers = [named(solver)] if solver else SOLVERS.values()
    return min(each.seconds(sides, variables) for each in solvers)


def _suited(sdp: SDP, accuracy: float) -> Solver:
    return next(solver for solver in SOLVERS.values() if solver.suits(sdp, accuracy))


def _smaller_dual(sdp: SDP) -> Dual | None:
    return Dual.of(sdp) if len(sdp.cost) > DUAL_VARIABLES else None
