"""In and out of text and SymPy."""

from sosproof.core.syntax.inputs import (
    PolynomialLike,
    Polynomials,
    Reader,
    RelationLike,
    TableLike,
    VariablesLike,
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
    "VariablesLike",
    "is_list",
    "polynomial",
    "psd",
    "relation",
    "to_sympy",
]
