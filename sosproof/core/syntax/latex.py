"""LaTeX, as pasted from a paper, into the plain text that the parser reads."""

import re
from itertools import chain

from sosproof.core.algebra.printing import brief
from sosproof.core.syntax.functions import FUNCTIONS, REFUSED
from sosproof.core.syntax.tokens import CONNECTIVES, GREEK, SYMBOLS
from sosproof.errors import InputError, TooLarge

MAX_NESTING = 100
TOKEN = re.compile(r"\\(?:[A-Za-z]+|.)|[0-9]+(?:\.[0-9]+)?|[<>!]=|[^\s$&~]")
# Bars that say which way they face, and so may nest.
OPENING = re.compile(r"\\(?:left|[bB]igg?l)\s*(?:\||\\l?vert)|\\lvert")
CLOSING = re.compile(r"\\(?:right|[bB]igg?r)\s*(?:\||\\r?vert)|\\rvert")
IN_TEXT = re.compile(r"\\(?:text|mbox)\s*\{\s*(and|or)\s*\}")
# Words that would pass for a product of their letters.
UNMARKED = re.compile(
    r"\\[A-Za-z]+|_\s*\{[^}]*|(sqrt|cbrt|sin|cos|tan|log|exp|max|min"
    r"|(?<![A-Za-z])(?:and|or|not|implies|for|if|where)(?![A-Za-z])|(?:abs|ln|cyc|sym|root)(?=\())"
)
FRACTION = re.compile(r"\([0-9]+/[0-9]+\)")
LETTERS = re.compile(r"[A-Za-z](?:,?[A-Za-z])*")
# Below a sum: "i=1", "i,j=1" or "i \in [N]", or just the indices.
BELOW = re.compile(r"([A-Za-z](?:,[A-Za-z])*)(?:(=1)|(?:\\in|∈)\[([A-Za-z])\])?")
GAP = " "
WORDS = {
    ">=": "ge geq geqslant geqq",
    "<=": "le leq leqslant leqq",
    ">": "gt",
    "<": "lt",
    "!=": "ne neq",
    "*": "cdot times",
    "/": "div",
    "|": "vert",
    "(": "{",
    ")": "}",
    "and": "land wedge",
    "or": "lor vee",
    "not": "neg lnot",
    "implies": "implies Rightarrow Longrightarrow",
    GAP: "quad qquad \\",
    "": "left right big Big bigl bigr Bigl Bigr bigg biggl biggr displaystyle limits "
    ", ; : ! ( ) [ ]",
}
COMMANDS = {f"\\{name}": text for text, names in WORDS.items() for name in names.split()}
COMMANDS |= {"\\ ": "", ";": ",", "π": r"\pi"}
COMMANDS |= {spelling: symbol for spelling, symbol in SYMBOLS.items() if not spelling.isascii()}
JOINTS = {"": ",", "and": r"\land", "or": r"\lor", "implies": r"\implies"}
CLOSERS = {"{": "}", "(": ")", "[": "]"}
ENDS = ("+", "-", ",", "=", "<", ">", "<=", ">=", "!=", "", *CLOSERS.values(), *CONNECTIVES)


def is_latex(text: str) -> bool:
    return ("\\" in text or "$" in text) and "`" not in text


def plain(text: str, has_indices: bool = False) -> str:
    """As in LaTeX, each letter is a variable of its own, and `x^23` is x² times 3.

    If the problem `has_indices`, each letter of a subscript is one.
    """
    text = IN_TEXT.sub(lambda word: f" \\l{word[1]} ", _mathematics(text.strip().rstrip(".")))
    if word := next(filter(None, UNMARKED.findall(text)), ""):
        raise InputError(
            f"in LaTeX, {word} is a product of letters. Write a command such as \\sqrt or \\lor, "
            "or put spaces between the variables"
        )
    text = CLOSING.sub(")", OPENING.sub(r"\\abs(", text))
    found = [word for token in TOKEN.findall(text) if (word := COMMANDS.get(token, token))]
    for before, token, after in zip(found, found[1:], found[2:], strict=False):
        ends_factor = before in CLOSERS.values() or before not in (*ENDS, *CLOSERS, "*", "/")
        if token == GAP and ends_factor and after not in (*ENDS, "*", "/"):
            raise InputError(r"a wide space or a new line is ambiguous; add a comma or \cdot")
    return _Reader([token for token in reversed(found) if token != GAP], has_indices).until("")


