"""Exact solutions of nearly the least cost.

Optimal Gram matrices have no margin, so each way here gives up a little of the cost for one. That
`loss` is a difference of levels.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from math import ceil, log10

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra.numbers import approximate, binary, short_decimal
from sosproof.exact.terms import ONE
from sosproof.sdp import Solution, Status
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.evaluation import PolynomialEvaluator
from sosproof.sos.feasibility import Centre, FeasibilitySearch, low_rank_centres, suits_low_rank
from sosproof.sos.monomials import MonomialIndex
from sosproof.sos.program import SOSSolution
from sosproof.sos.reductions.facial import Restriction
from sosproof.sos.rounding.solutions import round_solution
from sosproof.tolerances import (
    BEST_ACCURACY,
    FIRST_ORDER_ACCURACY,
    ROUGH_ACCURACY,
    STALLED_ERROR,
    TARGET_GAP,
    THIN_MARGIN,
)

MAX_POINTS, WIDENINGS = 32, 3
LARGE_TRACE = 1_000


def solve_with_margin(form: ConicForm, loss: float, start: Solution | None = None) -> Iterate:
    """A margin costs its product with the trace of the moment matrices."""
    blocks, trace = form.map, float(max(1, sum(form.map.sides)))
    if not form.is_first_order:
        accuracy = float(np.clip(loss / trace / 4, BEST_ACCURACY, FIRST_ORDER_ACCURACY))
        iterate = form.optimum(accuracy, loss / trace)
        # One more solve is quicker than the several of a convex combination.
        wider = _wider_margin(form, iterate, loss / trace) if trace > LARGE_TRACE else None
        return form.optimum(accuracy, wider) if wider else iterate
    if start:
        trace = max(1, blocks.identity @ (blocks.matrix @ np.append(1, start.y)))
    margin = max(loss / trace, THIN_MARGIN)
    for _ in range(WIDENINGS):
        iterate = form.optimum(margin, margin, start)
        if not (wider := _wider_margin(form, iterate, margin)):
            break
        margin, start = wider, iterate.solution
    return iterate


def _wider_margin(form: ConicForm, iterate: Iterate, margin: float) -> float | None:
    """What a solver needs if it has stalled short of this one, as on a degenerate program."""
    if not margin < iterate.error < STALLED_ERROR:
        return None
    least = form.map.least_eigenvalue(form.map.project(iterate.grams, form.target(iterate.point)))
    return None if least > margin / 10 else 2 * (margin - least)


def at_points(form: ConicForm, points: Mapping[str, Floats]) -> Solution:
    """A warm start for a bound: the moments of some points, in the solver's variables."""
    (constraint,), index = form.program.constraints, MonomialIndex(points, {})
    table = np.array([points[x] for x in index.names[1:]]).T[:MAX_POINTS]
    rows = index.rows(constraint.module.standard[1:])
    y = sum(np.append(1, point)[rows].prod(axis=1) for point in table) / len(table)
    return Solution(Status.STALLED, np.asarray(y), 0 * form.map.identity)


def near_optimum(form: ConicForm) -> SOSSolution | None:
    """For a program that has an interior, when a few digits of the cost are enough."""
    rough = form.is_first_order
    accuracy = ROUGH_ACCURACY if rough else THIN_MARGIN
    iterate = form.optimum(accuracy, margin := 3 * accuracy if rough else TARGET_GAP / 100)
    if not np.isfinite(iterate.value):
        return None
    return round_interior(form, iterate, margin) or round_convex_combination(form, iterate)


def round_interior(form: ConicForm, iterate: Iterate, loss: float) -> SOSSolution | None:
    """From Gram matrices that have a margin."""
    values = _values(form, iterate.point, _just_above(form, iterate.value, loss / 4), loss)
    target = _target(form, values)
    grams = form.map.project(_raised(form, iterate.grams, target), target)
    return round_solution(form, grams, values) if form.map.is_definite(grams) else None


def round_convex_combination(form: ConicForm, optimum: Iterate) -> SOSSolution | None:
    """From an optimum, and a little of a solution that has a margin and a much worse cost.

    Where even that has no margin, both come from the face on which it has one.
    """
    for face, inner in _interiors(form, optimum):
        outer = _restricted(optimum, form, face) or face.optimum()
        best, weak = outer.value, float(face.cost @ inner.point)
        if not -np.inf < best < weak:
            continue
        near, far = (face.map.project(at.grams, face.target(at.point)) for at in (outer, inner))
        if (margin := face.map.least_eigenvalue(far)) < THIN_MARGIN:
            continue
        deficit = max(-face.map.least_eigenvalue(near), 0) + 1e-13 * np.abs(near).max(initial=1)
        for factor in (2, 30, 1e3, 1e5) if np.isfinite(deficit) else ():
            loss = max(min(1, factor * deficit / margin) * (weak - best), BEST_ACCURACY)
            cost = _just_above(face, best + loss, loss)
            share = min(1, (face.level_of(cost) - best) / (weak - best))
            point = outer.point + share * (inner.point - outer.point)
            values = _values(face, point, cost, share * margin)
            if found := round_solution(face, near + share * (far - near), values):
                return found
    return None


