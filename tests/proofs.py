"""Certificates with every kind of step and term, for the tests of other checkers.

Unlike the plain ones in `by_hand`, they are awkward on purpose: fractions, zeros, unused variables.
"""

from by_hand import ONE, squares, x, y, z
from flint import fmpq

import sosproof as sos
from sosproof import bundled
from sosproof.core.algebra import CONTRADICTION, compare
from sosproof.core.kernel import (
    Assume,
    Cases,
    Certificate,
    Gram,
    Identity,
    Instance,
    MatrixTerm,
    Multiple,
    Product,
)

SMALL_BYTES = 20_000
SMALL_FILES = [path for path in bundled().values() if path.stat().st_size < SMALL_BYTES]

t = sos.polynomial("t")
ZERO, HALF = 0 * x, fmpq(1, 2)


def multiplier():
    m = Identity(x**2 / 3 + 2 > 0, (squares((fmpq(1, 3), x), (0, y), (HALF, -2)),))
    return Identity(
        y / 5 >= 0, (squares((HALF, 1), by=[Assume((x**2 / 3 + 2) * y / 2.5 >= 0)]),), m
    )


def strict_product():
    a, b = Assume(x / 2 > 0), Assume(3 * y > 0)
    return Identity(x * y * (1 + z**2) > 0, (squares((fmpq(2, 3), z), (fmpq(2, 3), 1), by=[a, b]),))


def gram():
    remainder = ((0, 0, fmpq(1, 2)), (0, 1, fmpq(-1, 3)), (1, 1, fmpq(1)), (1, 2, fmpq(1, 7)))
    sigma = Gram(
        (ONE, x - y / 2, x * y), fmpq(1, 4), ((1, -2, 3), (5,)), (*remainder, (2, 2, HALF))
    )
    return Identity(sigma.expand() * z >= 0, (Product(sigma, (Assume(z >= 0),)),))


def equation():
    e = Assume(x / 2 - y == 0)
    return Identity(x**2 - 4 * y**2 == 0, (Multiple(2 * x + 4 * y, e), Multiple(ZERO, e)))


def antisymmetry():
    above, below = (squares((1, 1), by=[Assume(r)]) for r in (x >= y, x <= y))
    both = Identity(x == y, (above,), converse=(below,))
    return Identity(
        z * (x - y) + t**2 * (x - y) >= 0, (Multiple(z, both), squares((1, t), by=[both]))
    )


def ex_falso():
    absurd = Identity(CONTRADICTION, (squares((1, x)), squares((1, 1), by=[Assume(x**2 <= -1)])))
    return Identity(y / 3 == 0, (Multiple(-y / 3, absurd),))


def matrix():
    known = Assume(sos.MatrixInequality(((x / 2, y), (y, 3 * ONE))))
    vectors = ((fmpq(2, 3), (ONE, -y / 3)), (fmpq(0), (z, z)), (fmpq(1), (ZERO, ZERO)))
    return Identity(x / 3 >= 2 * y**2 / 9, (MatrixTerm(vectors, known),))


def matrix_instance():
    inner = Instance(matrix().terms[0].premise, {"x": 4 * z})
    return Instance(matrix(), {"x": 4 * z}, (inner,))


def instance():
    lemma = Identity(x**3 * y >= 0, (squares((HALF, x), by=[Assume(x >= 0), Assume(2 * y >= 0)]),))
    square = Identity((x - y) ** 2 / 3 >= 0, (squares((fmpq(1, 3), x - y)),))
    return Instance(lemma, {"x": (x - y) ** 2 / 3, "y": x / 7 - 1, "t": z}, (square,))


def vanishing():
    """Variables drop out of the statement, and a hypothesis becomes 0 >= 0."""
    e = Assume(x == 0)
    lemma = Identity(
        y * z >= 0, (Multiple(t, e), Multiple(-t, e), squares((1, 1), by=[Assume(y * z >= 0)]))
    )
    return Instance(lemma, {"y": ZERO, "z": t / 2})


def cases(*symbols):
    p = (x - y) / 2

    def branch(symbol):
        case = Assume(compare(p, symbol, ZERO))
        term = Multiple(p, case) if symbol == "=" else squares((1, 1), by=[case, case])
        return symbol, Identity(p**2 >= 0, (term,))

    return Cases(p, tuple(map(branch, symbols)))


STEPS = {
    "multiplier": multiplier(),
    "strict product": strict_product(),
    "gram": gram(),
    "equation": equation(),
    "antisymmetry": antisymmetry(),
    "ex falso": ex_falso(),
    "matrix": matrix(),
    "matrix instance": matrix_instance(),
    "matrix conclusion": Instance(matrix().terms[0].premise, {"x": z / 3, "y": y * z}),
    "instance": instance(),
    "vanishing": vanishing(),
    "two cases": cases(">=", "<="),
    "three cases": cases("<", "=", ">"),
    "overlapping cases": cases(">", "<=", ">="),
    "bare cases": Cases(x, ((">=", Assume(x >= 0)), ("<", Assume(x >= 0)))),
    "assumption": Assume(x / 2 > y),
    "long numbers": Instance(gram(), {"z": z / 3**50 - 14 * 16**20 * y / 7**30}),
    "nothing": Identity(ZERO >= 0, ()),
}
EVERY_KIND = Certificate(STEPS)
