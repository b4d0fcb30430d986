from typing import Any

import click

from sosproof.cli.searching import search, search_command
from sosproof.cli.shell import Exit
from sosproof.errors import InputError


@search_command
@click.argument("relations", nargs=-1)
def refute(relations: tuple[str, ...], **options: Any) -> Exit:
    """Prove that RELATIONS, formulas or files, have no real solution, or find one."""
    if not relations and not options["given"]:
        raise InputError("give the relations to refute")
    return search("refute", list(relations), **options)
