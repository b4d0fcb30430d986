"""The tables on list decoding. Times are CPU seconds, the worker's included."""

from dataclasses import replace
from functools import partial
from itertools import product

import controls
import numpy as np
import planted
from bench import Bench, timed
from markdown_tables import Table
from meter import Stopwatch

import sosproof as sos
from sosproof import estimators as e

SIGMA = 0.02


def attempt(function, *arguments, **options):
    """The result, or None after an error, and the time."""
    watch = Stopwatch()
    try:
        result = function(*arguments, **options)
    except sos.Error:
        result = None
    return result, watch.read()["cpu_seconds"]


def error(candidates, truth):
    return np.linalg.norm(candidates - truth, axis=1).min(initial=np.inf)


def share(beta):
    return f"1/{round(1 / beta)}"


def votes(seeds):
    """Votes, with no polishing: d = 2, N = 90, rho = 1"""
    yield ("β", "D", "outliers", "within 0.15", "median error", "seconds")
    for (beta, D), outliers in product([(1 / 2, 4), (1 / 3, 6)], planted.REGRESSION_OUTLIERS):
        runs = []
        for seed in seeds:
            X, y, models, M = planted.regression(seed, 2, 90, beta, outliers)
            decoder = e.ListDecodableRegression(beta, SIGMA, 1, degree_in=D, polish=False)
            fit, seconds = attempt(decoder.fit, X, y)
            misses = np.linalg.norm(fit.votes_[:M] - models[0], axis=1) if fit else np.inf
            runs.append((np.median(misses), seconds))
        errors, seconds = np.transpose(runs)
        within = f"{(errors <= 0.15).sum()}/{len(seeds)}"
        yield (
            share(beta),
            D,
            outliers,
            within,
            f"{np.median(errors):.3f}",
            f"{seconds.mean():.1f}",
        )


def regression(seeds):
    """Regression by default: runs within the bar (and mean seconds)"""
    rivals = (controls.random_regression_starts, controls.ransac, controls.em)
    yield (
        "d, N, β", "outliers", "D", "raw error", "ours", "longest list", "slowest",
        "random starts", "RANSAC", "EM",
    )  # fmt: skip
    sizes = [(2, 200, 1 / 5), (3, 200, 1 / 3), (5, 300, 1 / 3), (10, 300, 1 / 2)]
    for (d, n, beta), outliers in product(sizes, planted.REGRESSION_OUTLIERS):
        runs, fits, raw = [], [], []
        for seed in seeds:
            X, y, (truth, *_), M = planted.regression(seed, d, n, beta, outliers)
            bar = 2 * np.linalg.norm(np.linalg.lstsq(X[:M], y[:M])[0] - truth) + SIGMA / 4
            fit, seconds = attempt(e.ListDecodableRegression(beta, SIGMA).fit, X, y)
            lists = [(fit.candidates_ if fit else X[:0], seconds)]
            lists += [
                attempt(f, X, y, beta, SIGMA, np.random.default_rng([1, seed])) for f in rivals
            ]
            runs.append([(error(found, truth) <= bar, seconds) for found, seconds in lists])
            fits += [fit] if fit else []
            raw.append(error(fit.raw_candidates_, truth) if fit else np.inf)
        hits, seconds = np.transpose(runs)
        ours, *others = (
            f"{h.sum():.0f} ({s.mean():.2f})" for h, s in zip(hits, seconds, strict=True)
        )
        yield (
            f"{d}, {n}, {share(beta)}", outliers, fits[0].degree_in_, f"{np.median(raw):.2f}", ours,
            max(len(fit.candidates_) for fit in fits), f"{seconds[0].max():.1f}", *others,
        )  # fmt: skip


