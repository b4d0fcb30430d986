import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from strategies import NAMES, points, polynomials

import sosproof as sos
from sosproof.core.algebra import fraction, rational
from sosproof.core.algebra.division import divide
from sosproof.core.algebra.numbers import simplest

x, y, z = sos.variables("x y z")


@given(polynomials(), polynomials(), st.integers(0, 4), points())
def test_arithmetic_commutes_with_evaluation(p, q, n, point):
    a, b = p.at(point), q.at(point)
    assert (p + q).at(point) == a + b
    assert (p - q).at(point) == a - b
    assert (p * q).at(point) == a * b
    assert (p**n).at(point) == a**n


@given(polynomials(), polynomials(), polynomials(), points())
def test_substitution_is_simultaneous(p, for_x, for_y, point):
    moved = point | {"x": for_x.at(point), "y": for_y.at(point)}
    assert p.substitute({"x": for_x, "y": for_y}).at(point) == p.at(moved)


def test_long_products_agree_with_sympy():
    a, b, c = sympy.symbols(NAMES)
    expected = sympy.expand((a + 2 * b - c / 3 + 1) ** 6 * (a - b + c + 2) ** 5)
    assert sos.to_sympy((x + 2 * y - z / 3 + 1) ** 6 * (x - y + z + 2) ** 5) == expected


@given(polynomials(), points())
def test_division_by_square_rules(p, point):
    rules = {"x": (rational(1), rational(0)), "y": (rational(2), rational(-3))}
    remainder, quotients = divide(p * p, rules)
    divisors = {"x": x**2 - x, "y": y**2 - 2 * y + 3}
    assert remainder + sum(q * divisors[name] for name, q in quotients.items()) == p * p
    assert all(m.count("x") < 2 and m.count("y") < 2 for m in remainder.terms)


@pytest.mark.parametrize(
    ("value", "meaning"),
    [
        (0.1, Fraction(1, 10)),
        (1 / 3, Fraction(1, 3)),
        (-22 / 7, Fraction(-22, 7)),
        (1 / 9973, Fraction(1, 9973)),
        (1 / 10007, Fraction(repr(1 / 10007))),
        (0.1 + 0.2, Fraction("0.30000000000000004")),
        (1 + 2**-52, Fraction("1.0000000000000002")),
        (1e-300, Fraction(1, 10**300)),
        (1e23, 10**23),
        (np.float64(0.25), Fraction(1, 4)),
        (np.int64(2**62), 2**62),
        (Decimal("-1.25E+3"), -1250),
        (Fraction(2, 6), Fraction(1, 3)),
    ],
)
def test_meaning_of_numbers(value, meaning):
    assert fraction(rational(value)) == meaning
    assert (4 * (value * x)).terms["x",] == rational(4 * Fraction(meaning))


@given(st.integers(-(10**6), 10**6), st.integers(1, 10_000))
def test_a_quotient_of_small_numbers_is_recovered(p, q):
    assert fraction(rational(p / q)) == Fraction(p, q)


@given(st.fractions(-5, 5, max_denominator=200), st.fractions(0, 1, max_denominator=200))
def test_simplest_fraction(low, width):
    found = fraction(simplest(rational(low), rational(low + width)))
    assert low <= found <= low + width
    assert not any(-(-low * q // 1) <= (low + width) * q for q in range(1, found.denominator))


@pytest.mark.parametrize("value", [float("nan"), float("inf"), np.float64("-inf"), Decimal("NaN")])
def test_numbers_must_be_finite(value):
    with pytest.raises(sos.InputError, match="finite"):
        x + value


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: x / 0, "division by zero"),
        (lambda: x**y, "rational number"),
        (lambda: x ** (10**10), "degree"),
        (lambda: (2 * x) ** 2**40, "limit"),
        (lambda: (x + y + z + 1) ** 2000, "terms"),
        (lambda: (0 * x + 2) ** 2**40, "bits"),
        (lambda: sos.variables("x\x1b"), "unprintable"),
        (lambda: bool(x >= 0), "no truth value"),
        (lambda: 0 <= x <= 1, "no truth value"),
        (lambda: sos.vector("w", -1), "whole numbers"),
        (lambda: sos.vector("w", 10**12), "limit"),
        (lambda: sos.vector("w", 2) @ sos.vector("v", 3), "shapes"),
        (lambda: sos.matrix("A", 2) >> 0, "symmetric"),
        (lambda: sos.matrix("A", 2, symmetric=True) >> 1, "a matrix and 0"),
        (lambda: np.linalg.norm(sos.vector("w", 2)), "its square"),
    ],
)
def test_clear_errors(build, cause):
    with pytest.raises(sos.InputError, match=cause):
        build()


