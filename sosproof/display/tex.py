"""Formulas and names in LaTeX that needs only amsmath and amssymb."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from sosproof.display.notation import CLOSERS, Kind
from sosproof.display.typesetting import GREEK, SHORT_NAME, Typesetter

LAST_RESORT = r"\penalty1000 "  # a break inside a number, a name or a product
LONG_PRODUCT, SHORT_NUMBER = 60, 32  # characters
PARAGRAPH = 2_000  # atoms. TeX holds a whole paragraph in its fixed memory
LETTERS = {letter: f"\\{name}" for name, letter in GREEK.items()}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030c\u0327", "`'^~=\"vc", strict=True))
PLAIN_WORD = re.compile(r"[A-Za-z0-9,.:;()'/=+*&%#_$-]{1,32}")
OPERATORS = {
    ">=": r"\ge", "<=": r"\le", "!=": r"\ne", ">>": r"\succeq", "<<": r"\preceq", "in": r"\in",
}  # fmt: skip
SYMBOLS = {
    "*": " ", ".": r" \cdot ", "...": r"\dots ", "∑": r"\sum", "‖": r"\|", "⟨": r"\langle ",
    "⟩": r"\rangle ", "ᵀ": r"^{\top}", "^": r"\hat{\ }",
}  # fmt: skip


class TeX(Typesetter):
    """Formulas are inline, so that TeX breaks the long ones."""

    widest, widest_matrix = 45, 120

    def formula(self, text: str) -> str:
        parts, product, paragraph = [], 0, 0
        for markup, _, kind in self.atoms(text):
            if kind is Kind.OPERATOR:
                product = 0
                if paragraph > PARAGRAPH:
                    markup, paragraph = rf"$\par ${{}}{markup}", 0
                markup += r"\allowbreak " * (markup == ", " and len(text) > LONG_PRODUCT)
            elif markup == " " and product > LONG_PRODUCT:
                markup, product = LAST_RESORT, 0
            parts.append(markup)
            product, paragraph = product + len(markup), paragraph + 1 + len(markup) // SHORT_NAME
        return f"${self.joined(parts)}$"

    def words(self, text: str) -> str:
        """A user's own, such as the name of a step."""
        return " ".join(
            re.sub("[&%#_$]", r"\\\g<0>", word)
            if PLAIN_WORD.fullmatch(word)
            else self.verbatim(word)
            for word in text.split()
        )

    def scripted(self, stem: str, subscripts: Sequence[str], primes: int) -> str:
        letters = LETTERS.get(stem, stem) if len(stem) == 1 else rf"\mathrm{{{stem}}}"
        spelling = self.scripts(letters, ",".join(subscripts)) + "'" * primes
        return spelling if len(stem) == 1 else rf"\mathinner{{{spelling}}}"

    def verbatim(self, text: str) -> str:
        pieces = (text[i : i + SHORT_NAME // 2] for i in range(0, len(text), SHORT_NAME // 2))
        return r"\," + LAST_RESORT.join(
            rf"\texttt{{{''.join(map(_character, p))}}}" for p in pieces
        )

    def number(self, text: str) -> str:
        digits, _, exponent = text.lower().removeprefix("~").partition("e")
        if len(digits) > SHORT_NUMBER:
            digits = re.sub(r"\d{10}(?=\d)", lambda run: run[0] + LAST_RESORT, digits)
        digits += rf" \cdot 10^{{{int(exponent)}}}" if exponent else ""
        return (
            rf"({{\approx}}{digits})" if text[0] == "~" else f"({digits})" if exponent else digits
        )

    def symbol(self, text: str, kind: Kind) -> str:
        if kind is Kind.FUNCTION:
            return rf"\operatorname{{{text}}}"
        if kind is not Kind.OPERATOR:
            return SYMBOLS.get(text) or (text if text in "+-=/,()[]|" else self.verbatim(text))
        if text == ",":
            return ", "
        is_word = text[0].isalpha() and text not in OPERATORS
        return rf"\ \text{{{text}}}\allowbreak\ " if is_word else f" {OPERATORS.get(text, text)} "

    def joined(self, parts: Iterable[str]) -> str:
        """A command must not run into the letter after it."""
        text = re.sub(r"(\\[A-Za-z]+)\0(?=[A-Za-z])", r"\1 ", "\0".join(parts))
        return text.replace("\0", "")

    def fenced(self, opener: str, inner: str, is_tall: bool) -> str:
        left, right = (self.symbol(text, Kind.GROUP) for text in (opener, CLOSERS[opener]))
        return rf"\left{left}{inner}\right{right}" if is_tall else f"{left}{inner}{right}"

    def fraction(self, top: str, bottom: str, is_number: bool) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def root(self, radicand: str, order: str) -> str:
        return rf"\sqrt[{order}]{{{radicand}}}" if order else rf"\sqrt{{{radicand}}}"

    def scripts(self, base: str, below: str = "", above: str = "") -> str:
        base = f"{{{base}}}" if base.endswith("'") and below else base
        scripts = (f"_{{{below}}}" if below else "") + (f"^{{{above}}}" if above else "")
        return base + scripts + " " * (base == r"\sum")

    def matrix(self, rows: Sequence[Sequence[str]]) -> str:
        return r"\begin{pmatrix} " + r" \\ ".join(map(" & ".join, rows)) + r" \end{pmatrix}"


def _character(c: str) -> str:
    """The typewriter font has all of ASCII. What pdflatex has no sign for goes by its number."""
    if c.isascii() and c.isprintable():
        return c if c.isalnum() else "~" if c == " " else rf"{{\symbol{{{ord(c)}}}}}"
    if c in LETTERS:
        return f"${LETTERS[c]}$"
    parts = unicodedata.normalize("NFD", c)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in ACCENTS:
        return rf"\{ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return rf"\textrm{{\tiny[U+{ord(c):04X}]}}"
