"""Plain text, for the terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from sosproof.core.kernel import Certificate, Evidence, Theorem
from sosproof.core.verification.checking import Checked, claim_of
from sosproof.display import glossary, numbers, subjects
from sosproof.display.meaning import as_written, meaning
from sosproof.display.reasons import Reasons
from sosproof.display.sentences import FEW_TERMS, WHOLE, Detail, Sentence, some
from sosproof.display.sources import examined
from sosproof.display.walk import Walk
from sosproof.search.results import Answer, Optimum

WIDTH, PROSE = 160, 100
BRIEF = Detail(WIDTH, lines=60, squares=24, terms=FEW_TERMS)
LEADS = {"": "", "because": "because  "}


def show(thing: Answer | Certificate | Theorem, full: bool = False, data: object = None) -> str:
    """The checked statement, and then the proof. What is long is cut short, unless `full`."""
    detail = WHOLE if full else BRIEF
    if isinstance(thing, Answer):
        return "\n".join(_answer(thing, detail))
    return "\n".join(_certificate(examined(thing, data), detail))


def statements(checked: Checked, detail: Detail = BRIEF) -> Iterator[str]:
    """The lines of every statement in a certificate, with the hypotheses before the claim."""
    yield from written(checked, detail)
    for name, item in checked.shown.items():
        title, claim, given, words, notes = statement(name, item, detail, checked.is_vacuous(item))
        yield from (title, *given, claim, *words, *notes)
    yield from subject(checked, detail)


def written(checked: Checked, detail: Detail) -> list[str]:
    """A statement with quotients, roots and the like. The theorems hold its lowered form."""
    if not (found := as_written(detail, checked)):
        return []
    fields = (pair for pair in subjects.fields(detail, checked).items() if pair[0] != "kind")
    title = "counterexample (not a proof)" if checked.evidence else "statement"
    return [title, *(f"  {name:5}  {text}" for name, text in fields), *_words(found.means, [])]


def statement(
    name: str, item: Theorem | Evidence, detail: Detail, is_vacuous: bool
) -> tuple[str, str, list[str], list[str], list[str]]:
    """The lines of its title, its claim, its hypotheses, its meaning and its notes."""
    found = meaning(detail, item, is_vacuous)
    title = "".join(found.title)
    if isinstance(item, Theorem) and name != "claim":
        title += f", named {name!r}"
    return (
        title,
        f"  claim  {detail.formula(claim_of(item))}",
        _indented(["given  ", *h] for h in found.given),
        _words(found.means, found.limits),
        _indented(["note: ", *note] for note in found.notes),
    )


def subject(checked: Checked, detail: Detail) -> list[str]:
    if not (words := subjects.in_words(checked)):
        return []
    fields = subjects.fields(detail, checked)
    width = max(map(len, fields))
    lines = (f"  {name:{width}}  {text}" for name, text in fields.items())
    return ["subject", *lines, *_words(*words, width)]


def aligned(rows: Iterable[Iterable[str]]) -> list[str]:
    """The lines of a table. A column's name could hold the terminal's own control codes."""
    cells = [[x if x.isprintable() else ascii(x) for x in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]


def _answer(answer: Answer, detail: Detail) -> Iterator[str]:
    yield f"{answer.status}: {answer.reason}"
    if isinstance(answer, Optimum):
        yield from map("".join, numbers.bounds(detail, answer))
    if answer.certificate:
        yield from ("", *_certificate(examined(answer), detail))
    elif given := answer.hypotheses:
        yield "given"
        yield from _indented(some(([detail.formula(h)] for h in given), len(given), detail.lines))


def _certificate(checked: Checked, detail: Detail) -> Iterator[str]:
    lines, terms = list(statements(checked, detail)), glossary.terms(checked)
    if evidence := checked.evidence:
        yield from (*lines, *_indented(numbers.moments(detail, evidence)), *_terms(terms))
        return
    if len(terms) == 1 and lines[-1].startswith("  means"):  # a small proof stays a few lines
        lines[-1], terms = f"{lines[-1]}. {glossary.IN_SHORT}", {}
    yield from (*lines, *_terms(terms), "")
    reasons = Reasons(walk := Walk(checked, detail))
    for step in walk:
        if isinstance(step, str):
            yield step
            continue
        named = f"  [{name}]" if (name := walk.name(step)) else ""
        yield f"{walk.label(step)} {walk.role(step)}  {walk.statement(step)}{named}"
        for lead, body, note in reasons(step):
            yield f"    {LEADS.get(lead, f'  {lead} ')}{''.join(body)}    {''.join(note)}".rstrip()


def _words(means: Sentence, limits: list[Sentence], width: int = 5) -> list[str]:
    labelled = [("means", means), *(("but", limit) for limit in limits)]
    return _indented([f"{label:{width}}  ", *sentence] for label, sentence in labelled)


def _terms(terms: dict[str, str]) -> list[str]:
    wrapper = textwrap.TextWrapper(PROSE, "  ", "    ")
    lines = [wrapper.fill(f"{term}: {text}") for term, text in terms.items()]
    return ["terms", *lines] if lines else []


def _indented(sentences: Iterable[Iterable[str]]) -> list[str]:
    return ["  " + "".join(sentence) for sentence in sentences]
