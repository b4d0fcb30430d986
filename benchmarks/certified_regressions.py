"""The table on certified regression lists. Run as a script, it measures one in a fresh process."""

import json
import pickle
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import planted
from bench import Bench, figures, timed
from certified import verified
from markdown_tables import Table
from meter import peak_megabytes

import sosproof as sos
from sosproof import estimators

ROWS = [
    (10, 1000, "3/4", "independent", 0.02),
    (6, 1000, "1/2", "rivals", 0.002),
    (10, 1000, "7/10", "independent", 0.02),
    (10, 4000, "7/10", "independent", 0.02),
    (20, 2000, "4/5", "independent", 0.02),
    (20, 2000, "3/4", "independent", 0.02),
    (20, 5000, "3/4", "independent", 0.02),
    (5, 2000, "1/2", "independent", 0.002),
    (8, 4000, "1/2", "rivals", 0.002),
    (4, 1800, "1/3", "rivals", 0.002),
    (6, 1000, "1/2", "rivals", 0.02),
    (3, 2000, "1/5", "rivals", 0.002),
    (10, 1000, "1/2", "rivals", 0.002),
]
QUICK_FIT = {"degree_in": 2, "max_samples": 60}  # after the first two rows; polishing sees all


def certified_regressions(bench: Bench) -> Table:
    """Of the seeds that are proved, the worst figures."""
    costs = "CPU s", "MB", "File MB", "Verify s"
    yield "d", "N", "β", "Outliers", "σ", "Proved", "ε/σ", *costs
    source, path, seeds = bench.folder / "fit.pickle", bench.folder / "list.json", bench.seeds()
    for row in ROWS:
        (d, n, beta, outliers, sigma), runs = row, []
        share, options = float(Fraction(beta)), {} if row in ROWS[:2] else QUICK_FIT
        for seed in seeds:
            X, y, *_ = planted.regression(seed, d, n, share, outliers, sigma, apart=0.5)
            model = estimators.ListDecodableRegression(share, sigma, **options).fit(X, y)
            source.write_bytes(pickle.dumps((model, X, y)))
            if "status" in (run := figures(sys.executable, __file__, source, path)):
                raise RuntimeError(run["status"])
            if run["ok"]:
                runs.append([*run["figures"], *verified(bench, sos.load(path), np.c_[X, y])])
        worst = np.max(runs, axis=0).tolist() if runs else [None] * (1 + len(costs))
        yield d, f"{n:,}", beta, outliers, str(sigma), f"{len(runs)}/{len(seeds)}", *worst


def measured(source, path):
    model, X, y = pickle.loads(Path(source).read_bytes())
    try:
        found, seconds = timed(model.certify, X, y, kappa=4, time_limit=None)
    except sos.TooLarge:
        return {"ok": False}
    found.certificate.save(Path(path))
    return {"ok": True, "figures": [float(found.epsilon) / model.sigma, seconds, peak_megabytes()]}


TABLES = {"certified-regressions": certified_regressions}

if __name__ == "__main__":
    print(json.dumps(measured(*sys.argv[1:])))
