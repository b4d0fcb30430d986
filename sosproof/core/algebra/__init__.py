"""Exact polynomials and relations. Arrays of them, which need NumPy, are in `array`."""

from sosproof.core.algebra.numbers import fraction, rational
from sosproof.core.algebra.polynomial import (
    Polynomial,
    Variable,
    collect,
    product,
    total,
    variable,
    variables,
)
from sosproof.core.algebra.relation import (
    CONTRADICTION,
    Hypothesis,
    MatrixInequality,
    Relation,
    Sign,
    compare,
    variables_of,
)
from sosproof.core.algebra.terms import Monomial

__all__ = [
    "CONTRADICTION",
    "Hypothesis",
    "MatrixInequality",
    "Monomial",
    "Polynomial",
    "Relation",
    "Sign",
    "Variable",
    "collect",
    "compare",
    "fraction",
    "product",
    "rational",
    "total",
    "variable",
    "variables",
    "variables_of",
]
