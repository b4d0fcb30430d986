"""Each statement is written here again, and the kernel must conclude just that."""

from fractions import Fraction
from math import factorial, prod

import numpy as np
import pytest
import sympy
from sympy.stats import E, Normal

import sosproof as sos
from sosproof import lemmas

a, b = sos.variables("a b")


@pytest.fixture(autouse=True)
def no_search(monkeypatch):
    monkeypatch.setattr("sosproof.worker.stream", None)


def proves(theorem, claim, given=()):
    text = theorem.certificate.to_json()
    return sos.verify(sos.Certificate.from_json(text), claim=claim, given=given)


@pytest.mark.parametrize("n", [1, 2, 7])
def test_cauchy_schwarz(n):
    x, y = sos.vector("x", n), sos.vector("y", n)
    theorem = proves(lemmas.cauchy_schwarz(n), (x @ y) ** 2 <= (x @ x) * (y @ y))
    assert theorem.putinar and theorem.degree == (4 if n > 1 else 0)
    proves(lemmas.cauchy_schwarz(x * a, [1] * n), (a * x.sum()) ** 2 <= n * a**2 * (x @ x))


@pytest.mark.parametrize("psi", [1, Fraction(1, 3), 10])
def test_triangle(psi):
    x, y = sos.vector("x", 3), sos.vector("y", 3)
    claim = (x + y) @ (x + y) <= (1 + psi) * (x @ x) + (1 + 1 / Fraction(psi)) * (y @ y)
    assert proves(lemmas.triangle(3, psi=psi), claim).degree == 2
    proves(lemmas.triangle(3, psi="psi").instantiate(psi=psi), claim)


def test_triangle_for_a_symbolic_psi():
    psi = lemmas.parameter("psi > 0")
    claim = (a + b) ** 2 <= (1 + psi) * a**2 + (1 + 1 / psi) * b**2
    for given in (psi, "psi"):
        theorem = proves(lemmas.triangle(a, b, given), claim, [psi > 0, psi * (1 / psi) == 1])
        assert (theorem.degree, theorem.putinar) == (2, True)
    with pytest.raises(sos.InvalidCertificate, match="psi > 0"):
        proves(theorem, claim, psi * (1 / psi) == 1)


@pytest.mark.parametrize("k", [1, 2, 3, 10])
def test_power_triangle(k):
    claim = (a + b) ** (2 * k) <= 2 ** (2 * k - 1) * (a ** (2 * k) + b ** (2 * k))
    assert proves(lemmas.power_triangle(a, b, k), claim).degree == 2 * k


@pytest.mark.parametrize("t", [1, 2, 3])
def test_gaussian_moment(t):
    u = sympy.symbols("a b")
    projection = u[0] * Normal("X", 0, 1) + u[1] * Normal("Y", 0, 1)
    mean = sos.polynomial(E(sympy.expand(projection ** (2 * t))))
    proves(lemmas.gaussian_moment([a, b], t), mean <= factorial(2 * t) * (a**2 + b**2) ** t)
    slack = lemmas.gaussian_moment([a, b], t).conclusion.polynomial
    assert slack == factorial(2 * t) * (a**2 + b**2) ** t - mean
    assert lemmas.gaussian_moment(4, t, sharp=True).conclusion.sign == "="


@pytest.mark.parametrize(
    ("n", "q"), [(1, 2), (5, 2), (3, 4), (1, 6), (3, 6), (2, 10), (2, 8), (2, 16)]
)
@pytest.mark.parametrize("weighted", [True, False])
def test_holder(n, q, weighted):
    w, x = sos.vector("w", n), sos.vector("x", n)
    claim = (w @ x) ** q <= w.sum() ** (q - 1) * (w @ x**q if weighted else (x**q).sum())
    theorem = proves(lemmas.holder(n, q=np.int64(q), weighted=weighted), claim, w**2 == w)
    assert theorem.putinar and theorem.degree <= 2 * q + 4


@pytest.mark.parametrize("n", range(1, 8))
def test_am_gm(n):
    x = sos.vector("x", n)
    assert proves(lemmas.am_gm(n), prod(x) <= (x.sum() / n) ** n, x >= 0).degree <= n
    powers = proves(
        lemmas.am_gm(n, powers=True), n * prod(x) <= (x**n).sum(), (x >= 0)[: n % 2 * n]
    )
    assert powers.degree <= n


