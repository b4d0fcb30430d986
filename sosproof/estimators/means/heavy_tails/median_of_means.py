"""The median-of-means estimators."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from sosproof._arrays import Floats
from sosproof.core.statements.buckets import means_of
from sosproof.errors import TooLarge
from sosproof.estimators.inputs import Seed, choice, seed, table
from sosproof.estimators.means.contamination.medians import geometric_median
from sosproof.estimators.means.heavy_tails.buckets import bucket_count
from sosproof.estimators.means.scaling import BLOCK, Scaling, medians, row_space

MAX_PAIRED = 20_000


def median_of_means(
    X: ArrayLike,
    *,
    median: str = "geometric",
    buckets: int | None = None,
    failure_probability: float = 0.01,
    contamination: float = 0.0,
    random_state: Seed = 0,
) -> Floats:
    """A median of the bucket means (Kamath, Propositions 3.4 and 3.5).

    Parameters
    ----------
    X : array-like of shape (n, d)
    median : {"geometric", "simple", "coordinatewise"}
        The simple one is the bucket mean with the smallest ball that holds more than half of them.
    buckets : int, optional
        By default 8·ln(1/failure_probability), or 5·contamination·n if that is more.
    failure_probability, contamination : float
    random_state : int, Generator or None
        Seeds the split into buckets.

    Returns
    -------
    ndarray of shape (d,)
    """
    kinds = {"geometric": geometric_median, "simple": _most_central, "coordinatewise": medians}
    kind = choice("median", median, kinds)
    rows = table("X", X)
    count = bucket_count(len(rows), buckets, failure_probability, contamination)
    return kinds[kind](means_of(rows, count, seed(random_state)))


def _most_central(means: Floats) -> Floats:
    k = len(means)
    if k > MAX_PAIRED:
        raise TooLarge(f"the simple median has a limit of {MAX_PAIRED:,} buckets")
    Z = row_space(Scaling.isotropic(means).apply(means))
    parts = np.array_split(Z, 1 + k * k // BLOCK)
    radii = [np.partition(cdist(part, Z), k // 2)[:, k // 2].copy() for part in parts]
    return np.array(means[np.concatenate(radii).argmin()])
