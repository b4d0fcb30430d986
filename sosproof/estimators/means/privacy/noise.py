"""Every random draw of the private estimators. OpenDP makes them, on whole numbers, exactly.

Whole numbers leave no rounding to leak through, and cannot be NaN.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from sosproof._arrays import Integers
from sosproof.errors import InputError, missing_extra

MISSING = missing_extra("the private estimators need OpenDP", "'opendp>=0.16,<0.17'", "privacy")


def split(budget: float, parts: float) -> float:
    """One part of a budget, rounded down."""
    return budget if parts == 1 else math.nextafter(budget / parts, 0)


def laplace(values: Integers, sensitivity: int, epsilon: float) -> Integers:
    """ε-private, if one row moves `values` by at most `sensitivity` in ℓ₁."""
    return np.array(_calibrated("laplace", sensitivity, epsilon)(values))


def gaussian(values: Integers, sensitivity: int, rho: float) -> Integers:
    """ρ-zero-concentrated private, if one row moves `values` by at most `sensitivity` in ℓ₂."""
    return np.array(_calibrated("gaussian", sensitivity, rho)(values))


def noisy_max(scores: Integers, sensitivity: int, epsilon: float) -> int:
    """An index of high score, ε-private if one row moves each score by at most `sensitivity`.

    This is permute-and-flip, which is never less accurate than the exponential mechanism.
    """
    return int(_calibrated("permute and flip", sensitivity, epsilon)(scores.astype(np.int64)))


def softmax(scores: Integers, scale: float) -> int:
    """An index with probability proportional to exp(score/scale)."""
    return int(_measurement("softmax", scale)(scores.astype(np.int64)))


def bernoulli_exp(loss: int, scale: float) -> bool:
    """True with probability exp(−loss/scale): the tail of one side of a discrete Laplace law."""
    while (draw := _measurement("laplace", scale)([0])[0]) < 0:
        pass
    return bool(draw >= loss)


@lru_cache
def _calibrated(kind: str, sensitivity: int, budget: float) -> Any:
    """The mechanism whose cost, as OpenDP computes it, is within the budget."""
    divisors = {
        "laplace": budget,
        "gaussian": math.sqrt(2 * budget),
        "permute and flip": budget / 2,
    }
    scale = sensitivity / divisors[kind]
    distance = float(sensitivity) if kind == "gaussian" else sensitivity
    while (measurement := _measurement(kind, scale)).map(distance) > budget:
        scale *= 1 + 1e-12
    return measurement


@lru_cache
def _measurement(kind: str, scale: float) -> Any:
    dp = opendp()
    makers: dict[str, tuple[Callable[..., Any], ...]] = {
        "laplace": (dp.m.make_laplace, dp.l1_distance(T="i64")),
        "gaussian": (dp.m.make_gaussian, dp.l2_distance(T=float)),
        "permute and flip": (dp.m.make_noisy_max, dp.linf_distance(T="i64"), dp.max_divergence()),
        "softmax": (
            dp.m.make_noisy_max,
            dp.linf_distance(T="i64"),
            dp.zero_concentrated_divergence(),
        ),
    }
    make, *space = makers[kind]
    return make(dp.vector_domain(dp.atom_domain(T="i64")), *space, scale=scale)


@cache
def opendp() -> Any:
    try:
        import opendp.prelude as dp
    except ImportError:
        raise InputError(MISSING) from None
    dp.enable_features("contrib")
    return dp
