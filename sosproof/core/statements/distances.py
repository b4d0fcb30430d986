"""What it means that a centre is near the mean `mu`, and what must be assumed for that."""

from dataclasses import dataclass
from functools import cached_property

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, total
from sosproof.core.algebra.data import Rationals
from sosproof.core.algebra.polynomial import indexed, variable
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.tensors import Tensor, identity, outer, size_power, sum_over
from sosproof.core.statements.centres import Counting, linear

X = Tensor.symbol("X", ("N", "d"))
w, p = (Tensor.symbol(name, ("N",)) for name in ("w", "p"))
mu, nu, v = (Tensor.symbol(name, ("d",)) for name in ("mu", "nu", "v"))


def near_good_rows(bad: fmpq, scale: fmpq, distance: fmpq) -> tuple[list[Hypothesis], Relation]:
    """If w marks all but `bad` rows, with mean mu and covariance at most scale², nu is near mu."""
    i = Index("i", "N")
    room = sum_over(w[i] * (scale**2 * identity("d") - outer(X[i] - mu, X[i] - mu)), [i])
    given = [w * w == w, w.sum() >= size_power({"N": 1}) - bad, X.T @ w == w.sum() * mu, room >> 0]
    return given, (mu - nu) @ (mu - nu) <= distance**2


@dataclass(frozen=True, eq=False)
class Beyond:
    """mu lies rho from the centre along the unit vector v, and b marks more than `bound` buckets.

    Each of those lies at most r₀ beyond mu, in the direction −v. Then mu is near the centre.
    """

    counting: Counting
    means: Rationals
    centre: Rationals
    bound: fmpq
    assumed_radius: fmpq
    distance: fmpq

    rho = variable("rho")

    @property
    def marked(self) -> fmpq:
        return fmpq(self.bound.floor() + 1)

    @property
    def enough(self) -> Relation:
        return total(self.counting.b) >= self.marked

    @cached_property
    def offset(self) -> list[Polynomial]:
        return [x - c for x, c in zip(indexed("mu", len(self.centre)), self.centre, strict=True)]

    @cached_property
    def direction(self) -> list[Relation]:
        return [x == self.rho * u for x, u in zip(self.offset, self.counting.v, strict=True)]

    @cached_property
    def near(self) -> list[Relation]:
        b, u = self.counting.b, self.counting.v
        edge = (
            total(x * y for x, y in zip(indexed("mu", len(u)), u, strict=True))
            - self.assumed_radius
        )
        return [x * (linear(mean, u) - edge) >= 0 for x, mean in zip(b, self.means, strict=True)]

    @property
    def hypotheses(self) -> list[Relation]:
        unit = [self.counting.sphere, self.rho >= 0, *self.direction]
        return [*unit, *self.counting.booleanity, self.enough, *self.near]

    @property
    def claim(self) -> Relation:
        return total(x * x for x in self.offset) <= self.distance**2
