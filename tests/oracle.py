"""z3 as an independent judge of claims."""

from itertools import combinations, permutations
from math import prod

import z3

from sosproof import Relation


def expression(p):
    terms = (prod(map(z3.Real, m), start=z3.Q(int(c.p), int(c.q))) for m, c in p.terms.items())
    return sum(terms, z3.RealVal(0))


def formula(relation):
    if isinstance(relation, Relation):
        value = expression(relation.polynomial)
        return {">=": value >= 0, ">": value > 0, "=": value == 0}[relation.sign]
    rows = [list(map(expression, row)) for row in relation.rows]
    subsets = (s for k in range(len(rows)) for s in combinations(range(len(rows)), k + 1))
    return z3.And([_minor(rows, subset) >= 0 for subset in subsets])


def _minor(rows, subset):
    return sum(
        (-1) ** sum(a > b for a, b in combinations(order, 2))
        * prod(rows[i][j] for i, j in zip(subset, order, strict=True))
        for order in permutations(subset)
    )


def holds(claim, given):
    """True or False, or None if z3 cannot tell quickly."""
    solver = z3.SolverFor("QF_NRA")
    solver.set(timeout=2_000)
    solver.add(*map(formula, given), z3.Not(formula(claim)))
    return {"unsat": True, "sat": False}.get(str(solver.check()))
