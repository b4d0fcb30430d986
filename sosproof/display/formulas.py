"""Formulas are first written as text. HTML and LaTeX typeset that text, token by token."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from itertools import accumulate

from sosproof.core.algebra import MatrixInequality, Polynomial, Relation
from sosproof.core.algebra.printing import PLAIN_NAME, abbreviated

QUOTED = "`[^`]*`"
NUMBER = r"~[\d.]+(?:e[-+]\d+)?|\d+(?:[./]\d+)?"  # rounded, or exact
RANGES = r"\w+ in \w+(?:, \w+ in \w+)*"
WORD = re.compile(rf"(?:[-+] )?(?:{QUOTED}|\S)+")  # a term with its sign, or a comparison
TOKEN = re.compile(
    rf"(?P<binder>sum|mean|matrix|vector)\[(?P<ranges>{RANGES})\]| for all (?P<every>{RANGES})"
    rf"|(?P<name>{QUOTED}|{PLAIN_NAME})|(?P<number>{NUMBER})|\^(?P<power>\d+)"
    r"|\.\.\.|[<>:]=|>>|\], \[|\[\[|\]\]|\S"
)
SCRIPTED = re.compile(
    r"(?P<stem>[A-Za-z]+|[^\W_])(?:_(?P<index>[A-Za-z0-9]+)|(?P<digits>[0-9]*))"
    r"(?P<primes>'*)(?P<indices>(?:\[[A-Za-z0-9,]+\])*)"
)
SMALL_GREEK = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
# The letters that look like no Latin one, by the names that people and TeX give them.
GREEK = SMALL_GREEK | {
    name.title(): letter.upper() for name, letter in SMALL_GREEK.items() if letter in "γδθλξπσφψω"
}
SMALL_MATRIX, SHORT_NAME, SHORT_NUMBER = 120, 16, 32  # characters


def shortened(thing: object, width: int) -> str:
    """The text of a formula, with terms left out of each side until it is about this wide."""
    if isinstance(thing, MatrixInequality) and not thing.size:
        return f"{listed(thing.rows, width)} >> 0"
    # A term takes 4 characters or more, so what the outline drops would be cut here anyway.
    text = (
        thing._outline(width // 4 + 1) if isinstance(thing, Polynomial | Relation) else str(thing)
    )
    if len(text) <= width:
        return text
    words = WORD.findall(abbreviated(text))
    if not isinstance(thing, Relation):
        return _ends(words, width)
    at = next(i for i, word in enumerate(words) if word in (">=", ">", "=", "<=", "<"))
    left, right = words[:at], words[at + 1 :]
    room = width - min(width // 2, *(len(" ".join(side)) for side in (left, right)))
    return f"{_ends(left, room)} {words[at]} {_ends(right, room)}"


def listed(entries: object, width: int) -> str:
    """Nested tuples of polynomials, in brackets, with as many entries as fit."""
    if not isinstance(entries, tuple):
        return shortened(entries, width)
    texts: list[str] = []
    for entry in entries:
        if width <= 0:
            texts.append("...")
            break
        texts.append(listed(entry, max(width, SMALL_MATRIX // 2)))
        width -= len(texts[-1]) + 2
    return f"[{', '.join(texts)}]"


def _ends(words: list[str], width: int) -> str:
    if len(text := " ".join(words)) <= width:
        return text
    room = width - len(words[-1]) - 5
    count = max(1, sum(used <= room for used in accumulate(len(word) + 1 for word in words)))
    return " ".join(words if count >= len(words) - 1 else [*words[:count], "+ ...", words[-1]])


class Typesetter(ABC):
    """One document's formulas. `x1`, `x_1` and `x[1]` get a subscript, and `beta` is β.

    Two variables never look alike: the second to ask for a spelling is set verbatim.
    """

    symbols: Mapping[str, str]
    grid: Mapping[str, str]  # the punctuation of a small matrix

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}

    @abstractmethod
    def scripted(self, stem: str, subscript: str, primes: int) -> str: ...

    @abstractmethod
    def verbatim(self, text: str) -> str: ...

    @abstractmethod
    def number(self, text: str) -> str: ...

    @abstractmethod
    def power(self, exponent: str) -> str: ...

    @abstractmethod
    def operator(self, index: str, size: str, is_mean: bool) -> str:
        """The sign of a sum or a mean. The index and the size are typeset already."""

    @abstractmethod
    def subscript(self, text: str) -> str: ...

    def tokens(self, formula: str) -> Iterator[str]:
        is_grid = formula.startswith("[[") and len(formula) <= SMALL_MATRIX and "..." not in formula
        symbols = {**self.symbols, **self.grid} if is_grid else self.symbols
        last, tokens = "(", list(TOKEN.finditer(formula))
        brackets: dict[int, str] = {}  # those that a sum's notation changes, by their places
        for place, token in enumerate(tokens):
            text = token[0]
            if place in brackets:
                yield brackets[place]
            elif token["binder"]:
                yield self._binder(tokens, place, brackets)
            elif token["every"]:
                ranges = (symbols["in"].join(pair) for pair in self._ranges(token["every"]))
                yield symbols["for all"] + symbols[","].join(ranges)
            elif token["name"]:
                yield self._name(text)
            elif token["number"]:
                yield (symbols["."] if last == "*" else "") + self.number(text)
            elif token["power"]:
                yield self.power(token["power"])
            elif text == "-" and last[-1] in "([,=<>":
                yield symbols["negative"]
            else:
                yield symbols.get(text, text)
            last = text

    def _ranges(self, text: str) -> list[list[str]]:
        return [list(map(self._name, pair.split(" in "))) for pair in text.split(", ")]

    def _binder(self, tokens: list[re.Match[str]], start: int, brackets: dict[int, str]) -> str:
        """A sum keeps brackets around several terms, and needs them around itself as a factor."""
        kind, ranges = tokens[start]["binder"], self._ranges(tokens[start]["ranges"])
        depth, has_terms, end = 0, False, start
        for end in range(start + 1, len(tokens)):
            depth += (tokens[end][0] == "(") - (tokens[end][0] == ")")
            has_terms |= depth == 1 and tokens[end][0] in "+-"
            if not depth:
                break
        is_whole = end > start + 1 and not depth  # or the text was cut short
        if kind in ("matrix", "vector"):
            indices = self.subscript(",".join(i for i, _ in ranges))
            brackets |= {end: f"){indices}"} if is_whole else {}
            return ""
        is_factor = is_whole and any(token[0][0] in "^*/" for token in tokens[end + 1 : end + 2])
        if is_whole:
            brackets |= {start + 1: "(" * has_terms, end: ")" * (has_terms + is_factor)}
        return "(" * is_factor + "".join(self.operator(i, n, kind == "mean") for i, n in ranges)

    def _name(self, name: str) -> str:
        parts = SCRIPTED.fullmatch(name) if len(name) <= SHORT_NAME else None
        if parts and (parts["stem"].isascii() or parts["stem"] in GREEK.values()):
            indices = [parts["index"] or parts["digits"], *re.findall(r"\w+", parts["indices"])]
            stem = GREEK.get(parts["stem"], parts["stem"])
            spelling = self.scripted(stem, ",".join(filter(None, indices)), len(parts["primes"]))
            if self._owners.setdefault(spelling, name) == name:
                return spelling
        return self.verbatim(name)
