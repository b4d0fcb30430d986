"""Each stronger rule by itself, short proofs, and refinement."""

import re
from fractions import Fraction
from math import isqrt

import pytest

import sosproof as sos
from sosproof.core.kernel import Cases, in_order
from sosproof.exact.facts import Fact
from sosproof.local.counterexamples import CounterexampleSearch
from sosproof.search import hierarchies, presolve
from sosproof.search.inequality import InequalitySearch
from sosproof.search.options import Options
from sosproof.worker import Deadline

x, y, z = sos.variables("x y z")
CYCLE = sos.vector("s", 5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "twin", "given"),
    [
        ("x*y >= 0", "x*y > 0", "x >= 0, y >= 0"),
        ("y >= 0", "y > 0", "(1 + x^2)*y >= 0"),
        ("y >= 0", "x >= 0", "x^2*y >= 0, x != 0"),
        (
            "x^2*y^2*(x^2 + y^2 - 3*z^2) + z^6 >= 0",
            "x^2*y^2*(x^2 + y^2 - 3.001*z^2) + z^6 >= 0",
            [],
        ),
        ("x = y", "x = 0", "(x - y)^4 <= 0"),
        ("x + y > 0", "x > 0", "x >= 0, y >= 0, x^2 + y^2 > 0"),
    ],
)
def test_claims_beyond_putinar(claim, twin, given):
    result = sos.prove(claim, given)
    assert not sos.verify(result.certificate, claim, given).putinar
    assert not result.vacuous
    assert sos.prove(twin, given).status == "disproved"
    assert sos.prove(claim, given, degree=6).status == "unknown"


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("x + y >= 0", ["x*y = 0", "x + 2*y >= 0"]),  # by the factors of the equation
        ("x^2*(x - y)*(x - z) + y^2*(y - x)*(y - z) + z^2*(z - x)*(z - y) >= 0", []),
    ],
)
def test_case_splits_alone(claim, given):
    claim, given = sos.relation(claim), list(sos.System(given))
    facts, local = list(map(Fact.assumed, given)), CounterexampleSearch(claim, given)
    search = InequalitySearch(local, facts, Options(), Deadline(None))
    polynomials = next(hierarchies.splits(claim.polynomial, facts, local.scaling))
    next(search.by_cases(polynomials)).run()
    step = search.step
    assert isinstance(step, Cases)
    assert sos.verify(sos.Certificate({"claim": step}), claim, given)


@pytest.mark.parametrize("digits", [12, 18, 25])
def test_margins_beyond_double_precision(digits):
    root = Fraction(isqrt(5 * 10 ** (2 * digits)), 10**digits)  # just under √5
    assert sos.prove(x + 2 * y <= root + Fraction(1, 10**digits), x**2 + y**2 <= 1)
    assert sos.prove(x + 2 * y <= root, x**2 + y**2 <= 1).status == "disproved"


@pytest.mark.parametrize(
    ("claim", "given", "degree"),
    [
        (sum(1 - CYCLE[i] * CYCLE[i - 1] for i in range(5)) / 2 <= 4, CYCLE**2 == 1, 2),
        (0 * x >= 1, [CYCLE**2 == CYCLE, CYCLE.sum() == 2.5], 4),
        (x * y >= 0, [x >= 0, y >= 0], 3),
        (x * y <= 10**7, [x >= 1000, x <= 2000, y >= 0, y <= 3], 2),
    ],
)
def test_saved_pseudoexpectations_verify(claim, given, degree, tmp_path):
    sos.prove(claim, given, degree=degree).pseudoexpectation.save(tmp_path / "no.json")
    checked = sos.verify(tmp_path / "no.json")
    assert (checked.kind, checked.degree, checked.claim) == ("pseudoexpectation", degree, claim)
    assert set(checked.hypotheses) == set(sos.System(given))


@pytest.mark.parametrize(
    "claim",
    [
        "x^4 + y^4 + z^4 >= 3*x*y*z - 1",
        "(a^2 + b^2 + c^2)*(x^2 + y^2 + z^2) >= (a*x + b*y + c*z)^2",
    ],
)
def test_short_proofs(claim):
    text = str(sos.prove(claim))
    assert len(text.splitlines()) <= 13
    assert not re.search(r"\d{4}", text)


def test_unused_hypotheses_are_dropped():
    needed = [x + y >= 1]
    result = sos.prove(x**2 + y**2 >= 0.4, [z >= 0, x <= 5, *needed, y**2 <= 9, x * z == 1])
    assert result.theorem.hypotheses == set(needed)


def test_a_proof_by_cases_tells_suppositions_from_hypotheses():
    text = str(sos.prove("y > 0", "x >= 0, x*y >= 1").certificate)
    assert set(re.findall(r"given  (.*)", text)) == {"x >= 0", "x*y >= 1"}
    assert "suppose  y <= 0" in text


def test_flat_moments_give_every_minimizer():
    m = sos.minimize((x**2 - 2) ** 2 + (x * y - 1) ** 2)
    assert (m.lower_bound, m.flat) == (0, True)
    assert sorted(p["y"] for p in m.minimizers) == pytest.approx([-(0.5**0.5), 0.5**0.5])
    circle = sos.minimize((x**2 + y**2 - 1) ** 2)
    assert (circle.lower_bound, circle.flat) == (0, False)


def test_a_claim_in_one_variable_needs_no_solver():
    chebyshev = [x**0, x]
    for _ in range(59):
        chebyshev.append(2 * x * chebyshev[-1] - chebyshev[-2])
    result = sos.prove(chebyshev[60] <= 1, [x >= -1, x <= 1])
    assert not any(isinstance(step, Cases) for step in in_order([result.theorem.step]))
    assert sos.prove(chebyshev[60] < 1, [x > -1, x < 1]).status == "disproved"


