import json

import pytest
from click.testing import CliRunner

import sosproof as sos
from sosproof.cli import main
from sosproof.combinatorial import cnf, read_dimacs

CLEAN = "p cnf 3 2\n1 -2 0\n2 3 0\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="formula.cnf"):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "c p cnf 9 9\nc\n\np  cnf\t3 2 \nc 1 2 0\n 1 -2 0 c the first\n2 3 0 # the last",
        "p cnf 3 2\n1\n-2\n0 2\n+3 0",
        "P CNF 3 2\n1 −2 0\n2\u00a03",
        CLEAN + "%\n0\n\n",
        CLEAN + "\x1a",
    ],
)
def test_files_as_they_are_saved(saved, text):
    assert list(read_dimacs(saved(text))) == list(cnf([[1, -2], [2, 3]]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("c nothing\n", "no header"),
        ("1 -2 0\n", "line 1: expected the header"),
        ("p wcnf 3 2\n", "expected the header"),
        (CLEAN + CLEAN, "line 4: .* second header"),
        (CLEAN.replace("3 2", "3 5", 1), "declares 5 clauses, but the file has 2"),
        (CLEAN + "0\n", "declares 2 clauses, but the file has 3"),
        (CLEAN.replace(" 0", ""), "has 1. Each clause ends with one 0"),
        (CLEAN.replace("3 2", "2 2", 1), "line 3: .* variable 3, .* only 2"),
        (CLEAN.replace("-2", "x2"), "line 2: 'x2' is no literal"),
        ("p cnf 999999999999 0", "limit"),
    ],
)
def test_faults_are_named(saved, text, cause):
    with pytest.raises(sos.InputError, match=f"formula.cnf: .*{cause}"):
        read_dimacs(saved(text))


def test_the_commands(saved, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, arguments)

    none = saved("p cnf 2 4\n1 2 0\n1 -2 0\n-1 2 0\n-1 -2 0\n", "none.CNF")
    one, proof = saved("p cnf 2 3\n1 2 0\n1 -2 0\n-1 -2 0\n"), str(tmp_path / "proof.json")
    assert run("refute", none, "-o", proof).exit_code == 0
    assert run("verify", proof, "--claim", "0 >= 1", "--given", none).exit_code == 0
    assert run("verify", proof, "--given", one).exit_code == 1
    model = json.loads(run("refute", one, "--json").stdout)["counterexample"]
    assert model == {"x[1]": "1", "x[2]": "0"}
    assert run("prove", "x[1] = 1", "--given", one).exit_code == 0
    assert "holds clauses" in run("prove", one).stderr
