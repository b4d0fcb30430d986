"""Print the tables of docs/anticoncentration.md and docs/lemmas.md as Markdown.

python benchmarks/composed_proofs.py [SEED [lemmas] [indicators] [moments] [samples]]

Each time covers the search and the kernel's check, with the worker already started.
"""

import random
import sys
from fractions import Fraction
from functools import partial

import numpy as np
from flint import fmpz_poly
from meter import Stopwatch, peak_megabytes
from sklearn.datasets import load_iris

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import lemmas

SEED = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6)
rng = np.random.default_rng(SEED)


def table(title, header, rows):
    """Each row is a name, a call, and a function that describes the call's answer."""
    print(f"\n## {title}\n\n| Case | {header} | CPU s | Wall s | File kB |\n|---|---|---|---|---|")
    for name, call, describe in rows:
        watch = Stopwatch()
        answer = call()
        spent, size = watch.read(), len(answer.certificate.to_json()) / 1000
        cells = f"{spent['cpu_seconds']:.2f} | {spent['seconds']:.2f} | {size:,.0f}"
        print(f"| {name} | {describe(answer)} | {cells} |", flush=True)


def indicators():
    cases = [(n, None) for n in (2, 4, 10, 20, 32, 50)] + [(2, 32), (2, 64), (2, 128), (4, 128)]
    for n, degree in cases:
        yield (
            f"η = 1/{n}, {'optimum' if degree else 'least degree'}",
            partial(ac.polynomial, Fraction(1, n), degree),
            lambda I: f"{I.degree}, {float(I.c):.4f}",
        )


def whitened(X):
    X = X - X.mean(axis=0)
    return X @ np.linalg.inv(np.linalg.cholesky(X.T @ X / len(X))).T


def samples():
    sizes = [(500, 3, 8), (5000, 3, 8), (500, 3, 12), (1000, 8, 4), (5000, 8, 4)]
    cases = [("Gaussian", rng.standard_normal((n, d)), degree) for n, d, degree in sizes]
    for name, X, degree in [*cases, ("Iris, whitened", whitened(load_iris().data), 8)]:
        yield (
            f"{name}, {len(X):,} × {X.shape[1]}, degree {degree}",
            partial(ac.certify_sample, X, Fraction(1, 4), degree, time_limit=None),
            lambda S: f"{float(S.tau):.3f}",
        )


def against_local_search(Y, answer):
    """Power iteration from many starts gives a lower bound."""
    v = rng.standard_normal((Y.shape[1], 50))
    for _ in range(500):
        v = Y.T @ (Y @ v) ** 3
        v /= np.linalg.norm(v, axis=0)
    return f"{float(answer.bound):.4f}, {((Y @ v) ** 4).mean(axis=0).max():.4f}"


def moments():
    for n, d, relative in [(2000, 8, False), (2000, 8, True), (20000, 8, False), (2000, 20, False)]:
        X = rng.standard_normal((n, d))
        yield (
            f"{n:,} × {d}" + ", hypercontractive" * relative,
            partial(ac.certify_moments, X, 4, hypercontractive=relative, time_limit=None),
            partial(against_local_search, whitened(X) if relative else X - X.mean(axis=0)),
        )


def library():
    def dense(f):
        (x,) = sos.variables("x")
        return sos.total(c * x**k for k, c in enumerate(f.coeffs()))

    noise = [fmpz_poly(rng.integers(-99, 100, 151).tolist()) for _ in range(2)]
    chebyshev = dense(fmpz_poly.chebyshev_t(301)) + Fraction(1001, 1000)
    A = rng.standard_normal((100, 100))
    cases = {
        "Cauchy–Schwarz, n = 100": partial(lemmas.cauchy_schwarz, 100),
        "Cauchy–Schwarz, n = 300": partial(lemmas.cauchy_schwarz, 300),
        "Triangle, n = 1,000, symbolic ψ": partial(lemmas.triangle, 1000, psi="psi"),
        "Hölder, n = 10, q = 4": partial(lemmas.holder, 10, q=4),
        "AM–GM, n = 8": partial(lemmas.am_gm, 8),
        "Spectral bounds, 100 × 100": lambda: lemmas.spectral_bounds(A + A.T).upper,
        "Two random squares, on the line": partial(
            lemmas.nonnegative, dense(noise[0] ** 2 + noise[1] ** 2)
        ),
        "T₃₀₁ + 1.001, on [−1, 1]": partial(lemmas.nonnegative, chebyshev, -1, 1),
    }
    return ((name, call, lambda theorem: theorem.degree) for name, call in cases.items())


TABLES = {
    "lemmas": ("Degree", library),
    "indicators": ("Degree, c", indicators),
    "moments": ("Bound, local search", moments),
    "samples": ("τ", samples),
}

print(f"Seed: {SEED}")
ac.certify_sample(rng.standard_normal((50, 2)), Fraction(1, 4))
for title in sys.argv[2:] or TABLES:
    header, rows = TABLES[title]
    table(title, header, rows())
print(f"\nPeak memory: {peak_megabytes():,.0f} MB")
