"""Print the tables of docs/list-decoding.md as Markdown, measured on fresh seeds.

python benchmarks/list_decoding.py                  every table
python benchmarks/list_decoding.py votes --runs 5   one table, on fewer seeds

Times are CPU seconds, the worker's included.
"""

import argparse
import os
import random
from dataclasses import replace
from itertools import product

from meter import ONE_THREAD, Stopwatch

os.environ.update(ONE_THREAD)

import controls
import numpy as np
import planted

import sosproof as sos
from sosproof import estimators as e
from sosproof import sdp

SIGMA = 0.02


def timed(function, *arguments, **options):
    """The result, or None after an error, and the time."""
    watch = Stopwatch()
    try:
        result = function(*arguments, **options)
    except sos.Error:
        result = None
    return result, watch.read()["cpu_seconds"]


def error(candidates, truth):
    return np.linalg.norm(candidates - truth, axis=1).min(initial=np.inf)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def share(beta):
    return f"1/{round(1 / beta)}"


def votes(seeds):
    """Votes, with no polishing: d = 2, N = 90, rho = 1"""
    head("β", "D", "outliers", "within 0.15", "median error", "seconds")
    for (beta, D), outliers in product([(1 / 2, 4), (1 / 3, 6)], planted.REGRESSION_OUTLIERS):
        runs = []
        for seed in seeds:
            X, y, models, M = planted.regression(seed, 2, 90, beta, outliers)
            decoder = e.ListDecodableRegression(beta, SIGMA, 1, degree_in=D, polish=False)
            fit, seconds = timed(decoder.fit, X, y)
            misses = np.linalg.norm(fit.votes_[:M] - models[0], axis=1) if fit else np.inf
            runs.append((np.median(misses), seconds))
        errors, seconds = np.transpose(runs)
        within = f"{(errors <= 0.15).sum()}/{len(seeds)}"
        row(share(beta), D, outliers, within, f"{np.median(errors):.3f}", f"{seconds.mean():.1f}")


def regression(seeds):
    """Regression by default: runs within the bar (and mean seconds)"""
    rivals = (controls.random_regression_starts, controls.ransac, controls.em)
    head(
        "d, N, β",
        "outliers",
        "D",
        "raw error",
        "ours",
        "longest list",
        "slowest",
        "random starts",
        "RANSAC",
        "EM",
    )
    sizes = [(2, 200, 1 / 5), (3, 200, 1 / 3), (5, 300, 1 / 3), (10, 300, 1 / 2)]
    for (d, n, beta), outliers in product(sizes, planted.REGRESSION_OUTLIERS):
        runs, fits, raw = [], [], []
        for seed in seeds:
            X, y, (truth, *_), M = planted.regression(seed, d, n, beta, outliers)
            bar = 2 * np.linalg.norm(np.linalg.lstsq(X[:M], y[:M])[0] - truth) + SIGMA / 4
            fit, seconds = timed(e.ListDecodableRegression(beta, SIGMA).fit, X, y)
            lists = [(fit.candidates_ if fit else X[:0], seconds)]
            lists += [timed(f, X, y, beta, SIGMA, np.random.default_rng([1, seed])) for f in rivals]
            runs.append([(error(found, truth) <= bar, seconds) for found, seconds in lists])
            fits += [fit] if fit else []
            raw.append(error(fit.raw_candidates_, truth) if fit else np.inf)
        hits, seconds = np.transpose(runs)
        ours, *others = (
            f"{h.sum():.0f} ({s.mean():.2f})" for h, s in zip(hits, seconds, strict=True)
        )
        row(
            f"{d}, {n}, {share(beta)}", outliers, fits[0].degree_in_, f"{np.median(raw):.2f}", ours,
            max(len(fit.candidates_) for fit in fits), f"{seconds[0].max():.1f}", *others,
        )  # fmt: skip


