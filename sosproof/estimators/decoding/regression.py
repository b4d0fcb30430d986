"""The search behind `ListDecodableRegression`."""

import logging
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from math import comb, inf

import numpy as np
from scipy.special import chdtri, fdtri

from sosproof import constraints as c
from sosproof._arrays import Floats, Integers
from sosproof.core.algebra.array import vector
from sosproof.errors import Infeasible, SolverError, TooLarge
from sosproof.estimators.decoding import mixtures, trimming
from sosproof.estimators.decoding.decoded import (
    MAX_STARTS,
    Decoded,
    Settings,
    Solved,
    longest_list,
    subsample,
)
from sosproof.estimators.decoding.mixtures import Models
from sosproof.estimators.decoding.programs import RobustRegressionSDP
from sosproof.estimators.decoding.steps import Steps
from sosproof.estimators.decoding.trace import Trace
from sosproof.estimators.decoding.trimming import BAND, Fit, least_squares
from sosproof.estimators.decoding.whitening import Whitened, clipped, likely_radius

log = logging.getLogger(__name__)

MAX_FEATURES = 30
BUDGET = 300_000  # samples × (moments of l)²: a few seconds
FINEST = 2e-3  # the least σ/(ρ‖Xᵢ‖) that the solver is given
TIE_BREAK = 0.005
RADIUS_RATIO, MAX_RADII = 8, 5
SIGNIFICANCE = 1e-5  # how often a model through the origin seems to need an intercept


def decode(
    X: Floats,
    y: Floats,
    settings: Settings,
    rho: float | None,
    intercept: bool | None,
    steps: Steps,
) -> Decoded:
    """Solve in balls of a few radii, round, and polish. With `intercept=None` the data decide."""
    if X.shape[1] > MAX_FEATURES:
        raise TooLarge(f"{X.shape[1]} features are past the limit of {MAX_FEATURES}")
    search, attempts = steps.call(_prepared, X, y, settings, rho, intercept)
    solved: list[tuple[float, Solved]] = []
    fits: list[Fit] = []
    failure: SolverError | None = None
    for radii in attempts:
        for radius in radii:
            try:
                solution = steps.call(search.solve, radius).contracted(settings, steps)
            except SolverError as error:
                failure = failure or error
                continue
            solved.append((radius, solution))
            if settings.polish:
                fits += steps.call(search.polished, radius, solution)
        if solved and (not settings.polish or any(map(search.accepts, fits + search.found))):
            return steps.call(search.listed, solved, fits)
    raise steps.call(search.diagnosis, fits, None if solved else failure)


def _prepared(
    X: Floats, y: Floats, settings: Settings, rho: float | None, intercept: bool | None
) -> tuple["_Search", list[list[float]]]:
    """The search, and two lists of radii. The second is tried if the first gives nothing."""
    log.info("searching from random starts")
    search = _Search(X, y, settings, rho, bool(intercept))
    if intercept is None and settings.size > search.d + 1:
        shifted = _Search(X, y, settings, rho, True)
        inliers = shifted.models.inliers(shifted.data.X, shifted.data.y)
        if any(_needs_intercept(search.data.X[rows], y[rows]) for rows in inliers):
            search = shifted
    radius = search.first_radius()
    return search, [list(search.radii(radius)), [4 * radius] if rho is None else []]


def _needs_intercept(X: Floats, y: Floats) -> bool:
    """The F test of a constant term."""
    if (freedom := len(y) - X.shape[1] - 1) < 1:
        return False
    without, shifted = (
        np.sum((y - A @ least_squares(A, y)) ** 2) for A in (X, np.c_[X, np.ones(len(y))])
    )
    variance = max(shifted / freedom, 1e-18 * np.mean(y**2))  # an exact fit still has rounding
    return bool(without - shifted > fdtri(1, freedom, 1 - SIGNIFICANCE) * variance)


