"""What a search in the worker reports to the caller. The caller checks every finding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from flint import fmpq

from sosproof.core.algebra.division import Rules
from sosproof.core.algebra.points import Point as Point
from sosproof.core.kernel import Certificate, DualBound, ExactPseudoexpectation, Step
from sosproof.moments.cliques import Clique
from sosproof.moments.lazy import Moments


class Cause(StrEnum):
    """Why the answer is unknown."""

    NO_PROOF_OF_DEGREE = "no-proof-of-degree"
    OUT_OF_TIME = "out-of-time"
    TOO_LARGE = "too-large"
    NOT_FOUND = "not-found"


class Dual(NamedTuple):
    """The fields of a `Pseudoexpectation`, which would make the caller import NumPy."""

    moments: Moments
    degree: int
    rules: Rules
    cliques: tuple[Clique, ...]


@dataclass(frozen=True)
class Proof:
    certificate: Certificate
    refutation: Certificate | None = None  # of the hypotheses, if they turned out contradictory
    bound: fmpq = field(default_factory=fmpq)  # what it proves of an objective
    dual: Dual | None = None  # of that bound, unless points attain it
    values: Mapping[str, fmpq] = field(default_factory=dict)  # of the unknowns of `find`


def claim_of(certificate: Certificate) -> Step:
    """The last step of a search's proof."""
    assert isinstance(certificate.content, Mapping)
    return certificate.content["claim"]


@dataclass(frozen=True)
class Estimate:
    """The least value that the search saw, in floating point: −∞ if it saw no end."""

    value: float | None
    minimizers: list[dict[str, float]] = field(default_factory=list)
    flat: bool = False


@dataclass(frozen=True)
class Unknown:
    cause: Cause
    reason: str
    moments: ExactPseudoexpectation | None = None


Finding = Proof | Point | Estimate | Unknown | ExactPseudoexpectation | DualBound
Report = Callable[[Finding], object]
