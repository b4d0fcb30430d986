"""Clarabel and SCS, called directly."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.errors import SolverError, TooLarge
from sosproof.sdp.blocks import places
from sosproof.sdp.problem import SDP, Solution, Status
from sosproof.tolerances import BEST_ACCURACY, FIRST_ORDER_ACCURACY

# Clarabel holds a dense square matrix over each block's triangle, so its memory grows as the
# fourth power of the side. Ours takes 25 ms at least, and is as quick from one block of side 20.
QUICK_ENTRIES, MAX_ENTRIES = 45_000, 100_000_000
SCS_STEPS = 10_000


class Clarabel:
    """An interior-point method (Goulart and Chen), which is quick on small blocks."""

    accuracy = BEST_ACCURACY

    def suits(self, sdp: SDP, accuracy: float) -> bool:
        return _dense_entries(sdp) <= QUICK_ENTRIES

    def seconds(self, sides: Sequence[float], variables: float) -> float:
        return 2e-10 * variables**3 + sum(2e-8 * side**4 + 5e-11 * side**6 for side in sides)

    def solve(self, sdp: SDP, accuracy: float, start: Solution | None) -> Solution:
        import clarabel

        if _dense_entries(sdp) > MAX_ENTRIES:
            raise TooLarge(
                f"a block of side {max(sdp.sides)} is too large for Clarabel; use 'admm'"
            )
        # Clarabel reads upper triangles by columns. They differ from ours from side 3 on.
        spans = sdp.packing.spans()
        order = np.concatenate([span.start + places(n)[np.tril_indices(n)] for n, span in spans])
        scale = np.sqrt(sdp.packing.inner_product_weights)[order]
        cones = [
            clarabel.PSDTriangleConeT(n) if n > 1 else clarabel.NonnegativeConeT(1)
            for n in sdp.sides
        ]
        if equations := sdp.equality_matrix.shape[0]:
            cones.insert(0, clarabel.ZeroConeT(equations))
        settings = clarabel.DefaultSettings()
        settings.verbose = settings.chordal_decomposition_enable = settings.presolve_enable = False
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = accuracy
        quadratic = sparse.csc_matrix((len(sdp.cost),) * 2)
        solver = clarabel.DefaultSolver(
            quadratic, sdp.cost, *_conic(sdp, order, scale), cones, settings
        )
        try:
            result = solver.solve()
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # which cannot be imported
                raise
            raise SolverError(f"Clarabel broke down: {error}") from None
        dual = np.empty(len(order))
        dual[order] = result.z[equations:] / scale
        status = {
            "Solved": Status.SOLVED,
            "PrimalInfeasible": Status.INFEASIBLE,
            "DualInfeasible": Status.UNBOUNDED,
        }.get(str(result.status).removeprefix("Almost"), Status.STALLED)
        gap = abs(result.obj_val - result.obj_val_dual) / max(1, abs(result.obj_val))
        return Solution(status, np.array(result.x), dual, max(gap, result.r_prim, result.r_dual))


class SCS:
    """A first-order method (O'Donoghue, Chu, Parikh and Boyd); used only when it is named."""

    accuracy = FIRST_ORDER_ACCURACY

    def suits(self, sdp: SDP, accuracy: float) -> bool:
        return False

    def seconds(self, sides: Sequence[float], variables: float) -> float:
        return SCS_STEPS * sum(1e-5 + 1e-7 * side**2 + 2e-10 * side**3 for side in sides)

    def solve(self, sdp: SDP, accuracy: float, start: Solution | None) -> Solution:
        import scs

        # SCS reads lower triangles by columns, which is our order, and wants scalars first.
        sides = np.array(sdp.sides)
        order = np.argsort(np.repeat(sides > 1, sdp.packing.sizes), kind="stable")
        scale = np.sqrt(sdp.packing.inner_product_weights)[order]
        matrix, constant = _conic(sdp, order, scale)
        equations = sdp.equality_matrix.shape[0]
        cones = {"z": equations, "l": int((sides == 1).sum()), "s": sides[sides > 1].tolist()}
        settings = {"eps_abs": accuracy, "eps_rel": accuracy, "max_iters": SCS_STEPS}
        solver = scs.SCS(
            {"A": matrix, "b": constant, "c": sdp.cost}, cones, verbose=False, **settings
        )
        warm = {}
        if start:
            duals = np.append(np.zeros(equations), start.dual[order] * scale)
            warm = {"x": start.y, "y": duals, "s": constant - matrix @ start.y}
        result = solver.solve(**warm)
        dual = np.empty(len(order))
        dual[order] = result["y"][equations:] / scale
        info = result["info"]
        status = {
            "solved": Status.SOLVED,
            "infeasible": Status.INFEASIBLE,
            "unbounded": Status.UNBOUNDED,
        }.get(info["status"], Status.STALLED)
        gap = info["gap"] / max(1, abs(info["pobj"]))
        return Solution(status, result["x"], dual, max(gap, info["res_pri"], info["res_dual"]))


def _conic(sdp: SDP, order: Integers, scale: Floats) -> tuple[sparse.csc_matrix, Floats]:
    """A and b, such that b − Ay lists the equations and then the blocks."""
    matrix, constant = sdp.matrix[order] * scale[:, None], sdp.constant[order] * scale
    if (equations := sdp.equality_matrix).shape[0]:
        matrix = sparse.vstack([equations[:, 1:], matrix])
        constant = np.append(equations[:, [0]].toarray(), constant)
    return sparse.csc_matrix(-matrix), constant


def _dense_entries(sdp: SDP) -> int:
    return sum((side * (side + 1) // 2) ** 2 for side in sdp.sides)
