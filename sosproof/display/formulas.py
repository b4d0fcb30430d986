"""Formulas as text, cut to a width."""

import re
from collections.abc import Callable
from itertools import accumulate

from sosproof.core.algebra import MatrixInequality, Polynomial, Relation
from sosproof.core.algebra.printing import abbreviated

TOKEN = re.compile(r"`[^`]*`|[()\[\]]|, |[-+] | (?:[<>]=?|=|>>) | for all |[^`()\[\], ]+|.")
COMPARISON = re.compile(" (?:[<>]=?|=|>>) | for all ")
NARROWEST, DEEPEST = 60, 3  # characters for an entry or a bracket, and brackets that are entered


def shortened(thing: object, width: int) -> str:
    """The text of a formula, with terms left out of each side until it is about this wide."""
    if isinstance(thing, MatrixInequality) and not thing.size:
        return f"{listed(thing.rows, width)} >> 0"
    # A term takes 4 characters or more, so what the outline drops would be cut here anyway.
    text = (
        thing._outline(width // 4 + 1) if isinstance(thing, Polynomial | Relation) else str(thing)
    )
    return cut(text, width)


def cut(text: str, width: int) -> str:
    """Whole terms are left out, so that the brackets still match."""
    if len(text) <= width:
        return text
    sides = _split(abbreviated(text), COMPARISON.fullmatch)
    room = width - min(width // 2, sum(sorted(map(len, sides))[:-1]))
    return "".join(side if k % 2 else _ends(side, room) for k, side in enumerate(sides))


def listed(entries: object, width: int) -> str:
    """Nested tuples of polynomials, in brackets, with as many entries as fit."""
    if not isinstance(entries, tuple):
        return shortened(entries, width)
    texts: list[str] = []
    for entry in entries:
        if width <= 0:
            texts.append("...")
            break
        texts.append(listed(entry, max(width, NARROWEST)))
        width -= len(texts[-1]) + 2
    return f"[{', '.join(texts)}]"


def _ends(text: str, width: int, depth: int = 0) -> str:
    """The first terms of a sum and its last, or the first entries of a list."""
    if len(text) <= width:
        return text
    is_list = len(parts := _split(text, ", ".__eq__)[::2]) > 1
    parts = parts if is_list else _split(text, " ".__eq__)[::2]
    room = width - (0 if is_list else len(parts[-1]) + 5)
    count = max(1, sum(used <= room for used in accumulate(len(part) + 1 for part in parts)))
    if count < len(parts) - (not is_list):
        parts = [*parts[:count], "..."] if is_list else [*parts[:count], "+ ...", parts[-1]]
    return (", " if is_list else " ").join(_inside(part, width, depth) for part in parts)


def _inside(term: str, width: int, depth: int) -> str:
    """With its long brackets cut in turn."""
    if len(term) <= width:
        return term
    found, inner, level = [], list[str](), 0
    for token in TOKEN.findall(term):
        level -= token in ")]"
        if level > 0:
            inner.append(token)
        else:
            text, inner = "".join(inner), []
            is_deep = depth >= DEEPEST and len(text) > NARROWEST
            found += [
                "..." if is_deep else _ends(text, max(NARROWEST, width // 2), depth + 1),
                token,
            ]
        level += token in "(["
    return "".join(found + inner)


def _split(text: str, is_separator: Callable[[str], object]) -> list[str]:
    """At the separators outside all brackets, which stand at the odd places."""
    parts, level = [list[str]()], 0
    for token in TOKEN.findall(text):
        level += (token in "([") - (token in ")]")
        if not level and is_separator(token):
            parts += [[token], []]
        else:
            parts[-1].append(token)
    return list(map("".join, parts))
