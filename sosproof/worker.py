"""Runs searches in a child process, so that they can be stopped at any moment.

Solvers and flint hold the interpreter for minutes, swallow Ctrl-C, and abort when memory runs
out. The child is a fresh interpreter, kept between calls: `fork` is unsafe beside threads, and
`multiprocessing` would run the user's script again.
"""

import atexit
import gc
import math
import numbers
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO, Any, TypeVar

from sosproof.errors import Error, InputError, OutOfTime, SolverError
from sosproof.garbage import uncollected

# Our matrices are small enough that more threads only wait for each other.
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "RAYON")}
START = "import sys; sys.path[:] = sys.argv[1:]; from sosproof.worker import serve; serve()"
MAX_IDLE = 8  # each holds about 100 MB

Message = tuple[str, Any]
T = TypeVar("T")


class Deadline:
    """A time limit in seconds, counted from now. `None` is no limit.

    It also ends with the deadline that it is `within`.
    """

    def __init__(self, seconds: float | None, within: "Deadline | None" = None) -> None:
        if seconds is not None and not (isinstance(seconds, numbers.Real) and seconds >= 0):
            raise InputError(f"the time limit must be a number of seconds, not {seconds!r}")
        self.seconds = math.inf if seconds is None else float(seconds)
        self.end = time.monotonic() + self.seconds
        self.within = within

    def left(self) -> float:
        return min(self.end - time.monotonic(), self.within.left() if self.within else math.inf)

    def expire(self) -> None:
        """Stop whatever waits on it, in any thread."""
        self.end = -math.inf

    def require(self) -> float:
        """The seconds left, if there are any."""
        if (left := self.left()) <= 0:
            raise OutOfTime(f"out of time after {self.seconds:g} s")
        return left

    # Machines share only the calendar's clock.
    def __getstate__(self) -> tuple[float, float]:
        return self.seconds, time.time() + self.left()

    def __setstate__(self, state: tuple[float, float]) -> None:
        self.seconds, self.within = state[0], None
        self.end = time.monotonic() + state[1] - time.time()


def stream(
    job: str,
    arguments: tuple[Any, ...],
    deadline: Deadline,
    progress: Callable[[str], object] | None = None,
) -> Iterator[Any]:
    """Yield from the generator `module:function`, run in a child process.

    The job is named, not passed, so that this process need not import NumPy and the solvers.
    """
    if _to_parent and deadline.left() == math.inf:  # this is a child, which can be stopped already
        yield from _function(job)(*arguments)
        return
    deadline.require()
    worker = _hire()
    reusable = False
    try:
        worker.send(job, arguments)
        while not reusable:
            kind, content = worker.receive(deadline)
            reusable = kind in ("done", "error")
            if kind == "item":
                yield content
            elif kind == "progress" and progress:
                progress(content)
            elif kind == "call":
                worker.send("reply", content(deadline))
            elif kind == "error":
                raise content
    finally:
        if reusable and len(_idle) < MAX_IDLE:
            _idle.append(worker)
        else:
            worker.stop()


def tell(stage: str) -> None:
    """From a job: say where it has got to."""
    for pipe in _to_parent:
        _write(pipe, ("progress", stage))


def in_caller(function: Callable[[Deadline], T]) -> T:
    """From a job: call a picklable function in the user's process, with the job's deadline."""
    if not _to_parent:
        return function(Deadline(None))
    _write(_to_parent[0], ("call", function))
    reply: T = pickle.loads(_from_parent[0].get())[1]
    return reply


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=ONE_THREAD | dict(os.environ),
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        assert self.process.stdin and self.process.stdout
        self.jobs = self.process.stdin
        self.inbox = _listen(self.process.stdout, lambda: None)

    def send(self, name: str, content: object) -> None:
        with suppress(OSError):  # `receive` reports a child that died
            _write(self.jobs, (name, content))

    def receive(self, deadline: Deadline) -> Message:
        while True:
            left = deadline.require()
            with suppress(queue.Empty):  # short waits let Ctrl-C through on every platform
                data = self.inbox.get(timeout=min(left, 0.2))
                if not data:
                    raise SolverError("the search process died, most likely for lack of memory")
                with uncollected():
                    message: Message = pickle.loads(data)
                return message

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.jobs.close()


_idle: list[_Worker] = []
_to_parent: list[IO[bytes]] = []  # empty, except in a child
_from_parent: list[queue.SimpleQueue[bytes]] = []


def _hire() -> _Worker:
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.stop()
        return worker
    return _Worker()


@atexit.register
def _dismiss() -> None:
    while _idle:
        _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # the pipes are the parent's


def _write(pipe: IO[bytes], message: Message) -> None:
    with uncollected():
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def _listen(pipe: IO[bytes], at_end: Callable[[], object]) -> queue.SimpleQueue[bytes]:
    """Queue each message from the pipe, and then an empty one."""
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with pipe:
            while size := int.from_bytes(pipe.read(8)):
                data = pipe.read(size)
                if len(data) == size:
                    inbox.put(data)
        inbox.put(b"")
        at_end()

    threading.Thread(target=listen, daemon=True).start()
    return inbox


def _function(job: str) -> Any:
    module, name = job.split(":")
    return getattr(import_module(module), name)


def _run(data: bytes, results: IO[bytes]) -> None:
    with uncollected():
        modules = len(sys.modules)
        job, arguments = pickle.loads(data)
        function = _function(job)
        if len(sys.modules) > modules:
            gc.freeze()  # they are there to stay, so no collection need look through them
    for item in function(*arguments):
        _write(results, ("item", item))
    _write(results, ("done", None))


def serve() -> None:
    """The child's loop. It ends with its parent, even in the middle of a job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000, 2, 10)  # searches make many objects, and few cycles
    results = os.fdopen(os.dup(1), "wb")
    _to_parent.append(results)
    os.dup2(2, 1)  # solvers print
    inbox = _listen(os.fdopen(os.dup(0), "rb"), lambda: os._exit(0))
    _from_parent.append(inbox)
    while data := inbox.get():
        try:
            _run(data, results)
        except Error as error:
            _write(results, ("error", error))
        except MemoryError:
            _write(results, ("error", SolverError("the search ran out of memory")))
        except Exception:
            _write(
                results, ("error", RuntimeError(f"the search failed:\n{traceback.format_exc()}"))
            )
        gc.collect()
