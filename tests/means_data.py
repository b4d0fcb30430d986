"""Planted data for the tests of the mean estimators. The true mean is always 0."""

import numpy as np

norm = np.linalg.norm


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
