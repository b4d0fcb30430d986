"""Facial reduction (Borwein and Wolkowicz, 1981; for sums of squares, Permenter and Parrilo, 2018).

A tight claim's Gram matrices are singular. On the right face of the cone they have a margin again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sosproof.sos.faces import Face, face_from_minors
from sosproof.sos.module import QuadraticModule
from sosproof.sos.program import SOSConstraint, SOSProgram, SOSSolution
from sosproof.sos.reductions.base import ConstraintReduction, Reduction


class Minors(ConstraintReduction):
    """The face that the coefficients force by themselves."""

    keeps_moments, repeats, reopens = False, True, True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        module = constraint.module
        plain = constraint.weight is None and module.orbits is None
        face = plain and face_from_minors(module, constraint.table)
        return constraint.on(module.on_face(face)) if face else constraint


@dataclass(frozen=True)
class Restriction(Reduction[None]):
    """To modules that the search has chosen, one for each constraint."""

    modules: Sequence[QuadraticModule]
    keeps_moments = False

    @staticmethod
    def to_face(program: SOSProgram, face: Face) -> "Restriction":
        """The face numbers the blocks of all the constraints in a row."""
        modules, end = [], 0
        for constraint in program.constraints:
            start, end = end, end + len(constraint.module.blocks)
            own = {b - start: rows for b, rows in face.items() if start <= b < end}
            modules.append(constraint.module.on_face(own) if own else constraint.module)
        return Restriction(modules)

    def apply(self, program: SOSProgram) -> tuple[SOSProgram, None]:
        constraints = map(SOSConstraint.on, program.constraints, self.modules)
        return program.with_constraints(constraints), None

    def invert(self, solution: SOSSolution, record: None) -> SOSSolution:
        return solution
