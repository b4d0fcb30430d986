"""Audits, against fitting every subset."""

import json
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import combinations

import independent_checker
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_diabetes

import sosproof as sos
from sosproof import estimators as e
from sosproof import plots
from sosproof.cli import main
from sosproof.core.kernel import Certificate


def fit(X, y, dropped=(), intercept=True):
    rows = np.delete(np.c_[X, np.ones((len(X), int(intercept)))], list(dropped), axis=0)
    return np.linalg.lstsq(rows, np.delete(y, list(dropped)))[0][: X.shape[1]]


def every_fit(X, y, drop, intercept=True):
    subsets = (rows for k in range(drop + 1) for rows in combinations(range(len(X)), k))
    return np.array([fit(X, y, rows, intercept) for rows in subsets])


def sample(n=40, d=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)).round(3)
    return X, (X @ np.linspace(1, -0.5, d) + rng.normal(size=n)).round(3)


@cache
def small():
    return *sample(), e.audit(*sample(), drop=2)


@pytest.mark.parametrize("seed", range(12))
def test_no_subset_leaves_what_is_proved(seed):
    rng = np.random.default_rng(seed)
    n, d, drop, intercept = 16, 1 + seed % 2, 1 + seed % 3, seed % 4 > 0
    X = rng.standard_t(5, (n, d)) if seed < 8 else rng.integers(-2, 3, (n, d))
    y = X.sum(axis=1) + rng.normal(size=n) * rng.choice([0.3, 2], n)
    audit, fits = e.audit(X, y, drop, intercept=intercept), every_fit(X, y, drop, intercept)
    assert audit
    assert (audit.intervals[:, 0] <= fits.min(axis=0)).all()
    assert (audit.intervals[:, 1] >= fits.max(axis=0)).all()
    for j, sign in enumerate(np.sign(fit(X, y, (), intercept))):
        assert max(map(len, audit.rows[j])) <= drop
        ends = [fit(X, y, rows, intercept)[j] for rows in audit.rows[j]]
        assert audit.attained[j] == pytest.approx(ends)
        assert (sign * every_fit(X, y, min(audit.safe[j], 3), intercept)[:, j] > 0).all()
        if (rows := audit.flipping[j]) is not None:
            assert sign * fit(X, y, rows, intercept)[j] <= 1e-12 and len(rows) > audit.safe[j]


def test_a_mean_is_bounded_as_sorting_bounds_it():
    y = np.arange(100.0)
    audit = e.audit(np.ones(100), y, drop="10%", intercept=False)
    assert audit.attained.tolist() == [[44.5, 54.5]]
    assert audit.intervals[0] == pytest.approx([44.5, 54.5], abs=0.1)


def test_fewer_rows_may_move_it_further_than_all():
    """Only the last row pulls the mean up, and each other pulls it down."""
    y = np.r_[np.zeros(29), 30.0]
    audit = e.audit(np.ones(30), y, drop=5, intercept=False)
    assert audit.attained[0].tolist() == [0, 30 / 25] and audit.rows[0][0].tolist() == [29]
    assert audit.intervals[0, 0] <= 0 and audit.safe[0] == 0


@pytest.mark.slow
def test_diabetes():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    audit = e.audit(X, y, drop=4, signs=False)
    ratios = np.diff(audit.intervals) / np.diff(audit.attained)
    assert np.median(ratios) < 1.1 and ratios.max() < 1.5
    assert audit.to_frame().index.tolist() == X.columns.tolist()


@pytest.mark.slow
def test_degree_4_reaches_past_degree_2():
    X, y = sample(600, 9)  # with k·d above N
    audit = e.audit(X, y, drop=62, only=0, signs=False)
    assert np.diff(audit.intervals[0]) < 2.5 * np.diff(audit.attained[0])
    assert np.isinf(audit.intervals[1:]).all() and audit.audited.tolist() == [0]
    sos.verify(Certificate.from_json(audit.certificate.to_json()), data=(X, y))


@pytest.mark.parametrize(("units", "offset"), [([1e-90, 1e70], 0), ([1, 1], 1e9)])
def test_units_and_offsets_do_not_matter(units, offset):
    X, y, plain = small()
    moved = e.audit(X * units + offset, y + offset, drop=2, signs=False)
    assert moved.intervals * np.c_[units] == pytest.approx(plain.intervals, abs=2e-3)


