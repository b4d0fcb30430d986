"""Inverse sensitivity, which makes a robust estimator private.

A candidate's length is the fewest rows to replace so that the estimator lands within α of it.
One row moves that by at most 1, so the exponential mechanism may score by it.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, product
from typing import Any, TypeVar

import numpy as np

from sosproof.errors import InputError, TooLarge
from sosproof.estimators.means.inputs import point, positive
from sosproof.estimators.means.privacy import noise
from sosproof.estimators.means.privacy.public import budget, declared_radius, private_rows
from sosproof.sdp import Floats, Integers

STEPS, MAX_STEPS = 10_000, 500_000  # candidates on each side of the centre
MAX_DATA_SETS = 1_000_000

Candidate = TypeVar("Candidate")


def inverse_sensitivity(
    length: Callable[[Candidate], int], candidates: Sequence[Candidate], *, epsilon: float = 1.0
) -> Candidate:
    """Choose a candidate of small length.

    It is epsilon-private if the candidates are public and `length` is exact. A greedy estimate
    of the length has no bound on its sensitivity, and gives no privacy.
    """
    epsilon = budget(epsilon)
    if not len(candidates):
        raise InputError("there are no candidates")
    return candidates[noise.noisy_max(-np.array([length(c) for c in candidates]), 1, epsilon)]


def brute_force_length(
    estimator: Callable[[list[Any]], Any], rows: Sequence[Any], domain: Sequence[Any], alpha: float
) -> Callable[[Any], int]:
    """The exact length for a deterministic estimator, by trying every table over a tiny domain.

    A candidate that no table reaches has length n + 1.
    """
    alpha, n = positive("alpha", alpha, zero=True), len(rows)
    if not len(domain) or n * math.log(len(domain) + 1) > math.log(MAX_DATA_SETS):
        raise TooLarge(f"brute force needs a domain, and has a limit of {MAX_DATA_SETS:,} tables")
    # A row from outside the domain could not be put back, which would break the bound of 1.
    known = [next((x for x in domain if np.array_equal(x, row)), domain[0]) for row in rows]
    counts, estimates = [], []
    for count in range(n + 1):
        for places, values in product(combinations(range(n), count), product(domain, repeat=count)):
            changed = dict(zip(places, values, strict=True))
            estimates.append(np.ravel(estimator([changed.get(i, x) for i, x in enumerate(known)])))
            counts.append(count)
    costs, reached = np.array(counts), np.array(estimates, dtype=float)

    def length(candidate: Any) -> int:
        near = np.linalg.norm(reached - np.ravel(candidate), axis=1) <= alpha
        return int(costs[near].min(initial=n + 1))

    return length


def median_lengths(values: Floats, candidates: Floats, alpha: float) -> Integers:
    """The lengths for the median of rank ⌈n/2⌉."""
    ordered, rank = np.sort(values), (len(values) + 1) // 2
    too_low = np.searchsorted(ordered, candidates - alpha) - rank + 1
    too_high = rank - np.searchsorted(ordered, candidates + alpha, "right")
    return np.asarray(np.maximum(np.maximum(too_low, too_high), 0))


def private_median(
    X: object,
    *,
    epsilon: float = 1.0,
    radius: float | None = None,
    centre: object = 0.0,
    resolution: float | None = None,
) -> Floats:
    """An epsilon-private median of each column, on a grid within `radius` of `centre`.

    The columns share the budget equally. The grid's step is `resolution`, or radius/10,000.
    """
    rows, reach = private_rows(X), declared_radius(radius)
    middle = point("centre", centre, rows.shape[1])
    share = noise.split(budget(epsilon), rows.shape[1])
    step = reach / STEPS if resolution is None else positive("resolution", resolution)
    if not reach <= MAX_STEPS * step:
        raise TooLarge(f"radius/resolution is past the limit of {MAX_STEPS:,}")
    grid = np.arange(-round(reach / step), round(reach / step) + 1, dtype=float) * step
    with np.errstate(all="ignore"):
        offsets = np.clip(rows - middle, grid[0], grid[-1])
    offsets[~np.isfinite(rows).all(axis=1)] = 0
    # A hair over half a step, so that rounding leaves no value between two candidates.
    scores = (-median_lengths(column, grid, 0.5001 * step) for column in offsets.T)
    return np.asarray(middle + grid[[noise.noisy_max(score, 1, share) for score in scores]])
