import json
import pickle
from fractions import Fraction
from itertools import product
from math import comb, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sosproof as sos
from sosproof import Pseudoexpectation
from sosproof import constraints as c

x, y = sos.variables("x y")
w = sos.vector("w", 2)
POINTS = [
    {"w": [1, 0], "x": 2, "y": -1},
    {"w": [1, 1], "x": -1, "y": 3},
    {"w": [0, 1], "x": Fraction(1, 3), "y": 0},
]
WEIGHTS = [Fraction(1, 2), Fraction(1, 3), Fraction(1, 6)]


def average(f, weights=WEIGHTS):
    return sum(a * f(p) for a, p in zip(weights, POINTS, strict=True)) / sum(weights)


@pytest.fixture
def true():
    return Pseudoexpectation.from_distribution(POINTS, WEIGHTS, degree=6)


@pytest.fixture(scope="module")
def solved():
    system = sos.System(c.booleanity(w), ball=x * x + y * y <= 4, link=x == w[0] - w[1])
    return system.relax(4).solve(sos.frobenius(w - Fraction(1, 3)))


def test_a_distribution_gives_its_own_averages(true):
    assert true.exact(x * x * y + w[0]) == average(lambda p: p["x"] ** 2 * p["y"] + p["w"][0])
    assert true("x*y") == pytest.approx(-2)
    assert true(np.outer(w, w)) == pytest.approx(np.array([[5, 2], [2, 3]]) / 6)
    table = np.array([[p["x"], p["y"]] for p in POINTS], dtype=float)
    expected = np.cov(table.T, aweights=np.array(WEIGHTS, dtype=float), bias=True)
    assert true.cov([x, y]) == pytest.approx(expected)
    assert true.var([x, y]) == pytest.approx(expected.diagonal())
    assert true.cov(x, y) == pytest.approx(expected[0, 1])
    assert true.cov([x, y], [x]).shape == (2, 1)


@given(st.integers(-3, 3), st.integers(1, 3))
def test_conditioning_reweights_by_the_square(a, b):
    given = Pseudoexpectation.from_distribution(POINTS, WEIGHTS, 6).condition(a + b * x * y)
    weights = [v * (a + b * p["x"] * p["y"]) ** 2 for v, p in zip(WEIGHTS, POINTS, strict=True)]
    assert given.degree == 2
    assert given.exact(x * y) == average(lambda p: p["x"] * p["y"], weights)
    assert not given.holds(x**3)


def test_conditioning_on_booleans(true):
    assert true.condition(w[0]).exact(x) == Fraction(4, 5)
    assert true.condition(1 - w[0]).exact(x) == Fraction(1, 3)
    both = true.condition(w[0]).condition(w[1])
    assert (both.degree, both.exact(y), both.var(y)) == (2, 3, 0)
    with pytest.raises(sos.InputError, match="pseudoprobability is 0"):
        both.condition(1 - w[0])
    with pytest.raises(sos.InputError, match="too low"):
        both.condition(x * y)


def test_an_event_is_judged_whatever_its_units(solved):
    assert solved.condition(y / 10**9)(y * y) == pytest.approx(solved.condition(y)(y * y))
    with pytest.raises(sos.InputError, match="pseudoprobability is 0"):
        solved.condition(10**9 * (x - w[0] + w[1]))


def test_marginals_and_images(true):
    part = true.marginal(["x", w[0]])
    assert part.variables == ["w[0]", "x"]
    assert part.exact(x * w[0] ** 2) == true.exact(x * w[0])
    assert true.marginal("w").variables == ["w[0]", "w[1]"]
    with pytest.raises(sos.InputError, match="does not hold the monomial y"):
        part(y)
    with pytest.raises(sos.InputError, match="no variable z"):
        true.marginal("z")
    image = true.image({"s": x * y + 1})
    assert (image.degree, image.exact("s^3")) == (3, true.exact((x * y + 1) ** 3))


