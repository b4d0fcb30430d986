"""Which monomials a relaxation keeps, and what that will cost, before anything is built."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from math import comb
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sosproof._arrays import Integers
from sosproof.core.algebra import Hypothesis, Monomial, Sign
from sosproof.core.algebra.division import BOOLEAN, square_rule, square_rules
from sosproof.core.algebra.ideals import MonomialIdeal
from sosproof.core.algebra.printing import counted
from sosproof.errors import TooLarge
from sosproof.exact.permutations import Permutation
from sosproof.exact.terms import ONE
from sosproof.moments.cliques import Clique, Cover, Support, degree_in
from sosproof.sos.group import Group
from sosproof.sos.monomials import DegreeBounds, MonomialIndex, degrees, distinct
from sosproof.sos.scaling import two_valued

MAX_SIDE = 2_000
MAX_MULTIPLES = 50_000
MAX_BYTES = 4 * 10**9

MANY_ROWS = 1_000
MAX_LISTED = 2_000_000  # monomials, before the gradings have sorted them

# Gives each monomial that is to multiply a relation (or none) a class. Only monomials of one class
# meet in a square, and those of a negative class are left out.
Grading = Callable[[Integers, MonomialIndex, Hypothesis | None], Integers]


@dataclass(frozen=True)
class Size:
    """Taken before compiling, which may shrink the program further."""

    degree: int
    variables: int
    sides: tuple[int, ...]
    moments: int
    multiples: int  # of the equations, other than booleanity and single monomials
    nonzeros: int
    copies: float = 1  # how many basis monomials a symmetry makes alike, on average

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
            f"degree {self.degree} in {counted(self.variables, 'variable')} has "
            f"{_count(self.moments)} moments and blocks: {blocks} "
            f"(about {_count(self.bytes // 10**6 + 1)} MB)"
        )


class CliqueBasis(NamedTuple):
    """Some monomials: sorted variables, and the bounds on their powers."""

    names: tuple[str, ...]
    bounds: DegreeBounds


@dataclass(frozen=True)
class MonomialBasis:
    """All monomials up to `degree`, with no variable above its cap in a square or a multiplier.

    With `cliques`, a monomial's variables must lie in one of them. `limits` bound its degree in
    disjoint groups of variables.
    """

    degree: int
    caps: Mapping[str, int]
    cliques: tuple[Clique, ...] = ()
    limits: tuple[tuple[Clique, int], ...] = ()
    term_rounds: int = 0  # ask for term sparsity, which each further round relaxes
    bordered: bool = False  # leave equations that span cliques to the solver, and so do not round
    norm: Callable[[Monomial], float] | None = None  # what each monomial is to be multiplied by
    symmetry: bool | tuple[Permutation, ...] = False  # whether to look for a group, or generators
    # Reductions fill these in.
    blocks: tuple[tuple[Monomial, ...], ...] = ()  # if listed, the only bases of squares
    least: int = 0  # the lowest degree in a square
    gradings: tuple[Grading, ...] = ()
    ideal: MonomialIdeal = field(default_factory=MonomialIdeal)
    group: Group | None = None
    copies: float = 1

    @staticmethod
    def dense(degree: int, names: Iterable[str], relations: Sequence[Hypothesis]) -> MonomialBasis:
        caps = dict.fromkeys(names, degree) | dict.fromkeys(two_valued(relations), 1)
        return MonomialBasis(degree, caps)

    def graded(self, grading: Grading) -> MonomialBasis:
        return replace(self, gradings=(*self.gradings, grading))

    def over(self, cliques: Iterable[Iterable[str]]) -> MonomialBasis:
        """The sparse basis on these cliques. A variable in none of them gets its own."""
        known = [frozenset(x for x in clique if x in self.caps) for clique in cliques]
        return replace(self, cliques=tuple(Cover([*known, *zip(self.caps)]).cliques))

    @cached_property
    def cover(self) -> Cover:
        return Cover(self.cliques)

    @cached_property
    def index(self) -> MonomialIndex:
        return MonomialIndex(self.caps, {})

    @property
    def support(self) -> Support:
        return Support(self.degree, self.cliques or self._everything, self.limits)

    def rewrites_by(self, relation: Hypothesis) -> bool:
        """Whether it is an equation that is applied to monomials, and so takes no multipliers."""
        terms = relation.rows[0][0].terms
        if relation.sign is Sign.ZERO and len(terms) == 1:
            return min(terms) in self.ideal.generators
        return bool(square_rule(relation))

    def spans(self, relation: Hypothesis) -> bool:
        """Whether a relation is in no single clique."""
        return bool(self.cliques) and not self.cover.holds(relation.variables)

    def scopes(self, relation: Hypothesis | None = None) -> list[CliqueBasis]:
        """What multiplies an equation, or the bases of the squares that multiply an inequality.

        They are all that keeps the product among the basis's monomials. There are none if the
        relation itself does not fit. With no relation, these are the moment matrices.
        """
        # Hashing a relation costs as much as this. Keeping it alive keeps its id its own.
        if id(relation) not in self._found:
            self._found[id(relation)] = relation, self._find(relation)
        return self._found[id(relation)][1]

    def fits(self, relation: Hypothesis) -> bool:
        if square_rule(relation):  # it takes no multipliers, and may be in every clique
            return min(self._degree_left(relation)) >= 0
        return bool(self.scopes(relation))

    def listed(
        self, scope: CliqueBasis, relation: Hypothesis | None, without: Sequence[str] = ()
    ) -> Iterator[Integers]:
        """The monomials of a scope as rows of the `index`, one class at a time."""
        bounds = scope.bounds
        if without:
            caps = (0 if x in without else c for x, c in zip(scope.names, bounds.caps, strict=True))
            bounds = replace(bounds, caps=tuple(caps))
        letters = np.array([0, *map(self.index.number.__getitem__, scope.names)], dtype=np.int32)
        rows = letters[self._rows(bounds)]
        if relation is None and self.least:
            rows = rows[degrees(rows) >= self.least]
        return self.classes(rows, relation)

    def classes(self, rows: Integers, relation: Hypothesis | None) -> Iterator[Integers]:
        if not self.gradings:
            return iter([rows])
        labels = np.array([grading(rows, self.index, relation) for grading in self.gradings])
        kept = np.flatnonzero((labels >= 0).all(axis=0))
        if len(kept) > MANY_ROWS:
            own = distinct(
                np.array([np.unique(x, return_inverse=True)[1] for x in labels]).T[kept]
            )[1]
            parts = np.split(kept[np.argsort(own, kind="stable")], np.cumsum(np.bincount(own))[:-1])
            return (rows[members] for members in sorted(parts, key=itemgetter(0)))
        classes = defaultdict(list)
        for k, label in zip(kept.tolist(), labels.T[kept].tolist(), strict=True):
            classes[*label].append(k)
        return (rows[members] for members in classes.values())

    def size(self, relations: Sequence[Hypothesis]) -> Size:
        if self.blocks:
            return self._listed_size()
        count = cache(DegreeBounds.count)
        booleans = {x for x, rule in square_rules(relations).items() if rule == BOOLEAN}
        sides: list[int] = []
        graded: dict[object, list[int]] = {}
        nonzeros = multiples = entries = whole = 0
        for relation in (None, *(r for r in relations if not self.rewrites_by(r))):
            rows = relation.rows if relation is not None else ((ONE,),)
            terms = sum(len(p.terms) for row in rows for p in row)
            is_equation = relation is not None and relation.sign is Sign.ZERO
            for scope in self.scopes(relation):
                split = [] if is_equation else self.split_booleans(scope, booleans)
                cases, n = 2 ** len(split), count(scope.bounds)
                if self.gradings and n <= MAX_LISTED:
                    # Relations that are alike have much the same classes, which are slow to list.
                    kind = id(scope), is_equation, relation is not None and 1 + relation.degree
                    if n < MANY_ROWS or kind not in graded:
                        graded[kind] = list(map(len, self.listed(scope, relation, split))) * cases
                    parts = graded[kind]
                elif relation is None and self.least:
                    low = replace(scope.bounds, degree=min(self.least - 1, scope.bounds.degree))
                    parts = [n - count(low)]
                else:
                    parts = [n // cases] * cases
                if is_equation:
                    multiples += sum(parts)
                    nonzeros += sum(parts) * terms
                    continue
                sides += [part * len(rows) for part in parts]
                nonzeros += (squares := sum(part * part for part in parts)) * terms // 2
                if relation is None:
                    entries, whole = entries + squares, whole + n * n // cases
        moments = self._moments(count, bool(relations))
        if self.gradings:  # they leave about the same share of the moments as of the entries
            moments = 1 + moments * entries // max(whole, 1)
        counts = moments, multiples, nonzeros, self.copies
        return Size(self.degree, len(self.caps), tuple(sides) or (0,), *counts)

    def split_booleans(self, scope: CliqueBasis, booleans: Container[str]) -> list[str]:
        """Booleans w such that the basis is z and w·z. It splits into w·z and (1 − w)·z."""
        if not self.cliques or self.least or not any(x in booleans for x in scope.names):
            return []
        return [x for k, x in enumerate(scope.names) if x in booleans and _is_free(scope.bounds, k)]

    def _listed_size(self) -> Size:
        sides = tuple(map(len, self.blocks))
        entries = sum(comb(side + 1, 2) for side in sides)
        shared = sum(comb(len(set(a).intersection(b)) + 1, 2) for a, b in pairwise(self.blocks))
        return Size(self.degree, len(self.caps), sides, entries - shared, 0, entries)

    def _moments(self, count: Callable[[DegreeBounds], int], given: bool) -> int:
        @cache  # most cliques are alike
        def within(caps: tuple[int, ...], groups: tuple[int, ...]) -> int:
            rooms = tuple(limit for _, limit in self.limits)
            if given:
                return count(DegreeBounds(self.degree, caps, groups, rooms))
            side = count(DegreeBounds(self.degree // 2, caps, groups, rooms))
            doubled = DegreeBounds(self.degree, tuple(2 * c for c in caps), groups, rooms)
            return min(side * (side + 1) // 2, count(doubled))

        def of(clique: Clique) -> int:
            names = sorted(clique)
            groups = (group.get(x, len(self.limits)) for x in names)
            return within(tuple(map(self.caps.__getitem__, names)), tuple(groups))

        group = {x: k for k, (members, _) in enumerate(self.limits) for x in members}
        cliques = self.cliques or self._everything
        return sum(map(of, cliques)) - sum(of(a & b) for a, b in pairwise(cliques))

    def _degree_left(self, relation: Hypothesis | None) -> list[int]:
        """What a relation leaves of the degree, and of each group's."""
        entries = relation.entries if relation is not None else (ONE,)
        return [
            self.degree - max(p.degree for p in entries),
            *(limit - max(degree_in(p, group) for p in entries) for group, limit in self.limits),
        ]

    def _find(self, relation: Hypothesis | None) -> list[CliqueBasis]:
        if min(rooms := self._degree_left(relation)) < 0:
            return []
        if relation is None or relation.sign is not Sign.ZERO:
            rooms = [room // 2 for room in rooms]
        if not self.cliques:
            return [self._scope(self._everything[0], *rooms)]
        cliques = self.cliques if relation is None else self.cover.partners(relation)
        scopes = [self._scope(clique, *rooms) for clique in cliques]
        return _distinct(scopes) if len(scopes) > 1 and not all(rooms) else scopes

    def __reduce__(self) -> tuple[Any, ...]:
        return MonomialBasis, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def _rows(self) -> Callable[[DegreeBounds], Integers]:
        return cache(DegreeBounds.rows)

    @cached_property
    def _found(self) -> dict[int, tuple[Hypothesis | None, list[CliqueBasis]]]:
        return {}

    @cached_property
    def _everything(self) -> tuple[Clique, ...]:
        return (frozenset(self.caps),)

    @cached_property
    def _scopes(self) -> dict[tuple[object, ...], CliqueBasis]:
        return {}

    def _scope(self, clique: Clique, degree: int, *rooms: int) -> CliqueBasis:
        if (key := (clique, degree, rooms)) not in self._scopes:
            groups = dict.fromkeys(sorted(clique) if degree else (), len(rooms))
            for k, (group, _) in enumerate(self.limits):
                for x in [x for x in groups if x in group]:
                    if rooms[k]:
                        groups[x] = k
                    else:
                        del groups[x]
            caps = tuple(map(self.caps.__getitem__, groups))
            self._scopes[key] = CliqueBasis(
                tuple(groups), DegreeBounds(degree, caps, tuple(groups.values()), rooms)
            )
        return self._scopes[key]


def _distinct(scopes: list[CliqueBasis]) -> list[CliqueBasis]:
    """Cliques may differ only in variables that have no room."""
    by_names = {frozenset(scope.names): scope for scope in scopes}
    return [by_names[names] for names in Cover(by_names).cliques]


@lru_cache(maxsize=1024)
def _is_free(bounds: DegreeBounds, k: int) -> bool:
    """Whether every monomial without variable k may also be multiplied by it."""
    without = replace(bounds, caps=(*bounds.caps[:k], 0, *bounds.caps[k + 1 :]))
    return bounds.count() == 2 * without.count()


def _count(n: int) -> str:
    return f"{n:,}" if n < 10**12 else f"10^{int((n.bit_length() - 1) * 0.30103)}"
