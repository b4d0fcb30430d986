"""The coordinate-wise and the geometric median."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from sosproof._arrays import Floats
from sosproof.estimators.inputs import table
from sosproof.estimators.means.scaling import Scaling, medians, squared_norms

STEPS, PLAIN_STEPS = 200, 20
COINCIDENT = 1e-14  # in scaled units


def median(X: ArrayLike) -> Floats:
    """The median of each column (Kamath, Proposition 2.1).

    For an even count it is midway between the middle two.

    Parameters
    ----------
    X : array-like of shape (n, d)

    Returns
    -------
    ndarray of shape (d,)
    """
    return medians(table("X", X))


def geometric_median(X: ArrayLike) -> Floats:
    """The point with the least sum of distances to the rows (Kamath, Proposition 2.3).

    It takes Weiszfeld's steps, and Newton's if those converge slowly.

    Parameters
    ----------
    X : array-like of shape (n, d)

    Returns
    -------
    ndarray of shape (d,)
    """
    rows = table("X", X)
    if rows.shape[1] == 1:
        return medians(rows)
    scaling = Scaling.isotropic(rows)
    Z = scaling.apply(rows)
    x = np.zeros(Z.shape[1])
    for count in range(STEPS):
        g, inverse = _steepest_descent(Z, x)
        if np.linalg.norm(g) <= 1e-12 * len(Z):
            break
        step = g / inverse.sum()
        if count >= PLAIN_STEPS:
            # Weiszfeld's steps are slow near a row, and where the rows are nearly on a line.
            nearest = int(inverse.argmax())
            if not _steepest_descent(Z, Z[nearest])[0].any():
                return np.array(rows[nearest])
            if inverse.all():
                step = _newton_step(Z, x, g, inverse)
        x = x + step
        if np.linalg.norm(step) <= COINCIDENT:
            break
    return scaling.invert(x)


def _steepest_descent(Z: Floats, x: Floats) -> tuple[Floats, Floats]:
    """The steepest descent at x, and 1/distance for each row, which is 0 for the rows at x.

    Each row at x shortens the descent by 1 (Vardi and Zhang).
    """
    offsets = Z - x
    distances = np.sqrt(squared_norms(offsets))
    inverse = np.divide(1, distances, out=np.zeros(len(Z)), where=distances > COINCIDENT)
    g = inverse @ offsets
    force, held = np.linalg.norm(g), len(Z) - np.count_nonzero(inverse)
    return g * (1 - held / force if force > held else 0), inverse


def _newton_step(Z: Floats, x: Floats, g: Floats, inverse: Floats) -> Floats:
    """Newton's direction for the steepest descent g, with a line search."""
    A = (Z - x) * inverse[:, None] ** 1.5
    total = inverse.sum() * (1 + 1e-13)  # the Hessian is total·I − AᵀA
    if len(A) < A.shape[1]:
        step = (g + A.T @ np.linalg.solve(total * np.eye(len(A)) - A @ A.T, A @ g)) / total
    else:
        step = np.linalg.solve(total * np.eye(A.shape[1]) - A.T @ A, g)

    def slope(length: float) -> float:
        return float(_steepest_descent(Z, x + length * step)[0] @ step)

    # Search on the slope, since one far row would hide any change in the sum of distances.
    if slope(1) < 0 < slope(0):
        step *= brentq(slope, 0, 1, xtol=1e-18, rtol=1e-4, disp=False)
    return np.asarray(step)
