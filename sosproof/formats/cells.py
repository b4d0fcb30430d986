"""A text file or a workbook as rows of cells, before anything is taken for a name or a number."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from sosproof.algebra.printing import brief
from sosproof.errors import Error, InputError, TooLarge
from sosproof.files import PathLike, read_text

MAX_MEGABYTES = 100
MAX_CELLS = 10_000_000
SAMPLE = 200  # rows enough to tell a file's shape

DECIMAL_COMMA = re.compile(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?")
# A whole number has no zero in front, so 1,05 is one number. 1,5 may be two.
TWO_NUMBERS = re.compile(r"[-+]?\d+,(0|[1-9]\d*)")
NO_SEPARATOR = "\0"


class Row(NamedTuple):
    line: int
    cells: list[str]


def text_rows(path: PathLike, strict: bool) -> tuple[list[Row], str]:
    """The rows of a delimited file, and its separator."""
    text = read_text(path, MAX_MEGABYTES)
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it with the UTF-8 encoding")
    lines = io.StringIO(text, newline=None).readlines()
    separator = _separator(lines, strict)
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    if not strict:  # no line may swallow the next, or stop the reader
        longest = csv.field_size_limit()
        lines = [s if len(s) < longest and s.count('"') % 2 == 0 else "?" for s in lines]
        lines = [re.sub('"[^"]*"', lambda m: m[0][1:-1].replace(separator, "?"), s) for s in lines]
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

    return _limited(rows()), separator


def _holds_a_row(cell: str) -> bool:
    return bool(re.search(r"\d\s*\n|\n\s*[-+]?\d|\n\Z", cell))


def _separator(lines: list[str], strict: bool) -> str:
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
        if not strict:
            return ","
        line, text = sample[0]
        raise InputError(
            f"line {line}: is {brief(text)} two columns, or one number with a decimal comma? "
            "Add a header that says which: 'x,y' or 'x'"
        )
    return NO_SEPARATOR


def workbook_rows(path: PathLike) -> list[Row]:
    """The rows of the one sheet that holds anything, with each formula's saved value."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * 10**6:
                raise TooLarge(f"unpacked, it is larger than the limit of {MAX_MEGABYTES} MB")
        rows = _sheet(path, values=False)
        if any(cell.startswith("=") for row in rows for cell in row.cells):
            for row, saved in zip(rows, _sheet(path, values=True), strict=True):
                # A formula that was never calculated stays, and so is no blank.
                row.cells[:] = [b or a for a, b in zip(row.cells, saved.cells, strict=True)]
        return rows
    except Error:
        raise
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}") from None
    except Exception:  # a damaged workbook fails in any of zipfile, the XML parser and openpyxl
        raise InputError("it is not an .xlsx workbook, or it is damaged") from None


def _sheet(path: PathLike, values: bool) -> list[Row]:
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state them wrongly
        for line, cells in enumerate(sheet.values, 1):
            yield Row(line, ["" if cell is None else str(cell).strip() for cell in cells])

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


def _limited(rows: Iterable[Row]) -> list[Row]:
    kept, count = [], 0
    for row in rows:
        kept.append(row)
        require_cells(count := count + (len(row.cells) or 1))
    return kept


def require_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise TooLarge(f"it is past the limit of {MAX_CELLS:,} cells")
