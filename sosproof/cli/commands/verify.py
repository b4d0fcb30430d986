from typing import Any

import click

from sosproof import verify_all
from sosproof.cli.options import full_option, given_option, json_option
from sosproof.cli.problems import read_problem
from sosproof.cli.shell import Command, Exit, print_json
from sosproof.display.text import statement
from sosproof.kernel import Counterexample, Evidence, Theorem


@click.command(cls=Command)
@click.argument("file")
@click.option("--claim", metavar="TEXT", help="Require a proof of this formula or problem file.")
@given_option
@json_option
@full_option
def verify(file: str, claim: str | None, given: tuple[str, ...], as_json: bool, full: bool) -> Exit:
    """Check the certificate in FILE exactly, and say what it establishes."""
    problem = read_problem("prove", [] if claim is None else [claim], given)
    checked = verify_all(file, problem.claims or None, problem.given or None)
    if as_json:
        found = [{"name": name, **_described(item)} for name, item in checked.items()]
        print_json({"status": "valid", **found[0], "all": found})
    else:
        for name, item in checked.items():
            click.echo(f"valid {statement(name, item, full)}")
    return Exit.YES


def _described(item: Theorem | Evidence) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": item.kind, "hypotheses": sorted(map(str, item.hypotheses))}
    if isinstance(item, Theorem):
        return fields | {"claim": item.conclusion, "degree": item.degree, "putinar": item.putinar}
    if isinstance(item, Counterexample):
        return fields | {"claim": item.claim, "counterexample": dict(item.point)}
    return fields | {"claim": item.claim, "degree": item.degree}