def test_polynomials_are_immutable_values():
    p = (x + 1) ** 2
    assert {p: 1}[x * x + 2 * x + 1] == 1
    assert p != x * x
    assert pickle.loads(pickle.dumps(p)) == p
    with pytest.raises(TypeError):
        p.terms[()] = 2
    with pytest.raises(AttributeError):
        p.terms = {}


def test_relations_match_up_to_scaling_only():
    assert (2 * x >= 4 * y).normalized() == (y <= x / 2).normalized()
    assert (x == y).normalized() == (3 * y == 3 * x).normalized()
    assert (x >= y).normalized() != (x <= y).normalized()
    assert (x >= y).normalized() != (x > y).normalized()


def test_arrays_follow_numpy():
    rng = np.random.default_rng(0)
    X, numbers = rng.integers(-4, 5, (3, 4)) / 4, rng.integers(-3, 4, 4)
    w = sos.vector("w", 4)
    point = {f"w[{i}]": rational(n) for i, n in enumerate(numbers)}
    evaluate = np.vectorize(lambda p: float(sos.polynomial(p).at(point)))
    for habit in (
        lambda v: X @ v,
        lambda v: v @ X.T @ X @ v,
        lambda v: X.dot(v),
        lambda v: (X * v).sum(axis=0),
        lambda v: np.sum(X * v**2, axis=1, keepdims=True),
        lambda v: (X * v).sum(),
        lambda v: v.mean(),
        lambda v: v[1:] - v[:-1],
        lambda v: np.outer(v, v).trace(),
        lambda v: np.concatenate([v, 1 - v]) / 2,
        lambda v: X[0] * v[0] + np.int64(2) * v[1],
        lambda v: v[0] - X,
        lambda v: np.diag(v) @ X.T,
        lambda v: v.prod(),
        lambda v: np.cumsum(v),
    ):
        np.testing.assert_allclose(evaluate(habit(w)), habit(numbers))


def test_arrays_relate_entry_by_entry():
    w = sos.vector("w", 2)
    assert list(w**2 == w) == [w[0] ** 2 == w[0], w[1] ** 2 == w[1]]
    assert list(np.array([1, 0.5]) <= w) == [w[0] >= 1, w[1] >= Fraction(1, 2)]
    assert list(np.stack([w, w])[1] > w[0]) == [0 * x > 0, w[1] > w[0]]
    assert np.eye(2) >> np.outer(w, w) == sos.relation(
        "[[1 - w[0]^2, -w[0] w[1]], [-w[0] w[1], 1 - w[1]^2]] >> 0"
    )


@pytest.mark.parametrize("width", [np.float16, np.float32, np.longdouble])
def test_a_float_of_any_width_means_what_was_typed(width):
    t, v = sos.polynomial("t"), sos.vector("v", 2)
    assert width(0.1) * t == t * width(0.1) == t / 10
    assert (width(0.1) <= t) == sos.relation("t >= 0.1")
    assert width(1) / width(3) * t == t / 3
    row = np.array([0.1, 0.7], dtype=width)
    assert row @ v == ([row] @ v)[0] == (v[0] + 7 * v[1]) / 10
    with pytest.raises(sos.InputError, match="finite"):
        width("inf") * t


def test_a_short_float_is_not_taken_for_a_fraction():
    for digits in np.random.default_rng(0).integers(1, 10**5, 200):
        assert sos.polynomial(np.float32(digits / 1000)) == sos.polynomial(f"{digits}/1000")


def test_the_derivative_of_a_matrix_along_a_flow():
    s, t = sos.variables("s t")
    rate = sos.derivative(np.array([[s * t, s], [s, t**2]]), [s, t]) @ [t, -s]
    assert rate.tolist() == [[t**2 - s**2, t], [t, -2 * s * t]]
    with pytest.raises(sos.InputError, match="shapes"):
        sos.derivative(rate, [s, t]) @ [s, t, 1]
