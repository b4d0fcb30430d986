from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
import sympy

import sosproof as sos
from sosproof import constraints as c
from sosproof.core.algebra import rational


def regression(n, d, seed=0):
    """A sample whose first half has the model for its exact least-squares fit."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)).round(2)
    y = (X @ np.full(d, 0.5 / d) + 0.05 * rng.normal(size=n)).round(3)
    y[n // 2 :] = rng.normal(size=n - n // 2).round(3)
    A, b = (
        sympy.Matrix(a[: n // 2]).applyfunc(lambda v: sympy.Rational(str(round(v, 3))))
        for a in (X, y)
    )
    return X, y, [1] * (n // 2) + [0] * (n - n // 2), list((A.T * A).solve(A.T * b))


def regression_system(X, y):
    w, l = sos.vector("w", len(X)), sos.vector("l", X.shape[1])
    system = sos.System(
        c.booleanity(w),
        c.cardinality(w, len(X) // 2),
        c.moments(w, X, order=2, tolerance=0.95),
        c.noise(w, l, X, y, sigma=0.1, g=3),
        c.l2_minimization(w, l, X, y),
        c.scaling(l, rho=1),
        frobenius=c.moments(w, X, order=2, tolerance=0.95, norm="frobenius"),
    )
    return system, w, l


def at(relation, **vectors):
    return relation.holds_at(
        {f"{name}[{i}]": rational(x) for name, v in vectors.items() for i, x in enumerate(v)}
    )


def test_the_true_solution_satisfies_the_regression_system_exactly():
    X, y, inliers, model = regression(8, 1)
    system, _, _ = regression_system(X, y)
    assert system.satisfied_by(w=inliers, l=model)
    assert all(at(relation, w=inliers, l=model) for relation in system)
    nudged = [model[0] + Fraction(1, 10**30)]
    assert system.violated_by(w=inliers, l=nudged) == ["l2_minimization"]
    assert {"noise", "noise_l4"} <= set(system.violated_by(w=inliers[::-1], l=model))
    with pytest.raises(sos.InputError, match=r"no value for l\[0\]"):
        system.satisfied_by(w=inliers)


@pytest.mark.parametrize("degree", [4, 5])
def test_the_regression_system_solves(degree):
    X, y, _, model = regression(8, 1)
    system, w, l = regression_system(X, y)
    relaxation = system.without(*["noise_l4"] * (degree < 5)).relax(degree=degree)
    pE = relaxation.solve(minimize=sos.frobenius(w))
    assert pE(w.sum()) == pytest.approx(4)
    assert pE(w[0] * w.sum()) == pytest.approx(4 * pE(w[0]))
    assert pE(w[:4].mean()) >= 1 / 2 - 1e-6  # the Frobenius minimum correlates with the truth
    assert pE.condition(w[np.abs(X[:4, 0]).argmax()])(l) == pytest.approx(
        [float(model[0])], abs=0.2
    )


def test_unusable_constraints_are_reported():
    system, _, _ = regression_system(*regression(8, 1)[:2])
    with pytest.warns(UserWarning, match=r"noise_l4 \(degree 5\)"):
        relaxation = system.relax(degree=4)
    assert relaxation.unused == ("noise_l4",)
    assert "noise_l4" in str(relaxation)
    assert max(relaxation.size.sides) == 1 + 9 + (28 + 8 + 1)


def test_a_large_system_is_declared_and_refused_without_expanding(monkeypatch):
    rng = np.random.default_rng(0)
    system, _, _ = regression_system(rng.normal(size=(1000, 10)), rng.normal(size=1000))
    assert len(system.variables) == 1010
    with pytest.raises(sos.TooLarge, match=r"side 510,566.*Lower the degree"):
        system.relax(degree=4)
    assert "relations" not in vars(system["noise_l4"])


def tensor_error(X, order):
    """The sample's moment tensor less the Gaussian's, by Isserlis's formula."""
    sample = np.mean([reduce(np.multiply.outer, [row] * order) for row in X], axis=0)
    eye = np.eye(X.shape[1])
    fourth = sum(np.einsum(f"{pairs}->ijkl", eye, eye) for pairs in ("ij,kl", "ik,jl", "il,jk"))
    return sample - {2: eye, 4: fourth}.get(order, 0)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_frobenius_moments_hold_from_the_true_distance_on(order):
    X, chosen = np.random.default_rng(order).normal(size=(9, 2)), np.arange(9) % 3 > 0
    distance = np.linalg.norm(tensor_error(X[chosen], order).ravel())
    for factor in (0.999, 1.001):
        (relation,) = c.moments(
            sos.vector("w", 9), X, order, tolerance=factor * distance, norm="frobenius"
        )
        assert at(relation, w=chosen.astype(int)) == (factor > 1)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_spectral_moments_hold_from_the_true_distance_on(order):
    X, chosen = np.random.default_rng(order).normal(size=(9, 2)), np.arange(9) % 3 > 0
    a, b = X[chosen].T
    features = [np.array([a**0]), np.array([a, b]), np.array([a * a, a * b, b * b])]
    gaussian = [np.eye(1), np.eye(2), np.array([[3, 0, 1], [0, 1, 0], [1, 0, 3]])]
    left, right = (
        np.linalg.solve(np.linalg.cholesky(gaussian[k]), features[k])
        for k in (order // 2, (order + 1) // 2)
    )
    distance = np.linalg.norm(left @ right.T / 6 - (0 if order % 2 else np.eye(len(left))), 2)
    for factor in (0.999, 1.001):
        system = c.moments(sos.vector("w", 9), X, order, tolerance=factor * distance)
        assert system.satisfied_by(w=chosen.astype(int)) == (factor > 1)
        assert all(at(r, w=chosen.astype(int)) for r in system) == (factor > 1)


def test_noise_bounds_are_sharp():
    w, l = sos.vector("w", 3), sos.vector("l", 1)
    point = {"w": [1, 1, 0], "l": [1]}  # the residuals are 1 and 7

    def violated(sigma, g):
        return c.noise(w, l, [1, 2, 3], [2, 9, 100], sigma, g).violated_by(point)

    assert violated(5, Fraction(1201, 625)) == []
    assert violated(5, Fraction(1200, 625)) == ["noise_l4"]
    assert violated(4.99, 3) == ["noise"]


def test_constraints_have_names():
    (x,) = sos.variables("x")
    system = sos.System(x >= 0, "x <= 5", box="-1 <= x <= 1", gram=sos.psd([[1, x], [x, 1]]))
    assert list(system["box"]) == [x >= -1, x <= 1]
    assert system.violated_by(x=2) == ["box", "gram"]
    assert sos.System(system, box=x <= 3).without("gram").satisfied_by(x=2)
    assert not (system + (x >= 1)).satisfied_by(x=0.5)
    assert sos.prove(x**2 <= 1.5, given=system)
    with pytest.raises(sos.InputError, match="no constraint 'ball'"):
        system.without("ball")


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda w, l: c.noise(w, l, np.ones((3, 1)), np.ones(2), 1), "X has 3 rows, but needs 2"),
        (lambda w, l: c.noise(w, l, np.ones((2, 1)), [1, np.nan], 1), "in y: .*NaN"),
        (lambda w, l: c.l2_minimization(w, l, np.ones((2, 2)), [1, 1]), "2 columns"),
        (lambda w, l: c.scaling(l, -1), "rho must not be negative"),
        (lambda w, l: c.moments(w, [1, 2], tolerance=1, norm="nuclear"), "spectral"),
        (lambda w, l: c.moments(w, np.ones((2, 30)), order=40, tolerance=1), "limit"),
        (lambda w, l: sos.System(w[0] != 1), "decided the comparison"),
        (lambda w, l: c.booleanity(w).relax(degree=-2), "whole number"),
    ],
)
def test_bad_declarations(declare, cause):
    with pytest.raises(sos.InputError, match=cause):
        declare(sos.vector("w", 2), sos.vector("l", 1))
