"""Print the table of docs/programs.md as Markdown.

python benchmarks/unknown_coefficients.py

Each time covers the search and the kernel's check, with the worker already started.
"""

import runpy
from pathlib import Path
from statistics import median

import numpy as np
from meter import Stopwatch

import sosproof as sos


def seconds(claims, **options):
    watch = Stopwatch()
    assert sos.find(claims, **options)
    return watch.read()["cpu_seconds"]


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


if __name__ == "__main__":
    textbook = runpy.run_path(str(Path(__file__).parents[1] / "tests/textbook.py"))["PROGRAMS"]
    chebyshev(15)
    times = [seconds(**program) for _, program in textbook.values()]
    print("| Program | Sizes | CPU seconds |\n|---|---|---|")
    print(
        f"| {len(times)} textbook programs | median, most | {median(times):.2g}, {max(times):.2g} |"
    )
    for name, family, sizes in [
        ("Quartic Lyapunov function of a cubic system, in n variables", lyapunov, (2, 4, 6)),
        ("Least trace in a Lyapunov matrix inequality of side n", gramian, (5, 10, 20)),
        ("Best approximation of xⁿ, in monomials", chebyshev, (15, 31, 63)),
    ]:
        figures = ", ".join(f"{family(n):.2g}" for n in sizes)
        print(f"| {name} | {', '.join(map(str, sizes))} | {figures} |")
