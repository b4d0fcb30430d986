"""The inequalities behind a certified list of means, each proved once for every N and d.

w selects M rows of X, with the mean mu and a covariance of at most variance·I.
"""

from functools import cache
from typing import Any

from flint import fmpq

import sosproof.indexing as sums
from sosproof import lemmas
from sosproof.core.algebra import Relation, variables
from sosproof.core.algebra.sums.tensors import Tensor, identity
from sosproof.core.kernel import Identity, Theorem
from sosproof.core.statements.mean_list import X, mu, squared_distance, system, w
from sosproof.exact.terms import times
from sosproof.lemmas import assume, square
from sosproof.lemmas.steps import checked, weighted

i, k = sums.index("i", "N"), sums.index("k", "d")
a, g, h = sums.indexed("a g h", "N")
v: Any
v, m = sums.indexed("v m", "d")
M, variance, low, high, level = variables("M variance low high level")
least, inner, outer, p, q = variables("least inner outer p q")

PARAMETERS = {"X", "a", "g", "h", "m", "M", "variance", "low", "high", "level"}
PARAMETERS |= {"least", "inner", "outer", "p", "q"}


def half_space_cut(v: Tensor, high: object) -> Any:
    return high - X @ v


def slab_cut(v: Tensor, low: object, high: object, variance: object) -> Any:
    return (v @ v) * variance + (X @ v - low) * (high - X @ v)


def ball_cut(m: Tensor, high: object, variance: object) -> Any:
    distances = Tensor(("N",), lambda i: (X[i] - m) @ (X[i] - m))
    return sums.size("d") * variance + high - distances


@cache
def half_space() -> Theorem:
    """mu·v ≤ high is linear in w."""
    parts = assume(mu @ v <= high) * _total(), -_centred(v)
    return _concluding(w @ half_space_cut(v, high) >= 0, "cut of a half-space", *parts)


@cache
def slab() -> Theorem:
    """If low ≤ mu·v ≤ high, the selected rows cannot lie far outside that range."""
    t = mu @ v
    between = assume(t >= low) * assume(t <= high) * _total()
    parts = between, _spread(v), _centred(v) * (low + high - 2 * t)
    count = _given()[1] * (variance * (v @ v))
    return _concluding(w @ slab_cut(v, low, high, variance) >= 0, "cut of a slab", *parts, count)


@cache
def ball() -> Theorem:
    """If ‖mu − m‖² ≤ high, the trace of the covariance bounds the rows' distances from m."""
    trace = sums.sum(_spread(identity("d")[k]), k)
    parts = assume(squared_distance(m) <= high) * _total(), trace, _centred(2 * (m - mu))
    count = _given()[1] * (variance * sums.size("d"))
    return _concluding(w @ ball_cut(m, high, variance) >= 0, "cut of a ball", *parts, count)


@cache
def duality() -> Theorem:
    """Weak duality, for the linear program over 0 ≤ w ≤ 1 and Σw = M."""
    (chosen, left), cardinality = lemmas.boolean_bounds(w[i]), _given()[1]
    rows = chosen * assume(g[i] <= level + h[i]) + left * assume(h[i] >= 0)
    claim = w @ g <= h.sum() + M * level
    return _concluding(claim, "linear program", sums.sum(rows, i), cardinality * -level)


@cache
def overlap() -> Theorem:
    """If w selects at least `least` rows of the group a, then mu is near m in the direction v.

    Each half is Cauchy–Schwarz with a weight: one for the group's spread, and one for the set's.
    """
    (booleanity, cardinality, _, _), (chosen, _) = _given(), lemmas.boolean_bounds(w[i])
    z, t, count = (X[i] - m) @ v, (mu - m) @ v, w @ a
    positive = assume(inner >= 0), assume(outer >= 0)
    own = positive[0] * lemmas.boolean_bounds(a[i])[0]
    rows = own * square(z + p - outer * w[i]) - booleanity * (inner * outer**2 * a[i])
    rows += positive[1] * chosen * square(z - t + inner * a[i] - q)
    rows -= assume(a[i] ** 2 == a[i]) * (outer * inner**2 * w[i])
    with_count = sums.sum(rows, i) + positive[1] * _spread(v)
    with_count += _centred(v) * (2 * outer * q) - cardinality * (outer * q**2)
    gain = inner * outer * (2 * (t + p + q) - inner - outer)
    bound = inner * sums.sum(a[i] * (z + p) ** 2, i) + outer * M * (variance * (v @ v) + q**2)
    # So far count·gain ≤ bound. The bound is not negative, so a smaller count will do.
    spare = assume(variance >= 0) * square(v) + square(q)
    is_nonnegative = sums.sum(own * square(z + p), i) + positive[1] * assume(M >= 0) * spare
    enough, some = assume(count >= least), assume(least > 0)
    parts = with_count * some, is_nonnegative * enough
    divisor, terms = enough + some, tuple(times(1, part.step) for part in parts)
    step = Identity(least * gain <= bound, terms, divisor.step, name="overlap")
    return checked(step, [*parts, divisor], PARAMETERS)


@cache
def _given() -> list[Theorem]:
    return list(map(assume, system(M, variance)))


def _total() -> Any:
    return sums.sum(lemmas.boolean_bounds(w[i])[0], i)


def _centred(direction: Tensor) -> Any:
    """Σwᵢ(Xᵢ − mu)·direction = 0."""
    mean = _given()[2]
    (j,) = mean.conclusion.entries[0].free_indices
    return sums.sum(mean * direction[j], j)


def _spread(direction: Any) -> Theorem:
    return lemmas.quadratic_form(_given()[3], direction)


def _concluding(claim: Relation, name: str, *parts: Theorem) -> Theorem:
    terms = tuple(weighted(fmpq(1), part) for part in parts)
    return checked(Identity(claim, terms, name=name), parts, PARAMETERS)
