"""A limit on the work and memory that an input may ask for, in proportion to its size.

Exact arithmetic is charged to the active budget, if there is one. Costs are counted and not timed,
so an input gets the same verdict on every machine. A unit is about 10 ns, or a byte or two kept.
"""

from collections.abc import Iterable
from contextvars import ContextVar
from math import isqrt

from sosproof.errors import TooLarge

FOR_ANY_INPUT = 100_000_000
TERM, FACTOR = 100, 4  # what it costs to make a term, and each factor of its monomial


class Budget:
    """In a `with` block, limits this thread's arithmetic. Past it, `TooLarge` gives `complaint`.

    The `shares` add to what any input gets. They are drawn only when needed, so that an honest
    input is never measured whole. Inside another budget's block, that one pays.
    """

    def __init__(self, complaint: str, shares: Iterable[int]) -> None:
        self.complaint, self.shares, self.left = complaint, iter(shares), FOR_ANY_INPUT

    def __enter__(self) -> None:
        self.token = _active.set(active() or self)

    def __exit__(self, *_: object) -> None:
        _active.reset(self.token)

    def spend(self, units: int) -> None:
        self.left -= units
        while self.left < 0:
            if (share := next(self.shares, None)) is None:
                raise TooLarge(self.complaint)
            self.left += share


_active: ContextVar[Budget | None] = ContextVar("budget", default=None)
active = _active.get


def spend(units: int) -> None:
    if budget := active():
        budget.spend(units)


def arithmetic(bits: int, other: int) -> int:
    """The cost of a sum or product of two fractions of these heights. Most of it is a gcd."""
    if bits < other:
        bits, other = other, bits
    return 10 * (bits // 64) * isqrt(other // 64 + 1)


def matrix_product(rows: int, inner: int, columns: int, bits: int) -> int:
    """The cost in flint, for whole entries of at most so many bits."""
    entry = 10 + arithmetic(bits, bits)
    return (rows * inner + inner * columns + rows * columns + rows * inner * columns // 60) * entry
