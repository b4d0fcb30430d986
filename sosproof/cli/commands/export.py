import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from sosproof import Certificate, formats, load
from sosproof.cli.certificates import data_options, read_data
from sosproof.cli.options import given_option, integers_option, output_option
from sosproof.cli.problems import read_problem
from sosproof.cli.shell import Command, Exit, require_writable
from sosproof.core.algebra import CONTRADICTION
from sosproof.core.algebra.printing import brief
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
    help="By default, that of the output's extension: .v, .lean, .smt2 or .dat-s.",
)
@click.option(
    "--task",
    type=click.Choice(["prove", "refute", "minimize"]),
    default="prove",
    show_default=True,
    help="What a problem asks for.",
)
@click.option("--degree", "-d", type=int, help="Of the relaxation in an SDPA file.")
@click.option(
    "--at",
    multiple=True,
    metavar="NAME=VALUE",
    help="A size or a number, for a proof that holds at every size. Repeatable.",
)
@data_options
def export(
    source: str,
    given: tuple[str, ...],
    integers: tuple[str, ...],
    output: Path | None,
    format: str | None,
    task: str,
    degree: int | None,
    at: tuple[str, ...],
    data: str | None,
    columns: str | None,
) -> Exit:
    """Write SOURCE, a certificate, a formula or a problem file, for another system.

    Coq and Lean take a certificate only. Without --output, all but SDPA are printed.
    """
    require_writable(output, source, data, *given)
    if format_of(source) == "smtlib":
        raise InputError(f"{source} is a script: refute it, and export the certificate")
    subject: Any
    about = None
    if _is_certificate(source):
        subject, hypotheses = load(source), read_problem("refute", [], given).given
        about = read_data(subject, data, columns)
        subject = _unrolled(subject, at) if at else subject
    elif data or columns or at:
        raise InputError("--data, --columns and --at are only for a certificate")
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


def _unrolled(certificate: Certificate, settings: Sequence[str]) -> Certificate:
    from sosproof import lemmas

    values: dict[str, object] = {}
    for setting in (part for text in settings for part in text.split(",")):
        name, _, value = map(str.strip, setting.partition("="))
        if not (name and value):
            raise InputError(f"--at takes NAME=VALUE, such as N=3, not {brief(repr(setting))}")
        values[name] = int(value) if re.fullmatch("[0-9]{1,9}", value) else value
    if not (theorems := certificate.check()):
        raise InputError(f"--at is for a proof, and this is a {certificate.kind}")
    return lemmas.certificate(**{name: theorem.at(values) for name, theorem in theorems.items()})


def _is_certificate(source: str) -> bool:
    if os.path.isfile(source):
        return read_text(source, MAX_MEGABYTES).lstrip().startswith("{")
    return source in bundled()
