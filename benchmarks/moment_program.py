"""The moment relaxation of a problem, for the peers that are bare solvers. It uses no sosproof."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from problems import Problem
from scipy import sparse


class MomentProgram(NamedTuple):
    """Minimise cost @ y with y[0] = 1, such that matrix @ y lists semidefinite blocks.

    Each is its upper triangle, row by row. Blocks of side 1 come first.
    """

    sides: list[int]
    matrix: Any
    cost: Any


def moment_program(problem: Problem) -> MomentProgram:
    """For inequalities, and for equations that are all x^2 == 1."""
    n, degree = len(problem["variables"]), problem["degree"]
    are_signs = any(relation == "==" for relation, _ in problem["given_terms"])
    columns: dict[Any, int] = {}

    def column(factors: tuple[int, ...]) -> int:
        kept = (i for i in set(factors) if factors.count(i) % 2) if are_signs else factors
        return columns.setdefault(tuple(sorted(kept)), len(columns))

    def factors_of(terms: list[Any]) -> list[tuple[float, tuple[int, ...]]]:
        return [(c, tuple(i for i, e in powers for _ in range(e))) for c, powers in terms]

    column(())
    weights = [[(-c, m) for c, m in factors_of(t)] for r, t in problem["given_terms"] if r == "<="]
    sides, cells, row = [], [], 0
    for g in [*weights, [(1, ())]]:
        room = (degree - max(len(m) for _, m in g)) // 2
        every = (m for d in range(room + 1) for m in combinations_with_replacement(range(n), d))
        basis = [m for m in every if not are_signs or len(set(m)) == len(m)]
        sides.append(len(basis))
        for a, b in combinations_with_replacement(basis, 2):
            cells += [(c, row, column(a + b + m)) for c, m in g]
            row += 1
    values, rows, places = np.array(cells).T
    cost = np.zeros(len(columns))
    for c, m in factors_of(problem["terms"]):
        cost[column(m)] += c
    matrix = sparse.csr_array((values.astype(float), (rows.astype(int), places.astype(int))))
    return MomentProgram(sides, matrix, cost)
