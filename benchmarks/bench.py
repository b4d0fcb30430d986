"""What the tables share: fresh processes, the peers' environment, and Markdown."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

from meter import ONE_THREAD
from problems import Problem

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
ENVIRONMENT = {
    **os.environ,
    **ONE_THREAD,
    "PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}",
    "PYTHONDONTWRITEBYTECODE": "",  # an installed package is not compiled anew at each start
}
SOSPROOF = [sys.executable, "-m", "sosproof"]

Figures = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """The settings of one run."""

    seeds: Sequence[int]
    folder: Path  # for scratch files
    family: str | None = None
    sizes: Sequence[int] = ()
    peers: bool = True
    plot: Path | None = None

    def chosen(self, rows: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """Of rows that start with a family and a size, those that were asked for."""
        rows = [row for row in rows if self.family in (None, row[0])]
        if not self.sizes:
            return rows
        return [
            row
            for n in self.sizes
            for row in [row for row in rows if row[1] == n] or [(r[0], n, *r[2:]) for r in rows[:1]]
        ]

    def file(self, problem: Problem) -> Path:
        path = self.folder / "problem.json"
        path.write_text(json.dumps(problem))
        return path

    def solve(self, problem: Problem, interface: str = "text", *output: Path) -> Figures:
        return ours("solve", self.file(problem), interface, *output)

    def peer(self, name: str, problem: Problem) -> Figures:
        if not self.peers:
            return {"ok": False, "status": "not run"}
        if name == "ncpol2sdpa" and not shutil.which("sdpa"):
            sys.exit("ncpol2sdpa needs the program sdpa: sudo apt-get install sdpa")
        return figures(peers_python(), HERE / "peers.py", name, self.file(problem))


def ours(*arguments: object) -> Figures:
    return figures(sys.executable, HERE / "ours.py", *arguments)


def figures(*arguments: object) -> Figures:
    """Run a fresh process, whose last line is JSON."""
    run = subprocess.run(list(map(str, arguments)), env=ENVIRONMENT, capture_output=True, text=True)
    if run.returncode:
        last = run.stderr.strip().rpartition("\n")[2]
        return {"ok": False, "status": f"crashed: {last or run.returncode}"}
    return json.loads(run.stdout.splitlines()[-1])


@cache
def peers_python() -> Path:
    """Some peers are under the GPL, and none is a dependency, so they live apart."""
    home = Path(os.environ.get("SOS_PEERS") or Path(tempfile.gettempdir(), "sos-peers"))
    python = home / "bin" / "python"
    if not python.exists():
        print(f"Installing the peers in {home}", file=sys.stderr)
        venv.create(home, with_pip=True)
    install = [python, "-m", "pip", "install", "-qqq", "-r", HERE / "peers.txt"]
    subprocess.run(install, check=True, stdout=sys.stderr)
    return python


def middle(runs: Iterable[Figures], key: str) -> float | None:
    """The median, or None if some run lacks the figure."""
    values = [run.get(key) for run in runs]
    return None if None in values else median(values)


def quotient(top: float | None, bottom: float | None) -> float | None:
    return None if top is None or not bottom else top / bottom


def failure(runs: Iterable[Figures]) -> str:
    return next((run["status"][:70] or "failed" for run in runs if not run["ok"]), "")


def verdict(*misses: object) -> str:
    """Each argument is false, or says what was missed."""
    said = [str(miss) for miss in misses if miss]
    return f"**no**: {'; '.join(said)}" if said else "yes"


def header(*names: str) -> None:
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(_cell, cells)) + " |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        if value and abs(value) < 1e-3:
            return f"{value:.0e}".replace("e-0", "e-")
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "–" if value is None else str(value).replace("|", "\\|")
