"""What a notebook shows for each object: all of a small one, and a summary of a large one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from fractions import Fraction
from functools import singledispatch
from html import escape
from importlib import import_module
from itertools import accumulate
from typing import Any
from uuid import uuid4

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Polynomial, printing, rational
from sosproof.core.kernel import Certificate, Evidence, Theorem, writing
from sosproof.core.syntax import Reader
from sosproof.core.syntax.inputs import Semidefinite
from sosproof.core.verification.checking import Checked
from sosproof.display import numbers
from sosproof.display.explorer import PAGE, Explorer
from sosproof.display.formulas import shortened
from sosproof.display.markup import element, styled, table
from sosproof.display.meaning import meaning
from sosproof.display.sentences import FEW, Detail, commas, some
from sosproof.display.sources import examined
from sosproof.errors import InvalidCertificate
from sosproof.search.batch import Batch
from sosproof.search.results import Answer, Optimum

NOTEBOOK = Detail(width=200, lines=40, squares=40)
ROWS, SHORT_PROOF = 20, 10_000  # of a table; and bytes


def card(thing: object) -> str:
    """The HTML of any public object."""
    return styled("".join(parts(thing, Card(NOTEBOOK))))


def plain(thing: object) -> str:
    """The text that goes with a card."""
    width = 10 * NOTEBOOK.width
    if isinstance(thing, Polynomial | Hypothesis):
        return shortened(thing, width)
    return printing.brief(repr(thing), width)


class Card(Explorer):
    """The pieces that cards are made of."""

    def view(self, checked: Checked, folded: bool = False) -> str:
        """A short proof is whole, as on a page. A notebook would grow too large with a long one."""
        sizes = accumulate(writing.sizes(checked.certificate.content))
        detail = self.detail if any(size > SHORT_PROOF for size in sizes) else PAGE
        return Explorer(detail, f"p{uuid4().hex[:8]}-").view(checked, folded)

    def heading(self, title: str, remark: str = "") -> str:
        return element("p", f"<b>{escape(title)}</b> {escape(remark)}")

    def facts(self, facts: Mapping[str, object]) -> str:
        return self.listing(list(facts.items()), lambda pair: map(self.value, pair))

    def listing(self, items: Sequence[Any], row: Callable[[Any], Iterable[str]], *head: str) -> str:
        rest = "".join(map(self.line, some([], len(items), ROWS)))
        return table(map(row, items[:ROWS]), head) + rest if items else ""

    def value(self, value: Any) -> str:
        if isinstance(value, Theorem):
            return self.statement(meaning(self.detail, value, is_vacuous=False))
        if isinstance(value, Polynomial | Hypothesis):
            return self.sentence([self.detail.formula(value)])
        if isinstance(value, Fraction):
            exact = self.detail.formula(value)
            near = f" ≈ {printing.rounded(rational(value))}" if len(exact) > FEW else ""
            return self.sentence([exact, near])
        if isinstance(value, float):
            return f"{value:.6g}"
        if getattr(value, "ndim", 0):
            return self.array(value)
        if isinstance(value, NotebookDisplay):
            return "".join(parts(value, self))
        if isinstance(value, tuple):
            rest = ", ..." if len(value) > FEW else ""
            return ", ".join(map(self.value, value[:FEW])) + rest
        return escape(printing.brief(value, self.detail.width))

    def array(self, array: Any) -> str:
        rows = array.reshape(-1, array.shape[-1]) if array.size else []
        if array.ndim == 1 and array.dtype == object:
            rows = array[:, None]
        more = ["…"] if len(rows) and len(rows[0]) > FEW else []
        cells = [[*map(self.value, row[:FEW]), *more] for row in rows[:FEW]]
        return table([*cells, ["⋮"]] if len(rows) > FEW else cells)


@singledispatch
def parts(thing: object, card: Card) -> Iterator[str]:
    """The HTML of an object, by its class."""
    # The other cards need NumPy and SciPy, which a formula or a proof should not wait for.
    import_module("sosproof.display.numerical_cards")
    found = parts.dispatch(type(thing))
    return _record(thing, card) if found is parts.dispatch(object) else found(thing, card)


def _record(record: Any, card: Card) -> Iterator[str]:
    """Any other result is a record: its public fields, and then its proof."""
    yield card.heading(type(record).__name__)
    values = {f.name: getattr(record, f.name) for f in fields(record) if f.name[0] != "_"}
    hidden = ("certificate", "theorem", "theorems")
    yield card.facts({k: v for k, v in values.items() if k not in hidden and v is not None})
    if values.get("certificate"):
        yield card.view(examined(record), folded=True)


@parts.register
def _polynomial(formula: Polynomial | Hypothesis, card: Card) -> Iterator[str]:
    yield card.value(formula)
    if isinstance(formula, Polynomial) and "..." in card.detail.formula(formula):
        size = f"{len(formula.terms):,} terms in {len(formula.variables):,} variables"
        yield element("p", f"{size}, of degree {formula.degree}", "quiet")


@parts.register
def _semidefinite(written: Semidefinite, card: Card) -> Iterator[str]:
    return map(card.value, Reader().relations(written))


@parts.register
def _theorem(theorem: Theorem, card: Card) -> Iterator[str]:
    yield card.view(examined(theorem), folded=True)


@parts.register
def _certificate(certificate: Certificate, card: Card) -> Iterator[str]:
    try:
        yield card.view(examined(certificate))
    except InvalidCertificate as error:
        yield element("p", f"{_status('invalid')} {escape(str(error))}")


@parts.register
def _evidence(evidence: Evidence, card: Card) -> Iterator[str]:
    return _certificate(Certificate(evidence), card)


@parts.register
def _answer(answer: Answer, card: Card) -> Iterator[str]:
    yield element("p", f"{_status(answer.status)} {escape(answer.reason)}")
    if isinstance(answer, Optimum):
        yield from map(card.line, numbers.bounds(card.detail, answer))
    if values := getattr(answer, "values", None):
        yield card.line(card.detail.values(values))
    extras = {
        "objective": "objective",
        "dual_value": "dual value",
        "estimate": "floating-point optimum",
        "least_c": "least c",
    }
    found = {title: getattr(answer, name, None) for name, title in extras.items()}
    yield card.facts({title: value for title, value in found.items() if value is not None})
    if answer.certificate or getattr(answer, "evidence", None):
        yield card.view(examined(answer), folded=True)
    elif answer.hypotheses:
        given = card.detail.hypotheses(answer.hypotheses)
        yield card.line(["given ", *commas(some(given, len(given), FEW))])


@parts.register
def _batch(batch: Batch, card: Card) -> Iterator[str]:
    results = batch.results
    counts = Counter(answer.status for answer in results.values())
    tally = "".join(f", {count:,} {status}" for status, count in counts.items())
    yield card.heading("Batch", f"{batch.finished:,} of {len(batch):,} finished{tally}")
    yield card.listing(
        list(results.items()),
        lambda item: (card.value(item[0]), _status(item[1].status), card.value(item[1].reason)),
    )


def _status(status: str) -> str:
    return element("span", status, f"status {status}")
