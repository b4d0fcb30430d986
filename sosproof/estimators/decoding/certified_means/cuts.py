"""Bounds on the mean, and the linear programs in w that they give.

All is in floating point, in units where σ = 1. Each bound has a cut: a vector g with Σwᵢgᵢ ≥ 0 for
every admissible set w whose mean meets the bound.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import ceil, frexp, ldexp
from typing import Protocol

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import expit

from sosproof._arrays import Floats

BITS = 14  # of the numbers that a proof stores
MAX_MULTIPLIER = 1e3  # it keeps a linear program bounded when the cuts contradict each other
REMOTE = 1e6  # a row this far below a cut's largest entry would spoil the solver's accuracy


class Bound(Hashable, Protocol):
    def cut(self, Y: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Dual:
    """Shows that Σwᵢfᵢ ≤ value, since f + Σ multiplier·cut ≤ threshold + excess in each row."""

    multipliers: dict[Bound, float]
    threshold: float
    excess: Floats
    value: float


@dataclass(frozen=True, eq=False)
class HalfSpace:
    """μ·direction ≤ end. With no `dual` to show it, it is the assumption of a case."""

    direction: Floats
    end: float
    dual: Dual | None = None

    def cut(self, Y: Floats) -> Floats:
        return self.end - Y @ self.direction


@dataclass(frozen=True, eq=False)
class Slab:
    """Two half-spaces with opposite directions."""

    upper: HalfSpace
    lower: HalfSpace

    @property
    def width(self) -> float:
        return self.upper.end + self.lower.end

    def cut(self, Y: Floats) -> Floats:
        v = self.upper.direction
        return np.asarray(v @ v + self.upper.cut(Y) * self.lower.cut(Y))


class Polytope:
    """The weights 0 ≤ w ≤ 1 that add up to `size` and meet the cuts of some bounds."""

    def __init__(self, Y: Floats, size: int, bounds: Sequence[Bound]) -> None:
        self.size, self.bounds = size, bounds
        self.cuts = np.array([bound.cut(Y) for bound in bounds]).reshape(-1, len(Y))
        self.units = np.abs(self.cuts.max(axis=1)).clip(1)
        scaled = self.cuts / self.units[:, None]
        self.remote = (scaled < -REMOTE).any(axis=0)
        self.scaled = scaled.clip(-REMOTE)

    def maximum(self, f: Floats) -> Dual:
        """A bound on Σwᵢfᵢ. It holds whatever the solver returns."""
        multipliers = self._multipliers(f)
        # The solver did not see the remote rows as they are. A little of a cut rules each out.
        g = f + multipliers @ self.cuts
        rows = np.flatnonzero(self.remote & (g > (least := g[~self.remote].min(initial=0))))
        if len(rows):
            deepest = (self.cuts[:, rows] / self.units[:, None]).argmin(axis=0)
            extra = np.zeros(len(multipliers))
            np.maximum.at(extra, deepest, 2 * (least - g[rows]) / self.cuts[deepest, rows])
            multipliers += extra
        multipliers = np.array(list(map(short, multipliers)))
        # Each row gets a margin for the errors of floating point.
        g = f + multipliers @ self.cuts + 1e-13 * (np.abs(f) + multipliers @ np.abs(self.cuts))
        least = np.partition(g, -self.size)[-self.size]
        step = ldexp(1, frexp(max(1, g.max() - least, 1e-9 * abs(least)))[1] - BITS)
        threshold = (ceil(least / step) + 1) * step
        excess = np.ceil((g - threshold).clip(-step) / step + 1) * step
        used = {bound: x for bound, x in zip(self.bounds, multipliers.tolist(), strict=True) if x}
        return Dual(used, threshold, excess, excess.sum() + self.size * (threshold + step))

    def log_odds(self) -> Floats:
        """Of the weights with the most entropy, which use every row as far as the cuts allow."""
        rows = np.vstack([self.scaled, np.ones(len(self.remote))])[:, ~self.remote]
        totals = np.r_[np.zeros(len(self.scaled)), self.size]

        def dual(x: Floats) -> tuple[float, Floats]:
            odds = x @ rows
            return np.logaddexp(0, odds).sum() - x @ totals, rows @ expit(odds) - totals

        limits = [(0, MAX_MULTIPLIER)] * len(self.scaled) + [(None, None)]
        found = minimize(dual, 0 * totals, jac=True, bounds=limits, options={"maxiter": 200})
        odds = np.full(len(self.remote), -np.inf)
        odds[~self.remote] = found.x @ rows
        return odds

    def _multipliers(self, f: Floats) -> Floats:
        count, near = len(self.cuts), f[~self.remote] if not self.remote.all() else f
        if not count:
            return np.zeros(0)
        unit = np.ptp(near) or 1
        gains = np.where(self.remote, 0, f - near.min()) / unit
        found = linprog(
            np.r_[-gains, np.full(count, MAX_MULTIPLIER)],
            A_ub=-np.hstack([self.scaled, np.eye(count)]),
            b_ub=np.zeros(count),
            A_eq=[np.r_[np.ones(len(f)), np.zeros(count)]],
            b_eq=[self.size],
            bounds=np.c_[np.zeros(len(f) + count), np.r_[np.ones(len(f)), np.full(count, np.inf)]],
            method="highs-ds",
            options={"presolve": False},
        )
        if not found.success:
            return np.zeros(count)
        return np.asarray((-found.ineqlin.marginals).clip(0) * unit / self.units)


def short(x: float) -> float:
    """The next number up that has few bits."""
    fraction, exponent = frexp(x)
    return ldexp(ceil(ldexp(fraction, BITS)), exponent - BITS)


def on_grid(x: Floats) -> Floats:
    """Rounded to few binary places."""
    return np.ldexp(np.rint(np.ldexp(x, BITS)), -BITS)
