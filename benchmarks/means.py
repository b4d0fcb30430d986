"""The tables on the mean estimators. Their data have fixed seeds, so the errors repeat."""

import tracemalloc
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
from bench import Bench, timed
from markdown_tables import Table
from means_data import LAWS, gaussian, norm, planted, student
from sklearn.covariance import MinCovDet
from sklearn.datasets import load_digits

import sosproof as sos
from sosproof import estimators as e

SIGMAS = {"`sigma=1`": 1, "no `sigma`": None}
DECLARED = {"epsilon": 1, "radius": 5**0.5, "sigma": 1}


def seeds(count):
    return range(100, 100 + count)


def contaminated(n, d, count):
    """A tenth of the rows lie at distance √d: in turns at one point, and in a Gaussian cluster."""
    return [planted(n, d, d**0.5, seed, seed % 2)[0] for seed in seeds(count)]


def stretched(seed):
    X = gaussian(5000, 8, seed)
    X[:250, 0] = np.repeat([5, -5], 125)
    return X


def heavy_tailed():
    return [student(100_000, 5, seed) + 1 for seed in range(6)]


def filtered(X, sigma):
    return e.filtered_mean(X, sigma=sigma).location


def min_cov_det(X):
    return MinCovDet(random_state=0).fit(X).location_


def covariance(X):
    return e.robust_covariance(X, contamination=0.05).covariance


def error(method, samples, truth=0):
    return float(np.mean([norm(method(X) - truth) for X in samples]))


def seconds(method, samples):
    return float(np.median([timed(method, X)[1] for X in samples]))


