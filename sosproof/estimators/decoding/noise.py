"""The noise level of a model, estimated from samples of which only the nearest may be its own."""

import numpy as np
from scipy.special import chdtr, chdtri

from sosproof._arrays import Floats

# A wider core would run into neighbouring models, and a narrower one would stop at chance gaps.
CORE = 0.95


def core(dimension: int) -> tuple[float, float]:
    """The radius that holds a share CORE of a standard Gaussian, and the deviation inside it.

    Dividing by that deviation undoes the truncation, as in the reweighted MCD estimator.
    """
    square = chdtri(dimension, 1 - CORE)
    return float(square**0.5), float(chdtr(dimension + 2, square) / CORE) ** 0.5


def own_deviation(errors: Floats, least: int) -> float:
    """The deviation of the `least` smallest errors, and of more while they lie in its core."""
    ordered, (radius, inside) = np.sort(np.abs(errors)), core(1)
    deviations = np.sqrt(np.cumsum(ordered**2) / np.arange(1, len(ordered) + 1)) / inside
    stops = np.append(ordered[1:], np.inf) > radius * deviations
    return float(deviations[least - 1 + stops[least - 1 :].argmax()])
