"""The settings, results and subroutines that the searches for means and for regression share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, inf, sqrt

import numpy as np

from sosproof._arrays import Floats, Integers, Mask
from sosproof.core.syntax import PolynomialLike
from sosproof.estimators.decoding import rounding
from sosproof.estimators.decoding.programs import DecodingSDP, RobustMeanSDP
from sosproof.estimators.decoding.steps import Steps
from sosproof.estimators.decoding.trace import Rounded, Trace
from sosproof.moments.expectation import Pseudoexpectation

ROUNDINGS = ("votes", "conditioning", "tree", "contraction")
MAX_STARTS = 400
MAX_SEARCHED = 3_000  # samples that a local search uses while it follows all its starts
ACCURACY = 1e-5  # of the solver; the votes need no more, and each digit costs a step or two


@dataclass(frozen=True, eq=False)
class Settings:
    beta: float
    size: int  # M
    sigma: float | None
    slack: float | None
    degree_in: int | None
    rounding: str
    polish: bool
    max_samples: int | None
    seed: int

    def generator(self) -> np.random.Generator:
        """A fresh one for each step, so that the list does not depend on where the steps run."""
        return np.random.default_rng(self.seed)


@dataclass(frozen=True, eq=False)
class Decoded:
    """In the data's own units. Votes, weights and Ẽ are those of the first solve."""

    candidates: Floats
    inliers: Mask
    scales: Floats
    raw: Floats
    votes: Floats
    weights: Floats
    pE: Pseudoexpectation
    trace: Trace
    degree_in: int
    sigma: float
    rho: float = inf
    intercept: bool = False


@dataclass(frozen=True, eq=False)
class Solved:
    """One program on the samples `rows`, and its rounding."""

    rows: Integers
    program: DecodingSDP
    pE: Pseudoexpectation
    votes: Rounded
    raw: Rounded

    @staticmethod
    def of(rows: Integers, program: DecodingSDP, settings: Settings) -> "Solved":
        program.accuracy = ACCURACY
        pE = program.solve()
        voted = rounding.votes(program, pE)
        return Solved(rows, program, pE, voted, _raw_list(program, pE, voted, settings))

    def contracted(self, settings: Settings, steps: Steps) -> "Solved":
        """Finish a rounding by contraction, whose many solves are steps of their own."""
        if settings.rounding != "contraction":
            return self
        if isinstance(self.program, RobustMeanSDP):
            raw = rounding.contract_mean(self.program, self.raw, steps, settings.generator())
        else:
            raw = rounding.contract_regression(self.program, self.raw, steps)
        return replace(self, raw=raw)

    def starts(self, rng: np.random.Generator) -> Floats:
        """The raw list, and the votes of the samples that may be selected."""
        likely = np.flatnonzero(self.votes.weights > self.votes.weights.mean() / 100)
        some = rng.permutation(likely)[:MAX_STARTS]
        return np.vstack([self.raw.candidates, self.votes.candidates[some]])

    def by_sample(self, count: int) -> tuple[Floats, Floats]:
        """Each sample's vote and Ẽ[w]. One that was left out has Ẽ[x] and 0."""
        voted, weights = np.tile(self.pE(self.program.x), (count, 1)), np.zeros(count)
        voted[self.rows], weights[self.rows] = self.votes.candidates, self.pE(self.program.w)
        return voted, weights.clip(0, 1)

    def over(self, count: int, model: dict[str, PolynomialLike]) -> Pseudoexpectation:
        """Ẽ over every sample's w, and over the model in the data's own units."""
        w: dict[str, PolynomialLike] = {f"w[{i}]": 0 for i in range(count)}
        w |= {f"w[{i}]": w_i for i, w_i in zip(self.rows, self.program.w, strict=True)}
        return self.pE.image(w | model)


def _raw_list(
    program: DecodingSDP, pE: Pseudoexpectation, voted: Rounded, settings: Settings
) -> Rounded:
    eta, radius = None, program.rho / 4
    if isinstance(program, RobustMeanSDP):
        if settings.rounding in ("votes", "contraction"):
            return rounding.mean_preprocessing(program, pE)
        # The paper's fractions of ρ suit a ball, and this program has none.
        eta, radius = (program.sigma / program.rho) ** 2, program.resolution
    if settings.rounding == "contraction":
        return rounding.listed_leaves(program, pE)
    if settings.rounding == "conditioning":
        voted = rounding.round_by_conditioning(program, pE, eta=eta, random_state=settings.seed)
    elif settings.rounding == "tree":
        voted = rounding.round_tree(program, pE, eta=eta)
    return rounding.extract_list(voted, radius, program.beta / 4)


def subsample(
    rows: Integers, size: int, limit: int, rng: np.random.Generator
) -> tuple[Integers, int]:
    """At most `limit` of the rows, and how many of their `size` inliers are likely to be left."""
    if len(rows) <= limit:
        return rows, size
    share = size / len(rows)
    deviation = sqrt(limit * share * (1 - share) * (1 - limit / len(rows)))
    kept = np.sort(rng.choice(rows, limit, replace=False))
    return kept, max(1, floor(limit * share - 2.5 * deviation))


def search_rows(count: int, size: int, rng: np.random.Generator, unknowns: int = 1) -> Integers:
    """A random subset of the rows, large enough to hold about fifty inliers for each unknown."""
    return rng.permutation(count)[: max(MAX_SEARCHED, 50 * unknowns * count // size)]


def kth_smallest(values: Floats, k: int) -> Floats:
    """The k-th smallest of each row, as a column."""
    return np.partition(values, k - 1)[..., k - 1 : k]


def distinct(members: Sequence[Mask], beta: float) -> list[int]:
    """The indices of at most 2/β candidates, given best first, that repeat no better one.

    Two are the same if their Jaccard index is above 0.6. If too many are left, those that add
    the most new samples stay.
    """
    masks = np.array(members)
    sizes, left, kept = masks.sum(axis=1), np.ones(len(masks), dtype=bool), []
    while left.any():
        kept.append(k := int(left.argmax()))
        shared = (masks & masks[k]).sum(axis=1)
        left &= shared <= 0.6 * (sizes + sizes[k] - shared)
        left[k] = False
    chosen, rest = kept[:1], kept[1:]
    while rest and len(chosen) < longest_list(beta):
        fresh = ~masks[chosen].any(axis=0)
        chosen.append(rest.pop(int((masks[rest] & fresh).sum(axis=1).argmax())))
    return sorted(chosen)


def longest_list(beta: float) -> int:
    return floor(2 / beta + 1e-9)


def most_of(size: int) -> int:
    """How many of M samples a candidate is judged on. It is fewer, as β is seldom known exactly."""
    return ceil(0.8 * size)
