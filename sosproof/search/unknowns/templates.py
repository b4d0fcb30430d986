"""Polynomials with unknown coefficients, and the derivatives that programs ask of them."""

from collections.abc import Callable, Iterable
from itertools import combinations_with_replacement
from math import comb
from typing import Any

from sosproof.core.algebra import Polynomial, total, variable, variables
from sosproof.core.algebra.polynomial import checked_name
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.syntax import Polynomials, is_list, polynomial
from sosproof.errors import InputError, TooLarge

MAX_UNKNOWNS = 5_000


class Template(Polynomial):
    """Σ name[i]·basis[i]. Among the `unknowns` of `find`, it stands for its `coefficients`."""

    __slots__ = ("coefficients",)
    coefficients: tuple[Polynomial, ...]

    def __init__(self, name: str, basis: list[Polynomial]) -> None:
        coefficients = tuple(variable(f"{checked_name(name)}[{i}]") for i in range(len(basis)))
        whole = total(c * p for c, p in zip(coefficients, basis, strict=True))
        super().__init__(whole.terms, whole.sources)
        object.__setattr__(self, "coefficients", coefficients)


def template(name: str, over: Polynomials, degree: int | Iterable[int] | None = None) -> Template:
    """A polynomial whose coefficients are the unknowns `name[0]`, `name[1]`, ...

    Parameters
    ----------
    name : str
    over : variables or polynomials
        With no degree, these are the polynomials to combine.
    degree : int or list of int, optional
        Take every monomial in the variables up to this degree, or of each degree in the list.
    """
    if degree is None:
        if not is_list(over):
            raise InputError("a template needs variables and a degree, or a list of polynomials")
        return Template(name, list(map(polynomial, over)))
    letters = sorted(set(names(over)))
    listed = degree if isinstance(degree, Iterable) else range(checked_degree(degree) + 1)
    degrees = sorted(set(map(checked_degree, listed)))
    if sum(comb(max(len(letters) + d - 1, 0), d) for d in degrees) > MAX_UNKNOWNS:
        raise TooLarge(f"the template is past the limit of {MAX_UNKNOWNS:,} unknowns")
    monomials = (m for d in degrees for m in combinations_with_replacement(letters, d))
    return Template(name, [Polynomial.monomial(m) for m in monomials])


def names(source: Any) -> list[str]:
    """Of variables, given as text, as objects, as a template or in any nesting of lists."""
    if isinstance(source, str):
        source = variables(source)
    if isinstance(source, Template):
        source = source.coefficients
    if isinstance(source, Iterable) or getattr(source, "is_Matrix", False):
        entries: Any = source
        return [name for entry in entries for name in names(entry)]
    p = polynomial(source)
    if p.symbols or p.degree != 1 or list(p.terms.values()) != [1]:
        raise InputError(f"expected a variable or a template, not {brief(p)}")
    return list(p.variables)


def derivative(p: Polynomials, by: Polynomials) -> Any:
    """∂p/∂x. A list of variables adds an axis, which gives gradients, Jacobians and Hessians."""
    letters = names(by)
    single = len(letters) == 1 and not is_list(by)

    def of(entry: Any) -> object:
        parts = list(map(polynomial(entry).derivative, letters))
        return parts[0] if single else parts

    if isinstance(result := entrywise(of, p), Polynomial):
        return result
    from sosproof.core.algebra.array import polynomials

    return polynomials(result)


def entrywise(function: Callable[[Any], object], source: Any) -> Any:
    """Apply a function to one thing, or throughout an array or nested lists, as nested lists."""
    source = source.tolist() if hasattr(source, "tolist") else source
    if isinstance(source, list | tuple):
        return [entrywise(function, entry) for entry in source]
    return function(source)
