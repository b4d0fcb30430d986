"""QP-CC, the most buckets that lie r beyond a point along one direction, and SDP-CC above it.

Every function takes the offsets Zᵢ = Yᵢ − ν of the bucket means from the point.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from sosproof import worker
from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import fraction, rational, total
from sosproof.core.algebra.polynomial import indexed
from sosproof.core.kernel import Certificate
from sosproof.core.statements.centres import Counting, certifiable, forms_of
from sosproof.errors import TooLarge
from sosproof.estimators.inputs import positive, table
from sosproof.estimators.means.centres import cantelli
from sosproof.estimators.means.centres.certificates import certify_count
from sosproof.estimators.means.scaling import row_space
from sosproof.systems import System

MAX_ENUMERATED = 24
TOUCHING = 1e-9  # a bucket this close to its bound counts as reaching it


@dataclass(frozen=True, eq=False)
class RelaxationResult(NotebookDisplay):
    """value <= SDP-CC <= upper in floating point, and QP-CC <= bound by the certificate."""

    value: float
    upper: float
    bound: Fraction | None
    certificate: Certificate | None


def qp_cc_system(offsets: ArrayLike, radius: float) -> System:
    """The constraints of QP-CC in the variables b and v. Its objective is to maximise Σb.

    Parameters
    ----------
    offsets : array-like of shape (k, d)
        The bucket means less the point.
    radius : float

    Returns
    -------
    System
    """
    positive("radius", radius)
    counting = Counting.of(forms_of(certifiable(offsets), rational(radius)))
    return System(booleanity=counting.booleanity, sphere=counting.sphere, beyond=counting.beyond)


def qp_cc(offsets: ArrayLike, radius: float) -> int:
    """The most buckets that lie `radius` out along one direction (Kamath, Definition 3.6).

    It tries both signs on a line, sweeps arcs in the plane, and enumerates subsets above.

    Parameters
    ----------
    offsets : array-like of shape (k, d)
        The bucket means less the point.
    radius : float

    Returns
    -------
    int
    """
    Z, r = table("offsets", offsets), positive("radius", radius)
    if Z.shape[1] == 1:
        return int(max((r <= Z).sum(), (r <= -Z).sum()))
    buckets = cantelli.Buckets.of(Z, r)
    lengths = np.linalg.norm(buckets.normals, axis=1)
    reach = lengths >= buckets.radii * (1 - TOUCHING)
    units = buckets.normals[reach] / lengths[reach, None]
    cosines = np.minimum(buckets.radii[reach] / lengths[reach], 1)
    if Z.shape[1] == 2:
        return _most_overlapping_arcs(units, cosines)
    if len(units) > MAX_ENUMERATED:
        raise TooLarge(
            f"above two columns QP-CC has a limit of {MAX_ENUMERATED} buckets outside the radius; "
            "sdp_cc bounds it from above"
        )
    return _most_overlapping_caps(units, cosines)


def sdp_cc(
    offsets: ArrayLike, radius: float, *, gap: float | None = None, certify: bool = False
) -> RelaxationResult:
    """Solve SDP-CC (Kamath, Definition 3.9), reduced to one block by Cantelli's inequality.

    Parameters
    ----------
    offsets : array-like of shape (k, d)
        The bucket means less the point.
    radius : float
    gap : float, optional
        The most by which the bounds may differ. The default is 1e-6 for a few dozen buckets, and
        grows with their square to 0.002 for 2,000.
    certify : bool
        Also prove a `bound` on QP-CC.

    Returns
    -------
    RelaxationResult
        `value`, `upper`, `bound` and `certificate`.
    """
    Z, r = table("offsets", offsets), positive("radius", radius)
    gap = min(max(1e-6, 5e-10 * len(Z) ** 2), 0.01) if gap is None else positive("gap", gap)
    buckets = cantelli.Buckets.of(Z, r)
    solved = cantelli.solve(cantelli.Buckets(row_space(buckets.normals), buckets.radii), gap)
    if not certify:
        return RelaxationResult(solved.lower, solved.upper, None, None)
    certificate, bound = certify_count(offsets, r, solved.multipliers)
    return RelaxationResult(solved.lower, solved.upper, fraction(bound), certificate)


def sdp_cc_compiled(offsets: ArrayLike, radius: float, *, time_limit: float | None = None) -> float:
    """Solve SDP-CC as the degree-2 relaxation of `qp_cc_system`, with a block of side k + d + 1.

    Parameters
    ----------
    offsets : array-like of shape (k, d)
        The bucket means less the point.
    radius : float
    time_limit : float, optional
        In seconds.

    Returns
    -------
    float
    """
    deadline = worker.Deadline(time_limit)
    arguments = (table("offsets", offsets), positive("radius", radius))
    return worker.call(_compiled, arguments, deadline)


def _compiled(Z: Floats, radius: float) -> float:
    """It runs in the worker, so that the time limit covers building the relaxation."""
    count = total(indexed("b", len(Z)))
    return float(qp_cc_system(Z, radius).relax(2).solve(-count, time_limit=None)(count))


def _most_overlapping_arcs(units: Floats, cosines: Floats) -> int:
    middles, halves = np.arctan2(units[:, 1], units[:, 0]), np.arccos(cosines) + TOUCHING
    starts = (middles - halves) % math.tau
    ends = np.sort(starts + 2 * halves)
    starts.sort()
    # The best angle starts an arc. An arc holds it on this turn of the circle, or on the next.
    held = [
        np.searchsorted(starts, angles, "right") - np.searchsorted(ends, angles)
        for angles in (starts, starts + math.tau)
    ]
    return int((held[0] + held[1]).max(initial=0))


def _most_overlapping_caps(units: Floats, cosines: Floats) -> int:
    """The largest set of buckets that one direction reaches, by branch and bound."""
    columns, target = np.vstack([units.T, cosines]), np.eye(units.shape[1] + 1)[-1]

    def reached(chosen: list[int]) -> bool:
        # Least-distance programming: the residual is 1/√(1 + ‖v‖²) for the shortest v.
        return bool(nnls(columns[:, chosen], target)[1] ** 2 >= 0.5 - TOUCHING)

    def largest(chosen: list[int], others: list[int], best: int) -> int:
        if len(chosen) + len(others) <= best:
            return best
        if not others or reached(chosen + others):
            return len(chosen) + len(others)
        more = [*chosen, others[0]]
        best = largest(more, [i for i in others[1:] if reached([*more, i])], best)
        return largest(chosen, others[1:], best)

    return largest([], list(range(len(units))), 0)
