"""Files that a release wrote open, whole, in every later one. A folder is named for its commit."""

import json
import shutil
from fractions import Fraction
from math import prod
from pathlib import Path

import pytest

import sosproof as sos

RELEASED = Path(__file__).parents[1] / "data" / "released"
DATA = {
    "sample": "points.csv",
    "moment-bound": "points.csv",
    "spectral-centre": "points.csv",
    "combinatorial-centre": "points.csv",
    "list": "lines.csv",
    "smtlib": "disc.smt2",
}


def each(pattern):
    paths = sorted(RELEASED.glob(pattern))
    assert paths
    names = [path.relative_to(RELEASED).as_posix() for path in paths]
    return pytest.mark.parametrize("path", paths, ids=names)


@each("**/*.json")
def test_a_certificate_verifies_and_loses_nothing(path, command):
    data = ["--data", path.with_name(DATA[path.stem])] if path.stem in DATA else []
    result = command("verify", path, *data, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["status"] == "valid"
    assert "not checked" not in result.stdout
    assert json.loads(sos.load(path).to_json()) == json.loads(path.read_bytes())


@each("*/*.moments")
def test_a_pseudoexpectation_keeps_its_moments_and_rules(path):
    saved, pE = json.loads(path.read_bytes()), sos.Pseudoexpectation.load(path)
    assert pE.degree == saved["degree"]
    for names, value in saved["moments"]:
        monomial = prod(sos.variables(names))
        if isinstance(value, str):
            assert pE.exact(monomial) == Fraction(value)
        else:
            assert pE(monomial) == value
    for name, (a, b) in saved["rules"].items():
        (x,) = sos.variables([name])
        assert pE(x * x) == pytest.approx(float(Fraction(a)) * pE(x) + float(Fraction(b)))


@each("*/batch")
def test_a_batch_resumes_and_solves_nothing_again(path, command, tmp_path):
    def records():
        return {p.name: p.stat().st_mtime_ns for p in (tmp_path / "batch/.records").iterdir()}

    shutil.copytree(path.parent, tmp_path, dirs_exist_ok=True)
    before = records()
    result = command("batch", "one.txt", "two.txt", "-o", "batch")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "2 proved")
    assert records() == before  # every search writes a record
    for proof in path.glob("*.json"):
        written = tmp_path / "batch" / proof.name
        assert json.loads(written.read_bytes()) == json.loads(proof.read_bytes())
