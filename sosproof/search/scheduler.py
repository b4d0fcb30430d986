"""Runs the cheapest of the tasks at hand first, for as long as there is time."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf

from numpy.linalg import LinAlgError

from sosproof.errors import TooLarge
from sosproof.worker import HORIZON, Deadline

log = logging.getLogger(__name__)

OVERESTIMATE = 3  # estimates can be this many times too high
GROWTH = 5  # from one round's budget to the next


@dataclass(frozen=True)
class Task:
    """Tasks run in order of their estimated `seconds` times their `penalty`."""

    run: Callable[[], object]
    seconds: float
    penalty: float = 1
    required: bool = False  # start it even if it seems too long for the time or the budget left


class Scheduler:
    """Estimates decide the order, not the clock, so that the same call gives the same answer.

    The clock decides only where to stop.
    """

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self.spent = 0.0  # in estimated seconds
        self.budget = inf  # of the current run
        self.skipped = inf  # the shortest task for which there was no time
        self.refusal: TooLarge | None = None  # the first task that was past a limit of size
        self._heap: list[tuple[float, int, Task, Iterator[Task]]] = []
        self._unread: list[Iterator[Task]] = []  # sequences whose next task is not needed yet
        self._order = count()

    def add(self, sequence: Iterable[Task]) -> None:
        """Tasks to run one after another. Each is made only when the last one has run."""
        self._unread.append(iter(sequence))

    def run(self, until: Callable[[], object], budget: float = inf) -> None:
        """Stop before the total spent would pass the budget. A larger budget resumes it."""
        self.budget = budget
        while not until() and not self.is_exhausted():
            task = self._heap[0][2]
            if self.spent + (0 if task.required else task.seconds) > budget:
                return
            tasks = heappop(self._heap)[3]
            self.spent += task.seconds
            self._guarded(task.run)
            self._unread.append(tasks)

    def is_exhausted(self) -> bool:
        while True:
            while self._unread:
                self._guarded(self._read)
            if not self._heap:
                return True
            task = self._heap[0][2]
            if task.required or task.seconds <= OVERESTIMATE * min(self.deadline.left(), HORIZON):
                return False
            self.skipped = min(self.skipped, task.seconds)
            heappop(self._heap)

    def _read(self) -> None:
        tasks = self._unread.pop(0)
        if task := next(tasks, None):
            heappush(self._heap, (task.seconds * task.penalty, next(self._order), task, tasks))

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            action()
        except TooLarge as refusal:
            self.refusal = self.refusal or refusal
        except (ArithmeticError, LinAlgError):  # which may befall one task, and not the next
            log.debug("floating point broke down", exc_info=True)


def budgets(first: float) -> Iterator[float]:
    """For rounds in which several searches take turns."""
    return (first * GROWTH**k for k in count())
