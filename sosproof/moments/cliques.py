"""Sets of variables that may meet in a monomial."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from heapq import heapify, heappop, heappush
from typing import TypeVar

from sosproof.core.algebra import Hypothesis, Monomial, Polynomial

Clique = frozenset[str]
Node = TypeVar("Node", str, int)


class Cover:
    """The maximal ones among some cliques, indexed by variable."""

    def __init__(self, cliques: Iterable[Iterable[str]]) -> None:
        given = list(dict.fromkeys(map(frozenset, cliques)))
        self._holding: dict[str, list[Clique]] = defaultdict(list)
        self.cliques: list[Clique] = []
        for clique in sorted(given, key=len, reverse=True):
            if not self.holds(clique):
                self.cliques.append(clique)
                for x in clique:
                    self._holding[x].append(clique)
        kept = set(self.cliques)
        self.cliques = [clique for clique in given if clique in kept]
        self._shared = {x for x, holding in self._holding.items() if len(holding) == len(kept)}

    def holds(self, names: Clique) -> bool:
        return any(names <= clique for clique in self._candidates(names))

    def around(self, names: Clique) -> list[Clique]:
        return [clique for clique in self._candidates(names) if names <= clique]

    def partners(self, relation: Hypothesis) -> list[Clique]:
        """The largest sets of variables whose monomials keep each term of a relation in a clique.

        For a relation inside some cliques, those cliques. For Σwᵢ = M over the cliques {l, wᵢ},
        only {l}. There are none if a term of the relation is itself in no clique.
        """
        if inside := self.around(relation.variables):
            return inside
        monomials = (m for p in relation.entries for m in p.terms)
        terms = dict.fromkeys(frozenset(m) - self._shared for m in monomials)
        first, *others = sorted(terms, key=lambda term: len(self._candidates(term)))
        found = self.around(first)
        for term in others:
            if not all(self.holds(names | term) for names in found):
                found = Cover(a & b for a in found for b in self.around(term)).cliques
        return found

    def _candidates(self, names: Clique) -> list[Clique]:
        return min((self._holding.get(x, []) for x in names), key=len, default=self.cliques)


@dataclass(frozen=True)
class Support:
    """The monomials up to a degree that lie in one clique, and within a degree in some groups."""

    degree: int
    cliques: tuple[Clique, ...]
    limits: tuple[tuple[Clique, int], ...] = ()

    def __contains__(self, monomial: Monomial) -> bool:
        return (
            len(monomial) <= self.degree
            and self._cover.holds(frozenset(monomial))
            and all(sum(x in group for x in monomial) <= most for group, most in self.limits)
        )

    @cached_property
    def _cover(self) -> Cover:
        return Cover(self.cliques)


def degree_in(p: Polynomial, group: Clique) -> int:
    return max((sum(map(group.__contains__, m)) for m in p.terms), default=0)


def chordal_cliques(groups: Iterable[Iterable[Node]]) -> tuple[frozenset[Node], ...]:
    """The maximal cliques of a chordal graph in which each group of variables is a clique.

    This is the correlative sparsity of Waki, Kim, Kojima and Muramatsu (2006). Variables are
    eliminated by least degree. Unlike NetworkX's routine, this one takes time linear in the number
    of variables when the cliques stay small.
    """
    neighbours: dict[Node, set[Node]] = defaultdict(set)
    for group in set(map(frozenset, groups)):
        for x in group:
            neighbours[x] |= group
    queue = [(len(near), x) for x, near in neighbours.items()]
    heapify(queue)
    cliques = []
    holding: dict[Node, list[set[Node]]] = defaultdict(list)
    while queue:
        degree, x = heappop(queue)
        if degree == len(neighbours.get(x, ())):
            near = neighbours.pop(x)
            if not any(map(near.issubset, holding[x])):
                cliques.append(frozenset(near))
                for y in near:
                    holding[y].append(near)
            if len(near) > len(neighbours):
                break
            for y in near - {x}:
                neighbours[y] |= near
                neighbours[y].remove(x)
                heappush(queue, (len(neighbours[y]), y))
    return tuple(cliques)


def merged_cliques(
    cliques: Iterable[frozenset[Node]], cost: Callable[[int], float]
) -> tuple[frozenset[Node], ...]:
    """Join each clique to an earlier one, if they overlap so much that their union costs less.

    The `cost` is by size. See Garstka, Cannon and Goulart, "A clique graph based merging strategy
    for decomposable SDPs" (2020).
    """
    kept: list[frozenset[Node]] = []
    last: dict[Node, int] = {}
    for clique in cliques:
        extra, place = cost(len(clique)), len(kept)
        for k in sorted({last[x] for x in clique if x in last}):
            if (more := cost(len(kept[k] | clique)) - cost(len(kept[k]))) < extra:
                extra, place = more, k
        kept[place : place + 1] = [clique.union(*kept[place : place + 1])]
        last.update(dict.fromkeys(clique, place))
    return tuple(kept)
