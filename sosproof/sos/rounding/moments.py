"""Exact pseudoexpectations, which show that no proof of a degree exists."""

from math import ceil, log10

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from sosproof.core.algebra import Monomial, Polynomial, Relation
from sosproof.core.kernel import Certificate, ExactPseudoexpectation
from sosproof.core.kernel.evidence import monomials_up_to
from sosproof.errors import InvalidCertificate, SolverError, TooLarge
from sosproof.exact.rationals import denominators
from sosproof.sdp import SDP, solve
from sosproof.sos.program import SOSConstraint, SOSProgram
from sosproof.sos.reductions import Reduced
from sosproof.sos.reductions.compilation import Compilation
from sosproof.sos.reductions.scaling import Scaling
from sosproof.tolerances import BEST_ACCURACY, NEGATIVE_MARGIN, THIN_MARGIN


def separating_moments(constraint: SOSConstraint, claim: Relation) -> ExactPseudoexpectation | None:
    """Rational moments that make the target negative, rounded from the most interior ones."""
    # The kernel checks whole moment matrices, so the basis must not shrink.
    reduced = Reduced(SOSProgram.of(constraint)).then(Scaling()).then(Compilation())
    (scaled,) = reduced.program.constraints
    blocks, (target,) = scaled.module.map, scaled.table.T
    # Maximise t, such that every block is at least t·I, Ẽ[q] <= −t, and the traces sum to 1.
    rows = [
        [blocks.matrix, -blocks.identity[:, None]],
        [-target[None], [[-1]]],
        [-(blocks.identity @ blocks.matrix)[None], None],
    ]
    matrix = sparse.block_array(rows, format="csr")
    last = [np.eye(1, size, size - 1)[0] for size in matrix.shape]
    try:
        y = solve(SDP((*blocks.sides, 1, 1), last[0], matrix, -last[1])).y
    except SolverError:
        return None
    if not (np.isfinite(y).all() and y[0] > BEST_ACCURACY / 10 and y[-1] > NEGATIVE_MARGIN / 10):
        return None
    for denominator in denominators(ceil(log10(y[0] / max(y[-1], 10 * BEST_ACCURACY))) + 4):
        values = np.rint(y[:-1] / y[0] * denominator)
        if blocks.least_eigenvalue(blocks.matrix @ values) > -THIN_MARGIN and target @ values < 0:
            moments = _extended(scaled, [fmpq(int(v), denominator) for v in values])
            given, degree = tuple(constraint.relations), constraint.basis.degree
            evidence = ExactPseudoexpectation(given, claim, degree, moments)
            try:
                Certificate(evidence).check()
            except (InvalidCertificate, TooLarge):
                continue
            return evidence
    return None


def _extended(constraint: SOSConstraint, values: list[fmpq]) -> dict[Monomial, fmpq]:
    """All moments in the user's variables, from those of the standard monomials."""
    module = constraint.module
    known = module.exact_moments(fmpq_mat(len(values), 1, values))

    def moment(m: Monomial) -> fmpq:
        terms = module.rewrite(constraint.scaling.apply(Polynomial.monomial(m))).terms
        return sum((c * known[n][0] for n, c in terms.items() if n in known), fmpq())

    every = monomials_up_to(sorted(constraint.basis.caps), module.degree)
    return {m: value for m in every if (value := moment(m))}
