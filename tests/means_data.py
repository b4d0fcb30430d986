"""Data for the tests of the mean estimators. The true mean of planted data is always 0."""

import numpy as np

norm = np.linalg.norm

# Clean laws that are far from Gaussian.
LAWS = {
    "indicator": lambda r, shape: r.random(shape) < 0.05,
    "rare indicator": lambda r, shape: r.random(shape) < 0.003,
    "common indicator": lambda r, shape: r.random(shape) < 0.93,
    "rare counts": lambda r, shape: r.poisson(0.2, shape),
    "counts": lambda r, shape: r.negative_binomial(0.5, 0.1, shape),
    "mostly zeros": lambda r, shape: (r.random(shape) > 0.85) * r.lognormal(3, 1, shape),
    "some zeros": lambda r, shape: (r.random(shape) > 0.1) * r.normal(100, 10, shape),
    "log-normal": lambda r, shape: r.lognormal(0, 1, shape),
    "exponential": lambda r, shape: r.exponential(3, shape),
    "Pareto": lambda r, shape: r.pareto(2.5, shape),
    "Student": lambda r, shape: r.standard_t(3, shape),
}


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def student(n, d, seed=0):
    """Three degrees of freedom, and unit variance."""
    return np.random.default_rng(seed).standard_t(3, (n, d)) / np.sqrt(3)


def planted(n, d, distance, seed=0, spread=1.0, fraction=0.1):
    """Gaussian rows, of which the first form a cluster at that distance. Also their count."""
    X, bad = gaussian(n, d, seed), round(fraction * n)
    direction = gaussian(1, d, seed + 1000)[0]
    X[:bad] = spread * X[:bad] + distance * direction / norm(direction)
    return X, bad


def rotation(d, seed=0):
    return np.linalg.qr(gaussian(d, d, seed))[0]
