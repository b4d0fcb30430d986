import json
from dataclasses import replace
from fractions import Fraction as F

import independent_checker
import numpy as np
import pytest
from sklearn.datasets import load_iris

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof.anticoncentration import samples
from sosproof.core.algebra.data import exact_table, fingerprint

ETA = F(1, 4)


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def directions(d, count=4000):
    v = gaussian(count, d, 99)
    return v / np.linalg.norm(v, axis=1, keepdims=True)


def reloaded(certificate):
    return sos.Certificate.from_json(certificate.to_json())


@pytest.fixture(scope="module", params=["unrolled", "with constants"])
def small(request):
    X = gaussian(30, 2)
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "with constants":
            patch.setattr(samples, "SAVED_UNROLLED", 0)
        S = ac.certify_sample(X, ETA, degree=8)
    assert json.loads(S.certificate.to_json())["version"] == 1 + (request.param != "unrolled")
    return X, S


@pytest.fixture(scope="module")
def large():
    X = gaussian(1500, 3)
    return X, ac.certify_sample(X, ETA)


def test_a_large_file_is_little_more_than_its_table(large):
    X, S = large
    assert len(S.certificate.to_json()) < 45 * X.size + 20_000
    assert sos.verify(reloaded(S.certificate), data=X).subject["tau"] == S.tau < 0.7
    assert "SampleBound" in S._repr_html_() and "theorem" not in vars(S)


def test_the_table_in_the_file_must_be_the_data(large):
    X, S = large
    other = X[::-1]  # it has the same moments, so only the comparison can tell
    subject = {**S.certificate.subject, "data": fingerprint(exact_table("X", other))}
    with pytest.raises(sos.InvalidCertificate, match="not about its subject's data"):
        sos.verify(replace(S.certificate, subject=subject), data=other)
    file = json.loads(S.certificate.to_json())
    file["constants"][0]["entries"][7] = "0"
    with pytest.raises(sos.InvalidCertificate, match="does not conclude"):
        sos.verify(sos.Certificate.from_json(json.dumps(file)))


def test_a_file_may_not_fix_the_weights(large):
    X, S = large
    file = json.loads(S.certificate.to_json())
    file["parameters"].append("w")
    with pytest.raises(sos.InvalidCertificate, match="it fixes w"):
        sos.verify(sos.Certificate.from_json(json.dumps(file)), data=X)
    zeros = {"symbol": "w", "axes": [["N", len(X)]], "scale": "0", "entries": ["0"] * len(X)}
    file["constants"].append(zeros)
    with pytest.raises(sos.InvalidCertificate, match="one value of w"):
        sos.verify(sos.Certificate.from_json(json.dumps(file)), data=X)


def test_a_theorem_that_is_too_long_to_unroll_is_refused(large, monkeypatch):
    monkeypatch.setattr(samples, "MAX_UNROLLED", 30_000)
    with pytest.raises(sos.TooLarge, match="33,000 terms"):
        large[1].theorem  # noqa: B018


def test_both_forms_are_exported_alike(small):
    X, S = small
    assert "w[29]" in sos.to_smtlib(S.certificate, data=X)
    assert "anticoncentrated-sample" in sos.to_coq(S.certificate, data=X)


def test_the_second_checker_accepts_it(small):
    _, _, degree, putinar = independent_checker.check(small[1].certificate.to_json())["claim"]
    assert (degree, putinar) == (12, True)


def test_the_statement_is_definition_8_2(small):
    X, S = small
    w, v = sos.vector("w", 30), sos.vector("v", 2)
    claim = w @ (X @ v) ** 2 / 30 >= ETA**2 * w.sum() / 30 * (v @ v) - ETA**2 * S.tau
    given = [w**2 == w, v @ v <= 1]
    theorem = sos.verify(reloaded(S.certificate), claim=claim, given=given, data=X, degree=12)
    for wrong in ({"claim": claim, "given": given[:1]}, {"given": given[1:]}, {"degree": 11}):
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(S.certificate, **wrong)
    assert sos.verify(S.certificate, given=given).conclusion == theorem.conclusion
    assert S.theorem.conclusion == claim and S.theorem.hypotheses == set(sos.System(given))
    assert (S.theorem.degree, S.theorem.putinar, S.theorem.parameters) == (12, True, set())
    assert S.theorem.instantiate(v=v / 3).conclusion == claim.substitute(
        {"v[0]": v[0] / 3, "v[1]": v[1] / 3}
    )
    assert theorem.putinar and theorem.degree == 12 and S.polynomial.degree == 8
    assert (theorem.subject["eta"], theorem.subject["tau"]) == (ETA, S.tau)


