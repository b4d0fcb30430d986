"""The paper's inequalities for Ẽ, on solved relaxations and on random true distributions."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

import sosproof as sos
from sosproof import constraints

N, SLACK = 7, 1e-6
w = sos.vector("w", N)


def solved(seed):
    """Half of 7 booleans: no distribution does that, but a pseudoexpectation of degree 6 does."""
    system = sos.System(constraints.booleanity(w), constraints.cardinality(w, N / 2))
    return system.relax(4 + 2 * seed).solve(minimize=np.random.default_rng(seed).normal(size=N) @ w)


def sampled(seed):
    rng = np.random.default_rng(seed)
    points, mass = rng.integers(0, 2, (12, N)), rng.dirichlet(np.ones(12))
    moments = {
        tuple(f"w[{i}]" for i in index): mass @ points[:, list(index)].prod(axis=1)
        for degree in range(7)
        for index in combinations_with_replacement(range(N), degree)
    }
    return sos.Pseudoexpectation(moments, 6)


@pytest.fixture(scope="module", params=[(solved, 0), (solved, 1), (sampled, 0), (sampled, 1)])
def pE(request):
    make, seed = request.param
    return make(seed)


def forms(count):
    return [row[0] + row[1:] @ w for row in np.random.default_rng(5).normal(size=(count, N + 1))]


def branches(pE, j):
    """Each value of w[j] that has weight, with that weight and Ẽ given it."""
    events = ((1, w[j]), (0, 1 - w[j]))
    return [(b, pE(event), pE.condition(event)) for b, event in events if pE(event) > 1e-5]


def test_cauchy_schwarz(pE):
    f, g, h, k = forms(4)
    for p, q in [(f, g), (f * g, h * k), (f * g, 1 + 0 * f)]:
        assert pE(p * q) ** 2 <= pE(p * p) * pE(q * q) + SLACK


def test_holder(pE):
    t = pE.degree // 2
    f, g = forms(2)
    p = f**2 + g**2
    for s in range(1, t):
        assert pE(p**s) <= pE(p**t) ** (s / t) + SLACK


def test_total_expectation_variance_and_correlation(pE):
    (p,) = forms(1)
    for j in range(N):
        parts = branches(pE, j)
        assert sum(mass * given(p) for _, mass, given in parts) == pytest.approx(pE(p), abs=1e-4)
        within = sum(mass * given.var(p) for _, mass, given in parts)
        between = sum(mass * (given(p) - pE(p)) ** 2 for _, mass, given in parts)
        assert pE.var(p) - within == pytest.approx(between, abs=1e-3)
        for b, _, given in parts if len(parts) == 2 else ():
            slope = pE.cov([p, w[j]])[0, 1] / pE.var(w[j])
            assert given(p) == pytest.approx(pE(p) + slope * (b - pE(w[j])), abs=1e-3)


def test_conditioning_reduces_the_variance(pE):
    Z = np.random.default_rng(6).normal(size=N)
    mean, spread = Z @ w / N, pE.var(Z * w)
    after = [sum(mass * given.var(mean) for _, mass, given in branches(pE, j)) for j in range(N)]
    drop = pE.var(mean) - spread @ after / spread.sum()
    assert drop >= pE.var(mean) ** 2 / spread.mean() - SLACK > 0


@pytest.mark.parametrize("psi", [0.1, 1, 7])
def test_the_triangle_inequality_for_variances(pE, psi):
    f, g = forms(2)
    assert pE.var(f + g) <= (1 + psi) * pE.var(f) + (1 + 1 / psi) * pE.var(g) + SLACK


def test_a_proof_with_a_multiplier_binds_no_pseudoexpectation():
    motzkin = "x^4*y^2 + x^2*y^4 - 3x^2*y^2 + 1"
    assert not sos.prove(f"{motzkin} >= 0").theorem.putinar
    assert sos.prove(f"{motzkin} >= 0", degree=6).pseudoexpectation(motzkin) < 0
