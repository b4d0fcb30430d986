"""Estimates of all complex roots, with nearly all the work in floating point.

For any distinct nodes zⱼ, the roots of f solve 1 + Σ Wⱼ/(x − zⱼ) = 0, where Wⱼ is Weierstrass's
correction at zⱼ. That equation is better conditioned the nearer the nodes are to the roots, so we
solve it in doubles by Aberth's iteration, move the nodes there, and repeat. Only the values f(zⱼ)
need high precision. The scheme is that of Bini and Robol's MPSolve.
"""

from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from flint import acb, arb, ctx, fmpq_poly
from numpy.typing import NDArray

from sosproof.prover.univariate.dense import envelope

ROUNDS, SWEEPS = 200, 60
ISOLATED = 1e-9  # a correction, relative to the distance to the next node
NODE_BITS = 1_200  # enough to hold any sum of doubles that can matter

Complexes = NDArray[np.complex128]


def estimates(
    f: fmpq_poly, value: Callable[[acb, int], acb], start: list[acb] | None = None
) -> list[acb] | None:
    """A small ball around each root, real if the root is; or None if doubles do not suffice."""
    with np.errstate(all="ignore"), ctx.workprec(NODE_BITS):
        nodes = [acb(z) for z in _circles(f).tolist()]
        if start and len(start) == len(nodes):
            nodes = [z.mid() for z in start]
        logs = np.empty(len(nodes), dtype=complex)
        moving = np.arange(len(nodes))
        lead = _log(acb(f.leading_coefficient()))
        for _ in range(ROUNDS):
            logs[moving] = [_log(value(nodes[j], 53)) - lead for j in moving]
            gaps = _gaps(nodes)
            np.fill_diagonal(gaps, 1)
            corrections = logs - np.log(gaps).sum(axis=1)
            np.fill_diagonal(gaps, np.inf)
            room = np.minimum(np.abs(gaps).min(axis=1), [abs(complex(z)) for z in nodes])
            moving = np.flatnonzero(~(corrections.real < np.log(ISOLATED * room)))
            if not moving.size:
                return list(map(_ball, nodes, room.tolist()))
            np.fill_diagonal(gaps, 0)
            shifts = _aberth(gaps, corrections, moving, room)
            if not np.isfinite(shifts).all():
                return None
            for j in moving:
                nodes[j] = (nodes[j] + acb(complex(shifts[j]))).mid()
    return None


def _ball(z: acb, room: float) -> acb:
    # A root this near the axis would have its conjugate for a neighbour, were it not real.
    return acb(arb(z.real, room * 1e-4)) if abs(z.imag) < room / 4 else z


def _circles(f: fmpq_poly) -> Complexes:
    """Starting points: each side of the Newton polygon tells how many roots have some size."""
    rings: list[Complexes] = []
    for slope, side in groupby(round(a - b, 6) for a, b in pairwise(envelope(f))):
        count = len(list(side))
        angles = 2 * np.pi * np.arange(count) / count + 2.4 * len(rings) + 0.7
        rings.append(np.exp2(slope) * np.exp(1j * angles))
    return np.concatenate(rings)


def _log(z: acb) -> complex:
    with ctx.workprec(64):
        return complex(-np.inf) if z.is_zero() else complex(z.log())


def _gaps(nodes: list[acb]) -> Complexes:
    """zᵢ − zⱼ, accurate even for nodes that doubles cannot tell apart."""
    z = np.array([complex(node) for node in nodes])
    gaps: Complexes = z[:, None] - z
    for i, j in np.argwhere(np.abs(gaps) < 1e-4 * np.abs(z)).tolist():
        gaps[i, j] = complex(nodes[i] - nodes[j])
    return gaps


def _aberth(
    gaps: Complexes, logs: Complexes, moving: NDArray[Any], room: NDArray[Any]
) -> Complexes:
    """How far to move each node. `logs` holds the logarithms of the corrections."""
    scale = max(0.0, logs.real.max())
    one, weights = np.exp(-scale), np.exp(logs - scale)
    shifts = np.zeros(len(logs), dtype=complex)
    # A node is a pole of the equation, so start a little off it, and off the real axis.
    shifts[moving] = -np.exp(
        np.minimum(logs.real, np.log(room / 8))[moving] + 1j * (logs.imag[moving] + 0.1)
    )
    for _ in range(SWEEPS):
        offsets = gaps[moving] + shifts[moving, None]
        poles = 1 / offsets
        residual = one + poles @ weights
        unsettled = np.abs(residual) > 1e-13 * (one + np.abs(poles) @ np.abs(weights))
        others = offsets - shifts
        others[np.arange(len(moving)), moving] = np.inf
        step = 1 / (poles.sum(axis=1) - (poles * poles) @ weights / residual - (1 / others).sum(1))
        unsettled &= np.isfinite(step)
        moving = moving[unsettled]
        if not moving.size:
            break
        shifts[moving] -= step[unsettled]
    return shifts
