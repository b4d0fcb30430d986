"""Exact points near a floating-point one, where the equations leave no rational point.

Some coordinates are rounded, and Newton's method solves for the others. The checker's interval
test then confirms a small box around them.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf

import numpy as np
from flint import fmpq, fmpz, fmpz_mat
from scipy.linalg import qr

from sosproof._arrays import Floats
from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, total, variable
from sosproof.core.algebra.factoring import factors
from sosproof.core.algebra.numbers import approximate, binary, near, power_of_two
from sosproof.core.algebra.points import MAX_BOX, Evaluation, Point, Side
from sosproof.core.kernel.reading import budget_for
from sosproof.errors import TooLarge
from sosproof.exact.matrices import determinant
from sosproof.exact.rationals import simple_fraction
from sosproof.sos.scaling import IDENTITY, AffineScaling

TIGHT = 1e-7  # a relation's distance from the point
DEPENDENT, NEARLY_DEPENDENT = 1e-7, 1e-2  # a pivot of the Jacobian
BOX_DIGITS, LATTICE_DIGITS, WEIGHT_DIGITS = 24, 1_000, 100
BYTES_PER_TERM = 5
MAX_FIELD_DEGREE, MAX_FIELD_VARIABLES, MAX_DEFLATED_VARIABLES = 16, 12, 6


def algebraic_points(
    start: Mapping[str, float],
    relations: Sequence[Hypothesis],
    scaling: AffineScaling = IDENTITY,
    tolerances: Sequence[float] = (1e-2, 1e-5, 1e-9),
) -> Iterator[Point]:
    """Points at which every relation surely holds. `start` is in the user's own variables."""
    if not np.abs(list(start.values())).max(initial=0) < 1e50:
        return
    units = {x: max(abs(v), approximate(scaling.scale.get(x, fmpq(1)))) for x, v in start.items()}
    at = {x: binary(v) for x, v in start.items()}
    equations = list(dict.fromkeys(_tight(relations, at, units)))
    if not 0 < len(equations) <= 2 * MAX_BOX:
        return
    for system in _System(equations, units).forms(at):
        for tolerance in tolerances if len(system.units) < len(start) else tolerances[:1]:
            free = (x for x in start if x not in system.units)
            rounded = {x: near(start[x], tolerance * units[x]) for x in free}
            for point in system.points(at | rounded):
                if holds := _truth(point, relations):
                    yield point
                if holds is not None:  # the others describe the same point
                    break


def _truth(point: Point, relations: Sequence[Hypothesis]) -> bool | None:
    """None if this description of the point leaves it open."""
    # Its certificate will list the relations, and so earn at least this much work.
    sizes = (BYTES_PER_TERM * len(p.terms) for r in relations for p in r.entries)
    with suppress(TooLarge), budget_for(sizes):
        truths = set(map(Evaluation(point).truth, relations)) if point.exists() else {None}
        return False if False in truths else None if None in truths else True
    return None


def _tight(
    relations: Sequence[Hypothesis], at: Mapping[str, fmpq], units: Mapping[str, float]
) -> Iterator[Polynomial]:
    """For each equation and each weak inequality that is tight, the factor that vanishes."""

    def distance(p: Polynomial) -> float:
        slope = sum(abs(approximate(p.derivative(x).at(at))) * units[x] for x in p.variables)
        value = abs(approximate(p.at(at)))
        return value / slope if slope else inf if value else 0

    for r in relations:
        if isinstance(r, Relation) and r.degree and r.sign is not Sign.POSITIVE:
            p = r.polynomial
            # A descent stops farther from a multiple root, but then the relation fails there.
            if r.sign is Sign.ZERO or p.at(at) < 0 or distance(p) < TIGHT:
                yield min(factors(p), key=distance)


