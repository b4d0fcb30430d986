"""NumPy arrays of polynomials."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra.polynomial import Polynomial, total, variable
from sosproof.core.algebra.relation import MatrixInequality
from sosproof.core.algebra.terms import MAX_TERMS
from sosproof.errors import InputError, TooLarge

COMPARISONS = (np.equal, np.greater, np.greater_equal, np.less, np.less_equal)
NESTED = (list, tuple, np.ndarray)


class Array(np.ndarray[Any, np.dtype[Any]], NotebookDisplay):
    """An array of polynomials. `>=` and `==` relate entries; `A >> B` says that A − B ⪰ 0."""

    __array_priority__ = 20.0

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return apply(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.linalg.norm:
            raise InputError("a norm is no polynomial; write its square, v @ v")
        return _wrap(super().__array_function__(function, types, args, kwargs))

    def __eq__(self, other: object) -> Any:
        return np.equal(self, other)  # type: ignore[call-overload]


def vector(name: str, size: int) -> Array:
    """The variables `name[0]`, ..., `name[size - 1]`.

    Parameters
    ----------
    name : str
    size : int
    """
    return _variables(name, size)


def matrix(name: str, rows: int, columns: int | None = None, *, symmetric: bool = False) -> Array:
    """The variables `name[i,j]`.

    Parameters
    ----------
    name : str
    rows, columns : int
        By default the matrix is square.
    symmetric : bool
        If true, entry [j, i] is `name[i,j]` too.
    """
    entries = _variables(name, rows, rows if columns is None else columns)
    if symmetric:
        if entries.shape != entries.T.shape:
            raise InputError("a symmetric matrix must be square")
        lower = np.tril_indices(rows)
        entries[lower] = entries.T[lower]
    return entries


def polynomials(values: object) -> Array:
    """Any array-like of numbers and polynomials, as exact polynomials."""
    entries = _plain(values)
    result = np.empty(entries.size, dtype=object)
    result[:] = [Polynomial.of(entry) for entry in entries.flat]
    return result.reshape(entries.shape).view(Array)


def semidefinite(left: object, right: object = 0) -> MatrixInequality:
    """left ⪰ right."""
    sides = [side for side in map(polynomials, (left, right)) if side.ndim or side.item()]
    if any(side.ndim != 2 or side.shape != sides[0].shape for side in sides):
        raise InputError("a matrix inequality relates matrices of one shape, or a matrix and 0")
    return MatrixInequality(tuple(map(tuple, polynomials(left) - polynomials(right))))


def apply(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Run a NumPy operation exactly."""
    if not any(np.asarray(operand).dtype == object for operand in inputs):  # as after astype(float)
        return _call(ufunc, method, list(map(np.asarray, inputs)), options)
    if method == "__call__":
        if ufunc is np.right_shift:
            return semidefinite(*inputs)
        if ufunc is np.left_shift:
            return semidefinite(*reversed(inputs))
        if ufunc is np.matmul:
            return _matmul(*map(polynomials, inputs))
        if ufunc in COMPARISONS:
            inputs, options = tuple(map(polynomials, inputs)), {**options, "dtype": object}
    operands = [_plain(operand) for operand in inputs]
    if ufunc is np.add and method == "reduce" and options.get("where", True) is True:
        return _sum(operands[0], options.get("axis", 0), options.get("keepdims", False))
    return _call(ufunc, method, operands, options)


def _call(ufunc: np.ufunc, method: str, operands: list[Any], options: dict[str, Any]) -> Any:
    if "out" in options:
        options["out"] = tuple(np.asarray(target) for target in options["out"])
    return _wrap(getattr(ufunc, method)(*operands, **options))


def _variables(name: str, *shape: int) -> Array:
    if not all(isinstance(size, int | np.integer) and size >= 0 for size in shape):
        raise InputError(f"the sizes of {name} must be whole numbers, not {shape}")
    if np.prod(shape, dtype=object) > MAX_TERMS:
        raise TooLarge(f"{name} is past the limit of {MAX_TERMS:,} variables")
    names = (f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(shape))
    return polynomials([variable(entry) for entry in names]).reshape(shape).view(Array)


def _plain(values: object) -> NDArray[np.object_]:
    if isinstance(values, list | tuple):
        values = [_plain(part) if isinstance(part, NESTED) else part for part in values]
    elif hasattr(values, "__array__"):
        # NumPy scalars stay themselves in an object array unless they pass through an array.
        values = array = np.asarray(values)
        if array.dtype.kind == "f" and array.dtype != float:  # a cast would change their meaning
            values = np.reshape([Polynomial.of(entry) for entry in array.flat], array.shape)
    return np.asarray(values, dtype=object)


def _wrap(result: Any) -> Any:
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(Array) if result.ndim else result.item()
    return result


def _sum(entries: NDArray[np.object_], axis: int | tuple[int, ...] | None, keep: bool) -> Any:
    axes = np.lib.array_utils.normalize_axis_tuple(
        tuple(range(entries.ndim)) if axis is None else axis, entries.ndim
    )
    moved = np.moveaxis(entries, axes, range(-len(axes), 0))
    sums = np.empty(moved.shape[: moved.ndim - len(axes)], dtype=object)
    for index in np.ndindex(sums.shape):
        sums[index] = total(moved[index].flat)
    return _wrap(np.expand_dims(sums, axes) if keep else sums)


def _matmul(left: Array, right: Array) -> Any:
    mismatch = InputError(f"cannot multiply arrays of shapes {left.shape} and {right.shape}")
    if not (left.ndim and right.ndim) or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise mismatch
    if max(left.ndim, right.ndim) > 2:  # stacks of matrices, as a matrix's derivative is
        try:
            np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        except ValueError:
            raise mismatch from None
        return _wrap(np.matmul(_plain(left), _plain(right)))
    result = np.empty(left.shape[:-1] + right.shape[1:], dtype=object)
    columns = np.atleast_2d(_plain(right).T).tolist()
    result.flat[:] = [
        total(map(operator.mul, row, column))
        for row in np.atleast_2d(_plain(left)).tolist()
        for column in columns
    ]
    return _wrap(result)
