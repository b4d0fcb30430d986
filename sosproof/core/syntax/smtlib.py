"""Reads SMT-LIB scripts in the logic QF_NRA."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from typing import NamedTuple

from sosproof.core.algebra import Polynomial, compare, product, total, variable
from sosproof.core.algebra.budget import TERM, spend
from sosproof.core.algebra.numbers import decimal
from sosproof.core.algebra.points import Point
from sosproof.core.algebra.printing import brief
from sosproof.core.syntax.formula import Formula, Valuation
from sosproof.core.syntax.sexpressions import Expression, Group, read_groups, symbol
from sosproof.core.syntax.text import budget_for
from sosproof.errors import InputError, TooLarge
from sosproof.files import PathLike, read_text

MAX_MEGABYTES = 10
MAX_WORK = 3_000_000  # operations and the terms that they make, once macros are expanded

NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?")
LOGICS = re.compile(r"ALL|QF_UF|(QF_)?(UF)?([LN]I?RA|RDL)")
# These only print or describe, so they change no answer.
PASSIVE = re.compile(
    r"echo|set-(info|option)|declare-sort"
    r"|get-(assertions|assignment|info|model|option|proof|unsat-(assumptions|core)|value)"
)
COMMANDS = re.compile(r"assert|check-sat|set-logic|declare-(const|fun)|define-(const|fun|sort)")
SORTS = ("Real", "Bool")
CONNECTIVES = {"not", "and", "or", "=>", "xor"}
COMPARISONS = {"<", "<=", ">", ">="}
ARITHMETIC = {"+", "-", "*", "/", "^", "abs", "to_real"}
OPERATORS = CONNECTIVES | COMPARISONS | ARITHMETIC | {"=", "distinct", "ite"}
ARITIES = {"not": 1, "abs": 1, "to_real": 1, "^": 2, "ite": 3}

Value = Polynomial | int  # of sort Real, or of sort Bool: a node of the formula
Scope = defaultdict[str, list[Value]]  # each name's bindings, the innermost last
Evaluation = Generator[tuple[Expression, Scope], Value, Value]


@dataclass(frozen=True)
class Script:
    """What a script asserts. A Bool constant b is a real variable, and is true where b > 0."""

    formula: Formula
    sorts: dict[str, str]  # of the declared constants
    variables: tuple[str, ...]  # those, and one for each quotient and each `ite` of sort Real

    def holds_at(self, point: Point) -> bool:
        return (
            point.middle.keys() >= set(self.variables) and Valuation(self.formula, point).is_model
        )


def read_script(path: PathLike) -> Script:
    return parse_script(read_text(path, MAX_MEGABYTES), str(path))


def parse_script(text: str, name: str) -> Script:
    try:
        with budget_for(text):
            return _Interpreter(text).run(read_groups(text))
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


class _Macro(NamedTuple):
    parameters: dict[str, str]
    sort: str
    body: Expression


class _Interpreter:
    def __init__(self, text: str) -> None:
        def fresh(stem: str) -> str:
            taken = [len(run) for run in re.findall(rf"{stem}(_*)\[", text)]
            return stem + "_" * (max(taken, default=-1) + 1)

        self.formula, self.ite_stem = Formula(fresh("case")), fresh("ite")
        self.quotient_stem = fresh("quotient")
        self.quotients: dict[tuple[Polynomial, Polynomial], str] = {}
        self.constants: dict[str, Value] = {"true": Formula.TRUE, "false": Formula.FALSE}
        self.macros: dict[str, _Macro] = {}
        self.calls: dict[tuple[object, ...], Value] = {}
        self.expanding: set[str] = set()
        self.sorts: dict[str, str] = {}
        self.aliases: dict[str, tuple[int, str | int]] = {}  # each one's arity and meaning
        self.ites: dict[tuple[int, Polynomial, Polynomial], str] = {}
        self.asserted: list[int] = []
        self.answered = False
        self.line = self.work = 0

    def run(self, commands: list[Group]) -> Script:
        if not commands:
            raise InputError("it holds no command")
        try:
            for command in commands:
                self.line = command.line
                if command.items == ["exit"]:
                    break
                self.command(command.items)
        except InputError as error:
            raise type(error)(f"line {self.line}: {error}") from None
        self.formula.root = self.formula.all(self.asserted)
        return Script(
            self.formula, self.sorts, (*self.sorts, *self.ites.values(), *self.quotients.values())
        )

    def command(self, items: list[Expression]) -> None:
        match items:
            case [str(name), *_] if PASSIVE.fullmatch(name):
                pass
            case ["set-logic", str(logic)]:
                if not LOGICS.fullmatch(symbol(logic)):
                    raise _unsupported("the logic", logic)
            case ["declare-const", name, sort] | ["declare-fun", name, Group([]), sort]:
                x = variable(name := self.new(name))
                self.sorts[name] = sort = self.sort(sort)
                self.constants[name] = x if sort == "Real" else self.formula.atom(x > 0)
            case ["declare-fun", name, Group(), _]:
                raise _unsupported("the uninterpreted function", symbol(name))
            case ["define-const", name, sort, body] | ["define-fun", name, Group([]), sort, body]:
                value = _of_sort(self.sort(sort), self.evaluate(body))
                self.constants[self.new(name)] = value
            case ["define-fun", name, Group() as parameters, sort, body]:
                sorts = {x: self.sort(s) for x, s in _bindings(parameters).items()}
                self.macros[self.new(name)] = _Macro(sorts, self.sort(sort), body)
            case ["define-sort", name, Group(items), body]:
                if (name := symbol(name)) in self.aliases or name in SORTS:
                    raise InputError(f"the sort {brief(repr(name))} is already defined")
                names = list(map(symbol, items))
                self.aliases[name] = len(names), self.meaning(body, names)
            case ["assert", term]:
                if self.answered:
                    raise InputError("'assert' after 'check-sat' is not supported")
                self.asserted += _booleans("assert", [self.evaluate(term)])
            case ["check-sat"]:
                self.answered = True
            case [str(name), *_] if COMMANDS.fullmatch(name):
                raise InputError(f"{name!r} has the wrong arguments")
            case [str(name), *_]:
                raise _unsupported("the command", name)
            case _:
                raise InputError("expected a command")

    def new(self, token: Expression) -> str:
        name = symbol(token)
        if name in self.constants or name in self.macros or name in OPERATORS - {"abs"}:
            raise InputError(f"{brief(repr(name))} is already defined")
        return name

    def sort(self, expression: Expression) -> str:
        if (name := str(self.meaning(expression, []))) not in SORTS:
            raise _unsupported("the sort", name)
        return name

    def meaning(self, sort: Expression, parameters: list[str]) -> str | int:
        """With the aliases expanded: a sort's name, or the place of one of the parameters."""
        while True:
            head, *arguments = sort.items if isinstance(sort, Group) and sort.items else [sort]
            if (name := symbol(head)) in parameters and not arguments:
                return parameters.index(name)
            if name not in self.aliases:
                return " ".join([name, *(a if isinstance(a, str) else "(...)" for a in arguments)])
            arity, meant = self.aliases[name]
            if len(arguments) != arity:
                raise InputError(f"the sort {brief(repr(name))} takes {arity} arguments")
            if isinstance(meant, str):
                return meant
            sort = arguments[meant]

    def evaluate(self, term: Expression) -> Value:
        """Run `value` with a stack of our own, since generated files nest very deeply."""
        stack = [self.value(term, defaultdict(list))]
        result: Value | None = None
        while True:
            try:
                request = next(stack[-1]) if result is None else stack[-1].send(result)
            except StopIteration as stop:
                stack.pop()
                value: Value = stop.value
                self.spend(1 if isinstance(value, int) else 1 + len(value.terms))
                if not stack:
                    return value
                result = value
            else:
                stack.append(self.value(*request))
                result = None

    def spend(self, work: int) -> None:
        self.work += work
        spend(TERM * (work + 7))
        if self.work > MAX_WORK:
            raise TooLarge(f"expanded, the script is past the limit of {MAX_WORK:,} terms")

    def value(self, term: Expression, scope: Scope) -> Evaluation:
        """Yields each subterm whose value it needs."""
        if isinstance(term, str):
            return self.leaf(term, scope)
        self.line = term.line
        match term.items:
            case ["let", Group() as bindings, body]:
                values = {}
                for name, bound in _bindings(bindings).items():
                    values[name] = yield bound, scope
                for name, value in values.items():
                    scope[name].append(value)
                result = yield body, scope
                for name in values:
                    scope[name].pop()
                return result
            case ["!", body, *attributes]:
                result = yield body, scope
                for key, label in pairwise(attributes):
                    if key == ":named":
                        self.constants[self.new(label)] = result
                return result
            case [str(head), *operands] if head not in ("let", "!"):
                name = symbol(head)
                if name not in OPERATORS and name not in self.macros:
                    raise _unsupported("the operator", name)
                arguments = []
                for operand in _summands(operands) if name == "+" else operands:
                    arguments.append((yield operand, scope))
                self.line = term.line
                if name in self.macros:
                    return (yield from self.call(name, arguments))
                return self.apply(name, arguments)
            case [Group(["_" | "as", str(name), *_]), *_]:
                raise _unsupported("the operator", name)
        raise InputError("expected an operator and its arguments")

    def leaf(self, token: str, scope: Scope) -> Value:
        # By the standard -5 is a symbol, but unless it is declared, people mean the number.
        declared = token[0] == "-" and (scope.get(token) or token in self.constants)
        if NUMBER.fullmatch(token) and not declared:
            return Polynomial.of(decimal(token))
        if bindings := scope.get(name := symbol(token)):
            return bindings[-1]
        if name not in self.constants:
            raise InputError(f"{brief(repr(name))} is not a declared constant")
        return self.constants[name]

    def call(self, name: str, arguments: list[Value]) -> Evaluation:
        parameters, sort, body = self.macros[name]
        if list(map(_sort_of, arguments)) != list(parameters.values()):
            raise InputError(f"{brief(repr(name))} takes ({' '.join(parameters.values())})")
        if name in self.expanding:
            raise _unsupported("the recursive function", name)
        if (key := (name, *arguments)) not in self.calls:
            scope = defaultdict(list, {x: [a] for x, a in zip(parameters, arguments, strict=True)})
            self.expanding.add(name)
            self.calls[key] = _of_sort(sort, (yield body, scope))
            self.expanding.remove(name)
        return self.calls[key]

    def apply(self, name: str, arguments: list[Value]) -> Value:
        least = 0 if name in ("and", "or") else 1 if name in ("+", "-", "*") else 2
        if len(arguments) != ARITIES.get(name, max(least, len(arguments))):
            raise InputError(f"{name!r} cannot take {len(arguments)} arguments")
        formula = self.formula
        if name in ARITHMETIC:
            return self.arithmetic(name, _reals(name, arguments))
        if name in CONNECTIVES:
            return self.connective(name, _booleans(name, arguments))
        if name in COMPARISONS:
            chain = pairwise(_reals(name, arguments))
            return formula.all(formula.atom(compare(a, name, b)) for a, b in chain)
        if name == "=":
            return formula.all(self.equal(a, b) for a, b in pairwise(arguments))
        if name == "distinct":
            self.spend(10 * len(arguments) ** 2)
            return formula.all(self.equal(a, b) ^ 1 for a, b in combinations(arguments, 2))
        (condition,) = _booleans(name, arguments[:1])
        if isinstance(arguments[1], int):
            return formula.choice(condition, *_booleans(name, arguments[1:]))
        return self.ite(condition, *_reals(name, arguments[1:]))

    def connective(self, name: str, parts: list[int]) -> int:
        match name:
            case "not":
                return parts[0] ^ 1
            case "and":
                return self.formula.all(parts)
            case "or":
                return self.formula.any(parts)
            case "=>":
                return self.formula.any([*(n ^ 1 for n in parts[:-1]), parts[-1]])
        return reduce(lambda a, b: self.equal(a, b) ^ 1, parts)

    def arithmetic(self, name: str, operands: list[Polynomial]) -> Polynomial:
        first, *rest = operands
        match name:
            case "+" | "to_real":
                return total(operands)
            case "-":
                return first - total(rest) if rest else -first
            case "*":
                return product(operands)
            case "abs":
                return self.ite(self.formula.atom(first >= 0), first, -first)
            case "/":
                return reduce(self.quotient, operands)
        if rest[0].degree or rest[0].constant.q != 1 or rest[0].constant < 1:
            raise InputError(f"'^' needs a positive whole exponent, not {brief(rest[0])}")
        return first ** rest[0]

    def quotient(self, a: Polynomial, b: Polynomial) -> Polynomial:
        """The standard lets a/0 be any function of a, so a denominator cannot just be cleared."""
        if b and not b.degree:
            return a / b
        if (a, b) not in self.quotients:
            formula, t = (
                self.formula,
                variable(name := f"{self.quotient_stem}[{len(self.quotients)}]"),
            )
            self.asserted.append(formula.any([self.equal(b, 0 * b), self.equal(t * b, a)]))
            self.spend(50 * len(self.quotients))
            for (c, d), other in self.quotients.items():
                same = formula.all([self.equal(b, 0 * b), self.equal(d, 0 * d), self.equal(a, c)])
                self.asserted.append(formula.any([same ^ 1, self.equal(t, variable(other))]))
            self.quotients[a, b] = name
        return variable(self.quotients[a, b])

    def equal(self, a: Value, b: Value) -> int:
        if isinstance(a, int):
            a, b = _booleans("=", [a, b])
            return self.formula.choice(a, b, b ^ 1)
        a, b = _reals("=", [a, b])
        return self.formula.atom(a == b)

    def ite(self, condition: int, then: Polynomial, otherwise: Polynomial) -> Polynomial:
        """A new variable, and the assertion that defines it."""
        if condition in (Formula.TRUE, Formula.FALSE):
            return then if condition == Formula.TRUE else otherwise
        name = f"{self.ite_stem}[{len(self.ites)}]"
        x = variable(self.ites.setdefault((condition, then, otherwise), name))
        self.asserted.append(
            self.formula.choice(condition, self.equal(x, then), self.equal(x, otherwise))
        )
        return x


