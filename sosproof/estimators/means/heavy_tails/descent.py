"""Descent on SDP-CC: its solution at a poor centre points towards a better one."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq

from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.kernel import Certificate
from sosproof.core.statements.buckets import means_of
from sosproof.estimators.inputs import point, seed, table, whole
from sosproof.estimators.means.centres import cantelli
from sosproof.estimators.means.centres.certificates import certify_combinatorial
from sosproof.estimators.means.contamination.medians import geometric_median
from sosproof.estimators.means.frames import FAR, HUGE, TINY, Frame, squared_norms
from sosproof.estimators.means.heavy_tails.buckets import bucket_count

LEVEL, STEP = 0.7, 0.5  # empirical. The level must lie between the bad fraction and the good
PATIENCE = 3  # rounds with no smaller radius
GAP = 1e-3  # for each bucket
LEAST_RADIUS = 1e-12  # in units of the frame


@dataclass(frozen=True, eq=False)
class Descended(NotebookDisplay):
    """In no direction do more than 70% of the bucket means lie `radius` beyond `location`."""

    location: Floats
    radius: float
    n_buckets: int
    certificate: Certificate | None


def descent_mean(
    X: object,
    *,
    buckets: int | None = None,
    failure_probability: float = 0.01,
    contamination: float = 0.0,
    rounds: int = 20,
    start: object = None,
    certify: bool = False,
    random_state: object = 0,
) -> Descended:
    """From the geometric median-of-means, or `start`, find the centre of least certifiable radius.

    Each round finds the r at which SDP-CC is 70% of the buckets, and moves by r·Ẽ[v]/2.
    """
    rows, key = table("X", X), seed(random_state)
    k = bucket_count(len(rows), buckets, failure_probability, contamination)
    means = means_of(rows, k, key)
    frame = Frame.isotropic(means)
    first = geometric_median(means) if start is None else point("start", start, rows.shape[1])
    points = frame.inward(np.vstack([means, first]))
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
    location = frame.outward(axes @ centre)

    def in_units(length: float) -> float:
        return min(max(length * float(frame.unit[0]), TINY), HUGE)

    certificate = None
    if certify:
        # Assume of the true mean only what holds of this point at the complementary level.
        assumed, _ = _radius_at(max(k - math.floor(LEVEL * k) - 1, 0.5), Y - centre, radius, None)
        certificate = certify_combinatorial(
            X, location, k, key, in_units(radius), in_units(assumed)
        )
    return Descended(location, in_units(radius), k, certificate)


def _radius_at(
    level: float, Z: Floats, guess: float, start: cantelli.Bounds | None
) -> tuple[float, cantelli.Bounds]:
    """The radius at which SDP-CC falls to `level`, and the solution there.

    If so many buckets are at the centre that it never is that high, the least radius stands in.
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
    while excess(far) * stride > 0 and floor < far + (stride > 0) and far < ceiling:
        near, far, stride = far, max(far + stride, floor), 3 * stride
    if excess(far) * excess(near) < 0:
        far = brentq(excess, near, far, xtol=1e-3)
    return LEAST_RADIUS if far == floor else math.exp(far), solved(far)
