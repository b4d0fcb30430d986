"""Data files, for the commands that read one."""

from typing import TYPE_CHECKING, Any

import click

from sosproof.errors import InputError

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


def read_labelled(
    path: str, columns: str | None, target: str | None, *, exact: bool = True
) -> tuple[list[str], Any, int]:
    """The names, the values, and which column is the target. By default it is the last."""
    import numpy as np

    from sosproof.formats.tables import read_table

    table = read_columns(path, columns, exact=exact)
    names, values = list(table.names), table.values
    if target is None:
        return names, values, len(names) - 1
    label = read_table(path, target.strip(), exact=exact)
    if len(label.values) != len(values):
        raise InputError("the target and the other columns have different numbers of rows")
    if label.names[0] in names:
        return names, values, names.index(label.names[0])
    return [*names, *label.names], np.hstack([values, label.values]), len(names)


def listed(text: str | None) -> list[str] | None:
    return None if text is None else [part.strip() for part in text.split(",")]
