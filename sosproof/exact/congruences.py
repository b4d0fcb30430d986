"""Writes exact moments as evidence that the kernel can check quickly."""

from dataclasses import replace
from math import comb
from typing import TypeVar

import numpy as np
from flint import fmpq_mat
from scipy.linalg import solve_triangular

from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.data import floats
from sosproof.core.algebra.ideals import Quotient
from sosproof.core.kernel.moments import Congruence, MomentBlock, MomentFunctional
from sosproof.core.kernel.reading import budget_for
from sosproof.core.kernel.writing import sizes
from sosproof.errors import InvalidCertificate, TooLarge
from sosproof.exact.factoring import SINGULAR
from sosproof.exact.linear import null_space

# Up to these sizes, a file lists every moment and no factor, and so is of version 1.
PLAIN_MOMENTS, PLAIN_SIDE = 2_000, 40

Moments = TypeVar("Moments", bound=MomentFunctional)


def certified(evidence: Moments) -> Moments:
    """The same Ẽ, checked, and with a factor for each large block."""
    count, degree = len(evidence.variables), evidence.degree
    plain = comb(count + degree // 2, count) <= PLAIN_SIDE
    try:
        if not (plain and comb(count + degree, count) <= PLAIN_MOMENTS):
            return _checked(_factored(evidence, PLAIN_SIDE))
        every = Quotient().standard_monomials(evidence.variables, degree)
        moments = {m: x for m in every if (x := evidence.expect(Polynomial.monomial(m)))}
        return _checked(replace(evidence, moments=moments, reduced=False))
    except TooLarge:  # small blocks cost more than a short file may ask for, if there are many
        return _checked(_factored(evidence, 1))


def _checked(evidence: Moments) -> Moments:
    with budget_for(sizes(evidence)):
        evidence.check()
    return evidence


def _factored(evidence: Moments, side: int) -> Moments:
    large = (block for block in evidence.blocks() if len(block.rows) > side)
    factors = tuple(filter(None, (_congruence(evidence, block) for block in large)))
    quotient = evidence.quotient
    return replace(evidence, reduced=bool(quotient.rules or quotient.ideal), factors=factors)


def _congruence(evidence: MomentFunctional, block: MomentBlock) -> Congruence | None:
    """None if floating point cannot tell, which leaves the block to the kernel's slower test."""
    matrix = evidence.matrix(block)
    try:
        entries = floats(matrix)
    except OverflowError:
        return None
    units = np.sqrt(np.where(entries.diagonal() != 0, np.abs(entries.diagonal()), 1))
    balanced = entries / np.outer(units, units)
    least, side = np.linalg.eigvalsh(balanced)[0], len(entries)
    if least < -SINGULAR * side:
        raise InvalidCertificate(evidence.violation(block))
    rows = _null_vectors(matrix) if least < SINGULAR * side else {}
    kept = [i for i in range(side) if i not in rows]
    try:
        lower = np.linalg.cholesky(balanced[np.ix_(kept, kept)])
    except np.linalg.LinAlgError:
        return None
    # At this scale, the errors of rounding add up to less than the diagonal.
    scale = 4 * side**1.5 * units[kept].max(initial=0) / units[kept]
    inverse = np.zeros((len(kept), side))
    inverse[:, kept] = np.rint(solve_triangular(lower, np.diag(scale), lower=True))
    rows |= {i: list(map(int, row[: i + 1])) for i, row in zip(kept, inverse.tolist(), strict=True)}
    return Congruence(block, tuple(tuple(rows[i][: i + 1]) for i in range(side)))


def _null_vectors(matrix: fmpq_mat) -> dict[int, list[int]]:
    """By the places of their last nonzero entries, which all differ."""
    vectors = (list(map(int, row)) for row in null_space(matrix).tolist())
    return {max(j for j, x in enumerate(vector) if x): vector for vector in vectors}
