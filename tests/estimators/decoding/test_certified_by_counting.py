"""Certified lists by anticoncentration, against every subset of small tables."""

import json
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from flint import fmpq
from planted_lists import lines, misses
from scipy.optimize import linprog

import sosproof as sos
from sosproof import estimators as e
from sosproof.core.algebra.data import exact_table, fingerprint
from sosproof.core.verification import subjects
from sosproof.estimators.decoding import boxes, certify
from sosproof.estimators.decoding.counting import forms, indicators, lemmas, shells

SIGMA, WIDTH = 0.02, 0.08


def planted(n, d, size, seed=0, sigma=SIGMA):
    """The first samples follow one model, and the others have unrelated labels."""
    rng = np.random.default_rng(seed)
    X, model = rng.normal(size=(n, d)), np.linspace(0.6, -0.4, d)
    return (
        X,
        np.r_[X[:size] @ model + sigma * rng.normal(size=size), rng.normal(size=n - size)],
        model,
    )


X, y, MODEL = planted(200, 5, 160)


@pytest.fixture(autouse=True)
def no_boxes(monkeypatch):
    monkeypatch.setenv("SOSPROOF_IN_PROCESS", "1")
    monkeypatch.setattr(boxes, "MAX_TERMS", 0)


def certified(features=X, labels=y, listed=MODEL, sigma=SIGMA, rho=2, **options):
    return e.certify_list(features, labels, listed, 0.8, sigma, rho, **options)


@pytest.fixture(scope="module")
def certificate():
    return certified().certificate


@pytest.fixture(scope="module")
def theorems(certificate):
    return certificate.check()


def extreme_models(features, labels, size):
    """For every subset that some model fits, the last such model in a few directions."""
    d = features.shape[1]
    for rows in map(list, combinations(range(len(labels)), size)):
        A, b = np.r_[features[rows], -features[rows]], WIDTH + np.r_[labels[rows], -labels[rows]]
        for direction in filter(any, product((-1, 0, 1), repeat=d)):
            found = linprog(direction, A, b, bounds=(-2, 2))
            if not found.success:
                break
            yield found.x


@pytest.mark.parametrize(
    ("n", "d", "size", "seed"),
    [(9, 1, 6, 0), (9, 1, 6, 1), (13, 2, 11, 0), (13, 2, 11, 1), (17, 3, 16, 2)],
)
def test_no_subset_has_a_model_outside_the_radius(n, d, size, seed):
    features, labels, model = planted(n, d, size + seed % 2, seed)
    found = e.certify_list(features, labels, [model], size / n, SIGMA, 4)
    assert found.certificate.check()["complete"].constants
    farthest = misses(found.candidates, list(extreme_models(features, labels, size)))
    assert farthest < found.epsilon < 8 * farthest


@pytest.mark.parametrize("seed", range(3))
def test_no_vertex_that_fits_is_outside_the_radius_of_rival_models(seed):
    """The farthest model that fits a subset is on the edges of two samples' bands."""
    features, labels, models = lines(90, 2, 2, sigma=0.002, seed=seed)
    found = e.certify_list(features, labels, models, 1 / 2, 0.002, 2)
    pairs = np.array(list(combinations(range(90), 2)))
    edges = labels[pairs] + 0.008 * np.array(list(product((-1, 1), repeat=2)))[:, None]
    vertices = np.linalg.solve(features[pairs], edges[..., None]).reshape(-1, 2)
    fitting = vertices[(np.abs(labels - vertices @ features.T) <= 0.0080001).sum(axis=1) >= 45]
    assert misses(fitting, models) < 0.01
    assert misses(found.candidates, fitting) < found.epsilon < 0.02


def test_it_verifies_from_its_file(certificate, tmp_path):
    certificate.save(path := tmp_path / "list.json")
    for data in ((X, y), np.c_[X, y]):
        subject = sos.verify(path, data=data).subject
        assert np.array(subject["candidates"], dtype=float) == pytest.approx(MODEL[None], abs=1e-4)
        assert (subject["size"], subject["samples"], subject["rho"]) == (160, 200, 2)
        assert (subject["width"], subject["intercept"]) == (Fraction(2, 25), "none")
        assert subject["epsilon"] <= 10 * SIGMA
    assert "not checked" in sos.verify(path).subject["data"]


