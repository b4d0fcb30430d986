"""Finds the shape of the Schur complement, before any number is computed."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sosproof._arrays import Integers
from sosproof.sdp.interior.schur import incidence
from sosproof.sdp.ordering import band_order
from sosproof.sdp.problem import SDP

SMALL = 200  # up to this many variables, no structure is worth finding
LEAF = 1_500  # the most variables in a leaf
# The share of nonzeros below which a sparse factorisation wins grows with the side, within limits.
SPARSE, SPARSE_PER_SIDE = (0.05, 0.4), 2e-4


def lifted(sdp: SDP) -> SDP:
    """The same program, with new last variables for the distinct entries of its wide blocks.

    A block with few entries in very many variables, such as a sum over all samples, would fill
    the Schur complement. As equations, its entries only add a thin border.
    """
    sizes, count = sdp.packing.sizes, len(sdp.cost)
    widths = np.diff(incidence(sdp.matrix, sizes).indptr)
    wide = widths > max(SMALL, 3 * np.median(widths), 3 * widths[widths <= sizes].max(initial=0))
    rows = np.flatnonzero(np.repeat(wide, sizes) & (np.diff(sdp.matrix.indptr) > 0))
    if not len(rows):
        return sdp
    # Rows that are equal up to sign show it in their products with a random vector.
    marks = sdp.matrix[rows] @ np.random.default_rng(0).normal(size=count)
    _, first, form = np.unique(np.abs(marks), return_index=True, return_inverse=True)
    if 3 * len(first) > count:
        return sdp
    narrow = sparse.diags_array(np.repeat(~wide, sizes).astype(float)) @ sdp.matrix
    copies = sparse.csr_array(
        (np.sign(marks * marks[first][form]), (rows, form)), (sizes.sum(), len(first))
    )
    forms = sparse.hstack([sparse.csr_array((len(first), 1)), sdp.matrix[rows[first]]])
    return SDP(
        sdp.sides,
        sdp.constant,
        sparse.hstack([narrow, copies], format="csr"),
        np.append(sdp.cost, np.zeros(len(first))),
        sdp.offset,
        sparse.block_array(
            [[sdp.equality_matrix, None], [forms, -sparse.eye_array(len(first))]], format="csr"
        ),
    )


@dataclass(frozen=True, eq=False)
class Structure:
    """An order of the variables: the body, then the hubs, and then the rest of the dense core.

    Hubs are in many blocks. Without them the body falls into `leaves`, listed as (size, how
    many), or else it is one large sparse matrix. The rest of the core meets only the hubs.
    """

    order: Integers
    body: int
    hubs: int
    leaves: tuple[tuple[int, int], ...]
    border: int  # the number of equations
    work: float  # rough floating-point operations in one step

    @property
    def core(self) -> int:
        return len(self.order) - self.body

    @staticmethod
    def of(sdp: SDP) -> "Structure":
        count, border = len(sdp.cost), sdp.equality_matrix.shape[0]
        touched = incidence(sdp.matrix, sdp.packing.sizes)
        uses = np.bincount(touched.indices, minlength=count)
        hub = (uses > 4 * np.median(uses) + 4) | (uses == 0) | (count <= SMALL)
        rest = touched[:, np.flatnonzero(~hub)]
        graph = sparse.block_array([[None, rest.T], [rest, None]], format="csr")
        labels = connected_components(graph, directed=False)[1]
        label, of_block = np.split(labels, [rest.shape[1]])
        size = np.bincount(label, minlength=labels.max() + 1)
        filled = np.bincount(of_block, np.diff(rest.indptr) ** 2.0, len(size))
        thin = (size > 2 * SMALL) & (filled < np.clip(SPARSE_PER_SIDE * size, *SPARSE) * size**2.0)
        dense = ~thin & ((size > LEAF) | (2 * size > count))
        kind = np.full(count, 1)
        kind[~hub] = 2 * dense[label]
        keys = np.zeros((3, count), dtype=int)
        keys[1:, ~hub] = label, size[label]
        if thin.any():
            keys[0, ~hub] = np.argsort(band_order(graph))[: len(label)]
        sizes, numbers = np.unique(size[~dense & (size > 0)], return_counts=True)
        leaves = () if thin.any() else tuple(zip(sizes.tolist(), numbers.tolist(), strict=True))
        body, hubs = int((kind == 0).sum()), int(hub.sum())
        work = (
            50.0 * np.diff(touched.indptr) @ sdp.packing.sizes
            + sum(n * s**2 * (s + 2.0 * (hubs + border)) for s, n in leaves)
            + body * float(hubs + border) ** 2
            + float(count - body + border) ** 3 / 3
        )
        return Structure(np.lexsort([*keys, kind]), body, hubs, leaves, border, float(work))
