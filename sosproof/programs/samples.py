"""Claims of high degree in one variable, matched by their values and not by their coefficients.

Monomials lose all precision by degree 30. Here the rows are weighted values at Leja points, and
each Gram matrix is over polynomials that are orthonormal on those points.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import inf, log
from typing import Any

import numpy as np
from flint import arb, arb_poly, ctx
from scipy import sparse

from sosproof.algebra import Polynomial, Relation, Sign, variables_of
from sosproof.compiler import Program
from sosproof.prover.univariate.dense import dense
from sosproof.sdp import Floats, triangle

LEAST_DEGREE = 13
POINTS_PER_DEGREE, FAR = 10, 1e4


@dataclass(frozen=True, eq=False)
class Samples:
    nodes: Floats
    weights: Floats  # as logarithms, for they may be far outside the range of floats
    matrix: sparse.csr_array  # in place of the program's

    def table(self, columns: Iterable[Polynomial]) -> Floats:
        values = (_values(p, self.nodes) for p in columns)
        return np.column_stack([signs * np.exp(logs + self.weights) for signs, logs in values])


def suits(program: Program, q: Polynomial) -> bool:
    scalar = all(isinstance(g, Relation) and g.sign is not Sign.ZERO for g in program.relations)
    names = variables_of([q, *program.relations])
    return scalar and len(names) == 1 and q.degree >= LEAST_DEGREE


@lru_cache(maxsize=32)
def sample(program: Program, size: Polynomial) -> Samples | None:
    """`size` is about the square of the claim. It says how to weigh an unbounded domain."""
    exponents = [[z.degree for z in block.basis] for block in program.blocks]
    rows = sorted(map(len, program.standard))
    step = 1 + all(b - a == 2 for a, b in pairwise(rows))  # 2 if the claim is even
    if not exponents or any(b - a != step for e in (rows, *exponents) for a, b in pairwise(e)):
        return None
    premises = [block.premise.rows[0][0] if block.premise else None for block in program.blocks]
    grid = _grid([g for g in dict.fromkeys(premises) if g is not None], program.degree)
    if len(grid) <= 2 * len(rows):
        return None
    logs = np.log(np.abs(grid))
    weights = -_values(size, grid)[1] / 2 if np.abs(grid).max() >= FAR else -rows[0] * logs
    chosen = _newton(grid**step, weights + rows[0] * logs, len(rows))[0]
    blocks = []
    for g, powers in zip(premises, exponents, strict=True):
        root = (weights + (0 if g is None else _values(g, grid)[1])) / 2 + powers[0] * logs
        basis = np.linalg.qr(_newton(grid**step, root, len(powers))[1][chosen])[0]
        i, j = triangle(len(powers))
        blocks.append((basis[:, i] * basis[:, j]).T)
    return Samples(grid[chosen], weights[chosen], sparse.csr_array(np.vstack(blocks)))


def _grid(given: list[Polynomial], degree: int) -> Floats:
    """Points where the hypotheses hold strictly, crowded towards their ends. None is zero."""
    roots: list[Any] = [root for g in given for root in dense(g).numer().complex_roots()]
    ends = sorted({float(z.real) for z, _ in roots if z.imag.is_zero()}) or [0.0]
    count = POINTS_PER_DEGREE * degree
    shares = np.sin(np.pi / 2 * (np.arange(count) + 0.5) / count) ** 2
    tail = np.sinh(shares * np.arcsinh(4 * FAR * max(1, *map(abs, ends))))
    pieces = (a + (b - a) * shares for a, b in pairwise(ends))
    grid = np.concatenate([ends[0] - tail, *pieces, ends[-1] + tail])
    for g in given:
        grid = grid[_values(g, grid)[0] > 0]
    return np.asarray(grid[grid != 0])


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


def _values(p: Polynomial, points: Floats) -> tuple[Floats, Floats]:
    """Signs and logarithms, in enough precision for the terms to cancel."""
    f = dense(p)
    with ctx.workprec(200 + 4 * p.degree):
        values = map(arb_poly(f), map(arb, points.tolist()))
        parts = [value.mid().man_exp() for value in values]
    mantissas = [(int(m), int(e)) for m, e in parts]
    signs = [(m > 0) - (m < 0) for m, _ in mantissas]
    logs = [log(abs(m)) + e * log(2) if m else -inf for m, e in mantissas]
    return np.array(signs, dtype=float), np.array(logs)
