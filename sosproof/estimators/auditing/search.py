"""All the work of an audit but the kernel's check. It runs in the worker."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import floor

import numpy as np
from flint import fmpq

from sosproof._arrays import Integers
from sosproof.core.algebra.data import Rationals, exact_table, fingerprint
from sosproof.core.algebra.numbers import approximate
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Certificate, Step
from sosproof.core.statements.audit import KIND
from sosproof.estimators.auditing import dropping
from sosproof.estimators.auditing.planning import Planner
from sosproof.estimators.auditing.proof import AuditProof
from sosproof.estimators.auditing.regression import Regression

log = logging.getLogger(__name__)

NO_ROWS: Integers = np.zeros(0, dtype=int)


@dataclass(frozen=True)
class Request:
    table: Rationals  # as it was given, with the target among its columns
    names: Sequence[str]  # of the other columns
    target: int
    intercept: bool
    drop: int
    columns: Sequence[int]
    signs: bool


@dataclass
class Coefficient:
    """Exact fits, and what the proof is meant to show."""

    value: fmpq
    attained: list[tuple[fmpq, Integers]] = field(default_factory=list)  # low, and then high
    interval: tuple[fmpq, fmpq] | None = None
    safe: int = 0  # so many rows cannot change its sign
    flipping: Integers | None = None


@dataclass(frozen=True)
class Findings:
    coefficients: dict[int, Coefficient]
    certificate: Certificate | None
    obstacle: str  # why an interval is missing


def search(request: Request) -> Findings:
    return _Search(request).run()


class _Search:
    def __init__(self, request: Request) -> None:
        log.info("fitting in exact arithmetic")
        self.request, self.table = request, exact_table("the data", request.table)
        X, names = np.delete(self.table, request.target, axis=1), list(request.names)
        if request.intercept:
            X, names = np.column_stack([X, np.full(len(X), fmpq(1))]), [*names, "the intercept"]
        self.regression = Regression(X, self.table[:, request.target], names)
        self.planner, self.proof = (
            Planner(self.regression, request.drop),
            AuditProof(self.regression),
        )
        self.steps: dict[str, Step] = {}
        self.is_inexact = False

    def run(self) -> Findings:
        request, found = self.request, dict[int, Coefficient]()
        for count, j in enumerate(request.columns, 1):
            log.info(f"coefficient {count} of {len(request.columns)}")
            found[j] = Coefficient(self.regression.fit[j, 0])
            self.bound(j, found[j])
            if request.signs and found[j].value:
                self.keep_sign(j, found[j])
        is_whole = all(each.interval for each in found.values())
        return Findings(found, self.certificate(found), "" if is_whole else self.obstacle())

    def bound(self, j: int, found: Coefficient) -> None:
        bounds = []
        for side in (-1, 1):
            subset = self.planner.furthest(j, side, self.request.drop)
            fit = self.regression.fit_without(subset.dropped)
            found.attained.append((fit[j], subset.dropped) if fit else (found.value, NO_ROWS))
            bounds.append(self.planner.best(j, side, subset))
        if not (bounds[0] and bounds[1]):
            return
        if (low := self.proof.bound(bounds[0])) and (high := self.proof.bound(bounds[1])):
            self.steps |= {f"low {j}": low[1], f"high {j}": high[1]}
            found.interval = -low[0], high[0]
            found.safe = self.request.drop if min(low[0], high[0]) < 0 else 0
        else:
            self.is_inexact = True

    def keep_sign(self, j: int, found: Coefficient) -> None:
        """Rows whose loss changes the sign, and a proof that somewhat fewer cannot."""
        regression, side = self.regression, -1 if found.value > 0 else 1
        direction, scale = regression.direction(j)
        level = approximate(-side * regression.at_origin[j] / scale)
        rows = dropping.fewest(regression.Z, regression.y, side * direction, level)
        if rows is not None and (fit := regression.fit_without(rows)) and side * fit[j] >= 0:
            found.flipping = rows
        high = len(regression.y) if found.flipping is None else len(found.flipping)
        bound = self.planner.keeping_sign(j, side, level * (1 - 1e-3), found.safe, high)
        if bound and (step := self.proof.sign(bound)):
            found.safe, self.steps[f"sign {j}"] = bound.drop, step

    def certificate(self, found: dict[int, Coefficient]) -> Certificate | None:
        if not self.steps:
            return None
        request = self.request
        intervals = ((j, *each.interval) for j, each in found.items() if each.interval)
        signs = (
            (j, 1 if each.value > 0 else -1, each.safe)
            for j, each in found.items()
            if f"sign {j}" in self.steps
        )
        subject = {
            "kind": KIND,
            "data": fingerprint(self.table),
            "target": str(request.target),
            "intercept": "yes" if request.intercept else "no",
            "drop": str(request.drop),
            "intervals": ";".join(",".join(map(str, row)) for row in intervals),
            "signs": ";".join(",".join(map(str, row)) for row in signs),
        }
        return self.proof.certificate(self.steps, subject)

    def obstacle(self) -> str:
        Z, drop = self.regression.Z, self.request.drop
        if len(Z) - drop < Z.shape[1]:
            left = f"{len(Z) - drop:,} rows for {Z.shape[1]} coefficients"
            return f"dropping {drop:,} leaves {left}, so the fit is singular"
        if self.is_inexact:
            return "a bound that was found in floating point did not hold in exact arithmetic"
        rows = dropping.most_leverage(Z, drop)
        listed = f"{len(rows):,} of the rows ({brief(', '.join(map(str, rows)), 60)}; from 0)"
        if self.regression.fit_without(rows) is None:
            return (
                f"the fit is singular without {listed}, as when they are all of a category. Drop "
                "fewer, or merge the category"
            )
        share = floor(100 * min(np.linalg.eigvalsh(Z[rows].T @ Z[rows])[-1], 0.999))
        return (
            f"the proof cannot rule out a nearly singular fit. In one direction, {share}% of the "
            f"data's spread comes from {listed}. Drop fewer, or look at those rows"
        )
