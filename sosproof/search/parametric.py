"""Proofs of a given degree, in which parameters such as √5 count toward no degree."""

from collections.abc import Sequence
from dataclasses import replace

from sosproof.core.algebra import Hypothesis, Relation, Sign, variables_of
from sosproof.core.kernel import Assume, Certificate, Identity, Instance, Step
from sosproof.exact.terms import times
from sosproof.search.findings import Finding, Proof, Unknown
from sosproof.search.options import Options
from sosproof.search.proving import ProofSearch
from sosproof.worker import Deadline

EXTRA_DEGREES = 3  # that the parameters may add to an identity, beyond what they add to the claim


def prove(
    claim: Relation, given: Sequence[Hypothesis], options: Options, deadline: Deadline
) -> Finding:
    """In the worker: raise the total degree, and return the first proof that is low enough."""
    degree, parameters = options.degree or 0, options.parameters
    if not isinstance(first := ProofSearch(claim, given, options, deadline).run(), Unknown):
        return first
    others = frozenset(variables_of([claim, *given])) - parameters
    least = degree + max(sum(x in parameters for x in m) for m in [(), *claim.polynomial.terms])
    limits = options.limits or (
        ((others, degree),) if others and claim.sign is not Sign.ZERO else ()
    )
    products = _products(parameters, given)
    for total in range(max(least, degree + 1), least + EXTRA_DEGREES + 1):
        wider = replace(options, degree=total, limits=limits)
        found = ProofSearch(claim, [*given, *products], wider, deadline).run()
        if isinstance(found, Proof):
            (theorem,) = found.certificate.check().values()
            used = tuple(step for each, step in products.items() if each in theorem.hypotheses)
            step = Instance(theorem.step, {}, used) if used else theorem.step
            certificate = Certificate({"claim": step}, parameters)
            if (theorem := certificate.check()["claim"]).putinar and theorem.degree <= degree:
                return Proof(certificate)
    return first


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
