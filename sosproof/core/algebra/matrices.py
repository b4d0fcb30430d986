"""Rational symmetric matrices."""

from collections.abc import Iterator, Sequence

from flint import fmpq, fmpq_mat

from sosproof.core.algebra.budget import active, arithmetic
from sosproof.core.algebra.polynomial import Polynomial, collect
from sosproof.core.algebra.terms import Monomial, common_height, require_room
from sosproof.errors import TooLarge

MAX_SIDE = 3_000


def is_semidefinite(matrix: fmpq_mat) -> bool:
    """Whether a symmetric matrix has no negative eigenvalue.

    det(tI + A) has real roots, so none is positive just when no coefficient is negative.
    """
    if budget := active():  # flint works modulo enough primes for coefficients of `bits` bits
        side, entry = matrix.nrows(), common_height(matrix.entries())
        bits = side * (entry + side.bit_length())
        for_each_prime = side**3 // 4 + side**2 * (1 + entry // 128)
        budget.spend((1 + bits // 64) * for_each_prime + side * arithmetic(bits, bits))
    return all(c >= 0 for c in (-matrix).charpoly().coeffs())


def quadratic_form(z: Sequence[Polynomial], matrix: fmpq_mat) -> Polynomial:
    """zᵀAz for a symmetric A, expanded with one product of monomials for each pair of them."""
    if not matrix.nrows() == matrix.ncols() == len(z):
        raise ValueError("the matrix does not fit the vector")
    column = {m: j for j, m in enumerate(dict.fromkeys(m for p in z for m in p.terms))}
    if max(len(z), len(column)) > MAX_SIDE:
        raise TooLarge(f"a quadratic form is past the limit of {MAX_SIDE:,} monomials")
    require_room(len(column) ** 2 // 16, 2 * max(map(len, column), default=0))
    if all(len(p.terms) == 1 for p in z):
        basis = [term for p in z for term in p.terms.items()]
    else:
        change = fmpq_mat(len(z), len(column))
        for i, p in enumerate(z):
            for monomial, c in p.terms.items():
                change[i, column[monomial]] = c
        basis, matrix = [(m, fmpq(1)) for m in column], change.transpose() * matrix * change
    return collect(_products(basis, matrix))


def _products(
    basis: list[tuple[Monomial, fmpq]], matrix: fmpq_mat
) -> Iterator[tuple[Monomial, fmpq]]:
    plain = all(c == 1 for _, c in basis)
    for i, ((first, a), row) in enumerate(zip(basis, matrix.tolist(), strict=True)):
        for (second, b), entry in zip(basis, row[:i], strict=False):
            if entry:
                yield tuple(sorted(first + second)), entry + entry if plain else 2 * a * b * entry
        yield tuple(sorted(first + first)), a * a * row[i]


def diagonal(entries: list[fmpq]) -> fmpq_mat:
    matrix = fmpq_mat(len(entries), len(entries))
    for i, entry in enumerate(entries):
        matrix[i, i] = entry
    return matrix
