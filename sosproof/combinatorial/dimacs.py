"""The DIMACS format for clauses: a header `p cnf VARIABLES CLAUSES`, and literals ended by 0."""

import re
from collections.abc import Iterator

from sosproof.core.algebra.printing import brief, counted
from sosproof.errors import InputError

HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})", re.IGNORECASE)
LITERAL = re.compile(r"[-+]?[0-9]{1,18}")
COMMENT = re.compile(r"^\s*c.*|\sc(\s.*|$)|#.*", re.IGNORECASE)
FORM = "'p cnf VARIABLES CLAUSES'"


def parse(text: str) -> tuple[list[list[int]], int]:
    """The clauses, and the number of variables.

    The header's counts must be right, since they alone show that a file was cut short.
    """
    lines = _lines(text)
    number, line = next(lines, (0, ""))
    if not line:
        raise InputError(f"the file has no header {FORM}, and no clause")
    if not (header := HEADER.fullmatch(line)):
        raise InputError(f"line {number}: expected the header {FORM}, not {brief(repr(line), 60)}")
    variables, promised = map(int, header.groups())
    clauses: list[list[int]] = [[]]
    for number, line in lines:
        if HEADER.fullmatch(line):
            raise InputError(f"line {number}: the file has a second header")
        for word in line.replace("−", "-").split():
            if not LITERAL.fullmatch(word):
                raise InputError(
                    f"line {number}: {brief(repr(word), 40)} is no literal, such as 3 or -3"
                )
            if abs(literal := int(word)) > variables:
                raise InputError(
                    f"line {number}: there is a variable {abs(literal)}, but the header declares "
                    f"only {variables}"
                )
            if literal:
                clauses[-1].append(literal)
            else:
                clauses.append([])
    if not clauses[-1]:  # or else the last 0 was left out
        clauses.pop()
    if len(clauses) != promised:
        raise InputError(
            f"the header declares {counted(promised, 'clause')}, but the file has "
            f"{len(clauses):,}. Each clause ends with one 0"
        )
    return clauses, variables


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments. SATLIB's files end with a % and a stray 0, and those of DOS with ^Z."""
    for number, raw in enumerate(re.split(r"\r\n?|\n", text.partition("\x1a")[0]), 1):
        if (line := COMMENT.sub("", raw).strip()) == "%":
            return
        if line:
            yield number, line
