"""Formula text as tokens, and errors that point into it."""

import re
import unicodedata
from functools import cached_property
from itertools import islice
from typing import NoReturn

from sosproof.core.algebra.printing import PLAIN_NAME, SUPERSCRIPTS
from sosproof.core.syntax.expanded import leading_terms
from sosproof.errors import InputError, TooLarge

MAX_CHARACTERS = 5_000_000

SPELLINGS = {
    "^": "**",
    "-": "− – ‐ ‑",
    "*": "· ⋅ × ∗",
    "/": "÷ ∕ ⁄",
    ">=": "≥ ⩾ ≧",
    "<=": "≤ ⩽ ≦ =<",
    "=": "==",
    "!=": "≠",
    ">>": "⪰ ≽",
    "<<": "⪯ ≼",
    "(": "{",
    ")": "}",
    ",": ";",
    "and": "& && ∧ And AND",
    "or": "∨ Or OR",
    "not": "¬ Not NOT",
    "implies": "⇒ ⟹ Implies IMPLIES",
}
SYMBOLS = {spelling: symbol for symbol, others in SPELLINGS.items() for spelling in others.split()}
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
TOKEN = re.compile(
    rf"{NUMBER}|{PLAIN_NAME}|`[^`]+`|⁻?[{SUPERSCRIPTS}]+|\*\*|[<>=!]=|=[<>]|>>|<<|&&|[^\s\u200b\ufeff]"
)
END = ""
CONNECTIVES = frozenset({"and", "or", "not", "implies"})
GREEK = {
    *("lambda", "varepsilon", "varphi"),
    *(unicodedata.name(chr(code)).split()[-1].lower() for code in range(0x3B1, 0x3CA)),
}


def tokens_of(text: str, start: int = 0) -> list[str]:
    found = TOKEN.findall(text, start)
    return list(map(SYMBOLS.get, found, found))


class Tokens:
    """A cursor over the tokens that follow a text's leading plain terms.

    Places are found again only when there is an error.
    """

    def __init__(self, text: str, is_plain: bool = True) -> None:
        if len(text) > MAX_CHARACTERS:
            raise TooLarge(f"a formula is past the limit of {MAX_CHARACTERS:,} characters")
        self.text = text
        self.leading, self.start = leading_terms(text) if is_plain else ([], 0)
        self.items = [*tokens_of(text, self.start), END, END]
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.items[self.at + ahead]

    def take(self, *wanted: str) -> str:
        """Consume and return the next token if it is one of `wanted`, or else return ''."""
        token = self.items[self.at]
        if token not in wanted:
            return ""
        self.at += 1
        return token

    def between(self, first: int, end: int) -> str:
        """The text of some tokens, on one line."""
        spans = self._spans
        text = self.text[spans[first][0] if first else 0 : spans[end - 1][1]]
        return " ".join(text.replace("\u200b", " ").replace("\ufeff", " ").split())

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return [match.span() for match in TOKEN.finditer(self.text, self.start)]

    def fail(
        self, cause: str, at: int | None = None, kind: type[InputError] = InputError
    ) -> NoReturn:
        matches = TOKEN.finditer(self.text, self.start)
        match = next(islice(matches, self.at if at is None else at, None), None)
        place = match.start() if match else len(self.text.rstrip())
        start = max(0, place - 50)
        before = ("..." if start else "") + self.text[start:place]
        after = self.text[place : place + 25] + ("..." if place + 25 < len(self.text) else "")
        line = "".join(c if c.isprintable() else " " for c in before + after)
        raise kind(f"{cause}\n    {line}\n    {' ' * len(before)}^") from None
