import json
import pickle
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from planted_lists import clusters, lines, misses
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import sosproof as sos
from sosproof import estimators as e

X, y, MODELS = lines(60, 2, 2)
RNG = np.random.default_rng(1)


def regression(beta=1 / 2, sigma=0.02, rho=None, degree_in=4, **options):
    return e.ListDecodableRegression(beta, sigma, rho, degree_in=degree_in, **options)


@pytest.fixture(scope="module")
def fitted():
    return regression(rho=1).fit(X, y)


@pytest.mark.slow
def test_regression_exposes_what_it_found(fitted):
    assert fitted.candidates_.shape == (2, 2)
    for k, at in enumerate(np.arange(60).reshape(2, 30)):
        j = np.linalg.norm(fitted.candidates_ - MODELS[k], axis=1).argmin()
        assert fitted.candidates_[j] == pytest.approx(np.linalg.lstsq(X[at], y[at])[0], abs=0.003)
        assert fitted.inliers_[j, at].all()
        assert fitted.inliers_[j].sum() < 38
        assert np.median(np.linalg.norm(fitted.votes_[at] - MODELS[k], axis=1)) < 0.1
    assert misses(fitted.raw_candidates_, MODELS) < 0.1
    assert fitted.predict(X) == pytest.approx(X @ fitted.candidates_.T)
    assert fitted.weights_.sum() == pytest.approx(30, abs=1e-3)


@pytest.mark.slow
def test_the_pseudoexpectation_is_in_the_datas_units(fitted):
    w, l, pE = sos.vector("w", 60), sos.vector("l", 2), fitted.pseudoexpectation_
    assert pE(w) == pytest.approx(fitted.weights_)
    assert pE.condition(w[5])(l) == pytest.approx(fitted.votes_[5])
    assert pE(w @ (y - X @ l) ** 2) < 30 * 0.03**2


@pytest.mark.slow
def test_scikit_learn_conventions(fitted):
    twin = clone(fitted)
    assert twin.get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        twin.predict(X)
    frame = pd.DataFrame(X, columns=["a", "b"])
    assert twin.fit(frame, pd.Series(y)) is twin
    assert twin.candidates_ == pytest.approx(fitted.candidates_, abs=1e-9)
    assert (list(twin.feature_names_in_), twin.n_features_in_) == (["a", "b"], 2)
    assert (pickle.loads(pickle.dumps(twin)).predict(frame) == twin.predict(frame)).all()
    with pytest.raises(sos.InputError, match="feature"):
        twin.predict(frame[["b", "a"]])


@pytest.mark.slow
@pytest.mark.parametrize(
    "decoder", [e.ListDecodableMean(), e.ListDecodableRegression(degree_in=2)], ids=repr
)
def test_scikit_learns_own_checks(decoder):
    results = check_estimator(decoder, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 40


@pytest.mark.slow
def test_any_scale_with_an_intercept():
    units, shift = np.array([1e6, 1e-3]), np.array([2e7, 5])
    model = regression(sigma=200, fit_intercept=True).fit(X * units + shift, 1e4 * y + 7e5)
    assert misses(model.candidates_ * units / 1e4, MODELS) < 0.02
    assert model.predict([shift]) == pytest.approx(7e5, abs=200)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("features", "labels", "options"),
    [
        (X, np.r_[y[:30], 1e6 * RNG.normal(size=30)], {}),
        (np.r_[X[:30], 1e5 * X[30:]], y, {}),
        (np.r_[X[:30], np.ones((30, 2))], np.r_[y[:30], np.full(30, 3)], {}),
        (X, np.r_[X[:30] @ MODELS[0], y[30:]], {"sigma": 0}),
        (X, y, {"sigma": None}),
        (X, y, {"sigma": 0.3}),
        (X, y, {"rho": 1000}),
        (X, y, {"rho": float(np.linalg.norm(MODELS[0]))}),
        (X, y, {"beta": 0.2}),
        (X, y, {"beta": 0.53}),
    ],
    ids=[
        "far-labels",
        "far-features",
        "repeats",
        "exact",
        "no-sigma",
        "high-sigma",
        "loose-rho",
        "tight-rho",
        "low-beta",
        "high-beta",
    ],
)
def test_awkward_regressions(features, labels, options):
    model = regression(**options).fit(features, labels)
    assert misses(model.candidates_, MODELS[:1]) < 0.02
    assert len(model.candidates_) <= 2 / model.beta


@pytest.mark.slow
def test_repeated_columns_share_their_slope():
    model = regression().fit(np.c_[X, X[:, 0]], y)
    assert misses(model.candidates_, np.c_[MODELS * [0.5, 1], MODELS[:, 0] / 2]) < 0.02