def test_tau_is_tight_for_its_polynomial_and_above_the_truth(small):
    X, S = small
    z = X @ directions(2).T
    mean = sum(float(c) * z ** len(m) for m, c in S.polynomial.terms.items()).mean(axis=0)
    assert mean.max() <= S.tau <= mean.max() + 1e-3
    assert np.maximum(0, 1 - (z / 0.25) ** 2).mean(axis=0).max() <= S.tau < 1


def test_without_the_data_nothing_is_said_of_them(small):
    subject = sos.verify(small[1].certificate).subject
    assert subject.keys() == {"kind", "data"} and "not checked" in subject["data"]


@pytest.mark.slow
def test_other_data_and_other_numbers_are_invalid(small):
    X, S = small
    moved = X.copy()
    moved[3, 1] = np.nextafter(X[3, 1], 9)
    for other in (moved, X[::-1], X[1:], X[:, :1]):
        with pytest.raises(sos.InvalidCertificate, match="other data"):
            sos.verify(S.certificate, data=other)
    theirs = ac.certify_sample(moved, ETA).certificate.subject["data"]
    for change, data in [({"tau": "1/100"}, X), ({"eta": "1/2"}, X), ({"data": theirs}, moved)]:
        forged = replace(S.certificate, subject={**S.certificate.subject, **change})
        with pytest.raises(sos.InvalidCertificate, match="its subject"):
            sos.verify(forged, data=data)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d", "degree", "tau"), [(500, 3, 8, 0.65), (1000, 8, 4, 0.8)])
def test_gaussian_samples(n, d, degree, tau):
    assert ac.certify_sample(gaussian(n, d, 1), ETA, degree, time_limit=None).tau <= tau


@pytest.mark.slow
def test_a_whitened_real_data_set():
    X = load_iris().data - load_iris().data.mean(axis=0)
    X = X @ np.linalg.inv(np.linalg.cholesky(X.T @ X / len(X))).T
    assert ac.certify_sample(X, ETA, 8).tau < ac.certify_sample(X, ETA, 4).tau < 0.8


@pytest.mark.slow
def test_the_file_grows_linearly():
    sizes = [len(ac.certify_sample(gaussian(n, 2), ETA).certificate.to_json()) for n in (100, 1000)]
    assert sizes[1] < 11 * sizes[0]


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (gaussian(40, 2) @ [[1, 0, 1], [0, 1, 1]], "rank is 2 of 3"),
        (np.zeros((5, 2)), "rank is 0"),
        (gaussian(2, 3), "hyperplane"),
        (gaussian(40, 2) * [1, 1e-7], "near a hyperplane"),
    ],
)
@pytest.mark.parametrize("limit", [0, 10**6])
def test_a_sample_in_a_hyperplane(X, cause, limit, monkeypatch):
    monkeypatch.setattr(samples, "SAVED_UNROLLED", limit)
    with pytest.warns(UserWarning, match=cause):
        S = ac.certify_sample(X, ETA, 8)
    assert cause in S.reason and sos.verify(S.certificate, data=X).subject["tau"] == S.tau >= 1


@pytest.mark.slow
def test_the_scale_of_the_data():
    X = gaussian(60, 2)
    tau = ac.certify_sample(X, ETA, 8).tau
    assert ac.certify_sample(X * 2.0**-300, ETA / 2**300, 8).tau == pytest.approx(tau, rel=1e-4)
    assert ac.certify_sample(X * 1e9, ETA, 8).tau == pytest.approx(tau, rel=1e-4)
    assert ac.certify_sample(X[:, 0].tolist(), "0.25", 17).tau < tau


