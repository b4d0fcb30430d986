"""Certified lists of means, against every subset of small tables; and the ways to cheat."""

import json
from dataclasses import replace
from itertools import combinations

import independent_checker
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import sosproof as sos
from benchmarks import planted
from sosproof import estimators as e
from sosproof.core.kernel import Instance
from sosproof.estimators.decoding.certified_means import deviation, lemmas
from sosproof.estimators.decoding.certified_means.search import Search
from sosproof.worker import Deadline

CENTRES = np.array([[0, 0, 0], [9, 0, 0], [0, 9, 0]])
X = np.repeat(CENTRES, 20, axis=0) + np.random.default_rng(0).normal(size=(60, 3))
MEANS = X.reshape(3, 20, 3).mean(axis=1)


@pytest.fixture(scope="module")
def certified():
    return e.certify_means(X, MEANS, 1 / 3, 1.5)


def top_deviations(sets):
    centred = sets - sets.mean(axis=-2, keepdims=True)
    return np.linalg.norm(centred, 2, axis=(-2, -1)) / sets.shape[-2] ** 0.5


def is_covered(means, found):
    distances = np.linalg.norm(means[:, None] - found.candidates, axis=2)
    return (distances <= found.radii).any(axis=1).all()


def with_subject(certificate, **fields):
    return replace(certificate, subject=certificate.subject | fields)


@pytest.mark.parametrize(
    "seed", [pytest.param(k, marks=[pytest.mark.slow] * (k > 7)) for k in range(16)]
)
def test_no_admissible_mean_lies_outside_the_radii(seed):
    rng = np.random.default_rng(seed)
    n, d, size = 13, 1 + seed % 3, rng.integers(2, 8)
    table = rng.normal(size=(n, d)) + rng.choice([0, 3, 10]) * rng.integers(0, 2, (n, d))
    table = table.round() if seed % 4 == 0 else table  # with equal rows
    sets = table[list(combinations(range(n), size))]
    deviations = top_deviations(sets)
    sigma = 1.001 * np.quantile(deviations, rng.choice([0, 0.01, 0.1])) + 0.01
    listed = table[: seed % 3]
    found = e.certify_means(table, listed, size / n, sigma, extend=seed % 6 < 4, time_limit=None)
    means = sets[deviations <= sigma].mean(axis=1)
    assert len(means) and not found.is_empty and is_covered(means, found)
    assert np.array_equal(found.candidates[: len(listed)], listed)


def test_clusters_get_small_radii(certified, tmp_path):
    assert (certified.radii < 0.6 * 1.5).all() and certified.radii.all()
    assert (certified.added, certified.size, certified.is_finished) == (0, 20, True)
    certified.certificate.save(tmp_path / "means.json")
    subject = sos.verify(tmp_path / "means.json", data=X).subject
    assert np.array_equal(np.array(subject["candidates"], dtype=float), MEANS)
    assert list(map(float, subject["radii"])) == list(certified.radii)
    assert (subject["size"], subject["sigma"]) == (20, 1.5)
    assert "not checked" in sos.verify(certified.certificate).subject["data"]


@pytest.mark.slow
def test_two_clusters_are_told_apart_though_far_clumps_stall_the_radius():
    rows, _, size = planted.mean(853503, 2000, 100, 1 / 5, "far clumps")
    scaled = (rows - np.median(rows, axis=0)) / deviation.of_law(1, size, 100, None)
    root = Search(scaled, size, 36).run(Deadline(None))
    assert max(case.ball.radius for case in root.leaves()) < 1.25


def test_a_missing_mean_is_added_or_else_a_radius_reaches_it():
    longer = e.certify_means(X, MEANS[:2], 1 / 3, 1.5, extend=True)
    assert longer.added == 1 and np.linalg.norm(longer.candidates[2] - MEANS[2]) < 0.3
    assert longer.radii.max() < 1.5
    wider = e.certify_means(X, MEANS[:2], 1 / 3, 1.5)
    assert wider.added == 0 and is_covered(MEANS, wider)
    assert wider.radii[0] < np.linalg.norm(MEANS[2] - MEANS[0]) + 1.5


