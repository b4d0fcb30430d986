"""Splits the blocks of a symmetric program, with one small block for each irreducible part.

The invariant matrices form an algebra, which is decomposed numerically from a few random members.
See Murota, Kanno, Kojima and Kojima, "A numerical algorithm for block-diagonal decomposition of
matrix *-algebras with application to semidefinite programming" (2010).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import orth, qr

from sosproof._arrays import Floats
from sosproof.sdp.blocks import pack, places, triangle
from sosproof.sdp.orbits import Orbits
from sosproof.sdp.problem import SDP, Solution

MEMBERS = 4  # three Hermitian matrices of side 2 do not generate the quaternions
SAMPLES = 6  # vectors that span an eigenspace of an irreducible part, whose dimension is at most 4
EQUAL, NEGLIGIBLE = 1e-11, 1e-7  # relative errors: of an eigenvalue, and of an eigenvector


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Each block of `sdp` is UᵀFU, for a block F of the whole program and orthonormal columns U."""

    sdp: SDP
    orbits: Orbits
    parts: list[tuple[slice, Floats]]  # the entries of that F, and U

    @staticmethod
    def of(whole: SDP) -> Decomposition | None:
        if whole.orbits is None:
            return None
        rest = Orbits.trivial(len(whole.constant) - len(whole.orbits.first))
        orbits = Orbits.joined([whole.orbits, rest])
        rng = np.random.default_rng(0)
        samples = orbits.spread @ rng.normal(size=(len(orbits.representatives), MEMBERS))
        pencil = sparse.hstack([sparse.csr_array(whole.constant[:, None]), whole.matrix], "csr")
        parts, rows = [], []
        for side, span in whole.packing.spans():
            if orbits.first[span.start] != span.start:  # it is a copy of an earlier block
                continue
            for basis in _irreducibles(*samples[span].T[:, places(side)]):
                basis, entries = _restricted(pencil[span], basis)
                if entries.size:
                    parts.append((span, basis))
                    rows.append(entries)
        if not rows:
            return None
        table, sides = np.vstack(rows), tuple(basis.shape[1] for _, basis in parts)
        matrix = sparse.csr_array(table[:, 1:])
        small = SDP(sides, table[:, 0], matrix, whole.cost, whole.offset, whole.equations)
        return Decomposition(small, orbits, parts)

    def back(self, solution: Solution) -> Solution:
        """Averaging spreads each small block of the dual over its copies."""
        orbits, dual = self.orbits, np.zeros(len(self.orbits.first))
        small = self.sdp.packing.unpack(solution.dual)
        for (span, basis), block in zip(self.parts, small, strict=True):
            dual[span] += pack([basis @ block @ basis.T])
        dual = orbits.spread @ orbits.means(dual)
        return Solution(solution.status, solution.y, dual, solution.error)


def _irreducibles(first: Floats, *others: Floats) -> Iterator[Floats]:
    """An invariant subspace of each kind, for the algebra of which these are random members.

    An eigenvector of the first generates one. It meets each other eigenspace of its own kind.
    """
    values, vectors = np.linalg.eigh(first)
    cuts = 1 + np.flatnonzero(np.diff(values) > EQUAL * np.abs(values).max())
    spaces = np.split(vectors, cuts, axis=1)
    while spaces:
        images = [spaces[0][:, 0]]
        for k in range(SAMPLES):
            images.append((image := others[k % len(others)] @ images[-1]) / np.linalg.norm(image))
        met = [
            np.linalg.svd(space.T @ np.transpose(images), full_matrices=False) for space in spaces
        ]
        pairs = list(zip(spaces, met, strict=True))
        yield np.hstack([space @ u[:, s > NEGLIGIBLE] for space, (u, s, _) in pairs])
        spaces = [space for space, (_, s, _) in pairs if s[0] <= NEGLIGIBLE]


def _restricted(pencil: sparse.csr_array, basis: Floats) -> tuple[Floats, Floats]:
    """The packed UᵀFU for each column F, after U has lost the directions where all F vanish.

    As F·U = U·(UᵀFU), a few rows of F are enough.
    """
    side, rank = basis.shape
    rows = qr(basis.T, mode="r", pivoting=True)[1][:rank]
    products = np.array([basis.T @ pencil[places(side)[row]] for row in rows])
    blocks = np.linalg.solve(basis[rows], products.reshape(rank, -1)).reshape(products.shape).T
    sizes = np.sqrt((pencil * pencil).sum(axis=0))[:, None, None]
    blocks[np.abs(blocks) <= EQUAL / 100 * sizes] = 0
    kept = orth(np.concatenate(blocks / np.where(sizes > 0, sizes, 1), axis=1), NEGLIGIBLE / 10)
    return basis @ kept, (kept.T @ blocks @ kept)[:, *triangle(kept.shape[1])].T
