"""The theorem `distance`, which `verify` derives from a centre's certificate and the data."""

import json
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import independent_checker
import numpy as np
import pytest
from conftest import ROOT
from means_data import gaussian, planted

import sosproof as sos
from sosproof import estimators as e
from sosproof import lemmas
from sosproof.core.statements import rounding
from sosproof.core.verification.subjects import spectral_centre
from sosproof.estimators.means.centres.certificates import certify_spectral

RELEASED = ROOT / "tests" / "data" / "released" / "d62921e"
X = planted(24, 2, 9)[0].round(2)
FITS = {
    "filter": lambda rows: e.filtered_mean(rows, sigma=1, certify=True).certificate,
    "descent": lambda rows: e.descent_mean(rows, buckets=6, certify=True).certificate,
}


def distance(certificate, rows):
    return sos.verify_all(certificate, data=rows)["distance"]


def exact(values):
    return np.vectorize(lambda x: Fraction(str(x)), otypes="O")(values)


def test_the_filters_theorem_assumes_just_the_printed_sentence():
    theorem = distance(certificate := FITS["filter"](X), X)
    (rows,), (w,) = sos.indexed("X", "N", "d"), sos.indexed("w", "N")
    mu, nu = sos.indexed("mu nu", "d")
    scale, radius = Fraction(certificate.subject["scale"]), theorem.subject["distance"]
    given = sos.constraints.mean(w, mu, rows) + sos.constraints.covariance(w, mu, rows, scale)
    assert theorem.hypotheses == {*given, w**2 == w, w.sum() >= sos.size("N") - 3}
    assert "all but 3 of 24" in theorem.subject["assumption"]
    assert theorem.conclusion == (sos.norm(mu - nu) ** 2 <= radius**2)
    assert theorem.constants["nu"].entries == tuple(
        sos.polynomial(x).constant for x in theorem.subject["centre"]
    )


