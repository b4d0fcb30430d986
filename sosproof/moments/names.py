"""The ways to name variables."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sosproof.core.algebra import Variable
from sosproof.core.algebra.printing import brief
from sosproof.core.syntax import is_list, polynomial
from sosproof.errors import InputError


class Names:
    """Finds variables by their own names, or by the name of their vector or matrix."""

    def __init__(self, variables: Iterable[str]) -> None:
        self.meaning: dict[str, set[str]] = defaultdict(set)
        for x in variables:
            self.meaning[x].add(x)
            self.meaning[Variable.named(x).stem].add(x)

    def of(self, thing: Any) -> frozenset[str]:
        if is_list(thing):
            return frozenset().union(*map(self.of, thing))
        wanted = [thing] if isinstance(thing, str) else polynomial(thing).variables
        if not wanted or not all(x in self.meaning for x in wanted):
            raise InputError(f"there is no variable {brief(thing)}")
        return frozenset().union(*map(self.meaning.__getitem__, wanted))
