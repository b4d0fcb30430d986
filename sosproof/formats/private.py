"""Private tables. The header line and the options fix the layout, and each record is read alone.

No record may cause an error, or change how many rows there are or how another is read. So nothing
here looks at two records, and the only limit is on the rows and the chosen columns, which are
public. docs/privacy.md says what a record is.
"""

import csv
import math
import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from pathlib import Path

import numpy as np

from sosproof.core.tables.cells import (
    NUMERAL,
    Column,
    Table,
    cell_texts,
    number,
    positions,
    reading_workbook,
    require_cells,
    sheet_rows,
)
from sosproof.errors import InputError
from sosproof.files import PathLike

SEPARATORS = ",;\t| "
MAX_HEADER = 10**6  # bytes
# Blank lines, the mark that NumPy puts before a header, the header, and its line ending.
HEADER = re.compile(rb"\s*?(?:# )?(?=[\t\S])([^\r\n]+)(\r*\n|\r|\Z)")


def private_table(
    path: PathLike, wanted: list[Column] | None, separator: str | None, names: Sequence[str] | None
) -> Table:
    """A text file or a workbook, with NaN for each cell that is no finite number."""
    if separator not in (None, *SEPARATORS):
        raise InputError("the separator must be a comma, a semicolon, a tab, a bar or a space")
    if Path(path).suffix.lower() == ".xlsx":
        return _workbook(path, wanted, names)
    try:
        with open(path, "rb") as file:
            start, ending = file.read(MAX_HEADER).removeprefix(BOM_UTF8), b"\n"
            if names is None:
                header, ending, start = _header(start)
                separator = separator or _separator(header, wanted)
                names = _confirmed(_cells(header, separator), wanted)
            body = start + file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    separator = separator or ","
    rows = (_cells(record, separator) for record in _records(body, separator, ending))
    return _table(rows, names, wanted, decimal_comma=separator == ";")


def _header(start: bytes) -> tuple[bytes, bytes, bytes]:
    """The header line, the byte that ends a line, and what follows the header."""
    if not (found := HEADER.match(start)):
        raise InputError("it is empty")
    if b"\0" in found[1]:
        raise InputError("it is not UTF-8 text; save it with the UTF-8 encoding")
    if not found[2]:
        raise InputError("its header line does not end, so it holds no data")
    if found[1].count(b'"') % 2:
        raise InputError("its header must be one line, but a quotation mark in it is not closed")
    return found[1], found[2][-1:], start[found.end() :]


def _separator(header: bytes, wanted: list[Column] | None) -> str:
    """The only one that the header holds, or the only one that gives the names asked for."""
    bare = re.sub(rb'"[^"]*"', b"x", header).strip(b" ")
    found = [s for s in SEPARATORS if s.encode() in bare]
    # A space separates only where nothing else does, and even then it may be part of one name.
    choices = [" ", ","] if found == [" "] else [s for s in found if s != " "] or [","]
    if len(choices) > 1 and (words := _words(wanted)):
        choices = [s for s in choices if words <= set(map(str.casefold, _cells(header, s)))]
    if len(choices) != 1:
        raise InputError(
            "its first line must be the header, and that line does not show what separates the "
            "columns. Remove any title, and name the --columns or give the --separator. If it "
            "has no header, give --names"
        )
    return choices[0]


def _confirmed(header: list[str], wanted: list[Column] | None) -> list[str]:
    """Refuse a header that may be a record, since the names are published."""
    named = _words(wanted) & set(map(str.casefold, header))
    if not named and any(map(NUMERAL.fullmatch, header)):
        raise InputError(
            "its first line holds a number, and so may be a record. A private file needs a "
            "header of words, or else --names"
        )
    return header


def _words(wanted: list[Column] | None) -> set[str]:
    """The columns that were asked for by a name that is no number."""
    return {c.strip().casefold() for c in map(str, wanted or ()) if not NUMERAL.fullmatch(c)}


def _records(body: bytes, separator: str, ending: bytes) -> Iterator[bytes]:
    """A record that is valid by RFC 4180 may span lines. Any other line is a record by itself.

    `csv.reader` cannot split them: it lets one stray quotation mark swallow the lines after it.
    """
    gap, pad = (b" \t", b"") if separator == " " else (separator.encode(), b" *")
    quoted = rb'%b(?>(?:"[^"]*")+)%b' % (pad, pad)
    cell = rb'(?>%b|[^"%b%b]*)' % (quoted, gap, ending)
    valid = rb"%b(?>(?:[%b]%b)*)\r*?(?:%b|\Z)" % (cell, gap, cell, ending)
    line = rb"[^%b]*%b?" % (ending, ending)
    return (found[0] for found in re.finditer(rb"(?!\Z)(?:%b|%b)" % (valid, line), body))


def _cells(record: bytes, separator: str) -> list[str]:
    text = record.decode(errors="replace")
    if separator == " ":
        text = text.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell past the parser's limit, or a carriage return in mid-line
        return []
    return [cell.strip() for cell in cells]


def _workbook(path: PathLike, wanted: list[Column] | None, names: Sequence[str] | None) -> Table:
    """Read the first sheet. Choosing a sheet by its contents would depend on the records."""
    import openpyxl

    with reading_workbook(), open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
        sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
        rows: Iterator[list[str]] = map(cell_texts, sheet_rows(sheet))
        if names is None:
            rows = dropwhile(lambda cells: not any(cells), rows)
            names = _confirmed(next(rows, []), wanted)
        blanks = [""] * len(names)  # a sheet does not store the empty cells at a row's end
        return _table(((cells + blanks)[: len(blanks)] for cells in rows), names, wanted)


def _table(
    rows: Iterable[list[str]],
    names: Sequence[str],
    wanted: list[Column] | None,
    decimal_comma: bool = False,
) -> Table:
    chosen = positions(names, wanted) if wanted is not None else np.flatnonzero(names).tolist()
    width = max((j + 1 for j, name in enumerate(names) if name or j in chosen), default=0)
    values: list[float] = []
    for cells in rows if chosen else ():
        fits = len(cells) >= width and not any(cells[len(names) :])
        values += [number(cells[j], decimal_comma) if fits else math.nan for j in chosen]
        require_cells(len(values))
    if not values:
        raise InputError("it holds no data")
    return Table(tuple(names[j] for j in chosen), np.reshape(values, (-1, len(chosen))))
