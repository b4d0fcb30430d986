"""The search for a proved lower bound and for minimisers. It runs in the worker."""

from collections.abc import Generator, Iterator, Sequence

import numpy as np
from flint import fmpq

from sosproof.algebra import CONTRADICTION, Hypothesis, Polynomial
from sosproof.algebra.numbers import approximate, binary
from sosproof.compiler import Frame, Program, build
from sosproof.compiler.scaling import balanced, fitted, magnitude
from sosproof.errors import SolverError, TooLarge
from sosproof.kernel import Assume, Certificate, Identity
from sosproof.prover import schedule
from sosproof.prover.findings import Estimate, Finding, GaveUp, Point, Progress, Proof
from sosproof.prover.proving import ProofSearch
from sosproof.prover.results import Cause
from sosproof.prover.scout import Scout
from sosproof.rounding import GramSearch, Target, lower_bound
from sosproof.rounding.bounds import variation
from sosproof.rounding.search import reduced
from sosproof.sdp import Status, solve

# Gaps, relative to the value, or to the coefficients if the value is small.
CLOSED, ACCEPTABLE = 1e-6, 1e-5
SIMPLE_BITS = 20


def search(f: Polynomial, given: Sequence[Hypothesis], degree: int | None) -> Iterator[Finding]:
    """Yields better and better bounds and points, so that a time limit loses only the last."""
    try:
        yield from _MinimumSearch(f, given, degree).run()
    except TooLarge as error:
        yield GaveUp(Cause.TOO_LARGE, str(error))