def memory(method, X):
    """The peak, as a multiple of the data, which it includes."""
    tracemalloc.start()
    method(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1 + peak / X.nbytes


def times(_: Bench) -> Table:
    yield "What", "Size", "CPU s", "Memory"
    e.FilteredMean(certify=True).fit(gaussian(20, 2))  # imports are not timed
    for n, d, count in [(2000, 50, 5), (20_000, 200, 3), (200_000, 200, 1)]:
        samples = contaminated(n, d, count)
        for label, sigma in SIGMAS.items():
            method = partial(filtered, sigma=sigma)
            peak = memory(method, samples[0]) if n == 200_000 else None
            yield f"The filter, {label}", f"{n:,} × {d}", seconds(method, samples), peak
    samples, size = contaminated(2000, 50, 5), "2,000 × 50"
    yield "scikit-learn's `MinCovDet`", size, seconds(min_cov_det, samples), None
    found, spent = timed(e.filtered_mean, samples[1], sigma=1, certify=True)
    yield "The filter, with its certificate", size, spent, None
    spent = timed(sos.verify, found.certificate, data=samples[1])[1]
    yield "Verifying that certificate", size, spent, None
    yield "The robust covariance", "5,000 × 8", seconds(covariance, map(stretched, seeds(10))), None
    for k, d, certify in [(100, 20, False), (100, 20, True), (2000, 200, False)]:
        spent = [
            timed(e.sdp_cc, gaussian(k, d, seed), r, certify=certify)[1]
            for seed, r in enumerate((1, 1.5, 2, 3, 5), 100)
        ]
        name = "SDP-CC, with its certificate" if certify else "SDP-CC"
        yield name, f"{k:,} × {d}", np.median(spent), None
    e.clipped_mean(np.ones(5), **DECLARED)  # loads OpenDP
    for name, method in {
        "The clipped mean, with Laplace noise": partial(e.clipped_mean, **DECLARED),
        "The HKM mean, with 1,000 buckets": partial(e.hkm_mean, buckets=1000, **DECLARED),
    }.items():
        yield name, "100,000 × 5", seconds(method, heavy_tailed()), None


def filter_errors(_: Bench) -> Table:
    yield "n × d", "Good rows' mean", "Mean", *(f"Filter, {s}" for s in SIGMAS), "`MinCovDet`"
    methods = [lambda X: X[len(X) // 10 :].mean(axis=0), partial(np.mean, axis=0)]
    methods += [partial(filtered, sigma=sigma) for sigma in SIGMAS.values()]
    for n, d, count in [(2000, 50, 5), (20_000, 200, 3), (200, 200, 10), (50, 50, 40)]:
        samples = contaminated(n, d, count)
        peer = error(min_cov_det, samples) if n == 2000 else None
        yield f"{n:,} × {d}", *(f"{error(method, samples):.3f}" for method in methods), peer


def other_errors(_: Bench) -> Table:
    yield "Data", "Estimator", "Error"
    data, samples = "5,000 × 8, with 5% of rows at ±5", list(map(stretched, seeds(10)))
    yield data, "the good rows' covariance", error(lambda X: np.cov(X[250:].T), samples, np.eye(8))
    yield data, "the covariance of all rows", error(lambda X: np.cov(X.T), samples, np.eye(8))
    yield data, "`robust_covariance`", error(covariance, samples, np.eye(8))
    places = list(product((1, 1.5, 1.75, 2, 2.25, 2.5, 2.75, 3, 3.5, 4, 5, 7), (0, 1)))
    for label, sigma in SIGMAS.items():
        worst = max(
            error(
                partial(filtered, sigma=sigma), (planted(2000, 50, r, s, w)[0] for s in seeds(10))
            )
            for r, w in places
        )
        yield "2,000 × 50, with 10% at the worst distance", f"the filter, {label}", worst
    samples = heavy_tailed()
    for name, method in {
        "the mean, which is not private": partial(np.mean, axis=0),
        "`clipped_mean`, Laplace": partial(e.clipped_mean, **DECLARED),
        "`clipped_mean`, Gaussian, δ = 10⁻⁶": partial(e.clipped_mean, delta=1e-6, **DECLARED),
        "`clipped_mean`, Laplace, `radius` 10⁶": partial(e.clipped_mean, radius=1e6, sigma=1),
        "`hkm_mean`, 1,000 buckets": partial(e.hkm_mean, buckets=1000, **DECLARED),
    }.items():
        yield "100,000 × 5, Student, ε = 1", name, error(method, samples, 1)


def descent_errors(_: Bench) -> Table:
    yield "Bad buckets, of 50", "Moved by", "Ratio of errors"
    for bad, distance in [(0, 0), (10, 1), (10, 2), (10, 100)]:
        samples = [e.bucket_means(student(1000, 20, seed), 50) for seed in seeds(15)]
        for Y in samples:
            Y[:bad, 0] += distance
        descent = error(lambda Y: e.DescentMean(buckets=50).fit(Y).location_, samples)
        start = error(lambda Y: e.MedianOfMeans(buckets=50).fit(Y).location_, samples)
        yield bad, distance, f"{descent / start:.2f}"


def filter_laws(_: Bench) -> Table:
    """The filter with no sigma, in standard errors of the clean rows' mean, in the worst column."""
    yield "Law", "n × d", "Far rows", "Worst", "Past 3, of 50", "Refused, of 50"
    for (name, law), (n, d), share in product(LAWS.items(), [(200, 2), (2000, 5)], (0, 0.05)):
        errors = []
        for seed in seeds(50):
            X = law(np.random.default_rng(seed), (n, d)).astype(float)
            far = X.mean(axis=0) + (X.std(axis=0) + 1) * (25 + gaussian(round(share * n), d, seed))
            with suppress(sos.InputError):
                shift = abs(filtered(np.vstack([X, far]), None) - X.mean(axis=0))
                errors.append(max(shift / (X.std(axis=0) / n**0.5 + 1e-9)))
        worst, wide = max(errors, default=None), sum(x > 3 for x in errors)
        yield name, f"{n:,} × {d}", f"{share:.0%}", worst, wide, 50 - len(errors)


def filter_data(_: Bench) -> Table:
    """The filter on real data, as it is and with 10% more rows at twice the maxima."""
    yield "Data", "Rows", "Far rows", "Kept", "Filter's error", "Mean's error"
    tables = {"digits": load_digits().data}
    if spec := find_spec("statsmodels"):
        file = Path(spec.origin).parent / "datasets/stackloss/stackloss.csv"
        tables["stack loss"] = np.loadtxt(file, delimiter=",", skiprows=1)
    for name, X in tables.items():
        for far in (0, len(X) // 10):
            rows = np.vstack([X, np.tile(X.max(axis=0) * 2, (far, 1))])
            found = e.filtered_mean(rows)
            errors = [norm(x - X.mean(axis=0)) for x in (found.location, rows.mean(axis=0))]
            yield name, len(X), far, found.support.sum(), *errors


TABLES = {
    "mean-times": times,
    "filter-errors": filter_errors,
    "other-errors": other_errors,
    "descent-errors": descent_errors,
    "filter-laws": filter_laws,
    "filter-data": filter_data,
}
