"""Boolean combinations of relations, and the polynomial system that stands for one."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from typing import NamedTuple

from sosproof.core.algebra import Polynomial, Relation, Sign, total, variable
from sosproof.core.algebra.points import Evaluation, Point


class Junction(NamedTuple):
    """All of the parts, or any of them. Parts are the numbers of earlier nodes."""

    every: bool
    parts: tuple[int, ...]


class Rule(NamedTuple):
    """Where the node `guard` is chosen, or always if it is None, the relation holds.

    The relation is the formula's `node`, or else says that one of its `options` is chosen.
    """

    node: int
    guard: int | None
    relation: Relation
    options: tuple[int, ...] | None = None


class Formula:
    """A graph of numbered nodes, with equal ones shared and negations pushed down to the relations.

    Nodes come in pairs: `n ^ 1` is the negation of `n`, and an even one is no disjunction.
    """

    TRUE, FALSE = 0, 1

    def __init__(self, stem: str) -> None:
        """No variable's name may start with `stem` and a bracket."""
        self.stem = stem
        self.nodes: list[Relation | Junction] = [Junction(True, ()), Junction(False, ())]
        self.numbers: dict[Relation | Junction, int] = {}
        self.root = self.TRUE

    def atom(self, relation: Relation) -> int:
        p = relation.polynomial
        if not p.degree:
            return self.TRUE if relation.holds_at({}) else self.FALSE
        p /= p.content
        if relation.sign is Sign.NONNEGATIVE:
            return self._pair(-p > 0, p >= 0) ^ 1
        if relation.sign is Sign.POSITIVE:
            return self._pair(p > 0, -p >= 0)
        p = p if p.lead > 0 else -p
        return self._pair(p == 0, Junction(False, (self.atom(p > 0), self.atom(p < 0))))

    def all(self, parts: Iterable[int]) -> int:
        kept = tuple(dict.fromkeys(n for n in parts if n != self.TRUE))
        if self.FALSE in kept:
            return self.FALSE
        if len(kept) < 2:
            return kept[0] if kept else self.TRUE
        return self._pair(Junction(True, kept), Junction(False, tuple(n ^ 1 for n in kept)))

    def any(self, parts: Iterable[int]) -> int:
        return self.all(n ^ 1 for n in parts) ^ 1

    def choice(self, condition: int, then: int, otherwise: int) -> int:
        return self.any([self.all([condition, then]), self.all([condition ^ 1, otherwise])])

    def _pair(self, node: Relation | Junction, negation: Relation | Junction) -> int:
        if (number := self.numbers.setdefault(node, len(self.nodes))) == len(self.nodes):
            self.nodes += [node, negation]
        return number

    def selector(self, node: int) -> Polynomial:
        """The variable that is positive where a node is chosen."""
        return variable(f"{self.stem}[{node}]")

    def rules(self) -> list[Rule]:
        rules = []
        queue: list[tuple[int | None, int]] = [(None, self.root)]
        seen = set(queue)
        for guard, number in queue:  # it grows on the way
            node = self.nodes[number]
            if isinstance(node, Relation):
                rules.append(Rule(number, guard, node))
                continue
            asserted = node.every and guard is None  # its parts need no selectors
            if not asserted:
                for options in [(n,) for n in node.parts] if node.every else [node.parts]:
                    one_is_chosen = total(map(self.selector, options)) > 0
                    rules.append(Rule(number, guard, one_is_chosen, options))
            reached = [(None if asserted else n, n) for n in node.parts]
            queue += [pair for pair in reached if pair not in seen]
            seen.update(reached)
        return rules

    def hypothesis(self, rule: Rule) -> Relation:
        """A rule as one relation, in the formula's variables and the selectors.

        Every model of the formula extends to all of these: give the selector of a false node the
        value 0, and that of a true one a positive value, small enough, from the leaves upward.
        So a refutation of them refutes the formula.
        """
        if rule.guard is None:
            return rule.relation
        s, p = self.selector(rule.guard), rule.relation.polynomial
        if rule.relation.sign is Sign.POSITIVE:
            return s * (p - s) >= 0
        return Relation(s * p, rule.relation.sign)


class Valuation:
    """Which nodes surely hold at a point. Moving it evaluates only those that can change."""

    def __init__(self, formula: Formula, point: Point) -> None:
        self.formula, self.values, self.box = formula, dict(point.values), dict(point.box)
        self.at = Evaluation(point)
        self.holds = [False, True] * (len(formula.nodes) // 2)
        self.readers: defaultdict[str | int, list[int]] = defaultdict(list)
        for n in range(0, len(formula.nodes), 2):
            node = formula.nodes[n]
            for source in node.variables if isinstance(node, Relation) else node.parts:
                self.readers[source].append(n)
            self._evaluate(n)

    @property
    def is_model(self) -> bool:
        return self.holds[self.formula.root]

    @property
    def point(self) -> Point:
        return Point(self.values, self.box)

    def move(self, to: Point) -> None:
        """Irrational coordinates whose equations hold a moved one are rounded."""
        moved = frozenset(to.middle)
        while loose := [x for x, s in self.box.items() if moved & {x, *s.equation.variables}]:
            moved = moved.union(*(self.box[x].equation.variables for x in loose), loose)
            self.values |= {x: self.box.pop(x).middle for x in loose}
        self.values |= to.values
        for x in to.box:
            del self.values[x]
        self.box |= to.box
        if moved <= to.values.keys() and len(self.at.order) == len(self.box):
            self.at.values |= to.values
        else:
            self.at = Evaluation(self.point)
        seen = {n for x in moved for n in self.readers[x]}
        queue = sorted(seen)
        while queue:  # in order, so that a node's parts are settled before it
            if self._evaluate(n := heappop(queue)):
                for reader in {*self.readers[n], *self.readers[n ^ 1]} - seen:
                    seen.add(reader)
                    heappush(queue, reader)

    def _evaluate(self, n: int) -> bool:
        """Whether the node or its negation has changed. Intervals may leave both open."""
        node, before = self.formula.nodes[n], self.holds[n : n + 2]
        if isinstance(node, Relation):
            truth = self.at.truth(node)
            self.holds[n : n + 2] = truth is True, truth is False
        else:
            self.holds[n] = all(self.holds[part] for part in node.parts)
            self.holds[n + 1] = any(self.holds[part ^ 1] for part in node.parts)
        return self.holds[n : n + 2] != before
