"""Floating-point projection onto the Gram matrices that match a target."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sosproof.compiler import Program
from sosproof.sdp import Floats


class Projection:
    """The nearest Gram matrices, in the Frobenius norm, whose coefficients are the target's."""

    def __init__(self, program: Program) -> None:
        self.program = program
        normal = program.adjoint @ program.matrix
        diagonal = normal.diagonal() + 1e-300
        self.solve: Callable[[Floats], Floats] = lambda residual: residual / diagonal
        if normal.nnz > len(diagonal):
            # The ridge lets dependent coefficients through; repeating the step removes its bias.
            ridged = sparse.csc_array(normal + sparse.diags_array(1e-13 * diagonal + 1e-30))
            self.solve = splu(ridged, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve

    def __call__(self, grams: Floats, target: Floats) -> Floats:
        for _ in range(2):
            grams = grams + self.program.matrix @ self.solve(target - self.program.adjoint @ grams)
        return grams

    def inside(self, grams: Floats, target: Floats) -> Floats | None:
        """The projection, if it is positive definite."""
        grams = self(grams, target)
        try:
            for batch in self.program.batches(grams):
                np.linalg.cholesky(batch)
        except np.linalg.LinAlgError:
            return None
        return grams if np.isfinite(grams).all() else None
