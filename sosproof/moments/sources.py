"""Exact moments that do not come from a solver."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import comb
from typing import Any, SupportsFloat

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof.core.algebra import (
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
from sosproof.core.kernel import ExactPseudoexpectation
from sosproof.core.kernel.evidence import MAX_MOMENTS, monomials_up_to
from sosproof.core.syntax import Reader, polynomial
from sosproof.errors import InputError, InvalidCertificate, TooLarge
from sosproof.moments.lazy import Atoms, Moments, Rescaled, expect, monomials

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
) -> tuple[dict[Monomial, fmpq], Rules]:
    hypotheses = Reader().hypotheses(given)
    listed = {} if callable(source) else _listed(source)
    names = sorted({*variables_of(hypotheses), *(x for m in listed for x in m)})
    if comb(len(names) + degree, degree) > MAX_MOMENTS:
        raise TooLarge(f"an exact check is past the limit of {MAX_MOMENTS:,} moments")
    rules = square_rules(h for h in hypotheses if h.degree <= degree)
    try:
        table = {
            m: rational(source(m)) if callable(source) else listed[m]
            for m in monomials(names, degree, rules)
        }
    except KeyError as missing:
        raise InputError(f"the moment of {printing.monomial(missing.args[0])} is missing") from None
    every = {
        m: expect(table, rules, Polynomial({m: fmpq(1)})) for m in monomials_up_to(names, degree)
    }
    # Any pseudoexpectation violates this claim, which brings in all the variables.
    false = total(variable(x) ** 2 for x in names if degree > 1) <= -1
    try:
        if (lowest := min((every.get((x, x), 0), x) for x in names or [""]))[0] < 0:
            raise InvalidCertificate(f"Ẽ makes the square of {lowest[1]} negative")
        ExactPseudoexpectation(tuple(hypotheses), false, degree, every | listed).check()
    except InvalidCertificate as error:
        raise InputError(f"these moments are no pseudoexpectation: {error}") from None
    return table, rules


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
