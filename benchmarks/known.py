"""The table on the problems with known answers, in tests/data/problems.json."""

import json
import sys
from collections import Counter
from statistics import median

from bench import HERE, ROOT, Bench, figures, header, ours, peers_python, row

FILE = ROOT / "tests" / "data" / "problems.json"
SECONDS = 10  # for each case

GROUPS = {"Proved": ("prove", "refute"), "Disproved": ("false",), "Minima": ("minimize",)}
PROOFS = {
    "sosproof": "an exact certificate, checked",
    "triples": "an exact identity in SymPy",
    "SumOfSquares.py": "none: floating-point matrices",
    "z3": "none that stands without its solver",
}


def cases(bench: Bench) -> None:
    """Problems with known answers"""
    kinds = [case["kind"] for case in json.loads(FILE.read_text())]
    groups = [f"{name}, of {sum(map(kinds.count, group))}" for name, group in GROUPS.items()]
    header("Tool", f"Right, of {len(kinds)}", *groups, "Wrong", "Median s when right", "Proof")
    for tool in PROOFS if bench.peers else ["sosproof"]:
        if tool == "sosproof":
            result = ours("cases", FILE, SECONDS)
        else:
            result = figures(peers_python(), HERE / "case_peers.py", tool, FILE, SECONDS)
        if not result["ok"]:
            sys.exit(f"{tool} {result['status']}")
        runs = result["runs"]
        count = Counter(zip(kinds, (run["verdict"] for run in runs), strict=True))
        times = [run["seconds"] for run in runs if run["verdict"] == "right"]
        right = [sum(count[kind, "right"] for kind in group) for group in GROUPS.values()]
        wrong = sum(run["verdict"] == "wrong" for run in runs)
        row(tool, len(times), *right, wrong, median(times), PROOFS[tool])
