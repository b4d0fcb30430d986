import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from means_data import gaussian, norm, planted
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import sosproof as sos
from sosproof import estimators as e
from sosproof.cli import main
from sosproof.cli.commands.mean import METHODS, PRIVATE

ROBUST = [
    e.Median(),
    e.GeometricMedian(),
    e.TukeyMedian(),
    e.FilteredMean(),
    e.BoundedCovarianceMean(),
    e.RobustCovariance(),
    e.SumOfSquaresMean(),
    e.MedianOfMeans(),
    e.MedianOfMeans(median="simple"),
    e.DescentMean(rounds=2),
]
CERTIFYING = [
    e.FilteredMean(certify=True),
    e.BoundedCovarianceMean(certify=True),
    e.DescentMean(rounds=2, certify=True),
]
SECRETIVE = [
    e.ClippedMean(radius=1, sigma=1),
    e.CoverMean(radius=0.1, sigma=1),
    e.HKMMean(radius=1, sigma=1, buckets=1, rounds=1),
    e.PrivateMedian(radius=1, resolution=0.1),
]
NORMAL = gaussian(24, 3)
AWKWARD = {
    "constant column": (NORMAL * [1, 0, 1] + 0.1, [0.1] * 3, [1, 1e-9, 1]),
    "all constant": (np.full((24, 3), -0.1), [-0.1] * 3, 1e-12),
    "all zero": (np.zeros((24, 2)), [0, 0], 1e-12),
    "duplicate rows": (np.repeat(NORMAL[:8], 3, axis=0), NORMAL[:8].mean(axis=0), 1.2),
    "duplicate columns": (NORMAL[:, [0, 0]], [0, 0], 1),
    "wide": (gaussian(6, 30) + 5, np.full(30, 5), 4),
    "one row": ([[1.5, -2]], [1.5, -2], 1e-12),
    "two rows": ([[0, 0], [2, 2]], [1, 1], 1),
    "huge units": (NORMAL * 1e300, [0] * 3, 1e300),
    "largest floats": (np.sign(NORMAL) * 1.7e308, [0] * 3, 1.71e308),
    "tiny units": (NORMAL * 1e-300, [0] * 3, 1e-300),
    "huge rows": (np.vstack([NORMAL, [[1e300] * 3, [-1e300, 0, 1e299]]]), [0] * 3, 1),
    "huge rows in the plane": (np.vstack([NORMAL[:, :2], [[1e300, -1e300]]]), [0, 0], 1),
    "far offset": (NORMAL + 1e13, [1e13] * 3, 1),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ROBUST + SECRETIVE, ids=repr)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("estimator", ROBUST + SECRETIVE, ids=repr)
def test_a_class_has_the_keywords_and_defaults_of_its_function(estimator):
    _, *keywords = inspect.signature(getattr(e, estimator._function)).parameters.values()
    assert {p.name: p.default for p in keywords} == type(estimator)().get_params()


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("estimator", ROBUST + CERTIFYING, ids=repr)
def test_awkward_tables_get_a_right_answer(estimator, case):
    X, mean, tolerance = AWKWARD[case]
    refusals = ("wide", "one row", "two rows", "huge units", "largest floats")
    if isinstance(estimator, e.RobustCovariance) and case in refusals:
        with pytest.raises(sos.InputError, match=r"twice as many rows|too large for floats"):
            clone(estimator).fit(X)
        return
    fit = clone(estimator).fit(X)
    assert (abs(fit.location_ - mean) <= tolerance).all()
    if getattr(fit, "certificate_", None):
        assert "centre" in sos.verify(fit.certificate_, data=X).subject


@pytest.mark.parametrize("estimator", ROBUST, ids=repr)
def test_bad_tables_get_a_clear_error(estimator):
    for X, reason in [
        ([[1, 2], [np.nan, 3]], "NaN"),
        ([[1, 2], [np.inf, 3]], "inf"),
        (np.zeros((0, 2)), "0 sample|empty"),
        (np.zeros((2, 2, 2)), "dim|shape"),
        ([["1", "x"]], "convert"),
        ([[1, 2], [3]], "inhomogeneous"),
        (np.array([[1j, 2]]), "(?i)complex"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 4), "masked"),
    ]:
        for fit in (clone(estimator).fit, getattr(e, estimator._function)):
            with pytest.raises(sos.InputError, match=reason):
                fit(X)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("filtered_mean", {"contamination": 0.5}),
        ("filtered_mean", {"contamination": "0.1"}),
        ("filtered_mean", {"sigma": 0}),
        ("filtered_mean", {"sigma": np.nan}),
        ("median_of_means", {"buckets": 2.5}),
        ("median_of_means", {"median": "mode"}),
        ("median_of_means", {"random_state": -1}),
        ("descent_mean", {"start": [1, 2]}),
        ("descent_mean", {"failure_probability": 1}),
        ("sos_mean", {"degree": 1}),
    ],
)
def test_a_bad_parameter_is_named(name, keywords):
    with pytest.raises(sos.InputError, match=next(iter(keywords))):
        getattr(e, name)(NORMAL, **keywords)


