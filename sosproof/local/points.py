"""Rational points near a floating-point one, on the equations exactly."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, product

from flint import fmpq, fmpz

from sosproof.core.algebra import Hypothesis, Polynomial, Sign, variable
from sosproof.core.algebra.numbers import short_decimal, simplest
from sosproof.core.algebra.polynomial import powers
from sosproof.core.algebra.univariate import dense
from sosproof.errors import TooLarge
from sosproof.sos.scaling import IDENTITY, AffineScaling

Point = dict[str, fmpq]

ROUGH = (fmpq(3, 10), fmpq(3, 100), *(fmpq(10) ** -k for k in (3, 4, 5, 7, 9, 11, 13, 15)))
FINE = tuple(fmpq(10) ** -k for k in range(12, 100, 4))
MAX_COMMON_BITS = 500  # past such a denominator, decimals keep a polynomial's value short
SMALL = tuple(map(fmpq, ("0", "1", "-1", "2", "1/2", "-2", "3", "1/10", "10", "1/3", "5")))


def rational_points(
    near: Mapping[str, fmpq],
    relations: Sequence[Hypothesis],
    scaling: AffineScaling,
    tolerances: Sequence[fmpq] = ROUGH,
) -> Iterator[Point]:
    """Points that satisfy every relation exactly, from the simplest to the nearest.

    `near` is in scaled variables.
    """
    others = [r for r in relations if r.sign is not Sign.ZERO]
    equations = [scaling.apply(r.rows[0][0]) for r in relations if r.sign is Sign.ZERO]
    tried: list[Point] = []
    # A coordinate may be a simple fraction in the user's units, or in the scaled ones.
    for tolerance, units in product(
        tolerances, [scaling] if scaling == IDENTITY else [scaling, IDENTITY]
    ):
        point, common = {}, fmpz(1)
        for x, u in near.items():
            radius = tolerance * max(fmpq(1), abs(u))
            ends = sorted(units.coordinate(x, u + side * radius) for side in (-1, 1))
            if common.bit_length() < MAX_COMMON_BITS:
                point[x] = simplest(*ends)
                common = common.lcm(point[x].q)
            else:
                point[x] = fmpq() if ends[0] <= 0 <= ends[1] else short_decimal(*ends)
        if (point := units.apply_to_point(point)) in tried:
            continue
        tried.append(point)
        try:
            moved = _onto(equations, point) if any(e.at(point) for e in equations) else point
        except TooLarge:
            return
        if moved is not None:
            moved = {x: scaling.coordinate(x, u) for x, u in moved.items()}
            if all(relation.holds_at(moved) for relation in others):
                yield moved


def _onto(equations: list[Polynomial], guess: Point) -> Point | None:
    """Solve for some coordinates, and keep the others as guessed."""
    solved: list[tuple[str, Polynomial]] = []
    chord = True
    while equations := [e for e in equations if e]:
        if not all(e.degree for e in equations):
            return None
        values = _next_values(equations, guess, chord)
        if values is None:
            return None
        # Each guessed coordinate makes a new quadric, as unlikely to have small points.
        if len(values) == 1 and all(p.same(Polynomial.of(guess[x])) for x, p in values.items()):
            chord = False
        solved += values.items()
        equations = [
            e if e.variables.isdisjoint(values) else e.substitute(values) for e in equations
        ]
    point = dict(guess)
    for x, value in reversed(solved):
        point[x] = value.at(point)
    return point


def _next_values(
    equations: list[Polynomial], guess: Point, chord: bool
) -> dict[str, Polynomial] | None:
    if lone := {min(e.variables): e for e in equations if len(e.variables) == 1}:
        roots = {x: _roots(e) for x, e in lone.items()}
        if not all(roots.values()):
            return None
        return {x: Polynomial.of(min(roots[x], key=lambda r: abs(r - guess[x]))) for x in roots}
    for e in equations:
        nonlinear = {x for m in e.terms if len(m) > 1 for x in m}
        if linear := sorted(e.variables - nonlinear):
            x = max(linear, key=lambda x: abs(e.terms[x,]))
            return {x: variable(x) - e / e.terms[x,]}
    e = min(equations, key=lambda e: e.degree)
    height = dict.fromkeys(sorted(e.variables), 0)
    for x, exponent in {power for m in e.terms for power in powers(m)}:
        height[x] = max(height[x], exponent)
    shared = any(other is not e and not other.variables.isdisjoint(height) for other in equations)
    lone_quadric = e.degree == 2 and min(height.values()) == 2 and not shared
    if chord and lone_quadric and (point := _chord(e, guess)):
        return {x: Polynomial.of(value) for x, value in point.items()}
    # Keep the variables of low degree for last: they can be solved for.
    x = max(height, key=lambda x: (height[x], abs(guess[x])))
    return {x: Polynomial.of(guess[x])}


def _chord(quadric: Polynomial, guess: Point) -> Point | None:
    """A line through one rational point of a quadric meets it again in a rational point."""
    names = sorted(quadric.variables)
    for base in _small_points(quadric):
        t = variable(names[0])
        line = quadric.substitute({x: base[x] + t * (guess[x] - base[x]) for x in names})
        for step in _roots(line):
            if abs(step - 1) < fmpq(1, 2):
                return {x: base[x] + step * (guess[x] - base[x]) for x in names}
    return None


@lru_cache(maxsize=64)
def _small_points(quadric: Polynomial) -> list[Point]:
    *others, last = sorted(quadric.variables)
    tries = (
        dict(zip(others, values, strict=True))
        for values in islice(product(SMALL, repeat=len(others)), 300)
    )
    points = (base | {last: root} for base in tries for root in _roots(quadric.substitute(base)))
    return list(islice(points, 3))


def _roots(p: Polynomial) -> list[fmpq]:
    """The rational roots of a polynomial in one variable."""
    return [root for root, _ in dense(p).roots()] if p.degree else []
