import json
from dataclasses import replace

import networkx as nx
import pytest
from click.testing import CliRunner

import sosproof as sos
from sosproof import combinatorial as c
from sosproof.cli import main
from sosproof.search.problems import Claims

KNAPSACK = c.knapsack(3, 1.5)


@pytest.mark.parametrize(
    ("system", "degree"),
    [
        (KNAPSACK, 4),  # Grigoriev's n + 1
        (c.knapsack(5, 2.5), 6),
        (c.pigeonhole(4, 3), 2),
        (c.tseitin(nx.complete_graph(4)), 4),
        (c.cnf([[1], [-1]]), 1),
        (c.xor([((1, 2, 3), 1), ((1, 2, 3), -1)]), 3),
    ],
)
def test_both_sides_verify(system, degree):
    found = sos.least_degree(system)
    assert (found.degree, found.at_least, found.at_most) == (degree,) * 3
    assert sos.verify(found.certificate, "0 >= 1", system, degree=degree).kind == "proof"
    assert sos.verify(found.evidence, given=system, degree=degree - 1).kind == "pseudoexpectation"
    assert found.pseudoexpectation.degree == degree - 1
    assert f"the least degree is {degree}" in str(found)
    assert f"the least degree is {degree}" in found._repr_html_()


def test_a_claim():
    cut, system = c.max_cut(nx.cycle_graph(3))
    found = sos.least_degree(system, claim=cut <= 2)
    assert found.degree == 4
    assert found.pseudoexpectation.exact(cut) > 2
    assert sos.least_degree(system, claim=cut <= 1).status == "disproved"
    with pytest.raises(sos.InputError, match="one claim"):
        sos.least_degree(system, claim=[cut <= 2, cut >= 0])


def test_nothing_lies_below_the_degree_of_the_claim():
    for found, degree in (
        (sos.least_degree(claim="x^4 + 1 >= x"), 4),
        (sos.least_degree("0 = 1"), 0),
    ):
        assert (found.degree, found.pseudoexpectation) == (degree, None)


def test_a_solution():
    found = sos.least_degree(iter(c.knapsack([3, 5, 7], 10)))
    assert (found.status, found.degree) == ("disproved", None)
    assert list(found.counterexample.values()) == [1, 0, 1]


def test_a_search_that_stops_says_what_it_knows():
    found = sos.least_degree(KNAPSACK, max_degree=3)
    assert (bool(found), found.degree, found.at_least, found.at_most) == (False, None, 4, None)
    assert found.pseudoexpectation.degree == 3
    late = sos.least_degree(KNAPSACK, time_limit=0)
    assert (late.cause, late.degree, late.at_least) == ("out-of-time", None, 0)


def test_the_word_of_a_solver_is_no_lower_bound(monkeypatch):
    def unchecked_at_three(problem, findings):
        result = answer(problem, findings)
        return replace(result, evidence=None) if problem.degree == 3 else result

    answer = Claims.answer
    monkeypatch.setattr(Claims, "answer", unchecked_at_three)
    found = sos.least_degree(KNAPSACK)
    assert (bool(found), found.degree, found.at_least, found.at_most) == (True, None, 3, 4)
    assert "from 3 to 4" in found.reason


def test_the_commands(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)))

    given, proof, below = ", ".join(map(str, KNAPSACK)), tmp_path / "a.json", tmp_path / "b.json"
    found = run("refute", given, "--least-degree", "-o", proof, "--evidence", below, "--json")
    assert json.loads(found.stdout)["least_degree"] == 4
    for file, degrees in (proof, (4, 3)), (below, (3, 4)):
        assert [run("verify", file, "-g", given, "-d", d).exit_code for d in degrees] == [0, 1]
    assert run("refute", given, "--least-degree", "-d", 3).exit_code == 3
    found = run("prove", "x^2 <= 1.1", "-g", "-1 <= x <= 1", "--least-degree")
    assert "the least degree is 3" in found.stdout
    for wrong in (["--evidence", below], ["--least-degree", "--cases", "x[0]"]):
        assert run("refute", given, *wrong).exit_code == 2


def test_a_vacuous_proof_of_higher_degree_does_not_end_the_search():
    found = sos.least_degree("x^4 <= -1", claim="y <= -1")
    assert found.vacuous
    assert 4 <= found.at_least <= found.at_most == found.theorem.degree
    assert sos.verify(found.certificate, "y <= -1", "x^4 <= -1", degree=found.at_most)
