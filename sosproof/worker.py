"""Runs searches in a child process, so that they can be stopped at any moment.

Solvers and flint hold the interpreter for minutes, swallow Ctrl-C, and abort when memory runs
out. The child is a fresh interpreter, kept between calls: `fork` is unsafe beside threads, and
`multiprocessing` would run the user's script again.
"""

import atexit
import gc
import logging
import math
import numbers
import os
import pickle
import pkgutil
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO, Any, TypeVar, TypeVarTuple

from sosproof._gc import uncollected
from sosproof.errors import Error, InputError, OutOfTime, SolverError

# Our matrices are small enough that more threads only wait for each other.
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "RAYON")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"  # NumPy uses Accelerate on macOS
START = "import sys; sys.path[:] = sys.argv[2:]; from sosproof.worker import serve; serve()"
HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PR_SET_PDEATHSIG = 1  # from Linux's prctl.h
HORIZON = 3_600  # the seconds that a search plans for, if it has no time limit
IN_PROCESS = "SOSPROOF_IN_PROCESS"  # set it to debug a search, which then has no time limit
MAX_IDLE = 8  # each holds about 100 MB

Message = tuple[str, Any]
Listener = Callable[[str], object]
Answerer = Callable[[Any], Any]
T = TypeVar("T")
Ts = TypeVarTuple("Ts")

log = logging.getLogger("sosproof")
_sink: ContextVar[Callable[[object], object]] = ContextVar("sink")
_answerer: ContextVar[Answerer | None] = ContextVar("answerer", default=None)
_enclosing: ContextVar["Deadline | None"] = ContextVar("enclosing", default=None)


class Deadline:
    """A time limit in seconds, counted from now. `None` is no limit.

    It also ends with the deadline that it is `within`. A worker's start counts only against that
    one, or else a short limit on a busy machine would stop each worker before it did any work.
    """

    def __init__(self, seconds: float | None, within: "Deadline | None" = None) -> None:
        if seconds is not None and not (isinstance(seconds, numbers.Real) and seconds >= 0):
            raise InputError(f"the time limit must be a number of seconds, not {seconds!r}")
        self.seconds = math.inf if seconds is None else float(seconds)
        self.end = time.monotonic() + self.seconds
        self.within = within or _enclosing.get()
        self.waited = 0.0  # for workers to start

    def left(self) -> float:
        own = self.end + self.waited - time.monotonic()
        return min(own, self.within.left()) if self.within else own

    @contextmanager
    def enclosing(self) -> Iterator[None]:
        """The deadlines that this thread makes meanwhile are within this one."""
        token = _enclosing.set(self)
        try:
            yield
        finally:
            _enclosing.reset(token)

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
        self.seconds, self.within, self.waited = state[0], None, 0.0
        self.end = time.monotonic() + state[1] - time.time()


def call(
    job: Callable[[*Ts], T],
    arguments: tuple[*Ts],
    deadline: Deadline,
    progress: Listener | None = None,
) -> T:
    """What a function returns, when it is run in a child process."""
    result: T = list(stream(job, arguments, deadline, progress))[-1]
    return result


def stream(
    job: Callable[[*Ts], object],
    arguments: tuple[*Ts],
    deadline: Deadline,
    progress: Listener | None = None,
) -> Iterator[Any]:
    """Yield what a job passes to `report` as it goes, and last what it returns.

    What it logs goes to this process's loggers, and at the level INFO also to `progress`.
    """

    def tell(_: str, level: int, message: str) -> None:
        if progress and level == logging.INFO:
            progress(message)

    # A child can be stopped already, and so needs another only for a limit of its own.
    if os.environ.get(IN_PROCESS) or (_is_child and deadline.left() == math.inf):
        items: list[object] = []
        with _reporting(items.append, tell, logging.INFO):
            items.append(job(*arguments))
        yield from items
        return
    deadline.require()
    asked, worker = time.monotonic(), _acquire()
    started = reusable = False
    answer = answerer()
    try:
        worker.send((job, arguments, min(log.getEffectiveLevel(), logging.INFO), bool(answer)))
        while not reusable:
            kind, content = worker.receive(deadline if started else deadline.within or deadline)
            reusable = kind in ("result", "error")
            if kind == "started":
                started = True
                if deadline.within:
                    deadline.waited += time.monotonic() - asked
            elif kind == "log":
                logging.getLogger(content[0]).log(content[1], "%s", content[2])
                tell(*content)
            elif kind == "question" and answer:
                worker.send(answer(content))
            elif kind == "error":
                raise content
            else:
                yield content
    finally:
        if reusable and len(_idle) < MAX_IDLE:
            _idle.append(worker)
        else:
            worker.stop()


def report(item: object) -> None:
    """From a job: hand something over now, in case the time runs out."""
    _sink.get()(item)


@contextmanager
def answering(answer: Answerer | None) -> Iterator[None]:
    """The jobs that this thread starts meanwhile may have it call this function for them."""
    token = _answerer.set(answer)
    try:
        yield
    finally:
        _answerer.reset(token)


