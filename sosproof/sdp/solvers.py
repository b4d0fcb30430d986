"""The protocol that every solver meets, and the choice among them."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from sosproof.errors import InputError
from sosproof.sdp.adapters import SCS, Clarabel
from sosproof.sdp.admm import ADMM
from sosproof.sdp.decomposition import Decomposition
from sosproof.sdp.dual import Dual
from sosproof.sdp.interior import Interior
from sosproof.sdp.polishing import polished
from sosproof.sdp.problem import SDP, Solution, Status
from sosproof.tolerances import BEST_ACCURACY, FIRST_ORDER_ACCURACY, ROUGH_ACCURACY, STALLED_ERROR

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


SOLVERS: dict[str, Solver] = {
    "clarabel": Clarabel(),
    "admm": ADMM(),
    "interior": Interior(),
    "scs": SCS(),
}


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
    if solver is None and not SOLVERS["admm"].suits(sdp, accuracy) and (dual := _smaller_dual(sdp)):
        return dual.back(solve(dual.sdp, None, accuracy))
    chosen = _suited(sdp, accuracy) if solver is None else named(solver)
    if sdp.matrix.nnz + sdp.equality_matrix.nnz:
        found = chosen.solve(sdp, max(accuracy, chosen.accuracy), start)
        # A badly scaled program can defeat a first-order method.
        has_stalled = found.status is not Status.SOLVED and found.error > STALLED_ERROR
        is_lost = has_stalled and solver is None and _is_rough(chosen)
        return solve(sdp, None, BEST_ACCURACY) if is_lost and _is_within_reach(sdp) else found
    y = np.zeros(len(sdp.cost))  # solvers refuse a program with nothing to choose
    status = Status.UNBOUNDED if sdp.cost.any() else Status.SOLVED
    if sdp.violation(y) > accuracy:
        status = Status.INFEASIBLE
    return Solution(status, y, 0 * sdp.constant, 0)


def is_first_order(sdp: SDP, solver: str | None = None) -> bool:
    """Whether a first-order method takes it, so that fewer digits come much sooner."""
    if solver:
        return _is_rough(named(solver))
    return not sdp.orbits and _is_rough(_suited(sdp, ROUGH_ACCURACY))


def accuracies(sdp: SDP, solver: str | None = None) -> Iterator[float]:
    """To ask for in turn, until a solution is good enough."""
    if first_order := is_first_order(sdp, solver):
        yield from (ROUGH_ACCURACY, FIRST_ORDER_ACCURACY)
    if not first_order or (solver is None and _is_within_reach(sdp)):
        yield BEST_ACCURACY


def seconds(
    sides: Sequence[float], variables: float, solver: str | None = None, precise: bool = False
) -> float:
    """The estimate of the solver that is named, or else the least of all.

    A `precise` solution, from which a face can be told, is not to be had from a first-order one.
    """
    if solver and (own := named(solver).seconds(sides, variables)) < np.inf:
        return own
    able = (each for each in SOLVERS.values() if not (precise and _is_rough(each)))
    return min(each.seconds(sides, variables) for each in able)


def _suited(sdp: SDP, accuracy: float) -> Solver:
    return next((each for each in SOLVERS.values() if each.suits(sdp, accuracy)), SOLVERS["admm"])


def _is_rough(solver: Solver) -> bool:
    """Whether it stops short of the best accuracy, as a first-order method does."""
    return solver.accuracy > BEST_ACCURACY


def _is_within_reach(sdp: SDP) -> bool:
    """Of an interior-point method."""
    dual = _smaller_dual(sdp)
    return not _is_rough(_suited(dual.sdp if dual else sdp, BEST_ACCURACY))


def _smaller_dual(sdp: SDP) -> Dual | None:
    return Dual.of(sdp) if len(sdp.cost) > DUAL_VARIABLES else None
