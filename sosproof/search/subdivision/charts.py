"""Brings a claim to the form that cells need: one form, on the nonnegative orthant.

The linear hypotheses become the coordinates. An equation then makes everything homogeneous, or is
solved for a coordinate. Each step proves its claim from the next step's.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb

from flint import fmpq, fmpq_mat

from sosproof.core.algebra import (
    Hypothesis,
    Polynomial,
    Relation,
    Sign,
    total,
    variable,
    variables_of,
)
from sosproof.core.algebra.numbers import power_of_two
from sosproof.core.algebra.relation import fresh_vector
from sosproof.core.algebra.terms import to_flint
from sosproof.core.kernel import Assume, Cases, Identity, Instance, Step, derive
from sosproof.exact.evident import evident, without_positive_factors
from sosproof.exact.facts import Fact, discharged
from sosproof.exact.terms import ONE, ZERO, from_absurdity, times
from sosproof.search.subdivision.cells import Cell, Constraint
from sosproof.search.subdivision.equations import Change, are_forms, homogenizing, solving
from sosproof.search.subdivision.tree import PER_CELL, Tree

MAX_VARIABLES, MAX_FREE, MAX_BASES, MAX_TERMS = 6, 3, 100, 12_000
MAX_FACTORED = 4  # degree
SLACK = fmpq(1, 2**40)

Proved = tuple[Step, frozenset[Hypothesis]]  # a proof, and the relations that it assumes
Search = Generator[float, None, Proved | None]


class Subdivision:
    """A search for a proof of an inequality. It can be resumed with a larger budget."""

    def __init__(self, claim: Relation, given: Sequence[Hypothesis]) -> None:
        scalars = [g for g in given if isinstance(g, Relation) and g.degree]
        self.found: Proved | None = None
        self.spent = 0.0  # in estimated seconds
        self.is_false = False  # whether it saw the claim fail, having left out no hypothesis
        self.is_exhausted = not 0 < len(variables_of([claim, *scalars])) <= MAX_VARIABLES
        self._is_exact = len(scalars) == len(given)
        self._trees: dict[tuple[str, ...], Tree] = {}
        self._search = self.simplified(claim, scalars)

    def run(self, budget: float) -> Step | None:
        while not self.is_exhausted and self.spent <= budget:
            try:
                self.spent += next(self._search)
            except StopIteration as stop:
                self.is_exhausted, self.found = True, stop.value
        return self.found[0] if self.found else None

    def assumed_by(self, step: Step) -> frozenset[Hypothesis] | None:
        """The hypotheses of a proof, if it is this one's."""
        return self.found[1] if self.found and self.found[0] is step else None

    def simplified(self, claim: Relation, given: Sequence[Relation]) -> Search:
        """A hypothesis such as x² <= 1 is linear, once a positive factor is divided out."""
        facts = list(map(Fact.assumed, given))
        simpler = {
            g: without_positive_factors(f, facts)
            for g, f in zip(given, facts, strict=True)
            if 1 < g.degree <= MAX_FACTORED
        }
        facts = [f for f in simpler.values() if f.relation.degree == 1 and f.relation not in given]
        relations = {Relation(f.polynomial, f.relation.sign): f for f in facts}
        kept = [g for g in given if g not in simpler or simpler[g].relation.degree != 1]
        if not (found := (yield from self.proving(claim, [*kept, *relations]))):
            return None
        used = [f for g, f in relations.items() if g in found[1]]
        assumed = (derive([f.step])[f.step].hypotheses for f in used)
        return discharged(found[0], used, found[1]), found[1].difference(relations).union(*assumed)

    def proving(self, claim: Relation, given: Sequence[Relation]) -> Search:
        """A strict claim needs some slack, and a contradiction denies the hardest hypothesis."""
        q = claim.polynomial
        if not q.degree:
            hardest = max(
                (g for g in given if g.sign is not Sign.ZERO),
                key=lambda g: (g.degree, g.sign is Sign.POSITIVE),
                default=None,
            )
            if hardest is None or claim.holds_at({}):
                return None
            if not (
                found := (yield from self.proving(~hardest, [g for g in given if g != hardest]))
            ):
                return None
            absurd = Identity(ZERO > 0, (times(1, found[0]), times(1, Assume(hardest))))
            return from_absurdity(claim, absurd), found[1] | {hardest}
        if claim.sign is Sign.NONNEGATIVE:
            return (yield from self.in_coordinates(q, given))
        slack, self._is_exact = power_of_two(min(map(abs, q.terms.values()))) * SLACK, False
        found = yield from self.in_coordinates(q - slack, given)
        return found and (Identity(claim, (times(slack), times(1, found[0]))), found[1])

    def in_coordinates(self, q: Polynomial, given: Sequence[Relation]) -> Search:
        """A variable that no linear hypothesis bounds is split by its sign."""
        yield PER_CELL
        names = variables_of([q, *given])
        linear = [g for g in given if g.degree == 1 and g.sign is not Sign.ZERO]
        basis = _independent((g.polynomial for g in linear), names)
        if free := _independent([*basis, *map(variable, names)], names)[len(basis) :]:
            return (yield from self.by_sign(free, q, given))
        bases = islice(
            combinations(dict.fromkeys(g.polynomial for g in linear), len(names)), MAX_BASES
        )
        charts = filter(None, (_Chart.of(basis, names) for basis in bases))
        chart = min(charts, key=lambda chart: chart.cost(linear), default=None)
        if chart is None:
            return None
        moved = [g.substitute(chart.back) for g in given]
        found = yield from self.without_equations(q.substitute(chart.back), names, moved)
        if not found:
            return None
        step, original = found[0], dict[Hypothesis, Relation](zip(moved, given, strict=True))
        # A coordinate may come from a strict hypothesis.
        strict = [original[u.entries[0] > 0] for u in found[1] if u not in original]
        discharges = tuple(
            Identity(g.polynomial >= 0, (times(1, Assume(g)),)) for g in sorted(strict, key=str)
        )
        if chart.forward or discharges:
            step = Instance(step, chart.forward, discharges)
        return step, frozenset([*strict, *(original[u] for u in found[1] if u in original)])

    def by_sign(
        self, free: Sequence[Polynomial], q: Polynomial, given: Sequence[Relation]
    ) -> Search:
        if len(free) > MAX_FREE:
            return None
        branches, used = [], set[Hypothesis]()
        for symbol, side in ((">=", free[0] >= 0), ("<=", free[0] <= 0)):
            if not (found := (yield from self.in_coordinates(q, [*given, side]))):
                return None
            branches.append((symbol, found[0]))
            used |= found[1] - {side}
        return Cases(free[0], tuple(branches)), frozenset(used)

    def without_equations(
        self, q: Polynomial, names: list[str], given: Sequence[Relation]
    ) -> Search:
        """Here every variable is a coordinate."""
        signs = [Fact.assumed(variable(x) >= 0) for x in names]
        equations = sorted((g for g in given if g.sign is Sign.ZERO), key=lambda e: e.degree)
        others = [
            g for g in given if g.sign is not Sign.ZERO and not evident(g.polynomial >= 0, signs)
        ]
        if equations and not are_forms([q, *(g.polynomial for g in (*others, *equations))]):
            rest = [*others, *equations[1:]]
            if change := homogenizing(equations[0], q, rest):
                e = change.equation.polynomial  # the form must take its value on nearly every ray
                self._is_exact &= bool(evident(1 - e / e.constant >= 0, signs))
                return (yield from self.changed(change, q, names, rest))
        for equation in equations:
            if change := solving(equation, [*signs, *map(Fact.assumed, given)]):
                rest = [g for g in (*others, *equations) if g is not equation]
                return (
                    yield from self.changed(change, q, names, [*rest, variable(change.name) >= 0])
                )
        self._is_exact &= not equations
        return (yield from self.homogeneous(q, names, others))

    def changed(
        self, change: Change, q: Polynomial, names: list[str], given: Sequence[Relation]
    ) -> Search:
        yield PER_CELL
        images = {g: change.image(g.polynomial) for g in given}
        moved = {Relation(image.value, g.sign): g for g, image in images.items()}
        target = change.image(q)
        left = [x for x in names if x != change.name]
        if not (found := (yield from self.without_equations(target.value, left, list(moved)))):
            return None
        step, used = found
        if discharges := tuple(change.forward(g, images[g]) for u, g in moved.items() if u in used):
            step = Instance(step, {}, discharges)
        assumed = _originals(used, moved) | change.assumed
        return change.backward(q, target, step), assumed

    def homogeneous(self, q: Polynomial, names: list[str], given: Sequence[Relation]) -> Search:
        """A further coordinate makes up each term's degree, and is set to 1 in the end."""
        if are_forms([q, *(g.polynomial for g in given)]):
            return (yield from self.by_cells(q, names, given))
        (name,) = fresh_vector(1, names) if "t" in names else ["t"]

        def lifted(p: Polynomial) -> Polynomial:
            top = p.degree
            return Polynomial(
                {tuple(sorted(m + (name,) * (top - len(m)))): c for m, c in p.terms.items()}
            )

        moved = {Relation(lifted(g.polynomial), g.sign): g for g in given}
        if not (found := (yield from self.by_cells(lifted(q), [*names, name], list(moved)))):
            return None
        own = variable(name) >= 0
        discharges = (Identity(ONE >= 0, (times(1),)),) if own in found[1] else ()
        used = _originals(found[1] - {own}, moved)
        return Instance(found[0], {name: ONE}, discharges), used

    def by_cells(self, q: Polynomial, names: list[str], given: Sequence[Relation]) -> Search:
        order = sorted(names)
        if not order or comb(len(order) - 1 + q.degree, q.degree) > MAX_TERMS:
            return None
        tree = self._trees.setdefault(tuple(order), Tree(order))
        form = to_flint(q.terms, order)
        constraints = [
            Constraint(to_flint(g.polynomial.terms, order), g.sign is Sign.POSITIVE) for g in given
        ]
        plan = yield from tree.search(Cell.orthant(form, constraints))
        if not plan:
            self.is_false = tree.is_false and self._is_exact
            return None
        step, coordinates, numbers = plan()
        return step, frozenset(
            [*(variable(x) >= 0 for x in coordinates), *(given[n] for n in numbers)]
        )


