"""Privacy audits: a lower bound on ε, from how often one event happens on two neighbouring tables.

OpenDP cannot be seeded. An audit of correct code fails less than once in 10,000 runs.
"""

from functools import cache

import numpy as np
import pytest
from audits import audit

from sosproof import estimators as e
from sosproof.estimators.means.privacy import clipped, hkm, noise, public, scores


def clipped_mean(**options):
    return lambda X: e.clipped_mean(X, **{"radius": 1e3, "sigma": 1, "clip": 1, **options})


def laplace_on_a_line():
    return audit(clipped_mean(epsilon=1), [9.0], [-9.0], lambda z: z[0] >= 1, 1500)


def laplace_on_the_diagonal():
    corner = np.ones((1, 36))

    def likelier(z):
        return z.clip(-1 / 6, 1 / 6).sum() >= 1.5

    return audit(clipped_mean(epsilon=3), corner, -corner, likelier, 2000) / 3


def gaussian_on_a_line():
    mechanism = clipped_mean(epsilon=2, delta=0.05)
    return audit(mechanism, [9.0], [-9.0], lambda z: z[0] >= 1, 800, delta=0.05) / 2


def a_far_row(mechanism=None):
    mechanism = mechanism or clipped_mean(epsilon=1)
    return audit(mechanism, [0.1, 500.0], [0.1, 0.0], lambda z: abs(z[0]) > 10, 100)


def a_missing_value():
    with np.errstate(invalid="ignore"):
        return audit(clipped_mean(epsilon=1), [0, np.nan], [0, 0.0], lambda z: not abs(z) < 10, 100)


def medians_of_many_columns():
    def mechanism(X):
        return e.private_median(X, epsilon=2, radius=1, resolution=1)

    return audit(mechanism, np.ones((1, 6)), -np.ones((1, 6)), lambda z: sum(z == 1) >= 4, 500) / 2


def a_cover():
    def mechanism(X):
        return e.cover_mean(X, epsilon=2, radius=8, sigma=1)

    return audit(mechanism, [8.0], [-8.0], lambda z: z[0] > 0, 400) / 2


AUDITS = [
    laplace_on_a_line,
    laplace_on_the_diagonal,
    gaussian_on_a_line,
    a_far_row,
    a_missing_value,
    medians_of_many_columns,
    a_cover,
]


@pytest.mark.slow
@pytest.mark.parametrize("share_of_budget", AUDITS)
def test_the_real_code_passes(share_of_budget):
    assert share_of_budget() <= 1


@pytest.mark.slow
def test_the_hkm_mechanism_passes_and_fails_with_too_little_noise(monkeypatch):
    @cache
    def remembered(value, radius):  # scores are deterministic, so this keeps the law
        found = scores.Scores(np.array([[value]]), radius)
        found.overall, at = cache(found.overall), found.at
        lookup = cache(lambda y: at(np.array([y])))
        found.at = lambda mean: lookup(mean[0])
        return found

    def run(trials):
        def mechanism(X):
            return e.hkm_mean(X, epsilon=1, radius=1, sigma=1, rounds=1)

        return audit(mechanism, [1.0], [-1.0], lambda z: z[0] > 0, trials)

    monkeypatch.setattr(hkm, "Scores", lambda Z, radius: remembered(Z[0, 0], radius))
    assert run(250) <= 1
    monkeypatch.setattr(noise, "split", lambda budget, parts: 100 * budget)
    assert run(60) > 1


@pytest.mark.slow
def test_halved_noise_is_caught(monkeypatch):
    real = noise.laplace
    monkeypatch.setattr(noise, "laplace", lambda x, size, budget: real(x, size // 2, budget))
    assert laplace_on_a_line() > 1


@pytest.mark.slow
def test_too_little_gaussian_noise_is_caught(monkeypatch):
    real = noise.gaussian
    monkeypatch.setattr(noise, "gaussian", lambda x, size, budget: real(x, size // 4, budget))
    assert gaussian_on_a_line() > 1


@pytest.mark.slow
def test_a_missing_root_of_d_is_caught(monkeypatch):
    real = noise.laplace
    monkeypatch.setattr(noise, "laplace", lambda x, _, budget: real(x, 2 * clipped.STEPS, budget))
    assert laplace_on_the_diagonal() > 1


def test_bounds_taken_from_the_data_are_caught():
    assert a_far_row(lambda X: clipped_mean(epsilon=1, clip=max(X))(X)) > 1


def test_a_nan_let_through_is_caught(monkeypatch):
    monkeypatch.setattr(public.Ball, "standardise", lambda ball, rows: rows)
    assert a_missing_value() > 1


@pytest.mark.slow
def test_an_unsplit_budget_is_caught(monkeypatch):
    monkeypatch.setattr(noise, "split", lambda budget, parts: budget)
    assert medians_of_many_columns() > 1
