"""Polishing for means, and the geometry of clusters of unit variance. No SDP is involved."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri

from sosproof._arrays import Floats, Mask
from sosproof.estimators.decoding.decoded import distinct, kth_smallest, most_of, search_rows

STEPS = 6
MIN_SEPARATION = 6  # a cluster this far away takes about one inlier in a thousand


@dataclass(frozen=True, eq=False)
class Cluster:
    centre: Floats
    inliers: Mask
    deviation: float  # the largest in any direction, relative to what sampling alone gives


def noise_edge(samples: int, dimension: int) -> float:
    """A bound on a standard Gaussian sample's deviation in any direction (Davidson and Szarek)."""
    return float(1 + (dimension**0.5 + 2) / samples**0.5)


def components(X: Floats) -> tuple[Floats, Floats]:
    """The principal deviations, largest first, and their directions as rows."""
    centred = X - X.mean(axis=0)
    if len(X) < X.shape[1]:
        _, values, vectors = np.linalg.svd(centred, full_matrices=False)
        return values / len(X) ** 0.5, vectors
    values, vectors = np.linalg.eigh(centred.T @ centred / len(X))
    return np.sqrt(values.clip(0))[::-1], vectors.T[::-1]


def polished(X: Floats, starts: Floats, size: int, rng: np.random.Generator) -> list[Cluster]:
    """The clusters near the starts, tightest first."""
    some = X[search_rows(len(X), size, rng)]
    few = max(1, most_of(size * len(some) // len(X)))
    for _ in range(STEPS):
        distances = cdist(starts, some, "sqeuclidean")
        members = distances <= kth_smallest(distances, few)
        members, first = np.unique(members, axis=0, return_index=True)
        starts = members @ some / members.sum(axis=1, keepdims=True)
    order = np.argsort((distances[first] * members).sum(axis=1) / members.sum(axis=1))
    # More are refined than will be listed, since refining merges some and fails others.
    chosen = order[distinct(list(members[order]), size / len(X) / 2)]
    found = [recentred(X, starts[k], size) for k in chosen]
    # Re-centre each cluster without the samples that are nearer to another one.
    centres = np.array([cluster.centre for cluster in found])
    distances, apart = cdist(centres, X), cdist(centres, centres) > MIN_SEPARATION
    for k, rivals in enumerate(apart & [cluster.deviation <= 1 for cluster in found]):
        own = distances[k] <= distances[rivals].min(axis=0, initial=np.inf)
        if rivals.any() and own.sum() >= most_of(size):
            found[k] = recentred(X, centres[k], size, own)
    return sorted(found, key=lambda cluster: cluster.deviation)


def recentred(X: Floats, centre: Floats, size: int, allowed: Mask | bool = True) -> Cluster:
    """The mean of all the samples that belong with a centre, however many more than M.

    In many dimensions distance alone tells little. So the samples nearby are projected again, on
    the directions in which they vary more than one cluster would, and judged there.
    """
    d, least = X.shape[1], most_of(size)
    for _ in range(STEPS):
        distances = np.where(allowed, np.linalg.norm(X - centre, axis=1), np.inf)
        pool = np.flatnonzero(distances <= max(d**0.5 + 2.5, np.sort(distances)[least - 1]))
        values, vectors = components(X[pool])
        if k := int((values > noise_edge(len(pool), d)).sum()):
            off = np.linalg.norm((X[pool] - centre) @ vectors[:k].T, axis=1)
            pool = pool[off <= max(chdtri(k, 0.02) ** 0.5, np.sort(off)[least - 1])]
        before, centre = centre, X[pool].mean(axis=0)
        if np.array_equal(before, centre):
            break
    inliers = np.zeros(len(X), dtype=bool)
    inliers[pool] = True
    return Cluster(centre, inliers, components(X[pool])[0][0] / noise_edge(len(pool), d))
