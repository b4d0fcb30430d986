"""What typesetting a formula in LaTeX and in MathML have in common."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sosproof.display.notation import CLOSERS, Kind, Node, layout, row

SCRIPTED = re.compile(
    r"(?P<stem>[A-Za-z]+|[^\W_])(?:_(?P<index>[A-Za-z0-9]+)|(?P<digits>[0-9]*))"
    r"(?P<primes>'*)(?P<indices>(?:\[[A-Za-z0-9, ]+\])*)"
)
SMALL_GREEK = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
# The letters that look like no Latin one, by the names that people and TeX give them.
GREEK = SMALL_GREEK | {
    name.title(): letter.upper() for name, letter in SMALL_GREEK.items() if letter in "γδθλξπσφψω"
}
SHORT_NAME = 16  # characters
TALL = (Kind.FRACTION, Kind.BINDER)


class Atom(NamedTuple):
    """Markup that stays on one line, for the text from `start`."""

    markup: str
    start: int
    kind: Kind


class Typesetter(ABC):
    """One document's formulas. `x1`, `x_1` and `x[1]` get a subscript, and `beta` is β.

    Two variables never look alike: the second to ask for a spelling is set verbatim. A fraction, a
    root or a bracket of more than `widest` characters is set flat, so that lines can break in it.
    """

    widest: int
    widest_matrix: int

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}
        self._taken: set[str] = set()
        self.defined: Mapping[str, str] = {}  # the names that stand for formulas, and those

    @abstractmethod
    def scripted(self, stem: str, subscripts: Sequence[str], primes: int) -> str: ...

    @abstractmethod
    def verbatim(self, text: str) -> str: ...

    @abstractmethod
    def number(self, text: str) -> str: ...

    @abstractmethod
    def symbol(self, text: str, kind: Kind) -> str: ...

    @abstractmethod
    def joined(self, parts: Iterable[str]) -> str: ...

    @abstractmethod
    def fenced(self, opener: str, inner: str, is_tall: bool) -> str: ...

    @abstractmethod
    def fraction(self, top: str, bottom: str, is_number: bool) -> str: ...

    @abstractmethod
    def root(self, radicand: str, order: str) -> str: ...

    @abstractmethod
    def scripts(self, base: str, below: str = "", above: str = "") -> str: ...

    @abstractmethod
    def matrix(self, rows: Sequence[Sequence[str]]) -> str: ...

    def atoms(self, formula: str) -> Iterator[Atom]:
        return self._row(layout(formula))

    def _row(self, nodes: Sequence[Node]) -> Iterator[Atom]:
        nodes = list(map(self._unwrapped, nodes, [None, *nodes]))
        for k, node in enumerate(nodes):
            after = nodes[k + 1] if k + 1 < len(nodes) else None
            if node.is_a(Kind.SYMBOL, "*", "@") and after:  # 2·3 needs its dot, and 2x does not
                is_needed = _starts_with_number(after) or self._meaning(after).startswith("1/")
                yield Atom(self.symbol("." if is_needed else "*", node.kind), node.start, node.kind)
            elif node.kind is Kind.BINDER and after and after.is_a(Kind.SYMBOL, "*", "@"):
                yield from self._node(_bracketed(node))
            else:
                yield from self._node(node)

    def _unwrapped(self, node: Node, before: Node | None) -> Node:
        """A stacked fraction needs no brackets of its own, unless a factor stands next to it."""
        is_apart = before is None or before.kind is Kind.OPERATOR or before.text in ("*", "-")
        return node.bare if is_apart and self._is_stacked(node.bare) else node

    def _is_stacked(self, node: Node) -> bool:
        return node.kind is Kind.FRACTION and max(part.size for part in node.parts) <= self.widest

    def _whole(self, node: Node) -> str:
        return self.joined(atom.markup for atom in self._node(node))

    def _node(self, node: Node) -> Iterator[Atom]:
        def atom(markup: str) -> Atom:
            return Atom(markup, node.start, node.kind)

        match node.kind:
            case Kind.NAME if self._meaning(node):
                yield from self._definition(node)
            case Kind.NAME:
                yield atom(self.name(node.text))
            case Kind.NUMBER:
                yield atom(self.number(node.text))
            case Kind.ROW:
                yield from self._row(node.parts)
            case Kind.GROUP:
                yield from self._group(node)
            case Kind.POWER:
                yield from self._power(node)
            case Kind.FRACTION if self._is_stacked(node):
                is_number = all(part.kind is Kind.NUMBER for part in node.parts)
                above, below = (self._whole(part.bare) for part in node.parts)
                yield atom(self.fraction(above, below, is_number))
            case Kind.FRACTION:
                top, bottom = node.parts
                slash = Node(Kind.SYMBOL, "/", top.end, bottom.start)
                top = _bracketed(top) if top.kind is Kind.BINDER else top
                yield from self._node(_bracketed(row([top, slash, bottom])))
            case Kind.ROOT:
                yield from self._root(node)
            case Kind.BINDER:
                yield from self._binder(node)
            case Kind.EVERY:
                yield Atom(self.symbol("for all", Kind.OPERATOR), node.start, Kind.OPERATOR)
                for k, (index, size) in enumerate(self._ranges(node.text)):
                    comma = [self.symbol(",", Kind.OPERATOR)] if k else []
                    yield atom(self.joined([*comma, index, self.symbol("<=", Kind.OPERATOR), size]))
            case _:
                yield atom(self.symbol(node.text, node.kind))

    def _group(self, node: Node) -> Iterator[Atom]:
        rows = [part for part in node.parts if part.text != ","]
        is_matrix = node.text == "[" and rows and all(r.is_a(Kind.GROUP, "[") for r in rows)
        if is_matrix and node.size <= self.widest_matrix:
            cells = [list(map(self._whole, _entries(each))) for each in rows]
            yield Atom(self.matrix(cells), node.start, node.kind)
        elif node.size <= self.widest:
            inner = self.joined(atom.markup for atom in self._row(node.parts))
            yield Atom(self.fenced(node.text, inner, self._is_tall(node)), node.start, node.kind)
        else:
            yield Atom(self.symbol(node.text, Kind.GROUP), node.start, Kind.SYMBOL)
            yield from self._row(node.parts)
            yield Atom(self.symbol(CLOSERS[node.text], Kind.GROUP), node.end - 1, Kind.GROUP)

    def _power(self, node: Node) -> Iterator[Atom]:
        base, exponent = node.parts
        is_open = base.kind in (Kind.BINDER, Kind.POWER, Kind.ROOT)
        is_open |= self._meaning(base).startswith(("1/", "sqrt", "root"))
        *first, last = self._node(_bracketed(base) if is_open else base)
        flat = exponent.bare
        if flat.kind is Kind.FRACTION:  # a stacked one would be too small
            flat = row([flat.parts[0], Node(Kind.SYMBOL, "/", flat.start, flat.end), flat.parts[1]])
        yield from first
        yield last._replace(markup=self.scripts(last.markup, above=self._whole(flat)))

    def _root(self, node: Node) -> Iterator[Atom]:
        radicand, *order = node.parts
        if radicand.size <= self.widest:
            markup = self.root(self._whole(radicand.bare), "".join(map(self._whole, order)))
            yield Atom(markup, node.start, node.kind)
            return
        below = order[0] if order else Node(Kind.NUMBER, "2", node.end, node.end)
        parts = Node(Kind.NUMBER, "1", node.end, node.end), below
        share = Node(Kind.FRACTION, "", node.end, node.end, parts)
        yield from self._power(Node(Kind.POWER, "", node.start, node.end, (radicand, share)))

    def _binder(self, node: Node) -> Iterator[Atom]:
        """A sum keeps its brackets only around several terms."""
        word, ranges = node.text.partition("[")[0], self._ranges(node.text)
        (body,) = node.parts or [Node(Kind.SYMBOL, "", node.end, node.end)]
        if word in ("matrix", "vector"):
            *first, last = self._node(body)
            comma = self.symbol(",", Kind.SYMBOL)
            indices = self.joined([part for index, _ in ranges for part in (comma, index)][1:])
            yield from (*first, last._replace(markup=self.scripts(last.markup, below=indices)))
            return
        one = self.number("1")
        for index, size in ranges:
            share = [self.fraction(one, size, True)] if word == "mean" else []
            first_value = self.joined([index, self.symbol("=", Kind.SYMBOL), one])
            sign = self.scripts(self.symbol("∑", Kind.SYMBOL), first_value, size)
            yield Atom(self.joined([*share, sign]), node.start, Kind.SYMBOL)
        has_terms = any(part.text in ("+", "-") for part in body.parts)
        yield from self._node(body if has_terms else body.bare)

    def _definition(self, node: Node) -> Iterator[Atom]:
        for atom in self._row(layout(self.defined[node.text])):
            yield atom._replace(start=node.start)

    def _meaning(self, node: Node) -> str:
        """The formula that a name stands for, if any."""
        return self.defined.get(node.text, "")

    def _is_tall(self, node: Node) -> bool:
        is_fraction = "/" in self._meaning(node)
        return is_fraction or node.kind in TALL or any(map(self._is_tall, node.parts))

    def _ranges(self, text: str) -> list[tuple[str, str]]:
        return [(self.name(i), self.name(n)) for i, n in re.findall(r"(\w+) in (\w+)", text)]

    def name(self, name: str) -> str:
        if name not in self._spellings:
            spelling = self._spelling(name)
            is_free = spelling is not None and spelling not in self._taken
            self._spellings[name] = spelling if spelling and is_free else self.verbatim(name)
            self._taken.add(self._spellings[name])
        return self._spellings[name]

    def _spelling(self, name: str) -> str | None:
        parts = SCRIPTED.fullmatch(name) if len(name) <= SHORT_NAME else None
        if not (parts and (parts["stem"].isascii() or parts["stem"] in GREEK.values())):
            return None
        indices = [parts["index"] or parts["digits"], *re.findall(r"\w+", parts["indices"])]
        stem = GREEK.get(parts["stem"], parts["stem"])
        return self.scripted(stem, list(filter(None, indices)), len(parts["primes"]))


def _bracketed(node: Node) -> Node:
    return Node(Kind.GROUP, "(", node.start, node.end, (node,))


def _entries(listing: Node) -> Iterator[Node]:
    entry: list[Node] = []
    for part in (*listing.parts, Node(Kind.OPERATOR, ",", 0, 0)):
        if part.is_a(Kind.OPERATOR, ","):
            yield from [row(entry)] if entry else []
            entry = []
        else:
            entry.append(part)


def _starts_with_number(node: Node) -> bool:
    """Or with anything else that would run into a number before it."""
    if node.kind in (Kind.POWER, Kind.ROW):
        return _starts_with_number(node.parts[0])
    return node.kind in (Kind.NUMBER, Kind.FRACTION, Kind.SYMBOL)
