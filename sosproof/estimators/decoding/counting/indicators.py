"""Polynomials that stand in for the indicator of a small square, as Iη does."""

from dataclasses import dataclass
from functools import cache

from flint import fmpq, fmpq_mat, fmpq_poly

from sosproof.core.algebra.univariate import X as T
from sosproof.core.statements.laws import Law
from sosproof.estimators.decoding.counting.numbers import above
from sosproof.exact.facts import Fact


@dataclass(frozen=True, eq=False)
class Indicator:
    """I(t) = weight·root(t)² is at least 1 − slope·t for t >= 0, and Σ I(pᵢ/s) is at most tau.

    `bound` proves the last. For a linear root it is None, as the kurtosis settles every such sum.
    """

    weight: fmpq
    root: fmpq_poly
    slope: fmpq
    tau: fmpq
    bound: Fact | None = None


@cache
def christoffel(dimension: int, degree: int) -> fmpq_poly:
    """The q with q(0) = 1 that makes E q(z²)² least, for a coordinate z on the sphere.

    Its roots are positive, so q(t)² >= 1 + 2q′(0)·t by Weierstrass's product inequality.
    """
    law, side = Law(max(dimension, 2)), range(degree // 4 + 1)
    inverse = fmpq_mat([[law.moment(2 * (j + k)) for j in side] for k in side]).inv()
    return fmpq_poly(inverse.tolist()[0]) / inverse[0, 0]


def by_kurtosis(size: int, kurtosis: fmpq, count: fmpq) -> list[Indicator]:
    """The one with the least tau, and the best for that count of the `size` samples.

    Each is tight if t is `low` on the samples that fit, and `high` on the others. The best gives a
    sharp form of the inequality of Paley and Zygmund.
    """
    share = min(max(float(count / size), 0), 0.9999)
    odds, deviation = (share / (1 - share)) ** 0.5, max(float(kurtosis - 1), 0.01) ** 0.5
    levels, found = [(fmpq(), kurtosis)], []
    if odds > deviation:
        levels.append((above(1 - deviation / odds), above(1 + deviation * odds)))
    for low, high in levels:
        weight = 1 / (high**2 - low**2)
        tau = size * weight * (high**2 - 2 * high + kurtosis)
        found.append(Indicator(weight, high - T, 2 / (low + high), tau))
    return found
