"""What a search answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, SupportsFloat

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, fraction
from sosproof.core.algebra.division import square_rules
from sosproof.core.algebra.numbers import approximate
from sosproof.core.kernel import Certificate, Theorem
from sosproof.search.findings import Cause, Dual, Point

if TYPE_CHECKING:
    from sosproof.moments.expectation import Pseudoexpectation


class Status(StrEnum):
    """What a search established."""

    PROVED = "proved"
    DISPROVED = "disproved"
    UNKNOWN = "unknown"


class Irrational(float):
    """A coordinate that is no fraction, rounded. It is proved to lie between `low` and `high`."""

    low: Fraction
    high: Fraction


Coordinates = dict[str, Fraction | Irrational]


def coordinates(point: Point, names: Iterable[str]) -> Coordinates:
    found: Coordinates = {}
    for x in names:
        if side := point.box.get(x):
            found[x] = value = Irrational(approximate(side.middle))
            value.low, value.high = fraction(side.low), fraction(side.high)
        else:
            found[x] = fraction(point.values[x])
    return found


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answer(NotebookDisplay):
    status: Status
    reason: str
    cause: Cause | None = None
    hypotheses: tuple[Hypothesis, ...] = ()  # all that were given or assumed
    unused: tuple[Hypothesis, ...] = ()  # those above the degree asked for
    certificate: Certificate | None = None  # the checked proof
    theorem: Theorem | None = None
    vacuous: bool = False  # the hypotheses contradict each other

    def __bool__(self) -> bool:
        """True only if proved, so that `assert prove(...)` means what it says."""
        return self.status is Status.PROVED

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.status}: {self.reason}>"

    def __str__(self) -> str:
        from sosproof.display import show

        return show(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Answer):
    """The answer of `prove` and `refute`.

    Attributes
    ----------
    status, reason, cause
        The verdict, a sentence about it, and for `unknown` which kind of failure it is.
    certificate, theorem
        The checked proof, and what it establishes.
    counterexample : dict of Fraction, or None
        Where no rational point will do, some coordinates are `Irrational`.
    evidence : Certificate or None
        The checked counterexample or pseudoexpectation, as a file that can be saved.
    """

    counterexample: Coordinates | None = None
    evidence: Certificate | None = None

    @cached_property
    def pseudoexpectation(self) -> Pseudoexpectation | None:
        """Exact moments which show that no proof of the degree asked for exists."""
        if self.evidence is None or self.evidence.kind != "pseudoexpectation":
            return None
        from sosproof.moments.expectation import Pseudoexpectation  # which imports NumPy

        return Pseudoexpectation._of_checked(self.evidence)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Optimum(Answer):
    """The answer of `minimize` and `maximize`. Both bounds are exact; the rest are estimates.

    Attributes
    ----------
    lower_bound, upper_bound : Fraction or None
        `certificate` proves the lower bound on a minimum, or the upper bound on a maximum. The
        other bound is the value at the feasible `point`, or just above it if that is irrational.
    witness : Certificate or None
        That point, as a checked counterexample to any better bound, which can be saved.
    value : float or None
        An estimate of the optimum.
    minimizers : list of dict
        Feasible points whose values are within the tolerance of the proved bound.
    flat : bool
        Whether that list is complete.
    evidence, dual_value : Certificate and Fraction, or None
        With `both_sides`, a checked pseudoexpectation and its value of the objective. No Putinar
        proof of the degree gives a better bound than that value.
    """

    maximum: bool = False
    degree: int | None = None  # that was asked for
    lower_bound: Fraction | None = None
    upper_bound: Fraction | None = None
    point: Coordinates | None = None
    witness: Certificate | None = None
    value: float | None = None
    minimizers: list[dict[str, float]] = field(default_factory=list)
    flat: bool = False
    dual: Dual | None = None
    evidence: Certificate | None = None
    dual_value: Fraction | None = None

    @property
    def maximizers(self) -> list[dict[str, float]]:
        return self.minimizers

    @cached_property
    def pseudoexpectation(self) -> Pseudoexpectation | None:
        """The dual of the proved bound: that of `evidence`, or the distribution on minimisers."""
        from sosproof.moments.expectation import Pseudoexpectation  # which imports NumPy
        from sosproof.moments.sources import uniform

        if self.evidence:
            return Pseudoexpectation._of_checked(self.evidence)
        if self.theorem is None or self.vacuous:
            return None
        if self.dual and not self.minimizers:
            return Pseudoexpectation(*self.dual)
        points: Sequence[Mapping[str, SupportsFloat]] = self.minimizers
        if not points and self.point is not None and self.lower_bound == self.upper_bound:
            points = [self.point]
        if not points:  # the search ended before it had solved for the moments
            return None
        degree, rules = max(2, self.theorem.degree, self.degree or 0), square_rules(self.hypotheses)
        return Pseudoexpectation(uniform(points, degree, rules), degree, rules)
