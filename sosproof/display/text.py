"""Plain text, for the terminal."""

from collections.abc import Iterable, Iterator

from sosproof.display.walk import VACUOUS, WHOLE, Detail, Walk, claim_of, examined, is_vacuous, some
from sosproof.kernel import Certificate, Evidence, Theorem
from sosproof.prover.results import Answer, Optimum

WIDTH = 160
BRIEF = Detail(WIDTH, lines=60, squares=24)
LEADS = {"": "", "because": "because  "}


def show(thing: Answer | Certificate | Theorem, full: bool = False) -> str:
    """Long formulas and long lists are cut short, unless `full`."""
    detail = WHOLE if full else BRIEF
    return "\n".join(
        _answer(thing, detail) if isinstance(thing, Answer) else _certificate(thing, detail)
    )


def statement(name: str, checked: Theorem | Evidence, full: bool = False) -> str:
    """What `verify` found, without the proof."""
    return "\n".join(_statement(name, checked, WHOLE if full else BRIEF))


def _answer(answer: Answer, detail: Detail) -> Iterator[str]:
    yield f"{answer.status}: {answer.reason}"
    if isinstance(answer, Optimum):
        yield from map("".join, detail.bounds(answer))
    if answer.certificate:
        yield ""
        yield from _certificate(answer, detail)
    elif given := answer.hypotheses:
        yield "given"
        yield from _indented(some(([detail.formula(h)] for h in given), len(given), detail.lines))


def _statement(name: str, checked: Theorem | Evidence, detail: Detail) -> Iterator[str]:
    is_named = isinstance(checked, Theorem) and name != "claim"
    yield "".join(detail.verdict(checked)) + f", named {name!r}" * is_named
    yield f"  claim  {detail.formula(claim_of(checked))}"
    yield from _indented(
        ["given  ", *h] for h in detail.hypotheses(checked.hypotheses, detail.lines)
    )
    if isinstance(checked, Theorem) and is_vacuous(checked):
        yield f"  note: {VACUOUS}"


def _certificate(thing: object, detail: Detail) -> Iterator[str]:
    if not isinstance(walk := examined(thing, detail), Walk):
        yield from _statement(walk.kind, walk, detail)
        yield from _indented(detail.moments(walk))
        return
    for step in walk:
        if isinstance(step, str):
            yield step
            continue
        named = f"  [{name}]" if (name := walk.name(step)) else ""
        yield f"{walk.label(step)} {walk.role(step)}  {walk.statement(step)}{named}"
        for lead, body, note in walk.reason(step):
            yield f"    {LEADS.get(lead, f'  {lead} ')}{''.join(body)}    {''.join(note)}".rstrip()


def _indented(sentences: Iterable[Iterable[str]]) -> Iterator[str]:
    return ("  " + "".join(sentence) for sentence in sentences)