def _originals(
    used: frozenset[Hypothesis], moved: Mapping[Relation, Relation]
) -> frozenset[Hypothesis]:
    return used.difference(moved) | {g for u, g in moved.items() if u in used}


def _rows(forms: Sequence[Polynomial], names: Sequence[str]) -> fmpq_mat:
    return fmpq_mat(len(forms), len(names), [p.terms.get((x,), 0) for p in forms for x in names])


def _independent(forms: Iterable[Polynomial], names: Sequence[str]) -> list[Polynomial]:
    kept: list[Polynomial] = []
    for p in forms:
        if _rows([*kept, p], names).rank() > len(kept):
            kept.append(p)
    return kept


@dataclass(frozen=True)
class _Chart:
    """Affine coordinates, which take over the variables' names. Those that stay are left out."""

    forward: dict[str, Polynomial]  # each coordinate, in the variables
    back: dict[str, Polynomial]

    @staticmethod
    def of(basis: Sequence[Polynomial], names: Sequence[str]) -> _Chart | None:
        def place(p: Polynomial) -> int:  # so that a − b takes the name of a
            return names.index(max(p.variables, key=lambda x: (p.terms[x,] > 0, x)))

        basis = sorted(basis, key=place)
        if (matrix := _rows(basis, names)).rank() < len(names):
            return None
        shifted = [variable(x) - p.constant for x, p in zip(names, basis, strict=True)]
        back = (
            total(p * c for p, c in zip(shifted, row, strict=True)) for row in matrix.inv().tolist()
        )
        forward, inverse = (
            {x: p for x, p in zip(names, forms, strict=True) if not p.same(variable(x))}
            for forms in (basis, back)
        )
        return _Chart(forward, inverse)

    def cost(self, linear: Sequence[Relation]) -> tuple[int, int]:
        """How many hypotheses still cut its orthant, and how much it changes."""
        moved = (g.polynomial.substitute(self.back) for g in linear)
        return sum(min(p.terms.values()) < 0 for p in moved), len(self.forward)
