import random

import cases
import pytest

import sosproof as sos

CASES = cases.load("problems") + cases.load("more_problems")


def name(case):
    return case["name"]


@pytest.mark.parametrize("case", CASES, ids=name)
def test_default_settings(case):
    answer = cases.attempt(case)
    assert cases.verdict(case, answer) == "right", answer.reason
    if answer.certificate:
        claim = case.get("claim", "0 >= 1")
        if case["kind"] == "minimize":
            claim = f"{case['objective']} >= {answer.lower_bound}"
        sos.verify(sos.Certificate.from_json(answer.certificate.to_json()), claim, case["given"])
    for point in case.get("minimizers", []):
        assert pytest.approx(point, abs=1e-4) in answer.minimizers
    if "minimizers" in case:
        assert len(answer.minimizers) == len(case["minimizers"])
    if "value" in case and "irrational" not in case["tags"] and "unattained" not in case["tags"]:
        assert float(answer.lower_bound) == case["value"]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=name)
def test_renamed_permuted_and_rescaled(case):
    case = cases.disguised(case, random.Random(case["name"]))
    answer = cases.attempt(case)
    assert cases.verdict(case, answer) == "right", answer.reason


@pytest.mark.parametrize("case", [case for case in CASES if "degree" in case], ids=name)
def test_the_listed_degree_is_enough(case):
    answer = cases.attempt(case, degree=case["degree"])
    assert cases.verdict(case, answer) == "right"
    assert answer.theorem.putinar
    assert answer.theorem.degree <= case["degree"]
