import numpy as np
import pytest
from means_data import gaussian, norm, planted, rotation, student
from sklearn import datasets

import sosproof as sos
from sosproof import estimators as e

pytestmark = pytest.mark.filterwarnings("error")

SCALES = pytest.mark.parametrize("sigma", [1, None])


@pytest.mark.slow
@SCALES
@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("shape", [(2000, 50), (200, 200), (100, 400)])
def test_the_filter_matches_the_mean_of_the_inliers(shape, spread, sigma):
    errors = []
    for seed in range(4):
        X, bad = planted(*shape, shape[1] ** 0.5, seed, spread)
        found = e.filtered_mean(X, sigma=sigma).location
        errors.append([norm(found), norm(X[bad:].mean(axis=0)), norm(X.mean(axis=0))])
    filtered, inliers, plain = np.mean(errors, axis=0)
    assert filtered <= 1.05 * inliers < plain


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("distance", [1, 1.5, 2, 2.25, 2.5, 3, 4, 5])
def test_no_distance_of_the_cluster_does_much_harm(distance, spread):
    samples = (planted(2000, 50, distance, seed, spread)[0] for seed in range(4))
    assert np.mean([norm(e.filtered_mean(X, sigma=1).location) for X in samples]) <= 0.3


@SCALES
@pytest.mark.parametrize("shape", [(1000, 10), (60, 60), (30, 2), (20, 100)])
def test_clean_data_usually_lose_no_rows(shape, sigma):
    fits = [e.filtered_mean(gaussian(*shape, seed), sigma=sigma) for seed in range(40)]
    assert sum(not fit.support.all() for fit in fits) <= 3


@SCALES
@pytest.mark.parametrize("kind", ["clusters", "opposite", "scattered", "ladder", "few", "extreme"])
def test_other_kinds_of_outliers(kind, sigma):
    X = gaussian(3000, 20)
    bad = {
        "clusters": np.repeat(9 * np.eye(20)[:5], 60, axis=0) + X[:300],
        "opposite": np.repeat([[1e12], [-1e12]], 150, axis=0) * np.ones(20),
        "scattered": 4 * X[:300] + 1,
        "ladder": np.geomspace(10, 1e200, 300)[:, None] * X[:300],
        "few": 1e3 * np.eye(20),
        "extreme": np.repeat([[1.7e308], [-1.7e308]], 100, axis=0) * np.ones(20),
    }[kind]
    X[: len(bad)] = bad
    found = e.filtered_mean(X, sigma=sigma)
    assert norm(found.location - X[len(bad) :].mean(axis=0)) < 0.05  # sampling error is 0.09
    assert found.support[len(bad) :].mean() > 0.97


@pytest.mark.parametrize("function", [e.filtered_mean, e.bounded_covariance_mean])
@pytest.mark.parametrize("shape", [(2000, 30), (80, 80)])
def test_units_and_correlation_cost_no_good_rows(function, shape):
    d = shape[1]
    mixing = (gaussian(d, d, 1) + 2) * np.geomspace(1e-6, 1e6, d)
    X = gaussian(*shape) @ mixing + 1e3
    found = function(X)
    assert found.support.all()
    assert found.location == pytest.approx(X.mean(axis=0), rel=1e-9)


@pytest.mark.parametrize("spread", [0, 1])
def test_a_cluster_is_found_in_a_thin_direction_of_correlated_data(spread):
    X, bad = planted(3000, 20, 7, spread=spread)
    X[:bad] = spread * gaussian(bad, 20, 5) + 7 * np.eye(20)[0]
    mixing = np.geomspace(1, 1000, 20)[:, None] * rotation(20)
    found = e.filtered_mean(X @ mixing)
    assert found.support[:bad].sum() <= 2
    assert found.support[bad:].mean() > 0.99


def test_data_that_are_far_from_gaussian_fall_to_the_weaker_model():
    digits = datasets.load_digits().data  # E. Alpaydin and C. Kaynak, by way of UCI; rank 61
    zero_or_one = (gaussian(2000, 3) > 0.6).astype(float)
    for X in (digits, zero_or_one):
        found = e.filtered_mean(X)
        assert found.model == "bounded covariance"
        assert norm(found.location - X.mean(axis=0)) < 0.01 * norm(X.std(axis=0))
    spoiled = np.vstack([digits, np.full((150, 64), 40)])
    assert norm(e.filtered_mean(spoiled).location - digits.mean(axis=0)) < 1


@pytest.mark.parametrize("function", [e.filtered_mean, e.bounded_covariance_mean])
def test_a_wrong_sigma_is_reported(function):
    with pytest.warns(e.NotConverged, match="larger contamination or sigma"):
        found = function(100 * gaussian(1000, 5), sigma=1)
    assert not found.converged
    assert found.weights.sum() >= (700 if function is e.filtered_mean else 500)
    with pytest.raises(sos.InputError, match="sigma"):
        function(1e300 * gaussian(1000, 5), sigma=1)