@pytest.mark.parametrize("slopes", [[2, -3], [0, 0]])
def test_a_perfect_fit_cannot_be_moved(slopes):
    X = np.round(10 * sample()[0])
    audit = e.audit(X, X @ slopes + 5, drop=3)
    assert audit.intervals == pytest.approx(np.c_[slopes, slopes], abs=1e-12)


def test_dropping_nothing_gives_the_fit():
    X, y = sample()
    audit = e.audit(X, y, drop=0, signs=False)
    assert audit.intervals == pytest.approx(np.c_[fit(X, y), fit(X, y)], abs=1e-4)


def test_the_subject_says_what_the_result_does():
    X, y, audit = small()
    for data in ((X, y), np.c_[X, y]):
        subject = sos.verify(audit.certificate, data=data).subject
        assert list(map(float, subject["l[1]"])) == pytest.approx(audit.intervals[1], rel=1e-15)
        assert f"positive if at most {audit.safe[0]} " in subject["sign of l[0]"]
    assert "not checked" in sos.verify(audit.certificate).subject["data"]


def test_another_checker_accepts_it_and_it_unrolls():
    X, y = sample(8, 1)
    certificate = e.audit(X, y, drop=1, intercept=False, signs=False).certificate
    assert independent_checker.check(certificate.to_json()).keys() == {"low 0", "high 0"}
    assert len(sos.verify(certificate).at().hypotheses) == 8 + 1 + 1


def test_a_changed_cell_is_rejected():
    X, y, audit = small()
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        sos.verify(audit.certificate, data=(X, y + np.eye(len(y))[7] / 1000))
    for symbol in ("X", "y", "e0", "a", "centre"):
        file = json.loads(audit.certificate.to_json())
        table = next(c for c in file["constants"] if c["symbol"] == symbol)
        table["entries"][0] = str(Fraction(table["entries"][0]) * 2)
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(Certificate.from_json(json.dumps(file)), data=(X, y))


def edited(text, place, change):
    first, _, rest = text.partition(";")
    numbers = list(map(Fraction, first.split(",")))
    numbers[place] = change(numbers[place])
    return ";".join(filter(None, [",".join(map(str, numbers)), rest]))


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("intervals", lambda text: edited(text, 1, lambda low: low + Fraction(1, 10**9))),
        ("intervals", lambda text: edited(text, 2, lambda high: high - Fraction(1, 10**9))),
        ("intervals", lambda text: edited(text, 0, lambda _: 1)),
        ("intervals", lambda text: edited(text, 0, lambda _: 2)),
        ("intervals", lambda text: text.partition(";")[0]),
        ("intervals", lambda text: text + ",1"),
        ("signs", lambda text: edited(text, 1, lambda sign: -sign)),
        ("signs", lambda text: edited(text, 2, lambda rows: rows + 1)),
        ("signs", lambda _: ""),
        ("drop", lambda _: "3"),
        ("target", lambda _: "0"),
        ("intercept", lambda _: "no"),
    ],
)
def test_a_changed_subject_is_rejected(field, change):
    X, y, audit = small()
    subject = audit.certificate.subject | {field: change(audit.certificate.subject[field])}
    for data in (None, (X, y)):
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(replace(audit.certificate, subject=subject), data=data)


def test_a_proof_for_one_subset_does_not_pass_for_all():
    X, y, audit = small()
    file = json.loads(audit.certificate.to_json())
    file["parameters"].append("w")
    file["constants"].append(
        {"symbol": "w", "axes": [["N", 40]], "scale": "1", "entries": ["1"] * 40}
    )
    with pytest.raises(sos.InvalidCertificate, match="one value of w"):
        sos.verify(Certificate.from_json(json.dumps(file)), data=(X, y))


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        (lambda X: X[:, 0] + X[:, 1], "collinear: x0, x1, x2"),
        (lambda X: np.c_[X[:, 0] > 0, X[:, 0] <= 0], "collinear: x2, x3, the intercept"),
        (lambda X: np.full(len(X), 7), "collinear: x2, the intercept"),
        (lambda X: np.zeros(len(X)), "x2 is all zero"),
    ],
)
def test_collinear_columns_are_named(extra, named):
    X, y = sample()
    with pytest.raises(sos.InputError, match=named):
        e.audit(np.c_[X, extra(X)], y, drop=1)


