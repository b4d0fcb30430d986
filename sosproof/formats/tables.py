"""Tables of numbers as people save them: guesses at the separator, the header and the totals."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from sosproof.core.algebra.printing import brief
from sosproof.core.tables.cells import (
    NUMERAL,
    Column,
    Row,
    Table,
    array_table,
    number,
    plain,
    positions,
    text_lines,
    text_rows,
    workbook_rows,
)
from sosproof.core.tables.exact import exact_values
from sosproof.errors import InputError
from sosproof.files import PathLike
from sosproof.formats.private import private_table
from sosproof.formats.totals import summary_lines

SAMPLE = 200  # rows enough to tell a file's shape

DECIMAL_COMMA = re.compile(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?")
# A whole number has no zero in front, so 1,05 is one number. 1,5 may be two.
TWO_NUMBERS = re.compile(r"[-+]?\d+,(0|[1-9]\d*)")
NO_SEPARATOR = "\0"
MISSING = re.compile(r"[-+]?(nan?|n/a|null|none|inf(inity)?|[-–—?.]+|#\S+[!?]|#n/a|=.*)", re.I)
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[,.]\d{3}")
OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".npz", ".parquet", ".json", ".gz", ".zip"}


def read_table(
    path: PathLike,
    columns: Column | Iterable[Column] | None = None,
    strict: bool = True,
    *,
    exact: bool = False,
    separator: str | None = None,
    names: Sequence[str] | None = None,
) -> Table:
    """Read a CSV, TSV, .npy or .xlsx file.

    Parameters
    ----------
    path : str or path
    columns : str, int or a list of them, optional
        Names, or numbers from 1 (and from -1 at the end). Without a header, the columns are
        named "1", "2" and so on.
    strict : bool
        If false, the file is private. Its layout comes from its first line and the options, and
        what is no finite number becomes NaN, so that no record causes an error or appears in one.
    exact : bool
        Round no cell to a float, as a certificate needs. The values are then Python objects.
    separator : str, optional
        That of a private file whose header does not show it.
    names : list of str, optional
        Those of all the columns, for a private file that has no header.

    Returns
    -------
    Table
        Its `names`, its `values`, and `notes` on what in the file was not data.
    """
    if strict and (separator or names):
        raise InputError("--separator and --names are for private files; other layouts are found")
    wanted = [columns] if isinstance(columns, str | int) else columns
    wanted = None if wanted is None else list(wanted)
    suffix = Path(path).suffix.lower()
    try:
        if suffix in OTHER_FORMATS:
            raise InputError(f"{suffix} files are not read; save it as .csv, .xlsx or .npy")
        if suffix == ".npy":
            return array_table(path, wanted, strict, exact)
        if not strict:
            return private_table(path, wanted, separator, names)
        if suffix == ".xlsx":
            return _Sheet(workbook_rows(path), "").table(wanted, exact)
        lines = text_lines(path)
        separator = _separator(lines)
        return _Sheet(text_rows(lines, separator), separator).table(wanted, exact)
    except InputError as error:
        named = os.fspath(path) in str(error)
        raise type(error)(str(error) if named else f"{path}: {error}") from None


def _separator(lines: list[str]) -> str:
    filled = ((n, s.strip("\n ")) for n, s in enumerate(lines, 1) if s.strip())
    sample = list(islice(((n, s) for n, s in filled if not s.startswith("# ")), SAMPLE))
    bare = [re.sub(r'"[^"]*"', '""', s) for _, s in sample]
    # Titles say nothing of the separator, and most of them hold a word.
    body = [s for s in bare if not re.search(r"[^\W\d_eE]", s)] or bare[len(bare) // 2 :]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, s)) for s in body) > len(body)

    for separator in ";|\t":
        if mostly(re.escape(separator)) and not (separator == "\t" and mostly(",\t")):
            return separator
    if not body or not all(DECIMAL_COMMA.fullmatch(cell) for s in body for cell in s.split()):
        return "," if mostly(",") else " " if mostly(r"\S\s+\S") else NO_SEPARATOR
    if mostly(r"\S\s+\S"):
        return " "
    first = bare.index(body[0])
    if first:
        return "," if "," in "".join(bare[:first]) and "," in "".join(body) else NO_SEPARATOR
    if all(map(TWO_NUMBERS.fullmatch, body)):
        line, text = sample[0]
        raise InputError(
            f"line {line}: is {brief(text)} two columns, or one number with a decimal comma? "
            "Add a header that says which: 'x,y' or 'x'"
        )
    return NO_SEPARATOR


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

    def table(self, wanted: list[Column] | None, exact: bool) -> Table:
        header, body = self.split(wanted or [])
        names = self.names(header, body)
        used = [j for j, name in enumerate(names) if name or any(row.cells[j] for row in body)]
        labels = [names[j] or str(k) for k, j in enumerate(used, 1)]
        chosen = list(range(len(used))) if wanted is None else positions(labels, wanted)
        if wanted is None and header and used[1:] and not names[used[0]]:
            self.notes.append("left out the first column, which has no name, as row labels")
            del chosen[0]
        picked, places = tuple(labels[k] for k in chosen), [used[k] for k in chosen]
        summaries = summary_lines(body, places)
        self.note("summary", sorted(summaries))
        body = [row for row in body if row.line not in summaries]
        values = self.numbers(body, places, picked)
        if exact:
            left_out = {row.line for row in self.rows} - {row.line for row in body}
            values, notes = exact_values(self.rows, left_out, places)
            self.notes += notes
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
            elif wide and _either_may_be_header(row, self.rows[place]):
                raise InputError(
                    f"{_quote(row)}, and {_quote(self.rows[place])}. Which is the header? "
                    "Remove the other, put a blank line under the title, or choose --columns"
                )
        return place

    def is_numbering(self) -> bool:
        """Whether the first row counts the columns, and is unlike the data."""
        row = self.rows[0]
        indexed = not row.cells[0]
        below = [r.cells[1:] if indexed else r.cells for r in self.rows[1:SAMPLE]]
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
                row.cells[:] = (row.cells + [""] * len(names))[: len(names)]
        return names

    def numbers(
        self, body: list[Row], places: list[int], names: Sequence[str]
    ) -> NDArray[np.float64]:
        cells = [row.cells[j] for row in body for j in places]

        def where(k: int) -> str:
            i, j = divmod(k, len(places))
            return f"line {body[i].line}, column {brief(repr(names[j]))}: {brief(repr(cells[k]))}"

        texts, text = cells, "".join(cells)
        if "," in text or "−" in text:
            texts = [plain(cell, True) for cell in cells]
        values = np.array([math.nan])
        with suppress(ValueError):
            values = np.fromiter(map(float, texts), float, len(texts))
        if "_" in text or not np.isfinite(values).all():
            k = next(k for k, cell in enumerate(cells) if math.isnan(number(cell)))
            raise InputError(f"{where(k)} {self.fault(cells[k], places[k % len(places)])}")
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
        return values.reshape(len(body), len(places))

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
            self.notes.append(f"skipped the {kind} line{'s' if len(lines) > 1 else ''} {listed}")


def _counts_columns(row: Row) -> bool:
    """Whether it is 0, 1, 2, ..., as pandas names bare columns, perhaps after its index."""
    cells = row.cells if row.cells[0] else row.cells[1:]
    return cells == list(map(str, range(len(cells))))


def _usual_width(rows: list[Row]) -> int:
    return mode(map(_width, rows[-SAMPLE:])) if rows else 0


def _is_value(cell: str) -> bool:
    return bool(NUMERAL.fullmatch(cell) or MISSING.fullmatch(cell))


def _either_may_be_header(upper: Row, lower: Row) -> bool:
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
