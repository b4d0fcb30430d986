"""Bounds on the samples that a model fits, each proved once for every N.

A boolean w selects samples whose residuals r are at most b. The weights g say which are counted.
"""

from functools import cache

from flint import fmpq, fmpq_poly

from sosproof.core.algebra import Polynomial, Relation, total, variable
from sosproof.core.algebra.sums.tensors import Tensor
from sosproof.core.algebra.univariate import dense, sparse
from sosproof.core.kernel import Assume, Identity, Product, Theorem
from sosproof.core.kernel.squares import explicit
from sosproof.exact.facts import Fact
from sosproof.exact.terms import squares, times
from sosproof.exact.univariate import decide
from sosproof.lemmas import Proof, add, assume, boolean_bounds, square
from sosproof.lemmas.steps import checked, in_fixed_order

w, r, g, p, F = (Tensor.symbol(name, ("N",)) for name in ("w", "r", "g", "p", "F"))
b, s, K = map(variable, "bsK")


@cache
def cantelli() -> Theorem:
    """Σ g·w <= Σ g·A², for the affine `majorant` A of the residual, which is >= 1 where w = 1.

    The best such bound on a mean is Cantelli's inequality.
    """
    phi, edge = Tensor.symbol("phi", ("N",)), Tensor.symbol("a", ("N",))
    A, (i,) = majorant(r, b, phi, edge), w.indices()
    weight, slope = assume(g >= 0), assume(phi >= 0)
    gaps = square(A[i] - w[i]), slope * _fit(), slope * square(w[i] * (r[i] - edge[i]))
    return _derived((g * w).sum() <= (g * A**2).sum(), weight * add(gaps))


def majorant(residual: Tensor, width: Polynomial | fmpq, phi: Tensor, edge: Tensor) -> Tensor:
    """If `edge` is ±width, it is 1 there, and falls with the slope phi·width beyond it."""
    A: Tensor = 1 + phi * ((width**2 + edge**2) / 2 - edge * residual)
    return A


@cache
def minkowski() -> tuple[Theorem, Relation]:
    """Σ g·w·(e − a·r)² <= K, from ψK >= Σ g·(1 + ψ)(ψa²b² + e²); and that condition."""
    e, a, psi, (i,) = *(Tensor.symbol(x, ("N",)) for x in "ea"), variable("psi"), w.indices()
    positive, each = assume(psi > 0), (1 + psi) * (psi * a**2 * b**2 + e**2)
    unselected = square((1 - w[i]) * e[i]) + positive * square((1 - w[i]) * a[i] * b)
    gaps = add(
        square(w[i] * (psi * a[i] * r[i] + e[i])),
        (positive + positive * positive) * square(a[i]) * _fit(),
        unselected + positive * unselected,
    )
    claim, condition = (g * w * (e - a * r) ** 2).sum() <= K, psi * K >= (g * each).sum()
    scaled = _derived(psi * claim.polynomial >= 0, assume(g >= 0) * gaps, assume(condition))
    return _divided(claim.polynomial, scaled, positive), condition


@cache
def anticoncentration() -> Theorem:
    """Σ g·w <= m, if the selected p add up to at most K + ηs, and s is at least R.

    Here F/(S·s) plays the part of I in Raghavendra and Yau's Theorem 8.3. It is at least 0 and at
    least 1 − c·p/s, and it adds up to at most τ. So Σ g·w <= τ + cη + cK/s.
    """
    S, R, c, m, tau, eta = map(variable, ("S", "R", "c", "m", "tau", "eta"))
    (low, high), weight = boolean_bounds(w[w.indices()[0]]), assume(g >= 0)
    unit, radius, far = assume(S > 0), assume(R > 0), assume(s >= R)
    spare, room = m - (g * w).sum(), m - tau - c * eta
    scaled = _derived(
        S * s * spare >= 0,
        weight * (high * assume(F >= 0) + low * assume(S * (s - c * p) <= F)),
        assume((g * F).sum() <= tau * S * s),
        unit * assume(c >= 0) * assume((g * w * p).sum() <= K + eta * s),
        unit * (assume(room >= 0) * far + assume(room * R >= c * K)),
    )
    return _divided(spare, scaled, unit * (far + radius))


def homogeneous(f: fmpq_poly, p: Polynomial, s: Polynomial) -> Polynomial:
    """s^k·f(p/s), for the degree k of f."""
    return total(c * p**k * s ** (f.degree() - k) for k, c in enumerate(f.coeffs()))


def on_quadrant(f: fmpq_poly, p: Fact, s: Fact) -> Fact:
    """That f is nonnegative once made homogeneous in p >= 0 and s >= 0, if it is for s = 1."""
    pair = p.polynomial, s.polynomial

    def homogenized(step: object) -> tuple[int, Fact]:
        if isinstance(step, Assume):
            return 1, p
        assert isinstance(step, Identity), "f is nonnegative on the half-line"
        own, terms = dense(step.conclusion.polynomial), []
        for term in step.terms:
            assert isinstance(term, Product)
            cited = list(map(homogenized, term.premises))
            for weight, q in explicit(term.sigma):
                padding = own.degree() - 2 * q.degree - sum(degree for degree, _ in cited)
                premises = [fact.step for _, fact in cited] + [s.step] * padding
                terms.append(squares([(weight, homogeneous(dense(q), *pair))], *premises))
        return own.degree(), Fact.by_terms(homogeneous(own, *pair) >= 0, *terms)

    return homogenized(decide(sparse(f, "x") >= 0, [Assume(variable("x") >= 0)]))[1]


def _fit() -> Theorem:
    return assume(w * (b**2 - r**2) >= 0)


def _derived(claim: Relation, *by: Theorem) -> Theorem:
    """From the sum of these theorems over the samples, and w² = w."""
    given = {h for theorem in by for h in theorem.hypotheses}
    return Proof([w * w == w, *in_fixed_order(given)]).have(claim, by=by)


def _divided(q: Polynomial, product: Theorem, positive: Theorem) -> Theorem:
    """q >= 0, from its product with something positive."""
    return checked(Identity(q >= 0, (times(1, product.step),), positive.step), [product, positive])
