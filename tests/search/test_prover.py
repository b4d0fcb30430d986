import math
import pickle
import random
from collections import Counter
from fractions import Fraction

import oracle
import pytest

import sosproof as sos
from sosproof.core.algebra import product, rational
from sosproof.core.kernel import Assume, Identity
from sosproof.search.findings import Point, Proof

x, y, z = sos.variables("x y z")
MOTZKIN = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1


def assert_disproved(result, claim, given):
    assert result.status == "disproved", result.reason
    assert not result
    assert result.certificate is None
    point = {name: rational(value) for name, value in result.counterexample.items()}
    assert all(relation.holds_at(point) for relation in sos.System(given))
    assert not sos.relation(claim).holds_at(point)


@pytest.mark.parametrize(
    ("claim", "twin", "given"),
    [
        ("x^2 + y^2 >= 2*x*y", "x^2 + y^2 > 2*x*y", []),
        ("x^4 + y^4 + z^4 >= 4*x*y*z - 1", "x^4 + y^4 + z^4 >= 4*x*y*z - 0.999999", []),
        ("(x - 1000)^4 + (y - x)^2 >= 0", "(x - 1000)^4 + (y - x)^2 >= 0.001", []),
        ("x^40 + y^40 >= 2*x^20*y^20", "x^40 + y^40 >= 2.001*x^20*y^20", []),
        ("x + y <= 1.415", "x + y <= 1.414", ["x^2 + y^2 = 1"]),
        ("x + y + z <= 3", "x + y + z <= 2.99", ["x^2 + 2*y^2 + 2*z^2 = 4.5"]),
        ("x + y >= 2", "x + y >= 2.01", ["x*y = 1", "x >= 0", "y >= 0"]),
        ("z - y >= -1/4", "z - y >= -0.24", ["y = x^2", "z = y^2"]),
        ("x = y", "x = -y", ["x >= y", "y >= x"]),
        ("x*y = 2", "x = 1", ["x + y = 3", "x^2 + y^2 = 5"]),
        ("x + y > 0", "x + y > 0.001", ["x > 0", "y >= 0"]),
        ("x + y >= 2", "x + 2*y >= 2.9", ["[[x, 1], [1, y]] >> 0"]),
        ("x + y >= 0", "x + y > 0", ["[[x]] >> 0", "y >= 0"]),
        ("x*y <= 6", "x*y <= 5", ["x^2 = 2*x", "y^2 = 4*y - 3"]),
        ("10^200*x^2 + y^2/10^200 >= 2*x*y", "10^200*x^2 + y^2/10^200 >= 3*x*y", []),
    ],
)
def test_true_claims_and_their_false_twins(claim, twin, given):
    result = sos.prove(claim, given)
    assert result.status == "proved", result.reason
    assert not result.vacuous
    assert sos.verify(result.certificate, claim, given).conclusion == result.theorem.conclusion
    assert_disproved(sos.prove(twin, given), twin, given)


@pytest.mark.parametrize("n", [11, 13, 15])
def test_the_float_one_over_n(n):
    v = sos.vector("v", n)
    assert sos.prove((v.sum() * (1 / n)) ** 2 <= (v**2).sum() * (1 / n))
    assert sos.prove((v.sum() * (1 / n)) ** 2 <= (v**2).sum() / (n + 1e-6)).status == "disproved"


def test_a_disproof_by_a_long_decimal_says_so():
    rounded = sos.prove((math.sqrt(2) * x) ** 2 <= 2 * x**2)
    assert rounded.status == "disproved"
    assert "float 1.4142135623730951" in rounded.reason
    assert "float" not in sos.prove("1.4142135623730951*x <= 1").reason
    assert "float" not in sos.prove(0.1 * x <= 1e-9).reason


def test_a_disproof_by_a_run_together_name_says_so():
    assert "x*y" in sos.prove("x^2 + y^2 >= xy").reason


def test_refutation_needs_its_matrix_hypothesis():
    A = sos.matrix("A", 3, symmetric=True)
    scalars = [A.diagonal() == 1, A[0, 1] + A[0, 2] + A[1, 2] <= -1.6]
    result = sos.refute([A >> 0, scalars])
    assert (A >> 0) in sos.verify(result.certificate, "0 >= 1", [A >> 0, scalars]).hypotheses
    assert sos.refute(scalars).status == "disproved"
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(result.certificate, "0 >= 1", scalars)