def test_mixtures(true, solved):
    atoms = [Pseudoexpectation.from_distribution([point], degree=6) for point in POINTS]
    assert Pseudoexpectation.mixture(atoms, [3, 2, 1]).exact(x**3 * y) == true.exact(x**3 * y)
    mixed = Pseudoexpectation.mixture([true, solved], [0.25, 0.75])
    assert (mixed.degree, mixed.is_exact) == (4, False)
    assert mixed(x * x * w[1]) == pytest.approx(
        true(x * x * w[1]) / 4 + 0.75 * solved(x * x * w[1])
    )
    with pytest.raises(sos.InputError, match="floating point"):
        mixed.exact(x)
    for weights in ([1], [1, -1], [0, 0]):
        with pytest.raises(sos.InputError, match="2 weights"):
            Pseudoexpectation.mixture([true, solved], weights)


def test_moment_matrices_are_labelled(true):
    matrix = true.moment_matrix(1)
    assert list(matrix.index) == list(matrix.columns) == ["1", "w[0]", "w[1]", "x", "y"]
    assert matrix.loc["x", "y"] == true(x * y)
    assert true.moment_matrix([1, x + y], times=w[0]).loc["x + y", "1"] == true(w[0] * (x + y))
    assert np.linalg.matrix_rank(true.moment_matrix()) == len(POINTS)


def test_samples_have_the_first_two_moments(true):
    rows = true.sample([x, y, x + y], 40_000)
    assert rows.mean(axis=0) == pytest.approx(true([x, y, x + y]), abs=0.03)
    assert np.cov(rows.T) == pytest.approx(true.cov([x, y, x + y]), abs=0.06)
    assert rows[:, 2] == pytest.approx(rows[:, 0] + rows[:, 1], abs=1e-6)
    assert (true.sample([x], 2) == true.sample([x], 2)).all()


def test_goemans_williamson():
    s, edges = sos.vector("s", 5), [(i, (i + 1) % 5) for i in range(5)]
    cut = sos.total((1 - s[i] * s[j]) / 2 for i, j in edges)
    pE = sos.System(s * s == 1).relax(2).solve(-cut)
    assert pE(cut) == pytest.approx(2.5 * (1 + np.cos(np.pi / 5)), abs=1e-6)
    signs = np.sign(pE.sample(s, 500))
    sizes = sum(signs[:, i] != signs[:, j] for i, j in edges)
    assert 0.878 * pE(cut) <= sizes.mean() <= 4


def knapsack(n, r):
    z = sos.vector("z", n)
    return z, [z * z == z, z.sum() == r], lambda m: prod((r - k) / (n - k) for k in range(len(m)))


def test_grigorievs_knapsack_moments_check_exactly():
    z, system, moment = knapsack(7, Fraction(7, 2))
    pE = Pseudoexpectation.from_moments(moment, 6, system)
    assert pE.exact((z.sum() - Fraction(7, 2)) ** 2) == 0
    assert pE.exact((z.sum() - 3) * (z.sum() - 4)) == Fraction(-1, 4)  # no distribution has this
    assert pE.condition(z[0]).exact(z[1]) == Fraction(5, 12)
    assert pE.report(sos.System(system)).worst < 1e-12


def test_knapsack_moments_fail_where_they_should():
    _, system, moment = knapsack(7, Fraction(3, 2))
    Pseudoexpectation.from_moments(moment, 4, system)
    with pytest.raises(sos.InputError, match="square negative"):
        Pseudoexpectation.from_moments(moment, 6, system)
    with pytest.raises(sos.InputError, match="violates the hypothesis"):
        Pseudoexpectation.from_moments(
            lambda m: moment(m) * (1 - Fraction(len(m), 10**40)), 2, system
        )


