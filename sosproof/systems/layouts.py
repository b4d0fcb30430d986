"""Reads the degrees, groups and cliques that a user asks of a relaxation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sosproof.algebra import Hypothesis
from sosproof.algebra.printing import brief
from sosproof.algebra.terms import checked_degree
from sosproof.compiler import Layout, layout
from sosproof.errors import InputError
from sosproof.pseudo.names import Names


def chosen_layout(
    variables: Sequence[str],
    relations: Sequence[Hypothesis],
    needed: int,
    degree: object,
    degree_in: Mapping[Any, int] | None,
    cliques: str | Iterable[object] | None,
) -> Layout:
    """`relations` are those at hand, and `needed` is the degree of all the constraints."""
    if not isinstance(degree_in, Mapping | None):
        raise InputError('degree_in maps variables to a degree, such as {"l": 4}')
    names = Names(variables)
    limits = [(names.of(key), checked_degree(limit)) for key, limit in (degree_in or {}).items()]
    grouped = frozenset().union(*(group for group, _ in limits))
    if len(grouped) < sum(len(group) for group, _ in limits):
        raise InputError("the groups of degree_in must not overlap")
    rest = frozenset(variables) - grouped
    if degree is None and limits:
        if rest:
            entries = (p for r in relations for row in r.rows for p in row)
            limits.append(
                (rest, _even(max((layout.degree_in(p, rest) for p in entries), default=0)))
            )
        degree = sum(limit for _, limit in limits)
    top = _even(needed) if degree is None else checked_degree(degree)
    dense = replace(Layout.dense(top, variables, relations), limits=tuple(limits))
    if cliques is None:
        return dense
    if isinstance(cliques, str) and cliques.lower() == "star":
        if not grouped:
            raise InputError('a star needs its centre, such as degree_in={"l": 4}')
        return dense.over([grouped, *(grouped | {x} for x in variables if x in rest)])
    if isinstance(cliques, str) or not isinstance(cliques, Iterable):
        raise InputError(
            f"cliques must be 'star' or lists of variables, not {brief(repr(cliques))}"
        )
    return dense.over(map(names.of, cliques))


def _even(degree: int) -> int:
    return max(2, degree + degree % 2)
