"""Exact arrays of polynomials, in which a sum over an index is one matrix product."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, fmpz_mat
from numpy.typing import NDArray

from sosproof.core.algebra.budget import FACTOR, TERM, arithmetic, matrix_product, spend
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.terms import Monomial, common_height, require_room
from sosproof.errors import TooLarge

MAX_BYTES = 2 * 10**9  # of one array
MAX_AXES = 15  # two arrays meet in one, and NumPy 1 allows 32 axes
CALL = 20 * TERM  # what an operation costs even on one number
ENTRY = 50  # the bytes of a whole number, besides its digits
THIN = 8  # a product with fewer rows or columns is not worth copying into flint

Whole = NDArray[Any]  # of Python's integers


@dataclass(frozen=True, eq=False)
class Array:
    """A polynomial for each value of the `indices`.

    `values` has an axis for each index, and a last one for the `monomials`. It holds their
    coefficients times the `denominator`.
    """

    indices: tuple[Index, ...]
    values: Whole
    bits: int  # a bound on those of its values
    monomials: tuple[Monomial, ...] = ((),)
    denominator: int = 1

    @staticmethod
    def of(indices: tuple[Index, ...], shape: Sequence[int], numbers: Sequence[fmpq]) -> Array:
        charge(len(numbers), bits := common_height(numbers) + 1)
        whole, denominator = fmpq_mat(1, len(numbers), numbers).numer_denom()
        return Array(indices, _from_flint(whole).reshape(*shape, 1), bits, ((),), int(denominator))

    @staticmethod
    def number(c: fmpq, monomial: Monomial = ()) -> Array:
        return Array(
            (), np.array([int(c.p)], dtype=object), c.p.bit_length(), (monomial,), int(c.q)
        )

    @property
    def sizes(self) -> dict[Index, int]:
        return dict(zip(self.indices, self.values.shape, strict=False))

    def renamed(self, indices: Iterable[Index]) -> Array:
        """Axes that get the same index leave their diagonal."""
        names = tuple(indices)
        distinct = tuple(dict.fromkeys(names))
        if distinct == names:
            return replace(self, indices=names)
        places = [*map(distinct.index, names), len(distinct)]
        diagonal = np.einsum(self.values, places, range(len(distinct) + 1))
        return replace(self, indices=distinct, values=diagonal)

    def along(self, indices: Sequence[Index]) -> Whole:
        """The values, with an axis of length 1 for each index that it lacks."""
        order = [self.indices.index(i) for i in indices if i in self.indices]
        shape = [self.sizes.get(i, 1) for i in indices]
        return self.values.transpose(*order, -1).reshape(*shape, -1)

    def __mul__(self, other: Array) -> Array:
        if len(self.monomials) > len(other.monomials):
            return other * self
        sizes, pairs = self.sizes | other.sizes, len(self.monomials) * len(other.monomials)
        require_axes(len(sizes))
        charge(prod(sizes.values()) * pairs, self.bits + other.bits)
        left, right = self.along(list(sizes)), other.along(list(sizes))
        parts = (left[..., [k]] * right for k in range(len(self.monomials)))
        return self._product(other, sizes, parts, 1)

    def summed(self, i: Index) -> Array:
        spend(CALL + self.values.size * (TERM // 10 + self.bits // 128))
        rest = tuple(j for j in self.indices if j != i)
        values = self.values.sum(axis=self.indices.index(i))
        return replace(
            self, indices=rest, values=values, bits=self.bits + self.sizes[i].bit_length()
        )

    def contracted(self, other: Array, i: Index) -> Array:
        """The sum of their product over an index that both have."""
        if set(self.indices).intersection(other.indices) != {i}:
            return (self * other).summed(i)
        ours, theirs = ([j for j in a.indices if j != i] for a in (self, other))
        require_axes(len(ours) + len(theirs))
        left, right = self.along([i, *ours]), other.along([i, *theirs])
        rows, columns = left.reshape(len(left), -1).T, right.reshape(len(right), -1)
        charge(len(rows) * columns.shape[1], self.bits + other.bits)
        if _is_identity(columns):  # as for a vector of variables
            flat = rows
        elif min(len(rows), columns.shape[1]) < THIN:
            spend(rows.size * columns.shape[1] * _cost(self.bits + other.bits) // 4)
            flat = rows @ columns
        else:
            spend(matrix_product(*rows.shape, columns.shape[1], max(self.bits, other.bits)))
            flat = _from_flint(_to_flint(rows) * _to_flint(columns))
        parts = np.moveaxis(flat.reshape(*left.shape[1:], *right.shape[1:]), len(ours), 0)
        sizes = {j: n for j, n in (self.sizes | other.sizes).items() if j != i}
        return self._product(other, sizes, parts, len(left))

    def terms(self) -> dict[Monomial, fmpq]:
        """Of an array with no index."""
        spend(len(self.monomials) * (TERM + arithmetic(self.bits, self.denominator.bit_length())))
        pairs = zip(self.monomials, self.values.tolist(), strict=True)
        return {m: fmpq(c, self.denominator) for m, c in pairs if c}

    def _product(
        self, other: Array, sizes: Mapping[Index, int], parts: Iterable[Whole], count: int
    ) -> Array:
        """From the other's coefficients times each of ours, in sums of `count` products."""
        top = max(map(len, self.monomials)) + max(map(len, other.monomials))
        require_room(1, top)
        spend(len(self.monomials) * len(other.monomials) * (TERM + FACTOR * top))
        shifted = [[tuple(sorted(m + n)) for n in other.monomials] for m in self.monomials]
        bits = self.bits + other.bits + (count - 1).bit_length()
        charge(1, self.denominator.bit_length() + other.denominator.bit_length())
        return _merged(sizes, shifted, parts, bits, self.denominator * other.denominator)


