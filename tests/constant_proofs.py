"""Small proofs with constants: one for each way of using them."""

import numpy as np
from flint import fmpq

import sosproof as sos
from sosproof.core.algebra.sums.constants import Definition, Table
from sosproof.core.kernel import (
    Assume,
    Cases,
    Certificate,
    Computed,
    Identity,
    Instance,
    Multiple,
    in_order,
)
from sosproof.core.kernel.steps import constants_of
from sosproof.exact.terms import squares, times

i, j = sos.index("i", "N"), sos.index("j", "N")
k, m = sos.index("k", "d"), sos.index("m", "d")
(X,), (A,) = sos.indexed("X", "N", "d"), sos.indexed("A", "d", "d")
(a, w), (v,), (t,) = sos.indexed("a w", "N"), sos.indexed("v", "d"), sos.variables("t")
N = sos.size("N")


def table(symbol, values, *sizes):
    values = np.array(values, dtype=object)
    return Table(symbol, sizes, values.shape, tuple(map(fmpq, values.ravel())))


ROWS = table("X", [[1, 0], [0, 2], [1, 1]], "N", "d")
WEIGHTS = table("a", [1, 2, 0], "N")

v0, v1 = sos.vector("v", 2)
ON_THE_BALL = Computed(
    sos.norm(X @ v) ** 2 <= 6,
    [ROWS],
    Identity(
        2 * v0**2 + 2 * v0 * v1 + 5 * v1**2 <= 6,
        (times(6, Assume(v0**2 + v1**2 <= 1)), squares([(3, v0), (1, v0 - v1)])),
    ),
    (Assume(v @ v <= 1),),
)


def tables():
    constants = [ROWS, Table("a", ("N",), (3,), (fmpq(1), fmpq(4, 3), fmpq()), fmpq(-3, 2))]
    claims = {"every": X[i] @ X[j] >= a[i], "strict": a < 1, "equal": a.mean() == fmpq(-7, 6)}
    return {name: Computed(claim, constants) for name, claim in claims.items()}


def definitions():
    gram = Definition("A", (m, k), (X.T @ X)[k, m] / N + sos.delta(k, m) * a.sum())
    constants = [ROWS, WEIGHTS, gram, Definition("w", (i,), X[i] @ A @ X[i] - a[i])]
    return {"claim": Computed(w + A.trace() >= 11, constants)}


def instance():
    """A lemma with no constants takes any array for a, and one with them takes only a new v."""
    (entry,), (direction,) = a[i].variables, v[k].variables
    general = Identity(a[i] * t**2 >= 0, (squares([(1, t)], Assume(a[i] >= 0)),))
    rest = Computed(2 - a[i] >= 0, [ROWS, WEIGHTS])
    return {
        "general": general,
        "rest": Instance(general, {entry: 2 - a[i]}, (rest,)),
        "scaled": Instance(ON_THE_BALL, {direction: t * v[k]}),
    }


def nested():
    """The lemma has constants itself, and splits cases."""
    total, inside = Computed(a.sum() == 3, [WEIGHTS]), Assume(v0 >= 1)
    plain = Computed(a.sum() * t**2 >= 0, [WEIGHTS], Identity(3 * t**2 >= 0, (squares([(3, t)]),)))
    up = Identity(3 * t**2 + v0 >= 1, (times(1, plain), times(1, inside), Multiple(-(t**2), total)))
    lemma = Cases(t, ((">=", up), ("<", up)))
    first = Table("e", ("d",), (2,), (fmpq(1), fmpq()))
    (e,) = sos.indexed("e", "d")
    claim = a.sum() * t**2 + e @ v >= 1
    return {"claim": Computed(claim, [WEIGHTS, first], lemma, (Assume(e @ v >= 1),))}


def with_constants(steps):
    return Certificate(steps, frozenset(c.symbol for c in constants_of(in_order(steps.values()))))


WITH_CONSTANTS = {
    build.__name__: with_constants(build()) for build in (tables, definitions, instance, nested)
}
WITH_CONSTANTS["discharges"] = with_constants({"claim": ON_THE_BALL})
