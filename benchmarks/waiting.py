"""The tables of how long a user waits: for start-up, for a stop, and for a refusal."""

import signal
import subprocess
import sys
import time
from statistics import median

from bench import ENVIRONMENT, ROOT, SOSPROOF, Bench, header, middle, ours, row, verdict
from problems import quartic

SMALL_FILE = ROOT / "sosproof" / "certificates" / "square-on-an-interval.json"
REPEATS = 5
PATIENCE = 2  # seconds, for a stop or a refusal


def startup(bench: Bench) -> None:
    """Start-up and declaring"""
    header("What", "s", "Target s", "Met")
    for name, arguments, target in [
        ("Python alone", [sys.executable, "-c", "pass"], None),
        ("`import sosproof`", [sys.executable, "-c", "import sosproof"], 0.3),
        ("`sosproof verify`, a small file", [*SOSPROOF, "verify", SMALL_FILE], 0.3),
        ("`sosproof prove`, a small claim", [*SOSPROOF, "prove", "x^4 + y^4 + 1 >= x*y"], None),
    ]:
        times, runs = zip(*(_timed(arguments) for _ in range(REPEATS)), strict=True)
        met = verdict(runs[0].returncode and "failed", target and median(times) > target and "time")
        row(name, median(times), target, met)
    seconds = middle((ours("declare", 1_000, 10) for _ in bench.seeds), "seconds")
    row(
        "Declaring the regression system, 1,000×10",
        seconds,
        1,
        verdict((seconds or 2) > 1 and "time"),
    )


def stopping(bench: Bench) -> None:
    """Stopping a heavy search"""
    header("`sosproof minimize`, quartic 26", "Late by s", "Met")
    file = bench.folder / "heavy.txt"
    file.write_text(quartic(26, bench.seeds[0])["objective"])
    arguments = [*SOSPROOF, "minimize", file, "--degree", "4"]
    for limit in (1, 4):
        seconds, run = _timed([*arguments, "--time-limit", str(limit)])
        met = verdict("out of time" not in run.stdout and "no time-out", _late(seconds - limit))
        row(f"time limit of {limit} s, start-up included", seconds - limit, met)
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
        seconds = time.perf_counter() - start
        row(
            f"Ctrl-C after {limit} s",
            seconds,
            verdict(code != 130 and f"exit {code}", _late(seconds)),
        )


def refusals(bench: Bench) -> None:
    """Refusing bad input"""
    header("Input", "s, start-up included", "Met")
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
    ]:
        file.write_text(text)
        seconds, run = _timed([*SOSPROOF, command, file])
        clear = run.returncode == 2 and run.stderr.startswith("error: ")
        row(name, seconds, verdict(not clear and "no clear error", _late(seconds)))


def _late(seconds: float) -> str:
    return "time" * (seconds > PATIENCE)


def _timed(arguments: list[object]) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    run = subprocess.run(arguments, env=ENVIRONMENT, capture_output=True, text=True)
    return time.perf_counter() - start, run