def test_a_candidate_that_is_not_needed_gets_no_radius():
    found = e.certify_means(X, [*MEANS, [50, 50, 50]], 1 / 3, 1.5)
    assert found.radii[3] == 0 and found.radii[:3].all()


def test_it_says_when_no_set_is_admissible(certified):
    found = e.certify_means(X, MEANS, 1 / 3, 0.4)
    assert found.is_empty and not found.radii.any()
    for text in (str(found), found._repr_html_()):
        assert "there is no set of 20 rows" in text
    assert "there is no set" in sos.verify(found.certificate, data=X).subject["claim"]
    assert "every set" in sos.verify(certified.certificate, data=X).subject["claim"]


def test_a_changed_cell_is_rejected(certified):
    changed = X.copy()
    changed[7, 1] += 1e-9
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        sos.verify(certified.certificate, data=changed)
    other = e.certify_means(changed, MEANS, 1 / 3, 1.5).certificate.subject["data"]
    with pytest.raises(sos.InvalidCertificate, match="not about its subject's data"):
        sos.verify(with_subject(certified.certificate, data=other), data=changed)


def test_a_stronger_subject_is_rejected(certified):
    subject = certified.certificate.subject
    points, radii = subject["candidates"].split(";"), subject["radii"].split(",")
    changes = [
        ({"radii": ",".join(["1/10", *radii[1:]])}, "not what its subject says"),
        ({"radii": ",".join([f"-{radii[0]}", *radii[1:]])}, "negative"),
        ({"candidates": ";".join(points[:2]), "radii": ",".join(radii[:2])}, "not what its"),
        ({"candidates": ";".join(points[1:]), "radii": ",".join(radii[1:])}, "not what its"),
        ({"candidates": "", "radii": ""}, "not what its subject says"),
        ({"candidates": ";".join(points[:2])}, "one radius for each"),
        ({"candidates": ";".join(["0,0,0", *points[1:]])}, "subject's candidates"),
        ({"candidates": ";".join(["0,0", *points[1:]])}, "wrong length"),
        ({"sigma": "2"}, "not what its subject says"),
        ({"size": "19"}, "not what its subject says"),
        ({"size": "61"}, "not a count"),
    ]
    for fields, cause in changes:
        with pytest.raises(sos.InvalidCertificate, match=cause):
            sos.verify(with_subject(certified.certificate, **fields), data=X)


@pytest.mark.parametrize("symbol", ["c0", "excess", "group"])
def test_a_changed_constant_is_rejected(certified, symbol):
    file = json.loads(certified.certificate.to_json())
    (table,) = (constant for constant in file["constants"] if constant["symbol"] == symbol)
    table["entries"] = ["0"] * len(table["entries"])
    with pytest.raises(sos.InvalidCertificate, match="step"):
        sos.verify(sos.Certificate.from_json(json.dumps(file)), data=X)


def test_a_proof_about_one_mean_does_not_pass(certified):
    origin = {key: sos.Polynomial.of(0) for key in lemmas.mu[lemmas.k].variables}
    narrowed = {"complete": Instance(certified.certificate.content["complete"], origin)}
    with pytest.raises(sos.InvalidCertificate, match="not what its subject says"):
        sos.verify(replace(certified.certificate, content=narrowed), data=X)


def test_another_checker_accepts_it():
    found = e.certify_means([0, 1, 10, 11], [], 1 / 2, 0.6, extend=True)
    assert sorted(found.candidates.ravel()) == pytest.approx([0.5, 10.5], abs=0.01)
    assert independent_checker.check(found.certificate.to_json()).keys() == {"complete"}


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e10)])
def test_the_units_do_not_matter(certified, scale, offset):
    found = e.certify_means(X * scale + offset, MEANS * scale + offset, 1 / 3, 1.5 * scale)
    assert found.radii / scale == pytest.approx(certified.radii, rel=0.05)


