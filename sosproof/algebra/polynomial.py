"""Immutable sparse polynomials with rational coefficients."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce, wraps
from itertools import chain, groupby
from operator import mul
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from flint import fmpq

from sosproof.algebra import printing, terms
from sosproof.algebra.numbers import NUMBER_TYPES, long_decimal, rational
from sosproof.algebra.terms import Monomial, Terms
from sosproof.errors import InputError

if TYPE_CHECKING:
    from sosproof.algebra.relation import Relation

MAX_NAME = 200

T = TypeVar("T")


def _binary(method: Callable[[Polynomial, Polynomial], T]) -> Callable[[Polynomial, object], T]:
    """Let an operator take numbers, and leave arrays to NumPy."""

    @wraps(method)
    def operator(self: Polynomial, other: object) -> Any:
        if isinstance(other, Polynomial):
            return method(self, other)
        if isinstance(other, NUMBER_TYPES):
            return method(self, Polynomial.of(other))
        return NotImplemented

    return operator


def _comparison(symbol: str) -> Callable[[Polynomial, object], Relation]:
    @_binary
    def comparison(left: Polynomial, right: Polynomial) -> Relation:
        from sosproof.algebra.relation import compare

        return compare(left, symbol, right)

    return comparison


class Polynomial:
    """A polynomial over the rationals. Build one from `variables`, or with `polynomial`.

    `decimal` remembers a float such as 0.30000000000000004 that went into it, because a claim
    can be false through that rounding alone.
    """

    __slots__ = ("decimal", "terms")
    terms: Terms
    decimal: str

    def __init__(self, terms: Terms, decimal: str = "") -> None:
        nonzero = {monomial: c for monomial, c in terms.items() if c}
        object.__setattr__(self, "terms", MappingProxyType(nonzero))
        object.__setattr__(self, "decimal", decimal)

    @staticmethod
    def of(value: object) -> Polynomial:
        """A polynomial as it is, or a number as a constant."""
        if isinstance(value, Polynomial):
            return value
        exact = rational(value)
        return Polynomial({(): exact}, long_decimal(value, exact))

    @property
    def degree(self) -> int:
        """The total degree. That of zero is 0."""
        return terms.degree(self.terms)

    @property
    def variables(self) -> frozenset[str]:
        return terms.names(self.terms)

    @property
    def constant(self) -> fmpq:
        """The constant term."""
        return self.terms.get((), fmpq())

    def degree_without(self, parameters: frozenset[str]) -> int:
        if not parameters:
            return self.degree
        return max((sum(name not in parameters for name in m) for m in self.terms), default=0)

    def substitute(self, values: Mapping[str, object]) -> Polynomial:
        """Replace variables by polynomials or numbers, all at once."""
        used = {name: Polynomial.of(values[name]) for name in self.variables if name in values}
        if not used:
            return self
        decimals = (p.decimal for p in (self, *used.values()))
        expanded = terms.substitute(self.terms, {name: p.terms for name, p in used.items()})
        return Polynomial(expanded, next(filter(None, decimals), ""))

    def at(self, point: Mapping[str, fmpq]) -> fmpq:
        """The exact value at a point that gives every variable."""
        value = point.__getitem__
        return sum((reduce(mul, map(value, m), c) for m, c in self.terms.items()), fmpq())

    @property
    def content(self) -> fmpq:
        """The positive number that leaves coprime whole coefficients when divided out."""
        return reduce(fmpq.gcd, self.terms.values(), fmpq()) or fmpq(1)

    def same(self, other: Polynomial) -> bool:
        return self.terms == other.terms

    @_binary
    def __add__(self, other: Polynomial) -> Polynomial:
        return total((self, other))

    @_binary
    def __sub__(self, other: Polynomial) -> Polynomial:
        return total((self, -other))

    @_binary
    def __rsub__(self, other: Polynomial) -> Polynomial:
        return total((other, -self))

    @_binary
    def __mul__(self, other: Polynomial) -> Polynomial:
        return Polynomial(terms.multiply(self.terms, other.terms), self.decimal or other.decimal)

    @_binary
    def __truediv__(self, other: Polynomial) -> Polynomial:
        return self * other**-1

    @_binary
    def __rtruediv__(self, other: Polynomial) -> Polynomial:
        return other * self**-1

    @_binary
    def __pow__(self, other: Polynomial) -> Polynomial:
        if other.degree or other.constant.q != 1:
            raise InputError(f"an exponent must be a whole number, not {printing.brief(other)}")
        base, exponent = self.terms, int(other.constant.p)
        if exponent < 0:
            if self.degree:
                raise InputError(
                    f"cannot divide by {printing.brief(self)}: only by numbers. "
                    "Clear the denominator first, minding its sign"
                )
            if not base:
                raise InputError("division by zero")
            base = {(): 1 / self.constant}
        return Polynomial(terms.power(base, abs(exponent)), self.decimal)

    __radd__ = __add__
    __rmul__ = __mul__
    __ge__ = _comparison(">=")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __lt__ = _comparison("<")
    __eq__ = _comparison("=")  # type: ignore[assignment]

    def __neg__(self) -> Polynomial:
        return Polynomial({monomial: -c for monomial, c in self.terms.items()}, self.decimal)

    def __pos__(self) -> Polynomial:
        return self

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __hash__(self) -> int:
        # Hashing a rational is slow; a numerator tells scaled copies apart just as well.
        if not self.degree:
            return hash(self.constant)
        return hash(frozenset((monomial, int(c.p)) for monomial, c in self.terms.items()))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("polynomials are immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return Polynomial, (dict(self.terms), self.decimal)

    def __repr__(self) -> str:
        return printing.polynomial(self.terms)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        from sosproof.algebra.array import apply

        return apply(ufunc, method, inputs, options)


def powers(monomial: Monomial) -> list[tuple[str, int]]:
    """Each variable of a monomial, with its exponent."""
    return [(name, len(list(copies))) for name, copies in groupby(monomial)]


def collect(pairs: Iterable[tuple[Monomial, fmpq]], decimal: str = "") -> Polynomial:
    """Add up terms, whose monomials must be sorted."""
    result: dict[Monomial, fmpq] = {}
    for monomial, c in pairs:
        known = result.get(monomial)
        result[monomial] = c if known is None else known + c
    return Polynomial(result, decimal)


def total(summands: Iterable[object]) -> Polynomial:
    """Add in linear time; the built-in `sum` copies each partial sum."""
    decimals = [""]

    def pairs(summand: object) -> Iterable[tuple[Monomial, fmpq]]:
        polynomial = Polynomial.of(summand)
        decimals[0] = decimals[0] or polynomial.decimal
        return polynomial.terms.items()

    result = collect(chain.from_iterable(map(pairs, summands)))
    return Polynomial(result.terms, decimals[0]) if decimals[0] else result


def product(factors: Iterable[Polynomial]) -> Polynomial:
    return reduce(mul, list(factors) or [Polynomial.of(1)])


def checked_name(name: object) -> str:
    # Control characters could redraw a terminal, and backquotes delimit odd names in print.
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
        raise InputError(f"a name must be a string of 1 to {MAX_NAME} characters")
    if not name.isprintable() or "`" in name:
        raise InputError(f"the name {name!a} holds a backquote or an unprintable character")
    return name


def variable(name: str) -> Polynomial:
    return Polynomial({(checked_name(name),): fmpq(1)})


def variables(names: str | Iterable[str]) -> tuple[Polynomial, ...]:
    """Real variables, one per name: `x, y = variables("x y")`."""
    if isinstance(names, str):
        names = re.findall(r"(?:\[[^\]]*\]|[^\s,])+", names)
    return tuple(map(variable, names))
