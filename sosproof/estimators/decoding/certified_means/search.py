"""Branch and bound on the mean, until each case is empty or lies in a small ball.

The weights with the most entropy guide it. Where their variance exceeds σ², a slab in that
direction cuts them off, or else the case is split there. This follows the multifilter of
Diakonikolas, Kane and Kongsgaard, with a linear program to prove each step.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from math import ceil, ldexp
from operator import attrgetter

import numpy as np
from scipy.special import expit

from sosproof._arrays import Floats
from sosproof.estimators.decoding.certified_means.cuts import (
    Bound,
    Dual,
    HalfSpace,
    Polytope,
    Slab,
    on_grid,
)
from sosproof.estimators.decoding.certified_means.overlap import Ball, Group
from sosproof.worker import Deadline

log = logging.getLogger(__name__)

SMALL_RADIUS = 0.5  # not worth a longer proof, unless the case looks empty
ADMISSIBLE = 1.15  # weights with no more variance than this cannot be cut off
NARROW = 0.5  # a slab's cut overstates the variance by at most a quarter of its width squared
WIDE = 2  # such a slab may hold two clusters, so it is split even if the radius has stalled
MIXED = 3  # a group with more variance holds several clusters, so its case is not given up
PROGRESS = 0.75  # a step is worth repeating if it leaves at most this share
PATIENCE = 5  # steps in a row that barely shrink the radius
GROUP_SHARES = (0.8, 0.95, 0.99)  # of the weight, in the groups that are tried
MAX_SLABS = 24

_radius = attrgetter("radius")


@dataclass(eq=False)
class Case:
    """A region of means. It ends in a `refutation`, in two `parts`, or else in its `ball`."""

    slabs: list[Slab]
    traces: list[Ball]  # the balls whose cuts are in use
    balls: list[Ball]  # each is smaller than the one before
    found: list[HalfSpace | Ball] = field(default_factory=list)  # each rests on earlier ones
    refutation: Dual | None = None
    parts: dict[HalfSpace, Case] = field(default_factory=dict)
    stalls: int = 0

    @property
    def ball(self) -> Ball:
        return self.balls[-1]

    def ball_about(self, centre: Floats) -> Ball:
        return min((ball.group.ball(centre) for ball in self.balls), key=_radius)

    def leaves(self) -> list[Case]:
        """Those that were not refuted."""
        if self.parts:
            return [leaf for part in self.parts.values() for leaf in part.leaves()]
        return [] if self.refutation else [self]


class Search:
    """Y is in units where σ = 1. Time is estimated, so the same call gives the same proof."""

    def __init__(self, Y: Floats, size: int, seconds: float) -> None:
        self.Y, self.size, self.seconds = Y, size, seconds
        self.unsettled: list[Case] = []

    def run(self, deadline: Deadline) -> Case:
        """The widest case goes first, so the result is of use whenever the time runs out.

        The deadline matters only on a machine that is far slower than the estimates.
        """
        everything = np.ones(len(self.Y), dtype=bool)
        dual = self.maximum(Polytope(self.Y, self.size, []), -everything.astype(float))
        group = Group.of(self.Y, everything, self.size, dual)
        self.unsettled = [root := Case([], [], [group.ball(group.centre)])]
        while self.unsettled and min(self.seconds, deadline.left()) > 0:
            case = max(self.unsettled, key=lambda case: case.ball.radius)
            log.info(f"bounding the means: the largest radius is {case.ball.radius:.3g} sigma")
            self.unsettled.remove(case)
            self.unsettled += self.refine(case)
        return root

    def refine(self, case: Case) -> list[Case]:
        """One step. It returns the cases that are worth another."""
        polytope = self.polytope(case)
        if (dual := self.maximum(polytope, np.zeros(len(self.Y)))).value < 0:
            case.refutation = dual
            return []
        if polytope.remote.all():
            return []
        odds, before = polytope.log_odds(), case.ball.radius
        balls = (group.ball(group.centre) for group in self.groups(polytope, odds))
        if (least := min(balls, key=_radius, default=case.ball)).radius < before:
            case.balls = [*case.balls, least]
        case.stalls = case.stalls + 1 if case.ball.radius > 0.99 * before else 0
        if case.ball.radius < SMALL_RADIUS and case.ball.group.variances[-1] < ADMISSIBLE:
            return []
        if not case.traces or case.ball.radius < PROGRESS * case.traces[-1].radius:
            case.traces = [*case.traces[-1:], case.ball]
            case.found.append(case.ball)
            return [case]
        return self.filter(case, expit(odds) / expit(odds).sum())

    def groups(self, polytope: Polytope, odds: Floats) -> list[Group]:
        """Of the likeliest rows."""
        order = np.argsort(-odds, kind="stable")
        weights = np.cumsum(expit(odds[order]))
        counts = np.searchsorted(weights, np.multiply(GROUP_SHARES, weights[-1])) + 1
        found = []
        for count in sorted({*counts, self.size}):
            rows = np.isin(np.arange(len(odds)), order[:count])
            if (dual := self.maximum(polytope, -rows.astype(float))).value < -self.size / 1000:
                found.append(Group.of(self.Y, rows, self.size, dual))
        return found

    def filter(self, case: Case, p: Floats) -> list[Case]:
        """Narrow or split the case, in a direction where the distribution p varies too much."""
        centred = self.Y - (mean := p @ self.Y)
        covariance = (centred.T * p) @ centred
        variances, axes = np.linalg.eigh(covariance)
        if variances[-1] < ADMISSIBLE:
            return []
        k = self.slab_along(case, covariance, variances[-1], on_grid(axes[:, -1]))
        self.tighten(case, k)
        slab = case.slabs[k]
        v = slab.upper.direction
        slack = slab.upper.cut(mean) * slab.lower.cut(mean)
        is_stalled = case.stalls >= PATIENCE
        if slab.width < 0 or (slack < PROGRESS * (v @ covariance @ v - 1) and not is_stalled):
            return [case] if case.stalls < 2 * PATIENCE else []
        is_mixed = case.ball.group.variances[-1] > MIXED
        if slab.width < (WIDE if is_stalled and not is_mixed else NARROW):
            return []
        low, high = -slab.lower.end, slab.upper.end
        middle = np.clip(_gap(self.Y @ v, p), 0.8 * low + 0.2 * high, 0.2 * low + 0.8 * high)
        below, above = HalfSpace(v, end := _above(middle)), HalfSpace(-v, -end)
        for side, other in ((below, slab.lower), (above, slab.upper)):
            case.parts[side] = part = Case(list(case.slabs), case.traces, case.balls)
            part.slabs[k], part.stalls = Slab(side, other), case.stalls * (slab.width < WIDE)
            self.tighten(part, k)
        return list(case.parts.values())

    def slab_along(self, case: Case, covariance: Floats, top: float, axis: Floats) -> int:
        """The place of a new slab, or of an old one whose direction does nearly as well."""
        known = [(v := slab.upper.direction) @ covariance @ v for slab in case.slabs]
        if known and (max(known) - 1 > PROGRESS * (top - 1) or len(known) == MAX_SLABS):
            return int(np.argmax(known))
        polytope = self.polytope(case)
        case.slabs.append(Slab(*(self.half_space(case, polytope, v) for v in (axis, -axis))))
        return len(known)

    def tighten(self, case: Case, k: int) -> None:
        """A narrower slab has a stronger cut, which may narrow it again."""
        width = np.inf
        while NARROW < case.slabs[k].width < PROGRESS * width:
            width = case.slabs[k].width
            for _ in range(2):  # the ends change places each time
                slab = case.slabs[k]
                new = self.half_space(case, self.polytope(case), slab.upper.direction)
                case.slabs[k] = Slab(slab.lower, new if new.end < slab.upper.end else slab.upper)

    def half_space(self, case: Case, polytope: Polytope, v: Floats) -> HalfSpace:
        dual = self.maximum(polytope, self.Y @ v)
        case.found.append(found := HalfSpace(v, _above(dual.value / self.size), dual))
        return found

    def polytope(self, case: Case) -> Polytope:
        bounds: list[Bound] = [b for slab in case.slabs for b in (slab, slab.upper, slab.lower)]
        return Polytope(self.Y, self.size, [*bounds, *case.traces])

    def maximum(self, polytope: Polytope, f: Floats) -> Dual:
        """Its time includes a share of the other work, and of checking the proof."""
        self.seconds -= 8e-3 + len(f) * (4e-6 + 3e-7 * len(polytope.cuts))
        return polytope.maximum(f)


def _gap(z: Floats, p: Floats) -> float:
    """Midway between the means of the two classes that differ most (Otsu's threshold)."""
    order, mean = np.argsort(z), p @ z
    share = np.cumsum(p[order]).clip(1e-9, 1 - 1e-9)
    moment = np.cumsum((p * (z - mean))[order])
    k = np.argmax(moment**2 / (share * (1 - share)))
    return float(mean + (moment[k] / share[k] - moment[k] / (1 - share[k])) / 2)


def _above(x: float) -> float:
    """A number with few binary places."""
    return ldexp(ceil(ldexp(x + 1e-15 * abs(x), 10)), -10)
