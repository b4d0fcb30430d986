"""Small programs for the tests of the pipeline, and a way to solve them without a search."""

from dataclasses import replace

import sosproof as sos
from sosproof.core.kernel import Identity
from sosproof.exact.facts import Fact
from sosproof.sos.basis import MonomialBasis
from sosproof.sos.conic import ConicForm
from sosproof.sos.feasibility import FeasibilitySearch
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram
from sosproof.sos.reductions import REDUCTIONS, reduce


def constraint(target, degree, given=(), **basis):
    target = target if isinstance(target, AffinePolynomial) else AffinePolynomial(target)
    given = list(sos.System(given))
    names = target.support.variables.union(*(r.variables for r in given))
    dense = replace(MonomialBasis.dense(degree, names, given), **basis)
    return SOSConstraint(target, tuple(map(Fact.assumed, given)), dense)


def bound(f, degree, given=(), **basis):
    return constraint(AffinePolynomial.less_bound(f), degree, given, **basis)


def form(constraint, chain=REDUCTIONS):
    reduced = reduce(SOSProgram.of(constraint), chain)
    return reduced and ConicForm(reduced)


def optimum(form):
    return -float(form.cost_at(form.optimum().value))


def checks(claim, solution):
    return bool(sos.Certificate({"claim": Identity(claim, solution.terms[0])}).check())


def proves(claim, form):
    solution = form and FeasibilitySearch(form).solution()
    return bool(solution) and checks(claim, solution)
