"""Whole variables: claims beside false twins, and random problems beside enumeration."""

import json
import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest
import sympy
from flint import fmpq

import sosproof as sos
from sosproof.core.syntax.lowering import integrality_facts

m, n, x = sos.variables("m n x")
TWINS = [
    ("n^2 >= n", "n^2 > n", []),
    ("(2*n - 1)^2 >= 1", "(2*n - 1)^2 >= 2", []),
    ("m >= n + 1", "m >= n + 2", "m > n"),
    ("n = 3", "n = 4", "2 < n < 4"),
    ("(m + n - 20)*(m + n - 21) >= 0", "(m + n - 20)*(m + n - 22) >= 0", []),
    ("m^2 + m*n + n^2 >= m + n", "m^2 + m*n + n^2 >= 2*m + n", []),
    ("n^2 != 2", "n^2 != 49", []),
    ("3*m + 6*n != 4", "3*m + 5*n != 4", []),
    ("n*x^2 >= x^2", "n*x >= x", "n > 0"),
    ("1/n <= 1", "1/n < 1", []),
    ("|n| >= 1 or n = 0", "|n| >= 2 or n = 0", []),
    ("sqrt(n) <= n", "sqrt(n) <= n/2", []),
]


def reloaded(certificate):
    return sos.Certificate.from_json(certificate.to_json())


@pytest.mark.parametrize(("claim", "twin", "given"), TWINS)
def test_a_claim_needs_its_variables_whole(claim, twin, given):
    whole = [name for name in "mn" if name in claim]
    proved, disproved = (sos.prove(c, given, integers=whole) for c in (claim, twin))
    assert (proved.status, proved.vacuous, disproved.status) == ("proved", False, "disproved")
    assert all(disproved.counterexample[name].denominator == 1 for name in whole)
    assert sos.verify(reloaded(disproved.evidence)).kind == "counterexample"
    assert sos.verify(reloaded(proved.certificate), claim, given, integers=whole)
    for asked, integers in [(claim, ()), (twin, whole)]:
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(proved.certificate, asked, given, integers=integers)


@pytest.mark.parametrize(
    ("g", "is_fact"),
    [
        (n * (n - 1), True),
        ((3 * m * n - 7) * (3 * m * n - 8), True),
        (n * (n - 2), False),
        (-n * (n - 1), False),
        ((n / 2) * (n / 2 - 1), False),
        ((n - Fraction(1, 2)) * (n - Fraction(3, 2)), False),
        ((n + x) * (n + x - 1), False),
    ],
)
def test_the_facts_that_a_proof_may_assume(g, is_fact):
    assert bool(integrality_facts([g >= 0], "mn")) == is_fact
    assert not integrality_facts([g > 0, g == 0], "mn")


def test_a_file_says_which_variables_are_whole():
    proof = sos.prove("n^2 >= n", integers="n").certificate
    assert str(reloaded(proof)).splitlines()[:3] == ["statement", "  whole  n", "  claim  n^2 >= n"]
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(replace(proof, subject=proof.subject | {"integers": "0"}))
    evidence = sos.prove("n^2 > n", integers="n").evidence
    halved = replace(evidence, content=replace(evidence.content, point={"n": fmpq(1, 2)}))
    with pytest.raises(sos.InvalidCertificate, match="no point"):
        sos.verify(halved)


def test_the_ways_to_name_them():
    v, k = sos.vector("v", 2), sympy.Symbol("k", integer=True, positive=True)
    for integers in ("v", v, "v[0], v[1]", [v[0], "v[1]"]):
        assert sos.prove(v @ v >= v[0] + v[1], integers=integers)
    assert sos.prove(v @ v >= v[0] + v[1], integers=v[0]).status == "disproved"
    assert sos.verify(sos.prove(k**3 >= k**2).certificate, k**3 >= k**2)
    for integers, cause in [("N", "no such variable"), (n + 1, "variables or their names")]:
        with pytest.raises(sos.InputError, match=cause):
            sos.prove(n**2 >= n, integers=integers)
    with pytest.raises(sos.InputError, match="integer"):  # which would take it for real
        sos.System(k >= 2)


def test_a_degree_still_asks_for_a_putinar_proof():
    theorem = sos.prove("m^2 + n^2 >= m + 3*n - 2", integers="m n", degree=2).theorem
    assert (theorem.putinar, theorem.degree) == (True, 2)
    assert sos.prove("n^2 >= 2*n", integers="n", degree=2).counterexample == {"n": 1}


def test_hypotheses_with_no_whole_solution():
    assert sos.prove("n >= 5", "2*n = 1", integers="n").vacuous
    assert sos.refute("m^2 + n^2 = 3", integers="m n")
    assert sos.refute("m^2 + n^2 = 25, m > n > 0", integers="m n").counterexample == {
        "m": 4,
        "n": 3,
    }
    assert sos.minimize("n", "0 < n < 1", integers="n").vacuous


@pytest.mark.parametrize(
    ("objective", "given", "least", "point"),
    [
        ("(n - 0.4)^2", [], "4/25", {"n": 0}),
        ("n + 10/n", "n > 0", "19/3", {"n": 3}),
        ("(x - n/3)^2 + (n - 3/2)^2 + x", [], "1/3", {"n": 1, "x": Fraction(-1, 6)}),
    ],
)
def test_minima(objective, given, least, point):
    optimum = sos.minimize(objective, given, integers="n")
    assert optimum.lower_bound == optimum.upper_bound == Fraction(least)
    assert optimum.point == point
    assert sos.verify(reloaded(optimum.certificate), f"{objective} >= {least}", given, integers="n")
    assert sos.maximize(f"-({objective})", given, integers="n").upper_bound == -Fraction(least)


@pytest.mark.parametrize("seed", range(6))
def test_random_problems_beside_enumeration(seed):
    rng = random.Random(seed)
    f = sos.total(rng.randint(-9, 9) * p for p in (m * m, m * n, n * n, m, n)) / 4
    given = [m**2 + n**2 <= 20, rng.randint(1, 5) * m + rng.randint(1, 5) * n >= 2.5]
    points = ({"m": fmpq(a), "n": fmpq(b)} for a, b in product(range(-4, 5), repeat=2))
    least = min(f.at(p) for p in points if all(g.holds_at(p) for g in given))
    optimum = sos.minimize(f, given, integers="m n")
    assert optimum.lower_bound == optimum.upper_bound == Fraction(str(least))
    assert sos.prove(f >= least, given, integers="m n")
    assert sos.prove(f > least, given, integers="m n").status == "disproved"


def test_batches_and_the_command(command, tmp_path):
    for _ in range(2):  # the second time, from the folder
        for integers, status in [("n", "proved"), ((), "disproved")]:
            batch = sos.Batch(["n^2 >= n"], integers=integers, folder=tmp_path / "batch")
            assert batch.run(n_jobs=1)[0].status == status
    assert command("prove", "n^2 >= n", "--integers", "n", "-o", "p.json").returncode == 0
    assert command("verify", "p.json", "--claim", "n^2 >= n", "--integers", "n").returncode == 0
    assert command("verify", "p.json", "--claim", "n^2 >= n").returncode == 1
    found = command("maximize", "n", "-g", "n^2 <= 50", "--integers", "n", "--json")
    assert json.loads(found.stdout)["upper_bound"] == "7"
