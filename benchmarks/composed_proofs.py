"""The tables on the lemma library and on anticoncentration."""

from fractions import Fraction
from functools import partial

import numpy as np
from bench import Bench, ours, timed
from certified import verified
from flint import fmpz_poly
from markdown_tables import Table
from sklearn.datasets import load_iris

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import lemmas


def table(heading, rows, bench: Bench) -> Table:
    """Each row is a name, a call, and a function that describes the call's answer."""
    yield "Case", heading, "CPU s", "File kB"
    rng = np.random.default_rng(bench.seed)
    ac.certify_sample(rng.standard_normal((50, 2)), Fraction(1, 4))  # starts the worker
    for name, call, describe in rows(rng):
        answer, spent = timed(call)
        size = len(answer.certificate.to_json()) / 1000
        yield name, describe(answer), f"{spent:.2f}", f"{size:,.0f}"


def indicators(_):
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


def samples(bench: Bench) -> Table:
    """Each in a fresh process, so that the peak of memory is its own."""
    yield "Case", "τ", "CPU s", "Peak MB", "File MB", "Verify s"
    rng = np.random.default_rng(bench.seed)
    sizes = [(500, 3, 8), (5000, 3, 8), (500, 3, 12), (1000, 8, 4), (5000, 8, 4), (50_000, 8, 4)]
    cases = [("Gaussian", rng.standard_normal((n, d)), degree) for n, d, degree in sizes]
    rows, proof = bench.folder / "sample.npy", bench.folder / "sample.json"
    for name, X, degree in [*cases, ("Iris, whitened", whitened(load_iris().data), 8)]:
        np.save(rows, X)
        run = ours("sample", rows, degree, proof)
        megabytes, seconds = verified(bench, sos.load(proof), X)
        yield (
            f"{name}, {len(X):,} × {X.shape[1]}, degree {degree}",
            f"{run['tau']:.3f}",
            f"{run['cpu_seconds']:.2f}",
            f"{run['megabytes']:,.0f}",
            f"{megabytes:.2f}",
            f"{seconds:.2f}",
        )


def against_local_search(Y, rng, answer):
    """Power iteration from many starts gives a lower bound."""
    v = rng.standard_normal((Y.shape[1], 50))
    for _ in range(500):
        v = Y.T @ (Y @ v) ** 3
        v /= np.linalg.norm(v, axis=0)
    return f"{float(answer.bound):.4f}, {((Y @ v) ** 4).mean(axis=0).max():.4f}"


def moments(rng):
    for n, d, relative in [(2000, 8, False), (2000, 8, True), (20000, 8, False), (2000, 20, False)]:
        X = rng.standard_normal((n, d))
        yield (
            f"{n:,} × {d}, hypercontractive" if relative else f"{n:,} × {d}",
            partial(ac.certify_moments, X, 4, hypercontractive=relative, time_limit=None),
            partial(against_local_search, whitened(X) if relative else X - X.mean(axis=0), rng),
        )


def library(rng):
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
    "lemmas": partial(table, "Degree", library),
    "indicators": partial(table, "Degree, c", indicators),
    "samples": samples,
    "moments": partial(table, "Bound, local search", moments),
}