def test_data_frames_and_pickles():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": pd.array([1, 1, 0, 0], "Int64"), "c": True})
    fit = pickle.loads(pickle.dumps(e.FilteredMean(certify=True).fit(frame)))
    assert list(fit.feature_names_in_) == ["a", "b", "c"]
    assert fit.location_ == pytest.approx([2.5, 0.5, 1])
    assert sos.verify(fit.certificate_, data=frame).subject["samples"] == 4


@pytest.mark.slow
def test_functions_load_neither_scikit_learn_nor_opendp():
    script = (
        "import sys; from sosproof import estimators as e; assert 'numpy' not in sys.modules;"
        "e.filtered_mean([1, 2]); assert 'sklearn' not in sys.modules;"
        "e.FilteredMean().fit([[1]]); e.HKMMean(); assert 'opendp' not in sys.modules;"
        "sys.modules['opendp'] = None; e.private_median([1], radius=1)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "InputError: the private estimators need OpenDP. Install it with: pip" in result.stderr


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("x.csv", planted(40, 2, 30)[0] + 1, delimiter=",", header="a,b", comments="")
    return lambda line: CliRunner().invoke(main, line.split())


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_the_command_runs_each_method(run, method):
    options = ""
    if method in PRIVATE:
        options = "--radius 3 --centre -1,1 --epsilon 500" + " --sigma 1" * ("median" not in method)
    options += {
        "laplace": " --clip 3 --rounds 3",
        "gaussian": " --delta 1e-6 --clip 3 --rounds 3",
        "hkm": " --rounds 4",
        "cover": " --buckets 40",
    }.get(method, "")
    result = run(f"mean x.csv --json --method {method} {options}")
    assert result.exit_code == 0, result.output
    found = json.loads(result.stdout)
    assert found["columns"] == ["a", "b"]
    # The plain mean is 3 away. The cover's error is set by its grid, which is coarse for 40 rows.
    assert norm(np.array(found["location"]) - 1) < {"cover": 4.1, "hkm": 1.5}.get(method, 1)
    if method in PRIVATE:
        assert found.keys() == {"location", "columns", "method", "rows", "epsilon", "delta"}


@pytest.mark.parametrize("method", ["filter", "bounded-covariance", "descent"])
def test_the_command_saves_a_certificate_that_verify_checks(run, method):
    assert run(f"mean x.csv --columns b -m {method} -o c.json").exit_code == 0
    checked = run("verify c.json --data x.csv --columns b")
    assert checked.exit_code == 0
    assert "the distance is to" in checked.stdout
    assert "distance" not in run("verify c.json").stdout
    assert run("verify c.json --data x.csv --columns a").exit_code == 1


def test_the_command_names_the_rows_it_removed_and_warns(run):
    assert json.loads(run("mean x.csv --json").stdout)["removed"] == [1, 2, 3, 4]
    result = run("mean x.csv --sigma 0.01")
    assert "converged   no" in result.stdout
    assert "warning: the filter removed" in result.stderr


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--epsilon 1", "filter takes no --epsilon"),
        ("-m median -o c.json", "takes no --output"),
        ("-m laplace --sigma 1", "needs radius"),
        ("-m laplace --sigma 1 --radius 1 --delta 0.1", "takes no --delta"),
        ("-m gaussian --sigma 1 --radius 1", "needs a --delta"),
        ("-m hkm --sigma 1 --radius 1 --seed 1", "takes no --seed"),
        ("-o x.csv", "is the input"),
        ("--contamination 0.7", "below 0.5"),
    ],
)
def test_the_command_refuses_options_that_it_cannot_honour(run, options, reason):
    result = run(f"mean x.csv {options}")
    assert result.exit_code == 2
    assert reason in result.stderr


def test_a_bad_cell_stops_only_the_methods_that_are_not_private(run, tmp_path):
    (tmp_path / "y.csv").write_text("a,b\n1,2\n3,secret\n5,\n1,2\n1e999,2\n1,2\n")
    assert run("mean y.csv").exit_code == 2
    result = run("mean y.csv -m laplace --radius 5 --sigma 1")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "secret" not in result.stdout
