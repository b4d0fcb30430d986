"""The other side of a relaxation's value: exact moments that nearly attain a proved bound."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import prod
from typing import TypeVar

from flint import fmpq

from sosproof.core.algebra import variables_of
from sosproof.core.algebra.numbers import binary, short_decimal
from sosproof.core.kernel import ExactPseudoexpectation
from sosproof.errors import TooLarge
from sosproof.exact.congruences import certified
from sosproof.exact.facts import Fact
from sosproof.search.attempts import basis_for
from sosproof.search.incumbent import Incumbent
from sosproof.search.options import Options
from sosproof.sos.program import AffinePolynomial, SOSConstraint
from sosproof.sos.rounding.moments import separating_moments
from sosproof.sos.scaling import AffineScaling
from sosproof.tolerances import TARGET_GAP

log = logging.getLogger(__name__)

Found = TypeVar("Found")

GAPS = tuple(TARGET_GAP * k for k in (2, 20, 1_000, 100_000))  # a wider one is easier to round


def narrowing(
    value: fmpq, unit: fmpq, attempt: Callable[[fmpq, Found | None], Found | None]
) -> Iterator[Found]:
    """Better and better evidence against limits just above the value.

    The gap widens until an attempt succeeds. It then narrows, each time from the last success.
    """
    slacks = (binary(gap) * unit for gap in GAPS)
    untried = [short_decimal(value + slack / 2, value + slack) for slack in slacks]
    failed: list[fmpq] = []
    found = None
    while untried and not (found := attempt(untried[0], None)):
        failed.append(untried.pop(0))
    while found:
        yield found
        found = attempt(failed.pop(), found) if failed else None


def report_moments(incumbent: Incumbent, options: Options) -> None:
    """Moments against a claim just past the proved bound, if there is one."""
    f, given, bound, degree = incumbent.f, tuple(incumbent.given), incumbent.lower, options.degree
    if bound is None or degree is None:
        return
    log.info(f"degree {degree}: rounding a pseudoexpectation")
    usable = [g for g in given if g.degree <= degree]
    basis = basis_for(options, degree, variables_of([f, *given]), usable)
    facts = tuple(map(Fact.assumed, given))

    def against(
        scaling: AffineScaling, limit: fmpq, near: ExactPseudoexpectation | None
    ) -> ExactPseudoexpectation | None:
        blank = ExactPseudoexpectation(given, f >= limit, degree, {}, reduced=True)
        is_attained = incumbent.upper is not None and incumbent.upper < limit
        if found := is_attained and _at_point(blank, incumbent.point):
            return found
        constraint = SOSConstraint(AffinePolynomial(f - limit), facts, basis, scaling=scaling)
        return separating_moments(constraint, blank.claim, options.solver, near)

    estimate, found = max(bound, incumbent.estimate or bound), None
    for scaling in incumbent.scalings():
        for found in narrowing(estimate, incumbent.unit(bound), partial(against, scaling)):
            incumbent.report(found)
        if found:
            return


def _at_point(
    blank: ExactPseudoexpectation, point: Mapping[str, fmpq]
) -> ExactPseudoexpectation | None:
    with suppress(TooLarge):
        support = [x for x in blank.variables if point.get(x)]
        monomials = blank.quotient.standard_monomials(support, blank.degree)
        moments = {m: prod(map(point.__getitem__, m), start=fmpq(1)) for m in monomials}
        return certified(replace(blank, moments=moments))
    return None
