"""Independent solves side by side, on whichever joblib backend the user has chosen."""

import numbers
import pickle
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TypeVar

from sosproof import worker
from sosproof._gc import uncollected
from sosproof.errors import InputError, OutOfTime
from sosproof.worker import Deadline

T = TypeVar("T")
R = TypeVar("R")


def imap_unordered(
    solve: Callable[[T, Deadline], R], tasks: Sequence[T], n_jobs: int | None, deadline: Deadline
) -> Generator[tuple[int, R], None, None]:
    """Yield the place of each task and `solve(task, deadline)`, in the order that they finish.

    `solve` should spend its time in `worker.call`, which gives each thread a process of its
    own. Closing the generator stops the solves that are still running on this machine.
    `n_jobs=None` follows `joblib.parallel_config`, and otherwise takes every core.
    """
    if checked_jobs(n_jobs) == 1 or len(tasks) < 2:
        yield from ((place, solve(task, deadline)) for place, task in enumerate(tasks))
        return
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    shared = Deadline(deadline.seconds, within=deadline)
    backend, configured = get_active_backend()
    run = Parallel(
        n_jobs or configured or -1,
        # `multiprocessing` gives no result before the last, and each thread has a process anyway.
        backend=None if backend.supports_return_generator else "threading",
        prefer="threads",
        return_as="generator_unordered",
        batch_size=1,  # or else a finished solve waits for its neighbours
    )
    try:
        results = run(delayed(_placed)(place, solve, t, shared) for place, t in enumerate(tasks))
        for result in results:  # noqa: UP028  `yield from` would close it before the solves stop
            yield result
    except GeneratorExit:
        shared.expire()
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the abandoned tasks
            results.close()
        raise
    finally:
        shared.expire()


def lending(n_jobs: int | None) -> AbstractContextManager[None]:
    """Meanwhile, a job's `map_for_job` runs on this process's backend, which only it knows."""
    return worker.answering(None if checked_jobs(n_jobs) == 1 else partial(_map_packed, n_jobs))


def map_for_job(
    solve: Callable[[T, Deadline], R], tasks: Sequence[T], deadline: Deadline, share: bool
) -> list[R | None]:
    """From a job: `solve(task, deadline)` for each task, or None if the time ran out.

    To `share` is to have the caller run them side by side, if it is `lending`. They travel as
    bytes, so that it need not read them.
    """
    if not (share and len(tasks) > 1 and (ask := worker.answerer())):
        return [solve(task, deadline) if deadline.left() > 0 else None for task in tasks]
    packed = ask(([pickle.dumps((solve, task)) for task in tasks], deadline))
    with uncollected():
        return [pickle.loads(result) if result else None for result in packed]


def _map_packed(n_jobs: int | None, question: tuple[list[bytes], Deadline]) -> list[bytes | None]:
    tasks, deadline = question
    results = dict(imap_unordered(_in_worker, tasks, n_jobs, deadline))
    return [results[place] for place in range(len(tasks))]


def _in_worker(packed: bytes, deadline: Deadline) -> bytes | None:
    with suppress(OutOfTime):
        return worker.call(_unpacked, (packed, deadline), deadline)
    return None


def _unpacked(packed: bytes, deadline: Deadline) -> bytes:
    solve, task = pickle.loads(packed)
    return pickle.dumps(solve(task, deadline))


def checked_jobs(n_jobs: int | None) -> int | None:
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise InputError(f"the number of jobs must be 1 or more, or -1 for all, not {n_jobs!r}")
    return n_jobs


def _placed(
    place: int, solve: Callable[[T, Deadline], R], task: T, deadline: Deadline
) -> tuple[int, R]:
    return place, solve(task, deadline)
