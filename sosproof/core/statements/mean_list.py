"""What a certified list of means says. The prover and the checker both read it from here."""

from sosproof.core.algebra import Hypothesis, Polynomial
from sosproof.core.algebra.sums.components import fresh
from sosproof.core.algebra.sums.tensors import Tensor, identity, outer, sum_over

KIND = "list-of-means"

X, w, mu = Tensor.symbol("X", ("N", "d")), Tensor.symbol("w", ("N",)), Tensor.symbol("mu", ("d",))


def system(size: object, variance: object) -> list[Hypothesis]:
    """w selects `size` rows, whose mean is mu and whose covariance is at most variance·I."""
    i = fresh("N")
    first = sum_over(w[i] * (X[i] - mu), [i])
    second = sum_over(w[i] * outer(X[i] - mu, X[i] - mu), [i])
    return [w * w == w, w.sum() == size, first == 0, second << identity("d") * size * variance]


def candidate(place: int) -> Tensor:
    """The constant that holds a listed point."""
    return Tensor.symbol(f"c{place}", ("d",))


def squared_distance(centre: Tensor) -> Polynomial:
    found: Polynomial = (mu - centre) @ (mu - centre)
    return found
