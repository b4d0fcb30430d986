"""Solves relations whose variables each have two values, where descents get stuck between them.

It backtracks and propagates as Davis, Logemann and Loveland (1962) do for clauses.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Monomial, Relation, Sign, variables_of
from sosproof.core.algebra.division import divide, square_rule, square_rules
from sosproof.core.algebra.terms import Terms
from sosproof.core.algebra.univariate import dense
from sosproof.local.points import Point

MAX_WORK = 300_000  # terms visited, which is under a second

Open = dict[int, Terms]  # what is left of each relation that may yet fail


def two_valued_solution(given: Sequence[Hypothesis]) -> Point | None:
    """None if some variable is not of that kind, or if a short search finds no solution."""
    values = {}
    for g in given:
        if (rule := square_rule(g)) and (roots := dense(g.entries[0]).roots()):
            values[rule[0]] = sorted(root for root, _ in roots)
    scalar = [g for g in given if isinstance(g, Relation)]
    if len(scalar) < len(given) or values.keys() != set(variables_of(given)):
        return None
    return _Backtracking(scalar, values).solution()


class _Backtracking:
    def __init__(self, relations: Sequence[Relation], values: dict[str, list[fmpq]]) -> None:
        self.relations, self.values, self.work = relations, values, 0
        self.span = cache(self._span)
        self.holding: dict[str, list[int]] = defaultdict(list)
        for k, relation in enumerate(relations):
            for x in relation.variables:
                self.holding[x].append(k)

    def solution(self) -> Point | None:
        rules = square_rules(self.relations)
        start: Open = {
            k: divide(r.polynomial, rules)[0].terms for k, r in enumerate(self.relations)
        }
        if not all(self.may_hold(k, terms) for k, terms in start.items()):
            return None
        stack: list[tuple[Open, Point, Point]] = [(start, {}, {})]
        while stack and self.work < MAX_WORK:
            left, point, choice = stack.pop()
            left, point = dict(left), dict(point)
            if not self.propagate(left, point, choice):
                continue
            if (x := self.most_constrained(left)) is None:
                return {x: point.get(x, values[0]) for x, values in self.values.items()}
            stack += [(left, point, {x: value}) for value in self.values[x]]
        return None

    def propagate(self, left: Open, point: Point, forced: Point) -> bool:
        """Set some variables, and all that they force. False if that breaks a relation."""
        while forced:
            x, value = forced.popitem()
            point[x] = value
            for k in filter(left.__contains__, self.holding[x]):
                terms = left[k] = self.at(left[k], x, value)
                if not self.may_hold(k, terms):
                    return False
                if not (names := _names(terms)):
                    del left[k]
                elif len(names) == 1:
                    (y,) = names
                    fit = [v for v in self.values[y] if self.may_hold(k, self.at(terms, y, v))]
                    if len(fit) == 1:
                        forced[y] = fit[0]
        return True

    def most_constrained(self, left: Open) -> str | None:
        """The variable in the most short relations, by Jeroslow and Wang's weights (1990)."""
        weights: dict[str, float] = defaultdict(float)
        for terms in left.values():
            self.work += len(terms)
            for x in (names := _names(terms)):
                weights[x] += 0.25 ** len(names)
        return max(weights, key=weights.__getitem__, default=None)

    def at(self, terms: Terms, x: str, value: fmpq) -> Terms:
        self.work += len(terms)
        result: dict[Monomial, fmpq] = defaultdict(fmpq)
        for m, c in terms.items():
            result[tuple(y for y in m if y != x)] += c * value if x in m else c
        return {m: c for m, c in result.items() if c}

    def may_hold(self, k: int, terms: Terms) -> bool:
        """By the least and the greatest value of each term."""
        low = high = fmpq()
        for m, c in terms.items():
            least, greatest = self.span(m)[:: 1 if c > 0 else -1]
            low, high = low + c * least, high + c * greatest
        if (sign := self.relations[k].sign) is Sign.ZERO:
            return low <= 0 <= high
        return high > 0 if sign is Sign.POSITIVE else high >= 0

    def _span(self, monomial: Monomial) -> list[fmpq]:
        ends = [fmpq(1)]
        for x in monomial:
            products = [end * value for end in ends for value in self.values[x]]
            ends = [min(products), max(products)]
        return [ends[0], ends[-1]]


def _names(terms: Terms) -> list[str]:
    return list(dict.fromkeys(x for m in terms for x in m))
