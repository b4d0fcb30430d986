"""The tables of how long a user waits: for start-up, for a stop, and for a refusal."""

import signal
import subprocess
import sys
import time
from statistics import median

import costly
from bench import ENVIRONMENT, ROOT, SOSPROOF, Bench, ours, seconds
from markdown_tables import Table
from problems import quartic

SMALL_FILE = ROOT / "sosproof" / "certificates" / "square-on-an-interval.json"
REPEATS = 5


def startup(bench: Bench) -> Table:
    yield "What", "s"
    for name, arguments in [
        ("Python alone", [sys.executable, "-c", "pass"]),
        ("`import sosproof`", [sys.executable, "-c", "import sosproof"]),
        ("`sosproof verify`, a small file", [*SOSPROOF, "verify", SMALL_FILE]),
        ("`sosproof prove`, a small claim", [*SOSPROOF, "prove", "x^4 + y^4 + 1 >= x*y"]),
    ]:
        times, runs = zip(*(_timed(arguments) for _ in range(REPEATS)), strict=True)
        yield name, "failed" if runs[0].returncode else median(times)
    declared = [ours("declare", 1_000, 10) for _ in bench.seeds()]
    yield "Declaring the regression system, 1,000×10", seconds(declared)


def stopping(bench: Bench) -> Table:
    yield "`sosproof minimize`, quartic 26", "Late by s"
    file = bench.folder / "heavy.txt"
    file.write_text(quartic(26, bench.seed)["objective"])
    arguments = [*SOSPROOF, "minimize", file, "--degree", "4"]
    for limit in (1, 4):
        spent, run = _timed([*arguments, "--time-limit", str(limit)])
        late = spent - limit if "out of time" in run.stdout else "it ended before the limit"
        yield f"time limit of {limit} s, start-up included", late
        with subprocess.Popen(
            arguments,
            env=ENVIRONMENT,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            time.sleep(limit)
            start = time.perf_counter()
            process.send_signal(signal.SIGINT)
            code = process.wait()
        late = time.perf_counter() - start if code == 130 else f"it ended with status {code}"
        yield f"Ctrl-C after {limit} s", late


def refusals(bench: Bench) -> Table:
    yield "Input", "s, start-up included"
    proof, file = SMALL_FILE.read_text(), bench.folder / "input.txt"
    long_sum = " + ".join(f"{i}*x{i % 997}*y{i % 991}" for i in range(200_000))
    for name, command, text in [
        ("`x^10^10`", "prove", "x^10^10 >= 0"),
        ("`x^(10^10)`", "prove", "x^(10^10) >= 0"),
        ("`(x + y + z)^4000`", "prove", "(x + y + z)^4000 >= 0"),
        ("`NaN`", "prove", "x >= NaN"),
        ("100,000 nested brackets", "prove", "(" * 10**5 + "x" + ")" * 10**5 + " >= 0"),
        ("a slip after 200,000 terms", "prove", f"{long_sum} >= )"),
        ("a problem file of 20 MB", "prove", "x + " * 5 * 10**6 + "x >= 0"),
        ("a truncated certificate", "verify", proof[: len(proof) // 2]),
        ("a certificate nested 100,000 deep", "verify", "[" * 10**5),
        ("a certificate of 200 MB", "verify", proof + " " * 2 * 10**8),
        *(
            (f"indexed sums: {x}", "verify", costly.certificate(x).to_json())
            for x in costly.INDEXED
        ),
    ]:
        file.write_text(text)
        spent, run = _timed([*SOSPROOF, command, file])
        clear = run.returncode == 2 and run.stderr.startswith("error: ")
        yield name, spent if clear else "no clear error"


TABLES = {table.__name__: table for table in (startup, stopping, refusals)}


def _timed(arguments: list[object]) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    run = subprocess.run(arguments, env=ENVIRONMENT, capture_output=True, text=True)
    return time.perf_counter() - start, run
