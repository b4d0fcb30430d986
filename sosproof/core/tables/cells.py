"""The cells of a text file, a workbook or an array. Nothing here guesses at a layout."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sosproof.core.algebra.printing import brief
from sosproof.errors import Error, InputError, TooLarge
from sosproof.files import PathLike, read_text

MAX_MEGABYTES = 100
MAX_CELLS = 10_000_000
MAX_SHEET_ROWS = 2**20  # as in Excel

# What was meant for a number, whether or not it can be read as one. Such a cell is no name.
NUMERAL = re.compile(r"[-+−(.,$€£\s]*\d[-+−\d.,'’_%$€£)\s]*([eE][-+−]?\d+)?")

Column = str | int


@dataclass(frozen=True, eq=False)
class Table:
    """A row of `values` for each sample. `notes` tell what in the file was not data."""

    names: tuple[str, ...]
    values: NDArray[Any]
    notes: tuple[str, ...] = ()

    # With these two an estimator takes it like a data frame, and can name a column.
    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype, copy=copy)


class Row(NamedTuple):
    line: int
    cells: list[str]


def text_lines(path: PathLike) -> list[str]:
    text = read_text(path, MAX_MEGABYTES)
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it with the UTF-8 encoding")
    return io.StringIO(text, newline=None).readlines()


def text_rows(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def rows() -> Iterator[Row]:
        line = 1
        try:
            for cells in reader:
                # A stray quotation mark would swallow the rows that follow it.
                if reader.line_num > line and any(map(_holds_a_row, cells)):
                    raise InputError(f"line {line}: a quotation mark is not closed")
                if separator == " " and cells[:1] == ["#"]:  # a comment, and no cell
                    cells[:2] = [" ".join(cells[:2])]
                yield Row(line, list(map(str.strip, cells)))
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"line {line}: {error}; is a quotation mark not closed?") from None

    return _limited(rows())


def _holds_a_row(cell: str) -> bool:
    return bool(re.search(r"\d\s*\n|\n\s*[-+]?\d|\n\Z", cell))


def workbook_rows(path: PathLike) -> list[Row]:
    """The rows of the one sheet that holds anything, with each formula's saved value."""
    with reading_workbook():
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * 10**6:
                raise TooLarge(f"unpacked, it is larger than the limit of {MAX_MEGABYTES} MB")
        rows = _sheet(path, values=False)
        if any(cell.startswith("=") for row in rows for cell in row.cells):
            for row, saved in zip(rows, _sheet(path, values=True), strict=True):
                # A formula that was never calculated stays, and so is no blank.
                row.cells[:] = [b or a for a, b in zip(row.cells, saved.cells, strict=True)]
        return rows


@contextmanager
def reading_workbook() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}") from None
    except Exception:  # a damaged workbook fails in any of zipfile, the XML parser and openpyxl
        raise InputError("it is not an .xlsx workbook, or it is damaged") from None


def _sheet(path: PathLike, values: bool) -> list[Row]:
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        numbered = enumerate(sheet_rows(sheet), 1)
        return (Row(line, cell_texts(cells)) for line, cells in numbered if cells)

    with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=values)
        sheets = {sheet.title: _limited(rows(sheet)) for sheet in book.worksheets}
    filled = [title for title, found in sheets.items() if any(any(row.cells) for row in found)]
    if len(filled) > 1:
        raise InputError(
            f"several sheets hold something ({brief(', '.join(map(repr, filled)))}); "
            "save the one you mean in a file of its own"
        )
    return sheets[filled[0]] if filled else next(iter(sheets.values()))


def sheet_rows(sheet: Any) -> Iterator[Sequence[object]]:
    """openpyxl fills a gap with empty rows, so one damaged row number could go on for ever."""
    sheet.reset_dimensions()  # some programs state them wrongly
    yield from islice(rows := sheet.values, MAX_SHEET_ROWS)
    if next(rows, None) is not None:
        raise InputError(f"it is damaged: a sheet has at most {MAX_SHEET_ROWS:,} rows")


def cell_texts(cells: Iterable[object]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def array_table(path: PathLike, wanted: list[Column] | None, strict: bool, exact: bool) -> Table:
    """A .npy file, whose own header gives its shape and its type."""
    try:
        with np.errstate(over="raise"):
            array = np.lib.format.open_memmap(path, mode="r")  # sized before it is read; no pickles
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception:  # NumPy's header parser raises many kinds
        raise InputError("it is not a .npy file of numbers, or it is cut short") from None
    fields = array.dtype.names
    require_cells(array.size * len(fields or "1"))
    parts = [array[name] for name in fields] if fields else list(np.atleast_2d(array.T))
    if not array.size or not array.ndim or any(part.ndim != 1 for part in parts):
        raise InputError(f"a table has rows and columns, but its shape is {array.shape}")
    names = fields or [str(j + 1) for j in range(len(parts))]
    chosen = range(len(names)) if wanted is None else positions(names, wanted)
    for j in chosen:
        if parts[j].dtype.kind not in "biuf":
            raise InputError(f"column {names[j]!r} holds {parts[j].dtype}, not real numbers")
    with np.errstate(all="ignore"):  # a warning would tell of a private value
        values = np.array([parts[j] for j in chosen], dtype=float).T.copy()
    for i, j in np.argwhere(~np.isfinite(values))[:1] if strict else ():
        raise InputError(f"row {i + 1}, column {names[chosen[j]]!r}: {values[i, j]} is not finite")
    values[~np.isfinite(values)] = math.nan
    if exact:
        values = np.column_stack([parts[j].astype(object) for j in chosen])
    return Table(tuple(names[j] for j in chosen), values)


def positions(names: Sequence[str], wanted: list[Column]) -> list[int]:
    def position(column: Column) -> int:
        if isinstance(column, str):
            for spelling in (str.strip, lambda name: name.strip().casefold()):
                found = [j for j, name in enumerate(names) if spelling(name) == spelling(column)]
                if len(found) > 1:
                    raise InputError(f"several columns are named {column!r}; choose by number")
                if found:
                    return found[0]
        if isinstance(column, str | Integral) and re.fullmatch(r"-?\d{1,9}", str(column).strip()):
            number = int(column)
            if 0 < abs(number) <= len(names):
                return number - 1 if number > 0 else len(names) + number
        raise InputError(
            f"there is no column {brief(repr(column))}. The columns, numbered from 1, are "
            + brief(", ".join(map(repr, names)), 300)
        )

    if not wanted:
        raise InputError("no column was chosen")
    return list(map(position, wanted))


def plain(cell: str, decimal_comma: bool) -> str:
    return (cell.replace(",", ".") if decimal_comma else cell).replace("−", "-")


def number(cell: str, decimal_comma: bool = True) -> float:
    """NaN, unless the cell is a finite number."""
    try:
        value = float(plain(cell, decimal_comma))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in cell else math.nan


def _limited(rows: Iterable[Row]) -> list[Row]:
    kept, count = [], 0
    for row in rows:
        kept.append(row)
        require_cells(count := count + (len(row.cells) or 1))
    return kept


def require_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise TooLarge(f"it is past the limit of {MAX_CELLS:,} cells")
