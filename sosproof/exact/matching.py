"""Finds a term of an indexed equation inside a monomial, such as w[i]² inside Σ w[j]²·x[j]."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from flint import fmpq

from sosproof.core.algebra import Monomial, Polynomial, terms
from sosproof.core.algebra.polynomial import SUMS
from sosproof.core.algebra.sums import components, tensors
from sosproof.core.algebra.sums.components import Atom, Component, Index
from sosproof.exact.facts import Fact

Places = tuple[int, ...]  # of the atoms that were matched
Image = dict[Index, Index]


@dataclass(frozen=True, eq=False)
class Consequence:
    """`value` = Σ factor·equation over the `indices`, with the equation's own indices renamed."""

    equation: Fact
    renaming: tuple[tuple[Index, Index], ...]
    indices: tuple[Index, ...]
    factor: Polynomial
    value: Polynomial


def atoms_of(m: Monomial) -> list[Atom]:
    """A variable is an atom with no index."""
    return [atom for x in m for atom in (x.atoms if isinstance(x, Component) else [(x, ())])]


class Opened:
    """A monomial as one sum, over its `bound` indices, of all its `atoms` times its `sizes`."""

    def __init__(self, m: Monomial) -> None:
        atoms, bound = components.opened(x for x in m if isinstance(x, Component))
        self.atoms = [*atoms, *((x, ()) for x in m if not isinstance(x, Component))]
        self.bound = set(bound)
        self.sizes = tensors.size_exponents(m)


class Pattern(Opened):
    """A leading term of an equation. It `is_tied` if that has several."""

    def __init__(self, equation: Fact, m: Monomial, is_tied: bool = False) -> None:
        super().__init__(m)
        self.equation, self.is_tied = equation, is_tied
        self.free = sorted(equation.polynomial.free_indices)
        self.symbols = Counter(symbol for symbol, _ in self.atoms)

    def matches(self, m: Opened, symmetric: Container[str]) -> Iterator[tuple[Places, Image]]:
        """A sum must match a whole sum, whose index occurs nowhere else."""
        seen = set()
        for places, image in _embeddings(self.atoms, m.atoms, symmetric, (), {}):
            own = {image[i] for i in self.bound}
            others = {j for i, j in image.items() if i not in self.bound}
            others.update(*(at for k, (_, at) in enumerate(m.atoms) if own and k not in places))
            key = frozenset(places), tuple(map(image.get, self.free))
            if len(own) == len(self.bound) and own <= m.bound - others and key not in seen:
                seen.add(key)
                yield places, image

    def consequence(
        self, m: Opened, places: Places, image: Image, taken: Iterable[str]
    ) -> Consequence:
        """The one in which this term becomes m. Its sum has no index whose name is `taken`."""
        used = {*taken, *(i.name for _, at in m.atoms for i in at)}
        names, renaming, sizes = dict[Index, Index](), {}, Counter(m.sizes)
        sizes.subtract(self.sizes)
        for i in self.free:
            j = image.get(i) or components.fresh(i.size)
            sizes[i.size] -= i not in image
            if (j in m.bound or i not in image) and j not in names:
                names[j] = tensors.named_index(i.size, used) if i.name in used else i
                used.add(names[j].name)
            renaming[i] = names.get(j, j)
        rest = [atom for k, atom in enumerate(m.atoms) if k not in places]
        plain = [*(symbol for symbol, at in rest if not at), *components.sizes(sizes)]
        indexed = components.renamed((atom for atom in rest if atom[1]), names)
        h = Polynomial(
            {components.summed(indexed, m.bound - {*image.values()}, plain): fmpq(1)}, SUMS
        )
        indices = tuple(names.values())
        value = tensors.summed(h * self.equation.polynomial.renamed(renaming), indices)
        return Consequence(self.equation, tuple(renaming.items()), indices, h, value)


def _embeddings(
    pattern: Sequence[Atom],
    atoms: list[Atom],
    symmetric: Container[str],
    places: Places,
    image: Image,
) -> Iterator[tuple[Places, Image]]:
    if not pattern:
        yield places, image
        return
    symbol, at = pattern[0]
    left = {atoms[k]: k for k in reversed(range(len(atoms))) if k not in places}
    for (other, theirs), k in left.items():
        for order in (theirs, theirs[::-1])[: 1 + (symbol in symmetric)] if other == symbol else ():
            wider, pairs = dict(image), zip(at, order, strict=False)
            if all(wider.setdefault(i, j) == j and i.size == j.size for i, j in pairs):
                yield from _embeddings(pattern[1:], atoms, symmetric, (*places, k), wider)


class SymmetricMatrices:
    """Those for which A[i,j] = A[j,i] is known. Each atom gets one order of its two indices.

    As a rewriting rule, that equation would lead through every orientation of a graph.
    """

    def __init__(self, equations: Iterable[Fact]) -> None:
        self.patterns: dict[str, Pattern] = {}
        for e in equations:
            p, m = e.polynomial, min(e.polynomial.terms, default=())
            if (
                len(p.terms) == 2 == len(free := sorted(p.free_indices))
                and free[0].size == free[1].size
            ):
                is_entry = [len(at) for _, at in atoms_of(m)] == [2] and len(m) == 1
                if is_entry and not p + p.renamed(dict(zip(free, free[::-1], strict=True))):
                    self.patterns[atoms_of(m)[0][0]] = Pattern(e, m)
        self.component = cache(self._component)

    def oriented(self, m: Monomial) -> Monomial:
        return tuple(sorted(map(self.component, m))) if self.patterns else m

    def __call__(self, p: Polynomial) -> Polynomial:
        if not self.patterns:
            return p
        table = terms.include({}, ((self.oriented(m), c) for m, c in p.terms.items()))
        return Polynomial({m: c for m, c in table.items() if c}, SUMS)

    def flips(self, m: Monomial, taken: Iterable[str]) -> Iterator[tuple[fmpq, Consequence]]:
        """Multiples of the equations that add up to m less its oriented form."""
        opened = Opened(m)
        for k in self._backward(opened.atoms, opened.bound):
            symbol, at = opened.atoms[k]
            pattern = self.patterns[symbol]
            image = dict(zip(pattern.atoms[0][1], at, strict=True))
            p = pattern.equation.polynomial
            yield 1 / p.terms[min(p.terms)], pattern.consequence(opened, (k,), image, taken)
            opened.atoms[k] = symbol, at[::-1]

    def _component(self, x: str) -> str:
        if not isinstance(x, Component) or not (
            places := self._backward(list(x.atoms), {*x.bound})
        ):
            return x
        atoms = [(s, at[::-1] if k in places else at) for k, (s, at) in enumerate(x.atoms)]
        return components.summed(atoms, x.bound)[0]

    def _backward(self, atoms: list[Atom], bound: set[Index]) -> list[int]:
        """The places of the atoms to turn round, by a numbering of the undirected graph."""
        both = [*atoms, *((s, at[::-1]) for s, at in atoms if s in self.patterns)]
        orders = (components.in_order(*piece) for piece in components.pieces(both, bound))
        rank = {i: k for order in orders for k, i in enumerate(order)}
        keys = [[(rank.get(i, -1), i) for i in at] if s in self.patterns else [] for s, at in atoms]
        return [k for k, key in enumerate(keys) if key != sorted(key)]
