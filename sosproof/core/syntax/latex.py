"""LaTeX, as pasted from a paper, into the plain text that the parser reads."""

import re

from sosproof.core.algebra.printing import brief
from sosproof.core.syntax.functions import FUNCTIONS, REFUSED
from sosproof.core.syntax.tokens import CONNECTIVES, GREEK
from sosproof.errors import InputError, TooLarge

MAX_NESTING = 100
TOKEN = re.compile(r"\\(?:[A-Za-z]+|.)|[0-9]+(?:\.[0-9]+)?|[<>!]=|[^\s$&~]")
WORDS = {
    ">=": "ge geq geqslant geqq",
    "<=": "le leq leqslant leqq",
    ">": "gt",
    "<": "lt",
    "!=": "ne neq",
    "*": "cdot times",
    "/": "div",
    "|": "vert lvert rvert",
    "(": "{",
    ")": "}",
    "and": "land wedge",
    "or": "lor vee",
    "not": "neg lnot",
    "implies": "implies Rightarrow Longrightarrow",
    "": r"left right big Big bigl bigr Bigl Bigr bigg biggl biggr displaystyle limits quad qquad "
    r", ; : ! \ ( ) [ ]",
}
COMMANDS = {f"\\{name}": text for text, names in WORDS.items() for name in names.split()}
COMMANDS["\\ "] = ""
CLOSERS = {"{": "}", "(": ")", "[": "]"}
ENDS = ("+", "-", ",", "=", "<", ">", "<=", ">=", "!=", "", *CLOSERS.values(), *CONNECTIVES)


def is_latex(text: str) -> bool:
    return ("\\" in text or "$" in text) and "`" not in text


def plain(text: str) -> str:
    """As in LaTeX, each letter is a variable of its own, and `x^23` is x² times 3."""
    tokens = (COMMANDS.get(token, token) for token in TOKEN.findall(text.strip().rstrip(".")))
    reader = _Reader([token for token in tokens if token][::-1])
    return reader.until("")


class _Reader:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens, self.depth = tokens, 0  # the next one is last

    def peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def take(self) -> str:
        return self.tokens.pop() if self.tokens else ""

    def until(self, closer: str) -> str:
        """Everything up to a closing bracket, which is dropped."""
        parts: list[str] = []
        while self.peek() != closer:
            if self.peek() in ("", *CLOSERS.values()):
                raise InputError("the brackets of this LaTeX formula do not match")
            token = self.peek()
            if token in ENDS:
                sign = self.take()
                parts.append(
                    ", " if sign == "," else f" {sign} " if parts or sign == "not" else sign
                )
            else:
                parts.append(self.term())
        self.take()
        return "".join(parts)

    def term(self) -> str:
        """A product. A bar may open or close, so it is left to the parser."""
        text, operators = "", ("", "*", "/", "|")
        while self.peek() not in ENDS:
            if self.peek() in operators:
                text += self.take()
            elif self.peek() == "^":
                self.take()
                exponent = self.argument()
                text += f"^{exponent}" if exponent.isdigit() else f"^({exponent})"
            else:
                # The parser refuses a/b c, which is ambiguous, and would accept a/b*c.
                ambiguous = re.search(r"/[^*()]*$", text) and not text.endswith(operators[1:])
                if ambiguous and not text.endswith(")"):
                    raise InputError(r"a/b c is ambiguous; write it with \frac")
                text += self.factor() if text[-1:] in operators else f"*{self.factor()}"
        return text

    def argument(self) -> str:
        """A group, or else one character."""
        if self.peek().isdigit() and len(self.peek()) > 1:
            digits = self.take()
            self.tokens += [digits[1:], digits[0]]
        if self.peek() != "{":
            return self.factor(subscripts=False)
        return self.factor()[1:-1]

    def factor(self, subscripts: bool = True) -> str:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise TooLarge(f"LaTeX nests past the limit of {MAX_NESTING}")
        text = self._factor(self.take(), subscripts)
        self.depth -= 1
        return text

    def _factor(self, token: str, subscripts: bool) -> str:
        name = token.removeprefix("\\")
        if token in CLOSERS:
            return f"({self.until(CLOSERS[token])})"
        if token[:1].isdigit():
            return token
        if token.isalpha() or (name in GREEK and name != "pi"):
            while self.peek() == "'":
                name += self.take()
            return f"{name}_{self.subscript()}" if subscripts and self.peek() == "_" else name
        if name in ("frac", "dfrac", "tfrac"):
            return f"({_grouped(self.argument())}/{_grouped(self.argument())})"
        if name == "sqrt":
            if self.peek() != "[":
                return f"sqrt({self.argument()})"
            order = self.factor()[1:-1]
            return f"root({self.argument()}, {order})"
        if name == "sum":
            kind = self.subscript()[:3] if self.peek() == "_" else "cyc"
            if kind not in ("cyc", "sym"):
                raise InputError(r"a sum must be \sum_{cyc} or \sum_{sym}; write others out")
            return f"{kind}({self.term()})"
        if name in FUNCTIONS | REFUSED:
            return self.function(name)
        if not token:
            raise InputError("the LaTeX formula ends too soon")
        raise InputError(
            f"cannot read {brief(token if token.isprintable() else ascii(token))} here"
        )

    def function(self, name: str) -> str:
        r"""As in \max(a, b), \sin^2 x and \cos 2x."""
        power = ""
        if self.peek() == "^":
            self.take()
            if not (power := self.argument()).isdigit():
                raise InputError(f"the power of {name} must be a whole number")
        if self.peek() in CLOSERS:
            inside = self.factor()[1:-1]
        else:
            factors = [self.factor()]
            while self.peek().isalpha() or self.peek()[1:] in GREEK:
                factors.append(self.factor())
            if self.peek() == "^":
                raise InputError(f"a power after {name} is ambiguous; use brackets")
            inside = "*".join(factors)
        return f"{name}({inside})^{power}" if power else f"{name}({inside})"

    def subscript(self) -> str:
        self.take()
        if self.peek() != "{":
            return self.argument()
        characters, depth = [], 0
        while (token := self.take()) and (depth := depth + (token == "{") - (token == "}")):
            if token not in ("{", "}", r"\text", r"\mathrm", r"\rm"):
                characters.append(token)
        if not (text := "".join(characters)).isalnum():
            if text[1:2] == "=":
                return text  # of a sum, which refuses it
            raise InputError(f"cannot read the subscript {brief(ascii(text))}")
        return text


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"\w+", text) else f"({text})"
