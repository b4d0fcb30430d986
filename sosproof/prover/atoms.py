"""Points from moments, by flat extension."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement

import numpy as np

from sosproof.algebra import Monomial
from sosproof.sdp import Floats

MAX_SIDE = 80
RANK_GAP = 1e3


def atoms(names: Sequence[str], moment: Callable[[Monomial], float], degree: int) -> Floats | None:
    """The points, as columns, of the distribution with these moments, if they are flat.

    They are flat if a moment matrix has the rank of the one before it. Multiplying by each
    variable is then a symmetric matrix on its range, and the points are the joint eigenvalues.
    """

    def hankel(basis: list[Monomial], shift: Monomial = ()) -> Floats:
        return np.array([[moment(tuple(sorted(a + b + shift))) for b in basis] for a in basis])

    basis: list[Monomial] = [()]
    values, vectors = np.ones(1), np.ones((1, 1))
    for order in range(1, degree // 2 + 1):
        wider = [*basis, *combinations_with_replacement(names, order)]
        if len(wider) > MAX_SIDE and order > 1:
            break
        spectrum = np.linalg.eigh(hankel(wider))
        rank = _rank(spectrum[0])
        if rank == _rank(values):
            whiten = vectors[:, -rank:] / np.sqrt(values[-rank:])
            shifts = np.array([whiten.T @ hankel(basis, (x,)) @ whiten for x in names])
            mixture = np.tensordot(np.random.default_rng(0).normal(size=len(names)), shifts, 1)
            joint = np.linalg.eigh(mixture)[1]
            return np.asarray(np.einsum("ik,xij,jk->xk", joint, shifts, joint))
        basis, (values, vectors) = wider, spectrum
    return None


def _rank(values: Floats) -> int:
    """The number of eigenvalues above the first wide gap that leads down to noise."""
    falling = np.maximum(values[::-1], 1e-16)
    gaps = (falling[:-1] > RANK_GAP * falling[1:]) & (falling[1:] < 1e-4 * falling[0])
    return int(gaps.argmax()) + 1 if gaps.any() else len(values)
