"""Exact solutions of sparse square systems."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Generic, TypeVar

from flint import fmpq, fmpq_mat

Row = TypeVar("Row", bound=Hashable)


class SquareSystem(Generic[Row]):
    """Columns restricted to as many rows. Most are triangular; flint takes the core that is not."""

    def __init__(self, columns: Sequence[Mapping[Row, fmpq]], rows: Sequence[Row]) -> None:
        self.columns = columns
        users: dict[Row, list[int]] = {row: [] for row in rows}
        height = [0] * len(columns)
        for j, column in enumerate(columns):
            for row in column:
                if row in users:
                    users[row].append(j)
                    height[j] += 1
        # A column with one row left is solved last, from that row.
        self.last: list[tuple[int, Row]] = []
        ready = [j for j, count in enumerate(height) if count == 1]
        while ready:
            if height[j := ready.pop()] == 1:
                row = next(row for row in columns[j] if row in users)
                self.last.append((j, row))
                for other in users.pop(row):
                    height[other] -= 1
                    if height[other] == 1:
                        ready.append(other)
        self.core_rows = list(users)
        self.core_columns = [j for j, count in enumerate(height) if count]
        self.core = fmpq_mat(len(users), len(self.core_columns))
        place = {j: k for k, j in enumerate(self.core_columns)}
        for i, (row, js) in enumerate(users.items()):
            for j in js:
                self.core[i, place[j]] = columns[j][row]

    def solve(self, right: Mapping[Row, fmpq]) -> dict[int, fmpq] | None:
        """The nonzero weights that give `right`, in every row and not only the chosen ones."""
        residual = defaultdict(fmpq, right)
        weights = {}

        def assign(j: int, weight: fmpq) -> None:
            if weight:
                weights[j] = weight
                for row, value in self.columns[j].items():
                    residual[row] -= weight * value

        if self.core_rows:
            wanted = fmpq_mat([[residual[row]] for row in self.core_rows])
            try:
                core = self.core.solve(wanted).entries()
            except (ZeroDivisionError, ValueError):  # floating point misjudged the rank
                return None
            for j, weight in zip(self.core_columns, core, strict=True):
                assign(j, weight)
        for j, row in reversed(self.last):
            assign(j, residual[row] / self.columns[j][row])
        return None if any(residual.values()) else weights
