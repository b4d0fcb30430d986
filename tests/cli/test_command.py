import json
import os
import re
import subprocess
import sys
from fractions import Fraction

import by_hand
import pytest
from click.testing import CliRunner

import sosproof as sos
from sosproof.cli import main
from sosproof.display import show

BOX = ["--given", "x >= -1", "--given", "x <= 1"]


@pytest.mark.slow
def test_a_second_process_verifies_the_saved_proof(command):
    proved = command("prove", "x^2 <= 1.1", *BOX, "-o", "proof.json")
    assert (proved.returncode, proved.stdout.split(":")[0]) == (0, "proved")
    checked = json.loads(command("verify", "proof.json", "--json").stdout)
    assert (checked["status"], checked["kind"], checked["claim"]) == (
        "valid",
        "proof",
        "x^2 <= 1.1",
    )
    assert checked["hypotheses"] == ["x <= 1", "x >= -1"]
    assert command("verify", "proof.json", "--claim", "x^2 <= 1.1", *BOX).returncode == 0
    assert command("verify", "proof.json", "--claim", "x^2 <= 1", *BOX).returncode == 1
    assert command("show", "proof.json").stdout.strip() in proved.stdout


def test_a_tampered_file_is_invalid(command, tmp_path):
    text = sos.prove("x^2 + 1 >= 2*x").certificate.to_json()
    (tmp_path / "bad.json").write_text(text.replace('"-2"', '"-3"'))
    for action in ("verify", "show"):
        result = command(action, "bad.json")
        assert (result.returncode, result.stdout) == (1, "")
        assert "residual -x" in result.stderr


def test_a_disproof_and_its_file(command):
    result = command("prove", "-x^2 + o >= -1", "-g", "-o >= 0", "--json", "-o", "no.json")
    point = {
        name: Fraction(value) for name, value in json.loads(result.stdout)["counterexample"].items()
    }
    assert result.returncode == 1
    assert point["o"] <= 0
    assert point["o"] - point["x"] ** 2 < -1
    assert "counterexample (not a proof)" in command("verify", "no.json").stdout
    assert command("verify", "no.json", "--claim", "-x^2 + o >= -1", "-g", "o <= 0").returncode == 1


@pytest.mark.slow
def test_the_two_kinds_of_unknown(command):
    low = command("prove", "x^2 <= 1.1", *BOX, "--degree", 2, "--json")
    late = command("prove", "x^2 <= 1.1", *BOX, "--time-limit", 0, "--json")
    assert low.returncode == late.returncode == 3
    assert json.loads(low.stdout)["cause"] == "no-proof-of-degree"
    assert json.loads(low.stdout)["pseudoexpectation"] is True
    assert json.loads(late.stdout)["cause"] == "out-of-time"


@pytest.mark.slow
def test_a_closed_pipe_is_no_disproof():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "sosproof", "verify", "knapsack-five"]
    result = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_several_claims_share_their_hypotheses():
    text = str(sos.prove("-1 <= x <= 1", "x^2 + y^2 = 1").certificate)
    assert text.count(") given") == 1
    assert text.count("by (1)") == 2


@pytest.mark.slow
def test_problem_files(command, tmp_path):
    (tmp_path / "lp.txt").write_bytes(
        "A small LP\r\nMinimize: −x − y\r\nsubject to\r\n x ≤ 1/3\r\n y ≤ x\r\n".encode("utf-8-sig")
    )
    answer = json.loads(command("minimize", "lp.txt", "--json").stdout)
    assert (answer["lower_bound"], answer["point"]) == ("-2/3", {"x": "1/3", "y": "1/3"})
    assert command("refute", "-", "x >= 2", stdin="x^2 <= 1\n").returncode == 0
    assert command("refute", "-", stdin="x^2 <= 1\n").returncode == 1
    assert "maximum <= 1/4  (proved)" in command("maximize", "x - x^2").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["prove", "x^2 >= "], "found the end"),
        (["prove", "x^10^10 >= 0"], "ambiguous"),
        (["prove", "x >= nan"], "finite"),
        (["prove", "(" * 5_000 + "x" + ")" * 5_000 + " >= 0"], "nest"),
        (["prove", "missing.txt"], "no file missing.txt"),
        (["prove", "problem.txt", "-o", "problem.txt"], "is the input"),
        (["prove", "problem.txt", "-o", "nowhere/proof.json"], "no such folder"),
        (["prove", "problem.txt", "--time-limit", "nan"], "seconds"),
        (["prove", "problem.txt", "--degree", "-2"], "whole number"),
        (["minimize", "problem.txt"], "says prove"),
        (["refute"], "give the relations"),
        (["verify", "problem.txt"], "not JSON"),
        (["verify", "."], "directory"),
        (["verify", "\x1b[2J"], r"\\x1b"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input(command, tmp_path, arguments, cause):
    (tmp_path / "problem.txt").write_text("prove: x^2 >= 0")
    result = command(*arguments)
    assert result.returncode == 2
    assert re.search(cause, result.stderr)
    assert (tmp_path / "problem.txt").read_text() == "prove: x^2 >= 0"


@pytest.mark.parametrize(
    "certificate",
    [
        lambda: sos.prove("x^4 + y^4 + z^4 >= 3*x*y*z - 1").certificate,
        lambda: sos.prove("x*y <= 1/4", ["x + y = 1", "x >= 0"]).certificate,
        lambda: sos.minimize("x^3*y - x/3", ["x^2 + y^2 <= 5"]).certificate,
        lambda: sos.Certificate({"claim": by_hand.gram_form()}),
        lambda: sos.Certificate({"claim": by_hand.with_a_multiplier()}),
    ],
)
def test_a_printed_proof_is_a_true_identity(certificate):
    identities = re.findall(r"because  (.*(?:\n +[=+] .*)+)", show(certificate(), full=True))
    assert identities
    for identity in identities:
        left, right = re.sub(r" +by \(.*", "", identity).split("=")
        assert sos.polynomial(left) == sos.polynomial(right)


def test_odd_names_stay_text():
    (name,) = sos.variables(["[bold]x+1"])
    assert "`[bold]x+1`^2" in str(sos.prove(name**2 >= 0))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no full device")
@pytest.mark.parametrize(
    "arguments", [["show", "knapsack-five"], ["verify", "missing.json", "--json"], ["--help"]]
)
def test_a_full_disk_is_no_fault(arguments):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [sys.executable, "-m", "sosproof", *arguments], stdout=full, stderr=subprocess.PIPE
        )
    assert result.returncode == 2
    assert re.fullmatch(rb"error: .*No space left on device\n", result.stderr)


def test_a_dash_reads_the_stream_and_no_device():
    assert CliRunner().invoke(main, ["prove", "-"], input="x² ≥ 0".encode()).exit_code == 0


def test_an_export_is_utf8_on_any_terminal():
    arguments = ["export", "β^2 >= 0", "-f", "smtlib"]
    printed = CliRunner(charset="cp1252").invoke(main, arguments).stdout_bytes
    assert printed.decode() == sos.to_smtlib("β^2 >= 0")


def test_a_false_claim_about_numbers():
    assert sos.prove("1 >= 2").reason == "the claim is false, and depends on no variable"
