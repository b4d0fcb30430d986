"""What a reduction is. The design is that of CVXPY (Agrawal, Verschueren, Diamond, Boyd, 2018)."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from sosproof.core.algebra import Polynomial
from sosproof.moments.lazy import Moments
from sosproof.sos.program import SOSConstraint, SOSProgram, SOSSolution

Record = TypeVar("Record")
Changes = list[tuple[SOSConstraint, SOSConstraint]]  # each constraint, before and after


class Reduction(ABC, Generic[Record]):
    """Rewrites a program as an easier one, and carries that one's solutions back."""

    keeps_moments = True  # the dual stays the same, so that it still gives pseudoexpectations
    repeats = False  # it is worth running again after the program has changed
    reopens = False  # what it changes is worth running the others again for

    @abstractmethod
    def apply(self, program: SOSProgram) -> tuple[SOSProgram, Record] | None:
        """The new program and what `invert` needs, or None if there is nothing to change.

        It may raise `NoSolution`.
        """

    @abstractmethod
    def invert(self, solution: SOSSolution, record: Record) -> SOSSolution:
        """A solution of the program that `apply` was given."""


class ConstraintReduction(Reduction[Changes]):
    """One that only narrows the terms of each constraint, so that a proof needs no change."""

    needs_description = False  # it has nothing to do once the basis lists its blocks

    @abstractmethod
    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        """The constraint itself if there is nothing to change."""

    def restore(self, moments: Moments, before: SOSConstraint, after: SOSConstraint) -> Moments:
        return moments

    def apply(self, program: SOSProgram) -> tuple[SOSProgram, Changes] | None:
        changes = [
            (c, c if self.needs_description and c.basis.blocks else self.reduce(c))
            for c in program.constraints
        ]
        if all(before is after for before, after in changes):
            return None
        return program.with_constraints(after for _, after in changes), changes

    def invert(self, solution: SOSSolution, record: Changes) -> SOSSolution:
        moments = (
            own if before is after else self.restore(own, before, after)
            for own, (before, after) in zip(solution.moments, record, strict=False)
        )
        return replace(solution, moments=tuple(moments))


class Substituting(Reduction[Mapping[str, Polynomial]]):
    """One that replaces unknowns by affine forms in the unknowns."""

    @abstractmethod
    def values(self, program: SOSProgram) -> Mapping[str, Polynomial]: ...

    def apply(self, program: SOSProgram) -> tuple[SOSProgram, Mapping[str, Polynomial]] | None:
        values = self.values(program)
        return (program.substitute(values), values) if values else None

    def invert(self, solution: SOSSolution, record: Mapping[str, Polynomial]) -> SOSSolution:
        if (values := solution.values) is None:
            return solution
        return replace(solution, values={**values, **{u: p.at(values) for u, p in record.items()}})


@dataclass(frozen=True)
class Substitution(Substituting):
    forms: Mapping[str, Polynomial]

    def values(self, program: SOSProgram) -> Mapping[str, Polynomial]:
        return self.forms
