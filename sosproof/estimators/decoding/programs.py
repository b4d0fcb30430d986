"""The paper's two semidefinite programs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sosproof import constraints as c
from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import rational, total
from sosproof.core.algebra.array import Array, polynomials, vector
from sosproof.core.syntax import RelationLike
from sosproof.estimators.decoding import inputs
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.systems import Relaxation, System, frobenius


class DecodingSDP(ABC, NotebookDisplay):
    """Minimise Σ Ẽ[wᵢ]² over a relaxation of `system`, whose unknown model is the vector `x`.

    With `degree`, the relaxation is the paper's: every monomial up to it. Otherwise it is the
    star, of degree `degree_in` in x.
    """

    system: System
    w: Array
    x: Array
    beta: float
    rho: float  # a bound on ‖x‖
    resolution: float  # the error below which the paper's analysis stops
    degree: int | None
    degree_in: int
    centre: Floats | float = 0  # of the ball
    # The minimum is often not unique. This much of Ẽ‖x‖^D, relative to the least possible
    # objective, picks one with smaller high moments, which is nearer to a true distribution.
    tie_break = 0.0
    accuracy = 1e-8  # asked of the solver

    @abstractmethod
    def influences(self, mean: Floats) -> Floats:
        """For each sample, the direction in which selecting it moves the fit away from `mean`."""

    def replace(self, **constraints: RelationLike | None) -> Self:
        """The same program, with constraints changed or added by name, or dropped by `None`."""
        other = copy(self)
        dropped = [name for name, part in constraints.items() if part is None]
        kept = {name: part for name, part in constraints.items() if part is not None}
        other.system = System(self.system.without(*dropped), **kept)
        return other

    def around(self, centre: Floats, rho: float) -> Self:
        """Add the constraint ‖x − centre‖ <= rho. The paper shifts the data instead."""
        other = self.replace(neighbourhood=c.scaling(self.x - centre, rho))
        other.rho, other.centre = rho, centre
        return other

    def relax(self) -> Relaxation:
        if self.degree is not None:
            return self.system.relax(self.degree)
        return self.system.relax(degree_in={tuple(self.x): self.degree_in}, cliques="star")

    def solve(
        self,
        fixed: Mapping[int, int] | None = None,
        near: Pseudoexpectation | None = None,
        solver: str | None = None,
        time_limit: float | None = None,
    ) -> Pseudoexpectation:
        """`fixed` sets some wᵢ to 0 or 1. `near` pulls the first two moments of x to its own."""
        program = self.replace(fixed=[self.w[i] == b for i, b in fixed.items()]) if fixed else self
        entries = list(self.w)
        if near is not None:
            mean, cov = near(self.x), near.cov(self.x)
            unit = max(np.trace(cov), self.resolution**2) ** 0.5
            z, upper = (self.x - mean) / unit, np.triu_indices(len(mean))
            misses = [*z, *(np.outer(z, z) - cov / unit**2)[upper]]
            entries += [len(self.w) ** 0.5 * miss for miss in misses]
        objective = frobenius(entries)
        if self.tie_break:
            z = (self.x - self.centre) / self.rho
            objective += (
                self.tie_break * self.beta**2 * len(self.w) * (z @ z) ** (self.degree_in // 2)
            )
        return program.relax().solve(objective, solver, time_limit, self.accuracy)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self.system}"


class RobustRegressionSDP(DecodingSDP):
    """A share `beta` of the samples has yᵢ ≈ ⟨l, Xᵢ⟩, for some ‖l‖ <= rho.

    This is program (3.1) of Raghavendra and Yau, on fewer moments unless `degree` is given.

    Parameters
    ----------
    X, y : array-like of shapes (n, d) and (n,)
    beta, rho : float
    sigma, g : float
        The selected residuals' second moment is at most sigma², and with g their fourth g·sigma⁴.
    tolerance : float, optional
        The selected Xᵢ must have a covariance this near the identity.
    degree_in, degree : int
        The degree in l of the star relaxation; or, if given, that of the dense one.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        beta: float,
        sigma: float,
        rho: float,
        *,
        g: float | None = None,
        tolerance: float | None = None,
        degree_in: int = 4,
        degree: int | None = None,
    ) -> None:
        self.X, self.y = X, y = inputs.labelled(X, y)
        M = inputs.inlier_count(beta, len(X))
        self.w, self.l = w, l = vector("w", len(X)), vector("l", X.shape[1])
        self.system = System(
            c.booleanity(w),
            c.cardinality(w, M),
            [] if tolerance is None else c.moments(w, X, order=2, tolerance=tolerance),
            c.noise(w, l, X, y, sigma, g),
            c.l2_minimization(w, l, X, y),
            c.scaling(l, rho),
        )
        self.x, self.beta, self.rho = l, M / len(X), inputs.positive("rho", rho)
        self.resolution = max(float(sigma) / self.beta**1.5, self.rho / 1000)
        self.degree, self.degree_in = degree, inputs.even_degree(degree_in)

    @staticmethod
    def as_printed(
        X: ArrayLike,
        y: ArrayLike,
        beta: float,
        sigma: float,
        rho: float,
        *,
        epsilon: float,
        g: float = 3,
        order: int = 2,
        degree: int = 6,
    ) -> RobustRegressionSDP:
        """Program (3.1) itself, for a dozen samples at most. `order` is the paper's K."""
        p = RobustRegressionSDP(X, y, beta, sigma, rho, g=g, degree=degree)
        tolerance = inputs.positive("epsilon", epsilon) ** 0.5
        return p.replace(
            moments=c.moments(p.w, p.X, range(1, order + 1), tolerance=tolerance, norm="frobenius"),
            l2_minimization=c.l2_minimization(p.w, p.l, p.X, p.y, squared=True),
        )

    def influences(self, mean: Floats) -> Floats:
        return np.asarray((self.y - self.X @ mean)[:, None] * self.X)


