"""The least cost at which a program is feasible, when it is so at every cost somewhat above."""

from collections.abc import Callable
from math import inf

from flint import fmpq

from sosproof.core.algebra.numbers import log2

# Powers of 16: every one near 1, and then ever wider apart, out to the range of floats.
EXPONENTS = sorted({*range(9), *(round(8 * 1.25**k) for k in range(16))})
MAGNITUDES = sorted({fmpq(16) ** (sign * k) for k in EXPONENTS for sign in (1, -1)})
RUNGS = [*(-m for m in reversed(MAGNITUDES)), fmpq(), *MAGNITUDES]
ORDINARY = fmpq(16) ** -6  # between ±this, a solver can hardly tell a cost from 0
PRECISION, WORTHWHILE = fmpq(1, 10**7), fmpq(1, 10**4)


def bisect(
    holds: Callable[[fmpq], bool], first: fmpq, ends: list[fmpq], best: fmpq | None
) -> float | None:
    """From the rung `first`, or else from the `ends` that constraints set.

    None if no cost holds, or none well below the `best` so far.
    """
    if best is None:
        starts = sorted(
            RUNGS, key=lambda r: (abs(log2(r)) > 32 if r else False, r < first, abs(r - first))
        )
        starts[1:1] = sorted(ends, reverse=True)
    else:
        starts = [best - (WORTHWHILE * abs(best) or ORDINARY)]
    if (high := next(filter(holds, starts), None)) is None:
        return None
    below = [rung for rung in reversed(RUNGS) if rung < high]
    for low in (rung for rung in below if not 0 < abs(rung) < ORDINARY):
        if not holds(low):
            break
        high = low
    else:
        return -inf
    # Between the rungs that were passed over, and then by halving the ratio or the difference.
    between = [rung for rung in reversed(below) if low < rung < high]
    while between:
        if holds(middle := between[k := len(between) // 2]):
            high, between = middle, between[:k]
        else:
            low, between = middle, between[k + 1 :]
    while low and high and high - low > PRECISION * abs(high):
        middle = (low + high) / 2
        if abs(log2(low / high)) > 2:
            middle = low * fmpq(2) ** round(log2(high / low) / 2)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return float(high) if low else 0.0
