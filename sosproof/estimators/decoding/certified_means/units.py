"""The search's coordinates, in which σ = 1 and the middle of the data is the origin."""

from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra.data import Rationals
from sosproof.exact.matrices import exactly


@dataclass(frozen=True, eq=False)
class Units:
    origin: Rationals
    sigma: fmpq

    def floats(self, points: Rationals) -> Floats:
        """The origin is taken out exactly, so a large offset costs no digits."""
        return np.asarray(((points - self.origin) / self.sigma).astype(float))

    def exact(self, point: Floats) -> Rationals:
        return np.asarray(self.origin + exactly(point) * self.sigma)
