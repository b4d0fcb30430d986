"""What `prove`, `refute`, `minimize` and `maximize` share."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import sosproof
from sosproof import display
from sosproof.cli.options import (
    full_option,
    given_option,
    integers_option,
    json_option,
    output_option,
    time_limit_option,
)
from sosproof.cli.problems import goal_of, read_problem
from sosproof.cli.shell import Command, Exit, print_json, progress, require_writable
from sosproof.core.algebra.polynomial import split_names
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Certificate
from sosproof.errors import InputError
from sosproof.search.degrees import LeastDegree
from sosproof.search.results import Answer, Optimum, Result, Status

EXITS = {Status.PROVED: Exit.YES, Status.DISPROVED: Exit.NO, Status.UNKNOWN: Exit.UNKNOWN}


cases_option = click.option(
    "--cases",
    multiple=True,
    metavar="TEXT",
    help="A polynomial to split on the sign of. Repeatable.",
)
both_sides_option = click.option(
    "--both-sides",
    is_flag=True,
    help="With --degree, also find an exact pseudoexpectation that nearly attains the bound.",
)
jobs_option = click.option(
    "--jobs", "-j", "n_jobs", type=int, help="Searches to run at once.  [default: one per core]"
)


def least_degree_options(function: Callable[..., Exit]) -> Callable[..., Exit]:
    least = click.option(
        "--least-degree",
        is_flag=True,
        help="Find the least degree of a Putinar proof, up to any --degree.",
    )
    meaning = "With --least-degree, the file for the pseudoexpectation of the degree below."
    return least(_evidence_option(meaning)(function))


def both_sides_options(function: Callable[..., Exit]) -> Callable[..., Exit]:
    meaning = "With --both-sides, the file for the pseudoexpectation."
    return both_sides_option(_evidence_option(meaning)(function))


def _evidence_option(meaning: str) -> Callable[[Callable[..., Exit]], Callable[..., Exit]]:
    return click.option("--evidence", type=click.Path(dir_okay=False, path_type=Path), help=meaning)


def relaxation_options(function: Callable[..., Exit]) -> Callable[..., Exit]:
    """The options that `read_relaxation` reads."""
    options = (
        click.option(
            "--degree", "-d", type=int, help="Ask only for a Putinar proof of this degree."
        ),
        click.option(
            "--degree-in",
            multiple=True,
            metavar="NAME=N",
            help="A limit on the degree in one variable or vector. Repeatable.",
        ),
        click.option("--cliques", help='"star", or groups of variables such as "x,y;y,z".'),
        click.option("--solver", metavar="NAME", help="The SDP solver.  [default: by size]"),
        click.option(
            "--symmetry/--no-symmetry",
            default=True,
            help="Look for permutations that keep a large problem as it is.  [default: on]",
        ),
    )
    for option in reversed(options):
        function = option(function)
    return function


def read_relaxation(
    degree: int | None,
    degree_in: Sequence[str],
    cliques: str | None,
    solver: str | None,
    symmetry: bool,
) -> dict[str, Any]:
    """The keyword arguments of a search, from the text of their options."""
    return {
        "degree": degree,
        "degree_in": _degree_limits(degree_in) or None,
        "cliques": None if cliques is None else _cliques(cliques),
        "solver": solver,
        "symmetry": symmetry,
    }


def _degree_limits(texts: Sequence[str]) -> dict[tuple[str, ...], int]:
    limits = {}
    for text in texts:
        match = re.fullmatch(r"(.*)=\s*([0-9]{1,9})\s*", text)
        if not match or not (names := tuple(split_names(match[1]))):
            raise InputError(f"--degree-in takes NAME=N, such as x=2, not {brief(repr(text))}")
        if names in limits:
            raise InputError(f"--degree-in is given twice for {brief(match[1])}")
        limits[names] = int(match[2])
    return limits


def _cliques(text: str) -> str | list[list[str]]:
    if text.strip().lower() == "star":
        return "star"
    groups = list(map(split_names, text.split(";")))
    if not all(groups):
        raise InputError(
            f'--cliques takes "star", or groups such as "x,y;y,z", not {brief(repr(text))}'
        )
    return groups


def search_command(function: Callable[..., Exit]) -> click.Command:
    for option in (
        full_option,
        json_option,
        output_option,
        time_limit_option,
        relaxation_options,
        integers_option,
        given_option,
    ):
        function = option(function)
    return click.command(cls=Command)(function)


def search(
    task: str,
    sources: list[str],
    given: tuple[str, ...],
    degree: int | None,
    degree_in: tuple[str, ...],
    cliques: str | None,
    solver: str | None,
    symmetry: bool,
    time_limit: float,
    output: Path | None,
    as_json: bool,
    full: bool,
    least_degree: bool = False,
    evidence: Path | None = None,
    **others: Any,
) -> Exit:
    for path in (output, evidence):
        require_writable(path, *sources, *given)
    if evidence and others.get("both_sides") is False:
        raise InputError("--evidence needs --both-sides")
    if evidence and not (least_degree or others.get("both_sides")):
        raise InputError("--evidence needs --least-degree; without that, use --output")
    if evidence and output and evidence.resolve() == output.resolve():
        raise InputError("--evidence and --output name the same file")
    problem = read_problem(task, sources, given)
    goal = goal_of(task, problem)
    options = read_relaxation(degree, degree_in, cliques, solver, symmetry) | others
    if least_degree:
        task, goal, options = "least_degree", [], _for_least_degree(problem.claims, options)
    with progress(time_limit) as listener:
        answer = getattr(sosproof, task)(
            *goal, problem.given, time_limit=time_limit, progress=listener, **options
        )
    return report(answer, output, as_json, full, evidence)


def _for_least_degree(claims: Sequence[object], options: dict[str, Any]) -> dict[str, Any]:
    for name in ("degree_in", "cliques", "cases", "parameters"):
        if options.pop(name, None):
            raise InputError(f"--least-degree takes no --{name.replace('_', '-')}")
    del options["n_jobs"]  # which serves only the cases
    options["max_degree"] = options.pop("degree")
    return options | {"claim": claims or None}


def report(
    answer: Answer, output: Path | None, as_json: bool, full: bool, evidence: Path | None = None
) -> Exit:
    files = {"file": (output, certificate_of(answer))}
    if isinstance(answer, LeastDegree | Optimum):
        files["evidence"] = evidence, answer.evidence
    for path, certificate in files.values():
        if path and certificate:
            certificate.save(path)
    if as_json:
        written = {key: path if held else None for key, (path, held) in files.items()}
        print_json(fields_of(answer) | written)
    else:
        click.echo(display.show(answer, full))
        for path, certificate in files.values():
            if path and certificate:
                click.echo(f"\nwrote the {certificate.kind} to {path}")
            elif path:
                click.echo(f"\nnothing was written to {path}")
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
            "dual_value",
            "point",
            "value",
            "flat",
            "maximizers" if answer.maximum else "minimizers",
        ]
    fields = {name: getattr(answer, name) for name in names}
    if isinstance(answer, Result):
        fields["pseudoexpectation"] = answer.pseudoexpectation is not None
    if isinstance(answer, LeastDegree):
        fields["least_degree"] = answer.degree
        fields |= {"at_least": answer.at_least, "at_most": answer.at_most}
    return fields | {name: getattr(answer.theorem, name, None) for name in ("degree", "putinar")}
