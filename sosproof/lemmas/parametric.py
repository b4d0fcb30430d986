"""Proofs of a given degree, in which parameters such as √5 count toward no degree."""

from collections.abc import Sequence
from contextlib import suppress

from sosproof import worker
from sosproof.core.algebra import Hypothesis, Relation, Sign, variables_of
from sosproof.core.kernel import Assume, Certificate, Identity, Instance, Step, Theorem
from sosproof.core.kernel.statements import require_proves
from sosproof.errors import OutOfTime, SolverError
from sosproof.exact.terms import times
from sosproof.search import prove

EXTRA_DEGREES = 3  # that the parameters may add to an identity, beyond what they add to the claim


def prove_for_fixed(
    parameters: frozenset[str],
    claim: Relation,
    given: Sequence[Hypothesis],
    degree: int,
    time_limit: float | None,
) -> Theorem | None:
    """A Putinar proof of at most this degree in the other variables, if one is found."""
    arguments = parameters, claim, given, degree
    with suppress(OutOfTime, SolverError):
        if found := worker.call(search, arguments, worker.Deadline(time_limit)):
            theorem = found.check()["claim"]
            require_proves(theorem, claim, given)
            return theorem
    return None


def search(
    parameters: frozenset[str], claim: Relation, given: Sequence[Hypothesis], degree: int
) -> Certificate | None:
    """In the worker: raise the total degree, and return the first proof that is low enough."""
    others = tuple(x for x in variables_of([claim, *given]) if x not in parameters)
    least = degree + max(sum(x in parameters for x in m) for m in [(), *claim.polynomial.terms])
    products = _products(parameters, given)
    for total in range(max(least, degree + 1), least + EXTRA_DEGREES + 1):
        limit = {others: degree} if others and claim.sign is not Sign.ZERO else None
        if found := prove(claim, [*given, *products], total, None, degree_in=limit).theorem:
            used = tuple(step for product, step in products.items() if product in found.hypotheses)
            step = Instance(found.step, {}, used) if used else found.step
            certificate = Certificate({"claim": step}, parameters)
            if (theorem := certificate.check()["claim"]).putinar and theorem.degree <= degree:
                return certificate
    return None


def _products(parameters: frozenset[str], given: Sequence[Hypothesis]) -> dict[Relation, Step]:
    """A positive parameter may multiply a hypothesis, as a positive number may."""
    signed = [g for g in given if isinstance(g, Relation) and g.sign is not Sign.ZERO]
    pairs = ((p, g) for p in signed if p.variables <= parameters for g in signed)
    steps = (
        Identity(p.polynomial * g.polynomial >= 0, (times(1, Assume(p), Assume(g)),))
        for p, g in pairs
        if not g.variables <= parameters
    )
    return {step.conclusion: step for step in steps}
