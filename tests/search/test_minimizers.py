"""A listed minimiser is feasible and global, and `flat` means that none is missing."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import sosproof as sos

x, y = sos.variables("x y")
QUARTIC_ROOT = min(np.roots([4, 0, -6, 1]))  # where x⁴ − 3x² + x is least


def points(optimum, *names):
    return np.array(sorted([point[name] for name in names] for point in optimum.minimizers))


@pytest.mark.slow
@pytest.mark.parametrize("far", [3, 1000, 10**6])
def test_a_far_feasible_point_is_no_minimiser(far):
    roots = x * (x - 1) * (x - far) == 0
    assert points(sos.minimize(x, roots), "x") == pytest.approx(np.array([[0]]), abs=1e-9)
    ties = sos.minimize(y**2, roots)
    assert {round(point["x"]) for point in ties.minimizers} <= {0, 1, far}
    assert len(ties.minimizers) == 3 or not ties.flat


@pytest.mark.parametrize("f", [(x - y) ** 2, x**2 * y**2, (x**2 - y) ** 2, (x * y - 1) ** 2])
def test_a_curve_of_minimisers_is_not_flat(f):
    optimum = sos.minimize(f)
    assert (optimum.lower_bound, optimum.flat) == (0, False)


@pytest.mark.parametrize("constant", [0, 10**8, -(10**12), 10**18])
def test_a_constant_term_lets_no_local_minimum_in(constant):
    optimum = sos.minimize(x**4 - 3 * x**2 + x + constant)
    assert points(optimum, "x") == pytest.approx(np.array([[QUARTIC_ROOT]]), abs=1e-6)


@pytest.mark.parametrize("offset", [0, 10**6, -(10**9)])
def test_an_offset_leaves_one_minimiser(offset):
    optimum = sos.minimize(x + y, (x - offset) ** 2 + (y - offset) ** 2 <= 1)
    found = points(optimum, "x", "y") - offset
    assert found == pytest.approx(np.full((1, 2), -(0.5**0.5)), abs=1e-5)


@pytest.mark.parametrize("radius", ["1e-10", "1e-6"])
def test_a_point_that_is_nearly_feasible_is_not_listed(radius):
    given = ["x*(y - 1) = 0", "y*(y - 1) = 0", f"x^2 + y^2 >= {radius}"]
    optimum = sos.minimize(x**2 + y**2, given, time_limit=2)
    assert points(optimum, "x", "y").round(6).tolist() in ([], [[0, 1]])
    assert optimum.lower_bound <= 1 == optimum.upper_bound


@pytest.mark.parametrize("seed", range(16))
def test_shifted_and_scaled_problems(seed):
    rng = random.Random(seed)
    centre = [rng.choice([-1, 0, 1]) * 10 ** rng.randint(0, 6) for _ in range(2)]
    scale = [Fraction(10) ** rng.randint(-3, 6) for _ in range(2)]
    height, constant = Fraction(10) ** rng.randint(-6, 6), rng.choice([0, 10**6])
    weights = {(i, j): rng.randint(-5, 5) for i in range(4) for j in range(4 - i) if i + j}
    disc = rng.random() < 0.5

    def shape(u, v):
        return u**4 + v**4 + sum(c * u**i * v**j for (i, j), c in weights.items())

    def unscaled(a, b):
        return (a - centre[0]) / scale[0], (b - centre[1]) / scale[1]

    u, v = unscaled(x, y)
    optimum = sos.minimize(height * shape(u, v) + constant, [u**2 + v**2 <= 1] if disc else [])
    bound = float((optimum.lower_bound - constant) / height)
    axis = np.linspace(-1, 1, 101) * (1 if disc else 12)
    assert bound <= min(
        shape(a, b) for a, b in product(axis, axis) if not disc or a * a + b * b <= 1
    )
    assert optimum.minimizers
    for point in optimum.minimizers:
        a, b = map(float, unscaled(Fraction(point["x"]), Fraction(point["y"])))
        assert not disc or a * a + b * b <= 1 + 1e-6
        assert shape(a, b) == pytest.approx(bound, rel=1e-4, abs=1e-4)


@pytest.mark.slow
def test_a_long_chain_whose_mean_is_no_minimiser():
    v = sos.vector("v", 500)
    f = 100 * (v[1] - v[0] ** 2) ** 2 + v[0] ** 2 + ((v[1:] - 1) ** 2).sum()
    optimum = sos.minimize(f + ((v[2:] - v[1:-1] ** 2) ** 2).sum(), degree=4)
    assert optimum.cause is None and abs(optimum.minimizers[0]["v[0]"]) > 0.9
