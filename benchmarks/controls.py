"""Ways to list-decode that use no semidefinite program."""

from math import ceil, log

import numpy as np
from sklearn.cluster import KMeans

from sosproof.estimators.decoding import centring, mixtures, trimming
from sosproof.estimators.decoding.decoded import MAX_STARTS, distinct, most_of
from sosproof.estimators.decoding.mean import MAX_DEVIATION

MAX_TRIALS = 50_000


def ransac(X, y, beta, sigma, rng):
    """Sequential RANSAC, with enough trials to draw a clean sample 999 times in 1,000."""
    size, d, found = int(beta * len(y) + 1e-9), X.shape[1], []
    while len(y) >= most_of(size) and len(found) < 2 / beta:
        clean = min(0.9, size / len(y)) ** d
        trials = min(MAX_TRIALS, 10 * ceil(log(1e-3) / log(1 - clean)))
        models = trimming.elemental_starts(X, y, trials, rng)
        counts = [(np.abs(y - m @ X.T) <= 3 * sigma).sum(1) for m in np.array_split(models, 20)]
        model = models[np.concatenate(counts).argmax()]
        for _ in range(10):
            inliers = np.abs(y - X @ model) <= 3 * sigma
            model = trimming.least_squares(X[inliers], y[inliers])
        if inliers.sum() < size / 2:
            break
        found.append(model)
        X, y = X[~inliers], y[~inliers]
    return np.reshape(found, (-1, d))


def em(X, y, beta, sigma, rng, restarts=10):
    """A mixture of 1/β regressions and a Gaussian background; the likeliest of some restarts."""
    k, d = round(1 / beta), X.shape[1]
    models = rng.normal(size=(restarts, k, d)) * y.std() / d**0.5
    deviations, shares = np.full((restarts, k, 1), y.std()), np.full((restarts, k, 1), 1 / (k + 1))
    background = np.exp(-0.5 * (y / y.std()) ** 2) / y.std()
    for _ in range(150):
        densities = shares / deviations * np.exp(-0.5 * ((y - models @ X.T) / deviations) ** 2)
        rest = (1 - shares.sum(1, keepdims=True)).clip(1e-6)
        whole = densities.sum(1, keepdims=True) + rest * background
        weights = densities / whole + 1e-12
        normal = (X.T * weights[:, :, None]) @ X + 1e-9 * np.eye(d)
        models = np.linalg.solve(normal, ((weights * y) @ X)[..., None])[..., 0]
        shares = weights.mean(2, keepdims=True)
        squares = (weights * (y - models @ X.T) ** 2).mean(2, keepdims=True)
        deviations = np.sqrt(squares / shares).clip(sigma / 2)
    return models[np.log(whole).sum((1, 2)).argmax()]


def random_regression_starts(X, y, beta, sigma, rng):
    """Our own polishing, from as many points of the unit ball as there would be votes."""
    size, d = int(beta * len(y) + 1e-9), X.shape[1]
    starts = rng.normal(size=(min(len(y), MAX_STARTS), d + 2))
    starts = starts[:, :d] / np.linalg.norm(starts, axis=1, keepdims=True)
    fits = [
        f
        for f in trimming.polished(X, y, starts, size, sigma, rng)
        if f.trimmed_noise < 1.3 * sigma
    ]
    return mixtures.refined(X, y, fits, size, sigma, beta).rows if fits else starts[:0]


def k_means(X, beta, rng):
    """2/β centres, and then our own re-centring."""
    means = KMeans(int(2 / beta + 1e-9), n_init=3, random_state=rng.integers(2**31)).fit(X)
    return _recentred(X, means.cluster_centers_, beta, rng)


def random_mean_starts(X, beta, rng):
    """Our own polishing, from random samples."""
    return _recentred(X, rng.permutation(X)[:MAX_STARTS], beta, rng)


def _recentred(X, starts, beta, rng):
    found = centring.polished(X, starts, int(beta * len(X) + 1e-9), rng)
    found = [cluster for cluster in found if cluster.deviation <= MAX_DEVIATION] or found
    return np.array([found[k].centre for k in distinct([c.inliers for c in found], beta)])
