"""Bounds on a quadratic form by its extreme eigenvalues (Raghavendra and Yau, Fact 2.10)."""

from dataclasses import dataclass
from fractions import Fraction

from flint import fmpq, fmpq_mat

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Polynomial, fraction, total
from sosproof.core.algebra.matrices import diagonal, quadratic_form
from sosproof.core.algebra.numbers import binary, short_decimal, simplest
from sosproof.core.algebra.polynomial import indexed
from sosproof.core.kernel import Identity, Product, Theorem
from sosproof.core.syntax import Polynomials, TableLike
from sosproof.errors import InputError
from sosproof.lemmas.composition import vector_in
from sosproof.lemmas.context import Context
from sosproof.lemmas.steps import checked

SHORT_BITS = 14


@dataclass(frozen=True)
class SpectralBounds(NotebookDisplay):
    """`lower` is low·‖v‖² <= vᵀAv, and `upper` is vᵀAv <= high·‖v‖²."""

    low: Fraction
    high: Fraction
    lower: Theorem
    upper: Theorem


def spectral_bounds(A: TableLike, v: Polynomials | None = None) -> SpectralBounds:
    """Bound vᵀAv from both sides by multiples of ‖v‖².

    Parameters
    ----------
    A : array_like
        A symmetric matrix.
    v : vector of polynomials, optional
        By default the variables v[0], v[1], ...

    Returns
    -------
    SpectralBounds
        A bound is the eigenvalue if that is a short fraction, and else within 10⁻⁸·‖A‖ of it.
    """
    from sosproof.exact.matrices import symmetric

    context, matrix = Context(), symmetric("the matrix", A)
    side = matrix.nrows()
    entries = indexed("v", side) if v is None else vector_in(context, v)
    if len(entries) != side:
        raise InputError(f"the vector has {len(entries)} entries, but needs {side}")
    (low, below), (minus_high, above) = _least(entries, matrix), _least(entries, -matrix)
    lower, upper = (checked(step, (), context.parameters) for step in (below, above))
    return SpectralBounds(fraction(low), fraction(-minus_high), lower, upper)


def _least(v: list[Polynomial], matrix: fmpq_mat) -> tuple[fmpq, Identity]:
    import numpy as np

    from sosproof.exact.factoring import sum_of_squares
    from sosproof.exact.matrices import scaled_floats

    floats, unit = scaled_floats(matrix)
    spectrum = np.linalg.eigvalsh(floats)
    least = binary(spectrum[0]) * unit
    room = binary(np.abs(spectrum).max() or 1) * unit / 10**9
    exact = simplest(least - room / 1000, least + room / 1000)
    bounds = [exact] if exact.height_bits() <= SHORT_BITS else []
    for bound in (*bounds, short_decimal(least - 9 * room, least - room)):
        if (sigma := sum_of_squares(v, matrix - diagonal([bound] * len(v)))) is not None:
            break
    assert sigma is not None, "eigenvalues of symmetric matrices are computed stably"
    claim = quadratic_form(v, matrix) >= bound * total(p * p for p in v)
    return bound, Identity(claim, (Product(sigma),))
