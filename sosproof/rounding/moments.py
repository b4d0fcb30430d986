"""Exact pseudoexpectations, which show that no proof of a degree exists."""

from math import ceil, log10

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from sosproof.algebra import Monomial, Polynomial, Relation, variables_of
from sosproof.compiler import Program
from sosproof.errors import InvalidCertificate, SolverError, TooLarge
from sosproof.kernel import ExactPseudoexpectation
from sosproof.kernel.evidence import monomials_up_to
from sosproof.rounding.exact import Target
from sosproof.rounding.normal_form import functionals
from sosproof.sdp import SDP, solve


def separating_moments(
    program: Program, claim: Relation, q: Polynomial
) -> ExactPseudoexpectation | None:
    """Rational moments with Ẽ[q] < 0, rounded from the most interior ones. Nothing is pruned."""
    target = program.vector(Target.of(q, program.frame).polynomial)
    # Maximise t, such that every block is at least t·I, Ẽ[q] <= −t, and the traces sum to 1.
    trace = program.identity @ program.matrix
    matrix = sparse.block_array(
        [
            [program.matrix, -program.identity[:, None]],
            [-target[None], [[-1]]],
            [-trace[None], None],
        ],
        format="csr",
    )
    last = [np.eye(1, size, size - 1)[0] for size in matrix.shape]
    try:
        y = solve(SDP((*program.sides, 1, 1), last[0], matrix, -last[1])).y
    except SolverError:
        return None
    if not (np.isfinite(y).all() and y[0] > 1e-12 and y[-1] > -1e-7):
        return None
    digits = ceil(log10(y[0] / max(y[-1], 1e-10))) + 4
    for denominator in (1, 2, 12, 120, *(10**k for k in range(3, digits + 1))):
        values = np.rint(y[:-1] / y[0] * denominator)
        if program.least_eigenvalue(program.matrix @ values) > -1e-9 and target @ values < 0:
            moments = _extended(program, [fmpq(int(v), denominator) for v in values], claim)
            evidence = ExactPseudoexpectation(program.relations, claim, program.degree, moments)
            try:
                evidence.check()
            except (InvalidCertificate, TooLarge):
                continue
            return evidence
    return None


def _extended(program: Program, values: list[fmpq], claim: Relation) -> dict[Monomial, fmpq]:
    """All moments in the user's variables, from those of the standard monomials."""
    known = {
        m: value for m, (value,) in functionals(program, fmpq_mat(len(values), 1, values)).items()
    }

    def moment(m: Monomial) -> fmpq:
        framed = program.reduce(program.frame.inward(Polynomial.monomial(m)))
        return sum((c * known.get(n, 0) for n, c in framed.terms.items()), fmpq())

    names = sorted(variables_of([claim, *program.relations]))
    return {m: value for m in monomials_up_to(names, program.degree) if (value := moment(m))}
