"""What a rounding found, and how."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay

Path = tuple[tuple[int, int], ...]  # each sample that was conditioned on, and its value of w


class Source(StrEnum):
    GIVEN = "given"
    SOLVED = "solved"
    CONDITIONED = "conditioned"
    SOLVED_AGAIN = "solved again"  # conditioning would have needed moments that Ẽ does not hold
    INFEASIBLE = "infeasible"
    FAILED = "solver failed"


@dataclass(frozen=True, eq=False)
class Round(NotebookDisplay):
    """One pseudoexpectation that a rounding visited. Moments that it does not hold are None."""

    how: Source
    rho: float
    path: Path = ()
    probability: float = 1.0
    mean: Floats | None = None
    covariance: Floats | None = None
    weights: Floats | None = None  # Ẽ[w]

    @property
    def variance(self) -> float:
        """The largest in any direction."""
        return np.nan if self.covariance is None else np.linalg.eigvalsh(self.covariance)[-1]


class Trace(tuple[Round, ...], NotebookDisplay):
    """The rounds in order. It prints as a table."""

    def __repr__(self) -> str:
        lines = [
            f"{r.rho:8.3g}  {r.probability:11.3f}  {r.variance:9.2e}  {r.how:13}  "
            + " ".join(f"w[{j}]={b}" for j, b in r.path)
            for r in self
        ]
        head = f"{'rho':>8}  probability   variance  {'how':13}  given"
        return "\n".join(line.rstrip() for line in (head, *lines))


@dataclass(frozen=True, eq=False)
class Rounded(NotebookDisplay):
    """One candidate in each row, with the probability that it stands for."""

    candidates: Floats
    weights: Floats
    trace: Trace = Trace()  # noqa: RUF009 (it is a tuple)
