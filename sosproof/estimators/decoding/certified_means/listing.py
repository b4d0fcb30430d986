"""Gives each case that is not empty to a listed point, and adds points where the list has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import rational
from sosproof.core.algebra.data import Rationals
from sosproof.core.algebra.numbers import binary
from sosproof.core.statements.rounding import DIGITS, above
from sosproof.estimators.decoding.certified_means.overlap import Ball
from sosproof.estimators.decoding.certified_means.search import Case
from sosproof.estimators.decoding.certified_means.units import Units

WIDER = 1.1  # what a listed point may add to the radius of a case


@dataclass(frozen=True, eq=False)
class Listing:
    """The list, and for each case that ends in it, its entry and its ball about that entry."""

    candidates: Sequence[Rationals]
    radii: Sequence[fmpq]
    entries: Mapping[Case, tuple[int, Ball]]


def listing(root: Case, given: Floats, units: Units, extend: bool) -> Listing:
    points, entries = list(map(_as_written, given)), dict[Case, tuple[int, Ball]]()
    centres, sigma = list(map(units.floats, points)), float(units.sigma)
    cases = sorted(root.leaves(), key=lambda case: -case.ball.radius)
    for case in cases:
        if centres:
            entries[case] = _nearest(case, centres)
            # A new point must be worth a longer list: it beats the widest case, or halves a radius.
            enough = WIDER * max(1, min(cases[0].ball.radius, 2 * case.ball.radius))
            if not extend or entries[case][1].radius <= enough:
                continue
        places, mean = DIGITS - floor(log10(sigma)), units.exact(case.ball.group.mean)
        own = _as_written(np.array([round(float(x), places) for x in mean]))
        ball = case.ball_about(units.floats(own))
        if not centres or ball.radius < entries[case][1].radius:
            entries[case] = len(points), ball
            points.append(own)
            centres.append(ball.centre)
    radii = np.zeros(len(points))
    for j, ball in entries.values():
        radii[j] = max(radii[j], ball.radius)
    # A case that already lies within a radius needs none of its splits, which shortens the proof.
    pending = [root] if entries else []
    while pending:
        if (case := pending.pop()).parts:
            j, ball = _nearest(case, centres)
            if ball.radius <= radii[j]:
                entries[case] = j, ball
            else:
                pending += case.parts.values()
    return Listing(points, [above(binary(r) * units.sigma) for r in radii.tolist()], entries)


def _nearest(case: Case, centres: Sequence[Floats]) -> tuple[int, Ball]:
    j = int(np.linalg.norm(np.array(centres) - case.ball.group.mean, axis=1).argmin())
    return j, case.ball_about(centres[j])


def _as_written(point: Floats) -> Rationals:
    """As the cells of a table are read, so that the floats in a result are the points proved."""
    return np.array(list(map(rational, point.tolist())), dtype=object)
