"""The architecture page tells the truth about the code."""

import re
from importlib import import_module

import pytest
from conftest import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
CORE = ROOT / "sosproof" / "core"


def lines(folder):
    return sum(len(path.read_bytes().splitlines()) for path in folder.rglob("*.py"))


def test_the_size_of_the_core():
    rows = re.findall(r"(?m)^\| `(\w+)` \| ([\d,]+) \|", PAGE)
    stated = {name: int(count.replace(",", "")) for name, count in rows}
    actual = {path.parent.name: lines(path.parent) for path in CORE.glob("*/__init__.py")}
    assert stated == pytest.approx(actual, abs=150)
    (whole,) = re.findall(r"about ([\d,]+) lines", PAGE)
    assert int(whole.replace(",", "")) == pytest.approx(lines(CORE), abs=300)


def test_each_name_is_where_the_page_says():
    places = re.findall(r"`([\w.]+)`\s+in\s+`([\w/]+)\.py`", PAGE)
    assert len(places) > 15
    for name, path in places:
        module = import_module("sosproof." + path.removesuffix("/__init__").replace("/", "."))
        assert hasattr(module, name.partition(".")[0]), f"{name} is not in {path}"
