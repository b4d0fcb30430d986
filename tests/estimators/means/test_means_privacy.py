"""OpenDP cannot be seeded, so each statistical tolerance here is five standard errors or more."""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import cache
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from means_data import gaussian, norm, student
from scipy.special import softmax
from scipy.stats import chisquare
from sklearn.base import clone

import sosproof as sos
from sosproof import estimators as e
from sosproof.estimators.means.centres import cantelli
from sosproof.estimators.means.privacy import clipped, cover, hkm, inverse, noise, public, scores
from sosproof.estimators.means.privacy.scores import UNIT, XI, Scores

pytestmark = pytest.mark.filterwarnings("error")

ESTIMATORS = pytest.mark.parametrize(
    "estimator",
    [
        e.ClippedMean(radius=3, sigma=1, rounds=3),
        e.ClippedMean(radius=3, sigma=1, delta=1e-6),
        e.CoverMean(radius=3, sigma=1),
        e.HKMMean(radius=3, sigma=1, rounds=2),
        e.PrivateMedian(radius=3, resolution=0.1),
    ],
    ids=repr,
)
WILD = st.sampled_from([0, 0, 1, -1, 0.5, 2, 1e-300, 1e15, -1e15])


def rationals(point, denominator):
    return np.array([fmpq(int(u), denominator) for u in point])


@ESTIMATORS
@pytest.mark.parametrize(
    "X",
    [
        np.array([[np.nan, 1], [np.inf, -np.inf], [1.7e308, -1.7e308], [5e-324, 0], [1, 1]]),
        np.full((5, 2), np.nan),
        np.full((1, 2), 1.7e308),
        np.zeros((5, 2)),
        np.array([[np.finfo(np.longdouble).max, 0]], np.longdouble),
        np.ma.masked_all((3, 2)),
        [[10**400, "x"], [None, 1j], ["1.5", {}], [Fraction(1, 3), np.complex128(1j)]],
        pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": ["2", "secret"]}),
    ],
    ids=range(8),
)
def test_no_value_raises_or_warns_and_only_the_output_is_kept(estimator, X):
    fit = clone(estimator).fit(X)
    assert norm(fit.location_) <= 3 * 2**0.5 + 1e-9
    assert vars(fit).keys() - fit.get_params().keys() <= {
        "location_", "n_features_in_", "feature_names_in_",
    }  # fmt: skip


@ESTIMATORS
def test_bounds_must_be_declared_and_errors_quote_no_data(estimator):
    for name in {"radius", "sigma"} & estimator.get_params().keys():
        with pytest.raises(sos.InputError, match=f"needs {name}.*not be taken from the data"):
            clone(estimator).set_params(**{name: None}).fit(np.ones((5, 2)))
    with pytest.raises(sos.InputError, match="epsilon"):
        clone(estimator).set_params(epsilon=math.inf).fit(np.ones((5, 2)))
    with pytest.raises(sos.InputError, match="Reshape") as caught:
        clone(estimator).fit([4321.0, 2.0])
    assert "4321" not in str(caught.value)


@ESTIMATORS
def test_the_draws_add_up_to_the_budget_whatever_the_data(estimator, monkeypatch):
    def spy(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: spent.append(a[-1]) or real(*a))

    for name in ("laplace", "gaussian", "noisy_max"):
        spy(noise, name)
    spy(hkm, "sample_direction")
    accounts = []
    for X in (gaussian(20, 2), np.full((20, 2), 1e9)):
        spent = []
        clone(estimator).fit(X)
        accounts.append(spent)
    total = sum(map(Fraction, spent))
    if delta := getattr(estimator, "delta", 0):
        total += 2 * math.sqrt(total * math.log(1 / delta))
    assert accounts[0] == accounts[1]
    assert 1 - 1e-9 < total <= 1


@pytest.mark.parametrize("delta", [0, 1e-5])
def test_the_noise_has_the_stated_variance(delta):
    n, d, tau, epsilon = 10, 8000, 2, 3
    z = e.clipped_mean(
        np.zeros((n, d)), epsilon=epsilon, delta=delta, radius=1e6, sigma=1, clip=tau
    )
    if delta:
        rho = (math.sqrt(math.log(1 / delta) + epsilon) - math.sqrt(math.log(1 / delta))) ** 2
        variance = (2 * tau / n) ** 2 / (2 * rho)
    else:
        variance = 2 * (2 * tau / n * d**0.5 / epsilon) ** 2
    assert np.mean(z**2) == pytest.approx(variance, rel=0.14)


@given(arrays(float, (3, 7), elements=st.floats(-2e15, 2e15)), st.floats(1e-90, 1e90))
def test_a_clipped_row_never_passes_the_sensitivity(Z, tau):
    assert all(row @ row <= clipped.STEPS**2 for row in clipped.whole_steps(Z, tau).astype(object))


def test_the_diagonal_attains_both_sensitivities():
    high, low = clipped.whole_steps(np.array([[1.0] * 9, [-1.0] * 9]), 3)
    assert norm(high - low) == pytest.approx(2 * clipped.STEPS, rel=1e-5)
    assert norm(high - low, 1) == pytest.approx(6 * clipped.STEPS, rel=1e-5)