@pytest.mark.parametrize("far", [1e6, 1e30])
def test_gross_outliers_and_a_constant_column(far):
    table = np.c_[np.r_[X[:20], far * np.random.default_rng(1).normal(size=(40, 3))], np.ones(60)]
    found = e.certify_means(table, [], 1 / 3, 1.5, extend=True)
    assert is_covered(table[None, :20].mean(axis=1), found) and found.radii.max() < 1.5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"candidates": [[1, 2]]}, "needs 3 entries"),
        ({"candidates": []}, "list is empty"),
        ({"candidates": [[np.nan, 0, 0]]}, "NaN"),
        ({"sigma": 0}, "sigma must be"),
        ({"beta": 0.001}, "0 inliers"),
        ({"X": np.zeros((2, 201))}, "limit of"),
        ({"X": X * 1e90, "sigma": 1e-90}, "times sigma apart"),
        ({"X": np.r_[X[:40], X[40:] + 1e30], "extend": True}, "too few digits"),
    ],
)
def test_bad_input(change, cause):
    with pytest.raises(sos.InputError, match=cause):
        e.certify_means(**{"X": X, "candidates": MEANS, "beta": 1 / 3, "sigma": 1.5} | change)


def test_it_prints_as_a_table(certified):
    lines = str(certified).splitlines()
    assert len(lines) == 5 and lines[-1].startswith("proved: each set of 20 rows")
    for radius, line in zip(certified.radii, lines[1:], strict=False):
        assert float(line.split()[0]) == radius and f"{radius:g}" in certified._repr_html_()


@pytest.mark.parametrize(("size", "d"), [(20, 1), (100, 20), (30, 60)])
def test_the_default_sigma_admits_gaussian_inliers(size, d):
    deviations = top_deviations(np.random.default_rng(0).normal(size=(400, size, d)))
    sigma = deviation.of_law(1, size, d, None)
    assert np.quantile(deviations, 0.98) < sigma < 1.15 * deviations.max()


@pytest.mark.slow
def test_the_estimator_certifies_its_list():
    frame, estimator = pd.DataFrame(X, columns=list("abc")), e.ListDecodableMean(1 / 3, 1)
    with pytest.raises(NotFittedError):
        estimator.certify(frame)
    found = estimator.fit(frame).certify(frame)
    assert np.array_equal(found.candidates, estimator.candidates_) and is_covered(MEANS, found)
    assert top_deviations(X.reshape(3, 20, 3)).max() < found.sigma < 1.7
    assert float(sos.verify(found.certificate, data=frame).subject["sigma"]) == found.sigma
    assert estimator.certify(frame, sigma=0.4).is_empty


@pytest.mark.slow
@pytest.mark.parametrize("sigma", [0.6, None])
def test_the_default_sigma_admits_some_set(sigma):
    found = e.ListDecodableMean(1 / 3, sigma).fit(X).certify(X)
    assert top_deviations(X.reshape(3, 20, 3)).min() <= found.sigma < 1.7 and not found.is_empty


@pytest.mark.slow
def test_the_command(command, tmp_path):
    np.savetxt(tmp_path / "table.csv", X, delimiter=",", fmt="%.3f")
    call = "list-decode", "table.csv", "--beta", "1/3", "--sigma", 1
    printed = command(*call, "--mean", "-o", "means.json").stdout
    assert "radius" in printed and "proved: each set of 20 rows" in printed
    assert command("verify", "means.json", "--data", "table.csv").returncode == 0
    assert command("verify", "means.json").returncode == 3
    np.savetxt(tmp_path / "other.csv", X, delimiter=",", fmt="%.2f")
    assert command("verify", "means.json", "--data", "other.csv").returncode == 1

    result = command(*call, "--mean", "-o", "none.json", "--sample-sigma", 0.4, "--json")
    proved = json.loads(result.stdout)["certified"]
    assert (proved["sigma"], proved["is_empty"], proved["radii"]) == (0.4, True, [0, 0, 0])
    for more, cause in (
        (["--mean", "--sample-sigma", 1], "with -o"),
        (["--sample-sigma", 1, "-o", "x.json"], "is for --mean"),
        (["--mean", "--kappa", 3, "-o", "x.json"], "is for regression"),
    ):
        result = command(*call, *more)
        assert (result.returncode, cause in result.stderr) == (2, True)
