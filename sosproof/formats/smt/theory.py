"""Asks `refute` about the relations of one case, and about as few of them as will do."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from flint import fmpq

from sosproof.algebra import Hypothesis, rational
from sosproof.errors import OutOfTime
from sosproof.prover import Cause, Result, Status, refute
from sosproof.prover.api import MOST_SECONDS, Listener
from sosproof.syntax.formula import Rule
from sosproof.worker import Deadline

Point = dict[str, fmpq]

# Shrinking a conflict only saves time, so an attempt gets little more than the conflict took.
SHRINK_SECONDS, SHRINK_FACTOR = 1.0, 3


@dataclass
class Theory:
    degree: int | None
    deadline: Deadline
    progress: Listener | None
    answers: dict[frozenset[Hypothesis], tuple[Result, float]] = field(default_factory=dict)

    def require_time(self) -> None:
        if self.deadline.left() <= 0:
            raise OutOfTime(f"out of time after {self.deadline.seconds:g} s")

    @property
    def longest(self) -> float:
        return min(self.deadline.seconds, MOST_SECONDS)

    def may_improve(self, result: Result) -> bool:
        """Whether more time is to be had for a case left open, and could settle it."""
        _, allowed = self.answers[frozenset(result.hypotheses)]
        return result.cause is not Cause.NO_PROOF_OF_DEGREE and allowed < self.longest

    def ask(self, rules: Sequence[Rule], seconds: float) -> Result:
        relations = [rule.relation for rule in rules]
        known, allowed = self.answers.get(key := frozenset(relations), (None, 0))
        if known is None or (known.status is Status.UNKNOWN and allowed < seconds):
            limit = max(0, min(seconds, self.deadline.left()))
            known = refute(relations, self.degree, limit, progress=self.progress)
            self.answers[key] = known, seconds
        if known.status is Status.UNKNOWN:
            self.require_time()
        return known

    def settle(self, rules: Sequence[Rule], seconds: float) -> Point | Result:
        """A solution; or else a refutation of few of the rules, or the reason for neither."""
        names = {x for rule in rules for x in rule.relation.variables}
        for value in (0, 1, -1):  # enough for Bool constants
            point = dict.fromkeys(names, fmpq(value))
            if all(rule.relation.holds_at(point) for rule in rules):
                return point
        start = time.monotonic()
        result = self.ask(rules, seconds)
        if result.counterexample is not None:
            return {x: rational(value) for x, value in result.counterexample.items()}
        if result.status is Status.PROVED:
            patience = max(SHRINK_SECONDS, SHRINK_FACTOR * (time.monotonic() - start))
            return self.shrunk(used(rules, result), result, patience)
        return result

    def shrunk(self, rules: list[Rule], result: Result, seconds: float) -> Result:
        """Drop the chosen relations that the refutation can do without, in halving runs.

        A solver's proof uses all it is given, and such a conflict would rule out one case only.
        """
        needed = [rule for rule in rules if rule.guard is None]
        doubtful = [rule for rule in rules if rule.guard is not None]
        run = max(1, len(doubtful) - 1)  # the newest choice is likely to be the culprit
        while doubtful:
            rest = needed + doubtful[run:]
            if rest and (smaller := self.ask(rest, seconds)).status is Status.PROVED:
                result, doubtful = smaller, used(doubtful[run:], smaller)
                run = max(1, min(run, len(doubtful) - 1))
            elif run > 1:
                run //= 2
            else:
                needed.append(doubtful.pop(0))
                run = max(1, len(doubtful) - 1)
        return result


def used(rules: Sequence[Rule], result: Result) -> list[Rule]:
    assert result.theorem
    return [rule for rule in rules if rule.relation in result.theorem.hypotheses]


def independent(rules: Sequence[Rule]) -> Iterator[list[Rule]]:
    """The rules in groups that share no variable, the smallest first, each in the order given."""
    import networkx

    sets = networkx.utils.UnionFind()
    for rule in rules:
        sets.union(*rule.relation.variables)
    groups: dict[str, list[Rule]] = {}
    for rule in rules:
        groups.setdefault(sets[min(rule.relation.variables)], []).append(rule)
    yield from sorted(groups.values(), key=len)