def answerer() -> Answerer | None:
    """From a job: the function that its caller is `answering` with."""
    return _answerer.get()


@dataclass(frozen=True)
class Named:
    """Stands for the job `module:function`, so that only the child need import that module."""

    name: str

    def __call__(self, *arguments: object) -> Any:
        return pkgutil.resolve_name(self.name)(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)


class _Forward(logging.Handler):
    def __init__(self, send: Callable[[str, int, str], object]) -> None:
        super().__init__()
        self.send = send

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.name, record.levelno, self.format(record))


@contextmanager
def _reporting(
    sink: Callable[[object], object], send: Callable[[str, int, str], object], level: int
) -> Iterator[None]:
    token, handler, before = _sink.set(sink), _Forward(send), log.level
    log.addHandler(handler)
    log.setLevel(min(level, log.getEffectiveLevel()))
    try:
        yield
    finally:
        log.setLevel(before)
        log.removeHandler(handler)
        _sink.reset(token)


class _Worker:
    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        launched: queue.SimpleQueue[subprocess.Popen[bytes] | OSError] = queue.SimpleQueue()

        def attend() -> None:
            # Linux ends the child with the thread that made it, so that must be this one.
            try:
                launched.put(process := _launch())
            except OSError as error:
                launched.put(error)
            else:
                assert process.stdout
                _listen(process.stdout, self.inbox)

        threading.Thread(target=attend, daemon=True).start()
        if isinstance(process := launched.get(), OSError):
            raise SolverError(f"the search process cannot start: {process}")
        assert process.stdin
        self.process, self.jobs = process, process.stdin

    def send(self, job: object) -> None:
        with suppress(OSError):  # `receive` reports a child that died
            _write(self.jobs, job)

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
_is_child = False


def _launch() -> subprocess.Popen[bytes]:
    environment = ONE_THREAD | dict(os.environ)
    environment.pop("PYTHONPATH", None)  # it is in the import path, and may be relative
    return subprocess.Popen(
        [sys.executable, "-P", "-c", START, str(os.getpid()), *_import_path()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        # Ctrl-C is the parent's to handle. POSIX needs the first option, and Windows the second.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _import_path() -> list[str]:
    """The folders that this process imports from, bar the current one, which may hold anything.

    A relative entry means the folder that it meant when it was first searched.
    """
    entries = [getattr(sys.path_importer_cache.get(entry), "path", entry) for entry in sys.path]
    folders = [entry for entry in entries if isinstance(entry, str) and os.path.isabs(entry)]
    return folders if HOME in map(os.path.normpath, folders) else [HOME, *folders]


def _acquire() -> _Worker:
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


def _write(pipe: IO[bytes], message: object) -> None:
    with uncollected():
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    pipe.writelines([len(data).to_bytes(8), data])
    pipe.flush()


def _listen(pipe: IO[bytes], inbox: queue.SimpleQueue[bytes]) -> None:
    """Queue each message from the pipe, and then an empty one."""
    with pipe:
        while size := int.from_bytes(pipe.read(8)):
            data = pipe.read(size)
            if len(data) == size:
                inbox.put(data)
    inbox.put(b"")


def _run(data: bytes, inbox: queue.SimpleQueue[bytes], results: IO[bytes]) -> None:
    def send(kind: str, content: object) -> None:
        _write(results, (kind, content))

    def ask(question: object) -> Any:
        send("question", question)
        return pickle.loads(inbox.get())

    with uncollected():
        modules = len(sys.modules)
        job, arguments, level, may_ask = pickle.loads(data)
        if len(sys.modules) > modules:
            gc.freeze()  # they are there to stay, so no collection need look through them
    send("started", None)
    with (
        _reporting(lambda item: send("item", item), lambda *record: send("log", record), level),
        answering(ask if may_ask else None),
    ):
        result = job(*arguments)
    send("result", result)


def _end_with(parent: int) -> None:
    """A fork of the parent keeps the pipes open, so their end is not enough to go by."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(0)

    if sys.platform == "linux":  # this works even while a solver holds the interpreter
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if sys.platform != "win32":  # it has no fork, and a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()


def serve() -> None:
    """The child's loop. It ends with its parent, even in the middle of a job."""
    global _is_child
    _is_child = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with(int(sys.argv[1]))
    gc.set_threshold(50_000, 2, 10)  # searches make many objects, and few cycles
    jobs, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Solvers print. And on Windows, NumPy's import hangs while a thread reads standard input:
    # https://github.com/numpy/numpy/issues/24290
    with open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        _listen(jobs, inbox)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while data := inbox.get():
        try:
            _run(data, inbox, results)
        except Error as error:
            _write(results, ("error", error))
        except MemoryError:
            _write(results, ("error", SolverError("the search ran out of memory")))
        except Exception:
            _write(
                results, ("error", RuntimeError(f"the search failed:\n{traceback.format_exc()}"))
            )
        gc.collect()
