"""Programs with unknown coefficients."""

import pickle
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction as F
from math import prod

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from textbook import PROGRAMS

import sosproof as sos
from sosproof import claim, derivative, find, template, worker
from sosproof.search.findings import Proof

x, y, a, b, c = sos.variables("x y a b c")


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_textbook(name):
    optimum, program = PROGRAMS[name]
    r = find(**program)
    assert (r.status, r.cause, r.vacuous) == ("proved", None, False), r.reason
    assert sos.verify(sos.Certificate.from_json(r.certificate.to_json()))
    if isinstance(optimum, float):
        assert float(r.objective) == pytest.approx(optimum, rel=1e-5)
    else:
        assert r.objective == optimum
    if optimum is not None:
        assert r.estimate == pytest.approx(float(optimum), rel=1e-5, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["am-gm", "young", "motzkin", "simplex", "chebyshev", "theta", "van der pol"]
)
def test_nothing_beats_the_optimum(name):
    optimum, program = PROGRAMS[name]
    if "maximize" in program:
        better = sos.polynomial(program["maximize"]) >= optimum * F(1001, 1000)
    else:
        better = sos.polynomial(program["minimize"]) <= optimum * F(999, 1000)
    r = find(**{**program, "claims": [program["claims"], better]})
    assert (r.status, r.values, r.objective, r.certificate) == ("unknown", {}, None, None)
    assert "infeasible" in r.reason


def test_the_certificate_proves_the_claims_with_the_values():
    V = template("v", [x, y], [2])
    positive, falling = x**2 + y**2 <= V, derivative(V, [x, y]) @ [y, -x - y + x**3] <= 0
    convex = derivative(derivative(V, [x, y]), [x, y]) >> 0
    disc = x**2 + y**2 <= F(1, 4)
    r = find([positive, convex, claim(falling, disc)], unknowns=V)
    assert list(sos.verify_all(r.certificate)) == ["claim 1", "claim 2", "claim 3"]
    assert not sos.verify(r.certificate, claim=r(positive)).hypotheses
    assert sos.verify(r.certificate, claim=r(convex))
    assert sos.verify(r.certificate, claim=r(falling), given=disc).hypotheses == {disc}
    with pytest.raises(sos.InvalidCertificate, match="assumes"):
        sos.verify(r.certificate, claim=r(falling))
    assert sos.prove(r(falling)).status == "disproved"


@pytest.mark.parametrize("fault", ["value", "hypothesis", "missing"])
def test_the_search_is_not_believed(monkeypatch, fault):
    stream = worker.stream
    local = sos.prove("x >= 1", "x >= 1").certificate

    def corrupt(finding):
        if not isinstance(finding, Proof):
            return finding
        if fault == "value":
            return replace(finding, values={u: v + 1 for u, v in finding.values.items()})
        return replace(finding, certificate=local if fault == "hypothesis" else sos.Certificate({}))

    monkeypatch.setattr(worker, "stream", lambda *arguments: map(corrupt, stream(*arguments)))
    with pytest.raises(sos.InvalidCertificate):
        find("x >= c", "x^2 <= 1", unknowns="c", maximize="c")


def test_values_go_into_anything():
    P = sos.matrix("P", 2, symmetric=True)
    r = find([P == [[2, 1], [1, 3]], "3*c = 1"], unknowns="P c")
    assert r.values == {"P[0,0]": 2, "P[0,1]": 1, "P[1,1]": 3, "c": F(1, 3)}
    assert r(P).tolist() == [[2, 1], [1, 3]]
    assert r(P).astype(float).trace() == 5
    assert type(r(c)) is F
    assert r("c*x^2").same(x**2 / 3)
    assert r([c, [6 * c]]) == [F(1, 3), [2]]
    assert r(x >= c) == (x >= F(1, 3))
    assert "c = 1/3" in str(r)
    assert pickle.loads(pickle.dumps(r)).values == r.values


