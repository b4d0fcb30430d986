import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from planted_lists import lines, misses

import sosproof as sos
from sosproof import estimators as e
from sosproof.core.verification import subjects
from sosproof.estimators.decoding import boxes

X, y, MODELS = lines(60, 2, 3)


def certify(candidates, **options):
    return e.certify_list(X, y, candidates, 1 / 3, 0.02, 1, **{"epsilon": 0.15, **options})


@pytest.fixture(scope="module")
def certificate():
    return certify(MODELS).certificate


@pytest.fixture(scope="module")
def theorems(certificate):
    return certificate.check()


@pytest.mark.slow
def test_it_verifies_from_its_file(certificate, tmp_path):
    certificate.save(tmp_path / "list.json")
    for data in ((X, y), np.c_[X, y]):
        subject = sos.verify(tmp_path / "list.json", data=data).subject
        assert np.array(subject["candidates"], dtype=float) == pytest.approx(MODELS)
        assert (subject["size"], subject["samples"], subject["rho"]) == (20, 60, 1)
        assert (subject["epsilon"], subject["width"]) == (Fraction(3, 20), Fraction(2, 25))


@pytest.mark.slow
def test_what_it_states_is_true_on_a_grid(certificate):
    grid = np.mgrid[-1:1:301j, -1:1:301j].reshape(2, -1).T
    fitting = grid[(np.abs(y - grid @ X.T) <= 0.08).sum(axis=1) >= 20]
    assert len(fitting) > 30
    assert misses(MODELS, fitting[np.linalg.norm(fitting, axis=1) <= 1]) < 0.15


@pytest.mark.slow
def test_without_data_it_says_so_and_loads_no_numpy(certificate, tmp_path):
    certificate.save(path := tmp_path / "list.json")
    script = (
        f"import sys, sosproof; print(sosproof.verify({str(path)!r}).subject['data']);"
        "assert 'numpy' not in sys.modules"
    )
    assert "not checked" in subprocess.check_output([sys.executable, "-c", script], text=True)


@pytest.mark.parametrize("data", [None, (X, y)], ids=["no data", "data"])
@pytest.mark.parametrize(
    "change",
    [
        {"candidates": "-3/5,1/2;1/10,-4/5"},
        {"candidates": ""},
        {"candidates": "4/5"},
        {"epsilon": "1/10"},
        {"rho": "2"},
        {"width": "1/10"},
        {"width": "1/20"},
        {"size": "19"},
        {"samples": "61"},
        {"samples": "10000000000"},
        {"dimension": "3"},
        {"intercept": "perhaps"},
        {"note": "trust me"},
    ],
    ids=str,
)
def test_a_changed_subject_fails(certificate, theorems, change, data):
    assert subjects.checked(certificate.subject, theorems, data)["size"] == 20
    with pytest.raises(sos.InvalidCertificate):
        subjects.checked({**certificate.subject, **change}, theorems, data)


@pytest.mark.slow
def test_other_data_fails(certificate):
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        sos.verify(certificate, data=(X, y + 1e-9))
    other = e.certify_list(X, -y, -MODELS, 1 / 3, 0.02, 1, epsilon=0.15).certificate
    forged = replace(other, subject={**other.subject, "data": certificate.subject["data"]})
    with pytest.raises(sos.InvalidCertificate, match="it assumes"):
        sos.verify(forged, data=(X, y))


def test_a_contradiction_from_elsewhere_fails(certificate):
    for absurd in (["w[0] >= 1", "w[0] <= 0"], ["w[0]*(-1 - l[0]^2) >= 0", "w[0] = 1"]):
        (step,) = sos.refute(absurd).certificate.content.values()
        with pytest.raises(sos.InvalidCertificate, match="it assumes"):
            sos.verify(replace(certificate, content={"complete": step}))


@pytest.mark.slow
def test_a_missed_model_is_named_or_added():
    with pytest.raises(e.IncompleteList, match="misses a model") as caught:
        certify(MODELS[1:])
    assert caught.value.missed
    assert caught.value.model == pytest.approx(MODELS[0], abs=0.02)
    assert misses(certify([], extend=True).candidates, MODELS) < 0.02


def test_a_small_epsilon_is_named():
    with pytest.raises(e.IncompleteList, match=r"epsilon = 0\.01 is too small"):
        certify(MODELS, epsilon=0.01)


@pytest.mark.slow
def test_the_default_epsilon_in_other_units():
    certified = e.certify_list(1000 * X, y, MODELS / 1000, 1 / 3, 0.02, 0.001)
    assert len(certified.candidates) == 3
    assert certified.epsilon <= 0.16 / 1000


@pytest.mark.slow
def test_the_default_epsilon_grows_when_many_more_than_m_samples_fit():
    certified = e.certify_list(X, X @ MODELS[0], MODELS[0], 1 / 3, 0.02, 2)
    assert len(certified.candidates) == 1
    assert 0.15 < certified.epsilon < 0.5


def test_an_empty_list_can_be_complete():
    certified = e.certify_list(X, y, [], 0.9, 0.02, 1)
    assert sos.verify(certified.certificate, data=(X, y)).subject["candidates"] == ()


@pytest.mark.slow
def test_from_the_estimator_with_an_intercept():
    features, labels, _ = lines(40, 1, 2)
    model = e.ListDecodableRegression(1 / 2, 0.02, fit_intercept=True, degree_in=4)
    certified = model.fit(features, labels + 3).certify(features, labels + 3)
    assert misses(certified.candidates, [[0.8, 3], [-0.6, 3]]) < 0.02
    subject = sos.verify(certified.certificate, data=(features, labels + 3)).subject
    assert subject["intercept"] == "the last entry"


def test_too_many_boxes_are_refused(monkeypatch):
    with pytest.raises(sos.TooLarge, match="nested"):
        boxes.BranchAndBound(X, y, 20, 0.08, 1e90, 0.15, MODELS).split()
    monkeypatch.setattr(boxes, "MAX_TERMS", 1000)
    with pytest.raises(sos.TooLarge, match="exponential"):
        boxes.BranchAndBound(X, y, 20, 0.08, 1, 0.15, MODELS).split()
