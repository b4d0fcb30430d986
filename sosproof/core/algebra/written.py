"""The even powers that a polynomial was written with, before they were expanded.

They are only a hint for the search. No rule of the kernel reads them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from flint import fmpq

from sosproof.core.algebra.terms import ONE, Terms


class Power(NamedTuple):
    base: Terms
    exponent: int


class Written(NamedTuple):
    """The weight times the sum of the parts. It is a tree, so that adding takes constant time."""

    weight: fmpq
    parts: tuple[Written | Power, ...]

    def powers(self) -> Iterator[tuple[fmpq, Power]]:
        """Each with its weight. A part that is met again is left out, or they might never end."""
        stack: list[tuple[fmpq, Written | Power]] = [(ONE, self)]
        seen = set()
        while stack:
            weight, part = stack.pop()
            if isinstance(part, Power):
                yield weight, part
            elif id(part) not in seen or isinstance(part.parts[0], Power):
                seen.add(id(part))
                stack += ((weight * part.weight, each) for each in reversed(part.parts))

    def __reduce__(self) -> tuple[Any, ...]:
        # A flat list, since a deep tree would overflow the stack.
        flat = [(w, dict(power.base), power.exponent) for w, power in self.powers()]
        return _listed, (flat,)


def even_power(base: Terms, exponent: int, weight: fmpq = ONE) -> Written | None:
    """The power of a single term is as plain after expanding."""
    is_worth = len(base) > 1 and exponent and not exponent % 2
    return Written(weight, (Power(base, exponent),)) if is_worth else None


def added(*summands: Written | None) -> Written | None:
    parts = tuple(filter(None, summands))
    return Written(ONE, parts) if parts[1:] else parts[0] if parts else None


def scaled(written: Written | None, weight: fmpq) -> Written | None:
    return written and Written(weight, (written,))


def _listed(powers: list[tuple[fmpq, Terms, int]]) -> Written | None:
    return added(*(even_power(base, exponent, weight) for weight, base, exponent in powers))
