import cases
import pytest

import sosproof as sos

CASES = cases.load("problems")
# True, but out of the prover's reach. A wrong answer would still fail.
OPEN = {
    "schur-cubic",
    "strict-product-above-one",
    "motzkin",
    "horn-matrix-copositive",
    "schmuedgen-sextic",
    "delzell-bad-point",
    "stengle-cubed-interval",
    "ratio-with-unattained-bound",
    "motzkin-unconstrained",
}


def name(case):
    return case["name"]


@pytest.mark.parametrize("case", CASES, ids=name)
def test_default_settings(case):
    answer = cases.attempt(case)
    assert cases.verdict(case, answer) == ("unknown" if case["name"] in OPEN else "right")
    if answer.certificate:
        claim = case.get("claim", "0 >= 1")
        if case["kind"] == "minimize":
            claim = f"{case['objective']} >= {answer.lower_bound}"
        sos.verify(sos.Certificate.from_json(answer.certificate.to_json()), claim, case["given"])


@pytest.mark.parametrize("case", [case for case in CASES if "degree" in case], ids=name)
def test_the_listed_degree_is_enough(case):
    answer = cases.attempt(case, degree=case["degree"])
    assert cases.verdict(case, answer) == "right"
    assert answer.theorem.putinar
    assert answer.theorem.degree <= case["degree"]
