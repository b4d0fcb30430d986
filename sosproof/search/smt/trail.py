"""The choices made so far, with what follows from them: conflict-driven clause learning."""

from collections import defaultdict
from collections.abc import Iterable

from sosproof.search.smt.conflicts import Conflict, Conflicts, Literal


class Trail:
    def __init__(self, conflicts: Conflicts, known: Iterable[Conflict]) -> None:
        self.conflicts = conflicts
        self.level: dict[Literal, int] = {}  # of each literal that holds, in the order of arrival
        self.reason: dict[Literal, Conflict | None] = {}  # None for a decision
        self.depth = 0
        self.holding: defaultdict[Literal, list[Conflict]] = defaultdict(list)
        self.pending: list[Conflict] = []
        for conflict in known:
            self._add(conflict)

    def decide(self, literal: Literal) -> None:
        self.depth += 1
        self._assign(literal, None)

    def propagate(self) -> Conflict | None:
        """Make every forced choice, or return a conflict whose literals all hold."""
        level = self.level
        while self.pending:
            conflict = self.pending.pop()
            missing = [literal for literal in conflict.literals if literal not in level]
            if not missing:
                return conflict
            if len(missing) == 1 and ~missing[0] not in level:
                self._assign(~missing[0], conflict)
        return None

    def learn(self, conflict: Conflict) -> Conflict:
        """Resolve back to one literal of the last decision involved, and undo that decision.

        A conflict that involves no decision comes back with no literals: the search is over.
        """
        levels = sorted(self.level[literal] for literal in conflict.literals)
        top = levels[-1] if levels else 0
        for literal in reversed(self.level):
            if literal in conflict.literals:
                others = max((self.level[k] for k in conflict.literals if k != literal), default=0)
                if others < top:
                    self._undo(others)
                    self._add(conflict)
                    break
                reason = self.reason[literal]
                assert reason is not None
                conflict = self.conflicts.resolve(literal, conflict, reason)
        return conflict

    def _add(self, conflict: Conflict) -> None:
        self.pending.append(conflict)
        for literal in conflict.literals:
            self.holding[literal].append(conflict)

    def _assign(self, literal: Literal, reason: Conflict | None) -> None:
        self.level[literal], self.reason[literal] = self.depth, reason
        self.pending += self.holding[literal]

    def _undo(self, depth: int) -> None:
        self.depth = depth
        self.pending.clear()
        while self.level and next(reversed(self.level.values())) > depth:
            self.level.popitem()
