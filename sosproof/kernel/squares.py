"""The two ways to write down a sum of squares."""

from dataclasses import dataclass
from operator import mul

from flint import fmpq, fmpq_mat, fmpz_mat

from sosproof.algebra import Polynomial, collect, total
from sosproof.algebra.terms import require_room
from sosproof.errors import InvalidCertificate, TooLarge

MAX_SIDE = 3_000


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
        return total(weight * p * p for weight, p in self.squares)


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
        require(self.scale >= 0, "a Gram factor has a negative scale")
        require(all(len(row) <= side for row in self.factor), "a factor's row outruns its basis")
        require(
            all(0 <= i <= j < side for i, j, _ in self.remainder),
            "a remainder entry is outside the upper triangle",
        )
        require(all(row >= 0 for row in self.excess()), "a remainder is not diagonally dominant")

    def excess(self) -> list[fmpq]:
        """By how much each diagonal entry of R exceeds the rest of its row."""
        excess = [fmpq()] * len(self.basis)
        for i, j, value in self.remainder:
            if i == j:
                excess[i] += value
            else:
                excess[i] -= abs(value)
                excess[j] -= abs(value)
        return excess

    def expand(self) -> Polynomial:
        side = len(self.basis)
        monomials = list(dict.fromkeys(m for p in self.basis for m in p.terms))
        if max(side, len(monomials), len(self.factor)) > MAX_SIDE:
            raise TooLarge(f"a Gram matrix is past the limit of {MAX_SIDE:,} rows")
        require_room(len(monomials) ** 2 // 16, 2 * max(map(len, monomials), default=0))
        padded = [x for row in self.factor for x in row + (0,) * (side - len(row))]
        factor = fmpz_mat(len(self.factor), side, padded)
        gram = fmpq_mat(factor.transpose() * factor) * self.scale
        for i, j, value in self.remainder:
            gram[i, j] = gram[j, i] = gram[i, j] + value
        change, column = fmpq_mat(side, len(monomials)), {m: j for j, m in enumerate(monomials)}
        for i, p in enumerate(self.basis):
            for monomial, c in p.terms.items():
                change[i, column[monomial]] = c
        gram = change.transpose() * gram * change
        doubled = gram * 2
        return collect(
            (tuple(sorted(a + b)), (gram if i == j else doubled)[i, j])
            for i, a in enumerate(monomials)
            for j, b in enumerate(monomials[: i + 1])
        )


SumOfSquares = Squares | Gram


def explicit(sigma: SumOfSquares) -> list[tuple[fmpq, Polynomial]]:
    """The squares of a checked sum, one by one. For export: the checker does not need them."""
    if isinstance(sigma, Squares):
        return list(sigma.squares)
    z = sigma.basis
    squares = [(sigma.scale, total(map(mul, z, row))) for row in sigma.factor]
    squares += [(abs(r), z[i] + z[j] * (1 if r > 0 else -1)) for i, j, r in sigma.remainder if i != j]
    return [(w, p) for w, p in (*squares, *zip(sigma.excess(), z, strict=True)) if w and p]
