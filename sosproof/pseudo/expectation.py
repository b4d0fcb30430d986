"""A linear functional on polynomials that looks like an expectation up to its degree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.algebra import Monomial, Polynomial, printing
from sosproof.algebra.division import Rules, divide
from sosproof.errors import InputError
from sosproof.sdp import Floats
from sosproof.syntax import polynomial

# Below this, a solver's errors outweigh the event itself.
LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Pseudoexpectation:
    """Ẽ, in floating point. Call it on a polynomial, or on an array of them.

    `moments` holds no square of a variable in `rules`, such as a boolean.
    """

    moments: Mapping[Monomial, float]
    degree: int
    rules: Rules = field(default_factory=dict)

    def __call__(self, p: object) -> Any:
        if isinstance(p, np.ndarray | list | tuple):
            return np.array([self(entry) for entry in p], dtype=float)
        terms = divide(polynomial(p), self.rules)[0].terms
        try:
            return float(sum(float(c) * self.moments[m] for m, c in terms.items()))
        except KeyError as missing:
            raise InputError(
                f"this pseudoexpectation of degree {self.degree} does not hold the monomial "
                f"{printing.monomial(missing.args[0])}"
            ) from None

    def var(self, p: object) -> Any:
        """Ẽ[p²] − Ẽ[p]², entry by entry for an array."""
        if isinstance(p, np.ndarray | list | tuple):
            return np.array([self.var(entry) for entry in p], dtype=float)
        return self(polynomial(p) ** 2) - self(p) ** 2

    def cov(self, vector: Any) -> Floats:
        """The pseudocovariance matrix of a vector of polynomials."""
        entries = [polynomial(p) for p in vector]
        mean = self(entries)
        return np.array(self([[p * q for q in entries] for p in entries]) - np.outer(mean, mean))

    def condition(self, event: object) -> Pseudoexpectation:
        """Ẽ[· e²] / Ẽ[e²], of degree lower by 2·deg e. For a boolean e, that is given e = 1."""
        e = polynomial(event)
        degree = self.degree - 2 * e.degree
        if degree < 0:
            raise InputError(f"degree {self.degree} is too low to condition on {printing.brief(e)}")
        weight = e * e
        if (mass := self(weight)) < LEAST_PROBABILITY:
            raise InputError(f"cannot condition on {printing.brief(e)}: its pseudoprobability is 0")
        moments = {
            m: self(weight * Polynomial({m: fmpq(1)})) / mass
            for m in self.moments
            if len(m) <= degree
        }
        return Pseudoexpectation(moments, degree, self.rules)

    def __repr__(self) -> str:
        return f"<Pseudoexpectation of degree {self.degree}, with {len(self.moments):,} moments>"
