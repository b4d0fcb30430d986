from typing import Any

import click

from sosproof.cli.certificates import data_options, read_data
from sosproof.cli.options import full_option, given_option, integers_option, json_option
from sosproof.cli.problems import is_readable, read_problem
from sosproof.cli.shell import Command, Exit, print_json
from sosproof.core.algebra.sums.constants import fixed_sizes
from sosproof.core.kernel import Counterexample, DualBound, Evidence, Theorem
from sosproof.core.syntax.scope import Scope
from sosproof.core.verification.checking import examine
from sosproof.core.verification.library import load
from sosproof.display import text
from sosproof.display.sentences import WHOLE
from sosproof.search.results import coordinates

INCOMPLETE = "incomplete: the kernel accepts what follows, but the subject needs --data"


@click.command(cls=Command)
@click.argument("file")
@click.option(
    "--claim",
    "claims",
    multiple=True,
    metavar="TEXT",
    help="Require a proof of this formula or problem file. Repeatable.",
)
@given_option
@integers_option
@click.option("--degree", "-d", type=int, help="Require Putinar proofs of this degree or less.")
@data_options
@json_option
@full_option
def verify(
    file: str,
    claims: tuple[str, ...],
    given: tuple[str, ...],
    integers: tuple[str, ...],
    degree: int | None,
    data: str | None,
    columns: str | None,
    as_json: bool,
    full: bool,
) -> Exit:
    """Check the certificate in FILE, or a bundled one by name, and say what it establishes."""
    (scope := Scope()).scan([source for source in (*claims, *given) if not is_readable(source)])
    problems = [read_problem("prove", [claim], [], scope) for claim in claims]
    shared = read_problem("refute", [], given, scope).given
    certificate = load(file)
    checked = examine(certificate, read_data(certificate, data, columns))
    found = (
        {} if claims else dict(checked.matching(None, shared if given else None, degree, integers))
    )
    vacuous = {name for name, item in found.items() if checked.is_vacuous(item, shared)}
    for problem in problems:  # the hypotheses in a file are for its own claims alone
        allowed = problem.given + shared
        found |= (matched := checked.matching(problem.claims, allowed, degree, integers))
        vacuous |= {name for name, item in matched.items() if checked.is_vacuous(item, allowed)}
    is_valid = checked.is_complete or bool(claims)  # a claim stands whatever the subject says
    if as_json:
        every = [{"name": x, **_described(found[x]), "vacuous": x in vacuous} for x in found]
        summary = {"vacuous": bool(vacuous), "subject": checked.subject or None, "all": every}
        print_json({"status": "valid" if is_valid else "incomplete", **every[0], **summary})
    else:
        detail, lines = WHOLE if full else text.BRIEF, [] if is_valid else [INCOMPLETE]
        if written := text.written(checked, detail):
            lines += [f"valid {written[0]}", *written[1:]]
        for name, item in found.items() if checked.shown else ():
            title, claim, hypotheses, words, notes = text.statement(
                name, item, detail, name in vacuous
            )
            # An ordinary theorem speaks for itself.
            words = [] if isinstance(item, Theorem) and item.conclusion.degree else words
            lines += [f"valid {title}" if is_valid else title, claim, *hypotheses, *words, *notes]
        click.echo("\n".join(lines + text.subject(checked, detail)))
    return Exit.YES if is_valid else Exit.UNKNOWN


def _described(item: Theorem | Evidence) -> dict[str, Any]:
    if isinstance(item, DualBound):
        parts = [
            {"claim": p.claim, "hypotheses": sorted(map(str, p.hypotheses)), "degree": p.degree}
            for p in item.parts
        ]
        unknowns = sorted(item.unknowns)
        return {"kind": item.kind, "claim": item.conclusion, "unknowns": unknowns, "parts": parts}
    fields: dict[str, Any] = {"kind": item.kind, "hypotheses": sorted(map(str, item.hypotheses))}
    if isinstance(item, Theorem):
        fields |= {"claim": item.conclusion, "degree": item.degree, "putinar": item.putinar}
        if item.constants:
            sizes = fixed_sizes(item.constants.values())
            fields |= {"constants": list(item.constants), "sizes": sizes}
        return fields | {"parameters": sorted(item.parameters)}
    if isinstance(item, Counterexample):
        point = coordinates(item.place, item.place.middle)
        return fields | {"claim": item.claim, "counterexample": {**item.sizes, **point}}
    return fields | {"claim": item.claim, "degree": item.degree}
