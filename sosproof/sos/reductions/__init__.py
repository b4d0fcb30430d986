"""The chain of reductions that every program goes through on its way to a solver.

To add a reduction, write its class in a file of this package, and put it in `REDUCTIONS`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import Any

from sosproof.sos.basis import Size
from sosproof.sos.program import NoSolution, SOSConstraint, SOSProgram, SOSSolution
from sosproof.sos.reductions.base import Reduction
from sosproof.sos.reductions.basis_norms import BasisNorms
from sosproof.sos.reductions.compilation import Compilation
from sosproof.sos.reductions.facial import Minors
from sosproof.sos.reductions.homogeneity import Homogeneity
from sosproof.sos.reductions.monomial_equations import MonomialEquations
from sosproof.sos.reductions.newton import NewtonPolytope
from sosproof.sos.reductions.permutations import PermutationSymmetry
from sosproof.sos.reductions.pruning import Pruning
from sosproof.sos.reductions.rank import Elimination, FullRank
from sosproof.sos.reductions.sampling import CommonRoots, Sampling
from sosproof.sos.reductions.scaling import Scaling
from sosproof.sos.reductions.symmetry import OddUnknowns, SignSymmetry
from sosproof.sos.reductions.term_cliques import TermCliques
from sosproof.sos.reductions.term_sparsity import TermSparsity

Chain = Sequence[Reduction[Any]]

REDUCTIONS: Chain = (
    OddUnknowns(),
    Scaling(),
    # These shrink the basis. The limits on size apply to what they leave.
    TermCliques(),
    NewtonPolytope(),
    MonomialEquations(),
    Homogeneity(),
    SignSymmetry(),
    PermutationSymmetry(),
    Compilation(),
    # These work on the compiled module.
    TermSparsity(),
    BasisNorms(),
    # And these run again whenever the module moves to a face, or unknowns are replaced.
    CommonRoots(),
    Pruning(),
    Minors(),
    Elimination(),
    FullRank(),
    Sampling(),
)

KEEPING_MOMENTS: Chain = [r for r in REDUCTIONS if r.keeps_moments]


@dataclass(frozen=True, eq=False)
class Reduced:
    """A program, and the reductions that led to it, each with its record."""

    program: SOSProgram
    steps: tuple[tuple[Reduction[Any], Any], ...] = ()

    def then(self, reduction: Reduction[Any]) -> Reduced:
        if (applied := reduction.apply(self.program)) is None:
            return self
        return Reduced(applied[0], (*self.steps, (reduction, applied[1])))

    def through(self, chain: Chain) -> Reduced | None:
        """None if a reduction shows that there is no solution."""
        reduced = self
        try:
            for reduction in chain:
                before, reduced = reduced, reduced.then(reduction)
                if reduced is not before and reduction.reopens:
                    return reduced.simplified(chain)
        except NoSolution:
            return None
        return reduced

    def simplified(self, chain: Chain = REDUCTIONS) -> Reduced | None:
        return self.through(list(dropwhile(lambda reduction: not reduction.repeats, chain)))

    @property
    def keeps_moments(self) -> bool:
        """Whether the dual still ranges over just the pseudoexpectations of the first program."""
        return all(reduction.keeps_moments for reduction, _ in self.steps)

    def invert(self, solution: SOSSolution, scaled: bool = False) -> SOSSolution:
        """A solution of the first program. If `scaled`, it stays in the solver's variables."""
        for reduction, record in reversed(self.steps):
            if not (scaled and isinstance(reduction, Scaling)):
                solution = reduction.invert(solution, record)
        return solution


def reduce(program: SOSProgram, chain: Chain = REDUCTIONS) -> Reduced | None:
    return Reduced(program).through(chain)


def planned_size(constraint: SOSConstraint, chain: Chain = REDUCTIONS) -> Size:
    """The size once the basis has shrunk, which is known without compiling."""
    reduced = Reduced(SOSProgram((constraint,)))
    for reduction in takewhile(lambda r: not isinstance(r, Compilation), chain):
        if not isinstance(reduction, Scaling | OddUnknowns):
            reduced = reduced.then(reduction)
    (planned,) = reduced.program.constraints
    return planned.basis.size(planned.relations)
