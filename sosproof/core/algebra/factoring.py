"""Irreducible factors over the rationals."""

from collections import Counter

from flint import fmpq

from sosproof.core.algebra.polynomial import Polynomial
from sosproof.core.algebra.terms import FLINT_VARIABLES, from_flint, to_flint

MAX_TERMS, MAX_DEGREE = 2_000, 40


def factorization(p: Polynomial) -> tuple[fmpq, Counter[Polynomial]]:
    """A number, and each irreducible factor's exponent. One too large to factor stays whole."""
    order = sorted(p.variables)
    large = len(order) > FLINT_VARIABLES or len(p.terms) > MAX_TERMS or p.degree > MAX_DEGREE
    if large or not order:
        return fmpq(1), Counter([p])
    unit, pairs = to_flint(p.terms, order).factor()
    return unit, Counter({Polynomial(from_flint(f, order)): int(k) for f, k in pairs})


def factors(p: Polynomial) -> list[Polynomial]:
    """The distinct ones."""
    return list(factorization(p)[1])
