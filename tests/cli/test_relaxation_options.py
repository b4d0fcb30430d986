import json

import pytest
from click.testing import CliRunner

import sosproof as sos
from sosproof.cli import main

CHAIN = "(x - y)^2 + (y - z)^2"


def run(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize("command", ["prove", "batch"])
@pytest.mark.parametrize(("cliques", "code"), [("x,y; y,z", 0), ("x,y; z", 3)])
def test_a_proof_needs_cliques_that_cover_its_terms(command, cliques, code):
    assert run(command, f"{CHAIN} >= 0", "-d", "2", "--cliques", cliques).exit_code == code


@pytest.mark.parametrize(("limit", "code"), [(4, 0), (2, 3)])
def test_a_proof_needs_its_degree_in_each_variable(limit, code):
    options = ["--degree-in", f"x={limit}", "--degree-in", "y=2"]
    assert run("prove", "(x^2 - y)^2 + 1 >= 0", *options).exit_code == code


def test_a_star_with_a_named_solver():
    options = ["--degree-in", "y=2", "--cliques", "star", "--solver", "interior", "--json"]
    result = run("minimize", f"{CHAIN} + y^2 + 3", *options)
    assert json.loads(result.stdout)["lower_bound"] == "3"


@pytest.mark.parametrize("task", ["prove", "refute", "minimize", "maximize"])
def test_the_options_reach_the_function(task, monkeypatch):
    seen = {}

    def search(*_, **options):
        seen.update(options)
        raise sos.OutOfTime("stopped")

    monkeypatch.setattr(sos, task, search)
    formula = "x" if task.endswith("ize") else "x >= 0"
    run(task, formula, "--degree-in", "a, b = 2", "--cliques", "M[0,1],a;b", "--solver", "scs")
    assert seen["degree_in"] == {("a", "b"): 2}
    assert seen["cliques"] == [["M[0,1]", "a"], ["b"]]
    assert seen["solver"] == "scs"


@pytest.mark.parametrize("command", ["prove", "batch"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--degree-in 2", "takes NAME=N"),
        ("--degree-in =2", "takes NAME=N"),
        ("--degree-in x=-1", "takes NAME=N"),
        ("--degree-in x=2 --degree-in x=4", "twice for x"),
        ("--degree-in w=2", "there is no variable w"),
        ("--cliques x;;y", "groups such as"),
        ("--cliques x,w", "there is no variable w"),
        ("--cliques star", "a star needs its centre"),
        ("--solver mosek", "there is no solver 'mosek'"),
    ],
)
def test_bad_options(command, options, message):
    result = run(command, f"{CHAIN} >= 0", *options.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_script_takes_none_of_them():
    result = run("refute", "problem.smt2", "--solver", "scs")
    assert result.exit_code == 2
    assert "takes no --degree-in, --cliques or --solver" in result.stderr
