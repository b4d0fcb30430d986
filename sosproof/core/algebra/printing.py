"""Polynomials as text that the parser reads back."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

from flint import arb, fmpq, fmpz

from sosproof.core.algebra.terms import Monomial, Terms

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# A letter, then letters, digits and primes, then any subscripts such as [3] or [1,2].
PLAIN_NAME = rf"[^\W\d{SUPERSCRIPTS}¼-¾⅐-⅞][^\W{SUPERSCRIPTS}]*'*(?:\[\s*\w+\s*(?:,\s*\w+\s*)*\])*"
# The Greek letters that differ from every Latin one, and subscript digits.
FAMILIAR = "αβγδεζηθικλμνξπρσςτυφχψωϑϕϵΓΔΘΛΞΠΣΦΨΩ₀₁₂₃₄₅₆₇₈₉"
NAME_OR_NUMBER = re.compile(rf"`[^`]*`|{PLAIN_NAME}|(?P<number>[0-9]+(?:[./][0-9]+)?)")
NUMERALS = "0123456789./~e+-"
LONG_NUMBER = 30  # characters
MAX_PLACES = 39
DECIMAL_GRID = fmpz(10) ** MAX_PLACES


class Written(str):
    """A name that prints as a formula, its `text`."""

    text: str


@lru_cache(maxsize=1 << 16)
def natural(name: str) -> tuple[str | int, ...]:
    """A sort key under which x2 comes before x10."""
    parts = re.split(r"([0-9]+)", name)
    return (*(int(part) if i % 2 else part for i, part in enumerate(parts)), -1, name)


def number(value: fmpq) -> str:
    """A fraction, or the equal decimal if that is shorter."""
    ratio = str(value)
    if value.q == 1 or DECIMAL_GRID % value.q:
        return ratio
    for places in range(1, min(len(ratio), MAX_PLACES + 1)):
        if (scaled := value * fmpz(10) ** places).q == 1:
            digits = str(abs(scaled)).zfill(places + 1)
            text = f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:]}"
            return min(ratio, text, key=len)
    return ratio


def rounded(value: fmpq) -> str:
    """To seven digits, at any size."""
    return str(arb(value).str(7, radius=False))


def abbreviated(text: str) -> str:
    """With each long number rounded, as `~3.333333e+159`. Cutting digits out hides its size."""

    def short(token: re.Match[str]) -> str:
        if len(token["number"] or "") <= LONG_NUMBER:
            return token[0]
        top, _, bottom = token[0].partition("/")
        return f"~{(arb(top) / arb(bottom or 1)).str(7, radius=False)}"

    return NAME_OR_NUMBER.sub(short, text)


def is_familiar(character: str) -> bool:
    """Whether it is ASCII, an accented Latin letter or plain Greek, and so passes for no other."""
    if character.isascii() or character in FAMILIAR:
        return True
    parts = unicodedata.normalize("NFD", character)
    return parts[0].isascii() and len(parts) > 1 and unicodedata.is_normalized("NFC", character)


@lru_cache(maxsize=1 << 16)
def name(text: str) -> str:
    """Quote a name that could pass for a formula, as `x+1`, or for another, as a Cyrillic `у`."""
    plain = (
        re.fullmatch(PLAIN_NAME, text)
        and all(map(is_familiar, text))
        and " " not in text
        and text.lower() not in ("and", "or", "not", "implies", "nan", "inf")
    )
    return text if plain else f"`{text}`"


def monomial(factors: Monomial) -> str:
    above, below = [], ""
    for x, run in groupby(sorted(factors, key=natural)):
        text, exponent = x.text if isinstance(x, Written) else name(x), len(list(run))
        if exponent > 1:
            text = f"{text}^{exponent}"
        if text.startswith("1/"):
            below += text[1:]
        else:
            above.append(text)
    return ("*".join(above) or "1") + below


def ordered(terms: Terms) -> list[Monomial]:
    """Highest degree first, and then by the names of the factors."""
    return sorted(terms, key=lambda m: (-len(m), sorted(map(natural, m))))


def polynomial(terms: Terms, ends: int | None = None) -> str:
    """With `ends`, only so many terms from each end, for a caller that cuts out the middle."""
    pieces, monomials = [], ordered(terms)
    if ends is not None:
        del monomials[ends:-ends]
    for factors in monomials:
        size = abs(terms[factors])
        text = monomial(factors)
        if size != 1:
            text = number(size) + (text[1:] if text[0] == "1" else f"*{text}")
        pieces += ["-" if terms[factors] < 0 else "+", text]
    if not pieces:
        return "0"
    return pieces[0].strip("+") + " ".join(pieces[1:])


def relation(terms: Terms, sign: str, ends: int | None = None) -> str:
    """Write `terms sign 0` as people would: positive terms on each side, variables on the left."""
    left = {m: c for m, c in terms.items() if m and c > 0}
    right = {m: -c for m, c in terms.items() if m and c < 0}
    constant = terms.get((), fmpq())
    if right and not left:
        left, right, constant, sign = right, left, -constant, sign.replace(">", "<")
    if constant > 0 and (right or not left):
        left[()] = constant
    elif constant:
        right[()] = -constant
    return f"{polynomial(left, ends)} {sign} {polynomial(right, ends)}"


def brief(thing: object, width: int = 120) -> str:
    """The text of something that may be huge, cut to fit a message."""
    outline = getattr(thing, "_outline", None)
    text = outline(width // 4 + 1) if outline else str(thing)  # a term takes 4 characters or more
    if len(text) <= width or len(text := abbreviated(text)) <= width:
        return text
    # A part of a number would pass for a smaller one.
    head, tail = text[: width - 25], text[-20:]
    head = head.rstrip(NUMERALS) if text[len(head)] in NUMERALS else head
    tail = tail.lstrip(NUMERALS) if text[-21] in NUMERALS else tail
    return f"{head} ... {tail}"


def figure(value: fmpq) -> str:
    """A number for people: exact if that is short, and otherwise marked as rounded."""
    exact = number(value)
    return exact if len(exact) <= 12 else f"~{rounded(value)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
