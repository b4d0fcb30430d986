"""Moments that are computed when they are asked for.

A distribution on a hundred variables has too many to list, and most of those of a conditioned
pseudoexpectation are never read. Each kind raises `KeyError` for a monomial that it does not hold.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations_with_replacement, pairwise
from math import prod
from typing import Any

from flint import fmpq

from sosproof.core.algebra import Monomial, Polynomial, product, variable
from sosproof.core.algebra.division import Rules, divide
from sosproof.moments.cliques import Support

Number = Any  # a float, or an exact `fmpq`
Moments = Mapping[Monomial, Number]


def expect(moments: Moments, rules: Rules, p: Polynomial, shift: Monomial = ()) -> Number:
    """Ẽ[p·shift], which is exact if the moments are."""
    terms = {tuple(sorted(m + shift)): c for m, c in p.terms.items()} if shift else p.terms
    if any(has_square(m, rules) for m in terms):
        terms = divide(Polynomial(terms), rules)[0].terms
    if isinstance(moments, Rescaled) and moments.is_far:
        return moments.expect(Polynomial(terms))
    if isinstance(moments[()], fmpq):
        return sum((c * moments[m] for m, c in terms.items()), fmpq())
    return sum((float(c) * moments[m] for m, c in terms.items()), 0.0)


def has_square(monomial: Monomial, rules: Rules) -> bool:
    return any(x == y and x in rules for x, y in pairwise(monomial))


def monomials(names: Sequence[str], degree: int, rules: Rules) -> Iterator[Monomial]:
    """In graded order, with no square of a variable in `rules`."""
    for k in range(degree + 1):
        every = combinations_with_replacement(sorted(names), k)
        yield from (m for m in every if not has_square(m, rules))


class Lazy(Moments):
    degree: int

    @abstractmethod
    def compute(self, monomial: Monomial) -> Number: ...

    @abstractmethod
    def candidates(self) -> Iterator[Monomial]:
        """All the monomials that are held, and perhaps others."""

    @abstractmethod
    def variables(self) -> Collection[str]: ...

    @cached_property
    def known(self) -> dict[Monomial, Number]:
        return {}

    def __getitem__(self, monomial: Monomial) -> Number:
        if monomial not in self.known:
            try:
                if len(monomial) > self.degree:
                    raise KeyError
                self.known[monomial] = self.compute(monomial)
            except KeyError:
                raise KeyError(monomial) from None
        return self.known[monomial]

    def __iter__(self) -> Iterator[Monomial]:
        return filter(self.__contains__, self.candidates())

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(eq=False)
class Atoms(Lazy):
    """Those of a true distribution, from each variable's value at each point."""

    columns: Mapping[str, Sequence[Number]]
    weights: Sequence[Number]
    degree: int
    rules: Rules

    def compute(self, monomial: Monomial) -> Number:
        points = zip(self.weights, *map(self.columns.__getitem__, monomial), strict=True)
        return sum(map(prod, points))

    def candidates(self) -> Iterator[Monomial]:
        return monomials(list(self.columns), self.degree, self.rules)

    def variables(self) -> Collection[str]:
        return self.columns.keys()


@dataclass(eq=False)
class Reweighted(Lazy):
    """Ẽ[· weight] / mass."""

    base: Moments
    rules: Rules
    weight: Polynomial
    mass: Number
    degree: int

    def compute(self, monomial: Monomial) -> Number:
        return expect(self.base, self.rules, self.weight, monomial) / self.mass

    def candidates(self) -> Iterator[Monomial]:
        return _candidates(self.base, self.degree)

    def variables(self) -> Collection[str]:
        return variables_in(self.base)


@dataclass(eq=False)
class Mixed(Lazy):
    """The weights are exact just when all the parts are."""

    parts: Sequence[tuple[Moments, Rules]]
    weights: Sequence[Number]
    degree: int
    rules: Rules

    def compute(self, monomial: Monomial) -> Number:
        kind, p = type(self.weights[0]), Polynomial({monomial: fmpq(1)})
        values = (kind(expect(moments, rules, p)) for moments, rules in self.parts)
        return sum(weight * value for weight, value in zip(self.weights, values, strict=True))

    def candidates(self) -> Iterator[Monomial]:
        alike = [moments for moments, rules in self.parts if rules == self.rules]
        if not alike:
            return monomials(list(self.variables()), self.degree, self.rules)
        return _candidates(min(alike, key=lambda part: isinstance(part, Lazy)), self.degree)

    def variables(self) -> Collection[str]:
        return set.intersection(*(set(variables_in(moments)) for moments, _ in self.parts))


