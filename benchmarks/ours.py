"""Take one measurement of sosproof, and print it as a line of JSON.

Usage: python ours.py solve PROBLEM.json INTERFACE [CERTIFICATE_TO_WRITE]
       python ours.py verify CERTIFICATE
       python ours.py eigh SIDE
       python ours.py declare SAMPLES DIMENSION
       python ours.py sample ROWS.npy DEGREE CERTIFICATE_TO_WRITE
       python ours.py cases CASES.json SECONDS
"""

import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import Any

from meter import Stopwatch, peak_megabytes
from problems import Problem, warm_up

import sosproof as sos

TIME_LIMIT = 300  # far above any row, so that a slow run still gives a figure

Figures = dict[str, Any]


def degree(problem: Problem) -> int | None:
    return problem["degree"] if problem["told"] else None


def source(problem: Problem) -> str:
    return problem.get("claim") or problem["objective"]


def search(problem: Problem, goal: object, given: object) -> Any:
    return getattr(sos, problem["kind"])(goal, given, degree(problem), TIME_LIMIT)


def formulas(problem: Problem, xs: Any, add: Any, multiply: Any, equal: Any) -> tuple[Any, Any]:
    """The goal and the hypotheses, built term by term."""

    def polynomial(terms: list[Any]) -> Any:
        return add(c * multiply(xs[i] ** e for i, e in powers) for c, powers in terms)

    goal = polynomial(problem["terms"])
    given = [
        polynomial(terms) <= 0 if relation == "<=" else equal(polynomial(terms), 0)
        for relation, terms in problem["given_terms"]
    ]
    return goal >= 0 if problem["kind"] == "prove" else goal, given


# Each interface prepares what is not timed, and returns the call that is.


def text(problem: Problem, _: Path) -> Callable[[], Any]:
    return partial(search, problem, source(problem), problem["given"])


def objects(problem: Problem, _: Path) -> Callable[[], Any]:
    """Building is timed too, and done the plain way, with Python's own `sum`."""
    xs = sos.variables(problem["variables"])
    return lambda: search(problem, *formulas(problem, xs, sum, prod, lambda p, q: p == q))


def sympy(problem: Problem, _: Path) -> Callable[[], Any]:
    """Building is SymPy's work, and is not timed."""
    from sympy import Add, Eq, Mul, symbols

    xs = symbols(problem["variables"])
    return partial(
        search, problem, *formulas(problem, xs, lambda t: Add(*t), lambda f: Mul(*f), Eq)
    )


def command(problem: Problem, folder: Path) -> Callable[[], Any]:
    """From a problem file to the printed answer."""
    from sosproof.cli import main

    file = folder / "problem.txt"
    lines = [f"{problem['kind']}: {source(problem)}", *(f"given: {g}" for g in problem["given"])]
    file.write_text("\n".join(lines))
    options = ["-t", str(TIME_LIMIT)]
    if problem["told"]:
        options += ["-d", str(problem["degree"])]

    def run() -> bool:
        with redirect_stdout(io.StringIO()):
            return main([problem["kind"], str(file), *options], standalone_mode=False) == 0

    return run


INTERFACES = {interface.__name__: interface for interface in (text, objects, sympy, command)}


def solve(file: str, interface: str, output: str | None = None) -> Figures:
    problem = json.loads(Path(file).read_text())
    with TemporaryDirectory() as folder:
        INTERFACES[interface](warm_up(problem["kind"]), Path(folder))()
        call = INTERFACES[interface](problem, Path(folder))
        watch = Stopwatch()
        answer = call()
        figures: Figures = watch.read()
    figures |= {"megabytes": peak_megabytes(), "ok": bool(answer)}
    figures["status"] = getattr(answer, "reason", "")
    for name in ("lower_bound", "upper_bound"):
        bound = getattr(answer, name, None)
        figures[name] = None if bound is None else float(bound)
    if output and answer:
        watch = Stopwatch()
        with suppress(sos.TooLarge):  # the table shows that there is no file
            answer.certificate.save(output)
            figures["save_seconds"] = watch.read()["seconds"]
    return figures


def verify(file: str) -> Figures:
    watch = Stopwatch()
    sos.verify(sos.load(file))
    return watch.read() | {"megabytes": peak_megabytes(), "ok": True}


def eigh(side: str) -> Figures:
    """The unit of time for large blocks: the quickest of three eigendecompositions."""
    import numpy as np

    matrix = np.random.default_rng(0).normal(size=(int(side),) * 2)
    return {"ok": True, "seconds": min(repeat(partial(np.linalg.eigh, matrix), repeat=3, number=1))}


def declare(samples: str, dimension: str) -> Figures:
    import numpy as np

    from sosproof import constraints as c

    n, d, rng = int(samples), int(dimension), np.random.default_rng()
    X, y = rng.normal(size=(n, d)), rng.normal(size=n)
    watch = Stopwatch()
    w, l = sos.vector("w", n), sos.vector("l", d)
    sos.System(
        c.booleanity(w),
        c.cardinality(w, n // 2),
        c.moments(w, X, order=2, tolerance=0.3),
        c.noise(w, l, X, y, sigma=0.1, g=3),
        c.l2_minimization(w, l, X, y),
        c.scaling(l, rho=1),
    )
    return watch.read() | {"megabytes": peak_megabytes(), "ok": True}


def sample(file: str, degree: str, output: str) -> Figures:
    import numpy as np

    from sosproof.anticoncentration import certify_sample

    X = np.load(file)
    certify_sample(X[:50, :2], "1/4")  # starts the worker
    watch = Stopwatch()
    found = certify_sample(X, "1/4", int(degree), time_limit=None)
    figures = watch.read() | {"megabytes": peak_megabytes(), "ok": True, "tau": float(found.tau)}
    found.certificate.save(output)
    return figures


def cases(file: str, limit: str) -> Figures:
    from cases import attempt, verdict  # the tests' own judge

    runs = []
    for case in json.loads(Path(file).read_text()):
        text(warm_up("minimize"), Path())()  # each time, since a time-out ends the search process
        watch = Stopwatch()
        answer = attempt(case, time_limit=float(limit))
        runs.append(watch.read() | {"verdict": verdict(case, answer)})
    return {"ok": True, "runs": runs}


if __name__ == "__main__":
    task = {f.__name__: f for f in (solve, verify, eigh, declare, sample, cases)}[sys.argv[1]]
    print(json.dumps(task(*sys.argv[2:])))
