"""Seeded small systems, many of them degenerate, and what the search makes of each side."""

import random
from math import prod

from groups import random_polynomial

import sosproof as sos
from sosproof import combinatorial
from sosproof.core.algebra import CONTRADICTION
from sosproof.exact.facts import Fact
from sosproof.search.attempts import basis_for
from sosproof.search.options import Options
from sosproof.sos.program import AffinePolynomial, SOSConstraint
from sosproof.sos.rounding.moments import separating_moments


def random_system(seed):
    """Its relations, and a degree that is at least theirs."""
    rng = random.Random(seed)
    n = rng.randint(3, 6)
    x = list(sos.vector("x", n))

    def triples(count):
        return [rng.sample(range(1, n + 1), 3) for _ in range(count)]

    def polynomial(degree, names=x):
        return random_polynomial(rng, names, degree, 3) + rng.randint(-3, 3)

    match seed % 6:
        case 0:
            given = combinatorial.xor((t, rng.choice((1, -1))) for t in triples(n))
        case 1:
            clauses = [[k * rng.choice((1, -1)) for k in t] for t in triples(6 * n)]
            given = combinatorial.cnf(clauses, linear=rng.random() < 0.5)
        case 2:
            weights = [rng.randint(1, 4) for _ in x]
            given = combinatorial.knapsack(weights, rng.randint(0, 2 * sum(weights)) / 2)
        case 3:
            given = [*(t * t == t for t in x), prod(x[:2]) == 0, polynomial(2) == 0]
            given.append(polynomial(2) >= 0)
        case 4:
            given = [polynomial(rng.randint(1, 3), x[:3]) >= 0 for _ in range(4)]
            given.append(polynomial(2, x[:3]) == 0)
        case _:
            p = polynomial(1, x[:3])
            given = rng.choice([[p >= 0, p <= 0], [p * p <= 0], [p * p == 0]])
            given += [polynomial(2, x[:3]) >= 0 for _ in range(3)]
    given = list(given)
    return given, max(g.degree for g in given) + rng.randint(0, 2)


def both_sides(given, degree):
    """A checked refutation of the degree or None, and likewise a checked pseudoexpectation.

    The rounding runs whatever the search found.
    """
    result = sos.refute(given, degree)
    names = {x for g in given for x in g.variables}
    basis = basis_for(Options(), degree, names, given)
    target = AffinePolynomial(CONTRADICTION.polynomial)
    constraint = SOSConstraint(target, tuple(map(Fact.assumed, given)), basis)
    proof = result.theorem if result and result.theorem.degree <= degree else None
    return proof, separating_moments(constraint, CONTRADICTION)