def added(arrays: Sequence[Array], sizes: Mapping[Index, int]) -> Array:
    """Their sum, at each value of some indices that include theirs."""
    require_axes(len(sizes))
    common = fmpz(1)
    for a in arrays:
        require_room(1, 0, height := common.bit_length())
        spend(CALL + arithmetic(height, a.denominator.bit_length()))
        common = common.lcm(a.denominator)
    bits = max(a.bits + common.bit_length() - a.denominator.bit_length() + 1 for a in arrays)
    charge(prod(sizes.values()) * sum(len(a.monomials) for a in arrays), bits)
    parts = (a.along(list(sizes)) * int(common // a.denominator) for a in arrays)
    return _merged(sizes, [a.monomials for a in arrays], parts, bits, int(common))


def identity(shape: Sequence[int]) -> Whole:
    """With a row for each place in an array of that shape."""
    require_axes(len(shape))
    charge(prod(shape) ** 2 // 4, 0)
    return np.eye(prod(shape), dtype=object).reshape(*shape, -1)


def require_axes(count: int) -> None:
    if count > MAX_AXES:
        raise TooLarge(f"an exact array would be past the limit of {MAX_AXES} indices")


def charge(count: int, bits: int) -> None:
    """For making so many numbers."""
    if count * (ENTRY + bits // 8) > MAX_BYTES:
        raise TooLarge(f"an exact array would be past the limit of {MAX_BYTES // 10**9} GB")
    require_room(1, 0, bits)
    spend(CALL // 2 + count * _cost(bits))


def _cost(bits: int) -> int:
    return TERM // 4 + bits // 16 + arithmetic(bits, bits) // 10


def _merged(
    sizes: Mapping[Index, int],
    monomials: Sequence[Sequence[Monomial]],
    parts: Iterable[Whole],
    bits: int,
    denominator: int,
) -> Array:
    """The sum of some arrays of coefficients, each for its own list of distinct monomials."""
    places: dict[Monomial, int] = {}
    columns = [[places.setdefault(m, len(places)) for m in own] for own in monomials]
    values = np.zeros((*sizes.values(), len(places)), dtype=object)
    for k, (own, part) in enumerate(zip(columns, parts, strict=True)):
        values[..., own] = values[..., own] + part if k else part
    return Array(
        tuple(sizes), values, bits + (len(columns) - 1).bit_length(), tuple(places), denominator
    )


def _is_identity(matrix: Whole) -> bool:
    side = len(matrix)
    return matrix.shape[1] == side == np.count_nonzero(matrix) and all(matrix.diagonal() == 1)


def _to_flint(matrix: Whole) -> fmpz_mat:
    return fmpz_mat(matrix.tolist())


def _from_flint(matrix: fmpz_mat) -> Whole:
    entries = np.fromiter(map(int, matrix.entries()), dtype=object)
    return entries.reshape(matrix.nrows(), matrix.ncols())