def test_listed_moments():
    gaussian = {x: 0, "x^2": 1, x**3: 0, "x^4": 3}
    assert Pseudoexpectation.from_moments(gaussian, 4).exact((x + 1) ** 4) == sum(
        comb(4, k) * m for k, m in enumerate([1, 0, 1, 0, 3])
    )
    for moments, given_, cause in [
        ({**gaussian, "x^4": 1 - Fraction(1, 10**30)}, None, "square negative"),
        ({**gaussian, "x^2": -5}, None, "square of x negative"),
        ({x: 0, "x^2": 1}, None, r"x\^3 is missing"),
        ({**gaussian, "2*x": 0}, None, "not a monomial"),
        ({**gaussian, "x*x": 2}, None, "two values"),
        ({**gaussian, 1: 2}, None, "is not 1"),
        (gaussian, "x^2 <= 2", "violates"),
        (gaussian, "x^2 = 1", r"the equations make Ẽ\[x\^4\] = 1"),
    ]:
        with pytest.raises(sos.InputError, match=cause):
            Pseudoexpectation.from_moments(moments, 4, given_)


def test_report(true, solved):
    assert list(solved.report()) == ["squares", "booleanity", "ball", "link"]
    assert solved.report().worst < 1e-6
    assert solved.condition(w[0]).report().worst < 1e-6
    # On average x² is below 3, but one point breaks the bound, and a multiplier sees that.
    system = sos.System(
        fine=x * x <= 4, broken=x * x <= 3, equal=x == true.exact(x), high=x**8 >= 0
    )
    report = true.report(system)
    assert report["fine"] < 1e-12 < 0.01 < min(report["broken"], report["equal"])
    assert report["high"] is None
    assert "not held" in repr(report)
    with pytest.raises(sos.InputError, match="name the system"):
        true.report()


def test_a_sparse_report_stays_inside_the_cliques():
    z, l = sos.vector("z", 6), sos.vector("l", 2)
    system = sos.System(c.booleanity(z), c.cardinality(z, 2), c.scaling(l, 1))
    pE = system.relax(degree_in={"l": 4}, cliques="star").solve(-z[0] * l[0])
    assert pE.report().worst < 1e-6
    assert pE.report(sos.System(scaling=c.scaling(l, 0.5)))["scaling"] > 0.1
    assert pE.condition(z[0]).holds(l[0] ** 4)
    assert not pE.condition(z[0]).holds(z[1])


def test_save_and_load(true, solved, tmp_path):
    kinds = [true, solved, solved.condition(w[0]), true.marginal("x"), solved.marginal([x, w[0]])]
    for pE, store in product(kinds, ("file", "pickle")):
        pE.save(tmp_path / "pe.json")
        back = pickle.loads(pickle.dumps(pE))
        back = Pseudoexpectation.load(tmp_path / "pe.json") if store == "file" else back
        assert dict(back.moments) == dict(pE.moments)
        assert (back.degree, back.rules, back.is_exact) == (pE.degree, pE.rules, pE.is_exact)


@pytest.mark.parametrize(
    "change",
    [
        {"format": "another"},
        {"version": 2},
        {"degree": 1},
        {"degree": "4"},
        {"moments": []},
        {"moments": [[[], "1"], [["x"], 0.5]]},
        {"moments": [[[], "1/0"]]},
        {"moments": [[[], 1], ["xy", 0]]},
        {"moments": [[[], 1], [["x"], float("nan")]]},
        {"rules": {"x": [1]}},
        {"cliques": 3},
    ],
)
def test_a_broken_file_is_refused(true, tmp_path, change):
    true.save(path := tmp_path / "pe.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(sos.InputError, match="not a saved pseudoexpectation"):
        Pseudoexpectation.load(path)


def test_a_distribution_in_many_variables_is_not_tabulated(tmp_path):
    z = sos.vector("z", 500)
    pE = Pseudoexpectation.from_distribution(
        [{"z": np.arange(500)}, {"z": np.ones(500)}], degree=20
    )
    assert pE.exact(z[2] ** 10 * z[3]) == Fraction(3 * 2**10 + 1, 2)
    with pytest.raises(sos.TooLarge, match="limit"):
        pE.moment_matrix()