@pytest.mark.parametrize("data", [None, (X, y)], ids=["no data", "data"])
@pytest.mark.parametrize(
    "change",
    [
        {"candidates": ""},
        {"candidates": "0,0,0,0,0"},
        {"epsilon": "1/10"},
        {"width": "1/10"},
        {"size": "159"},
        {"samples": "201"},
        {"intercept": "yes"},
        {"data": "0" * 64},
    ],
    ids=str,
)
def test_a_changed_subject_fails(certificate, theorems, change, data):
    assert subjects.checked(certificate.subject, theorems, data)["size"] == 160
    with pytest.raises(sos.InvalidCertificate):
        subjects.checked({**certificate.subject, **change}, theorems, data)


def with_entry(certificate, symbol, change):
    file = json.loads(certificate.to_json())
    (table,) = (constant for constant in file["constants"] if constant["symbol"] == symbol)
    table["entries"] = change(table["entries"])
    return file, table


def test_one_changed_cell_fails(certificate):
    changed = y.copy()
    changed[0] = 5
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        sos.verify(certificate, data=(X, changed))
    file, _ = with_entry(certificate, "y", lambda entries: ["5", *entries[1:]])
    file["subject"]["data"] = fingerprint(exact_table("data", np.c_[X, changed]))
    with pytest.raises(sos.InvalidCertificate, match="step"):
        sos.verify(sos.Certificate.from_json(json.dumps(file)), data=(X, changed))


def test_an_entry_dropped_from_the_subject_or_the_proof_fails():
    features, labels, models = lines(90, 2, 2, sigma=0.002)
    whole = e.certify_list(features, labels, models, 1 / 2, 0.002, 2).certificate
    first = whole.subject["candidates"].split(";")[0]
    with pytest.raises(sos.InvalidCertificate, match="candidates"):
        sos.verify(replace(whole, subject={**whole.subject, "candidates": first}))
    file, _ = with_entry(whole, "C", lambda entries: entries[:2] * 2)
    file["subject"]["candidates"] = f"{first};{first}"
    with pytest.raises(sos.InvalidCertificate, match="step"):
        sos.verify(sos.Certificate.from_json(json.dumps(file)))


def test_a_missed_model_is_named_or_added():
    with pytest.raises(e.IncompleteList, match="misses a model") as caught:
        certified(listed=-MODEL)
    assert caught.value.missed
    assert caught.value.model == pytest.approx(MODEL, abs=0.01)
    assert certified(listed=[], extend=True).candidates == pytest.approx(MODEL[None], abs=0.01)


def test_a_given_epsilon():
    assert certified(epsilon=0.3).epsilon == Fraction(3, 10)
    with pytest.raises(sos.TooLarge, match=r"is proved, but not 0\.1\."):
        certified(epsilon=0.1)
    with pytest.raises(e.IncompleteList, match="too small") as caught:
        certified(epsilon=0.02)
    assert (np.abs(y - X @ caught.value.model) <= WIDTH).sum() >= 160
    assert np.linalg.norm(caught.value.model - MODEL) >= 0.02


def test_a_model_need_not_be_listed_if_it_is_outside_the_ball_or_fits_too_few():
    for beta, rho in (0.8, 0.3), (0.95, 2):
        found = e.certify_list(X, y, [], beta, SIGMA, rho)
        assert sos.verify(found.certificate, data=(X, y)).subject["candidates"] == ()
    with pytest.raises(sos.InvalidCertificate, match="it assumes"):
        small = certified(listed=[], rho=0.3).certificate
        sos.verify(replace(small, subject={**small.subject, "rho": "2"}))


def test_a_minority_that_follows_an_unlisted_model():
    labels = np.r_[y[:130], -X[130:] @ MODEL]
    found = e.certify_list(X, labels, [MODEL], 0.65, SIGMA, 2)
    assert len(found.candidates) == 1
    assert found.epsilon < 0.5


def test_from_the_estimator_with_an_intercept():
    frame, labels = pd.DataFrame(X, columns=list("abcde")), pd.Series(y + 3)
    model = e.ListDecodableRegression(0.8, SIGMA, degree_in=2, max_samples=40).fit(frame, labels)
    found = model.certify(frame, labels)
    assert misses(found.candidates, [[*MODEL, 3]]) < 0.02
    assert found.epsilon <= 10 * SIGMA
    subject = sos.verify(found.certificate, data=(frame, labels)).subject
    assert subject["intercept"] == "the last entry"
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(
            replace(found.certificate, subject=found.certificate.subject | {"intercept": "no"})
        )


