"""What the estimators accept: a table of floats, and parameters in their ranges."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from sosproof._arrays import Floats
from sosproof.core.algebra.printing import brief
from sosproof.errors import InputError

Seed = int | np.random.Generator | np.random.RandomState | None


def table(name: str, X: object) -> Floats:
    """Finite floats, a row for each sample. A flat list is one column."""
    if np.ma.is_masked(X):
        raise InputError(f"{name} has masked entries. Fill them in, or remove their rows")
    try:
        if np.iscomplexobj(given := np.asarray(X)):
            raise ValueError("it holds complex numbers")
        with np.errstate(over="ignore"):
            values = shaped(name, given.astype(float, copy=False))
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a table of real numbers: {error}") from None
    if not np.isfinite(values).all():
        i, j = np.argwhere(~np.isfinite(values))[0]
        found = "NaN" if np.isnan(values[i, j]) else values[i, j]
        raise InputError(f"{name}[{i}, {j}] is {found}. Fill it in, or remove the row")
    return values


def shaped(name: str, values: Floats) -> Floats:
    if values.ndim not in (1, 2):
        raise InputError(
            f"{name} must have rows and columns, and not be sparse, but its shape is {values.shape}"
        )
    if not values.size:
        raise InputError(
            f"{name} is empty: it has 0 {'feature' if len(values) else 'sample'}(s) "
            f"(shape={values.shape}) while a minimum of 1 is required."
        )
    return values.reshape(len(values), -1)


def point(name: str, value: object, dimension: int) -> Floats:
    """A vector, or one number for all its coordinates."""
    coordinates = table(name, [value] if isinstance(value, Real) else value).ravel()
    if len(coordinates) not in (1, dimension):
        raise InputError(f"{name} has {len(coordinates)} coordinates, but the data has {dimension}")
    return coordinates * np.ones(dimension)


def positive(name: str, value: object, below: float = math.inf, zero: bool = False) -> float:
    """A number in (0, below), or in [0, below) if `zero` is allowed."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if 0 < number < below or (zero and not number):
            return number
    limit = "" if below == math.inf else f" and below {below:g}"
    least = "at least" if zero else "above"
    raise InputError(f"{name} must be a finite number {least} 0{limit}, not {value!r}")


def whole(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def choice(name: str, value: object, options: Collection[str]) -> str:
    if str(value).lower() not in options:
        raise InputError(f"{name} must be one of {', '.join(options)}, not {brief(repr(value))}")
    return str(value).lower()


def bad_fraction(contamination: object) -> float:
    return positive("contamination", contamination, below=0.5, zero=True)


def seed(random_state: object) -> int:
    """A whole number is its own seed. `None` draws a fresh one, as does a NumPy generator."""
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    return whole("random_state", random_state, least=0) % 2**64
