"""Time and memory of our readers on damaged and on costly input, as a Markdown table.

python benchmarks/readers.py [SEED [COUNT [READER ...]]]

The status is 1 if an input crashes its reader, or takes over 2 CPU seconds or 1 GB. Such inputs
are kept in a temporary folder.
"""

import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from meter import peak_megabytes

sys.path.append(str(Path(__file__).parent.parent / "tests"))

import costly
import fuzzing

MAX_SECONDS, MAX_MEGABYTES = 2, 1_000
SEED = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6)
COUNT = int(sys.argv[2]) if sys.argv[2:] else 2_000
COSTLY = {
    "certificate": (costly.certificate(name).to_json() for name in costly.CERTIFICATES),
    "formula": costly.FORMULAS.values(),
    "smtlib": costly.SCRIPTS.values(),
}


def measure(title, reader, inputs, folder):
    """Print a row, and yield each faulty input with what it did."""
    times, accepted = [], 0
    for data in inputs:
        start, before = time.process_time(), peak_megabytes()
        try:
            accepted += fuzzing.accepts(reader, data, folder)
        except Exception as error:
            yield data, repr(error)[:200]
        times.append(time.process_time() - start)
        if times[-1] > MAX_SECONDS or peak_megabytes() > max(before, MAX_MEGABYTES):
            yield data, f"{times[-1]:.1f} s, {peak_megabytes():,.0f} MB"
    cells = f"{len(times):,} | {accepted:,} | {max(times):.2f} | {peak_megabytes():,.0f}"
    print(f"| {reader}, {title} | {cells} |", flush=True)


print(f"Seed: {SEED}\n\n| Input | Count | Accepted | Slowest, CPU s | Peak so far, MB |")
print("|---|---|---|---|---|")
faults = []
with TemporaryDirectory() as scratch:
    for reader in sys.argv[3:] or fuzzing.READERS:
        faults += measure("damaged", reader, fuzzing.inputs(reader, SEED, COUNT), Path(scratch))
        if reader in COSTLY:
            faults += measure("costly", reader, map(str.encode, COSTLY[reader]), Path(scratch))
kept = Path(mkdtemp()) if faults else None
for number, (data, fault) in enumerate(faults):
    (kept / str(number)).write_bytes(data)
    print(f"{kept / str(number)}: {fault}")
sys.exit(bool(faults))
