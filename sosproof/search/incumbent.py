"""The best that a minimisation has found so far: its bound, its point and its minimisers."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproof._arrays import Floats
from sosproof.core.algebra import Hypothesis, Polynomial
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.core.algebra.points import Evaluation
from sosproof.core.algebra.polynomial import magnitude
from sosproof.core.kernel import Certificate, Step
from sosproof.exact.rationals import simple_fraction
from sosproof.local.algebraic import algebraic_points
from sosproof.local.multistart import FAR, MultistartMinimizer
from sosproof.local.points import Point
from sosproof.moments import extraction
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.search import findings
from sosproof.search.attempts import Attempt
from sosproof.search.findings import Dual, Report
from sosproof.sos.scaling import IDENTITY, AffineScaling, fitted, shifted_and_balanced
from sosproof.tolerances import CLOSED_GAP, DISTINCT, OPEN_GAP, TARGET_GAP

NEAR = 0.3  # by how much a good start may miss a constraint
LONG_SUM = 100  # variables, which vary f by about its largest coefficient
TIE = TARGET_GAP / 10  # minima whose values are this close are taken to be equal


class Incumbent:
    """Values are exact, since a large constant term would leave floats no digits for the rest."""

    def __init__(self, f: Polynomial, given: Sequence[Hypothesis], report: Report) -> None:
        self.f, self.given, self.report = f, given, report
        self.base = shifted_and_balanced(given, [f - f.constant], free_constant=True)
        scaling = fitted(given, self.base)
        # Local search sees f less its value at the centre.
        centre = dict.fromkeys(f.variables, fmpq()) | dict(scaling.centre)
        self.offset = f.at(centre) if scaling.centre else f.constant
        self.minimizer = MultistartMinimizer(f - self.offset, given, scaling)
        self.problem = self.minimizer.problem
        scaled = self.base.apply(f)
        self.small = min(magnitude([scaled - scaled.constant]), fmpq(1))
        self.proof: findings.Proof | None = None
        self.relaxation: Attempt | None = None  # the one that gave the proof, if one did
        self.upper: fmpq | None = None  # the value at the exactly feasible `point`
        self.point: Point = {}
        self.enclosed: fmpq | None = None  # just above the value at an irrational feasible point
        self._middle: Point = {}  # of such a point, if it came from another search
        self.lowest: fmpq | None = None  # the least value seen, perhaps at an irrational point
        self.estimate: fmpq | None = None  # the greatest value of a relaxation
        self.explored = False
        self.is_branched = False  # whether branch and bound has brought in points
        self.atoms = 0  # how many minimisers some optimal moments were made of, if they were flat
        self.certain = False  # whether those moments could show every minimiser
        self._points: list[Floats] = []  # the listed minimisers, in scaled variables
        self.recedes = False  # whether f falls farther out than its lowest minimum
        self._seen = self._enclosed = inf
        self._values: dict[bytes, tuple[fmpq, dict[str, float]] | None] = {}
        self._listed: tuple[object, list[dict[str, float]]] = None, []

    @property
    def lower(self) -> fmpq | None:
        return self.proof.bound if self.proof else None

    @property
    def step(self) -> Step | None:
        return findings.claim_of(self.proof.certificate) if self.proof else None

    def set_lower_bound(
        self, value: fmpq, step: Step, relaxation: Attempt | None = None, dual: Dual | None = None
    ) -> None:
        if self.lower is None or value > self.lower:
            if self.proof and not relaxation:  # a proof by cases has no moments of its own
                dual = dual or self.proof.dual
            self.proof = findings.Proof(Certificate({"claim": step}), bound=value, dual=dual)
            self.relaxation = relaxation
            self.report(self.proof)
            self.minimizer.set_lower_bound(value - self.offset)
            if self.lowest is not None and self.lowest < value:  # by the rounding of its point
                self._seen, self.lowest = inf, None
                self._update()
                if self.lowest is not None:
                    self.lowest = max(self.lowest, value)
            if self.gap() > CLOSED_GAP:
                self.report_estimate()

    def report_estimate(self) -> None:
        self.enclose()
        value, lower = self.lowest, self.lower
        if lower is not None and self.estimate is not None and self.gap() > OPEN_GAP:
            value = (
                max(self.estimate, lower)
                if value is None
                else min(max(self.estimate, lower), value)
            )
        if value is not None and (lower is not None or self.is_plausible()):
            self.report(findings.Estimate(approximate(value), self.minimizers(), self.is_flat()))
        else:
            self.report(findings.Estimate(None, [], False))

    def enclose(self) -> None:
        """An irrational point at the lowest minimum, unless a rational one is about as good."""
        minimizer, problem = self.minimizer, self.problem
        if not (len(minimizer.values) and self.is_plausible() and self._seen < self._enclosed):
            return
        self._enclosed = self._seen
        if self.upper is not None and self.is_near(self.upper, TARGET_GAP):
            return
        for clearance in (0, 1e-6) if minimizer.has_boundary else (0,):
            start = problem.named(
                problem.descend(minimizer.minima[:, :1], clearance, near=True)[:, 0]
            )
            for point in algebraic_points(start, self.given, minimizer.scaling, (1e-9, 1e-4)):
                value = Evaluation(point).above(self.f)
                if all(known is None or value < known for known in (self.upper, self.enclosed)):
                    self.enclosed = value
                    self.report(point)
                return

    def accept(self, point: findings.Point) -> None:
        """Take in a feasible point from another search."""
        value, self.is_branched = Evaluation(point).above(self.f), True
        if not point.box:
            self._offer(value, dict(point.values))
        elif all(known is None or value < known for known in (self.upper, self.enclosed)):
            self.enclosed, self._middle = value, point.middle
            self.lowest = value if self.lowest is None else min(value, self.lowest)
            self.report(point)

    def explore(self, count: int) -> None:
        self.explored = True
        self.minimizer.descend(self.minimizer.starts(count))
        self._update()

    def restart(self) -> None:
        """When the gap will not close: many more descents, and then the samples as they stand."""
        self.explore(48)
        if best := self.minimizer.best_sample():
            self._offer(best[0] + self.offset, best[1])
        for farther, start in self.minimizer.jumps() if self.proof else ():
            farther.descend(start)
            if len(farther.values) and (best := farther.best_point()):
                self.recedes |= self.lowest is not None and best[0] + self.offset < self.lowest
                self._offer(best[0] + self.offset, best[1])

    def start_from(self, point: Point) -> None:
        self.minimizer.descend(self.problem.column(point), near=True)
        self._offer(self.f.at(point), point)
        self._update()

    def start_near(self, points: Sequence[Mapping[str, float]]) -> None:
        starts = np.array([[point[x] for point in points] for x in self.problem.names])
        self.minimizer.descend(self.minimizer.rescaled(starts, IDENTITY), near=True)
        self._update()

    def follow(
        self,
        pE: Pseudoexpectation,
        scaling: AffineScaling,
        estimate: fmpq,
        every: bool,
        whole: bool,
    ) -> None:
        """Polish the atoms of an optimal pseudoexpectation, or else points sampled from it.

        Unless `every` minimiser is wanted, one point at the estimate is enough. `whole` says that
        no reduction has cost the moments their meaning.
        """
        minimizer, names = self.minimizer, self.problem.names
        if (points := extraction.atoms(pE, names, several=every)) is not None:
            starts = minimizer.rescaled(points, scaling)
            ends = minimizer.descend(starts, near=True)
            self._update()
            optimal = len(minimizer.values) and self._ties(self.problem.measure(ends)[0]).all()
            stayed = starts.shape == ends.shape and np.allclose(starts, ends, 0.05, 0.05)
            if optimal and stayed and self.is_near(estimate, CLOSED_GAP):
                self.set_atoms(ends.shape[1], whole)
                return
        for count in (0, 24):  # first the mean alone
            if not self.atoms and (every or not count or not self.is_near(estimate, TARGET_GAP)):
                points = extraction.samples(pE, names, minimizer.rng, count)
                starts = minimizer.rescaled(points, scaling)
                if names and not count and self.problem.measure(starts)[1][0] > NEAR:
                    # The mean of two mirror images is far from both.
                    starts = minimizer.rescaled(extraction.principal_points(pE, names), scaling)
                    starts = starts[:, [self.problem.measure(starts)[1].argmin()]]
                # A stiff penalty keeps a good start in its basin, but makes a poor one crawl.
                minimizer.descend(starts, near=self.problem.measure(starts)[1].max() < NEAR)
                self._update()

    def set_atoms(self, count: int, certain: bool) -> None:
        if certain or not self.certain:
            self.atoms, self.certain = count, certain

    def scalings(self) -> Iterator[AffineScaling]:
        seen = []
        for centred in (False, False, True):  # the first solve may move the lowest point
            point = self.minimizer.lowest() if self.is_plausible() else None
            if (scaling := fitted(self.given, self.base, point, centred)) not in seen:
                seen.append(scaling)
                yield scaling
        if self.base not in seen:
            yield self.base

    def is_plausible(self) -> bool:
        """Whether the lowest point looks like a minimum."""
        return self.lowest is not None and not self.is_unbounded()

    def is_unbounded(self) -> bool:
        if self.proof or not len(self.minimizer.values) or not self.minimizer.is_falling():
            return False
        # An exact point must bear it out, unless equations leave none to be found.
        return self.upper is None or self.upper - self.offset < -(10**5) * self.problem.unit

    def simple_value(self) -> fmpq | None:
        """The minimum, if the lowest value seen looks like a rational number."""
        if self.lowest is None:
            return None
        if self.upper is not None:
            # A simple point is the minimiser, unless it only approximates an irrational one.
            scaled = self.minimizer.scaling.apply_to_point(self.point)
            exact = self.is_near(self.upper, 1e-14) or not self.is_near(self.upper, TARGET_GAP)
            if exact and all(x.q < 2**12 for x in scaled.values()):
                return self.upper
        return simple_fraction(self.lowest, binary(TIE) * self.unit(self.lowest), 1e-3)

    def sharpened(self) -> fmpq | None:
        """The minimum, if it is a fraction too long for floating point to recognise."""
        if not (len(self.minimizer.values) and (found := self.minimizer.rational_minimum())):
            return None
        if found[1] is not None:
            self._offer(found[0] + self.offset, found[1])
        return found[0] + self.offset

    def zeros(self, value: fmpq) -> list[Point]:
        zeros = self.minimizer.zeros(value - self.offset)
        return [*zeros, self.point] if self.upper == value else zeros

    def minimizers(self) -> list[dict[str, float]]:
        """The distinct feasible points whose exact values are within tolerance of the bound."""
        if self.gap() > CLOSED_GAP:
            return []
        minimizer = self.minimizer
        if (key := (minimizer.minima.tobytes(), self.lower, self.atoms)) != self._listed[0]:
            points = minimizer.minima[:, self._ties(minimizer.values)]
            if self.recedes:
                points = points[:, np.abs(points).max(axis=0, initial=0) <= FAR]
            if self.atoms:
                points = points[:, self.problem.is_strictly_inside(points)]
            else:
                points = minimizer.converged(points)
            kept: list[Floats] = []
            listed = []
            for point in points.T:
                fresh = all(np.abs(point - other).max() > DISTINCT for other in kept)
                if (
                    fresh
                    and (found := self._value(point))
                    and abs(self.gap(found[0])) <= CLOSED_GAP
                ):
                    kept.append(point)
                    listed.append(found[1])
            self._listed, self._points = (key, listed), kept
        best = self.point if self.upper == self.lowest else self._middle
        if not self._listed[1] and (self.upper == self.lower or (best and self.is_branched)):
            nearest = {x: approximate(value) for x, value in (best or self.point).items()}
            if abs(self.gap(self.f.at({x: binary(v) for x, v in nearest.items()}))) <= CLOSED_GAP:
                return [nearest]
        return self._listed[1]

    def is_isolated(self) -> bool:
        """Whether each listed minimiser is."""
        return all(map(self.problem.is_isolated, self._points))

    def is_flat(self) -> bool:
        """Whether the list of minimisers is complete."""
        counted = self.certain and self.minimizers() and len(self._listed[1]) == self.atoms
        return bool(counted and self.is_isolated() and self.problem.is_compact)

    def unit(self, value: fmpq) -> fmpq:
        """What gaps are relative to: the value, or f's variation if a constant makes that less."""
        # In a long sum, the value may be near that at the centre by luck.
        least = self.problem.unit * max(1, len(self.problem.names) // LONG_SUM)
        variation = max(abs(value - self.offset), least)
        return min(max(abs(value), self.small), variation)

    def gap(self, value: fmpq | None = None) -> float:
        """How far a value, by default the lowest, lies above the proved bound."""
        value = self.lowest if value is None else value
        if self.lower is None or value is None:
            return inf
        return approximate((value - self.lower) / self.unit(value))

    def is_near(self, value: fmpq, gap: float) -> bool:
        lowest = self.lowest
        return lowest is not None and abs(value - lowest) <= binary(gap) * self.unit(lowest)

    def _update(self) -> None:
        """Take in a new lowest minimum, if it is truly feasible."""
        minimizer = self.minimizer
        while len(minimizer.values) and minimizer.values[0] < self._seen:
            level, found = minimizer.values[0], self._value(minimizer.minima[:, 0])
            stale = self.upper is None or not (found and self.is_near(found[0], 1e-10))
            if stale and (best := minimizer.best_point()):
                self._offer(best[0] + self.offset, best[1], is_lowest=not found)
            if found:
                self._seen = level - 1e-13 * abs(level)
                self.lowest = found[0] if self.upper is None else min(found[0], self.upper)
            else:
                minimizer.keep(np.arange(len(minimizer.values)) > 0)

    def _value(self, point: Floats) -> tuple[fmpq, dict[str, float]] | None:
        """A minimum's exact value and its coordinates, unless it only seemed to be feasible."""
        if (key := point.tobytes()) not in self._values:
            self._values[key] = None
            # Other points may approach one that misses a strict inequality, but not discrete ones.
            inside = self.problem.is_strictly_inside
            is_out = self.problem.discrete.all() and not inside(point[:, None])[0]
            if not is_out and (restored := self.problem.restored(point)) is not None:
                named = self.problem.named(restored)
                self._values[key] = self.f.at({x: binary(v) for x, v in named.items()}), named
        return self._values[key]

    def _offer(self, value: fmpq, point: Point, is_lowest: bool = True) -> None:
        if self.upper is None or value < self.upper:
            self.upper, self.point = value, point
            if self.enclosed is None or value <= self.enclosed:
                self.report(findings.Point(point))
        if is_lowest and (self.lowest is None or value < self.lowest):
            self.lowest = value

    def _ties(self, levels: Floats) -> NDArray[np.bool_]:
        unit = approximate(self.unit(self.lowest or fmpq()) / self.problem.unit)
        return np.asarray(levels - self.minimizer.values[:1].sum() <= TIE * unit + 1e-13)
