"""An audit as a table, for the terminal and for notebooks."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from math import floor, isfinite, log10

from sosproof.display.text import aligned
from sosproof.estimators.auditing.api import Audit

HEAD = ("column", "coefficient", "proved", "attained", "sign survives", "sign flips")
LEGEND = (
    "proved: no way of dropping those rows leaves the interval",
    "attained: the furthest values that were found",
    "sign survives: it is proved that no loss of so many rows changes the sign",
    "sign flips: the fewest rows that were found to change it",
)
PLACES = 3  # past the first digit of an interval's width


def text(audit: Audit) -> str:
    return "\n".join(
        [*aligned([HEAD, *rows(audit)]), "", audit.reason, *(f"  {x}" for x in LEGEND)]
    )


def rows(audit: Audit) -> Iterator[tuple[str, ...]]:
    for j in audit.audited:
        (low, high), (least, most) = audit.intervals[j], audit.attained[j]
        value, flipping = audit.coefficients[j], audit.flipping[j]
        width = most - least
        proved = f"[{_shown(low, width, ROUND_FLOOR)}, {_shown(high, width, ROUND_CEILING)}]"
        yield (
            audit.names[j],
            _shown(value, width),
            proved if isfinite(low) or isfinite(high) else "nothing",
            f"[{_shown(least, width)}, {_shown(most, width)}]",
            f"{audit.safe[j]:,}" if audit.safe[j] else "-",
            "-" if flipping is None else f"{len(flipping):,}",
        )


def _shown(value: float, width: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """With the digits that tell the ends of an interval apart."""
    digits = 6
    if value and width and isfinite(value) and isfinite(width):
        digits = min(17, max(2, 1 + PLACES + floor(log10(abs(value))) - floor(log10(width))))
    near = Context(digits, rounding).plus(Decimal(value))
    return f"{near:f}" if 1e-5 < abs(value) < 1e10 else f"{near.normalize():g}"
