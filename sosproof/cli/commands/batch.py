import re
from collections import Counter
from pathlib import Path
from typing import Any

import click

from sosproof.cli.options import given_option, integers_option, json_option, time_limit_option
from sosproof.cli.problems import goal_of, is_readable, read_lines, read_problem
from sosproof.cli.searching import (
    both_sides_option,
    certificate_of,
    fields_of,
    jobs_option,
    read_relaxation,
    relaxation_options,
)
from sosproof.cli.shell import Command, Exit, is_file, print_json, progress, require_writable
from sosproof.core.algebra import rational
from sosproof.core.algebra.printing import brief, number
from sosproof.core.syntax.problem_file import Problem
from sosproof.errors import InputError
from sosproof.search import Optimum, Status
from sosproof.search.batch import Batch, Name
from sosproof.search.results import Answer

TASKS = ("prove", "refute", "minimize", "maximize")


@click.command(cls=Command)
@click.argument("sources", nargs=-1, required=True)
@click.option("--task", type=click.Choice(TASKS), default="prove", show_default=True)
@click.option("--lines", is_flag=True, help="Each line of a file is a problem of its own.")
@given_option
@integers_option
@relaxation_options
@both_sides_option
@time_limit_option
@jobs_option
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the certificates. A later run resumes from it.",
)
@json_option
def batch(
    sources: tuple[str, ...],
    task: str,
    lines: bool,
    given: tuple[str, ...],
    integers: tuple[str, ...],
    both_sides: bool,
    time_limit: float,
    n_jobs: int | None,
    output: Path | None,
    as_json: bool,
    **relaxation: Any,
) -> Exit:
    """Solve many problems side by side. Each of SOURCES is a formula or a problem file."""
    shared, problems = read_problem("refute", [], given).given, _problems(task, sources, lines)
    options = read_relaxation(**relaxation) | {"integers": integers}
    if both_sides:
        if task not in ("minimize", "maximize"):
            raise InputError("--both-sides is for the tasks minimize and maximize")
        options["both_sides"] = True
    todo = Batch(folder=output and output / ".records")
    for name, problem in problems.items():
        require_writable(output and output / f"{name}.json", *sources, *given)
        goal = goal_of(task, problem)
        getattr(todo, task)(*goal, [*problem.given, *shared], name=name, **options)
    files: dict[Name, Path | None] = {}

    def save(name: Name, answer: Answer) -> None:
        path = None
        if output and (certificate := certificate_of(answer)):
            certificate.save(path := output / f"{name}.json")
        if output and isinstance(answer, Optimum) and answer.evidence:
            answer.evidence.save(output / f"{name}+evidence.json")  # no problem's name has a +
        files[name] = path  # last, so that a write cut short by Ctrl-C is made again

    interrupted = False
    with progress() as listener:

        def finished(name: Name, answer: Answer) -> None:
            save(name, answer)
            listener(f"{todo.finished:,} of {len(todo):,} finished")

        try:
            todo.run(time_limit, n_jobs=n_jobs, progress=finished)
        except KeyboardInterrupt:
            interrupted = True
    results = todo.results
    for unsaved in results.keys() - files.keys():
        save(unsaved, results[unsaved])
    counts = Counter(answer.status for answer in results.values())
    if as_json:
        rows = [{"name": n, **fields_of(a), "file": files[n]} for n, a in results.items()]
        print_json({"results": rows, "pending": todo.pending})
    else:
        for key, answer in results.items():
            click.echo(f"{key}: {answer.status}: {_summary(answer)}")
        totals = [f"{counts[status]:,} {status}" for status in Status if counts[status]]
        if interrupted:
            totals.append(f"{len(todo.pending):,} not finished")
        click.echo(", ".join(totals))
    if interrupted:
        advice = "run the same command to go on" if output else "with -o, a batch can be resumed"
        click.echo(f"interrupted: {advice}", err=True)
        return Exit.INTERRUPTED
    if counts[Status.DISPROVED]:
        return Exit.NO
    return Exit.UNKNOWN if counts[Status.UNKNOWN] else Exit.YES


def _problems(task: str, sources: tuple[str, ...], lines: bool) -> dict[str, Problem]:
    """The problems, under distinct names that are safe for files and terminals."""
    problems: dict[str, Problem] = {}
    taken: set[str] = set()  # in lower case, as some file systems see them
    for place, source in enumerate(sources, 1):
        stem = re.sub(r"[^\w.-]", "_", Path(source).stem)[:100] if is_file(source) else str(place)
        for suffix, problem in _read(task, source, lines):
            name = stem + suffix
            while name.casefold() in taken:
                name += f"_{place}"
            taken.add(name.casefold())
            problems[name] = problem
    if not problems:
        raise InputError("there is no problem in the input")
    return problems


def _read(task: str, source: str, lines: bool) -> list[tuple[str, Problem]]:
    from_file = is_readable(source)
    if lines and from_file:
        return [(f"-{row}", problem) for row, problem in read_lines(task, source)]
    try:
        return [("", read_problem(task, [source], []))]
    except InputError as error:
        hint = "\nIf each line is a problem of its own, add --lines" if from_file else ""
        raise type(error)(f"{error}{hint}") from None


def _summary(answer: Answer) -> str:
    if isinstance(answer, Optimum):
        words = "maximum <=" if answer.maximum else "minimum >="
        if (bound := answer.upper_bound if answer.maximum else answer.lower_bound) is not None:
            return f"{words} {brief(number(rational(bound)))}; {answer.reason}"
    return answer.reason
