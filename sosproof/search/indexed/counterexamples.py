"""Looks for a counterexample to an indexed claim, at small sizes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from math import prod

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Relation, Sign
from sosproof.core.algebra.sums.components import Component, Index
from sosproof.core.algebra.sums.unrolling import Unrolling, entry_name, signature_of
from sosproof.core.algebra.terms import Terms
from sosproof.local.counterexamples import CounterexampleSearch
from sosproof.search.findings import Point
from sosproof.search.scheduler import Scheduler, Task
from sosproof.worker import Deadline

LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64, 128)
MAX_ENTRIES, MAX_TERMS = 150, 30_000
LEAST_SECONDS, PER_TERM = 0.005, 5e-5  # estimates, to unroll and to sample
QUICK, THOROUGH = 12, 50  # times as long for the local searches


class SmallSizes:
    """The `point` holds the sizes too, under their names."""

    def __init__(self, claim: Relation, given: Sequence[Hypothesis], deadline: Deadline) -> None:
        self.claim, self.given = claim, given
        signature = signature_of([claim, *given])
        self.sizes = sorted(x for x, shape in signature.items() if shape is None)
        self.shapes = {x: shape for x, shape in signature.items() if shape}
        self.point: Point | None = None
        self.searches: list[CounterexampleSearch] = []
        self.largest = 0  # of the sizes that were tried
        self.scheduler = Scheduler(deadline)
        self.scheduler.add(self._tasks())

    def run(self, budget: float) -> None:
        self.scheduler.run(lambda: self.point, budget)

    def is_feasible(self) -> bool:
        """Whether the hypotheses seem to have a solution, at some size that was tried."""
        return any(search.is_feasible() for search in self.searches)

    def _tasks(self) -> Iterator[Task]:
        count = len(self.sizes)
        # Past three sizes, all but one are equal.
        alike = (
            tuple(n if k == odd else m for k in range(count))
            for odd, m, n in product(range(count), LADDER, LADDER)
        )
        every = dict.fromkeys(product(LADDER, repeat=count) if count <= 3 else alike)
        for terms, values in sorted((self._terms(values), values) for values in every):
            sizes = dict(zip(self.sizes, values, strict=True))
            entries = sum(prod(map(sizes.__getitem__, shape)) for shape in self.shapes.values())
            if terms <= MAX_TERMS and entries <= MAX_ENTRIES:
                seconds = LEAST_SECONDS + PER_TERM * terms
                yield Task(partial(self._start, sizes, seconds), seconds)

    def _terms(self, values: tuple[int, ...]) -> int:
        """A bound on their number, once the relations are unrolled."""
        size = dict(zip(self.sizes, values, strict=True))
        return sum(
            prod(size[i.size] for x in m if isinstance(x, Component) for i in x.bound)
            * prod(size[i.size] for i in p.free_indices)
            for relation in (self.claim, *self.given)
            for p in relation.entries
            for m in p.terms
        )

    def _start(self, sizes: Mapping[str, int], seconds: float) -> None:
        self.largest = max(self.largest, *sizes.values())
        unrolling = Unrolling(sizes, _entry)
        given = list(dict.fromkeys(g for h in self.given for g in unrolling.instances(h)))
        if not all(g.holds_at({}) for g in given if not g.variables):
            return
        given = [g for g in given if g.variables]
        sides = (1, -1) if self.claim.sign is Sign.ZERO else (1,)
        sign = Sign.NONNEGATIVE if sides[1:] else self.claim.sign
        for place, side in product(_patterns(self.claim, unrolling), sides):
            goal = Relation(unrolling.polynomial(self.claim.polynomial, place) * side, sign)
            self.searches.append(search := CounterexampleSearch(goal, given))
            self._look(search, bool, sizes)  # at the samples alone
            self.scheduler.add(
                Task(partial(self._look, search, step, sizes), seconds * share)
                for step, share in ((search.quick, QUICK), (search.thorough, THOROUGH))
            )

    def _look(
        self, search: CounterexampleSearch, step: Callable[[], object], sizes: Mapping[str, int]
    ) -> None:
        if self.point:
            return
        if search.point is None:
            step()
        found = Point(search.point) if search.point is not None else None
        if found := found or (search.irrational_point() if step == search.thorough else None):
            relations = [self.claim, *self.given]
            names = [x for r in relations for x in r.variables if not isinstance(x, Component)]
            for symbol, shape in self.shapes.items():
                names += (
                    entry_name(symbol, at) for at in product(*(range(sizes[n]) for n in shape))
                )
            values = {x: found.values.get(x, fmpq()) for x in names if x not in found.box}
            self.point = Point(values | {x: fmpq(n) for x, n in sizes.items()}, found.box)


def _entry(symbol: str, at: tuple[int, ...]) -> Terms:
    return {(entry_name(symbol, at),): fmpq(1)}


def _patterns(claim: Relation, unrolling: Unrolling) -> list[dict[Index, int]]:
    """Values for the free indices. All that matters is which of them are equal."""
    places: list[dict[Index, int]] = [{}]
    for i in sorted(claim.polynomial.free_indices):
        places = [
            place | {i: k}
            for place in places
            for k in range(1 + len({n for j, n in place.items() if j.size == i.size}))
            if k < unrolling.sizes[i.size]
        ]
    return places
