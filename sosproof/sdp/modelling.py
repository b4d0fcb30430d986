"""To cvxpy and PICOS, and their solutions back."""

from typing import Any

import numpy as np
from scipy.sparse import coo_matrix

from sosproof.errors import Error, InputError, missing_extra
from sosproof.sdp.blocks import pack, places
from sosproof.sdp.problem import SDP, Solution, Status

VARIABLE = "moments"
UNSOLVED = "the problem has no solution to read: solve it first"


def to_cvxpy(sdp: SDP) -> Any:
    import cvxpy

    y = cvxpy.Variable(len(sdp.cost), name=VARIABLE)
    constraints = []
    for side, span in sdp.packing.spans():
        rows = span.start + places(side).ravel()
        entries = sdp.matrix[rows] @ y + sdp.constant[rows]
        constraints.append(entries >= 0 if side == 1 else entries.reshape((side, side), "C") >> 0)
    return cvxpy.Problem(cvxpy.Minimize(sdp.cost @ y + sdp.offset), constraints)


def from_cvxpy(problem: Any) -> Solution:
    status = _status(str(problem.status))
    y = problem.var_dict.get(VARIABLE)
    if y is None:
        raise InputError("this cvxpy problem did not come from to_cvxpy()")
    return _solution(status, y.value, [c.dual_value for c in problem.constraints])


def to_picos(sdp: SDP) -> Any:
    try:
        import picos
    except ImportError:
        raise Error(missing_extra("this export needs PICOS", "picos", "picos")) from None

    y = picos.RealVariable(VARIABLE, len(sdp.cost))
    problem = picos.Problem()
    for side, span in sdp.packing.spans():
        rows = span.start + places(side).ravel()
        entries = picos.Constant(coo_matrix(sdp.matrix[rows])) * y + sdp.constant[rows]
        problem.add_constraint(entries >= 0 if side == 1 else entries.reshaped((side, side)) >> 0)
    problem.set_objective("min", (picos.Constant(sdp.cost) | y) + sdp.offset)
    return problem


def from_picos(problem: Any) -> Solution:
    if VARIABLE not in problem.variables:
        raise InputError("this PICOS problem did not come from to_picos()")
    duals = [constraint.dual for constraint in problem.constraints.values()]
    status = problem.last_solution.problemStatus if problem.last_solution else "unsolved"
    return _solution(_status(status), problem.variables[VARIABLE].value, duals)


def _status(text: str) -> Status:
    if text in ("optimal", "feasible"):
        return Status.SOLVED
    verdicts = (Status.INFEASIBLE_OR_UNBOUNDED, Status.INFEASIBLE, Status.UNBOUNDED)
    return next((s for s in verdicts if s in text.replace("_", " ")), Status.STALLED)


def _solution(status: Status, y: Any, duals: list[Any]) -> Solution:
    if not status.has_iterate:
        return Solution(status, np.zeros(0), np.zeros(0))
    if y is None:
        raise InputError(UNSOLVED)
    blocks = [np.atleast_2d(np.array(dual, dtype=float)) for dual in duals if dual is not None]
    square = [(block + block.T) / 2 for block in blocks if block.shape == block.T.shape]
    return Solution(status, np.array(y, dtype=float).ravel(), pack(square))
