"""Explicit candidates for Iη, for ρ = 1 and a spherical law."""

import math
from collections.abc import Iterator

from flint import fmpq, fmpq_poly

from sosproof.core.algebra.numbers import approximate, binary
from sosproof.core.algebra.univariate import X
from sosproof.core.statements.laws import Law
from sosproof.exact.univariate.extremes import rounded_up

LEAST_EXPONENT = -200.0


def closed_form(law: Law, degree: int) -> fmpq_poly:
    """The square with I(0) = 1 and the least mean: that of the Christoffel–Darboux kernel at 0.

    For the Gaussian it is (He₂ₘ₊₁(z) / (z·He′₂ₘ₊₁(0)))², with m = degree // 4.
    """
    kernel = sum((p * (p[0] / norm) for p, norm in law.orthogonal(degree // 4 * 2)), fmpq_poly())
    return (kernel / kernel[0]) ** 2


def least_means(law: Law) -> Iterator[tuple[int, fmpq]]:
    """Degrees 4, 8, ..., each with the closed form's mean, which no Iη of that degree can beat."""
    ratios, term, kernel = law.ratios(), fmpq(1), fmpq(1)
    for m, (odd, even) in enumerate(zip(ratios, ratios, strict=False), 1):
        term *= odd / even
        kernel += term
        yield 4 * m, 1 / kernel


def interpolant(eta_squared: fmpq, nodes: int, spacing: fmpq) -> fmpq_poly:
    """The paper's Σ f(xᵢ)·Lᵢ(z)², with f(z) = √e·exp(−z²/2η²) rounded up to rationals."""
    points = [spacing * fmpq(2 * i - nodes + 1, 2) for i in range(nodes)]
    vanishing = math.prod((X - x for x in points), start=X**0)
    result = fmpq_poly()
    for x in points:
        exponent = max(approximate((1 - x * x / eta_squared) / 2), LEAST_EXPONENT)
        lagrange = vanishing // (X - x)
        height = rounded_up(binary(math.exp(exponent)), fmpq(1, 10**9))
        result += height * (lagrange / lagrange(x)) ** 2
    return result


def working_spacing(nodes: int) -> fmpq:
    """About 3.5/√n.

    At π/√n, the gap between the middle roots of Heₙ, the Lagrange polynomials outgrow the
    Gaussian's tail from about 30 nodes on.
    """
    return fmpq(round(350 / math.sqrt(nodes)), 100)
