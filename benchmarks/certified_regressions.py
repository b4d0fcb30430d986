"""The table on certified regression lists. Run as a script, it measures one in a fresh process."""

import json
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
    (20, 5000, "3/4", "independent", 0.02),
    (5, 2000, "1/2", "independent", 0.002),
    (8, 4000, "1/2", "rivals", 0.002),
    (4, 1800, "1/3", "rivals", 0.002),
    (6, 1000, "1/2", "rivals", 0.02),
    (3, 2000, "1/5", "rivals", 0.002),
    (20, 2000, "3/4", "independent", 0.02),
    (10, 1000, "1/2", "rivals", 0.002),
]


def certified_regressions(bench: Bench) -> Table:
    """Of the seeds that are proved, the worst figures."""
    costs = "Fit s", "Certify s", "MB", "File MB", "Verify s"
    yield "d", "N", "β", "Outliers", "σ", "Proved", "ε/σ", *costs
    for row in ROWS:
        d, n, beta, outliers, sigma = row
        seeds, path, runs = bench.seeds(), bench.folder / "list.json", []
        for seed in seeds:
            run = figures(sys.executable, __file__, json.dumps([seed, *row]), path)
            if "status" in run:
                raise RuntimeError(run["status"])
            if run["ok"]:
                table = np.column_stack(data(seed, *row))
                runs.append([*run["figures"], *verified(bench, sos.load(path), table)])
        worst = np.max(runs, axis=0).tolist() if runs else [None] * (1 + len(costs))
        yield d, f"{n:,}", beta, outliers, str(sigma), f"{len(runs)}/{len(seeds)}", *worst


def data(seed, d, n, beta, outliers, sigma):
    return planted.regression(seed, d, n, float(Fraction(beta)), outliers, sigma, apart=0.5)[:2]


def measure(arguments, path):
    (X, y), (*_, beta, _, sigma) = data(*arguments), arguments
    model, fitting = timed(
        estimators.ListDecodableRegression(float(Fraction(beta)), sigma).fit, X, y
    )
    try:
        found, proving = timed(model.certify, X, y, kappa=4, time_limit=None)
    except sos.TooLarge:
        return {"ok": False}
    found.certificate.save(path)
    return {
        "ok": True,
        "figures": [float(found.epsilon) / sigma, fitting, proving, peak_megabytes()],
    }


TABLES = {"certified-regressions": certified_regressions}

if __name__ == "__main__":
    print(json.dumps(measure(json.loads(sys.argv[1]), Path(sys.argv[2]))))
