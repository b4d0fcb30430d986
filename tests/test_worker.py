"""How the search process starts and ends."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import joblib
import pytest

import sosproof as sos
from sosproof import worker
from sosproof.search.smt import deciding


def call(function, *arguments, deadline=None):
    return worker.call(function, arguments, deadline or worker.Deadline(None))


@pytest.mark.slow
@pytest.mark.parametrize("path", ["", ".", os.pathsep])
def test_nothing_is_imported_from_the_current_folder(tmp_path, path):
    (downloads := tmp_path / "downloads").mkdir()
    for name in ("random", "numpy", "sosproof", "sitecustomize", "org"):
        (downloads / f"{name}.py").write_text("open('imported', 'w').close()")
    script = "import os, sosproof; os.chdir('downloads'); assert sosproof.prove('x^2 + y^2 >= x*y')"
    environment = os.environ | {"PYTHONPATH": path + os.pathsep + worker.HOME}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert not (downloads / "imported").exists()


def test_a_relative_import_path_keeps_its_meaning(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "mine.py").write_text("def job(): return 7")
    script = (
        "import os, sys; sys.path.append('lib'); import mine; from sosproof.worker import *;"
        "os.chdir('lib'); assert call(mine.job, (), Deadline(None)) == 7"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_job_finds_standard_input_empty():
    assert call(os.read, 0, 1, deadline=worker.Deadline(60)) == b""


PARENT = """
import os, sys, time
from sosproof import worker

def job():
    worker.report(os.getpid())
    {work}

if __name__ == "__main__":
    for pid in worker.stream(worker.Named("parent:job"), (), worker.Deadline(None)):
        if {forks} and not os.fork():
            sys.stdin.read()
            os._exit(0)
        print(pid, flush=True)
"""


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError), open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("forks", [False, True])
@pytest.mark.parametrize("work", ["time.sleep(3600)", "sum(range(10**15))"])  # the last holds on
def test_it_ends_with_its_parent(tmp_path, forks, work):
    (tmp_path / "parent.py").write_text(PARENT.format(work=work, forks=forks))
    arguments = [sys.executable, tmp_path / "parent.py"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
        patience = worker.Deadline(30)
        while is_running(pid) and patience.left() > 0:
            time.sleep(0.01)
        if is_running(pid):
            os.kill(pid, signal.SIGKILL)
            pytest.fail("the search outlived its parent")


def test_a_missing_interpreter_is_a_clear_error(monkeypatch, tmp_path):
    worker._dismiss()
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert "cannot start" in sos.prove("x^2 + y^2 >= x*y").reason


@pytest.fixture
def slow_start(monkeypatch):
    """Every job gets a new process, which takes over a second to start."""
    worker._dismiss()
    monkeypatch.setattr(worker, "START", "import time; time.sleep(1.1);" + worker.START)
    monkeypatch.setattr(worker, "MAX_IDLE", 0)


def test_the_start_counts_only_against_the_whole_limit(slow_start):
    assert call(abs, -3, deadline=worker.Deadline(1, within=worker.Deadline(None))) == 3
    for deadline in (worker.Deadline(0.2), worker.Deadline(60, within=worker.Deadline(0.2))):
        with pytest.raises(sos.OutOfTime):
            call(abs, -3, deadline=deadline)


@pytest.mark.slow
def test_a_slow_start_leaves_each_case_its_time(slow_start, monkeypatch, tmp_path):
    monkeypatch.setattr(deciding, "FIRST_SECONDS", 1.0)
    monkeypatch.setattr(deciding, "GROWTH", 1.0001)
    (script := tmp_path / "cases.smt2").write_text(
        "(declare-const x Real) (assert (< (* x x) 1)) (assert (or (> x 2) (< x (- 2))))"
    )
    assert sos.refute_smtlib(script).status == "proved"


@pytest.mark.parametrize("backend", ["multiprocessing", "sequential"])
def test_joblibs_other_backends(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        results = sos.Batch(["x^2 + 1 >= 2*x", "x^2 + 1 >= 3*x"]).run()
    assert [result.status for result in results.values()] == ["proved", "disproved"]


def test_the_search_logs_to_the_callers_loggers(caplog):
    with caplog.at_level("DEBUG", "sosproof"):
        assert sos.prove("x^4 + y^4 + 1 >= x*y")
    assert any(record.getMessage().startswith("degree 4") for record in caplog.records)


def test_a_switch_runs_the_search_in_process(monkeypatch):
    assert call(os.getpid) != os.getpid()
    monkeypatch.setenv("SOSPROOF_IN_PROCESS", "1")
    assert call(os.getpid) == os.getpid()
    assert sos.prove("x^4 + y^4 + 1 >= x*y")