@pytest.mark.parametrize("delta", [0, 1e-6])
def test_recentring_makes_a_loose_radius_cheap(delta):
    X = 10 * student(20_000, 3) + 4e6
    options = {"radius": 1e7, "sigma": 10, "delta": delta}
    assert norm(e.clipped_mean(X, **options) - 4e6) < 5
    assert norm(e.clipped_mean(X, rounds=1, **options) - 4e6) > 50


@pytest.mark.parametrize(("d", "bound"), [(1, 0.25), (2, 0.25), (3, 0.3)])
def test_the_cover_finds_the_mean(d, bound):
    X = student(20_000, d) + 1
    X[:5] = 1e9
    assert norm(e.cover_mean(X, radius=1.5, sigma=1, centre=0.3) - 1) < bound


@pytest.mark.slow
@given(arrays(float, (6, 2), elements=WILD), arrays(float, 2, elements=WILD))
def test_the_laws_of_the_cover_on_neighbours_are_within_the_budget(means, other):
    def law(counts):  # of permute-and-flip, at ε = 1
        coins = np.exp((counts.min() - counts) / 2)
        times, weights = np.polynomial.legendre.leggauss(20)
        missed = 1 - np.outer((times + 1) / 2, coins)
        return coins * (weights / 2 @ (missed.prod(axis=1, keepdims=True) / missed))

    points = public.lattice(2, 4, 100) / 2
    before, after = (
        cover.most_beyond(Y, points, 0.7) for Y in (means, np.vstack([other, means[1:]]))
    )
    assert law(before).sum() == pytest.approx(1)
    assert abs(np.log(law(before) / law(after))).max() <= 1 + 1e-9
    assert all(
        count <= e.qp_cc(means - point, 0.7) for count, point in zip(before, points, strict=True)
    )


def test_the_lattice_is_the_whole_ball():
    assert len(public.lattice(2, 25, 100)) == 81  # Gauss's circle problem
    assert len({*map(tuple, public.lattice(4, 2, 100))}) == 1 + 8 + 24
    assert public.lattice(2, 25, 80) is None
    with pytest.raises(sos.TooLarge, match="limit"):
        e.cover_mean(np.zeros((1000, 8)), radius=100, sigma=1)


def fixed_mean_sdp(Z, r, y):
    k, d = Z.shape
    M = cp.Variable((1 + k + d, 1 + k + d), PSD=True)
    b, W = M[0, 1 : k + 1], M[1 : k + 1, k + 1 :]
    rules = [M[0, 0] == 1, cp.diag(M)[1 : k + 1] == b, cp.trace(M[k + 1 :, k + 1 :]) == 1]
    rules += [cp.sum(cp.multiply(Z, W), axis=1) >= r * b, M[0, k + 1 :] == y]
    return cp.Problem(cp.Maximize(cp.sum(b)), rules).solve(solver="CLARABEL")


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_just_under_the_dense_program_and_ceilings_over_it(seed):
    Z, points = gaussian(10, 2, seed) + 0.5, public.lattice(2, 8, 100)[::4]
    found = Scores(Z, 1.2)
    assert -1 <= UNIT * e.sdp_cc_compiled(Z, 1.2) - found.overall() <= XI + 1
    true = UNIT * np.array([fixed_mean_sdp(Z, 1.2, point / 3) for point in points])
    for point, value in zip(points, true, strict=True):
        score, envelope = found.at(rationals(point, 3))
        assert -1 <= value - score <= XI + 1
        assert (scores.upper_bounds(envelope, points, 3) >= true - 1).all()


@pytest.mark.slow
@settings(max_examples=40)
@given(
    arrays(float, st.tuples(st.integers(1, 30), st.just(3)), elements=WILD),
    arrays(float, 3, elements=WILD),
    st.sampled_from([1e-3, 0.5, 1, 2, 1e12]),
    st.sampled_from([(0, 0, 0), (2, 0, 0), (-3, 2, 1), (0, 2, 2)]),
)
def test_one_bucket_moves_a_score_by_at_most_the_sensitivity(Z, other, r, point):
    before, after = Scores(Z, r), Scores(np.vstack([other, Z[1:]]), r)
    assert abs(before.overall() - after.overall()) <= scores.SENSITIVITY
    y = rationals(point, 4)
    assert abs(before.at(y)[0] - after.at(y)[0]) <= scores.SENSITIVITY


@pytest.mark.parametrize("field", ["factor", "multipliers"])
def test_a_solver_that_lies_about_its_gap_is_not_believed(field, monkeypatch):
    found, y, real = (
        Scores(gaussian(200, 3) * [1, 1, 5], 2),
        rationals([1, 0, 0], 4),
        cantelli.improving,
    )
    honest = found.overall(), found.at(y)[0]

    def loosened(*arguments):
        for bounds in real(*arguments):
            for scale in (0, 0.5, 3):
                yield replace(bounds, upper=bounds.lower, **{field: scale * getattr(bounds, field)})
            yield bounds

    monkeypatch.setattr(cantelli, "improving", loosened)
    assert (found.overall(), found.at(y)[0]) == honest


