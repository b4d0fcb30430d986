import json
import re
from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from means_data import gaussian, norm, planted, student

import sosproof as sos
from sosproof import estimators as e

X, BAD = planted(200, 4, 9)
CERTIFIED = {
    "filter": e.FilteredMean(sigma=1, certify=True),
    "no scale": e.FilteredMean(certify=True),
    "soft": e.BoundedCovarianceMean(contamination=0.11, sigma=1, certify=True),
    "descent": e.DescentMean(contamination=0.1, rounds=5, certify=True),
}


@pytest.fixture(scope="module")
def fits():
    return {name: estimator.fit(X) for name, estimator in CERTIFIED.items()}


def changed(certificate, **fields):
    return replace(certificate, subject={**certificate.subject, **fields})


@pytest.mark.parametrize("name", CERTIFIED)
def test_the_certificate_is_of_this_output_and_these_data(fits, name):
    fit = fits[name]
    certificate = sos.Certificate.from_json(fit.certificate_.to_json())
    theorem = sos.verify(certificate, data=pd.DataFrame(X))
    assert (theorem.degree, theorem.putinar) == (2, True)
    assert list(map(float, theorem.subject["centre"])) == list(fit.location_)
    assert norm(fit.location_ - X[BAD:].mean(axis=0)) < theorem.subject["distance"] < 6
    assert "if" in theorem.subject["assumption"]
    assert "distance" not in sos.verify(certificate).subject
    other = X.copy()
    other[-1, 0] += 1e-9
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        sos.verify(certificate, data=other)
    # With the other table's own fingerprint, the statement itself no longer matches.
    fingerprint = e.FilteredMean(certify=True).fit(other).certificate_.subject["data"]
    with pytest.raises(sos.InvalidCertificate, match="its theorem"):
        sos.verify(changed(certificate, data=fingerprint), data=other)


def test_lambda_is_the_top_eigenvalue_and_the_distance_follows_the_formula(fits):
    fit = fits["filter"]
    subject, m = sos.verify(fit.certificate_, data=X).subject, fit.support_.sum()
    top = np.linalg.eigvalsh(np.cov(X[fit.support_].T, bias=True))[-1]
    assert top <= subject["lambda"] <= 1.001 * top
    assert subject["gamma"] == 1 - Fraction(int(m), 200)
    distance = ((top * 20) ** 0.5 + (1 + 0.02**0.5) * (200 - m) ** 0.5) / (m - 20) ** 0.5
    assert distance <= subject["distance"] <= 1.001 * distance


def test_forged_spectral_subjects_are_rejected(fits):
    certificate = fits["filter"].certificate_
    weights = certificate.subject["weights"]
    for fields, reason in [
        ({"lambda": "1/2"}, "not what its subject says"),
        ({"centre": "0,0,0,0"}, "not what its subject says"),
        ({"centre": "0,0"}, "does not fit"),
        ({"weights": weights[:-1] + "2"}, "more weight than gamma allows"),
        ({"weights": weights[:-1] + "-1"}, "nonnegative"),
        ({"weights": weights + ",1"}, "one for each row"),
        ({"weights": weights.replace("1", "0")}, "weight"),
        ({"gamma": "1/100"}, "more weight than gamma allows"),
        ({"gamma": "1"}, "out of range"),
        ({"scale": "-1"}, "out of range"),
        ({"contamination": "0.1"}, "exact number"),
        ({"distance": "0"}, "should not have"),
    ]:
        with pytest.raises(sos.InvalidCertificate, match=reason):
            sos.verify(changed(certificate, **fields), data=X)


def test_a_theorem_that_assumes_its_claim_is_rejected(fits):
    for fit in (fits["filter"], fits["descent"]):
        claim = sos.verify(fit.certificate_).conclusion
        forged = replace(fit.certificate_, content={"centre": sos.core.kernel.Assume(claim)})
        with pytest.raises(sos.InvalidCertificate, match="it assumes"):
            sos.verify(forged, data=X)


