"""What the coefficients of a polynomial in one variable tell of its roots."""

from itertools import pairwise

from flint import fmpq, fmpq_poly

from sosproof.core.algebra.numbers import log2

End = fmpq | None  # of an interval; None where it is infinite


def odd_part(f: fmpq_poly) -> tuple[fmpq_poly, fmpq_poly]:
    """(s, g) with f = s²·g and g squarefree: f changes sign just at the roots of g."""
    unit, factors = f.factor_squarefree()
    s, g = fmpq_poly([1]), fmpq_poly([unit])
    for factor, exponent in factors:
        s, g = s * factor ** (exponent // 2), g * factor ** (exponent % 2)
    return s, g


def newton_polygon(f: fmpq_poly) -> list[float]:
    """The least concave sequence above log₂ of the coefficients' absolute values."""
    hull: list[tuple[int, float]] = []
    for k, size in ((k, log2(c)) for k, c in enumerate(f.coeffs()) if c):
        while len(hull) > 1:
            (i, a), (j, b) = hull[-2:]
            if (b - a) * (k - i) > (size - a) * (j - i):
                break
            hull.pop()
        hull.append((k, size))
    sides = (
        a + (b - a) * (k - i) / (j - i) for (i, a), (j, b) in pairwise(hull) for k in range(i, j)
    )
    return [hull[0][1]] * hull[0][0] + [*sides, hull[-1][1]]
