"""A median of the bucket means, in three senses of the word."""

import numpy as np
from scipy.spatial.distance import cdist

from sosproof._arrays import Floats
from sosproof.core.statements.buckets import means_of
from sosproof.errors import TooLarge
from sosproof.estimators.inputs import choice, seed, table
from sosproof.estimators.means.contamination.medians import geometric_median
from sosproof.estimators.means.frames import BLOCK, Frame, medians, row_space
from sosproof.estimators.means.heavy_tails.buckets import bucket_count

MAX_PAIRED = 20_000


def median_of_means(
    X: object,
    *,
    median: str = "geometric",
    buckets: int | None = None,
    failure_probability: float = 0.01,
    contamination: float = 0.0,
    random_state: object = 0,
) -> Floats:
    """The `geometric`, `simple` or `coordinatewise` median of the bucket means.

    The simple one is the bucket mean with the smallest ball that holds more than half of them.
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
    Z = row_space(Frame.isotropic(means).inward(means))
    parts = np.array_split(Z, 1 + k * k // BLOCK)
    radii = [np.partition(cdist(part, Z), k // 2)[:, k // 2].copy() for part in parts]
    return np.array(means[np.concatenate(radii).argmin()])