def test_sympy():
    s, k = sympy.Symbol("s", nonnegative=True), sympy.Symbol("k", positive=True)
    r = find(s**3 + 2 >= k * s, unknowns=k, maximize=k)
    assert r.objective == 3
    assert r(s**3 + 2 - k * s) == s**3 - 3 * s + 2
    assert r(sympy.Matrix([k, 2 * k])) == sympy.Matrix([3, 6])
    assert not find(s + 1 <= 1 - k * s, unknowns=k)  # k > 0 is a constraint, not a hypothesis
    M = sympy.MatrixSymbol("M", 1, 1)
    assert find(sos.psd(M - sympy.eye(1)), unknowns=M, minimize=M[0, 0])(M) == sympy.eye(1)


def test_a_hypothesis_on_unknowns_alone_is_a_constraint():
    assert find("x^2 + 5 >= c", "c <= 1", unknowns="c", maximize="c").objective == 1


def test_a_degree_asks_for_putinar_proofs():
    r = find("x*y >= c", "0 <= x <= 1, 0 <= y <= 1", unknowns="c", maximize="c", degree=2)
    assert (r.status, r.cause) == ("unknown", "no-proof-of-degree")
    r = find("x*y >= c", "x^2 <= x, y^2 <= y", unknowns="c", maximize="c", degree=2)
    assert (r.objective, r.theorem.putinar, r.theorem.degree) == (F(-1, 8), True, 2)
    assert find("x*y >= c", "0 <= x <= 1, 0 <= y <= 1", unknowns="c", maximize="c").objective == 0


@pytest.mark.parametrize(
    ("claims", "hypotheses"),
    [
        ("x^3 >= c", ()),
        ("x^2 - 1 >= c*x", ()),
        ("x*y >= c", "x >= 0"),
        ("[[c, 1], [1, 0]] >> 0", ()),
        ("c = 1, c = 2", ()),
        ("c*x^2 > 0", ()),
        ("x^2 >= 1, c >= 0", "x^2 <= c"),
    ],
)
def test_infeasible(claims, hypotheses):
    r = find(claims, hypotheses, unknowns="c", maximize="c")
    assert (r.status, r.unbounded, r.estimate) == ("unknown", False, None)
    assert "infeasible" in r.reason
    with pytest.raises(sos.InputError, match="no values"):
        r(c)


def test_a_stable_system_with_no_polynomial_lyapunov_function():
    V = template("V", [x, y], range(2, 5))
    claims = [x**2 + y**2 <= V, derivative(V, [x, y]) @ [x * y - x, -y] <= 0]
    assert "infeasible" in find(claims, unknowns=V).reason


@pytest.mark.parametrize(
    ("claims", "hypotheses", "unknowns"),
    [
        ("x^2 + c >= 0", (), "c"),
        ("x^2 + a >= 0, b + c = 1", (), "a b c"),
        ("x^2 + a >= c", (), "a c"),
        ("x >= c", "x >= 1, x <= 0", "c"),
        ("x^2 >= 0", "x^2 <= c", "c"),
    ],
)
def test_unbounded(claims, hypotheses, unknowns):
    r = find(claims, hypotheses, unknowns=unknowns, maximize="c")
    assert (r.status, r.unbounded, r.objective) == ("unknown", True, None)


def test_unbounded_along_no_ray():
    r = find("x^2 + 2*c*x + a >= 0", unknowns="a c", maximize="c")
    assert "unbounded" in r.reason


@pytest.mark.parametrize(
    "claims", ["c > 1, c < 1", "[[c, 2], [2, 2*c]] >> 0, [[2, c], [c, 1]] >> 0"]
)
def test_values_that_only_nearly_work(claims):
    r = find(claims, unknowns="c")
    assert r.status == "unknown"
    assert "nearly work" in r.reason


def test_an_infimum_that_is_not_attained():
    assert 0 < find("[[c, 1], [1, a]] >> 0", unknowns="a c", minimize="c").objective < 1e-5
    assert 2 - 1e-5 < find("x^2 + 1 > c*x", unknowns="c", maximize="c").objective < 2


