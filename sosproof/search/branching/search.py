"""Branch and bound. It works on the cases with the lowest bounds, and reports as those rise."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from heapq import heappop, heappush
from itertools import count
from math import inf

from flint import fmpq

from sosproof import parallel
from sosproof.core.algebra import CONTRADICTION, Polynomial, Relation, variable
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.core.algebra.printing import counted
from sosproof.core.kernel import Assume, Cases, Certificate, Identity, Instance, Step, Term
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ex_falso, times
from sosproof.local.counterexamples import FEW_STARTS
from sosproof.search.branching import intervals
from sosproof.search.branching.boxes import enclose
from sosproof.search.branching.cuts import Cut
from sosproof.search.branching.domains import Domains
from sosproof.search.branching.lattice import Lattice
from sosproof.search.branching.leaves import Leaf, Method, Outcome, Setting
from sosproof.search.branching.prices import Price
from sosproof.search.branching.splits import Split, Splitter
from sosproof.search.branching.tree import Branch, without
from sosproof.search.findings import Cause, Finding, Point, Proof, Unknown, claim_of
from sosproof.search.incumbent import Incumbent
from sosproof.search.options import Options
from sosproof.search.scheduler import Task
from sosproof.tolerances import CLOSED_GAP, TARGET_GAP
from sosproof.worker import HORIZON, Deadline

log = logging.getLogger(__name__)

FIRST_SECONDS = 0.3  # estimated. Cheaper relaxations go first, as their proofs have no cases.
# The penalties: of a tree that must end, of others by their gain, and of one with no relaxations.
FINITE, GAINING, SLOW, WEAK = 0.02, 0.3, 3.0, 20.0
GAIN = 0.7  # of the gap, what a task may leave
MAX_BATCH, MAX_VARIABLES = 32, 1_000
PARALLEL_SECONDS = 0.5  # a batch that is estimated to take less stays in this process
COSTLY_SECONDS = 1.0  # a relaxation that takes longer gives way to a weaker bound
POLISH_SECONDS = 1.0
NEARLY = fmpq(1, 100)  # of a bound
RESERVE = 0.1  # of its time, for the kernel to check the tree

# Every rule on one case, in so many rounds. It also says whether it has none left.
Deepen = Callable[[Leaf, int], tuple[Outcome, bool]]


@dataclass(eq=False)
class Node:
    """Until it has a better bound, it has its parent's."""

    case: Branch
    lower: fmpq | None = None
    f: Polynomial | None = None  # with the variables taken out that were fixed for that bound
    step: Step | None = None  # of f >= lower
    cuts: Sequence[Cut] = ()
    prices: Sequence[Price] = ()  # in that step
    rounds: int = 0  # of bounding
    split: Split | None = None
    refutation: Step | None = None