@pytest.mark.parametrize(
    ("objective", "given", "least", "count"),
    [
        ("x + y", "x*y >= 1, y >= 0", 2, 1),
        ("x", "x >= 1234567.891", Fraction("1234567.891"), 1),
        ("x^2 + 1e-12", [], Fraction(1, 10**12), 1),
        ("x^2 + y^2", "1237*x + 311*y = 1009", Fraction(1009**2, 1237**2 + 311**2), 1),
        ("(x - 1)^2*(x - 1.001)^2", [], 0, 2),
        ("(x - 1000)^2*(x - 1001)^2 + y^2", [], 0, 2),
        (
            "-a^2 - b^2 - c^2 - d^2 - e^2",
            "a^2 <= 1, b^2 <= 1, c^2 <= 1, d^2 <= 1, e^2 <= 1",
            -5,
            32,
        ),
        ("x", "y^2 = x^3", 0, 1),
        ("x^2*(x - 1)^2", "x > 0", 0, 1),
    ],
)
def test_exact_minima_and_their_points(objective, given, least, count):
    m = sos.minimize(objective, given)
    assert (m.lower_bound, len(m.minimizers)) == (least, count)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("objective", "given"), [("(x*y - 1)^2 + x^2", []), ("x", "x*y = 1, y > 0"), ("x", "x > 0")]
)
def test_an_infimum_that_is_not_attained(objective, given):
    m = sos.minimize(objective, given)
    assert -1e-4 < m.lower_bound <= 0
    assert (m.value, m.minimizers) == (pytest.approx(0, abs=1e-4), [])


def test_answers_survive_a_shift():
    u, v = x - 10, y + 7
    assert sos.prove(u**4 * v**2 + u**2 * v**4 + 1 >= 3 * u**2 * v**2)
    flat = sos.prove((7 * x - 22) ** 2 + (3 * y - 5 * x) ** 8 > 0)
    assert flat.counterexample == {"x": Fraction(22, 7), "y": Fraction(110, 21)}


def test_a_bound_on_a_variety_with_few_rational_points():
    box = [f"1 <= {v} <= 5" for v in "abcd"]  # Hock and Schittkowski's problem 71
    m = sos.minimize("a*d*(a + b + c) + c", ["a*b*c*d >= 25", "a^2 + b^2 + c^2 + d^2 = 40", *box])
    assert 17.0139 < m.lower_bound < 17.0140173


@pytest.mark.parametrize(
    ("p", "zero"),
    [
        (
            (7 * x - 22) ** 2 + (113 * y - 355 * x) ** 4,
            {"x": Fraction(22, 7), "y": Fraction(355 * 22, 113 * 7)},
        ),
        (
            (13 * x - 29) ** 4 + (211 * y - 307 * x) ** 4 + (31 * z - 17 * y) ** 4,
            {
                "x": Fraction(29, 13),
                "y": Fraction(307 * 29, 211 * 13),
                "z": Fraction(17 * 307 * 29, 31 * 211 * 13),
            },
        ),
    ],
)
def test_a_zero_too_flat_for_floats_disproves_a_strict_claim(p, zero):
    assert sos.prove(p > 0).counterexample == zero
    assert sos.prove(p + Fraction(1, 1000) > 0).status == "proved"


def test_the_squares_of_a_weak_proof_locate_a_zero_among_many_variables():
    p = "(13*x + 5*y - 29)^4 + (211*y - 307*x)^4 + a^2 + b^2 + c^2 + d^2"
    found = sos.prove(f"{p} > 0").counterexample
    assert (13 * found["x"] + 5 * found["y"], 211 * found["y"]) == (29, 307 * found["x"])
    assert sos.prove(f"{p} + 1/1000 > 0")


def test_terms_that_are_too_small_to_matter():
    v = sos.vector("v", 20)
    ball, everything = v @ v < 1, v.prod()
    assert sos.refute([ball, everything > 1])
    assert sos.refute([v @ v < 21, everything > 1]).status == "disproved"
    box = ["-1/2 <= x <= 1/3", "0 <= y <= 2"]
    step = presolve.by_sizes(*_read("x^30*y^29 + x^2 + 1 >= x^31*y^30", box))
    assert sos.verify(sos.Certificate({"claim": step}), "x^30*y^29 + x^2 + 1 >= x^31*y^30", box)
    assert not presolve.by_sizes(*_read("x^31*y^31 + 0.99 >= 0", box))


def test_hypotheses_that_bound_one_variable_through_others():
    given = "0 < x, x < y, y < z/2, z < 3.1416, s^2 = 3"
    curve = "s^2*x^40 > {}"  # 3·1.5708^40 is 2.0988e8
    assert sos.refute([given, curve.format("2.1e8")], time_limit=10)
    assert not presolve.by_projection(*_read("0 >= 1", [given, curve.format("2.09e8")]))


def test_a_positive_factor_hides_no_contradiction():
    given = ["(y^8 + 3*y^2 + 1)*(x*y*z - x - y - z) >= 0", "x*y*z {} x + y + z"]
    step = presolve.by_projection(*_read("0 >= 1", [given[0], given[1].format("<")]))
    assert sos.verify(sos.Certificate({"claim": step}), "0 >= 1", [given[0], given[1].format("<")])
    assert not presolve.by_projection(*_read("0 >= 1", [given[0], given[1].format("<=")]))


def _read(claim, given):
    return sos.relation(claim), [Fact.assumed(g) for g in sos.System(*given)]
