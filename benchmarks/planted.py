"""Seeded instances of list decoding. The first M samples are the inliers."""

import numpy as np

REGRESSION_OUTLIERS = ("rivals", "independent")
MEAN_OUTLIERS = ("mixture", "far clumps", "line", "wide cloud")


def direction(rng, d):
    v = rng.normal(size=d)
    return v / np.linalg.norm(v)


def regression(seed, d, n, beta, outliers="rivals", sigma=0.02, apart=0.0):
    """X, y, the models (the inliers' first) and M. Each model's norm is between 1/2 and 1.

    The outliers follow rival models, M samples to each, or have independent Gaussian labels.
    """
    rng, size = np.random.default_rng(seed), int(beta * n + 1e-9)
    X, models = rng.normal(size=(n, d)), []
    while len(models) < (n // size if outliers == "rivals" else 1):
        model = direction(rng, d) * rng.uniform(0.5, 1)
        if all(np.linalg.norm(model - other) >= apart for other in models):
            models.append(model)
    y = np.einsum(
        "ij,ij->i", X, np.array(models)[np.minimum(np.arange(n) // size, len(models) - 1)]
    )
    if outliers == "independent":
        y[size:] = rng.normal(size=n - size) * np.linalg.norm(models[0])
    return X, y + sigma * rng.normal(size=n), np.array(models), size


def mean(seed, n, d, beta, outliers="mixture"):
    """X, the inliers' true mean and M. The inliers are a standard Gaussian around it."""
    rng, size = np.random.default_rng(seed), int(beta * n + 1e-9)
    X, rest = rng.normal(size=(n, d)), n - size
    if outliers == "mixture":
        for start in range(size, n, size):
            X[start : start + size] += 8 * direction(rng, d)
    elif outliers == "far clumps":
        X[size : 2 * size] += 8 * direction(rng, d)
        clumps = np.array([40 * direction(rng, d) for _ in range(25)])
        X[2 * size :] = clumps[np.arange(rest - size) % 25]
    elif outliers == "line":
        X[size:] += np.outer(rng.uniform(4, 40, rest), direction(rng, d))
    else:
        X[size:] = 4 * X[size:] + 8 * direction(rng, d)
    centre = 5 * rng.normal(size=d)
    return X + centre, centre, size
