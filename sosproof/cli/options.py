"""Options that several commands share."""

from pathlib import Path

import click

given_option = click.option(
    "--given",
    "-g",
    multiple=True,
    metavar="TEXT",
    help="A hypothesis, or a file of them. Repeatable.",
)
integers_option = click.option(
    "--integers",
    multiple=True,
    metavar="NAMES",
    help='Variables that take only whole values, such as "m,n". Repeatable.',
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print for programs.")
full_option = click.option("--full", is_flag=True, help="Cut nothing short.")


output_option = click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
time_limit_option = click.option(
    "--time-limit", "-t", type=float, default=60, show_default=True, help="In seconds."
)
