"""With no sigma, a column's own tail stays, far rows go, and doubt is an error."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from means_data import LAWS

import sosproof as sos
from sosproof import estimators as e
from sosproof.cli import main

pytestmark = pytest.mark.filterwarnings("error")

FILTERS = [e.filtered_mean, e.bounded_covariance_mean]


def drawn(law, shape, seed=0):
    return LAWS[law](np.random.default_rng(seed), shape).astype(float)


def assert_near_the_mean(location, X):
    assert (abs(location - X.mean(axis=0)) <= 3 * X.std(axis=0) / len(X) ** 0.5).all()


@pytest.mark.slow
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("function", [*FILTERS, e.robust_covariance, e.sos_mean])
def test_clean_columns_are_left_alone(function, law):
    shapes = [(30, 2)] if function is e.sos_mean else [(2000, 5), (1000, 1)]
    for seed, shape in enumerate(shapes):
        X = drawn(law, shape, seed)
        assert_near_the_mean(function(X).location, X)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("function", FILTERS)
def test_far_rows_are_removed_from_such_columns(function, law):
    X = drawn(law, (2000, 5))
    far = X.max(axis=0) * np.random.default_rng(1).uniform(10, 12, (100, 5))
    found = function(np.vstack([X, far]))
    assert found.converged and not found.support[2000:].any()
    assert_near_the_mean(found.location, X)


@pytest.mark.parametrize("far", [[25, 25, 25], [-30, 1, 1], [1, 80, 1], [1e300, 1, -1e300]])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_far_rows_need_not_pass_a_skewed_column_s_own_maximum(far, unit):
    X = drawn("log-normal", (3000, 3))
    assert_near_the_mean(e.filtered_mean(np.vstack([X, [far] * 150]) * unit).location, X * unit)


def test_zeros_in_one_column_stay_and_rows_of_zeros_go():
    X = np.random.default_rng(0).normal(100, 10, (2000, 3))
    X[:150, 0] = 0
    assert e.filtered_mean(X).support.all()
    X[:150] = 0
    assert not e.filtered_mean(X).support[:150].any()


def test_a_few_ones_give_an_indicator_its_scale():
    X = np.concatenate([np.zeros(997), np.ones(3), np.linspace(20, 30, 50)])
    assert e.filtered_mean(X).location == pytest.approx([0.003])


def test_a_sparse_column_may_be_in_any_units():
    X = drawn("mostly zeros", (2000, 2)) * [1, 1e60]
    X[:1500, 1], X[:, 0] = 0, np.linspace(0, 1, 2000)
    assert_near_the_mean(e.filtered_mean(X).location, X)


def test_doubt_is_an_error_that_names_the_column(tmp_path):
    frame = pd.DataFrame({"a": np.linspace(0, 1, 500), "fee": [1e4] * 30 + [7] * 470})
    for function in (*FILTERS, e.FilteredMean().fit):
        with pytest.raises(sos.InputError, match=r"column 'fee' has 30 far rows.* sigma"):
            function(frame)
    with pytest.raises(sos.InputError, match=r"column X\[:, 1\]"):
        e.filtered_mean(frame.to_numpy())
    frame.to_csv(tmp_path / "fees.csv", index=False)
    result = CliRunner().invoke(main, ["mean", str(tmp_path / "fees.csv")])
    assert result.exit_code == 2 and "column 'fee'" in result.stderr
    assert e.filtered_mean(frame, sigma=1).location[1] == pytest.approx(7)
    assert e.bounded_covariance_mean(frame, sigma=3000).support.all()


def test_bad_rows_that_merge_with_a_tail_are_an_error():
    X = drawn("log-normal", (2000, 1))
    X[:100] *= 100
    with pytest.raises(sos.InputError, match="cannot tell"):
        e.filtered_mean(X)
