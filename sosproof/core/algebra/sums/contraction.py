"""The exact value of an indexed polynomial at some constants, without expanding any row."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import product
from operator import mul

from flint import fmpq

from sosproof.core.algebra.budget import TERM, spend
from sosproof.core.algebra.polynomial import Polynomial
from sosproof.core.algebra.relation import Relation, Sign
from sosproof.core.algebra.sums import arrays, components, operations
from sosproof.core.algebra.sums.arrays import Array
from sosproof.core.algebra.sums.components import DELTA, Component, Index
from sosproof.core.algebra.sums.constants import (
    Constant,
    Table,
    general_entry,
    require_one_value,
    sizes_in,
)
from sosproof.core.algebra.sums.tensors import symbols_in
from sosproof.core.algebra.sums.unrolling import Unrolling, entry_name
from sosproof.core.algebra.terms import ONE, Terms
from sosproof.errors import InputError, TooLarge


class Contraction:
    """A symbol that is no constant becomes variables, such as v[0], v[1], ..."""

    def __init__(self, constants: Iterable[Constant] = ()) -> None:
        self.constants: dict[str, Constant] = {}
        self.sizes: dict[str, int] = {}
        self._symbols: dict[str, Array] = {}
        self._sums: dict[str, Array] = {}
        for constant in constants:
            self.include(constant)

    def include(self, constant: Constant) -> None:
        """Its symbol must not have been used yet."""
        require_one_value(constant, self.constants, self.sizes)
        self.constants[constant.symbol] = constant

    def holds(self, relation: Relation) -> bool:
        """At every value of its free indices. It must have no variable."""
        p = relation.polynomial
        is_closed = all(isinstance(x, Component) for x in p.variables)
        if not (is_closed and symbols_in(p) <= self.constants.keys()):
            raise InputError("a relation with a variable cannot just be computed")
        found = self.array(p, sorted(p.free_indices))
        if relation.sign is Sign.ZERO:
            return not found.values.any()
        return bool(found.values.min() >= (relation.sign is Sign.POSITIVE))

    def relation(self, relation: Relation) -> Relation:
        """The ordinary one."""
        if relation.polynomial.free_indices:
            raise InputError("a relation with a free index stands for many ordinary ones")
        return Relation(Polynomial(self.array(relation.polynomial, ()).terms()), relation.sign)

    def unrolling(self) -> Unrolling:
        """It writes sums out term by term, as suits a relation with a variable for each row."""

        @cache
        def whole(symbol: str) -> Array:
            ((_, at),) = general_entry(self.constants[symbol]).atoms
            return self._symbol(symbol, at)

        def entry(symbol: str, at: tuple[int, ...]) -> Terms:
            if symbol not in self.constants:
                return {(entry_name(symbol, at),): ONE}
            return replace(found := whole(symbol), indices=(), values=found.values[at]).terms()

        return Unrolling(self.sizes, entry)

    def array(self, p: Polynomial, indices: Sequence[Index]) -> Array:
        if odd := sizes_in(p.variables).difference(self.sizes):
            raise InputError(f"no constant fixes the size {min(odd)}")
        try:
            terms = [self._product(list(map(self._factor, m)), c) for m, c in p.terms.items()]
        except RecursionError:
            raise TooLarge("a sum or a definition is nested too deeply to compute") from None
        sizes = {i: self.sizes[i.size] for i in indices}
        return arrays.added(terms or [Array.number(fmpq())], sizes)

    def _product(self, factors: list[Array], c: fmpq = ONE) -> Array:
        if c != 1 or not factors:
            factors.append(Array.number(c))
        return reduce(mul, sorted(factors, key=lambda factor: factor.values.size))

    def _factor(self, x: str) -> Array:
        if not isinstance(x, Component):
            return Array.number(ONE, (x,))
        if x.size:
            return Array.number(fmpq(self.sizes[x.size]) ** x.power)
        if not x.bound:
            ((symbol, at),) = x.atoms
            return self._symbol(symbol, at).renamed(at)
        # One sum often recurs under other names for its free indices.
        free = sorted(x.free)
        plain = [Index(f"~{k}", i.size) for k, i in enumerate(free)]
        (same,) = operations.rebuilt((x,), dict(zip(free, plain, strict=True)))
        assert isinstance(same, Component)
        if same not in self._sums:
            self._sums[same] = self._sum(same)
        found = self._sums[same]
        return found.renamed(free[plain.index(i)] for i in found.indices)

    def _sum(self, x: Component) -> Array:
        """The factors under its outermost sum go into two matrices of like width."""
        outer = min(x.bound, key=lambda i: _difficulty(x, i))
        i = components.fresh(outer.size)
        factors = map(self._factor, operations.summand(x, x.bound.index(outer), i))
        halves: tuple[list[Array], list[Array]] = [], []
        widths = [1, 1]
        for factor in sorted(factors, key=lambda factor: -factor.values.size):
            side = int(widths[1] < widths[0] or (bool(halves[0]) and not halves[1]))
            halves[side].append(factor)
            widths[side] *= factor.values.size // self.sizes[i.size]
        left = self._product(halves[0])
        return left.contracted(self._product(halves[1]), i) if halves[1] else left.summed(i)

    def _symbol(self, symbol: str, at: tuple[Index, ...]) -> Array:
        shape = [self.sizes[i.size] for i in at]
        if symbol == DELTA:
            return Array(at, arrays.identity(shape[:1])[..., None], 1)
        if (constant := self.constants.get(symbol)) is None:
            values = arrays.identity(shape)
            names = [entry_name(symbol, place) for place in product(*map(range, shape))]
            return Array(at, values, 1, tuple((name,) for name in names))
        if constant.sizes != tuple(i.size for i in at):
            raise InputError(f"the symbol {symbol} has two lists of sizes")
        if symbol not in self._symbols:
            if isinstance(constant, Table):
                axes = tuple(components.fresh(size) for size in constant.sizes)
                listed = Array.of(axes, shape, constant.entries)
                self._symbols[symbol] = self._product([listed], constant.scale)
            else:
                self._symbols[symbol] = self.array(constant.value, constant.indices)
        return self._symbols[symbol]


def _difficulty(x: Component, outer: Index) -> tuple[int, int]:
    """The most free indices, and then atoms, in a sum that would be left inside this one."""
    spend(TERM * sum(len(at) for _, at in x.atoms))
    pieces = components.pieces(x.atoms, set(x.bound) - {outer})
    inner = [(atoms, own) for atoms, own in pieces if own]
    free = (len({i for _, at in atoms for i in at} - own) for atoms, own in inner)
    return max(free, default=0), max((len(atoms) for atoms, _ in inner), default=0)