def _mathematics(text: str) -> str:
    """What stands between dollar signs, joined as the words outside them say."""
    pieces = [piece.strip(" \t\n,;").rstrip(".") for piece in re.split(r"\$+", text)]
    if len(pieces) < 3:
        return text
    joints = pieces[2:-1:2]
    if stray := pieces[0] or pieces[-1] or next((j for j in joints if j not in JOINTS), ""):
        raise InputError(f"cannot read {brief(ascii(stray))} outside the dollar signs")
    words = [JOINTS[joint] for joint in joints]
    return " ".join(chain.from_iterable(zip(pieces[1::2], [*words, ""], strict=False)))


class _Reader:
    def __init__(self, tokens: list[str], has_indices: bool) -> None:
        self.tokens, self.depth = tokens, 0  # the next one is last
        self.has_indices = has_indices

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
        text, is_divisor = "", False
        while self.peek() not in ENDS or (self.peek() == "-" and text.endswith(("*", "/"))):
            if self.peek() in ("*", "/", "|", "-"):
                is_divisor = self.peek() == "/" or (is_divisor and self.peek() == "-")
                text += self.take()
            elif self.peek() == "^":
                self.take()
                exponent = self.argument()
                text += f"^{exponent}" if exponent.isdigit() else f"^({exponent})"
            elif text[-1:] in ("", "*", "/", "|", "-"):
                text += self.factor()
            elif is_divisor:  # the parser refuses a/b c too, and would accept a/b*c
                raise InputError(r"a/b c is ambiguous; write it with \frac")
            else:
                factor = self.factor()
                if factor[0].isdigit() or (text.isdigit() and FRACTION.fullmatch(factor)):
                    raise InputError(
                        r"an operator is missing before a number; write x^{10}, 1000 or 2 \cdot 3"
                    )
                text += f"*{factor}"
        return text

    def summand(self) -> str:
        """A term. A sign between bars does not end it."""
        text = self.term()
        while text.count("|") % 2 and self.peek() in ("+", "-"):
            text += f" {self.take()} {self.term()}"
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
            return self.entry(name) if subscripts and self.peek() == "_" else name
        if name in ("frac", "dfrac", "tfrac"):
            return f"({_grouped(self.argument())}/{_grouped(self.argument())})"
        if name == "sqrt":
            if self.peek() != "[":
                return f"sqrt({self.argument()})"
            order = self.factor()[1:-1]
            return f"root({self.argument()}, {order})"
        if name == "sum":
            return self.sum()
        if name in FUNCTIONS | REFUSED:
            return self.function(name)
        if not token:
            raise InputError("the LaTeX formula ends too soon")
        raise InputError(
            f"cannot read {brief(token if token.isprintable() else ascii(token))} here"
        )

    def entry(self, name: str) -> str:
        text = self.subscript()
        if self.has_indices and LETTERS.fullmatch(text):
            return f"{name}[{','.join(text.replace(',', ''))}]"
        if not text.isalnum():
            raise InputError(f"cannot read the subscript {brief(ascii(text))}")
        return f"{name}_{text}"

    def sum(self) -> str:
        limits: dict[str, str] = {}
        while (side := self.peek()) in ("_", "^") and side not in limits:
            limits[side] = self.subscript()
        below, above = limits.get("_", ""), limits.get("^", "")
        summand = self.summand()
        # With no limits, x_i shows that it is no cyclic sum.
        is_cyclic = not limits and not re.search(r"_[A-Za-z]|\[", summand)
        if is_cyclic or (below[:3] in ("cyc", "sym") and not above):
            return f"{below[:3] or 'cyc'}({summand})"
        match = BELOW.fullmatch(below)
        if match and re.fullmatch("[A-Za-z]" if match[2] else "", above):
            size = above or match[3]
            if size or self.has_indices:
                binders = (f"{i} in {size}" if size else i for i in match[1].split(","))
                return f"sum({summand}, {', '.join(binders)})"
        raise InputError(
            r"a sum must be \sum_{i=1}^N or \sum_{i \in [N]}, with a letter for N, "
            r"or \sum_{cyc} or \sum_{sym}; write others out"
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
            if self.peek() in ("^", "/"):
                raise InputError(f"a power or a quotient after {name} is ambiguous; use brackets")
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
        return "".join(characters)


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"\w+", text) else f"({text})"
