"""Time limits and Ctrl-C. These check that a search ends; the benchmarks measure how soon."""

import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest

import sosproof as sos
from sosproof import worker

N, rng = 26, random.Random(0)
# Minutes of work: a dense quartic in many variables, with a great many minima that nearly tie.
SLOW = " + ".join(
    [f"1000*(x{i}^2 - 1)^2" for i in range(N)]
    + [f"{rng.randint(-9, 9)}*x{i}*x{j}*x{k}*x{m}/100" for i, j, k, m in combinations(range(N), 4)]
)


def test_out_of_time_is_its_own_cause():
    m = sos.minimize(SLOW, time_limit=0.5)
    assert (m.status, m.cause) == ("unknown", "out-of-time")
    assert "out of time" in m.reason
    assert sos.prove("x^2 >= 0", time_limit=0).cause == "out-of-time"
    assert sos.prove("x^2 >= 0")


def test_a_relaxation_has_a_time_limit():
    ball = " + ".join(f"x{i}^2" for i in range(N)) + " <= 1"
    with pytest.raises(sos.OutOfTime):
        sos.System(ball).relax(4).solve(SLOW, time_limit=0.5)


def test_the_limit_holds_inside_a_native_call():
    with pytest.raises(sos.OutOfTime):
        worker.call(pow, (7, 10**10), worker.Deadline(0.5))


def test_a_crash_in_the_search_leaves_the_caller_alive():
    with pytest.raises(sos.SolverError, match="died"):
        worker.call(os._exit, (1,), worker.Deadline(None))
    assert sos.prove("x^2 >= 0")


def test_an_interrupt_ends_the_search_process():
    def interrupt(_):
        raise KeyboardInterrupt

    assert sos.prove("x^2 >= 0")
    process = worker._idle[-1].process
    with pytest.raises(KeyboardInterrupt):
        sos.minimize(SLOW, progress=interrupt)
    assert process.poll() is not None


def test_ctrl_c_at_the_command_line(tmp_path):
    (tmp_path / "slow.txt").write_text(SLOW)
    arguments = [sys.executable, "-m", "sosproof", "minimize", "slow.txt", "-o", "out.json"]
    with subprocess.Popen(
        arguments,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert " s] " in process.stderr.readline()  # a long search shows progress
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert "Traceback" not in process.stderr.read()
    assert os.listdir(tmp_path) == ["slow.txt"]


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(3) as pool:
        bounds = pool.map(lambda k: sos.minimize(f"x^2 - 2*x + {k}").lower_bound, range(6))
    assert list(bounds) == [k - 1 for k in range(6)]
