"""Small instances of list decoding, in which every model has equally many samples."""

import numpy as np

MODELS = np.array([[0.8, 0.3, -0.2], [-0.6, 0.5, 0.4], [0.1, -0.8, 0.3]])
CENTRES = np.array([[-4.0, 0], [4, 1], [0, 8]])


def lines(n, d, count, sigma=0.02, seed=0):
    rng, models = np.random.default_rng(seed), MODELS[:count, :d]
    X = rng.normal(size=(n, d))
    y = (X * models[np.arange(n) * count // n]).sum(axis=1) + sigma * rng.normal(size=n)
    return X, y, models


def clusters(n, d, count, seed=0):
    """The samples, and each cluster's own mean."""
    X = np.random.default_rng(seed).normal(size=(n, d))
    X[:, :2] += CENTRES[np.arange(n) * count // n, :d]
    return X, X.reshape(count, -1, d).mean(axis=1)


def misses(candidates, models):
    """How far the worst-served model is from the list."""
    return max(np.linalg.norm(candidates - model, axis=1).min(initial=np.inf) for model in models)
