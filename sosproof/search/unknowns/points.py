"""A lower bound on the cost, from the claims at a few points: Kelley's cutting planes (1960)."""

from collections.abc import Mapping
from math import inf

from flint import fmpq
from scipy.optimize import linprog

from sosproof.core.algebra import Sign
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.local.multistart import MultistartMinimizer
from sosproof.search.unknowns.levels import Level
from sosproof.sos.scaling import fitted, shifted_and_balanced

STARTS = 16


def least_cost(level: Level, values: Mapping[str, fmpq]) -> float:
    """At a point, a claim is linear in the unknowns. The best points are where it is tight.

    No level of the hierarchy can do better than the result, which may be −∞.
    """
    problem, rows = level.problem, []
    for claim, target in zip(problem.claims, level.targets, strict=True):
        if claim.vector:  # leaving a claim out only lowers the bound
            continue
        points = [dict.fromkeys(target.support.variables, fmpq())]
        if (q := target.at(values)).degree or claim.given:
            scaling = fitted(claim.given, shifted_and_balanced(claim.given, [q]))
            minimizer = MultistartMinimizer(q, claim.given, scaling)
            minimizer.descend(minimizer.starts(STARTS))
            minima = map(minimizer.problem.named, minimizer.minima.T)
            points = [points[0] | {x: binary(v) for x, v in at.items()} for at in minima]
        for point in points:
            columns = (target.columns.get(u) for u in problem.unknowns)
            row = [approximate(p.at(point)) if p else 0 for p in (target.known, *columns)]
            rows.append(row)
            if claim.relation.sign is Sign.ZERO:
                rows.append([-entry for entry in row])
    if not all(abs(entry) < 1e15 for row in rows for entry in row) or not rows:
        return -inf
    cost = [approximate(problem.cost.terms.get((u,), fmpq())) for u in problem.unknowns]
    slopes, constants = [[-a for a in row[1:]] for row in rows], [row[0] for row in rows]
    found = linprog(cost, slopes, constants, bounds=(None, None))
    return float(found.fun) + approximate(problem.cost.constant) if found.success else -inf
