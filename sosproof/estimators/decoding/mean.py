"""The search behind `ListDecodableMean`. It runs in the worker."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from math import ceil, comb

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from sosproof import worker
from sosproof.algebra.array import vector
from sosproof.errors import Infeasible, SolverError, TooLarge
from sosproof.estimators.decoding import centring
from sosproof.estimators.decoding.centring import Cluster, components, noise_edge
from sosproof.estimators.decoding.decoded import (
    MAX_STARTS,
    Decoded,
    Settings,
    Solved,
    distinct,
    longest_list,
    most_of,
    subsample,
)
from sosproof.estimators.decoding.programs import RobustMeanSDP
from sosproof.estimators.decoding.trace import Trace
from sosproof.parallel import starmap
from sosproof.sdp import Floats, Integers

MOST_MOMENTS = 36  # of mu, when the number of components is ours to choose
MAX_SOLVED = 10_000  # all their distances are held at once
LOOSEST = 1.5  # a listed cluster's deviation, in units of σ


def decode(X: Floats, settings: Settings, n_components: int | None) -> Iterator[Decoded]:
    yield _Search(X, settings, n_components).run()


@dataclass(frozen=True, eq=False)
class _Group:
    """A solved program, whose mu stands for `origin + mu @ axes`."""

    solved: Solved
    origin: Floats
    axes: Floats

    def lift(self, mu: Floats) -> Floats:
        return np.asarray(self.origin + mu @ self.axes)


class _Search:
    def __init__(self, X: Floats, settings: Settings, n_components: int | None) -> None:
        self.settings, self.size, self.n_components = settings, settings.size, n_components
        self.degree = settings.degree_in or 2
        self.shift = np.median(X, axis=0)
        self.sigma = settings.sigma or _tightest(X, self.size, settings.rng)
        self.X = (X - self.shift) / self.sigma

    def run(self) -> Decoded:
        X, settings = self.X, self.settings
        limit = settings.max_samples or max(500, ceil(50 / settings.beta))
        if min(limit, len(X)) > MAX_SOLVED:
            raise TooLarge(
                f"an SDP on {min(limit, len(X)):,} samples is past the limit of {MAX_SOLVED:,}; "
                "raise beta, or lower max_samples"
            )
        apart = _groups(X, *subsample(np.arange(len(X)), self.size, limit, settings.rng))
        outcomes = starmap(self.attempt, list(apart))
        if not (groups := [group for group in outcomes if isinstance(group, _Group)]):
            failure = next(iter(outcomes), None)
            reason = (
                "is infeasible" if isinstance(failure, Infeasible | None) else "could not be solved"
            )
            raise self.explained(f"the relaxation {reason}, so it seems that there are no")

        raw = np.vstack([g.lift(g.solved.raw.candidates) for g in groups])
        heaviest = np.argsort(
            np.concatenate([-g.solved.raw.weights * len(g.solved.rows) for g in groups])
        )
        centres = raw[heaviest[: longest_list(settings.beta)]]
        distances = cdist(centres, X)
        inliers = distances <= np.partition(distances, self.size - 1)[:, self.size - 1 : self.size]
        if settings.polish:
            worker.tell("polishing")
            starts = np.vstack([self.starts(group) for group in groups])
            found = centring.polished(X, starts, self.size, settings.rng)
            if not (good := list(filter(self.is_tight, found))):
                raise self.explained("the relaxation is feasible, but rounding it gave no")
            good = [good[k] for k in distinct([c.inliers for c in good], settings.beta)]
            centres, inliers = (
                np.array([c.centre for c in good]),
                np.array([c.inliers for c in good]),
            )

        votes, weights = groups[0].solved.by_sample(len(X))
        votes = groups[0].lift(votes)
        for group in groups[1:]:
            rows, (cast, more) = group.solved.rows, group.solved.by_sample(len(X))
            votes[rows], weights[rows] = group.lift(cast[rows]), more[rows]
        first = groups[0]
        mu = self.outward(first.origin) + first.solved.program.x @ (first.axes * self.sigma)
        return Decoded(
            candidates=self.outward(centres),
            inliers=inliers,
            raw=self.outward(raw),
            votes=self.outward(votes),
            weights=weights,
            pE=first.solved.over(
                len(X), dict(zip(map(str, vector("mu", len(mu))), mu, strict=True))
            ),
            trace=Trace(step for group in groups for step in group.solved.raw.trace),
            degree_in=self.degree,
            sigma=self.sigma,
        )

    def attempt(self, rows: Integers, size: int) -> _Group | SolverError:
        try:
            return self.solve(rows, size)
        except SolverError as error:
            return error

    def solve(self, rows: Integers, size: int) -> _Group:
        X = self.X[rows]
        values, vectors = components(X)
        # In the other directions the whole group is about as tight as one cluster.
        wide = int((values > noise_edge(*X.shape)).sum())
        affordable = sum(comb(k + self.degree, k) <= MOST_MOMENTS for k in range(1, MOST_MOMENTS))
        k = self.n_components or max(1, min(wide, ceil(len(X) / size), affordable))
        origin, axes = X.mean(axis=0), vectors[:k]
        # A direction that was chosen for noise alone is the inliers' own widest.
        slack = noise_edge(size, len(axes) if k <= wide else X.shape[1])
        worker.tell(f"solving for {len(X):,} samples on {len(axes)} components")
        unit = max(1, values[0])
        program = RobustMeanSDP(
            (X - origin) @ axes.T / unit,
            size / len(X),
            (self.settings.slack or slack) / unit,
            degree_in=self.degree,
        )
        # A copy of the generator, so that the list does not depend on where each group is solved.
        settings = replace(self.settings, rng=deepcopy(self.settings.rng))
        return _Group(Solved.of(rows, program, settings), origin, axes * unit)

    def starts(self, group: _Group) -> Floats:
        """The projection lost the other coordinates. They come from the samples that vote alike."""
        solved = group.solved
        distances = cdist(solved.starts(self.settings.rng), solved.votes.candidates)
        few = ceil(solved.program.beta * len(solved.rows) / 2)
        weights = np.zeros(distances.shape)
        nearest = np.argpartition(distances, few - 1)[:, :few]
        np.put_along_axis(weights, nearest, solved.votes.weights[nearest] + 1e-12, axis=1)
        return np.asarray(weights @ self.X[solved.rows] / weights.sum(axis=1, keepdims=True))

    def is_tight(self, cluster: Cluster) -> bool:
        return cluster.deviation <= LOOSEST * (self.settings.slack or 1)

    def outward(self, points: Floats) -> Floats:
        return np.asarray(self.shift + self.sigma * points)

    def explained(self, verdict: str) -> Infeasible:
        needed = _tightest(self.X, self.size, self.settings.rng) * self.sigma
        return Infeasible(
            f"{verdict} {self.size} samples within sigma = {self.sigma:g} of their mean in every "
            "direction. sigma is too small or beta too large: the tightest cluster found needs "
            f"sigma = {needed:.3g} for this beta"
        )


def _groups(X: Floats, rows: Integers, size: int) -> list[tuple[Integers, int]]:
    """The groups far from each other that could hold the inliers, largest first, and their M.

    Far outliers would otherwise take up the principal components.
    """
    near = cdist(X[rows], X[rows]) <= 2**0.5 * (X.shape[1] ** 0.5 + 2.5)
    crowded = 2 * near.sum(axis=1) >= size
    labels = connected_components(near[np.ix_(crowded, crowded)], directed=False)[1]
    groups = [rows[crowded][labels == label] for label in np.unique(labels)]
    # With heavy tails, a few of the lonely samples are inliers.
    left = size - min((~crowded).sum(), size // 10)
    groups = [group for group in groups if len(group) >= most_of(size)]
    return [(group, min(left, len(group))) for group in sorted(groups, key=len, reverse=True)]


def _tightest(X: Floats, size: int, rng: np.random.Generator) -> float:
    """The σ of the tightest M samples around one sample. It takes no SDP."""
    rows = rng.permutation(len(X))[: max(centring.MAX_SEARCHED, 50 * len(X) // size)]
    some, few = X[rows], max(2, size * len(rows) // len(X))
    distances = cdist(some[:MAX_STARTS], some)
    nearest = np.argpartition(distances, few - 1)[:, :few]
    cluster = some[nearest[np.take_along_axis(distances, nearest, 1).sum(axis=1).argmin()]]
    values = components(cluster)[0]
    sigma = max(values[0] / noise_edge(*cluster.shape), np.sqrt((values**2).sum() / X.shape[1]))
    return float(max(1.2 * sigma, 1e-9 * np.median(np.abs(X)), 1e-100))
