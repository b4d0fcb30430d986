from typing import Any

import click

from sosproof.cli.searching import search, search_command
from sosproof.cli.shell import Exit


@search_command
@click.argument("claim")
def prove(claim: str, **options: Any) -> Exit:
    """Prove CLAIM, a formula or a problem file, or find a counterexample."""
    return search("prove", [claim], **options)
