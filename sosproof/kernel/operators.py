"""What can be done with a theorem. It is all done outside the kernel, and checked by it."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sosproof.kernel import Certificate, Theorem


def _lemmas(function: str, *arguments: object, **options: object) -> Any:
    # By name and on first use, because the kernel depends on no layer above it.
    return getattr(import_module("sosproof.lemmas"), function)(*arguments, **options)


class Composable:
    """The methods of `Theorem` that stand for functions of `sosproof.lemmas`."""

    __slots__ = ()

    def __add__(self, other: object) -> Theorem:
        return self._by("add", other)

    def __radd__(self, other: object) -> Theorem:
        return self._by("add") if isinstance(other, int) and not other else self + other  # sum()

    def __sub__(self, other: Theorem) -> Theorem:
        return self + -other

    def __neg__(self) -> Theorem:
        return self * -1

    def __mul__(self, other: object) -> Theorem:
        return self._by("multiply", other)

    __rmul__ = __mul__

    def __truediv__(self, other: object) -> Theorem:
        return self._by("divide", other)

    def instantiate(
        self, values: Mapping[Any, object] | None = None, /, **named: object
    ) -> Theorem:
        return self._by("instantiate", values, **named)

    def weaken(self, claim: object) -> Theorem:
        return self._by("weaken", claim)

    def flatten(self) -> Theorem:
        return self._by("flatten")

    def graph(self) -> Any:
        return _lemmas("graph", self)

    @property
    def certificate(self) -> Certificate:
        certificate: Certificate = _lemmas("certificate", self)
        return certificate

    def _by(self, function: str, *arguments: object, **options: object) -> Theorem:
        theorem: Theorem = _lemmas(function, self, *arguments, **options)
        return theorem
