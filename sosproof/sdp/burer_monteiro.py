"""Finds positive definite matrices that meet linear equations, by L-BFGS on their factors.

This is the method of Burer and Monteiro (2003), with square factors. A step costs two matrix
products and no factorisation, so on large blocks it is many times quicker than an interior-point
method. It cannot tell that there is no solution: it only stalls.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg.blas import daxpy

from sosproof._arrays import Floats
from sosproof.sdp.interior.cone import Cone, join

MEMORY, WINDOW, MAX_WINDOWS = 6, 40, 150
DAMPING = 0.01
LEAST_SIDE = 20  # below it, an interior-point method is as quick
SECONDS_PER_ENTRY = 1e-5  # of a block, over a whole descent


def burer_monteiro(
    sides: Sequence[int],
    matrix: sparse.csr_array,
    target: Floats,
    kernels: Sequence[Floats] | None = None,
    slack: float = 0,
) -> Iterator[Floats]:
    """Packed blocks X ≻ 0 with ⟨Fᵢ, X⟩ ever nearer targetᵢ, for the caller to project and test.

    On the orthonormal columns of `kernels`, each block is held at `slack`. Elsewhere it is LLᵀ
    plus a floor, which falls whenever it seems to be in the way.
    """
    cone = Cone(sides)
    forward = matrix[cone.packed]
    backward = sparse.csr_array(forward.T)
    weights = 1 / np.maximum(backward.power(2).sum(axis=1), 1e-300)
    held = [
        _padded([k for k in kernels or () if len(k) == n], n, sides.count(n)) for n in cone.sides
    ]
    thin = join(k @ k.mT for k in held)
    thick = cone.diagonal_point(np.ones(len(cone.diagonal))) - thin
    spread, target = backward @ thick, target - slack * (backward @ thin)
    size = np.sqrt((weights @ target**2) / max(weights @ spread**2, 1e-300))
    floor = 1e-2 * size

    def misfit(factors: Floats) -> tuple[float, Floats]:
        batches = cone.batches(factors)
        residual = backward @ join(f @ f.mT for f in batches) + floor * spread - target
        pulls = (
            m @ f
            for m, f in zip(cone.batches(forward @ (weights * residual)), batches, strict=True)
        )
        gradient = join(
            g - k @ (k.mT @ g) if k.size else g for g, k in zip(pulls, held, strict=True)
        )
        return float(weights @ residual**2) / 4, gradient

    factors, offered, stalls = thick * np.sqrt(size) / 2, np.inf, 0
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for _ in range(MAX_WINDOWS):
        value, gradient = misfit(factors)
        before = value
        # Scaling by (LᵀL + μ)⁻¹ lets small eigenvalues move as fast as large ones.
        metrics = [
            np.linalg.inv(f.mT @ f + DAMPING * size * np.eye(f.shape[1]))
            for f in cone.batches(factors)
        ]
        scaled = partial(_scaled, cone, metrics)
        for _ in range(WINDOW):
            factors, value, gradient = _step(misfit, scaled, factors, value, gradient, memory)
            if value < min(offered / 6, 25 * floor**2):
                offered, packed = value, np.empty(matrix.shape[0])
                packed[cone.packed] = (
                    join(f @ f.mT for f in cone.batches(factors)) + floor * thick + slack * thin
                )
                yield packed
        stalls = stalls + 1 if not value < 0.9 * before else 0
        if stalls >= 3 or value < (1e-14 * size) ** 2:
            return
        if value > 0.5 * before:
            floor = max(floor / 4, 30 * slack)


def _step(
    misfit: Callable[[Floats], tuple[float, Floats]],
    scaled: Callable[[Floats], Floats],
    point: Floats,
    value: float,
    gradient: Floats,
    memory: deque[tuple[Floats, Floats, float]],
) -> tuple[Floats, float, Floats]:
    """One step of L-BFGS. SciPy's spends longer on its bounds than we do on the whole step."""
    direction, shares = -gradient, []
    for move, change, curvature in reversed(memory):
        shares.append(move @ direction / curvature)
        direction = daxpy(change, direction, a=-shares[-1])
    direction = scaled(direction)
    if memory:
        direction *= memory[-1][2] / (memory[-1][1] @ scaled(memory[-1][1]))
    for (move, change, curvature), share in zip(memory, reversed(shares), strict=True):
        direction = daxpy(move, direction, a=share - change @ direction / curvature)
    for _ in range(12):
        new_value, new_gradient = misfit(moved := point + direction)
        if new_value <= value + 1e-4 * (gradient @ direction):
            change = new_gradient - gradient
            if (curvature := float(direction @ change)) > 0:
                memory.append((direction, change, curvature))
            return moved, new_value, new_gradient
        direction /= 4
    memory.clear()
    return point, value, gradient


def _scaled(cone: Cone, metrics: list[Floats], factors: Floats) -> Floats:
    return join(f @ metric for f, metric in zip(cone.batches(factors), metrics, strict=True))


def _padded(kernels: list[Floats], side: int, count: int) -> Floats:
    batch = np.zeros((count, side, max((k.shape[1] for k in kernels), default=0)))
    for place, kernel in zip(batch, kernels, strict=False):
        place[:, : kernel.shape[1]] = kernel
    return batch
