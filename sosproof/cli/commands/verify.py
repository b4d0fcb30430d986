from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from sosproof.algebra import printing, rational
from sosproof.cli.data import columns_option, read_columns
from sosproof.cli.options import full_option, given_option, json_option
from sosproof.cli.problems import read_problem
from sosproof.cli.shell import Command, Exit, print_json
from sosproof.display.text import WIDTH, statement
from sosproof.errors import InputError
from sosproof.kernel import Counterexample, Evidence, Theorem
from sosproof.verification.checking import examine
from sosproof.verification.library import load

SHORT = 8  # a longer fraction is given as a decimal too


@click.command(cls=Command)
@click.argument("file")
@click.option("--claim", metavar="TEXT", help="Require a proof of this formula or problem file.")
@given_option
@click.option("--data", metavar="FILE", help="The data set or script that it is about.")
@columns_option
@json_option
@full_option
def verify(
    file: str,
    claim: str | None,
    given: tuple[str, ...],
    data: str | None,
    columns: str | None,
    as_json: bool,
    full: bool,
) -> Exit:
    """Check the certificate in FILE, or a bundled one by name, and say what it establishes."""
    if columns is not None and data is None:
        raise InputError("--columns needs --data")
    problem = read_problem("prove", [] if claim is None else [claim], given)
    certificate = load(file)
    source = None
    if data is not None:
        is_script = (certificate.subject or {}).get("kind") == "smtlib"
        source = Path(data) if is_script else read_columns(data, columns).values
    checked, subject = examine(certificate, problem.claims or None, problem.given or None, source)
    if as_json:
        found = [{"name": name, **_described(item)} for name, item in checked.items()]
        print_json({"status": "valid", **found[0], "subject": subject or None, "all": found})
        return Exit.YES
    for name, item in checked.items():
        click.echo(f"valid {statement(name, item, full)}")
    if subject:
        click.echo(_summary(subject, full))
    return Exit.YES


def _described(item: Theorem | Evidence) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": item.kind, "hypotheses": sorted(map(str, item.hypotheses))}
    if isinstance(item, Theorem):
        fields |= {"claim": item.conclusion, "degree": item.degree, "putinar": item.putinar}
        return fields | {"parameters": sorted(item.parameters)}
    if isinstance(item, Counterexample):
        return fields | {"claim": item.claim, "counterexample": dict(item.point)}
    return fields | {"claim": item.claim, "degree": item.degree}


def _summary(subject: Mapping[str, object], full: bool) -> str:
    width = max(map(len, subject))
    lines = ["subject"]
    for name, value in subject.items():
        text = _text(value)
        if isinstance(value, Fraction) and len(text) > SHORT:
            text += f"  (about {printing.rounded(rational(value))})"
        whole = full or isinstance(value, str)
        lines.append(f"  {name:{width}}  {text if whole else printing.brief(text, WIDTH)}")
    return "\n".join(lines)


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    return printing.number(rational(value)) if isinstance(value, Fraction) else str(value)
