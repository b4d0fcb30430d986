"""The layout of a formula's text, as a tree that LaTeX and MathML each spell out.

It reads what sosproof prints, and what its parser accepts. It does no algebra.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from sosproof.core.algebra.printing import PLAIN_NAME, SUPERSCRIPTS
from sosproof.core.syntax.functions import FUNCTIONS
from sosproof.core.syntax.text import ORDINARY_DIGITS
from sosproof.core.syntax.tokens import CONNECTIVES, NUMBER, SYMBOLS

RANGES = r"\w+ in \w+(?:, \w+ in \w+)*"
TOKEN = re.compile(
    rf"(?P<binder>(?:sum|mean|matrix|vector)\[{RANGES}\])(?=\()|(?P<every>for all {RANGES})"
    rf"|(?P<dots>\.\.\.)|(?P<number>~?{NUMBER})|(?P<raised>⁻?[{SUPERSCRIPTS}]+)"
    rf"|(?P<name>`[^`]*`|{PLAIN_NAME})|\*\*|[<>=!:]=|=<|>>|<<|&&|\S"
)
OPERATORS = {"+", "-", "=", ">", "<", ">=", "<=", "!=", ":=", ">>", "<<", ",", "in", *CONNECTIVES}
CLOSERS = {"(": ")", "[": "]", "|": "|", "‖": "‖", "⟨": "⟩"}
CALLED = FUNCTIONS | {"dot", "norm", "tr", "trace", "sum", "mean"}


class Kind(Enum):
    NAME = auto()
    NUMBER = auto()
    OPERATOR = auto()  # between terms; a line may break before it
    SYMBOL = auto()  # a sign in front, a multiplication sign, or any other character
    FUNCTION = auto()  # its name alone
    EVERY = auto()  # "for all i in N"
    ROW = auto()
    GROUP = auto()  # its parts, in brackets
    FRACTION = auto()
    POWER = auto()
    ROOT = auto()  # a radicand, and perhaps an order
    BINDER = auto()  # a sum, a mean or an array, of its one part


@dataclass(frozen=True)
class Node:
    """It stands for the text from `start` to `end`."""

    kind: Kind
    text: str
    start: int
    end: int
    parts: tuple["Node", ...] = ()

    @property
    def size(self) -> int:
        return self.end - self.start

    def is_a(self, kind: Kind, *texts: str) -> bool:
        return self.kind is kind and (not texts or self.text in texts)

    @property
    def bare(self) -> "Node":
        """Without its round brackets, where a bar or a script does their work."""
        return row(list(self.parts)) if self.is_a(Kind.GROUP, "(") and self.parts else self


class Unbalanced(Exception):
    """The brackets do not match, as in a formula that was cut short."""


def row(nodes: list[Node]) -> Node:
    if len(nodes) == 1:
        return nodes[0]
    return Node(Kind.ROW, "", nodes[0].start, nodes[-1].end, tuple(nodes))


def layout(text: str) -> list[Node]:
    """If the brackets cannot be matched, just the tokens, so that nothing is misrepresented."""
    tokens = list(map(_token, TOKEN.finditer(text)))
    try:
        return _Parser(tokens).items("")
    except (Unbalanced, RecursionError):
        return tokens


def _token(match: re.Match[str]) -> Node:
    text = SYMBOLS.get(match[0], match[0])
    kinds = {"binder": Kind.BINDER, "every": Kind.EVERY, "number": Kind.NUMBER, "name": Kind.NAME}
    kind = Kind.OPERATOR if text in OPERATORS else kinds.get(match.lastgroup or "", Kind.SYMBOL)
    if match["raised"]:
        digits = Node(Kind.NUMBER, text.translate(ORDINARY_DIGITS), *match.span())
        return Node(Kind.POWER, "", *match.span(), (Node(Kind.SYMBOL, "", *match.span()), digits))
    return Node(kind, text, *match.span())


def _ends_operand(node: Node) -> bool:
    return node.kind is not Kind.OPERATOR and not node.is_a(Kind.SYMBOL, "+", "-", "*", "@")


class _Parser:
    def __init__(self, tokens: list[Node]) -> None:
        self.tokens, self.at = tokens, 0
        pairs = zip(tokens, [*tokens[1:], None], strict=True) if tokens else ()
        self.variables = {token.text for token, after in pairs if not after or after.text != "("}

    def peek(self) -> Node | None:
        return self.tokens[self.at] if self.at < len(self.tokens) else None

    def take(self) -> Node:
        if (token := self.peek()) is None:
            raise Unbalanced
        self.at += 1
        return token

    def items(self, closer: str) -> list[Node]:
        """Up to the closing bracket. A fraction takes the factors since the last one."""
        done, factors = list[Node](), list[Node]()
        while token := self.peek():
            has_operand = any(map(_ends_operand, (factors or done)[-1:]))
            if token.text == closer and (has_operand or closer not in CLOSERS):  # a bar may open
                break
            if token.text in ("+", "-") and not has_operand:
                (factors or done).append(replace(self.take(), kind=Kind.SYMBOL))
            elif token.kind in (Kind.OPERATOR, Kind.EVERY) or token.text == "...":
                done += [*factors, self.take()]
                factors = []
            elif token.text == "/" and has_operand:
                self.take()
                bottom = self.factor()
                if factors and factors[-1].kind is Kind.NUMBER is bottom.kind:  # as in x*1/2
                    done += factors[:-1]
                    del factors[:-1]
                top = row(factors) if factors else done.pop()
                done.append(Node(Kind.FRACTION, "", top.start, bottom.end, (top, bottom)))
                factors = []
            elif token.text in ("*", "@"):
                (factors or done).append(self.take())
            else:
                factors.append(self.factor())
        return done + factors

    def factor(self) -> Node:
        base = self.operand()
        while (token := self.peek()) and (token.text == "^" or token.kind is Kind.POWER):
            self.take()
            exponent = token.parts[1] if token.parts else self.operand()
            base = Node(Kind.POWER, "", base.start, exponent.end, (base, exponent))
        return base

    def operand(self) -> Node:
        token, after = self.take(), self.peek()
        if token.text in ("+", "-"):
            return row([replace(token, kind=Kind.SYMBOL), self.factor()])
        if token.text in CLOSERS:
            parts = tuple(self.items(CLOSERS[token.text]))
            return Node(Kind.GROUP, token.text, token.start, self.take().end, parts)
        if token.text in CLOSERS.values():
            raise Unbalanced
        if token.text == "√" or token.kind is Kind.BINDER:
            inner = self.operand()
            kind = Kind.BINDER if token.kind is Kind.BINDER else Kind.ROOT
            return Node(kind, token.text, token.start, inner.end, (inner,))
        is_call = after and after.text == "(" and token.text not in self.variables
        return self.call(token) if is_call and token.text.lower() in CALLED else token

    def call(self, function: Node) -> Node:
        name, group = function.text.lower(), self.operand()
        start, end, parts = function.start, group.end, group.parts
        if name in ("abs", "norm", "dot"):
            return Node(Kind.GROUP, {"abs": "|", "norm": "‖", "dot": "⟨"}[name], start, end, parts)
        if name == "sqrt":
            return Node(Kind.ROOT, "", start, end, (group,))
        if name == "cbrt":
            return Node(Kind.ROOT, "", start, end, (group, Node(Kind.NUMBER, "3", end, end)))
        if name == "root" and len(parts) > 2 and parts[-2].text == ",":
            radicand = Node(Kind.GROUP, "(", group.start, end, parts[:-2])
            return Node(Kind.ROOT, "", start, end, (radicand, parts[-1]))
        return row([Node(Kind.FUNCTION, name, start, function.end), group])
