import pytest
import sympy
from hypothesis import given
from strategies import polynomials

import sosproof as sos

a, b, i, j = sympy.symbols("a b i j")
r, z = sympy.Symbol("r", real=True), sympy.Symbol("z", complex=True)
w = sympy.IndexedBase("w")
v = sympy.Matrix([a, b])
A = sympy.MatrixSymbol("A", 2, 2)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ((a + b / 3) ** 2, "(a + b/3)^2"),
        (0.1 * a + (1 / 3) * b**2.0, "a/10 + b^2/3"),
        (sympy.Float(1 + 2**-52) * a, "1.0000000000000002*a"),
        (sympy.Float("0.12345678901234567890123") * a, "0.12345678901234567890123*a"),
        (sympy.Sum(i * w[i] ** 2, (i, 1, 3)), "w[1]^2 + 2*w[2]^2 + 3*w[3]^2"),
        (sympy.Sum(w[i, j], (j, 0, i), (i, 0, 1)), "w[0,0] + w[1,0] + w[1,1]"),
        (sympy.Sum(a**i / sympy.factorial(i), (i, 0, 3)), "1 + a + a^2/2 + a^3/6"),
        (sympy.Sum(i * a, (i, 5, 2)), "-7*a"),
        (sympy.Product(a - i, (i, 0, 2)), "a*(a - 1)*(a - 2)"),
        (v.norm() ** 2, "a^2 + b^2"),
        ((v - sympy.ones(2, 1)).norm() ** 4, "((a - 1)^2 + (b - 1)^2)^2"),
        (v.T * sympy.Matrix([[2, 1], [1, 0]]) * v, "2*a^2 + 2*a*b"),
        ((v.H * v)[0], "a^2 + b^2"),
        (sympy.Trace(A * A), "A[0,0]^2 + 2*A[0,1]*A[1,0] + A[1,1]^2"),
        (sympy.Poly(a * b + 1, a), "a*b + 1"),
        (sympy.Float(1e-200) ** 2 * a + sympy.Float(1e200) ** 2, "1e-400*a + 1e400"),
        (sympy.Float(0.1, 3) * a, "a/10"),
        ((sympy.Float(1, 30) + sympy.Float(2, 30) ** -102) * a, "(1 + 2e-31)*a"),
        (sympy.Sum(0.1 * i * w[i], (i, 3, 3)), "0.3*w[3]"),
        (sympy.Trace(sympy.ImmutableMatrix([[1e20 * a, 0], [0, 1.0 * a]])), "(1e20 + 1)*a"),
    ],
)
def test_expressions(expression, text):
    assert sos.polynomial(expression) == sos.polynomial(text)


