"""The factors of an indexed monomial, in a normal form.

A *component* is a size, an atom such as X[i,k], or a sum of a product of atoms that its bound
indices connect. Its name spells out its atoms, so to a polynomial it is one more variable. Equal
names therefore mean equal values, however well or badly the bound indices were numbered.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from sosproof.core.algebra import printing
from sosproof.core.algebra.budget import TERM, spend
from sosproof.core.algebra.printing import Written
from sosproof.core.algebra.terms import Monomial, require_room
from sosproof.errors import InputError, TooLarge

DELTA = "delta"
RESERVED = (DELTA, "δ", "sum", "mean", "matrix", "in", "for", "and", "or", "not", "implies")
IDENTIFIER, NUMBER = re.compile(r"[^\W\d]\w{0,49}"), re.compile("[0-9]{1,6}")
MAX_DEPTH, MAX_CHOICES = 100, 20_000  # nested sums, and numberings tried for one component


class Index(NamedTuple):
    """It ranges over as many values as its `size` says. A bound one has a number for its name."""

    name: str
    size: str

    def __repr__(self) -> str:
        return f"{self.name} in {self.size}"


Atom = tuple[str, tuple[Index, ...]]  # a symbol, and its indices

_serial = count()


def fresh(size: str) -> Index:
    """An index that occurs nowhere yet."""
    return Index(f"#{next(_serial)}", size)


def identifier(name: object, kind: str) -> str:
    # It must print as it is, and so pass for no other.
    if (
        not (isinstance(name, str) and IDENTIFIER.fullmatch(name) and printing.name(name) == name)
        or name in RESERVED
        or name[0].isdigit()  # as a subscript, which would pass for a bound index
    ):
        raise InputError(f"{name!a:.60} cannot be the name of {kind}; use letters and digits")
    return name


class Component(Written):
    """A `size` to the `power` ±1, or else `atoms`, summed over their `bound` indices."""

    atoms: tuple[Atom, ...]
    bound: tuple[Index, ...]  # the outermost first
    free: frozenset[Index]
    size: str
    power: int

    def __new__(cls, atoms: tuple[Atom, ...], size: str = "", power: int = 0) -> Component:
        spelled = (f"{s}[{','.join(f'{i.name}:{i.size}' for i in at)}]" for s, at in atoms)
        # No name of a user's holds a backquote.
        self = super().__new__(cls, f"`{' '.join(spelled) if atoms else f'{size}^{power}'}")
        indices = {i for _, at in atoms for i in at}
        self.atoms, self.size, self.power = atoms, size, power
        self.bound = tuple(
            sorted((i for i in indices if i.name.isdigit()), key=lambda i: int(i.name))
        )
        self.free = frozenset(indices.difference(self.bound))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Component, (self.atoms, self.size, self.power)

    @property
    def is_delta(self) -> bool:
        return bool(self.atoms) and self.atoms[0][0] == DELTA

    def degree_without(self, parameters: frozenset[str]) -> int:
        return sum(symbol != DELTA and symbol not in parameters for symbol, _ in self.atoms)

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        from sosproof.core.algebra.sums.printing import product_text

        return product_text((self,))


def index(name: object, size: object) -> Index:
    return Index(identifier(name, "an index"), identifier(size, "a size"))


def read(text: str) -> Monomial:
    """From the name of a component, less its backquote. Its atoms need not be in normal form."""
    if match := re.fullmatch(r"(\w+)\^(-?1)", text):
        return (Component((), identifier(match[1], "a size"), int(match[2])),)
    atoms = []
    for part in text.split(" "):
        if not (match := re.fullmatch(r"(\w+)\[(\w+:\w+(?:,\w+:\w+)*)\]", part)):
            raise InputError(f"{part!a:.60} is no atom, such as X[i:N,0:d]")
        pairs = (pair.split(":") for pair in match[2].split(","))
        at = tuple(
            Index(i, identifier(n, "a size")) if NUMBER.fullmatch(i) else index(i, n)
            for i, n in pairs
        )
        atoms.append(checked_atom(match[1], at))
    return summed(atoms, (i for _, at in atoms for i in at if i.name.isdigit()))


def checked_atom(symbol: str, at: tuple[Index, ...]) -> Atom:
    if symbol != DELTA:
        identifier(symbol, "a symbol")
    elif len(at) != 2 or at[0].size != at[1].size:
        raise InputError("delta takes two indices of one size")
    return symbol, at


def require_words(component: Component) -> None:
    """Built by hand, it could spell another's name, or hold an index that `fresh` gives."""
    for atom in component.atoms:
        checked_atom(*atom)
    for size in {component.size, *(i.size for i in component.bound)} - {""}:
        identifier(size, "a size")
    for i in component.free:
        index(*i)


