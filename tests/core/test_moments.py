"""Exact pseudoexpectations in files: both checkers must accept the true ones, and only those."""

import json
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement, islice
from math import prod

import independent_checker as other
import pytest
from flint import fmpq

import sosproof as sos
from sosproof.core.algebra import CONTRADICTION, Polynomial
from sosproof.core.kernel import Certificate, ExactPseudoexpectation
from sosproof.core.kernel.moments import Congruence, MomentBlock


def verdict(file):
    """That of both checkers."""
    text = json.dumps(file) if isinstance(file, dict) else Certificate(file).to_json()
    try:
        ours = bool(sos.verify(Certificate.from_json(text)))
    except sos.InvalidCertificate:
        ours = False
    try:
        theirs = bool(other.check(text))
    except other.Rejected:
        theirs = False
    assert ours == theirs, text
    return ours


def knapsack(n):
    xs = sos.vector("x", n)
    return [*(x * x == x for x in xs), sum(xs) == Fraction(n, 2)]


@cache
def grigoriev(n, degree):
    def moment(m):
        return prod((Fraction(n, 2) - j) / (n - j) for j in range(len(m)))

    return sos.Pseudoexpectation.from_moments(moment, degree, knapsack(n))


def file_of(n, degree):
    return json.loads(grigoriev(n, degree).certificate.to_json())


def moment_of_degree(file, degree):
    return next(term for term in file["moments"] if sum(term[1].values()) == degree)


def set_item(items, key, value):
    items[key] = value


CHANGES = {
    "the first moment": lambda f: set_item(moment_of_degree(f, 0), 0, "2"),
    "a mean": lambda f: set_item(moment_of_degree(f, 1), 0, "500001/1000000"),
    "a top moment": lambda f: f["moments"].append(["1/1000000000", moment_of_degree(f, 4)[1]]),
    "a square's moment": lambda f: f["moments"].append(["1/2", {"x[0]": 2}]),
    "a higher degree": lambda f: set_item(f, "degree", 5),
    "a lower degree": lambda f: set_item(f, "degree", 3),
    "the sum": lambda f: f["hypotheses"][-1]["polynomial"].append(["1/1000", {}]),
    "a boolean": lambda f: f["hypotheses"][0]["polynomial"].append(["1", {"x[0]": 2}]),
    "a further equation": lambda f: f["hypotheses"].append(
        {"sign": "=", "polynomial": [["1", {"x[0]": 1, "x[1]": 1}]]}
    ),
    "a further inequality": lambda f: f["hypotheses"].append(
        {"sign": ">=", "polynomial": [["1", {"x[0]": 1}], ["-1/2", {}]]}
    ),
    "the claim": lambda f: set_item(f["claim"], "polynomial", []),
}
FACTOR_CHANGES = {
    "an entry": lambda f: set_item(f["factors"][0]["factor"][5], 0, "1000000"),
    "a zero on the diagonal": lambda f: set_item(f["factors"][0]["factor"], 0, ["0"]),
    "a long row": lambda f: f["factors"][0]["factor"][0].append("0"),
    "a missing row": lambda f: [f["factors"][0][key].pop() for key in ("rows", "factor")],
    "the order of the rows": lambda f: f["factors"][0]["rows"].reverse(),
    "its hypothesis": lambda f: set_item(f["factors"][0], "hypothesis", 0),
    "a second copy": lambda f: f["factors"].append(f["factors"][0]),
    "not reduced": lambda f: set_item(f, "reduced", False),
    "version 1": lambda f: set_item(f, "version", 1),
}


@pytest.mark.parametrize(("n", "version"), [(5, 1), (9, 2)])
def test_only_a_large_file_is_of_version_2(n, version):
    file = file_of(n, 4)
    assert file["version"] == version and verdict(file)
    assert ("factors" in file) == ("reduced" in file) == (version == 2)


@pytest.mark.parametrize("n", [5, 9])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_file_is_rejected(n, change):
    CHANGES[change](file := file_of(n, 4))
    assert not verdict(file)


@pytest.mark.parametrize("change", FACTOR_CHANGES)
def test_a_changed_factor_is_rejected(change):
    FACTOR_CHANGES[change](file := file_of(9, 4))
    try:
        assert not verdict(file)
    except sos.MalformedCertificate:
        with pytest.raises(other.Rejected):
            other.check(json.dumps(file))


def test_moments_by_hand_are_saved_and_verified(tmp_path, command):
    grigoriev(9, 4).save(path := tmp_path / "pe.json")
    assert sos.verify(sos.load(path), given=knapsack(9), degree=4).kind == "pseudoexpectation"
    assert sos.Pseudoexpectation.load(path).exact("x[0]^3*x[1]") == Fraction(7, 32)
    for given, degree in (knapsack(9), 6), (knapsack(11), 4):
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(path, given=given, degree=degree)
    (tmp_path / "system.txt").write_text("\n".join(map(str, knapsack(9))))
    result = command("verify", path, "--given", "system.txt", "--degree", 4)
    assert result.returncode == 0 and result.stdout.startswith("valid pseudoexpectation")
    assert command("verify", path, "--given", "system.txt", "--degree", 6).returncode == 1


