"""Errors and CPU times of the mean estimators: python benchmarks/means.py [SECTION ...]

Errors are means over the trials, and times are medians, in one thread, imports excluded.
"""

import gc
import os
import sys
import time
import tracemalloc
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from meter import ONE_THREAD

os.environ.update(ONE_THREAD)
ROOT = Path(__file__).parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

import numpy as np  # noqa: E402
from means_data import LAWS, gaussian, norm, planted, student  # noqa: E402
from sklearn.covariance import MinCovDet  # noqa: E402
from sklearn.datasets import load_digits  # noqa: E402

import sosproof as sos  # noqa: E402
from sosproof import estimators as e  # noqa: E402


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def compare(title, samples, methods):
    """Each method maps a table to its error vector. Ratios are to the first method."""
    print(title)
    runs = [[timed(method, X) for method in methods.values()] for X in samples]
    errors = np.mean([[norm(error) for error, _ in run] for run in runs], axis=0)
    seconds = np.median([[spent for _, spent in run] for run in runs], axis=0)
    for name, error, spent in zip(methods, errors, seconds, strict=True):
        print(f"  {name:28} error {error:8.4f}  {error / errors[0]:6.3f}x  {spent:8.4f} s")


def fitted(estimator):
    return lambda X: estimator.fit(X).location_