def means(seeds):
    """Means: mean error over the inlier mean's (and mean seconds)"""
    head(
        "N × d, β", "outliers", "raw", "ours", "longest list", "slowest", "random starts", "k-means"
    )
    sizes = [(250, 20, 1 / 5), (500, 100, 1 / 5), (2000, 100, 1 / 10)]
    for (n, d, beta), outliers in product(sizes, planted.MEAN_OUTLIERS):
        runs, floor, raw, longest = [], [], [], 0
        for seed in seeds:
            X, truth, M = planted.mean(seed, n, d, beta, outliers)
            fit, seconds = timed(e.ListDecodableMean(beta, 1).fit, X)
            lists = [(fit.candidates_ if fit else X[:0], seconds)]
            for rival in (controls.random_mean_starts, controls.k_means):
                lists.append(timed(rival, X, beta, np.random.default_rng([1, seed])))
            runs.append([(error(found, truth), seconds) for found, seconds in lists])
            floor.append(np.linalg.norm(X[:M].mean(axis=0) - truth))
            raw.append(error(fit.raw_candidates_, truth) if fit else np.inf)
            longest = max(longest, len(lists[0][0]))
        errors, seconds = np.transpose(runs)
        ours, *others = (
            f"{x.mean() / np.mean(floor):.2f} ({s.mean():.2f})"
            for x, s in zip(errors, seconds, strict=True)
        )
        row(
            f"{n:,} × {d}, {share(beta)}", outliers, f"{np.mean(raw) / np.mean(floor):.1f}", ours,
            longest, f"{seconds[0].max():.1f}", *others,
        )  # fmt: skip


def certificates(seeds):
    """Certified lists: d = 2, N = 100, β = 1/3, κ = 4, rho = 1, models at least 0.5 apart"""
    head(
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
        fit, fitting = timed(e.ListDecodableRegression(1 / 3, SIGMA, 1).fit, X, y)
        certified, proving = timed(fit.certify, X, y, kappa=4, epsilon=0.15)
        certificate, text = certified.certificate, certified.certificate.to_json()
        theorem, checking = timed(lambda: sos.verify(sos.Certificate.from_json(text), data=(X, y)))  # noqa: B023
        listed = certificate.subject["candidates"].split(";")
        del listed[np.linalg.norm(certified.candidates - models[0], axis=1).argmin()]
        short = replace(
            certificate, subject={**certificate.subject, "candidates": ";".join(listed)}
        )
        rejected = timed(sos.verify, short, data=(X, y))[0] is None
        size = len(certified.candidates), float(certified.epsilon)
        runs.append(
            (theorem is not None, rejected, *size, fitting + proving, checking, len(text) / 1e6)
        )
    verified, rejected, *rest = np.transpose(runs)
    row(
        *(f"{x.sum():.0f}/{len(seeds)}" for x in (verified, rejected)),
        *(f"{x.max():.2g}" for x in rest),
    )


def solver(seeds):
    """The star relaxation at D = 4 and β = 1/2: median seconds of three seeds"""
    head("d", "N", "outliers", "compiling", "our solver", "Clarabel")
    small = [(3, 120, outliers) for outliers in planted.REGRESSION_OUTLIERS]
    for d, n, outliers in [*small, (3, 1200, "rivals"), (5, 200, "rivals")]:
        runs = []
        for seed in seeds[:3]:
            X, y, *_ = planted.regression(seed, d, n, 1 / 2, outliers)
            problem, compiling = timed(star, X, y)
            names = ["interior", "clarabel"] if n == 120 else ["interior"]
            solutions, times = zip(
                *(timed(sdp.solve, problem, x, 1e-8) for x in names), strict=True
            )
            assert solutions[0].status is sdp.Status.SOLVED
            runs.append([compiling, *times])
        times = [f"{seconds:.1f}" for seconds in np.median(runs, axis=0)]
        row(d, f"{n:,}", outliers, *[*times, "not run"][:3])


def star(X, y):
    program = e.RobustRegressionSDP(X, y, 1 / 2, 1.3 * SIGMA, 1.05, degree_in=4)
    return program.relax()._posed(sos.frobenius(program.w))[-1]


TABLES = {table.__name__: table for table in (votes, regression, means, certificates, solver)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=random.randrange(1000, 10**6))
    args = parser.parse_args()
    if unknown := set(args.tables).difference(TABLES):
        parser.error(f"there is no table {min(unknown)}; choose from {', '.join(TABLES)}")
    seeds = range(args.first_seed, args.first_seed + args.runs)
    print(f"Seeds: {seeds[0]} to {seeds[-1]}")
    e.ListDecodableMean(1, 1).fit([[0], [1]])  # starts the worker
    for name in args.tables or TABLES:
        print(f"\n## {TABLES[name].__doc__}\n")
        TABLES[name](seeds)


if __name__ == "__main__":
    main()
