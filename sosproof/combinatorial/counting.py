"""Systems that counting refutes."""

from collections.abc import Iterable
from itertools import combinations, product
from math import comb
from typing import SupportsFloat

from sosproof.combinatorial.inputs import booleanity, count, labelled, number, require_size
from sosproof.core.algebra import total
from sosproof.core.syntax.inputs import is_list
from sosproof.systems import System


def knapsack(
    items: int | Iterable[SupportsFloat], target: SupportsFloat, *, name: str = "x"
) -> System:
    """Σwᵢxᵢ = target, with xᵢ² = xᵢ. Grigoriev's system has every wᵢ = 1.

    Parameters
    ----------
    items : int or list of numbers
        How many there are of weight 1, or their weights.
    target : number
    name : str
        The item i, which counts from 0, has the variable `name[i]`.
    """
    weights = list(items) if is_list(items) else []
    require_size(n := len(weights) if is_list(items) else count("items", items))
    x = labelled(name, range(n))
    load = total(number("a weight", w) * x[i] for i, w in enumerate(weights or [1] * n))
    return System(booleanity=booleanity(x.values()), total=load == number("target", target))


def pigeonhole(pigeons: int, holes: int, *, name: str = "x") -> System:
    """Each pigeon has a hole, Σⱼxᵢⱼ = 1, and no two share one, xᵢⱼxₖⱼ = 0, with xᵢⱼ² = xᵢⱼ.

    Parameters
    ----------
    pigeons, holes : int
    name : str
        `name[i,j]` is 1 if the pigeon i is in the hole j. Both count from 0.
    """
    m, n = count("pigeons", pigeons), count("holes", holes)
    require_size(m + n + n * comb(m + 1, 2))
    x = labelled(name, product(range(m), range(n)))
    return System(
        booleanity=booleanity(x.values()),
        pigeons=[total(x[i, j] for j in range(n)) == 1 for i in range(m)],
        holes=[x[i, j] * x[k, j] == 0 for j in range(n) for i, k in combinations(range(m), 2)],
    )
