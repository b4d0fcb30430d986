"""Small proofs written by hand, one for each rule, and shorthand to write more."""

from flint import fmpq

import sosproof as sos
from sosproof.core.algebra import rational
from sosproof.core.kernel import (
    Assume,
    Cases,
    Gram,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
    Squares,
    derive,
)

x, y, z, w, psi = sos.variables("x y z w psi")
ONE = x**0
FALSE = 0 * x >= 1


def squares(*parts, by=()):
    """A term from polynomials to square, or from (weight, polynomial)."""
    pairs = (part if isinstance(part, tuple) else (1, part) for part in parts)
    return Product(Squares(tuple((rational(c), sos.polynomial(p)) for c, p in pairs)), tuple(by))


def identity(conclusion, *terms, **options):
    return Identity(conclusion, terms, **options)


def theorem(step, parameters=()):
    return derive([step], parameters)[step]


def boolean_is_nonnegative():
    return identity(w >= 0, squares(w), Multiple(-ONE, Assume(w * w == w)))


def with_a_multiplier():
    positive = identity(1 + x**2 > 0, squares(1, x))
    return identity(y >= 0, squares(1, by=[Assume((1 + x**2) * y >= 0)]), multiplier=positive)


def strict_product():
    return identity(x * y > 0, squares(1, by=[Assume(x > 0), Assume(y > 0)]))


def equation_from_both_sides():
    above, below = Assume(x >= y), Assume(x <= y)
    return identity(x == y, squares(1, by=[above]), converse=(squares(1, by=[below]),))


def matrix_refutation():
    matrix = Assume(sos.relation("[[x, 1], [1, y]] >> 0"))
    return identity(
        FALSE, MatrixTerm(((fmpq(1), (ONE, -ONE)),), matrix), squares(1, by=[Assume(x + y <= 1)])
    )


def gram_form():
    # (x + 2y)²/4 + [x y]·[[1, −1/2], [−1/2, 1]]·[x y]ᵀ
    gram = Gram(
        (x, y), fmpq(1, 4), ((1, 2),), ((0, 0, fmpq(1)), (0, 1, fmpq(-1, 2)), (1, 1, fmpq(1)))
    )
    return identity(5 * x**2 / 4 + 2 * y**2 >= 0, Product(gram))


def instance_with_a_discharge():
    lemma = identity(
        x * z**2 + y >= 0, squares(z, by=[Assume(x >= 0)]), squares(1, by=[Assume(y >= 0)])
    )
    return Instance(lemma, {"x": w, "y": x - 1, "z": x + y}, (boolean_is_nonnegative(),))


def by_cases():
    """y >= x and y >= −x give y >= 0, once from each."""
    right = identity(y >= 0, squares(1, by=[Assume(y >= x)]), squares(1, by=[Assume(x >= 0)]))
    left = identity(y >= 0, squares(1, by=[Assume(y >= -x)]), squares(1, by=[Assume(x < 0)]))
    return Cases(x, ((">=", right), ("<", left)))


def from_a_contradiction():
    return identity(z > 7, squares(1), Multiple(8 - z, matrix_refutation()))


PROOFS = (
    boolean_is_nonnegative,
    with_a_multiplier,
    strict_product,
    equation_from_both_sides,
    matrix_refutation,
    gram_form,
    instance_with_a_discharge,
    by_cases,
    from_a_contradiction,
)
