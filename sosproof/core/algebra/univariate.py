"""Polynomials in one variable, to and from flint's dense lists of coefficients."""

from flint import fmpq, fmpq_poly

from sosproof.core.algebra.polynomial import Polynomial

X = fmpq_poly([0, 1])


def dense(p: Polynomial) -> fmpq_poly:
    """The coefficients of a polynomial in at most one variable."""
    coefficients = [fmpq()] * (p.degree + 1)
    for monomial, c in p.terms.items():
        coefficients[len(monomial)] = c
    return fmpq_poly(coefficients)


def sparse(f: fmpq_poly, name: str) -> Polynomial:
    return Polynomial({(name,) * k: c for k, c in enumerate(f.coeffs()) if c})
