"""Runs the steps of a search in this process, or in workers.

A search is a function that passes each slow step to a `Steps`. It does little else, since only a
worker can be stopped when time runs out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from sosproof import worker
from sosproof.parallel import imap_unordered
from sosproof.worker import Deadline, Listener

R = TypeVar("R")


class Steps:
    """Runs the steps one by one, in this process."""

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        return function(*arguments)

    def starmap(self, function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]:
        return [self.call(function, *arguments) for arguments in calls]


@dataclass(frozen=True)
class _InWorkers(Steps):
    """Sends each step to a worker, and independent steps to several at once."""

    deadline: Deadline
    progress: Listener | None = None

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        return worker.call(function, arguments, self.deadline, self.progress)

    def starmap(self, function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]:
        if len(calls) < 2:
            return super().starmap(function, calls)
        results = dict(imap_unordered(partial(worker.call, function), calls, None, self.deadline))
        return [results[place] for place in range(len(calls))]


def configured() -> Steps:
    """Steps with no time limit, side by side if `joblib.parallel_config` allows."""
    return _InWorkers(Deadline(None)) if _is_parallel() else Steps()


def run(search: Callable[[Steps], R], deadline: Deadline, progress: Listener | None) -> R:
    """The result of a search, by the deadline."""
    workers = _InWorkers(deadline, progress)
    # With one job the whole search goes to one worker, which saves copying between the steps.
    return search(workers) if _is_parallel() else workers.call(search, Steps())


def _is_parallel() -> bool:
    from joblib import effective_n_jobs  # slow to import, and workers never ask

    return bool(effective_n_jobs(None) > 1)
