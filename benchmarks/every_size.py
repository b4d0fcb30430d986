"""The tables on proofs for every size."""

import time

from bench import Bench
from indexed_statements import CLASSICAL, HELD_OUT
from markdown_tables import Table

import sosproof as sos

SECONDS = 5
DERIVATIONS = (
    "snapping",
    "anticoncentration-from-the-indicator",
    "robust-mean-identifiability",
    "mixture-identifiability",
)


def _timed(call, *arguments, **options):
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def found(_: Bench) -> Table:
    yield "Statement", "Answer", "s", "File kB", "Its false twin", "s"
    sos.prove("x^2 + y^2 >= 2*x*y")  # starts the worker
    for name, (claim, given, twin) in (CLASSICAL | HELD_OUT).items():
        result, seconds = _timed(sos.prove, claim, given or (), time_limit=SECONDS)
        other, more = _timed(sos.prove, twin, given or (), time_limit=SECONDS)
        size = len(result.certificate.to_json()) / 1000 if result else None
        yield name, result.status, seconds, size, other.status, more


def derivations(_: Bench) -> Table:
    yield "Certificate", "File kB", "Verify s", "Unroll s, N = 100 and d = 2"
    for name in DERIVATIONS:
        theorem, seconds = _timed(sos.verify, name)
        data = [[k % 7, k % 11] for k in range(100)]
        size = len(theorem.certificate.to_json()) / 1000
        yield name, size, seconds, _timed(theorem.at, X=data)[1]


TABLES = {"every-size": found, "derivations": derivations}
