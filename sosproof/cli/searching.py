"""What `prove`, `refute`, `minimize` and `maximize` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import sosproof
from sosproof import display
from sosproof.cli.options import (
    full_option,
    given_option,
    json_option,
    output_option,
    time_limit_option,
)
from sosproof.cli.problems import goal_of, read_problem
from sosproof.cli.shell import Command, Exit, print_json, progress, require_writable
from sosproof.core.kernel import Certificate
from sosproof.search.results import Answer, Optimum, Result, Status

EXITS = {Status.PROVED: Exit.YES, Status.DISPROVED: Exit.NO, Status.UNKNOWN: Exit.UNKNOWN}


degree_option = click.option(
    "--degree", "-d", type=int, help="Ask only for a Putinar proof of this degree."
)
cases_option = click.option(
    "--cases",
    multiple=True,
    metavar="TEXT",
    help="A polynomial to split on the sign of. Repeatable.",
)
jobs_option = click.option(
    "--jobs", "-j", "n_jobs", type=int, help="Searches to run at once.  [default: one per core]"
)


def search_command(function: Callable[..., Exit]) -> click.Command:
    for option in (
        full_option,
        json_option,
        output_option,
        time_limit_option,
        degree_option,
        given_option,
    ):
        function = option(function)
    return click.command(cls=Command)(function)


def search(
    task: str,
    sources: list[str],
    given: tuple[str, ...],
    degree: int | None,
    time_limit: float,
    output: Path | None,
    as_json: bool,
    full: bool,
    **splitting: Any,
) -> Exit:
    require_writable(output, *sources, *given)
    problem = read_problem(task, sources, given)
    goal = goal_of(task, problem)
    with progress() as listener:
        answer = getattr(sosproof, task)(
            *goal, problem.given, degree, time_limit, progress=listener, **splitting
        )
    return report(answer, output, as_json, full)


def report(answer: Answer, output: Path | None, as_json: bool, full: bool) -> Exit:
    certificate = certificate_of(answer)
    if output and certificate:
        certificate.save(output)
    if as_json:
        print_json({**fields_of(answer), "file": output if certificate else None})
    else:
        click.echo(display.show(answer, full))
        if output and certificate:
            click.echo(f"\nwrote the {certificate.kind} to {output}")
        elif output:
            click.echo("\nnothing was written")
    return EXITS[answer.status]


def certificate_of(answer: Answer) -> Certificate | None:
    """The proof, or else the evidence against the claim."""
    return answer.certificate or getattr(answer, "evidence", None)


def fields_of(answer: Answer) -> dict[str, Any]:
    names = ["status", "reason", "cause", "vacuous", "hypotheses", "unused"]
    if isinstance(answer, Result):
        names.append("counterexample")
    if isinstance(answer, Optimum):
        names += [
            "lower_bound",
            "upper_bound",
            "point",
            "value",
            "flat",
            "maximizers" if answer.maximum else "minimizers",
        ]
    fields = {name: getattr(answer, name) for name in names}
    if isinstance(answer, Result):
        fields["pseudoexpectation"] = answer.pseudoexpectation is not None
    return fields | {name: getattr(answer.theorem, name, None) for name in ("degree", "putinar")}
