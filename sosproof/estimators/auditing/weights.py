"""Finds the weights of `lemmas.dropped_sum`, in floating point.

Each row's score is an affine form pᵢ(x), and the lemma turns the sum of the k greatest into a
quadratic in x. Its best weights solve a semidefinite program, whose dual is the mean and the
covariance of x. Given those, aᵢ = 1/(4·√E(pᵢ − shift)²). So we alternate between the weights and a
power step on the moments, as in iteratively reweighted least squares.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from sosproof._arrays import Floats

FLOOR = 1e-4  # of a row's deviation, as a share of the mean one. It bounds the weights
MAX_GROWTH = 100
MARGIN = 0.01  # by how much the quadratic should be concave


@dataclass(frozen=True, eq=False)
class Weights:
    """`value` is the bound that they prove, with the multiplier t."""

    value: float
    a: Floats  # for each row, and last for the rows that are not used up
    shift: Floats  # an affine form
    t: float
    form: Floats  # the matrix of the quadratic in (1, x)


def on_sphere(scores: Floats, drop: int, radius: float, steps: int) -> Weights:
    """Bound the dropped rows' sum where ‖x‖ = radius. A row of `scores` is a form in (1, x)."""

    def trials() -> Iterator[Weights]:
        side = scores.shape[1] - 1
        factor = np.diag([1, *[radius / side**0.5] * side])
        shift = _first_shift(scores, factor, drop)
        for _ in range(steps):
            found = _reweighted(scores, shift, factor, drop)
            values, vectors = np.linalg.eigh(found.form[1:, 1:])
            ts = values[-1] * (1 + np.geomspace(1e-3, 100, 100)) + 1e-12
            bounds = _peak(found.form, values, vectors, ts[:, None]) + radius**2 * ts
            yield replace(found, value=float(bounds.min()), t=float(ts[bounds.argmin()]))
            _power_step(factor, found.form, values, vectors, values[-1] + 1e-12)
            factor[1:] *= radius / (np.linalg.norm(factor[1:]) or 1)
            shift = found.shift

    return min(trials(), key=lambda found: found.value)


def penalised(
    fixed: Floats, moving: Floats, goal: Floats, drop: int, t: float, width: float, steps: int
) -> Weights:
    """Bound goal − (the kept rows' sum) − t·‖x‖², for the scores fixed + t·moving, and tune t.

    `t` and the `width` of x are first guesses. A far larger t would magnify rounding errors.
    """
    factor = np.diag([1, *[width] * (fixed.shape[1] - 1)])
    shift, best = _first_shift(fixed + t * moving, factor, drop), None
    most = MAX_GROWTH * t
    for step in range(4 * steps):
        scores = fixed + t * moving
        found = _reweighted(scores, shift, factor, drop)
        form = found.form + _times_one(goal - scores.sum(axis=0))
        values, vectors = np.linalg.eigh(form[1:, 1:])
        is_concave = values[-1] < t * (1 - MARGIN / 10)
        value = float(_peak(form, values, vectors, t)) if is_concave else inf
        if best is None or value < best.value:
            best = replace(found, value=value, t=t, form=form)
        if step >= steps and best.value < inf:
            break
        _power_step(factor, form, values, vectors, t)
        # At the best t, the bound's slope in t is zero: these two terms of it are equal.
        offsets, moves = (scores - found.shift) @ factor, moving @ factor
        gain = 2 * found.a[:-1] @ (offsets * moves).sum(axis=1) - moves[:, 0].sum() / 2
        t = min(most, t * float(np.clip(gain / np.sum(factor[1:] ** 2), 0.5, 2)) ** -0.3)
        shift = found.shift
    assert best
    return best


def _first_shift(scores: Floats, factor: Floats, drop: int) -> Floats:
    """About the k-th greatest score."""
    tops = scores[:, 0] + np.linalg.norm(scores[:, 1:] @ factor[1:], axis=1)
    return np.asarray(np.eye(len(factor))[0] * np.sort(tops)[-max(drop, 1)])


def _reweighted(scores: Floats, shift: Floats, factor: Floats, drop: int) -> Weights:
    """For the moments factor·factorᵀ of (1, x). The shift that suits them is a weighted mean."""
    rows, copies = np.vstack([scores, 0 * shift]), np.append(np.ones(len(scores)), drop)
    deviations = np.linalg.norm((rows - shift) @ factor, axis=1)
    deviations += FLOOR * deviations.mean() or 1
    a, one = 1 / (4 * deviations), np.eye(len(shift))[0]
    shift = (copies * a @ rows + (copies.sum() / 4 - drop / 2) * one) / (copies @ a)
    offsets = rows - shift
    roots = offsets * np.sqrt(copies * a)[:, None]
    affine = drop * shift + copies @ offsets / 2 + copies @ deviations / 4 * one
    return Weights(inf, a, shift, 0, roots.T @ roots + _times_one(affine))


def _power_step(factor: Floats, form: Floats, values: Floats, vectors: Floats, t: float) -> None:
    """In place. The covariance shrinks along directions in which the quadratic has room."""
    growth = np.clip(values / (t * (1 - MARGIN)), 0.5, 1.5) ** 2
    factor[1:, 0] = form[1:] @ factor[:, 0] / t
    factor[1:, 1:] = (vectors * growth) @ vectors.T @ factor[1:, 1:]


def _peak(form: Floats, values: Floats, vectors: Floats, t: Floats | float) -> Floats:
    """The maximum of the quadratic less t·‖x‖², from the spectrum of its leading part."""
    return np.asarray(form[0, 0] + ((form[0, 1:] @ vectors) ** 2 / (t - values)).sum(axis=-1))


def _times_one(affine: Floats) -> Floats:
    """The symmetric matrix of an affine form."""
    half = np.outer(np.eye(len(affine))[0], affine / 2)
    return half + half.T
