"""Batches and case splits, on threads, on processes and on a local Dask cluster."""

import json
import pickle
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from fractions import Fraction
from functools import partial

import joblib
import numpy as np
import pytest

import sosproof as sos
from sosproof import estimators, worker
from sosproof.core.kernel import Cases
from sosproof.core.syntax.problem_file import parse_lines
from sosproof.parallel import imap_unordered
from sosproof.search.problems import Claims, Objective, findings_of

CLAIMS = {"true": "x^2 + y^2 >= 2*x*y", "false": "x^2 + y^2 >= 3*x*y", "tight": "x^4 + 3 >= 4*x"}
STATUSES = {"true": "proved", "false": "disproved", "tight": "proved"}
MOTZKIN = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1 >= 0"
ABSOLUTE = ("t >= 0", ["t >= x", "t >= -x"])


def statuses(results):
    return {name: answer.status for name, answer in results.items()}


def mixed(**options):
    """A problem for each kind of answer."""
    batch = sos.Batch(CLAIMS, **options)
    batch.prove(MOTZKIN, degree=6, name="motzkin")
    batch.prove(["x^2 >= 0", "x >= 5"], ["x >= 1", "x <= 0"], name="vacuous")
    batch.prove(*ABSOLUTE, cases="x", name="cases")
    batch.refute(["x^2 <= 0", "x >= 1"], name="refuted")
    batch.minimize("x^2 - 2*x + 4", name="low")
    batch.maximize("x", "x^2 <= 4", name="high")
    return batch


def check_mixed(results):
    assert list(results)[:4] == [*CLAIMS, "motzkin"]
    assert statuses(results).items() >= STATUSES.items()
    assert sos.verify(results["true"].certificate, claim=CLAIMS["true"])
    point = results["false"].counterexample
    assert point["x"] ** 2 + point["y"] ** 2 < 3 * point["x"] * point["y"]
    assert results["motzkin"].pseudoexpectation(MOTZKIN.removesuffix(">= 0")) < 0
    assert results["vacuous"].vacuous and results["cases"] and results["refuted"]
    assert (results["low"].lower_bound, results["high"].upper_bound) == (3, 2)
    assert results["low"].minimizers == [{"x": pytest.approx(1)}]


@pytest.fixture
def no_search(monkeypatch):
    def forbid():
        for kind in (Claims, Objective):
            monkeypatch.setattr(kind, "search", lambda *_: pytest.fail("it searched again"))

    return forbid


def test_every_kind_of_answer_and_the_same_from_its_folder(tmp_path, no_search):
    check_mixed(mixed(folder=tmp_path / "new").run(n_jobs=2))
    no_search()
    check_mixed(mixed(folder=tmp_path / "new").run(n_jobs=1))


