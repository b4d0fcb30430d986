"""The sizes and data at which an indexed statement becomes an ordinary one."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from math import prod
from numbers import Integral
from typing import Any

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Variable
from sosproof.core.algebra.numbers import NUMBER_TYPES
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums.constants import Constant, fixed_sizes
from sosproof.core.algebra.sums.tensors import require_no_indices, symbols_in
from sosproof.core.algebra.sums.unrolling import Unrolling, entry_name, signature_of
from sosproof.core.algebra.terms import MAX_TERMS, Terms
from sosproof.core.syntax import is_list, polynomial
from sosproof.errors import InputError, TooLarge

Array = dict[tuple[int, ...], Polynomial]


class Instantiation(Unrolling):
    """For some relations. An array gives its sizes too. A symbol with no value stays a vector or
    a matrix of variables, such as w[0], w[1], ...
    """

    def __init__(
        self,
        relations: Collection[Hypothesis],
        values: Mapping[Any, object],
        constants: Mapping[str, Constant] = {},
    ) -> None:
        self.signature = signature_of(relations)
        self.names = set().union(*map(symbols_in, relations))
        self.values: dict[str, Polynomial] = {}
        sizes = fixed_sizes(constants.values())
        given = {getattr(key, "name", str(key)): value for key, value in values.items()}
        if odd := given.keys() & {*constants, *sizes}:
            raise InputError(f"the theorem has its own value of {min(odd)}")
        self.constants = constants
        if constants:
            from sosproof.core.algebra.sums.contraction import Contraction  # which imports NumPy

            self._constant = Contraction(constants.values()).unrolling().entry
        for name in [name for name in given if self.signature.get(name, ()) is None]:
            sizes[name] = whole(name, given.pop(name), 1)
        for name, value in given.items():
            shape, array = _array(name, value)
            self._fit(name, shape, array, sizes)
            self.values |= {entry_name(name, at): p for at, p in array.items()}
        for name, axes in sorted(self.signature.items()):
            if axes is None and name not in sizes:
                raise InputError(f"give the size {name}, as in {name}=3")
        if any(prod(map(sizes.__getitem__, s or ())) > MAX_TERMS for s in self.signature.values()):
            raise TooLarge(f"a symbol is past the limit of {MAX_TERMS:,} entries")
        # A size that only a proof mentions may be anything.
        super().__init__(defaultdict(lambda: 1, sizes), self.value)

    def value(self, symbol: str, at: tuple[int, ...]) -> Terms:
        if symbol in self.constants:
            return self._constant(symbol, at)
        name = entry_name(symbol, at)
        return self.values[name].terms if name in self.values else {(name,): fmpq(1)}

    def unset(self, symbols: Collection[str]) -> Iterator[str]:
        """The variables that these symbols leave."""
        for symbol in set(symbols).difference(self.constants):
            places = product(*(range(self.sizes[n]) for n in self.signature.get(symbol) or ()))
            yield from {entry_name(symbol, at) for at in places}.difference(self.values)

    def _fit(self, name: str, shape: tuple[int, ...], array: Array, sizes: dict[str, int]) -> None:
        if axes := self.signature.get(name):
            pairs = zip(axes, shape, strict=False)
            if len(axes) != len(shape) or any(sizes.setdefault(x, n) != n for x, n in pairs):
                needed = " × ".join(f"{x} = {sizes[x]}" if x in sizes else x for x in axes)
                raise InputError(f"{name} has the shape {shape}, but needs {needed}")
        elif not (own := {x for x in self.names if name in (x, Variable.named(x).stem)}):
            known = ", ".join(sorted({*self.signature, *self.names}))
            raise InputError(f"there is no {name}, only: {brief(known)}")
        elif own != {entry_name(name, at) for at in array}:
            raise InputError(f"{name} has {len(own):,} entries, and not the shape {shape}")


def whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(
            f"{name} must be a whole number, {least} or more, not {brief(repr(value))}"
        )
    return int(value)


def _array(name: str, value: Any) -> tuple[tuple[int, ...], Array]:
    """Its shape and its entries."""
    if hasattr(value, "iloc"):  # a data frame would give its column names
        value = value.astype(object).to_numpy()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not is_list(value):
        try:
            p = Polynomial.of(+value) if isinstance(value, NUMBER_TYPES) else polynomial(value)
        except InputError as error:
            raise type(error)(f"in {name}: {error}") from None
        require_no_indices([p])
        if p.symbols:
            raise InputError(f"{name} takes polynomials, and {brief(p)} is none")
        return (), {(): p}
    parts = [_array(name, part) for part in value]
    if len(shapes := {shape for shape, _ in parts}) != 1:
        raise InputError(f"{name} is empty, or its rows differ in length")
    entries = {(k, *at): p for k, (_, own) in enumerate(parts) for at, p in own.items()}
    return (len(parts), *shapes.pop()), entries
