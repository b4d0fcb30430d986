"""Formulas, sentences and tables in HTML. Whatever a user named is escaped here."""

from collections.abc import Iterable
from functools import cache
from html import escape
from pathlib import Path
from types import MappingProxyType

from sosproof.display.formulas import SHORT_NUMBER, Typesetter
from sosproof.display.walk import Formula, Label, Sentence

SIGNS = {sign: escape(sign) for sign in ("+", "=", ">", "<", ":=")}
SIGNS |= {"-": "−", ">=": "≥", "<=": "≤", ">>": "⪰"}


class Html(Typesetter):
    # A line may break before a sign, and not after it.
    symbols = MappingProxyType(
        {sign: f" {shown}\N{NO-BREAK SPACE}" for sign, shown in SIGNS.items()}
        | {"negative": "−", "*": "\N{NARROW NO-BREAK SPACE}", ".": "·", ",": ", ", "...": "…"}
        | {"for all": "\N{EN SPACE}for all ", "in": "\N{NO-BREAK SPACE}≤\N{NO-BREAK SPACE}"}
    )
    grid = MappingProxyType(
        {
            "[[": '<span class="matrix"><span><span>',
            ",": "</span><span>",
            "], [": "</span></span><span><span>",
            "]]": "</span></span></span>",
        }
    )

    def sentence(self, sentence: Sentence) -> str:
        return "".join(map(self._part, sentence))

    def _part(self, part: str) -> str:
        if isinstance(part, Formula):
            return element("span", "".join(self.tokens(part)), "math")
        if isinstance(part, Label):
            return f'<button type="button" data-goto="{part}">{part}</button>'
        return escape(part)

    def scripted(self, stem: str, subscript: str, primes: int) -> str:
        letters = f"<i>{stem}</i>" if len(stem) == 1 else stem
        return (f"{letters}<sub>{subscript}</sub>" if subscript else letters) + "′" * primes

    def verbatim(self, text: str) -> str:
        return f"<code><bdi>{escape(text)}</bdi></code>"

    def number(self, text: str) -> str:
        if text.startswith("~"):
            digits, _, exponent = text[1:].partition("e")
            scale = f"·10{self.power(str(int(exponent)).replace('-', '−'))}" if exponent else ""
            return f"(≈{digits}{scale})"
        top, _, bottom = text.partition("/")
        if bottom and len(text) <= SHORT_NUMBER:
            return f'<span class="ratio"><span>{top}</span><s>/</s><span>{bottom}</span></span>'
        return f"({text})" if bottom else text

    def operator(self, index: str, size: str, is_mean: bool) -> str:
        share = f'<span class="ratio"><span>1</span><s>/</s><span>{size}</span></span>'
        return f"{share if is_mean else ''}∑{self.subscript(f'{index}≤{size}')}{self.symbols['*']}"

    def subscript(self, text: str) -> str:
        return f"<sub>{text}</sub>"

    def power(self, exponent: str) -> str:
        return f"<sup>{exponent}</sup>"


def element(tag: str, content: str, kind: str = "") -> str:
    return f'<{tag} class="{kind}">{content}</{tag}>' if kind else f"<{tag}>{content}</{tag}>"


def table(rows: Iterable[Iterable[str]], head: Iterable[str] = (), kind: str = "") -> str:
    """The cells are HTML already."""
    lines = ["".join(element("th", cell) for cell in head)]
    lines += ["".join(element("td", cell) for cell in row) for row in rows]
    return element("table", "".join(element("tr", line) for line in lines if line), kind)


def fold(summary: str, content: str, is_open: bool = False) -> str:
    return f"<details{' open' if is_open else ''}>{element('summary', summary)}{content}</details>"


def styled(content: str) -> str:
    """A view that stands alone. Its classes keep a notebook's MathJax away from users' names."""
    return _style() + element("div", content, "sosproof tex2jax_ignore mathjax_ignore")


@cache
def _style() -> str:
    return element("style", Path(__file__).with_name("style.css").read_text("utf-8"))
