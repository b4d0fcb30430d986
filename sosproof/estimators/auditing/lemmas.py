"""The inequalities of an audit, each proved once for every N and d.

w marks the rows that are kept, and at most k are dropped. The rows Zᵢ are those of X, whitened.
"""

from functools import cache
from typing import Any

from flint import fmpq

import sosproof.indexing as sums
from sosproof import lemmas
from sosproof.core.algebra import Polynomial, Relation, variables
from sosproof.core.algebra.sums.tensors import Tensor, identity, outer, sum_over
from sosproof.core.kernel import Assume, Cases, Identity, Theorem
from sosproof.core.statements.audit import NORMAL_EQUATIONS, X, cardinality, l, w, y
from sosproof.exact.terms import times
from sosproof.lemmas import assume, square
from sosproof.lemmas.steps import checked, named

ROUNDING = fmpq(1, 2**15)  # the most that rounding the rows to R may change Z·v, for a unit v

i, j, m = sums.index("i", "N"), sums.index("j", "d"), sums.index("m", "d")
(Z, R), (K, T, Lambda) = sums.indexed("Z R", "N", "d"), sums.indexed("K T Lambda", "d", "d")
a, c, b, g, h, r, scores = sums.indexed("a c b g h r scores", "N")
v: Any
v, u, e, centre, slope = sums.indexed("v u e centre slope", "d")
k, t, U, kappa, alpha, gamma, level = variables("drop t U kappa alpha gamma level")
p, n, s, rest, shift = variables("p n s rest shift")

_FIXED = X, y, Z, R, K, T, Lambda, a, c, b, g, h, r, u, e, centre, slope
PARAMETERS = {symbol.name for symbol in _FIXED}.union(
    *(x.variables for x in (k, t, U, kappa, alpha, gamma, level))
)


def envelope(p: Any, n: Polynomial, a: Any, c: Any) -> Any:
    """A quadratic that lies above both 0 and p·n, if a > 0 and 16ac >= 1."""
    return a * p * p + p * n / 2 + c * n * n


@cache
def above_both() -> Theorem:
    claim = s * p * n <= (s + rest) * envelope(p, n, alpha, gamma)
    room = assume(16 * alpha * gamma >= 1) * square(n)
    parts = [
        assume(x >= 0) * (square(4 * alpha * p + side * n) + room)
        for x, side in ((s, -1), (rest, 1))
    ]
    positive = assume(alpha > 0) * 16
    step = Identity(
        claim, tuple(times(1, part.step) for part in parts), positive.step, name="envelope"
    )
    return checked(step, [*parts, positive], PARAMETERS)


@cache
def dropped_sum() -> Theorem:
    """A bound, free of w, on n times the sum of the dropped rows' scores.

    Each dropped row gives `shift`, and what its score has above that. If fewer than k are dropped,
    the others count as rows with the score 0.
    """
    kept, dropped = lemmas.boolean_bounds(w[i])
    row = above_both().instantiate(
        s=1 - w[i], rest=w[i], p=scores[i] - shift, alpha=a[i], gamma=c[i], using=[kept, dropped]
    )
    count, enough = sums.sum(dropped, i), assume(cardinality(k))
    spare = above_both().instantiate(
        s=k - (1 - w).sum(), rest=(1 - w).sum(), p=-shift, using=[count, enough]
    )
    return named(sums.sum(row, i) + spare, "sum over the dropped rows")


def bound_on_dropped(scores: Tensor, shift: Polynomial, n: Polynomial) -> Any:
    """The larger side of `dropped_sum`."""
    rows = envelope(scores - shift, n, a, c).sum()
    return rows + k * (shift * n + envelope(-shift, n, alpha, gamma))


def spread(K: Any, rows: Tensor = Z) -> Any:
    """Whichever rows are kept, their Gram matrix is at least K."""
    return (w * (rows @ v) ** 2).sum() >= v @ K @ v


