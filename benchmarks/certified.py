"""Saves a certificate about data, and has the command verify it in a second process."""

import subprocess

import numpy as np
from bench import ENVIRONMENT, SOSPROOF, Bench
from meter import Stopwatch


def verified(bench: Bench, certificate, table) -> tuple[float, float]:
    """The file's megabytes, and the command's CPU seconds. It raises unless the file is valid."""
    path, data = bench.folder / "certificate.json", bench.folder / "data.csv"
    certificate.save(path)
    np.savetxt(data, table, delimiter=",")
    watch = Stopwatch()
    command = [*SOSPROOF, "verify", path, "--data", data]
    subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    return path.stat().st_size / 10**6, watch.read()["cpu_seconds"]
