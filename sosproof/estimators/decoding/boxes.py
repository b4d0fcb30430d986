"""Branch and bound: split the ball into boxes until none can hold a model that the list lacks.

This is in floating point, with margins. The proof repeats each decision exactly.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from sosproof._arrays import Floats, Integers
from sosproof.errors import TooLarge

MAX_TERMS = 1_200_000  # one for each remaining sample in each box: about 90 MB of certificate
MAX_DEPTH = 200
MARGIN = 1e-9


@dataclass(eq=False)
class Box:
    """One of: outside the ball; near a candidate; too few samples left; or cut in two halves."""

    ruled_out: Integers = field(default_factory=lambda: np.zeros(0, dtype=int))  # new in this box
    outside: bool = False
    near: int | None = None
    axis: int | None = None
    halves: tuple[Box, ...] = ()


class UnsettledPoint(Exception):
    """A point in the ball and far from the list, which fits M samples or nearly does."""

    def __init__(self, point: Floats) -> None:
        self.point = point


@dataclass(eq=False)
class BranchAndBound:
    X: Floats
    y: Floats
    size: int
    width: float
    rho: float
    epsilon: float
    candidates: Floats
    terms: int = 0

    def split(self) -> Box:
        d = self.X.shape[1]
        return self._box(np.zeros(d), np.full(d, self.rho), np.arange(len(self.y)))

    def _box(self, centre: Floats, half: Floats, alive: Integers) -> Box:
        self.terms += len(alive)
        if self.terms > MAX_TERMS:
            raise TooLarge(
                f"the proof is past the limit of {MAX_TERMS:,} terms; its size is exponential in "
                "the number of features. A smaller rho or kappa, or a larger beta or epsilon, helps"
            )
        if np.log2(self.rho / half).sum() > MAX_DEPTH:
            raise TooLarge(
                f"the proof is past the limit of {MAX_DEPTH} nested cases; rho is far too large, "
                "or the samples hardly vary in some direction"
            )
        if np.linalg.norm(np.maximum(np.abs(centre) - half, 0)) > self.rho * (1 + MARGIN):
            return Box(outside=True)
        offsets = np.abs(self.candidates - centre)
        farthest = np.linalg.norm(offsets + half, axis=1)
        if farthest.min(initial=np.inf) < self.epsilon * (1 - MARGIN):
            return Box(near=int(farthest.argmin()))
        X, y = self.X[alive], self.y[alive]
        errors, variation = np.abs(y - X @ centre), np.abs(X) @ half
        margin = MARGIN * (np.abs(y) + np.abs(X) @ np.abs(centre) + variation)
        gaps = errors - variation - self.width - margin
        if (gaps <= 0).sum() < self.size:
            return Box(alive[np.argsort(-gaps)[: len(alive) - self.size + 1]])
        far = np.linalg.norm(offsets, axis=1).min(initial=np.inf) >= self.epsilon
        fits = (errors <= self.width).sum() >= self.size
        is_tiny = half.max() < 1e-6 * self.epsilon
        if is_tiny or (far and fits and np.linalg.norm(centre) <= self.rho):
            raise UnsettledPoint(centre)
        # A box that fits can only be settled by distance, which counts all the axes alike.
        axis = int(np.argmax(half if fits else half * np.abs(X[gaps <= 0]).mean(axis=0)))
        step = np.eye(len(half))[axis] * half / 2
        halves = (self._box(centre + s * step, half - step, alive[gaps <= 0]) for s in (-1, 1))
        return Box(alive[gaps > 0], axis=axis, halves=tuple(halves))
