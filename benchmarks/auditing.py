"""The table on audits of least squares. Run as a script, it measures one in a fresh process."""

import json
import sys
from pathlib import Path

import numpy as np
from bench import Bench, figures
from certified import verified
from markdown_tables import Table
from meter import Stopwatch, peak_megabytes

import sosproof as sos
from sosproof import estimators

ROWS = [
    ("diabetes", "4", True),
    ("diabetes", "13", True),
    ("Gaussian", "1%", False),
    ("Gaussian", "1%", True),
    ("Gaussian", "5%", True),
    ("t5", "1%", False),
    ("t5", "5%", False),
    ("log-normal", "1%", False),
]


def data(name, seed):
    if name == "diabetes":
        from sklearn.datasets import load_diabetes  # here, to keep it out of the measured process

        return np.column_stack(load_diabetes(return_X_y=True))
    rng = np.random.default_rng(seed)
    noise = (lambda size: rng.standard_t(5, size)) if name == "t5" else rng.standard_normal
    X = rng.lognormal(size=(5000, 20)) if name == "log-normal" else noise((5000, 20))
    return np.column_stack([X, X.sum(axis=1) + noise(5000)])


def greedy(X, y, column, side, count):
    """Drops the one row that moves a coefficient most, refits, and repeats."""
    X = np.column_stack([X, np.ones(len(X))])
    for _ in range(count):
        pulls = np.linalg.solve(X.T @ X, X.T)
        moves = pulls[column] * (X @ (pulls @ y) - y) / (1 - np.einsum("ij,ji->i", X, pulls))
        X, y = (np.delete(part, np.argmax(side * moves), axis=0) for part in (X, y))
    return np.linalg.lstsq(X, y)[0][column]


def audits(bench: Bench) -> Table:
    yield (
        "Data",
        "Drop",
        "Signs",
        "Median ratio",
        "Worst",
        "CPU s each",
        "MB",
        "File MB",
        "Verify s",
    )
    source, path = bench.folder / "table.npy", bench.folder / "audit.json"
    for name, drop, signs in ROWS:
        np.save(source, table := data(name, bench.seed))
        found = figures(sys.executable, __file__, source, drop, int(signs), path)
        X, y, count = table[:, :-1], table[:, -1], found["drop"]
        ends = [[greedy(X, y, j, side, count) for side in (-1, 1)] for j in range(X.shape[1])]
        ratios = np.diff(found["intervals"]) / np.diff(ends)
        yield (
            f"{name}, {len(X):,} × {X.shape[1]}",
            drop,
            "yes" if signs else "no",
            f"{np.median(ratios):.3f}",
            f"{ratios.max():.3f}",
            found["cpu_seconds"] / X.shape[1],
            found["megabytes"],
            *verified(bench, sos.load(path), table),
        )


def measured(source, drop, signs, path):
    table, audit = np.load(source), estimators.audit
    watch = Stopwatch()
    found = audit(table[:, :-1], table[:, -1], drop, signs=signs == "1")
    spent = watch.read()
    found.certificate.save(Path(path))
    return spent | {
        "megabytes": peak_megabytes(),
        "drop": found.drop,
        "intervals": found.intervals.tolist(),
    }


TABLES = {"audits": audits}

if __name__ == "__main__":
    print(json.dumps(measured(*sys.argv[1:])))
