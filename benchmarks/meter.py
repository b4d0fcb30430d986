"""Time and memory of this process together with its children. Linux only."""

import gc
import re
import resource
import time
from pathlib import Path

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "RAYON")}


class Stopwatch:
    """Runs from when it is made."""

    def __init__(self) -> None:
        gc.freeze()  # what imports left behind is start-up, and no part of the problem
        self.cpu, self.wall = _cpu_seconds(), time.perf_counter()

    def read(self) -> dict[str, float]:
        return {
            "seconds": time.perf_counter() - self.wall,
            "cpu_seconds": _cpu_seconds() - self.cpu,
        }


def peak_megabytes() -> float:
    """This process's peak plus that of its largest child, though they may not have coincided."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return (_peak_kilobytes("self") + max([ended, *map(_peak_kilobytes, _children())])) / 1000


def _children() -> list[int]:
    lists = Path("/proc/self/task").glob("*/children")
    return [int(pid) for file in lists for pid in file.read_text().split()]


def _cpu_seconds() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    # The number that clock_getcpuclockid(3) gives; /proc counts only hundredths of a second.
    running = sum(time.clock_gettime(~pid << 3 | 2) for pid in _children())
    return time.process_time() + ended.ru_utime + ended.ru_stime + running


def _peak_kilobytes(pid: int | str) -> int:
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) if peak else 0
