"""SDP-CC, reduced to one block of side d + 1 by Cantelli's inequality.

Bucket i has tᵢ = ⟨Zᵢ, v⟩ − r. Let Ẽv = y, and let v have the pseudocovariance C. Then tᵢ has mean
−gᵢ and variance sᵢ, and the most that Ẽbᵢ can be is 1 − max(gᵢ, 0)²/(sᵢ + gᵢ²). That is also the
least Ẽ(1 + a·tᵢ)² over a >= 0, so any C gives a lower bound and any a an upper bound.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice

import numpy as np
from scipy.optimize import brentq, minimize

from sosproof._arrays import Floats
from sosproof.estimators.means.scaling import squared_norms

FIRST_COLUMNS, MAX_RESTARTS = 16, 40
SHRINKAGES = 1 - np.logspace(-12, -2, 11)


@dataclass(frozen=True, eq=False)
class Buckets:
    """tᵢ = ⟨normalsᵢ, v⟩ − radiiᵢ. Scaling a tᵢ changes nothing, so each has length 1."""

    normals: Floats
    radii: Floats

    @staticmethod
    def of(Z: Floats, radius: float | Floats) -> "Buckets":
        rows = np.column_stack([np.broadcast_to(radius, len(Z)), Z])
        rows /= abs(rows).max(axis=1, keepdims=True)
        rows /= np.sqrt(squared_norms(rows))[:, None]
        return Buckets(np.ascontiguousarray(rows[:, 1:]), rows[:, 0].copy())


@dataclass(frozen=True, eq=False)
class Bounds:
    """lower <= SDP-CC <= upper in floating point, with a primal and a dual point.

    The primal point is Ẽv = `mean`, and C = factor·factorᵀ plus the multiple of I that brings
    ‖mean‖² + tr C to 1. The dual point is a = `multipliers`, for tᵢ of length 1.
    """

    lower: float
    upper: float
    mean: Floats
    factor: Floats
    multipliers: Floats


def solve(buckets: Buckets, gap: float, start: Bounds | None = None) -> Bounds:
    """Bounds that are at most `gap` apart, or the best found if rounding errors forbid that."""
    for bounds in islice(improving(buckets, gap, start=start), MAX_RESTARTS):
        if bounds.upper - bounds.lower <= gap:
            break
    return bounds


def improving(
    buckets: Buckets, gap: float, mean: Floats | None = None, start: Bounds | None = None
) -> Iterator[Bounds]:
    """Ever closer bounds, without end. With `mean`, inside the unit ball, Ẽv is fixed to it.

    The objective has a kink wherever a tᵢ vanishes, so L-BFGS maximises the smooth proximal form
    min Ẽ(1 + a·t)² + δ(a − a₀)², and a₀ then moves to a: the method of multipliers.
    """
    k, d = buckets.normals.shape
    if start is None:
        sketch = np.random.default_rng(0).standard_normal((k, min(d, FIRST_COLUMNS)))
        factor = np.linalg.qr(buckets.normals.T @ sketch)[0]
        W = np.column_stack([buckets.normals.mean(axis=0), factor / math.sqrt(factor.shape[1])])
        a = np.zeros(k)
    else:
        W, a = np.column_stack([start.mean, start.factor]), start.multipliers
    best = None
    for restart in count():
        damping = max(1e-3 * 0.3**restart, 1e-7) / d
        W, a = _ascend(buckets, W, mean, a, damping, gap / k, 40 * (restart + 1))
        upper, axes = _upper(buckets, a, mean)
        lower, y, factor = _lower(buckets, W, mean is not None)
        latest = Bounds(lower, upper, y, factor, a)
        best = _better(best or latest, latest)
        yield best
        # A column that has shrunk to nothing cannot grow again, so add the dual's top axes.
        size = math.sqrt(min(max(upper - lower, 0) / k, 1) / 100)
        left, values, _ = np.linalg.svd(np.hstack([W[:, 1:], size * axes]), full_matrices=False)
        columns = min(d, FIRST_COLUMNS + int((values > 4 * size).sum()))
        W = np.column_stack([W[:, 0], (left * values)[:, :columns]])


def sphere_maximum(gram: Floats) -> tuple[float, float, Floats]:
    """The least U with (1, v)ᵀG(1, v) <= U + ρ(‖v‖² − 1) for all v; that ρ; and G's axes in v.

    This is a trust-region subproblem, solved by its secular equation.
    """
    values, axes = np.linalg.eigh(gram[1:, 1:])
    couplings, depths = (gram[0, 1:] @ axes) ** 2, values[-1] - values
    least = 1e-13 * (gram[0, 0] + values[-1]) + 1e-100

    def slope(log_excess: float) -> float:
        return 1 - float((couplings / (depths + math.exp(log_excess)) ** 2).sum())

    excess = least
    if slope(math.log(least)) < 0:
        excess = math.exp(brentq(slope, math.log(least), math.log(2 * math.sqrt(couplings.sum()))))
    rho = float(values[-1] + excess)
    return float(gram[0, 0] + rho + (couplings / (depths + excess)).sum()), rho, axes


def _ascend(
    buckets: Buckets,
    W: Floats,
    mean: Floats | None,
    anchor: Floats,
    damping: float,
    gap: float,
    steps: int,
) -> tuple[Floats, Floats]:
    """Maximise over W = [y | L] on the unit sphere, where C = LLᵀ. Returns W and its best a."""
    Z, k = buckets.normals, len(anchor)
    free = W if mean is None else W[:, 1:]
    length = 1 if mean is None else math.sqrt(1 - mean @ mean)

    def evaluate(x: Floats) -> tuple[float, Floats, Floats, Floats]:
        norm = np.linalg.norm(x)
        W = x.reshape(free.shape) * (length / norm)
        W = W if mean is None else np.column_stack([mean, W])
        P = Z @ W
        P[:, 0] -= buckets.radii  # now −g
        target = np.maximum(damping * anchor - P[:, 0], 0)
        a = target / (squared_norms(P) + damping)
        P *= (a * a)[:, None]
        P[:, 0] += a
        slope = (Z.T @ P)[:, -free.shape[1] :].ravel() * (2 * length / norm / k)
        return a @ target / k, x * (slope @ x / norm**2) - slope, W, a

    options = {"maxiter": steps, "ftol": 0, "gtol": gap / 4 / math.sqrt(free.size), "maxcor": 10}
    x = free.ravel() / np.linalg.norm(free)
    x = minimize(lambda x: evaluate(x)[:2], x, jac=True, method="L-BFGS-B", options=options).x
    return evaluate(x)[2:]


def _lower(buckets: Buckets, W: Floats, fixed: bool) -> tuple[float, Floats, Floats]:
    """The value at W, and its y and L. A little of I is mixed in, to avoid the kinks."""
    P = buckets.normals @ W
    shrunk = SHRINKAGES[:, None]
    moved = np.ones_like(shrunk) if fixed else shrunk
    spare = 1 - moved**2 * (W[:, 0] @ W[:, 0]) - shrunk**2 * (W[:, 1:] ** 2).sum()
    s = shrunk**2 * squared_norms(P[:, 1:]) + spare / len(W) * squared_norms(buckets.normals)
    g = np.maximum(buckets.radii - moved * P[:, 0], 0)
    values = len(P) - np.divide(g * g, s + g * g, out=np.zeros_like(g), where=g * g > 0).sum(axis=1)
    best = values.argmax()
    return float(values[best]), moved[best] * W[:, 0], shrunk[best] * W[:, 1:]


def _upper(buckets: Buckets, a: Floats, mean: Floats | None) -> tuple[float, Floats]:
    """The bound from a, and the directions in which more variance would gain the most."""
    H = np.column_stack([1 - a * buckets.radii, a[:, None] * buckets.normals])
    gram = H.T @ H
    upper, _, axes = sphere_maximum(gram)
    if mean is not None:
        x, top = np.append(1, mean), axes[:, -1]
        upper = float(x @ gram @ x + (1 - mean @ mean) * (top @ gram[1:, 1:] @ top))
    return upper, axes[:, -FIRST_COLUMNS:]


def _better(old: Bounds, new: Bounds) -> Bounds:
    primal, dual = new if new.lower >= old.lower else old, new if new.upper <= old.upper else old
    return replace(primal, upper=dual.upper, multipliers=dual.multipliers)
