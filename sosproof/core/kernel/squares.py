"""The two ways to write down a sum of squares."""

import marshal
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from operator import mul
from typing import Any

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from sosproof.core.algebra import Polynomial, total
from sosproof.core.algebra.budget import FACTOR, TERM, active, arithmetic, matrix_product
from sosproof.core.algebra.matrices import MAX_SIDE, monomials_of, whole_forms
from sosproof.core.algebra.polynomial import sum_of_squares
from sosproof.core.algebra.terms import common_height
from sosproof.errors import InvalidCertificate, TooLarge


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise InvalidCertificate(complaint)


@dataclass(frozen=True, eq=False)
class Squares:
    """Σ weight·p², listed as (weight, p)."""

    squares: tuple[tuple[fmpq, Polynomial], ...]

    def check(self) -> None:
        require(all(weight >= 0 for weight, _ in self.squares), "a square has a negative weight")

    def expand(self) -> Polynomial:
        return sum_of_squares(self.squares)


@dataclass(frozen=True, eq=False)
class Gram:
    """zᵀ(scale·FᵀF + R)z, for a basis z, an integer factor F and a dominant remainder R.

    Checking it takes one integer product and row sums, with no factorisation. Short rows of F
    end in zeros. R is symmetric, and listed as (i, j, value) for i <= j.
    """

    basis: tuple[Polynomial, ...]
    scale: fmpq
    factor: tuple[tuple[int, ...], ...]
    remainder: tuple[tuple[int, int, fmpq], ...] = ()

    def check(self) -> None:
        side = len(self.basis)
        if max(side, len(self.factor)) > MAX_SIDE:
            raise TooLarge(f"a Gram matrix is past the limit of {MAX_SIDE:,} rows")
        if budget := active():
            budget.spend(self.cost())
        require(self.scale >= 0, "a Gram factor has a negative scale")
        require(all(len(row) <= side for row in self.factor), "a factor's row outruns its basis")
        require(
            all(0 <= i <= j < side for i, j, _ in self.remainder),
            "a remainder entry is outside the upper triangle",
        )
        require(all(row >= 0 for row in self.excess()), "a remainder is not diagonally dominant")

    def cost(self) -> int:
        """The cost of `check` and `expand`, whose matrices are dense even if the data are not."""
        side, plain = len(self.basis), monomials_of(self.basis)
        monomials = plain or {m for p in self.basis for m in p.terms}
        whole = max((max(map(abs, row)) for row in self.factor if row), default=0).bit_length()
        bits = 2 * whole + common_height([self.scale, *(x for _, _, x in self.remainder)])
        bits += 2 * (
            1 if plain else common_height([c for p in self.basis for c in p.terms.values()])
        )
        cost = matrix_product(side, len(self.factor), side, whole)
        if not plain:  # it is taken to a basis of monomials
            side = max(side, len(monomials))
            cost += 2 * matrix_product(side, len(self.basis), side, bits)
        entry = TERM + FACTOR * max(map(len, monomials), default=0) + arithmetic(bits, bits)
        return cost + (side**2 + len(self.remainder)) * entry

    def excess(self) -> list[fmpq]:
        """By how much each diagonal entry of R exceeds the rest of its row."""
        excess = [fmpq()] * len(self.basis)
        for i, j, value in self.remainder:
            if i == j:
                excess[i] += value
            else:
                excess[i] -= (size := abs(value))
                excess[j] -= size
        return excess

    def expand(self) -> Polynomial:
        return expand_all([self])

    def product(self) -> fmpz_mat:
        """FᵀF."""
        side = len(self.basis)
        padded = [x for row in self.factor for x in row + (0,) * (side - len(row))]
        factor = fmpz_mat(len(self.factor), side, padded)
        return factor.transpose() * factor

    def matrix(self) -> tuple[fmpz_mat, fmpz]:
        """scale·FᵀF + R, as whole numbers and their denominator."""
        numbers = [self.scale, *(value for _, _, value in self.remainder)]
        whole, denominator = fmpq_mat(1, len(numbers), numbers).numer_denom()
        scale, *values = whole.entries()
        gram = self.product() * scale
        for (i, j, _), value in zip(self.remainder, values, strict=True):
            gram[i, j] = gram[j, i] = gram[i, j] + value
        return gram, denominator

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would hold on to every tuple and fraction, which doubles a long proof's memory.
        remainder = [(i, j, int(value.p), int(value.q)) for i, j, value in self.remainder]
        return _unpacked, (self.basis, self.scale, marshal.dumps((self.factor, remainder)))


def _unpacked(basis: tuple[Polynomial, ...], scale: fmpq, numbers: bytes) -> Gram:
    factor, remainder = marshal.loads(numbers)
    return Gram(basis, scale, factor, tuple(starmap(_entry, remainder)))


@lru_cache(maxsize=256)  # most diagonal entries of a proof's many small blocks are one slack
def _entry(i: int, j: int, numerator: int, denominator: int) -> tuple[int, int, fmpq]:
    return i, j, fmpq(numerator, denominator)


SumOfSquares = Squares | Gram


def expand_all(sigmas: Sequence[SumOfSquares]) -> Polynomial:
    """Their sum, with no polynomial for each."""
    squares = [pair for sigma in sigmas if isinstance(sigma, Squares) for pair in sigma.squares]
    forms = ((sigma.basis, *sigma.matrix()) for sigma in sigmas if isinstance(sigma, Gram))
    grams = whole_forms(forms)
    return total([grams, sum_of_squares(squares)]) if squares else grams


def explicit(sigma: SumOfSquares) -> list[tuple[fmpq, Polynomial]]:
    """The squares of a checked sum, one by one. For export: the checker does not need them."""
    if isinstance(sigma, Squares):
        return list(sigma.squares)
    z = sigma.basis
    squares = [(sigma.scale, total(map(mul, z, row))) for row in sigma.factor]
    squares += [
        (abs(r), z[i] + z[j] * (1 if r > 0 else -1)) for i, j, r in sigma.remainder if i != j
    ]
    return [(w, p) for w, p in (*squares, *zip(sigma.excess(), z, strict=True)) if w and p]
