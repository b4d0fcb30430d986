"""Inverse sensitivity, which makes a robust estimator private.

A candidate's length is the fewest rows to replace so that the estimator lands within α of it.
One row moves that by at most 1, so the exponential mechanism may score by it.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, product
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sosproof._arrays import Floats, Integers
from sosproof.errors import InputError, TooLarge
from sosproof.estimators.inputs import point, positive
from sosproof.estimators.means.privacy import noise
from sosproof.estimators.means.privacy.public import budget, declared_radius, private_rows

STEPS, MAX_STEPS = 10_000, 500_000  # candidates on each side of the centre
ZOOM, MAX_ZOOMS = 1_000, 3  # each zoom makes the grid this many times finer
ROWS_PER_ZOOM = 60  # at ε = 1. With these, a zoom misses the data once in about 1,000 runs
MAX_LENGTH = 2**53
MAX_DATA_SETS = 1_000_000

Candidate = TypeVar("Candidate")


def inverse_sensitivity(
    length: Callable[[Candidate], int], candidates: Sequence[Candidate], *, epsilon: float = 1.0
) -> Candidate:
    """Choose a candidate of small length, by permute-and-flip (Kamath, Section 4.3).

    Parameters
    ----------
    length : callable
        The fewest rows to replace so that an estimator lands near a candidate. It must be exact:
        a greedy estimate has no bound on its sensitivity, and gives no privacy.
    candidates : sequence
        They must be public.
    epsilon : float

    Returns
    -------
    Candidate
    """
    epsilon = budget(epsilon)
    if not len(candidates):
        raise InputError("there are no candidates")
    # Python's own integers do not wrap round when they are negated, as unsigned ones do.
    scores = [-int(min(MAX_LENGTH, np.asarray(length(c)).item())) for c in candidates]
    return candidates[noise.noisy_max(np.array(scores), 1, epsilon)]


def brute_force_length(
    estimator: Callable[[list[Any]], Any], rows: Sequence[Any], domain: Sequence[Any], alpha: float
) -> Callable[[Any], int]:
    """The exact length for a deterministic estimator, by trying every table over a tiny domain.

    Parameters
    ----------
    estimator : callable
        Takes a list of rows.
    rows, domain : sequence
        The table, and the values that a row may have.
    alpha : float
        How near a candidate the estimator must land.

    Returns
    -------
    callable
        The `length` for `inverse_sensitivity`. It is n + 1 if no table reaches the candidate.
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
    X: ArrayLike,
    *,
    epsilon: float = 1.0,
    radius: float | None = None,
    centre: ArrayLike = 0.0,
    resolution: float | None = None,
) -> Floats:
    """An epsilon-private median of each column, by inverse sensitivity.

    Parameters
    ----------
    X : array-like of shape (n, d)
        A row with a cell that is no finite number counts as a row at `centre`.
    epsilon : float
        The budget, which the columns share equally.
    radius, centre : float, and float or array-like
        A public box that holds the medians. The output lies in it too.
    resolution : float, optional
        The step of one fixed grid. By default the grid zooms in as far as the rows allow.

    Returns
    -------
    ndarray of shape (d,)
    """
    rows, reach = private_rows(X), declared_radius(radius)
    middle = point("centre", centre, rows.shape[1])
    share = noise.split(budget(epsilon), rows.shape[1])
    if resolution is None:
        budgets = _budgets(len(rows), share)
        step = reach / (ZOOM if len(budgets) > 1 else STEPS)
    else:
        budgets, step = [share], positive("resolution", resolution)
    if not reach <= MAX_STEPS * step:
        raise TooLarge(f"radius/resolution is past the limit of {MAX_STEPS:,}")
    with np.errstate(all="ignore"):
        offsets = rows - middle
    offsets[~np.isfinite(rows).all(axis=1)] = 0
    return middle + [_median(column, reach, step, budgets) for column in offsets.T]


def _budgets(n: int, epsilon: float) -> list[float]:
    """The budgets of the first grid, which takes at least half, and of each finer one."""
    parts = min(10, math.floor(n * epsilon / ROWS_PER_ZOOM))
    if not (zooms := min(MAX_ZOOMS, parts // 2)):
        return [epsilon]
    part = noise.split(epsilon, parts)
    return [math.nextafter(part * (parts - zooms), 0), *[part] * zooms]


def _median(values: Floats, reach: float, step: float, budgets: list[float]) -> float:
    """Choose from a grid, and then from a finer one within a step of that choice."""
    count, choice = math.floor(reach / step + 1e-9), 0.0
    for epsilon in budgets:
        grid = np.clip(choice + step * np.arange(-count, count + 1), -reach, reach)
        # Just over half a step, so that rounding leaves no value between two candidates.
        lengths = median_lengths(values.clip(grid[0], grid[-1]), grid, 0.5001 * step)
        choice = float(grid[noise.noisy_max(-lengths, 1, epsilon)])
        count, step = ZOOM, step / ZOOM
    return choice
