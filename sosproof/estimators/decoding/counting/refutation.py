"""Turns a cover by ellipsoids into a proof that a statement's hypotheses contradict each other."""

from collections.abc import Sequence

import numpy as np

from sosproof.core.algebra import CONTRADICTION, Polynomial, total
from sosproof.core.algebra.sums.tensors import Tensor, summed
from sosproof.core.kernel import Assume, Cases, Identity, Step
from sosproof.core.statements.list_decoding import IndexedStatement, Statement
from sosproof.estimators.decoding.counting import lemmas
from sosproof.estimators.decoding.counting.ellipsoids import Cantelli, Maximum
from sosproof.estimators.decoding.counting.groups import Tail
from sosproof.estimators.decoding.counting.samples import Samples
from sosproof.estimators.decoding.counting.shells import Cover, Shell
from sosproof.exact.facts import Fact
from sosproof.exact.matrices import exactly
from sosproof.exact.terms import over, scaled, squares, times


class CoverRefutation:
    """Each ellipsoid that is left must be beyond the ball, or within ε of a candidate."""

    def __init__(self, samples: Samples, statement: Statement) -> None:
        self.samples, self.proof = samples, samples.proof
        self.s, self.system = statement, IndexedStatement(statement)
        self.cardinality = Fact.assumed(self.system.cardinality)
        if statement.candidates:
            self.proof.table(self.system.candidates.name, np.array(statement.candidates), "L", "d")

    def of(self, cover: Cover) -> Step:
        counts = {case.far.group: _few(case.far) for case in cover.cases}
        if rest := cover.rest:
            far = self.proof.quadratic(rest.group.distance >= rest.radius)
            counts[rest.group] = rest.group.at_most(rest, far)
        others = 1 - sum((group.mask for group in counts), 0 * self.system.y)
        step = _contradiction(self.cardinality, self._all(others), *counts.values())
        for case in cover.cases:
            step = _split(case.far, self._near(case.far, case.shells), step)
        return step

    def _near(self, outer: Tail, shells: Sequence[Shell]) -> Step:
        """For the models inside that tail."""
        if not shells:
            return self._listed(outer)
        others, tail = self._others(outer, shells[0].others), shells[0].tail
        if tail is None:
            return _contradiction(self.cardinality, others, self._all(outer.group.mask))
        far = _contradiction(self.cardinality, others, _few(tail))
        return _split(tail, self._near(tail, shells[1:]), far)

    def _all(self, mask: Tensor) -> Fact:
        """That no more of these samples are selected than there are."""
        count, zero = self.proof.exact(mask.sum()), 0 * mask
        each, _ = self._cantelli(mask, zero, zero)
        return _sum(each, self.proof.computed(mask.sum() <= count))

    def _others(self, outer: Tail, bound: Cantelli) -> Fact:
        """That few samples of other groups fit the models inside that tail."""
        slopes, signs = np.zeros(self.s.samples), np.zeros(self.s.samples, dtype=int)
        others, width = ~outer.group.members, self.s.width
        slopes[others], signs[others] = bound.slopes, bound.signs
        phi = self.proof.table("slope", exactly(slopes), "N", scale=1 / width)
        edges = self.proof.table("edge", signs, "N", scale=width)
        each, quadratic = self._cantelli(1 - outer.group.mask, phi, edges)
        return _sum(each, self._within(outer, quadratic, bound.count))

    def _cantelli(self, mask: Tensor, phi: Tensor, edges: Tensor) -> tuple[Fact, Polynomial]:
        """The lemma's instance, and its bound."""
        values = {"g": mask, "phi": phi, "a": edges, "r": self.system.residuals, "b": self.s.width}
        fact = self.proof.apply(lemmas.cantelli(), values)
        return fact, fact.polynomial + (mask * self.system.w).sum()

    def _listed(self, outer: Tail) -> Step:
        """No model inside that tail is both in the ball and far from the list."""
        ellipsoid, system, l = outer.inside, self.system, self.system.l
        if norm := ellipsoid.beyond(self.s.rho):
            return _contradiction(Fact.assumed(system.ball), self._within(outer, -(l @ l), norm))
        place, distance = ellipsoid.nearest(np.array(self.s.candidates, dtype=float))
        chosen = self.proof.table("chosen", np.eye(len(self.s.candidates), dtype=int)[place], "L")
        (j,) = system.far.polynomial.free_indices
        room = summed(chosen[j] ** 2 * system.far.polynomial, [j])
        far = Fact.by_terms(room >= 0, over(squares([(1, chosen[j])], Assume(system.far)), [j]))
        within = self._within(outer, room + self.s.epsilon**2, distance)
        return _contradiction(far, within)

    def _within(self, outer: Tail, q: Polynomial, maximum: Maximum) -> Fact:
        """That a quadratic is at most its maximum, inside that tail."""
        room, claim = outer.radius - outer.group.distance, q <= maximum.value
        everywhere = self.proof.quadratic(claim.polynomial >= maximum.multiplier * room)
        inside = times(maximum.multiplier, Assume(room >= 0))
        return Fact.by_terms(claim, times(1, everywhere.step), inside)


def _few(tail: Tail) -> Fact:
    return tail.group.at_most(tail, Fact.assumed(tail.group.distance >= tail.radius))


def _split(tail: Tail, near: Step, far: Step) -> Step:
    return Cases(tail.group.distance - tail.radius, (("<=", near), (">=", far)))


def _sum(*facts: Fact) -> Fact:
    claim = total(fact.polynomial for fact in facts) >= 0
    return Fact.by_terms(claim, *(times(1, fact.step) for fact in facts))


def _contradiction(*facts: Fact) -> Step:
    """From facts that add up to a negative number."""
    weight = -1 / total(fact.polynomial for fact in facts).constant
    return Identity(CONTRADICTION, tuple(scaled(weight, f.step, f.relation.sign) for f in facts))