def means(seeds):
    """Means: mean error over the inlier mean's (and mean seconds)"""
    yield (
        "N × d, β",
        "outliers",
        "raw",
        "ours",
        "longest list",
        "slowest",
        "random starts",
        "k-means",
    )
    sizes = [(250, 20, 1 / 5), (500, 100, 1 / 5), (2000, 100, 1 / 10)]
    for (n, d, beta), outliers in product(sizes, planted.MEAN_OUTLIERS):
        runs, floor, raw, longest = [], [], [], 0
        for seed in seeds:
            X, truth, M = planted.mean(seed, n, d, beta, outliers)
            fit, seconds = attempt(e.ListDecodableMean(beta, 1).fit, X)
            lists = [(fit.candidates_ if fit else X[:0], seconds)]
            for rival in (controls.random_mean_starts, controls.k_means):
                lists.append(attempt(rival, X, beta, np.random.default_rng([1, seed])))
            runs.append([(error(found, truth), seconds) for found, seconds in lists])
            floor.append(np.linalg.norm(X[:M].mean(axis=0) - truth))
            raw.append(error(fit.raw_candidates_, truth) if fit else np.inf)
            longest = max(longest, len(lists[0][0]))
        errors, seconds = np.transpose(runs)
        ours, *others = (
            f"{x.mean() / np.mean(floor):.2f} ({s.mean():.2f})"
            for x, s in zip(errors, seconds, strict=True)
        )
        yield (
            f"{n:,} × {d}, {share(beta)}", outliers, f"{np.mean(raw) / np.mean(floor):.1f}", ours,
            longest, f"{seconds[0].max():.1f}", *others,
        )  # fmt: skip


def certificates(seeds):
    """Certified lists: d = 2, N = 100, β = 1/3, κ = 4, rho = 1, models at least 0.5 apart"""
    yield (
        "verified",
        "rejected without a true model",
        "longest list",
        "largest ε",
        "slowest",
        "verify",
        "MB",
    )
    runs = []
    for seed in seeds:
        X, y, models, _ = planted.regression(seed, 2, 100, 1 / 3, apart=0.5)
        fit, fitting = attempt(e.ListDecodableRegression(1 / 3, SIGMA, 1).fit, X, y)
        certified, proving = attempt(fit.certify, X, y, kappa=4, epsilon=0.15)
        certificate, text = certified.certificate, certified.certificate.to_json()
        theorem, checking = attempt(read_and_verify, text, X, y)
        listed = certificate.subject["candidates"].split(";")
        del listed[np.linalg.norm(certified.candidates - models[0], axis=1).argmin()]
        short = replace(
            certificate, subject={**certificate.subject, "candidates": ";".join(listed)}
        )
        rejected = attempt(sos.verify, short, data=(X, y))[0] is None
        size = len(certified.candidates), float(certified.epsilon)
        runs.append(
            (theorem is not None, rejected, *size, fitting + proving, checking, len(text) / 1e6)
        )
    verified, rejected, *rest = np.transpose(runs)
    yield (
        *(f"{x.sum():.0f}/{len(seeds)}" for x in (verified, rejected)),
        *(f"{x.max():.2g}" for x in rest),
    )


def read_and_verify(text, X, y):
    return sos.verify(sos.Certificate.from_json(text), data=(X, y))


def solver(seeds):
    """The star relaxation at D = 4 and β = 1/2: median seconds of three seeds"""
    yield "d", "N", "outliers", "our solver", "Clarabel"
    small = [(3, 120, outliers) for outliers in planted.REGRESSION_OUTLIERS]
    for d, n, outliers in [*small, (3, 1200, "rivals"), (5, 200, "rivals")]:
        samples = [planted.regression(seed, d, n, 1 / 2, outliers)[:2] for seed in seeds[:3]]
        ours = star_seconds(samples, "interior")
        yield d, f"{n:,}", outliers, ours, star_seconds(samples, "clarabel") if n == 120 else None


def star_seconds(samples, solver):
    times = []
    for X, y in samples:
        program = e.RobustRegressionSDP(X, y, 1 / 2, 1.3 * SIGMA, 1.05, degree_in=4)
        try:
            times.append(timed(program.relax().solve, sos.frobenius(program.w), solver)[1])
        except sos.SolverError:
            return "too inaccurate"
    return f"{np.median(times):.1f}"


def table(rows, bench: Bench) -> Table:
    e.ListDecodableMean(1, 1).fit([[0], [1]])  # starts the worker
    return rows(bench.seeds(20))


TABLES = {
    "votes": partial(table, votes),
    "regression": partial(table, regression),
    "clusters": partial(table, means),
    "certified-lists": partial(table, certificates),
    "solver": partial(table, solver),
}
