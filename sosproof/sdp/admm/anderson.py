"""Anderson's acceleration (1965) of a fixed-point iteration x ← x + g(x)."""

import numpy as np

from sosproof._arrays import Floats

MEMORY, RIDGE = 24, 1e-6
SETBACK = 2  # an extrapolation may make the residual so many times as large


class Anderson:
    """It keeps only differences, so single precision is enough, and halves the time."""

    def __init__(self, size: int) -> None:
        self.moves, self.changes = np.zeros((2, MEMORY, size), dtype=np.float32)
        self.gram = np.zeros((MEMORY, MEMORY))
        self.reset()

    def reset(self) -> None:
        self.count = 0
        self.last: tuple[Floats, Floats, float] | None = None

    def step(self, point: Floats, residual: Floats) -> Floats:
        plain, size, last = point + residual, float(np.linalg.norm(residual)), self.last
        if last and self.count and not size <= SETBACK * last[2]:
            self.reset()
            return last[0]
        self.last = plain, residual, size
        if last is None:
            return plain
        k, self.count = self.count % MEMORY, self.count + 1
        np.subtract(plain, last[0], out=self.moves[k], casting="same_kind")
        np.subtract(residual, last[1], out=self.changes[k], casting="same_kind")
        used = min(self.count, MEMORY)
        changes = self.changes[:used]
        self.gram[k, :used] = self.gram[:used, k] = changes @ changes[k]
        gram = self.gram[:used, :used]
        ridge = np.diag(RIDGE * gram.diagonal() + 1e-12 * size**2 + 1e-300)
        weights = np.linalg.solve(gram + ridge, changes @ residual.astype(np.float32))
        return np.asarray(plain - weights.astype(np.float32) @ self.moves[:used])