def test_contradictory_hypotheses_are_reported():
    r = find("x >= c", "x >= 1, x <= 0", unknowns="c")
    assert r.vacuous
    assert "contradict" in r.reason


@pytest.mark.parametrize(
    ("claims", "hypotheses", "sense", "optimum"),
    [
        ("x^2 >= 1", "x >= c", "minimize", 1),
        ("x^2 >= 4", "x <= c", "maximize", -2),
        ("x*(10^4*x^3 - x) <= 0", "x^2 <= c", "maximize", F(1, 10**4)),
        ("x*(x^3 - 10^4*x) <= 0", "x^2 <= c", "maximize", 10**4),
        ("x <= 9, 3 <= c <= 5", "x <= c", "maximize", 5),
        ("x^2 + 9 >= c^2", (), "maximize", 3),
    ],
)
def test_bisection(claims, hypotheses, sense, optimum):
    r = find(claims, hypotheses, unknowns="c", **{sense: "2*c + 1"})
    assert (r.values, r.objective) == ({"c": optimum}, 2 * optimum + 1)


@pytest.mark.parametrize("n", [9, 15, 31])
def test_chebyshev_in_monomials(n):
    p = template("p", x, n - 1)
    r = find([x**n - p <= c, p - x**n <= c], "-1 <= x <= 1", unknowns=[p, c], minimize=c)
    assert 1 <= r.objective * 2 ** (n - 1) < 1 + 1e-5


def test_a_zero_that_an_equation_forces_at_high_degree():
    p = template("p", x, 24)
    claims = [p <= 1, p >= -1, p.substitute({"x": 1}) == 1]
    r = find(claims, x**2 <= 1, unknowns=p, maximize=derivative(p, x).substitute({"x": 1}))
    assert 1 - 1e-5 < r.objective / 24**2 <= 1  # the Markov brothers' inequality


@pytest.mark.parametrize("degree", [10, 20])
def test_a_tail_bound_from_gaussian_moments(degree):
    p = template("p", x, degree)
    mean = sum(prod(range(1, k, 2)) * p.coefficients[k] for k in range(0, degree + 1, 2))
    r = find([p >= 0, claim(p >= 1, x >= 1)], unknowns=p, minimize=mean)
    # The worst law with these moments is the Gauss-Radau rule with a node at 1.
    n = degree // 2
    steps = np.sqrt(np.arange(1, n + 1))
    jacobi = np.diag(steps, 1) + np.diag(steps, -1)
    jacobi[n, n] = 1 + n * np.linalg.inv(jacobi[:n, :n] - np.eye(n))[-1, -1]
    nodes, vectors = np.linalg.eigh(jacobi)
    assert float(r.objective) == pytest.approx((vectors[0, nodes > 0.999] ** 2).sum(), rel=1e-5)


def delsarte(dimension, degree, cosine=F(1, 2)):
    G = [x**0, x]
    for k in range(1, degree):
        G.append(((2 * k + dimension - 2) * x * G[-1] - k * G[-2]) / (k + dimension - 2))
    f = template("f", G[1:])
    claims = [claim(1 + f <= 0, [x >= -1, x <= cosine]), [u >= 0 for u in f.coefficients]]
    return find(claims, unknowns=f, minimize=1 + f.substitute({"x": 1}))


@pytest.mark.parametrize(
    ("code", "size"),
    [
        ((8, 6), 240),
        ((8, 14), 240),
        ((24, 10), 196_560),
        ((24, 11), 196_560),
        ((24, 16), 196_560),
        ((23, 7, F(1, 3)), 4_600),
    ],
)
def test_delsarte_bounds_are_exact(code, size):
    r = delsarte(*code)
    assert (r.objective, r.cause) == (size, None)


def test_an_irrational_optimum_is_approached():
    # The known bound of this program in dimension 4 is 25.558 to three places.
    assert 25.558 < delsarte(4, 9).objective < 25.559