FILTERS = {
    "mean of the inliers": lambda X: X[len(X) // 10 :].mean(axis=0),
    "mean": lambda X: X.mean(axis=0),
    "filter, sigma=1": fitted(e.FilteredMean(sigma=1)),
    "filter, no sigma": fitted(e.FilteredMean()),
}


def filters():
    for n, d, trials in [(2000, 50, 5), (20_000, 200, 3), (200, 200, 10), (50, 50, 40)]:
        peer = {"MinCovDet": fitted(MinCovDet(random_state=0))} if n == 2000 else {}
        samples = (planted(n, d, d**0.5, seed, seed % 2)[0] for seed in range(100, 100 + trials))
        compare(f"{n} x {d}, 10% at distance sqrt(d)", samples, FILTERS | peer)
    for sigma in (1, None):
        errors = {
            (distance, spread): np.mean(
                [
                    norm(
                        e.filtered_mean(
                            planted(2000, 50, distance, seed, spread)[0], sigma=sigma
                        ).location
                    )
                    for seed in range(100, 110)
                ]
            )
            for distance in (1, 1.5, 1.75, 2, 2.25, 2.5, 2.75, 3, 3.5, 4, 5, 7)
            for spread in (0, 1)
        }
        worst = max(errors, key=errors.get)
        print(f"2000 x 50, sigma={sigma}: worst {errors[worst]:.3f}, at distance, spread {worst}")


def defaults():
    """The filter with no sigma, in standard errors of the clean rows' mean, in the worst column."""
    for name, law in LAWS.items():
        for n, d in [(200, 2), (2000, 5)]:
            errors = {"clean": [], "5% far": []}
            for seed in range(100, 150):
                X = law(np.random.default_rng(seed), (n, d)).astype(float)
                far = X.mean(axis=0) + (X.std(axis=0) + 1) * (25 + gaussian(n // 20, d, seed))
                for label, rows in zip(errors, (X, np.vstack([X, far])), strict=True):
                    with suppress(sos.InputError):
                        shift = abs(e.filtered_mean(rows).location - X.mean(axis=0))
                        errors[label].append(max(shift / (X.std(axis=0) / n**0.5 + 1e-9)))
            for label, found in errors.items():
                print(
                    f"{name}, {n} x {d}, {label}: worst {max(found, default=0):.1f}, "
                    f"{sum(x > 3 for x in found)} past 3, {50 - len(found)} refused, of 50"
                )


def growth():
    for n in (20_000, 60_000, 200_000):
        X = planted(n, 200, 200**0.5)[0]
        for sigma in (1, None):
            found, seconds = timed(e.filtered_mean, X, sigma=sigma)
            tracemalloc.start()
            e.filtered_mean(X, sigma=sigma)
            memory = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
            tracemalloc.stop()
            ratio = norm(found.location) / norm(X[n // 10 :].mean(axis=0))
            print(
                f"{n} x 200, sigma={sigma}: {seconds:.2f} s, error {ratio:.3f}x, "
                f"memory {memory:.2f}x with the data"
            )


def programs():
    cases = [(gaussian(12, 3, seed) + seed % 3, 0.3 + 0.12 * seed) for seed in range(30)]
    cases += [(gaussian(40, 8, seed), 1.0 + seed) for seed in range(2)]
    gaps = [abs(e.sdp_cc(Z, r).value - e.sdp_cc_compiled(Z, r)) for Z, r in cases]
    print(f"SDP-CC, reduced against compiled: at most {max(gaps):.1e} apart on {len(cases)} cases")
    for k, d, certify in [(100, 20, False), (100, 20, True), (2000, 200, False)]:
        runs = [
            timed(e.sdp_cc, gaussian(k, d, 100 + i), r, certify=certify)
            for i, r in enumerate((1, 1.5, 2, 3, 5))
        ]
        seconds, gap = [spent for _, spent in runs], max(x.upper - x.value for x, _ in runs)
        print(
            f"{k} x {d}, certify={certify}: median {np.median(seconds):.3f} s, "
            f"most {max(seconds):.3f} s, gap {gap:.0e}"
        )
    X = planted(2000, 50, 7)[0]
    found, seconds = timed(e.filtered_mean, X, sigma=1, certify=True)
    checking = timed(sos.verify, found.certificate, data=X)[1]
    print(f"2000 x 50 spectral certificate: {seconds:.2f} s, verified in {checking:.2f} s")


def descent():
    methods = {
        "geometric median-of-means": fitted(e.MedianOfMeans(buckets=50)),
        "descent": fitted(e.DescentMean(buckets=50)),
    }
    for bad, distance in [(0, 0), (10, 1), (10, 2), (10, 100)]:
        samples = [e.bucket_means(student(1000, 20, seed), 50) for seed in range(100, 115)]
        for Y in samples:
            Y[:bad, 0] += distance
        compare(
            f"50 buckets of 20 Student rows in 20 columns, {bad} moved by {distance}",
            samples,
            methods,
        )


def covariance():
    def samples():
        for seed in range(100, 110):
            X = gaussian(5000, 8, seed)
            X[:250, 0] = np.repeat([5, -5], 125)
            yield X

    methods = {
        "of the inliers": lambda X: np.cov(X[250:].T) - np.eye(8),
        "of all rows": lambda X: np.cov(X.T) - np.eye(8),
        "robust": lambda X: e.robust_covariance(X, contamination=0.05).covariance - np.eye(8),
    }
    compare("covariance of 5000 x 8, 5% at +-5", samples(), methods)


def privacy():
    declared, mean = {"epsilon": 1, "radius": 5**0.5, "sigma": 1}, np.ones(5)
    e.clipped_mean(mean, **declared)  # loads OpenDP
    methods = {
        "mean": lambda X: X.mean(axis=0) - mean,
        "clipped, Laplace": lambda X: e.clipped_mean(X, **declared) - mean,
        "clipped, Gaussian, delta=1e-6": lambda X: e.clipped_mean(X, delta=1e-6, **declared) - mean,
        "clipped, Laplace, radius 1e6": lambda X: e.clipped_mean(X, radius=1e6, sigma=1) - mean,
        "private median": lambda X: e.private_median(X, radius=5**0.5) - mean,
        "HKM, 1000 buckets": lambda X: e.hkm_mean(X, buckets=1000, **declared) - mean,
    }
    compare(
        "100000 x 5, epsilon=1", (student(100_000, 5, seed) + mean for seed in range(6)), methods
    )


def real():
    tables = {"digits": load_digits().data}
    if find_spec("statsmodels"):
        folder = Path(find_spec("statsmodels").origin).parent
        tables["stackloss"] = np.loadtxt(
            folder / "datasets/stackloss/stackloss.csv", delimiter=",", skiprows=1
        )
    for name, X in tables.items():
        spoiled = np.vstack([X, np.tile(X.max(axis=0) * 2, (len(X) // 10, 1))])
        for label, rows in (("as it is", X), ("with 10% more rows at twice the maxima", spoiled)):
            found = e.filtered_mean(rows)
            errors = [norm(x - X.mean(axis=0)) for x in (found.location, rows.mean(axis=0))]
            print(
                f"{name}, {label}: kept {found.support.sum()} of {len(rows)} ({found.model}), "
                f"{errors[0]:.2f} from its mean, against {errors[1]:.2f}"
            )


if __name__ == "__main__":
    sections = {
        f.__name__: f
        for f in (filters, defaults, growth, programs, descent, covariance, privacy, real)
    }
    e.FilteredMean(certify=True).fit(gaussian(20, 2))  # loads what every section needs
    gc.freeze()  # what imports left behind is no part of any fit
    for name in sys.argv[1:] or sections:
        print(f"== {name}")
        sections[name]()
