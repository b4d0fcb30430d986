"""Problems from arguments, each a formula or a file."""

import re
from collections.abc import Sequence

from sosproof.cli.shell import is_file
from sosproof.errors import InputError
from sosproof.files import read_text
from sosproof.syntax.problem_file import Problem, parse_problem
from sosproof.syntax.text import parse_polynomial, parse_relations

PROBLEM_MEGABYTES = 5
FILE_NAME = re.compile(r"[^<>=≤≥]*\.[A-Za-z]\w+")


def read_problem(task: str, sources: Sequence[str], given: Sequence[str]) -> Problem:
    problem = Problem()
    for role, source in [*((task, s) for s in sources), *(("refute", g) for g in given)]:
        part = _part(role, source)
        problem.claims += part.claims
        problem.given += part.given
        problem.objective = part.objective if problem.objective is None else problem.objective
    return problem


def _part(task: str, source: str) -> Problem:
    if source == "-" or is_file(source):
        text = read_text("/dev/stdin" if source == "-" else source, PROBLEM_MEGABYTES)
        try:
            return parse_problem(text, task)
        except InputError as error:
            raise type(error)(f"{source}: {error}") from None
    if FILE_NAME.fullmatch(source):
        raise InputError(f"there is no file {source}")
    if task == "prove":
        return Problem(claims=parse_relations(source))
    if task == "refute":
        return Problem(given=parse_relations(source))
    return Problem(objective=parse_polynomial(source))
