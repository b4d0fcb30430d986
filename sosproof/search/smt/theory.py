"""Asks `refute` about the relations of one case, and about as few of them as will do."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Hypothesis
from sosproof.core.kernel import Assume, Counterexample
from sosproof.core.syntax.formula import Rule
from sosproof.exact.univariate import decide
from sosproof.search import Cause, Result, Status, refute
from sosproof.search.findings import Point
from sosproof.worker import HORIZON, Deadline, Listener

Values = dict[str, fmpq]  # the rational coordinates of a point

# Shrinking a conflict only saves time, so an attempt gets little more than the conflict took.
SHRINK_SECONDS, SHRINK_FACTOR = 1.0, 3
# Attempts that may fail at first, and those that a success earns. Each conflict earns one.
SHRINK_CREDIT, SHRINK_REWARD = 20, 10
# Nudging runs in this process, where it cannot be stopped, so it takes only small tasks.
NUDGE_VARIABLES, NUDGE_RELATIONS, NUDGE_DEGREE = 4, 50, 6


@dataclass
class Theory:
    degree: int | None
    deadline: Deadline
    progress: Listener | None
    answers: dict[frozenset[Hypothesis], tuple[Result, float]] = field(default_factory=dict)
    credit: int = SHRINK_CREDIT

    @property
    def longest(self) -> float:
        return min(self.deadline.seconds, HORIZON)

    def may_improve(self, result: Result) -> bool:
        """Whether more time is to be had for a case left open, and could settle it."""
        _, allowed = self.answers[frozenset(result.hypotheses)]
        return result.cause is not Cause.NO_PROOF_OF_DEGREE and allowed < self.longest

    def ask(self, rules: Sequence[Rule], seconds: float) -> Result:
        relations = [rule.relation for rule in rules]
        known, allowed = self.answers.get(key := frozenset(relations), (None, 0))
        if known is None or (known.status is Status.UNKNOWN and allowed < seconds):
            limit = max(0, min(seconds, self.deadline.left()))
            with self.deadline.enclosing():
                known = refute(relations, self.degree, limit, progress=self.progress)
            self.answers[key] = known, seconds
        if known.status is Status.UNKNOWN:
            self.deadline.require()
        return known

    def settle(self, rules: Sequence[Rule], point: Values, seconds: float) -> Point | Result:
        """A change to the point that satisfies the rules.

        Or else a refutation of few of them, or the reason for neither.
        """
        if (change := _nudge(rules, point)) is not None:
            return Point(change)
        start = time.monotonic()
        result = self.ask(rules, seconds)
        if result.evidence and isinstance(found := result.evidence.content, Counterexample):
            return found.place
        if result.status is Status.PROVED:
            patience = max(SHRINK_SECONDS, SHRINK_FACTOR * (time.monotonic() - start))
            return self.shrunk(used(rules, result), result, point, patience)
        return result

    def shrunk(self, rules: list[Rule], result: Result, point: Values, seconds: float) -> Result:
        """Drop the chosen relations that the refutation can do without, in runs.

        A solver's proof may use all it is given, and such a conflict rules out one case only.
        """
        needed = [rule for rule in rules if rule.guard is None]
        doubtful = [rule for rule in rules if rule.guard is not None]
        run = len(doubtful) - 1  # the newest choice is likely to be the culprit
        self.credit += 1
        while doubtful and self.credit:
            run = max(1, min(run, len(doubtful) - 1))
            rest = needed + doubtful[run:]
            if _nudge(rest, point) is None:
                if (smaller := self.ask(rest, seconds)).status is Status.PROVED:
                    result, doubtful, run = smaller, used(doubtful[run:], smaller), 2 * run
                    self.credit += SHRINK_REWARD
                    continue
                self.credit -= 1
            if run == 1:
                needed.append(doubtful.pop(0))
            run //= 2
        return result


def used(rules: Sequence[Rule], result: Result) -> list[Rule]:
    assert result.theorem
    return [rule for rule in rules if rule.relation in result.theorem.hypotheses]


def _nudge(rules: Sequence[Rule], point: Values) -> Values | None:
    """A new value for one variable that satisfies every rule, which needs no solver."""
    relations = [rule.relation for rule in rules]
    if not all(r.variables <= point.keys() for r in relations):
        return None
    failing = [r.variables for r in relations if not r.holds_at(point)]
    if not failing:
        return {}
    for x in sorted(frozenset.intersection(*failing))[:NUDGE_VARIABLES]:
        lines = [
            r.substitute({y: point[y] for y in r.variables - {x}})
            for r in relations
            if x in r.variables
        ]
        if len(lines) <= NUDGE_RELATIONS and all(r.degree <= NUDGE_DEGREE for r in lines):
            found = decide(CONTRADICTION, list(map(Assume, lines)), cases=False)
            if isinstance(found, dict):
                return {x: found.get(x, point[x])}
    return None
