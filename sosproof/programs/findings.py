"""What the search in the worker reports to the caller. The caller checks every finding."""

from dataclasses import dataclass

from flint import fmpq

from sosproof.kernel import Certificate
from sosproof.prover.findings import GaveUp


@dataclass(frozen=True)
class Found:
    """Values for the unknowns, with a proof of each claim."""

    values: dict[str, fmpq]
    certificate: Certificate
    refutation: Certificate | None = None  # of some claim's hypotheses


@dataclass(frozen=True)
class Estimate:
    """The least cost that the solver saw: −∞ if it saw no end."""

    cost: float


Finding = Found | Estimate | GaveUp