class _System:
    """Equations, in unknowns whose sizes are the `units`."""

    def __init__(self, equations: Sequence[Polynomial], units: Mapping[str, float]) -> None:
        self.equations, self.units = equations, units

    def jacobian(self, at: Mapping[str, fmpq]) -> Floats:
        matrix = np.zeros((len(self.equations), len(self.units)))
        place = {x: k for k, x in enumerate(self.units)}
        for row, e in zip(matrix, self.equations, strict=True):
            for x in e.variables & place.keys():
                row[place[x]] = approximate(e.derivative(x).at(at)) * self.units[x]
        return np.nan_to_num(matrix, posinf=0, neginf=0)

    def forms(self, at: Mapping[str, fmpq]) -> Iterator["_System"]:
        """Square systems that may fix the point. The last suits one where the equations touch.

        There some minors of the Jacobian vanish too, and adding them is known as deflation.
        """
        yield self.regular(at)
        if len(self.units) > MAX_DEFLATED_VARIABLES:
            return
        regular = self.regular(at, NEARLY_DEPENDENT)
        if touching := [e for e in self.equations if e not in regular.equations]:
            minors = (
                determinant(
                    [
                        [p.derivative(y) for y in (*regular.units, x)]
                        for p in (*regular.equations, e)
                    ]
                )
                for e in touching
                for x in self.units
                if x not in regular.units
            )
            yield _System([*regular.equations, *filter(None, minors)], self.units).regular(at)

    def regular(self, at: Mapping[str, fmpq], least: float = DEPENDENT) -> "_System":
        """As many independent equations as there are, and as many unknowns for them to fix."""
        if not (self.equations and self.units):
            return _System([], {})
        sizes = {x: abs(v) for x, v in at.items()} | {x: binary(u) for x, u in self.units.items()}
        scales = [
            Polynomial({m: abs(c) for m, c in e.terms.items()}).at(sizes) for e in self.equations
        ]
        jacobian = self.jacobian(at) / (np.array([[approximate(s)] for s in scales]) + 1e-300)
        triangle, columns = qr(jacobian, mode="r", pivoting=True)
        rank = int((np.abs(np.diag(triangle)) > least).sum())
        rows = qr(jacobian.T, mode="r", pivoting=True)[1]
        names = list(self.units)
        unknowns = {names[k]: self.units[names[k]] for k in sorted(columns[:rank])}
        return _System([self.equations[k] for k in sorted(rows[:rank])], unknowns)

    def points(self, at: dict[str, fmpq]) -> Iterator[Point]:
        """Near `at`, whose other coordinates stay."""
        values = {x: v for x, v in at.items() if x not in self.units}
        if not self.units:
            yield Point(values)
        if not (self.units and (solution := self.solved(at, BOX_DIGITS + 8))):
            return
        errors = {x: binary(unit) / 10 ** (BOX_DIGITS + 4) for x, unit in self.units.items()}
        guesses = {x: simple_fraction(solution[x], errors[x], 1e-8) for x in self.units}
        if rational := {x: v for x, v in guesses.items() if v is not None}:
            rest = _System(
                self.equations, {x: u for x, u in self.units.items() if x not in rational}
            )
            yield from rest.regular(solution).points(solution | rational)
        yield self.boxed(values, dict(zip(self.units, self.equations, strict=True)), solution)
        # Equations that were dependent vanish only if they divide out, as by a triangular set.
        precise = len(self.units) <= MAX_FIELD_VARIABLES and self.solved(solution, LATTICE_DIGITS)
        if precise and (equations := _triangular({x: precise[x] for x in self.units})):
            yield self.boxed(values, equations, precise)

    def solved(self, at: dict[str, fmpq], digits: int) -> dict[str, fmpq] | None:
        """Newton's method needs only its residuals exactly; its steps may be rough."""
        size = fmpq(1)
        for _ in range(digits // 8 + 8):
            if size > fmpq(1, 10**14):
                jacobian = self.jacobian(at)
                scale = np.abs(jacobian).max(axis=1) + 1e-300
                inverse = np.linalg.pinv(jacobian / scale[:, None], 1e-12) / scale
            residuals = [e.at(at) for e in self.equations]
            level = power_of_two(max(map(abs, residuals)) or fmpq(1))  # floats would underflow
            step = inverse @ [approximate(r / level) for r in residuals]
            if not (np.isfinite(step).all() and (size := binary(np.abs(step).max()) * level) < 1):
                return None
            moves = zip(self.units.items(), step, strict=True)
            at = at | {x: at[x] - binary(unit * move) * level for (x, unit), move in moves}
            if size < fmpq(10) ** -digits:
                return at
        return None

    def boxed(
        self, values: dict[str, fmpq], equations: dict[str, Polynomial], at: Mapping[str, fmpq]
    ) -> Point:
        places = {x: BOX_DIGITS - int(np.log10(unit)) for x, unit in self.units.items()}
        box = {x: Side.around(at[x], places[x], e.substitute(values)) for x, e in equations.items()}
        return Point(values, box)


def _triangular(point: Mapping[str, fmpq]) -> dict[str, Polynomial] | None:
    """Each coordinate's minimal polynomial over the field of those before it. The last is first."""
    basis, equations = [Polynomial.of(1)], {}
    for x in point:
        for degree in range(1, MAX_FIELD_DEGREE // len(basis) + 1):
            lower = [variable(x) ** k * b for k in range(degree) for b in basis]
            monomials = [variable(x) ** degree, *lower]
            if weights := _integer_relation([m.at(point) for m in monomials]):
                equations[x], basis = total(map(Polynomial.__mul__, monomials, weights)), lower
                break
        else:
            return None
    return dict(reversed(equations.items()))


def _integer_relation(numbers: Sequence[fmpq]) -> list[fmpz] | None:
    """Whole weights, the first positive, under which the numbers add up to about 0. By LLL."""
    count = len(numbers)
    digits = min(LATTICE_DIGITS - 10, WEIGHT_DIGITS * count)
    scale = fmpq(10) ** digits / max(map(abs, numbers))
    rows = [
        [int(i == j) for j in range(count)] + [(scale * v).floor()] for i, v in enumerate(numbers)
    ]
    *weights, miss = fmpz_mat(rows).lll().tolist()[0]
    # Any numbers have a relation with about digits/count digits in each weight.
    if not weights[0] or max(map(abs, [*weights, miss])) ** count > 10 ** (digits * 3 // 4):
        return None
    return weights if weights[0] > 0 else [-w for w in weights]
