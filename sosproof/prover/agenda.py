"""Runs the cheapest of several lines of attack first, within a budget."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

from numpy.linalg import LinAlgError

T = TypeVar("T")


@dataclass(frozen=True)
class Task(Generic[T]):
    """`cost` is an estimate in seconds. Tasks run in order of cost times `reluctance`."""

    run: Callable[[], T | None]
    cost: float
    reluctance: float = 1
    always: bool = False  # run it whatever the budget


class Agenda(Generic[T]):
    """Estimates decide, not the clock, so that the same call gives the same answer."""

    def __init__(self) -> None:
        self.spent = 0.0
        self._heap: list[tuple[float, int, Task[T], Iterator[Task[T]]]] = []
        self._unread: list[Iterator[Task[T]]] = []  # lines whose next task is not needed yet
        self._order = count()

    def add(self, line: Iterable[Task[T]]) -> None:
        """A line of tasks, each dearer than the last. Each is made when the last has failed."""
        tasks = iter(line)
        if task := next(tasks, None):
            heappush(self._heap, (task.cost * task.reluctance, next(self._order), task, tasks))

    def run(self, budget: float) -> T | None:
        """The first result, while the total spent stays within the budget. It can be resumed."""
        postponed, result = [], None
        while result is None:
            while self._unread:
                self.add(self._unread.pop())
            if not self._heap:
                break
            *_, task, tasks = entry = heappop(self._heap)
            if self.spent + task.cost > budget and not task.always:
                postponed.append(entry)
                continue
            self.spent += task.cost
            # Floating point may break down on one attempt, and not on the next.
            with suppress(ArithmeticError, LinAlgError):
                result = task.run()
            self._unread.append(tasks)
        for entry in postponed:
            heappush(self._heap, entry)
        return result