@pytest.mark.parametrize("seed", range(6))
def test_no_admissible_subset_has_its_mean_farther_away(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.standard_normal((10, 2)).round(2), rng.uniform(0.6, 1, 10)
    centre = rng.normal(scale=0.2, size=2)
    radius = distance(certify_spectral(rows, centre, weights, 0.2, 1.5), rows).subject["distance"]
    subsets = [rows[list(kept)] for n in (8, 9, 10) for kept in combinations(range(10), n)]
    good = [s for s in subsets if np.linalg.eigvalsh(np.cov(s.T, bias=True))[-1] <= 1.5**2]
    assert good and max(np.linalg.norm(s.mean(axis=0) - centre) for s in good) <= radius


SHARP = [[-4], [1], [1], [1], [1], [6]]


def sharp():
    """The first five rows have mean 0 and variance 4. So have the last five, about their mean 2."""
    return certify_spectral(SHARP, np.zeros(1), np.array([1.0, 1, 1, 1, 1, 0]), Fraction(1, 6), 2)


def test_the_filters_bound_is_attained():
    theorem = distance(sharp(), SHARP)
    assert 2 <= theorem.subject["distance"] < 2.001
    assert not theorem.at(w=[0, 1, 1, 1, 1, 1], mu=[2]).hypotheses


def test_the_kernel_refuses_a_distance_that_is_too_small(monkeypatch):
    certificate = sharp()
    monkeypatch.setattr(spectral_centre, "above", lambda value: rounding.above(value) * 999 / 1000)
    with pytest.raises(sos.InvalidCertificate, match="do not satisfy"):
        sos.verify(certificate, data=SHARP)


def test_the_descents_hypotheses_hold_wherever_the_printed_sentence_does():
    rows = exact(gaussian(24, 1).round(2))
    theorem = distance(certificate := FITS["descent"](rows), rows)
    (centre,), spare = theorem.subject["centre"], 5 - theorem.subject["most_beyond"]
    assumed = Fraction(certificate.subject["assumed_radius"])
    assert f"at most {spare} of the bucket means" in theorem.subject["assumption"]
    means, verdicts = e.bucket_means(rows.astype(float), 6)[:, 0], set()
    for mu in (Fraction(k, 7) for k in range(-70, 71)):
        side = 1 if mu >= centre else -1
        marks = {f"b[{j}]": int(side * (mu - y) < assumed) for j, y in enumerate(means)}
        point = {"mu[0]": mu, "v[0]": side, "rho": abs(mu - centre), **marks}
        point = {x: sos.polynomial(value).constant for x, value in point.items()}
        sentence = all((u * (means - float(mu)) >= assumed).sum() <= spare for u in (1, -1))
        assert not sentence or all(h.holds_at(point) for h in theorem.hypotheses)
        assert theorem.conclusion.holds_at(point) == (
            abs(mu - centre) <= theorem.subject["distance"]
        )
        verdicts.add(sentence)
    assert verdicts == {True, False}


@pytest.mark.parametrize("name", FITS)
def test_it_can_be_saved_and_checked_by_another_program(name):
    theorem = distance(FITS[name](X[:12]), X[:12])
    text = theorem.certificate.to_json()
    assert independent_checker.check(text)["claim"][2:] == (theorem.degree, False)
    assert sos.verify(sos.Certificate.from_json(text)).conclusion == theorem.conclusion


@pytest.mark.parametrize("name", FITS)
def test_the_file_and_what_can_be_asked_of_it_stay_ordinary(name):
    certificate = FITS[name](X)
    assert json.loads(certificate.to_json())["version"] == 1
    assert list(sos.verify_all(certificate)) == ["centre"]
    assert list(sos.verify_all(certificate, data=X, degree=2)) == ["centre"]
    assert "Qed" in sos.to_coq(certificate, data=X)


@pytest.mark.parametrize("name", FITS)
def test_a_files_relations_may_be_scaled(name):
    certificate = FITS[name](X)
    theorem = sos.verify(certificate)
    own = [h for h in theorem.hypotheses if h.sign == ">="]
    thirds = [lemmas.assume(3 * h.polynomial >= 0) / 3 for h in own]
    scaled = 7 * lemmas.instantiate(theorem, using=thirds)
    assert scaled.hypotheses.isdisjoint(own)
    found = distance(replace(certificate, content={"centre": scaled.step}), X)
    assert found.conclusion == distance(certificate, X).conclusion


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize(
    "rows",
    [
        X[:, :1],
        X * 1e-6,
        X * 1e6 + 1e12,
        X * [1, 0],
        np.ones((12, 2)),
        np.repeat(X[5:11], 3, axis=0),
    ],
    ids=["one column", "tiny", "far", "constant column", "one point", "repeated rows"],
)
@pytest.mark.filterwarnings("ignore")
def test_odd_tables(name, rows):
    found = sos.verify_all(FITS[name](rows), data=rows)
    assert ("distance" in found) == ("distance" in found["centre"].subject)


@pytest.mark.parametrize(("contamination", "scale"), [(0, 0), (0, 1), (0.25, 0)])
def test_a_part_of_the_distance_may_be_zero(contamination, scale):
    rows = [[-1], [1], [-1], [1]]
    certificate = certify_spectral(rows, np.zeros(1), np.ones(4), contamination, scale)
    expected = (contamination / (1 - contamination)) ** 0.5
    assert distance(certificate, rows).subject["distance"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "figure"), [("spectral", "0.46684"), ("combinatorial", "1.72965")]
)
def test_a_released_file_gets_the_theorem_for_its_old_distance(kind, figure, command):
    file, data = RELEASED / f"{kind}-centre.json", RELEASED / "points.csv"
    report = json.loads(command("verify", file, "--data", data, "--json").stdout)
    assert [theorem["name"] for theorem in report["all"]] == ["centre", "distance"]
    assert Fraction(report["subject"]["distance"]) == Fraction(figure)
