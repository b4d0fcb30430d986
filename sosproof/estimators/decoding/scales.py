"""The units of each cluster, for means with no `sigma`. No SDP is involved.

Clusters may differ in width, and columns in units. So the tightest cluster is measured column by
column and set aside, and then the tightest of the rest, until too few samples are left.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from sosproof._arrays import Floats, Integers, Mask
from sosproof.estimators.decoding.centring import components, noise_edge
from sosproof.estimators.decoding.decoded import MAX_STARTS, most_of, search_rows
from sosproof.estimators.decoding.noise import CORE, core, own_deviation

STEPS = 40
MARGIN = 1.2  # σ over the deviation that was measured
# The share of the variance that lies between two halves: 0.64 for a Gaussian, 0.75 for a uniform
# distribution, and 0.81 for two Gaussians 4σ apart.
BIMODAL = 0.76


@dataclass(frozen=True, eq=False)
class ScaledCluster:
    """A cluster whose covariance is at most the identity, in these units for the columns."""

    centre: Floats
    units: Floats
    members: Mask


@dataclass(frozen=True, eq=False)
class ScaleLevel:
    """Samples that hold clusters of like units, each of at least `size` samples."""

    rows: Integers
    size: int
    centre: Floats
    units: Floats
    clusters: tuple[ScaledCluster, ...] = ()


def levels(X: Floats, size: int, rng: np.random.Generator) -> list[ScaleLevel]:
    """A partition of the samples, the tightest level first."""
    alike: list[list[ScaledCluster]] = []
    for cluster in _peeled(X, size, rng):
        for clusters in alike:
            ratios = np.abs(np.log(cluster.units / clusters[0].units))
            if ratios.mean() < 0.25 and ratios.max() < 1:
                clusters.append(cluster)
                break
        else:
            alike.append([cluster])
    # A sample that is in no cluster goes with the likeliest.
    costs = np.array(
        [
            np.min([np.where(c.members, -np.inf, log_loss(X, c.centre, c.units)) for c in cs], 0)
            for cs in alike
        ]
    )
    return [
        ScaleLevel(
            rows=np.flatnonzero(costs.argmin(axis=0) == k),
            size=min(size, *(int(c.members.sum()) for c in clusters)),
            centre=clusters[0].centre,
            units=np.sqrt(np.mean([c.units**2 for c in clusters], axis=0)),
            clusters=tuple(clusters),
        )
        for k, clusters in enumerate(alike)
    ]


def log_loss(X: Floats, centre: Floats, units: Floats) -> Floats:
    """Minus the log density of a Gaussian with these deviations, up to a constant."""
    offsets = np.minimum(np.abs(X - centre) / units, 1e100)
    return np.asarray((offsets**2).sum(axis=1) / 2 + np.log(units).sum())


def by_mode(X: Floats, whole: ScaledCluster, least: int) -> list[ScaledCluster]:
    """The cluster, or its parts if a column or its principal component is bimodal.

    Close clusters may have been measured as one. The cut is that of Otsu's method.
    """
    rows = np.flatnonzero(whole.members)
    if len(rows) < 2 * least:
        return [whole]
    Z = (X[rows] - whole.centre) / whole.units
    lines = np.column_stack([Z, Z @ components(Z)[1][0]])
    ordered = np.sort(lines - lines.mean(axis=0), axis=0)
    left = np.arange(least, len(rows) - least + 1)[:, None]
    between = np.cumsum(ordered, axis=0)[left[:, 0] - 1] ** 2 / (left * (len(rows) - left))
    # A column of few values is left to `by_value`.
    noisy = 2 * (np.diff(ordered, axis=0) > 0).sum(axis=0) > min(len(rows) - 1, 40)
    shares = noisy * between / np.maximum(ordered.var(axis=0), 1e-6)
    cut, column = np.unravel_index(shares.argmax(), shares.shape)
    clear = shares[cut, column] > BIMODAL + 0.6 / len(rows) ** 0.5
    if not (clear or (noisy[column] and _has_valley(ordered[:, column], left[cut, 0]))):
        return [whole]
    parts = np.split(rows[np.argsort(lines[:, column])], left[cut])
    return [c for part in parts for c in by_mode(X, _measured(X, part, whole.units), least)]


def _has_valley(ordered: Floats, cut: int) -> bool:
    """Whether values are scarcer between two parts than at their means, by 3 standard errors."""
    means = np.linspace(ordered[:cut].mean(), ordered[cut:].mean(), 3)
    low, valley, high = (np.abs(ordered - means[:, None]) < np.ptp(means) / 6).sum(axis=1)
    return bool((low + high) / 2 - valley > 3 * (valley + (low + high) / 4) ** 0.5)


def by_value(X: Floats, whole: ScaledCluster, least: int) -> list[ScaledCluster]:
    """The large parts of a cluster that have one value each in some column, if there are several.

    With no noise in that column, nothing tells whether its values are close or far apart.
    """
    rows = np.flatnonzero(whole.members)
    for column in X[rows].T:
        values, counts = np.unique(column, return_counts=True)
        if len(common := values[counts >= least]) > 1:
            return [_measured(X, rows[column == value], whole.units) for value in common]
    return []


def tightest(X: Floats, size: int, rng: np.random.Generator) -> Integers:
    """The rows of the tightest cluster around one sample: `size`, or that share of a subsample."""
    rows = search_rows(len(X), size, rng)
    few = min(max(2, size * len(rows) // len(X)), len(rows))
    distances = cdist(X[rows[:MAX_STARTS]], X[rows])
    nearest = np.argpartition(distances, few - 1)[:, :few]
    return np.asarray(rows[nearest[np.take_along_axis(distances, nearest, 1).sum(1).argmin()]])


def largest_deviation(X: Floats) -> float:
    """In any direction, less what sampling alone would add."""
    values = components(X)[0]
    return float(max(values[0] / noise_edge(*X.shape), np.sqrt((values**2).sum() / X.shape[1])))


def _peeled(X: Floats, size: int, rng: np.random.Generator) -> list[ScaledCluster]:
    """Find the tightest cluster, remove it, and repeat."""
    found, rest, least = [], np.arange(len(X)), most_of(size)
    finest = np.full(X.shape[1], np.inf)
    while len(rest) >= least:
        some = X[rest]
        units = np.array([_column_unit(column, least / len(rest)) for column in some.T])
        finest = np.minimum(finest, units)  # the last few samples are mostly outliers
        # Units from single columns are rough when samples are few, so try the data's own too.
        seeds = [tightest((some - np.median(some, axis=0)) / u, least, rng) for u in (units, 1)]
        grown = [_measured(X, rest[_grown(some, seed, finest, least)], finest) for seed in seeds]
        found.append(max(grown, key=lambda c: np.log(c.members.sum()) - np.log(c.units).sum()))
        rest = rest[~found[-1].members[rest]]
    return found


def _column_unit(column: Floats, share: float) -> float:
    """The deviation around the shortest interval that holds a share of the distinct values.

    Repeats are dropped, since a code for missing data says nothing of the noise.
    """
    values = np.unique(column)
    if len(values) == 1:
        return abs(values[0]) or 1.0
    few = min(max(3, int(share * len(values))), len(values))
    start = (values[few - 1 :] - values[: len(values) - few + 1]).argmin()
    return max(own_deviation(values - values[start : start + few].mean(), few), 1e-100)


def _grown(X: Floats, seed: Integers, units: Floats, least: int) -> Mask:
    """The cluster that a seed is part of, by concentration steps with a diagonal covariance."""
    members = np.isin(np.arange(len(X)), seed)
    # In many dimensions the ball is wide enough to reach other clusters. So each column is bounded
    # too, and each direction in which the samples near the seed vary more than one cluster would.
    lines = _wide_components((X - X[seed].mean(axis=0)) / _deviations(X[seed], units))
    # The second pass starts from the cluster with its tails, in case the first stopped by chance.
    for _ in range(2):
        for _ in range(STEPS):
            outside = _outside(X, lines, members, units)
            edge = max(0, np.partition(outside, least - 1)[least - 1])
            before, members = members, outside <= edge
            if (before == members).all():
                break
        members = outside <= edge + 1
    return members


def _outside(X: Floats, lines: Floats, members: Mask, units: Floats) -> Floats:
    """How far each sample lies outside the core of these members, in their deviations."""
    radius, inside = core(X.shape[1])
    offsets = np.abs(X - X[members].mean(axis=0)) * inside / _deviations(X[members], units)
    offsets = np.minimum(offsets, 1e100)
    along = np.abs(lines - np.median(lines[members], axis=0))
    along /= np.maximum(MARGIN * np.median(along[members], axis=0) / ndtri(0.75), 1)
    excess = np.linalg.norm(offsets, axis=1) - radius, _past_box(offsets), _past_box(along)
    return np.asarray(np.max(excess, axis=0))


def _wide_components(Z: Floats) -> Floats:
    """The samples' coordinates on the principal components that stand out near the origin."""
    near = Z[np.linalg.norm(Z.clip(-1e100, 1e100), axis=1) <= 2 * core(Z.shape[1])[0]]
    if len(near) < 2:
        return Z[:, :0]
    values, vectors = components(near)
    return np.asarray(Z @ vectors[values > MARGIN * noise_edge(*near.shape)].T)


