"""Exact moments that do not come from a solver."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, SupportsFloat

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof.core.algebra import (
    CONTRADICTION,
    Monomial,
    Polynomial,
    Variable,
    printing,
    rational,
    total,
    variable,
    variables_of,
)
from sosproof.core.algebra.division import BOOLEAN, PLUS_MINUS, Rules, square_rules
from sosproof.core.algebra.numbers import binary
from sosproof.core.algebra.sums.tensors import require_no_indices
from sosproof.core.kernel import ExactPseudoexpectation
from sosproof.core.kernel.squares import require
from sosproof.core.syntax import Reader, polynomial
from sosproof.errors import InputError, InvalidCertificate
from sosproof.exact.congruences import certified
from sosproof.moments.lazy import Atoms, Moments, Rescaled, expect, has_square

PointLike = Mapping[Any, ArrayLike]  # such as {"w": [0, 1], "x": 2}


def exact_point(values: Mapping[Any, object]) -> dict[str, fmpq]:
    """`{"w": [0, 1]}` gives values to `w[0]` and `w[1]`."""
    return {
        Variable(str(name), tuple(map(str, index))).name: rational(x)
        for name, value in values.items()
        for index, x in np.ndenumerate(np.asarray(value, dtype=object))
    }


def uniform(points: Sequence[Mapping[str, SupportsFloat]], degree: int, rules: Rules) -> Moments:
    """In floating point, and measured from the first point, in case all are far from the origin."""
    first = {x: float(value) for x, value in points[0].items() if x not in rules}
    columns = {x: [float(point[x]) - first.get(x, 0) for point in points] for x in points[0]}
    atoms = Atoms(columns, [1 / len(points)] * len(points), degree, rules)
    return Rescaled(atoms, {x: binary(value) for x, value in first.items()}, {}, degree)


def probabilities(weights: object, count: int) -> list[fmpq]:
    """Equal by default, and scaled to add up to 1."""
    if not count:
        raise InputError("there is nothing to average over")
    given = [1] * count if weights is None else np.asarray(weights, dtype=object).flat
    shares = list(map(rational, given))
    if len(shares) != count or min(shares) < 0 or not any(shares):
        raise InputError(f"there must be {count} weights, none negative and not all zero")
    whole = sum(shares)
    return [share / whole for share in shares]


def atoms(points: Iterable[Mapping[Any, object]], weights: object, degree: int) -> Atoms:
    listed = list(points) if isinstance(points, Iterable) else [None]
    if not all(isinstance(point, Mapping) for point in listed):
        raise InputError('a distribution is a list of points such as {"w": [0, 1], "x": 2}')
    exact = [exact_point(point) for point in listed if point is not None]
    shares = probabilities(weights, len(exact))
    if any(point.keys() != exact[0].keys() for point in exact):
        raise InputError("every point must give values to the same variables")
    values = {x: [point[x] for point in exact] for x in exact[0]}
    rules = {
        x: (a, b)
        for a, b in (PLUS_MINUS, BOOLEAN)
        for x, column in values.items()
        if all(v * v == a * v + b for v in column)
    }
    return Atoms(values, shares, degree, rules)


def checked_moments(
    source: Mapping[Any, object] | Callable[[Monomial], object], degree: int, given: object
) -> ExactPseudoexpectation:
    """As evidence that the hypotheses have no refutation of this degree."""
    hypotheses = tuple(Reader().hypotheses(given))
    require_no_indices(p for h in hypotheses for p in h.entries)
    listed = {} if callable(source) else _listed(source)
    # A variable that no hypothesis names is brought in by a trivial one.
    free = sorted({x for m in listed for x in m}.difference(variables_of(hypotheses)))
    hypotheses += (total(variable(x) ** 2 for x in free) >= 0,) if free else ()
    blank = ExactPseudoexpectation(hypotheses, CONTRADICTION, degree, {}, reduced=True)
    rules = square_rules(h for h in hypotheses if h.degree <= degree)
    standard = blank.quotient.standard_monomials(blank.variables, degree)
    try:
        table = {
            m: rational(source(m)) if callable(source) else listed[m]
            for m in standard
            if not has_square(m, rules)
        }
    except KeyError as missing:
        raise InputError(f"the moment of {printing.monomial(missing.args[0])} is missing") from None
    padded = defaultdict(fmpq, table)
    table |= {m: expect(padded, rules, Polynomial.monomial(m)) for m in standard if m not in table}
    evidence = replace(blank, moments={m: value for m, value in table.items() if value})
    try:
        require(max(map(len, listed), default=0) <= degree, "a moment is above the degree")
        for m, value in listed.items():
            if (forced := evidence.expect(Polynomial.monomial(m))) != value:
                raise InvalidCertificate(f"the equations make Ẽ[{printing.monomial(m)}] = {forced}")
        if (lowest := min((table.get((x, x), 0), x) for x in blank.variables or [""]))[0] < 0:
            raise InvalidCertificate(f"Ẽ makes the square of {lowest[1]} negative")
        return certified(evidence)
    except InvalidCertificate as error:
        raise InputError(f"these moments are no pseudoexpectation: {error}") from None


def _listed(source: object) -> dict[Monomial, fmpq]:
    if not isinstance(source, Mapping):
        raise InputError('moments map monomials to numbers, such as {"x": 0, "x^2": 1}')
    listed: dict[Monomial, fmpq] = {}
    for key, value in source.items():
        terms = polynomial(key).terms
        if list(terms.values()) != [1]:
            raise InputError(f"{printing.brief(key)} is not a monomial")
        if listed.setdefault(min(terms), rational(value)) != rational(value):
            raise InputError(f"the moment of {printing.brief(key)} is given two values")
    return {(): fmpq(1)} | listed
