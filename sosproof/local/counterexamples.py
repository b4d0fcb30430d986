"""Searches for an exact point at which a claim fails, or at least its hypotheses hold."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, product, variables_of
from sosproof.core.algebra.factoring import factors
from sosproof.core.algebra.points import Point as AlgebraicPoint
from sosproof.exact.facts import Fact
from sosproof.exact.univariate.cells import Cells
from sosproof.local.algebraic import algebraic_points
from sosproof.local.backtracking import two_valued_solution
from sosproof.local.multistart import MultistartMinimizer
from sosproof.local.points import FINE, ROUGH, Point, rational_points
from sosproof.moments import extraction
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.sos.scaling import AffineScaling, fitted, shifted_and_balanced
from sosproof.tolerances import FEASIBLE

CLEARANCES = (1e-2, 1e-4, 1e-7, 1e-10)  # how far inside its inequalities a point is to end
NEARLY_ZERO, NEARLY_FEASIBLE, CLEARLY_NEGATIVE = 1e-7, 1e-4, -1e-2
FEW_STARTS, MANY_STARTS, GUESSES = 16, 100, 150
MAX_IRRATIONAL = 12  # starts, at a time


class CounterexampleSearch:
    """Minimises an inequality's polynomial q by local search, and keeps what it learns.

    That is a counterexample, as `point`, or else `zeros`: exact points where q vanishes. If it
    is not `wanted`, as when a contradiction is sought, there is no search for one.
    """

    def __init__(self, claim: Relation, given: Sequence[Hypothesis], wanted: bool = True) -> None:
        self.claim, self.q, self.given, self.wanted = claim, claim.polynomial, given, wanted
        self.scaling = shifted_and_balanced(given, [self.q])
        self.point: Point | None = None
        self.zeros: list[Point] = []
        self.approximate: list[dict[str, float]] = []  # where it seemed to fail, in floating point
        self.descended = not wanted  # whether the short local search is done with
        if wanted:
            self._among_samples()

    @cached_property
    def minimizer(self) -> MultistartMinimizer:
        return MultistartMinimizer(self.q, self.given, self.scaling)

    def quick(self) -> None:
        """A short local search, once."""
        if not self.descended and self.point is None:
            self.descended = True
            if not self.q.degree and (solution := two_valued_solution(self.given)) is not None:
                self.offer([solution])
            self._descend(self.minimizer, self.minimizer.starts(FEW_STARTS))
            if self.point is None and not self.zeros:
                self.zeros = self.minimizer.zeros(fmpq())

    def thorough(self) -> None:
        """A long local search, and then a close look at its lowest points."""
        minimizers = [self.minimizer]
        if (boxed := fitted(self.given, self.scaling)) != self.scaling:
            minimizers.append(MultistartMinimizer(self.q, self.given, boxed))
        for minimizer in minimizers:
            self._descend(minimizer, minimizer.starts(MANY_STARTS))
        for minimizer in minimizers:
            self._close_up(minimizer)
        self._of_low_height()

    def from_moments(self, pE: Pseudoexpectation, scaling: AffineScaling) -> None:
        """Search from where a pseudoexpectation, in scaled variables, makes q least."""
        if self.wanted and self.q.degree:
            minimizer = self.minimizer
            points = extraction.samples(pE, minimizer.problem.names, minimizer.rng, 4)
            self._descend(minimizer, minimizer.rescaled(points, scaling))

    def on_variety(self, equations: Iterable[Polynomial]) -> None:
        """Every counterexample is a zero of these, which may pin down what descents cannot."""
        self.quick()
        if self.wanted and len(self.minimizer.values) and self.q.degree:
            # A power vanishes too flatly for floats, and is no linear equation to solve exactly.
            simple = [product(factors(p)) == 0 for p in equations]
            minimizer = MultistartMinimizer(self.q, [*self.given, *simple], self.scaling)
            starts = self.minimizer.minima[:, :4]
            self.offer(x for start in starts.T for x in minimizer.exact_points(start))
            self._descend(minimizer, starts)

    def offer(self, points: Iterable[Point]) -> None:
        """Take the first of some feasible points at which the claim fails."""
        if self.wanted and self.point is None:
            self.point = next((x for x in points if not self.claim.holds_at(x)), None)

    def irrational_point(self) -> AlgebraicPoint | None:
        """A counterexample near those that had no rational one close by. Each is tried once."""
        starts, self.approximate = self.approximate, []
        relations = [*self.given, ~self.claim]
        if len(names := variables_of(relations)) == 1 and all(not r.rows[1:] for r in relations):
            return Cells(names[0], list(map(Fact.assumed, relations))).irrational_solution()
        distinct = {tuple(f"{v:.3g}" for v in start.values()): start for start in starts}
        tried = list(distinct.values())[: -MAX_IRRATIONAL - 1 : -1]
        return next((x for s in tried for x in algebraic_points(s, relations, self.scaling)), None)

    def scalings(self) -> list[AffineScaling]:
        """The usual one, one that fits the box, and one centred on the lowest point."""
        lowest = self.minimizer.lowest()
        centre = min(self.zeros, key=_height, default=None)
        scalings = [
            self.scaling,
            fitted(self.given, self.scaling, lowest),
            fitted(self.given, self.scaling, centre or lowest, centred=True),
        ]
        return [s for k, s in enumerate(scalings) if s not in scalings[:k]]

    def deep_point(self) -> dict[str, float] | None:
        """A point where the hypotheses seem to hold, and q is clearly negative."""
        minimizer = self.minimizer
        starts = minimizer.minima[:, minimizer.values < CLEARLY_NEGATIVE][:, :4]
        point = _robust(minimizer, starts, CLEARLY_NEGATIVE)
        return None if point is None else minimizer.problem.named(point)

    def is_feasible(self) -> bool:
        """Whether the hypotheses seem to have a solution."""
        if not self.given:
            return True
        minimizer = self.minimizer
        feasible = minimizer.samples[:, minimizer.problem.measure(minimizer.samples)[1] < FEASIBLE]
        points = (*minimizer.minima.T[:2], *feasible.T[:8])
        if any(True for point in points for _ in minimizer.exact_points(point)):
            return True
        anywhere = MultistartMinimizer(Polynomial.of(-1), self.given, self.scaling)
        return _robust(anywhere, anywhere.starts(4), 0) is not None

    def _among_samples(self) -> None:
        """As they stand, which costs next to nothing."""
        samples = self.minimizer.samples
        values, misses = self.minimizer.problem.measure(samples)
        # Simple points come first, but zeros, which may satisfy the claim, must not crowd the rest.
        found = [np.flatnonzero(low & (misses < FEASIBLE))[:3] for low in (values < 0, values == 0)]
        self._near(self.minimizer, samples[:, np.concatenate(found)])

    def _near(self, minimizer: MultistartMinimizer, points: Floats) -> None:
        self.approximate += map(minimizer.problem.named, points.T)
        self.offer(exact for point in points.T for exact in minimizer.exact_points(point))

    def _descend(self, minimizer: MultistartMinimizer, starts: Floats) -> None:
        if self.point is not None:
            return
        floor = -1 if self.q.degree else -2  # a contradiction's q is −1 from the start
        ends = minimizer.descend(starts, floor=floor)
        if not len(minimizer.values):  # where constraints only touch, descents stop short of them
            values, misses = minimizer.problem.measure(ends)
            close = ends.T[(values < NEARLY_ZERO) & (misses < NEARLY_FEASIBLE)]
            self.approximate += map(minimizer.problem.named, close[:2])
        low, problem = minimizer.minima[:, minimizer.values < NEARLY_ZERO][:, :6], minimizer.problem
        self._near(minimizer, low)
        if low.size and minimizer.has_boundary:  # a rounded point on it may fall outside
            for clearance in CLEARANCES if minimizer.values[0] < -1e-12 else CLEARANCES[:1]:
                if self.point is None:
                    inner = problem.descend(low, clearance, floor, near=True)
                    self._near(minimizer, inner[:, problem.measure(inner)[0] < 1e-13])

    def _close_up(self, minimizer: MultistartMinimizer) -> None:
        """Sharpen the lowest point, and then see whether its valley falls farther out."""
        low = len(minimizer.values) and minimizer.values[0] <= -CLEARLY_NEGATIVE
        if self.point is not None or not low or len(self.q.terms) > 2_000:
            return
        point, scaling = minimizer.minima[:, 0], minimizer.scaling
        if (newton := minimizer.newton(point)) and (near := newton.negative_inside()):
            self.offer(rational_points(near, self.given, scaling, FINE))
        for farther, start in minimizer.jumps():
            self._descend(farther, start)

    def _of_low_height(self) -> None:
        """On most varieties rational points are rare, and the small ones are the only hope."""
        minimizer = self.minimizer
        if any(g.sign is Sign.ZERO for g in self.given) and len(minimizer.minima) <= 6:
            shape, rng = (len(minimizer.minima), GUESSES), minimizer.rng
            guesses = rng.integers(-9, 10, shape) * rng.choice([1, 1, 1, 0.5, 0.1, 10], shape)
            self.offer(x for guess in guesses.T for x in minimizer.exact_points(guess, ROUGH[3:4]))


def _robust(minimizer: MultistartMinimizer, starts: Floats, below: float) -> Floats | None:
    problem = minimizer.problem
    ends = problem.descend(starts, CLEARANCES[1], floor=-2)
    low = ends.T[problem.measure(ends)[0] < below]
    return next((point for point in low if problem.is_robust(point[:, None])), None)


def _height(point: Point) -> int:
    return sum(value.height_bits() for value in point.values())