@pytest.mark.slow
def test_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with (
        distributed.LocalCluster(n_workers=1, **options) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        check_mixed(mixed().run())
        lock = threading.Lock()  # a listener need not be picklable
        assert sos.prove(*ABSOLUTE, cases=["x"], progress=lambda _: lock.locked())
        searchers = client.run(lambda: len(sys.modules["sosproof.worker"]._idle))
    assert sum(searchers.values()) >= 1  # the searches ran there


def test_tasks_run_at_the_same_time():
    barrier = threading.Barrier(2, timeout=60)
    found = imap_unordered(
        lambda task, _: barrier.wait() * 0 + task, [5, 6], 2, worker.Deadline(None)
    )
    assert dict(found) == {0: 5, 1: 6}


def test_list_decoding_gives_the_same_list_side_by_side(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.repeat([[-12.0], [12.0]], 6, axis=0) + rng.normal(scale=0.5, size=(12, 1))
    estimator = estimators.ListDecodableMean(beta=0.5, sigma=1)
    alone = estimator.fit(X).candidates_
    spread = []
    monkeypatch.setattr(
        "sosproof.estimators.decoding.steps.imap_unordered",
        lambda *call: spread.append(call) or imap_unordered(*call),
    )
    with joblib.parallel_config(n_jobs=2):
        assert estimator.fit(X).candidates_ == pytest.approx(alone)
    assert spread
    assert sorted(alone[:, 0]) == pytest.approx([-12, 12], abs=1.5)


def test_an_interrupt_keeps_what_finished_and_stops_the_rest(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    stopped, stop = threading.Event(), worker._Worker.stop
    monkeypatch.setattr(worker._Worker, "stop", lambda self: (stop(self), stopped.set()))
    endless = partial(findings_of, time.sleep, (3_600,))
    monkeypatch.setattr(Objective, "search", lambda _, deadline: list(endless(deadline, None)))
    batch = sos.Batch(folder=tmp_path)
    batch.minimize("x", name="slow")
    batch.prove("x^2 >= 0", name="quick")
    with pytest.raises(KeyboardInterrupt):
        batch.run(None, n_jobs=2, progress=interrupt)
    assert stopped.wait(20)
    assert (statuses(batch.results), batch.pending) == ({"quick": "proved"}, ["slow"])
    assert len(list(tmp_path.iterdir())) == 1
    heard = []
    results = batch.run(0.01, progress=lambda name, _: heard.append(name))
    assert (heard, results["slow"].cause) == (["slow"], "out-of-time")


def test_only_a_higher_time_limit_tries_again(tmp_path, no_search, monkeypatch):
    def run(limit):
        return sos.Batch(["x^2 >= 0"], folder=tmp_path).run(limit)[0].status

    assert run(0) == "unknown"
    no_search()
    assert run(0) == "unknown"
    monkeypatch.undo()
    assert run(60) == "proved"
    no_search()
    assert run(0) == run(None) == "proved"


def test_a_bad_record_is_never_believed(tmp_path):
    def run(claim, folder):
        status = sos.Batch([claim], folder=tmp_path / folder).run()[0].status
        return status, *(tmp_path / folder).iterdir()

    _, proof = run("x^2 + 1 >= 2*x", "true")
    _, file = run("x^2 + 1 >= 3*x", "false")
    record = proof.read_text()
    forged = record.replace('\\"-2\\"', '\\"-3\\"', 1)
    assert forged != record
    empty = json.dumps({"time_limit": "inf", "findings": []})
    for text in (record, forged, empty, record[:50], "", "[]", "[" * 10**5):
        file.write_text(text)
        assert run("x^2 + 1 >= 3*x", "false")[0] == "disproved"
    proof.write_text(file.read_text())
    assert run("x^2 + 1 >= 2*x", "true")[0] == "proved"


def test_a_faulty_search_spoils_only_its_own_answer(tmp_path, monkeypatch):
    search = Claims.search

    def faulty(self, deadline):
        if "crash" in self.claims[0].variables:
            raise RuntimeError("boom")
        return search(replace(self, claims=(sos.relation("x^2 >= 0"),)), deadline)

    monkeypatch.setattr(Claims, "search", faulty)
    batch = sos.Batch(["x^2 >= 1", "crash^2 >= 0", "x^2 >= 0"], folder=tmp_path)
    lie, crash, honest = batch.run(n_jobs=2).values()
    assert (lie.status, crash.status, honest.status) == ("unknown", "unknown", "proved")
    assert "not x^2 >= 1" in lie.reason and "boom" in crash.reason
    monkeypatch.undo()
    assert statuses(batch.run()) == {0: "disproved", 1: "proved", 2: "proved"}


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: sos.Batch(["x >= 0", "x >="]), "problem 1: expected"),
        (lambda: sos.Batch("x >= 0"), "list of claims"),
        (lambda: sos.Batch({"a": "x >= 0"}).prove("y >= 0", name="a"), "two problems"),
        (lambda: sos.Batch().run(n_jobs=0), "number of jobs"),
        (lambda: sos.Batch().run(-1), "time limit"),
        (lambda: sos.Batch(folder=__file__), "cannot use the folder"),
        (lambda: sos.prove("x >= 0", cases=[3]), "sign of the number"),
        (lambda: sos.prove("x >= 0", cases=["x >= 0"]), "not a relation"),
        (lambda: sos.prove("x >= 0", cases=sos.vector("v", 11)), "limit of 10"),
    ],
)
def test_bad_input(build, cause):
    with pytest.raises(sos.InputError, match=cause):
        build()


def test_shared_hypotheses_may_be_a_generator():
    assert all(sos.Batch(["x >= 0", "x >= 1"], iter(["x >= 2"])).run(n_jobs=1).values())


def test_cases_prove_what_their_degree_alone_cannot():
    # If x >= 0, then x^3 = x·x² is nonnegative, and so is t. Otherwise t >= -x does it.
    claim, given = "t >= 0", ["t >= x^3", "t >= -x"]
    assert sos.prove(claim, given, degree=3).cause == "no-proof-of-degree"
    assert sos.prove(claim, given, degree=3, cases="x").theorem.degree == 3
    assert sos.prove("t >= 1/100", given, degree=3, cases="x").status == "disproved"


