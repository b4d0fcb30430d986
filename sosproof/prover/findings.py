"""What a search in the worker reports to the caller. The caller checks every finding."""

from dataclasses import dataclass, field

from flint import fmpq

from sosproof.kernel import Certificate, ExactPseudoexpectation
from sosproof.prover.results import Cause


@dataclass(frozen=True)
class Proof:
    certificate: Certificate
    refutation: Certificate | None = None  # of the hypotheses, if they turned out contradictory
    bound: fmpq = field(default_factory=fmpq)  # what it proves of an objective


@dataclass(frozen=True)
class Point:
    values: dict[str, fmpq]


@dataclass(frozen=True)
class Estimate:
    value: float | None
    minimizers: list[dict[str, float]]
    flat: bool


@dataclass(frozen=True)
class GaveUp:
    cause: Cause
    reason: str
    moments: ExactPseudoexpectation | None = None


Finding = Proof | Point | Estimate | GaveUp
