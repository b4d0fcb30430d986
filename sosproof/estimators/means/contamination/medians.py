"""The coordinate-wise and the geometric median."""

import numpy as np
from scipy.optimize import brentq

from sosproof._arrays import Floats
from sosproof.estimators.inputs import table
from sosproof.estimators.means.frames import Frame, medians, squared_norms

STEPS, PLAIN_STEPS = 200, 20
COINCIDENT = 1e-14  # in units of the frame


def median(X: object) -> Floats:
    """The median of each column. For an even count it is midway between the middle two."""
    return medians(table("X", X))


def geometric_median(X: object) -> Floats:
    """The point with the least sum of distances to the rows."""
    rows = table("X", X)
    if rows.shape[1] == 1:
        return medians(rows)
    frame = Frame.isotropic(rows)
    Z = frame.inward(rows)
    x = np.zeros(Z.shape[1])
    for count in range(STEPS):
        pull, inverse = _pull(Z, x)
        if np.linalg.norm(pull) <= 1e-12 * len(Z):
            break
        step = pull / inverse.sum()
        if count >= PLAIN_STEPS:
            # Weiszfeld's steps crawl beside a row, and where the rows are nearly on a line.
            nearest = int(inverse.argmax())
            if not _pull(Z, Z[nearest])[0].any():
                return np.array(rows[nearest])
            if inverse.all():
                step = _newton_step(Z, x, pull, inverse)
        x = x + step
        if np.linalg.norm(step) <= COINCIDENT:
            break
    return frame.outward(x)


def _pull(Z: Floats, x: Floats) -> tuple[Floats, Floats]:
    """The steepest descent at x, and 1/distance for each row, which is 0 for the rows at x.

    Each row at x cancels one unit of the others' pull (Vardi and Zhang).
    """
    offsets = Z - x
    distances = np.sqrt(squared_norms(offsets))
    inverse = np.divide(1, distances, out=np.zeros(len(Z)), where=distances > COINCIDENT)
    pull = inverse @ offsets
    force, held = np.linalg.norm(pull), len(Z) - np.count_nonzero(inverse)
    return pull * (1 - held / force if force > held else 0), inverse


def _newton_step(Z: Floats, x: Floats, pull: Floats, inverse: Floats) -> Floats:
    """Newton's direction, followed to the least sum of distances on it."""
    A = (Z - x) * inverse[:, None] ** 1.5
    total = inverse.sum() * (1 + 1e-13)  # the Hessian is total·I − AᵀA
    if len(A) < A.shape[1]:
        step = (pull + A.T @ np.linalg.solve(total * np.eye(len(A)) - A @ A.T, A @ pull)) / total
    else:
        step = np.linalg.solve(total * np.eye(A.shape[1]) - A.T @ A, pull)

    def slope(length: float) -> float:
        return float(_pull(Z, x + length * step)[0] @ step)

    # The sum of distances itself is useless here: one far row swamps it.
    if slope(1) < 0 < slope(0):
        step *= brentq(slope, 0, 1, xtol=1e-18, rtol=1e-4, disp=False)
    return np.asarray(step)
