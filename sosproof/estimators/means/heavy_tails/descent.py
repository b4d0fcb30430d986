"""Descent on SDP-CC: its solution at a poor centre points towards a better one."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.kernel import Certificate
from sosproof.core.statements.buckets import means_of
from sosproof.estimators.inputs import Seed, point, seed, table, whole
from sosproof.estimators.means.centres import cantelli
from sosproof.estimators.means.centres.certificates import certify_combinatorial
from sosproof.estimators.means.contamination.medians import geometric_median
from sosproof.estimators.means.heavy_tails.buckets import bucket_count
from sosproof.estimators.means.scaling import FAR, HUGE, TINY, Scaling, squared_norms

LEVEL, STEP = 0.7, 0.5  # empirical. The level must lie between the bad fraction and the good
PATIENCE = 3  # rounds with no smaller radius
GAP = 1e-3  # for each bucket
LEAST_RADIUS = 1e-12  # in scaled units


@dataclass(frozen=True, eq=False)
class DescentResult(NotebookDisplay):
    """In no direction do more than 70% of the bucket means lie `radius` beyond `location`."""

    location: Floats
    radius: float
    n_buckets: int
    certificate: Certificate | None


def descent_mean(
    X: ArrayLike,
    *,
    buckets: int | None = None,
    failure_probability: float = 0.01,
    contamination: float = 0.0,
    rounds: int = 20,
    start: ArrayLike | None = None,
    certify: bool = False,
    random_state: Seed = 0,
) -> DescentResult:
    """Find a combinatorial centre of the bucket means by descent (Kamath, Theorem 3.12).

    Each round finds the r at which SDP-CC is 70% of the buckets, and moves by r·Ẽ[v]/2.

    Parameters
    ----------
    X, buckets, failure_probability, contamination, random_state
        As for `median_of_means`.
    rounds : int
        The most steps to take.
    start : array-like of shape (d,), optional
        By default the geometric median-of-means.
    certify : bool
        Also prove that the location is a combinatorial centre.

    Returns
    -------
    DescentResult
        The `location` of least `radius`, `n_buckets` and `certificate`.
    """
    rows, key = table("X", X), seed(random_state)
    k = bucket_count(len(rows), buckets, failure_probability, contamination)
    means = means_of(rows, k, key)
    scaling = Scaling.isotropic(means)
    first = geometric_median(means) if start is None else point("start", start, rows.shape[1])
    points = scaling.apply(np.vstack([means, first]))
    axes = np.linalg.qr(points.T)[0] if k + 1 < rows.shape[1] else np.eye(rows.shape[1])
    Y, centre = points[:-1] @ axes, points[-1] @ axes
    visited, solved = [], None
    radius = math.sqrt(np.median(squared_norms(Y - centre)) / Y.shape[1])
    for _ in range(whole("rounds", rounds, least=0) + 1):
        radius, solved = _radius_at(LEVEL * k, Y - centre, radius, solved)
        visited.append((radius, centre))
        radii = [pair[0] for pair in visited]
        if radius <= LEAST_RADIUS or len(radii) - np.argmin(radii) > PATIENCE:
            break
        # Ẽ[v] shrinks near the centre, and so damps the step.
        centre = centre + STEP * radius * solved.mean
    radius, centre = min(visited, key=lambda pair: pair[0])
    location = scaling.invert(axes @ centre)

    def in_units(length: float) -> float:
        return min(max(length * float(scaling.unit[0]), TINY), HUGE)

    certificate = None
    if certify:
        # Assume that the true mean is as central as this point, at the complementary level.
        assumed, _ = _radius_at(max(k - math.floor(LEVEL * k) - 1, 0.5), Y - centre, radius, None)
        certificate = certify_combinatorial(
            X, location, k, key, in_units(radius), in_units(assumed)
        )
    return DescentResult(location, in_units(radius), k, certificate)


def _radius_at(
    level: float, Z: Floats, guess: float, start: cantelli.Bounds | None
) -> tuple[float, cantelli.Bounds]:
    """The radius at which SDP-CC falls to `level`, and the solution there.

    If SDP-CC is below `level` at every radius, this returns LEAST_RADIUS.
    """
    latest = [start]

    @cache
    def solved(log_radius: float) -> cantelli.Bounds:
        latest[0] = bounds = cantelli.solve(
            cantelli.Buckets.of(Z, math.exp(log_radius)), GAP * len(Z), latest[0]
        )
        return bounds

    def excess(log_radius: float) -> float:
        gap = solved(log_radius).upper - level
        return 0 if -2 * GAP * len(Z) <= gap <= 0 else gap

    floor, ceiling = math.log(LEAST_RADIUS), 2 * math.log(FAR)
    near = math.log(max(guess, LEAST_RADIUS))
    far, stride = near, math.copysign(0.05, excess(near))
    while excess(far) * stride > 0 and floor < far + (1 if stride > 0 else 0) and far < ceiling:
        near, far, stride = far, max(far + stride, floor), 3 * stride
    if excess(far) * excess(near) < 0:
        far = brentq(excess, near, far, xtol=1e-3)
    return LEAST_RADIUS if far == floor else math.exp(far), solved(far)
