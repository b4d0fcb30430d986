"""The greatest value of a polynomial on an interval. It is an estimate, for `decide` to prove."""

from flint import fmpq, fmpq_poly

from sosproof.core.algebra.numbers import short_decimal
from sosproof.exact.univariate.roots import Roots

BITS = 128
SLACK = fmpq(1, 10**9)


def upper_bound(f: fmpq_poly, low: fmpq, high: fmpq) -> fmpq:
    """The maximum itself if it is at an end, and otherwise a short decimal just above it."""
    at_ends = max(f(low), f(high))
    roots = Roots.of(f.derivative()).to(BITS) if f.degree() > 1 else []
    places = (z.real.mid().fmpq() for z in roots if z.imag.mid().is_zero())
    values = (f(x) for x in places if low < x < high)
    inside = max(values, default=None)
    if inside is None or inside + abs(inside) * SLACK <= at_ends:
        return fmpq(at_ends)
    return rounded_up(inside, SLACK)


def rounded_up(value: fmpq, slack: fmpq) -> fmpq:
    """A short decimal above the value, by between one and three times this share of it."""
    room = abs(value) * slack
    return short_decimal(value + room, value + 3 * room) if room else value
