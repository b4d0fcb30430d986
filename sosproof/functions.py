"""Functions of polynomials, for statements that are built in Python."""

from sosproof.core.algebra import Polynomial
from sosproof.core.syntax import PolynomialLike, polynomial
from sosproof.core.syntax.functions import applied


def sqrt(value: PolynomialLike) -> Polynomial:
    """The square root. For another root, write `x ** Fraction(1, 3)`."""
    return applied("sqrt", polynomial(value))


def sin(angle: PolynomialLike) -> Polynomial:
    """The sine of a whole combination of variables, such as `2*x - y`."""
    return applied("sin", polynomial(angle))


def cos(angle: PolynomialLike) -> Polynomial:
    """The cosine of a whole combination of variables."""
    return applied("cos", polynomial(angle))


def least(first: PolynomialLike, *others: PolynomialLike) -> Polynomial:
    """The least of some values at each point, as `min` is in text."""
    return applied("min", *map(polynomial, (first, *others)))


def greatest(first: PolynomialLike, *others: PolynomialLike) -> Polynomial:
    """The greatest of some values at each point, as `max` is in text."""
    return applied("max", *map(polynomial, (first, *others)))
