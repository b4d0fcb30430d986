"""Shows how far a long search has got, at a terminal or in a notebook. A short one stays silent."""

import html
import math
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from sosproof.errors import InputError
from sosproof.worker import Listener

QUIET_SECONDS, REDRAW_SECONDS, LOG_SECONDS = 1.0, 0.25, 5.0
CELLS = 12

ProgressLike = Listener | Literal[False] | None
_drawing = threading.Lock()  # one bar at a time, though searches may nest or run in threads


class Bounds(str):
    """A line about the best bounds so far. A bar keeps it beside each later stage."""


class Status(NamedTuple):
    seconds: float
    limit: float
    text: str

    @property
    def clock(self) -> str:
        return f"{self.seconds:.0f}{f' of {self.limit:g}' if self.limit < math.inf else ''} s"

    @property
    def share(self) -> float:
        """Of the time limit. No more is known of how long a search will take."""
        return min(1, self.seconds / self.limit) if self.limit else 1


Draw = Callable[[Status | None], object]  # `None` wipes the bar


@contextmanager
def watched(
    progress: ProgressLike, limit: float | None = None, logged: bool = False
) -> Iterator[Listener | None]:
    """The caller's own listener, or else a bar if someone is watching.

    If nobody is, a search that is `logged` writes a line to standard error now and then.
    """
    if not (progress is None or progress is False or callable(progress)):
        raise InputError(f"progress takes a function or False, not {type(progress).__name__}")
    draw = (_screen() or (_log if logged else None)) if progress is None else None
    if not (draw and _drawing.acquire(blocking=False)):
        yield progress or None
        return
    lines, done, start = {False: "starting"}, threading.Event(), time.monotonic()

    def redraw() -> None:
        pause, is_shown = QUIET_SECONDS, False
        while not done.wait(pause):
            text = "; ".join(line for _, line in sorted(lines.items(), reverse=True))
            draw(Status(time.monotonic() - start, math.inf if limit is None else limit, text))
            pause, is_shown = LOG_SECONDS if draw is _log else REDRAW_SECONDS, True
        if is_shown:
            draw(None)

    thread = threading.Thread(target=redraw, daemon=True)
    try:
        thread.start()
        yield lambda line: lines.update({isinstance(line, Bounds): line})
    finally:
        done.set()
        _drawing.release()
        thread.join()


def _screen() -> Draw | None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if hasattr(shell, "kernel"):
        return _Notebook()
    return _terminal if sys.stderr and sys.stderr.isatty() else None


def _terminal(status: Status | None) -> None:
    line = ""
    if status:
        bar = f"[{'#' * round(CELLS * status.share):.<{CELLS}}] " if status.limit < math.inf else ""
        # A line that wrapped could not be wiped, and a name could hold the terminal's own codes.
        text = "".join(filter(str.isprintable, f"{bar}{status.clock}: {status.text}"))
        line = text[: shutil.get_terminal_size().columns - 1]
    print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def _log(status: Status | None) -> None:
    if status:
        print(f"[{status.seconds:.0f} s] {status.text}", file=sys.stderr, flush=True)


class _Notebook:
    def __init__(self) -> None:
        self.handle: Any = None

    def __call__(self, status: Status | None) -> None:
        bundle = {"text/plain": ""}
        if status:
            value = f' value="{status.share:.3f}"' if status.limit < math.inf else ""
            text = f"{status.clock}: {status.text}"
            bundle = {
                "text/plain": text,
                "text/html": f"<progress{value}></progress> {html.escape(text)}",
            }
        if self.handle:
            self.handle.update(bundle, raw=True)
        else:
            self.handle = sys.modules["IPython"].display.display(bundle, raw=True, display_id=True)