@pytest.mark.parametrize(("across", "up"), [(1e-6, 1), (1e6, 1e6), (1e40, 1e-20)])
def test_the_units_do_not_matter(across, up):
    unit = up / across
    found = certified(across * X, up * y, unit * MODEL, up * SIGMA, 2 * unit)
    assert found.epsilon <= 10 * SIGMA * unit


LONG = np.r_[1e6, np.ones(189), [1e8] * 10][:, None]


@pytest.mark.parametrize(
    ("features", "labels", "sigma"),
    [
        (np.r_[X, X], np.r_[y, y], SIGMA),
        (np.r_[X * 0, X][195:], np.r_[y * 0, y][195:], SIGMA),
        (LONG * X, np.r_[1e6 * X[0] @ MODEL, y[1:]], SIGMA),
        (X, np.r_[X[:160] @ MODEL, y[160:]], SIGMA),
        (*planted(200, 5, 160, sigma=1e-9)[:2], 1e-9),
    ],
    ids=["repeated", "zero rows", "long rows", "no noise", "tiny noise"],
)
def test_awkward_samples(features, labels, sigma):
    assert certified(features, labels, sigma=sigma).epsilon <= 10 * sigma


def test_what_is_out_of_reach_says_why(monkeypatch):
    with pytest.raises(sos.TooLarge, match=r"collinear.*By boxes"):
        certified(np.c_[X, X[:, 0]], listed=[*MODEL, 0])
    with pytest.raises(sos.TooLarge, match="may still fit"):
        certified(np.c_[X, np.arange(200) % 20 == 0], listed=[*MODEL, 0])
    with pytest.raises(sos.TooLarge, match="exceeds"):
        certified(sigma=2)
    monkeypatch.setattr(shells, "MAX_SIDE", 14)
    with pytest.raises(sos.TooLarge, match="side 14"):
        certified()


def test_boxes_give_way_only_if_they_are_many_and_epsilon_is_given(monkeypatch):
    features, labels, model = planted(40, 2, 32)
    monkeypatch.setattr(boxes, "MAX_TERMS", 10**6)

    def is_by_boxes(**options):
        return not certified(features, labels, model, **options).certificate.parameters

    assert is_by_boxes(epsilon=0.3)
    monkeypatch.setattr(certify, "MANY_TERMS", 0)
    assert not is_by_boxes(epsilon=0.3)
    assert is_by_boxes(epsilon=0.1) and is_by_boxes()


def test_the_file_grows_with_the_data_alone(certificate):
    larger = certified(*planted(1000, 5, 800)[:2]).certificate
    assert len(larger.to_json()) - len(certificate.to_json()) < 800 * 6 * 100


def test_christoffels_polynomial_on_the_sphere_in_three_dimensions_is_legendres():
    """A coordinate is uniform there, and P₅(x)/x is a multiple of 15 − 70x² + 63x⁴."""
    assert indicators.christoffel(3, 8).coeffs() == [1, fmpq(-70, 15 * 3), fmpq(63, 15 * 9)]


def test_the_least_multiple_of_a_form():
    a, b = sos.variables("a b")
    least, _ = forms.least_multiple(a**2 * b**2, (a**2 + b**2) ** 2)
    assert 0.25 < float(least) < 0.251


def test_the_lemmas_hold_for_every_size():
    for lemma in (lemmas.cantelli(), lemmas.minkowski()[0], lemmas.anticoncentration()):
        assert not sos.verify(lemma.certificate).constants


@pytest.mark.slow
@pytest.mark.parametrize(("d", "sigma", "rivals"), [(10, 0.02, False), (6, 0.002, True)])
def test_beyond_the_boxes(d, sigma, rivals):
    features, labels, model = planted(1000, d, 500 if rivals else 750, sigma=sigma)
    if rivals:
        labels[500:] = planted(1000, d, 1000, sigma=sigma)[1][500:] * -1
    listed, beta = ([model, -model], 0.5) if rivals else ([model], 0.75)
    assert e.certify_list(features, labels, listed, beta, sigma, 2).epsilon <= 10 * sigma
