"""`audit`, and its result."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, nan, nextafter
from numbers import Integral, Real
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof import worker
from sosproof._arrays import Floats, Integers
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra.data import Rationals, given_table
from sosproof.core.algebra.numbers import approximate, binary, decimal, rational
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Certificate
from sosproof.core.verification.checking import examine
from sosproof.errors import InputError, TooLarge
from sosproof.estimators import inputs
from sosproof.estimators.auditing.search import NO_ROWS, Findings, Request, search

MAX_CELLS, MAX_COLUMNS = 2_000_000, 100
MAX_WEIGHTS = 1_000_000  # rows times audited columns; each takes up to 80 bytes of the file
PERCENTAGE = re.compile(r"\s*([0-9]{1,9}\.?[0-9]{0,9}|\.[0-9]{1,9})\s*(%?)\s*")


@dataclass(frozen=True, eq=False, repr=False)
class Audit(NotebookDisplay):
    """Each array has a row for each column of X. The rows of the data count from 0.

    It is true if every interval that was asked for is proved.
    """

    names: tuple[str, ...]
    drop: int
    coefficients: Floats  # of the fit to all rows
    intervals: Floats  # proved; infinite where nothing is
    attained: Floats  # the least and the greatest value that were found
    rows: list[tuple[Integers, Integers]]  # to drop, for those two values
    safe: Integers  # it is proved that dropping so many rows, or fewer, keeps the sign
    flipping: list[Integers | None]  # few rows whose loss takes it to zero or beyond
    certificate: Certificate | None
    reason: str

    def __bool__(self) -> bool:
        return bool(np.isfinite(self.intervals[self.audited]).all())

    @property
    def audited(self) -> Integers:
        return np.flatnonzero(~np.isnan(self.coefficients))

    def to_frame(self) -> Any:
        """The table as a pandas DataFrame."""
        import pandas

        flips = [nan if rows is None else len(rows) for rows in self.flipping]
        columns = {
            "coefficient": self.coefficients,
            "proved low": self.intervals[:, 0],
            "attained low": self.attained[:, 0],
            "attained high": self.attained[:, 1],
            "proved high": self.intervals[:, 1],
            "sign survives": self.safe,
            "sign flips": pandas.array(flips, dtype="Int64"),
        }
        return pandas.DataFrame(columns, index=self.names).iloc[self.audited]

    def __repr__(self) -> str:
        return f"<Audit: {self.reason}>"

    def __str__(self) -> str:
        from sosproof.display import audits

        return audits.text(self)


def audit(
    X: ArrayLike,
    y: ArrayLike,
    drop: int | float | str,
    *,
    intercept: bool = True,
    only: Iterable[int | str] | int | str | None = None,
    signs: bool = True,
    time_limit: float | None = None,
    progress: worker.Listener | None = None,
) -> Audit:
    """Prove an interval for each least-squares coefficient, over every way of dropping some rows.

    The system is that of booleanity, cardinality and ℓ2-minimisation (Raghavendra and Yau).

    Parameters
    ----------
    X : array-like or DataFrame of shape (n, d)
    y : array-like of shape (n,)
    drop : int, float or str
        The most rows to drop. Or their share, as 0.01 or "1%", which is rounded down.
    intercept : bool
        Whether to fit a constant term. It is not audited.
    only : columns by name or position, optional
        Audit just these. The others stay in the fit.
    signs : bool
        Also find how many rows can be dropped before each sign may change.
    time_limit : float, optional
        In seconds. It covers all but the kernel's check.
    progress : callable, optional
        Called with the name of each stage.

    Returns
    -------
    Audit
    """
    n, d = inputs.table("X", X).shape
    if (shape := inputs.table("y", y).shape) != (n, 1):
        raise InputError(f"y must be one column of {n:,} rows, but its shape is {shape}")
    if hasattr(X, "iloc") and hasattr(y, "iloc") and not X.index.equals(y.index):  # type: ignore[union-attr]
        raise InputError("X and y have different indexes, so their rows may not match. Align them")
    names = getattr(X, "columns", None)
    if names is None:
        names = [getattr(X, "name", None) or f"x{j}" for j in range(d)]
    _require_room(n, d)
    table = np.hstack(
        [given_table(name, part).astype(object) for name, part in (("X", X), ("y", y))]
    )
    options = {"intercept": intercept, "only": only, "signs": signs}
    return audit_table(
        table, list(names), d, drop, worker.Deadline(time_limit), progress, **options
    )


def audit_table(
    table: Rationals,
    labels: Sequence[object],
    target: int,
    drop: object,
    deadline: worker.Deadline,
    progress: worker.Listener | None,
    **options: Any,
) -> Audit:
    """As `audit`, where y is one of the columns. The `labels` are those of the others."""
    (n, width), names = table.shape, tuple(map(str, labels))
    _require_room(n, width - 1)
    columns, intercept = _chosen(options["only"], labels), bool(options["intercept"])
    if n < len(names) + intercept:
        raise InputError(f"{n:,} rows are too few to fit {len(names) + intercept} coefficients")
    if n * len(columns) > MAX_WEIGHTS:
        raise TooLarge(
            f"rows times audited columns are past the limit of {MAX_WEIGHTS:,}; audit only some"
        )
    request = Request(
        table, names, target, intercept, _rows(drop, n), columns, bool(options["signs"])
    )
    found = worker.call(search, (request,), deadline, progress)
    if progress:
        progress("checking")
    subject = examine(found.certificate).subject if found.certificate else {}
    return _result(request, found, subject)


def _result(request: Request, found: Findings, checked: Mapping[str, Any]) -> Audit:
    d, drop = len(request.names), request.drop
    values, attained, intervals = (
        np.full(d, nan),
        np.full((d, 2), nan),
        np.tile([-inf, inf], (d, 1)),
    )
    rows, safe = [(NO_ROWS, NO_ROWS)] * d, np.zeros(d, dtype=int)
    flipping: list[Integers | None] = [None] * d
    for j, each in found.coefficients.items():
        (low, below), (high, above) = each.attained
        values[j], attained[j] = approximate(each.value), (approximate(low), approximate(high))
        if not np.isfinite(attained[j]).all():
            raise InputError(
                "a coefficient is beyond the range of floating point; rescale the data"
            )
        rows[j], safe[j] = (np.sort(below), np.sort(above)), each.safe
        flipping[j] = None if each.flipping is None else np.sort(each.flipping)
        if ends := checked.get(f"l[{j}]"):
            intervals[j] = list(_outwards(*map(rational, ends)))
    proved, asked = int(np.isfinite(intervals[:, 0]).sum()), len(request.columns)
    scope = f"for every way of dropping up to {drop:,} of {len(request.table):,} rows"
    reason = f"proved {scope}"
    if proved < asked:
        count = f"only {proved} of {asked} intervals" if proved else "no interval"
        reason = f"{count} could be proved {scope}: {found.obstacle}"
    names, certificate = tuple(request.names), found.certificate
    return Audit(
        names, drop, values, intervals, attained, rows, safe, flipping, certificate, reason
    )


def _outwards(low: fmpq, high: fmpq) -> Iterator[float]:
    for end, side in ((low, -1), (high, 1)):
        near = approximate(end)
        is_outside = abs(near) < inf and side * (binary(near) - end) >= 0
        yield near if is_outside else nextafter(near, side * inf)


def _require_room(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise TooLarge(f"an audit has a limit of {MAX_CELLS:,} cells and {MAX_COLUMNS} columns")


def _rows(drop: object, n: int) -> int:
    """A whole number counts rows, and any other is a share of them."""
    amount, is_share = None, False
    if isinstance(drop, str) and (match := PERCENTAGE.fullmatch(drop)):
        amount, is_share = decimal(match[1]) / (100 if match[2] else 1), bool(match[2])
    elif isinstance(drop, Real) and not isinstance(drop, bool) and 0 <= drop < inf:  # type: ignore[operator]
        amount = rational(drop)
    if amount is None or (amount.q > 1 and amount > 1):
        raise InputError(
            f"drop must be a number of rows, or a share such as '1%', not {brief(repr(drop))}"
        )
    rows = int((amount * n if is_share or amount < 1 else amount).floor())
    if amount and not rows:
        raise InputError(f"drop = {drop} is less than one of the {n:,} rows")
    if rows > n:
        raise InputError(f"drop = {drop} is more than the {n:,} rows")
    return rows


def _chosen(only: Any, labels: Sequence[object]) -> list[int]:
    if only is None:
        return list(range(len(labels)))
    chosen = set()
    for column in [only] if isinstance(only, str | Integral) else only:
        if column in labels:
            chosen.add(list(labels).index(column))
        elif isinstance(column, Integral) and 0 <= int(column) < len(labels):
            chosen.add(int(column))
        else:
            known = brief(", ".join(map(str, labels)), 200)
            raise InputError(f"there is no column {brief(repr(column))} to audit, only: {known}")
    if not chosen:
        raise InputError("there is no column to audit")
    return sorted(chosen)
