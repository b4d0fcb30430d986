"""The exact numbers that a subject holds as text."""

from collections.abc import Mapping
from typing import Any

from flint import fmpq

from sosproof.core.algebra.printing import brief
from sosproof.core.kernel.reading import MAX_DIGITS, RATIONAL
from sosproof.core.kernel.squares import require

Subject = Mapping[str, str]


class Unchecked(str):
    """Stands in a checked subject for a part that could not be checked, and says why."""


NO_DATA = {"data": Unchecked("not checked; pass the data set to check what is claimed of it")}


def require_fields(subject: Subject, names: str) -> None:
    """Require exactly these fields and `kind`. An extra field would look as if it was checked."""
    odd = subject.keys() ^ {"kind", *names.split()}
    require(not odd, f"its subject lacks, or should not have, {brief(ascii(min(odd, default='')))}")


def numbers(text: str) -> list[fmpq]:
    """Fractions between commas."""
    parts = text.split(",") if text else []
    for part in parts:
        exact = len(part) <= MAX_DIGITS and RATIONAL.fullmatch(part)
        require(bool(exact), f"its subject has {brief(ascii(part))} for an exact number")
    return list(map(fmpq, parts))


def number(subject: Subject, name: str, positive: bool = False) -> fmpq:
    found = numbers(subject[name])
    require(len(found) == 1, f"its subject's {name} is not one number")
    require(found[0] > 0 or not positive, f"its subject's {name} is not positive")
    return found[0]


def count(subject: Subject, name: str, least: int, most: int) -> int:
    value = number(subject, name)
    is_count = value.q == 1 and least <= value <= most
    require(is_count, f"its subject's {name} is not a count from {least} to {most:,}")
    return int(value.p)


def flag(subject: Subject, name: str) -> bool:
    require(subject[name] in ("yes", "no"), f"its subject's {name} is not yes or no")
    return subject[name] == "yes"


def labelled(data: object, target: int | None = None) -> object:
    """One table, from one or from the pair (X, y). Then y is column `target`, or else the last."""
    if not (isinstance(data, tuple) and len(data) == 2):
        return data
    import numpy as np

    from sosproof.core.algebra.data import exact_table

    X = exact_table("X", data[0])
    place = X.shape[1] if target is None else min(target, X.shape[1])
    return np.insert(X, place, exact_table("y", data[1], len(X), 1)[:, 0], axis=1)


def same_table(subject: Subject, data: object) -> Any:
    """The data as an exact table, if they are those that the subject names."""
    from sosproof.core.algebra.data import exact_table, fingerprint

    table = exact_table("the data", data)
    require(
        fingerprint(table) == subject["data"],
        "it is about other data: the values, rows and columns must be the same, in the same order",
    )
    return table
