"""The ways to name variables, and to give them values."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.algebra import rational
from sosproof.algebra.printing import brief
from sosproof.errors import InputError
from sosproof.syntax import polynomial


class Names:
    """Finds variables by their own names, or by the name of their vector or matrix."""

    def __init__(self, variables: Iterable[str]) -> None:
        self.meaning: dict[str, set[str]] = defaultdict(set)
        for x in variables:
            self.meaning[x].add(x)
            self.meaning[x.partition("[")[0]].add(x)

    def of(self, thing: object) -> frozenset[str]:
        if isinstance(thing, np.ndarray | list | tuple | set | frozenset):
            return frozenset().union(*map(self.of, thing))
        wanted = [thing] if isinstance(thing, str) else polynomial(thing).variables
        if not wanted or not all(x in self.meaning for x in wanted):
            raise InputError(f"there is no variable {brief(thing)}")
        return frozenset().union(*map(self.meaning.__getitem__, wanted))


def exact_point(values: Mapping[Any, object]) -> dict[str, fmpq]:
    """`{"w": [0, 1]}` gives values to `w[0]` and `w[1]`."""
    return {
        f"{name}[{','.join(map(str, index))}]" if index else str(name): rational(x)
        for name, value in values.items()
        for index, x in np.ndenumerate(np.asarray(value, dtype=object))
    }
