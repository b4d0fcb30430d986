"""Where to split a case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, variable, variables_of
from sosproof.core.algebra.numbers import approximate, binary, near
from sosproof.search.branching.domains import Domains
from sosproof.search.branching.tree import Box, Branch
from sosproof.sos.scaling import AffineScaling

SETTLED = 1e-9  # a variance, relative to the square of the variable's first width
FRACTIONAL = 1e-4  # the same, relative to the gap between two values
LINEAR = 1e-3  # the weight of a discrete variable that is in no product

Split = tuple[Polynomial, fmpq]


@dataclass(frozen=True)
class Splitter:
    domains: Domains
    place: Mapping[str, int]
    widths: Floats  # at the root
    coupling: Floats  # how much the product of each two variables weighs in the problem

    @staticmethod
    def of(f: Polynomial, root: Branch, base: AffineScaling) -> Splitter:
        relations = [fact.relation for fact in root.facts]
        place = {x: k for k, x in enumerate(variables_of([f, *relations]))}
        sizes = {x: base.scale.get(x, fmpq(1)) for x in place}
        sizes |= {x: high - low for x, (low, high) in root.box.items() if low < high}
        coupling = np.diag([LINEAR * (x in root.domains) for x in place])
        for p in (f, *(p for g in relations if len(g.variables) > 1 for p in g.entries)):
            terms = {m: abs(c) for m, c in AffineScaling(sizes).apply(p).terms.items() if m}
            top = max(terms.values(), default=fmpq(1))
            for m, c in terms.items():
                for x, y in dict.fromkeys(combinations(m, 2)):
                    coupling[place[x], place[y]] += approximate(c / top)
        widths = np.array([approximate(sizes[x]) for x in place])
        return Splitter(root.domains, place, widths, coupling + coupling.T)

    def by_moments(self, box: Box, mean: Mapping[str, float], covariance: Floats) -> Split | None:
        """Where the moments are least like those of one point. Discrete variables go first."""
        names, own = list(mean), [self.place[x] for x in mean]
        widths, spread = self.widths[own], np.abs(covariance)
        is_discrete = np.array([x in self.domains for x in names])
        is_open = np.array([x in box for x in names]) & (spread.diagonal() > SETTLED * widths**2)
        for k in np.flatnonzero(is_discrete):
            x = names[k]
            low, high = map(approximate, self.domains.around(x, binary(mean[x])))
            spread[k, k] = max(spread[k, k] * (x in box), (mean[x] - low) * (high - mean[x]))
            is_open[k] = spread[k, k] > FRACTIONAL * (high - low) ** 2
        scores = (self.coupling[np.ix_(own, own)] * spread / np.outer(widths, widths)).sum(axis=1)
        for group in (is_open & is_discrete, is_open & (scores > 0)):
            if group.any():
                x = names[np.where(group, scores, -1).argmax()]
                return self._near(box, x, binary(mean[x]))
        return None

    def widest(self, box: Box) -> Split | None:
        """For a case with no moments to go by."""
        sides = [approximate(box[x][1] - box[x][0]) if x in box else 0 for x in self.place]
        shares = np.array(sides) / np.maximum(self.widths, 1e-300)
        scores = shares * (self.coupling @ np.where(shares, shares, 1))
        scores *= (shares**2 > SETTLED) | np.array([x in self.domains for x in self.place], bool)
        if not scores.any():
            return None
        x = list(self.place)[scores.argmax()]
        return self._near(box, x, sum(box[x], fmpq()) / 2)

    def _near(self, box: Box, x: str, value: fmpq) -> Split:
        """So that neither side is empty or thin."""
        if x in box:
            low, high = box[x]
            if x not in self.domains:
                share = np.clip(approximate((value - low) / (high - low)), 0.25, 0.75)
                return variable(x), low + (high - low) * near(float(share), 0.07)
            value = min(max(value, low), high - (high - low) / 2**60)
        return variable(x), self.domains.around(x, value)[0]