@dataclass(eq=False)
class Image(Lazy):
    """Those of some variables that stand for polynomials. No others are held."""

    base: Moments
    rules: Rules
    meaning: Mapping[str, Polynomial]
    degree: int

    def compute(self, monomial: Monomial) -> Number:
        return expect(self.base, self.rules, product(map(self.meaning.__getitem__, monomial)))

    def candidates(self) -> Iterator[Monomial]:
        # A variable that stands for itself keeps its place in the monomials that are held.
        same = {x for x, p in self.meaning.items() if p.terms == {(x,): 1}}
        others, rooms = [x for x in self.meaning if x not in same], dict[Monomial, int]()
        if isinstance(self.base, Atoms):
            yield from monomials(
                list(self.meaning),
                self.degree,
                {x: self.rules[x] for x in same & self.rules.keys()},
            )
            return
        for m in _candidates(self.base, self.degree):
            kept = tuple(filter(same.__contains__, m))
            rooms[kept] = max(rooms.get(kept, 0), len(m) - len(kept))
        for kept, room in rooms.items():
            yield from (tuple(sorted(kept + m)) for m in monomials(others, room, {}))

    def variables(self) -> Collection[str]:
        return self.meaning.keys()


@dataclass(eq=False)
class Padded(Lazy):
    """A solver's moments, and those that it never saw because they must vanish."""

    base: Moments
    vanishes: Callable[[Monomial], object]
    support: Support
    rules: Rules
    degree: int

    def compute(self, monomial: Monomial) -> Number:
        is_listed = isinstance(self.base, dict) and monomial in self.base
        if not is_listed and monomial in self.support and self.vanishes(monomial):
            return self.base[()] * 0
        return self.base[monomial]

    def candidates(self) -> Iterator[Monomial]:
        listed = (monomials(list(c), self.degree, self.rules) for c in self.support.cliques)
        return iter(dict.fromkeys(chain(*listed))) if self.support.cliques[1:] else next(listed)

    def variables(self) -> Collection[str]:
        return frozenset().union(*self.support.cliques)


@dataclass(eq=False)
class Listed(Lazy):
    """Those of a certificate, which leaves out the zeros."""

    nonzero: Moments
    names: frozenset[str]
    rules: Rules
    degree: int

    def compute(self, monomial: Monomial) -> Number:
        if has_square(monomial, self.rules) or not self.names.issuperset(monomial):
            raise KeyError
        return self.nonzero.get(monomial, fmpq())

    def candidates(self) -> Iterator[Monomial]:
        return monomials(list(self.names), self.degree, self.rules)

    def variables(self) -> Collection[str]:
        return self.names


@dataclass(eq=False)
class Rescaled(Lazy):
    """Those of x = centre + scale·u, from those of u."""

    base: Moments
    centre: Mapping[str, fmpq]
    scale: Mapping[str, fmpq]
    degree: int

    def compute(self, monomial: Monomial) -> Number:
        if self.centre.keys().isdisjoint(monomial):
            return self.base[monomial] * prod(float(self.scale.get(x, 1)) for x in monomial)
        return self.expect(Polynomial.monomial(monomial))

    @cached_property
    def is_far(self) -> bool:
        """Whether the moments of x are so alike that sums of them would lose their digits."""
        return any(abs(c) > 8 * self.scale.get(x, 1) for x, c in self.centre.items())

    def expect(self, p: Polynomial) -> Number:
        axes = {x: variable(x) * self.scale.get(x, 1) + self.centre.get(x, 0) for x in p.variables}
        return expect(self.base, {}, p.substitute(axes))

    def candidates(self) -> Iterator[Monomial]:
        return _candidates(self.base, self.degree)

    def variables(self) -> Collection[str]:
        return variables_in(self.base)


def variables_in(moments: Moments) -> Collection[str]:
    return moments.variables() if isinstance(moments, Lazy) else set(chain.from_iterable(moments))


def _candidates(moments: Moments, degree: int) -> Iterator[Monomial]:
    if isinstance(moments, Atoms):
        return monomials(list(moments.columns), degree, moments.rules)
    listed = moments.candidates() if isinstance(moments, Lazy) else moments
    return (m for m in listed if len(m) <= degree)
