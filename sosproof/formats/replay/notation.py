"""What a proof assistant must spell, and the spellings that all of them share."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import ClassVar

from flint import fmpq, fmpz

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, printing
from sosproof.core.algebra.polynomial import Symbol
from sosproof.formats.formulas import fraction_of

GENERATED = {
    "prelude": re.compile(r"(step|hyp|vec)[0-9]+|sign"),
    "formulas": re.compile(r"(given|defined|value|whole|lowered)[0-9]+"),
}
DECLARED = re.compile(r"^(?:Lemma|Definition|Notation|theorem|(?:noncomputable )?def) (\w+)", re.M)
RUN = 50  # a parser recurses once for each summand of a flat sum
LONG = 10**20  # Coq reads a decimal in quadratic time, so longer numbers are hexadecimal


class Notation(ABC):
    """A proof assistant. Its package holds two preludes: `prelude`, and `formulas` on top of it."""

    name: str
    package: str
    extension: str
    field: str  # the type of a variable
    integers: str  # and of a whole one
    identity: str  # the proof that two polynomials are equal
    reflexivity: str  # the proof of a = a
    words: ClassVar[Mapping[str, str]]  # for each prelude, what is taken besides its own names
    operators: ClassVar[Mapping[str, str]]  # those that differ from ours

    @abstractmethod
    def comment(self, text: str) -> str: ...

    @abstractmethod
    def file(self, heading: str, parts: Iterable[str]) -> list[str]:
        """The paragraphs of a whole file."""

    @abstractmethod
    def lemma(self, head: str, statement: str, proof: str, fractions: bool) -> str:
        """The `head` is its name and its binders. Its identities may hold `fractions`."""

    @abstractmethod
    def theorem(self, title: str, binders: str, statement: str, proof: str) -> str: ...

    @abstractmethod
    def corollary(self, title: str, binders: str, statement: str, proof: str) -> str:
        """A theorem with a / bⁿ where the proof shows a·(b⁻¹)ⁿ."""

    @abstractmethod
    def rule(self, name: str, *arguments: str) -> str:
        """Something that the prelude or an earlier lemma declares, applied."""

    @abstractmethod
    def term(self, text: str) -> str:
        """A polynomial as an argument."""

    @abstractmethod
    def let(self, label: str, proof: str, body: str) -> str: ...

    @abstractmethod
    def for_all(self, variables: Sequence[str], body: str) -> str: ...

    @abstractmethod
    def part(self, side: int, proof: str) -> str:
        """Side 1 or 2 of a conjunction or an equivalence."""

    @abstractmethod
    def cast(self, variable: str) -> str:
        """A whole variable, in the field."""

    @abstractmethod
    def inverse(self, argument: str) -> str: ...

    @abstractmethod
    def function(self, symbol: Symbol) -> str:
        """The name of the function that it applies, if that is not the reciprocal."""

    @abstractmethod
    def law(self, symbol: Symbol) -> list[str]:
        """The first arguments of the rule about a root, a sine or a cosine."""

    def unknown_functions(self, symbols: Iterable[Symbol]) -> dict[str, str]:
        """The names and types of the further binders that a statement with these symbols needs."""
        return {}

    def side(self, text: str, polynomials: Iterable[Polynomial]) -> str:
        """A side of a comparison in a theorem's statement, which holds these polynomials."""
        return text

    def constant(self, text: str) -> str:
        """The left side of a comparison that has no variable."""
        return text

    def prelude(self, name: str) -> str:
        return _read(self.package, f"{name}.{self.extension}")

    def is_reserved(self, name: str, preludes: Sequence[str]) -> bool:
        return any(
            GENERATED[p].fullmatch(name) or name in _taken(self.words[p], self.prelude(p))
            for p in preludes
        )

    def operator(self, word: str) -> str:
        return self.operators.get(word, word)

    def semidefinite(self, size: int, value: str) -> str:
        """That the `value` of a matrix's form is never negative."""
        return self.for_all(vector(size), f"{value} {self.operator('>=')} 0")

    def statement(self, hypothesis: Hypothesis, names: Mapping[str, str]) -> str:
        """With the certificate's coefficients, and any sides and connectives it was made from."""
        if not isinstance(hypothesis, Relation):
            return self.semidefinite(
                len(hypothesis.rows), self.side(form(hypothesis.rows, names), hypothesis.entries)
            )
        word = self.operator(hypothesis.operator or hypothesis.sign)
        if parts := [f"({self.statement(part, names)})" for part in hypothesis.parts]:
            return f"{word} {parts[0]}" if hypothesis.operator == "not" else f" {word} ".join(parts)
        left, right = (self.side(polynomial(p, names), [p]) for p in sides(hypothesis))
        if not any(side.degree for side in sides(hypothesis)):
            left = self.constant(left)
        return f"{left} {word} {right}"

    def sequent(self, relations: Iterable[Hypothesis], names: Mapping[str, str]) -> str:
        """That the last follows from the others."""

        def line(h: Hypothesis) -> str:
            text = self.statement(h, names)
            return text if isinstance(h, Relation) and h.operator != "implies" else f"({text})"

        return f" {self.operator('implies')}\n  ".join(map(line, relations))

    def application(self, symbol: Symbol, names: Mapping[str, str], divisor: bool = False) -> str:
        """The function that a symbol stands for, at its argument. A `divisor` ends a product."""
        argument = polynomial(symbol.argument, names)
        argument = argument if argument.isidentifier() else f"({argument})"
        if symbol.function == "reciprocal":
            return f"/ {argument}" if divisor else self.inverse(argument)
        return f"{self.function(symbol)} {argument}"


