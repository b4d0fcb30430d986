"""Rows whose loss moves a fit most. Each set that is found bounds the truth from the inside."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosproof._arrays import Floats, Integers

BATCH = 25  # once so many rows are gone, several go at a time
SINGULAR = 1e-9  # an eigenvalue of the whitened Gram matrix


@dataclass(frozen=True, eq=False)
class Subset:
    """The fit of whitened rows, without those `dropped`."""

    dropped: Integers
    model: Floats
    inverse: Floats  # of the Gram matrix


def greedy(Z: Floats, y: Floats, direction: Floats, most: int) -> Iterator[Subset]:
    """Ever smaller subsets, each without the rows whose loss raises direction·model most.

    It refits after each loss, and stops short of a singular fit.
    """
    dropped, gram, moments = np.zeros(0, dtype=int), Z.T @ Z, Z.T @ y
    while np.linalg.eigvalsh(gram)[0] > SINGULAR:
        inverse: Floats = np.linalg.inv(gram).astype(float)
        yield Subset(dropped, model := inverse @ moments, inverse)
        pulls = Z @ inverse
        room = 1 - np.einsum("ij,ij->i", pulls, Z)  # 1 less the leverage
        gains = pulls @ direction * (Z @ model - y) / np.maximum(room, SINGULAR)
        gains[dropped], gains[room < 100 * SINGULAR] = 0, 0
        gone = len(dropped)
        count = min(1 + gone // BATCH, most - gone, (gains > 0).sum())
        if not count:
            return
        best = np.argpartition(-gains, count - 1)[:count]
        best = best[np.argsort(-gains[best])]
        dropped = np.append(dropped, best)
        gram, moments = gram - Z[best].T @ Z[best], moments - Z[best].T @ y[best]


def furthest(Z: Floats, y: Floats, direction: Floats, most: int) -> Subset:
    return max(greedy(Z, y, direction, most), key=lambda subset: direction @ subset.model)


def fewest(Z: Floats, y: Floats, direction: Floats, level: float) -> Integers | None:
    """Few rows whose loss takes direction·model past a level."""
    before, gram, moments = 0, Z.T @ Z, Z.T @ y
    for subset in greedy(Z, y, direction, len(y)):
        if direction @ subset.model > level:
            for count in range(before + 1, len(subset.dropped)):  # within the last batch
                rows, labels = Z[(gone := subset.dropped[:count])], y[gone]
                model = np.linalg.solve(gram - rows.T @ rows, moments - rows.T @ labels)
                if direction @ model > level:
                    return gone
            return subset.dropped
        before = len(subset.dropped)
    return None


def most_leverage(Z: Floats, most: int) -> Integers:
    """Rows that carry one direction of the data, up to where their loss is a singular fit."""
    dropped, gram = list[int](), Z.T @ Z
    while len(dropped) < most and np.linalg.eigvalsh(gram)[0] > SINGULAR:
        leverages = np.einsum("ij,ji->i", Z, np.linalg.solve(gram, Z.T))
        leverages[dropped] = -1
        dropped.append(row := int(leverages.argmax()))
        gram = gram - np.outer(Z[row], Z[row])
    return np.array(dropped, dtype=int)
