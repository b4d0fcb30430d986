"""Every entry point takes the same options, and gains from the same reductions."""

import random
from itertools import combinations, pairwise

import networkx as nx
import pytest

import sosproof as sos
from sosproof.core.kernel import Gram, Product

s = sos.vector("s", 5)
CUT = sum(1 - s[i] * s[i - 1] for i in range(5)) / 2
CYCLE_BOUND = (25 + 5 * 5**0.5) / 8  # Goemans and Williamson's, on five vertices


def by_prove(f, given, value, **options):
    assert not sos.prove(f <= value - 0.01, given, **options)
    return value if sos.prove(f <= value + 0.01, given, **options) else None


def by_maximize(f, given, _, **options):
    return float(sos.maximize(f, given, **options).upper_bound)


def by_find(f, given, _, **options):
    a, b = sos.variables("a b")
    found = sos.find([f <= a + b, a >= b], given, unknowns=[a, b], minimize=a + b, **options)
    return float(found.objective)


def by_relaxation(f, given, _, solver=None, **options):
    return sos.System(given).relax(**options).solve(-f, solver)(f)


def by_batch(f, given, _, **options):
    batch = sos.Batch()
    batch.minimize(-f, given, name="f", **options)
    return -float(batch.run()["f"].lower_bound)


ENTRY_POINTS = pytest.mark.parametrize(
    "bound", [by_prove, by_maximize, by_find, by_relaxation, by_batch]
)


@ENTRY_POINTS
@pytest.mark.parametrize("solver", ["interior", "clarabel", "scs"])
def test_solver(bound, solver):
    found = bound(CUT, s**2 == 1, CYCLE_BOUND, degree=2, solver=solver)
    assert found == pytest.approx(CYCLE_BOUND, abs=1e-3)


@ENTRY_POINTS
def test_an_unknown_solver(bound):
    with pytest.raises(sos.InputError, match="no solver 'mosek'"):
        bound(CUT, s**2 == 1, 4, degree=2, solver="mosek")


@ENTRY_POINTS
def test_cliques(bound):
    # The edges of a cycle are not chordal. As cliques, each of them can be cut by itself.
    edges = list(pairwise([*s, s[0]]))
    assert bound(CUT, s**2 == 1, 5, degree=4, cliques=edges) == pytest.approx(5, abs=1e-4)
    assert bound(CUT, s**2 == 1, 4, degree=4) == pytest.approx(4, abs=1e-4)


@ENTRY_POINTS
def test_degree_in(bound):
    found = bound(CUT, s**2 == 1, CYCLE_BOUND, degree=4, degree_in={"s": 2})
    assert found == pytest.approx(CYCLE_BOUND, abs=1e-4)


@pytest.mark.parametrize(("degree", "value"), [(2, CYCLE_BOUND), (4, 4)])
def test_each_bound_has_its_dual(degree, value):
    pE = sos.maximize(CUT, s**2 == 1, degree=degree).pseudoexpectation
    assert isinstance(pE, sos.Pseudoexpectation)
    assert (pE(CUT), pE(s[0] ** 2)) == pytest.approx((value, 1), abs=1e-4)
    assert pE(s.sum() ** 2) >= -1e-6


def test_evidence_against_a_claim_is_the_same_type():
    pE = sos.prove(CUT <= 4, s**2 == 1, degree=2).pseudoexpectation
    assert isinstance(pE, sos.Pseudoexpectation)
    assert 4 < pE.exact(CUT) <= CYCLE_BOUND


def test_a_certificate_from_our_own_solution():
    relaxation = sos.System(s**2 == 1).relax(2)
    certificate = relaxation.certificate(relaxation.solve(-CUT), -CUT)
    claim = sos.verify(certificate, given=s**2 == 1, degree=2).conclusion
    assert not (bound := claim.polynomial + CUT).degree
    assert float(bound.constant) == pytest.approx(CYCLE_BOUND, abs=1e-4)


def test_find_uses_sparsity_unasked():
    w = sos.vector("w", 30)
    a, b = sos.variables("a b")
    chain = (w**4).sum() - w[:-1] @ w[1:] - w.sum()
    found = sos.find([chain + a + b * w[0] ** 2 >= 0, b <= 1], unknowns=[a, b], minimize=a)
    terms = [t for step in found.certificate.content.values() for t in step.terms]
    grams = [t.sigma for t in terms if isinstance(t, Product) and isinstance(t.sigma, Gram)]
    assert found and max(len(gram.basis) for gram in grams) <= 10


