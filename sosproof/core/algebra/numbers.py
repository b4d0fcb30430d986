"""The exact meaning of every kind of number that people pass in."""

import math
import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any

from flint import fmpq, fmpz

from sosproof.errors import InputError, TooLarge

MAX_DECIMAL_EXPONENT = 10_000
MAX_FLOAT_DENOMINATOR = 10_000
DOUBLE_BYTES = 8

NUMBER_TYPES = (int, float, fmpq, fmpz, Decimal, numbers.Real)
EXACT_TYPES = (int, fmpq, Decimal, numbers.Rational)


def rational(value: object) -> fmpq:
    """Convert a number exactly.

    A float that is the nearest double to a fraction with a denominator up to 10,000 means that
    fraction. Any other float means the decimal that `repr` shows. A float of another width, such
    as NumPy's float32, is read at its own precision.
    """
    if isinstance(value, fmpq):
        return value
    if isinstance(value, (int, fmpz)):
        return fmpq(value)
    if isinstance(value, float):  # early, for tables: asking the abstract classes is slow
        return _from_double(float(value))
    if isinstance(value, numbers.Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal) and value.is_finite():
        return decimal(str(value))
    if not isinstance(value, numbers.Real | Decimal):
        raise InputError(f"expected a real number, not {type(value).__name__}")
    is_narrow = getattr(value, "itemsize", DOUBLE_BYTES) < DOUBLE_BYTES
    if isinstance(value, Decimal) or value != value or value in (math.inf, -math.inf):
        return _from_double(float(value))  # which refuses it
    if float(value) == value and not is_narrow:
        return _from_double(float(value))
    return _from_other_float(value)


def _from_other_float(value: Any) -> fmpq:
    """The decimal that a float prints as, or a much shorter fraction that rounds to it.

    With few digits, nearly every float is the nearest to some fraction with a small denominator.
    """
    exact = decimal(digits := str(value))
    simple = fraction(exact).limit_denominator(min(10 ** (len(digits) // 3), MAX_FLOAT_DENOMINATOR))
    p, q = simple.as_integer_ratio()
    is_short = q > 1 and len(str(simple)) + 2 < len(digits)
    return fmpq(p, q) if is_short and type(value)(p) / q == value else exact


def _from_double(double: float) -> fmpq:
    if not math.isfinite(double):
        raise InputError(
            f"numbers must be finite, but one is {'NaN' if double != double else double}"
        )
    simple = _simple_fraction(double)
    return decimal(repr(double)) if simple is None else simple


def long_decimal(value: object, exact: fmpq) -> str:
    """The digits of a float with more than 12 of them, such as 0.30000000000000004; or else ''."""
    if isinstance(value, EXACT_TYPES) or exact.q <= MAX_FLOAT_DENOMINATOR:
        return ""
    double = float(exact)
    return "" if float(f"{double:.12g}") == double else repr(double)


def decimal(text: str) -> fmpq:
    """Read digits such as `12`, `-0.1` or `2.5e-3`."""
    if text.isdigit():
        return fmpq(fmpz(text))
    mantissa, _, exponent = text.lower().partition("e")
    whole, _, places = mantissa.partition(".")
    if exponent and abs(fmpz(exponent.lstrip("+"))) > MAX_DECIMAL_EXPONENT:
        raise TooLarge(f"a decimal exponent is past the limit of {MAX_DECIMAL_EXPONENT:,}")
    return fmpz(whole + places) * fmpq(10) ** (int(exponent or 0) - len(places))


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def _simple_fraction(double: float) -> fmpq | None:
    """The first convergent of the continued fraction that rounds to `double`, if it is small."""
    if abs(double) >= 2**53:  # many integers round to it, and `repr` shows the simplest
        return None
    a, b = double.as_integer_ratio()
    p, q, last_p, last_q = 1, 0, 0, 1
    while True:
        whole, rest = divmod(a, b)
        a, b = b, rest
        p, q, last_p, last_q = whole * p + last_p, whole * q + last_q, p, q
        if q > MAX_FLOAT_DENOMINATOR:
            return None
        if p / q == double:
            return fmpq(p, q)


def simplest(low: fmpq, high: fmpq) -> fmpq:
    """The fraction with the least denominator in [low, high]."""
    if low <= 0 <= high:
        return fmpq()
    if high < 0:
        return -simplest(-high, -low)
    p, q, last_p, last_q = fmpz(1), fmpz(0), fmpz(0), fmpz(1)
    while (whole := low.ceil()) > high:
        whole -= 1
        low, high = 1 / (high - whole), 1 / (low - whole)
        p, q, last_p, last_q = whole * p + last_p, whole * q + last_q, p, q
    return fmpq(whole * p + last_p, whole * q + last_q)


def binary(double: float) -> fmpq:
    """The exact value of a float, for one that a computation gave."""
    return fmpq(*float(double).as_integer_ratio())


def near(double: float, tolerance: float) -> fmpq:
    """The simplest fraction within a tolerance of a float."""
    return simplest(binary(double - tolerance), binary(double + tolerance))


def log2(value: fmpq) -> float:
    """log₂|value|, even far outside the range of floats."""
    return math.log2(abs(int(value.p))) - math.log2(int(value.q))


def power_of_two(value: fmpq) -> fmpq:
    """The power of two nearest to |value|, on a logarithmic scale."""
    return fmpq(2) ** round(log2(value))


def approximate(value: fmpq) -> float:
    """The nearest float, or an infinity."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def short_decimal(low: fmpq, high: fmpq) -> fmpq:
    """A number in the interval with few digits."""
    step = fmpq(10) ** math.floor(log2(high - low) * math.log10(2))
    return (high / step).floor() * step