@cache
def _read(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8").rstrip()


@cache
def _taken(words: str, prelude: str) -> frozenset[str]:
    return frozenset([*words.split(), *DECLARED.findall(prelude)])


def identifier(name: str) -> str:
    """The nearest ASCII identifier: w[3] is w_3, and β is beta."""

    def spelled(letter: str) -> str:
        greek = re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(letter, ""))
        if not greek:
            return "" if unicodedata.combining(letter) else letter
        word = greek[2].lower().replace("lamda", "lambda")
        return word.title() if greek[1] == "CAPITAL" else word

    text = "".join(map(spelled, unicodedata.normalize("NFKD", name)))
    text = re.sub(r"[^A-Za-z0-9_']+", "_", text).strip("_")
    return text if text[:1].isalpha() else f"x{text}"


def printable(text: str, unsafe: str = "") -> str:
    """On one line, with escapes for what is invisible or `unsafe`."""
    escaped = unsafe + "\\"
    return "".join(c if c.isprintable() and c not in escaped else f"\\u{ord(c):04x}" for c in text)


def abstraction(parameters: Sequence[str], body: str) -> str:
    return f"(fun {' '.join(parameters)} => {body})" if parameters else body


def integer(n: fmpz) -> str:
    return str(n) if n < LONG else hex(int(n))


def number(value: fmpq) -> str:
    return integer(value.p) if value.q == 1 else f"{integer(value.p)} / {integer(value.q)}"


def polynomial(p: Polynomial, names: Mapping[str, str]) -> str:
    """A variable that has no name is written as 0."""
    if (denominator := p.content.q) >= LONG:  # or Coq would multiply all the denominators
        return f"({polynomial(p * denominator, names)}) / {integer(denominator)}"
    pieces = []
    for monomial in printing.ordered(p.terms):
        c = p.terms[monomial]
        above, below = (
            [names.get(x, "0") + (f" ^ {k}" if k > 1 else "") for x, k in part]
            for part in fraction_of(monomial)
        )
        size = [] if abs(c) == 1 and above else [number(abs(c))]
        text = " * ".join(size + above + below).replace(" * / ", " / ")
        pieces.append(("-" if c < 0 else "") + text)
    while len(pieces) > RUN:
        pieces = [f"({_sum(pieces[i : i + RUN])})" for i in range(0, len(pieces), RUN)]
    return _sum(pieces)


def _sum(pieces: Sequence[str]) -> str:
    return " + ".join(pieces).replace("+ -", "- ") or "0"


def vector(size: int) -> list[str]:
    return [f"vec{i}" for i in range(size)]


def form(rows: Sequence[Sequence[Polynomial]], names: Mapping[str, str]) -> str:
    """vᵀGv, for the bound `vector`."""
    v = vector(len(rows))
    inner = [
        _sum([f"({polynomial(p, names)}) * {b}" for p, b in zip(row, v, strict=True) if p])
        for row in rows
    ]
    return _sum([f"{a} * ({entry})" for a, entry in zip(v, inner, strict=True)])


def sides(relation: Relation) -> Sequence[Polynomial]:
    """As it was written, or else the positive terms and the negative ones moved across."""
    terms = relation.polynomial.terms.items()
    return relation.sides or [
        Polynomial({m: s * c for m, c in terms if s * c > 0}) for s in (1, -1)
    ]


def bare(hypothesis: Hypothesis) -> Hypothesis:
    """Without the sides and the connectives that it was made from."""
    is_relation = isinstance(hypothesis, Relation)
    return Relation(hypothesis.entries[0], hypothesis.sign) if is_relation else hypothesis