def _past_box(offsets: Floats) -> Floats:
    """How far each sample lies outside the box that holds a share CORE of a standard Gaussian."""
    bound = -ndtri((1 - CORE) / (2 * max(1, offsets.shape[1])))
    return np.asarray(offsets.max(axis=1, initial=0) - bound)


def _measured(X: Floats, rows: Integers, units: Floats) -> ScaledCluster:
    """The cluster of these rows, with its mean and its units."""
    centre, own = X[rows].mean(axis=0), _deviations(X[rows], units)
    widest = max(1, largest_deviation((X[rows] - centre) / own))
    return ScaledCluster(centre, MARGIN * widest * own, np.isin(np.arange(len(X)), rows))


def _deviations(X: Floats, units: Floats) -> Floats:
    """The deviation of each column, kept well above its rounding errors.

    A column that is mostly one value, such as an indicator, gets twice its `units`, or the
    cluster would shrink to that value. If all are so, the cluster is one repeated row.
    """
    middle = np.median(X, axis=0)
    repeated = 2 * np.equal(X, middle).sum(axis=0) > len(X)
    floor = np.where(repeated & ~repeated.all(), 2 * units, 1e-9 * units + 1e-13 * np.abs(middle))
    return np.asarray(np.maximum(X.std(axis=0), floor))
