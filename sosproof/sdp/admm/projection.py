"""Projects on the semidefinite cone, for a sequence of matrices that changes slowly.

Near an optimum, one sign of the eigenvalues is rare. Their vectors are then followed by Davidson's
method (1975), with the last full decomposition as its preconditioner, at a tenth of the cost.
"""

from contextlib import suppress
from functools import partial

import numpy as np
from scipy.linalg import eigh, get_blas_funcs, get_lapack_funcs

from sosproof._arrays import Floats
from sosproof.sdp.blocks import Packing, places, triangle

LARGE_SIDE = 48  # smaller blocks are decomposed in full, many at a time
SPARE, MOST_FOLLOWED = 4, 0.25  # further vectors, and the largest share of a block's side
DAVIDSON_STEPS, REFRESH = 3, 40
SINGLE_PRECISION = 5e-7  # its error, relative to the matrix
TINY = 1e-30


class Projection:
    def __init__(self, packing: Packing) -> None:
        spans = list(packing.spans())
        self.large = [(span, _Follower(side)) for side, span in spans if side >= LARGE_SIDE]
        sides, starts = np.array(packing.sides), packing.starts[:-1]
        self.batches = [
            starts[sides == side, None, None] + places(side)
            for side in np.unique(sides[(sides > 0) & (sides < LARGE_SIDE)])
        ]

    def __call__(self, packed: Floats, tolerance: float) -> Floats:
        """Within about the tolerance, in the Frobenius norm. Entries after the blocks become 0."""
        result = np.zeros(len(packed))
        for span, follower in self.large:
            result[span] = follower.project(packed[span], tolerance)
        for entries in self.batches:
            values, vectors = np.linalg.eigh(packed[entries])
            upper = triangle(entries.shape[1])
            result[entries[:, *upper]] = ((vectors * values.clip(0)[:, None]) @ vectors.mT)[
                :, *upper
            ]
        return result

    def rescale(self, factor: float) -> None:
        """The negative parts of the next matrices will be so many times as large."""
        for _, follower in self.large:
            follower.values[follower.values * follower.sign < 0] *= factor


class _Follower:
    """Follows the positive eigenvalues of `sign` times one block."""

    def __init__(self, side: int) -> None:
        self.side, self.sign, self.age = side, 1, REFRESH
        self.values, self.basis = np.zeros(0), np.zeros((side, 0))  # the last full decomposition
        self.vectors = np.zeros((side, 0))

    def project(self, packed: Floats, tolerance: float) -> Floats:
        """In single precision, which halves the time, for as long as that is within tolerance."""
        if SINGLE_PRECISION * np.linalg.norm(packed) < tolerance:
            packed = packed.astype(np.float32)
        unpack, pack = get_lapack_funcs(("tpttr", "trttp"), (packed,))
        lower = unpack(self.side, packed, "L")[0]  # whose columns are our packed rows
        self.age += 1
        found = None
        with suppress(np.linalg.LinAlgError):  # rounding errors may make the vectors dependent
            found = self.followed(lower, tolerance) if self.age < REFRESH else None
        values, vectors = found or self.decomposed(lower)
        root = vectors[:, values > 0] * np.sqrt(values[values > 0])
        if not root.size:
            return packed * (self.sign < 0)
        square = get_blas_funcs("syrk", (lower,))(1, root, c=lower, lower=True, overwrite_c=True)
        part: Floats = pack(square, "L")[0]
        return part if self.sign > 0 else packed + part

    def decomposed(self, lower: Floats) -> tuple[Floats, Floats]:
        values, vectors = eigh(lower, overwrite_a=True, check_finite=False, driver="evd")
        self.sign = 1 if 2 * (values > 0).sum() <= self.side else -1
        values, vectors = self.sign * values[:: -self.sign], vectors[:, :: -self.sign]
        count = _wanted(values)
        self.values, self.basis = values.astype(np.float32), vectors.astype(np.float32, order="C")
        self.vectors = vectors[:, :count].copy()
        self.age = 0 if count <= MOST_FOLLOWED * self.side else REFRESH
        return values[:count], self.vectors

    def followed(self, lower: Floats, tolerance: float) -> tuple[Floats, Floats] | None:
        """None if the matrix has moved too far."""
        times = partial(get_blas_funcs("symm", (lower,)), self.sign, lower, lower=True)
        images = times(space := self.vectors.astype(lower.dtype))
        for step in range(DAVIDSON_STEPS + 1):
            values, turn = eigh(space.T @ images, space.T @ space, check_finite=False)
            count = min(_wanted(values[::-1]), self.vectors.shape[1] + SPARE)
            values, turn = values[::-1][:count], np.ascontiguousarray(turn[:, ::-1][:, :count])
            if values[-1] >= 0 or count > MOST_FOLLOWED * self.side:
                return None
            space, images = space @ turn, images @ turn
            residuals = images - space * values
            sizes = np.linalg.norm(residuals, axis=0) + TINY
            # A vector's error matters by the share of its gap that its value is.
            shares = (values + sizes).clip(0) / (values.clip(0) - values[-1] + sizes)
            if step and np.linalg.norm(sizes * shares) <= tolerance:
                self.vectors = space
                return values, space
            if step < DAVIDSON_STEPS:
                if not (fresh := self.corrections(residuals / sizes, values, space)).size:
                    return None
                space, images = np.hstack([space, fresh]), np.hstack([images, times(fresh)])
        return None

    def corrections(self, residuals: Floats, values: Floats, space: Floats) -> Floats:
        """Orthonormal, and orthogonal to the space."""
        values = values.astype(np.float32)
        ceiling = 1.5 * values[-1] - 1e-6 * np.abs(values).max() - TINY
        gaps = values - np.minimum(self.values[:, None], ceiling)
        turned = self.basis.T @ residuals.astype(np.float32)
        fresh = (self.basis @ (turned * (gaps.min(axis=0) / gaps))).astype(space.dtype)
        fresh -= space @ (space.T @ fresh)
        sizes, turn = np.linalg.eigh(fresh.T @ fresh)
        kept = sizes > 1e-5 * sizes[-1] + TINY
        return np.asarray(fresh @ (turn[:, kept] / np.sqrt(sizes[kept])))


def _wanted(values: Floats) -> int:
    """How many of these falling eigenvalues to follow: the positive ones, and a few to spare."""
    return min(len(values), int(1.1 * (values > 0).sum()) + SPARE)
