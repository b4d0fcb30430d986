"""Branch and bound, for an objective in whole variables. It runs in the worker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from flint import fmpq

from sosproof import worker
from sosproof.core.algebra import Hypothesis, Polynomial
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.core.algebra.points import Evaluation
from sosproof.core.kernel import Certificate, Identity, Step
from sosproof.core.syntax.lowering import Statement, plain
from sosproof.exact.evident import restated
from sosproof.exact.facts import Fact, discharged
from sosproof.exact.terms import ex_falso, times
from sosproof.local.counterexamples import FEW_STARTS
from sosproof.search.findings import Cause, Estimate, Finding, Point, Proof, Unknown
from sosproof.search.formulas import integers
from sosproof.search.formulas.integers import Branch
from sosproof.search.incumbent import Incumbent
from sosproof.search.minimizing import BEYOND_FLOATS, FIRST_BUDGET, MinimumSearch
from sosproof.search.options import Options
from sosproof.search.scheduler import budgets
from sosproof.tolerances import CLOSED_GAP
from sosproof.worker import Deadline


def minimize(
    statement: Statement, given: Sequence[Hypothesis], options: Options, until: Deadline
) -> None:
    f = plain(statement.claims[0].polynomial)
    try:
        BranchAndBound(f, given, frozenset(statement.integers), options, until).run()
    except OverflowError:
        worker.report(Unknown(Cause.NOT_FOUND, BEYOND_FLOATS))


class Relaxed:
    """The minimum over the reals in one case. Until it has a better bound, it has its parent's."""

    def __init__(self, owner: BranchAndBound, case: Branch, parent: Relaxed | None = None) -> None:
        self.f, self.case, self.facts = owner.f, case, case.facts
        self.lower: fmpq | None = parent.lower if parent else None
        self.step: Step | None = parent.step if parent else None  # it proves f >= lower
        self.refutation: Step | None = None
        given = list(dict.fromkeys(fact.relation for fact in self.facts))
        self.search = MinimumSearch(self.f, given, owner.options, owner.deadline, self.take)
        self.budgets, self.is_done = budgets(FIRST_BUDGET), False

    def advance(self) -> None:
        self.is_done = self.search.is_over_after(next(self.budgets))

    def take(self, finding: Finding) -> None:
        if not (
            isinstance(finding, Proof) and isinstance(steps := finding.certificate.content, dict)
        ):
            return
        step, value = discharged(steps["claim"], self.facts), finding.bound
        if finding.refutation:
            self.refutation = step
            return
        if (k := integers.least(self.f >= value, self.case.whole)) is not None:
            fact = integers.rounded(Fact(self.f >= value, step), self.case.whole)
            value = self.f.constant + integers.whole_part(self.f)[1] * k
            step = restated(self.f >= value, [fact]) or step
        if self.lower is None or value > self.lower:
            self.lower, self.step = value, step

    def at_least(self, value: fmpq) -> Step | None:
        if self.refutation:
            return ex_falso(self.f >= value, self.refutation)
        if self.step is None or self.lower is None or self.lower == value:
            return self.step
        return Identity(self.f >= value, (times(1, self.step), times(self.lower - value)))


class BranchAndBound:
    """It always works on the case with the lowest bound, and reports as that rises."""

    def __init__(
        self,
        f: Polynomial,
        given: Sequence[Hypothesis],
        whole: frozenset[str],
        options: Options,
        deadline: Deadline,
    ) -> None:
        self.f, self.given, self.whole = f, given, whole
        self.options, self.deadline = options, deadline
        self.tree = Branch.root(f, given, whole)
        self.leaves = {self.tree: Relaxed(self, self.tree)}
        self.upper: fmpq | None = None
        self.best: dict[str, fmpq] = {}
        self.tried: set[tuple[fmpq, ...]] = set()

    def run(self) -> None:
        root, due = self.leaves[self.tree], 1
        while (lowest := self.lowest()) and not self.is_closed(lowest):
            incumbent = lowest.search.incumbent
            point = incumbent.minimizer.lowest() if incumbent.is_plausible() else None
            if point:
                self.round(point)
            if self.is_closed(lowest):
                break
            # A degree asks for a Putinar proof, which has no cases.
            if point and self.options.degree is None and lowest.case.split(point):
                del self.leaves[lowest.case]
                self.leaves |= {case: Relaxed(self, case, lowest) for case in lowest.case.children}
                for case in lowest.case.children:
                    self.leaves[case].advance()
            elif lowest.is_done:
                break
            else:
                lowest.advance()
            if len(self.leaves) >= due:  # each report writes out the whole proof
                due = 1 + len(self.leaves) * 3 // 2
                self.report()
        if lowest and lowest.search.is_closed() and lowest.lower != self.upper:
            lowest.search.polish()  # the other variables may have an exact minimum
        self.report()
        if (lowest := self.lowest()) and not self.is_closed(lowest):
            worker.report((lowest if lowest.lower is None else root).search.give_up())

    def lowest(self) -> Relaxed | None:
        """None if every case is refuted."""
        cases = (leaf for leaf in self.leaves.values() if not leaf.refutation)
        return min(cases, key=lambda leaf: (leaf.lower is not None, leaf.lower or 0), default=None)

    def is_closed(self, lowest: Relaxed) -> bool:
        if lowest.lower is None or self.upper is None:
            return False
        if self.f.variables <= self.whole and self.f.degree:
            return lowest.lower >= self.upper
        return self.upper - lowest.lower <= binary(CLOSED_GAP) * lowest.search.incumbent.unit(
            self.upper
        )

    def round(self, point: Mapping[str, float]) -> None:
        """Round the whole coordinates, and search for the others."""
        fixed = {x: fmpq(round(point[x])) for x in sorted(self.whole) if x in point}
        if (key := tuple(fixed.values())) in self.tried:
            return
        self.tried.add(key)
        f, given = self.f.substitute(fixed), [g.substitute(fixed) for g in self.given]
        if not all(g.degree or g.holds_at({}) for g in given):
            return

        def offer(finding: Finding) -> None:
            if isinstance(finding, Point):
                others = dict.fromkeys(point.keys() - finding.box.keys(), fmpq())
                found = Point(others | fixed | dict(finding.values), finding.box)
                if self.upper is None or Evaluation(found).above(self.f) < self.upper:
                    self.upper, self.best = Evaluation(found).above(self.f), found.middle
                    worker.report(found)

        if not any(thing.degree for thing in (f, *given)):
            offer(Point({}))
            return
        incumbent = Incumbent(f, [g for g in given if g.degree], offer)
        incumbent.explore(FEW_STARTS)
        incumbent.enclose()

    def report(self) -> None:
        lowest = self.lowest()
        if not lowest and (step := self.tree.proof(lambda case: self.leaves[case].refutation)):
            worker.report(Proof(certificate := Certificate({"claim": step}), certificate))
        bound = lowest.lower if lowest else None
        if bound is not None and (
            step := self.tree.proof(lambda c: self.leaves[c].at_least(bound))
        ):
            worker.report(Proof(Certificate({"claim": step}), bound=bound))
        if lowest and self.upper is not None:
            best = (
                [{x: approximate(v) for x, v in self.best.items()}]
                if self.is_closed(lowest)
                else []
            )
            worker.report(Estimate(approximate(self.upper), best))