@pytest.mark.slow
def test_close_models_are_told_apart():
    features, models = RNG.normal(size=(160, 2)), np.array([[0.5, 0.5], [0.56, 0.5]])
    labels = (features * np.repeat(models, 80, axis=0)).sum(axis=1) + 0.02 * RNG.normal(size=160)
    assert misses(regression(degree_in=2).fit(features, labels).candidates_, models) < 0.012


@pytest.mark.slow
def test_many_samples_are_subsampled():
    features, labels, models = lines(6_000, 3, 3)
    model = regression(1 / 3, degree_in=2, max_samples=150).fit(features, labels)
    assert misses(model.candidates_, models) < 0.003
    assert (model.votes_.shape, np.count_nonzero(model.weights_)) == ((6_000, 3), 150)


@pytest.mark.slow
@pytest.mark.parametrize("rounding", ["votes", "conditioning", "tree"])
def test_each_rounding_with_no_polishing(rounding):
    model = regression(rho=1, rounding=rounding, polish=False).fit(X, y)
    assert (model.candidates_ == model.raw_candidates_).all()
    assert misses(model.candidates_, MODELS) < 0.1
    assert (len(model.trace_) > 1) == (rounding != "votes")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sigma": 1e-4}, r"sigma is too small.*sigma = 0\.0[12]"),
        ({"beta": 0.9}, r"is infeasible.*beta too large.*beta = 0\.5"),
        ({"rho": 0.2}, r"is infeasible.*rho is too small: a model of norm 0\.7"),
    ],
)
def test_an_infeasible_regression_is_explained(options, cause):
    with pytest.raises(sos.Infeasible, match=cause):
        regression(**options).fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "features", "labels", "cause"),
    [
        ({"beta": 0}, X, y, "beta must be a finite number above 0"),
        ({"beta": 50}, X, y, "at most 1"),
        ({"beta": 0.02}, X, y, "needs 3"),
        ({"sigma": -1}, X, y, "sigma must be a finite number"),
        ({"rho": "big"}, X, y, "rho must be a finite number"),
        ({"degree_in": 3}, X, y, "even"),
        ({"degree_in": 40}, X, y, "too large"),
        ({"rounding": "best"}, X, y, "one of votes"),
        ({"random_state": "a"}, X, y, "seed"),
        ({}, X, y[1:], "59 rows"),
        ({}, X, X, "one column"),
        ({}, X, np.r_[np.nan, y[1:]], r"y\[0, 0\] is NaN"),
        ({}, [["a", "b"]], [1], "real numbers"),
        ({}, [[{}, 1]], [1], "real numbers"),
        ({}, X + 1j, y, "Complex"),
        ({}, X[:, 0], y, "Reshape"),
        ({}, np.ma.masked_less(X, 0), y, "masked"),
        ({}, np.where(X > 0, X, np.inf), y, r"X\[0, 1\] is inf"),
        ({}, pd.DataFrame(X, columns=["a", 1]), y, "string names"),
        ({}, X, None, "requires y"),
        ({"fit_intercept": "no"}, X, y, "True, False or None"),
        ({}, 0 * X, y, "all zeros"),
        ({}, RNG.normal(size=(90, 31)), np.ones(90), "limit of 30"),
    ],
)
def test_bad_input(options, features, labels, cause):
    with pytest.raises(sos.InputError, match=cause):
        regression(**options).fit(features, labels)


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_time_limit(jobs):
    with joblib.parallel_config(n_jobs=jobs), pytest.raises(sos.OutOfTime):
        regression(time_limit=0.01).fit(X, y)


@pytest.mark.slow
def test_the_time_limit_covers_reading_the_data():
    class Slow:
        def __array__(self, dtype=None, copy=None):
            time.sleep(0.5)
            return X

    stages = []
    with pytest.raises(sos.OutOfTime):
        e.ListDecodableMean(time_limit=0.4).fit(Slow(), progress=stages.append)
    assert not stages


@pytest.mark.slow
def test_contraction_gives_the_same_list_side_by_side():
    features, labels, models = lines(20, 1, 2, sigma=0.05)
    model = regression(sigma=0.05, rho=1, rounding="contraction", polish=False)
    alone = model.fit(features, labels).candidates_
    with joblib.parallel_config(n_jobs=2):
        assert model.fit(features, labels).candidates_ == pytest.approx(alone)
    assert misses(alone, models) < 0.1
    assert min(step.rho for step in model.trace_) < 1


