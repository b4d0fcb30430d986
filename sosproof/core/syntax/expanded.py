"""A short cut through expanded sums such as `3*x^2*y - 1/2*z + ...`, the bulk of long input.

It reads whole terms, not tokens, and leaves to the parser all from the first term that is not
plain. The patterns are narrow enough that no term can pass a limit or be ambiguous.
"""

import re

from flint import fmpq

from sosproof.core.algebra import Monomial
from sosproof.core.algebra.numbers import decimal
from sosproof.core.algebra.terms import ONE

TERM = re.compile(r"\s*+([-+]?)([\w\s.*/^\[\],]{1,150}+)(?=[-+])", re.ASCII)
NAME = r"[A-Za-z]\w*(?:\[\d+(?:,\d+)*\])?"
FACTOR = re.compile(
    rf"\s*(?:(\d+(?:\.\d+)?)|/\s*([1-9]\d*)|({NAME})(?:\^([1-9]|1\d))?)\s*", re.ASCII
)
RESERVED = frozenset({"and", "or", "not", "implies", "nan", "inf", "infinity"})


def leading_terms(text: str) -> tuple[list[tuple[Monomial, fmpq]], int]:
    """The plain terms that the text starts with, and the place of the sign that follows them."""
    terms: list[tuple[Monomial, fmpq]] = []
    factors: dict[str, fmpq | Monomial | None] = {}
    place = 0
    while match := TERM.match(text, place):
        sign, body = match.groups()
        names: list[str] = []
        coefficient = ONE
        for piece in body.replace("**", "^").replace("/", "*/").split("*"):
            if (factor := factors.get(piece)) is None:
                factor = factors[piece] = _factor(piece)
            if isinstance(factor, tuple):
                names += factor
            elif factor is None:
                return terms, place
            else:
                coefficient *= factor
        names.sort()
        terms.append((tuple(names), -coefficient if sign == "-" else coefficient))
        place = match.end()
    return terms, place


def _factor(piece: str) -> fmpq | Monomial | None:
    if not (match := FACTOR.fullmatch(piece)):
        return None
    number, divisor, name, exponent = match.groups()
    if not name:
        return decimal(number) if number else 1 / decimal(divisor)
    return None if name.lower() in RESERVED else (name,) * int(exponent or 1)
