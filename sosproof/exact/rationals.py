"""Tells which rational number a float stands for."""

from flint import fmpq

from sosproof.core.algebra.numbers import binary, simplest

# Small denominators make readable proofs, and often land exactly on the face of a tight claim.
DENOMINATORS = (1, 2, 4, 6, 12, 60, 120, 1_000)


def denominators(digits: int) -> list[int]:
    """Grids to round to, from whole numbers down to this many decimal places."""
    return [*DENOMINATORS, *(10**k for k in range(4, digits + 1))]


def simple_fraction(value: fmpq, error: fmpq, chance: float) -> fmpq | None:
    """The simplest fraction within the error, unless it may be there by mere chance.

    Any number lies within 1/q² of a fraction with the denominator q. So q²·error is about the
    chance that a number with no such meaning would have given a fraction this simple.
    """
    guess = simplest(value - error, value + error)
    return guess if guess.q**2 * error < binary(chance) else None
