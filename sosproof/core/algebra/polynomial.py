"""Immutable sparse polynomials with rational coefficients."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce, wraps
from operator import mul
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, SupportsFloat, TypeVar

from flint import fmpq

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import printing, terms
from sosproof.core.algebra.numbers import NUMBER_TYPES, long_decimal, power_of_two, rational
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.algebra.terms import Monomial, Terms, copy
from sosproof.core.algebra.terms import powers as powers
from sosproof.core.algebra.written import Written, added, even_power, scaled
from sosproof.errors import InputError

if TYPE_CHECKING:
    from sosproof.core.algebra.relation import Relation

MAX_NAME = 200
NOTHING = frozenset[str]()
SUMS = frozenset({"`"})  # among the sources of a polynomial that may have indexed symbols
LIKE_SYMBOL = frozenset("(/ ")  # the name of every symbol holds one of these
LONG_SUM = 32  # terms, past which copying them costs more than putting an addition off

T = TypeVar("T")

_set = object.__setattr__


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
        from sosproof.core.algebra.relation import compare

        return compare(left, symbol, right)

    return comparison


class _Pending(NamedTuple):
    """A sum that is not yet added up: a linked list of summands, which partial sums share."""

    terms: Terms
    earlier: _Pending | None
    room: int  # how many more terms the list may take before it is added up


class Polynomial(NotebookDisplay):
    """A polynomial over the rationals. Build one from `variables`, or with `polynomial`.

    Some of its variables may stand for a quotient, a root or the like; see `symbols`.
    Others may be indexed symbols or their sums; see `sums`.
    """

    # What went into it, and matters even if it has cancelled: each symbol, since 1/x − 1/x is not
    # defined at 0, and each float such as 0.30000000000000004, which alone can make a claim false.
    # Also, in backquotes, each variable that is named like a symbol and could cancel against it.
    sources: frozenset[str] = NOTHING
    written: Written | None = None
    _pending: _Pending | None = None

    def __init__(self, terms: Terms, sources: frozenset[str] = NOTHING) -> None:
        _adopt(copy(terms), sources, self)

    @cached_property
    def terms(self) -> Terms:
        """The nonzero coefficients. This code runs only for a pending sum; others set the field."""
        link, tables = self._pending, []
        while link:
            tables.append(link.terms)
            link = link.earlier
        if tables:  # it is empty if another thread has just added them up
            _adopt(terms.add(*reversed(tables)), NOTHING, self)
            _set(self, "_pending", None)
        return self.terms

    @staticmethod
    def of(value: object) -> Polynomial:
        """A polynomial as it is, or a number as a constant."""
        if isinstance(value, Polynomial):
            return value
        exact = rational(value)
        decimal = long_decimal(value, exact)
        return _adopt({(): exact}, frozenset([decimal]) if decimal else NOTHING)

    @staticmethod
    def monomial(factors: Monomial) -> Polynomial:
        """The product of these variables, whose names must be sorted."""
        return _adopt({factors: terms.ONE})

    @property
    def degree(self) -> int:
        """The total degree. It is 0 just for a number, so a size or a δ alone counts as 1."""
        if self.sources and self.sources >= SUMS and self.variables:
            return max(1, self.degree_without(NOTHING))
        return terms.degree(self.terms)

    @property
    def variables(self) -> frozenset[str]:
        return terms.names(self.terms)

    @property
    def symbols(self) -> list[Symbol]:
        """All that went into it, each after those in its own argument."""
        found = [source for source in self.sources if isinstance(source, Symbol)]
        if twin := next((symbol for symbol in found if f"`{symbol}`" in self.sources), None):
            raise InputError(f"`{twin}` is both a formula and the name of a variable; rename that")
        return sorted(found, key=lambda symbol: (symbol.depth, symbol))

    @property
    def constant(self) -> fmpq:
        """The constant term."""
        return self.terms.get((), fmpq())

    @property
    def lead(self) -> fmpq:
        """The coefficient of the last monomial in alphabetical order. That of zero is 1."""
        return self.terms[max(self.terms)] if self.terms else fmpq(1)

    @property
    def is_indexed(self) -> bool:
        return Component in map(type, self.variables)

    @property
    def free_indices(self) -> frozenset[Index]:
        return operations.free_indices(self.terms)

    def normal(self) -> Polynomial:
        """Products of indexed terms need this if they were not made by `*`."""
        return self.renamed({}) if self.is_indexed else self

    def renamed(self, new: Mapping[Index, Index]) -> Polynomial:
        """With other names for some free indices, all at once."""
        return _adopt(operations.normal(self.terms, new), self.sources | SUMS)

    def degree_without(self, parameters: frozenset[str]) -> int:
        if self.is_indexed:
            return max((operations.degree(m, parameters) for m in self.normal().terms), default=0)
        if not parameters:
            return terms.degree(self.terms)
        return max((sum(name not in parameters for name in m) for m in self.terms), default=0)

    def substitute(self, values: Mapping[str, object]) -> Polynomial:
        """Replace variables by polynomials or numbers, all at once."""
        if self.sources and self.sources >= SUMS:
            return self.instance({x: Polynomial.of(value) for x, value in values.items()})
        self._require_outside(values)
        used = {name: Polynomial.of(values[name]) for name in self.variables if name in values}
        if not used:
            return self
        expanded = terms.substitute(self.terms, {name: p.terms for name, p in used.items()})
        return _normal(expanded, self.sources.union(*(p.sources for p in used.values())))

    def instance(self, values: Mapping[str, Polynomial]) -> Polynomial:
        """As `substitute`, where a key may also be an atom such as x[i], to replace its symbol."""
        self._require_outside(values)
        expanded = operations.substitute(self.terms, {x: p.terms for x, p in values.items()})
        return _adopt(expanded, self.sources.union(SUMS, *(p.sources for p in values.values())))

    def derivative(self, name: str) -> Polynomial:
        self._require_outside([name])
        places = ((m, m.index(name), c) for m, c in self.terms.items() if name in m)
        return _adopt({m[:i] + m[i + 1 :]: c * m.count(name) for m, i, c in places}, self.sources)

    def _require_outside(self, names: Iterable[str]) -> None:
        """To a polynomial, a symbol is a variable of its own. Its argument would be overlooked."""
        for symbol in self.symbols if self.sources else ():
            if inside := symbol.argument.variables.intersection(names):
                raise InputError(
                    f"{min(inside)} occurs inside {symbol.text}, which is no polynomial"
                )

    def at(self, point: Mapping[str, fmpq]) -> fmpq:
        """The exact value at a point that gives every variable."""
        return terms.evaluate(self.terms, point)

    @property
    def content(self) -> fmpq:
        """The positive number that leaves coprime whole coefficients when divided out."""
        return reduce(fmpq.gcd, self.terms.values(), fmpq()) or fmpq(1)

    def same(self, other: Polynomial) -> bool:
        if self is not other and len(self.terms) == len(other.terms):
            terms.charge_read(self.terms)
        return self is other or self.terms == other.terms

    @_binary
    def __add__(self, other: Polynomial) -> Polynomial:
        # Python's `sum` and `+=` would take quadratic time if each partial sum were written out.
        sources, last = self._joined(other), self._pending
        written = added(self.written, other.written) if other.written else self.written
        if last is None or last.room <= 0:
            if len(self.terms) < LONG_SUM:
                return _noted(_adopt(terms.add(self.terms, other.terms), sources), written)
            last = _Pending(self.terms, None, len(self.terms))
        result = object.__new__(Polynomial)
        _set(result, "_pending", _Pending(other.terms, last, last.room - len(other.terms) - 1))
        if sources:
            _set(result, "sources", sources)
        return _noted(result, written)

    def _joined(self, other: Polynomial) -> frozenset[str]:
        return self.sources | other.sources if other.sources else self.sources

    @_binary
    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    @_binary
    def __rsub__(self, other: Polynomial) -> Polynomial:
        return other + -self

    def __mul__(self, other: object) -> Polynomial:
        if isinstance(other, Polynomial):
            result = _normal(terms.multiply(self.terms, other.terms), self._joined(other))
            if self is other:
                return _noted(result, even_power(self.terms, 2))
            p, factor = (self, other) if self.written else (other, self)
            is_scaled = p.written and factor.terms.keys() == {()}
            return _noted(result, scaled(p.written, factor.constant)) if is_scaled else result
        if type(other) is int and len(self.terms) == 1:  # as when a formula is built term by term
            if other == 1:
                return self
            return _adopt({m: c * other for m, c in self.terms.items()}, self.sources)
        return self * Polynomial.of(other) if isinstance(other, NUMBER_TYPES) else NotImplemented

    @_binary
    def __truediv__(self, other: Polynomial) -> Polynomial:
        if other.terms.keys() == {()}:  # the usual case, which needs no symbol
            return self * _adopt({(): 1 / other.constant}, other.sources)
        return self * other**-1

    @_binary
    def __rtruediv__(self, other: Polynomial) -> Polynomial:
        return other * self**-1

    def __pow__(self, other: object) -> Polynomial:
        if not isinstance(other, OPERANDS):
            return NotImplemented
        if type(other) is int and other >= 0:
            if other == 1:
                return self
            result = _normal(terms.power(self.terms, other), self.sources)
            return _noted(result, even_power(self.terms, other))
        from sosproof.core.algebra.symbols import power

        return power(self, Polynomial.of(other))

    def __rpow__(self, other: object) -> Polynomial:
        return Polynomial.of(other) ** self

    __radd__ = __add__
    __rmul__ = __mul__
    __ge__ = _comparison(">=")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __lt__ = _comparison("<")
    __eq__ = _comparison("=")  # type: ignore[assignment]

    def __neg__(self) -> Polynomial:
        terms.charge_read(self.terms)
        result = _adopt({monomial: -c for monomial, c in self.terms.items()}, self.sources)
        return _noted(result, scaled(self.written, fmpq(-1))) if self.written else result

    def __abs__(self) -> Polynomial:
        from sosproof.core.algebra.symbols import absolute

        return absolute(self)

    def __pos__(self) -> Polynomial:
        return self

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __hash__(self) -> int:
        terms.charge_read(self.terms)
        # Hashing a rational is slow; a numerator tells scaled copies apart just as well.
        if not any(self.terms):
            return hash(self.constant)
        return hash(frozenset((monomial, int(c.p)) for monomial, c in self.terms.items()))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("polynomials are immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("polynomials are immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        if self.written:
            return _noted, (Polynomial(self.terms, self.sources), self.written)
        return _adopt, (copy(self.terms), self.sources)

    def __repr__(self) -> str:
        return self._outline(None)

    def _outline(self, ends: int | None) -> str:
        if self.is_indexed:
            from sosproof.core.algebra.sums.printing import polynomial

            return polynomial(self)
        return printing.polynomial(self.terms, ends)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        from sosproof.core.algebra.array import apply

        return apply(ufunc, method, inputs, options)


class Symbol(printing.Written):
    """The name of a variable that stands for `function` of an `argument`. See `symbols`."""

    function: str
    argument: Polynomial
    order: int  # of a root
    negated: bool  # whether a divisor was written with the opposite sign
    depth: int  # how deeply symbols nest in it


OPERANDS = (Polynomial, *NUMBER_TYPES)


def _adopt(
    table: dict[Monomial, fmpq], sources: frozenset[str] = NOTHING, blank: Polynomial | None = None
) -> Polynomial:
    """Make a polynomial without copying the table. The caller must not use the table again."""
    result = object.__new__(Polynomial) if blank is None else blank
    if not all(table.values()):
        table = {monomial: c for monomial, c in table.items() if c}
    _set(result, "terms", MappingProxyType(table))
    if sources:
        _set(result, "sources", sources)
    return result


def _noted(fresh: Polynomial, written: Written | None) -> Polynomial:
    if written:
        _set(fresh, "written", written)
    return fresh


def _normal(table: dict[Monomial, fmpq], sources: frozenset[str]) -> Polynomial:
    return _adopt(operations.normal(table) if sources and sources >= SUMS else table, sources)


def collect(
    pairs: Iterable[tuple[Monomial, fmpq]],
    sources: frozenset[str] = NOTHING,
    written: Sequence[Written] = (),
) -> Polynomial:
    """Add up terms, whose monomials must be sorted."""
    result = _adopt(terms.include({}, pairs), sources)
    return _noted(result, added(*written)) if written else result


def total(summands: Iterable[Polynomial | SupportsFloat]) -> Polynomial:
    """Add polynomials and numbers. Unlike `sum`, it gives a polynomial even if there is none.

    Parameters
    ----------
    summands : iterable of polynomials and numbers
    """
    result: dict[Monomial, fmpq] = {}
    sources: set[str] = set()
    written = []
    for summand in map(Polynomial.of, summands):
        result = terms.include(result, summand.terms.items()) if result else copy(summand.terms)
        sources |= summand.sources
        if summand.written:
            written.append(summand.written)
    return _noted(_adopt(result, frozenset(sources)), added(*written))


def sum_of_squares(squares: Iterable[tuple[fmpq, Polynomial]]) -> Polynomial:
    """Σ weight·p², from the pairs (weight, p)."""
    result: dict[Monomial, fmpq] = {}
    for weight, p in squares:
        terms.add_square(result, weight, p.terms)
    return _adopt(result)


def product(factors: Iterable[Polynomial]) -> Polynomial:
    return reduce(mul, list(factors) or [Polynomial.of(1)])


def magnitude(polynomials: Iterable[Polynomial]) -> fmpq:
    """A power of two near the largest coefficient."""
    largest = max((abs(c) for p in polynomials for c in p.terms.values()), default=fmpq(1))
    return power_of_two(largest)


def checked_name(name: object) -> str:
    # Control characters could redraw a terminal, and backquotes delimit odd names in print.
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
        raise InputError(f"a name must be a string of 1 to {MAX_NAME} characters")
    if not name.isprintable() or "`" in name:
        raise InputError(f"the name {name!a} holds a backquote or an unprintable character")
    return name


@dataclass(frozen=True)
class Variable:
    """The parts of a variable's name. Polynomials and files hold the name itself."""

    stem: str
    index: tuple[str, ...] = ()

    @staticmethod
    def named(name: str) -> Variable:
        stem, bracket, rest = name.partition("[")
        return Variable(stem, tuple(rest.removesuffix("]").split(",")) if bracket else ())

    @property
    def name(self) -> str:
        return f"{self.stem}[{','.join(self.index)}]" if self.index else self.stem


def variable(name: str) -> Polynomial:
    if isinstance(name, Component):
        return Polynomial({(name,): fmpq(1)}, SUMS)
    is_plain = LIKE_SYMBOL.isdisjoint(checked_name(name)) or isinstance(name, Symbol)
    return Polynomial({(name,): fmpq(1)}, NOTHING if is_plain else frozenset([f"`{name}`"]))


def indexed(name: str, size: int) -> list[Polynomial]:
    """The variables `name[0]`, `name[1]`, ... in a plain list, which needs no NumPy."""
    return [variable(f"{name}[{i}]") for i in range(size)]


def variables(names: str | Iterable[str]) -> tuple[Polynomial, ...]:
    """Real variables, one per name: `x, y = variables("x y")`.

    Parameters
    ----------
    names : str or list of str
        In one string, they are separated by spaces or commas.
    """
    return tuple(map(variable, split_names(names) if isinstance(names, str) else names))


def split_names(text: str) -> list[str]:
    """Split at spaces and commas, except inside the brackets of an index."""
    return re.findall(r"(?:\[[^\]]*\]|[^\s,])+", text)
