"""A sample's moments as exact forms in a direction v, and what certificates say of them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import reduce
from itertools import combinations_with_replacement
from math import comb, factorial, prod
from operator import mul
from typing import Any

from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from sosproof.core.algebra import Monomial, Polynomial, total
from sosproof.core.algebra.matrices import quadratic_form
from sosproof.core.algebra.polynomial import indexed
from sosproof.core.statements.indicator import Statement
from sosproof.errors import TooLarge

MAX_ORDER = 40
MAX_SIDE = 500
MAX_ENTRIES = 20_000_000

Table = NDArray[Any]  # of rationals


def require_room(samples: int, dimension: int, order: int) -> None:
    if order > MAX_ORDER:
        raise TooLarge(f"degree {order} is past the limit of {MAX_ORDER} for a sample")
    side = comb(dimension + order // 2 - 1, order // 2)
    if side > MAX_SIDE or samples * side > MAX_ENTRIES:
        raise TooLarge(
            f"order {order} in {dimension} dimensions has {side:,} monomials of half that degree. "
            f"The limit is {MAX_SIDE}, and {MAX_ENTRIES:,} over all samples"
        )


def monomials(dimension: int, degree: int) -> list[Monomial]:
    """The monomials of one degree in the variables v[0], v[1], ..."""
    names = sorted(f"v[{j}]" for j in range(dimension))
    return list(combinations_with_replacement(names, degree))


def multinomial(monomial: Sequence[Hashable]) -> int:
    """The number of distinct orders of its factors."""
    return factorial(len(monomial)) // prod(map(factorial, Counter(monomial).values()))


def norm(dimension: int) -> Polynomial:
    """‖v‖²."""
    return total(p * p for p in indexed("v", dimension))


def moment(X: Table, order: int) -> Polynomial:
    """The mean of ⟨Xᵢ, v⟩^order, for an even order."""
    if not order:
        return Polynomial.of(1)
    columns = {f"v[{j}]": column for j, column in enumerate(X.T)}
    halves = monomials(X.shape[1], order // 2)
    values = fmpq_mat([reduce(mul, map(columns.__getitem__, m)).tolist() for m in halves])
    basis = [Polynomial({m: fmpq(multinomial(m))}) for m in halves]
    return quadratic_form(basis, values * values.transpose() / len(X))


def centred(X: Table, mean: Sequence[fmpq] | None) -> Table:
    """Subtract a given mean, or else the sample's own."""
    centre = X.sum(axis=0) / len(X) if mean is None else list(mean)
    result: Table = X - centre
    return result


def moment_bound(Y: Table, order: int, bound: fmpq, hypercontractive: bool) -> Statement:
    """The statement mean ⟨Yᵢ, v⟩^order <= bound·‖v‖^order, for centred data Y."""
    unit = moment(Y, 2) if hypercontractive else norm(Y.shape[1])
    return [], moment(Y, order) <= bound * unit ** (order // 2)
