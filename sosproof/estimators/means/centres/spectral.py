"""The least λ for which a point is a (γ, λ)-spectral centre."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize
from scipy.special import expit

from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.kernel import Certificate
from sosproof.estimators.inputs import point, positive, table
from sosproof.estimators.means.centres.certificates import certify_spectral
from sosproof.estimators.means.scaling import Scaling, squared_norms

MAX_RESTARTS = 40


@dataclass(frozen=True, eq=False)
class SpectralRadius(NotebookDisplay):
    """lower <= √(least λ) <= upper. `weights` attain the upper bound, and `dual` shows the lower.

    `dual` is M ⪰ 0 of trace 1: no allowed weights bring Σwᵢ(Xᵢ − ν)ᵀM(Xᵢ − ν) under lower².
    """

    lower: float
    upper: float
    weights: Floats
    dual: Floats
    certificate: Certificate | None


def spectral_radius(
    X: ArrayLike, centre: ArrayLike, gamma: float, *, tolerance: float = 1e-4, certify: bool = False
) -> SpectralRadius:
    """Bound the least √λ for which ν is a (γ, λ)-spectral centre (Kamath, Definition 2.7).

    λ is the least top eigenvalue of Σwᵢ(Xᵢ − ν)(Xᵢ − ν)ᵀ, for Σw = 1 and 0 <= w <= 1/((1 − γ)n).
    L-BFGS maximises a smoothed dual.

    Parameters
    ----------
    X : array-like of shape (n, d)
    centre : array-like of shape (d,)
    gamma : float
    tolerance : float
        The relative gap between the bounds at which it stops.
    certify : bool
        Also prove the upper bound.

    Returns
    -------
    SpectralRadius
        `lower`, `upper`, `weights`, `dual` and `certificate`.
    """
    rows, gamma = table("X", X), positive("gamma", gamma, below=1, zero=True)
    tolerance = positive("tolerance", tolerance)
    scaling = Scaling.isotropic(rows, origin=point("centre", centre, rows.shape[1]))
    Z, mass = scaling.apply(rows), (1 - gamma) * len(rows)
    identity = np.eye(Z.shape[1])
    factor = identity / math.sqrt(len(identity))
    weights = _best_weights(squared_norms(Z), mass)
    lower, upper, dual = 0.0, _top(Z, weights), factor @ factor.T
    for restart in range(MAX_RESTARTS if gamma else 0):
        if lower >= upper * (1 - tolerance) ** 2:
            break
        smoothing = upper * max(0.3 * 0.5**restart, tolerance / 10)
        factor = _ascend(Z, factor + 1e-3 * identity, mass, smoothing, 50 + 25 * restart)
        scores = squared_norms(Z @ factor)
        if (value := float(_best_weights(scores, mass) @ scores)) > lower:
            lower, dual = value, factor @ factor.T
        soft = _smoothed_weights(scores / smoothing, mass)[0]
        if (value := _top(Z, soft)) < upper:
            upper, weights = value, soft
    if not gamma:
        axis = np.linalg.eigh(Z.T @ Z)[1][:, -1]
        lower, dual = upper, np.outer(axis, axis)
    certificate = certify_spectral(rows, scaling.origin, weights, gamma, None) if certify else None
    unit = float(scaling.unit[0])
    return SpectralRadius(
        math.sqrt(lower) * unit, math.sqrt(upper) * unit, weights, dual, certificate
    )


def _top(Z: Floats, weights: Floats) -> float:
    return max(float(np.linalg.eigvalsh((Z.T * weights) @ Z)[-1]), 0)


def _best_weights(scores: Floats, mass: float) -> Floats:
    """The allowed weights that minimise the weighted sum of the scores."""
    return np.asarray(np.clip(mass - np.argsort(np.argsort(scores)), 0, 1) / mass)


def _smoothed_weights(scores: Floats, mass: float) -> tuple[Floats, float]:
    """`_best_weights` with an entropy term, and the least value with that term."""
    edge = np.partition(scores, math.ceil(mass) - 1)[math.ceil(mass) - 1]
    excess = scores - edge
    shift = brentq(lambda t: expit(t - excess).sum() - mass, -60, 60)
    value = edge + shift - np.logaddexp(0, shift - excess).sum() / mass
    return expit(shift - excess) / mass, float(value)


def _ascend(Z: Floats, factor: Floats, mass: float, smoothing: float, steps: int) -> Floats:
    """Maximise the smoothed dual over M = LLᵀ, for L on the unit sphere."""

    def loss(x: Floats) -> tuple[float, Floats]:
        norm = np.linalg.norm(x)
        P = Z @ (x.reshape(factor.shape) / norm)
        weights, value = _smoothed_weights(squared_norms(P) / smoothing, mass)
        slope = (Z.T @ (P * weights[:, None])).ravel() * (2 / smoothing / norm)
        return -value, x * (slope @ x / norm**2) - slope

    options = {"maxiter": steps, "ftol": 1e-15, "gtol": 0}
    x = minimize(loss, factor.ravel(), jac=True, method="L-BFGS-B", options=options).x
    return np.asarray(x.reshape(factor.shape) / np.linalg.norm(x))
