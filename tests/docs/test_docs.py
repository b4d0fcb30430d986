"""Runs every example: the docs' `python` and `console` blocks, and the scripts in examples/."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console|text title=\S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(arguments, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        arguments,
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def matches(shown, printed):
    """`...` stands for any text. Progress lines depend on the machine."""
    printed = re.sub(r"(?m)^\[\d+ s\].*\n", "", printed)
    pattern = ".*".join(map(re.escape, shown.strip().split("...")))
    return re.fullmatch(pattern, printed.strip(), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_page(page, tmp_path):
    blocks = BLOCK.findall(page.read_text())
    for kind, body in blocks:
        if kind.startswith("text"):
            (tmp_path / kind.partition("=")[2]).write_text(body)
    script = "\n".join(body for kind, body in blocks if kind == "python")
    result = run([sys.executable, "-c", script], tmp_path)
    assert result.returncode == 0, result.stdout
    sessions = "".join(body for kind, body in blocks if kind == "console")
    for entry in re.split(r"(?m)^\$ ", sessions)[1:]:
        line, _, shown = entry.partition("\n")
        printed = run(["bash", "-c", line], tmp_path).stdout
        assert matches(shown, printed), f"$ {line}\n{printed}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name
)
def test_example(script, tmp_path):
    result = run([sys.executable, script], tmp_path)
    assert result.returncode == 0, result.stdout


def test_the_reference_is_current():
    reference = runpy.run_path(ROOT / "scripts" / "reference.py")
    assert reference["PAGE"].read_text() == reference["page"](), "run scripts/reference.py"


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "examples" / "README.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