def test_nested_cases_verify_from_the_hypotheses_alone():
    claim, given = "x + y >= 0", ["x^3 = x", "x^2 + x >= 1", "y >= -1"]
    result = sos.prove(claim, given, cases=["x", "y", "x"], n_jobs=2)
    assert isinstance(result.theorem.step, Cases)
    assert not result.vacuous and not result.theorem.putinar
    assert sos.verify(sos.Certificate.from_json(result.certificate.to_json()), claim, given)


def test_a_counterexample_in_one_case_disproves():
    result = sos.prove("x*y >= 0", "x >= 1", cases=["y", "x - 2"])
    assert result.counterexample["x"] >= 1 and result.counterexample["y"] < 0


def test_an_open_case_is_named():
    result = sos.prove(MOTZKIN, degree=4, cases="x - y")
    assert result.cause == "no-proof-of-degree"
    assert result.reason.startswith("in the case x >= y: ")
    assert sos.prove("x^2 >= 0", cases="x", time_limit=0).cause == "out-of-time"


def test_hypotheses_are_contradictory_only_if_every_case_is_empty():
    assert not sos.prove("x >= 0", "x >= 1", cases="x").vacuous
    assert sos.prove("y >= 0", ["x >= 1", "x <= 0"], cases="x").vacuous
    assert sos.refute(["x^2 = 1", "x^2 <= 1/2"], cases="x")
    assert sos.refute("x^2 = 1/4", cases="x").counterexample["x"] ** 2 == Fraction(1, 4)


def test_a_deadline_travels():
    outer = worker.Deadline(100)
    inner = worker.Deadline(None, within=outer)
    assert 0 < pickle.loads(pickle.dumps(inner)).left() <= 100.1
    outer.expire()
    assert pickle.loads(pickle.dumps(inner)).left() < 0


def test_one_claim_needs_no_joblib():
    script = (
        "import sys, sosproof; assert sosproof.prove('x^2 >= 0') and 'joblib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("task", "first"), [("prove", "x >= 0"), ("minimize", "x")])
def test_a_title_above_the_lines_is_no_problem(task, first):
    text = f"Homework for week 3\n=====\n\n{first}  # easy\n{first}\n"
    assert [number for number, _ in parse_lines(text, task)] == [4, 5]
    with pytest.raises(sos.InputError, match="line 6: "):
        list(parse_lines(text + "The end!", task))


def test_the_command(command, tmp_path):
    (tmp_path / "list.txt").write_text("# two claims\r\nx^2 >= x\r\n\r\nx^2 >= 2*x\r\n")
    arguments = ["batch", "list.txt", "-x <= 0", "--given", "x >= 1", "-o", "out", "-j", 1]
    assert "--lines" in command(*arguments).stderr
    run = command(*arguments, "--lines", "--json")
    rows = json.loads(run.stdout)["results"]
    assert run.returncode == 1
    assert [(row["name"], row["status"]) for row in rows] == [
        ("list-2", "proved"), ("list-4", "disproved"), ("2", "proved"),
    ]  # fmt: skip
    assert sos.verify(tmp_path / rows[0]["file"], "x^2 >= x", "x >= 1")
    (tmp_path / rows[0]["file"]).unlink()
    again = command(*arguments, "--lines", "--time-limit", 0)
    assert again.stdout.endswith("\n2 proved, 1 disproved\n")
    assert (tmp_path / rows[0]["file"]).exists()
    (tmp_path / "list.txt").write_text("x >= 0\nx >= )\n")
    assert "list.txt: line 2: expected" in command(*arguments, "--lines").stderr


@pytest.mark.slow
def test_ctrl_c_in_the_command(tmp_path):
    (tmp_path / "f.txt").write_text("\n".join(f"x^2 + {k}" for k in range(1, 3_001)))
    arguments = ["batch", "--task", "minimize", "--lines", "f.txt", "-j", "2", "-o", "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "sosproof", *arguments],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("of 3,000 finished" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        printed, errors = process.communicate()
    assert process.returncode == 130 and "Traceback" not in errors
    *rows, totals = printed.splitlines()
    assert totals == f"{len(rows):,} proved, {3_000 - len(rows):,} not finished"
    for row in rows:
        k = row.partition(":")[0].removeprefix("f-")
        assert row.startswith(f"f-{k}: proved: minimum >= {k};")
        assert sos.verify(tmp_path / "out" / f"f-{k}.json", "x^2 >= 0")
