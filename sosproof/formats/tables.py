"""Tables of numbers, as people save them."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from numbers import Integral
from pathlib import Path
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from sosproof.algebra.printing import brief
from sosproof.errors import InputError
from sosproof.files import PathLike
from sosproof.formats.cells import SAMPLE, Row, require_cells, text_rows, workbook_rows

Column = str | int

# What was meant for a number, whether or not it can be read as one. Such a cell is no name.
NUMERAL = re.compile(r"[-+−(.,$€£\s]*\d[-+−\d.,'’_%$€£)\s]*([eE][-+−]?\d+)?")
MISSING = re.compile(r"[-+]?(nan?|n/a|null|none|inf(inity)?|[-–—?.]+|#\S+[!?]|#n/a|=.*)", re.I)
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[,.]\d{3}")
OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".npz", ".parquet", ".json", ".gz", ".zip"}


@dataclass(frozen=True, eq=False)
class Table:
    """Finite floats, a row for each sample. `notes` tell what in the file was not data."""

    names: tuple[str, ...]
    values: NDArray[np.float64]
    notes: tuple[str, ...] = ()


def read_table(
    path: PathLike, columns: Column | Iterable[Column] | None = None, strict: bool = True
) -> Table:
    """Read a CSV, TSV, .npy or .xlsx file.

    `columns` are names, or numbers from 1 (and from -1 at the end). Without a header, the
    columns are named "1", "2" and so on. Unless `strict`, what is no finite number becomes NaN,
    so that no record of a private data set can cause an error or appear in one.
    """
    wanted = [columns] if isinstance(columns, str | int) else columns
    wanted = None if wanted is None else list(wanted)
    suffix = Path(path).suffix.lower()
    try:
        if suffix in OTHER_FORMATS:
            raise InputError(f"{suffix} files are not read; save it as .csv, .xlsx or .npy")
        if suffix == ".npy":
            return _from_array(path, wanted, strict)
        rows, separator = (
            (workbook_rows(path), "") if suffix == ".xlsx" else text_rows(path, strict)
        )
        if not strict:
            return _forgiving(rows, separator, wanted)
        return _Sheet(rows, separator).table(wanted)
    except InputError as error:
        named = os.fspath(path) in str(error)
        raise type(error)(str(error) if named else f"{path}: {error}") from None


def _from_array(path: PathLike, wanted: list[Column] | None, strict: bool) -> Table:
    try:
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
    chosen = range(len(names)) if wanted is None else _positions(names, wanted)
    for j in chosen:
        if parts[j].dtype.kind not in "biuf":
            raise InputError(f"column {names[j]!r} holds {parts[j].dtype}, not real numbers")
    values = np.array([parts[j] for j in chosen], dtype=float).T.copy()
    for i, j in np.argwhere(~np.isfinite(values))[:1] if strict else ():
        raise InputError(f"row {i + 1}, column {names[chosen[j]]!r}: {values[i, j]} is not finite")
    values[~np.isfinite(values)] = math.nan
    return Table(tuple(names[j] for j in chosen), values)


def _forgiving(rows: list[Row], separator: str, wanted: list[Column] | None) -> Table:
    """The top of the file fixes its shape, and then each row is read by itself."""
    rows = [row for row in rows if any(row.cells) and not _is_comment(row)]
    width = _usual_width(rows)
    rows = list(dropwhile(lambda row: _is_text(row) and _width(row) < width, rows))
    names = [str(j + 1) for j in range(width)]
    if rows and (_is_text(rows[0]) or (width > 2 and _counts_columns(rows[0]))):
        header = rows.pop(0)
        names = header.cells[: _width(header)]
    if not rows:
        raise InputError("it holds no data")
    chosen = [j for j, name in enumerate(names) if name]
    chosen = chosen if wanted is None else _positions(names, wanted)
    values = np.full((len(rows), len(chosen)), math.nan)
    for numbers, row in zip(values, rows, strict=True):
        if _width(row) <= len(names) <= len(row.cells):
            cells = (_plain(row.cells[j], separator == ";") for j in chosen)
            numbers[:] = [float(cell) if _is_number(cell) else math.nan for cell in cells]
    return Table(tuple(names[j] for j in chosen), values)


def _positions(names: Sequence[str], wanted: list[Column]) -> list[int]:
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


class _Sheet:
    """Tells the titles, the header and the data apart."""

    def __init__(self, rows: list[Row], separator: str) -> None:
        self.separator = separator
        self.notes: list[str] = []
        self.rows = [row for row in rows if any(row.cells)]
        if not self.rows:
            raise InputError("it is empty")
        # A column is numeric if it mostly is, so that one bad cell does not hide a row.
        sample = [row.cells for row in self.rows if not _is_comment(row)][-SAMPLE:]
        numerals = [[j for j, c in enumerate(cells) if NUMERAL.fullmatch(c)] for cells in sample]
        counts = Counter(j for found in numerals for j in found)
        self.numeric = [j for j in counts if 2 * counts[j] > sum(map(bool, numerals))]
        if not self.numeric:
            raise InputError(f"it holds no column of numbers; {_quote(self.rows[-1])}")

    def table(self, wanted: list[Column] | None) -> Table:
        header, body = self.split(wanted or [])
        names = self.names(header, body)
        used = [j for j, name in enumerate(names) if name or any(row.cells[j] for row in body)]
        labels = [names[j] or str(k) for k, j in enumerate(used, 1)]
        chosen = list(range(len(used))) if wanted is None else _positions(labels, wanted)
        if wanted is None and header and used[1:] and not names[used[0]]:
            self.notes.append("left out the first column, which has no name, as row labels")
            del chosen[0]
        picked = tuple(labels[k] for k in chosen)
        values = self.numbers(body, [used[k] for k in chosen], picked)
        return Table(picked, values, tuple(self.notes))

    def split(self, wanted: list[Column]) -> tuple[Row | None, list[Row]]:
        """The header and the data. Every other row is noted."""
        start = next((i for i, row in enumerate(self.rows) if self.is_data(row)), len(self.rows))
        asked = {c.casefold() for c in wanted if isinstance(c, str) and not NUMERAL.fullmatch(c)}
        top = [_uncommented(row) for row in self.rows[:start]]
        named = [i for i, row in enumerate(top) if asked & set(map(str.casefold, row.cells))]
        place = named[-1] if named else self.header(start)
        body = self.rows[start if place is None else place + 1 :]
        titles = self.rows[: start if place is None else place]
        self.note("title", [row.line for row in titles])
        self.note("comment", [row.line for row in body if _is_comment(row)])
        lines = {row.line for row in body}
        body = [row for row in body if not _is_comment(row)]
        if not body:
            raise InputError("it holds a header, but no data")
        if len(self.numeric) == 1:  # here a blank line may be a missing value
            self.note("blank", [n for n in range(body[0].line, body[-1].line) if n not in lines])
        return None if place is None else _uncommented(self.rows[place]), body

    def is_data(self, row: Row) -> bool:
        return not _is_comment(row) and all(map(NUMERAL.fullmatch, self.under_numbers(row)))

    def under_numbers(self, row: Row) -> list[str]:
        return [row.cells[j] if j < len(row.cells) else "" for j in self.numeric]

    def header(self, start: int) -> int | None:
        """Which row names the columns. None of those above `start` may be damaged data."""
        if self.is_numbering():
            return 0
        width = sum(map(bool, self.rows[min(start, len(self.rows) - 1)].cells))
        place = None
        for i in reversed(range(start)):
            row, comment = _uncommented(self.rows[i]), _is_comment(self.rows[i])
            filled = [cell for cell in row.cells if cell]
            wide = len(filled) >= width or (len(filled) == width - 1 and not row.cells[0])
            if comment:
                place = i if i == start - 1 and len(filled) == width else place
            elif _is_value(filled[0] if filled else "") or (
                place is None and any(map(_is_value, self.under_numbers(row)))
            ):
                raise InputError(
                    f"{_quote(row)}, which is neither a header nor a full row of numbers. "
                    "Correct it or remove it; if it is the header, choose the columns by name"
                )
            elif place is None:
                place = i if wide or len(filled) > 1 else None
                if place is not None and not all(map(_is_comment, self.rows[i + 1 : start])):
                    return i  # the rows under it are data, and will be refused as such
            elif wide and _rivals(row, self.rows[place]):
                raise InputError(
                    f"{_quote(row)}, and {_quote(self.rows[place])}. Which is the header? "
                    "Remove the other, put a blank line under the title, or choose --columns"
                )
        return place

    def is_numbering(self) -> bool:
        """Whether the first row counts the columns, and is unlike the data."""
        row = self.rows[0]
        indexed = not row.cells[0]
        below = [r.cells[indexed:] for r in self.rows[1:SAMPLE]]
        if not _counts_columns(row) or not below:
            return False
        if any(cell.lstrip("-").isdigit() for found in below for cell in found):
            return False
        if len(row.cells) < 3 and not indexed:
            raise InputError(f"{_quote(row)}: is that data or a header? Name the columns")
        self.notes.append(f"took line {row.line}, which counts the columns, for the header")
        return True

    def names(self, header: Row | None, body: list[Row]) -> list[str]:
        """A name for each position, or '' if it has none. Every row gets as many cells."""
        if header is None:
            names, model = [""] * _usual_width(body), "the other rows have"
        else:
            names, model = header.cells[: _width(header)], f"the header on line {header.line} has"
            if self.separator and all(
                _width(row) == len(names) + 1 and row.cells[0] == str(i)
                for i, row in enumerate(body, 1)
            ):
                names.insert(0, "")  # R writes no cell above its row numbers
        for row in body:
            if len(row.cells) != len(names):
                if _width(row) > len(names) or (self.separator and len(row.cells) < len(names)):
                    raise InputError(
                        f"{_quote(row)}: {_width(row)} cells, but {model} {len(names)}"
                    )
                row.cells.extend([""] * (len(names) - len(row.cells)))
        return names

    def numbers(
        self, body: list[Row], positions: list[int], names: Sequence[str]
    ) -> NDArray[np.float64]:
        cells = [row.cells[j] for row in body for j in positions]

        def where(k: int) -> str:
            i, j = divmod(k, len(positions))
            return f"line {body[i].line}, column {brief(repr(names[j]))}: {brief(repr(cells[k]))}"

        plain, text = cells, "".join(cells)
        if "," in text or "−" in text:
            plain = [_plain(cell, True) for cell in cells]
        values = np.array([math.nan])
        with suppress(ValueError):
            values = np.fromiter(map(float, plain), float, len(plain))
        if "_" in text or not np.isfinite(values).all():
            k = next(k for k, cell in enumerate(plain) if not _is_number(cell))
            raise InputError(f"{where(k)} {self.fault(cells[k], positions[k % len(positions)])}")
        if "," in text:
            commas = [k for k, cell in enumerate(cells) if "," in cell]
            if "." in text:
                point = next(k for k, cell in enumerate(cells) if "." in cell)
                raise InputError(
                    f"{where(commas[0])} has a comma, but {where(point)} has a point. "
                    "Use one decimal mark, and no thousands separator"
                )
            if self.separator != ";" and all(THOUSANDS.fullmatch(cells[k]) for k in commas):
                raise InputError(
                    f"{where(commas[0])} may have a decimal comma or a thousands separator. "
                    "Save it with decimal points, and no thousands separator"
                )
            self.notes.append("read commas as decimal marks")
        elif self.separator == ";" and "." in text:  # where 1.234 is often 1234
            points = [k for k, cell in enumerate(cells) if "." in cell]
            if all(THOUSANDS.fullmatch(cells[k]) for k in points):
                raise InputError(
                    f"{where(points[0])} may have a decimal point or a thousands separator. "
                    "Save it with no thousands separator and, for decimals, with commas"
                )
        return values.reshape(len(body), len(positions))

    def fault(self, cell: str, position: int) -> str:
        if cell.startswith("="):
            return "is a formula with no saved value. Open the file in a spreadsheet and save it"
        if not cell or MISSING.fullmatch(cell):
            return "is a missing or infinite value. Fill it in, or remove the row"
        if position not in self.numeric:
            return "is not a number. Choose the columns that hold the data, with --columns"
        return (
            "is not a plain finite number. Write it without units or thousands separators, "
            "or remove the row if it is a total"
        )

    def note(self, kind: str, lines: list[int]) -> None:
        if lines:
            listed = brief(", ".join(map(str, lines[:30])), 60)
            self.notes.append(f"skipped the {kind} line{'s' * (len(lines) > 1)} {listed}")


def _plain(cell: str, decimal_comma: bool) -> str:
    return (cell.replace(",", ".") if decimal_comma else cell).replace("−", "-")


def _is_text(row: Row) -> bool:
    return not any(map(_is_value, row.cells))


def _counts_columns(row: Row) -> bool:
    """Whether it is 0, 1, 2, ..., as pandas names bare columns, perhaps after its index."""
    cells = row.cells[not row.cells[0] :]
    return cells == list(map(str, range(len(cells))))


def _usual_width(rows: list[Row]) -> int:
    return mode(map(_width, rows[-SAMPLE:])) if rows else 0


def _is_number(cell: str) -> bool:
    try:
        return "_" not in cell and math.isfinite(float(cell))
    except ValueError:
        return False


def _is_value(cell: str) -> bool:
    return bool(NUMERAL.fullmatch(cell) or MISSING.fullmatch(cell))


def _rivals(upper: Row, lower: Row) -> bool:
    """Whether the upper row may be the header, and the lower one damaged data or units."""
    phrase = _width(upper) == 1 and " " in upper.cells[0]
    title = phrase and not re.search(r"\b\d", lower.cells[0])
    return upper.line + 1 == lower.line and not title


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("# ") or row.cells == ["#"]


def _uncommented(row: Row) -> Row:
    if not _is_comment(row):
        return row
    return Row(row.line, [row.cells[0][1:].strip(), *row.cells[1:]])


def _width(row: Row) -> int:
    return max((j + 1 for j, cell in enumerate(row.cells) if cell), default=0)


def _quote(row: Row) -> str:
    return f"line {row.line} holds {brief(', '.join(map(repr, row.cells[:40])))}"
