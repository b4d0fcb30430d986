"""Spherically symmetric laws, by the even moments of one coordinate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, islice
from math import prod
from typing import Any

from flint import fmpq, fmpq_poly

from sosproof.core.algebra.budget import TERM, arithmetic, spend
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.terms import height
from sosproof.core.algebra.univariate import X
from sosproof.core.syntax import polynomial
from sosproof.errors import InputError, TooLarge

MAX_MOMENTS = 512
FORMS = "'gaussian', 'sphere:D', or the even moments E x², E x⁴, ... of one coordinate"


@dataclass(frozen=True)
class Law:
    """The standard Gaussian; the uniform law on the sphere of radius √dimension; or any other."""

    dimension: int | None = None
    listed: tuple[fmpq, ...] = ()  # E x², E x⁴, ...

    @staticmethod
    def of(source: object) -> Law:
        """From its name, or its moments: as a list, as text with commas, or by their orders."""
        if isinstance(source, Law):
            return source
        if isinstance(source, str):
            name, _, size = (part.strip() for part in source.lower().partition(":"))
            if name in ("gaussian", "normal") and not size:
                return Law()
            if name == "sphere" and size.isdecimal() and len(size) < 19 and int(size) > 1:
                return Law(int(size))
            if name[:1].isalpha():
                raise InputError(f"the law must be {FORMS}, with D >= 2; not {brief(repr(source))}")
            source = source.split(",")
        if isinstance(source, Mapping):
            if source.keys() != set(orders := range(2, 2 * len(source) + 1, 2)):
                raise InputError("the moments must be those of order 2, 4, 6, ..., with no gap")
            source = [source[order] for order in orders]
        if not isinstance(source, Iterable):
            raise InputError(f"the law must be {FORMS}; not {brief(repr(source))}")
        moments = tuple(number("a moment", m) for m in islice(source, MAX_MOMENTS + 1))
        if len(moments) > MAX_MOMENTS:
            raise TooLarge(f"the law is past the limit of {MAX_MOMENTS} moments")
        law = Law(None, moments)
        if not moments or not all(ratio > 0 for ratio in law.ratios()):
            raise InputError(
                "these are not the moments E x², E x⁴, ... of a spherical law: their moment "
                "matrix is not positive definite. Leave out E 1 and the odd moments"
            )
        return law

    def __str__(self) -> str:
        if self.listed:
            return ",".join(map(str, self.listed))
        return f"sphere:{self.dimension}" if self.dimension else "gaussian"

    @property
    def reach(self) -> int | None:
        """The highest degree of a polynomial whose mean is known, if there is one."""
        return 2 * len(self.listed) + 1 if self.listed else None

    def require(self, degree: int) -> None:
        if self.reach is not None and degree > self.reach:
            raise InputError(
                f"degree {degree} needs moments up to order {degree - degree % 2}, "
                f"but the law gives them only up to {self.reach - 1}"
            )

    def moment(self, order: int) -> fmpq:
        """E x^order, for an even order."""
        if self.listed:
            return self.listed[order // 2 - 1] if order else fmpq(1)
        d = self.dimension
        bits = order * (order * (d or 1)).bit_length() // 2
        spend(order * (TERM + arithmetic(bits, 0)) // (2 if d else 20))
        shrinkage = (fmpq(d, d + k) for k in range(0, order, 2)) if d else ()
        return prod(shrinkage, start=fmpq(gaussian(order)))

    def mean(self, f: fmpq_poly) -> fmpq_poly:
        """E f(⟨X, v⟩), as a polynomial in s = ‖v‖²."""
        self.require(f.degree())
        return fmpq_poly([c * self.moment(2 * j) for j, c in enumerate(f.coeffs()[::2])])

    def ratios(self) -> Iterator[fmpq]:
        """b₁, b₂, ...: the monic orthogonal polynomials satisfy pₖ₊₁ = x·pₖ − bₖ·pₖ₋₁."""
        if self.listed:
            return _from_moments([fmpq(1), *self.listed])
        if not (d := self.dimension):
            return map(fmpq, count(1))
        gegenbauer = (
            fmpq(d * k * (k + d - 3), (2 * k + d - 2) * (2 * k + d - 4)) for k in count(2)
        )
        return chain([fmpq(1)], gegenbauer)

    def orthogonal(self, degree: int) -> Iterator[tuple[fmpq_poly, fmpq]]:
        """p₀ to p_degree, each with its mean square."""
        last, p, norm, ratio = X * 0, X**0, fmpq(1), fmpq()
        yield p, norm
        for following in islice(self.ratios(), degree):
            last, p, norm, ratio = p, X * p - ratio * last, norm * following, following
            yield p, norm


def gaussian(order: int) -> int:
    """An even moment of the standard Gaussian."""
    return prod(range(1, order, 2))


def number(name: str, source: Any) -> fmpq:
    """A number, perhaps as text or from SymPy."""
    if (p := polynomial(source)).degree:
        raise InputError(f"{name} must be a number, not {brief(p)}")
    return p.constant


def positive(name: str, source: object) -> fmpq:
    if (value := number(name, source)) <= 0:
        raise InputError(f"{name} must be positive, not {value}")
    return value


def _from_moments(moments: list[fmpq]) -> Iterator[fmpq]:
    """Chebyshev's algorithm. Row k holds E pₖ·xᵏ, E pₖ·xᵏ⁺², and so on."""
    last, row = moments, moments[1:]
    while row:
        yield (ratio := row[0] / last[0])
        bits = height(row) + ratio.height_bits()
        spend(len(row) * (TERM + 2 * arithmetic(bits, bits)))
        last, row = row, [a - ratio * b for a, b in zip(row[1:], last[1:], strict=False)]
