"""Tables of data as exact rationals."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from sosproof.algebra.numbers import rational
from sosproof.errors import InputError


def exact_table(
    name: str, data: object, rows: int | None = None, columns: int | None = None
) -> NDArray[Any]:
    """A two-dimensional array of rationals. A flat list is one column."""
    given = np.asarray(data, dtype=object)
    table = given[:, None] if given.ndim == 1 else given
    if table.ndim != 2 or not table.size:
        raise InputError(f"{name} must be a table of numbers, but its shape is {given.shape}")
    for wanted, found, what in zip((rows, columns), table.shape, ("rows", "columns"), strict=True):
        if wanted not in (None, found):
            raise InputError(f"{name} has {found} {what}, but needs {wanted}")
    try:
        return np.asarray(np.frompyfunc(rational, 1, 1)(table))
    except InputError as error:
        raise InputError(f"in {name}: {error}") from None


def floats(matrix: fmpq_mat) -> NDArray[np.float64]:
    return np.array(list(map(float, matrix.entries()))).reshape(matrix.nrows(), matrix.ncols())


def fingerprint(table: Iterable[Iterable[fmpq]]) -> str:
    """The SHA-256 of an exact table: a line for each row, of reduced fractions between commas."""
    text = "".join(",".join(map(str, row)) + "\n" for row in table)
    return hashlib.sha256(text.encode()).hexdigest()
