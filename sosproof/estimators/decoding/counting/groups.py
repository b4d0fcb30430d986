"""Anticoncentration of one group of samples: a model far from its centre fits few of them.

The group's rows Z are in isotropic position, and u is an affine function of the model that is 0
at the centre. With pᵢ = ⟨Zᵢ, u⟩², the mean s of the pᵢ is about ‖u‖². A sample that fits has a
small pᵢ, and one Gram matrix shows that few pᵢ can be much smaller than s.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_poly
from numpy.polynomial.polynomial import polyval
from scipy.linalg import null_space

from sosproof._arrays import Floats, Mask
from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.tensors import Tensor, summed
from sosproof.core.algebra.univariate import X as T
from sosproof.core.kernel import Assume, Identity, Instance, Multiple
from sosproof.estimators.decoding.counting import lemmas
from sosproof.estimators.decoding.counting.ellipsoids import Ellipsoid
from sosproof.estimators.decoding.counting.forms import least_multiple
from sosproof.estimators.decoding.counting.indicators import Indicator, by_kurtosis, christoffel
from sosproof.estimators.decoding.counting.lemmas import homogeneous
from sosproof.estimators.decoding.counting.numbers import BITS, above, shortened
from sosproof.estimators.decoding.counting.partition import Isotropic
from sosproof.estimators.decoding.counting.samples import Samples
from sosproof.exact.facts import Fact
from sosproof.exact.matrices import exactly
from sosproof.exact.terms import squares, times

log = logging.getLogger(__name__)

ROUNDING = fmpq(1, 10**4)  # a generous bound on what rounding adds to the mean of the pᵢ, over s
LEAST_PSI = 0.005  # Minkowski's inequality magnifies the errors of rounding by 1/ψ
PROBES = 50
i = Index("i", "N")


@dataclass(frozen=True, eq=False)
class Tail:
    """At most `count` samples of the group fit a model whose s is at least `radius`."""

    group: Group
    count: fmpq
    radius: fmpq
    indicator: Indicator

    @property
    def inside(self) -> Ellipsoid:
        return self.group.ellipsoid(self.radius)


class Group:
    """Some samples, in coordinates about a `centre` that fits them.

    With no centre, their labels count as one more feature. That costs a dimension, but it makes
    each pᵢ a multiple of the squared residual itself.
    """

    def __init__(
        self, samples: Samples, members: Mask, position: Isotropic, centre: Floats | None
    ) -> None:
        self.samples, self.members, self.centre = samples, members, centre
        self.size, self.dimension = int(members.sum()), len(position.change)
        self.indicators: list[Indicator] = []  # of a degree above 4
        proof, axis, d = samples.proof, f"d{self.dimension}", samples.X.shape[1]
        lengths, Z = np.zeros(len(members)), np.zeros((len(members), self.dimension))
        lengths[members], Z[members] = position.lengths, position.rows
        self.mask, self.Z = samples.mask(members), proof.rounded("Z", Z, "N", axis, bits=BITS)
        self.lengths = proof.table("length", exactly(shortened(lengths)), "N")
        V = exactly(inverse := np.linalg.inv(position.change).astype(float))
        origin = -V[:, d] if centre is None else -V @ exactly(centre)
        linear = proof.table("V", V[:, :d], axis, "d") @ samples.system.l
        self.at_model = linear + proof.table("origin", origin, axis)

        # The Gram matrices are in terms of a symbol u, and the model takes its place afterwards.
        self.u = Tensor.symbol(f"u{self.dimension}", (axis,))
        self.p, self.s = self._squares(self.u)
        self.distance = self._squares(self.at_model)[1]  # s, in terms of the model
        floats = proof.floats(self.Z)
        root = np.linalg.inv(np.linalg.cholesky(floats.T @ floats / self.size)).T
        self.axes = position.change @ root  # in which s is the squared norm
        # Samples crowd into a hyperplane most often across one feature, or across one sample.
        probes = (position.rows @ np.r_[inverse.T, position.rows[:PROBES]].T) ** 2
        means = probes.mean(axis=0)
        self._probes = probes[:, means > 0] / means[means > 0]

    @staticmethod
    def of(samples: Samples, members: Mask, centre: Floats | None = None) -> Group | None:
        """None if the samples are too few, or lie in a hyperplane."""
        rows = np.column_stack([samples.X, samples.y]) if centre is None else samples.X
        position = Isotropic.of(rows[members])
        return Group(samples, members, position, centre) if position else None

    @cached_property
    def labelled(self) -> Group | None:
        """The same samples, with no centre."""
        return Group.of(self.samples, self.members)

    @property
    def least_distance(self) -> float:
        """The least s of any model."""
        return float(1 / (self.axes[-1] @ self.axes[-1])) if self.centre is None else 0

    def ellipsoid(self, radius: fmpq) -> Ellipsoid:
        """The models with s <= radius."""
        if self.centre is not None:
            return Ellipsoid(self.centre, self.axes, float(radius))
        # The models are the slice on which the label has the coefficient −1.
        axes, normal, least = self.axes[:-1], self.axes[-1], self.least_distance
        along = axes @ null_space(normal[None])
        return Ellipsoid(-least * axes @ normal, along, float(radius) - least)

    def floor(self, degree: int) -> float:
        """About the least `count` at that degree, judging by a few directions."""
        root = np.array(christoffel(self.dimension, degree).coeffs(), dtype=float)
        noise = float(self.noise[0]) / self.least_distance if self.centre is None else 0
        return float((polyval(self._probes, root) ** 2).sum(axis=0).max() - 2 * root[1] * noise)

    def raise_degree(self, degree: int) -> None:
        root = christoffel(self.dimension, degree)
        if degree > 4 and (found := self._least_sum(root**2)):
            self.indicators.append(Indicator(fmpq(1), root, -2 * root[1], *found))

    def count(self, radius: float) -> tuple[fmpq, Indicator] | None:
        """How many samples may fit if s is at least this, which is large."""
        if not (sharpest := min(self._indicators(fmpq()), key=self._limit, default=None)):
            return None
        noise = float(sharpest.slope * self.noise[0]) / radius
        return self._limit(sharpest) + above(noise), sharpest

    def tail(self, count: fmpq) -> Tail | None:
        """With nearly the least radius for that count."""
        able = (each for each in self._indicators(count) if self._limit(each) < count)
        radii = {each: each.slope * self.noise[0] / (count - self._limit(each)) for each in able}
        if not (best := min(radii, key=radii.__getitem__, default=None)):
            return None
        return Tail(self, count, above(max(float(radii[best]), 1.01 * self.least_distance)), best)

    def at_most(self, tail: Tail, far: Fact) -> Fact:
        """That few samples fit, from the fact that s is at least the tail's radius."""
        count, radius, indicator = tail.count, tail.radius, tail.indicator
        proof, f, p, s = self.samples.proof, indicator.weight * indicator.root**2, self.p, self.s
        power = f.degree()
        F = Tensor.of(homogeneous(f, p[i], s), [i])
        positive = Fact.by_terms(s > 0, times(radius), times(1, Assume(s >= radius)))
        square = Fact.by_terms(p[i] >= 0, squares([(1, self.Z[i] @ self.u)]))
        root = homogeneous(indicator.root, p[i], s)
        facts = [
            Fact.by_terms(F[i] >= 0, squares([(indicator.weight, root)])),
            Fact.by_terms(s ** (power - 1) > 0, times(1, *[positive.step] * (power - 1))),
            lemmas.on_quadrant(f - 1 + indicator.slope * T, square, positive),
            indicator.bound or self._quartic_sum(f, indicator.tau),
        ]
        values = {"g": self.mask, "p": p, "F": F, "s": s, "S": s ** (power - 1), "R": radius}
        values |= {"c": indicator.slope, "tau": indicator.tau, "m": count}
        values |= {"K": self.noise[0], "eta": ROUNDING * self.size}
        fact = proof.apply(lemmas.anticoncentration(), values, *facts)
        (k,) = self.u.indices()
        (entry,) = self.u[k].variables
        discharges = self.noise[1].step, far.step
        return Fact(fact.relation, Instance(fact.step, {entry: self.at_model[k]}, discharges))

    @cached_property
    def noise(self) -> tuple[fmpq, Fact]:
        """K, and that the pᵢ of the samples that fit add up to little more."""
        samples, proof, width = self.samples, self.samples.proof, self.samples.statement.width
        lengths, own = proof.floats(self.lengths), 0.0
        band = float(width) ** 2 * lengths @ lengths
        if self.centre is not None:
            own = np.sum((lengths * (samples.y - samples.X @ self.centre)) ** 2)
        psi = above(max((own / band) ** 0.5, LEAST_PSI))
        bound = above(1.001 * float(1 + psi) * (band + own / float(psi)))
        # Up to rounding, these are the centre's scaled residuals, or 0.
        errors = self.Z @ self.at_model + self.lengths * samples.system.residuals
        values = {"g": self.mask, "e": errors, "a": self.lengths, "r": samples.system.residuals}
        values |= {"b": width, "psi": psi, "K": bound + ROUNDING * self.size * self.distance}
        lemma, condition = lemmas.minkowski()
        enough = proof.quadratic(condition.instance(proof.substitution(lemma, values)))
        return bound, proof.apply(lemma, values, enough)

    def _limit(self, indicator: Indicator) -> fmpq:
        """The count that it proves as s grows."""
        return indicator.tau + indicator.slope * ROUNDING * self.size

    def _squares(self, u: Tensor) -> tuple[Tensor, Polynomial]:
        p = (self.Z @ u) ** 2
        return p, (self.mask * p).sum() / self.size

    @cached_property
    def _kurtosis(self) -> tuple[fmpq, Fact] | None:
        return self._least_sum(T**2)

    def _indicators(self, count: fmpq) -> list[Indicator]:
        """Those that were solved for; and of degree 4, the sharpest and the best for that count."""
        if not self._kurtosis:
            return self.indicators
        return self.indicators + by_kurtosis(self.size, self._kurtosis[0] / self.size, count)

    def _quartic_sum(self, f: fmpq_poly, tau: fmpq) -> Fact:
        assert self._kurtosis
        size = self.samples.proof.computed(self.mask.sum() == self.size)
        terms = times(f[2], self._kurtosis[1].step), Multiple(-f[0] * self.s**2, size.step)
        return Fact.by_terms(self._sum(f) <= tau * self.s**2, *terms)

    def _sum(self, f: fmpq_poly) -> Polynomial:
        """s^k·Σ f(pᵢ/s), for the degree k of f."""
        return summed(self.mask[i] * homogeneous(f, self.p[i], self.s), [i])

    def _least_sum(self, f: fmpq_poly) -> tuple[fmpq, Fact] | None:
        """Nearly the least τ for which Σ f(pᵢ/s) <= τ has a Gram matrix."""
        log.info("bounding %d samples at degree %d", self.size, 2 * f.degree())
        proof, total, unit = self.samples.proof, self._sum(f), self.s ** f.degree()
        form, power = (proof.contraction.relation(q >= 0).polynomial for q in (total, unit))
        if not (found := least_multiple(form, self.size * power)):
            return None
        tau, terms = self.size * found[0], found[1]
        return tau, proof.ordinary(total <= tau * unit, lambda claim: Identity(claim, terms))
