"""The complex roots of a polynomial, to any precision. Nothing here is trusted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from flint import acb, arb, ctx, fmpq, fmpq_poly

from sosproof.core.algebra.numbers import simplest
from sosproof.exact.univariate.newton import Newton

# From here on flint's own iteration costs more than importing NumPy for a faster one.
SECULAR_DEGREE, SECULAR_BITS = 24, 200


class Roots:
    """The roots of a squarefree polynomial. `near` gives starting points, from a similar one.

    flint finds them at low degree, or if floating point fails. `secular` is faster otherwise.
    """

    def __init__(self, f: fmpq_poly, near: Roots | None = None) -> None:
        self.f = f
        self.zero = [] if f[0] else [acb(0)]
        rest = f.right_shift(len(self.zero))
        # An even polynomial has half the degree in x².
        self.is_even = not any(rest.coeffs()[1::2])
        self.core = fmpq_poly(rest.coeffs()[::2]) if self.is_even else rest
        self.estimates: list[acb] | None = None
        is_long = self.core.numer().height_bits() > SECULAR_BITS
        if self.core.degree() >= (3 if is_long else SECULAR_DEGREE):
            from sosproof.exact.univariate.secular import estimates

            start = near.estimates if near and near.is_even == self.is_even else None
            self.estimates = estimates(self.core, start)

    @staticmethod
    def of(f: fmpq_poly) -> Roots:
        """The distinct roots of any nonzero polynomial."""
        return _distinct(tuple((f / f.leading_coefficient()).coeffs()))

    @cached_property
    def isolated(self) -> list[acb]:
        """A ball around each root. That of a real root is real, and apart from the others."""
        balls = self.estimates or self._from_flint()
        with ctx.workprec(64 + max((z.bits() for z in balls), default=0)):
            return self._roots_of_f(balls)

    @cached_property
    def separators(self) -> list[fmpq]:
        """A simple number below the real roots, one between each two, and one above them."""
        spans = sorted(_span(z.real) for z in self.isolated if z.imag.is_zero())
        if not spans:
            return [fmpq()]
        gaps = ((a, b, (b - a) / 8) for (_, a), (b, _) in pairwise(spans))
        inner = (simplest(a + room, b - room) for a, b, room in gaps)
        return [fmpq(spans[0][0].ceil() - 1), *inner, fmpq(spans[-1][1].floor() + 1)]

    def to(self, bits: int) -> list[acb]:
        """Each root to this many significant bits."""
        with ctx.workprec(bits):
            if self.estimates:
                newton = Newton(self.core)
                upper = (newton.root(z.mid(), bits) for z in self.estimates if z.imag >= 0)
                found = [z for z in upper if z is not None]
                found += [z.conjugate() for z in found if not z.imag.is_zero()]
                if len(found) == len(self.estimates):
                    return self._roots_of_f(found)
            return self._roots_of_f([z.mid() for z in self._from_flint()])

    def _from_flint(self) -> list[acb]:
        with_multiplicities: Any = self.core.complex_roots()
        return [z for z, _ in with_multiplicities]

    def _roots_of_f(self, roots: Sequence[acb]) -> list[acb]:
        if self.is_even:
            roots = [sign * z.sqrt() for z in roots for sign in (1, -1)]
        return [*self.zero, *roots]


@lru_cache(maxsize=4)  # a claim is tried on one interval after another
def _distinct(coefficients: tuple[fmpq, ...]) -> Roots:
    f = fmpq_poly(list(coefficients))
    return Roots(f // f.gcd(f.derivative()))


def _span(ball: arb) -> tuple[fmpq, fmpq]:
    middle, radius = ball.mid().fmpq(), ball.rad().fmpq()
    return middle - radius, middle + radius
