"""Problems in plain text files: a goal and its hypotheses, under headings such as `given:`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile

from sosproof.core.algebra import Hypothesis, Polynomial
from sosproof.core.syntax.indexed_text import parse_polynomial, parse_relations
from sosproof.core.syntax.scope import DECLARATION, Scope
from sosproof.core.syntax.text import budget_for
from sosproof.core.syntax.tokens import tokens_of
from sosproof.errors import InputError

HEADINGS = {
    "prove": r"prove that|show that|prove|show|claim|goal|then",
    "minimize": r"minimi[sz]e|min",
    "maximize": r"maximi[sz]e|max",
    "objective": r"objective",
    "given": r"given that|given|assume|assuming|assumptions|suppose|hypothes[ie]s|constraints?"
    r"|subject to|such that|s\.t\.?|where|if|refute",
}
# Followed by an operator, as in `max >= 0`, the word is a variable.
HEADING = re.compile(
    "(?:{})(?:\\s*:|$|\\s+(?![\\s*/^<>=≤≥]|[-+]\\s))".format(
        "|".join(f"(?P<{role}>{words})" for role, words in HEADINGS.items())
    ),
    re.IGNORECASE,
)
ARITHMETIC = re.compile(r"[+*^/²³]|(?:^|\s|\b\w)[-−]")
WORDS = re.compile(r"[A-Za-z]{3}[\s:]+\w")
# Statements are told apart by their ends, relations and brackets, so long arithmetic is skipped.
LONG_RUN = re.compile(r"({0}{{16}}){0}*({0}{{16}})".format(r"[\w*^+./ -]"))
RELATIONS = frozenset({">=", ">", "=", "<=", "<", "!=", ">>", "<<"})
OPERATORS = RELATIONS | {"+", "-", "*", "/", "^"}


@dataclass
class Problem:
    claims: list[Hypothesis] = field(default_factory=list)
    objective: Polynomial | None = None
    given: list[Hypothesis] = field(default_factory=list)


@dataclass
class _Statement:
    line: int
    role: str
    lines: list[str]
    tokens: list[str]

    def is_relation(self) -> bool:
        return not RELATIONS.isdisjoint(self.tokens)

    def is_prose(self) -> bool:
        line = " ".join(self.lines)
        is_formula = ARITHMETIC.search(line) and not WORDS.search(line)
        return not (self.role or self.is_relation() or is_formula or DECLARATION.match(line))


def parse_problem(text: str, task: str, scope: Scope | None = None) -> Problem:
    """Read a file for one task: `prove`, `refute`, `minimize` or `maximize`."""
    statements = _without_title(list(_statements(text)), task)
    goal = {"prove": ("prove",), "refute": ()}.get(task, (task, "objective"))
    for statement in statements:
        if statement.role not in (*goal, "given", ""):
            raise InputError(f"line {statement.line}: the file says {statement.role}, not {task}")
    if goal and not any(statement.role in goal for statement in statements):
        bare = [s for s in statements if not s.role and s.is_relation() == (task == "prove")]
        if len(bare) != 1:
            raise InputError(
                f"the file does not say what to {task}; start that line with '{task}:'"
            )
        bare[0].role = task
    if not statements:
        raise InputError("the file holds no relation")
    scope = Scope() if scope is None else scope
    scope.scan([" ".join(statement.lines) for statement in statements])
    with budget_for(text):
        return _problem(statements, goal, scope)


def _problem(statements: list[_Statement], goal: tuple[str, ...], scope: Scope) -> Problem:
    problem = Problem()
    for statement in statements:
        source = " ".join(statement.lines).removesuffix(".")
        try:
            if statement.role == "prove":
                problem.claims += parse_relations(source, scope)
            elif statement.role not in goal:
                problem.given += parse_relations(source, scope)
            elif problem.objective is None:
                problem.objective = parse_polynomial(source.rstrip(",;"), scope)
            else:
                raise InputError("the file has a second objective")
        except InputError as error:
            raise type(error)(f"line {statement.line}: {error}") from None
    return problem


def parse_lines(text: str, task: str) -> Iterator[tuple[int, Problem]]:
    """A problem from each line, with the line's number. Prose above the first is a title."""
    started = False
    for number, line in enumerate(text.splitlines(), 1):
        if not (statement := next(_statements(line), None)):
            continue
        # A lone word may be an objective, but is no relation.
        wordy = task in ("prove", "refute") or WORDS.search(line)
        if started or not (statement.is_prose() and wordy):
            started = True
            try:
                yield number, parse_problem(line, task)
            except InputError as error:
                raise type(error)(f"line {number}: {str(error).removeprefix('line 1: ')}") from None


def _statements(text: str) -> Iterator[_Statement]:
    """Join lines that continue each other. Only `given:` reaches past its first statement."""
    role, current, depth = "", None, 0
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.partition("#")[0].strip()
        if heading := HEADING.match(line):
            role, line = heading.lastgroup or "", line[heading.end() :].strip()
        tokens = tokens_of(LONG_RUN.sub(r"\1 \2", line))
        if current and (heading or (tokens and not (depth > 0 or _continues(current, tokens)))):
            yield current
            current, depth = None, 0
            if not heading and role != "given":
                role = "after" if role else ""
        if not tokens or set(line) <= set("-=_*"):  # blank, or a rule under a title
            continue
        if role == "after":
            raise InputError(f"line {number}: is this a hypothesis? Start it with 'given:'")
        current = current or _Statement(number, role, [], [])
        current.lines.append(line)
        current.tokens += tokens
        depth += sum(map(tokens.count, "([")) - sum(map(tokens.count, ")]"))
    if current:
        yield current


def _continues(statement: _Statement, tokens: list[str]) -> bool:
    if statement.tokens[-1] in OPERATORS:
        return True
    # "-x >= 0" is a new statement if the last one has its relation already.
    complete = statement.is_relation() and not RELATIONS.isdisjoint(tokens)
    return tokens[0] in OPERATORS and not (complete and tokens[0] in ("+", "-"))


def _without_title(statements: list[_Statement], task: str) -> list[_Statement]:
    """Drop prose above the problem. A formula is never dropped, even if it is incomplete."""
    rest = list(dropwhile(_Statement.is_prose, statements))
    if task in ("minimize", "maximize") and all(s.role == "given" or s.is_relation() for s in rest):
        return statements[max(0, len(statements) - len(rest) - 1) :]  # an objective such as `x`
    return rest or statements