class _Search:
    def __init__(
        self, X: Floats, y: Floats, settings: Settings, rho: float | None, intercept: bool
    ) -> None:
        self.settings, self.size, self.rho, self.features = settings, settings.size, rho, X.shape[1]
        self.data, self.intercept = Whitened.of(X, y, intercept), intercept
        self.d = d = self.data.X.shape[1]
        self.limit = settings.max_samples or max(1_200, int(20 * d / settings.beta))
        affordable = (D for D in (6, 4) if min(len(y), self.limit) * comb(d + D, d) ** 2 <= BUDGET)
        self.degree = settings.degree_in or next(affordable, 2)
        self.slope_change = self.data.change[: self.features]
        self.stretch = float(np.linalg.norm(self.slope_change, 2))
        self.finest = max(1e-9 * float(np.median(np.abs(self.data.y))), 1e-100)
        self.given = None if settings.sigma is None else max(settings.sigma, self.finest)

    @cached_property
    def found(self) -> list[Fit]:
        """The local optima from random starts. A relaxation of low degree can overlook a model."""
        if self.given is None:
            return trimming.peeled(self.data.X, self.data.y, self.size, self.settings.generator())
        return self.multistart(self.size)

    @cached_property
    def models(self) -> Models:
        """The local optima that the information criterion accepts."""
        return self.likeliest(self.found)

    @cached_property
    def sigma(self) -> float:
        """As given, or else the largest noise of a model that predicts its labels.

        A model of unrelated labels does not count, since its large noise would weaken the program.
        """
        if self.given is not None:
            return self.given
        if not len(self.models):
            return self.found[0].deviation
        X, y, models = self.data.X, self.data.y, self.models
        spreads = np.array([y[rows].std() for rows in models.inliers(X, y)])
        sharp = models.deviations[2 * models.deviations < spreads]
        # Some model must fit all M samples, or the program is infeasible.
        squares = np.sort((y - models.rows @ X.T) ** 2)[:, : self.size]
        feasible = squares.mean(axis=1).min() ** 0.5 / self.slack(self.size)
        return float(max(*sharp, models.deviations[0], 1.05 * feasible, self.finest))

    def ols_error(self, sigma: float) -> float:
        """How far least squares may be from the truth."""
        return float(sigma * (self.d**0.5 + 3) / self.size**0.5)

    def max_norm(self, sigma: float) -> float:
        """ρ, plus the error of least squares."""
        return (self.rho or inf) + self.ols_error(sigma) * self.stretch

    def listed(self, solved: list[tuple[float, Solved]], fits: list[Fit]) -> Decoded:
        data, beta = self.data, self.settings.beta
        raw = np.vstack([s.raw.candidates * radius for radius, s in solved])
        if not self.settings.polish:
            models = Models(raw, np.full(len(raw), self.sigma))[: longest_list(beta)]
        elif self.given is None:
            models = self.likeliest(fits + self.found)
        else:
            good = list(filter(self.accepts, fits + self.found))
            models = mixtures.refined(data.X, data.y, good, self.size, self.sigma, beta)
        r, first = solved[0]
        votes, weights = first.by_sample(len(data.y))
        names = [*map(str, vector("l", self.features)), "intercept"]
        model = dict(zip(names, data.origin + r * data.change @ first.program.x, strict=False))
        return Decoded(
            candidates=data.invert(models.rows),
            inliers=models.inliers(data.X, data.y),
            scales=models.deviations,
            raw=data.invert(raw),
            votes=data.invert(votes * r),
            weights=weights,
            pE=first.over(len(data.y), model),
            trace=Trace(step for _, s in solved for step in s.raw.trace),
            degree_in=self.degree,
            sigma=self.sigma,
            rho=self.rho or r * self.stretch,
            intercept=self.intercept,
        )

    def likeliest(self, fits: list[Fit]) -> Models:
        data, settings = self.data, self.settings
        if not (good := list(filter(self.accepts, fits))):
            return Models(data.X[:0], data.y[:0])
        return mixtures.likeliest(
            data.X, data.y, good, self.size, settings.beta, settings.generator()
        )

    def first_radius(self) -> float:
        likely = likely_radius(self.data.slopes, self.size, self.d) + self.ols_error(self.sigma)
        if self.given is None or self.intercept:  # the models' inliers may point one way
            likely = max(likely, 1.1 * np.linalg.norm(self.models.rows, axis=1).max(initial=0))
        if self.rho is None:
            return likely
        values = np.linalg.svd(self.slope_change, compute_uv=False)
        given = self.max_norm(self.sigma) / values[values > 1e-14 * values[0]].min(initial=inf)
        # ρ does not bound an intercept.
        return float(2 * max(given, likely) if self.intercept else given)

    def radii(self, radius: float) -> Iterator[float]:
        """The radius, and smaller ones while M samples could fit a model of much smaller norm."""
        slopes = self.data.slopes
        for _ in range(MAX_RADII):
            yield radius
            near = slopes[slopes <= radius / RADIUS_RATIO]
            if len(near) < self.size or radius < RADIUS_RATIO * BAND * self.sigma:
                return
            radius = min(
                likely_radius(near, self.size, self.d) + self.ols_error(self.sigma), radius / 2
            )

    def solve(self, radius: float) -> Solved:
        """Solve and round the program in the ball of this radius, scaled to the unit ball."""
        data, settings = self.data, self.settings
        sigma, norms = self.sigma / radius, np.linalg.norm(data.X, axis=1)
        reach = norms + 2 * BAND * sigma * self.slack(self.size)
        rows: Integers = np.flatnonzero(np.abs(data.y) / radius <= reach)
        if len(rows) < self.size:
            raise Infeasible("fewer than M samples are within reach")
        rows, size = subsample(rows, self.size, self.limit, settings.generator())
        log.info(f"solving for {len(rows):,} samples at degree {self.degree}")
        # Shrinking a sample shrinks its residual, so the truth stays feasible.
        longest = sigma / FINEST
        shrink = np.minimum(clipped(data.X[rows]), longest / np.maximum(norms[rows], longest))
        unit = max(sigma, (shrink * norms[rows]).mean() / self.d**0.5)
        shrink /= unit
        X, y = data.X[rows] * shrink[:, None], data.y[rows] * shrink / radius
        noise = sigma * self.slack(size) / unit
        program = RobustRegressionSDP(X, y, size / len(rows), noise, 1, degree_in=self.degree)
        if self.degree > 2:  # at degree 2 it only shrinks the votes
            program.tie_break = TIE_BREAK
        slopes = self.slope_change * (radius / self.max_norm(self.sigma))
        if (values := np.linalg.svd(slopes, compute_uv=False))[0] > 1:
            implies_ball = len(values) == self.d and values[-1] > 0.999
            name = "scaling" if implies_ball else "slopes"
            program = program.replace(**{name: c.scaling(slopes @ program.l, 1)})
        return Solved.of(rows, program, settings)

    def polished(self, radius: float, solved: Solved) -> list[Fit]:
        """Local optima from the votes, and from a Gaussian with Ẽ's first two moments.

        The Gaussian is needed because the votes of a weak relaxation all lie near its mean.
        """
        log.info("polishing")
        rng = self.settings.generator()
        drawn = solved.pE.sample(solved.program.x, MAX_STARTS // 4, rng)
        starts = radius * np.vstack([solved.starts(rng), drawn])
        return trimming.polished(self.data.X, self.data.y, starts, self.size, self.given, rng)

    def slack(self, size: int) -> float:
        """The ratio to σ that a Gaussian sample's deviation exceeds once in a thousand times."""
        return self.settings.slack or float(chdtri(size, 1e-3) / size) ** 0.5

    def multistart(self, size: int) -> list[Fit]:
        data = self.data
        return trimming.multistart(data.X, data.y, size, self.given, self.settings.generator())

    def length(self, fit: Fit) -> float:
        return float(np.linalg.norm(self.slope_change @ fit.model))

    def fits_sigma(self, fit: Fit) -> bool:
        return self.given is None or fit.trimmed_noise <= self.given * self.slack(self.size)

    def accepts(self, fit: Fit) -> bool:
        sigma = self.given or fit.deviation
        return self.fits_sigma(fit) and self.length(fit) <= self.max_norm(sigma)

    def diagnosis(self, fits: list[Fit], failure: SolverError | None) -> SolverError:
        """The error for a search that found no model, with its likely cause."""
        fits = sorted(fits + self.found, key=lambda fit: fit.noise)
        fitting, best = list(filter(self.fits_sigma, fits)), fits[0]
        if any(map(self.accepts, fitting)):
            cause = "A local search finds one that nearly does: lower beta, or raise sigma or rho"
        elif fitting:
            cause = f"rho is too small: a model of norm {min(map(self.length, fitting)):.3g} fits"
        else:
            fewer = (self.multistart(self.size // k) for k in (2, 4) if self.size > k * self.d)
            models = np.array([fit.model for fit in chain(fits, *fewer)])
            most = (np.abs(self.data.y - models @ self.data.X.T) <= BAND * self.sigma).sum(1).max()
            cause = (
                "sigma is too small or beta too large: the best model found needs "
                f"sigma = {best.noise:.3g} for this beta"
            )
            if most > 3 * self.d:
                cause += f", or beta = {most / len(self.data.y):.2g} for this sigma"
        if failure is None:
            verdict = "the relaxation is feasible, but rounding it gave no model that fits"
        else:
            reason = "is infeasible" if isinstance(failure, Infeasible) else "could not be solved"
            verdict = f"the relaxation {reason}, so it seems that no model fits"
        within = "" if self.rho is None else f" with rho = {self.rho:g}"
        return Infeasible(
            f"{verdict} {self.size} samples to sigma = {self.sigma:g}{within}. {cause}"
        )