def test_grigorievs_moments_fail_past_their_degree():
    with pytest.raises(sos.InputError, match="square negative"):
        grigoriev(9, 12)


def reduced(given, degree, moments=(), factors=()):
    table = {tuple(m): fmpq(value) for m, value in dict(moments).items()}
    given = tuple(map(sos.relation, given))
    return ExactPseudoexpectation(
        given, CONTRADICTION, degree, {(): fmpq(1), **table}, True, factors
    )


@pytest.mark.parametrize(
    ("given", "degree", "moments", "valid"),
    [
        (["x^2 = x", "x^2 = 1"], 2, {"x": 1}, True),
        (["x^2 = x", "x^2 = 1"], 2, {}, False),
        (["x^2 = 1", "x^2 = x"], 2, {"x": -1}, False),
        (["x^2 = 0"], 2, {}, True),
        (["x^2 = 0"], 2, {"x": 1}, False),
        (["x^2 = 1", "x^2 = 0"], 2, {}, False),
        (["x^2 = x", "x^2 = 0"], 2, {"x": 1}, False),
        (["x^2 = -1"], 2, {}, False),
        (["x^2 = 1", "y^2 = 1", "x*y = 0"], 2, {}, True),
        (["x^2 = 1", "y^2 = 1", "x*y = 0"], 4, {}, False),
        (["x^2 = 1", "y^2 = y", "x*y = 0"], 3, {"y": 1}, False),
        (["x^2 = 1", "x = 0"], 2, {}, False),
        (["x^2 = 1", "x >= 0"], 2, {}, True),
        (["x^2 = 1", "x >= 0"], 3, {}, False),
        (["x^2 = 1", "y^2 = 1", "x*y >= 0"], 4, {}, False),
        (["x^2 = 1", "y^2 = 1"], 2, {"xy": 2}, False),
        (["x^2 = 1", "[[1, 2*x], [2*x, 1]] >> 0"], 2, {}, True),
        (["x^2 = 1", "[[1, 2*x], [2*x, 1]] >> 0"], 3, {}, False),
    ],
)
def test_traps_in_the_quotient(given, degree, moments, valid):
    assert verdict(reduced(given, degree, moments)) == valid


@pytest.mark.parametrize("factor", [((1,), (0, 0)), ((1,), (-2, 1)), ((1,), (0, 1)), ((1,),)])
def test_no_factor_hides_a_negative_square(factor):
    block = MomentBlock(None, ((0, ()), (0, ("x",)))[: len(factor)])
    assert not verdict(reduced(["x^2 = 1"], 2, {"x": 2}, (Congruence(block, factor),)))


POOL = ["x^2 = x", "x^2 = 1", "2*y^2 = 2*y", "y^2 = 1", "z^2 = z", "x^2 = 0", "x*y = 0", "z = 0"]
POOL += ["y*z^2 = 0", "x*y*z = 0", "x*y = z", "x >= 0", "y*z <= 0", "x + y <= 1", "x^2*y > 0"]
POOL += ["[[1, x], [x, y]] >> 0", "[[x^2, z], [z, 1]] >> 0", "z^2 <= 1"]


def test_reduced_moments_get_the_verdict_of_all_the_moments():
    rng, verdicts = random.Random(0), Counter()
    for _ in range(400):
        blank = reduced(rng.sample(POOL, rng.randint(1, 4)), rng.randint(1, 4))
        points = [{x: rng.choice([-1, 0, 1]) for x in "xyz"} for _ in range(rng.randint(1, 2))]
        standard = blank.quotient.standard_monomials(blank.variables, blank.degree)
        sums = {m: sum(prod(point[x] for x in m) for point in points) for m in standard}
        found = replace(blank, moments={m: fmpq(s, len(points)) for m, s in sums.items() if s})
        degrees = range(blank.degree + 1)
        every = (m for k in degrees for m in combinations_with_replacement(blank.variables, k))
        moments = {m: found.expect(Polynomial.monomial(m)) for m in every}
        verdicts[valid := verdict(found)] += 1
        assert verdict(replace(found, moments=moments, reduced=False)) == valid
    assert min(verdicts[True], verdicts[False]) > 50


@pytest.mark.slow
def test_many_inequalities_and_few_moments_fit_the_budget():
    xs = sos.vector("x", 38)
    given = [*(x * x == x for x in xs), *(x + y <= 1 for x, y in islice(combinations(xs, 2), 200))]
    origin = sos.Pseudoexpectation.from_moments(lambda m: int(not m), 3, given)
    assert sos.verify(Certificate.from_json(origin.certificate.to_json()), given=given, degree=3)
