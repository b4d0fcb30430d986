"""Tables of data as exact rationals."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from sosproof.core.algebra.numbers import NUMBER_TYPES, rational
from sosproof.core.algebra.printing import brief
from sosproof.errors import InputError

MAX_PRINTED_DIGITS = 19  # numpy.savetxt prints a double with this many

Rationals = NDArray[Any]  # of exact numbers


def exact_table(
    name: str, data: object, rows: int | None = None, columns: int | None = None
) -> NDArray[Any]:
    """A two-dimensional array of rationals. A flat list is one column. No cell is rounded."""
    table = given_table(name, data).astype(object)
    for wanted, found, what in zip((rows, columns), table.shape, ("rows", "columns"), strict=True):
        if wanted not in (None, found):
            raise InputError(f"{name} has {found} {what}, but needs {wanted}")
    try:
        for column in table.T:
            if texts := [i for i, cell in enumerate(column) if isinstance(cell, str)]:
                column[texts] = written_column(column[texts].tolist())
        return np.asarray(np.frompyfunc(_exact, 1, 1)(table))
    except InputError as error:
        raise InputError(f"in {name}: {error}") from None


def given_table(name: str, data: Any) -> NDArray[Any]:
    """The numbers or texts as they were given, in rows and columns. Arrays are not copied."""
    if np.ma.is_masked(data):
        raise InputError(f"{name} has masked entries. Fill them in, or remove their rows")
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
        given = np.asarray(data)
    else:
        # A data frame would round its whole numbers to the type of its other columns.
        given = np.asarray(data.astype(object) if hasattr(data, "iloc") else data, dtype=object)
    table = given[:, None] if given.ndim == 1 else given
    if table.ndim != 2 or not table.size:
        raise InputError(f"{name} must be a table of numbers, but its shape is {given.shape}")
    for kind in set(map(type, table.flat)) if table.dtype == object else ():
        if not issubclass(kind, (*NUMBER_TYPES, str, np.bool_)):
            raise InputError(f"in {name}: expected a real number, not {kind.__name__}")
    return table


def written_column(cells: Sequence[str]) -> list[float] | list[fmpq]:
    """Doubles, if every cell is a double as programs print one; and otherwise exact decimals."""
    doubles = list(map(_nearest, cells))
    if all(map(_is_printed, cells, doubles)):
        return doubles
    return [rational(Decimal(c)) if x else fmpq() for c, x in zip(cells, doubles, strict=True)]


def _nearest(cell: str) -> float:
    try:
        double = float(cell)
        if math.isfinite(double) and (double or not Decimal(cell)):
            return double
    except (ValueError, ArithmeticError):
        pass
    raise InputError(f"{brief(repr(cell))} is no number in the range of double precision")


def _is_printed(cell: str, double: float) -> bool:
    """Whether the double gives the cell back, when it is printed with as many digits."""
    if cell == f"{double:.18e}" or cell == repr(double):  # the usual forms, quickly
        return True
    if (value := Decimal(cell)) == Decimal(repr(double)):
        return True
    if abs(double) >= 2**53 and "e" not in cell.lower():  # a long whole number means every digit
        return False
    digits = len(value.as_tuple().digits)
    return digits <= MAX_PRINTED_DIGITS and value == Decimal(f"{double:.{digits - 1}e}")


def _exact(cell: Any) -> fmpq:
    if isinstance(cell, np.generic):
        if isinstance(cell, np.longdouble) and np.isfinite(cell) and cell != float(cell):
            return fmpq(*cell.as_integer_ratio())
        cell = float(cell) if isinstance(cell, np.floating) else cell.item()
    return rational(cell)


def floats(matrix: fmpq_mat) -> NDArray[np.float64]:
    return np.array(list(map(float, matrix.entries()))).reshape(matrix.nrows(), matrix.ncols())


def fingerprint(table: Iterable[Iterable[fmpq]]) -> str:
    """The SHA-256 of an exact table: a line for each row, of reduced fractions between commas."""
    text = "".join(",".join(map(str, row)) + "\n" for row in table)
    return hashlib.sha256(text.encode()).hexdigest()
