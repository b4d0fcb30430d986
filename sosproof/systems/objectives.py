"""What a relaxation can minimise besides a polynomial."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sosproof.algebra import Polynomial
from sosproof.exact.terms import ZERO
from sosproof.shown import Shown
from sosproof.syntax import PolynomialLike, polynomial


@dataclass(frozen=True, eq=False)
class Frobenius(Shown):
    """Σ Ẽ[entry]² + Ẽ[linear]."""

    entries: tuple[Polynomial, ...]
    linear: Polynomial = ZERO

    def __add__(self, other: PolynomialLike) -> "Frobenius":
        return Frobenius(self.entries, self.linear + polynomial(other))


def frobenius(w: ArrayLike) -> Frobenius:
    """The objective Σ Ẽ[wᵢ]². It is strictly convex, so its minimum mixes all the solutions."""
    return Frobenius(tuple(map(polynomial, np.asarray(w, dtype=object).flat)))
