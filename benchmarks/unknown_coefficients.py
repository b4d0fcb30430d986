"""The table on `find`."""

from statistics import median

import numpy as np
from bench import Bench, timed
from markdown_tables import Table
from textbook import PROGRAMS

import sosproof as sos


def seconds(claims, **options):
    answer, spent = timed(sos.find, claims, **options)
    assert answer, answer.reason
    return spent


def lyapunov(n):
    A, x = np.random.default_rng(0).integers(-3, 4, (n, n)), sos.vector("x", n)
    field = (A - A.T) @ x - x - x**3 + np.roll(x, 1) * np.roll(x, 2) / 2
    V = sos.template("V", x, range(2, 5))
    return seconds([x @ x <= V, sos.derivative(V, x) @ field <= -(x @ x) / 10], unknowns=V)


def gramian(n):
    A = np.random.default_rng(0).integers(-9, 10, (n, n)) / 10 - 8 * np.eye(n)
    P = sos.matrix("P", n, symmetric=True)
    return seconds(A.T @ P + P @ A << -np.eye(n), unknowns=P, minimize=P.trace())


def chebyshev(n):
    x, c = sos.variables("x c")
    p = sos.template("p", x, n - 1)
    return seconds([x**n - p <= c, p - x**n <= c], given=x**2 <= 1, unknowns=[p, c], minimize=c)


def unknowns(_: Bench) -> Table:
    yield "Program", "Sizes", "CPU s"
    chebyshev(15)  # starts the worker
    times = [seconds(**program) for _, program in PROGRAMS.values()]
    yield (
        f"{len(times)} textbook programs",
        "median, most",
        f"{median(times):.2g}, {max(times):.2g}",
    )
    for name, family, sizes in [
        ("Quartic Lyapunov function of a cubic system, in n variables", lyapunov, (2, 4, 6)),
        ("Least trace in a Lyapunov matrix inequality of side n", gramian, (5, 10, 20)),
        ("Best approximation of xⁿ, in monomials", chebyshev, (15, 31, 63)),
    ]:
        yield name, ", ".join(map(str, sizes)), ", ".join(f"{family(n):.2g}" for n in sizes)


TABLES = {"unknowns": unknowns}
