"""Formulas, sentences and tables in HTML. Whatever a user named is escaped here."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from pathlib import Path

from sosproof.display.formulas import cut
from sosproof.display.mathml import MathML
from sosproof.display.sentences import Formula, Label, Sentence

LONG, HEADLINE = 600, 160  # characters: of a formula that folds, and of what then shows
# Browsers copy MathML as loose symbols, so each piece is replaced by its text.
COPY = (
    "const part = document.createElement('div'), range = getSelection().getRangeAt(0);"
    "part.append(range.cloneContents());"
    "const inside = range.commonAncestorContainer.parentElement.closest('math') ??"
    " range.commonAncestorContainer.closest?.('math');"
    "part.querySelectorAll('math').forEach(m => m.replaceWith(m.getAttribute('alttext')));"
    "this.append(part); part.style.cssText = 'position: fixed; opacity: 0';"
    "event.clipboardData.setData('text/plain', inside?.getAttribute('alttext') ?? part.innerText);"
    "part.remove(); event.preventDefault()"
)


class Html:
    """If it `folds`, a long formula or list shows its start, and unfolds into the rest."""

    def __init__(self, folds: bool) -> None:
        self.folds, self.mathml = folds, MathML()
        self.math = cache(lambda text: element("span", self.mathml.formula(text), "math"))
        self.anchors: dict[str, str] = {}  # of the labels whose steps are shown

    def sentence(self, sentence: Sentence) -> str:
        return "".join(map(self._part, sentence))

    def _part(self, part: str) -> str:
        if isinstance(part, Formula):
            if self.folds and len(part) > max(
                LONG, self.mathml.widest_matrix * part.startswith("[[")
            ):
                return fold(self.math(cut(part, HEADLINE)), plain([[part]]), kind="long")
            return self.math(part)
        if isinstance(part, Label) and part in self.anchors:
            return f'<a href="#{self.anchors[part]}">{part}</a>'
        return escape(part)

    def line(self, sentence: Sentence, kind: str = "") -> str:
        """No paragraph, which could not hold a fold."""
        return element("div", self.sentence(sentence), kind)

    def lines(self, sentences: Sequence[Sentence], most: int, noun: str) -> str:
        """Past the first few they are plain text, since thousands of formulas are slow to load."""
        if not self.folds or len(sentences) <= most + 2:
            return "".join(map(self.line, sentences))
        more = f"and {len(sentences) - most:,} more {noun}"
        return "".join(map(self.line, sentences[:most])) + fold(more, plain(sentences[most:]))


def plain(sentences: Sequence[Sentence]) -> str:
    lines = "\n".join("".join(sentence).strip() for sentence in sentences)
    return lines and element("code", escape(lines), "lines")


def verbatim(text: str) -> str:
    return f"<code><bdi>{escape(text)}</bdi></code>"


def element(tag: str, content: str, kind: str = "") -> str:
    return f'<{tag} class="{kind}">{content}</{tag}>' if kind else f"<{tag}>{content}</{tag}>"


def table(rows: Iterable[Iterable[str]], head: Iterable[str] = (), kind: str = "") -> str:
    """The cells are HTML already."""
    lines = ["".join(element("th", cell) for cell in head)]
    lines += ["".join(element("td", cell) for cell in row) for row in rows]
    return element("table", "".join(element("tr", line) for line in lines if line), kind)


def terms(pairs: Iterable[tuple[str, str]], kind: str = "") -> str:
    """A list of names and their values, which are HTML already."""
    return element("dl", "".join(element("dt", a) + element("dd", b) for a, b in pairs), kind)


def fold(summary: str, content: str, is_open: bool = False, kind: str = "") -> str:
    attributes = (f' class="{kind}"' if kind else "") + (" open" if is_open else "")
    return f"<details{attributes}>{element('summary', summary)}{content}</details>"


def styled(content: str) -> str:
    """A view that stands alone. Its classes keep a notebook's MathJax away from users' names."""
    classes = "sosproof tex2jax_ignore mathjax_ignore"
    return f'{_style()}<div class="{classes}" oncopy="{escape(COPY)}">{content}</div>'


@cache
def _style() -> str:
    return element("style", Path(__file__).with_name("style.css").read_text("utf-8"))
