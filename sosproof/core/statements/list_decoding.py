"""What a certified list says. The prover and the checker both read it from here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq

from sosproof.core.algebra import Polynomial, Relation, total, variable
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.tensors import Tensor

KIND = "list-decoding"

Point = tuple[fmpq, ...]


@dataclass(frozen=True, eq=False)
class Statement:
    """Every ‖l‖ <= rho that fits `size` samples to within `width` is within `epsilon` of the list.

    It holds if the hypotheses below contradict each other.
    """

    samples: int
    dimension: int
    size: int
    width: fmpq
    rho: fmpq
    epsilon: fmpq
    candidates: tuple[Point, ...]

    @cached_property
    def w(self) -> list[Polynomial]:
        return [variable(f"w[{i}]") for i in range(self.samples)]

    @cached_property
    def l(self) -> list[Polynomial]:  # noqa: E743
        return [variable(f"l[{k}]") for k in range(self.dimension)]

    def boolean(self, i: int) -> Relation:
        return self.w[i] * self.w[i] == self.w[i]

    def cardinality(self) -> Relation:
        return total(self.w) == self.size

    def ball(self) -> Relation:
        return total(x * x for x in self.l) <= self.rho**2

    def far(self, candidate: Point) -> Relation:
        squares = ((x - c) ** 2 for x, c in zip(self.l, candidate, strict=True))
        return total(squares) >= self.epsilon**2

    def residual(self, row: Sequence[fmpq]) -> Polynomial:
        """Of a sample: its features, and then its label."""
        return row[-1] - total(x * a for x, a in zip(self.l, row[:-1], strict=True))

    def fit(self, i: int, row: Sequence[fmpq]) -> Relation:
        return self.w[i] * (self.width**2 - self.residual(row) ** 2) >= 0


class IndexedStatement:
    """The same hypotheses, for a proof that holds the samples and the list as constants."""

    X, y = Tensor.symbol("X", ("N", "d")), Tensor.symbol("y", ("N",))
    candidates = Tensor.symbol("C", ("L", "d"))
    w, l = Tensor.symbol("w", ("N",)), Tensor.symbol("l", ("d",))

    def __init__(self, s: Statement) -> None:
        w, l = self.w, self.l
        self.residuals, offset = self.y - self.X @ l, l - self.candidates[Index("j", "L")]
        self.boolean: Relation = w * w == w
        self.cardinality: Relation = w.sum() == s.size
        self.fit: Relation = w * (s.width**2 - self.residuals**2) >= 0
        self.ball: Relation = l @ l <= s.rho**2
        self.far: Relation = offset @ offset >= s.epsilon**2
