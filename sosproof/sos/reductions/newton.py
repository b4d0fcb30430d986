"""With no hypotheses, squares lie in half the Newton polytope (Reznick, 1978)."""

from dataclasses import replace

from sosproof.core.algebra import Sign
from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


class NewtonPolytope(ConstraintReduction):
    """Keeps a box around it, which needs no listing. `Pruning` takes the corners off."""

    keeps_moments, needs_description = False, True

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        basis, p = constraint.basis, constraint.target.support
        if constraint.facts or not p:
            return constraint
        caps = dict.fromkeys(basis.caps, 0)
        for m in p.terms:
            for x in m if len(m) > 1 else ():
                if len(m) > 2 * caps[x] + 1:
                    caps[x] = max(caps[x], m.count(x) // 2)
        least = 0 if constraint.sign is Sign.POSITIVE else (min(map(len, p.terms)) + 1) // 2
        degree = min(basis.degree, p.degree)
        if not least and degree == basis.degree and min(caps.values(), default=0) >= degree // 2:
            return constraint
        return replace(constraint, basis=replace(basis, degree=degree, caps=caps, least=least))
