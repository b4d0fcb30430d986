"""Bounds a form on the sphere, by one Gram matrix."""

from dataclasses import replace

import numpy as np
from flint import fmpq

from sosproof.core.algebra import Polynomial, variable
from sosproof.core.kernel import Term
from sosproof.core.statements.forms import multinomial
from sosproof.sos.basis import MonomialBasis
from sosproof.sos.conic import ConicForm
from sosproof.sos.optimization import round_interior
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram
from sosproof.sos.reductions import reduce
from sosproof.tolerances import ROUGH_ACCURACY

MARGIN = 5e-4  # the share of the bound that is given up, so that the Gram matrix can be rounded


def least_multiple(form: Polynomial, unit: Polynomial) -> tuple[fmpq, tuple[Term, ...]] | None:
    """Nearly the least t for which t·unit − form is a sum of squares, and that sum.

    `unit` must be nearly a multiple of a power of ‖u‖². In Bombieri's basis its Gram matrix is then
    nearly a multiple of I, so a larger t repairs any solution. That matters, since the program is
    degenerate, and the solver stalls long after the first digits are right.
    """
    basis = MonomialBasis.dense(unit.degree, unit.variables, ())
    basis = replace(basis, norm=lambda monomial: multinomial(monomial) ** 0.5)
    constraint = SOSConstraint(AffinePolynomial(-form, {"t": unit}), (), basis)
    if not (reduced := reduce(SOSProgram((constraint,), ("t",), variable("t"), "admm"))):
        return None
    conic = ConicForm(reduced)
    blocks, column, rough = conic.map, conic.columns[:, 0], conic.optimum(ROUGH_ACCURACY)
    if not np.isfinite(rough.value):
        return None
    rate = np.linalg.norm(column) / np.linalg.norm(blocks.adjoint @ blocks.identity)
    step = blocks.project(rate * blocks.identity, column)
    grams = blocks.project(rough.grams, conic.target(rough.point))
    loss = MARGIN * abs(rough.value)
    rise = loss + max(-blocks.least_eigenvalue(grams), 0) / blocks.least_eigenvalue(step)
    raised = replace(
        rough, value=rough.value + rise, point=rough.point + rise, grams=grams + rise * step
    )
    found = round_interior(conic, raised, loss)
    return (found.values["t"], found.terms[0] or ()) if found and found.values else None