@pytest.mark.slow
@pytest.mark.parametrize("d", [1, 2])
def test_directions_are_drawn_from_the_enumerated_law(d):
    found, points = Scores(gaussian(8, d) + 1, 1), public.lattice(d, 3, 100)
    at = cache(lambda *y: found.at(np.array(y)))
    quick = SimpleNamespace(forms=found.forms, at=lambda y: at(*y))
    law = softmax([at(*rationals(p, 2))[0] * 1.5 / (2 * scores.SENSITIVITY) for p in points])
    drawn = Counter(tuple(2 * hkm.sample_direction(quick, points, 2, 1.5)) for _ in range(600))
    assert law.max() > 3 * law.min()
    assert chisquare([drawn[tuple(p)] for p in points], 600 * law).pvalue > 1e-7


def test_the_radius_with_the_best_score_is_where_the_level_is_crossed():
    Z, radii = np.full((10, 1), 2.0), np.array([1, 2, 2.3, 2.5, 4, 8])  # SDP-CC is 40/r²
    found = hkm.radius_scores(Z, radii) / UNIT
    assert found == pytest.approx([-3, 7 - 40 / 2.3**2, 0, 40 / 2.5**2 - 7, -4.5], abs=0.13)


@pytest.mark.slow
def test_the_hkm_mechanism_finds_the_mean():
    X = student(10_000, 2) + np.array([2, -1])
    X[:10] = 1e9
    assert norm(e.hkm_mean(X, epsilon=4, radius=3, sigma=1) - [2, -1]) < 0.2


@given(st.lists(st.integers(0, 3), min_size=1, max_size=4), st.sampled_from([0, 0.5, 1]))
def test_the_lengths_of_the_median_agree_with_brute_force(values, alpha):
    def low_median(rows):
        return sorted(rows)[(len(rows) - 1) // 2]

    length = e.brute_force_length(low_median, values, range(4), alpha)
    assert list(inverse.median_lengths(values, np.arange(4), alpha)) == list(map(length, range(4)))


def test_any_estimator_on_a_tiny_domain_can_be_made_private():
    length = e.brute_force_length(np.mean, [1, 1, 1, 7], [0, 1], 0)  # 7 counts as 0
    assert [length(x) for x in (0, 0.25, 0.75, 1, 2)] == [3, 2, 0, 1, 5]
    assert e.inverse_sensitivity(length, [0, 0.25, 0.75, 1], epsilon=100) == 0.75
    with pytest.raises(sos.TooLarge):
        e.brute_force_length(np.mean, [0] * 30, [0, 1], 0)


@pytest.mark.parametrize("kind", [np.uint8, np.uint64, np.bool_, float])
def test_lengths_of_any_type_favour_the_shorter(kind):
    assert e.inverse_sensitivity(kind, [1, 0], epsilon=200) == 0


@pytest.mark.parametrize("row", [[1], [], [1, 2, 3], 5, None, "ab", np.ones((2, 2)), {1: 2, 3: 4}])
@pytest.mark.parametrize("place", [0, 2])
def test_a_row_of_another_shape_in_a_list_is_one_missing_row(row, place):
    rows = [[3, 4], (3, 4), np.array([3, 4])]
    rows[place] = row
    found = public.private_rows(rows)
    assert np.isnan(found[place]).all() and (np.delete(found, place, 0) == [3, 4]).all()
    fit = e.PrivateMedian(radius=5, epsilon=500).fit(rows)
    assert fit.location_ == pytest.approx([3, 4], abs=0.01)


@pytest.mark.parametrize("resolution", [0.6, 0.15, 1 / 3, 1.9, 5])
def test_the_private_median_stays_in_its_box(resolution):
    found = e.private_median([[9, -9]] * 9, radius=1, resolution=resolution, epsilon=100)
    assert (abs(found) <= 1).all() and (abs(found) > 1 - resolution).all()


@pytest.mark.parametrize(("n", "radius", "bound"), [(20_000, 1e6, 0.6), (3000, 1e10, 4)])
def test_a_loose_radius_costs_the_private_median_little(n, radius, bound):
    X = 10 * gaussian(n, 2) + [170, 70]
    assert e.private_median(X, radius=radius) == pytest.approx(np.median(X, axis=0), abs=bound)


@pytest.mark.parametrize("n", [1, 119, 120, 250, 500, 10**6])
def test_the_zooms_share_the_budget(n, monkeypatch):
    spent = []
    monkeypatch.setattr(noise, "noisy_max", lambda scores, _, budget: spent.append(budget) or 0)
    assert e.private_median(np.zeros(n), radius=1) == -1
    assert 1 - 1e-9 < sum(map(Fraction, spent)) <= 1


def test_the_private_median_withstands_bad_rows():
    X = gaussian(4000, 2) + np.array([30, -50])
    X[:40] = 1e300
    assert e.private_median(X, radius=100) == pytest.approx([30, -50], abs=0.15)
