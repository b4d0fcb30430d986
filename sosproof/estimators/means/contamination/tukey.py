"""The Tukey median: exact on a line and in the plane, and approximate above."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.optimize import linprog

from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra.data import exact_table
from sosproof.errors import InputError, TooLarge
from sosproof.estimators.inputs import seed, table
from sosproof.estimators.means.contamination.plane import Cloud
from sosproof.estimators.means.frames import Frame, medians, squared_norms

MAX_ROWS, MAX_COLUMNS = 100_000, 50
DIRECTIONS = 400


@dataclass(frozen=True, eq=False)
class Deepest(NotebookDisplay):
    """Unless `exact`, only sampled directions were tried, and `depth` may be too high."""

    location: Floats
    depth: Fraction
    exact: bool


def tukey_depth(X: object, point: object) -> Fraction:
    """The least fraction of rows in a closed halfspace with `point` on its boundary.

    It is exact, and so only for one or two columns.
    """
    rows = table("X", X)
    if rows.shape[1] > 2:
        raise InputError(f"exact Tukey depth needs one or two columns, not {rows.shape[1]}")
    coordinates = exact_table("the point", np.ravel(np.asarray(point, object)), rows.shape[1], 1)
    # A line is the plane's diagonal.
    cloud = Cloud(exact_table("X", rows)[:, [0, -1]])
    return Fraction(cloud.depth(list(coordinates[[0, -1], 0])), len(rows))


def tukey_median(X: object, *, random_state: object = 0) -> Deepest:
    """A point of greatest Tukey depth. In the plane, the deepest region's average vertex.

    Above two columns the problem is NP-hard, and the result is labelled as not `exact`.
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
    if d == 2 and not (cloud := Cloud(exact_table("X", rows))).is_collinear():
        vertex, depth = cloud.deepest()
        return Deepest(np.array(list(map(float, vertex))), Fraction(depth, n), True)
    return _on_a_line(rows)


def _on_a_line(rows: Floats) -> Deepest:
    along = rows[:, np.argmax(rows.max(axis=0) > rows.min(axis=0))]
    order = np.argsort(along)
    middle = order[[(len(rows) - 1) // 2, len(rows) // 2]]
    depths = [int(min((along <= x).sum(), (along >= x).sum())) for x in along[middle]]
    return Deepest(medians(rows[middle]), Fraction(min(depths), len(rows)), True)


def _over_sampled_directions(rows: Floats, generator: np.random.Generator) -> Deepest:
    """Bisect on the depth. At each, a linear program finds the point with the most slack."""
    n, d = rows.shape
    frame = Frame.columnwise(rows, 0.25)
    Z = frame.inward(rows)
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
    return Deepest(frame.outward(best), Fraction(low, n), False)
