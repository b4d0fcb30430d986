"""Estimates of all complex roots, with nearly all the work in floating point.

For any distinct nodes zⱼ, the roots of f solve 1 + Σ Wⱼ/(x − zⱼ) = 0, where Wⱼ is Weierstrass's
correction at zⱼ. That equation is better conditioned the nearer the nodes are to the roots, so we
solve it in doubles by Aberth's iteration, move the nodes there, and repeat. Only the values f(zⱼ)
need high precision. The scheme is that of Bini and Robol's MPSolve.
"""

from itertools import groupby, pairwise

import numpy as np
from flint import acb, arb, ctx, fmpq_poly
from numpy.typing import NDArray

from sosproof.exact.univariate.coefficients import newton_polygon
from sosproof.exact.univariate.newton import Newton

ROUNDS, SWEEPS = 200, 60
CLOSE = 1e-8  # two nodes' distance, relative to that of the third
ISOLATED = 1e-9  # a correction, relative to the distance to the next node
NODE_BITS = 1_200  # enough to hold any sum of doubles that can matter

Complexes = NDArray[np.complex128]
Indices = NDArray[np.intp]


def estimates(f: fmpq_poly, start: list[acb] | None = None) -> list[acb] | None:
    """A small ball around each root, real if the root is; or None if doubles do not suffice."""
    with np.errstate(all="ignore"), ctx.workprec(NODE_BITS):
        nodes = [acb(z) for z in _circles(f).tolist()]
        if start and len(start) == len(nodes):
            nodes = [z.mid() for z in start]
        newton, lead = Newton(f), _log(acb(f.leading_coefficient()))
        logs, moving = np.empty(len(nodes), dtype=complex), np.arange(len(nodes))
        paired: dict[int, arb] = {}  # settled nodes, with the distance to their partners
        for _ in range(ROUNDS):
            gaps = _gaps(nodes)
            if _split_pairs(newton, nodes, gaps, moving, paired):
                gaps = _gaps(nodes)
            for j in set(moving.tolist()) - paired.keys():
                logs[j] = _log(newton.value(nodes[j], 53)) - lead
            np.fill_diagonal(gaps, 1)
            corrections = logs - np.log(gaps).sum(axis=1)
            np.fill_diagonal(gaps, np.inf)
            room = np.minimum(np.abs(gaps).min(axis=1), [abs(complex(z)) for z in nodes])
            corrections[list(paired)], room[list(paired)] = -np.inf, 1
            moving = np.flatnonzero(~(corrections.real < np.log(ISOLATED * room)))
            if not moving.size:
                return [_ball(z, paired.get(j, arb(room[j]))) for j, z in enumerate(nodes)]
            np.fill_diagonal(gaps, 0)
            shifts = _aberth(gaps, corrections, moving, room)
            if not np.isfinite(shifts).all():
                return None
            for j in moving.tolist():
                nodes[j] = (nodes[j] + acb(complex(shifts[j]))).mid()
    return None


def _split_pairs(
    newton: Newton, nodes: list[acb], gaps: Complexes, moving: Indices, paired: dict[int, arb]
) -> bool:
    """Move each two nodes that close in on a nearly double root straight to its two roots."""
    distances, changed = np.abs(gaps), False
    np.fill_diagonal(distances, np.inf)
    for j in moving.tolist():
        i, third = np.argpartition(distances[j], 1)[:2].tolist()
        room = min(distances[j, third], abs(complex(nodes[j])))
        if {i, j} & paired.keys() or not distances[j, i] < CLOSE * room:
            continue
        found = newton.pair(((nodes[i] + nodes[j]) / 2).mid())
        if found and abs(found[0] - nodes[j]) + abs(found[1]) < 100 * CLOSE * room:
            centre, half = found
            with ctx.workprec(centre.bits() + NODE_BITS + int(max(0, -2 * _log(half).real))):
                nodes[i], nodes[j] = (centre + half).mid(), (centre - half).mid()
            changed = True
            if abs(half) < CLOSE * room:
                paired[i] = paired[j] = 2 * abs(half)
    return changed


def _ball(z: acb, room: arb) -> acb:
    # A root this near the axis would have its conjugate for a neighbour, were it not real.
    return acb(arb(z.real, room / 10**4)) if abs(z.imag) < room / 4 else z


def _circles(f: fmpq_poly) -> Complexes:
    """Starting points: each side of the Newton polygon tells how many roots have some size."""
    rings: list[Complexes] = []
    for slope, side in groupby(round(a - b, 6) for a, b in pairwise(newton_polygon(f))):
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
    gaps: Complexes, logs: Complexes, moving: Indices, room: NDArray[np.float64]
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
        terms = weights / offsets
        residual = one + terms.sum(axis=1)
        unsettled = np.abs(residual) > 1e-13 * (one + np.abs(terms).sum(axis=1))
        others = offsets - shifts
        others[np.arange(len(moving)), moving] = np.inf
        step = 1 / ((1 - terms / residual[:, None]) / offsets - 1 / others).sum(axis=1)
        unsettled &= np.isfinite(step)
        moving = moving[unsettled]
        if not moving.size:
            break
        shifts[moving] -= step[unsettled]
    return shifts
