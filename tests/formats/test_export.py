import re
import subprocess

import pytest
import z3
from proofs import EVERY_KIND, STEPS

import sosproof as sos
from sosproof.core.kernel import Certificate
from sosproof.core.syntax.smtlib import parse_script
from sosproof.formats import export, to_smtlib
from sosproof.sdp import Status
from sosproof.sdp.sdpa import read
from sosproof.search.smt import refute_smtlib

x, y = sos.variables("x y")


def oracle(text):
    parse_script(text, "")  # our own reader takes all that we write
    solver = z3.SolverFor("QF_NRA")
    solver.set(timeout=60_000)
    solver.from_string(text)
    return str(solver.check())


def arrow(side):
    """Semidefinite just when x >= side - 1."""
    return sos.psd(
        [[x if i == j == 0 else int(i == j or not i * j) for j in range(side)] for i in range(side)]
    )


@pytest.mark.parametrize(
    ("true", "false", "given"),
    [
        ("x^2 <= 1", "x^2 < 1", "-1 <= x <= 1"),
        ("x^2 + y^2/4 >= -x*y", "x^2 + y^2/5 >= -x*y", ()),
        ("x^2 = 1/9", "x = 1/3", "9*x^2 = 1"),
        (["x > 0", "x^3 > 0"], ["x > 0", "x^3 > 1"], "x >= 1"),
        ("x + y != x", "x + y != y", "y > 0"),
        ("y >= 0", "y > 0", sos.psd([[0, 0], [0, y]])),
        ("x >= 2", "x > 2", arrow(3)),
        ("x >= 3", "x > 3", arrow(4)),
        (arrow(2), arrow(3), "x >= 1"),
    ],
)
def test_a_script_is_unsat_just_when_the_claim_holds(true, false, given):
    assert (oracle(to_smtlib(true, given)), oracle(to_smtlib(false, given))) == ("unsat", "sat")


@pytest.mark.parametrize(
    ("true", "false", "given"),
    [
        ("x/y + y/x >= 2", "x/y + y/x > 2", "x, y >= 0"),
        ("x/x = 1", "x/x = x", ()),
        ("1/(1 + 1/x)^2 < 1", "1/(1 + 1/x)^2 < 0.9", "x > 0"),
        ("x + 0*sqrt(x) >= 0", "x + 0*cbrt(x) >= 0", ()),
        ("sqrt(x^2) = |x|", "sqrt(x^2) = x", ()),
        ("cbrt(x) = -2", "cbrt(x) = 2", "x = -8"),
        ("max(x, y) + z >= x + z", "min(x, y) + z >= x + z", ()),
        ("x*step(x) >= x", "step(x) > 0", "x >= 0"),
        ("x*y = 0 implies x = 0 or y = 0", "x*y = 0 implies x = 0 and y = 0", ()),
        ("not (x != 0 and 1/y > 0)", "not (x != 0 or 1/y > 0)", "x*y < 0, x > 0"),
        ("sin(2x) <= 1", "sin(2x) < 1", ()),
        (["1/x > 0", "cyc(x/y) >= 2"], ["1/x > 0", "cyc(x/y) > 2"], "x, y > 0"),
    ],
)
def test_a_formula_is_unsat_just_when_it_holds(true, false, given):
    assert (oracle(to_smtlib(true, given)), oracle(to_smtlib(false, given))) == ("unsat", "sat")


@pytest.mark.parametrize(
    ("claim", "given"), [("n^2 >= n", ()), ("n/x >= 1/x", "n, x > 0"), ("2n != 1 or x > 0", ())]
)
def test_whole_variables(claim, given):
    def answer(text):
        solver = z3.Solver()
        solver.set(timeout=60_000)
        solver.from_string(text)
        return str(solver.check())

    assert answer(to_smtlib(claim, given, integers="n")) == "unsat"
    assert answer(to_smtlib(claim, given, integers="x")) == "sat"
    text = to_smtlib(sos.prove(claim, given, integers="n").certificate)
    assert "QF_NIRA" in text and "(declare-const n Int)" in text and answer(text) == "unsat"


def test_certificates_of_formulas_state_them_as_written():
    proof = to_smtlib(sos.prove("x/y > 0 or 0 >= x", "y > 0").certificate)
    assert "(assert (distinct y 0))" in proof and "(not (or (> (/ x y) 0) (>= " in proof
    assert oracle(proof) == "unsat" and ":status unsat" in proof and "circle" not in proof
    evidence = to_smtlib(sos.prove("sqrt(x) <= x").evidence)
    assert "(not (<= |sqrt(x)| x))" in evidence and ":status sat" in evidence
    assert oracle(evidence) == "sat"
    assert oracle(evidence.replace("(check-sat)", "(assert (>= x 1))")) == "unsat"
    assert "circle" in to_smtlib("sin(x) <= x", "x >= 0")


