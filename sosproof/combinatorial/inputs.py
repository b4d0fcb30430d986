"""Checks what the systems are built from, and names their variables."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any, TypeVar

from sosproof.core.algebra import Polynomial, Relation, variable
from sosproof.core.algebra.printing import brief, natural
from sosproof.core.syntax.inputs import is_list
from sosproof.errors import InputError, TooLarge

MAX_RELATIONS = 200_000

Graph = Any  # of networkx, which has no annotations
Label = TypeVar("Label", bound=Hashable)


def subscript(label: object) -> str:
    """As it stands in a name. It is the same in every process, as the order of a set is not."""
    if isinstance(label, frozenset):
        return ",".join(sorted(map(subscript, label), key=natural))
    return ",".join(map(subscript, label)) if isinstance(label, tuple) else str(label)


def labelled(name: str, labels: Iterable[Label]) -> dict[Label, Polynomial]:
    """The variable `name[label]` for each."""
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f'name must be a word such as "x", not {brief(repr(name))}')
    owners: dict[str, Label] = {}
    for label in labels:
        if (other := owners.setdefault(x := f"{name}[{subscript(label)}]", label)) != label:
            both = brief(f"{other!r} and {label!r}")
            raise InputError(f"{both} would both have the variable {brief(x)}; relabel one")
    try:
        return {label: variable(x) for x, label in owners.items()}
    except InputError as error:
        raise InputError(f"a label cannot be part of a variable's name: {error}") from None


def booleanity(xs: Iterable[Polynomial]) -> list[Relation]:
    return [x * x == x for x in xs]


def signs(xs: Iterable[Polynomial]) -> list[Relation]:
    return [x * x == 1 for x in xs]


def require_size(relations: int) -> None:
    if relations > MAX_RELATIONS:
        raise TooLarge(f"the system is past the limit of {MAX_RELATIONS:,} relations")


def require_undirected(graph: Graph) -> None:
    if not hasattr(graph, "is_multigraph"):
        raise InputError(
            f"expected a networkx graph, not {type(graph).__name__}; networkx.Graph makes one "
            "from a list of edges or an adjacency matrix"
        )
    if graph.is_directed():
        raise InputError("the graph is directed; pass graph.to_undirected()")
    require_size(len(graph) + graph.number_of_edges())


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def count(what: str, value: Any) -> int:
    if not is_whole(value) or value < 0:
        raise InputError(f"{what} must be a whole number, 0 or more, not {brief(repr(value))}")
    return int(value)


def listed(what: str, things: object) -> list[Any]:
    if not is_list(things):
        raise InputError(f"{what} must be a list, not {brief(repr(things))}")
    return list(things)


def number(what: str, value: Any) -> Polynomial:
    try:
        return Polynomial.of(value)
    except (InputError, TypeError):
        raise InputError(f"{what} must be a finite number, not {brief(repr(value))}") from None
