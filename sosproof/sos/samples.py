"""Claims of high degree in one variable, matched by their values and not by their coefficients.

Monomials lose all precision by degree 30. Here the rows are weighted values at Leja points, and
each Gram matrix is over polynomials that are orthonormal on those points. The idea is that of
Löfberg and Parrilo, "From coefficients to samples" (2004).
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise
from math import inf, log, prod
from typing import Any

import numpy as np
from flint import arb, arb_poly, ctx, fmpq_poly, fmpz_mat
from scipy.sparse import csr_array

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.univariate import dense
from sosproof.exact.terms import ONE
from sosproof.sdp import BlockMap, triangle
from sosproof.sos.module import QuadraticModule

POINTS_PER_DEGREE, FAR = 10, 1e4


@dataclass(frozen=True, eq=False)
class Samples:
    nodes: Floats
    weights: Floats  # as logarithms, for they may be far outside the range of floats
    map: BlockMap  # in place of the module's

    def table(self, columns: Iterable[Polynomial]) -> Floats:
        values = (_values(dense(p), self.nodes) for p in columns)
        return np.column_stack([signs * np.exp(logs + self.weights) for signs, logs in values])


def through_zeros(module: QuadraticModule, columns: Iterable[Polynomial]) -> QuadraticModule:
    """Where all the columns vanish in the domain, so must each term. The module on that face."""
    given = _facts(module)
    forced = fmpq_poly([1])
    for f, power in reduce(fmpq_poly.gcd, map(dense, columns)).factor()[1]:
        inside = [_values(g, _roots(f))[0] > 0 for g in given if g % f]
        if np.logical_and.reduce([np.isfinite(_roots(f)), *inside]).any():
            forced *= f**power
    faces = {}
    for b, (block, g) in enumerate(zip(module.blocks, given, strict=True)):
        lacking = forced // forced.gcd(g * dense(block.basis[0]) ** 2)
        root = prod((f ** ((k + 1) // 2) for f, k in lacking.factor()[1]), start=lacking**0)
        row, side = root.numer().coeffs()[:: _step(module)], len(block.basis)
        room = max(0, side + 1 - len(row))
        entries = [c for k in range(room) for c in [0] * k + row + [0] * (room - 1 - k)]
        if room < side:
            faces[b] = fmpz_mat(room, side, entries)
    return module.on_face(faces) if faces else module


@lru_cache(maxsize=32)
def sample(module: QuadraticModule, weight: Polynomial) -> Samples | None:
    """`weight` is about the square of the claim. It says how to weigh an unbounded domain."""
    step, given = _step(module), _facts(module)
    degrees = [[z.degree for z in block.basis] for block in module.blocks]
    if not degrees or any(b - a != step for own in degrees for a, b in pairwise(own)):
        return None
    # A block reaches its first term times the powers of x^step, up to some degree.
    firsts = [g * dense(b.basis[0]) ** 2 for g, b in zip(given, module.blocks, strict=True)]
    common = reduce(fmpq_poly.gcd, firsts)
    top = max(g.degree() + 2 * own[-1] for g, own in zip(given, degrees, strict=True))
    count, grid = (top - common.degree()) // step + 1, _grid(given, module.degree)
    if len(grid) <= 2 * count or count != len(module.independent[1]):
        return None
    zeros = _values(common, grid)[1]
    weights = -_values(dense(weight), grid)[1] / 2 if np.abs(grid).max() >= FAR else -zeros
    chosen = _newton(grid**step, weights + zeros, count)[0]
    blocks = []
    for first, side in zip(firsts, module.sides, strict=True):
        root = (weights + _values(first, grid)[1]) / 2
        basis = np.linalg.qr(_newton(grid**step, root, side)[1][chosen])[0]
        i, j = triangle(side)
        blocks.append((basis[:, i] * basis[:, j]).T)
    return Samples(
        grid[chosen], weights[chosen], BlockMap(module.sides, csr_array(np.vstack(blocks)))
    )


def _step(module: QuadraticModule) -> int:
    """2 if the module is even, and so split by parity."""
    return 1 if any(len(m) % 2 for m in module.standard) else 2


def _facts(module: QuadraticModule) -> list[fmpq_poly]:
    return [dense(block.times(ONE)) for block in module.blocks]


def _roots(f: fmpq_poly) -> Floats:
    roots: list[Any] = f.numer().complex_roots()
    return np.array([float(z.real) for z, _ in roots if z.imag.is_zero()])


def _grid(given: list[fmpq_poly], degree: int) -> Floats:
    """Points where the hypotheses hold strictly, crowded towards their ends."""
    ends = sorted({x for g in given for x in _roots(g).tolist()}) or [0.0]
    count = POINTS_PER_DEGREE * degree
    shares = np.sin(np.pi / 2 * (np.arange(count) + 0.5) / count) ** 2
    tail = np.sinh(shares * np.arcsinh(4 * FAR * max(1, *map(abs, ends))))
    pieces = (a + (b - a) * shares for a, b in pairwise(ends))
    grid = np.concatenate([ends[0] - tail, *pieces, ends[-1] + tail])
    for g in given:
        grid = grid[_values(g, grid)[0] > 0]
    return grid


def _newton(points: Floats, weights: Floats, count: int) -> tuple[list[int], Floats]:
    """The places of weighted Leja points, and the weighted Newton basis on them, scaled to 1."""
    chosen, columns, signs = [], [], np.ones(len(points))
    for _ in range(count):
        chosen.append(k := int(weights.argmax()))
        columns.append(signs * np.exp(weights - weights[k]))
        with np.errstate(divide="ignore"):
            weights = weights + np.log(np.abs(points - points[k]))
        signs = signs * np.sign(points - points[k])
    return chosen, np.transpose(columns)


def _values(f: fmpq_poly, points: Floats) -> tuple[Floats, Floats]:
    """Signs and logarithms, in enough precision for the terms to cancel."""
    with ctx.workprec(200 + 4 * f.degree()):
        values = map(arb_poly(f), map(arb, points.tolist()))
        parts = [value.mid().man_exp() for value in values]
    mantissas = [(int(m), int(e)) for m, e in parts]
    signs = [(m > 0) - (m < 0) for m, _ in mantissas]
    logs = [log(abs(m)) + e * log(2) if m else -inf for m, e in mantissas]
    return np.array(signs, dtype=float), np.array(logs)