def test_am_gm_of_squares_assumes_nothing():
    claim = 27 * a**2 * b**2 <= (a**2 + b**2 + 1) ** 3
    assert proves(lemmas.am_gm([a**2, b**2, 1]), claim).putinar


def test_cancellation():
    assert proves(lemmas.cancellation(a, Fraction(1, 3)), "a <= 1/3", "a^2 <= a/3").degree == 2
    theorem = proves(lemmas.cancellation(a, "C"), "a <= C", "a^2 <= C*a, C > 0")
    assert (theorem.degree, theorem.putinar) == (2, True)


def test_booleans():
    low, high = lemmas.boolean_bounds(a)
    assert proves(low, "a >= 0", "a^2 = a").degree == proves(high, "a <= 1", "a^2 = a").degree == 2
    w = sos.vector("w", 5)
    assert proves(lemmas.boolean_product(5), prod(w) ** 2 == prod(w), w**2 == w).degree == 10


def test_spectral_bounds_are_exact_for_simple_eigenvalues():
    bounds = lemmas.spectral_bounds([[2, 1], [1, 2]], [a, b])
    assert (bounds.low, bounds.high) == (1, 3)
    proves(bounds.lower, "a^2 + b^2 <= 2a^2 + 2a*b + 2b^2")
    proves(bounds.upper, "2a^2 + 2a*b + 2b^2 <= 3a^2 + 3b^2")
    assert lemmas.spectral_bounds(np.ones((12, 12))).low == 0
    assert lemmas.spectral_bounds(np.zeros((2, 2))).high == 0


@pytest.mark.parametrize(("n", "scale"), [(1, 1), (4, 1e-30), (4, 1e30), (30, 1)])
def test_spectral_bounds(n, scale):
    A = np.random.default_rng(n).standard_normal((n, n)) * scale
    A, v = np.triu(A) + np.triu(A, 1).T, sos.vector("v", n)
    bounds, spectrum = lemmas.spectral_bounds(A), np.linalg.eigvalsh(A)
    proves(bounds.lower, bounds.low * (v @ v) <= v @ A @ v)
    proves(bounds.upper, v @ A @ v <= bounds.high * (v @ v))
    gaps = np.array([float(bounds.low), float(bounds.high)]) - spectrum[[0, -1]]
    assert np.abs(gaps).max() <= 1e-8 * np.abs(spectrum).max()


def test_nonnegative_on_an_interval_in_both_parities():
    odd, even = "4x^3 - 3x + 1", "2 - (8x^4 - 8x^2 + 1)"
    assert proves(lemmas.nonnegative(odd, -1, 1), f"{odd} >= 0", "-1 <= x <= 1").degree == 3
    assert proves(lemmas.nonnegative(even, -1, 1), f"{even} >= 0", "x^2 <= 1").degree == 4
    proves(lemmas.nonnegative("1 - t^3", high=1), "t^3 <= 1", "t <= 1")
    with pytest.raises(lemmas.WrongStep) as caught:
        lemmas.nonnegative(odd, -2, 1)
    assert -2 <= caught.value.counterexample["x"] < -1


@pytest.mark.parametrize(
    "call",
    [
        lambda: lemmas.cauchy_schwarz([a], [a, b]),
        lambda: lemmas.cauchy_schwarz(0),
        lambda: lemmas.cauchy_schwarz([a]),
        lambda: lemmas.cauchy_schwarz(10**5),
        lambda: lemmas.cauchy_schwarz(10**12),
        lambda: lemmas.holder(3, q=5),
        lambda: lemmas.holder(300, q=16),
        lambda: lemmas.am_gm(40),
        lambda: lemmas.gaussian_moment(100, 50),
        lambda: lemmas.power_triangle(a, b, 10**6),
        lambda: lemmas.power_triangle(a, b, 1.5),
        lambda: lemmas.triangle(a, b, 0),
        lambda: lemmas.cancellation(a, -1),
        lambda: lemmas.cancellation(a, b),
        lambda: lemmas.nonnegative(a * b),
        lambda: lemmas.nonnegative(a, 1, 1),
        lambda: lemmas.spectral_bounds([[1, 2], [3, 4]]),
        lambda: lemmas.spectral_bounds([[1, 2, 3], [2, 4, 5]]),
    ],
)
def test_bad_input(call):
    with pytest.raises(sos.InputError):
        call()
