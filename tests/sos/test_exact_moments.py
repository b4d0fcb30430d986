"""Rounding to an exact pseudoexpectation, also where the moments have no margin."""

import random
from fractions import Fraction as F

import networkx as nx
import pytest
from random_systems import both_sides, random_system

import sosproof as sos
from sosproof import combinatorial, worker
from sosproof.errors import OutOfTime

MOTZKIN = "x^4*y^2 + x^2*y^4 + z^6 >= 3*x^2*y^2*z^2"
KNAPSACK = "a^2 = a, b^2 = b, c^2 = c, a + b + c = 3/2"
NONE = "0 >= 1"


def random_clauses(seed, variables, count):
    rng = random.Random(seed)
    triples = (rng.sample(range(1, variables + 1), 3) for _ in range(count))
    return [[k * rng.choice((1, -1)) for k in triple] for triple in triples]


def assert_shown(claim, given, degree):
    result = sos.prove(claim, given, degree)
    assert result.cause == "no-proof-of-degree", result
    evidence = sos.Certificate.from_json(result.evidence.to_json())
    assert sos.verify(evidence, given=given, degree=degree).kind == "pseudoexpectation"


@pytest.mark.parametrize(
    ("claim", "given", "degree"),
    [
        (NONE, f"{KNAPSACK}, x >= 0, x <= 0", 2),
        (NONE, f"{KNAPSACK}, x^2 <= 0", 3),
        (NONE, f"{KNAPSACK}, (x - 2*a)^2 = 0", 3),
        (NONE, "a^2 = a, b^2 = b, c^2 = c, 3/2 <= a + b + c <= 3/2", 3),
        (NONE, "a^2 = a, b^2 = b, c^2 = c, (2*a + 2*b + 2*c - 3)^2 <= 0", 2),
        (NONE, "x >= 1, y >= 1, x*y <= 0", 3),
        ("x*y >= 0", "x >= 0, y >= 0", 4),
        ("x*y >= 0", "x >= 0, y >= 0", 5),
        ("x >= 0", "x^3 >= 0", 3),
        ("1 - x^2 >= 0", "(1 - x^2)^3 >= 0", 6),
        (MOTZKIN, "", 6),
        ("x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2", "", 6),
        ("x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2", "", 8),
        ("x^2*y^2 + y^2*z^2 + z^2*x^2 + w^4 >= 4*x*y*z*w", "", 4),
        (NONE, combinatorial.pigeonhole(4, 3), 1),
        (NONE, combinatorial.tseitin(nx.petersen_graph()), 4),
        (NONE, combinatorial.tseitin(nx.petersen_graph()), 5),
        (NONE, combinatorial.colouring(nx.mycielski_graph(4), 3), 2),
        (NONE, combinatorial.cnf(random_clauses(0, 12, 70)), 3),
        (NONE, combinatorial.knapsack(9, F(9, 2)), 6),
    ],
)
def test_a_missing_proof_is_shown_exactly(claim, given, degree):
    assert_shown(claim, given or (), degree)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 300, 100))
def test_no_system_has_both_a_proof_and_a_pseudoexpectation(first, monkeypatch):
    monkeypatch.setenv("SOSPROOF_IN_PROCESS", "1")
    found = [tuple(map(bool, both_sides(*random_system(first + k)))) for k in range(100)]
    assert (True, True) not in found
    assert min(found.count((True, False)), found.count((False, True))) >= 20
    assert found.count((False, False)) <= 5


def test_equations_that_are_inconsistent_by_themselves():
    x = sos.vector("x", 6)
    given = [x * x == x, x[0] * x[1] == 0, x[1] ** 2 + x[5] + 3 == 3 * x[0] * x[1]]
    assert all(sos.refute([*given, x[1] ** 2 + 2 * x[4] >= 0], degree) for degree in (2, 4, 6))


def test_a_time_limit_during_the_rounding_keeps_the_solvers_word(monkeypatch):
    stream = worker.stream

    def interrupted(*arguments):
        *reported, _ = stream(*arguments)
        yield from reported
        raise OutOfTime("out of time")

    assert sos.refute(KNAPSACK, 2).evidence
    monkeypatch.setattr(worker, "stream", interrupted)
    result = sos.refute(KNAPSACK, 2)
    assert (result.cause, result.evidence) == ("no-proof-of-degree", None)
    assert "not checked exactly" in result.reason