@pytest.mark.parametrize("name", [name for name in STEPS if name not in ("gram", "long numbers")])
def test_z3_agrees_with_each_theorem(name):
    text = to_smtlib(Certificate({name: STEPS[name]}))
    assert oracle(text) == "unsat" and ":status unsat" in text


def test_evidence_and_round_trips(tmp_path):
    text = to_smtlib(sos.prove("x^2 >= x").evidence)
    assert oracle(text) == "sat" and ":status sat" in text
    export(["x*y <= 1", "x <= 2"], tmp_path / "a.smt2", "x^2 + y^2 <= 2")
    assert refute_smtlib(tmp_path / "a.smt2").status == "proved"


def test_names_stay_distinct_symbols():
    odd = ["and", "and_2", "+", "true", "a|b", "a_b", "a\\b", "w[3]", "λ", "变量", "-5", "1", "1.5"]
    odd += [") (assert false", "; x", '"', "@a", "_", "let", "pi", "check-sat", ":named", "#b1"]
    given = [v == i for i, v in enumerate(sos.variables(odd))]
    total, value = sos.total(sos.variables(odd)), sum(range(len(odd)))
    assert oracle(to_smtlib(total == value, given)) == "unsat"
    assert oracle(to_smtlib(total > value, given)) == "sat"


@pytest.fixture
def sdpa(program, tmp_path):
    def solve(source, given=(), **options):
        export(source, tmp_path / "a.dat-s", given, **options)
        subprocess.run(
            [program("sdpa"), "a.dat-s", "a.out"], cwd=tmp_path, capture_output=True, check=True
        )
        if read(tmp_path / "a.out").status is Status.INFEASIBLE:
            return None
        return float(re.search(r"objValPrimal\s*=\s*(\S+)", (tmp_path / "a.out").read_text())[1])

    return solve


def test_the_sdpa_value_is_the_claim_s_slack(sdpa):
    disc = "x^2 + y^2 <= 2"
    assert sdpa("x + y <= 3", disc) == pytest.approx(1, abs=1e-5)
    assert sdpa("x + y <= 1", disc, degree=4) == pytest.approx(-1, abs=1e-5)
    assert sdpa(x**4 - 2 * x**2) == pytest.approx(-1, abs=1e-5)
    assert sdpa(x, arrow(3)) == pytest.approx(2, abs=1e-5)
    assert sdpa(sos.prove("x*y <= 5", disc).certificate) == pytest.approx(4, abs=1e-5)
    assert sdpa("0 >= 1", [disc, "x >= 1"]) == pytest.approx(-1, abs=1e-5)
    assert sdpa("0 >= 1", [disc, "x >= 2"]) is None


@pytest.mark.parametrize(
    ("source", "name", "options", "cause"),
    [
        ("x >= 0", "a.txt", {}, "name the format"),
        ("x >= 0", "a.v", {"format": "agda"}, "name the format"),
        ("x >= 0", "a.smt2", {"degree": 2}, "only an SDPA"),
        (x, "a.smt2", {}, "no objective"),
        ("x = 0", "a.dat-s", {}, "one inequality"),
        (EVERY_KIND, "a.dat-s", {}, "one inequality"),
        ("x^4 >= 0", "a.dat-s", {"degree": 2}, "above 2"),
        ("x^2 >= x", "a.dat-s", {"integers": "x"}, "no whole variables"),
        (EVERY_KIND, "a.smt2", {"integers": "x"}, "its own hypotheses"),
        ("x^2 >= 0", "a.lean", {}, "Lean replays a proof"),
        (EVERY_KIND, "a.v", {"given": "x >= 0"}, "its own hypotheses"),
    ],
)
def test_what_cannot_be_written(tmp_path, source, name, options, cause):
    with pytest.raises(sos.InputError, match=cause):
        export(source, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_command(command, tmp_path):
    EVERY_KIND.save(tmp_path / "proof")
    (tmp_path / "problem.txt").write_text("given: x >= 1\nprove: x^2 >= 1")
    assert "Theorem gram" in command("export", "proof", "--format", "coq").stdout
    assert "--at N=3" in command("export", "lemma-triangle", "-o", "a.v").stderr
    unrolled = command("export", "lemma-triangle", "--at", "d=2, psi=1/2", "-o", "my-proof.v")
    assert "underscores" in unrolled.stderr and "psi" not in (tmp_path / "my-proof.v").read_text()
    assert oracle(command("export", "problem.txt", "-f", "smtlib").stdout) == "unsat"
    assert oracle(command("export", "x >= 1", "--task", "refute", "-f", "smtlib").stdout) == "sat"
    assert command("export", "proof", "-f", "coq", "-o", "proof").returncode == 2
    assert "prove the claim first" in command("export", "problem.txt", "-o", "a.v").stderr
