"""The S-expressions of SMT-LIB, read without recursion."""

import re
from typing import NamedTuple

from sosproof.errors import InputError

TOKEN = re.compile(r'\s+|;[^\n\r]*|([()]|"(?:[^"]|"")*+"|\|[^|]*\||[^\s()";|]+)|(.)')
SIMPLE_SYMBOL = re.compile(r"(?![0-9])[A-Za-z0-9~!@$%^&*_+=<>.?/-]+")


class Group(NamedTuple):
    """What stands between two brackets. Tokens stay as written, with any bars or quotes."""

    items: "list[str | Group]"
    line: int


Expression = str | Group


def read_groups(text: str) -> list[Group]:
    stack, line, seen = [Group([], 1)], 1, 0
    for match in TOKEN.finditer(text):
        token, stray = match.groups()
        if token == ")" and len(stack) > 1:
            stack.pop()
        elif token and token not in "()" and len(stack) > 1:
            stack[-1].items.append(token)
        elif token or stray:
            line, seen = line + text.count("\n", seen, match.start()), match.start()
            if token != "(":
                fault = "is not closed" if stray else "stands outside any command"
                raise InputError(f"line {line}: {match[0][:40]!r} {fault}")
            stack[-1].items.append(group := Group([], line))
            stack.append(group)
    if len(stack) > 1:
        raise InputError(f"line {stack[1].line}: '(' is not closed")
    return [group for group in stack[0].items if isinstance(group, Group)]


def symbol(expression: Expression) -> str:
    """A symbol's name: |x| and x are the same."""
    if isinstance(expression, Group):
        raise InputError("expected a symbol, not a bracket")
    if expression[0] == "|":
        return expression[1:-1]
    if expression[0] in '"#:0123456789':
        raise InputError(f"expected a symbol, not {expression[:40]!r}")
    return expression
