"""What the tables share: the settings of a run, fresh processes, and the peers' environment."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

from meter import ONE_THREAD, Stopwatch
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

    seed: int
    runs: int | None  # for each row, in place of the table's own number
    folder: Path  # for scratch files
    family: str | None = None
    sizes: Sequence[int] = ()
    peers: bool = True
    plot: Path | None = None
    problems: Path | None = None  # a folder of published ones

    def seeds(self, count: int = 3) -> range:
        return range(self.seed, self.seed + (self.runs or count))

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


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """The result of a call in this process, and its CPU seconds with the worker's."""
    watch = Stopwatch()
    return function(*arguments, **options), watch.read()["cpu_seconds"]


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


def quotient(top: object, bottom: object) -> float | None:
    return top / bottom if isinstance(top, float) and isinstance(bottom, float) else None


def seconds(runs: Sequence[Figures], key: str = "seconds") -> float | str | None:
    """The median time, or else why a run failed: a failure's time must not pass for a result."""
    failed = [run["status"][:70] for run in runs if not run["ok"]]
    return f"failed: {failed[0]}" if failed else middle(runs, key)
