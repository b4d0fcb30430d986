"""The proof explorer: what is established, and then steps that unfold. It loads nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from html import escape

from sosproof.core.kernel import Assume, Step, Theorem
from sosproof.core.kernel.steps import premises
from sosproof.core.verification.checking import Checked, DataLike, is_absurd
from sosproof.display import glossary, graph, numbers, sources, subjects
from sosproof.display.formulas import cut
from sosproof.display.markup import HEADLINE, Html, element, fold, plain, styled, terms, verbatim
from sosproof.display.meaning import Meaning, as_written, capitalised, meaning
from sosproof.display.reasons import Reasons, Row
from sosproof.display.sentences import FEW, WHOLE, Detail, Sentence, commas
from sosproof.display.sources import CertificateLike, examined
from sosproof.display.walk import Walk

PAGE = Detail(width=1_000_000, lines=100_000, squares=100_000)
MANY = 24  # lines that show before the rest is folded
SMALL_GRAPH, RUN = 40, 100  # steps
VAST = 500  # steps, past which identities are plain text, so that the page opens quickly
TURNSTILE = "The claim has (⊢), or has not (⊬), a Putinar proof of the degree that is shown."
# Steps unfold and links lead to them with no script. This one also opens the step that is reached.
REVEAL = (
    "for (let at = target; at; at = at.parentElement.closest('details')) at.open = true;"
    "target?.scrollIntoView(); target?.firstChild.focus()"
)
ON_CLICK = (
    "const link = event.target.closest('a')?.getAttribute('href');"
    f"const target = link && this.querySelector(link); {REVEAL}"
)
ON_JUMP = f"const target = document.getElementById(location.hash.slice(1)); {REVEAL}"
DOCUMENT = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{title}</title>
<body class="sosproof-page" onload="{jump}" onhashchange="{jump}">
<main>{body}</main>
</body>
</html>
"""


def to_html(thing: CertificateLike, full: bool = False, data: DataLike | None = None) -> str:
    """A certificate, or that of a theorem or a result, checked and written as one web page.

    Parameters
    ----------
    thing : Certificate, Theorem or result
    full : bool
        If false, long formulas and lists are folded, and unfold on a click.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    """
    explorer, checked = Explorer(WHOLE if full else PAGE), examined(thing, data)
    title = f"A checked {checked.evidence.kind.replace('-', ' ') if checked.evidence else 'proof'}"
    if not checked.is_complete:
        title += ", whose subject was not checked"
    body = styled(element("h1", title) + explorer.view(checked))
    page = DOCUMENT.format(title=title, jump=ON_JUMP, body=body)
    # In ASCII it survives a pipe in any encoding.
    return page.encode("ascii", "xmlcharrefreplace").decode()