def test_size_limits_apply_after_the_reductions():
    a = sos.vector("a", 60)
    assert sos.prove((a @ a) ** 2 >= 0)
    assert sos.prove((a @ a) ** 2 >= a[0] ** 2).status == "disproved"


@pytest.mark.slow
def test_a_tight_claim_on_the_cube():
    total = sos.vector("w", 20).sum()
    cube = sos.vector("w", 20) ** 2 == sos.vector("w", 20)
    assert sos.prove(total * (total - 1) >= 0, cube)
    assert sos.prove(total * (total - 2) >= 0, cube).status == "disproved"


@pytest.mark.slow
def test_the_clique_number_of_a_random_graph():
    rng, w = random.Random(1), sos.vector("w", 30)
    graph = nx.Graph(edge for edge in combinations(range(30), 2) if rng.random() < 0.5)
    given = [w**2 == w, *(w[i] * w[j] == 0 for i, j in nx.non_edges(graph))]
    clique = max(map(len, nx.find_cliques(graph)))
    assert clique <= sos.maximize(w.sum(), given, degree=4).upper_bound < clique + 1


@pytest.mark.slow
def test_a_lyapunov_function_for_a_ring():
    z = sos.vector("z", 12)
    field = [-z[i] - z[i] ** 3 + z[i - 1] / 2 for i in range(12)]
    V = sos.template("V", z, range(2, 5))
    found = sos.find([z @ z <= V, sos.derivative(V, z) @ field <= 0], unknowns=V)
    assert sos.verify(found.certificate, sos.derivative(found(V), z) @ field <= 0)


def test_no_proof_of_a_degree_is_told_from_a_tight_claim():
    w = sos.vector("w", 9)
    result = sos.prove((w.sum() - 1) * (w.sum() - 2) >= 0, w * w == w, degree=4)
    assert result.cause == "no-proof-of-degree"


def test_a_matrix_hypothesis_implies_its_determinant():
    assert sos.prove("x*y >= 1", "[[x, 1], [1, y]] >> 0")
    assert sos.prove("x*y >= 2", "[[x, 1], [1, y]] >> 0").status == "disproved"


@pytest.mark.slow
def test_thousands_of_linear_hypotheses():
    w = sos.vector("w", 3000)
    assert sos.prove(w.sum() <= 3000, [w >= 0, w <= 1])


@pytest.mark.parametrize("size", [10**-12, 1, 10**10, 10**25])
def test_find_has_no_range(size):
    found = sos.find(f"x^2 <= {size}", "x^2 <= c", unknowns="c", maximize="c")
    assert float(found.objective) == pytest.approx(size, rel=1e-5)


@pytest.mark.parametrize("box", ["1e4", "1e8", "1e12"])
def test_find_on_a_wide_box(box):
    found = sos.find("x^4 - 3*x^2 + x + c >= 0", f"x^2 <= {box}", unknowns="c", minimize="c")
    assert float(found.objective) == pytest.approx(3.513905, abs=1e-4)


def test_the_advice_for_a_quadratic_objective_works():
    with pytest.raises(sos.InputError, match="add an unknown t"):
        sos.find("x^2 + c >= 2*x", unknowns="c", minimize="c^2")
    found = sos.find(["x^2 + c >= 2*x", "[[t, c], [c, 1]] >> 0"], unknowns="c t", minimize="t")
    assert float(found.objective) == pytest.approx(1, abs=1e-5)


@pytest.mark.slow
def test_a_monomial_outside_the_cliques_is_named():
    box, chain = "x^2 <= 1, y^2 <= 1, z^2 <= 1", [["x", "y"], ["y", "z"]]
    assert "No clique holds the monomial x*z" in sos.prove("x*z <= 2", box, cliques=chain).reason
    assert "x*z" in sos.minimize("x*z", box, cliques=chain).reason
    assert sos.prove("x*y <= 2", box, cliques=chain)


def test_a_clique_may_name_an_unknown():
    found = sos.find("x^2 + c >= 2*x", unknowns="c", minimize="c", cliques=[["c", "x"]])
    assert found.objective == 1


def test_a_batch_passes_its_options_to_each_claim():
    claims = {"cut": CUT <= 4.6, "true": CUT <= 4}
    results = sos.Batch(claims, s**2 == 1, 4, degree_in={"s": 2}).run()
    assert [result.status for result in results.values()] == ["proved", "unknown"]
