"""What can be done with a theorem. It is all done outside the kernel, and checked by it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from sosproof.core.kernel import Certificate, Theorem


class Composable:
    """The methods of `Theorem` that stand for functions outside the kernel."""

    __slots__ = ()
    functions: ClassVar[Callable[[], Any]]  # gives the module that holds them; the package sets it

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

    def at(self, values: Mapping[Any, object] | None = None, /, **named: object) -> Theorem:
        return self._by("at", values, **named)

    def weaken(self, claim: object) -> Theorem:
        return self._by("weaken", claim)

    def flatten(self) -> Theorem:
        return self._by("flatten")

    def graph(self) -> Any:
        return Composable.functions().graph(self)

    @property
    def certificate(self) -> Certificate:
        certificate: Certificate = Composable.functions().certificate(self)
        return certificate

    def _by(self, function: str, /, *arguments: object, **options: object) -> Theorem:
        theorem: Theorem = getattr(Composable.functions(), function)(self, *arguments, **options)
        return theorem
