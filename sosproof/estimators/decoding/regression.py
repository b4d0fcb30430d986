"""The search behind `ListDecodableRegression`. It runs in the worker."""

from collections.abc import Iterator
from itertools import chain
from math import comb, inf

import numpy as np
from scipy.special import chdtri

from sosproof import constraints as c
from sosproof import worker
from sosproof.algebra.array import vector
from sosproof.errors import Infeasible, SolverError, TooLarge
from sosproof.estimators.decoding import trimming
from sosproof.estimators.decoding.decoded import (
    MAX_STARTS,
    Decoded,
    Settings,
    Solved,
    longest_list,
    subsample,
)
from sosproof.estimators.decoding.mixtures import shared_out
from sosproof.estimators.decoding.programs import RobustRegressionSDP
from sosproof.estimators.decoding.trace import Trace
from sosproof.estimators.decoding.trimming import BAND, Fit
from sosproof.estimators.decoding.whitening import Whitened, clipped, likely_radius
from sosproof.sdp import Floats, Integers

MAX_FEATURES = 30
BUDGET = 300_000  # samples × (moments of l)²: a few seconds
FINEST = 2e-3  # the least σ/(ρ‖Xᵢ‖) that the solver is given
TIE_BREAK = 0.005
RUNG, MAX_RUNGS = 8, 5


def decode(
    X: Floats, y: Floats, settings: Settings, rho: float | None, intercept: bool
) -> Iterator[Decoded]:
    yield _Search(X, y, settings, rho, intercept).run()


