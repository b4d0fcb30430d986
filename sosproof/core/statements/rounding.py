"""Upper bounds that are short enough to print."""

import math

from flint import fmpq

from sosproof.core.algebra.numbers import log2

DIGITS = 5


def above(value: fmpq) -> fmpq:
    """A nonnegative number, rounded up to a few significant digits."""
    if not value:
        return value
    step = _last_place(log2(value))
    return (value / step).ceil() * step


def root_above(value: fmpq) -> fmpq:
    """The square root of a nonnegative number, rounded up to a few significant digits."""
    if not value:
        return value
    step = _last_place(log2(value) / 2)
    return (math.isqrt(int((value / step**2).ceil()) - 1) + 1) * step


def _last_place(bits: float) -> fmpq:
    return fmpq(10) ** (math.floor(bits * math.log10(2)) + 1 - DIGITS)
