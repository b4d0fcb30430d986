"""Which monomials a relaxation keeps, and what that will cost, before anything is built."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from sosproof.algebra import Hypothesis, Polynomial, Sign
from sosproof.algebra.division import BOOLEAN, square_rule, square_rules
from sosproof.algebra.polynomial import powers
from sosproof.compiler.cliques import Clique, Cover
from sosproof.compiler.monomials import Shape
from sosproof.compiler.scaling import two_valued
from sosproof.errors import TooLarge

MAX_SIDE = 1_500
MAX_MULTIPLES = 50_000
MAX_BYTES = 4 * 10**9

ONE = Polynomial.of(1)


@dataclass(frozen=True)
class Size:
    """Upper bounds, taken before equations and pruning shrink the program."""

    degree: int
    variables: int
    sides: tuple[int, ...]
    moments: int
    multiples: int  # of the equations, other than booleanity
    nonzeros: int

    @property
    def bytes(self) -> int:
        """A rough estimate of the memory for compiling and solving."""
        return (self.nonzeros + self.moments) * (200 + 16 * self.degree)

    def require_room(self) -> None:
        if max(self.sides) > MAX_SIDE:
            cause = f"a block is past the limit of side {MAX_SIDE:,}"
        elif self.multiples > MAX_MULTIPLES:
            cause = f"the equations are past the limit of {MAX_MULTIPLES:,} multiples"
        elif self.bytes > MAX_BYTES:
            cause = f"that is past the limit of {MAX_BYTES / 1e9:g} GB"
        else:
            return
        raise TooLarge(
            f"the relaxation is too large: {self}; {cause}. Lower the degree, use fewer "
            "variables or samples, or drop constraints of high degree"
        )

    def __str__(self) -> str:
        groups = sorted(Counter(self.sides).items(), reverse=True)
        blocks = ", ".join(f"{n:,} of side {_count(side)}" for side, n in groups)
        return (
            f"degree {self.degree} in {self.variables:,} variables has {_count(self.moments)} "
            f"moments and blocks: {blocks} (about {_count(self.bytes // 10**6 + 1)} MB)"
        )


class Scope(NamedTuple):
    """Some monomials: sorted variables, and the bounds on their powers."""

    names: tuple[str, ...]
    shape: Shape


@dataclass(frozen=True)
class Layout:
    """All monomials up to `degree`, with no variable above its cap in a square or a multiplier.

    With `cliques`, a monomial's variables must lie in one of them. `limits` bound its degree in
    disjoint groups of variables.
    """

    degree: int
    caps: Mapping[str, int]
    least: int = 0  # the lowest degree in a square
    cliques: tuple[Clique, ...] = ()
    limits: tuple[tuple[Clique, int], ...] = ()

    @staticmethod
    def dense(degree: int, names: Iterable[str], relations: Sequence[Hypothesis]) -> Layout:
        return Layout(
            degree, dict.fromkeys(names, degree) | dict.fromkeys(two_valued(relations), 1)
        )

    @staticmethod
    def newton(degree: int, p: Polynomial, constant: bool) -> Layout:
        """With no hypotheses, squares lie in half the Newton polytope; this is a box around it."""
        caps: Counter[str] = Counter()
        for x, exponent in {power for m in p.terms for power in powers(m)}:
            caps[x] = max(caps[x], exponent // 2)
        least = 0 if constant else min(map(len, p.terms), default=0)
        return Layout(min(degree, p.degree), caps, (least + 1) // 2)

    def over(self, cliques: Iterable[Iterable[str]]) -> Layout:
        """The sparse layout on these cliques. A variable in none of them gets its own."""
        known = [frozenset(x for x in clique if x in self.caps) for clique in cliques]
        return replace(self, cliques=tuple(Cover([*known, *zip(self.caps)]).cliques))

    @cached_property
    def cover(self) -> Cover:
        return Cover(self.cliques)

    def spans(self, relation: Hypothesis) -> bool:
        """Whether a relation is in no single clique."""
        return bool(self.cliques) and not self.cover.holds(relation.variables)

    def scopes(self, relation: Hypothesis | None = None) -> list[Scope]:
        """What multiplies an equation, or the bases of the squares that multiply an inequality.

        They are all that keeps the product among the layout's monomials. There are none if the
        relation itself does not fit. With no relation, these are the moment matrices.
        """
        # Hashing a relation costs as much as this. Keeping it alive keeps its id its own.
        if id(relation) not in self._found:
            self._found[id(relation)] = relation, self._find(relation)
        return self._found[id(relation)][1]

    def fits(self, relation: Hypothesis) -> bool:
        if square_rule(relation):  # it takes no multipliers, and may be in every clique
            return min(self._rooms(relation)) >= 0
        return bool(self.scopes(relation))

    def size(self, relations: Sequence[Hypothesis]) -> Size:
        count = cache(Shape.count)
        booleans = {x for x, rule in square_rules(relations).items() if rule == BOOLEAN}
        sides: list[int] = []
        nonzeros = multiples = 0
        for relation in (None, *(r for r in relations if not square_rule(r))):
            rows = relation.rows if relation is not None else ((ONE,),)
            terms = sum(len(p.terms) for row in rows for p in row)
            for scope in self.scopes(relation):
                n = count(scope.shape)
                if relation is None and self.least:
                    n -= count(replace(scope.shape, degree=min(self.least - 1, scope.shape.degree)))
                if relation is not None and relation.sign is Sign.ZERO:
                    multiples += n
                    nonzeros += n * terms
                else:
                    parts = 2 ** len(self.switches(scope, booleans))
                    sides += [n // parts * len(rows)] * parts
                    nonzeros += n * n * terms // (2 * parts)
        moments = self._moments(count, bool(relations))
        return Size(self.degree, len(self.caps), tuple(sides), moments, multiples, nonzeros)

    def switches(self, scope: Scope, booleans: Container[str]) -> list[str]:
        """Booleans w such that the basis is z and w·z. It splits into w·z and (1 − w)·z."""
        if not self.cliques or self.least or not any(x in booleans for x in scope.names):
            return []
        return [x for k, x in enumerate(scope.names) if x in booleans and _is_free(scope.shape, k)]

    def _moments(self, count: Callable[[Shape], int], given: bool) -> int:
        def within(clique: Clique) -> int:
            shape = self._scope(clique, self.degree, *(limit for _, limit in self.limits)).shape
            if given:
                return count(shape)
            side = count(self._scope(clique, self.degree // 2, *shape.rooms).shape)
            doubled = replace(shape, caps=tuple(2 * c for c in shape.caps))
            return min(side * (side + 1) // 2, count(doubled))

        cliques = self.cliques or self._everything
        return sum(map(within, cliques)) - sum(within(a & b) for a, b in pairwise(cliques))

    def _rooms(self, relation: Hypothesis | None) -> list[int]:
        """What a relation leaves of the degree, and of each group's."""
        entries = relation.entries if relation is not None else (ONE,)
        return [
            self.degree - max(p.degree for p in entries),
            *(limit - max(degree_in(p, group) for p in entries) for group, limit in self.limits),
        ]

    def _find(self, relation: Hypothesis | None) -> list[Scope]:
        if min(rooms := self._rooms(relation)) < 0:
            return []
        if relation is None or relation.sign is not Sign.ZERO:
            rooms = [room // 2 for room in rooms]
        if not self.cliques:
            return [self._scope(self._everything[0], *rooms)]
        cliques = self.cliques if relation is None else self.cover.partners(relation)
        scopes = [self._scope(clique, *rooms) for clique in cliques]
        return _distinct(scopes) if len(scopes) > 1 and not all(rooms) else scopes

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (self.degree, self.caps, self.least, self.cliques, self.limits)

    @cached_property
    def _found(self) -> dict[int, tuple[Hypothesis | None, list[Scope]]]:
        return {}

    @cached_property
    def _everything(self) -> tuple[Clique, ...]:
        return (frozenset(self.caps),)

    @cached_property
    def _scopes(self) -> dict[tuple[object, ...], Scope]:
        return {}

    def _scope(self, clique: Clique, degree: int, *rooms: int) -> Scope:
        if (key := (clique, degree, rooms)) not in self._scopes:
            groups = dict.fromkeys(sorted(clique) if degree else (), len(rooms))
            for k, (group, _) in enumerate(self.limits):
                for x in [x for x in groups if x in group]:
                    if rooms[k]:
                        groups[x] = k
                    else:
                        del groups[x]
            caps = tuple(map(self.caps.__getitem__, groups))
            self._scopes[key] = Scope(
                tuple(groups), Shape(degree, caps, tuple(groups.values()), rooms)
            )
        return self._scopes[key]


def degree_in(p: Polynomial, group: Clique) -> int:
    return max((sum(map(group.__contains__, m)) for m in p.terms), default=0)


def _distinct(scopes: list[Scope]) -> list[Scope]:
    """Cliques may differ only in variables that have no room."""
    by_names = {frozenset(scope.names): scope for scope in scopes}
    return [by_names[names] for names in Cover(by_names).cliques]


@lru_cache(maxsize=1024)
def _is_free(shape: Shape, k: int) -> bool:
    """Whether every monomial without variable k may also be multiplied by it."""
    without = replace(shape, caps=(*shape.caps[:k], 0, *shape.caps[k + 1 :]))
    return shape.count() == 2 * without.count()


def _count(n: int) -> str:
    return f"{n:,}" if n < 10**12 else f"10^{int((n.bit_length() - 1) * 0.30103)}"
