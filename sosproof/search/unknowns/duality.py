"""Exact evidence that a program has no better values, or none at all. It runs in the worker."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from sosproof.core.algebra import Polynomial, total
from sosproof.core.algebra.numbers import binary
from sosproof.core.kernel import Certificate, DualBound
from sosproof.core.kernel.duals import WeightedPseudoexpectation
from sosproof.errors import InvalidCertificate, TooLarge
from sosproof.exact.congruences import certified
from sosproof.exact.facts import Fact
from sosproof.exact.rationals import simple_fraction
from sosproof.exact.terms import ONE, ZERO
from sosproof.search.attempts import basis_for
from sosproof.search.duality import narrowing
from sosproof.search.findings import Proof, Report
from sosproof.search.options import Options
from sosproof.search.unknowns.levels import scaling_for
from sosproof.search.unknowns.problem import Problem
from sosproof.sos.program import AffinePolynomial, SOSConstraint
from sosproof.sos.rounding.moments import dual_solutions
from sosproof.tolerances import ATTAINED_GAP

log = logging.getLogger(__name__)

KNOWN = "`"  # the column for a target's known part, by a name that no unknown can have


class DualSearch:
    """No values cost less than a limit just if none meet the further claim cost ≤ limit."""

    def __init__(self, problem: Problem, options: Options, best: Proof | None) -> None:
        self.cost, self.options, self.unknowns = problem.cost, options, frozenset(problem.unknowns)
        theorems = list(best.certificate.check().values()) if best else []
        self.blanks: list[WeightedPseudoexpectation] = []
        for k, claim in enumerate(problem.claims):
            for relation in claim.inequalities(self.unknowns):
                degree = relation.polynomial.degree_without(self.unknowns)
                if options.degree is None:
                    degree = max([degree, *(g.degree for g in claim.given)])
                    degree += degree % 2
                    if theorems:  # a product of an interval's ends takes Putinar one more
                        degree = max(degree, theorems[k].degree + (not theorems[k].putinar))
                degree = max(degree, options.degree or 0)
                self.blanks.append(
                    WeightedPseudoexpectation(
                        claim.given, relation, degree, {}, reduced=True, unknowns=self.unknowns
                    )
                )
        self.constraints = list(map(self.constraint, self.blanks))
        log.info("rounding a dual solution")

    def constraint(self, blank: WeightedPseudoexpectation) -> SOSConstraint:
        target = AffinePolynomial.of(blank.claim.polynomial, self.unknowns)
        usable = [g for g in blank.hypotheses if g.degree <= blank.degree]
        basis = basis_for(self.options, blank.degree, blank.variables, usable)
        facts, scaling = map(Fact.assumed, blank.hypotheses), scaling_for(target, usable, {}, {})
        return SOSConstraint(target, tuple(facts), basis, scaling=scaling)

    def infeasibility(self) -> DualBound | None:
        return self.rounded(self.constraints, self.blanks, ZERO)

    def report_bounds(self, cost: fmpq, estimate: fmpq, unit: fmpq, report: Report) -> None:
        """One just below the estimate, and then, if it can be, the best values' very cost."""

        def below(negated: fmpq, near: DualBound | None) -> DualBound | None:
            return self.bound(-negated, near)

        for found in narrowing(-estimate, unit, below):
            report(found)
        if _looks_exact(cost, estimate, unit) and (exact := self.bound(cost, exactly=True)):
            report(exact)

    def bound(
        self, limit: fmpq, near: DualBound | None = None, exactly: bool = False
    ) -> DualBound | None:
        blank = WeightedPseudoexpectation(
            (), self.cost <= limit, 0, {(): fmpq(1)}, unknowns=self.unknowns
        )
        constraints = [self.constraint(blank), *self.constraints]
        if exactly:  # the known parts must cancel too, and the limit's weight must be positive
            constraints = [
                replace(c, target=_homogenised(c.target, ZERO if k else -ONE))
                for k, c in enumerate(constraints)
            ]
        return self.rounded(
            constraints, [blank, *self.blanks], self.cost, [blank, *near.parts] if near else ()
        )

    def rounded(
        self,
        constraints: Sequence[SOSConstraint],
        blanks: Sequence[WeightedPseudoexpectation],
        cost: Polynomial,
        near: Sequence[WeightedPseudoexpectation] = (),
    ) -> DualBound | None:
        for solution in dual_solutions(constraints, blanks, self.options.solver, near):
            parts = solution[-len(self.blanks) :]
            q = total(part.expected_claim() for part in parts)
            weight = solution[0].moments.get((), fmpq()) if cost else -q.constant
            with suppress(InvalidCertificate, TooLarge):
                if weight > 0 and not (q / weight - cost).degree:
                    checked = tuple(certified(part.divided(weight)) for part in parts)
                    Certificate(found := DualBound(self.unknowns, q / weight >= 0, checked)).check()
                    return found
        return None


def _looks_exact(bound: fmpq, estimate: fmpq, unit: fmpq) -> bool:
    """Whether a bound may be the relaxation's very value: it is too simple for a step back."""
    error = binary(ATTAINED_GAP) * unit
    return abs(estimate - bound) <= error and simple_fraction(bound, error, 0.1) == bound


def _homogenised(target: AffinePolynomial, known: Polynomial) -> AffinePolynomial:
    return AffinePolynomial(known, {**target.columns, KNOWN: target.known})
