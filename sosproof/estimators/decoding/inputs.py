"""The further checks of list decoding, which squares its numbers and so limits their size."""

from math import floor
from typing import Any

import numpy as np

from sosproof._arrays import Floats
from sosproof.core.algebra.terms import checked_degree
from sosproof.errors import InputError
from sosproof.estimators import inputs

LARGEST = 1e100  # so that squares and their sums are finite


def table(name: str, data: object) -> Floats:
    values = inputs.table(name, data)
    if np.abs(values).max() > LARGEST:
        raise InputError(f"{name} holds a number past the limit of {LARGEST:g}")
    return values


def labelled(X: object, y: object) -> tuple[Floats, Floats]:
    features, labels = table("X", X), table("y", y)
    if len(labels) != len(features):
        raise InputError(f"y has {len(labels)} rows, but needs {len(features)}")
    if labels.shape[1] != 1:
        raise InputError(f"y must be one column, not {labels.shape[1]}")
    return features, labels[:, 0]


def candidates(given: Any, dimension: int) -> Floats:
    """A row for each, and perhaps none. A flat list of that length is one candidate."""
    if 0 in getattr(given, "shape", ()) or (isinstance(given, list | tuple) and not given):
        return np.zeros((0, dimension))
    listed = table("candidates", given)
    listed = listed.T if np.ndim(given) == 1 and len(listed) == dimension else listed
    if listed.shape[1] != dimension:
        raise InputError(f"each candidate needs {dimension} entries, not {listed.shape[1]}")
    return listed


def positive(name: str, value: object, or_zero: bool = False) -> float:
    number = inputs.positive(name, value, zero=or_zero)
    if number > LARGEST or 0 < number < 1 / LARGEST:
        raise InputError(f"{name} is past the limits of {1 / LARGEST:g} and {LARGEST:g}")
    return number


def inlier_count(beta: object, samples: int, least: int = 1) -> int:
    """M = ⌊βN⌋."""
    if (share := positive("beta", beta)) > 1:
        raise InputError(f"beta is the share of inliers, at most 1, not {share:g}")
    if (size := floor(share * samples + 1e-9)) < least:
        raise InputError(
            f"beta = {share:g} of {samples} samples is {size} inliers, but this needs {least}"
        )
    return size


def even_degree(value: object) -> int:
    if (degree := checked_degree(value)) < 2 or degree % 2:
        raise InputError(f"degree_in must be even and at least 2, not {degree}")
    return degree


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"random_state must be a seed or a generator, not {seed!r}") from None
