"""Sharpens a local minimiser far beyond double precision.

Newton's method on the optimality conditions needs only its residuals exactly; its steps may be
rough.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, Relation, Sign
from sosproof.core.algebra.numbers import approximate, binary, power_of_two
from sosproof.core.algebra.polynomial import magnitude

STEPS = 10
ACTIVE = 1e-6


class Newton:
    """The relations that are nearly tight at the start are held tight."""

    def __init__(
        self, objective: Polynomial, relations: Sequence[Relation], start: Mapping[str, float]
    ) -> None:
        self.point = {x: binary(u) for x, u in start.items()}
        self.f = objective / magnitude([objective])
        scaled = [
            (r.polynomial / magnitude([r.polynomial]), r.sign is not Sign.ZERO) for r in relations
        ]
        self.active = [
            (g, free) for g, free in scaled if not free or approximate(g.at(self.point)) < ACTIVE
        ]
        functions = [self.f, *(g for g, _ in self.active)]
        self.gradients = [[p.derivative(x) for x in start] for p in functions]
        hessians = self._floats(
            [[d.derivative(x) for d in row for x in start] for row in self.gradients]
        )
        jacobian = self._floats(self.gradients)
        weights = np.append(1, np.linalg.lstsq(jacobian[1:].T, -jacobian[0], rcond=None)[0])
        self.weights = list(map(binary, weights))
        hessian = (weights @ hessians).reshape(len(start), -1)
        zeros = np.zeros((len(self.active),) * 2)
        self.inverse = np.linalg.pinv(
            np.block([[hessian, jacobian[1:].T], [jacobian[1:], zeros]]), 1e-12
        )

    def minimum(self, clearance: fmpq | int = 0) -> dict[str, fmpq] | None:
        """Where the tight inequalities equal `clearance`. None if the steps run away."""
        for _ in range(STEPS):
            slopes = list(map(self._slope, zip(*self.gradients, strict=True)))
            misses = [g.at(self.point) - clearance * free for g, free in self.active]
            move = self.inverse @ np.array(list(map(approximate, slopes + misses)))
            if not np.abs(move).max() < 1:
                return None
            steps = map(binary, move)
            self.point = {x: u - next(steps) for x, u in self.point.items()}
            self.weights[1:] = [w - next(steps) for w in self.weights[1:]]
        return self.point

    def negative_inside(self) -> dict[str, fmpq] | None:
        """If the minimum is negative, a point that gives up some of that to clear the boundary."""
        if self.minimum() is None or (value := self.f.at(self.point)) >= 0:
            return None
        pull = sum(map(abs, self.weights), fmpq()).ceil()
        return self.minimum(power_of_two(value) / (4 * pull))

    def _slope(self, derivatives: Sequence[Polynomial]) -> fmpq:
        """The Lagrangian's, in one variable."""
        pairs = zip(self.weights, derivatives, strict=True)
        return sum((weight * d.at(self.point) for weight, d in pairs), fmpq())

    def _floats(self, rows: list[list[Polynomial]]) -> Floats:
        return np.array([[approximate(p.at(self.point)) for p in row] for row in rows])