def from_minimizers(
    form: ConicForm, points: Mapping[str, Floats], height: fmpq, cost: fmpq | None = None
) -> SOSSolution | None:
    """The quick way for a relaxation that is tight, given the points where the target is least.

    They are in the solver's variables, and there the target, at this cost, has the small `height`.
    Each Gram matrix must then nearly vanish on its basis at the points. With that null space
    known, a descent on the factors finds the rest.
    """
    (constraint,), (divisor,) = form.program.constraints, form.divisors
    blocks = constraint.module.blocks
    if form.map.orbits or any(block.axes for block in blocks):  # the points are not whole orbits
        return None
    index = MonomialIndex(points, {})
    parts = [(block.fact.polynomial if block.fact else ONE, *block.basis) for block in blocks]
    evaluate = PolynomialEvaluator.of([p for part in parts for p in part], index)
    table = evaluate(np.array([points[x] for x in index.names[1:]]))
    by_block = np.split(table, np.cumsum([len(part) for part in parts])[:-1])
    traces = sum(np.maximum(own[0], 0) * (own[1:] ** 2).sum(axis=0) for own in by_block)
    spectra = (np.linalg.svd(own[1:, own[0] > 1e-7], full_matrices=False) for own in by_block)
    spaces = [u[:, s > 1e-7 * s.max(initial=0)] for u, s, _ in spectra]
    slack = approximate(height / divisor) / np.max(traces)
    values = {} if cost is None else _values(form, 0 * form.cost, cost)
    centres = low_rank_centres(form, _target(form, values), spaces, slack)
    return next(filter(None, (round_solution(form, at.grams, values) for _, at in centres)), None)


def _interiors(form: ConicForm, optimum: Iterate) -> Iterator[Centre]:
    if form.unknowns[1:] or form.program.constraints[1:]:
        yield from FeasibilitySearch(form).interiors()
        return
    # With a lone unknown fixed, a descent on the factors may spare a solve.
    cost = form.cost_at(ceil(optimum.value + max(1, abs(optimum.value))))
    if not (reduced := form.reduced.then(form.fixing_cost(cost)).simplified()):
        return
    fixed = ConicForm(reduced)
    quick = low_rank_centres(fixed, fixed.known) if suits_low_rank(fixed) else ()
    for part, centre in chain(quick, FeasibilitySearch(fixed).centres()):
        face = ConicForm(form.reduced.then(Restriction([part.program.constraints[0].module])))
        if face.unknowns:
            grams = centre.grams * float(part.divisors[0] / face.divisors[0])
            yield Centre(face, replace(centre, point=face.level_of(cost) / face.cost, grams=grams))


def _restricted(optimum: Iterate, form: ConicForm, face: ConicForm) -> Iterate | None:
    """The optimum on a face, if that only dropped or regrouped rows."""
    if face is form:
        return optimum
    (whole, *more), part = form.program.constraints, face.program.constraints[0]
    if more or form.unknowns[1:] or (entries := whole.module.entries_of(part.module)) is None:
        return None
    level = face.level_of(form.cost_at(optimum.value))
    grams = optimum.grams[entries] * float(form.divisors[0] / face.divisors[0])
    return replace(optimum, value=level, point=level / face.cost, grams=grams)


def _just_above(form: ConicForm, level: float, room: float) -> fmpq:
    """A cost with few digits."""
    least = form.cost_at(level)
    return -short_decimal(-least - binary(room) * form.cost_unit, -least)


def _values(form: ConicForm, point: Floats, cost: fmpq, room: float = 1) -> dict[str, fmpq]:
    """Values of exactly this cost, much nearer the point than the room that there is."""
    denominator = 10 ** max(0, ceil(log10(100 * sum(form.map.sides) * len(point) / room)))
    rounded = (fmpq(round(x * denominator), denominator) for x in point.tolist())
    values = form.values_at(dict(zip(form.unknowns, rounded, strict=True)))
    return values | {u: p.at(values) for u, p in form.fixing_cost(cost).forms.items()}


def _target(form: ConicForm, values: Mapping[str, fmpq]) -> Floats:
    return form.target(np.array([approximate(values[u] / form.units[u]) for u in form.unknowns]))


def _raised(form: ConicForm, grams: Floats, target: Floats) -> Floats:
    """Supply what a coefficient lacks by diagonal entries that reach only it, at no risk."""
    matrix = form.map.matrix
    own = np.flatnonzero((np.diff(matrix.indptr) == 1) & (form.map.identity > 0))
    own = own[matrix.data[matrix.indptr[own]] > 0]
    columns, weights = matrix.indices[matrix.indptr[own]], matrix.data[matrix.indptr[own]]
    lacking = np.maximum(target - form.map.adjoint @ grams, 0)
    raised = grams.copy()
    raised[own] += lacking[columns] / np.bincount(columns, weights)[columns]
    return raised