class RobustMeanSDP(DecodingSDP):
    """A share `beta` of the samples has mean mu, and a covariance of at most sigma²·I.

    This is the program of Raghavendra and Yau's Appendix B, with a bound on the covariance.

    Parameters
    ----------
    X : array-like of shape (n, d)
    beta, sigma : float
    rho : float, optional
        A bound on ‖mu‖.
    g : float, optional
        Bounds the fourth moment too, which needs `degree_in` of 4.
    degree_in, degree : int
        The degree in mu of the star relaxation; or, if given, that of the dense one.
    """

    def __init__(
        self,
        X: ArrayLike,
        beta: float,
        sigma: float,
        rho: float | None = None,
        *,
        g: float | None = None,
        degree_in: int = 2,
        degree: int | None = None,
    ) -> None:
        self.X = X = inputs.table("X", X)
        M = inputs.inlier_count(beta, len(X))
        self.w, self.mu = w, mu = vector("w", len(X)), vector("mu", X.shape[1])
        self.system = System(
            c.booleanity(w),
            c.cardinality(w, M),
            c.mean(w, mu, X),
            c.covariance(w, mu, X, sigma, g),
            [] if rho is None else c.scaling(mu, rho),
        )
        self.x, self.beta, self.sigma = mu, M / len(X), inputs.positive("sigma", sigma)
        self.rho = float(np.linalg.norm(X, axis=1).max() if rho is None else rho)
        self.resolution = self.sigma / self.beta**0.5
        self.degree, self.degree_in = degree, inputs.even_degree(degree_in)

    @staticmethod
    def as_printed(
        X: ArrayLike, beta: float, rho: float, *, epsilon: float, degree: int = 6
    ) -> RobustMeanSDP:
        """The program of Appendix B with k = 2, for a dozen samples at most."""
        sigma = (1 + inputs.positive("epsilon", epsilon) ** 0.5) ** 0.5
        p = RobustMeanSDP(X, beta, sigma, rho, degree=degree)
        centred, M = p.X - p.mu, round(p.beta * len(p.X))
        error = (centred.T * p.w) @ centred / M - polynomials(np.eye(len(p.mu)))
        moments = total(entry * entry for entry in error.flat) <= rational(epsilon)
        return p.replace(mean=None, covariance=None, moments=moments)

    def influences(self, mean: Floats) -> Floats:
        return self.X - mean
