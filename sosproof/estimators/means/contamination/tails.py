"""Separates bad rows from a law's own tail, when no scale is given.

A large variance is then no evidence, since rare values and long tails cause one too. But a tail
thins out steadily, so rows beyond a gap or a valley in the distances are no part of it. The tests
compare counts on a logarithmic scale, and their thresholds are empirical.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from sosproof._arrays import Floats, Mask
from sosproof.errors import InputError
from sosproof.estimators.means.scaling import FAR, TINY, blocks, medians, squared_norms

LEAST_ZEROS = 5  # fewer may be errors; more are a part of the column's law
MAX_SHIFT = 2.0  # standard errors by which a cut may move a mean without good evidence
MAX_SKEW = 4.0  # standard errors of the skewness
TAIL_VARIATION = 0.75  # of the excess: 1 in an exponential tail, and about 0.5 in a cluster
RISE, FALL = 3.5, 2.5  # standard errors by which a valley is lower than its far and near sides
WIDE = 8  # the ratio of the distances across a gap that leaves no doubt
BINS = 8  # for each doubling of the distance
BULK = 4.5  # typical deviations. Within this, sums of discrete columns have gaps of their own
AXES = 3


@dataclass(frozen=True, eq=False)
class Tail:
    """Rows that stand apart. `gap` is the ratio of their least distance to the others' greatest."""

    rows: Mask
    gap: float
    is_clear: bool


def is_gaussian_cut(X: Floats, Z: Floats, weights: Floats) -> bool:
    """Whether the columns whose means the weights move look Gaussian in the rows that are left.

    Z is X standardised. Trimming a tail leaves a skew towards it; removing a cluster leaves none.
    """
    if weights.min() == 1:
        return True
    shares, lost = weights / weights.sum(), weights < 0.5
    mean, second, third = shares @ Z, np.zeros(Z.shape[1]), np.zeros(Z.shape[1])
    for rows in blocks(Z):
        offsets = Z[rows] - mean
        squares = offsets * offsets
        second += shares[rows] @ squares
        third += shares[rows] @ (squares * offsets)
    shift = Z.mean(axis=0) - mean
    moved = abs(shift) > MAX_SHIFT * np.sqrt(second / len(Z)) + 1e-12
    # Frequent zeros belong to a column's law, unless the whole row is zero: a blank record.
    removed = X[lost]
    zeros = (removed == 0)[removed.any(axis=1) | (X.shape[1] == 1)].sum(axis=0)[moved]
    if (second[moved] < 1e-20).any() or (zeros >= max(LEAST_ZEROS, lost.sum() / 10)).any():
        return False
    if any(map(_is_trimmed, (abs(Z[lost][:, moved] - mean[moved]) / np.sqrt(second[moved])).T)):
        return False
    skews = (np.sign(shift) * third)[moved] / second[moved] ** 1.5 * math.sqrt(len(Z) / 6)
    # `_is_trimmed` is weak when few rows were removed, so the limit is then stricter.
    limit = 2 if lost.sum() < 20 else 3
    return bool(skews.max(initial=0) <= MAX_SKEW and skews.sum() <= limit * math.sqrt(len(skews)))


def _is_trimmed(removed: Floats) -> bool:
    """Whether the removed distances, in deviations, are a tail that thins out from its start."""
    tail = removed[removed > 2]
    # Rows that were removed because of another column look Gaussian in this one.
    if len(tail) < 6 or (len(tail) < 0.7 * len(removed) and removed.std() < 1.5):
        return False
    excess = tail - tail.min()
    return bool(excess.std() > TAIL_VARIATION * excess.mean() + 1e-9)


