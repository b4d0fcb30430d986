"""Chooses simple rational values for the unknowns, and rounds the Gram matrices to match."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.numbers import near
from sosproof.core.kernel import Term
from sosproof.exact.rationals import denominators
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.program import SOSConstraint, SOSSolution
from sosproof.sos.rounding.grams import round_grams

Values = Mapping[str, fmpq]
Fallback = Callable[[SOSConstraint, Polynomial], tuple[Term, ...] | None]


def round_solution(
    form: ConicForm, grams: Floats, values: Values, fallback: Fallback | None = None
) -> SOSSolution | None:
    """A solution of the first program, from exact values and Gram matrices that nearly fit them."""
    proofs = []
    parts = zip(form.program.constraints, form.by_constraint(grams), form.divisors, strict=True)
    for constraint, own, divisor in parts:
        terms = None
        if not constraint.samples:
            q = constraint.target.at(values)
            terms = round_grams(constraint, q, own, divisor)
            if terms is None and fallback:
                terms = fallback(constraint, q)
            if terms is None:
                return None
        proofs.append(terms)
    return form.reduced.invert(SOSSolution(values, tuple(proofs)))


def interior_values(form: ConicForm, centre: Iterate) -> Iterator[Values]:
    """The coarsest values near the centre that keep some of its margin, and then more of it."""
    wanted = centre.value / 20
    for denominator in denominators(14):
        counts = np.rint(centre.point * denominator)
        grams = form.map.project(centre.grams, form.target(counts / denominator))
        if (margin := form.map.least_eigenvalue(grams)) > wanted:
            point = (fmpq(int(n), denominator) for n in counts)
            yield form.values_at(dict(zip(form.unknowns, point, strict=True)))
            wanted = 2 * margin


def tight_values(form: ConicForm, centre: Iterate) -> Iterator[Values]:
    """With no room to round in, only the very point will do."""
    floats = centre.point.tolist()
    for point in dict.fromkeys(tuple(near(x, error) for x in floats) for error in (1e-3, 1e-5)):
        yield form.values_at(dict(zip(form.unknowns, point, strict=True)))
