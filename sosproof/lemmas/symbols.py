"""Parameters, and the symbols that their names define: `sqrt(2)` and `1/psi`.

A defined symbol is a parameter like any other to the kernel, and its definition is a hypothesis.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import prod
from typing import Any

from flint import arb, ctx, fmpq, fmpz

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, product, variables_of
from sosproof.core.algebra.division import divide
from sosproof.core.algebra.numbers import NUMBER_TYPES
from sosproof.core.algebra.polynomial import variable
from sosproof.core.algebra.printing import PLAIN_NAME, brief
from sosproof.core.syntax import PolynomialLike, Reader, lowering, polynomial
from sosproof.errors import InputError, TooLarge

MAX_RADICAND_BITS = 100  # it has to be factored

ROOT_NAME = re.compile(r"sqrt\(([1-9][0-9]*)\)")


def _keeping_parameters(operator: Callable[..., Any]) -> Callable[..., Any]:
    """Arithmetic among parameters and numbers gives a parameter."""

    def method(self: Parameter, *other: object) -> Any:
        result = operator(self, *other)
        if not all(isinstance(x, (Parameter, *NUMBER_TYPES)) for x in other):
            return result
        return Parameter(result, [h for x in (self, *other) for h in hypotheses_of(x)])

    return method


class Parameter(Polynomial):
    """A polynomial in parameters, with their sign hypotheses. One may divide by it."""

    __slots__ = ("given",)
    given: tuple[Hypothesis, ...]

    def __init__(self, value: Polynomial, given: Iterable[Hypothesis] = ()) -> None:
        super().__init__(value.terms, value.sources)
        object.__setattr__(self, "given", tuple(dict.fromkeys(given)))

    __add__ = __radd__ = _keeping_parameters(Polynomial.__add__)
    __mul__ = __rmul__ = _keeping_parameters(Polynomial.__mul__)
    __sub__ = _keeping_parameters(Polynomial.__sub__)
    __rsub__ = _keeping_parameters(Polynomial.__rsub__)
    __neg__ = _keeping_parameters(Polynomial.__neg__)
    __pow__ = _keeping_parameters(Polynomial.__pow__)

    def __truediv__(self, other: object) -> Any:
        if isinstance(other, Parameter):
            return other.__rtruediv__(self)
        return _keeping_parameters(Polynomial.__truediv__)(self, other)

    def __rtruediv__(self, other: object) -> Any:
        return Parameter(reciprocal(self), self.given).__mul__(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (Polynomial(self.terms), self.given)


def parameter(declaration: str) -> Parameter:
    """A symbol that counts toward no degree.

    Parameters
    ----------
    declaration : str
        Its name, or bounds on it such as `"psi > 0"`.
    """
    if isinstance(declaration, str) and re.fullmatch(PLAIN_NAME, declaration.strip()):
        return Parameter(variable(declaration.strip()))
    given = Reader().hypotheses(declaration)
    if len(names := variables_of(given)) != 1:
        raise InputError(f"a parameter is a name, or bounds on one: not {brief(declaration)}")
    return Parameter(variable(names[0]), given)


def sqrt(value: PolynomialLike) -> Parameter:
    """The square root of a rational. It is written with roots of primes, so √2·√3 is √6.

    Parameters
    ----------
    value : number or str
        It must not be negative.
    """
    p = polynomial(value)
    if p.degree or p.constant < 0:
        raise InputError(f"a square root needs a number, 0 or more, not {brief(p)}")
    whole = p.constant.p * p.constant.q
    if whole.bit_length() > MAX_RADICAND_BITS:
        raise TooLarge(f"a number under a root is past the limit of {MAX_RADICAND_BITS} bits")
    factors = [
        variable(f"sqrt({prime})") ** (power % 2) * prime ** (power // 2)
        for prime, power in whole.factor()
    ]
    return Parameter(product(factors) / p.constant.q if whole else p)


def reciprocal(p: Polynomial) -> Polynomial:
    """1/p, in defined symbols. The proof that uses them must show that p is positive."""
    if p.variables == roots_in(p.variables):
        return _rationalized(p)
    if len(p.terms) == 1:
        ((monomial, c),) = p.terms.items()
        return product(map(_inverse, monomial)) / c
    if any(denominator(name) is not None for name in p.variables):
        raise InputError(f"cannot divide by {brief(p)}: clear its inner fraction first")
    return variable(f"1/({p / p.content})".replace("`", "")) / p.content


def roots_in(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name in names if radicand(name) is not None)


def simplified(p: Polynomial) -> Polynomial:
    """With each square of a root replaced by its value."""
    return divide(p, {x: (fmpq(), fmpq(radicand(x) or 0)) for x in roots_in(p.variables)})[0]


def is_positive(p: Polynomial) -> bool:
    """The sign of a simplified nonzero number with roots in it, by interval arithmetic."""
    with ctx.workprec(64):
        while True:
            terms = (
                prod((arb(radicand(x)).sqrt() for x in m), start=arb(c)) for m, c in p.terms.items()
            )
            value = sum(terms, arb())
            if not value.contains(0):
                return value > 0
            ctx.prec *= 2


def _rationalized(p: Polynomial) -> Polynomial:
    """1/p for a number with roots in it. Multiplying by a conjugate removes one root from p."""
    above, below = Polynomial.of(1), simplified(p)
    for name in sorted(below.variables):
        conjugate = below.substitute({name: -variable(name)})
        above, below = simplified(above * conjugate), simplified(below * conjugate)
    return above / below.constant


def _inverse(name: str) -> Polynomial:
    if (square := radicand(name)) is not None:
        return variable(name) / square
    return denominator(name) or variable(f"1/{name}")


def defined(things: Iterable[Hypothesis | Polynomial]) -> list[str]:
    """The defined symbols that occur in them."""
    return sorted({x for thing in things for x in thing.variables if x.startswith(("1/", "sqrt("))})


# A certificate holds only names, so a name must spell out its definition. It is parsed once, here.
@lru_cache(maxsize=1 << 12)
def radicand(name: str) -> fmpz | None:
    """r, if the name is `sqrt(r)`."""
    return fmpz(match[1]) if (match := ROOT_NAME.fullmatch(name)) else None


@lru_cache(maxsize=1 << 12)
def denominator(name: str) -> Polynomial | None:
    """p, if the name is `1/p`."""
    return lowered(polynomial(name[2:]), frozenset())[0] if name.startswith("1/") else None


def definition(name: str) -> list[Relation]:
    """The hypotheses that define a symbol, with its equation first. Other names have none."""
    if (square := radicand(name)) is not None:
        return [variable(name) ** 2 == square, variable(name) > 0]
    return [] if (p := denominator(name)) is None else [p * variable(name) == 1]


def hypotheses_of(value: object) -> tuple[Hypothesis, ...]:
    return value.given if isinstance(value, Parameter) else ()


def lowered(p: Polynomial, parameters: frozenset[str]) -> tuple[Polynomial, list[Relation]]:
    """With defined symbols for its roots of numbers and its reciprocals of parameters.

    Its other symbols become ordinary variables. Their definitions are returned too.
    """
    values: dict[str, Polynomial] = {}
    definitions: list[Relation] = []
    for symbol in p.symbols:
        argument = lowering.plain(symbol.argument).substitute(values)
        is_fixed = all(x in parameters or is_defined(x, parameters) for x in argument.variables)
        if symbol.order == 2 and not argument.degree:
            values[symbol] = sqrt(argument)
        elif symbol.function == "reciprocal" and is_fixed:
            values[symbol] = -reciprocal(-argument) if symbol.negated else reciprocal(argument)
        else:
            definitions += (r.substitute(values) for r in lowering.definitions([symbol]))
    return lowering.plain(p).substitute(values), definitions


def is_defined(name: str, parameters: frozenset[str]) -> bool:
    """Whether it is the root of a number, or the reciprocal of a polynomial in parameters."""
    if (p := denominator(name)) is None:
        return radicand(name) is not None
    return all(x in parameters or is_defined(x, parameters) for x in p.variables)
