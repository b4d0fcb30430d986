"""The search behind `ListDecodableMean`."""

import logging
from dataclasses import dataclass
from math import ceil, comb

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from sosproof._arrays import Floats, Integers
from sosproof.errors import Infeasible, SolverError, TooLarge
from sosproof.estimators.decoding import centring, scales
from sosproof.estimators.decoding.centring import components, noise_edge
from sosproof.estimators.decoding.decoded import (
    Decoded,
    Settings,
    Solved,
    distinct,
    kth_smallest,
    longest_list,
    most_of,
    subsample,
)
from sosproof.estimators.decoding.programs import RobustMeanSDP
from sosproof.estimators.decoding.scales import ScaledCluster, ScaleLevel
from sosproof.estimators.decoding.steps import Steps
from sosproof.estimators.decoding.trace import Trace

log = logging.getLogger(__name__)

MOST_MOMENTS = 36  # of mu; this limits the default number of components
MAX_SOLVED = 10_000  # all their distances are held at once
MAX_DEVIATION = 1.5  # a listed cluster's deviation, in units of σ


def decode(X: Floats, settings: Settings, n_components: int | None, steps: Steps) -> Decoded:
    """Split the samples into groups, solve and round a program for each, and polish."""
    search = _Search(X, settings, n_components)
    levels, groups = steps.call(search.split)
    outcomes = steps.starmap(search.attempt, [(group,) for group in groups])
    solved = [
        (group, outcome.contracted(settings, steps))
        for group, outcome in zip(groups, outcomes, strict=True)
        if isinstance(outcome, Solved)
    ]
    if not solved:
        infeasible = not outcomes or isinstance(outcomes[0], Infeasible)
        reason = "is infeasible" if infeasible else "could not be solved"
        raise steps.call(
            search.diagnosis, f"the relaxation {reason}, so it seems that there are no"
        )
    return steps.call(search.listed, levels, solved)


@dataclass(frozen=True, eq=False)
class _Group:
    """The samples of one program, whose mu stands for `origin + mu @ axes`."""

    level: ScaleLevel
    rows: Integers
    size: int
    projected: Floats
    sigma: float  # of the projected samples
    origin: Floats
    axes: Floats

    def lift(self, mu: Floats) -> Floats:
        return np.asarray(self.origin + mu @ self.axes)


