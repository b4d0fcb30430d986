import json
import math
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.hermite_e import hermegauss

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof.core.statements.laws import Law

(z,) = sos.variables("z")
PAPER_C = 2 * math.sqrt(math.e)
TINY = F(1, 10**12)
QUARTIC = (1 - z**2 / 3) ** 2  # at η = 1/4, c is 8/3


def reloaded(certificate):
    return sos.Certificate.from_json(certificate.to_json())


@pytest.mark.slow
@pytest.mark.parametrize(("n", "degree"), [(2, 4), (4, 4), (10, 28), (20, 116), (32, 296)])
def test_the_least_degree(n, degree):
    I, m = ac.polynomial(F(1, n)), degree // 4
    assert I.degree == len(I.coefficients) - 1 == degree
    assert I.c == n * math.prod(F(2 * k, 2 * k + 1) for k in range(1, m + 1)) <= PAPER_C
    assert dict(sos.verify(reloaded(I.certificate)).subject) == {
        "kind": "anticoncentration",
        "law": "gaussian",
        "eta": F(1, n),
        "rho": 1,
        "c": I.c,
        "degree": degree,
    }


def test_the_closed_form_is_hermite():
    t = sympy.Symbol("z")
    hermite = sympy.hermite_prob(7, t)
    expected = sympy.expand((sympy.cancel(hermite / t) / hermite.diff(t).subs(t, 0)) ** 2)
    assert ac.polynomial(F(1, 4), 14, method="closed-form").polynomial == sos.polynomial(expected)
    assert ac.polynomial(F(1, 2), 24, method="closed-form")([0, 0]) == [1, 1]
    with pytest.raises(ac.Rejected, match="condition 1"):  # m = 7 is past 3/(2η²)
        ac.polynomial(F(1, 2), 28, method="closed-form")


# From a linear program on a grid in floating point, so slightly low.
OPTIMA = {
    2: [1.067, 0.813, 0.682, 0.619, 0.591, 0.589],
    4: [2.133, 1.625, 1.364, 1.198, 0.993, 0.866],
    10: [5.333, 4.063, 3.410, 2.995, 2.481, 2.165],
}


@pytest.mark.slow
@pytest.mark.parametrize("n", OPTIMA)
def test_the_optimum(n):
    for degree, c in zip((8, 16, 24, 32, 48, 64), OPTIMA[n], strict=True):
        I = ac.polynomial(F(1, n), degree)
        assert I.degree <= degree and I.c == pytest.approx(c, rel=0.003)


def test_low_degrees_and_wide_intervals():
    assert [ac.polynomial(F(1, 4), d).coefficients for d in (0, 3)] == [[1], [1]]
    assert "constant 1" in ac.polynomial(F(1, 4), 2).reason
    wide = ac.polynomial(3)
    assert wide.method == "optimal" and wide.c * 3 < 1


@pytest.mark.parametrize("eta", [F(1, 2), F(1, 4)])
def test_the_papers_construction_works_at_a_wider_spacing(eta):
    I = ac.polynomial(eta, method="paper", nodes=11, spacing=F(19, 20))
    assert I.degree == 20 and 1.5 < I.c < 2.51
    for node in (0, F(19, 20)):
        assert I(node) == pytest.approx(math.exp((1 - (node / eta) ** 2) / 2), rel=1e-8)
    assert ac.polynomial(eta, method="paper").degree == 20


@pytest.mark.slow
def test_the_papers_construction_takes_more_nodes_as_eta_shrinks():
    assert ac.polynomial(F(1, 10), method="paper").degree > 20
    assert ac.polynomial(F(1, 2), 18, method="paper").degree == 16


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [5, 21, 81])
def test_the_papers_own_spacing_is_rejected_with_the_true_c(nodes):
    with pytest.raises(ac.Rejected, match=r"condition 2.*needs c = ~") as caught:
        ac.polynomial(F(1, 2), method="paper", nodes=nodes, spacing=F(1, 1600))
    result = caught.value.result
    assert sos.verify(reloaded(result.evidence)).kind == "counterexample"
    assert result.least_c > 10**27
    if nodes == 5:
        x, (points, weights) = np.arange(-2, 3) / 1600, hermegauss(5)
        basis = [np.prod([(points - b) / (a - b) for b in x if b != a], axis=0) for a in x]
        mean = np.exp(0.5 - 2 * x**2) @ np.square(basis) @ weights / weights.sum()
        assert float(result.least_c) == pytest.approx(2 * mean, rel=1e-7)


@pytest.mark.parametrize(
    "I",
    [QUARTIC, "(1 - x^2/3)^2", [1, 0, F(-2, 3), 0, F(1, 9)], (1 - sympy.Symbol("t") ** 2 / 3) ** 2],
)
def test_check_proves(I):
    result = ac.check(I, eta=F(1, 4), c=3)
    assert result and result.status == "proved" and result.least_c == F(8, 3)
    assert sos.verify(reloaded(result.certificate)).subject["c"] == 3