def test_a_rational_optimum_with_irrational_contacts():
    p = template("p", x, 14)
    # Markov's inequality is tight for Chebyshev's polynomial.
    slope = p.derivative("x").substitute({"x": 1})
    assert find([p <= 1, p >= -1], "-1 <= x <= 1", unknowns=p, maximize=slope).objective == 14**2
    # The weight of the end point in Radau's quadrature with n nodes is 2/n².
    area = sum(u * F(2, k + 1) for k, u in enumerate(p.coefficients) if k % 2 == 0)
    claims = [claim(p >= 0, "-1 <= x <= 1"), p.substitute({"x": 1}) == 1]
    assert find(claims, unknowns=p, minimize=area).objective == F(2, 8**2)


@settings(max_examples=15)
@given(st.integers(-1000, 1000), st.integers(-4, 4), st.integers(1, 9))
def test_shifts_and_scales_do_not_matter(shift, tens, k):
    u = (x - shift) * F(10) ** tens
    r = find(u**4 + k**2 >= c * u**2, unknowns=c, maximize=c)
    assert 2 * k * (1 - 1e-5) < r.objective <= 2 * k


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_linear_programs_against_scipy(seed):
    rng = np.random.default_rng(seed)
    A, bounds, cost = rng.integers(-5, 6, (6, 3)), rng.integers(-2, 9, 6), rng.integers(1, 6, 3)
    u = sos.vector("u", 3)
    r = find(A @ u <= bounds, unknowns=u, minimize=cost @ u)
    expected = linprog(cost, A, bounds, bounds=(None, None), options={"presolve": False})
    assert (bool(r), r.unbounded) == (expected.status == 0, expected.status == 3)
    if r:
        assert float(r.objective) == pytest.approx(expected.fun, abs=1e-9)


def test_templates():
    assert template("p", "x y", 1).same(sos.polynomial("p[0] + p[1]*x + p[2]*y"))
    assert template("p", x, [0, 4]).same(sos.polynomial("p[0] + p[1]*x^4"))
    assert template("p", [x - 1, "y^2"]).same(sos.polynomial("p[0]*(x - 1) + p[1]*y^2"))
    assert len(template("p", sos.vector("x", 4), 3).coefficients) == 35
    with pytest.raises(sos.TooLarge):
        template("p", sos.vector("x", 50), 50)
    with pytest.raises(sos.InputError, match="variable"):
        template("p", [x + y], 2)
    with pytest.raises(sos.InputError, match="degree"):
        template("p", x)


