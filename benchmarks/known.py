"""The tables on the problems with known answers, in tests/data/problems.json."""

import json
import sys
from collections import Counter
from statistics import median

from bench import HERE, ROOT, Bench, Figures, figures, ours, peers_python
from markdown_tables import Row, Table

FILE = ROOT / "tests" / "data" / "problems.json"
KINDS = [case["kind"] for case in json.loads(FILE.read_text())]
SECONDS = 10  # for each case

GROUPS = {"Proved": ("prove", "refute"), "Disproved": ("false",), "Minima": ("minimize",)}
PEERS = {
    "triples": "an exact identity in SymPy",
    "SumOfSquares.py": "none: floating-point matrices",
    "z3": "none that stands without its solver",
}


def cases(_: Bench) -> Table:
    yield _header()
    yield _row("sosproof", ours("cases", FILE, SECONDS), "an exact certificate, checked")


def peer_cases(bench: Bench) -> Table:
    yield _header()
    if bench.peers:
        for tool, proof in PEERS.items():
            result = figures(peers_python(), HERE / "case_peers.py", tool, FILE, SECONDS)
            yield _row(tool, result, proof)


TABLES, PEER_TABLES = {"cases": cases}, {"peer-cases": peer_cases}


def _header() -> Row:
    groups = [f"{name}, of {sum(map(KINDS.count, group))}" for name, group in GROUPS.items()]
    return "Tool", f"Right, of {len(KINDS)}", *groups, "Wrong", "Median s when right", "Proof"


def _row(tool: str, result: Figures, proof: str) -> Row:
    if not result["ok"]:
        sys.exit(f"{tool} {result['status']}")
    runs = result["runs"]
    count = Counter(zip(KINDS, (run["verdict"] for run in runs), strict=True))
    times = [run["seconds"] for run in runs if run["verdict"] == "right"]
    right = [sum(count[kind, "right"] for kind in group) for group in GROUPS.values()]
    wrong = sum(run["verdict"] == "wrong" for run in runs)
    return tool, len(times), *right, wrong, median(times), proof
