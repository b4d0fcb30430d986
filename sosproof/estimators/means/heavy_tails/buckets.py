"""How many buckets a table is split into, and their means."""

import math

from numpy.typing import ArrayLike

from sosproof._arrays import Floats
from sosproof.core.statements.buckets import means_of
from sosproof.errors import InputError
from sosproof.estimators.inputs import Seed, bad_fraction, positive, seed, table, whole

BUCKETS_PER_BAD_ROW = 5


def bucket_means(X: ArrayLike, buckets: int, *, random_state: Seed = 0) -> Floats:
    """The means of random groups of rows, whose sizes differ by at most one.

    Parameters
    ----------
    X : array-like of shape (n, d)
    buckets : int
    random_state : int, Generator or None

    Returns
    -------
    ndarray of shape (buckets, d)
    """
    rows = table("X", X)
    return means_of(rows, bucket_count(len(rows), buckets), seed(random_state))


def bucket_count(
    n: int, buckets: int | None, failure_probability: float = 0.01, contamination: float = 0
) -> int:
    """By default 8·ln(1/failure_probability), or enough that the bad rows spoil only a fifth."""
    beta, eta = positive("failure_probability", failure_probability, 1), bad_fraction(contamination)
    if buckets is None:
        return min(n, math.ceil(max(-8 * math.log(beta), BUCKETS_PER_BAD_ROW * eta * n)))
    if (count := whole("buckets", buckets)) > n:
        raise InputError(f"there are more buckets ({count:,}) than rows ({n:,})")
    return count
