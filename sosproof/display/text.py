"""Plain text, for the terminal."""

from collections.abc import Iterable, Iterator

from sosproof.core.kernel import Certificate, Evidence, Theorem
from sosproof.core.verification.checking import Checked
from sosproof.display.walk import FEW_TERMS, WHOLE, Detail, Walk, claim_of, examined, some
from sosproof.search.results import Answer, Optimum

WIDTH = 160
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
    yield from as_written(checked, detail)
    for name, item in checked.shown.items():
        title, claim, given, notes = statement(name, item, detail, checked.is_vacuous(item))
        yield from (title, *given, claim, *notes)
    yield from subject(checked, detail)


def as_written(checked: Checked, detail: Detail) -> list[str]:
    """A statement with quotients, roots and the like. The theorems hold its lowered form."""
    if not checked.is_lowered:
        return []
    fields = (pair for pair in detail.subject(checked).items() if pair[0] != "kind")
    title = "counterexample (not a proof)" if checked.evidence else "statement"
    return [title, *(f"  {name:5}  {text}" for name, text in fields)]


def statement(
    name: str, item: Theorem | Evidence, detail: Detail, is_vacuous: bool
) -> tuple[str, str, list[str], list[str]]:
    """The lines of its title, its claim, its hypotheses and its notes."""
    title = "".join(detail.verdict(item))
    if isinstance(item, Theorem) and name != "claim":
        title += f", named {name!r}"
    return (
        title,
        f"  claim  {detail.formula(claim_of(item))}",
        _indented(["given  ", *h] for h in detail.given(item)),
        _indented(["note: ", *note] for note in detail.notes(item, is_vacuous)),
    )


def subject(checked: Checked, detail: Detail) -> list[str]:
    if checked.is_lowered or not (fields := detail.subject(checked)):
        return []
    width = max(map(len, fields))
    return ["subject", *(f"  {name:{width}}  {text}" for name, text in fields.items())]


def aligned(rows: Iterable[Iterable[str]]) -> list[str]:
    """The lines of a table. A column's name could hold the terminal's own control codes."""
    cells = [[x if x.isprintable() else ascii(x) for x in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]


def _answer(answer: Answer, detail: Detail) -> Iterator[str]:
    yield f"{answer.status}: {answer.reason}"
    if isinstance(answer, Optimum):
        yield from map("".join, detail.bounds(answer))
    if answer.certificate:
        yield ""
        yield from _certificate(examined(answer), detail)
    elif given := answer.hypotheses:
        yield "given"
        yield from _indented(some(([detail.formula(h)] for h in given), len(given), detail.lines))


def _certificate(checked: Checked, detail: Detail) -> Iterator[str]:
    yield from statements(checked, detail)
    if evidence := checked.evidence:
        yield from _indented(detail.moments(evidence))
        return
    yield ""
    walk = Walk(checked, detail)
    for step in walk:
        if isinstance(step, str):
            yield step
            continue
        named = f"  [{name}]" if (name := walk.name(step)) else ""
        yield f"{walk.label(step)} {walk.role(step)}  {walk.statement(step)}{named}"
        for lead, body, note in walk.reason(step):
            yield f"    {LEADS.get(lead, f'  {lead} ')}{''.join(body)}    {''.join(note)}".rstrip()


def _indented(sentences: Iterable[Iterable[str]]) -> list[str]:
    return ["  " + "".join(sentence) for sentence in sentences]
