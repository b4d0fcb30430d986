"""The parser for formulas. It builds polynomials directly, and runs no code."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from flint import fmpq

from sosproof.core.algebra import (
    Hypothesis,
    MatrixInequality,
    Monomial,
    Polynomial,
    collect,
    compare,
    logic,
)
from sosproof.core.algebra.budget import Budget, arithmetic, spend
from sosproof.core.algebra.numbers import decimal
from sosproof.core.algebra.polynomial import checked_name, variable
from sosproof.core.algebra.printing import PLAIN_NAME, SUPERSCRIPTS
from sosproof.core.algebra.terms import LONG, MAX_DEGREE, MAX_WORDS, require_room
from sosproof.core.algebra.written import Written
from sosproof.core.syntax import latex
from sosproof.core.syntax.functions import FUNCTIONS, REFUSED, applied
from sosproof.core.syntax.tokens import CONNECTIVES, END, GREEK, Tokens
from sosproof.errors import InputError, TooLarge

MAX_NESTING, MAX_LOGIC = 1_000, 50
MAX_TYPED = 1_000  # characters; nobody wants a longer formula shown as it was typed
PER_CHARACTER = 20_000  # units of the budget. A formula is far more compact than a certificate

COMPARISONS = (">=", ">", "=", "<=", "<", "!=")
KNOWN = ", ".join(sorted(FUNCTIONS))
POWERED = REFUSED | {"sin", "cos", "tan"}  # people write sin^2(x)
RAISED = tuple(SUPERSCRIPTS)
WORD = re.compile("[A-Za-z]{2,}")
ORDINARY_DIGITS = str.maketrans(SUPERSCRIPTS + "⁻", "0123456789-")
NAME = re.compile(rf"{PLAIN_NAME}|`[^`]+`")
HINTS = {
    "=>": "write '>=' for 'at least'; hypotheses go in `given`",
    "‖": "a norm needs a vector that is declared, as in 'x in R^d'",
    "[": "square brackets are for subscripts and matrices; group with ( )",
}

Factor = fmpq | Monomial | Polynomial


def budget_for(text: str) -> Budget:
    complaint = "expanding it takes more work than the limit for a text of its length"
    return Budget(complaint, [PER_CHARACTER * len(text)])


def parse_polynomial(text: str) -> Polynomial:
    parser = Parser(latex.plain(text) if latex.is_latex(text) else text)
    with budget_for(text):
        result = parser.polynomial()
    if parser.peek() in COMPARISONS:
        parser.fail("expected a polynomial, not a relation")
    parser.finish()
    return result


def parse_relations(text: str) -> list[Hypothesis]:
    """Relations, which may be chained (`0 <= x <= 1`) or listed with `,` or `;`.

    They may be joined by `not`, `and`, `or` and `implies`, which bind in that order. Variables in a
    list share the relation that follows: `a, b, c > 0`.
    """
    parser = Parser(latex.plain(text) if latex.is_latex(text) else text)
    with budget_for(text):
        relations = parser.statements()
    parser.finish()
    return relations


def run_together(name: str, names: frozenset[str]) -> str:
    """`x*y` if the name is `xy` and both `x` and `y` are among the names; else ''."""
    splits = {0: ""}
    for end in range(1, len(name) + 1):
        for start, head in list(splits.items()):
            if name[start:end] in names and end - start < len(name):
                splits[end] = f"{head}*{name[start:end]}"
    return splits.get(len(name), "")[1:]


@dataclass
class _Sum:
    """One level of brackets: its finished terms, and the term being read."""

    opened: int
    terms: list[tuple[Monomial, fmpq]] = field(default_factory=list)
    coefficient: fmpq = field(default_factory=lambda: fmpq(1))
    names: list[str] = field(default_factory=list)
    rest: Polynomial | None = None
    operator: str = "*"
    base: Factor | None = None  # set if these brackets are its exponent
    function: str = ""  # set if they hold its arguments
    arguments: list[Polynomial] = field(default_factory=list)  # the finished ones
    closer: str = ")"
    sources: frozenset[str] = frozenset()
    written: list[Written] = field(default_factory=list)
    after_bar: int | None = None  # the count of terms when a factor last followed a closing bar

    def include(self, factor: Factor) -> None:
        # Plain terms, the bulk of long input, never become polynomials of their own.
        if self.operator == "/":
            factor = (
                1 / factor if isinstance(factor, fmpq) and factor else _polynomial(factor) ** -1
            )
        if isinstance(factor, tuple):
            self.names += factor
            if len(self.names) > MAX_DEGREE:
                require_room(1, len(self.names))
        elif isinstance(factor, fmpq):
            self.coefficient *= factor
            if (bits := self.coefficient.height_bits()) > LONG:
                require_room(1, 0, bits)
                spend(arithmetic(bits, factor.height_bits()))
        else:
            self.rest = factor if self.rest is None else self.rest * factor
            self.sources |= factor.sources

    def end_term(self) -> int:
        """Finish the term, and return how many factors it added."""
        term = (tuple(sorted(self.names)), self.coefficient)
        terms: Collection[tuple[Monomial, fmpq]] = [term]
        if self.rest is not None:
            terms = (product := collect([term]) * self.rest).terms.items()
            self.written += filter(None, [product.written])
        self.terms += terms
        self.coefficient, self.names, self.rest, self.operator = fmpq(1), [], None, "*"
        return sum(len(monomial) for monomial, _ in terms)


class Parser(Tokens):
    words = depth = 0

    @cached_property
    def plain_names(self) -> frozenset[str]:
        """The names that occur somewhere with no bracket after them."""
        tokens = {token for token, after in pairwise(self.items) if after != "("}
        leading = (monomial for monomial, _ in self.leading)
        return frozenset(filter(NAME.fullmatch, tokens)).union(*leading)

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return {}

    def statements(self) -> list[Hypothesis]:
        start, found, implications, count = self.at, [], 0, 0
        while not count or (self.take(",") and self.peek() != END):
            if count:
                self.take("and")  # as in "x >= 0, and y >= 0"
            first, parts, count = self.at, self.disjunction(), count + 1
            if self.take("implies"):
                implied = logic.implication(logic.all_of(parts), logic.all_of(self.disjunction()))
                parts = [replace(implied, text=f"({self.between(first, self.at)})")]
                implications += 1
            if self.peek() == "implies" or (implications and count > 1):
                self.fail("how far does 'implies' reach? Put brackets around its sides", start)
            found += parts
        return found

    def disjunction(self) -> list[Hypothesis]:
        """Relations that must all hold. There is only one if the text has an `or`."""
        first, options = self.at, [self.conjunction()]
        while self.take("or"):
            options.append(self.conjunction())
        if len(options) == 1:
            return options[0]
        either = logic.any_of(list(map(logic.all_of, options)))
        return [replace(either, text=self.between(first, self.at))]

    def conjunction(self) -> list[Hypothesis]:
        parts = self.literal()
        while self.peek() == "and" and self.peek(1) != END and self.take("and"):
            parts += self.literal()
        return parts

    def literal(self) -> list[Hypothesis]:
        if (self.leading and not self.at) or self.peek() not in ("not", "("):
            return self.relations()
        if self.peek() == "(" and not self.opens_statement():
            return self.relations()
        self.depth += 1
        if self.depth > MAX_LOGIC:
            self.fail(f"statements nest past the limit of {MAX_LOGIC}", kind=TooLarge)
        opened, parts = self.at, list[Hypothesis]()
        if self.take("not"):
            parts.append(logic.negation(logic.all_of(self.literal())))
        elif self.take("(") and (parts := self.statements()) and not self.take(")"):
            self.fail("this bracket is not closed", opened)
        self.depth -= 1
        return parts

    def opens_statement(self) -> bool:
        """Whether the next brackets hold a comparison, and so are no part of a polynomial."""
        depth, compares = 0, False
        for token in map(self.items.__getitem__, range(self.at, len(self.items))):
            depth += (token == "(") - (token == ")")
            compares |= token in COMPARISONS
            if not depth:
                return compares
        return False

    def relations(self) -> list[Hypothesis]:
        if self.peek() == "[":
            return [self.matrix_inequality()]
        start, shared = self.at, self.listed_names()
        places, sides, symbols = [self.at], [self.polynomial()], []
        while symbol := self.take(*COMPARISONS):
            symbols.append(symbol)
            places.append(self.at)
            sides.append(self.polynomial())
        if not symbols:
            if self.peek() not in (END, ",", *CONNECTIVES):
                self.finish()
            hint = "; a decimal point is '.', and only variables can share a relation"
            listed = "," in (self.peek(), self.items[start - 1])
            self.fail("expected a relation such as >=, <= or =" + (hint if listed else ""))
        if {"<", ">"} <= {symbol[0] for symbol in symbols}:
            self.fail("a chain of relations must run one way", start)
        relations: list[Hypothesis] = [compare(x, symbols[0], sides[1]) for x in shared]
        ends = [*(place - 1 for place in places[2:]), self.at]
        for symbol, (a, b), first, end in zip(symbols, pairwise(sides), places, ends, strict=False):
            relation = compare(a, symbol, b)
            if relation.text:
                relation = replace(relation, text=self.between(first, end))
            elif len(self.text) <= MAX_TYPED:
                relation = replace(relation, typed=self.between(first, end))
            relations.append(relation)
        return relations

    def listed_names(self) -> list[Polynomial]:
        """All but the last of the variables that share a relation."""
        start, names = self.at, []
        while (
            NAME.fullmatch(self.peek()) and self.peek(1) == "," and not (self.leading and not start)
        ):
            names.append(_polynomial(self.atom(self.peek())))
            self.at += 2
            self.take("and")  # as in "a, b, and c > 0"
        if names and not (NAME.fullmatch(self.peek()) and self.peek(1) in COMPARISONS):
            self.at = start
            return []
        # In "0 < a, b, c < 1", is b above 0?
        number, comparison, name = (self.items[max(start - k, -1)] for k in (4, 3, 2))
        if names and _is_number(number) and comparison in COMPARISONS and NAME.fullmatch(name):
            self.fail("this list is ambiguous; write a, b, c > 0 and a, b, c < 1", start)
        return names

    def matrix_inequality(self) -> MatrixInequality:
        start, left = self.at, self.matrix()
        symbol = self.take(">>", "<<")
        if not symbol:
            self.fail("a matrix needs '>> 0' (semidefinite); group polynomials with ( )")
        right = [[Polynomial({})] * len(row) for row in left] if self.take("0") else self.matrix()
        if list(map(len, left)) != list(map(len, right)):
            self.fail("the two matrices differ in shape", start)
        rows = zip(*((left, right) if symbol == ">>" else (right, left)), strict=True)
        return MatrixInequality(tuple(tuple(a - b for a, b in zip(*r, strict=True)) for r in rows))

    def matrix(self) -> list[list[Polynomial]]:
        def expect(symbol: str) -> None:
            if not self.take(symbol):
                self.fail(f"expected '{symbol}' of a matrix such as [[x, 1], [1, y]]; {HINTS['[']}")

        rows: list[list[Polynomial]] = []
        expect("[")
        while not rows or self.take(","):
            expect("[")
            rows.append([self.polynomial()])
            while self.take(","):
                rows[-1].append(self.polynomial())
            expect("]")
        expect("]")
        return rows

    def polynomial(self) -> Polynomial:
        # Not recursion: a Horner form nests once per degree.
        stack = [_Sum(self.at, [] if self.at else list(self.leading))]
        while True:
            factor = self.operand(stack)
            while True:
                level = stack[-1]
                if not self.include(stack, factor) or self.continues(level):
                    break
                self.end_term(level)
                if self.peek() in ("+", "-"):
                    break
                factor = collect(level.terms, level.sources, level.written)
                if len(stack) == 1:
                    return factor
                if level.function and level.closer == ")" and self.take(","):
                    level.arguments.append(factor)
                    level.terms, level.sources, level.written = [], frozenset(), []
                    break
                if not self.take(level.closer):
                    if self.peek() in (END, ",", *COMPARISONS):
                        self.fail("this bracket is not closed", level.opened)
                    self.finish()
                stack.pop()
                if level.function:
                    factor = self.call(level.function, [*level.arguments, factor], level.opened - 1)
                elif level.base is not None:
                    factor = self.power(level.base, factor, level.opened)

    def operand(self, stack: list[_Sum]) -> Factor:
        """Read signs and opening brackets, up to and including a number or a name."""
        while True:
            token = self.items[self.at]
            self.at += 1
            if token in self.factors and self.items[self.at] != "(":
                return self.factors[token]
            if token == "-":
                stack[-1].coefficient *= -1
            elif token == "(":
                self.open(stack)
            elif token == "|":
                self.open(stack, function="abs", closer="|")
            elif token == "√" and not self.take("("):
                radicand = self.atom(self.peek())
                self.at += 1
                if (
                    self.peek() == "^"
                    or self.peek().endswith(RAISED)
                    or NAME.fullmatch(self.peek())
                ):
                    self.fail("how far does the root reach? Write √(...)")
                return self.call("sqrt", [_polynomial(radicand)], self.at - 2)
            elif token == "√":
                self.open(stack, function="sqrt")
            elif self.peek() == "(" and self.is_function(token):
                self.at += 1
                self.open(stack, function=token.lower())
            elif token != "+":
                self.at -= 1
                self.factors[token] = self.atom(token)
                self.at += 1
                return self.factors[token]

    def is_function(self, token: str) -> bool:
        """Where `root` is also a variable, root(x + 1) is a product."""
        return token.lower() in FUNCTIONS and token not in self.plain_names

    def call(self, function: str, arguments: list[Polynomial], at: int) -> Polynomial:
        try:
            return applied(function, *arguments)
        except InputError as error:
            self.fail(str(error), max(at, 0), type(error))

    def open(
        self, stack: list[_Sum], base: Factor | None = None, function: str = "", closer: str = ")"
    ) -> None:
        if len(stack) > MAX_NESTING:
            self.fail(f"brackets nest past the limit of {MAX_NESTING:,}", self.at - 1, TooLarge)
        stack.append(_Sum(self.at - 1, base=base, function=function, closer=closer))

    def atom(self, token: str) -> Factor:
        if not (_is_number(token) or NAME.fullmatch(token)) or token in CONNECTIVES:
            self.unexpected("a number, a variable or '('")
        if token.lower() in ("nan", "inf", "infinity"):
            self.fail(f"numbers must be finite, and {token} is not")
        if (
            (e := re.search("[eE](?=[-+])", token))
            and _is_number(token)
            and e[0] in self.plain_names
        ):
            self.fail(f"{token} is ambiguous beside the variable {e[0]}; use '*', or a power of 10")
        if self.peek(1) == "(" and not _is_number(token):
            if token.lower() in REFUSED:
                self.fail(f"{token}(...) is not supported. The functions are {KNOWN}")
            if token.lower() in ("sqrt", "abs", "min", "max", "sin", "cos", "tan"):
                self.fail(f"{token} is a variable here too; for a product, write {token}*(...)")
            if token in ("sum", "mean") and token not in self.plain_names:
                self.fail(f"a {token} needs its index and a size, as in {token}(x[i], i in N)")
            if token not in self.plain_names:
                self.fail(f"functions are not supported; for a product, write {token}*(...)")
        try:
            if _is_number(token):
                return decimal(token)
            if token[0] == "`":
                return variable(token[1:-1])
            return (checked_name(token.replace(" ", "")),)
        except InputError as error:
            self.fail(str(error), kind=type(error))

    def include(self, stack: list[_Sum], factor: Factor) -> bool:
        """Multiply in the factor and any exponent. False if the exponent opens brackets."""
        start, token = self.at - 1, self.peek()
        if token == "^":
            self.at += 1
            if self.take("("):
                self.open(stack, base=factor)
                return False
            sign = -1 if self.take("+", "-") == "-" else 1
            if not _is_number(self.peek()):
                self.fail("an exponent must be a number; put a fraction in brackets")
            exponent = self.atom(self.peek())
            assert isinstance(exponent, fmpq)
            self.at += 1
            factor = self.power(factor, sign * exponent, start + 2)
        elif token.endswith(RAISED):
            self.at += 1
            factor = self.power(factor, fmpq(token.translate(ORDINARY_DIGITS)), start + 1)
        try:
            stack[-1].include(factor)
        except InputError as error:
            self.fail(str(error), start, type(error))
        return True

    def power(self, base: Factor, exponent: fmpq | Polynomial, at: int) -> Factor:
        if self.peek() == "^" or self.peek().endswith(RAISED):
            self.fail("a tower of powers is ambiguous; write (a^b)^c or a^(b^c)")
        if isinstance(base, tuple) and base[0].lower() in POWERED and _starts_factor(self.peek()):
            self.fail("put the power after the argument, as in sin(x)^2; a product needs its '*'")
        if isinstance(base, tuple) and isinstance(exponent, fmpq) and exponent in (2, 3, 4):
            return base * int(exponent.p)
        try:
            return _polynomial(base) ** exponent
        except InputError as error:
            self.fail(str(error), at, type(error))

    def continues(self, level: _Sum) -> bool:
        """Whether another factor follows, with an operator or side by side as in `2x`."""
        token = self.peek()
        if token in ("*", "/"):
            level.operator = token
            self.at += 1
            return True
        if token in ("+", "-", ")", level.closer, END):
            return False
        if _is_number(token):
            self.fail("an operator is missing before this number")
        if not _starts_factor(token):
            return False
        if token == "|" and level.after_bar is not None:
            if level.after_bar == len(level.terms) or self.peek(1) in ("+", "-"):
                self.fail("which bars belong together? Write abs(...), or a '*' beside each")
        elif token != "|" and self.peek(-1) == "|":
            level.after_bar = len(level.terms)
        if level.operator == "/":
            self.fail("a/b c is ambiguous; write (a/b)*c or a/(b*c)")
        if _is_number(self.peek(-1)) and (meant := run_together(token, self.plain_names)):
            self.fail(f"{token} is ambiguous; write {meant}, or *{token} for a single variable")
        is_call = self.peek(1) == "(" and self.is_function(token)
        for at in (self.at - 1, self.at) if token != "(" and not is_call else ():
            word = self.items[at]
            prose = WORD.fullmatch(word) and word.lower() not in GREEK
            if prose and (at < self.at or re.search(rf"\s{word}\b", self.text)):
                hint = "Hypotheses go in `given`; if it is a variable, write its '*'"
                self.fail(f"'{word}' is no part of a formula. {hint}", at)
        return True

    def end_term(self, level: _Sum) -> None:
        try:
            self.words += level.end_term()
            if self.words > MAX_WORDS:
                raise TooLarge(f"the formula expands past the limit of {MAX_WORDS:,} factors")
        except TooLarge as error:
            self.fail(str(error), kind=TooLarge)

    def finish(self) -> None:
        if self.peek() == ")":
            self.fail("this bracket closes nothing")
        if self.peek() != END:
            self.unexpected("an operator")

    def unexpected(self, wanted: str) -> None:
        token = self.peek()
        found = "the end" if token == END else repr(token)
        self.fail(HINTS.get(token, f"expected {wanted}, but found {found}"))


def _starts_factor(token: str) -> bool:
    return token in ("(", "|", "√") or (bool(NAME.fullmatch(token)) and token not in CONNECTIVES)


def _is_number(token: str) -> bool:
    return "0" <= token.lstrip(".")[:1] <= "9"


def _polynomial(factor: Factor) -> Polynomial:
    return Polynomial({factor: fmpq(1)}) if isinstance(factor, tuple) else Polynomial.of(factor)
