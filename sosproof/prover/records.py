"""The best that a minimisation has found so far: its bound, its point and its minimisers."""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq

from sosproof.algebra import Hypothesis, Polynomial
from sosproof.algebra.numbers import approximate, binary, near
from sosproof.compiler import Frame, Program
from sosproof.compiler.scaling import fitted, natural
from sosproof.kernel import Certificate, Step
from sosproof.prover import findings
from sosproof.prover.local.atoms import Moments
from sosproof.prover.local.points import Point
from sosproof.prover.local.scout import Scout
from sosproof.rounding.bounds import variation
from sosproof.sdp import Floats

# Gaps, relative to the value, or to the coefficients if the value is small.
CLOSED, ACCEPTABLE = 1e-6, 1e-5


class Records:
    def __init__(self, f: Polynomial, given: Sequence[Hypothesis]) -> None:
        self.f, self.given = f, given
        self.base = natural(given, [f - f.constant], free_constant=True)
        self.scout = Scout(f, given, fitted(given, self.base))
        self.small = max(1e-300, float(min(variation(f, self.base)[0].unit, fmpq(1))))
        self.lower: fmpq | None = None
        self.upper: fmpq | None = None
        self.point: Point = {}
        self.lowest = np.inf  # the least value at a point that is feasible in floating point
        self.estimate: float | None = None  # the greatest value of a relaxation
        self.flat = False  # the moments showed every minimiser
        self.explored = False
        self._seen = np.inf
        self._listed: tuple[object, list[dict[str, float]]] = None, []
        self._news: list[findings.Finding] = []

    def news(self) -> Iterator[findings.Finding]:
        """What the caller has not heard yet."""
        while self._news:
            yield self._news.pop(0)
        minimizers = self.minimizers()
        value = self.lowest
        if self.lower is not None and self.estimate is not None and self.gap() > 1e-3:
            value = min(max(self.estimate, approximate(self.lower)), self.lowest)
        known = np.isfinite(value) and (self.lower is not None or self.is_plausible())
        yield findings.Estimate(
            value if known else None, minimizers, self.flat and bool(minimizers)
        )

    def prove(self, value: fmpq, step: Step) -> None:
        if self.lower is None or value > self.lower:
            self.lower = value
            self.scout.know(value)
            if self.lowest < approximate(value):  # so that point was not quite feasible
                self._seen = self.lowest = np.inf
                self._update()
                self.lowest = max(self.lowest, approximate(value))
            self._news.append(findings.Proof(Certificate({"claim": step}), bound=value))

    def explore(self, count: int) -> None:
        self.explored = True
        self.scout.descend(self.scout.starts(count))
        self._update()

    def rummage(self) -> None:
        """When the gap will not close: many more descents, and the samples as they stand."""
        self.explore(48)
        if best := self.scout.best_sample():
            self._offer(*best)
            self.lowest = min(self.lowest, approximate(best[0]))

    def sharpen(self) -> fmpq | None:
        """The minimum, if it is a fraction too long for floating point to recognise."""
        if not (len(self.scout.values) and (found := self.scout.rational_minimum())):
            return None
        value, point = found
        if point is not None:
            self._offer(value, point)
        return value

    def start_from(self, point: Point) -> None:
        self.scout.descend(self.scout.landscape.column(point), near=True)
        self._offer(self.f.at(point), point)
        self._update()

    def follow(self, program: Program, y: Floats, estimate: float, every: bool = True) -> None:
        """Polish the atoms of an optimal pseudoexpectation, or else points sampled from it.

        Unless `every` minimiser is wanted, one point at the estimate is enough.
        """
        self.estimate = max(estimate, -np.inf if self.estimate is None else self.estimate)
        if not Moments.are_usable(program, y):
            return
        scout, moments = self.scout, Moments(program, y, self.scout.landscape.names)
        if (points := moments.atoms(several=every)) is not None:
            starts = scout.taken(points, program.frame)
            ends = scout.descend(starts, near=True)
            self._update()
            values = scout.landscape.measure(ends)[0]
            optimal = bool(len(scout.values)) and all(map(self._is_lowest, values))
            self.flat |= (
                optimal
                and starts.shape == ends.shape
                and np.allclose(starts, ends, 0.05, 0.05)
                and self.is_near(estimate, 1e-5)
            )
        for count in (0, 24):  # first the mean alone
            if not (self.flat or (count and not every and self.is_near(estimate, CLOSED))):
                starts = scout.taken(moments.samples(scout.rng, count), program.frame)
                scout.descend(starts, near=True)
                self._update()

    def best_points(self, frame: Frame) -> dict[str, Floats]:
        """Each coordinate, in a frame's variables, of the minima that tie for the lowest."""
        scout = self.scout
        tied = scout.values <= scout.values[0] + 1e-10 * max(1, abs(scout.values[0]))
        points = scout.landscape.moved(scout.minima[:, tied], scout.frame, frame)
        return dict(zip(scout.landscape.names, points, strict=True))

    def frames(self) -> Iterator[Frame]:
        seen = []
        for centred in (False, False, True):  # the first solve may move the lowest point
            point = self.scout.lowest() if self.is_plausible() else None
            if (frame := fitted(self.given, self.base, point, centred)) not in seen:
                seen.append(frame)
                yield frame
        if self.base not in seen:
            yield self.base

    def is_plausible(self) -> bool:
        """Whether the lowest point looks like a minimum."""
        return bool(np.isfinite(self.lowest)) and not self.is_unbounded()

    def is_unbounded(self) -> bool:
        falling = self.lower is None and bool(len(self.scout.values)) and self.scout.is_falling()
        # An exact point must bear it out, unless equations leave none to be found.
        return falling and (
            self.upper is None or approximate(self.upper / self.scout.landscape.unit) < -1e5
        )

    def simple_value(self) -> fmpq | None:
        """The minimum, if the lowest value seen looks like a rational number."""
        if not np.isfinite(self.lowest):
            return None
        error = 1e-7 * self.unit(self.lowest)
        guess = near(self.lowest, error)
        plain = int(guess.q) ** 2 * error < 1e-3
        if self.upper is not None:
            # A simple point is the minimiser, unless it only approximates an irrational one.
            simple = all(x.q < 2**12 for x in self.scout.frame.framed(self.point).values())
            upper = approximate(self.upper)
            if simple and (self.is_near(upper, 1e-14) or not self.is_near(upper, 1e-6)):
                return self.upper
        return guess if plain else None

    def zeros(self, value: fmpq) -> list[Point]:
        return self.scout.zeros(value) + [self.point] * (self.upper == value)

    def minimizers(self) -> list[dict[str, float]]:
        """The distinct points that come near the proved bound."""
        if self.gap() > 1e-3:
            return []
        scout = self.scout
        if (key := (len(scout.values), self.lowest, self.flat)) != self._listed[0]:
            points = scout.minima[:, np.array(list(map(self._is_lowest, scout.values)), dtype=bool)]
            points = (
                points[:, scout.landscape.is_strictly_inside(points)]
                if self.flat
                else scout.settled(points)
            )
            self._listed = key, list(map(scout.landscape.named, points.T))
        if not self._listed[1] and self.upper is not None and self.upper == self.lower:
            return [{x: approximate(value) for x, value in self.point.items()}]
        return self._listed[1]

    def unit(self, value: float) -> float:
        return max(abs(value), self.small)

    def gap(self, value: float | None = None) -> float:
        """How far a value, by default the lowest, lies above the proved bound."""
        value = self.lowest if value is None else value
        if self.lower is None or not np.isfinite(value):
            return np.inf
        return (value - approximate(self.lower)) / self.unit(value)

    def is_near(self, value: float, tolerance: float) -> bool:
        return bool(
            np.isfinite(self.lowest)
            and abs(value - self.lowest) <= tolerance * self.unit(self.lowest)
        )

    def _update(self) -> None:
        if not len(self.scout.values) or self.scout.values[0] >= self._seen:
            return
        self._seen = self.scout.values[0] - 1e-13 * abs(self.scout.values[0])
        # Exactly, since in floating point large terms may cancel.
        lowest = self.scout.lowest() or {}
        value = approximate(self.f.at({x: binary(v) for x, v in lowest.items()}))
        stale = self.upper is None or not self.is_near(value, 1e-10)
        if stale and (best := self.scout.best_point()):
            self._offer(*best)
        self.lowest = value

    def _offer(self, value: fmpq, point: Point) -> None:
        if self.upper is None or value < self.upper:
            self.upper, self.point = value, point
            self._news.append(findings.Point(point))

    def _is_lowest(self, scaled: float) -> bool:
        noise = 1e-7 * self.unit(self.lowest) / approximate(self.scout.landscape.unit) + 1e-13
        return bool(scaled - self.scout.values[0] <= noise)
