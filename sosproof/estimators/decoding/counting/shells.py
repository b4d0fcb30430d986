"""Finds ellipsoids that hold every model that fits, by counting the samples that others fit.

A model that is far from the centre of every group fits too few samples in all. Near one centre it
fits few samples of the other groups, so it must fit more of this one, and so be nearer still.
That rules out one shell after another.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.estimators.decoding.counting import partition
from sosproof.estimators.decoding.counting.ellipsoids import SPARE, Cantelli, Ellipsoid
from sosproof.estimators.decoding.counting.groups import Group, Tail
from sosproof.estimators.decoding.counting.numbers import above
from sosproof.estimators.decoding.counting.samples import Samples

MAX_SIDE, MAX_DEGREE = 500, 32
MAX_CELLS = 6_000_000  # samples times the side, for which the checker holds a number each
CHEAP_SIDE = 130  # up to here, a higher degree is tried just for a smaller radius
MAX_SHELLS = 12
PROGRESS = 0.98  # each shell must take the longest axis down to this share
STALLED = 2  # times the axis that would be left if no sample of another group could fit


class OutOfReach(Exception):
    """Says why anticoncentration gives no proof."""


@dataclass(frozen=True, eq=False)
class Shell:
    """Within the last radius few `others` fit. With no `tail`, the group cannot make up for it."""

    others: Cantelli
    tail: Tail | None


@dataclass(frozen=True, eq=False)
class Case:
    """What is known of the models that are near one group's centre."""

    far: Tail
    shells: list[Shell]

    @property
    def left(self) -> Ellipsoid | None:
        """The models that are not ruled out."""
        last = self.shells[-1].tail if self.shells else self.far
        return last.inside if last else None

    @property
    def excess(self) -> float:
        """What is left, over the least that the group could leave."""
        group = self.far.group
        best = group.tail(fmpq(min(group.size, group.samples.statement.size)))
        return self.left.reach / best.inside.reach if self.left and best else 1


@dataclass(frozen=True, eq=False)
class Cover:
    """A case for each group with a centre, and a bound on the `rest`. Other samples all count."""

    cases: list[Case]
    rest: Tail | None

    @property
    def excess(self) -> float:
        return max((case.excess for case in self.cases), default=1)

    def left(self, rho: fmpq) -> list[Ellipsoid]:
        """They hold every model of norm at most rho that fits."""
        return [each for case in self.cases if (each := case.left) and not each.beyond(rho)]

    def reach(self, candidates: Floats, rho: fmpq) -> float:
        """How far such a model can be from the list."""
        squares = (
            each.nearest(candidates)[1].value if len(candidates) else np.inf
            for each in self.left(rho)
        )
        return float(max(map(float, squares), default=0) ** 0.5)


def require_room(samples: int, features: int) -> None:
    if not _has_room(samples, features, 4, MAX_SIDE):
        raise OutOfReach(
            f"the Gram matrix would be past the limit of side {MAX_SIDE}, or of {MAX_CELLS:,} for "
            "its side times the samples"
        )


def covers(samples: Samples, main: Floats, minor: Floats) -> list[Cover]:
    """About the main centres, and if that does badly, about the minor ones too.

    A minor centre may be mere chance, and then it only makes two weak groups of one.
    """
    found, causes = list[Cover](), []
    for centres in (main, np.r_[main, minor]) if len(minor) else (main,):
        try:
            found.append(_cover(samples, centres))
        except OutOfReach as cause:
            causes.append(cause)
        if found and found[-1].excess <= STALLED:
            break
    if not found:
        raise causes[-1]
    return found


def _cover(samples: Samples, centres: Floats) -> Cover:
    """At the least degree that is enough, or at a higher one if that is cheap and does better."""
    groups, found = _groups(samples, centres), list[Cover]()
    n, size = len(samples.y), samples.statement.size
    degree, fewest = 0, float(n)
    while degree < MAX_DEGREE and _may_improve(found):
        limit = CHEAP_SIDE if found else MAX_SIDE
        if not (able := [g for g in groups if _has_room(n, g.dimension, degree + 4, limit)]):
            break
        degree += 4
        fewest = n - sum(max(g.size - g.floor(degree), 0) for g in groups)
        if fewest < size:
            for group in able:
                group.raise_degree(degree)
            fewest, attempt = _attempt(samples, groups)
            found += [attempt] if attempt else []
    if not degree:
        raise OutOfReach("the samples are too few for their features, or features are collinear")
    if not found:
        raise OutOfReach(
            f"at degree {degree}, the highest within the limits, a model far from the list may "
            f"still fit {fewest:.0f} samples, where {size} are enough. A larger beta helps"
        )
    return min(found, key=lambda each: each.excess)


def _may_improve(found: list[Cover]) -> bool:
    """Whether the shells have stalled, and the last degree still did better than those before."""
    *before, last = [np.inf, *(each.excess for each in found)]
    return last > STALLED and all(last < PROGRESS * excess for excess in before[1:])


def _groups(samples: Samples, centres: Floats) -> list[Group]:
    parts = partition.parts(samples.X, samples.y, centres, float(samples.statement.width))
    pairs = zip(parts, [*centres, None], strict=True)
    return list(filter(None, (Group.of(samples, *pair) for pair in pairs)))


def _has_room(samples: int, dimension: int, degree: int, limit: int) -> bool:
    side = comb(dimension + degree // 2 - 1, degree // 2)
    return side <= limit and samples * side <= MAX_CELLS


def _attempt(samples: Samples, groups: list[Group]) -> tuple[float, Cover | None]:
    """How many samples a model far from every centre may fit; and if too few, the cases."""
    fewest, rest, useful = fmpq(len(samples.y)), None, dict[Group, fmpq]()
    for group in groups:
        least = -above(-group.least_distance)
        count, indicator = group.count(float(least) or np.inf) or (fmpq(group.size), None)
        if indicator is None or count >= group.size:
            continue
        fewest -= group.size - count
        if least:
            rest = Tail(group, count, least, indicator)
        else:
            useful[group] = count
    if (room := samples.statement.size - SPARE - fewest) <= 0:
        return float(fewest), None
    share = room / max(1, sum(group.size for group in useful))
    tails = (group.tail(count + share * group.size) for group, count in useful.items())
    return float(fewest), Cover(list(map(_case, filter(None, tails))), rest)


def _case(far: Tail) -> Case:
    group, samples, left, shells = far.group, far.group.samples, far.inside, list[Shell]()
    X, y, s = samples.X[~group.members], samples.y[~group.members], samples.statement
    while len(shells) < MAX_SHELLS:
        others = left.cantelli(X, y, float(s.width))
        count = s.size - SPARE - others.count.value
        if count > group.size:
            return Case(far, [*shells, Shell(others, None)])
        tails = (each.tail(count) for each in (group, group.labelled) if each)
        tail = min(filter(None, tails), key=lambda tail: tail.inside.reach, default=None)
        if not tail or tail.inside.reach > PROGRESS * left.reach:
            break
        shells.append(Shell(others, tail))
        left = tail.inside
    return Case(far, shells)
