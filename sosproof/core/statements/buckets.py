"""Splits rows into buckets, in an order that does not depend on their values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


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
