"""The step from a description of the basis to matrices. It also eliminates the equations."""

from sosproof.sos.compiler import compile_module
from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


class Compilation(ConstraintReduction):
    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        return constraint.on(compile_module(constraint))
