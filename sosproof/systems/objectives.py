"""What a relaxation can minimise besides a polynomial."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof.algebra import Polynomial
from sosproof.sdp import SDP
from sosproof.syntax import polynomial


@dataclass(frozen=True, eq=False)
class Frobenius:
    entries: tuple[Polynomial, ...]


def frobenius(w: object) -> Frobenius:
    """The objective Σ Ẽ[wᵢ]². It is strictly convex, so its minimum mixes all the solutions."""
    return Frobenius(tuple(map(polynomial, np.asarray(w, dtype=object).flat)))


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
    )
