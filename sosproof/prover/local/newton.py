"""Sharpens a local minimiser far beyond double precision.

Newton's method on the optimality conditions needs only its residuals exactly; its steps may be
rough.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, Relation, Sign, collect
from sosproof.algebra.numbers import approximate, binary
from sosproof.compiler.scaling import magnitude

STEPS = 8
ACTIVE = 1e-6


def sharpened(
    objective: Polynomial, relations: Sequence[Relation], start: Mapping[str, float]
) -> dict[str, fmpq] | None:
    """If the minimum is negative, a point that gives up a part of that to clear the boundary."""
    names, point = list(start), {x: binary(u) for x, u in start.items()}
    scaled = [
        (r.polynomial / magnitude([r.polynomial]), r.sign is not Sign.ZERO) for r in relations
    ]
    active = [(g, free) for g, free in scaled if not free or approximate(g.at(point)) < ACTIVE]
    f = objective / magnitude([objective])
    functions = [f, *(g for g, _ in active)]
    gradients = [[_derivative(p, x) for x in names] for p in functions]
    hessians = _floats(
        [[_derivative(d, x) for d in row for x in names] for row in gradients], point
    )
    jacobian = _floats(gradients, point)
    multipliers = np.linalg.lstsq(jacobian[1:].T, -jacobian[0], rcond=None)[0]
    weights = [fmpq(1), *map(binary, multipliers)]
    hessian = (np.append(1, multipliers) @ hessians).reshape(len(names), -1)
    kkt = np.block([[hessian, jacobian[1:].T], [jacobian[1:], np.zeros((len(active),) * 2)]])
    inverse, clearance = np.linalg.pinv(kkt, 1e-12), fmpq()
    for step in range(2 * STEPS):
        if step == STEPS:
            if (value := f.at(point)) >= 0:
                return None
            clearance = magnitude([Polynomial.of(value)]) / (4 + 4 * int(np.abs(multipliers).sum()))
        residual = [
            *(
                sum(
                    (w * row[i].at(point) for w, row in zip(weights, gradients, strict=True)),
                    fmpq(),
                )
                for i in range(len(names))
            ),
            *(g.at(point) - clearance * free for g, free in active),
        ]
        move = inverse @ np.array(list(map(approximate, residual)))
        if not np.abs(move).max() < 1:
            return None
        point = {x: point[x] - binary(d) for x, d in zip(names, move, strict=False)}
        weights[1:] = [w - binary(d) for w, d in zip(weights[1:], move[len(names) :], strict=True)]
    return point


def _derivative(p: Polynomial, x: str) -> Polynomial:
    places = ((m, m.index(x), c) for m, c in p.terms.items() if x in m)
    return collect((m[:i] + m[i + 1 :], c * m.count(x)) for m, i, c in places)


def _floats(rows: list[list[Polynomial]], point: Mapping[str, fmpq]) -> np.ndarray:
    return np.array([[approximate(p.at(point)) for p in row] for row in rows])
