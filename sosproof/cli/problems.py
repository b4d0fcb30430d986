"""Problems from arguments, each a formula or a file."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

import sosproof
from sosproof.cli.shell import is_file
from sosproof.core.syntax.indexed_text import parse_polynomial, parse_relations
from sosproof.core.syntax.problem_file import Problem, parse_lines, parse_problem
from sosproof.core.syntax.scope import Scope
from sosproof.errors import InputError
from sosproof.files import read_input, read_text

PROBLEM_MEGABYTES = 5
DIMACS = (".cnf", ".dimacs")
FILE_NAME = re.compile(r"[^<>=≤≥]*\.[A-Za-z]\w+")


T = TypeVar("T")


def read_problem(
    task: str, sources: Sequence[str], given: Sequence[str], scope: Scope | None = None
) -> Problem:
    problem, scope = Problem(), Scope() if scope is None else scope
    scope.scan([source for source in (*sources, *given) if not is_readable(source)])
    for role, source in [*((task, s) for s in sources), *(("refute", g) for g in given)]:
        part = _part(role, source, scope)
        problem.claims += part.claims
        problem.given += part.given
        problem.objective = part.objective if problem.objective is None else problem.objective
    return problem


def goal_of(task: str, problem: Problem) -> list[object]:
    """The arguments that the task's function takes before the hypotheses."""
    if task == "refute":
        return []
    return [problem.claims if task == "prove" else problem.objective]


def is_readable(source: str) -> bool:
    """Whether it is a file, or - for standard input."""
    return source == "-" or is_file(source)


def read_lines(task: str, source: str) -> list[tuple[int, Problem]]:
    """A problem from each line of a file, with the line's number."""
    return _parsed(source, lambda text: list(parse_lines(text, task)))


def _parsed(source: str, parse: Callable[[str], T]) -> T:
    text = read_input(PROBLEM_MEGABYTES) if source == "-" else read_text(source, PROBLEM_MEGABYTES)
    try:
        return parse(text)
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None


def _part(task: str, source: str, scope: Scope) -> Problem:
    if is_file(source) and source.lower().endswith(DIMACS):
        if task != "refute":
            raise InputError(f"{source} holds clauses: refute it, or pass it with --given")
        return Problem(given=list(sosproof.combinatorial.read_dimacs(source)))
    if is_readable(source):
        return _parsed(source, lambda text: parse_problem(text, task, scope))
    if FILE_NAME.fullmatch(source):
        raise InputError(f"there is no file {source}")
    if task == "prove":
        return Problem(claims=parse_relations(source, scope))
    if task == "refute":
        return Problem(given=parse_relations(source, scope))
    return Problem(objective=parse_polynomial(source, scope))
