"""The least cost at which a program is feasible, when it is so at every cost somewhat above."""

from collections.abc import Callable
from math import inf

from flint import fmpq

LEAST = fmpq(16) ** -6
MAGNITUDES = [LEAST * 16**k for k in range(14)]
RUNGS = [*(-m for m in reversed(MAGNITUDES)), fmpq(), *MAGNITUDES]
PRECISION, WORTHWHILE = fmpq(1, 10**7), fmpq(1, 10**4)


def bisect(
    holds: Callable[[fmpq], bool], first: fmpq, ends: list[fmpq], best: fmpq | None
) -> float | None:
    """From the rung `first`, or else from the `ends` that constraints set.

    None if no cost holds, or none well below the `best` so far.
    """
    if best is None:
        starts = [*(r for r in RUNGS if r >= first), *(r for r in reversed(RUNGS) if r < first)]
        starts[1:1] = sorted(ends, reverse=True)
    else:
        starts = [best - max(WORTHWHILE * abs(best), LEAST)]
    if (high := next(filter(holds, starts), None)) is None:
        return None
    for low in [rung for rung in reversed(RUNGS) if rung < high]:
        if not holds(low):
            break
        high = low
    else:
        return -inf
    while high - low > PRECISION * max(abs(high), LEAST):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return float(high)
