"""In and out of text and SymPy."""

from sosproof.core.syntax.inputs import (
    PolynomialLike,
    Polynomials,
    Reader,
    RelationLike,
    TableLike,
    is_list,
    polynomial,
    psd,
    relation,
    to_sympy,
)

__all__ = [
    "PolynomialLike",
    "Polynomials",
    "Reader",
    "RelationLike",
    "TableLike",
    "is_list",
    "polynomial",
    "psd",
    "relation",
    "to_sympy",
]
