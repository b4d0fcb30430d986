"""Linear equations modulo 2, as products of signs."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any

from sosproof.combinatorial.inputs import (
    Graph,
    labelled,
    listed,
    require_size,
    require_undirected,
    signs,
    subscript,
)
from sosproof.core.algebra import product
from sosproof.core.algebra.printing import brief, natural
from sosproof.errors import InputError
from sosproof.systems import System

Equation = tuple[Iterable[Hashable], int]


def xor(equations: Iterable[Equation], *, name: str = "x") -> System:
    """Equations such as x₁x₂x₃ = −1, with xᵢ² = 1.

    Parameters
    ----------
    equations : list of (labels, sign)
        `((1, 2, 3), -1)` is the one above. The sign is 1 or −1: for a parity b, pass (−1)ᵇ.
    name : str
        The label i has the variable `name[i]`.
    """
    read = list(map(_equation, listed("equations", equations)))
    every = dict.fromkeys(label for labels, _ in read for label in labels)
    require_size(len(read) + len(every))
    x = labelled(name, every)
    # A sign that occurs twice drops out, and so does not raise the degree.
    parities = [
        product(x[label] for label, times in labels.items() if times % 2) == sign
        for labels, sign in read
    ]
    return System(signs=signs(x.values()), parities=parities)


def tseitin(graph: Graph, odd: Iterable[Hashable] | None = None, *, name: str = "x") -> System:
    """Each edge has a sign. Those at a node multiply to −1 if the node is `odd`, and else to 1.

    There is a solution just if every component has an even number of odd nodes.

    Parameters
    ----------
    graph : undirected networkx graph
        A loop meets its node twice.
    odd : list of nodes, optional
        By default the first node alone, so that there is no solution.
    name : str
        An edge has the variable `name[u,v]`, with its ends in order, and then any multigraph's key.
    """
    require_undirected(graph)
    if hasattr(odd, "keys"):
        raise InputError("odd must list the odd nodes, not map nodes to their charges")
    charged = list(islice(graph, 1)) if odd is None else listed("odd", odd)
    if strangers := [v for v in charged if v not in graph]:
        raise InputError(f"odd holds {brief(repr(strangers[0]))}, which is no node of the graph")
    if len(nodes := set(charged)) < len(charged):
        raise InputError("odd must list the odd nodes, each once, not the charges of all")
    stars: dict[Hashable, list[Hashable]] = {v: [] for v in graph}
    for u, v, *key in graph.edges:
        edge = (*sorted((u, v), key=lambda end: natural(subscript(end))), *key)
        stars[u].append(edge)
        stars[v].append(edge)
    return xor([(star, -1 if v in nodes else 1) for v, star in stars.items()], name=name)


def _equation(equation: Any) -> tuple[Counter[Hashable], int]:
    try:
        labels, sign = equation
        times = Counter(listed("the labels of an equation", labels))
    except (TypeError, ValueError):
        raise InputError(
            f"expected a pair such as ((1, 2, 3), -1), not {brief(repr(equation))}"
        ) from None
    if isinstance(sign, bool) or sign not in (1, -1):
        raise InputError(
            f"a product of signs is 1 or -1, not {brief(repr(sign))}; for a parity b, pass (-1)**b"
        )
    return times, int(sign)
