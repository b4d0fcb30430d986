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

import markdown_tables
from meter import peak_megabytes

sys.path.append(str(Path(__file__).parent.parent / "tests"))

import costly
import fuzzing

MAX_SECONDS, MAX_MEGABYTES = 2, 1_000
SEED = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6)
COUNT = int(sys.argv[2]) if sys.argv[2:] else 2_000
COSTLY = {
    "certificate": (costly.certificate(name).to_json() for name in costly.CERTIFICATES),
    "formula": (costly.FORMULAS | costly.INDEXED_FORMULAS).values(),
    "smtlib": costly.SCRIPTS.values(),
}


def measure(title, reader, inputs, folder, faults):
    """A row of the table. Each faulty input is added to `faults`, with what it did."""
    times, accepted = [], 0
    for data in inputs:
        start, before = time.process_time(), peak_megabytes()
        try:
            accepted += fuzzing.accepts(reader, data, folder)
        except Exception as error:
            faults.append((data, repr(error)[:200]))
        times.append(time.process_time() - start)
        if times[-1] > MAX_SECONDS or peak_megabytes() > max(before, MAX_MEGABYTES):
            faults.append((data, f"{times[-1]:.1f} s, {peak_megabytes():,.0f} MB"))
    return f"{reader}, {title}", f"{len(times):,}", f"{accepted:,}", max(times), peak_megabytes()


def table(folder, faults):
    yield "Input", "Count", "Accepted", "Slowest, CPU s", "Peak so far, MB"
    for reader in sys.argv[3:] or fuzzing.READERS:
        yield measure("damaged", reader, fuzzing.inputs(reader, SEED, COUNT), folder, faults)
        if reader in COSTLY:
            yield measure("costly", reader, map(str.encode, COSTLY[reader]), folder, faults)


print(f"Seed: {SEED}\n")
faults = []
with TemporaryDirectory() as scratch:
    markdown_tables.show(table(Path(scratch), faults))
kept = Path(mkdtemp()) if faults else None
for number, (data, fault) in enumerate(faults):
    (kept / str(number)).write_bytes(data)
    print(f"{kept / str(number)}: {fault}")
sys.exit(bool(faults))
