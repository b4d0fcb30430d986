"""The Iη of a given degree with the least c, for ρ = 1.

I = Σ xₖ·hₖ², for the law's orthonormal polynomials hₖ, reaches every even polynomial and stays
well conditioned. The three conditions are then linear in x at each point, so we solve a linear
program on a few points, add the points where its answer fails, and repeat.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import fmpq, fmpq_poly
from scipy.linalg import eigvalsh_tridiagonal
from scipy.optimize import linprog

from sosproof.algebra.numbers import approximate
from sosproof.anticoncentration.laws import Law
from sosproof.errors import SolverError
from sosproof.sdp import Floats

ROUNDS, TOLERANCE = 30, 3e-7
POINTS_PER_GAP = 256  # between two nodes of the Gauss rule
REACH = 100  # of each xₖ, so that the program on the first few points is bounded
GRID = 10**10  # the denominator of each xₖ


def candidates(law: Law, eta_squared: fmpq, degree: int) -> Iterator[fmpq_poly]:
    """The optimum, lifted by more and more to cover what happens between the points."""
    steps = np.sqrt([approximate(ratio) for ratio in islice(law.ratios(), degree // 2)])
    x = _solve(steps, approximate(eta_squared) ** 0.5)
    basis = [p * p / norm for p, norm in law.orthogonal(degree // 2)]
    for lift in np.geomspace(TOLERANCE / len(x), 1, 12):
        weights = (fmpq(round((weight + lift) * GRID), GRID) for weight in x.tolist())
        yield sum((weight * p for weight, p in zip(weights, basis, strict=True)), fmpq_poly())


def _solve(steps: Floats, eta: float) -> Floats:
    nodes = eigvalsh_tridiagonal(np.zeros(len(steps) + 1), steps)
    # Conditions 0 and 1, divided by Σ hₖ² so that they stay bounded out to infinity.
    knots = np.unique([0, *np.abs(nodes).round(12), *(nodes[-1] * np.geomspace(1.01, 1e4, 24))])
    fine = np.interp(
        np.arange((len(knots) - 1) * POINTS_PER_GAP) / POINTS_PER_GAP, range(len(knots)), knots
    )
    z = np.unique([*fine, *np.linspace(0, min(eta, knots[-1]), 4 * POINTS_PER_GAP)])
    shares, inverse = _shares(steps, z)
    floor = np.maximum(0, 1 - np.minimum(z / eta, 1) ** 2) * inverse
    # Condition 2, by the Gauss rule.
    radii = np.linspace(0, 1, 8 * len(nodes) + 1)[1:]
    weights = _shares(steps, nodes)[1]
    means = np.array([r * r * _mean(steps, r * nodes, weights) for r in radii])
    rows = np.block([[shares, np.zeros((len(z), 1))], [-means, np.ones((len(radii), 1))]])
    rows, needed = rows * len(nodes), np.concatenate([floor, 0 * radii]) * len(nodes)
    active = np.zeros(len(rows), dtype=bool)
    active[: len(z) : POINTS_PER_GAP // 4] = active[len(z) - 1] = active[-1] = True
    for _ in range(ROUNDS):
        result = linprog(
            np.eye(len(nodes) + 1)[-1], -rows[active], -needed[active], bounds=(-REACH, REACH)
        )
        if not result.success:
            raise SolverError(f"the linear program for the optimum failed: {result.message}")
        slack = np.pad(rows @ result.x - needed, 1, constant_values=np.inf)
        worst = slack[1:-1] <= np.minimum(np.minimum(slack[:-2], slack[2:]), -TOLERANCE)
        if not (worst & ~active).any():
            break
        active |= worst
    return np.asarray(result.x[:-1])


def _shares(steps: Floats, z: Floats) -> tuple[Floats, Floats]:
    """hₖ(z)²/K(z), a row for each z, and 1/K(z), where K = Σ hₖ²."""
    h = np.zeros((len(steps) + 2, len(z)))  # the last row stands for h₋₁
    h[0] = 1
    for k, step in enumerate(steps):
        h[k + 1] = (z * h[k] - steps[k - 1] * h[k - 1]) / step
        h[: k + 2] /= np.hypot(1, h[k + 1])
    return (h[:-1] ** 2).T, h[0] ** 2


def _mean(steps: Floats, z: Floats, weights: Floats) -> Floats:
    shares, inverse = _shares(steps, z)
    return np.asarray((weights / inverse) @ shares)
