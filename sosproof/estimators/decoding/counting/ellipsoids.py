"""Bounds on quadratics over an ellipsoid of models, in floating point and with margins."""

from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.estimators.decoding.counting.numbers import above, shortened

SPARE = fmpq(1, 100)  # of a sample, as a margin on a count
ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Maximum:
    """The quadratic is at most value + multiplier·(‖x‖² − radius), and is largest near `point`."""

    value: fmpq
    multiplier: fmpq
    point: Floats


@dataclass(frozen=True, eq=False)
class Cantelli:
    """At most `count.value` of some samples fit, by `lemmas.cantelli` with these slopes."""

    slopes: Floats
    signs: Floats
    count: Maximum


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The models centre + axes·x, for ‖x‖² <= radius."""

    centre: Floats
    axes: Floats
    radius: float

    @property
    def reach(self) -> float:
        """Its longest semi-axis."""
        return float(np.linalg.norm(self.axes, 2) * self.radius**0.5)

    def nearest(self, candidates: Floats) -> tuple[int, Maximum]:
        """The candidate c for which the maximum of ‖l − c‖² is least, and that maximum."""
        maxima = (self._maximum(self.centre - c, self.axes) for c in candidates)
        return min(enumerate(maxima), key=lambda pair: pair[1].value)

    def beyond(self, rho: fmpq) -> Maximum | None:
        """The maximum of −‖l‖², if that puts all these models outside the ball of radius rho."""
        found = self._maximum(self.centre, self.axes, -1)
        return found if found.value < -(rho**2) else None

    def cantelli(self, X: Floats, y: Floats, width: float) -> Cantelli:
        """Each round's slopes are the best against the mixture of the worst models so far."""
        signs = np.sign(residuals := y - X @ self.centre)
        gaps, rows = np.abs(residuals) - width, signs[:, None] * X @ self.axes
        first, second = gaps, gaps**2 + self.radius * (rows**2).mean(axis=1)
        found = []
        for k in range(ROUNDS):
            slopes = shortened(np.maximum(first, 0) / np.maximum(second, width**2))
            count = self._maximum(1 - slopes * gaps, slopes[:, None] * rows)
            found.append(Cantelli(slopes, signs, count))
            worst, share = gaps - rows @ count.point, 1 / (k + 8)
            first, second = first + share * (worst - first), second + share * (worst**2 - second)
        best = min(found, key=lambda bound: bound.count.value)
        return replace(best, count=replace(best.count, value=best.count.value + SPARE))

    def _maximum(self, a: Floats, B: Floats, sign: int = 1) -> Maximum:
        """Of sign·‖a + Bx‖², by the S-lemma."""
        values, vectors = np.linalg.eigh(sign * B.T @ B)
        linear, radius = sign * a @ B @ vectors, self.radius
        reach = np.linalg.norm(linear) / radius**0.5 + np.abs(values).max()
        if not reach:
            return Maximum(above(sign * float(a @ a)), fmpq(), 0 * linear)
        tried = max(values[-1], 0) + reach * np.geomspace(1e-3, 1, 100)
        bounds = tried * radius + (linear**2 / (tried[:, None] - values)).sum(axis=1)
        multiplier = above(tried[bounds.argmin()])
        x = linear / (float(multiplier) - values)
        value = sign * a @ a + float(multiplier) * radius + linear @ x
        x[-1] = np.copysign(max(radius - x[:-1] @ x[:-1], 0) ** 0.5, x[-1])
        return Maximum(above(value), multiplier, vectors @ x)
