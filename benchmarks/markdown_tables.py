"""The one writer of tables. A table is an iterable of rows, of which the first is the header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sosproof.files import write_text

Row = Sequence[object]
Table = Iterator[Row]


def show(rows: Iterable[Row]) -> str:
    """Print each row as soon as it is measured, and return the whole text."""
    text = ""
    for row in rows:
        line = "| " + " | ".join(map(_cell, row)) + " |\n"
        if not text:
            line += "|" + "---|" * len(row) + "\n"
        print(line, end="", flush=True)
        text += line
    return text


def update(docs: Path, name: str, table: str) -> None:
    """Replace the table under `<!-- table: NAME -->`, on whichever page has that line."""
    marker = f"<!-- table: {name} -->\n\n"
    for page in docs.glob("*.md"):
        before, found, rest = page.read_text(encoding="utf-8").partition(marker)
        if found:
            write_text(page, before + marker + table + re.sub(r"\A(\|.*\n)*\n?", "\n", rest))


def _cell(value: object) -> str:
    if isinstance(value, float):
        if value and abs(value) < 1e-3:
            return f"{value:.0e}".replace("e-0", "e-")
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "–" if value is None else str(value).replace("|", "\\|")
