"""What a relaxation can minimise besides a polynomial."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Polynomial
from sosproof.core.syntax import PolynomialLike, polynomial
from sosproof.exact.terms import ZERO


@dataclass(frozen=True, eq=False)
class Frobenius(NotebookDisplay):
    """Σ Ẽ[entry]² + Ẽ[linear]."""

    entries: tuple[Polynomial, ...]
    linear: Polynomial = ZERO

    def __add__(self, other: PolynomialLike) -> "Frobenius":
        return Frobenius(self.entries, self.linear + polynomial(other))


def frobenius(w: ArrayLike) -> Frobenius:
    """The objective Σ Ẽ[wᵢ]². It is strictly convex, so its minimum mixes all the solutions."""
    return Frobenius(tuple(map(polynomial, np.asarray(w, dtype=object).flat)))
