"""LaTeX that needs only amsmath and amssymb. Formulas are inline, so TeX breaks the long ones."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from types import MappingProxyType

from sosproof.core.kernel import DualBound, Evidence, Theorem
from sosproof.core.verification.checking import Checked, DataLike
from sosproof.display.formulas import GREEK, SHORT_NAME, SHORT_NUMBER, Typesetter
from sosproof.display.walk import (
    FEW_TERMS,
    WHOLE,
    CertificateLike,
    Detail,
    Formula,
    Sentence,
    Walk,
    claim_of,
    examined,
)

PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\setcounter{MaxMatrixCols}{20}
\setlength{\oddsidemargin}{0pt}\setlength{\textwidth}{6.5in}
\setlength{\topmargin}{-0.5in}\setlength{\textheight}{9in}
\begin{document}
"""
LAST_RESORT = r"\penalty1000 "  # a break inside a number, a name or a product
LONG_PRODUCT = 60  # characters of source
PARAGRAPH = 2_000  # tokens. TeX holds a whole paragraph in its fixed memory
GIVEN = 20  # hypotheses in one paragraph
LETTERS = {letter: f"\\{name}" for name, letter in GREEK.items()}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030c\u0327", "`'^~=\"vc", strict=True))


def to_latex(thing: CertificateLike, document: bool = True, data: DataLike | None = None) -> str:
    """A certificate, or that of a theorem or a result, checked and written out whole.

    Parameters
    ----------
    thing : Certificate, Theorem or result
    document : bool
        If false there is no preamble, for pasting into a paper.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    """
    checked, writer = examined(thing, data), _Latex()
    evidence = checked.evidence
    lines = writer.evidence(checked, evidence) if evidence else writer.proof(checked)
    wrapper = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False)
    body = "\n".join([r"\begin{flushleft}", *map(wrapper.fill, lines), r"\end{flushleft}", ""])
    return f"{PREAMBLE}{body}\\end{{document}}\n" if document else body


class _Latex(Typesetter):
    symbols = MappingProxyType(
        {
            "+": " + ", "-": " - ", "negative": "-", "*": " ", ".": r"\cdot ", "=": " = ",
            ">=": r" \ge ", "<=": r" \le ", ">": " > ", "<": " < ", ":=": " := ",
            ">>": r" \succeq ", ",": r",\allowbreak ", "], [": r"],\allowbreak [",
            "for all": r"\ \text{for all}\ ", "in": r" \le ",
        }
    )  # fmt: skip
    grid = MappingProxyType(
        {"[[": r"\begin{pmatrix} ", ",": " & ", "], [": r" \\ ", "]]": r" \end{pmatrix}"}
    )

    def proof(self, checked: Checked) -> Iterator[str]:
        if checked.is_lowered:
            yield from self.subject(checked)
        for name, theorem in checked.theorems.items():
            title = f" {self.verbatim(name)}" if name != "claim" else ""
            yield rf"\textbf{{Theorem}}{title} ({self.sentence(WHOLE.verdict(theorem))})."
            yield self.sequent(theorem, rf"\vdash_{{{theorem.degree}}}")
            yield from self.notes(checked, theorem)
            yield r"\par\medskip"
        if not checked.is_lowered:
            yield from self.subject(checked)
        yield r"\textit{Proof.}"
        yield from _items(self.steps(Walk(checked, Detail(terms=FEW_TERMS))))

    def notes(self, checked: Checked, item: Theorem | Evidence) -> Iterator[str]:
        for note in WHOLE.notes(item, checked.is_vacuous(item)):
            yield f"Note that {self.sentence(note)}."

    def subject(self, checked: Checked) -> Iterator[str]:
        if fields := WHOLE.subject(checked):
            yield r"\par\textbf{Subject.}"
            words = (f"{name}: {text}".split() for name, text in fields.items())
            yield from _items(rf"\item[] {' '.join(map(self.verbatim, line))}" for line in words)

    def steps(self, walk: Walk) -> Iterator[str]:
        given = [step for step in walk.steps if step in walk.given and not walk.name(step)]
        if given:
            listed = (f"{walk.label(step)}~{self.formula(walk.statement(step))}" for step in given)
            yield r"\item[] \textit{Given}:"
            yield from (
                rf"{text}\qquad" + r"\par" * (k % GIVEN == 0) for k, text in enumerate(listed, 1)
            )
        for step in (step for step in walk.steps if step not in walk.given or walk.name(step)):
            title = f" {self.verbatim(name)}" if (name := walk.name(step)) else ""
            role, statement = walk.role(step).title(), self.formula(walk.statement(step))
            yield rf"\item[{walk.label(step)}] \textit{{{role}}}{title}: {statement}"
            rows: list[str] = []
            for lead, body, note in walk.reason(step):
                label, word = (f"${lead}$", "") if lead in ("=", "+") else ("", lead)
                remark = rf"\quad {self.sentence(note)}" if note else ""
                text = f"{word} {self.sentence(body)}{remark}"
                if rows or lead == "+":
                    rows.append(rf"\item[{label}] {text}")
                else:
                    yield f"{label} {text}" if label else rf"\quad {text}"
            if rows:
                yield from _items(rows)

    def evidence(self, checked: Checked, evidence: Evidence) -> Iterator[str]:
        if checked.shown:
            yield r"\textbf{Claim.} " + self.sequent(evidence, r"\Longrightarrow")
            lead = "This is a" if isinstance(evidence, DualBound) else "Against it stands a"
            yield rf"\par\medskip {lead} {self.sentence(WHOLE.verdict(evidence))}."
        yield from self.notes(checked, evidence)
        yield from self.subject(checked)
        if moments := WHOLE.moments(evidence):
            yield from _items(rf"\item[] {self.sentence(moment)}" for moment in moments)

    def sequent(self, checked: Theorem | Evidence, sign: str) -> str:
        given = [self.sentence(h) for h in WHOLE.given(checked)]
        claim = self.formula(WHOLE.formula(claim_of(checked)))
        left = r",\quad ".join(given) + rf"\quad ${sign}$\quad "
        return rf"\par {left if given or isinstance(checked, Theorem) else ''}{claim}."

    def sentence(self, sentence: Sentence) -> str:
        """Its words are our own, so they need no escapes."""
        return "".join(
            self.formula(part) if isinstance(part, Formula) else part for part in sentence
        )

    def formula(self, formula: str) -> str:
        parts, product, paragraph = [], 0, 0
        for token in self.tokens(formula):
            if token in (" + ", " - "):
                product = 0
                if paragraph > PARAGRAPH:
                    token, paragraph = rf"$\par ${{}}{token}", 0
            elif token == " " and product > LONG_PRODUCT:
                token, product = LAST_RESORT, 0
            parts.append(token)
            product, paragraph = product + len(token), paragraph + 1 + len(token) // SHORT_NAME
        return f"${''.join(parts)}$"

    def scripted(self, stem: str, subscript: str, primes: int) -> str:
        letters = LETTERS.get(stem, stem) if len(stem) == 1 else rf"\mathrm{{{stem}}}"
        spelling = (f"{letters}_{{{subscript}}}" if subscript else letters) + "'" * primes
        return spelling if len(stem) == 1 else rf"\mathinner{{{spelling}}}"

    def verbatim(self, text: str) -> str:
        pieces = (text[i : i + SHORT_NAME // 2] for i in range(0, len(text), SHORT_NAME // 2))
        return r"\," + LAST_RESORT.join(
            rf"\texttt{{{''.join(map(_character, p))}}}" for p in pieces
        )

    def number(self, text: str) -> str:
        top, _, bottom = text.partition("/")
        if len(text) > SHORT_NUMBER:
            digits = re.sub(r"\d{10}(?=\d)", lambda run: run[0] + LAST_RESORT, text)
            return f"({digits})" if bottom else digits
        return rf"\frac{{{top}}}{{{bottom}}}" if bottom else text

    def operator(self, index: str, size: str, is_mean: bool) -> str:
        return (rf"\frac{{1}}{{{size}}}" if is_mean else "") + rf"\sum_{{{index}=1}}^{{{size}}} "

    def subscript(self, text: str) -> str:
        return f"_{{{text}}}"

    def power(self, exponent: str) -> str:
        return f"^{{{exponent}}}"


def _items(lines: Iterable[str]) -> Iterator[str]:
    yield r"\begin{list}{}{\topsep0pt\itemsep0pt\parsep2pt\leftmargin2.5em\labelwidth2em}"
    yield from lines
    yield r"\end{list}"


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
