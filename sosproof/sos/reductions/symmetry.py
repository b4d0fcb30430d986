"""Sign symmetries. No proof is lost, since any proof can be averaged over them.

See Gatermann and Parrilo, "Symmetry groups, semidefinite programs, and sums of squares" (2004).
"""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sosproof._arrays import Integers
from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Sign
from sosproof.core.algebra.division import square_rules
from sosproof.core.algebra.parities import Parities
from sosproof.exact.terms import ZERO
from sosproof.moments.lazy import Moments, Padded
from sosproof.sos.monomials import MonomialIndex
from sosproof.sos.program import SOSConstraint, SOSProgram
from sosproof.sos.reductions.base import ConstraintReduction, Substituting

# Each form asks when it is sized, and again when it is compiled.
_parities = lru_cache(maxsize=1)(Parities)


class SignSymmetry(ConstraintReduction):
    """Gives each class of monomials a block of its own. The other classes' moments vanish."""

    needs_description = True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        parities, basis = _parities(frozenset(constraint.monomials)), constraint.basis
        if parities.are_trivial and len(parities.bit) + len(parities.fixed) == len(basis.caps):
            return constraint
        classes = (parities((x,)) for x in basis.index.names[1:])
        keys = np.array([0, *map(_Hash(), classes)], dtype=np.int64)
        return replace(constraint, basis=basis.graded(_ByParity(keys)))

    def restore(self, moments: Moments, before: SOSConstraint, after: SOSConstraint) -> Moments:
        basis, rules = after.basis, square_rules(before.relations)
        parities = _parities(frozenset(before.monomials))
        return Padded(moments, parities, basis.support, rules, basis.degree)


class OddUnknowns(Substituting):
    """Clears each unknown that changes its sign under a symmetry of the whole program."""

    def values(self, program: SOSProgram) -> dict[str, Polynomial]:
        if program.cost.variables.issuperset(program.unknowns):
            return {}
        terms: dict[str, list[Monomial]] = defaultdict(
            list, {u: [()] for u in program.cost.variables}
        )
        even: list[Monomial] = []
        for constraint in program.constraints:
            even += constraint.target.known.terms
            even += (m for r in constraint.relations for p in r.entries for m in p.terms)
            for u, p in constraint.target.columns.items():
                terms[u] += p.terms
        # All the terms of one unknown must change their signs together.
        parities = Parities([*even, *(own[0] + m for own in terms.values() for m in own)])
        return {u: ZERO for u, own in terms.items() if own and parities(own[0])}


@dataclass(frozen=True, eq=False)
class _ByParity:
    keys: Integers  # of each variable's class

    def __call__(self, rows: Integers, _: MonomialIndex, relation: Hypothesis | None) -> Integers:
        if relation is not None and relation.sign is Sign.ZERO:
            return np.zeros(len(rows), dtype=int)
        return np.asarray(np.bitwise_xor.reduce(self.keys[rows], axis=1))


class _Hash:
    """A linear map from sets of bits to 62 bits. A collision would only merge two blocks."""

    def __init__(self) -> None:
        rng = random.Random(0)
        self.keys: dict[int, int] = defaultdict(lambda: rng.getrandbits(62))

    def __call__(self, bits: int) -> int:
        key = 0
        while top := bits.bit_length():
            key, bits = key ^ self.keys[top], bits ^ 1 << top - 1
        return key
