"""From the search's floats to the short exact numbers that a proof holds."""

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra.numbers import binary
from sosproof.exact.univariate.extremes import rounded_up

SLACK = fmpq(1, 2000)
BITS = 16  # of the witnesses that are kept for every sample


def above(value: float | fmpq) -> fmpq:
    """A short decimal, far enough above the value to cover the errors of floating point."""
    return rounded_up(value if isinstance(value, fmpq) else binary(value), SLACK)


def shortened(values: Floats) -> Floats:
    """Each with few binary digits, however their sizes differ."""
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(np.ldexp(mantissas, BITS)), exponents - BITS))
