"""Sparsity, symmetry and the solvers that use them."""

import random
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from sos_programs import bound, constraint, form
from strategies import polynomials

import sosproof as sos
from sosproof.core.algebra.parities import Parities
from sosproof.core.kernel import Gram, Product
from sosproof.sdp import Status, solve
from sosproof.sdp.burer_monteiro import burer_monteiro
from sosproof.sdp.dual import Dual

x, y, z = sos.variables("x y z")


def widest(certificate):
    terms = certificate.content["claim"].terms
    grams = (t.sigma for t in terms if isinstance(t, Product) and isinstance(t.sigma, Gram))
    return max(len(gram.basis) for gram in grams)


def graph(n, seed):
    rng = random.Random(seed)
    return [edge for edge in combinations(range(n), 2) if rng.random() < 0.5]


@given(polynomials(), polynomials(terms=2))
def test_parities_agree_with_trying_every_sign(p, probe):
    flips = [dict(zip("xyz", signs, strict=True)) for signs in product((1, -1), repeat=3)]
    keeping = [s for s in flips if p.substitute({v: s[v] * sos.polynomial(v) for v in s}) == p]
    parity = Parities(p.terms)
    for monomial in probe.terms:
        assert (parity(monomial) == 0) == all(
            np.prod([s[v] for v in monomial]) == 1 for s in keeping
        )


def test_a_chain_is_bounded_on_cliques():
    v = sos.vector("v", 70)
    f = (100 * (v[1:] - v[:-1] ** 2) ** 2 + (v[:-1] - 1) ** 2).sum() + (v**2).sum() / 100
    m = sos.minimize(f, degree=4)
    assert 0 <= m.upper_bound - m.lower_bound < 1e-5 * m.upper_bound
    assert widest(m.certificate) <= 6
    assert sos.prove(f >= m.lower_bound - 0.01)
    assert sos.prove(f >= m.upper_bound + 0.01).status == "disproved"


def test_a_sparse_relaxation_that_fails_is_widened():
    # This sum of squares is no sum of one in (x, y) and one in (y, z) (Nie and Demmel).
    v = sos.vector("v", 9)
    q = x**4 + (x * y - 1) ** 2 + y**2 * z**2 + (z**2 - 1) ** 2 + (v**4).sum() + v[0] * z**2 / 100
    assert sos.prove(q >= 0.8, degree=4)
    assert sos.prove(q >= 0.9, degree=4).status == "disproved"


@pytest.mark.parametrize("seed", range(3))
def test_maxcut_against_enumeration(seed):
    edges, s = graph(13, seed), sos.vector("s", 13)
    signs = np.array(list(product((1, -1), repeat=13)))
    least = sum(signs[:, i] * signs[:, j] for i, j in edges).min()
    m = sos.minimize(sos.total(s[i] * s[j] for i, j in edges), s**2 == 1, degree=4)
    assert least - 1e-4 < m.lower_bound <= m.upper_bound == least


def test_the_dual_form_gives_the_same_solution():
    s = sos.vector("s", 12)
    f = sos.total(s[i] * s[j] for i, j in graph(12, 0)) + s[0] + 3
    sdp = form(bound(f, 2, s**2 == 1)).optimum_problem()
    dual = Dual.of(sdp)
    assert len(dual.sdp.cost) == 13
    direct, back = solve(sdp, "clarabel"), dual.back(solve(dual.sdp, "clarabel"))
    assert back.status is Status.SOLVED
    assert sdp.violation(back.y) < 1e-7
    assert sdp.cost @ back.y == pytest.approx(sdp.cost @ direct.y, abs=1e-6)
    weighted = sdp.packing.inner_product_weights * back.dual
    assert sdp.matrix.T @ weighted == pytest.approx(sdp.cost, abs=1e-9)


def test_the_complete_graph_at_degree_two():
    s = sos.vector("s", 41)  # the relaxation lets Σs vanish, which 41 signs cannot
    m = sos.minimize(s.sum() ** 2, s**2 == 1, degree=2)
    assert (float(m.lower_bound), m.upper_bound) == (pytest.approx(0, abs=1e-4), 1)


@pytest.mark.parametrize(("constant", "feasible"), [(1.01, True), (0.99, False)])
def test_factors_find_definite_matrices_only_where_there_are_some(constant, feasible):
    q = x**4 + y**4 + z**4 - 4 * x * y * z + constant
    conic = form(constraint(q, 4))
    found = list(burer_monteiro(conic.map.sides, conic.map.matrix, conic.known))
    assert all(conic.map.least_eigenvalue(grams) > -1e-12 for grams in found)
    errors = [np.abs(conic.map.adjoint @ grams - conic.known).max() for grams in found]
    assert (min(errors, default=1) < 1e-8) == feasible