def local_search(Y, order):
    """Power iteration from many starts: a lower bound on the largest moment."""
    v = directions(Y.shape[1], 40).T
    for _ in range(300):
        v = Y.T @ (Y @ v) ** (order - 1)
        v /= np.linalg.norm(v, axis=0)
    return ((Y @ v) ** order).mean(axis=0).max()


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d", "order"), [(2000, 8, 4), (50, 3, 2), (80, 3, 6), (20, 1, 8)])
@pytest.mark.parametrize("hypercontractive", [False, True])
def test_moments_are_near_local_search(n, d, order, hypercontractive):
    X = gaussian(n, d) * np.geomspace(1, 1.2, d) + 5
    B = ac.certify_moments(X, order, hypercontractive=hypercontractive)
    Y = X - X.mean(axis=0)
    if hypercontractive:
        Y = Y @ np.linalg.inv(np.linalg.cholesky(Y.T @ Y / n)).T
    assert 1 - 1e-12 <= B.bound / local_search(Y, order) <= 1.05
    assert sos.verify(reloaded(B.certificate), data=X).subject["bound"] == B.bound


def test_the_statements_of_moment_bounds():
    X, v = np.array([[1, 0], [0, 2], [3, 3], [-4, 1]]), sos.vector("v", 2)
    z = (X - [0, 1.5]) @ v
    B = ac.certify_moments(X)
    sos.verify(B.certificate, claim=(z**4).sum() / 4 <= B.bound * (v @ v) ** 2, given=[])
    H = ac.certify_moments(X, hypercontractive=True)
    sos.verify(H.certificate, claim=(z**4).sum() / 4 <= H.bound * (z @ z / 4) ** 2, given=[])
    Z = ac.certify_moments(X, 2, mean=0)
    sos.verify(Z.certificate, claim=(X @ v) @ (X @ v) / 4 <= Z.bound * (v @ v), given=[], data=X)
    for change in ({"bound": "1"}, {"order": "2"}, {"order": "3"}, {"mean": "0,0"}, {"mean": "0"}):
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(replace(B.certificate, subject={**B.certificate.subject, **change}), data=X)
    assert sos.verify(B.certificate).subject.keys() == {"kind", "data"}


@pytest.mark.parametrize(
    "A", [[[1, 0, 1], [0, 1, 1]], [[1e-9, 0], [0, 1e9]], [[0, 1, 0], [0, 1, 2]]]
)
def test_hypercontractivity_survives_any_linear_map(A):
    X = gaussian(40, 2).round(1) * 10
    bound = ac.certify_moments(X, hypercontractive=True).bound
    assert ac.certify_moments(X @ A, hypercontractive=True).bound == pytest.approx(bound, rel=1e-4)


def test_constant_and_huge_data():
    assert ac.certify_moments(np.ones((4, 3)), hypercontractive=True).bound == 0
    assert "e+800" in repr(ac.certify_moments([[1e200], [-1e200]]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ac.certify_sample([[1, np.nan]], ETA), "finite"),
        (lambda: ac.certify_sample([], ETA), "table"),
        (lambda: ac.certify_sample([[1]], -1), "positive"),
        (lambda: ac.certify_sample(gaussian(10, 50), ETA, 8), "limit"),
        (lambda: ac.certify_sample(gaussian(10, 1), ETA, 400), "limit"),
        (lambda: ac.certify_sample(np.ones((100_000, 8)), ETA), "3,600,000 products"),
        (lambda: ac.certify_moments([[1]], 3), "even"),
        (lambda: ac.certify_moments([[1, 2]], mean=[1]), "mean"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(sos.InputError, match=cause):
        call()


@pytest.mark.slow
def test_the_command(command, tmp_path):
    X = gaussian(25, 3)
    np.savetxt(tmp_path / "X.csv", X, "%.17g", ",", header="a,b,c", comments="")
    data = ["--data", "X.csv", "--columns", "a,c"]
    made = command("anticoncentration", "--eta", "1/4", *data, "-o", "S.json", "--json")
    tau = json.loads(made.stdout)["tau"]
    assert sos.verify(tmp_path / "S.json", data=X[:, ::2]).subject["tau"] == F(tau)
    assert json.loads(command("verify", "S.json", *data, "--json").stdout)["subject"]["tau"] == tau
    assert "not checked" in command("verify", "S.json").stdout
    assert command("verify", "S.json", "--data", "X.csv").returncode == 1
    assert "^4 <= " in command("anticoncentration", *data, "--order", 4).stdout
    assert command("anticoncentration", "--eta", "1", *data, "-o", "X.csv").returncode == 2
