"""What a search answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from sosproof.algebra import Hypothesis, fraction, variables_of
from sosproof.algebra.printing import brief
from sosproof.errors import InputError
from sosproof.kernel import Certificate, ExactPseudoexpectation, Theorem
from sosproof.shown import Shown
from sosproof.syntax import polynomial


class Status(StrEnum):
    """What a search established."""

    PROVED = "proved"
    DISPROVED = "disproved"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    """Why the answer is unknown."""

    NO_PROOF_OF_DEGREE = "no-proof-of-degree"
    OUT_OF_TIME = "out-of-time"
    TOO_LARGE = "too-large"
    NOT_FOUND = "not-found"


class Moments(Certificate):
    """An exact pseudoexpectation. Save or verify it, or call it on a polynomial."""

    content: ExactPseudoexpectation

    def __call__(self, p: object) -> Fraction:
        q, held = polynomial(p), self.content
        names = variables_of([held.claim, *held.hypotheses])
        if q.degree > held.degree or not q.variables.issubset(names):
            raise InputError(
                f"this pseudoexpectation of degree {held.degree} does not hold {brief(q)}"
            )
        return fraction(held.expect(q))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answer(Shown):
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

    `evidence` is the checked counterexample or pseudoexpectation, as a file that can be saved.
    """

    counterexample: dict[str, Fraction] | None = None
    evidence: Certificate | None = None

    @property
    def pseudoexpectation(self) -> Moments | None:
        """Exact moments which show that no proof of the degree asked for exists."""
        return self.evidence if isinstance(self.evidence, Moments) else None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Optimum(Answer):
    """The answer of `minimize` and `maximize`. Both bounds are exact; the rest are estimates.

    `certificate` proves the lower bound on a minimum, or the upper bound on a maximum. The other
    bound is the value at the feasible `point`.
    """

    maximum: bool = False
    lower_bound: Fraction | None = None
    upper_bound: Fraction | None = None
    point: dict[str, Fraction] | None = None
    value: float | None = None
    minimizers: list[dict[str, float]] = field(default_factory=list)
    flat: bool = False  # the moments were flat, so the list should be complete

    @property
    def maximizers(self) -> list[dict[str, float]]:
        return self.minimizers
