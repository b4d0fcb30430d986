"""The proof explorer: the statement, the DAG, and steps that unfold. It loads nothing."""

from collections.abc import Iterator
from dataclasses import replace
from html import escape

from sosproof.core.algebra import Hypothesis
from sosproof.core.kernel import Assume, DualBound, Evidence, Theorem
from sosproof.core.verification.checking import Checked, DataLike
from sosproof.display import graph
from sosproof.display.markup import Html, element, fold, styled, table
from sosproof.display.walk import (
    FEW,
    FEW_TERMS,
    WHOLE,
    CertificateLike,
    Detail,
    Sentence,
    Walk,
    claim_of,
    commas,
    examined,
    some,
)

PAGE = Detail(width=1_000, lines=2_000, squares=5_000, terms=FEW_TERMS)
HEADLINE = 160  # characters in a formula that shows before anything is unfolded
# Steps unfold with no script. This one only follows a label to its step.
FOLLOW = (
    "const label = event.target.closest('[data-goto]')?.dataset.goto;"
    "const step = this.querySelector(`[data-step='${label}']`);"
    "if (step) { step.open = true; step.firstChild.focus() }"
)
DOCUMENT = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{title}</title>
<body style="max-width: 60em; margin: 2em auto; padding: 0 1em">
{body}
</body>
</html>
"""


def to_html(thing: CertificateLike, full: bool = False, data: DataLike | None = None) -> str:
    """A certificate, or that of a theorem or a result, checked and written as one web page.

    Parameters
    ----------
    thing : Certificate, Theorem or result
    full : bool
        If false, very long formulas and proofs are cut short.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    """
    explorer, checked = Explorer(WHOLE if full else PAGE), examined(thing, data)
    title = f"A checked {checked.evidence.kind if checked.evidence else 'proof'}"
    if not checked.is_complete:
        title += ", whose subject was not checked"
    page = DOCUMENT.format(title=title, body=styled(element("h2", title) + explorer.view(checked)))
    # In ASCII it survives a pipe in any encoding.
    return page.encode("ascii", "xmlcharrefreplace").decode()


class Explorer(Html):
    def __init__(self, detail: Detail) -> None:
        super().__init__()
        self.detail = detail
        self.headline = detail if detail is WHOLE else replace(detail, width=HEADLINE)

    def view(self, checked: Checked, folded: bool = False) -> str:
        """If `folded`, only the statements show at first."""
        named, most = list(checked.shown.items()), self.detail.lines // 2
        parts = [self.sequent(item, name, checked.is_vacuous(item)) for name, item in named[:most]]
        parts += map(self.paragraph, some([], len(named), most))
        if fields := self.detail.subject(checked):
            subject = table((map(escape, field) for field in fields.items()), ["subject", ""])
            parts.insert(0 if checked.is_lowered else len(parts), subject)
        statements = "".join(parts)
        if evidence := checked.evidence:
            title = "its point" if evidence.kind == "counterexample" else "its moments"
            moments = self.listed(self.detail.moments(evidence))
            return statements + (fold(title, moments, not folded) if moments else "")
        walk = Walk(checked, self.detail)
        count = len(walk.steps)
        steps = f'<div onclick="{FOLLOW}">{"".join(self._steps(walk))}</div>'
        return statements + fold(
            f"the proof, in {count:,} step{'s' if count > 1 else ''}", steps, not folded
        )

    def sequent(self, item: Theorem | Evidence, name: str = "claim", vacuous: bool = False) -> str:
        detail, remarks, title = self.headline, [self.detail.verdict(item)], ""
        if isinstance(item, Theorem):
            sign, kind = f"⊢<sub>{item.degree}</sub>", "sequent"
            if not item.putinar:
                remarks.append(["which is not a Putinar proof"])
            if name != "claim":
                title = f"{self.verbatim(name)}: "
        elif isinstance(item, DualBound):
            sign, kind = "⟹", "sequent"
        else:
            sign, kind = f"⊬<sub>{getattr(item, 'degree', '')}</sub>", "sequent against"
        claim = self.sentence([detail.formula(claim_of(item))])
        conclusion = element("span", element("span", sign, "turnstile") + claim, "whole")
        remark = element("p", title + self.sentence(commas(remarks)), "quiet")
        notes = (self.paragraph(["Note: ", *note]) for note in detail.notes(item, vacuous))
        line = self._given(detail.given(item), conclusion)
        return element("div", line + remark + "".join(notes), kind)

    def _given(self, hypotheses: list[Sentence], conclusion: str) -> str:
        """Every hypothesis comes first. Those past a screenful are folded, as plain text."""
        first, rest = hypotheses[: self.detail.lines], hypotheses[self.detail.lines :]
        if not rest:
            return element("p", self.listed(first) + conclusion)
        plain = element("code", escape("".join(commas(rest))))
        folded = fold(f"... and {len(rest):,} more hypotheses", plain)
        return element("p", self.listed(first)) + folded + element("p", conclusion)

    def listed(self, sentences: list[Sentence]) -> str:
        """With commas. Each stays on one line if it can."""
        items = [[*sentence, ","] for sentence in sentences[:-1]] + sentences[-1:]
        return "".join(element("span", self.sentence(item), "whole") for item in items)

    def paragraph(self, sentence: Sentence) -> str:
        return element("p", self.sentence(sentence))

    def _steps(self, walk: Walk) -> Iterator[str]:
        if len(walk.shown) > 1:
            yield element("div", graph.svg(walk), "graph")
        assumed = {s.hypothesis: s for s in reversed(walk.steps) if isinstance(s, Assume)}
        for step in walk:
            if isinstance(step, str):
                yield element("p", escape(step), "quiet")
                continue
            label, name, theorem = walk.label(step), walk.name(step), walk.proved[step]
            role = element("span", f"{label} {walk.role(step)}", "role quiet")
            headline, statement = self.headline.formula(theorem.conclusion), walk.statement(step)
            summary = f"{role} {self.sentence([headline])}"
            if name:
                summary += f" &ensp;{self.verbatim(name)}"
            rows = (
                (lead, self.sentence(body), element("span", self.sentence(note), "quiet"))
                for lead, body, note in walk.reason(step)
            )
            uses = [assumed.get(h, h) for h in theorem.hypotheses]
            facts = self.sentence([*self.detail.verdict(theorem), *self._uses(walk, uses)])
            body = table(rows, kind="rows") + element("p", facts, "quiet")
            if isinstance(step, Assume):
                body = element("p", f"a hypothesis of degree {theorem.degree}", "quiet")
            if statement != headline:
                body = self.paragraph([statement]) + body
            yield (
                f'<details data-step="{label}"{" open" if len(walk.shown) == 1 else ""}>'
                f"{element('summary', summary)}{element('div', body)}</details>"
            )

    def _uses(self, walk: Walk, uses: list[Assume | Hypothesis]) -> Sentence:
        """A lemma's hypothesis that was substituted, and never discharged, has no step."""
        steps = sorted((s for s in uses if isinstance(s, Assume)), key=walk.numbers.__getitem__)
        others = self.headline.hypotheses(h for h in uses if not isinstance(h, Assume))
        others = some(others, len(others), FEW // 2)
        if len(steps) > FEW // 2:
            return [", from the hypotheses ", *commas([walk.labels(steps), *others])]
        spelled = commas(
            [*([walk.label(s), " ", self.headline.formula(s.hypothesis)] for s in steps), *others]
        )
        return [", from ", *(spelled or ["no hypothesis"])]