class BranchAndBound:
    """It raises the incumbent's bound until the gap closes, or until it reaches the `goal`."""

    def __init__(
        self,
        incumbent: Incumbent,
        options: Options,
        deadline: Deadline,
        deepen: Deepen | None = None,
        whole: frozenset[str] = frozenset(),
        goal: fmpq | None = None,
    ) -> None:
        self.incumbent, self.f, self.options = incumbent, incumbent.f, options
        self.deadline, self.deepen, self.goal = deadline, deepen, goal
        self.domains = Domains.of(incumbent.given, whole)
        self.tree = Branch.root(self.f, incumbent.given, self.domains)
        enclose(self.tree)
        self.nodes: dict[Branch, Node] = {}
        self.open: list[tuple[float, int, Node]] = []
        self.order, self.spent, self.bounded = count(), 0.0, 0
        self.is_stuck = self.is_refuted = self.is_exact = False
        self.tried: set[tuple[fmpq, ...]] = set()
        self.seconds_at_start = inf  # those left on the clock
        self.add(Node(self.tree, refutation=self.tree.propagate()))

    @cached_property
    def lattice(self) -> Lattice | None:
        return Lattice.of(self.f, self.domains)

    @cached_property
    def setting(self) -> Setting:
        base, f = self.incumbent.base, without(self.f, self.tree.fixed)[0]
        options, splitter = replace(self.options, symmetry=False), Splitter.of(f, self.tree, base)
        setting = Setting(options, base, splitter, Method.SEMIDEFINITE)
        if (root := Leaf(f, self.tree, setting, None, None, fmpq())).seconds < COSTLY_SECONDS:
            return setting
        if root.is_linear and len(root.constraints) < 3 * len(root.names):
            return replace(setting, method=Method.LINEAR)
        has_intervals = f.degree > 2 and intervals.seconds(f, root.box) is not None
        return replace(setting, method=Method.INTERVALS) if has_intervals else setting

    def consider_linear(self, root: Leaf, outcome: Outcome) -> None:
        """Linear programs are far quicker, and for a knapsack they are nearly as good."""
        if (
            root.setting.method is Method.SEMIDEFINITE
            and root.is_linear
            and outcome.bound is not None
        ):
            setting = replace(root.setting, method=Method.LINEAR)
            bound = replace(root, setting=setting, cuts=()).bounded(self.deadline).bound
            if bound is not None and outcome.bound - bound < self.incumbent.unit(bound) * NEARLY:
                self.setting, self.nodes[self.tree].cuts = setting, ()

    @cached_property
    def mirror(self) -> dict[str, Polynomial] | None:
        """The exchange of each variable's two values, if it changes nothing, as for a cut."""
        finite, given = self.domains.finite, self.incumbent.given
        if not self.is_finite or self.domains.whole or any(r.values[2:] for r in finite.values()):
            return None
        image = {x: sum(r.values, fmpq()) - variable(x) for x, r in finite.items()}
        is_same = self.f.substitute(image).same(self.f)
        return image if is_same and {g.substitute(image) for g in given} == set(given) else None

    @property
    def is_finite(self) -> bool:
        return all(x in self.domains for x in self.incumbent.problem.names)

    @property
    def is_complete(self) -> bool:
        """Whether it has begun, and must end with the exact minimum."""
        return bool(self.bounded) and self.is_finite

    def tasks(self) -> Iterator[Task]:
        """Each is twice as long as the last. There are none if nothing could be split."""
        if not (self.tree.box and (root := self.leaf(self.nodes[self.tree])).widest()):
            return
        seconds, penalty = max(FIRST_SECONDS, root.seconds), 1.0 if self.is_finite else SLOW
        if self.setting.method is Method.INTERVALS:
            seconds = FIRST_SECONDS
        while True:
            before = self.incumbent.gap()
            yield Task(partial(self.run, seconds), seconds, penalty)
            if self.is_over():
                return
            seconds = min(2 * seconds, self.deadline.left(), HORIZON)
            if self.setting.method is Method.INTERVALS:
                penalty = WEAK
            elif self.is_finite:
                penalty = FINITE
            else:
                penalty = GAINING if self.incumbent.gap() < GAIN * before else SLOW

    def run(self, seconds: float = inf) -> None:
        """For about so many estimated seconds."""
        if self.seconds_at_start == inf:
            self.seconds_at_start = self.deadline.left()
        self.raise_bound(self.incumbent.lower, self.incumbent.step)
        end, due = self.spent + seconds, self.spent
        while self.spent < end and not self.is_over():
            self.advance()
            log.info(f"branch and bound: {counted(self.bounded, 'case')}")
            if self.spent > due:  # each report writes out the whole proof
                due = 1.5 * self.spent
                self.report()
        self.report()

    def polish(self) -> None:
        """Once the gap is closed: the exact minimum."""
        if self.bounded and self.incumbent.upper == self.incumbent.lowest:
            self.is_exact = True
            self.run(POLISH_SECONDS)

    def is_over(self) -> bool:
        if self.is_stuck or not self.open or self.time_left() <= 0:
            return True
        if (
            self.goal is not None
            and self.incumbent.upper is not None
            and self.incumbent.upper < self.goal
        ):
            return True
        return self.closes(self.incumbent.lower) or self.closes(self.open[0][2].lower)

    def shortfall(self) -> Unknown | None:
        """If it stopped early to leave time for the kernel."""
        if self.time_left() > 0:
            return None
        reason = f"out of time after {counted(self.bounded, 'case')} of branch and bound"
        return Unknown(Cause.OUT_OF_TIME, f"{reason}. Raise the time limit")

    def time_left(self) -> float:
        left, first = self.deadline.left(), self.seconds_at_start
        return left - RESERVE * (first - left) if first < inf else left

    @property
    def cutoff(self) -> fmpq | None:
        """The least bound that closes a case."""
        level = self.incumbent.lowest if self.goal is None else self.goal
        if level is None:
            return None
        if self.goal is None and not self.is_exact:
            level -= binary(CLOSED_GAP / 2) * self.incumbent.unit(level)
        if lattice := self.lattice:
            return min(level, lattice.ceiling(level) - lattice.unit * fmpq(999, 1000))
        return level

    def closes(self, lower: fmpq | None) -> bool:
        return lower is not None and (cutoff := self.cutoff) is not None and lower >= cutoff

    def add(self, node: Node) -> None:
        self.nodes[node.case] = node
        if not node.refutation:
            level = -inf if node.lower is None else approximate(node.lower - self.incumbent.offset)
            heappush(self.open, (level, next(self.order), node))

    def leaf(self, node: Node) -> Leaf:
        incumbent, cutoff = self.incumbent, self.cutoff
        size = next((v for v in (cutoff, node.lower) if v is not None), incumbent.offset)
        loss = binary(TARGET_GAP / 2) * incumbent.unit(size)
        f = without(self.f, node.case.fixed)[0]
        lower = node.lower if node.lower is not None or self.bounded else incumbent.lower
        return Leaf(f, node.case, self.setting, lower, cutoff, loss, node.cuts)

    def advance(self) -> None:
        """Bound a batch of cases. Its size does not depend on the jobs, so nor does the proof."""
        batch: list[Node] = []
        size = min(MAX_BATCH, 2 + self.bounded // 4)
        while self.open and len(batch) < size and not self.closes(self.open[0][2].lower):
            if self.open[0][2].rounds and batch and not self.open[0][2].split:
                break
            node = heappop(self.open)[2]
            if node.split and self.options.degree is None:  # a degree asks for a Putinar proof
                self.divide(node, node.split)
            elif refutation := None if node.rounds else node.case.propagate():
                node.refutation = refutation
            elif node.rounds or self.options.degree is not None:
                return self.go_deeper(node)
            else:
                batch.append(node)
        cases, deadline = list(map(self.leaf, batch)), Deadline(max(0, self.time_left()))
        is_long = self.spent / max(1, self.bounded) * len(batch) > PARALLEL_SECONDS
        outcomes = parallel.map_for_job(Leaf.bounded, cases, deadline, is_long)
        for node, leaf, outcome in zip(batch, cases, outcomes, strict=True):
            if outcome:
                self.take(node, leaf, outcome)
                if node.case is self.tree:
                    self.consider_linear(leaf, outcome)
            self.add(node)
        return None

    def divide(self, node: Node, split: Split) -> None:
        if self.fix_by_prices(node, split):
            return
        node.case.split(*split)
        is_mirrored = node.case is self.tree and self.mirror  # then one case proves the other
        for case in node.case.children[: 1 if is_mirrored else 2]:
            self.add(Node(case, node.lower, node.f, node.step, node.cuts))

    def fix_by_prices(self, node: Node, split: Split) -> bool:
        """Split off each case that its reduced cost closes, before the split that was planned."""
        case, lower, step = node.case, node.lower, node.step
        if lower is None or not isinstance(step, Identity) or self.mirror:
            return False
        for price in node.prices:
            if self.closes(lower + price.rise) and price.form.variables != split[0].variables:
                case.split(*price.split)
                case, far = case.children[:: int(price.form.lead)]
                self.add(Node(far, lower + price.rise, node.f, price.raised(step, far)))
                self.nodes[case] = Node(case, lower, node.f, step)
        if case is not node.case:
            self.divide(self.nodes[case], split)
        return case is not node.case

    def go_deeper(self, node: Node) -> None:
        """The case with the lowest bound has no split that would help, so try every rule on it."""
        leaf = self.leaf(node)
        if all(x in self.domains for x in leaf.names) and self.options.degree is None:
            node.split = leaf.widest()
        if self.deepen and not node.split:
            outcome, is_done = self.deepen(leaf, max(1, node.rounds))
            self.take(node, leaf, outcome)
            can_split = node.split and self.options.degree is None
            self.is_stuck = is_done and not (
                can_split or node.refutation or self.closes(node.lower)
            )
        elif not node.split:
            self.is_stuck = True
        self.add(node)

    def take(self, node: Node, leaf: Leaf, outcome: Outcome) -> None:
        self.spent += outcome.seconds
        self.bounded += 1
        node.rounds += 1
        node.split, node.cuts = outcome.split, outcome.cuts
        if outcome.certificate:
            step = claim_of(outcome.certificate)
            if outcome.bound is None:
                node.refutation = step
            elif node.lower is None or outcome.bound > node.lower:
                node.lower, node.f, node.step = outcome.bound, leaf.f, step
                node.prices = outcome.prices
        # A case that is barely closed may hold another minimiser.
        is_near = node.lower is not None and self.incumbent.is_near(node.lower, CLOSED_GAP)
        if outcome.points and not node.refutation and (is_near or not self.closes(node.lower)):
            # Descents are slow, so they are for ever fewer cases, and for those that look solved.
            is_due = self.bounded.bit_count() <= 2 or not outcome.split or is_near
            self.look_near(outcome.points, node.case, is_due)

    def look_near(self, points: Sequence[Mapping[str, float]], case: Branch, descend: bool) -> None:
        """Round the discrete coordinates, and search for the others."""
        incumbent, domains = self.incumbent, self.domains
        fixed = {x: approximate(-e.polynomial.constant) for x, e in case.fixed.items()}
        points = [dict.fromkeys(incumbent.problem.names, 0.0) | {**p} | fixed for p in points]
        if not domains.whole and all(len(r.values) == 2 for r in domains.finite.values()):
            if descend or self.is_finite:
                incumbent.start_near(points if descend else points[:1])
            # A descent may move on to a point that just misses a strict inequality.
            points = points[:1] if self.is_finite and incumbent.problem.strict.any() else []
        for point in points if self.is_finite else points[: int(descend)]:
            values = {x: domains.nearest(x, binary(v)) for x, v in point.items() if x in domains}
            if (key := tuple(values.values())) not in self.tried:
                self.tried.add(key)
                self.complete(values)

    def complete(self, values: Mapping[str, fmpq]) -> None:
        incumbent = self.incumbent
        f, given = self.f.substitute(values), [g.substitute(values) for g in incumbent.given]
        if not all(g.degree or g.holds_at({}) for g in given):
            return

        def offer(finding: Finding) -> None:
            if isinstance(finding, Point):
                others = {x: fmpq() for x in incumbent.problem.names if x not in finding.box}
                incumbent.accept(Point(others | {**values, **finding.values}, finding.box))

        if not any(thing.degree for thing in (f, *given)):
            offer(Point({}))
            return
        rest = Incumbent(f, [g for g in given if g.degree], offer)
        rest.explore(FEW_STARTS)
        rest.enclose()

    def report(self) -> None:
        lowers = [node.lower for *_, node in self.open]
        if not lowers:
            if not self.is_refuted and (
                step := self.proof(CONTRADICTION, lambda node: node.refutation)
            ):
                self.incumbent.report(
                    Proof(certificate := Certificate({"claim": step}), certificate)
                )
                self.is_refuted = True
        elif None not in lowers:
            bound, lower = min(v for v in lowers if v is not None), self.incumbent.lower
            if lower is None or bound > lower:
                self.raise_bound(bound, self.proof(self.f >= bound, partial(self.at_least, bound)))

    def proof(self, claim: Relation, of_node: Callable[[Node], Step | None]) -> Step | None:
        def of_case(case: Branch) -> Step | None:
            return of_node(self.nodes[case])

        if (p := self.tree.polynomial) is None or not self.mirror:
            return self.tree.proof(of_case)
        if (step := of_case(self.tree)) or not (step := self.tree.children[0].proof(of_case)):
            return step
        # The mirror makes x >= b of the case x <= a, and the other case rounds to that. The first
        # is cited in any event, since the kernel lets a step discharge only what is assumed.
        step = Identity(claim, (times(1, step), times(0, Assume(p <= 0))))
        image = Instance(step, self.mirror, (self.domains.rounded(Fact.assumed(p > 0)).step,))
        return Cases(p, (("<=", step), (">", image)))

    def raise_bound(self, bound: fmpq | None, step: Step | None) -> None:
        if bound is not None and step:
            self.incumbent.set_lower_bound(
                *self.lattice.raised(bound, step) if self.lattice else (bound, step)
            )

    def at_least(self, value: fmpq, node: Node) -> Step | None:
        case, claim = node.case, self.f >= value
        if node.refutation:
            return ex_falso(claim, node.refutation)
        if node.step is None or node.f is None or node.lower is None or node.lower < value:
            return None
        fixed = {x: e for x, e in case.fixed.items() if x not in node.f.variables}
        terms: list[Term] = [times(1, node.step), times(node.lower - value)]
        terms += without(self.f, fixed)[1]
        return Identity(claim, tuple(terms)) if fixed or node.lower > value else node.step
