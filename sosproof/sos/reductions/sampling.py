"""For constraints in one variable that have a `weight`: match values in place of coefficients."""

from dataclasses import replace

from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction
from sosproof.sos.samples import sample, through_zeros


class CommonRoots(ConstraintReduction):
    """Samples show no faces, so the one that the target's own roots force is found exactly."""

    keeps_moments, repeats = False, True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        if constraint.weight is None:
            return constraint
        return constraint.on(through_zeros(constraint.module, constraint.target.parts))


class Sampling(ConstraintReduction):
    keeps_moments, repeats = False, True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        if constraint.weight is None:
            return constraint
        if samples := sample(constraint.module, constraint.weight):
            return replace(constraint, samples=samples)
        return replace(constraint, weight=None, samples=None)  # so coefficients it is
