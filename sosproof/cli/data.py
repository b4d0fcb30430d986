"""Data files, for the commands that read one."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from sosproof.formats.tables import Table

columns_option = click.option(
    "--columns", metavar="LIST", help="The data's columns, by name or number from 1: a,b or 1,2."
)


def read_columns(path: str, columns: str | None = None, *, private: bool = False) -> "Table":
    """Of `private` data nothing is said: a note on a cell or a skipped line would publish it."""
    from sosproof.formats.tables import read_table

    chosen = None if columns is None else map(str.strip, columns.split(","))
    table = read_table(path, chosen, strict=not private)
    for note in () if private else table.notes:
        click.echo(f"note: {note}", err=True)
    return table