@pytest.mark.slow
def test_mean_exposes_what_it_found():
    samples, centres = clusters(120, 30, 3)
    model = e.ListDecodableMean(1 / 3, 1).fit(samples)
    assert len(model.candidates_) == 3
    assert misses(model.candidates_, centres) < 0.3  # each sample mean is itself off by 0.9
    assert misses(model.raw_candidates_, centres) < 2
    assert (model.inliers_.sum(axis=1) >= 36).all()
    assert len(set(model.predict(samples[:40]))) == 1
    w, mu = sos.vector("w", 120), sos.vector("mu", 30)
    assert model.pseudoexpectation_.condition(w[3])(mu) == pytest.approx(model.votes_[3])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outliers", "options"),
    [
        (1e9 * RNG.normal(size=(80, 10)), {}),
        (np.repeat(40 * np.eye(10), 8, axis=0), {}),
        (np.repeat(100 * np.eye(2, 10), 40, axis=0), {}),
        (RNG.normal(size=(80, 10)) + np.linspace(5, 40, 80)[:, None] * np.eye(1, 10), {}),
        (4 * RNG.normal(size=(80, 10)) + 2.5, {}),
        (4 * RNG.normal(size=(80, 10)) + 2.5, {"sigma": None}),
        (RNG.normal(size=(80, 10)) + 3, {"degree_in": 4}),
        (RNG.normal(size=(80, 10)) + 3, {"n_components": 3}),
        (RNG.normal(size=(80, 10)) + 3, {"rounding": "tree", "polish": False}),
    ],
)
def test_awkward_means(outliers, options):
    inliers, unit = np.random.default_rng(0).normal(size=(40, 10)), 1e-5
    model = e.ListDecodableMean(**{"beta": 1 / 3, "sigma": unit, **options})
    found = model.fit(unit * np.r_[inliers, outliers] + 7).candidates_
    assert misses((found - 7) / unit, [inliers.mean(axis=0)]) < (0.4 if model.polish else 1.5)
    assert len(found) <= 6


@pytest.mark.parametrize("options", [{"beta": 1 / 3, "sigma": 0.2}, {"beta": 0.9, "sigma": 1}])
def test_an_infeasible_mean_is_explained(options):
    with pytest.raises(sos.Infeasible, match="sigma is too small or beta too large"):
        e.ListDecodableMean(**options).fit(clusters(90, 5, 3)[0])


@pytest.fixture
def table(tmp_path):
    rows = [f"n{i};{label};{a};{b}" for i, (label, (a, b)) in enumerate(zip(y, X, strict=True))]
    (tmp_path / "data.csv").write_text("\n".join(["name;y;a;b", *rows]))
    return "list-decode", "data.csv", "--beta", "1/2", "--columns", "a,b", "--degree-in", 4


@pytest.mark.slow
def test_the_command(command, table):
    result = command(*table, "--target", "y", "--sigma", 0.02, "--rho", 1, "-o", "l.json", "--json")
    fields = json.loads(result.stdout)
    assert misses(np.array(fields["candidates"]), MODELS) < 0.02
    assert (result.returncode, fields["features"], fields["target"]) == (0, ["a", "b"], "y")
    checked = command("verify", "l.json", "--data", "data.csv", "--columns", "a,b,y")
    assert (checked.returncode, "not checked" in checked.stdout) == (0, False)
    assert command("verify", "l.json", "--data", "data.csv", "--columns", "b,a,y").returncode == 1


@pytest.mark.slow
def test_the_command_adds_an_intercept_unless_told_not_to(command, tmp_path):
    x = X[:, 0]
    np.savetxt(tmp_path / "high.csv", np.c_[x, np.r_[2 * x[:30] + 50, 80 - x[30:]]], delimiter=",")
    call = "list-decode", "high.csv", "--beta", 0.5, "--degree-in", 2, "--json"
    fields = json.loads(command(*call).stdout)
    assert misses(np.c_[fields["candidates"], fields["intercepts"]], [[2, 50], [-1, 80]]) < 1e-6
    assert "intercepts" not in json.loads(command(*call, "--no-intercept").stdout)
    assert "--target" in command("list-decode", "high.csv", "--beta", 0.5, "--columns", 2).stderr


@pytest.mark.slow
def test_the_command_for_means(command, table):
    fields = json.loads(command(*table[:-2], "--mean", "--sigma", 1, "--json").stdout)
    assert misses(np.array(fields["candidates"]), [X.mean(axis=0)]) < 0.3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "status", "cause"),
    [
        (["--mean", "--rho", 1], 2, "--rho is for regression"),
        (["--kappa", 3], 2, "with -o"),
        (["--sigma", "x"], 2, "write a number"),
        (["-o", "data.csv"], 2, "is the input"),
        (["--target", "y", "--sigma", 0.02, "--rho", 0.1], 3, "rho is too small"),
    ],
)
def test_the_command_explains_failures(command, table, more, status, cause):
    result = command(*table, *more)
    assert (result.returncode, cause in result.stderr) == (status, True)


@pytest.mark.slow
def test_a_trend_that_the_relaxation_overlooks_is_listed():
    sepal, _, petal, _ = load_iris().data.T
    setosa = np.polyval(np.polyfit(sepal[:50], petal[:50], 1), sepal[:50])
    trends = e.ListDecodableRegression(1 / 3, 0.3, fit_intercept=True).fit(sepal[:, None], petal)
    assert np.abs(trends.predict(sepal[:50, None]).T - setosa).max(axis=1).min() < 0.1
