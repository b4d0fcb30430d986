"""The tables on problems whose relaxations are not tight. No degree is asked for."""

import random
from collections.abc import Callable, Iterator
from itertools import combinations
from statistics import median
from typing import Any

from bench import HERE, Bench, figures, peers_python, timed
from markdown_tables import Table
from meter import Stopwatch

import sosproof as sos

SECONDS = 60
Posed = tuple[str, list[str]]  # an objective to minimise, and its hypotheses


def _edges(x: list[str], density: float, rng: random.Random) -> Iterator[tuple[str, str]]:
    return (pair for pair in combinations(x, 2) if rng.random() < density)


def max_cut(x: list[str], rng: random.Random) -> Posed:
    cut = " + ".join(f"(1 - {a}*{b})/2" for a, b in _edges(x, 0.5, rng))
    return f"-({cut})", [f"{v}^2 = 1" for v in x]


def stable_set(x: list[str], rng: random.Random) -> Posed:
    given = [f"{v}^2 = {v}" for v in x] + [f"{a}*{b} = 0" for a, b in _edges(x, 0.25, rng)]
    return f"-({' + '.join(x)})", given


def box_qp(x: list[str], rng: random.Random) -> Posed:
    terms = (f"{rng.randint(-50, 50)}*{a}*{b}" for k, a in enumerate(x) for b in ["2", *x[k:]])
    return " + ".join(terms), [f"0 <= {v} <= 1" for v in x]


def knapsack(x: list[str], rng: random.Random) -> Posed:
    weights = {v: rng.randint(10, 100) for v in x}
    value = " + ".join(f"{w + rng.randint(1, 20)}*{v}" for v, w in weights.items())
    load = " + ".join(f"{w}*{v}" for v, w in weights.items())
    return f"-({value})", [f"{load} <= {sum(weights.values()) // 2}", *(f"{v}^2 = {v}" for v in x)]


def least_squares(x: list[str], rng: random.Random) -> Posed:
    rows = (" + ".join(f"{rng.randint(-5, 5)}*{v}" for v in x) for _ in x)
    given = ["*".join(f"({v} + {k} - 4)" for k in range(9)) + " = 0" for v in x]
    return " + ".join(f"({row} + {rng.uniform(-9, 9):.1f})^2" for row in rows), given


ROWS: list[tuple[str, int, Callable[[list[str], random.Random], Posed]]] = [
    ("max-cut of G(n, 1/2)", 30, max_cut),
    ("max-cut of G(n, 1/2)", 60, max_cut),
    ("stable set of G(n, 1/4)", 60, stable_set),
    ("quadratic on a box", 50, box_qp),
    ("knapsack", 50, knapsack),
    ("least squares, 9 values each", 10, least_squares),
]


def branching(bench: Bench) -> Table:
    yield "Problem", "Variables", "Closed", "Median CPU s", "Longest CPU s", "Widest gap, %"
    for name, n, pose in ROWS:
        posed = (pose([f"x{k}" for k in range(n)], random.Random(seed)) for seed in bench.seeds())
        runs = [timed(sos.minimize, *each, time_limit=SECONDS, n_jobs=1) for each in posed]
        times, closed = [s for _, s in runs], sum(found.cause is None for found, _ in runs)
        widest = max(_gap(found) for found, _ in runs)
        yield name, n, f"{closed} of {len(runs)}", median(times), max(times), widest


def power_flow(bench: Bench) -> Table:
    yield "Case", "Lower bound", "Upper bound", "Gap, %", "s", "PYPOWER's local optimum"
    for name in ("case14", "case57", "case118") if bench.peers else ():
        case = figures(peers_python(), HERE / "power_flow.py", name)
        watch = Stopwatch()
        found = sos.minimize(case["objective"], case["given"], time_limit=SECONDS / 2, n_jobs=1)
        bounds: list[Any] = [b and float(b) for b in (found.lower_bound, found.upper_bound)]
        yield name, *bounds, _gap(found), watch.read()["seconds"], case["value"]


def _gap(found: sos.Optimum) -> float:
    if found.lower_bound is None or found.upper_bound is None:
        return float("inf")
    return float(100 * (found.upper_bound - found.lower_bound) / (abs(found.upper_bound) or 1))


TABLES = {"branching": branching, "power-flow": power_flow}
