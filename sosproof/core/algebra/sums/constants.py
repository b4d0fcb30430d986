"""Symbols whose values a proof fixes: the data, and the numbers that a search chose for them."""

import marshal
from collections.abc import Container, Iterable
from dataclasses import dataclass
from math import prod
from typing import Any

from flint import fmpq

from sosproof.core.algebra.budget import TERM, arithmetic, spend
from sosproof.core.algebra.polynomial import Polynomial
from sosproof.core.algebra.sums import components, operations
from sosproof.core.algebra.sums.components import DELTA, Component, Index
from sosproof.core.algebra.terms import ONE
from sosproof.errors import InputError

MAX_AXES = operations.MAX_FREE


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """An array whose entries, row by row, are `scale` times those listed. It fixes its sizes."""

    symbol: str
    sizes: tuple[str, ...]
    shape: tuple[int, ...]
    entries: tuple[fmpq, ...]
    scale: fmpq = ONE

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would hold on to a tuple for each entry, which doubles the memory of the tables.
        parts = [int(x.p) for x in self.entries], [int(x.q) for x in self.entries]
        return _unpacked, (self.symbol, self.sizes, self.shape, marshal.dumps(parts), self.scale)


def _unpacked(
    symbol: str, sizes: tuple[str, ...], shape: tuple[int, ...], entries: bytes, scale: fmpq
) -> Table:
    return Table(symbol, sizes, shape, tuple(map(fmpq, *marshal.loads(entries))), scale)


@dataclass(frozen=True, eq=False, repr=False)
class Definition:
    """symbol[indices] = value, which holds only earlier constants."""

    symbol: str
    indices: tuple[Index, ...]
    value: Polynomial

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(i.size for i in self.indices)


Constant = Table | Definition


def fixed_sizes(constants: Iterable[Constant]) -> dict[str, int]:
    """The sizes that they fix. Raises `InputError` unless each has exactly one value."""
    sizes: dict[str, int] = {}
    earlier: set[str] = set()
    for constant in constants:
        require_one_value(constant, earlier, sizes)
        earlier.add(constant.symbol)
    return sizes


def require_one_value(constant: Constant, earlier: Container[str], sizes: dict[str, int]) -> None:
    """After the `earlier` symbols. It adds to the `sizes` that they fix."""
    spend(10 * TERM)
    name = components.identifier(constant.symbol, "a constant")
    if name in earlier or not 0 < len(constant.sizes) <= MAX_AXES:
        raise InputError(f"the constant {name} needs one value, and 1 to {MAX_AXES} indices")
    if isinstance(constant, Table):
        _require_whole(constant, sizes)
    else:
        _require_closed(constant, earlier, sizes)


def general_entry(constant: Constant) -> Component:
    at = tuple(Index(f"i{k}", size) for k, size in enumerate(constant.sizes))
    return Component(((constant.symbol, at),))


def sizes_in(names: Iterable[str]) -> set[str]:
    return {name for name, axes in operations.signature(names).items() if axes is None}


def _require_whole(table: Table, sizes: dict[str, int]) -> None:
    shape = table.shape
    if len(shape) != len(table.sizes) or min(shape) < 1 or prod(shape) != len(table.entries):
        raise InputError(f"the entries of {table.symbol} do not fill its shape")
    bits = table.scale.height_bits()  # a file holds it once, and every entry will
    spend(len(table.entries) * (bits // 2 + arithmetic(bits, bits)))
    for size, value in zip(table.sizes, shape, strict=True):
        if sizes.setdefault(components.identifier(size, "a size"), value) != value:
            raise InputError(f"the size {size} has two values")


def _require_closed(definition: Definition, earlier: Container[str], sizes: dict[str, int]) -> None:
    value, indices = definition.value, {components.index(*i) for i in definition.indices}
    names = value.variables
    symbols = {s for x in names if isinstance(x, Component) for s, _ in x.atoms} - {DELTA}
    if not (
        all(isinstance(x, Component) for x in names)
        and all(symbol in earlier for symbol in symbols)
        and sizes.keys() >= sizes_in(names).union(definition.sizes)
        and len(indices) == len(definition.indices)
        and value.free_indices <= indices
    ):
        raise InputError(
            f"the value of {definition.symbol} may hold only earlier constants, their sizes, "
            "and its own distinct indices"
        )