@dataclass(frozen=True, eq=False)
class _Search:
    X: Floats
    settings: Settings
    n_components: int | None

    @property
    def degree(self) -> int:
        return self.settings.degree_in or 2

    def split(self) -> tuple[list[ScaleLevel], list[_Group]]:
        """The samples by their units, and then in groups that lie far apart, largest first."""
        X, settings, rng = self.X, self.settings, self.settings.generator()
        limit = settings.max_samples or max(500, ceil(50 / settings.beta))
        if min(limit, len(X)) > MAX_SOLVED:
            raise TooLarge(
                f"an SDP on {min(limit, len(X)):,} samples is past the limit of {MAX_SOLVED:,}; "
                "raise beta, or lower max_samples"
            )
        if settings.sigma is None:
            levels = scales.levels(X, settings.size, rng)
        else:
            units = np.full(X.shape[1], settings.sigma)
            levels = [ScaleLevel(np.arange(len(X)), settings.size, np.median(X, axis=0), units)]
        groups = []
        for level in levels:
            rows, size = subsample(level.rows, level.size, limit * len(level.rows) // len(X), rng)
            for members, few in _separated_groups(self.standardised(level, rows), size):
                groups.append(self.group(level, rows[members], few))
        return levels, sorted(groups, key=lambda group: -len(group.rows))

    def group(self, level: ScaleLevel, rows: Integers, size: int) -> _Group:
        X = self.standardised(level, rows)
        values, vectors = components(X)
        # In the other directions the whole group is about as tight as one cluster.
        wide = int((values > noise_edge(*X.shape)).sum())
        affordable = sum(comb(k + self.degree, k) <= MOST_MOMENTS for k in range(1, MOST_MOMENTS))
        k = self.n_components or max(1, min(wide, ceil(len(X) / size), affordable))
        origin, axes, unit = X.mean(axis=0), vectors[:k], max(1, values[0])
        # A component that is only noise is the inliers' widest of all d directions.
        slack = self.settings.slack or noise_edge(size, len(axes) if k <= wide else X.shape[1])
        return _Group(
            level,
            rows,
            size,
            projected=(X - origin) @ axes.T / unit,
            sigma=slack / unit,
            origin=level.centre + origin * level.units,
            axes=axes * unit * level.units,
        )

    def attempt(self, group: _Group) -> Solved | SolverError:
        count, components = group.projected.shape
        log.info(f"solving for {count:,} samples on {components} components")
        program = RobustMeanSDP(
            group.projected, group.size / count, group.sigma, degree_in=self.degree
        )
        try:
            return Solved.of(group.rows, program, self.settings)
        except SolverError as error:
            return error

    def listed(self, levels: list[ScaleLevel], groups: list[tuple[_Group, Solved]]) -> Decoded:
        count, (first, solved) = len(self.X), groups[0]
        found = self.polished(levels, groups) if self.settings.polish else self.heaviest(groups)
        votes, weights = solved.by_sample(count)
        votes = first.lift(votes)
        for group, other in groups[1:]:
            rows, (voted, more) = group.rows, other.by_sample(count)
            votes[rows], weights[rows] = group.lift(voted[rows]), more[rows]
        mu = first.origin + solved.program.x @ first.axes
        units = np.array([cluster.units for cluster in found])
        return Decoded(
            candidates=np.array([cluster.centre for cluster in found]),
            inliers=np.array([cluster.members for cluster in found]),
            scales=units,
            raw=np.vstack([group.lift(s.raw.candidates) for group, s in groups]),
            votes=votes,
            weights=weights,
            pE=solved.over(count, {f"mu[{k}]": entry for k, entry in enumerate(mu)}),
            trace=Trace(step for _, s in groups for step in s.raw.trace),
            degree_in=self.degree,
            sigma=float(units.max()),
        )

    def heaviest(self, groups: list[tuple[_Group, Solved]]) -> list[ScaledCluster]:
        """The raw list, each entry with its M nearest samples."""
        weighted = [
            (weight * len(group.rows), centre, group.level.units)
            for group, s in groups
            for weight, centre in zip(s.raw.weights, group.lift(s.raw.candidates), strict=True)
        ]
        weighted.sort(key=lambda entry: -entry[0])
        found, size = [], self.settings.size
        for _, centre, units in weighted[: longest_list(self.settings.beta)]:
            distances = scales.log_loss(self.X, centre, units)
            found.append(ScaledCluster(centre, units, distances <= kth_smallest(distances, size)))
        return found

    def polished(
        self, levels: list[ScaleLevel], groups: list[tuple[_Group, Solved]]
    ) -> list[ScaledCluster]:
        log.info("polishing")
        found: list[ScaledCluster] = []
        for level in levels:
            starts = [self.starts(group, s) for group, s in groups if group.level is level]
            tight = self.recentred(level, np.vstack(starts)) if starts else []
            # The relaxation may miss a cluster with heavy tails, which `scales.levels` did find.
            covered = np.any([cluster.members for cluster in tight], axis=0)
            missed = [
                c for c in level.clusters if 2 * (c.members & covered).sum() < c.members.sum()
            ]
            found += tight + missed
        if not found:
            raise self.diagnosis("the relaxation is feasible, but rounding it gave no")
        found = [found[k] for k in distinct([c.members for c in found], self.settings.beta)]
        if self.settings.sigma is None:
            least = most_of(self.settings.size)
            found = [part for whole in found for part in scales.by_mode(self.X, whole, least)]
            found += [part for whole in found for part in scales.by_value(self.X, whole, least)]
        return found[: longest_list(self.settings.beta)]

    def starts(self, group: _Group, solved: Solved) -> Floats:
        """Starting points in the full space, each the mean of the samples that vote near it."""
        distances = cdist(solved.starts(self.settings.generator()), solved.votes.candidates)
        few = ceil(group.size / 2)
        weights = np.zeros(distances.shape)
        nearest = np.argpartition(distances, few - 1)[:, :few]
        np.put_along_axis(weights, nearest, solved.votes.weights[nearest] + 1e-12, axis=1)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray(weights @ self.standardised(group.level, group.rows))

    def recentred(self, level: ScaleLevel, starts: Floats) -> list[ScaledCluster]:
        """The clusters near the starts that are as tight as the level's units."""
        X, found = self.standardised(level, level.rows), []
        for cluster in centring.polished(X, starts, level.size, self.settings.generator()):
            if cluster.deviation <= MAX_DEVIATION * (self.settings.slack or 1):
                members = np.zeros(len(self.X), dtype=bool)
                members[level.rows] = cluster.inliers
                centre = level.centre + cluster.centre * level.units
                found.append(ScaledCluster(centre, level.units, members))
        return found

    def standardised(self, level: ScaleLevel, rows: Integers) -> Floats:
        """These samples, in units where σ = 1."""
        return np.asarray((self.X[rows] - level.centre) / level.units)

    def diagnosis(self, verdict: str) -> Infeasible:
        """The error for a search that found no cluster, with its likely cause."""
        X, size, sigma = self.X, self.settings.size, self.settings.sigma
        if sigma is None:
            return Infeasible(f"{verdict} {size} samples that form a cluster; lower beta")
        rows = scales.tightest(X, size, self.settings.generator())
        return Infeasible(
            f"{verdict} {size} samples within sigma = {sigma:g} of their mean in every "
            "direction. sigma is too small or beta too large: the tightest cluster found needs "
            f"sigma = {scales.MARGIN * scales.largest_deviation(X[rows]):.3g} for this beta"
        )


def _separated_groups(X: Floats, size: int) -> list[tuple[Integers, int]]:
    """The groups far from each other that could hold the inliers, and their M.

    Far outliers would otherwise take up the principal components.
    """
    near = cdist(X, X) <= 2**0.5 * (X.shape[1] ** 0.5 + 2.5)
    crowded = 2 * near.sum(axis=1) >= size
    labels = connected_components(near[np.ix_(crowded, crowded)], directed=False)[1]
    groups = [np.flatnonzero(crowded)[labels == label] for label in np.unique(labels)]
    # With heavy tails, a few of the isolated samples are inliers.
    left = size - min((~crowded).sum(), size // 10)
    return [(group, min(left, len(group))) for group in groups if len(group) >= most_of(size)]