class _Search:
    def __init__(
        self, X: Floats, y: Floats, settings: Settings, rho: float | None, intercept: bool
    ) -> None:
        self.settings, self.size, self.rho, self.features = settings, settings.size, rho, X.shape[1]
        self.data = data = Whitened.of(X, y, intercept)
        self.d = d = data.X.shape[1]
        if d > MAX_FEATURES:
            raise TooLarge(f"{d} features are past the limit of {MAX_FEATURES}")
        self.limit = settings.max_samples or max(1_200, int(20 * d / settings.beta))
        affordable = (D for D in (6, 4) if min(len(y), self.limit) * comb(d + D, d) ** 2 <= BUDGET)
        self.degree = settings.degree_in or next(affordable, 2)
        self.sigma = (
            self.unaided(self.size, inf)[0].deviation if settings.sigma is None else settings.sigma
        )
        self.sigma = max(self.sigma, 1e-9 * float(np.median(np.abs(data.y))), 1e-100)
        self.drift = self.sigma * (d**0.5 + 3) / self.size**0.5  # of least squares from the truth
        self.slope_change = data.change[: self.features]
        self.longest = (
            inf if rho is None else rho + self.drift * np.linalg.norm(self.slope_change, 2)
        )

    def run(self) -> Decoded:
        data, radius = self.data, self.first_radius()
        solved: list[Solved] = []
        radii: list[float] = []
        fits: list[Fit] = []
        failure: SolverError | None = None
        for rung in self.ladder(radius), [4 * radius] * (self.rho is None):
            for r in rung:
                try:
                    solved.append(self.solve(r))
                except SolverError as error:
                    failure = failure or error
                    continue
                radii.append(r)
                if self.settings.polish:
                    worker.tell("polishing")
                    fits += self.polished(self.starts(solved[-1]) * r, self.size, self.sigma)
            if solved and (not self.settings.polish or any(map(self.fits, fits))):
                break
        else:
            raise self.explained(fits, None if solved else failure)

        raw = np.vstack([s.raw.candidates * r for s, r in zip(solved, radii, strict=True)])
        if self.settings.polish:
            # A relaxation of low degree can overlook a model altogether.
            fits += self.unaided(self.size, self.sigma)
            good, beta = list(filter(self.fits, fits)), self.settings.beta
            models, inliers = shared_out(data.X, data.y, good, self.size, self.sigma, beta)
        else:
            models = raw[: longest_list(self.settings.beta)]
            inliers = np.abs(data.y - models @ data.X.T) <= BAND * self.sigma
        first, r = solved[0], radii[0]
        votes, weights = first.by_sample(len(data.y))
        names = [*map(str, vector("l", self.features)), "intercept"]
        model = dict(zip(names, data.origin + r * data.change @ first.program.x, strict=False))
        return Decoded(
            candidates=data.outward(models),
            inliers=inliers,
            raw=data.outward(raw),
            votes=data.outward(votes * r),
            weights=weights,
            pE=first.over(len(data.y), model),
            trace=Trace(step for s in solved for step in s.raw.trace),
            degree_in=self.degree,
            sigma=self.sigma,
            rho=self.rho or r * float(np.linalg.norm(self.slope_change, 2)),
        )

    def first_radius(self) -> float:
        likely = float(likely_radius(self.data.slopes, self.size, self.d) + self.drift)
        if self.rho is None:
            return likely
        values = np.linalg.svd(self.slope_change, compute_uv=False)
        given = float(self.longest / values[values > 1e-14 * values[0]].min(initial=inf))
        # ρ does not bound an intercept.
        return given if len(self.data.origin) == self.features else 2 * max(given, likely)

    def ladder(self, radius: float) -> Iterator[float]:
        """Smaller radii too, while M samples could lie on a model that is a dot at this one."""
        slopes = self.data.slopes
        for _ in range(MAX_RUNGS):
            yield radius
            near = slopes[slopes <= radius / RUNG]
            if len(near) < self.size or radius < RUNG * BAND * self.sigma:
                return
            radius = min(likely_radius(near, self.size, self.d) + self.drift, radius / 2)

    def solve(self, radius: float) -> Solved:
        """In the variables u / radius."""
        data, settings = self.data, self.settings
        sigma, norms = self.sigma / radius, np.linalg.norm(data.X, axis=1)
        reach = norms + 2 * BAND * sigma * self.slack(self.size)
        rows: Integers = np.flatnonzero(np.abs(data.y) / radius <= reach)
        if len(rows) < self.size:
            raise Infeasible("fewer than M samples are within reach")
        rows, size = subsample(rows, self.size, self.limit, settings.rng)
        worker.tell(f"solving for {len(rows):,} samples at degree {self.degree}")
        # Shrinking a sample shrinks its residual, so the truth stays feasible.
        longest = sigma / FINEST
        shrink = np.minimum(clipped(data.X[rows]), longest / np.maximum(norms[rows], longest))
        unit = max(sigma, (shrink * norms[rows]).mean() / self.d**0.5)
        shrink /= unit
        X, y = data.X[rows] * shrink[:, None], data.y[rows] * shrink / radius
        noise = sigma * self.slack(size) / unit
        program = RobustRegressionSDP(X, y, size / len(rows), noise, 1, degree_in=self.degree)
        program.tie_break = TIE_BREAK * (self.degree > 2)  # at degree 2 it only shrinks the votes
        slopes = self.slope_change * (radius / self.longest)
        if (values := np.linalg.svd(slopes, compute_uv=False))[0] > 1:
            implies_ball = len(values) == self.d and values[-1] > 0.999
            name = "scaling" if implies_ball else "slopes"
            program = program.replace(**{name: c.scaling(slopes @ program.l, 1)})
        return Solved.of(rows, program, settings)

    def starts(self, solved: Solved) -> Floats:
        """A weak relaxation's votes huddle near its mean, so draw from its Gaussian too."""
        drawn = solved.pE.sample(solved.program.x, MAX_STARTS // 4, self.settings.rng)
        return np.vstack([solved.starts(self.settings.rng), drawn])

    def slack(self, size: int) -> float:
        """By how much the deviation of a Gaussian sample exceeds σ, once in a thousand."""
        return self.settings.slack or float(chdtri(size, 1e-3) / size) ** 0.5

    def polished(self, starts: Floats, size: int, sigma: float) -> list[Fit]:
        return trimming.polished(self.data.X, self.data.y, starts, size, sigma, self.settings.rng)

    def unaided(self, size: int, sigma: float) -> list[Fit]:
        """What polishing finds with no SDP."""
        starts = trimming.elemental_starts(self.data.X, self.data.y, MAX_STARTS, self.settings.rng)
        return self.polished(starts, size, sigma)

    def length(self, fit: Fit) -> float:
        return float(np.linalg.norm(self.slope_change @ fit.model))

    def is_quiet(self, fit: Fit) -> bool:
        return fit.lenient <= self.sigma * self.slack(self.size)

    def fits(self, fit: Fit) -> bool:
        return self.is_quiet(fit) and self.length(fit) <= self.longest

    def explained(self, fits: list[Fit], failure: SolverError | None) -> SolverError:
        fits = sorted([*fits, *self.unaided(self.size, self.sigma)], key=lambda fit: fit.noise)
        quiet, best = list(filter(self.is_quiet, fits)), fits[0]
        if any(map(self.fits, quiet)):
            cause = "A local search finds one that nearly does: lower beta, or raise sigma or rho"
        elif quiet:
            cause = f"rho is too small: a model of norm {min(map(self.length, quiet)):.3g} fits"
        else:
            fewer = (
                self.unaided(self.size // k, self.sigma) for k in (2, 4) if self.size > k * self.d
            )
            models = np.array([fit.model for fit in chain(fits, *fewer)])
            most = (np.abs(self.data.y - models @ self.data.X.T) <= BAND * self.sigma).sum(1).max()
            cause = (
                "sigma is too small or beta too large: the best model found needs "
                f"sigma = {best.noise:.3g} for this beta"
            ) + f", or beta = {most / len(self.data.y):.2g} for this sigma" * int(most > 3 * self.d)
        if failure is None:
            verdict = "the relaxation is feasible, but rounding it gave no model that fits"
        else:
            reason = "is infeasible" if isinstance(failure, Infeasible) else "could not be solved"
            verdict = f"the relaxation {reason}, so it seems that no model fits"
        within = "" if self.rho is None else f" with rho = {self.rho:g}"
        return Infeasible(
            f"{verdict} {self.size} samples to sigma = {self.sigma:g}{within}. {cause}"
        )