@pytest.mark.parametrize(
    ("condition", "I", "c"),
    [
        ("nonnegative", QUARTIC * (1 + TINY) - TINY, 3),
        ("dominates", QUARTIC * (1 - TINY), 3),
        ("dominates", QUARTIC * (1 + TINY * z + z**2), 30),
        ("dominates", 0 * z, 3),
        ("expectation", QUARTIC, F(8, 3) - TINY),
    ],
)
def test_check_disproves_a_near_miss(condition, I, c):
    result = ac.check(I, F(1, 4), c)
    assert (result.status, result.condition, result.certificate) == ("disproved", condition, None)
    ((name, point),) = result.counterexample.items()
    if condition == "expectation":
        assert name == "s" and 0 <= point <= 1
        assert point * (1 - 2 * point / 3 + point**2 / 3) > c / 4
    else:
        value = I.substitute({"z": point}).constant
        assert F(str(value)) < (0 if condition == "nonnegative" else 1 - 16 * point**2)


def test_the_worst_direction_may_be_short():
    # A coordinate of the sphere in 3 dimensions is uniform.
    I, law = (1 - z**2 / 2) ** 2 * (1 - z**2 / 3) ** 6, "sphere:3"
    x, s = np.linspace(-1, 1, 2001)[1::2] * 3**0.5, np.linspace(0, 1, 1001)[:, None]
    value = s[:, 0] * ((1 - s * x**2 / 2) ** 2 * (1 - s * x**2 / 3) ** 6).mean(axis=1)
    assert ac.check(I, F(1, 4), law=law).least_c == pytest.approx(4 * value.max(), rel=1e-4)
    bump = (1 - z**2) ** 2
    result = ac.check(bump, F(1, 4), law=[1, F(101, 100)])
    assert result.least_c == pytest.approx(4 * max(s - 2 * s**2 + 1.01 * s**3)[0], rel=1e-4)
    assert not ac.check(bump, F(1, 4), result.least_c * F(999_999, 10**6), law=[1, F(101, 100)])


@settings(max_examples=15)
@given(st.integers(2, 40), st.integers(0, 14), st.fractions(F(1, 10), 1, max_denominator=12))
def test_a_sphere_by_name_and_by_its_moments(d, degree, eta):
    moments = [
        F(d**j * math.prod(range(1, 2 * j, 2)), math.prod(range(d, d + 2 * j, 2)))
        for j in range(1, 8)
    ]
    named, listed = (ac.polynomial(eta, degree, law=law) for law in (f"sphere:{d}", moments))
    assert named.polynomial == listed.polynomial and named.c == listed.c <= 1 / eta
    assert Law.of(sos.verify(reloaded(listed.certificate)).subject["law"]) == Law.of(moments)


def test_any_radius():
    I, unit = ac.polynomial(F(1, 10), rho=F(5, 2)), ac.polynomial(F(1, 10))
    assert I.c == unit.c and I.polynomial == unit(z / F(5, 2))
    v = sos.vector("v", 2)
    claim = (v @ v) * (1 - v @ v / 6 + (v @ v) ** 2 / 48) <= F(8, 3)
    theorem = ac.polynomial(F(1, 4), rho=2).expectation(v)
    assert sos.verify(theorem.certificate, claim=claim, given=v @ v <= 4).putinar


@pytest.mark.parametrize("covariance", [[[1, 0], [0, 2]], [[3, 0], [0, 3]]])
@pytest.mark.parametrize("degree", [0, 4])
def test_condition_2_under_a_diagonal_map(covariance, degree):
    I, v = ac.polynomial(F(1, 4), degree, covariance=covariance), sos.vector("v", 2)
    s = v @ covariance @ v
    mean = sum(a * m for a, m in zip(I.coefficients[::2], [1, s, 3 * s**2], strict=False))
    sos.verify(I.expectation(v).certificate, claim=(v @ v) * mean <= I.c / 4, given=v @ v <= 1)
    with pytest.raises(sos.InputError, match="needs 2"):
        I.expectation(v[:1])


def test_what_check_cannot_read():
    for I in (np.poly1d([1, 0, 2]), np.polynomial.HermiteE([1, 0, 2]), "x*y", ["x"]):
        with pytest.raises(sos.InputError):
            ac.check(I, F(1, 4))