@pytest.mark.slow
def test_forged_combinatorial_subjects_are_rejected(fits):
    for fields in [
        {"radius": "1/100"}, {"radius": "0"}, {"bound": "10"}, {"seed": "1"}, {"seed": "-1"},
        {"buckets": "99"}, {"buckets": "0"}, {"buckets": "1000000000000"}, {"centre": "0,0,0,0"},
        {"assumed_radius": "-1"},
    ]:  # fmt: skip
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(changed(fits["descent"].certificate_, **fields), data=X)


def test_a_corrupted_proof_is_rejected(fits):
    file = json.loads(fits["filter"].certificate_.to_json())
    file["steps"][0]["terms"][0]["factor"][0][0] = "1"
    with pytest.raises(sos.InvalidCertificate, match="identity fails"):
        sos.verify(sos.Certificate.from_json(json.dumps(file)), data=X)


def test_no_distance_is_stated_where_none_follows(fits):
    subject = sos.verify(
        changed(fits["filter"].certificate_, contamination="19/20"), data=X
    ).subject
    assert "lambda" in subject
    assert "distance" not in subject


def test_the_count_and_the_assumption_hold_in_the_plane():
    rows = student(3000, 2)
    subject = sos.verify(e.descent_mean(rows, certify=True).certificate, data=rows).subject
    means, radius = e.bucket_means(rows, subject["buckets"]), float(subject["radius"])
    assert (
        e.qp_cc(means - np.array(subject["centre"], float), radius) <= subject["most_beyond"] < 26
    )
    assert e.qp_cc(means, float(subject["distance"]) - radius) < 37 - subject["most_beyond"]


@pytest.mark.parametrize("gamma", [0, 0.1, 0.33])
def test_the_least_lambda_agrees_with_cvxpy(gamma):
    rows, centre = planted(40, 3, 5)[0], np.array([0.3, 0, -0.2])
    Z, w = rows - centre, cp.Variable(40, nonneg=True)
    rules = [cp.sum(w) == 1, w <= 1 / (1 - gamma) / 40]
    moment = sum(w[i] * np.outer(z, z) for i, z in enumerate(Z))
    least = cp.Problem(cp.Minimize(cp.lambda_max(moment)), rules).solve(solver="CLARABEL") ** 0.5
    found = e.spectral_radius(rows, centre, gamma, certify=True)
    assert found.lower - 1e-6 <= least <= found.upper + 1e-6 <= found.lower * 1.0002
    assert np.trace(found.dual) == pytest.approx(1)
    subject = sos.verify(found.certificate, data=rows).subject
    assert subject["lambda"] == pytest.approx(least**2, rel=1e-3)
    assert subject["gamma"] == pytest.approx(gamma, abs=1e-3)


def test_the_moment_is_about_the_point_and_not_about_the_mean():
    assert e.spectral_radius([[1, 0], [1, 0]], [4, 4], 0.25).upper == pytest.approx(5)


def test_a_certificate_too_large_to_check_is_refused():
    with pytest.raises(sos.TooLarge, match="limit"):
        e.filtered_mean(gaussian(10, 600), certify=True)


def test_the_assumption_allows_for_the_row_that_a_small_table_lost():
    rows = [1, 2, 3, 4, 5, 6, 7, 1e6]
    subject = sos.verify(e.filtered_mean(rows, certify=True).certificate, data=rows).subject
    assert "all but 1 of 8 are good" in subject["assumption"]


@pytest.mark.filterwarnings("ignore:the filter removed")
def test_the_assumed_scale_is_one_that_the_good_rows_could_have():
    X = np.append(np.linspace(-1, 1, 30), np.linspace(20, 30, 10))[:, None]
    certificate = e.filtered_mean(X, contamination=0.1, certify=True).certificate
    assumption = sos.verify(certificate, data=X).subject["assumption"]
    least = min(X[k : k + 36].std() for k in range(5))  # over all sets of 36 rows
    assert float(Fraction(re.search(r"at most (\S+)\^2", assumption)[1])) >= least
