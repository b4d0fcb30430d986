"""Sentences of words, formulas and labels, which text, HTML and LaTeX each format."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, islice

from flint import fmpq

from sosproof.core.algebra import (
    Hypothesis,
    Relation,
    printing,
    rational,
)
from sosproof.core.algebra.sums.components import Component
from sosproof.display.formulas import shortened
from sosproof.search.results import Irrational

FEW = 8
FEW_TERMS = 4


class Formula(str):
    """Mathematics, as text."""


class Label(str):
    """A step's number, in brackets."""


Sentence = Sequence[str]  # of words, formulas and labels


@dataclass(frozen=True)
class Detail:
    """How much is written: characters in a formula, lines in a list, and squares in a sum.

    In an indexed proof, an equation's factor is left out if it has more than so many `terms`.
    """

    width: int = sys.maxsize
    lines: int = sys.maxsize
    squares: int = sys.maxsize
    terms: int = sys.maxsize
    wording: Mapping[Hypothesis, str] = field(default_factory=dict)  # relations as they were typed

    def formula(self, thing: object) -> Formula:
        if self.wording and isinstance(thing, Relation):
            thing = self.wording.get(thing, thing)
        if isinstance(thing, Irrational):
            thing = f"~{printing.rounded(rational(thing.low))}"
        if isinstance(thing, Fraction | fmpq):
            thing = printing.number(rational(thing))
        return Formula(shortened(thing, self.width))

    def values(self, values: Mapping[str, object], sign: str = "=") -> Sentence:
        """As `x = 1, y = 2`, for as many as fit on a line."""
        parts: list[str] = []
        width = 0
        for count, x in enumerate(sorted(values, key=printing.natural)):
            if width > self.width:
                return [*parts, f"and {len(values) - count:,} more"]
            name = x.text if isinstance(x, Component) else printing.name(x)
            parts += [Formula(f"{name} {sign} {self.formula(values[x])}"), ", "]
            width += len(parts[-2]) + 2
        return parts[:-1]

    def hypotheses(self, given: Iterable[Hypothesis]) -> list[Sentence]:
        return [[formula] for formula in sorted(map(self.formula, given), key=printing.natural)]


WHOLE = Detail()


def some(sentences: Iterable[Sentence], count: int, most: int) -> list[Sentence]:
    """The first of `count` sentences, and a remark for the rest."""
    first = list(islice(sentences, most))
    return [*first, [f"... and {count - most:,} more"]] if count > most else first


def commas(sentences: Iterable[Sentence]) -> Sentence:
    return list(chain.from_iterable([", ", *sentence] for sentence in sentences))[1:]
