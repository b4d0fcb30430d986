"""Indices, indexed symbols and their sums, for statements that hold at every size."""

from typing import Any

from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.polynomial import split_names
from sosproof.core.algebra.sums import components, tensors
from sosproof.core.algebra.sums.components import DELTA, Index
from sosproof.core.algebra.sums.tensors import Norm, Tensor
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.operators import Composable
from sosproof.errors import InputError


def index(name: str, size: str) -> Index:
    """An index that runs over as many values as a size says: `i = index("i", "N")`."""
    return components.index(name, size)


def size(name: str | Index) -> Polynomial:
    """A size, or that of an index, as a polynomial. One may divide by it."""
    return tensors.size_power({_size(name): 1})


def indexed(names: str, *shape: str | Index) -> tuple[Tensor, ...]:
    """Symbols that take indices, one per name: `w, X = indexed("w X")`.

    Parameters
    ----------
    names : str
        They are separated by spaces or commas.
    *shape : sizes or indices, optional
        With it they are vectors or matrices too, which take `@`, `.T` and the like.
    """
    if not isinstance(names, str):
        raise InputError('indexed takes its names in one string, such as "w X"')
    sizes = tuple(map(_size, shape)) or None
    return tuple(
        Tensor.symbol(components.identifier(x, "a symbol"), sizes) for x in split_names(names)
    )


def sum(summand: Any, *indices: Index) -> Any:
    """The sum over some indices, of a polynomial, an array or both sides of a theorem."""
    return _sum(summand, indices, is_mean=False)


def mean(summand: Any, *indices: Index) -> Any:
    """The `sum` over some indices, divided by the number of its terms."""
    return _sum(summand, indices, is_mean=True)


def delta(i: Index, j: Index) -> Polynomial:
    """Kronecker's δ: 1 if the two indices are equal, and otherwise 0."""
    if not (isinstance(i, Index) and isinstance(j, Index)):
        raise InputError("delta takes two indices of one size")
    return tensors.atom(DELTA, (i, j))


def eye(side: str | Index) -> Tensor:
    """The identity matrix of a symbolic size."""
    return tensors.identity(_size(side))


def norm(array: Tensor) -> Norm:
    """The Euclidean or Frobenius norm of an indexed array. Raise it to an even power."""
    if not isinstance(array, Tensor):
        raise InputError("norm takes an indexed vector or matrix; for a fixed size, write v @ v")
    return Norm((array * array).sum())


def _sum(summand: Any, indices: tuple[Index, ...], is_mean: bool) -> Any:
    if not isinstance(summand, Theorem):
        return tensors.sum_over(summand, indices, is_mean)
    tensors.sum_over(0, indices)  # which checks the indices
    scale = tensors.averaging(indices if is_mean else ())
    return Composable.functions().steps.summed(summand, indices, scale)


def _size(source: object) -> str:
    return source.size if isinstance(source, Index) else components.identifier(source, "a size")
