"""Floating-point projection onto the Gram matrices that match a target."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sosproof.compiler import Program
from sosproof.sdp import Floats, pack, unpack


class Projection:
    """The nearest Gram matrices, in the Frobenius norm, whose coefficients are the target's."""

    def __init__(self, program: Program) -> None:
        self.program = program
        normal = program.adjoint @ program.matrix
        # The ridge lets dependent coefficients through; repeating the step removes its bias.
        ridge = sparse.diags_array(1e-13 * normal.diagonal() + 1e-30)
        self.factor = splu(sparse.csc_array(normal + ridge), "MMD_AT_PLUS_A", diag_pivot_thresh=0)

    def __call__(self, grams: Floats, target: Floats) -> Floats:
        for _ in range(2):
            grams = grams + self.program.matrix @ self.factor.solve(
                target - self.program.adjoint @ grams
            )
        return grams

    def inside(self, target: Floats, rounds: int) -> Floats | None:
        """Positive definite Gram matrices, by reflecting negative eigenvalues and projecting.

        For a claim with ample slack a few rounds succeed, far sooner than a solver would.
        """
        grams = self(0 * self.program.identity, target)
        worst = np.inf
        for _ in range(rounds):
            spectra = [np.linalg.eigh(block) for block in unpack(grams, self.program.sides)]
            values = np.concatenate([w for w, _ in spectra])
            floor = 0.02 * np.abs(values).mean()
            if values.min() > floor / 100:
                return grams
            if (gap := float(np.linalg.norm(np.minimum(values - floor, 0)))) > 0.95 * worst:
                break
            worst = gap
            grams = self(
                pack([(v * (floor + np.abs(w - floor))) @ v.T for w, v in spectra]), target
            )
        return None
