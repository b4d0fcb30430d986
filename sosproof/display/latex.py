"""A certificate as a lemma and its proof, to paste into a paper."""

import textwrap
from collections.abc import Iterable, Iterator

from sosproof.core.kernel import DualBound, Evidence, Identity, Theorem
from sosproof.core.kernel.steps import premises
from sosproof.core.verification.checking import Checked, DataLike, is_absurd
from sosproof.display import glossary, numbers, sources, subjects
from sosproof.display.meaning import Meaning, as_written, capitalised, meaning
from sosproof.display.reasons import Reasons, Row
from sosproof.display.sentences import FEW_TERMS, Detail, Formula, Sentence
from sosproof.display.sources import CertificateLike, examined
from sosproof.display.tex import TeX
from sosproof.display.walk import Walk

PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb,amsthm}
\newtheorem{lemma}{Lemma}
\setcounter{MaxMatrixCols}{20}
\setlength{\oddsidemargin}{0pt}\setlength{\textwidth}{6.5in}
\setlength{\topmargin}{-0.5in}\setlength{\textheight}{9in}
\begin{document}
"""
GIVEN, TERMS = 20, 40  # in one paragraph, which TeX must hold in its fixed memory


def to_latex(thing: CertificateLike, document: bool = True, data: DataLike | None = None) -> str:
    """A certificate, or that of a theorem or a result, checked, as a lemma and its proof.

    Parameters
    ----------
    thing : Certificate, Theorem or result
    document : bool
        If false there is no preamble, for pasting into a paper.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    """
    wrapper = textwrap.TextWrapper(120, break_long_words=False, break_on_hyphens=False)
    lines = _Writer(examined(thing, data), document).lines()
    body = "".join(f"{wrapper.fill(line)}\n" for line in lines)
    return f"{PREAMBLE}{body}\\end{{document}}\n" if document else body


class _Writer:
    def __init__(self, checked: Checked, has_environments: bool) -> None:
        self.checked, self.has_environments, self.tex = checked, has_environments, TeX()
        self.detail = Detail(terms=FEW_TERMS, wording=sources.wording(checked))
        self.tex.defined = sources.definitions(checked)

    def lines(self) -> Iterator[str]:
        checked, detail = self.checked, self.detail
        found = {n: meaning(detail, t, checked.is_vacuous(t)) for n, t in checked.shown.items()}
        written, words = as_written(detail, checked), subjects.in_words(checked)
        if words and checked.is_complete:
            yield from self.environment("lemma", [self.prose(words[0]), *self.fields()])
        for name, each in ({"claim": written} if written else found).items():
            item = checked.found.get(name) or next(iter(checked.found.values()))
            title = name if name != "claim" and isinstance(item, Theorem) else ""
            yield from self.environment("lemma", self.statement(each, item), title)
        evidence = checked.evidence
        shown = [written] if written else list(found.values())
        yield from self.environment(
            "proof", self.evidence(evidence, shown[0]) if evidence else self.steps()
        )
        yield from self.remarks([*found.values()] or shown, words)

    def environment(self, name: str, lines: Iterable[str], title: str = "") -> Iterator[str]:
        """A paper that lacks it gets a plain heading, and nothing is defined."""
        title = self.tex.words(title) if title else ""
        begin, end = rf"\begin{{{name}}}" + (f"[{{{title}}}]" if title else ""), rf"\end{{{name}}}"
        if not self.has_environments:
            heading = f"{name.title()} ({title})." if title else f"{name.title()}."
            begin = rf"\ifdefined\{name}{begin}\else\par\noindent\textbf{{{heading}}}\fi"
            end = rf"\ifdefined\{name}{end}\fi"
        yield from (r"{\raggedright", begin, *lines, end, r"\par}")

    def statement(self, found: Meaning, item: Theorem | Evidence) -> Iterator[str]:
        claim = self.sentence([found.claim]) if found.claim else ""
        if not isinstance(item, Theorem):
            yield "Consider the claim" if claim else "Consider the hypotheses"
            yield claim + (", given" if found.given and claim else "" if found.given else ".")
            yield from self.listed(found.given)
            yield self.prose(found.means)
            return
        if item.constants:
            yield "Take the data and the sizes that the certificate holds."
        scope = self.sentence(found.scope)
        if not claim:
            yield f"There are no {scope} such that" if scope else "It is false that"
            yield from self.listed(found.given)
        elif found.given:
            yield f"For all {scope} such that" if scope else "If"
            yield from self.listed(found.given, ",")
            yield from ("we have", f"{claim}.")
        else:
            yield from (f"For all {scope}," if scope else "We have", f"{claim}.")

    def listed(self, given: list[Sentence], end: str = ".") -> Iterator[str]:
        for k, sentence in enumerate(given, 1):
            after = end if k == len(given) else " and" if k == len(given) - 1 else ","
            yield self.sentence(sentence) + after + r"\par" * (k % GIVEN == 0)

    def fields(self) -> Iterator[str]:
        pairs = subjects.fields(self.detail, self.checked).items()
        words = (self.tex.words(f"{name}: {text}") for name, text in pairs if name != "claim")
        yield from _items(rf"\item[] \upshape {line}" for line in words)

    def evidence(self, evidence: Evidence, found: Meaning) -> Iterator[str]:
        lead = "This is a" if isinstance(evidence, DualBound) else "We give a"
        yield f"{lead} {self.sentence(found.title)}."
        if moments := numbers.moments(self.detail, evidence):
            yield from _items(rf"\item[] {self.sentence(moment)}" for moment in moments)

    def steps(self) -> Iterator[str]:
        walk = Walk(self.checked, self.detail)
        given = [step for step in walk.steps if step in walk.given and not walk.name(step)]
        if given:
            yield "We use" + " the hypotheses and definitions" * self.checked.is_lowered
            yield from self.listed([[walk.label(s), "~", walk.statement(s)] for s in given])
        if len(given) < len(walk.steps):
            yield from _items(self.derived(walk))

    def derived(self, walk: Walk) -> Iterator[str]:
        reasons, verbs = Reasons(walk), {"suppose": "Suppose that", "given": "We are given"}
        for step in (step for step in walk.steps if step not in walk.given or walk.name(step)):
            title = rf" \emph{{{self.tex.words(name)}.}}" if (name := walk.name(step)) else ""
            yield rf"\item[{walk.label(step)}]{title} {verbs.get(walk.role(step), '')}".rstrip()
            rows = list(reasons(step))
            end = ", a contradiction" * is_absurd(walk.proved[step].conclusion)
            yield self.sentence([walk.statement(step), end, "," if rows else "."])
            if isinstance(step, Identity):
                cited = [", by ", *walk.labels(premises(step))] if premises(step) else []
                *first, last = self.equations(rows)
                yield from (*first, last + self.sentence([*cited, "."]))
            elif rows:
                lead = "which " * (rows[0].body[0] == "is ")
                yield lead + "; ".join(self.sentence(row.body) for row in rows) + "."

    def equations(self, rows: list[Row]) -> Iterator[str]:
        """As running text. Each factor shows which step it is, so only a vector needs its note."""
        for k, (lead, body, note) in enumerate(rows):
            word = f"${lead}$" if lead in ("=", "+") else "and" if k else lead
            remark = (
                f" ({self.sentence(note)})" if any(isinstance(x, Formula) for x in note) else ""
            )
            yield r"\par " * (k % TERMS == TERMS - 1) + f"{word} {self.sentence(body)}{remark}"

    def remarks(self, found: list[Meaning], words: subjects.Words | None) -> Iterator[str]:
        """What is not established, and the terms. They stand apart, to be deleted easily."""
        limits = [*(words[1] if words else []), *(x for m in found for x in (*m.limits, *m.notes))]
        kinds = (
            [] if self.checked.evidence else [["the kernel checked a ", *m.title] for m in found]
        )
        lines = dict.fromkeys(map(self.prose, [*kinds, *limits]))
        terms = glossary.terms(self.checked).items()
        yield from (r"{\raggedright\small", *lines)
        yield from (rf"\emph{{{term}.}} {_own(text)}" for term, text in terms)
        yield r"\par}"

    def prose(self, sentence: Sentence) -> str:
        return self.sentence([*capitalised(sentence), "."])

    def sentence(self, sentence: Sentence) -> str:
        return "".join(
            self.tex.formula(part) if isinstance(part, Formula) else _own(part) for part in sentence
        )


def _own(words: str) -> str:
    """Our own words hold nothing else that TeX would misread."""
    return words.replace("Ẽ", r"$\tilde{E}$")


def _items(lines: Iterable[str]) -> Iterator[str]:
    yield r"\begin{list}{}{\topsep2pt\itemsep2pt\parsep0pt\leftmargin2.5em\labelwidth2em}"
    yield from lines
    yield r"\end{list}"