def test_derivatives():
    assert derivative("x^3*y", x).same(3 * x**2 * y)
    assert derivative(x**2 * y, "x y").tolist() == [2 * x * y, x**2]
    assert derivative(x**2, [x]).tolist() == [2 * x]
    assert derivative([x * y, y], [x, y]).tolist() == [[y, x], [0 * x, x**0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"claims": "a*b*x^2 >= 1", "unknowns": "a b"}, r"product a\*b"),
        ({"claims": "c^2 >= 1"}, r"product c\*c"),
        ({"claims": "x <= 1", "given": "x <= c"}, "hypothesis of claim 1 holds c"),
        ({"claims": "x <= c", "given": "x <= a", "unknowns": "a c", "minimize": "c"}, "holds a"),
        ({"minimize": "c^2"}, "linear"),
        ({"minimize": "c + x"}, "linear"),
        ({"minimize": "c", "maximize": "c"}, "not both"),
        ({"unknowns": "c d"}, "d occurs nowhere"),
        ({"unknowns": []}, "no unknown"),
        ({"unknowns": 2 * c}, "expected a variable"),
        ({"unknowns": None}, "expected"),
        ({"claims": []}, "no claim"),
        ({"claims": True}, "decided the comparison"),
        ({"degree": -1}, "degree"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(sos.InputError, match=message):
        find(**{"claims": "x^2 >= c", "unknowns": "c", **arguments})


def test_stopping():
    program = PROGRAMS["barrier"][1]
    assert find(**program, time_limit=0).cause == "out-of-time"

    def interrupt(_):
        raise KeyboardInterrupt

    assert find(**program)
    process = worker._idle[-1].process
    with pytest.raises(KeyboardInterrupt):
        find(**program, progress=interrupt)
    assert process.poll() is not None


def test_a_time_limit_keeps_the_values_so_far(monkeypatch):
    stream = worker.stream

    def cut_short(*arguments):
        yield next(finding for finding in stream(*arguments) if isinstance(finding, Proof))
        raise sos.OutOfTime("out of time")

    monkeypatch.setattr(worker, "stream", cut_short)
    r = find(**PROGRAMS["maxcut"][1])
    assert (r.status, r.cause) == ("proved", "out-of-time")
    assert r.objective > 4


def test_too_large():
    v = sos.vector("v", 40)
    r = find(
        (v**10).sum() + (v.sum() - 1) ** 2 + sos.total(v[:-1] * v[1:]) >= c, unknowns=c, maximize=c
    )
    assert (r.status, r.cause) == ("unknown", "too-large")


@pytest.mark.parametrize("number", [F(10) ** 400, F(10) ** -400])
def test_numbers_beyond_the_floats(number):
    r = find(x**2 + number >= c, unknowns=c, maximize=c)
    assert (r.status, r.cause) == ("unknown", "too-large")


def test_the_caller_loads_no_numpy():
    code = (
        "import sys; from sosproof.search.unknowns import find;"
        "assert find('x^2 >= c', unknowns='c'); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def stated(solution):
    subject = sos.verify(sos.Certificate.from_json(solution.certificate.to_json())).subject
    return subject.get("given"), subject.get("claim")


def test_a_template_keeps_the_formulas_of_its_basis():
    p = template("p", [sos.sqrt(x)])
    found = find(p >= x, "0 <= x <= 4", unknowns=p, minimize=p.coefficients[0])
    assert found.objective == pytest.approx(2, abs=1e-4)
    assert sos.verify(found.certificate, found(p) >= x, "0 <= x <= 4")
    with pytest.raises(sos.InputError, match="expected a variable"):
        template("p", [sos.sqrt(x)], 2)


def test_a_certificate_states_the_formulas_with_the_values():
    found = find("x^2 + 1/x^2 >= c", "x > 0, c <= 1", unknowns="c", maximize="c")
    assert stated(found) == ("x > 0", "1/x^2 + x^2 >= 1, 0 >= 0")
    found = find(["x^2 >= c - 3", "c = 3"], "x = -3 or x = 1", unknowns="c")
    assert stated(found) == ("x = -3 or x = 1", "x^2 >= 0, 0 = 0")
    found = find([sos.psd([[c, abs(x)], [abs(x), 1]]), c == 2], "x^2 <= 1", unknowns=c)
    assert stated(found)[1].startswith("2*abs(x)*v[0]*v[1] + 2*v[0]^2 + v[1]^2 >= 0")


def test_an_unknown_inside_a_formula():
    relation = sos.relation("sqrt(x + c) <= 2")
    found = find([relation, "c <= 2"], "0 <= x <= 1", unknowns="c", maximize="c")
    assert stated(found) == ("x >= 0, x <= 1", "sqrt(x + 2) <= 2, 0 >= 0")
    assert sos.verify(found.certificate, found(relation), "0 <= x <= 1")


def test_values_that_leave_a_formula_undefined_are_no_solution():
    for text in ["1/c >= x^2", "x^2 + 0/c >= c^2"]:
        found = find([text, "c = 0"], unknowns="c", maximize="c")
        assert not found or found.vacuous
    with pytest.raises(sos.InputError, match="among the claims"):
        find("x^2 + c >= 0", "sqrt(c) >= 2", unknowns="c", minimize="c")


def test_claims_with_hypotheses_of_their_own_stay_apart():
    claims = [claim("|x| <= c", "0 <= x <= 1"), claim("|x| <= c", "-3 <= x <= -2"), "c = 4"]
    found = find(claims, unknowns="c")
    assert sos.verify(found.certificate, "|x| <= 4", "-3 <= x <= -2")
    assert stated(found) == (None, None)  # together they would contradict each other
