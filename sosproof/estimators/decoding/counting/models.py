"""Local search for models that fit many samples. It gives a proof its centres, or refutes it."""

import numpy as np
from scipy.optimize import linprog

from sosproof._arrays import Floats
from sosproof.estimators.decoding.counting.partition import ROWS_PER_FEATURE
from sosproof.estimators.decoding.trimming import BAND, multistart, refit
from sosproof.estimators.decoding.whitening import Whitened

ASCENTS = 4
INSIDE = 1 - 1e-6  # of the width, so that a vertex still fits in spite of rounding


def centres(
    X: Floats, y: Floats, listed: Floats, size: int, width: float, intercept: bool
) -> Floats:
    """Least-squares fits that each explain many samples, near the list or found by local search.

    With an intercept, the last column of X holds its ones.
    """
    data, d = Whitened.of(X[:, :-1] if intercept else X, y, intercept), X.shape[1]
    found, rest = list[Floats](), np.ones(len(y), dtype=bool)
    sigma, least, rng = width / BAND, ROWS_PER_FEATURE * d, np.random.default_rng(0)

    def many() -> int:
        return max(least, min(size // 2, int(rest.sum()) // 3))

    def take(start: Floats) -> bool:
        fits = np.abs(data.y - data.X @ start) <= width
        if is_new := bool((fits & rest).sum() >= many()):
            found.append(start)
            rest[fits] = False
        return is_new

    for model in listed if size >= least else ():
        start = np.linalg.lstsq(data.X, data.y - (y - X @ model))[0]
        take(refit(data.X, data.y, start, size, sigma).model)
    while rest.sum() >= many():
        fits = multistart(data.X[rest], data.y[rest], many(), sigma, rng)
        if not sum(take(fit.model) for fit in fits):
            break
    return data.invert(np.reshape(found, (-1, data.X.shape[1])))


def extreme(X: Floats, y: Floats, centre: Floats, size: int, width: float) -> Floats:
    """A model far from the centre that fits its best samples too, by a few linear programs."""
    residuals = (y - X @ centre) / width
    best = np.argsort(np.abs(residuals))[:size]
    rows, values, axes = np.linalg.svd(X[best], full_matrices=False)
    limits = np.r_[INSIDE + residuals[best], INSIDE - residuals[best]]
    change = width * axes.T / np.maximum(values, 1e-15 * values[0] + 1e-100)
    direction, step = axes[-1], 0 * centre
    for _ in range(ASCENTS):
        cost = -direction @ change
        found = linprog(cost / np.abs(cost).max(), np.r_[rows, -rows], limits, bounds=(None, None))
        if not (found.success and found.x.any()):
            break
        direction = step = change @ found.x
    return centre + step
