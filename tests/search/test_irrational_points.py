"""Points with irrational coordinates, as counterexamples and as upper bounds."""

import json
from dataclasses import replace
from math import sqrt

import independent_checker
import numpy as np
import pytest
from flint import fmpq

import sosproof as sos
from sosproof.core.algebra.points import Side
from sosproof.core.kernel import Counterexample

x, y = sos.variables("x y")
ROOT_2 = Side(fmpq("141421/100000"), fmpq("141422/100000"), x**2 - 2)


def checked(certificate):
    """By both checkers."""
    text = certificate.to_json()
    assert "counterexample" in independent_checker.check(text)
    return sos.verify(sos.Certificate.from_json(text))


@pytest.mark.parametrize(
    ("claim", "given", "sizes"),
    [
        ("x^2 != 2", [], {"x": sqrt(2)}),
        ("(x^3 - 5)^4 > 0", [], {"x": 5 ** (1 / 3)}),
        ("x < 1", "x^2 = 2", {"x": sqrt(2)}),
        ("z > 3", "x^2 = 2, y^2 = 3, z = x*y", {"x": sqrt(2), "z": sqrt(6)}),
        ("x > 2", "x^2 = 2, y^2 = 2, x*y = 2", {"y": sqrt(2)}),  # too many equations
        ("(x^2 - 2)^2 + (y - x)^2 > 0", [], {"y": sqrt(2)}),  # a singular zero
        ("(x + y)^2 < 2", "x^2 + y^2 <= 1", {"x": sqrt(0.5)}),  # curves that touch
        ("x > 2", "x^2 + y^2 = 3", {}),  # a circle with no rational point
        ("x != sqrt(2)", [], {"x": sqrt(2)}),
        ("sqrt(2)*sqrt(3) > sqrt(6)", [], {}),
        ("sin(x) < 0.9", "x^2 = 2", {"x": sqrt(2)}),
    ],
)
def test_a_claim_that_fails_only_at_irrational_points(claim, given, sizes):
    result = sos.prove(claim, given)
    assert result.status == "disproved"
    assert checked(result.evidence).box
    for name, size in sizes.items():
        value = result.counterexample[name]
        assert abs(value) == pytest.approx(size, abs=1e-10)
        assert 0 < value.high - value.low < 1e-10


def test_true_twins_stay_true():
    assert sos.prove("(x^2 - 2)^2 + 1e-30 > 0")
    assert sos.refute("x^2 = 2, y^2 = 2, x*y = 2.000000001")


def test_a_rational_point_is_written_in_version_1():
    versions = [json.loads(sos.refute(f"x^2 = {k}").evidence.to_json())["version"] for k in (4, 2)]
    assert versions == [1, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"box": {"x": ROOT_2._replace(low=fmpq("1414214/1000000"))}}, "no solution"),
        ({"box": {"x": ROOT_2._replace(low=fmpq(-2))}}, "no solution"),
        ({"box": {"x": Side(ROOT_2.high, ROOT_2.low, x**2 - 2)}}, "no solution"),
        (
            {"box": {"x": ROOT_2._replace(equation=(x**2 - 2) ** 2 + fmpq(1, 10**30))}},
            "no solution",
        ),
        ({"box": {"x": ROOT_2._replace(equation=0 * x)}}, "no solution"),
        ({"box": {"x": ROOT_2._replace(equation=x**2 - 2 + y)}}, "no solution"),
        ({"point": {"x": fmpq(0)}}, "no solution"),
        ({"hypotheses": (x**2 == 2 + fmpq(1, 10**9),)}, "may violate"),
        ({"hypotheses": (x**2 > 2,)}, "violates"),
        ({"claim": x**2 >= 2}, "holds"),
        ({"claim": x >= fmpq("1414215/1000000")}, "may hold"),
    ],
)
def test_a_corrupted_point_is_refused(change, cause):
    honest = Counterexample((x**4 == 4,), x <= 1, {}, {"x": ROOT_2})
    assert checked(sos.Certificate(honest))
    corrupted = sos.Certificate(replace(honest, **change))
    with pytest.raises(sos.InvalidCertificate, match=cause):
        sos.verify(corrupted)
    with pytest.raises(independent_checker.Rejected):
        independent_checker.check(corrupted.to_json())


def test_a_point_cannot_choose_the_value_of_a_symbol():
    evidence = sos.prove("sqrt(x) >= x").evidence
    for name, claim in [("sqrt(x)", "sqrt(x) >= 0"), ("sin(x)", "sin(x) >= 0")]:
        point = {"x": fmpq(1), name: fmpq(-1), "cos(x)": fmpq(0)}
        subject = evidence.subject | {"claim": claim, "defined": name}
        with pytest.raises(sos.InvalidCertificate, match="no point"):
            sos.verify(
                replace(evidence, subject=subject, content=replace(evidence.content, point=point))
            )


@pytest.mark.parametrize(
    ("objective", "given", "least"),
    [
        ("x + y", "x^4 + y^4 = 3", -2 * 1.5**0.25),
        ("x*y", "x^2 + y^2 = 3", -1.5),
        ("x + y + z", "x^2 + y^2 + z^2 = 7, z >= 0", -sqrt(14)),
        ("sqrt(x) + y", "x^4 + y^4 = 3", -(3**0.25)),
    ],
)
def test_a_minimum_on_a_variety_has_a_proved_gap(objective, given, least):
    optimum = sos.minimize(objective, given)
    assert least - 1e-5 < optimum.lower_bound <= optimum.upper_bound < least + 1e-9
    assert optimum.upper_bound > least - 1e-14
    assert checked(optimum.witness).box


def test_a_minimum_over_rotations_whose_equations_are_dependent():
    R, target = sos.matrix("R", 3, 3), np.array([[2, 1, 0], [-1, 3, 1], [1, 0, 5]])
    given = [product == np.eye(3) for product in (R @ R.T, R.T @ R)]
    optimum = sos.maximize((R * target).sum(), given)
    most = np.linalg.svdvals(target).sum()
    assert most - 1e-5 < optimum.lower_bound <= optimum.upper_bound < most + 1e-5
    assert checked(optimum.witness)


def test_every_view_shows_the_box(command, tmp_path):
    evidence = sos.prove("x <= 1", "x^2 = 2").evidence
    assert "x = ~1.414214" in str(evidence) and "x^2 = 2\n  with\n    1.41421" in str(evidence)
    assert all("one solution" in show(evidence) for show in (sos.to_html, sos.to_latex))
    evidence.save(tmp_path / "e.json")
    shown = json.loads(command("verify", "e.json", "--json").stdout)
    assert shown["counterexample"]["x"] == pytest.approx(sqrt(2))
    for _ in range(2):  # the second time, from the folder
        (result,) = sos.Batch(["x^2 != 2"], folder=tmp_path / "batch").run(n_jobs=1).values()
        value = result.counterexample["x"]
        assert (value.low**2 - 2) * (value.high**2 - 2) < 0
