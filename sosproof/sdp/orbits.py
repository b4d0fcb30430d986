"""The orbits of a group that permutes coordinates, and may change their signs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sosproof._arrays import Floats, Integers

Move = tuple[Integers, Integers]  # where a generator takes each coordinate, and with which sign


@dataclass(frozen=True, eq=False)
class Orbits:
    """An invariant vector has v = signs·v[first], for the `first` coordinate of each one's orbit.

    The sign is 0 where the group takes a coordinate to its own negative.
    """

    first: Integers
    signs: Integers

    @staticmethod
    def of(moves: Iterable[Move], count: int) -> Orbits:
        labels, classes = np.arange(2 * count), 2 * count  # for each coordinate, and its negative
        for images, signs in moves:
            targets = np.append(images + count * (signs < 0), images + count * (signs > 0))
            edges = np.array([labels, labels[targets]])
            edges = edges[:, edges[0] != edges[1]]
            graph = sparse.coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (classes,) * 2)
            classes, merged = connected_components(graph, directed=False)
            labels = merged[labels]
        plus, minus = labels.reshape(2, count)
        return Orbits._labelled(np.minimum(plus, minus), np.sign(minus - plus))

    @staticmethod
    def trivial(count: int) -> Orbits:
        return Orbits(np.arange(count), np.ones(count, dtype=int))

    @staticmethod
    def joined(parts: Sequence[Orbits]) -> Orbits:
        starts = np.cumsum([0, *(len(part.first) for part in parts)])
        first = (part.first + start for part, start in zip(parts, starts, strict=False))
        return Orbits(np.concatenate(list(first)), np.concatenate([part.signs for part in parts]))

    def among(self, kept: Integers) -> Orbits:
        """On some coordinates, which must be a union of orbits."""
        return Orbits._labelled(self.first[kept], self.signs[kept])

    @cached_property
    def representatives(self) -> Integers:
        """The first coordinate of each orbit that need not vanish."""
        return np.flatnonzero((self.first == np.arange(len(self.first))) & (self.signs != 0))

    @cached_property
    def spread(self) -> sparse.csr_array:
        """From the values at the representatives to the invariant vector."""
        rows = np.flatnonzero(self.signs)
        columns = np.searchsorted(self.representatives, self.first[rows])
        shape = len(self.first), len(self.representatives)
        return sparse.csr_array((self.signs[rows].astype(float), (rows, columns)), shape)

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.first)[self.representatives]

    def means(self, vector: Floats) -> Floats:
        """The average over the group, at the representatives."""
        return np.asarray(self.spread.T @ vector / self.sizes)

    @staticmethod
    def _labelled(labels: Integers, signs: Integers) -> Orbits:
        least = np.full(labels.max(initial=0) + 1, len(labels))
        np.minimum.at(least, labels, np.arange(len(labels)))
        return Orbits(least[labels], signs * signs[least[labels]])
