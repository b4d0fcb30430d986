"""What the commands that check a certificate's subject share."""

from collections.abc import Callable
from pathlib import Path

import click

from sosproof.cli.data import columns_option, read_columns
from sosproof.cli.shell import Exit
from sosproof.core.kernel import Certificate
from sosproof.core.verification.checking import DataLike
from sosproof.errors import InputError


def data_options(command: Callable[..., Exit]) -> Callable[..., Exit]:
    data = click.option("--data", metavar="FILE", help="The data set or script that it is about.")
    return data(columns_option(command))


def read_data(certificate: Certificate, data: str | None, columns: str | None) -> DataLike | None:
    """A table or the path of a script, as the certificate's subject asks."""
    if data is None:
        if columns is not None:
            raise InputError("--columns needs --data")
        return None
    is_script = (certificate.subject or {}).get("kind") == "smtlib"
    return Path(data) if is_script else read_columns(data, columns).values