def test_a_rare_category():
    X, y = sample(30, 1)
    X = np.c_[X, np.arange(30) < 3]
    lost = e.audit(X, y, drop=3)
    assert not lost and np.isinf(lost.intervals).all()
    assert "singular without 3 of the rows" in lost.reason
    kept, fits = e.audit(X, y, drop=1), every_fit(X, y, 1)
    assert kept and (kept.intervals[:, 0] <= fits).all() and (fits <= kept.intervals[:, 1]).all()


@pytest.mark.parametrize(("drop", "cause"), [(38, "2 rows for 3"), (30, "nearly singular")])
def test_too_many_rows(drop, cause):
    audit = e.audit(*sample(), drop=drop, signs=False)
    assert audit.certificate is None and not audit
    assert "no interval could be proved" in audit.reason and cause in audit.reason


@pytest.mark.parametrize(("drop", "rows"), [(1, 1), (2.0, 2), ("2", 2), (0.05, 2), (" 7 % ", 2)])
def test_ways_to_say_how_many(drop, rows):
    assert e.audit(*sample(d=1), drop=drop, signs=False).drop == rows


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            ({"drop": odd}, "must be a number of rows")
            for odd in (-1, 2.5, "x", None, True, np.nan)
        ),
        ({"drop": "1%"}, "less than one"),
        ({"drop": 41}, "more than the 40"),
        ({"only": "z"}, "no column 'z'"),
        ({"only": []}, "no column"),
        ({"y": np.zeros(39)}, "40 rows"),
        ({"y": np.full(40, np.nan)}, "NaN"),
        ({"X": np.eye(40)}, "too few"),
        ({"X": np.ones((40, 101))}, "limit"),
        ({"X": pd.DataFrame(sample()[0]), "y": pd.Series(sample()[1])[::-1]}, "different indexes"),
        ({"X": sample()[0] * 1e-200, "y": sample()[1] * 1e200}, "range of floating point"),
    ],
)
def test_bad_input(options, cause):
    X, y = sample()
    with pytest.raises(sos.InputError, match=cause):
        e.audit(**{"X": X, "y": y, "drop": 1} | options)


def test_the_time_limit():
    with pytest.raises(sos.OutOfTime):
        e.audit(*sample(), drop=1, time_limit=0)


def test_names_stay_text():
    X, y = sample()
    audit = e.audit(pd.DataFrame(X, columns=["<b>$a", "\x1b[2J"]), y, drop=1)
    assert "\x1b" not in str(audit) and "<b>$a" not in audit._repr_html_()
    axes = plots.audit(audit)
    assert axes.get_yticklabels()[0].get_text() == "<b>$a"
    assert axes.collections[0].get_segments()[0][:, 0].tolist() == audit.intervals[0].tolist()


def test_a_printed_interval_is_rounded_outwards():
    audit = small()[2]
    for line, (low, high) in zip(str(audit).splitlines()[1:], audit.intervals, strict=False):
        shown = json.loads(line[line.index("[") : line.index("]") + 1])
        assert low - 1e-3 < shown[0] <= low and high <= shown[1] < high + 1e-3


def test_the_command(tmp_path):
    X, y, audit = small()
    table, path = str(tmp_path / "table.csv"), str(tmp_path / "audit.json")
    pd.DataFrame({"a": X[:, 0], "Y": y, "b": X[:, 1]}).to_csv(table, index=False, sep=";")

    def run(*arguments):
        return CliRunner().invoke(main, arguments)

    found = run("audit", table, "--target", "y", "--drop", "5%", "-o", path, "--json")
    columns = json.loads(found.stdout)["columns"]
    assert [c["name"] for c in columns] == ["a", "b"]
    assert [c["interval"] for c in columns] == audit.intervals.tolist()
    assert run("verify", path, "--data", table).exit_code == 0
    assert sos.verify(path, data=(X, y)).subject["target"] == "column 2 of 3"
    assert run("verify", path, "--data", table, "--columns", "b,y,a").exit_code == 1
    assert run("verify", path).exit_code == 3
    chosen = run("audit", table, "--target", "Y", "--columns", "b", "--drop", "1", "-o", path)
    assert run(*chosen.stdout.rpartition("sosproof ")[2].split()).exit_code == 0
    assert run("audit", table, "--drop", "30", "--only", "A").exit_code == 3
    assert run("audit", table, "--drop", "1", "--columns", "a").exit_code == 2
    assert run("audit", table, "--drop", "1", "-o", table).exit_code == 2
