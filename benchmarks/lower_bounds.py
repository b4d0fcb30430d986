"""The tables on exact pseudoexpectations and on permutation symmetry."""

import os
import random
import time
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import combinations
from unittest.mock import patch

import networkx as nx
from bench import Bench
from markdown_tables import Table
from problems import quartic
from random_systems import both_sides, random_system

import sosproof as sos
from sosproof import combinatorial
from sosproof.sos.reductions.permutations import PermutationSymmetry

SECONDS = 120  # for each problem
CAP = 12  # a plain run gets so many times the symmetric one's time
SYSTEMS = 300


def knapsack(n, degree):
    return partial(sos.refute, combinatorial.knapsack(n, Fraction(n, 2)), degree)


def tseitin(graph):
    return partial(sos.refute, combinatorial.tseitin(graph), 4)


def between_two_levels(n):
    x = sos.vector("x", n)
    return partial(sos.prove, (x.sum() - n // 2) * (x.sum() - n // 2 - 1) >= 0, x * x == x, 4)


def clique_number(graph):
    """The size of a clique is whole, so a bound under ω + 1 proves that ω is the greatest."""
    size, system = combinatorial.clique(graph)
    return partial(sos.prove, size < nx.max_weight_clique(graph, None)[1] + 1, system, 4)


def paley(order, bound):
    size, system = combinatorial.stable_set(nx.Graph(nx.paley_graph(order)))
    return partial(sos.prove, size < bound, system, 4)


def mantel(n):
    e = dict(zip(combinations(range(n), 2), sos.vector("e", n * (n - 1) // 2), strict=True))
    given = [edge * edge == edge for edge in e.values()]
    given += [e[a, b] * e[a, c] * e[b, c] == 0 for a, b, c in combinations(range(n), 3)]
    return partial(sos.prove, sos.total(e.values()) <= n * n // 4, given, 4)


def khintchine(n):
    squares = [a * a for a in sos.vector("a", n)]
    mixed = sos.total(a * b for a, b in combinations(squares, 2))
    moment = sos.total(a * a for a in squares) + 6 * mixed
    return partial(sos.prove, moment <= 3 * sos.total(squares) ** 2, (), 4)


def delsarte(dimension, degree):
    (x,) = sos.vector("x", 1)
    gegenbauer = [x**0, x]
    for k in range(1, degree):
        step = (2 * k + dimension - 2) * x * gegenbauer[-1] - k * gegenbauer[-2]
        gegenbauer.append(step / (k + dimension - 2))
    f = sos.template("f", gegenbauer[1:])
    claims = [sos.claim(1 + f <= 0, [x >= -1, 2 * x <= 1]), [u >= 0 for u in f.coefficients]]
    return partial(sos.find, claims, unknowns=f, minimize=1 + f.substitute({"x[0]": 1}))


def max_cut(graph):
    return partial(sos.maximize, *combinatorial.max_cut(graph), 4)


def spin_glass(n, seed):
    graph, rng = nx.complete_graph(n), random.Random(seed)
    nx.set_edge_attributes(graph, {edge: rng.choice((1, -1)) for edge in graph.edges}, "weight")
    return max_cut(graph)


def course_sizes(bench: Bench) -> Table:
    yield "Problem", "Degree", "Answer", "s", "File MB"
    cubic = nx.random_regular_graph(3, 40, bench.seed)
    for name, degree, search in [
        ("Knapsack, 13 variables", 6, knapsack(13, 6)),
        ("Knapsack, 11 variables", 8, knapsack(11, 8)),
        ("Knapsack, 39 variables", 4, knapsack(39, 4)),
        ("Tseitin, Petersen graph", 4, tseitin(nx.petersen_graph())),
        ("Tseitin, random cubic graph of 40 nodes", 4, tseitin(cubic)),
        ("(Σx − 20)(Σx − 21) ≥ 0 on {0, 1}⁴¹", 4, between_two_levels(41)),
        ("Stable sets of the Paley graph of order 61 are under 6", 4, paley(61, 6)),
        ("Khintchine's inequality, 60 variables", 4, khintchine(60)),
        ("Delsarte's program, dimension 24", 10, delsarte(24, 10)),
        (
            "The clique number of G(45, ½)",
            4,
            clique_number(nx.gnp_random_graph(45, 0.5, bench.seed)),
        ),
    ]:
        yield name, degree, *_checked(bench, search)


def symmetry(bench: Bench) -> Table:
    yield "Problem", "Side", "Answer", "With s", "Without s", "Ratio"
    for name, side, search in [
        ("Knapsack, 11 variables, degree 8", 562, knapsack(11, 8)),
        ("(Σx − 16)(Σx − 17) ≥ 0 on {0, 1}³³, degree 4", 562, between_two_levels(33)),
        ("Mantel's theorem on 9 nodes, degree 4", 667, mantel(9)),
        ("Max-cut of K₃₃, degree 4", 529, max_cut(nx.complete_graph(33))),
        ("Stable sets of the Paley graph of order 61, degree 4", 977, paley(61, 6)),
    ]:
        answer, quick, _ = _checked(bench, search)
        other, slow, _ = _checked(bench, partial(search, symmetry=False), CAP * quick)
        if slow >= CAP * quick:
            yield name, side, answer, quick, f"over {CAP * quick:.0f}", f"over {CAP}"
        elif other is None:
            yield name, side, answer, quick, f"no answer after {slow:.3g}", None
        else:
            yield name, side, answer, quick, slow, slow / quick


def detection(bench: Bench) -> Table:
    yield "Problem, at degree 4", "s", "Of which detection s", "Share"
    spent, reduce = [], PermutationSymmetry.reduce

    def timed(*arguments):
        start = time.perf_counter()
        reduced = reduce(*arguments)
        spent.append(time.perf_counter() - start)
        return reduced

    for name, search in [
        (
            "A dense quartic, 14 variables",
            partial(sos.minimize, quartic(14, bench.seed)["objective"]),
        ),
        ("A spin glass with ±1 couplings, 20 spins", spin_glass(20, bench.seed)),
        (
            "Max-cut of a random cubic graph, 40 nodes",
            max_cut(nx.random_regular_graph(3, 40, bench.seed)),
        ),
    ]:
        with patch.dict(os.environ, SOSPROOF_IN_PROCESS="1"):
            search(symmetry=False)  # which loads what any search needs
            spent.clear()
            with patch.object(PermutationSymmetry, "reduce", timed):
                _, seconds, _ = _checked(bench, search)
        yield name, seconds, sum(spent), f"{sum(spent) / seconds:.1%}"


def duality(_: Bench) -> Table:
    yield "Systems", "A refutation", "A pseudoexpectation", "Both", "Neither"
    found = Counter(tuple(map(bool, both_sides(*random_system(k)))) for k in range(SYSTEMS))
    yield SYSTEMS, found[True, False], found[False, True], found[True, True], found[False, False]


TABLES = {
    "course-sizes": course_sizes,
    "symmetry": symmetry,
    "detection": detection,
    "duality": duality,
}


def _checked(bench: Bench, search, limit=SECONDS):
    """The answer, the seconds to find, save and verify it, and the file's megabytes."""
    sos.prove("x^2 + y^2 >= 2*x*y")  # starts the worker
    start, file = time.perf_counter(), bench.folder / "certificate.json"
    result = search(time_limit=limit)
    if not (certificate := result.certificate or getattr(result, "evidence", None)):
        return None, time.perf_counter() - start, None
    certificate.save(file)
    sos.verify_all(file)
    seconds = time.perf_counter() - start
    if isinstance(result, sos.Solution):
        answer = f"exactly {result.objective}"
    elif isinstance(result, sos.Optimum):
        answer = f"at most {float(result.upper_bound):.7g}"
    else:
        answer = "exact Ẽ" if result.evidence and not result.certificate else result.status
    return answer, seconds, file.stat().st_size / 1e6
