"""Raghavendra and Yau's facts, on solved programs and on mixtures of true solutions."""

from functools import cache

import numpy as np
import pytest
from planted_lists import clusters, lines

import sosproof as sos
from sosproof import Pseudoexpectation
from sosproof import constraints as c
from sosproof import estimators as e

SLACK = 1e-6


def mixture(program, name, models, weights):
    size = len(program.w) // len(models)
    points = [{"w": np.arange(len(program.w)) // size == k, name: m} for k, m in enumerate(models)]
    points = [{**point, "w": point["w"].astype(int)} for point in points]
    return Pseudoexpectation.from_distribution(points, weights, degree=8)


@cache
def instance(name):
    """A program, a pseudoexpectation that has variance, and how many samples each model has."""
    kind, source = name.split()
    if kind == "regression":
        n, d = (8, 1) if source == "full" else (40, 2)
        X, y, _ = lines(n, d, 2)
        program = e.RobustRegressionSDP(
            X, y, 1 / 2, 0.04, 1, degree=4 if source == "full" else None
        )
        models = [np.linalg.lstsq(X[at], y[at])[0] for at in np.arange(n).reshape(2, -1)]
    else:
        X, models = clusters(*((8, 1, 2) if source == "full" else (30, 2, 3)))
        program = e.RobustMeanSDP(X, 1 / len(models), 1.6, degree=4 if source == "full" else None)
    if source == "mixture":
        pE = mixture(
            program, "l" if kind == "regression" else "mu", models, [3, 2, 2][: len(models)]
        )
    else:
        pE = program.solve()
    assert np.trace(pE.cov(program.x)) > 0.1
    return program, pE, len(X) // len(models)


def instances(kinds=("regression", "mean"), sources=("star", "full", "mixture")):
    return pytest.mark.parametrize("name", [f"{k} {s}" for k in kinds for s in sources])


def branches(pE, w_j):
    """The chance of each value of a boolean, and Ẽ given it."""
    return [(pE(event), pE.condition(event)) for event in (1 - w_j, w_j) if pE(event) > 1e-6]


def decrease(pE, f, w, shares):
    """Var f − E_j E_b Var[f | w_j = b], by really conditioning."""
    after = [sum(p * given.var(f) for p, given in branches(pE, w_j)) for w_j in w]
    return pE.var(f) - shares @ after


@pytest.mark.slow
@instances()
def test_fact_2_7_cauchy_schwarz(name):
    program, pE, _ = instance(name)
    rng, basis = np.random.default_rng(0), np.array([1, program.w[0], *program.x], dtype=object)
    for f, g in rng.normal(size=(20, 2, len(basis))) @ basis:
        assert pE(f * g) ** 2 <= pE(f * f) * pE(g * g) + SLACK
    f = program.x[0]
    assert pE(f) ** 2 < pE(f * f) - 0.01  # so equality would not pass for it


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["regression star", "regression full", "regression mixture", "mean mixture"]
)
def test_fact_2_8_holder(name):
    program, pE, _ = instance(name)
    if not pE.holds(program.x[0] ** 8):
        pE = program.system.relax(degree_in={"l": 8}, cliques="star").solve(
            sos.frobenius(program.w)
        )
    p = (program.x[0] - 0.3) ** 2 + program.w[0]
    for t in (3, 4):
        assert 0 < pE(p ** (t - 2)) < pE(p**t) ** ((t - 2) / t)


@instances()
def test_fact_2_13_conditioning(name):
    program, pE, _ = instance(name)
    for w_j in program.w[::3]:
        p = program.x[0] + 2 * program.x[-1] + 1
        parts = branches(pE, w_j)
        chances, means = np.array([(chance, given(p)) for chance, given in parts]).T
        within = sum(chance * given.var(p) for chance, given in parts)
        assert chances @ means == pytest.approx(pE(p))
        assert pE.var(p) - within == pytest.approx(chances @ (means - pE(p)) ** 2)
        slope = pE.cov(p, w_j) / pE.var(w_j)
        assert means == pytest.approx(pE(p) + slope * (np.array([0, 1]) - pE(w_j)))


@pytest.mark.slow
@instances(sources=("star", "full"))
def test_lemma_3_1_the_frobenius_minimum_correlates_with_every_solution(name):
    program, pE, size = instance(name)
    assert (pE(program.w).reshape(-1, size).mean(axis=1) >= program.beta - 1e-4).all()
    other = program.relax().solve(program.w[:size].sum())  # another objective need not
    assert other(program.w[:size]).mean() < program.beta / 2


def test_lemma_3_1_when_the_weights_cannot_be_even():
    X, y, _ = lines(30, 1, 3)
    y[20:] = 50
    pE = (program := e.RobustRegressionSDP(X, y, 1 / 3, 0.04, 1)).solve()
    shares = pE(program.w).reshape(3, 10).mean(axis=1)
    assert shares == pytest.approx([1 / 2, 1 / 2, 0], abs=0.01)


@instances(sources=("full", "mixture"))
def test_theorem_5_2(name):
    program, pE, _ = instance(name)
    w = program.w
    for Z in np.random.default_rng(0).normal(size=(2, len(w))) + np.linspace(-2, 2, len(w)):
        estimate, variances = w @ Z / len(w), pE.var(w * Z)
        # The law of total variance spares conditioning a long sum on every sample.
        gains = pE.cov(w, estimate) ** 2 / pE.var(w)
        shares = variances / variances.sum()
        if len(w) <= 8:
            assert shares @ gains == pytest.approx(decrease(pE, estimate, w, shares))
        assert shares @ gains >= pE.var(estimate) ** 2 / variances.mean() - SLACK > 0


@instances(["regression"])
def test_lemma_3_3_variance_decrease(name):
    program, pE, _ = instance(name)
    values, vectors = np.linalg.eigh(pE.cov(program.l))
    shares = e.selection_probabilities(program, pE, vectors[:, -1])
    pulls = (program.y - program.X @ pE(program.l)) * (program.X @ vectors[:, -1])
    assert shares == pytest.approx(pE.var(program.w * pulls) / pE.var(program.w * pulls).sum())
    # The proof's constants, for a Gaussian's B = g = 3.
    bound = program.beta * values[-1] ** 2 / (6 * 0.04**2 + 6 * values.sum())
    assert decrease(pE, program.l @ vectors[:, -1], program.w, shares) >= bound > 0.005


@instances(["mean"])
def test_lemma_c_3_variance_decrease(name):
    program, pE, _ = instance(name)
    values, vectors = np.linalg.eigh(pE.cov(program.mu))
    v = vectors[:, -1]
    spread = pE(program.w @ ((program.X - program.mu) @ v) ** 2) / len(program.w)
    bound = program.beta / 2 * values[-1] ** 2 / (2 * (spread + values[-1]))
    shares = e.selection_probabilities(program, pE, v)
    assert decrease(pE, program.mu @ v, program.w, shares) >= bound > 0.1


def test_the_mean_constraints_hold_from_the_true_values_on():
    X = np.array([[0, 0], [2, 0], [0, 4], [2, 4], [9, 9]])
    w, mu, chosen = sos.vector("w", 5), sos.vector("mu", 2), [1, 1, 1, 1, 0]
    assert c.mean(w, mu, X).satisfied_by(w=chosen, mu=[1, 2])
    assert not c.mean(w, mu, X).satisfied_by(w=chosen, mu=[1, 2.001])
    # The variances are 1 and 4, and each ‖X − mu‖⁴ is 25, which is g·2⁴·8/3 for g = 75/128.
    assert c.covariance(w, mu, X, 2, g=75 / 128).satisfied_by(w=chosen, mu=[1, 2])
    assert c.covariance(w, mu, X, 2, g=0.585).violated_by(w=chosen, mu=[1, 2]) == ["fourth_moment"]
    assert not c.covariance(w, mu, X, 1.999).satisfied_by(w=chosen, mu=[1, 2])
