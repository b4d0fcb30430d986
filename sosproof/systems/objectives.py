"""What a relaxation can minimise besides a polynomial."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof.algebra import Polynomial
from sosproof.compiler import Program
from sosproof.sdp import SDP
from sosproof.shown import Shown
from sosproof.syntax import polynomial

ZERO = Polynomial({})


@dataclass(frozen=True, eq=False)
class Frobenius(Shown):
    """Σ Ẽ[entry]² + Ẽ[linear]."""

    entries: tuple[Polynomial, ...]
    linear: Polynomial = ZERO

    def __add__(self, other: object) -> "Frobenius":
        return Frobenius(self.entries, self.linear + polynomial(other))


def frobenius(w: object) -> Frobenius:
    """The objective Σ Ẽ[wᵢ]². It is strictly convex, so its minimum mixes all the solutions."""
    return Frobenius(tuple(map(polynomial, np.asarray(w, dtype=object).flat)))


def forms(program: Program, entries: Sequence[Polynomial]) -> sparse.csr_array:
    """A row for each polynomial, which takes the program's moments to its pseudoexpectation."""
    rows: list[int] = []
    columns: list[int] = []
    values: list[float] = []
    for row, entry in enumerate(entries):
        p = program.reduce(program.frame.inward(entry))
        if not all(m in program.table for m in p.terms):
            program.vector(p)  # which names the monomial that is missing
        rows += [row] * len(p.terms)
        columns += map(program.table.__getitem__, p.terms)
        values += map(float, p.terms.values())
    shape = (len(entries), len(program.table))
    return sparse.csr_array((values, (rows, columns)), shape) @ program.normal_form


def with_squares(sdp: SDP, forms: sparse.csr_array) -> SDP:
    """Add Σ (formᵢ · [1, y])² to the cost, by last variables tᵢ with [[1, fᵢ], [fᵢ, tᵢ]] ⪰ 0."""
    n = forms.shape[0]
    corner, side, end = (
        sparse.kron(sparse.eye_array(n), unit[:, None], format="csr") for unit in np.eye(3)
    )
    constant = corner @ np.ones(n) + (side @ forms[:, [0]]).toarray().ravel()
    return SDP(
        sdp.sides + (2,) * n,
        np.concatenate([sdp.constant, constant]),
        sparse.block_array([[sdp.matrix, None], [side @ forms[:, 1:], end]], format="csr"),
        np.concatenate([sdp.cost, np.ones(n)]),
        sdp.offset,
        sparse.hstack([sdp.zeros, sparse.csr_array((sdp.zeros.shape[0], n))], format="csr"),
    )
