import io
import sys
import threading

import nbclient
import nbformat
import pytest

import sosproof as sos
from sosproof import progress
from sosproof.progress import Bounds, watched


class Terminal(io.StringIO):
    def __init__(self, live=True):
        super().__init__()
        self.live, self.heard = live, threading.Event()

    def isatty(self):
        return self.live

    def write(self, text):
        if "stage" in text:
            self.heard.set()
        return super().write(text)


@pytest.fixture
def shown(monkeypatch):
    """What a search with one bound and one stage writes."""
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LOG_SECONDS", 0.01)

    def run(live, limit, stage="stage 2"):
        monkeypatch.setattr(sys, "stderr", screen := Terminal(live))
        with watched(None, limit, logged=True) as listener:
            listener(Bounds("minimum in [1, 2]"))
            listener(stage)
            assert screen.heard.wait(30)
        return screen.getvalue()

    return run


def test_a_bar_keeps_the_bounds_and_is_wiped(shown):
    text = shown(True, 10**5)
    assert "[............] " in text
    assert " of 100000 s: minimum in [1, 2]; stage 2" in text
    assert text.endswith("\r\x1b[K")


def test_a_bar_holds_no_control_codes_and_does_not_wrap(shown, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    lines = shown(True, None, "stage \x1b[2J\n" + "x" * 99).split("\r\x1b[K")
    assert all(line.isprintable() and len(line) < 50 for line in lines)


def test_a_file_gets_plain_lines(shown):
    text = shown(False, 60)
    assert " s] minimum in [1, 2]; stage 2\n" in text
    assert "\r" not in text


@pytest.mark.parametrize(("live", "wish"), [(False, None), (True, False)])
def test_no_bar_for_nobody(monkeypatch, live, wish):
    monkeypatch.setattr(sys, "stderr", Terminal(live))
    with watched(wish, 60) as listener:
        assert listener is None


def test_a_wrong_listener_is_named():
    with pytest.raises(sos.InputError, match="function or False"):
        sos.prove("x^2 >= 0", progress="yes")


@pytest.mark.parametrize(
    ("task", "name", "value"), [("minimize", "min", -1), ("maximize", "max", 3)]
)
def test_the_bounds_close_in(task, name, value):
    lines = []
    getattr(sos, task)("2*x + 1", "x^2 <= 1", progress=lines.append)
    assert [line for line in lines if isinstance(line, Bounds)][
        -1
    ] == f"{name}imum in [{value}, {value}]"


@pytest.mark.slow
def test_in_a_notebook():
    cell = """
import time
from sosproof import progress
progress.QUIET_SECONDS = 0
draw = progress._Notebook.__call__
progress._Notebook.__call__ = lambda self, status: status and draw(self, status)
with progress.watched(None, 60) as listener:
    listener("a <b> stage")
    time.sleep(1)
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    (output,) = nbclient.execute(notebook).cells[0].outputs  # its wiping is left out above
    assert "<progress value=" in output.data["text/html"]
    assert "a &lt;b&gt; stage" in output.data["text/html"]
