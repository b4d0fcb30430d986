"""Cuts, stable sets, cliques and colourings of a networkx graph."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

from sosproof.combinatorial.inputs import (
    Graph,
    booleanity,
    count,
    labelled,
    number,
    require_size,
    require_undirected,
    signs,
)
from sosproof.core.algebra import Polynomial, Relation, total
from sosproof.core.algebra.printing import brief
from sosproof.systems import System

Pair = tuple[Any, Any]


class Maximization(NamedTuple):
    """An objective and its system, in the order that `maximize` takes them."""

    objective: Polynomial
    system: System


def max_cut(graph: Graph, weight: str | None = "weight", *, name: str = "x") -> Maximization:
    """The weight Σwᵤᵥ(1 − xᵤxᵥ)/2 of a cut, and the system xᵥ² = 1.

    Parameters
    ----------
    graph : undirected networkx graph
        Parallel edges add up, and a loop is never cut.
    weight : str or None
        The attribute that holds an edge's weight. Without it, the weight is 1.
    name : str
        The node v has the variable `name[v]`.
    """
    require_undirected(graph)
    x = labelled(name, graph)
    cut = total(
        _weight((u, v), data, weight) * (1 - x[u] * x[v]) / 2
        for u, v, data in graph.edges(data=True)
        if u != v
    )
    return Maximization(cut, System(signs=signs(x.values())))


def stable_set(graph: Graph, weight: str | None = "weight", *, name: str = "x") -> Maximization:
    """The weight Σwᵥxᵥ of a set of nodes, and the system xᵥ² = xᵥ, with xᵤxᵥ = 0 on each edge.

    Parameters
    ----------
    graph : undirected networkx graph
        A node with a loop is in no stable set.
    weight : str or None
        The attribute that holds a node's weight. Without it, the weight is 1.
    name : str
        The node v has the variable `name[v]`.
    """
    require_undirected(graph)
    return _selection(graph, weight, name, "edges", graph.edges())


def clique(graph: Graph, weight: str | None = "weight", *, name: str = "x") -> Maximization:
    """As `stable_set`, but with xᵤxᵥ = 0 for distinct nodes that no edge joins.

    Parameters
    ----------
    graph, weight, name
        As for `stable_set`. Loops play no part.
    """
    require_undirected(graph)
    require_size(comb(len(graph) + 1, 2) - graph.number_of_edges())
    apart = (pair for pair in combinations(graph, 2) if not graph.has_edge(*pair))
    return _selection(graph, weight, name, "non_edges", apart)


def colouring(graph: Graph, colours: int, *, name: str = "x") -> System:
    """Each node has one colour, and the ends of an edge differ. The variables are 0 or 1.

    Parameters
    ----------
    graph : undirected networkx graph
        With a loop, it has no colouring.
    colours : int
    name : str
        `name[v,c]` is 1 if the node v has the colour c, which counts from 0.
    """
    require_undirected(graph)
    palette = range(k := count("colours", colours))
    require_size(len(graph) * (comb(k + 1, 2) + 1) + k * graph.number_of_edges())
    x = labelled(name, ((v, c) for v in graph for c in palette))
    return System(
        booleanity=booleanity(x.values()),
        some_colour=[total(x[v, c] for c in palette) == 1 for v in graph],
        one_colour=[x[v, c] * x[v, d] == 0 for v in graph for c, d in combinations(palette, 2)],
        edges=_exclusive(x, (((u, c), (v, c)) for u, v in graph.edges() for c in palette)),
    )


def _selection(
    graph: Graph, weight: str | None, name: str, title: str, pairs: Iterable[Pair]
) -> Maximization:
    x = labelled(name, graph)
    size = total(_weight(v, data, weight) * x[v] for v, data in graph.nodes(data=True))
    system = System(booleanity=booleanity(x.values()), **{title: _exclusive(x, pairs)})
    return Maximization(size, system)


def _exclusive(x: Mapping[Any, Polynomial], pairs: Iterable[Pair]) -> list[Relation]:
    """Not both of a pair. Parallel edges say so once."""
    return list(dict.fromkeys((x[u] if u == v else x[u] * x[v]) == 0 for u, v in pairs))


def _weight(owner: Hashable, data: Mapping[str | None, object], key: str | None) -> Polynomial:
    return number(f"the weight of {brief(repr(owner))}", data.get(key, 1))
