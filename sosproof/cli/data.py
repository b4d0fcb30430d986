"""Data files, for the commands that certify one and for `verify`."""

from typing import Any

import click

columns_option = click.option(
    "--columns", metavar="LIST", help="The data's columns, by name or number from 1: a,b or 1,2."
)


def read_data(path: str, columns: str | None = None) -> Any:
    from sosproof.formats.tables import read_table

    table = read_table(path, None if columns is None else map(str.strip, columns.split(",")))
    for note in table.notes:
        click.echo(f"note: {note}", err=True)
    return table.values
