"""The Iη of a given degree with the least c, for ρ = 1."""

from flint import fmpq, fmpq_poly

from sosproof.core.algebra import Polynomial, variables
from sosproof.core.algebra.univariate import dense, sparse
from sosproof.core.statements.laws import Law
from sosproof.search.unknowns import claim, find, template


def optimal_indicator(law: Law, eta_squared: fmpq, degree: int) -> fmpq_poly | None:
    z, s, bound = variables("z s bound")
    # The squares of the law's orthonormal polynomials reach every even one, at the right size.
    basis = [p * p / norm for p, norm in law.orthogonal(degree // 2)]
    f = template("a", [sparse(p, "z") for p in basis])
    mean = template("a", [sparse(law.mean(p), "s") for p in basis])
    conditions = [f >= 0, f >= 1 - z**2 / eta_squared, claim(s * mean <= bound, [s >= 0, s <= 1])]
    best = find(conditions, unknowns=[f, bound], minimize=bound, time_limit=None)
    return dense(Polynomial.of(best(f))) if best else None
