from pathlib import Path
from typing import Any

import click

from sosproof import display
from sosproof.cli.searching import EXITS, _fields, search, search_command
from sosproof.cli.shell import Exit, print_json, progress, require_writable
from sosproof.errors import InputError
from sosproof.formats import refute_smtlib
from sosproof.formats.exporting import format_of
from sosproof.prover import Result


@search_command
@click.argument("relations", nargs=-1)
def refute(relations: tuple[str, ...], **options: Any) -> Exit:
    """Prove that RELATIONS have no real solution, or find one.

    They are formulas or files of them, or one SMT-LIB script whose name ends in .smt2.
    """
    sources = [*relations, *options["given"]]
    if not sources:
        raise InputError("give the relations to refute")
    if all(format_of(source) != "smtlib" for source in sources):
        return search("refute", list(relations), **options)
    if sources[1:]:
        raise InputError("an SMT-LIB script is refuted alone; put the other relations in it")
    require_writable(options["output"], *sources)
    with progress() as listener:
        result = refute_smtlib(
            sources[0], options["degree"], options["time_limit"], progress=listener
        )
    return _report(result, options["output"], options["as_json"], options["full"])


def _report(answer: Result, output: Path | None, as_json: bool, full: bool) -> Exit:
    certificate = answer.certificate or answer.evidence
    if output and certificate:
        certificate.save(output)
    if as_json:
        print_json({**_fields(answer), "file": output if certificate else None})
    else:
        click.echo(display.show(answer, full))
        if output:
            wrote = f"wrote the {certificate.kind} to {output}" if certificate else None
            click.echo(f"\n{wrote or 'nothing was written'}")
    return EXITS[answer.status]