def test_a_matrix_claim():
    claim = sos.psd([[1, x], [x, 2 - x**2]])
    result = sos.prove(claim, x**2 <= 1)
    assert sos.verify(result.certificate, claim, x**2 <= 1).conclusion.variables == {
        "x",
        "v[0]",
        "v[1]",
    }
    assert sos.prove(claim, x**2 <= 1.1).status == "disproved"
    # A hypothesis on the user's own v must not restrict the direction.
    assert sos.prove("[[1, 0], [0, -1]] >> 0", "v[1] = 0").status == "disproved"


def test_several_claims():
    result = sos.prove("-1 <= x <= 1", "x^2 + y^2 = 1")
    assert len(sos.verify_all(result.certificate, "-1 <= x <= 1", "x^2 + y^2 = 1")) == 2
    assert sos.prove([MOTZKIN >= 0, z >= 0], degree=6).status == "disproved"


@pytest.mark.parametrize("claim", ["x >= 5", "x > y^3", "x = 7", "x^2 >= -1"])
def test_contradictory_hypotheses_are_reported(claim):
    result = sos.prove(claim, ["x^2 <= 1", "x >= 1.01"])
    assert result.vacuous
    assert "contradict" in result.reason


@pytest.mark.parametrize(
    ("claim", "given", "degree"),
    [
        (MOTZKIN >= 0, [], 6),
        (x**2 <= 1.1, [x >= -1, x <= 1], 2),
        (x * y + y * z + x * z >= -1, [x**2 == 1, y**2 == 1, z**2 == 1], 2),
    ],
)
def test_no_proof_of_this_degree(claim, given, degree):
    result = sos.prove(claim, given, degree=degree)
    assert (result.status, result.cause) == ("unknown", "no-proof-of-degree")
    assert result.pseudoexpectation(claim.polynomial) < 0
    assert sos.verify(result.pseudoexpectation).degree == degree
    assert sos.prove(claim, given).pseudoexpectation is None


def test_a_hypothesis_above_the_degree_is_unused():
    result = sos.prove(x <= 2, [x**4 <= 1, x**2 <= 3], degree=2)
    assert result.theorem.hypotheses == {x**2 <= 3}
    assert result.unused == (x**4 <= 1,)
    assert "x^4 <= 1" in result.reason


def test_a_large_interior_claim():
    rng, v = random.Random(1), [x**0, *sos.vector("v", 9)]
    basis = [a * b for i, a in enumerate(v) for b in v[i:]]
    p = sos.total(m**2 + sos.total(rng.randint(-2, 2) * n for n in basis) ** 2 for m in basis)
    result = sos.prove(p > 0)
    assert sos.verify(pickle.loads(pickle.dumps(result)).certificate, p > 0).degree == 4
    assert sos.prove(p >= p.constant + 1).status == "disproved"


@pytest.mark.slow
def test_what_cannot_fit_is_refused_with_advice():
    v = sos.vector("v", 60)
    result = sos.prove((v**6).sum() + 9999 >= v.sum() ** 2, (v**2).sum() <= 1, degree=6)
    assert (result.status, result.cause) == ("unknown", "too-large")
    assert "Lower the degree" in result.reason


def test_minimize():
    m = sos.minimize("x^4 - 3*x^2 + x")
    root = -1.3008395659415772  # of 4x³ − 6x + 1
    least = root**4 - 3 * root**2 + root
    assert isinstance(m.lower_bound, Fraction)
    assert least - 1e-6 < m.lower_bound < least < m.upper_bound < least + 1e-6
    assert m.value == pytest.approx(least)
    assert m.minimizers == [{"x": pytest.approx(root)}]
    assert m.upper_bound == m.point["x"] ** 4 - 3 * m.point["x"] ** 2 + m.point["x"]
    assert sos.verify(m.certificate, x**4 - 3 * x**2 + x >= m.lower_bound)


def test_maximize():
    m = sos.maximize(x * y, x**2 + 4 * y**2 == 8)
    assert m.lower_bound == m.upper_bound == 2
    assert sorted(round(point["x"], 4) for point in m.maximizers) == [-2, 2]
    assert sos.verify(m.certificate, x * y <= 2, x**2 + 4 * y**2 == 8)


