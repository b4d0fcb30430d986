"""The least cost at which a program is feasible, when it is so at every cost somewhat above."""

from collections.abc import Callable
from math import inf

from flint import fmpq

# Where to look for a first value of the unknown, which is a level or a rate more often than not.
MAGNITUDES = [fmpq(16) ** k for k in range(-6, 8)]
LADDER = [*(-m for m in reversed(MAGNITUDES)), fmpq(), *MAGNITUDES]
PRECISION, WORTHWHILE = fmpq(1, 10**7), fmpq(1, 10**4)


def bisect(
    holds: Callable[[fmpq], bool], offset: fmpq, slope: fmpq, start: fmpq | None
) -> float | None:
    """The cost is offset + slope·unknown. None if no cost holds, or none well below `start`."""
    rungs = sorted(offset + slope * value for value in LADDER)
    if start is None:
        first = rungs.index(offset + slope)
        high = next(filter(holds, [*rungs[first:], *reversed(rungs[:first])]), None)
    else:
        high = start - WORTHWHILE * (abs(start - offset) or abs(slope))
        high = high if holds(high) else None
    if high is None:
        return None
    for low in [rung for rung in reversed(rungs) if rung < high]:
        if not holds(low):
            break
        high = low
    else:
        return -inf
    while high - low > PRECISION * max(abs(high - offset), abs(slope) * MAGNITUDES[0]):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return float(high)