def sizes(exponents: Mapping[str, int]) -> list[Component]:
    require_room(1, sum(map(abs, exponents.values())))
    return [
        c for size, k in exponents.items() if k for c in [Component((), size, k // abs(k))] * abs(k)
    ]


def opened(components: Iterable[Component]) -> tuple[list[Atom], list[Index]]:
    """All their atoms, with a fresh index for each that was bound. Also those indices."""
    atoms, bound = list[Atom](), list[Index]()
    for component in components:
        spend(TERM * _length(component.atoms) // 4)
        new = {i: fresh(i.size) for i in component.bound}
        atoms += renamed(component.atoms, new) if new else component.atoms
        bound += new.values()
    return atoms, bound


def renamed(atoms: Iterable[Atom], new: Mapping[Index, Index]) -> list[Atom]:
    return [(symbol, tuple(map(new.get, at, at))) for symbol, at in atoms]


def _length(atoms: Iterable[Atom]) -> int:
    """Their symbols and indices, by which work is charged. One atom may have many indices."""
    return sum(1 + len(at) for _, at in atoms)


def summed(atoms: Sequence[Atom], bound: Iterable[Index], others: Iterable[str] = ()) -> Monomial:
    """The sum of the atoms' product, times other factors whose indices no δ of the atoms joins."""
    spend(TERM * (5 + 2 * _length(atoms)))
    require_room(1, len(atoms))
    atoms, left = _without_deltas(atoms, set(bound))
    exponents, factors = Counter[str](), []
    for i in left.difference(*(at for _, at in atoms)):
        exponents[i.size] += 1
    for name in others:
        if isinstance(name, Component) and name.size:
            exponents[name.size] += name.power
        else:
            factors.append(name)
    for piece, own in pieces(atoms, left):
        numbered = {i: Index(str(k), i.size) for k, i in enumerate(in_order(piece, own))}
        factors.append(Component(tuple(sorted(renamed(piece, numbered)))))
    return tuple(sorted([*factors, *sizes(exponents)]))


def _without_deltas(atoms: Sequence[Atom], bound: set[Index]) -> tuple[list[Atom], set[Index]]:
    """Deltas join indices into classes, each then named by its least free index if it has one.

    A delta stays only between that one and each other free index of the class.
    """
    classes: dict[Index, set[Index]] = {}
    for symbol, at in atoms:
        if symbol == DELTA:
            joined = set(at).union(*(classes.get(i, ()) for i in at))
            spend(TERM * len(joined))
            classes |= dict.fromkeys(joined, joined)
    least = {i: min(joined, key=lambda j: (j in bound, j)) for i, joined in classes.items()}
    kept = [(DELTA, (j, i)) for i, j in least.items() if i != j and i not in bound]
    others = [atom for atom in atoms if atom[0] != DELTA]
    return [*renamed(others, least), *kept], {i for i in bound if least.get(i, i) == i}


def pieces(atoms: Sequence[Atom], bound: set[Index]) -> Iterator[tuple[list[Atom], set[Index]]]:
    """The groups of atoms that bound indices connect, each with those indices."""
    places, seen = defaultdict(list), set[int]()
    for k, (_, at) in enumerate(atoms):
        for i in bound.intersection(at):
            places[i].append(k)
    for start in range(len(atoms)):
        if start not in seen:
            group, own = [start], set[Index]()
            seen.add(start)
            for k in group:  # it grows on the way
                for i in bound.intersection(atoms[k][1]) - own:
                    own.add(i)
                    group += (n for n in places[i] if n not in seen)
                    seen.update(places[i])
            yield [atoms[k] for k in group], own


def in_order(piece: list[Atom], bound: set[Index]) -> list[Index]:
    return _Numbering().best(piece, bound, 0)[1] if len(bound) > 1 else list(bound)


class _Numbering:
    """Orders the bound indices of a component in a way that does not depend on their names.

    It fixes one index, and numbers the pieces that then fall apart one by one. Where colour
    refinement cannot tell which to fix, it tries each and keeps the least result.
    """

    choices = 0

    def best(self, atoms: list[Atom], bound: set[Index], depth: int) -> tuple[str, list[Index]]:
        """A description of the piece, and the order."""
        self.choices += 1
        spend(TERM * (5 + 2 * _length(atoms)))
        if depth > MAX_DEPTH or (self.choices > MAX_CHOICES and len(bound) > 1):
            raise TooLarge("a sum is past the limit on the work of putting it in normal form")
        if not bound:
            return repr(atoms), []
        options = []
        for i in _candidates(atoms, bound):
            fixed = renamed(atoms, {i: Index(f"@{depth}", i.size)})
            parts = sorted(self.best(*piece, depth + 1) for piece in pieces(fixed, bound - {i}))
            options.append(
                (f"({''.join(p for p, _ in parts)})", [i, *(j for _, js in parts for j in js)])
            )
        return min(options)


def _candidates(atoms: list[Atom], bound: set[Index]) -> list[Index]:
    """Of the indices that occur most often, the rarest kind. Of two that can be swapped, one."""
    if len(bound) == 1:
        return list(bound)
    uses = Counter(i for _, at in atoms for i in at if i in bound)
    colours = {i: (-uses[i], i.size, 0) for i in bound}
    while True:
        kinds = Counter(colours.values())
        chosen = min(kinds, key=lambda colour: (colour[0], kinds[colour], colour))
        if kinds[chosen] == 1:
            break
        spend(4 * TERM * _length(atoms))
        around = defaultdict(list)
        for symbol, at in atoms:
            seen = repr([symbol, *(colours.get(i, i) for i in at)])
            for place, i in enumerate(at):
                around[i].append((seen, place))
        views = {i: (colours[i], tuple(sorted(around[i]))) for i in bound}
        ranks = {view: rank for rank, view in enumerate(sorted(set(views.values())))}
        if len(ranks) == len(kinds):
            break
        colours = {i: (*colours[i][:2], ranks[views[i]]) for i in bound}
    first, *others = (i for i in bound if colours[i] == chosen)
    spend(2 * TERM * _length(atoms) * len(others))
    same = sorted(atoms)
    return [first, *(i for i in others if sorted(renamed(atoms, {first: i, i: first})) != same)]
