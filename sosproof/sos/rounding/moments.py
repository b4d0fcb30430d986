"""Exact pseudoexpectations, which show that no proof of a degree exists."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from flint import fmpq
from scipy import sparse

from sosproof.core.algebra import Monomial, Polynomial, Relation
from sosproof.core.kernel import ExactPseudoexpectation
from sosproof.errors import InvalidCertificate, TooLarge
from sosproof.exact.congruences import certified
from sosproof.sdp import BlockMap
from sosproof.sos.program import SOSConstraint, SOSProgram
from sosproof.sos.reductions import KEEPING_MOMENTS, reduce
from sosproof.sos.rounding.spectrahedra import rational_points
from sosproof.sos.scaling import IDENTITY

# The kernel checks whole moment matrices, so these do no more than split them.
COMPILING = [reduction for reduction in KEEPING_MOMENTS if not reduction.repeats]


def separating_moments(
    constraint: SOSConstraint, claim: Relation, solver: str | None = None
) -> ExactPseudoexpectation | None:
    """Checked moments that satisfy the facts, and make the target negative."""
    given, degree = tuple(constraint.relations), constraint.basis.degree
    blank = ExactPseudoexpectation(given, claim, degree, {}, reduced=True)
    with suppress(TooLarge, ZeroDivisionError):
        reduced = reduce(SOSProgram.of(constraint), COMPILING)
        assert reduced
        (compiled,) = reduced.program.constraints
        blocks, deficit = compiled.module.map, sparse.csr_array(-compiled.table.T)
        matrix = sparse.vstack([blocks.matrix, deficit], "csr")
        for y in rational_points(BlockMap((*blocks.sides, 1), matrix, blocks.orbits), solver):
            with suppress(InvalidCertificate):
                if y[0] > 0:
                    return certified(with_moments(blank, compiled, [fmpq(n, y[0]) for n in y]))
    return None


def with_moments(
    blank: ExactPseudoexpectation, compiled: SOSConstraint, values: Sequence[fmpq]
) -> ExactPseudoexpectation:
    """With all the moments in the user's variables, from those that the solver chose."""
    module, scaling = compiled.module, compiled.scaling
    known = module.exact_moments(values)
    moments: dict[Monomial, fmpq] = {}
    if scaling == IDENTITY:  # then only the monomials that the module met can count
        for m in module.table:
            first, sign = module.rewrite.representatives.get(m, (m, 1))
            moments[m] = known[first] * sign if sign else fmpq()
    else:
        for m in blank.quotient.standard_monomials(blank.variables, blank.degree):
            terms = module.rewrite(scaling.apply(Polynomial.monomial(m))).terms
            moments[m] = sum((c * known.get(n, 0) for n, c in terms.items()), fmpq())
    return replace(blank, moments={m: value for m, value in moments.items() if value})
