"""The systems on which degree lower bounds are taught.

Each is an ordinary `System`. Its variables are `x[label]`, for the labels of nodes, edges or items.
"""

from sosproof.combinatorial.clauses import cnf, read_dimacs
from sosproof.combinatorial.counting import knapsack, pigeonhole
from sosproof.combinatorial.graphs import Maximization, clique, colouring, max_cut, stable_set
from sosproof.combinatorial.parity import tseitin, xor

__all__ = [
    "Maximization",
    "clique",
    "cnf",
    "colouring",
    "knapsack",
    "max_cut",
    "pigeonhole",
    "read_dimacs",
    "stable_set",
    "tseitin",
    "xor",
]