@given(polynomials())
def test_round_trip(p):
    assert sos.polynomial(sos.to_sympy(p)) == p


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        (sympy.Symbol("r", real=True) ** 2 >= 0, "decided the comparison"),
        (a**2 == 1, "decided the comparison"),
        (sympy.exp(a) <= 1, "not supported"),
        (a <= sympy.oo * b, "finite"),
        (a + b, "expected relations"),
        (sympy.Sum(w[i], (i, 0, j)) >= 0, "limits"),
        (sympy.Sum(w[i], (i, 0, 10**9)) >= 0, "limit of"),
        (w[i] >= 0, "indices"),
        (a + sympy.Symbol("a", real=True) >= 0, "two different"),
        (sympy.Symbol("n", even=True) ** 2 >= a, "even"),
        (sympy.Symbol("n", integer=False) >= a, "not integer"),
        (sympy.Symbol("n", transcendental=True, real=True) >= a, "no polynomial relation"),
        (sympy.Le(sympy.im(sympy.asin(r**2 + 2)) ** 2, 0, evaluate=False), "complex"),
        (sympy.Abs(a) ** 2 <= sympy.re(a) ** 2, "complex"),
        (sympy.Abs(z) ** 2 <= sympy.re(z) ** 2, "complex"),
        (sympy.Eq(sympy.conjugate(z), z), "complex"),
        (sympy.Eq(sympy.IndexedBase("u", complex=True)[0], a), "complex"),
        (sympy.Eq(sympy.Symbol("t", imaginary=True), a), "not to be a real"),
        (sympy.Eq(v, v.T, evaluate=False), "one shape"),
    ],
)
def test_clear_errors(claim, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.prove(claim)


def test_assumptions_become_displayed_hypotheses():
    p = sympy.Symbol("p", positive=True)
    result = sos.prove(p**3 + 2 >= 3 * p)
    assert result.theorem.hypotheses == {sos.relation("p > 0")}
    assert "p > 0" in str(result)
    assert sos.verify(result.certificate, claim=p**3 + 2 >= 3 * p)
    assert sos.prove(a**3 + 2 >= 3 * a).status == "disproved"


@pytest.mark.parametrize(
    ("assumption", "text"),
    [
        ("nonnegative", "u[0] >= 0"),
        ("negative", "u[0] < 0"),
        ("nonpositive", "u[0] <= 0"),
        ("nonzero", "u[0]^2 > 0"),
    ],
)
def test_assumptions_of_indexed_symbols(assumption, text):
    u = sympy.IndexedBase("u", **{assumption: True})
    assert sos.prove(u[0] >= a).hypotheses == (sos.relation(text),)


def test_and_and_matrices():
    given = sympy.And(v.norm() ** 2 <= 1, sympy.Eq(a, b))
    assert sos.prove(sympy.And(a <= 0.75, b >= -0.75), given)
    assert sos.prove(sympy.And(a <= 0.75, b >= -0.7), given).status == "disproved"
    assert sos.prove(sympy.Eq(a * b, 2), sympy.Eq(v, sympy.Matrix([1, 2])))
    assert sos.prove(a + b >= 2, sos.psd(sympy.Matrix([[a, 1], [1, b]])))


def test_results_convert_back():
    r, u = sympy.Symbol("r", real=True), sympy.IndexedBase("u", real=True)
    false = r**2 + u[0] ** 2 >= 3 * r * u[0]
    assert false.subs(sos.to_sympy(sos.prove(false).counterexample, like=false)) is sympy.false

    claim, given = r * u[0] <= 1, [r**2 + u[0] ** 2 <= 1]
    result = sos.prove(claim, given)
    (identity,) = sos.to_sympy(result.certificate, like=claim)
    assert identity.lhs == 1 - r * u[0]
    assert identity.rhs != identity.lhs
    assert sympy.expand(identity.rhs) == identity.lhs
    assert sos.to_sympy(result.theorem, like=claim).args[1] == (1 - r * u[0] >= 0)


@pytest.mark.parametrize(
    ("assumptions", "text"),
    [
        ({"negative": False}, "s >= 0"),
        ({"positive": False}, "s <= 0"),
        ({"zero": False}, "s != 0"),
        ({"nonnegative": False}, "s < 0"),
        ({"negative": False, "zero": False}, "s > 0"),
        ({"negative": False, "positive": False}, "s = 0"),
        ({"extended_positive": True}, "s > 0"),
    ],
)
def test_a_sign_that_is_denied_is_a_hypothesis_too(assumptions, text):
    assert sos.prove(sympy.Symbol("s", **assumptions) >= a).hypotheses == (sos.relation(text),)


def test_no_float_is_lost():
    assert sos.prove(sympy.Float(1e-200) ** 2 * a**2 <= 0).status == "disproved"
    large, small = sympy.Matrix([1e20 * a]), sympy.Matrix([1.0 * a + b])
    assert sos.relation(sympy.Eq(large, small)) == sos.relation("(1e20 - 1)*a = b")


def test_a_polynomial_modulo_a_prime_is_refused():
    with pytest.raises(sos.InputError, match="not supported"):
        sos.polynomial(sympy.Poly(a**2 + 1, a, modulus=5))
