"""Rational symmetric matrices."""

from collections.abc import Iterable, Sequence

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from sosproof.core.algebra.budget import active, arithmetic
from sosproof.core.algebra.polynomial import Polynomial, collect
from sosproof.core.algebra.terms import ONE, Monomial, common_height, require_room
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
    """zᵀAz for a symmetric A."""
    return whole_forms([(z, *matrix.numer_denom())])


def whole_forms(forms: Iterable[tuple[Sequence[Polynomial], fmpz_mat, fmpz]]) -> Polynomial:
    """Σ zᵀAz / denominator. It is the bulk of checking a large proof, and whole numbers add fast.

    Forms with one denominator share a table, so thousands of small ones make no fractions.
    """
    tables: dict[fmpz, dict[Monomial, fmpz]] = {}
    for z, matrix, denominator in forms:
        monomials, matrix, below = _over_monomials(z, matrix)
        sums, twice = tables.setdefault(denominator * below, {}), matrix + matrix
        for i, first in enumerate(monomials):
            twice[i, i] = matrix[i, i]
            for j, second in enumerate(monomials[: i + 1]):
                if entry := twice[i, j]:
                    known = sums.get(m := tuple(sorted(first + second)))
                    sums[m] = entry if known is None else known + entry
    return collect(
        (m, fmpq(entry, denominator))
        for denominator, sums in tables.items()
        for m, entry in sums.items()
    )


def _over_monomials(
    z: Sequence[Polynomial], matrix: fmpz_mat
) -> tuple[list[Monomial], fmpz_mat, fmpz]:
    """The same form in a basis of monomials, and the denominator that it gains."""
    if not matrix.nrows() == matrix.ncols() == len(z):
        raise ValueError("the matrix does not fit the vector")
    plain = monomials_of(z)
    monomials = plain or list(dict.fromkeys(m for p in z for m in p.terms))
    if max(len(z), side := len(monomials)) > MAX_SIDE:
        raise TooLarge(f"a quadratic form is past the limit of {MAX_SIDE:,} monomials")
    require_room(side**2 // 16, 2 * max(map(len, monomials), default=0))
    if plain:
        return monomials, matrix, fmpz(1)
    change, column = fmpq_mat(len(z), side), {m: j for j, m in enumerate(monomials)}
    for i, p in enumerate(z):
        for monomial, c in p.terms.items():
            change[i, column[monomial]] = c
    whole, below = change.numer_denom()
    return monomials, whole.transpose() * matrix * whole, below**2


def monomials_of(z: Sequence[Polynomial]) -> list[Monomial] | None:
    """If they are distinct monomials, each with the coefficient 1."""
    found = [m for p in z if len(p.terms) == 1 for m, c in p.terms.items() if c is ONE or c == ONE]
    return found if len(set(found)) == len(z) else None


def diagonal(entries: list[fmpq]) -> fmpq_mat:
    matrix = fmpq_mat(len(entries), len(entries))
    for i, entry in enumerate(entries):
        matrix[i, i] = entry
    return matrix
