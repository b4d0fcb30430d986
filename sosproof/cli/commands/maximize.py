from typing import Any

import click

from sosproof.cli.searching import both_sides_options, jobs_option, search, search_command
from sosproof.cli.shell import Exit


@search_command
@click.argument("objective")
@both_sides_options
@jobs_option
def maximize(objective: str, **options: Any) -> Exit:
    """Prove an upper bound on OBJECTIVE, a formula or a problem file."""
    return search("maximize", [objective], **options)
