"""Turns the cases of a search into the kernel's steps, with only the bounds that they use.

A bound enters by a split on its polynomial, of which one side is refuted. So the steps that use it
just assume it, and the degree does not grow with the length of the search.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, total
from sosproof.core.algebra.data import Rationals
from sosproof.core.algebra.numbers import binary
from sosproof.core.algebra.sums.tensors import Tensor
from sosproof.core.kernel import Assume, Cases, Identity, Instance, Step
from sosproof.core.statements.mean_list import candidate, mu, squared_distance, w
from sosproof.estimators.decoding.certified_means import lemmas
from sosproof.estimators.decoding.certified_means.cuts import BITS, Bound, Dual, HalfSpace, Slab
from sosproof.estimators.decoding.certified_means.listing import Listing
from sosproof.estimators.decoding.certified_means.overlap import Ball, Group
from sosproof.estimators.decoding.certified_means.search import Case
from sosproof.estimators.decoding.certified_means.units import Units
from sosproof.exact.facts import Fact
from sosproof.exact.matrices import exactly
from sosproof.exact.terms import contradiction, times
from sosproof.lemmas.data import DataProof


class Refutation:
    """Of an admissible set whose mean is outside every listed ball."""

    def __init__(self, table: Rationals, size: int, units: Units, listing: Listing) -> None:
        self.size, self.units, self.listing = size, units, listing
        self.variance = units.sigma**2
        self.proof = DataProof()
        self.proof.table("X", table, "N", "d")
        for j, point in enumerate(listing.candidates):
            self.proof.table(candidate(j).name, point, "d")
        self.used: set[Bound] = set()
        self.directions: dict[tuple[float, ...], tuple[Tensor, fmpq]] = {}
        self.cut, self.shared = cache(self._cut), cache(self._shared)

    def of(self, root: Case) -> Step:
        step = self.case(root)
        if not self.listing.entries:
            return step
        # The theorem names the whole list, even the entries that no case needs.
        far = (squared_distance(candidate(j)) > r**2 for j, r in enumerate(self.listing.radii))
        return Identity(CONTRADICTION, (times(1, step), *(times(0, Assume(h)) for h in far)))

    def case(self, case: Case) -> Step:
        step = self.ending(case)
        for bound in reversed(case.found):
            if bound not in self.used:
                continue
            if isinstance(bound, Ball):
                centre, square = self.trace(bound)
                room = square - squared_distance(centre)
                step = Cases(room, ((">=", step), ("<", self.outside(bound, centre, square))))
            else:
                step = self.split(bound, step, self.beyond(bound))
        return step

    def ending(self, case: Case) -> Step:
        if case.refutation:
            return self.infeasible(case.refutation)
        if case in self.listing.entries:
            j, ball = self.listing.entries[case]
            return self.outside(ball, candidate(j), self.listing.radii[j] ** 2)
        (side, first), (_, second) = case.parts.items()
        return self.split(side, self.case(first), self.case(second))

    def split(self, side: HalfSpace, within: Step, beyond: Step) -> Step:
        v, end = self.half_space(side)
        return Cases(end - mu @ v, ((">=", within), ("<=", beyond)))

    def beyond(self, bound: HalfSpace) -> Step:
        """Refutes the other side of a half-space. Its cut is the linear program's objective."""
        assert bound.dual
        multipliers = {HalfSpace(-bound.direction, -bound.end): 1.0, **bound.dual.multipliers}
        return self.infeasible(replace(bound.dual, multipliers=multipliers), -binary(bound.end))

    def infeasible(self, dual: Dual, shift: fmpq | int = 0) -> Step:
        bound = self.maximum(0 * w, dual, shift)
        negative = self.proof.computed(bound.polynomial < 0)
        return contradiction(times(1, bound.step), times(1, negative.step))

    def outside(self, ball: Ball, centre: Tensor, square: fmpq) -> Step:
        """Refutes ‖mu − centre‖² > square, by the overlap lemma in that direction."""
        group, (rows, middle, enough) = ball.group, self.shared(ball.group)
        least, p, q = binary(group.least), binary(0.5 / ball.gamma), binary(0.5 / ball.kappa)
        outer = binary(float(p * int(group.rows.sum()) / least))
        inner = binary(float(q * self.size / least))
        values = {"a": rows, "m": middle, "least": least, "inner": inner, "outer": outer}
        values |= {"p": p, "q": q, "M": self.size, "variance": self.variance}
        lemma, offset = lemmas.overlap(), (mu - centre) / self.variance
        overlap = self.proof.apply(lemma, values | {"v": offset}, enough)
        weight = binary(float(2 * inner * outer * least) * ball.slope) / self.variance
        room = weight * (square - squared_distance(centre))
        # The Gram matrix is in terms of the offset, whose entries are of one scale.
        rest = room - overlap.polynomial >= 0
        by_offset = self.proof.substitution(lemma, {"mu": centre + lemmas.v * self.variance})
        gram = self.proof.quadratic(rest.instance(by_offset))
        at_mean = Instance(gram.step, self.proof.substitution(lemma, {"v": offset}))
        far = Assume(squared_distance(centre) > square)
        return contradiction(times(1, overlap.step), times(1, at_mean), times(weight, far))

    def maximum(self, f: Tensor, dual: Dual, shift: fmpq | int = 0) -> Fact:
        """w·f is at most the value of the dual solution."""
        cuts = [(binary(x), *self.cut(bound)) for bound, x in dual.multipliers.items()]
        g = Tensor(("N",), lambda i: f[i] + total(x * cut[i] for x, cut, _ in cuts))
        excess = self.proof.rounded("excess", dual.excess, "N", bits=BITS + 1, up=True)
        level = binary(dual.threshold) + shift
        values = {"g": g, "h": excess, "level": level, "M": self.size}
        relaxed = self.proof.apply(lemmas.duality(), values)
        claim = w @ f <= excess.sum() + self.size * level
        terms = times(1, relaxed.step), *(times(x, step) for x, _, step in cuts)
        return Fact.by_terms(claim, *terms)

    def half_space(self, bound: HalfSpace) -> tuple[Tensor, fmpq]:
        """Its direction and its end, in the units of the data."""
        if (key := tuple(bound.direction.tolist())) not in self.directions:
            scale = 1 / self.units.sigma
            v = self.proof.rounded("direction", bound.direction, "d", bits=BITS + 1, scale=scale)
            start = self.units.origin @ exactly(bound.direction) * scale
            self.directions |= {key: (v, start), tuple(-x for x in key): (-v, -start)}
        v, start = self.directions[key]
        return v, start + binary(bound.end)

    def trace(self, ball: Ball) -> tuple[Tensor, fmpq]:
        """The centre and the squared radius of a ball that gives a cut. It is about its group."""
        return self.shared(ball.group)[1], binary(ball.radius) ** 2 * self.variance

    def _cut(self, bound: Bound) -> tuple[Tensor, Step]:
        """The cut g, and a proof of w·g ≥ 0 that assumes the bound."""
        given = {"M": self.size, "variance": self.variance}
        self.used |= {bound.upper, bound.lower} if isinstance(bound, Slab) else {bound}
        if isinstance(bound, HalfSpace):
            v, high = self.half_space(bound)
            fact = self.proof.apply(lemmas.half_space(), {"v": v, "high": high})
            return lemmas.half_space_cut(v, high), fact.step
        if isinstance(bound, Slab):
            (v, high), low = self.half_space(bound.upper), -self.half_space(bound.lower)[1]
            fact = self.proof.apply(lemmas.slab(), given | {"v": v, "low": low, "high": high})
            return lemmas.slab_cut(v, low, high, self.variance), fact.step
        assert isinstance(bound, Ball)
        m, high = self.trace(bound)
        fact = self.proof.apply(lemmas.ball(), given | {"m": m, "high": high})
        cut = lemmas.ball_cut(m, high, self.variance) / self.variance
        return cut, Identity(w @ cut >= 0, (times(1 / self.variance, fact.step),))

    def _shared(self, group: Group) -> tuple[Tensor, Tensor, Fact]:
        """Its rows, its centre, and the fact that an admissible set has enough of those rows."""
        rows = self.proof.table("group", group.rows.astype(int), "N")
        centre = self.proof.table("centre", self.units.exact(group.centre), "d")
        bound, claim = self.maximum(-rows, group.dual), w @ rows >= binary(group.least)
        spare = self.proof.computed(claim.polynomial - bound.polynomial >= 0).step
        return rows, centre, Fact.by_terms(claim, times(1, bound.step), times(1, spare))
