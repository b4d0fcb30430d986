"""From indexed polynomials to ordinary ones, at given sizes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, reduce
from itertools import product

from flint import fmpq

from sosproof.core.algebra import terms
from sosproof.core.algebra.budget import TERM, spend
from sosproof.core.algebra.polynomial import Polynomial, Variable
from sosproof.core.algebra.relation import (
    Hypothesis,
    MatrixInequality,
    Relation,
    matrix_axes,
    names_of,
)
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import Component, Index, fresh
from sosproof.core.algebra.sums.operations import Table
from sosproof.core.algebra.terms import ONE, Monomial, Terms

Place = Mapping[Index, int]  # values count from 0


def entry_name(symbol: str, at: tuple[int, ...]) -> str:
    return Variable(symbol, tuple(map(str, at))).name if at else symbol


def free_indices(relation: Hypothesis) -> frozenset[Index]:
    return relation.polynomial.free_indices if isinstance(relation, Relation) else frozenset()


def signature_of(relations: Iterable[Hypothesis]) -> dict[str, tuple[str, ...] | None]:
    """As `operations.signature`."""
    return operations.signature(set().union(*map(names_of, relations)))


class Unrolling:
    """At given sizes, where `entry` gives the value of a variable, or of a symbol at some place."""

    def __init__(
        self, sizes: Mapping[str, int], entry: Callable[[str, tuple[int, ...]], Terms]
    ) -> None:
        self.sizes, self.entry = sizes, entry
        self.factor, self.summand = cache(self._factor), cache(self._summand)
        self.powers = cache(_powers)

    def places(self, indices: Iterable[Index]) -> Iterator[dict[Index, int]]:
        order = sorted(indices)
        for values in product(*(range(self.sizes[i.size]) for i in order)):
            spend(TERM)
            yield dict(zip(order, values, strict=True))

    def polynomial(self, p: Polynomial, place: Place) -> Polynomial:
        return Polynomial(self.of(p.terms, place))

    def relation(self, relation: Hypothesis, place: Place) -> Hypothesis:
        if isinstance(relation, Relation):
            return Relation(self.polynomial(relation.polynomial, place), relation.sign)
        if not relation.size:
            return MatrixInequality(
                tuple(tuple(self.polynomial(p, {}) for p in row) for row in relation.rows)
            )
        (row, column), side = matrix_axes(relation.size), range(self.sizes[relation.size])
        (entry,) = relation.entries
        return MatrixInequality(
            tuple(tuple(self.polynomial(entry, {row: a, column: b}) for b in side) for a in side)
        )

    def instances(self, relation: Hypothesis) -> Iterator[Hypothesis]:
        """One for each value of its free indices."""
        return (self.relation(relation, place) for place in self.places(free_indices(relation)))

    def of(self, table: Terms, place: Place) -> Table:
        spend(TERM * (8 + 2 * sum(map(len, table))))
        result: Table = {}
        value = place.__getitem__
        for m, c in table.items():
            factors = [self.factor(x, tuple(map(value, free)), k) for x, free, k in self.powers(m)]
            start: Terms = {(): c}
            terms.include(result, reduce(terms.multiply, sorted(factors, key=len), start).items())
        return {m: c for m, c in result.items() if c}

    def _factor(self, x: str, at: tuple[int, ...], exponent: int) -> Terms:
        if exponent > 1:
            return terms.power(self.factor(x, at, 1), exponent)
        if not isinstance(x, Component):
            return self.entry(x, ())
        if x.size:
            return {(): fmpq(self.sizes[x.size]) ** x.power}
        place = dict(zip(sorted(x.free), at, strict=True))
        if x.bound:
            i, m = self.summand(x)
            return terms.add({}, *(self.of({m: ONE}, place | own) for own in self.places([i])))
        ((symbol, indices),) = x.atoms
        if x.is_delta:
            return {(): ONE} if len(set(at)) == 1 else {}
        return self.entry(symbol, tuple(place[i] for i in indices))

    def _summand(self, x: Component) -> tuple[Index, Monomial]:
        i = fresh(x.bound[0].size)
        return i, operations.summand(x, 0, i)


def _powers(m: Monomial) -> list[tuple[str, list[Index], int]]:
    """Each factor, with its free indices and its exponent."""
    return [(x, sorted(getattr(x, "free", ())), k) for x, k in terms.powers(m)]