class Explorer(Html):
    """`prefix` keeps the addresses of its steps apart from those of other views on the page."""

    def __init__(self, detail: Detail, prefix: str = "") -> None:
        super().__init__(folds=detail is not WHOLE)
        self.detail, self.prefix = detail, prefix

    def view(self, checked: Checked, folded: bool = False) -> str:
        """If `folded`, only the statements show at first."""
        detail = replace(self.detail, wording=sources.wording(checked))
        self.mathml.defined, walk = sources.definitions(checked), Walk(checked, detail)
        labels = map(walk.label, walk.shown)
        self.anchors = {label: f"{self.prefix}step-{label[1:-1]}" for label in labels}
        parts = [*self._statements(checked, walk), self._glossary(checked, not folded)]
        if evidence := checked.evidence:
            title = "The point" if evidence.kind == "counterexample" else "The moments"
            body = self.lines(numbers.moments(detail, evidence), MANY, "lines")
        else:
            count = len(walk.steps)
            title, body = f"The proof, in {count:,} step{'s' * (count > 1)}", self._proof(walk)
        parts.append(fold(title, body, not folded, "part") if body else "")
        return f'<div onclick="{ON_CLICK}">{"".join(parts)}</div>'

    def _statements(self, checked: Checked, walk: Walk) -> Iterator[str]:
        """What the reader asked about comes first. The theorems behind it may then be folded."""
        boxes = []
        for name, item in checked.shown.items():
            found = meaning(walk.detail, item, checked.is_vacuous(item))
            step = item.step if isinstance(item, Theorem) else None
            where = [", in step ", walk.label(step)] if step else []
            found = replace(found, title=[*found.title, *where])
            boxes.append(self.statement(found, _turnstile(item), name if step else "claim"))
        if written := as_written(walk.detail, checked):
            yield self.statement(written)
        if words := subjects.in_words(checked):
            yield self._subject(checked, walk.detail, *words)
        if boxes and (written or (words and len(boxes) > FEW // 2)):
            title = f"The {len(boxes):,} theorems" if boxes[1:] else "The theorem"
            yield fold(f"{title} that the kernel checked", "".join(boxes), not self.folds, "part")
        else:
            yield from boxes

    def statement(self, found: Meaning, turnstile: str = "", name: str = "claim") -> str:
        rows = [("Given", self.lines(found.given, MANY, "hypotheses"))] if found.given else []
        rows += [("Claim", self.line([found.claim]))] if found.claim else []
        title = "" if name == "claim" else f"{verbatim(name)}: "
        remark = element(
            "div",
            title + turnstile + self.sentence(found.title),
            "quiet" * (found.status == "proved"),
        )
        body = terms(rows, "statement") + remark
        notes = "".join(self.line(["Note: ", *note, "."]) for note in found.notes)
        return self._box(found.status, found.means, found.limits, body + notes)

    def _subject(
        self, checked: Checked, detail: Detail, means: Sentence, limits: list[Sentence]
    ) -> str:
        fields = subjects.fields(detail, checked)
        if checked.is_complete:
            fields.pop("claim", None)  # the heading says it, with the numbers put in
        listed = terms(((escape(x), self._value(text)) for x, text in fields.items()), "fields")
        status = "undecided" if not checked.is_complete else "proved"
        return self._box(status, means, limits, listed, "not checked" * (not checked.is_complete))

    def _value(self, text: str) -> str:
        if not self.folds or len(text) <= 2 * HEADLINE:
            return escape(text)
        return fold(escape(text[:HEADLINE].rpartition(" ")[0]) + " …", escape(text), kind="long")

    def _box(
        self, status: str, means: Sentence, limits: list[Sentence], body: str, word: str = ""
    ) -> str:
        lead = element("span", word or status, f"status {status}") + " "
        parts = [element("div", lead + self.sentence([*capitalised(means), "."]), "means"), body]
        for k, limit in enumerate(limits):
            parts.append(self.line([*(capitalised(limit) if k else ["But ", *limit]), "."]))
        return element("section", "".join(parts), f"sequent {status}")

    def _glossary(self, checked: Checked, is_open: bool) -> str:
        pairs = [(term, escape(text)) for term, text in glossary.terms(checked).items()]
        if any(map(_turnstile, checked.shown.values())):
            pairs.insert(1, ("⊢, ⊬", TURNSTILE))
        return fold("The terms used here", terms(pairs, "terms"), is_open, "part") if pairs else ""

    def _proof(self, walk: Walk) -> str:
        parts, reasons = [], Reasons(walk)
        if len(walk.steps) > 1:
            start = ["Each step follows from those that it rests on. To read backwards, start at "]
            parts.append(element("div", self.sentence(start) + self._links(walk, walk.names) + "."))
            is_open = len(walk.shown) <= SMALL_GRAPH or not self.folds
            parts.append(fold("The graph of steps", graph.figure(walk, self), is_open))
        steps = [
            self.line([step, ". `sosproof.to_html` shows more"], "quiet")
            if isinstance(step, str)
            else self._step(step, walk, reasons)
            for step in walk
        ]
        if self.folds and len(steps) > 2 * RUN:  # a browser lays out only the runs that are open
            runs = (steps[k : k + RUN] for k in range(0, len(steps), RUN))
            steps = [
                fold(f"Steps {k * RUN + 1:,} to {k * RUN + len(run):,}", "".join(run), kind="run")
                for k, run in enumerate(runs)
            ]
        return "".join(parts + steps)

    def _step(self, step: Step, walk: Walk, reasons: Reasons) -> str:
        label, name, statement = walk.label(step), walk.name(step), walk.statement(step)
        role = element("span", f"{label} {walk.role(step)}", f"role {walk.role(step)}")
        is_vast = len(walk.shown) > VAST
        width = HEADLINE // (1 + is_vast)
        is_long = self.folds and len(statement) > width
        summary = role + (f" {verbatim(name)}: " if name else " ")
        summary += self.math(cut(statement, width) if is_long else statement)
        summary += ", a contradiction" * is_absurd(walk.proved[step].conclusion)
        cited = [] if isinstance(step, Assume) else list(walk.suppositions[step])
        links: dict[str, Sequence[Step]] = {
            "Rests on": premises(step),
            "Used by": walk.users[walk.numbers[step]],
            "Supposing": cited,
        }
        listed = (f"{word} {self._links(walk, steps)}." for word, steps in links.items() if steps)
        body = element("div", " ".join(listed), "links")
        if is_long:
            body += plain([[statement]]) if is_vast else self.line([statement])
        if rule := reasons.rule(step):
            body += self.line(
                [*capitalised(rule), "." if isinstance(step, Assume) else ":"], "quiet"
            )
        body += self._rows(list(reasons(step)), 0 if is_vast else MANY)
        if not isinstance(step, Assume):
            body += element("div", f"Degree {walk.proved[step].degree}.", "quiet")
        is_open = " open" * (len(walk.shown) == 1 or not self.folds)
        return (
            f'<details id="{self.anchors[label]}" data-step="{label}"{is_open}>'
            f"{element('summary', summary)}{element('div', body)}</details>"
        )

    def _rows(self, rows: list[Row], most: int) -> str:
        def shown(row: Row) -> str:
            lead = row.lead if row.lead in ("=", "+") else ""
            note = element("span", " " + self.sentence(row.note), "quiet note") if row.note else ""
            start = self.sentence([row.lead, " "]) if row.lead == "..." else ""
            return element("span", lead) + element("div", start + self.sentence(row.body) + note)

        count = most if self.folds and len(rows) > most else len(rows)
        first = element("div", "".join(map(shown, rows[:count])), "rows") if count else ""
        rest = [[lead, " ", *body, "  ", *note] for lead, body, note in rows[count:]]
        return first + (self.lines(rest, 0, "terms") if count or len(rest) > MANY else plain(rest))

    def _links(self, walk: Walk, steps: Iterable[Step]) -> str:
        """Each has its own link, so that none is hidden in a range."""
        ordered = sorted({walk.numbers[step]: step for step in steps}.items())
        labels = [[walk.label(step)] for _, step in ordered]
        if len(labels) > walk.detail.lines:
            return self.sentence(walk.labels(step for _, step in ordered))
        if not self.folds or len(labels) <= MANY:
            return self.sentence(commas(labels))
        rest = fold(
            f"and {len(labels) - FEW:,} more", self.sentence(commas(labels[FEW:])), kind="long"
        )
        return f"{self.sentence(commas(labels[:FEW]))} {rest}"


def _turnstile(item: object) -> str:
    """Only for what a pseudoexpectation could contradict."""
    kind, degree = getattr(item, "kind", ""), getattr(item, "degree", 0)
    sign = "⊢" if getattr(item, "putinar", False) else "⊬" if kind == "pseudoexpectation" else ""
    return element("span", f"{sign}<sub>{degree}</sub>", "turnstile") + " " if sign else ""
