"""What the parts of one problem say of its indices, sizes and symbols.

In text, `w[i]` is an ordinary variable unless something in the problem makes i an index.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import DELTA, identifier
from sosproof.core.algebra.sums.tensors import Tensor
from sosproof.core.syntax import latex
from sosproof.errors import InputError

WORD = r"[^\W\d]\w*"
IN = r"(?:\s+in\s+|\s*∈\s*)"
BINDER = re.compile(rf"(?<!\w)({WORD}){IN}({WORD})(?![\w^])")
# "x, y in R^d" and "X in R^(N*d)", as a statement of its own.
DECLARATION = re.compile(
    rf"(?:^|[,;])\s*({WORD}(?:\s*,\s*{WORD}){{0,50}}){IN}[Rℝ]\^(?:({WORD})|[({{]([\w\s*×]*)[)}}])"
)
NAMES = rf"{WORD}(?:\s*,\s*{WORD}){{0,50}}"
RANGE = re.compile(rf"({NAMES}){IN}({WORD})(?![\w^])")
# "for all i, j in N, k in d". At the end of a text, "for all i, j" needs no size.
QUANTIFIER = re.compile(
    r"(?:\bfor\s+(?:all\s+|each\s+|every\s+)?|∀\s*)"
    rf"({RANGE.pattern}(?:\s*,\s*{RANGE.pattern})*|{NAMES}\s*$):?"
)
SUBSCRIPTED = re.compile(rf"(?<!\w)({WORD})\[({WORD}(?:\s*,\s*{WORD})*)\]")
MARKS = (" in ", "∈")
MAX_PASSES = 50  # an index that is further from any size needs its own


class Scope:
    def __init__(self) -> None:
        self.sizes: set[str] = set()
        self.indices: dict[str, set[str]] = defaultdict(set)  # the sizes that each name has had
        self.slots: dict[str, dict[int, str]] = defaultdict(dict)  # the known sizes of a symbol
        self.ranks: dict[str, int] = {}
        self.is_free: dict[str, bool] = {}  # whether a name is a free index, or else a variable

    def __bool__(self) -> bool:
        return bool(self.sizes)

    def declare(self, symbol: str, shape: Iterable[str]) -> None:
        slots = dict(enumerate(shape))
        if self.ranks.setdefault(symbol, len(slots)) != len(slots) or any(
            self.slots[symbol].setdefault(k, size) != size for k, size in slots.items()
        ):
            raise InputError(f"{symbol} has two lists of sizes")
        self.sizes.update(slots.values())

    def use(self, name: str, is_index: bool) -> None:
        """In "i != j", they would otherwise be read as two more real variables."""
        if self.is_free.setdefault(name, is_index) != is_index:
            raise InputError(f"{name} is an index, and has no value of its own")

    def shape(self, symbol: str) -> tuple[str, ...] | None:
        slots = self.slots.get(symbol, {})
        return (
            tuple(slots[k] for k in sorted(slots)) if len(slots) == self.ranks.get(symbol) else None
        )

    def symbol(self, name: str) -> Tensor:
        return Tensor.symbol(name, self.shape(name))

    def learn(self, p: Polynomial) -> None:
        for x in operations.components_in(p.terms):
            self.sizes.update(filter(None, [x.size, *(i.size for i in x.free)]))
            for symbol, at in x.atoms:
                if symbol != DELTA:
                    self.declare(symbol, (i.size for i in at))
        for i in p.free_indices:
            self.indices[i.name].add(i.size)

    def scan(self, texts: list[str]) -> None:
        """Sizes pass from indices to the places of symbols, and from those to other indices."""
        if not (self or any(mark in text for text in texts for mark in (*MARKS, r"\sum"))):
            return
        texts = list(map(_scanned, texts))
        for text in (text for text in texts if any(mark in text for mark in MARKS)):
            for names, size, sizes in DECLARATION.findall(text):
                shape = [identifier(n, "a size") for n in re.findall(r"[^\s*×]+", size or sizes)]
                for name in re.findall(WORD, names):
                    self.declare(identifier(name, "a symbol"), shape)
            for name, size in (*BINDER.findall(text), *quantified(text)):
                self.indices[identifier(name, "an index")].add(identifier(size, "a size"))
                self.sizes.add(size)
        found = (match for text in texts if self for match in SUBSCRIPTED.findall(text))
        uses = [(symbol, re.findall(WORD, at)) for symbol, at in dict.fromkeys(found)]
        self.ranks = {symbol: len(at) for symbol, at in uses} | self.ranks
        for _ in range(MAX_PASSES):
            if not self._spread(uses):
                break

    def _spread(self, uses: list[tuple[str, list[str]]]) -> bool:
        has_changed = False
        for symbol, at in (use for use in uses if use[0] not in (DELTA, "δ")):
            for k, name in enumerate(at):
                slots, sizes = self.slots[symbol], self.indices[name]
                if k in slots and not sizes:
                    sizes.add(slots[k])
                    has_changed = True
                elif k not in slots and len(sizes) == 1:
                    slots[k], has_changed = min(sizes), True
        return has_changed


def _scanned(text: str) -> str:
    with suppress(InputError):  # the parser raises it again, and a caller adds the line
        return without_latex(text)
    return ""


def without_latex(text: str) -> str:
    return latex.plain(text, has_indices=True) if latex.is_latex(text) else text


def quantified(text: str) -> list[tuple[str, str]]:
    """The indices of its "for all", each with its size."""
    ranges = (found for match in QUANTIFIER.finditer(text) for found in RANGE.findall(match[1]))
    return [(name, size) for names, size in ranges for name in re.findall(WORD, names)]


def without_declarations(text: str) -> str:
    return QUANTIFIER.sub("", DECLARATION.sub("", text)).strip(" ,;")
