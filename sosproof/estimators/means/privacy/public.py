"""The public bounds that the caller declares, and the reading of private rows."""

import math
import warnings
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from statistics import multimode
from typing import Any

import numpy as np

from sosproof._arrays import Floats, Integers
from sosproof.errors import InputError, TooLarge
from sosproof.estimators.inputs import point, positive, shaped

MAX_REACH, BOX = 1e12, 1e15  # in units of sigma
LEAST_EPSILON = 1e-4  # so that the noise fits in 64 bits


@dataclass(frozen=True, eq=False)
class Ball:
    """The mean is declared to lie within reach·unit of the centre."""

    centre: Floats
    unit: float
    reach: float

    @staticmethod
    def declared(dimension: int, centre: object, radius: object, sigma: object) -> "Ball":
        unit = required("sigma", sigma, "a bound on the standard deviation in every direction")
        reach = declared_radius(radius) / unit
        if reach > MAX_REACH:
            raise TooLarge(f"radius/sigma is past the limit of {MAX_REACH:g}")
        return Ball(point("centre", centre, dimension), unit, reach)

    def standardise(self, rows: Floats) -> Floats:
        """A row that is not finite becomes the centre, and the rest are held in a wide box."""
        with np.errstate(all="ignore"):
            Z = np.clip((rows - self.centre) / self.unit, -BOX, BOX)
        return np.where(np.isfinite(rows).all(axis=1, keepdims=True), Z, 0)

    def restore(self, z: Floats) -> Floats:
        return self.centre + self.unit * project(z, self.reach)


def project(z: Floats, radius: float) -> Floats:
    """Project a point, or each row, onto the ball about 0."""
    return np.asarray(z * (radius / np.maximum(np.linalg.norm(z, axis=-1, keepdims=True), radius)))


def private_rows(X: object) -> Floats:
    """A table of floats, with NaN for each cell that is no number. Only its shape can be wrong."""
    given = np.asarray(rectangular(X))
    if given.dtype.kind == "c":
        raise InputError("Complex data not supported: X must be a table of real numbers")
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        cells = given if given.dtype.kind in "biuf" else np.frompyfunc(_number, 1, 1)(given)
        values = np.asarray(cells, dtype=float)
    if isinstance(X, np.ma.MaskedArray):
        values = np.where(X.mask, np.nan, values)
    return shaped("X", values)


def rectangular(X: Any) -> Any:
    """A list as an array, as wide as most of its rows. A row of another length is missing."""
    if not isinstance(X, Sequence) or not len(X):
        return X
    lengths = list(map(_length, X))
    if (width := max(multimode(lengths))) < 0:
        return np.fromiter(X, object, len(X))
    rows = (row if k == width else [None] * width for row, k in zip(X, lengths, strict=True))
    return np.fromiter(chain.from_iterable(rows), object).reshape(len(X), width)


def budget(epsilon: object) -> float:
    if (number := positive("epsilon", epsilon, below=1e9)) < LEAST_EPSILON:
        raise InputError(f"epsilon must be at least {LEAST_EPSILON:g}, not {number:g}")
    return number


def declared_radius(radius: object) -> float:
    return required("radius", radius, "a bound on the distance from `centre` to the mean")


def required(name: str, value: object, meaning: str) -> float:
    if value is None:
        raise InputError(
            f"a private estimator needs {name}, {meaning}. It must not be taken from the data"
        )
    return positive(name, value, below=1e300)


def lattice(dimension: int, squared_radius: float, limit: int) -> Integers | None:
    """The whole points of a ball about 0, or None if there are more than `limit`."""
    if squared_radius > limit**2:
        return None
    points, room = np.zeros((1, 0), np.int64), np.array([math.floor(squared_radius)])
    for _ in range(dimension):
        reach = np.sqrt(room).astype(np.int64)
        counts = 2 * reach + 1
        if counts.sum() > limit:
            return None
        last = np.arange(counts.sum()) - np.repeat(counts.cumsum() - reach - 1, counts)
        points = np.column_stack([np.repeat(points, counts, axis=0), last])
        room = np.repeat(room, counts) - last**2
    return points


def _length(row: Any) -> int:
    """-1 for a single cell."""
    try:
        return -1 if isinstance(row, str | bytes | Mapping | Set) else len(row)
    except TypeError:
        return -1


def _number(cell: Any) -> float:
    try:
        return math.nan if np.iscomplexobj(cell) or np.ndim(cell) else float(cell)
    except (TypeError, ValueError, ArithmeticError):
        return math.nan
