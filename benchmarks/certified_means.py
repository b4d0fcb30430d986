"""The table on certified lists of means. Run as a script, it measures one in a fresh process."""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import planted
from bench import Bench, figures
from certified import verified
from markdown_tables import Table
from meter import Stopwatch, peak_megabytes

import sosproof as sos
from sosproof import estimators

SIZES, PARTS, SEEDS = ((500, 20), (2000, 100)), (2, 5), 3


def reference_sigma(inliers):
    """1 + √(d/M), or the inliers' own deviation if that is larger."""
    size, d = inliers.shape
    own = np.linalg.norm(inliers - inliers.mean(axis=0), 2) / size**0.5
    return max(1 + (d / size) ** 0.5, own)


def lists_of_means(bench: Bench) -> Table:
    yield ("N × d", "β", "Outliers", "Radius/σ", "Added", "CPU s", "MB", "File MB", "Verify s")
    source, path = bench.folder / "table.npy", bench.folder / "means.json"
    for (n, d), parts, outliers in product(SIZES, PARTS, planted.MEAN_OUTLIERS):
        if (parts, outliers) == (2, "far clumps"):
            continue  # two clusters leave no rows for clumps, so it is the mixture
        runs = []
        for seed in range(bench.seed, bench.seed + SEEDS):
            X, _, size = planted.mean(seed, n, d, 1 / parts, outliers)
            np.save(source, X)
            found = figures(sys.executable, __file__, source, parts, path)
            ratio = max(found["radii"]) / reference_sigma(X[:size])
            costs = found["cpu_seconds"], found["megabytes"], *verified(bench, sos.load(path), X)
            runs.append((ratio, found["added"], *costs))
        ratio, added, *costs = np.max(runs, axis=0).tolist()
        yield (f"{n:,} × {d}", f"1/{parts}", outliers, f"{ratio:.2f}", f"{added:.0f}", *costs)


def measured(source, parts, path):
    X, estimator = np.load(source), estimators.ListDecodableMean(1 / int(parts), sigma=1)
    watch = Stopwatch()
    found = estimator.fit(X).certify(X)
    spent = watch.read() | {"megabytes": peak_megabytes()}
    found.certificate.save(Path(path))
    return spent | {"radii": found.radii.tolist(), "added": found.added}


TABLES = {"certified-means": lists_of_means}

if __name__ == "__main__":
    print(json.dumps(measured(*sys.argv[1:])))
