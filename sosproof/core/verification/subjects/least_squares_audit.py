"""That no way of dropping a few rows moves the least-squares coefficients far."""

from collections.abc import Mapping

import numpy as np
from flint import fmpq

from sosproof.core.algebra import Relation, fraction
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements_about
from sosproof.core.statements.audit import l, system, unit
from sosproof.core.verification.constants import compared, table_of
from sosproof.core.verification.fields import (
    Subject,
    count,
    flag,
    labelled,
    numbers,
    require_fields,
)

CLAIM = (
    "if at most `drop` rows are dropped, each coefficient l[j] of a least-squares fit of the rest "
    "lies in its interval. j counts the columns but the target from 0"
)


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "data target intercept drop intervals signs")
    X, y = table_of(theorems, "X", "N", "d"), table_of(theorems, "y", "N")
    features = X.shape[1] - (intercept := flag(subject, "intercept"))
    require(not intercept or all(x == 1 for x in X[:, -1]), "its last column is no intercept")
    drop, target = count(subject, "drop", 0, len(y)), count(subject, "target", 0, features)
    wanted: dict[str, tuple[list[Relation], Relation]] = {}
    found: dict[str, object] = {}
    intervals, signs = (_by_column(subject[name], features) for name in ("intervals", "signs"))
    for j, (low, high) in intervals.items():
        wanted[f"low {j}"] = system(drop), unit(j) @ l >= low
        wanted[f"high {j}"] = system(drop), unit(j) @ l <= high
        found[f"l[{j}]"] = fraction(low), fraction(high)
    for j, (sign, rows) in signs.items():
        require(abs(sign) == 1 and rows.q == 1 and rows >= 0, "it has an odd sign or count")
        wanted[f"sign {j}"] = system(int(rows)), sign * (unit(j) @ l) > 0
        word = "positive" if sign > 0 else "negative"
        found[f"sign of l[{j}]"] = f"{word} if at most {rows} of the rows are dropped"
    units = {unit(j).name: j for j in intervals | signs}
    for name, j in units.items():
        is_unit = table_of(theorems, name, "d").tolist() == [int(k == j) for k in range(X.shape[1])]
        require(is_unit, f"its {name} is not that unit vector")
    require_statements_about(theorems, wanted, {"X", "y", *units})
    return {
        "claim": CLAIM,
        "drop": drop,
        "samples": len(y),
        "target": f"column {target + 1} of {features + 1}",
        "intercept": subject["intercept"],
        **found,
        **compared(subject, np.insert(X[:, :features], target, y, axis=1), labelled(data, target)),
    }


def _by_column(text: str, features: int) -> dict[int, list[fmpq]]:
    """From rows of three numbers, of which the first is a column."""
    rows = [numbers(row) for row in text.split(";")] if text else []
    is_valid = all(len(row) == 3 and row[0].q == 1 and 0 <= row[0] < features for row in rows)
    require(is_valid, "its subject has a row that is not a column and two numbers")
    require(len({row[0] for row in rows}) == len(rows), "its subject lists a column twice")
    return {int(j): rest for j, *rest in rows}