@SCALES
def test_heavy_tails_keep_their_weight_in_the_bounded_covariance_filter(sigma):
    fits = [e.bounded_covariance_mean(student(5000, 10, seed), sigma=sigma) for seed in range(10)]
    assert min(fit.weights.mean() for fit in fits) > 0.99


@pytest.mark.parametrize("distance", [6, 10, 30, 1e4])
@pytest.mark.parametrize("fraction", [0.05, 0.2, 0.35])
def test_the_bad_rows_lose_more_weight_than_the_good(distance, fraction):
    X, bad = student(2000, 5), int(2000 * fraction)
    X[:bad, 0] += distance * np.linspace(1, 3, bad)
    sigma = np.linalg.eigvalsh(np.cov(X[bad:].T))[-1] ** 0.5
    found = e.bounded_covariance_mean(X, contamination=fraction, sigma=sigma)
    lost = 1 - found.weights
    assert lost[:bad].sum() >= lost[bad:].sum()
    assert norm(found.location) <= 3 * sigma * fraction**0.5 / (1 - 2 * fraction)


@pytest.mark.slow
def test_the_covariance_is_as_good_as_that_of_the_inliers_when_ill_conditioned():
    root, errors = np.geomspace(1, 1e3, 8)[:, None] * rotation(8), []
    for seed in range(4):
        X = gaussian(5000, 8, seed)
        X[:250, 0] = np.repeat([5, -5], 125)
        found = e.robust_covariance(X @ root + 50, contamination=0.05)
        whitened = np.linalg.solve(root.T, np.linalg.solve(root.T, found.covariance).T)
        errors.append([norm(S - np.eye(8)) for S in (whitened, np.cov(X[250:].T), np.cov(X.T))])
        assert norm(np.linalg.solve(root.T, found.location - 50)) < 0.1
    robust, inliers, plain = np.mean(errors, axis=0)
    assert robust < 1.1 * inliers < 0.2 * plain


def test_more_bad_rows_than_declared_are_removed_with_a_warning():
    with pytest.warns(e.NotConverged):
        assert norm(e.filtered_mean(planted(3000, 20, 1e3, fraction=0.25)[0]).location) < 0.2


@pytest.mark.slow
def test_the_covariance_survives_a_large_near_cluster():
    found = e.robust_covariance(planted(3000, 4, 6, fraction=0.2)[0], contamination=0.2)
    assert norm(found.covariance - np.eye(4)) < 0.25


def test_the_covariance_of_singular_data_with_a_cluster():
    X = gaussian(2000, 3) @ np.array([[1, 0, 0, 1, 0], [0, 1, 0, 1, 0], [0, 0, 2, 0, 0]])
    X[:150] = [1, 1, 1, 5, 0]
    found = e.robust_covariance(X)
    assert not found.support[:150].any()
    assert found.covariance == pytest.approx(np.cov(X[150:].T), abs=0.1)


def test_the_system_holds_for_the_inliers_and_not_for_a_set_with_an_outlier():
    system = e.mean_system([[-1, 0], [1, 0], [0, 3], [50, 50]], 3, sigma=1.5)
    assert system.satisfied_by(w=[1, 1, 1, 0], mu=[0, 1])
    assert system.violated_by(w=[1, 1, 0, 1], mu=[50 / 3, 50 / 3]) == ["covariance"]
    assert system.violated_by(w=[1, 1, 1, 0], mu=[0, 1.1]) == ["mean"]


@pytest.mark.slow
@SCALES
@pytest.mark.parametrize("distance", [7, 1e300])
def test_the_sum_of_squares_estimator_unselects_the_cluster(distance, sigma):
    X, bad = planted(30, 3, distance, spread=0.3)
    found = e.sos_mean(X, sigma=sigma)
    assert found.weights.sum() == pytest.approx(27, abs=1e-4)
    assert found.weights[:bad].sum() < 1
    assert norm(found.location - X[bad:].mean(axis=0)) < 0.2


def test_a_higher_degree_leaves_the_outlier_no_more_weight():
    X = np.array([-1, -0.5, -0.2, 0.1, 0.4, 0.9, 4.5])
    low, high = (e.sos_mean(X, contamination=0.15, sigma=0.9, degree=d) for d in (2, 4))
    assert high.weights[-1] <= low.weights[-1] + 0.05 < 0.6


@pytest.mark.parametrize("sigma", [0.01, 0.5])
def test_a_sigma_that_no_subset_fits_is_an_error(sigma):
    with pytest.raises(sos.InputError, match="larger contamination or sigma"):
        e.sos_mean(gaussian(20, 2), sigma=sigma)
