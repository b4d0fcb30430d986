from typing import Any

import click

from sosproof.cli.searching import search, search_command
from sosproof.cli.shell import Exit


@search_command
@click.argument("objective")
def minimize(objective: str, **options: Any) -> Exit:
    """Prove a lower bound on OBJECTIVE, a formula or a problem file."""
    return search("minimize", [objective], **options)
