"""What it means that a sample is anticoncentrated. The prover and the checker both read it here."""

from flint import fmpq

from sosproof.core.algebra.sums.tensors import Tensor
from sosproof.core.statements.indicator import Statement

X, w, v = Tensor.symbol("X", ("N", "d")), Tensor.symbol("w", ("N",)), Tensor.symbol("v", ("d",))


def definition(eta: fmpq, tau: fmpq) -> Statement:
    """Definition 8.2, for ρ = 1."""
    gain = (w * ((X @ v) ** 2 - eta**2 * (v @ v))).mean()
    return [v @ v <= 1, w * w == w], gain + eta**2 * tau >= 0