@cache
def spread_of_degree_2() -> Theorem:
    """A dropped row takes at most (1 − hᵢ)·ZᵢZᵢᵀ + level·I from the Gram matrix."""
    (kept, dropped), along, size = lemmas.boolean_bounds(w[i]), square(Z[i] @ v), square(v)
    short = assume(h[i] * (Z[i] @ Z[i]) <= level) * size
    short += assume(h[i] >= 0) * lemmas.cauchy_schwarz(Z[i], v)
    rows = sums.sum(kept * assume(h[i] <= 1) * along + dropped * short, i)
    gram = sum_over(h[i] * outer(Z[i], Z[i]), [i]) - k * level * identity("d")
    form = sums.sum(assume(gram[j, m] == K[j, m]) * (v[j] * v[m]), j, m)
    found = lemmas.add(rows, assume(cardinality(k)) * assume(level >= 0) * size, form)
    return _concluding(spread(K), found, "spread of the kept rows")


def quartic() -> Any:
    """What `spread_of_degree_4` assumes of v. R is Z with fewer digits, which keeps it short."""
    along, size = (R @ v) ** 2, v @ v
    return bound_on_dropped(along, v @ Lambda @ v, size) <= size * (along.sum() - kappa * size)


def well_rounded() -> Any:
    """What it assumes of R."""
    return (((Z - R) @ v) ** 2).sum() <= ROUNDING**2 * (v @ v)


def after_rounding(kappa: Any) -> Any:
    return ((1 - ROUNDING) * kappa - ROUNDING) * identity("d")


@cache
def spread_of_degree_4() -> Theorem:
    """For R, and times ‖v‖², it is a case of `dropped_sum`."""
    size, claim = v @ v, spread(kappa * identity("d"), R)
    kept, dropped = lemmas.boolean_bounds(w[i])
    scaled = assume(quartic()) + dropped_sum().instantiate(
        scores=(R @ v) ** 2, shift=v @ Lambda @ v, n=size
    )
    divided = Identity(claim, (times(1, scaled.step),), Assume(size > 0))
    at_zero = sums.sum(kept * square(R[i] @ v), i) + assume(kappa >= 0) * assume(size <= 0)
    step = Cases(size, ((">", divided), ("<=", at_zero.step)), "spread of the rounded rows")
    error = (Z - R)[i] @ v
    young = kept * square(ROUNDING * (R[i] @ v) + error) + (dropped + kept * ROUNDING) * square(
        error
    )
    found = checked(step, [scaled, at_zero], PARAMETERS) * (1 - ROUNDING)
    found += (sums.sum(young, i) + assume(well_rounded())) / ROUNDING
    return _concluding(spread(after_rounding(kappa)), found, "spread of the kept rows")


def majorant() -> Any:
    """A quadratic in v alone, that is at least e·l."""
    scores = b + g * (Z @ v)
    bound = bound_on_dropped(scores, level + slope @ v, Polynomial.of(1))
    return e @ T @ (centre + v) - scores.sum() + bound - t * (v @ K @ v)


@cache
def coefficient_bound() -> Theorem:
    """e·l <= U, from the normal equations times u + t·v. Here l = T·(centre + v)."""
    moved = assume((T @ (centre + v))[m] == l[m])
    whitened, misfit = assume(Z[i, j] == (X @ T)[i, j]), (r - Z @ v)[i]
    residual = lemmas.add(
        assume(r[i] == (y - Z @ centre)[i]),
        sums.sum(whitened * -(centre + v)[j], j),
        sums.sum(moved * -X[i, m], m),
    )
    normal = lemmas.add(
        sums.sum(assume(NORMAL_EQUATIONS).instantiate(k=m) * T[m, j], m),
        sums.sum(residual * (w[i] * (X @ T)[i, j]) + whitened * (w[i] * misfit), i),
    )
    normal = named(normal, "normal equations, whitened")
    along = (Z @ u)[i]
    scores = assume(b[i] == -along * r[i]) + assume(g[i] == along - t * r[i]) * (Z @ v)[i]
    found = lemmas.add(
        sums.sum(normal * (u + t * v)[j], j),
        sums.sum(scores * -w[i], i),
        assume(spread(K)) * assume(t >= 0),
        dropped_sum().instantiate(scores=b + g * (Z @ v), shift=level + slope @ v, n=1),
        assume(majorant() <= U),
        sums.sum(moved * e[m], m),
    )
    return _concluding(e @ l <= U, found, "bound on a coefficient")


def _concluding(claim: Relation, theorem: Theorem, name: str) -> Theorem:
    return checked(Identity(claim, (times(1, theorem.step),), name=name), [theorem], PARAMETERS)
