from typing import Any

import click

from sosproof.cli.searching import (
    cases_option,
    jobs_option,
    least_degree_options,
    search,
    search_command,
)
from sosproof.cli.shell import Exit


@search_command
@click.argument("claim")
@click.option(
    "--parameters",
    multiple=True,
    metavar="NAMES",
    help='Variables or indexed symbols that count toward no degree, such as "X,eps". Repeatable.',
)
@least_degree_options
@cases_option
@jobs_option
def prove(claim: str, **options: Any) -> Exit:
    """Prove CLAIM, a formula or a problem file, or find a counterexample."""
    return search("prove", [claim], **options)
