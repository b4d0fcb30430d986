"""Clarabel, SCS and our own solver, called directly and chosen by size."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from sosproof.errors import InputError, SolverError, TooLarge
from sosproof.sdp.dual import Dual
from sosproof.sdp.interior import interior
from sosproof.sdp.interior.structure import Structure, lifted
from sosproof.sdp.problem import SDP, Floats, Integers, Solution, Status, places

# Clarabel holds a dense square matrix over each block's triangle, so its memory grows as the
# fourth power of the side. Ours takes 25 ms at least, and is as quick from one block of side 20.
CLARABEL_QUICK = 45_000
CLARABEL_MOST = 100_000_000
# Operations in one step of our solver: about a second in all, and about five minutes.
INTERIOR_QUICK, INTERIOR_MOST = 2e9, 5e11
DUAL_VARIABLES = 200


def clarabel(sdp: SDP, tolerance: float) -> Solution:
    import clarabel

    if _dense_entries(sdp) > CLARABEL_MOST:
        raise TooLarge(f"a block of side {max(sdp.sides)} is too large for Clarabel; use 'scs'")
    # Clarabel reads upper triangles by columns. They differ from ours from side 3 on.
    order = np.concatenate([span.start + places(n)[np.tril_indices(n)] for n, span in sdp.spans()])
    scale = np.sqrt(sdp.copies)[order]
    zeros = sdp.zeros.shape[0]
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.chordal_decomposition_enable = settings.presolve_enable = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    solver = clarabel.DefaultSolver(
        sparse.csc_matrix((len(sdp.cost),) * 2),
        sdp.cost,
        *_conic(sdp, order, scale),
        [clarabel.ZeroConeT(zeros)] * bool(zeros)
        + [
            clarabel.PSDTriangleConeT(n) if n > 1 else clarabel.NonnegativeConeT(1)
            for n in sdp.sides
        ],
        settings,
    )
    try:
        result = solver.solve()
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # which cannot be imported
            raise
        raise SolverError(f"Clarabel broke down: {error}") from None
    dual = np.empty(len(order))
    dual[order] = result.z[zeros:] / scale
    status = {
        "Solved": Status.SOLVED,
        "PrimalInfeasible": Status.INFEASIBLE,
        "DualInfeasible": Status.UNBOUNDED,
    }.get(str(result.status).removeprefix("Almost"), Status.STALLED)
    gap = abs(result.obj_val - result.obj_val_dual) / max(1, abs(result.obj_val))
    return Solution(status, np.array(result.x), dual, max(gap, result.r_prim, result.r_dual))


def scs(sdp: SDP, tolerance: float) -> Solution:
    import scs

    # SCS reads lower triangles by columns, which is our order, and wants scalars first.
    sides = np.array(sdp.sides)
    order = np.argsort(np.repeat(sides > 1, sides * (sides + 1) // 2), kind="stable")
    scale = np.sqrt(sdp.copies)[order]
    data = dict(zip("Abc", (*_conic(sdp, order, scale), sdp.cost), strict=True))
    zeros = sdp.zeros.shape[0]
    cones = {"z": zeros, "l": int((sides == 1).sum()), "s": sides[sides > 1].tolist()}
    tolerance = max(tolerance, 1e-8)  # a first-order method rarely gets further
    settings = {"eps_abs": tolerance, "eps_rel": tolerance, "max_iters": 10_000, "verbose": False}
    result = scs.SCS(data, cones, **settings).solve()
    dual = np.empty(len(order))
    dual[order] = result["y"][zeros:] / scale
    status = {
        "solved": Status.SOLVED,
        "infeasible": Status.INFEASIBLE,
        "unbounded": Status.UNBOUNDED,
    }.get(result["info"]["status"], Status.STALLED)
    info = result["info"]
    gap = info["gap"] / max(1, abs(info["pobj"]))
    return Solution(status, result["x"], dual, max(gap, info["res_pri"], info["res_dual"]))


def _conic(sdp: SDP, order: Integers, scale: Floats) -> tuple[sparse.csc_matrix, Floats]:
    """A and b, such that b − Ay lists the equations and then the blocks."""
    matrix = sparse.vstack([sdp.zeros[:, 1:], sdp.matrix[order] * scale[:, None]])
    constant = np.append(sdp.zeros[:, [0]].toarray(), sdp.constant[order] * scale)
    return sparse.csc_matrix(-matrix), constant


SOLVERS: dict[str, Callable[[SDP, float], Solution]] = {
    "interior": interior,
    "clarabel": clarabel,
    "scs": scs,
}


def solve(sdp: SDP, solver: str | None = None, tolerance: float = 1e-9) -> Solution:
    """Solve in this process, with no time limit; `sosproof.worker` supplies that."""
    if solver is None and len(sdp.cost) > DUAL_VARIABLES and (dual := Dual.of(sdp)):
        return dual.back(solve(dual.sdp, None, tolerance))
    if solver is None:
        solver = _suited(sdp, tolerance)
    if (adapter := SOLVERS.get(str(solver).lower())) is None:
        raise InputError(f"there is no solver {solver!r}; choose from {', '.join(SOLVERS)}")
    if not sdp.matrix.nnz + sdp.zeros.nnz:  # solvers refuse a program with nothing to choose
        y = np.zeros(len(sdp.cost))
        status = Status.UNBOUNDED if sdp.cost.any() else Status.SOLVED
        return Solution(
            Status.INFEASIBLE if sdp.violation(y) > tolerance else status, y, 0 * sdp.constant
        )
    return adapter(sdp, tolerance)


def is_small(sdp: SDP) -> bool:
    """Whether an interior-point method, which is accurate, is also quick."""
    return (
        _dense_entries(sdp) <= CLARABEL_QUICK
        or _work(dual.sdp if (dual := Dual.of(sdp)) else sdp) <= INTERIOR_QUICK
    )


def _suited(sdp: SDP, tolerance: float) -> str:
    if _dense_entries(sdp) <= CLARABEL_QUICK:
        return "clarabel"
    # On one large block a first-order method is the quicker, if it may be rough.
    rough = tolerance >= 1e-4 and max(sdp.sides) > 100
    return "interior" if _work(sdp) <= (INTERIOR_QUICK if rough else INTERIOR_MOST) else "scs"


def _work(sdp: SDP) -> float:
    return Structure.of(lifted(sdp)).work


def _dense_entries(sdp: SDP) -> int:
    return sum((side * (side + 1) // 2) ** 2 for side in sdp.sides)
