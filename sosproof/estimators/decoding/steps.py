"""Where the steps of a search run.

A search is a function that hands each slow step to a `Steps`. It does little else, since only a
worker can be stopped when time runs out.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from sosproof import worker
from sosproof.parallel import side_by_side
from sosproof.worker import Deadline

R = TypeVar("R")
Progress = Callable[[str], object] | None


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
    progress: Progress = None

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        return _in_worker(function, arguments, self.deadline, self.progress)

    def starmap(self, function: Callable[..., R], calls: Sequence[tuple[Any, ...]]) -> list[R]:
        if len(calls) < 2:
            return super().starmap(function, calls)
        results = dict(side_by_side(partial(_in_worker, function), calls, None, self.deadline))
        return [results[place] for place in range(len(calls))]


def configured() -> Steps:
    """Steps with no time limit, side by side if `joblib.parallel_config` allows."""
    return _InWorkers(Deadline(None)) if _is_parallel() else Steps()


def run(search: Callable[[Steps], R], deadline: Deadline, progress: Progress) -> R:
    """The result of a search, by the deadline."""
    workers = _InWorkers(deadline, progress)
    # With one job the whole search goes to one worker, which saves copying between the steps.
    return search(workers) if _is_parallel() else workers.call(search, Steps())


def _is_parallel() -> bool:
    from joblib import effective_n_jobs  # slow to import, and workers never ask

    return bool(effective_n_jobs(None) > 1)


def _in_worker(
    function: Callable[..., R],
    arguments: tuple[Any, ...],
    deadline: Deadline,
    progress: Progress = None,
) -> R:
    results: list[R] = list(
        worker.stream(f"{__name__}:_job", (function, arguments), deadline, progress)
    )
    return results[0]


def _job(function: Callable[..., R], arguments: tuple[Any, ...]) -> Iterator[R]:
    yield function(*arguments)