def _summands(operands: list[Expression]) -> Iterator[Expression]:
    """Open up sums within a sum, which added one by one would take quadratic time."""
    stack = operands[::-1]
    while stack:
        match stack.pop():
            case Group(["+", *inner]) if inner:
                stack += inner[::-1]
            case operand:
                yield operand


def _bindings(group: Group) -> dict[str, Expression]:
    bindings = {}
    for item in group.items:
        match item:
            case Group([name, bound]) if symbol(name) not in bindings:
                bindings[symbol(name)] = bound
            case _:
                raise InputError("expected distinct names, each in brackets with its term or sort")
    return bindings


def _sort_of(value: Value) -> str:
    return "Bool" if isinstance(value, int) else "Real"


def _of_sort(sort: str, value: Value) -> Value:
    if _sort_of(value) != sort:
        raise InputError(f"the definition is of sort {_sort_of(value)}, not {sort}")
    return value


def _reals(name: str, values: Sequence[Value]) -> list[Polynomial]:
    if len(reals := [v for v in values if isinstance(v, Polynomial)]) < len(values):
        raise InputError(f"{name!r} needs a term of sort Real here, not Bool")
    return reals


def _booleans(name: str, values: Sequence[Value]) -> list[int]:
    if len(nodes := [v for v in values if isinstance(v, int)]) < len(values):
        raise InputError(f"{name!r} needs a term of sort Bool here, not Real")
    return nodes


def _unsupported(what: str, name: str) -> InputError:
    return InputError(f"{what} {brief(repr(name))} is not supported")
