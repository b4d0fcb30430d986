"""Names, polynomials and relations as Coq reads them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

from flint import fmpq, fmpz

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, printing
from sosproof.core.algebra.polynomial import Symbol
from sosproof.formats.formulas import fraction_of

KEYWORDS = """
    as at by cofix else end exists exists2 fix for forall fun if in is let match mod of return
    then using where with Axiom CoFixpoint Definition Eval Fixpoint Hypothesis IF Inline Parameter
    Prop SProp Set Theorem Type Variable lazymatch multimatch ltac
"""
LIBRARY = "R Req_ge Rules"  # what the proofs use besides the prelude's lemmas
GENERATED = re.compile(r"(step|hyp|vec)[0-9]+")
OPERATORS = {"!=": "<>", "or": "\\/", "and": "/\\", "implies": "->"}
FUNCTIONS = {"reciprocal": "/", "abs": "Rabs"}
RUN = 50  # Coq's parser recurses once for each summand of a flat sum
LONG = 10**20  # it reads a decimal in quadratic time, so longer numbers are hexadecimal


@cache
def prelude(name: str = "prelude") -> str:
    return files(__package__).joinpath(f"{name}.v").read_text(encoding="utf-8")


def defined_in(text: str) -> list[str]:
    return re.findall(r"^(?:Lemma|Definition|Notation) (\w+)", text, re.MULTILINE)


@cache
def _words() -> frozenset[str]:
    return frozenset([*KEYWORDS.split(), *LIBRARY.split(), *defined_in(prelude()), "sign"])


def is_reserved(name: str) -> bool:
    return name in _words() or bool(GENERATED.fullmatch(name))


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


def comment(text: str) -> str:
    """Coq reads strings and nested comments inside a comment, so neither may start there."""
    apart = re.sub(r"(?<=\()(?=\*)|(?<=\*)(?=\))", " ", text)
    safe = (c if c.isprintable() and c not in '"\\' else f"\\u{ord(c):04x}" for c in apart)
    return f"(* {''.join(safe)} *)"


def integer(n: fmpz) -> str:
    return str(n) if n < LONG else hex(int(n))


def number(value: fmpq) -> str:
    return integer(value.p) if value.q == 1 else f"{integer(value.p)} / {integer(value.q)}"


def polynomial(p: Polynomial, names: Mapping[str, str]) -> str:
    """A variable that has no name is written as 0."""
    if (denominator := p.content.q) >= LONG:  # or `field` would multiply all the denominators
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


def sides(relation: Relation, names: Mapping[str, str]) -> tuple[str, str]:
    """The positive terms, and the negative ones moved across."""
    terms = relation.polynomial.terms.items()
    left, right = (Polynomial({m: s * c for m, c in terms if s * c > 0}) for s in (1, -1))
    return polynomial(left, names), polynomial(right, names)


def statement(hypothesis: Hypothesis, names: Mapping[str, str]) -> str:
    """As a reader expects it, with the certificate's own coefficients."""
    if isinstance(hypothesis, Relation):
        return f" {hypothesis.sign} ".join(sides(hypothesis, names))
    return (
        f"forall {' '.join(vector(len(hypothesis.rows)))} : R, {form(hypothesis.rows, names)} >= 0"
    )


def written(hypothesis: Hypothesis, names: Mapping[str, str]) -> str:
    """With the sides and the connectives that it was made from."""
    if not (isinstance(hypothesis, Relation) and hypothesis.operator):
        return statement(hypothesis, names)
    operands = [polynomial(side, names) for side in hypothesis.sides]
    operands += [f"({written(part, names)})" for part in hypothesis.parts]
    if hypothesis.operator == "not":
        return f"~ {operands[0]}"
    return f" {OPERATORS.get(hypothesis.operator, hypothesis.operator)} ".join(operands)


def application(symbol: Symbol, names: Mapping[str, str]) -> str:
    """The function that a symbol stands for, applied to its argument."""
    function = FUNCTIONS.get(symbol.function, symbol.function)
    if function == "root":
        function = "sqrt" if symbol.order == 2 else f"root {symbol.order}"
    argument = polynomial(symbol.argument, names)
    return f"{function} {argument if argument.isidentifier() else f'({argument})'}"
