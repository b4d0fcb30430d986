"""The samples of a statement: in floating point for the search, and as constants of its proof."""

import numpy as np

from sosproof._arrays import Mask
from sosproof.core.algebra.data import Rationals
from sosproof.core.algebra.sums.tensors import Tensor
from sosproof.core.statements.list_decoding import IndexedStatement, Statement
from sosproof.lemmas.data import DataProof


class Samples:
    """Each of the `rows` holds the features, and then the label."""

    def __init__(self, statement: Statement, rows: Rationals) -> None:
        self.statement, self.system = statement, IndexedStatement(statement)
        self.proof = DataProof()
        self.proof.table(self.system.X.name, rows[:, :-1], "N", "d")
        self.proof.table(self.system.y.name, rows[:, -1], "N")
        values = np.array(rows, dtype=float)
        self.X, self.y = values[:, :-1], values[:, -1]
        self._masks: dict[bytes, Tensor] = {}

    def mask(self, members: Mask) -> Tensor:
        """One constant for each set of samples, so that sums over it cancel as they are written."""
        if (key := members.tobytes()) not in self._masks:
            self._masks[key] = self.proof.table("group", members.astype(int), "N")
        return self._masks[key]
