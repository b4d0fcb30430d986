"""SDP-CC as a score: a whole number that exact arithmetic shows to be just under the optimum.

One bucket moves the optimum by at most 1, so it moves a score by at most 1 + ξ, whatever the
solver did. There is no cap on the solver's work and no fallback: either could reveal a row.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats, Integers
from sosproof.core.algebra.data import Rationals, floats
from sosproof.core.algebra.matrices import diagonal, is_semidefinite
from sosproof.core.algebra.numbers import binary
from sosproof.estimators.means.centres import cantelli, exact

UNIT = 2**14  # a score of one bucket
XI = UNIT // 8
SENSITIVITY = UNIT + XI

Extra = TypeVar("Extra")


class Scores:
    """The buckets at one centre and radius. Each is rounded, by itself, to short rationals."""

    def __init__(self, Z: Floats, radius: float) -> None:
        unit = cantelli.Buckets.of(Z, radius)
        self.forms = exact.dyadic(np.column_stack([-unit.radii - 2.0**-exact.BITS, unit.normals]))
        rounded = self.forms.astype(float)
        self.buckets = cantelli.Buckets(rounded[:, 1:].copy(), -rounded[:, 0])

    def overall(self) -> int:
        """The score of SDP-CC, with Ẽv free."""

        def upper(gram: fmpq_mat) -> tuple[fmpq | None, None]:
            bound, _, slack = exact.upper_bound(gram)
            return bound if is_semidefinite(slack) else None, None

        return self._certified(None, upper)[0]

    def at(self, mean: Rationals) -> tuple[int, fmpq_mat]:
        """SDP-CC with Ẽv = mean, and E for which it is at most (1, y)ᵀE(1, y) at every y."""
        x = fmpq_mat([[1, *mean]])

        def upper(gram: fmpq_mat) -> tuple[fmpq | None, fmpq_mat]:
            block = fmpq_mat([row[1:] for row in gram.tolist()[1:]])
            top = binary(np.linalg.eigvalsh(floats(block))[-1] * (1 + 1e-9) + 1e-9)
            envelope = gram + diagonal([top] + [-top] * len(mean))
            valid = is_semidefinite(diagonal([top] * len(mean)) - block)
            return (x * envelope * x.transpose())[0, 0] if valid else None, envelope

        return self._certified(mean, upper)

    def _certified(
        self, mean: Rationals | None, upper: Callable[[fmpq_mat], tuple[fmpq | None, Extra]]
    ) -> tuple[int, Extra]:
        # The solver always starts cold, so that a score depends on no earlier draw.
        gap = XI / UNIT / 2
        iterates = cantelli.improving(
            self.buckets, gap, None if mean is None else mean.astype(float)
        )
        while True:
            bounds = next(iterates)
            if bounds.upper - bounds.lower > gap:
                continue
            y = exact.dyadic(bounds.mean) if mean is None else mean
            lower = exact.lower_bound(self.forms, y, exact.dyadic(bounds.factor))
            rows = exact.dual_rows(self.forms, exact.dyadic(bounds.multipliers.clip(0)))
            score, (bound, extra) = int((lower * UNIT).floor()), upper(exact.gram_of(rows))
            if bound is not None and bound * UNIT <= score + XI:
                return score, extra


def upper_bounds(envelope: fmpq_mat, points: Integers, denominator: int) -> Integers:
    """Whole scores of at least (1, y)ᵀE(1, y), for each y = point/denominator in the unit ball."""
    floors = np.array(
        [[int((entry * UNIT).floor()) for entry in row] for row in envelope.tolist()], dtype=object
    )
    x = np.column_stack([np.full(len(points), denominator), points])
    if abs(floors).sum() * denominator**2 < 2**62:  # else Python's own integers, which are slow
        floors = floors.astype(np.int64)
    # Each entry lost less than 1, and so the form lost less than (Σ|x|)².
    values = ((x @ floors) * x).sum(axis=1) + abs(x).sum(axis=1) ** 2
    return np.asarray(np.minimum(values // denominator**2 + 1, 2**62), np.int64)


def scale_for(epsilon: float) -> float:
    """exp(score/scale) is the weight of the epsilon-private exponential mechanism."""
    return math.nextafter(2 * SENSITIVITY / epsilon, math.inf)
