"""What an audit of least squares says. The prover and the checker both read it from here."""

from sosproof.core.algebra import Relation
from sosproof.core.algebra.sums.tensors import Tensor, size_power

KIND = "least-squares-audit"

X, y = Tensor.symbol("X", ("N", "d")), Tensor.symbol("y", ("N",))
w, l = Tensor.symbol("w", ("N",)), Tensor.symbol("l", ("d",))

BOOLEANITY: Relation = w * w == w
NORMAL_EQUATIONS: Relation = X.T @ (w * (y - X @ l)) == 0


def cardinality(drop: object) -> Relation:
    return w.sum() >= size_power({"N": 1}) - drop


def system(drop: int) -> list[Relation]:
    """l is a least-squares fit of the rows that w keeps, which are all but `drop` at most."""
    return [BOOLEANITY, cardinality(drop), NORMAL_EQUATIONS]


def unit(column: int) -> Tensor:
    """The constant that is 1 at this column and 0 at the others. With it, e·l is a coefficient."""
    return Tensor.symbol(f"e{column}", ("d",))