class _MinimumSearch:
    def __init__(self, f: Polynomial, given: Sequence[Hypothesis], degree: int | None) -> None:
        self.f, self.given, self.degree = f, given, degree
        self.premises = [Assume(hypothesis) for hypothesis in given]
        self.base = balanced(given, [f - f.constant])
        self.scout = Scout(f, given, fitted(given, self.base))
        self.small = float(min(magnitude([self.base.inward(f - f.constant)]), fmpq(1)))
        self.lower: fmpq | None = None
        self.upper: fmpq | None = None
        self.lowest = np.inf  # the least value seen at a point that is feasible in floating point
        self.estimate = -np.inf  # of the last relaxation

    def run(self) -> Iterator[Finding]:
        self.scout.descend(self.scout.samples, 4)
        yield from self.points()
        for degree in schedule.degrees(self.f, self.given, self.degree):
            if not self.scout.minima:
                refuter = ProofSearch(CONTRADICTION, self.given, self.degree)
                refuter.scouted = True
                if step := (yield from refuter.refutation(degree)):
                    yield Proof(Certificate({"claim": step}), Certificate({"claim": step}))
                    return
            for frame in self.frames():
                if not (yield from self.attempt(degree, frame)) or self.gap(self.estimate) < CLOSED:
                    break
            if self.gap(self.lowest) < ACCEPTABLE:
                return
        self.scout.descend(self.scout.samples, 20)
        yield from self.points()
        yield self.give_up(degree)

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
        """Whether the lowest point looks like a minimum, and not a stop on the way to infinity."""
        return bool(self.scout.minima) and np.abs(self.scout.minima[0][1]).max(initial=0) < 1e8

    def attempt(self, degree: int, frame: Frame) -> Generator[Finding, None, bool]:
        """Solve one relaxation and prove its bound. False if no frame could help."""
        objective, shift = variation(self.f, frame)
        layout = schedule.layout(degree, objective.polynomial, self.given, True)
        if self.f.degree > degree:
            return False
        yield Progress(schedule.describe(layout.size(self.given)))
        whole = build(self.given, layout, frame, objective.polynomial)
        program = reduced(whole, objective.polynomial, free_constant=True)
        if program is None or program.standard[:1] != ((),):
            return False
        sdp = program.bound_problem(program.vector(objective.polynomial))
        try:
            solution = solve(sdp, tolerance=1e-11)
        except SolverError:
            return True
        if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            return True
        self.estimate = float(sdp.offset - sdp.constant * sdp.copies @ solution.dual) * float(
            objective.unit
        ) + float(shift)
        self.scout.descend(self.scout.from_moments(program, np.append(1, solution.y)), 8)
        yield from self.points()
        if self.gap(self.estimate) < CLOSED:
            return True
        if bound := lower_bound(program, self.f, self.premises, solution.dual):
            yield from self.improve(bound.value, bound.proof)
        if self.is_near(self.estimate, self.lowest) and schedule.is_quick(layout.size(self.given)):
            yield from self.exact_minimum(whole)
        return True

    def exact_minimum(self, program: Program) -> Iterator[Finding]:
        """If the best point has a simple value, try to prove that very value."""
        if (
            self.upper is None
            or self.upper.q.bit_length() > SIMPLE_BITS
            or self.lower == self.upper
        ):
            return
        target = Target.of(self.f - self.upper, program.frame)
        if (terms := GramSearch(program, target, self.premises).terms()) is not None:
            yield from self.improve(self.upper, Identity(self.f >= self.upper, terms))

    def improve(self, value: fmpq, proof: Identity) -> Iterator[Finding]:
        if self.lower is None or value > self.lower:
            self.lower = value
            yield Proof(Certificate({"claim": proof}), bound=value)
            yield self.summary()

    def points(self) -> Iterator[Finding]:
        if (point := self.scout.lowest()) is None:
            return
        value = self.value_at(point)
        if value < self.lowest and not (
            self.upper is not None and self.is_near(value, self.lowest, 1e-10)
        ):
            self.lowest = value
            best = self.scout.best_point()
            if best and (self.upper is None or best[0] < self.upper):
                self.upper = best[0]
                yield Point(best[1])
        yield self.summary()

    def summary(self) -> Estimate:
        """The best guess at the value, and the distinct points that come near the proved bound."""
        found: list[np.ndarray] = []
        minimizers = []
        for _, point in self.scout.minima:
            if any(np.abs(point - other).max(initial=0) < 1e-3 for other in found):
                continue
            named = self.scout.landscape.named(point)
            value = self.value_at(named)
            if self.gap(value) > 100 * ACCEPTABLE or not self.is_near(value, self.lowest, 1e-7):
                break
            found.append(point)
            minimizers.append(named)
        return Estimate(
            self.lowest if minimizers or self.lower is None else self.estimate, minimizers
        )

    def value_at(self, point: dict[str, float]) -> float:
        return approximate(self.f.at({x: binary(v) for x, v in point.items()}))

    def gap(self, value: float) -> float:
        """How far a value lies above the proved bound."""
        if self.lower is None or not np.isfinite(value):
            return np.inf
        return (value - float(self.lower)) / max(abs(value), self.small)

    def is_near(self, a: float, b: float, tolerance: float = ACCEPTABLE) -> bool:
        return bool(np.isfinite(b) and abs(a - b) <= tolerance * max(abs(b), self.small))

    def give_up(self, degree: int) -> GaveUp:
        reach = f"at degree {degree}" if self.degree is not None else f"up to degree {degree}"
        if self.lower is not None:
            return GaveUp(Cause.NOT_FOUND, f"no better bound was found {reach}")
        if self.f.degree > degree:
            cause = f"the objective itself has degree {self.f.degree}"
            return GaveUp(
                Cause.NO_PROOF_OF_DEGREE, f"no bound has a proof of degree {degree}: {cause}"
            )
        if self.scout.minima and not self.is_plausible():
            return GaveUp(Cause.NOT_FOUND, "the objective appears to be unbounded")
        return GaveUp(
            Cause.NOT_FOUND,
            f"found no proof of any bound {reach}. The objective may be unbounded; if not, "
            "bounds on the variables or a higher degree help",
        )
