"""Certificates that are hard to show."""

from fractions import Fraction
from itertools import pairwise

from proofs import squares

import sosproof as sos
from sosproof import lemmas
from sosproof.core.kernel import Assume, Cases, Identity, Instance

x, y = sos.variables("x y")
ODD_NAMES = [
    "<script>alert(1)</script>", '"><img src=//example.invalid/a onerror=alert(1)>', "&amp;",
    r"\input{nothing}", "}$%#&~^^M_", r"\end{document}", "a + b >= c", "[[1, 2], [3]]", "...",
    "λ", "Ω_1", "naïve", "变量", "x²", "🙂", "_", "_1", "x_", "y''", "w[1,2]'", "long" * 50,
]  # fmt: skip
ODD_LABEL = r"</title><b>$\bad{ & 50% é→"


def odd_certificate():
    names = sos.variables(ODD_NAMES)
    given = [Assume(v >= 0) for v in names]
    terms = tuple(squares((1, v), by=[g]) for v, g in zip(names, given, strict=True))
    cubes = Identity(sum(v**3 for v in names) >= 0, terms)
    renamed = Instance(cubes, {ODD_NAMES[0]: names[3]})
    return sos.Certificate({ODD_LABEL: cubes, "other": renamed}, frozenset(ODD_NAMES[1:3]))


def long_certificate():
    """Long in each way: a sum, a product, a number, a matrix, and the list of hypotheses."""
    v, A = sos.vector("v", 70), sos.matrix("A", 12, symmetric=True)
    huge = Fraction(7**400, 3**300)
    return lemmas.certificate(
        sum=lemmas.square(v.sum()),
        product=lemmas.square(v.prod() * x + huge),
        matrix=lemmas.assume(A >> 0),
        many=lemmas.add(lemmas.assume(entry >= 0) for entry in v),
    )


def chain(steps):
    """Half of its steps are hypotheses, and each other rests on the one before."""
    v = sos.vector("v", steps // 2 + 1)
    last = Assume(v[0] >= 0)
    for before, after in pairwise(v):
        parts = (last, Assume(after >= before))
        last = Identity(after >= 0, tuple(squares((1, 1), by=[part]) for part in parts))
    return sos.Certificate({"claim": last})


def nested_cases():
    """Both cases of x suppose y >= 0 in a step of their own."""

    def leaf(a, b):
        signs = [Assume(a * x >= 0), Assume(b * y >= 0)]
        terms = squares((1, x - a * b * y)), squares((2, 1), by=signs)
        return Identity(x**2 + y**2 >= 0, terms)

    def on_y(a):
        return Cases(y, ((">=", leaf(a, 1)), ("<=", leaf(a, -1))))

    return sos.Certificate({"claim": Cases(x, ((">=", on_y(1)), ("<=", on_y(-1))))})
