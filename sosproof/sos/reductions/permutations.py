"""Permutation symmetries, with signs. No proof is lost, since any can be averaged over them.

See Gatermann and Parrilo, "Symmetry groups, semidefinite programs, and sums of squares" (2004).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from sosproof.core.algebra import Relation
from sosproof.core.algebra.ideals import Quotient
from sosproof.exact.permutations import Permutation
from sosproof.sos.automorphisms import automorphisms, coloured, least_orbits
from sosproof.sos.basis import MAX_SIDE
from sosproof.sos.group import Group, key_of, moved_facts
from sosproof.sos.monomials import MonomialIndex, count, stack
from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction

LEAST_SIDE = 70  # a smaller block is solved about as soon as its group would be found
LEAST_COPIES = 3  # of a basis monomial in its orbit, on average
# The small blocks are dense. Past this, for (orbits of moments)² / copies, a descent is quicker.
MAX_WORK = 1e5


class PermutationSymmetry(ConstraintReduction):
    """Finds the group. The module then has one moment for each orbit, the solver splits its
    blocks, and the rounding keeps the Gram matrices invariant.
    """

    needs_description = True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        basis, given = constraint.basis, constraint.basis.symmetry
        if given is False or basis.cliques or basis.limits or basis.norm or constraint.weight:
            return constraint
        if given is True and count(basis.degree // 2, basis.caps.values()) < LEAST_SIDE:
            return constraint
        relations = [r for r in constraint.relations if isinstance(r, Relation)]
        size = basis.size(constraint.relations)
        least = LEAST_SIDE if given is True else 1
        if len(relations) < len(constraint.facts) or not least <= max(size.sides) <= MAX_SIDE:
            return constraint
        goals, names = constraint.target.parts, basis.index.names[1:]
        if isinstance(given, bool):
            goal_keys = tuple((p - p.constant >= 0).normalized() for p in goals)
            generators = _detected(goal_keys, tuple(relations), tuple(names), basis.degree)
        else:
            generators = [g for g in given if basis.caps.keys() >= g.images.keys()]
        if not generators:
            return constraint
        facts = tuple(dict(zip(map(key_of, relations), constraint.facts, strict=True)).values())
        rules = Quotient([fact.relation for fact in facts]).rules
        generators = [
            g
            for g in generators
            if all(g(p).same(p) for p in goals)
            and all(rules.get(x) == rules.get(y) for x, y in g.images.items())
            and moved_facts(g, facts) is not None
        ]
        group = Group(tuple(generators), facts, basis.index)
        rows = stack([own for scope in basis.scopes() for own in basis.listed(scope, None)])
        copies = len(rows) / max(1, len(set(group.on_monomials(rows).first)))
        pays = copies >= LEAST_COPIES and (size.moments / copies) ** 2 <= MAX_WORK * copies
        if not (pays if given is True else generators):
            return constraint
        return replace(constraint, facts=facts, basis=replace(basis, group=group, copies=copies))


@lru_cache(maxsize=4)  # an attempt asks when it is sized, and again when it is compiled
def _detected(
    goals: Sequence[Relation], relations: Sequence[Relation], names: Sequence[str], degree: int
) -> list[Permutation]:
    relations = list(dict.fromkeys(map(key_of, relations)))
    polynomials = coloured([goal.polynomial for goal in goals], relations)
    bounds = least_orbits(polynomials, MonomialIndex(names, {}))
    if any((len(names) / orbits) ** (degree // 2) < LEAST_COPIES / 2 for orbits in bounds):
        return []
    return automorphisms(polynomials, relations, names)
