"""Data files, for the commands that read one."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from sosproof.core.tables.cells import Table

columns_option = click.option(
    "--columns", metavar="LIST", help="The data's columns, by name or number from 1: a,b or 1,2."
)


def read_columns(
    path: str, columns: str | None = None, *, exact: bool = True, **layout: Any
) -> "Table":
    """Read a table and print its notes. Unless told otherwise, no cell is rounded."""
    from sosproof.formats.tables import read_table

    table = read_table(path, listed(columns), exact=exact, **layout)
    for note in table.notes:
        click.echo(f"note: {note}", err=True)
    return table


def listed(text: str | None) -> list[str] | None:
    return None if text is None else [part.strip() for part in text.split(",")]
