"""Rows dealt into buckets, in an order that owes nothing to their values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproof.errors import InputError
from sosproof.estimators.means.inputs import bad_fraction, positive, seed, table, whole
from sosproof.sdp import Floats

BUCKETS_PER_BAD_ROW = 5


def bucket_means(X: object, buckets: int, *, random_state: object = 0) -> Floats:
    """The means of that many groups of rows, whose sizes differ by at most one."""
    rows = table(X)
    return means_of(rows, bucket_count(len(rows), buckets), seed(random_state))


def bucket_count(
    n: int, buckets: object, failure_probability: object = 0.01, contamination: object = 0
) -> int:
    """By default 8·ln(1/failure_probability), or enough that the bad rows spoil only a fifth."""
    beta, eta = positive("failure_probability", failure_probability, 1), bad_fraction(contamination)
    if buckets is None:
        return min(n, math.ceil(max(-8 * math.log(beta), BUCKETS_PER_BAD_ROW * eta * n)))
    if (count := whole("buckets", buckets)) > n:
        raise InputError(f"there are more buckets ({count:,}) than rows ({n:,})")
    return count


def means_of(rows: NDArray[Any], count: int, key: int) -> NDArray[Any]:
    """Bucket means of floats or of exact rationals. Each depends on its own rows alone."""
    order, size, larger = shuffled(len(rows), key), len(rows) // count, len(rows) % count
    groups = [order[: larger * (size + 1)].reshape(larger, size + 1)]
    groups.append(order[larger * (size + 1) :].reshape(-1, size))
    means = []
    for group in groups:
        # Dividing first keeps the sum finite. Starting from one row keeps a constant constant.
        members = rows[group] / 2
        first = members[:, 0].copy()
        members -= first[:, None]
        members /= group.shape[1]
        means.append((first + members.sum(axis=1)) * 2)
    return np.concatenate(means)


def shuffled(n: int, key: int) -> NDArray[np.intp]:
    """0, ..., n − 1, sorted by the outputs of SplitMix64 from that seed.

    Certificates name their buckets by the seed, so this must never change, as NumPy's may.
    """
    z = np.uint64(key) + np.arange(1, n + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.argsort(z ^ (z >> 31))
