"""The product of semidefinite cones, in batches of equal side.

A point of it is one flat vector of whole matrices, so that NumPy treats a batch in one call.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sosproof._arrays import Floats, Integers
from sosproof.sdp.blocks import places

FEW_BLOCKS = 30


class Cone:
    def __init__(self, sides: Sequence[int]) -> None:
        side = np.array(sides)
        sizes = side * (side + 1) // 2
        starts = np.cumsum(sizes) - sizes
        self.sides: list[int] = np.unique(side).tolist()
        batches = [starts[side == n, None] + places(n).ravel() for n in self.sides]
        ends = np.cumsum([batch.size for batch in batches]).tolist()
        self.spans = [slice(end - b.size, end) for b, end in zip(batches, ends, strict=True)]
        self.packed: Integers = join(batches)  # where each entry is in the packed triangles
        self.diagonal = np.flatnonzero(
            join(np.tile(np.eye(n).ravel(), (side == n).sum()) for n in self.sides)
        )

    def batches(self, point: Floats) -> list[Floats]:
        return [point[at].reshape(-1, n, n) for n, at in zip(self.sides, self.spans, strict=True)]

    def diagonal_point(self, values: Floats) -> Floats:
        point = np.zeros(len(self.packed))
        point[self.diagonal] = values
        return point

    def congruence(
        self, factors: Iterable[Floats], point: Floats, symmetric: bool = True
    ) -> Floats:
        """F·P·Fᵀ, block by block."""
        moved = (f @ p @ f.mT for f, p in zip(factors, self.batches(point), strict=True))
        return join(map(_symmetric, moved) if symmetric else moved)

    def product(self, left: Floats, right: Floats) -> Floats:
        """The Jordan product (LR + RL) / 2."""
        pairs = zip(self.batches(left), self.batches(right), strict=True)
        return join(_symmetric(a @ b) for a, b in pairs)

    def least_eigenvalue(self, point: Floats, ceiling: float) -> float:
        """Or the negative `ceiling`, if that is less. Most blocks are ruled out by a norm."""
        for batch in self.batches(point):
            if len(batch) > FEW_BLOCKS:
                ceiling = min(ceiling, np.linalg.diagonal(batch).min())
                # An eigenvalue below the ceiling moves below −1, and then its powers grow.
                centre = np.sqrt((batch**2).sum(axis=(1, 2), keepdims=True)) / 2
                moved = (batch - centre * np.eye(batch.shape[1])) / (centre - ceiling)
                with np.errstate(over="ignore", invalid="ignore"):
                    for _ in range(4):
                        moved = moved @ moved
                    batch = batch[~((moved**2).sum(axis=(1, 2)) <= 1)]
            ceiling = np.linalg.eigvalsh(batch).min(initial=ceiling)
        return float(ceiling)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Nesterov and Todd's: S = RΛRᵀ and X = QΛQᵀ, with QᵀR = I and Λ diagonal.

    Updating these factors, and never S and X, keeps their small eigenvalues accurate.
    """

    r: list[Floats]
    q: list[Floats]
    values: list[Floats]

    @staticmethod
    def identity(cone: Cone) -> Scaling:
        ones = cone.batches(cone.diagonal_point(np.ones(len(cone.diagonal))))
        return Scaling(ones, ones, [np.ones(batch.shape[:2]) for batch in ones])

    def moved(self, slacks: list[Floats], duals: list[Floats]) -> Scaling:
        """The scaling of RSRᵀ and QXQᵀ."""
        new = Scaling([], [], [])
        for r, q, s, x in zip(self.r, self.q, slacks, duals, strict=True):
            lower = np.linalg.cholesky(s)
            squares, vectors = np.linalg.eigh(lower.mT @ x @ lower)
            values = np.sqrt(squares)
            change = lower @ vectors / np.sqrt(values)[:, None]
            new.r.append(r @ change)
            new.q.append(q @ (x @ change / values[:, None]))
            new.values.append(values)
        return new


def join(batches: Iterable[np.ndarray]) -> np.ndarray:
    flat = [batch.ravel() for batch in batches]
    return flat[0] if len(flat) == 1 else np.concatenate(flat)


def _symmetric(batch: Floats) -> Floats:
    twice = batch + batch.mT
    return np.multiply(twice, 0.5, out=twice)
