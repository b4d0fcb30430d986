"""Weighs the monomials, where coefficients vary too widely for a change of variables."""

from dataclasses import replace

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction


class BasisNorms(ConstraintReduction):
    """Multiplies each basis monomial by about its norm, and brings each coefficient to unit size.

    Under Bombieri's norms, the identity matrix stands for a sum of powers of ‖v‖².
    """

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        if (norm := constraint.basis.norm) is None:
            return constraint
        module = constraint.module
        twos = [[round(np.log2(norm(min(z.terms)))) for z in b.basis] for b in module.blocks]
        blocks = (
            replace(b, basis=tuple(z * fmpq(2) ** k for z, k in zip(b.basis, own, strict=True)))
            for b, own in zip(module.blocks, twos, strict=True)
        )
        rows = 2.0 ** np.concatenate(twos)[module.map.ends].sum(axis=0)
        matrix = sparse.diags_array(rows) @ module.matrix
        sizes = np.sqrt((matrix * matrix).sum(axis=0))
        columns = sparse.diags_array(1 / np.where(sizes > 0, sizes, 1))
        matrix, normal_form = (sparse.csr_array(m @ columns) for m in (matrix, module.normal_form))
        weighed = replace(module, blocks=tuple(blocks), matrix=matrix, normal_form=normal_form)
        return constraint.on(weighed)
