import os
from pathlib import Path
from typing import Any

import click

from sosproof import formats, load
from sosproof.cli.certificates import data_options, read_data
from sosproof.cli.options import given_option, integers_option, output_option
from sosproof.cli.problems import read_problem
from sosproof.cli.shell import Command, Exit, require_writable
from sosproof.core.algebra import CONTRADICTION
from sosproof.core.kernel.certificate import MAX_MEGABYTES
from sosproof.core.verification.library import bundled
from sosproof.errors import InputError
from sosproof.files import read_text
from sosproof.formats.exporting import FORMATS, format_of, to_text


@click.command(cls=Command)
@click.argument("source")
@given_option
@integers_option
@output_option
@click.option(
    "--format",
    "-f",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="By default, that of the output's extension: .v, .smt2 or .dat-s.",
)
@click.option(
    "--task",
    type=click.Choice(["prove", "refute", "minimize"]),
    default="prove",
    show_default=True,
    help="What a problem asks for.",
)
@click.option("--degree", "-d", type=int, help="Of the relaxation in an SDPA file.")
@data_options
def export(
    source: str,
    given: tuple[str, ...],
    integers: tuple[str, ...],
    output: Path | None,
    format: str | None,
    task: str,
    degree: int | None,
    data: str | None,
    columns: str | None,
) -> Exit:
    """Write SOURCE, a certificate, a formula or a problem file, for another system.

    Coq takes a certificate only. Without --output, Coq and SMT-LIB are printed.
    """
    require_writable(output, source, data, *given)
    if format_of(source) == "smtlib":
        raise InputError(f"{source} is a script: refute it, and export the certificate")
    subject: Any
    about = None
    if _is_certificate(source):
        subject, hypotheses = load(source), read_problem("refute", [], given).given
        about = read_data(subject, data, columns)
    elif data or columns:
        raise InputError("only a certificate is about data")
    else:
        problem = read_problem(task, [source], given)
        goals = {"prove": problem.claims, "refute": CONTRADICTION, "minimize": problem.objective}
        subject, hypotheses = goals[task], problem.given
    if output is None:
        # It is a file's content, so it is UTF-8 whatever the terminal's encoding.
        click.echo(to_text(subject, hypotheses, format, degree, about, integers).encode(), nl=False)
        return Exit.YES
    formats.export(
        subject, output, hypotheses, format=format, degree=degree, data=about, integers=integers
    )
    click.echo(f"wrote {output}")
    if format_of(output) == "coq" and not output.stem.isidentifier():
        click.echo("note: coqc needs a file name of letters, digits and underscores", err=True)
    return Exit.YES


def _is_certificate(source: str) -> bool:
    if os.path.isfile(source):
        return read_text(source, MAX_MEGABYTES).lstrip().startswith("{")
    return source in bundled()