def far_rows(X: Floats, allowance: int, names: Sequence[str]) -> Mask:
    """The rows that stand apart from the rest. Only a wide gap lets them exceed the allowance.

    Raises `InputError` if the data cannot tell whether some far rows are bad.
    """
    far = np.zeros(len(X), bool)
    while allowance:
        kept, doubtful = np.flatnonzero(~far), None
        room = allowance - far.sum()
        for column, tail in _tails(X[kept], max(room, 0), len(kept) - (len(X) + 1) // 2):
            after = far.copy()
            after[kept[tail.rows]] = True
            if tail.is_clear and (after.sum() <= allowance or tail.gap >= WIDE):
                far = after if after.sum() <= len(X) // 2 else far
            # Past the allowance, a few rows may be chance, and many are a second mode.
            elif (10 if tail.is_clear else 1) <= (count := tail.rows.sum()) <= 2 * allowance:
                doubtful = doubtful or (column, count)
        if (~far).sum() < len(kept):
            continue
        if doubtful is None:
            break
        raise InputError(
            f"column {names[doubtful[0]]} has {doubtful[1]:,} far rows of {len(X):,}, and the data "
            "cannot tell whether they are bad or its own. Give the filter sigma, a bound on the "
            "good rows' standard deviation, or raise contamination if more rows may be bad"
        )
    return far


def _tails(X: Floats, *limits: int) -> Iterator[tuple[int, Tail]]:
    """The tails along each column, in norm and along the leading axes.

    Each comes with the column that adds the most to it.
    """
    Z = np.empty(X.shape, order="F")
    for j, column in enumerate(X.T):
        centre, offsets = _offsets(column)
        sizes = abs(offsets[offsets != 0])
        if tail := _odd_values(centre, offsets) or _tail(abs(offsets), limits):
            yield j, tail
        with np.errstate(over="ignore"):
            Z[:, j] = offsets / max(medians(sizes[:, None])[0] if len(sizes) else 1, TINY)
    if X.shape[1] == 1:
        return
    np.clip(Z, -FAR, FAR, out=Z)
    for distances in (np.sqrt(squared_norms(Z)), *abs(_leading_projections(Z)).T):
        if (tail := _tail(distances, limits)) and distances[tail.rows].min() > BULK:
            yield int(abs(Z[tail.rows]).sum(axis=0).argmax()), tail


def _offsets(column: Floats) -> tuple[float, Floats]:
    """The median, and half of each offset from it. Frequent zeros count as ordinary values."""
    zeros = column == 0
    if 2 * zeros.sum() > len(column):
        return 0, column / 2
    usual = ~zeros | (zeros.sum() < LEAST_ZEROS)
    centre = float(medians(column[usual, None])[0])
    if 2 * (column == centre).sum() > len(column):  # the zeros are all that gives it a scale
        usual = np.ones_like(usual)
    return centre, np.where(usual, column / 2 - centre / 2, 0)


def _leading_projections(Z: Floats) -> Floats:
    is_tall = len(Z) >= Z.shape[1]
    gram = Z.T @ Z if is_tall else Z @ Z.T
    values, vectors = eigh(gram, subset_by_index=(max(len(gram) - AXES, 0), len(gram) - 1))
    real = values > 1e-12 * values[-1]
    return np.asarray(Z @ vectors[:, real] if is_tall else vectors[:, real] * np.sqrt(values[real]))


def _odd_values(centre: float, offsets: Floats) -> Tail | None:
    """The large values of a column that is otherwise constant, and so has no scale.

    In a column of zeros, values that differ from each other are taken to be good.
    """
    rows = offsets != 0
    sizes = abs(offsets[rows])
    if not 0 < 4 * len(sizes) < len(offsets) or sizes.min() / WIDE <= max(abs(centre), 1):
        return None
    is_odd = centre or (len(sizes) > 1 and sizes.min() == sizes.max())
    return Tail(rows, 1, is_clear=False) if is_odd else None


def _tail(distances: Floats, limits: Sequence[int]) -> Tail | None:
    """Rows beyond a gap or a valley, or a tail with no mean. The limits are tried in turn."""
    logs = np.log2(np.sort(distances[distances > 0])[::-1])
    counts = [min(limit, len(logs) - 1) for limit in limits]
    tests = (_beyond_gap, _beyond_valley, _infinite_mean)
    results = (test(logs, most) for test in tests for most in counts if most > 0)
    if not (found := next(filter(None, results), None)):
        return None
    count, is_clear = found
    gap = 2 ** min(float(logs[count - 1] - logs[count]), 100)
    # A column with few distinct values, such as prices, has narrow gaps of its own.
    is_discrete = 2 * len(logs) < len(distances) and len(np.unique(logs)) < count / 2
    rows = distances >= np.partition(distances, -count)[-count]
    return Tail(rows, gap, is_clear and (gap >= WIDE or not is_discrete))


def _beyond_gap(logs: Floats, most: int) -> tuple[int, bool] | None:
    """In a tail of index α, k times the log of the kth ratio is exponential with mean 1/α (Rényi).

    A low threshold is safe, since k rows move a mean by at most about √k standard errors.
    """
    counts, gaps = np.arange(1, most + 1), -np.diff(logs[: most + 1])
    rest = len(logs) - counts
    # A few small values set a scale only if they are equal, as an indicator's are.
    # The two middle values of any column are equally far from its median.
    has_scale = (rest >= np.minimum(2 * counts, 7)) | (rest > 2) & (logs[counts] == logs[-1])
    is_wide = (gaps >= math.log2(WIDE)) & has_scale
    is_gap = (is_wide | (gaps > 1.01) & (rest >= 3 * counts)) & (counts * gaps > 3.6)
    return (int(counts[(counts * gaps * is_gap).argmax()]), True) if is_gap.any() else None


def _beyond_valley(logs: Floats, most: int) -> tuple[int, bool] | None:
    """Cut where the count of rows in a window of distances has fallen, and rises again."""
    edges = np.arange(logs[-1] - 2, logs[0] + 2, 1 / BINS)
    beyond = np.searchsorted(-logs, -edges, "right")
    # Near the middle, a window of less than a doubling can fall between two whole numbers.
    for width, start in ((BINS, -math.inf), (BINS // 2, np.median(logs) + math.log2(BULK))):
        counts = beyond[:-width] - beyond[width:]
        before, inner, outer = counts[: -2 * width], counts[width:-width], counts[2 * width :]
        cuts, sizes = edges[2 * width : -width], beyond[2 * width : -width]
        peak = np.maximum.accumulate(before)
        is_valley = (
            (outer - inner > RISE * np.sqrt(outer + inner))
            & (peak - inner > FALL * np.sqrt(peak + inner))
            & (2 * inner < np.minimum(peak, outer / 1.5))  # whole numbers make shallower valleys
            & (sizes <= most)
            & (cuts > start)
        )
        if is_valley.any():
            k = int(np.where(is_valley, inner - outer / len(logs), np.inf).argmin())
            # The good rows that the cut takes too, if the tail goes on thinning as it did.
            lost = inner[k] ** 2 / max(before[k], inner[k], 1)
            spread = np.linalg.norm(np.exp2(logs[sizes[k] :] - cuts[k]))
            return int(sizes[k]), bool(lost <= MAX_SHIFT * spread)
    return None


def _infinite_mean(logs: Floats, most: int) -> tuple[int, bool] | None:
    """Hill's estimate of 1/α is well above 1, or above 1 and well above that of the next rows."""
    counts = np.arange(10, min(most, len(logs) // 10) + 1)
    sums = np.cumsum(-np.diff(logs) * np.arange(1, len(logs))) * math.log(2)
    hill, error = sums[counts - 1] / counts, 1 / np.sqrt(counts)
    nearer = (sums[4 * counts - 1] - sums[counts - 1]) / (3 * counts)
    is_heavy = hill > np.minimum(1.3 * (1 + 3 * error), np.maximum(1.3, nearer * np.exp(4 * error)))
    return (int(counts[is_heavy][-1]), False) if is_heavy.any() else None