def test_a_weak_degree_gives_a_weak_bound_and_no_minimizers():
    m = sos.minimize(x * y + y * z + x * z, [x**2 == 1, y**2 == 1, z**2 == 1], degree=2)
    assert -1.5001 < m.lower_bound <= -1.5
    assert (m.upper_bound, m.minimizers) == (-1, [])
    assert "may not be tight" in m.reason


@pytest.mark.parametrize(
    ("objective", "given"), [("x^3", []), ("x*y", ["x >= 0"]), ("x^2 - y^2/10^9", [])]
)
def test_unbounded_objectives(objective, given):
    m = sos.minimize(objective, given)
    assert (m.status, m.lower_bound, m.value, m.minimizers) == ("unknown", None, None, [])
    assert "unbounded" in m.reason


@pytest.mark.parametrize(
    ("objective", "given", "least"),
    [("5", [], 5), ("x", "x > 0", 0), ("(x - 1e6)^2 + 1e12*(y - 1e-6)^2 + 3", [], 3)],
)
def test_degenerate_minima(objective, given, least):
    assert sos.minimize(objective, given).lower_bound == least


@pytest.mark.parametrize("scale", ["1e400", "1e-400"])
def test_values_beyond_floating_point_give_no_wrong_bound(scale):
    m = sos.minimize(f"{scale}*(x^2 - 2*x + y^2)")
    assert (
        "floating point" in m.reason if m.lower_bound is None else m.lower_bound <= -Fraction(scale)
    )


def test_minimizing_over_nothing():
    m = sos.minimize(x, [x**2 + y**2 <= 1, x + y >= 2])
    assert m.vacuous
    assert (m.lower_bound, m.upper_bound) == (None, None)
    assert sos.verify(m.certificate).conclusion == sos.relation("0 >= 1")


def test_answers_are_deterministic():
    first, second = (sos.minimize(MOTZKIN + x / 7, x**2 + y**2 <= 4) for _ in range(2))
    assert first.certificate.to_json() == second.certificate.to_json()


@pytest.mark.parametrize(
    "lie",
    [
        Proof(sos.Certificate({"claim": Identity(x >= 0, ())})),
        Proof(sos.Certificate({"claim": Assume(x >= 0)})),
        Proof(sos.Certificate({"claim": Assume(x <= 1)})),
        Point({"x": rational(1)}),
    ],
)
def test_a_lying_search_is_not_believed(lie, monkeypatch):
    monkeypatch.setattr("sosproof.worker.stream", lambda *_: iter([lie]))
    with pytest.raises(sos.InvalidCertificate):
        sos.prove(x >= 0, x <= 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"degree": -1}, "whole number"),
        ({"degree": 2.5}, "whole number"),
        ({"degree": 10**9}, "limit"),
        ({"time_limit": float("nan")}, "seconds"),
        ({"time_limit": "soon"}, "seconds"),
        ({"given": [x]}, "expected a relation"),
        ({"given": [1 >= 0]}, "decided the comparison"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.prove(x**2 >= 0, **options)


def random_problem(rng):
    names = [x, y, z][: rng.choice([1, 2, 2, 3])]

    def polynomial(degree):
        monomials = (
            product(rng.choices(names, k=rng.randint(0, degree))) for _ in range(rng.randint(1, 4))
        )
        return sos.total(rng.randint(-3, 3) * m for m in monomials)

    def relate(p):
        return rng.choices([p >= 0, p > 0, p == 0], [6, 3, 1])[0]

    given = [relate(polynomial(rng.randint(1, 2))) for _ in range(rng.randint(0, 3))]
    # Squares and multiples of hypotheses make the claim true, and noise may then spoil it.
    p = sos.total(polynomial(2) ** 2 for _ in range(rng.randint(0, 2)))
    p += sos.total(polynomial(1) ** 2 * g.polynomial for g in given if rng.random() < 0.6)
    return relate(
        p + rng.choice([0, 0, 1, 1, Fraction(1, 1000)]) * polynomial(rng.randint(0, 3))
    ), given


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_no_answer_contradicts_z3(seed):
    rng, agreed = random.Random(seed), Counter()
    for _ in range(100):
        claim, given = random_problem(rng)
        result = sos.prove(claim, given, time_limit=6)
        if result.status != "unknown" and (truth := oracle.holds(claim, given)) is not None:
            assert truth == (result.status == "proved"), (claim, given)
            agreed[truth] += 1
    assert min(agreed[True], agreed[False]) > 20
    assert agreed.total() >= 85
