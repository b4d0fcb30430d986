"""Formulas in MathML. Browsers break no line inside it, so each is a run of short pieces."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from sosproof.display.notation import CLOSERS, Kind
from sosproof.display.typesetting import Atom, Typesetter

SIGNS = {"-": "−", ">=": "≥", "<=": "≤", "!=": "≠", ">>": "⪰", "<<": "⪯", "...": "…", "in": "∈"}
SIGNS |= {".": "·", "*": ""}
TAG = re.compile("<[^>]*>")
PIECE = 8  # symbols, after which a piece ends at the next operator; after twice as many, anywhere
BREAK = "<wbr>"  # marks where a long number or name may break
CHUNK = 20  # characters of a long number or name


class MathML(Typesetter):
    widest, widest_matrix = 30, 600  # a phone's line has room for about 35 characters

    def formula(self, text: str) -> str:
        """Each piece carries its share of the text, for copying and for screen readers."""
        pieces = list(self._pieces(text))
        starts = [0, *(piece[0].start for piece in pieces[1:]), len(text)]
        return "".join(
            f'<math alttext="{escape(text[start:end])}">{"".join(a.markup for a in piece)}</math>'
            for piece, start, end in zip(pieces, starts, starts[1:], strict=False)
        )

    def _pieces(self, text: str) -> Iterator[list[Atom]]:
        piece, length = list[Atom](), 0
        for atom in self.atoms(text):
            is_operator = atom.kind is Kind.OPERATOR
            is_gap = length >= (PIECE if is_operator else 2 * PIECE) and atom.kind is not Kind.GROUP
            for k, markup in enumerate(atom.markup.split(BREAK)):
                if k or (is_gap and text[atom.start] != ","):
                    yield piece
                    piece, length = [], 0
                piece.append(atom._replace(markup=markup))
                length += len(TAG.sub("", markup))
        yield piece

    def scripted(self, stem: str, subscripts: Sequence[str], primes: int) -> str:
        letters = f"<mi>{stem}</mi>" if len(stem) == 1 else f'<mi class="word">{stem}</mi>'
        tokens = (f"<mn>{x}</mn>" if x.isdigit() else f"<mi>{x}</mi>" for x in subscripts)
        below = f"<mrow>{'<mo>,</mo>'.join(tokens)}</mrow>" if subscripts[1:] else "".join(tokens)
        return self.scripts(letters, below, f"<mo>{'′' * primes}</mo>" if primes else "")

    def verbatim(self, text: str) -> str:
        return BREAK.join(f'<mtext class="name">{escape(part)}</mtext>' for part in _chunks(text))

    def number(self, text: str) -> str:
        digits, _, exponent = text.lower().removeprefix("~").partition("e")
        parts = [BREAK.join(f"<mn>{part}</mn>" for part in _chunks(digits.replace("-", "−")))]
        if exponent:
            parts += [
                "<mo>·</mo>",
                self.scripts("<mn>10</mn>", above=self.number(str(int(exponent)))),
            ]
        if text.startswith("~"):
            return self.fenced("(", self.joined(['<mo form="prefix">≈</mo>', *parts]), False)
        return self.fenced("(", self.joined(parts), False) if exponent else parts[0]

    def symbol(self, text: str, kind: Kind) -> str:
        shown = escape(SIGNS.get(text, text))
        if kind is Kind.FUNCTION:
            return f'<mi class="word">{shown}</mi>'
        if shown[:1].isalpha() and kind is Kind.OPERATOR:
            return f'<mtext class="words">{shown}</mtext>'
        if kind is Kind.OPERATOR:
            return f'<mo form="infix">{shown}</mo>'
        if kind is Kind.GROUP or text in ("/", "-", "+"):
            return f'<mo stretchy="false" lspace="0" rspace="0">{shown}</mo>'
        return shown and f"<mo>{shown}</mo>"

    def joined(self, parts: Iterable[str]) -> str:
        found = [chunk for part in parts for chunk in part.split(BREAK)]
        return found[0] if len(found) == 1 and found[0] else f"<mrow>{''.join(found)}</mrow>"

    def fenced(self, opener: str, inner: str, is_tall: bool) -> str:
        start = "<mo>" if is_tall else '<mo stretchy="false">'
        return f"<mrow>{start}{opener}</mo>{inner}{start}{CLOSERS[opener]}</mo></mrow>"

    def fraction(self, top: str, bottom: str, is_number: bool) -> str:
        start = "<mfrac>" if is_number else '<mfrac displaystyle="true">'
        return f"{start}{top}{bottom}</mfrac>"

    def root(self, radicand: str, order: str) -> str:
        return f"<mroot>{radicand}{order}</mroot>" if order else f"<msqrt>{radicand}</msqrt>"

    def scripts(self, base: str, below: str = "", above: str = "") -> str:
        tag = "m" + "sub" * bool(below) + "sup" * bool(above)
        first, mark, last = base.rpartition(BREAK)
        if above and not below and last.startswith("<msub>"):  # so that the two scripts line up
            inside = last.removeprefix("<msub>").removesuffix("</msub>")
            return f"{first}{mark}<msubsup>{inside}{above}</msubsup>"
        return f"{first}{mark}<{tag}>{last}{below}{above}</{tag}>" if below or above else base

    def matrix(self, rows: Sequence[Sequence[str]]) -> str:
        cells = ("".join(f"<mtd>{cell}</mtd>" for cell in row) for row in rows)
        return self.fenced(
            "(", f"<mtable>{''.join(f'<mtr>{c}</mtr>' for c in cells)}</mtable>", True
        )


def _chunks(text: str) -> list[str]:
    size = CHUNK if len(text) > MathML.widest else MathML.widest
    return [text[start : start + size] for start in range(0, len(text), size)]
