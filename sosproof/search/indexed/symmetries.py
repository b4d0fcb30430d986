"""What the symmetries of an indexed problem rule out of its proofs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from flint import fmpz_mat

from sosproof.core.algebra import Hypothesis, MatrixInequality, Monomial, Sign
from sosproof.core.algebra.sums.components import DELTA, Component
from sosproof.core.algebra.sums.operations import components_in

Grade = tuple[int, ...]


def exponents(m: Monomial) -> Counter[str]:
    """Of each symbol, and of each size once the sums are written as means. δ is about 1/size."""
    found = Counter[str]()
    for x in m:
        if not isinstance(x, Component):
            found[x] += 1
            continue
        found.update(i.size for i in x.bound)
        found.update({x.size: x.power} if x.size else {})
        for symbol, at in x.atoms:
            found.update({at[0].size: -1} if symbol == DELTA else [symbol])
    return found


class Grading:
    """The scalings of symbols and sizes, signs included, that keep every relation homogeneous.

    A proof can be averaged over them, so all its terms may have the target's grade. That fixes
    their powers of each size too, unless the relations *mix* its powers, as N − 1 does.
    """

    def __init__(
        self, groups: Sequence[Sequence[Monomial]], symbols: list[str], sizes: list[str]
    ) -> None:
        self.groups, self.symbols = groups, symbols
        self.names = symbols + sizes
        ties = (row for row in self._lattice() if not any(row[: len(symbols)]))
        self.mixed = {x for row in ties for x, k in zip(self.names, row, strict=True) if k}
        self.names = [x for x in self.names if x not in self.mixed]
        self.rows = [(next(j for j, k in enumerate(row) if k), row) for row in self._lattice()]

    def split(self, counts: Counter[str]) -> tuple[Grade, dict[str, int]]:
        """Its class in the symbols, and the powers of sizes that it has beyond that."""
        vector = [counts[x] for x in self.names]
        for pivot, row in self.rows:
            if times := vector[pivot] // row[pivot]:
                vector = [a - times * b for a, b in zip(vector, row, strict=True)]
        n = len(self.symbols)
        return tuple(vector[:n]), dict(zip(self.names[n:], vector[n:], strict=True))

    def _lattice(self) -> list[list[int]]:
        """The differences within each relation, in Hermite's normal form."""
        rows = []
        for group in self.groups:
            first, *others = {tuple(e[x] for x in self.names) for e in map(exponents, group)} or [
                ()
            ]
            rows += [[a - b for a, b in zip(other, first, strict=True)] for other in others]
        return (
            [list(map(int, row)) for row in fmpz_mat(rows).hnf().tolist() if any(row)]
            if rows
            else []
        )


def rotated_sizes(relations: Iterable[Hypothesis], sizes: Iterable[str]) -> set[str]:
    """Those of spaces that can be rotated, since only inner products occur.

    A proof then needs only inner products too, by the first fundamental theorem of invariants.
    """
    found = set(sizes)
    for relation in relations:
        is_covariant = isinstance(relation, MatrixInequality) or relation.sign is Sign.ZERO
        for p in relation.entries:
            free = p.free_indices
            found -= {i.size for i in free if not is_covariant}
            for x in components_in(p.terms):
                uses = Counter(chain.from_iterable(at for _, at in x.atoms))
                found -= {i.size for i in x.bound if uses[i] != 2}
            for m in p.terms if free else ():
                uses = Counter(i for x in m for _, at in getattr(x, "atoms", ()) for i in at)
                found -= {i.size for i in free if uses[i] != 1}
    return found
