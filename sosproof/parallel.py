"""Independent solves side by side, on whichever joblib backend the user has chosen."""

import numbers
import warnings
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from sosproof.errors import InputError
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


def checked_jobs(n_jobs: int | None) -> int | None:
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise InputError(f"the number of jobs must be 1 or more, or -1 for all, not {n_jobs!r}")
    return n_jobs


def _placed(
    place: int, solve: Callable[[T, Deadline], R], task: T, deadline: Deadline
) -> tuple[int, R]:
    return place, solve(task, deadline)