def test_a_linear_map():
    A, eta = np.array([[2, 1], [0, 2]]), F(1, 4)
    I = ac.polynomial(eta, transform=A)
    low, high = np.linalg.eigvalsh(A @ A.T)
    assert I.c <= PAPER_C * high**0.5 / low <= PAPER_C * high / low**1.5 and I.c * eta < 1
    assert I.polynomial == ac.polynomial(eta, covariance=A @ A.T).polynomial
    assert sos.verify(reloaded(I.certificate)).subject["covariance"] == ((5, 2), (2, 4))
    v, small = sos.vector("v", 2), ac.polynomial(eta, 8, transform=A)
    s = v @ A @ A.T @ v
    mean = sum(
        a * math.prod(range(1, k, 2)) * s ** (k // 2) for k, a in enumerate(small.coefficients)
    )
    claim = (v @ v) * mean <= small.c * eta
    assert sos.verify(small.expectation(v).certificate, claim=claim, given=v @ v <= 1).putinar
    assert ac.check(small, eta, small.c, transform=A)
    assert ac.check(small.polynomial, eta, small.c, transform=2 * A).condition == "expectation"


@pytest.mark.parametrize(
    "change",
    [
        {"eta": "1/5"}, {"c": "2"}, {"c": "3"}, {"rho": "2"}, {"eta": "0"}, {"eta": "1/0"},
        {"eta": "0.25"}, {"law": "sphere:3"}, {"law": "1,2"}, {"law": "1"}, {"law": "cauchy"},
        {"law": ""}, {"coefficients": "1"}, {"coefficients": ""}, {"tau": "0"},
        {"covariance": "1"}, {"covariance": "2", "low": "1", "high": "1"},
        {"covariance": "1,0;", "low": "1", "high": "1"},
    ],
    ids=str,
)  # fmt: skip
def test_a_changed_subject_is_invalid(change):
    certificate = sos.load("anticoncentration-1-4")
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(replace(certificate, subject={**certificate.subject, **change}))


def test_changed_theorems_are_invalid():
    certificate = sos.load("anticoncentration-1-4")
    steps = certificate.content
    assumed = sos.core.kernel.Assume(sos.verify_all(certificate)["dominates"].conclusion)
    for other in (
        replace(certificate, content={**steps, "dominates": assumed}),
        replace(certificate, content={**steps, "dominates": steps["nonnegative"]}),
        replace(certificate, content={k: steps[k] for k in ("dominates", "expectation")}),
        replace(certificate, parameters=frozenset("z")),
        replace(ac.check("1", 1, F(1, 2)).evidence, subject=certificate.subject),
    ):
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(other)
    with pytest.raises(sos.InvalidCertificate, match="not about any data"):
        sos.verify(certificate, data=[[1]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"eta": 0}, "positive"),
        ({"eta": "x"}, "a number"),
        ({"eta": float("nan")}, "finite"),
        ({"eta": 1e-9}, "limit"),
        ({"degree": -4}, "whole number"),
        ({"degree": 1000}, "limit"),
        ({"method": "best"}, "one of"),
        ({"nodes": 5}, "paper"),
        ({"method": "paper", "nodes": 0}, "nodes"),
        ({"law": [1, 1, 3, 15]}, "positive definite"),
        ({"law": [1, 0, 1, 0, 3]}, "positive definite"),
        ({"law": [1, 3], "degree": 8}, "up to order 8"),
        ({"law": {2: 1, 4: 3}, "eta": 0.1}, "too few moments"),
        ({"law": "sphere:1"}, "D >= 2"),
        ({"covariance": [[1, 2], [2, 1]]}, "positive definite"),
        ({"transform": [[1, 2], [2, 4]]}, "invertible"),
    ],
    ids=str,
)
def test_bad_input(options, cause):
    with pytest.raises(sos.InputError, match=cause):
        ac.polynomial(**{"eta": F(1, 2), **options})


def test_time_limits():
    with pytest.raises(sos.OutOfTime):
        ac.polynomial(F(1, 100), time_limit=0)
    assert ac.check(QUARTIC, F(1, 4), time_limit=0).status == "unknown"


@pytest.mark.parametrize("n", [2, 4, 10, 20])
def test_the_bundled_polynomials(n):
    subject = sos.verify(sos.load(f"anticoncentration-1-{n}")).subject
    assert subject["eta"] == F(1, n) and subject["c"] <= PAPER_C and subject["c"] < n


def test_a_file_comes_before_a_bundled_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "snapping" in sos.bundled()
    with pytest.raises(sos.InputError, match="Did you mean snapping"):
        sos.load("snaping")
    sos.load("lemma-am-gm").save("snapping")
    assert sos.verify("snapping").degree == 3


def test_verifying_one_needs_no_numpy():
    code = "import sys, sosproof; sosproof.verify('anticoncentration-1-10'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert (
        "sosproof.core.statements.indicator" in modules.split() and "numpy" not in modules.split()
    )


@pytest.mark.slow
def test_the_command(command, tmp_path):
    built = command("anticoncentration", "--eta", "0.1", "-o", "I.json", "--json")
    assert (built.returncode, json.loads(built.stdout)["c"]) == (0, "4096/1287")
    assert json.loads(command("verify", "I.json", "--json").stdout)["subject"] == {
        "kind": "anticoncentration",
        "law": "gaussian",
        "eta": "1/10",
        "rho": "1",
        "c": "4096/1287",
        "degree": 28,
    }
    (tmp_path / "I.txt").write_text("(1 - z²/3)²\n", encoding="utf-8")
    failed = command("anticoncentration", "--eta", "1/4", "--check", "I.txt", "-c", "2", "--json")
    assert (failed.returncode, json.loads(failed.stdout)["condition"]) == (1, "expectation")
    paper = ["--method", "paper", "--nodes", 5, "--spacing", "1/1600"]
    assert command("anticoncentration", "--eta", "1/2", *paper).returncode == 1
    for bad in ([], ["--eta", "-1"], ["--eta", "1", "-c", "2"], ["--order", "4"]):
        assert command("anticoncentration", *bad).returncode == 2
