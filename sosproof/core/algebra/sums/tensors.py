"""Indexed expressions as people write them: sums, means, and vectors and matrices of any size."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from sosproof.core.algebra.polynomial import OPERANDS, SUMS, Polynomial
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import (
    Hypothesis,
    MatrixInequality,
    Relation,
    compare,
    matrix_axes,
)
from sosproof.core.algebra.sums import components, operations
from sosproof.core.algebra.sums.components import DELTA, Component, Index, fresh
from sosproof.core.algebra.terms import Monomial
from sosproof.errors import InputError

LETTERS = {"d": "klmpqrst"}
OTHER_LETTERS = "ijpqrst"


def atom(symbol: str, indices: Sequence[Index]) -> Polynomial:
    checked = components.checked_atom(symbol, tuple(indices))
    return Polynomial({components.summed([checked], ()): fmpq(1)}, SUMS)


def size_power(exponents: Mapping[str, int]) -> Polynomial:
    return Polynomial({tuple(sorted(components.sizes(exponents))): fmpq(1)}, SUMS)


def averaging(indices: Iterable[Index]) -> Polynomial:
    """What turns a sum over them into a mean."""
    return size_power({size: -k for size, k in Counter(i.size for i in indices).items()})


def is_sizes(p: Polynomial) -> bool:
    """Whether it is a positive number times powers of sizes."""
    return len(p.terms) == 1 and p.lead > 0 and all(getattr(x, "size", "") for x in p.variables)


def size_exponents(m: Monomial) -> Counter[str]:
    found = Counter[str]()
    for x in (x for x in m if isinstance(x, Component) and x.size):
        found[x.size] += x.power
    return found


def summed(p: Polynomial, indices: Sequence[Index]) -> Polynomial:
    return Polynomial(operations.normal(p.terms, over=indices), p.sources | SUMS)


def named_index(size: str, taken: Iterable[str]) -> Index:
    """With a letter that suits the size, and is none of those taken."""
    used = set(taken)
    letters = LETTERS.get(size, OTHER_LETTERS)
    names = (*letters, *(f"{letters[0]}{k}" for k in range(1, len(used) + 2)))
    return Index(next(name for name in names if name not in used), size)


def named_indices(sizes: Iterable[str], taken: Iterable[str]) -> list[Index]:
    used, found = set(taken), list[Index]()
    for size in sizes:
        found.append(named_index(size, used.union(i.name for i in found)))
    return found


def names_in(p: Polynomial) -> set[str]:
    """Of its variables, symbols, sizes and free indices."""
    found = set(p.variables)
    for x in operations.components_in(p.terms):
        found.update([x.size], *([s, *(part for i in at for part in i)] for s, at in x.atoms))
    return found


def symbols_in(thing: Polynomial | Hypothesis) -> set[str]:
    """Its variables and its indexed symbols, by name."""
    names = ([s for s, _ in x.atoms] if type(x) is Component else [x] for x in thing.variables)
    return set().union(*names) - {DELTA}


def require_no_indices(polynomials: Iterable[Polynomial]) -> None:
    if p := next((p for p in polynomials if p.is_indexed), None):
        raise InputError(
            f"this needs fixed sizes, but {brief(p, 60)} has indices. A theorem or a system has "
            "a method for that, as in .at(N=100, X=data), and `export` has --at N=3"
        )


def _entrywise(function: Callable[[Any, Any], Any]) -> Callable[[Tensor, object], Any]:
    def method(self: Tensor, other: object) -> Any:
        if isinstance(other, OPERANDS):
            return Tensor(self.known_shape, lambda *at: function(self.entry(*at), other))
        if not isinstance(other, Tensor):
            return NotImplemented
        shape = other.known_shape if self.shape is None else self.shape
        if other.shape not in (None, shape):
            raise InputError(f"cannot combine the shapes {self.shape} and {other.shape}")
        return Tensor(shape, lambda *at: function(self.entry(*at), other.entry(*at)))

    return method


def _comparison(symbol: str) -> Callable[[Tensor, object], Relation]:
    def method(self: Tensor, other: object) -> Relation:
        difference = (self - other).with_free_indices()
        return compare(difference, symbol, Polynomial({}))

    return method


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """A symbol, or a vector or a matrix made of symbols. Indexing it gives a polynomial.

    If its `shape` is known, it also takes arithmetic entry by entry, `@`, `.T`, and `>>` for the
    semidefinite order. Comparing it relates every entry.
    """

    shape: tuple[str, ...] | None
    entry: Callable[..., Polynomial]
    name: str = ""  # of a symbol

    __iter__ = None  # or Python would index it by 0, 1, 2 and so on
    __array_ufunc__ = None  # so that NumPy's numbers leave the arithmetic to it

    @staticmethod
    def symbol(name: str, shape: tuple[str, ...] | None = None) -> Tensor:
        return Tensor(shape, lambda *at: atom(name, at), name)

    @staticmethod
    def of(p: Polynomial, indices: Sequence[Index]) -> Tensor:
        """The array of an expression's values, along these indices."""
        shape = tuple(i.size for i in indices)
        return Tensor(shape, lambda *at: p.renamed(dict(zip(indices, at, strict=True))))

    @property
    def known_shape(self) -> tuple[str, ...]:
        if self.shape is None:
            raise InputError(
                f"the shape of {self.name} is not known. Write its indices, as in {self.name}[i], "
                f'or declare it, as in indexed("{self.name}", "N")'
            )
        return self.shape

    def __getitem__(self, indices: Any) -> Any:
        at = (indices,) if isinstance(indices, Index) or not isinstance(indices, tuple) else indices
        if not at or not all(isinstance(i, Index) for i in at):
            raise InputError(
                f"{self.name or 'it'} takes indices that `index` made, not {indices!r}"
            )
        if self.shape is None:
            return self.entry(*at)
        if self.shape[: len(at)] != tuple(i.size for i in at):
            raise InputError(
                f"{self.name or 'it'} has the shape {self.shape}, which {at} do not fit"
            )
        if rest := self.shape[len(at) :]:
            return Tensor(rest, lambda *more: self.entry(*at, *more))
        return self.entry(*at)

    def with_free_indices(self) -> Polynomial:
        """Its general entry."""
        return self.entry(*self.indices())

    def indices(self, taken: Iterable[str] = ()) -> list[Index]:
        """For its general entry, with names that it does not hold yet."""
        shape = self.known_shape
        return named_indices(shape, names_in(self.entry(*map(fresh, shape))).union(taken))

    def sum(self) -> Polynomial:
        """Of all its entries."""
        return summed(self.entry(*(at := list(map(fresh, self.known_shape)))), at)

    def mean(self) -> Polynomial:
        return self.sum() * averaging(map(fresh, self.known_shape))

    def trace(self) -> Polynomial:
        if len(shape := self.known_shape) != 2 or shape[0] != shape[1]:
            raise InputError(f"a trace needs a square matrix, not the shape {shape}")
        return summed(self.entry(i := fresh(shape[0]), i), [i])

    @property
    def T(self) -> Tensor:
        return Tensor(self.known_shape[::-1], lambda *at: self.entry(*at[::-1]))

    def __matmul__(self, other: Tensor) -> Any:
        if not isinstance(other, Tensor):
            raise InputError("@ needs a vector or a matrix on each side")
        left, right = self.known_shape, other.known_shape
        if left[-1] != right[0]:
            raise InputError(f"cannot multiply the shapes {left} and {right}")

        def entry(*at: Index) -> Polynomial:
            i, split = fresh(right[0]), len(left) - 1
            return summed(self.entry(*at[:split], i) * other.entry(i, *at[split:]), [i])

        return Tensor(shape, entry) if (shape := left[:-1] + right[1:]) else entry()

    def __rshift__(self, other: object) -> MatrixInequality:
        if not (isinstance(other, Tensor) or other == 0):
            raise InputError("a matrix inequality relates matrices of one shape, or a matrix and 0")
        difference = self - other
        if len(shape := difference.shape) != 2 or shape[0] != shape[1]:
            raise InputError(f"a matrix inequality needs a square matrix, not the shape {shape}")
        return MatrixInequality(((difference.entry(*matrix_axes(shape[0])),),), shape[0])

    def __lshift__(self, other: object) -> MatrixInequality:
        return Tensor.__rshift__(-self, -other if isinstance(other, Tensor) else other)

    def __neg__(self) -> Any:
        return self * -1

    __add__ = __radd__ = _entrywise(operator.add)
    __mul__ = __rmul__ = _entrywise(operator.mul)
    __sub__, __rsub__ = _entrywise(operator.sub), _entrywise(lambda a, b: b - a)
    __truediv__, __pow__ = _entrywise(operator.truediv), _entrywise(operator.pow)
    __ge__, __le__, __gt__, __lt__ = map(_comparison, (">=", "<=", ">", "<"))
    __eq__ = _comparison("=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.name or f"<{' × '.join(self.known_shape)} array of {self.with_free_indices()}>"


def identity(size: str) -> Tensor:
    return Tensor((size, size), lambda *at: atom(DELTA, at))


def outer(left: Tensor, right: Tensor) -> Tensor:
    split = len(left.known_shape)
    shape = left.known_shape + right.known_shape
    return Tensor(shape, lambda *at: left.entry(*at[:split]) * right.entry(*at[split:]))


def sum_over(summand: Any, indices: Sequence[Index], is_mean: bool = False) -> Any:
    """Of a number, a polynomial or an array."""
    if not indices or not all(isinstance(i, Index) for i in indices):
        raise InputError("a sum needs the indices that it is over, as in sum(x[i], i)")
    if isinstance(summand, Tensor):
        return Tensor(
            summand.known_shape, lambda *at: sum_over(summand.entry(*at), indices, is_mean)
        )
    found = summed(Polynomial.of(summand), indices)
    return found * averaging(indices) if is_mean else found


@dataclass(frozen=True)
class Norm:
    """A vector's Euclidean norm, or a matrix's Frobenius norm. Raise it to an even power."""

    square: Polynomial

    def __pow__(self, exponent: object) -> Polynomial:
        k = Polynomial.of(exponent)
        if k.degree or k.constant < 0 or (k.constant / 2).q != 1:
            raise InputError("a norm is no polynomial; write an even power of it")
        return self.square ** int(k.constant.p // 2)
