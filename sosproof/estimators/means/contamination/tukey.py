"""The Tukey median: exact on a line and in the plane, and approximate above."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra.data import exact_table
from sosproof.errors import InputError, TooLarge
from sosproof.estimators.inputs import Seed, seed, table
from sosproof.estimators.means.contamination.plane import PlanarPoints
from sosproof.estimators.means.scaling import Scaling, medians, squared_norms

MAX_ROWS, MAX_COLUMNS = 100_000, 50
DIRECTIONS = 400


@dataclass(frozen=True, eq=False)
class TukeyResult(NotebookDisplay):
    """Unless `exact`, only sampled directions were tried, and `depth` may be too high."""

    location: Floats
    depth: Fraction
    exact: bool


def tukey_depth(X: ArrayLike, point: ArrayLike) -> Fraction:
    """The least fraction of rows in a closed halfspace with `point` on its boundary, exactly.

    Parameters
    ----------
    X : array-like of shape (n, 1) or (n, 2)
    point : array-like

    Returns
    -------
    Fraction
    """
    rows = table("X", X)
    if rows.shape[1] > 2:
        raise InputError(f"exact Tukey depth needs one or two columns, not {rows.shape[1]}")
    coordinates = exact_table("the point", np.ravel(np.asarray(point, object)), rows.shape[1], 1)
    # A line is the plane's diagonal.
    points = PlanarPoints(exact_table("X", rows)[:, [0, -1]])
    return Fraction(points.depth(list(coordinates[[0, -1], 0])), len(rows))


def tukey_median(X: ArrayLike, *, random_state: Seed = 0) -> TukeyResult:
    """A point of greatest Tukey depth (Kamath, Theorem 2.2).

    In the plane it is the average of the deepest region's vertices. Above two columns the problem
    is NP-hard, so only the directions that `random_state` draws are tried.

    Parameters
    ----------
    X : array-like of shape (n, d)
    random_state : int, Generator or None

    Returns
    -------
    TukeyResult
        `location`, `depth`, and whether they are `exact`.
    """
    rows = table("X", X)
    n, d = rows.shape
    if d > 1 and (n > MAX_ROWS or d > MAX_COLUMNS):
        raise TooLarge(
            f"the Tukey median has a limit of {MAX_ROWS:,} rows and {MAX_COLUMNS} columns; "
            "use the filter"
        )
    if d > 2:
        return _over_sampled_directions(rows, np.random.default_rng(seed(random_state)))
    if d == 2 and not (points := PlanarPoints(exact_table("X", rows))).is_collinear():
        vertex, depth = points.deepest()
        return TukeyResult(np.array(list(map(float, vertex))), Fraction(depth, n), True)
    return _on_a_line(rows)


def _on_a_line(rows: Floats) -> TukeyResult:
    along = rows[:, np.argmax(rows.max(axis=0) > rows.min(axis=0))]
    order = np.argsort(along)
    middle = order[[(len(rows) - 1) // 2, len(rows) // 2]]
    depths = [int(min((along <= x).sum(), (along >= x).sum())) for x in along[middle]]
    return TukeyResult(medians(rows[middle]), Fraction(min(depths), len(rows)), True)


def _over_sampled_directions(rows: Floats, generator: np.random.Generator) -> TukeyResult:
    """Bisect on the depth. At each, a linear program finds the point with the most slack."""
    n, d = rows.shape
    scaling = Scaling.columnwise(rows, 0.25)
    Z = scaling.apply(rows)
    # Directions that are uniform after whitening also see the thin sides of a correlated cloud.
    inner = Z[np.argsort(squared_norms(Z))[: n // 2 + 1]]
    variances, axes = np.linalg.eigh(inner.T @ inner)
    stretch = axes / np.sqrt(variances.clip(0) + 1e-9 * (variances[-1] or 1))
    directions = np.vstack([np.eye(d), generator.standard_normal((DIRECTIONS, d)) @ stretch.T])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    heights = np.sort(directions @ Z.T).clip(-1e9, 1e9)
    sides = np.column_stack([np.vstack([directions, -directions]), np.ones(2 * len(directions))])
    best, low, high = np.zeros(d), 0, n
    while low < high:
        depth = (low + high + 1) // 2
        bounds = np.append(heights[:, -depth], -heights[:, depth - 1])
        solved = linprog(-np.eye(d + 1)[d], sides, bounds, bounds=(None, None))
        if solved.success and solved.x[d] >= -1e-9:
            best, low = solved.x[:d], depth
        else:
            high = depth - 1
    return TukeyResult(scaling.invert(best), Fraction(low, n), False)
