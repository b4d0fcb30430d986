"""What local search knows of one claim: where it is lowest, where it vanishes, if it fails."""

from collections.abc import Sequence

from flint import fmpq

from sosproof.algebra import CONTRADICTION, Hypothesis, Polynomial, Relation, Sign, variable
from sosproof.algebra.factoring import factors
from sosproof.compiler import Frame, Program
from sosproof.compiler.scaling import fitted, natural
from sosproof.prover.local.atoms import Moments
from sosproof.prover.local.hunter import Hunter
from sosproof.prover.local.points import Point
from sosproof.sdp import Floats


class Disproved(Exception):
    """Carries a counterexample out of the search, from wherever it turned up."""

    def __init__(self, point: Point) -> None:
        self.point = point


class Terrain:
    """Looks for points where q is negative, or zero if the claim is strict. It raises on one.

    A `quiet` terrain does not look.
    """

    def __init__(
        self, claim: Relation, q: Polynomial, given: Sequence[Hypothesis], quiet: bool = False
    ) -> None:
        self.claim, self.q, self.given = claim, q, given
        self.frame = natural(given, [q])
        self.first = Hunter(q, given, self.frame)
        self.scouted = quiet
        self.zeros: list[Point] = []
        if not quiet:
            self._report(self.first.sampled_counterexample(claim))

    @staticmethod
    def of_hypotheses(given: Sequence[Hypothesis]) -> "Terrain":
        """For a search for a contradiction among them, to which a solution is no answer."""
        return Terrain(CONTRADICTION, CONTRADICTION.polynomial, given, quiet=True)

    def scout(self) -> None:
        """A short local search, once."""
        if not self.scouted:
            self.scouted = True
            self._report(self.first.counterexample(self.claim, self.first.starts(16)))
            self.zeros = self.zeros or self.first.zeros(fmpq())

    def follow(self, program: Program, moments: Floats) -> None:
        """Search from where a pseudoexpectation makes q least."""
        if self.q.degree and Moments.are_usable(program, moments):
            hunter = self.first
            points = Moments(program, moments, hunter.landscape.names).samples(hunter.rng, 4)
            self._report(hunter.counterexample(self.claim, hunter.taken(points, program.frame)))

    def within(self, equations: Sequence[Hypothesis]) -> None:
        """Every counterexample satisfies these, which may pin down what descents cannot."""
        if len(self.first.values) and self.q.degree:
            hunter = Hunter(self.q, [*self.given, *equations], self.frame)
            self._report(hunter.counterexample(self.claim, self.first.minima[:, :4]))

    def comb(self) -> None:
        """A long local search, and then a close look at its lowest points."""
        hunters = [self.first]
        if (boxed := fitted(self.given, self.frame)) != self.frame:
            hunters.append(Hunter(self.q, self.given, boxed))
        for hunter in hunters:
            self._report(hunter.counterexample(self.claim, hunter.starts(100)))
        for hunter in hunters:
            self._report(hunter.counterexample_close_up(self.claim))
        self._report(self.first.counterexample_of_low_height(self.claim))
        if self.claim.sign is Sign.POSITIVE and len(self.q.variables) <= 6:
            for factor in _flat_factors(self.q):
                self.within([factor == 0])
                if factor.degree == 1:
                    self._on_hyperplane(factor, self.q, self.given)

    def frames(self) -> list[Frame]:
        """The user's own, one that fits the box, and one centred on the lowest point."""
        lowest = self.first.lowest()
        centre = min(self.zeros, key=_height, default=None)
        frames = [
            self.frame,
            fitted(self.given, self.frame, lowest),
            fitted(self.given, self.frame, centre or lowest, True),
        ]
        return [frame for k, frame in enumerate(frames) if frame not in frames[:k]]

    def is_feasible(self) -> bool:
        """Whether the hypotheses seem to have a solution."""
        return not self.given or self.first.sees_a_feasible_point()

    def _on_hyperplane(self, form: Polynomial, q: Polynomial, given: Sequence[Hypothesis]) -> None:
        """Search where a linear form vanishes. Substituting it spares floats the cancellation."""
        x = min(form.variables)
        restricted = q.substitute({x: variable(x) - form / form.terms[x,]})
        if not q.variables <= restricted.variables | form.variables:
            return  # the point would lack a coordinate
        given = [*given, form == 0]
        hunter = Hunter(restricted, given, natural(given, [restricted]))
        self._report(hunter.counterexample(self.claim, hunter.starts(8)))
        if forms := [factor for factor in _flat_factors(restricted) if factor.degree == 1]:
            self._on_hyperplane(forms[0], restricted, given)

    def _report(self, point: Point | None) -> None:
        if point is not None:
            raise Disproved(point)


def _flat_factors(q: Polynomial) -> list[Polynomial]:
    """A zero too flat to locate makes a power of some factor in a derivative, whose own is not."""
    slopes = map(q.derivative, sorted(q.variables))
    flat = (f for slope in slopes for f in factors(slope) if 0 < 2 * f.degree <= slope.degree)
    return list(dict.fromkeys(flat))  # a factor turns up in the slope of each of its variables


def _height(point: Point) -> int:
    return sum(value.height_bits() for value in point.values())
