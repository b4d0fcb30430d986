"""The tables on other people's problems. They are read from the folder that `--problems` names."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench import HERE, Bench, Figures, figures, ours, peers_python
from markdown_tables import Table

import sosproof as sos

SECONDS, APPLIED_SECONDS = 8, 60  # for each problem
GROUPS = ("polynomial", "fraction", "radical")
PEERS = ("triples", "z3")
ANSWERS = {"proved": "unsat", "disproved": "sat"}


def contest(bench: Bench) -> Table:
    """contest.json is like tests/data/problems.json. Each case is tagged with one of `GROUPS`."""
    yield "Tool", *(f"Proved: {g}" for g in GROUPS), "Disproved", "Median s", "Ours on the same"
    cases = json.loads((file := bench.problems / "contest.json").read_text())
    results = {"sosproof": ours("cases", file, SECONDS)["runs"]}
    for tool in PEERS if bench.peers else ():
        results[tool] = figures(peers_python(), HERE / "case_peers.py", tool, file, SECONDS)["runs"]
    own = _proved(results["sosproof"])
    for tool, runs in results.items():
        proved = _proved(runs)
        counts = [sum(group in cases[k]["tags"] for k in proved) for group in GROUPS]
        both = proved.keys() & own.keys()
        medians = [median(times[k] for k in both) for times in (proved, own)]
        yield tool, *counts, sum(run["verdict"] == "wrong" for run in runs), *medians


def _proved(runs: Sequence[Figures]) -> dict[int, float]:
    """A proof counts only if the kernel's check fits in the time too."""
    right = ((k, run["seconds"]) for k, run in enumerate(runs) if run["verdict"] == "right")
    return {k: seconds for k, seconds in right if seconds <= SECONDS}


def scripts(bench: Bench) -> Table:
    """The scripts in smtlib/, by the family that their names show."""
    yield "Family", "Scripts", "Decided", "Against their status"
    families: dict[str, list[Path]] = {"meti-tarski": [], "hong": [], "others": []}
    for path in sorted((bench.problems / "smtlib").glob("*.smt2")):
        name = (
            "meti-tarski" if "chunk" in path.name else "hong" if "hong" in path.name else "others"
        )
        families[name].append(path)
    for name, paths in families.items():
        answers = [ANSWERS.get(sos.refute_smtlib(p, time_limit=SECONDS).status) for p in paths]
        stated = [re.findall(r":status (sat|unsat)", p.read_text()) for p in paths]
        wrong = sum(bool(a and s and s != [a]) for a, s in zip(answers, stated, strict=True))
        yield name, len(paths), sum(map(bool, answers)), wrong


def gaps(bench: Bench) -> Table:
    """The minima in applied.json. A bound is tight if it is within the case's tolerance."""
    yield (
        "Minima",
        "Some bound",
        "Tight lower bound",
        "Tight upper bound too",
        "At an irrational point",
    )
    cases = json.loads((bench.problems / "applied.json").read_text())
    minima = [case for case in cases if case["kind"] == "minimize"]
    bounded = lower = upper = irrational = 0
    for case in minima:
        found = sos.minimize(case["objective"], case["given"], time_limit=APPLIED_SECONDS)
        bounded += found.lower_bound is not None
        if found.lower_bound is not None and found.lower_bound >= case["value"] - case["tolerance"]:
            lower += 1
            if found.witness and found.upper_bound <= case["value"] + case["tolerance"]:
                upper += 1
                irrational += bool(found.witness.content.box)
    yield len(minima), bounded, lower, upper, irrational


TABLES = {"contest": contest, "scripts": scripts, "gaps": gaps}
