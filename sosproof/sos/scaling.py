"""Changes of variables that bring a problem to unit size, where solvers are accurate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import log2 as float_log2

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from sosproof.core.algebra import (
    Hypothesis,
    Monomial,
    Polynomial,
    Sign,
    collect,
    variable,
    variables_of,
)
from sosproof.core.algebra.division import Rule, square_rules
from sosproof.core.algebra.numbers import binary, log2, simplest
from sosproof.moments.lazy import Moments
from sosproof.sos.boxes import box_of

# A shift makes a polynomial dense, so only small ones get one, or those that seem far off.
MAX_SHIFTED_TERMS, MAX_FAR_TERMS, MAX_SHIFTED_DEGREE = 300, 3_000, 12
FEW_SHIFTS = 30
FAR = 20  # how many times its own size a problem must lie from the origin, to be called far


@dataclass(frozen=True)
class AffineScaling:
    """x = centre + scale·u. The variable u goes by the name of x."""

    scale: Mapping[str, fmpq] = field(default_factory=dict)
    centre: Mapping[str, fmpq] = field(default_factory=dict)

    def apply(self, p: Polynomial) -> Polynomial:
        """p as a polynomial in u."""
        return _stretch(_shift(p, self.centre), self.scale)

    def invert(self, p: Polynomial) -> Polynomial:
        """A polynomial in u as one in x."""
        if not (self.scale or self.centre):
            return p
        names = p.variables
        scale = {x: 1 / self.scale[x] for x in names if x in self.scale}
        return _shift(_stretch(p, scale), {x: -self.centre[x] for x in names if x in self.centre})

    def apply_to_point(self, point: Mapping[str, fmpq]) -> dict[str, fmpq]:
        return {x: (v - self.centre.get(x, 0)) / self.scale.get(x, 1) for x, v in point.items()}

    def axis(self, name: str) -> Polynomial:
        """u, as a polynomial in x."""
        return self.invert(variable(name))

    def coordinate(self, name: str, u: fmpq) -> fmpq:
        return self.centre.get(name, 0) + self.scale.get(name, 1) * u

    @staticmethod
    def of(axes: Mapping[str, tuple[fmpq, fmpq]]) -> AffineScaling:
        """From each variable's centre and scale."""
        return AffineScaling(
            {x: scale for x, (_, scale) in axes.items() if scale != 1},
            {x: centre for x, (centre, _) in axes.items() if centre},
        )


IDENTITY = AffineScaling()


def balanced(relations: Sequence[Hypothesis], goals: Sequence[Polynomial] = ()) -> AffineScaling:
    """Powers of ten that even out the coefficients.

    An ordinary problem is left as it is, so that its proof keeps small numbers.
    """
    names = variables_of([*relations, *goals])
    polynomials = [*goals, *(p for r in relations for p in r.entries)]
    tens = _balance([p for p in polynomials if len(p.terms) > 1], names) / float_log2(10)
    # Round about the common fractional part, or scales that are nearly equal would fall apart.
    phase = (np.angle(np.exp(2j * np.pi * tens).sum()) / (2 * np.pi) + 0.7) % 1 - 0.7
    tens = np.rint(tens - phase) * (np.abs(tens).max(initial=0) > 0.8)
    axes = {x: (fmpq(), fmpq(10) ** int(t)) for x, t in zip(names, tens, strict=True)}
    return AffineScaling.of(axes | two_valued(relations))


def shifted_and_balanced(
    relations: Sequence[Hypothesis], goals: Sequence[Polynomial], free_constant: bool = False
) -> AffineScaling:
    """As `balanced`, but first undo a shift, if it is far or that leaves far fewer terms.

    With a `free_constant`, the goals' constant terms are of no account.
    """
    polynomials = [*goals, *(p for r in relations for p in r.entries)]
    centre = _centering_shift(polynomials, square_rules(relations))
    if not centre:
        return balanced(relations, goals)
    moved = [_shift(p, centre) for p in polynomials]
    if free_constant:
        moved[: len(goals)] = [p - p.constant for p in moved[: len(goals)]]
    curved = [p for p in moved if p.degree > 1 and not p.variables.isdisjoint(centre)]
    fewer = 4 * _variable_terms(moved) <= 3 * _variable_terms(polynomials)
    if not (fewer or all(_is_far(p.terms, p.degree, centre) for p in curved)):
        return balanced(relations, goals)
    values = {x: variable(x) + c for x, c in centre.items()}
    scaling = balanced([r.substitute(values) for r in relations], moved[: len(goals)])
    return AffineScaling(scaling.scale, {**scaling.centre, **centre})


def _variable_terms(polynomials: Iterable[Polynomial]) -> int:
    return sum(bool(m) for p in polynomials for m in p.terms)


def _is_far(terms: Mapping[Monomial, fmpq], degree: int, centre: Mapping[str, fmpq]) -> bool:
    """Whether, as far out as the centre is, the terms of this degree dwarf the lower ones."""
    sizes, point = [fmpq(), fmpq()], defaultdict(fmpq, centre)
    for m, c in terms.items():
        sizes[len(m) == degree] += abs(Polynomial({m: c}).at(point))
    return FAR * sizes[0] < sizes[1]


def _centering_shift(polynomials: Sequence[Polynomial], fixed: Container[str]) -> dict[str, fmpq]:
    """The shift that removes the terms just under the highest, as in depressing a cubic.

    Those terms are linear in the shift. Where they leave it free, the next degree down decides.
    """
    count = sum(len(p.terms) for p in polynomials)
    if count > MAX_SHIFTED_TERMS:
        bits = (c.height_bits() for p in polynomials for m, c in p.terms.items() if m)
        if count > MAX_FAR_TERMS or max(bits) < 24:
            return {}
    names = frozenset().union(*(p.variables for p in polynomials))
    shift = {x: Polynomial.monomial((x,)) for x in names if x not in fixed}  # affine, in itself
    for p in polynomials:
        for degree in range(p.degree if p.degree <= MAX_SHIFTED_DEGREE else 0, 1, -1):
            if any(shift[x].degree for x in p.variables & shift.keys()):
                shift = _depressing(p, degree, shift)
    return {x: form.constant for x, form in shift.items() if form.constant}


def _depressing(p: Polynomial, degree: int, shift: dict[str, Polynomial]) -> dict[str, Polynomial]:
    """Narrow the shifts down, so that they remove what they can of the terms under a degree."""
    centre = {x: form.constant for x, form in shift.items() if form.constant}
    terms = _shift(p, centre).terms
    moves = {x: form - form.constant for x, form in shift.items() if form.degree}
    rows: dict[Monomial, dict[Monomial, fmpq]] = defaultdict(dict)
    for m, c in terms.items():
        if len(m) == degree - 1:
            rows[m][()] = c
        for x in moves.keys() & m if len(m) == degree else ():
            rows[m[: m.index(x)] + m[m.index(x) + 1 :]][x,] = c * m.count(x)
    left, dependents = {}, defaultdict[str, set[str]](set)
    for y, form in moves.items():
        for x in form.variables:
            dependents[x].add(y)
    for m in sorted(rows, key=lambda m: (len(set(m)), m)):  # pure powers first
        if rows[m].keys() == {()}:
            left[m] = rows[m][()]
            continue
        equation = collect(
            (n, c * weight)
            for key, c in rows[m].items()
            for n, weight in (moves[key[0]].terms.items() if key else [((), fmpq(1))])
        )
        if not equation.degree:
            left[m] = equation.constant
            continue
        x = max(sorted(equation.variables), key=lambda x: abs(equation.terms[x,]))
        value = {x: Polynomial.monomial((x,)) - equation / equation.terms[x,]}
        for y in dependents.pop(x):
            moves[y] = moves[y].substitute(value) if moves[y].terms != {(x,): 1} else value[x]
            for other in moves[y].variables:
                dependents[other].add(y)
    narrowed = shift | {x: form + centre[x] if x in centre else form for x, form in moves.items()}
    if 2 * sum(map(bool, left.values())) <= len(left):
        return narrowed
    # Most of those terms stay, so this is no shift of a simpler polynomial, unless it is far.
    top = {m: c for m, c in terms.items() if len(m) == degree}
    if _is_far(top | left, degree, {x: form.constant for x, form in narrowed.items()}):
        return narrowed
    return {x: Polynomial.of(centre.get(x, 0)) if x in p.variables else s for x, s in shift.items()}


def fitted(
    relations: Sequence[Hypothesis],
    base: AffineScaling,
    point: Mapping[str, float] | Mapping[str, fmpq] | None = None,
    centred: bool = False,
) -> AffineScaling:
    """Fit the box that the relations imply, and elsewhere the size of a point that matters.

    If `centred`, that point becomes the origin.
    """
    axes = {
        x: (base.centre.get(x, fmpq()), base.scale.get(x, fmpq(1)))
        for x in (*base.scale, *base.centre)
    }
    discrete = square_rules(relations)
    free = {x: v for x, v in (point or {}).items() if x not in discrete}
    units = {x: base.scale.get(x, fmpq(1)) for x in free}
    if free and not centred:
        sizes = {
            x: abs(float(v) - float(base.centre.get(x, 0))) / float(units[x])
            for x, v in free.items()
        }
        # A lone small coordinate is luck, and no reason to squeeze its axis.
        typical = max(1, float(np.median(list(sizes.values()))))
        for x, size in sizes.items():
            axes[x] = base.centre.get(x, fmpq()), units[x] * _power_of_two(max(typical, size))
    # A shift would cost an equation such as xy = 0 its form, and a box its digits.
    equations = (r.rows[0][0] for r in relations if r.sign is Sign.ZERO)
    pinned = {x for p in equations if len(p.terms) == 1 for x in p.variables}
    values = {x: variable(x) + c for x, c in base.centre.items() if x not in discrete}
    for x, (low, high) in box_of([r.substitute(values) for r in relations]).items():
        if np.isfinite(high - low) and high > low:
            radius = _power_of_two((high - low) / 2)
            middle = binary((low + high) / 2) + (base.centre[x] if x in values else 0)
            axes[x] = fmpq() if x in pinned else _near(middle, radius / 8), radius
    if centred:
        for x, v in free.items():
            scale = min(units[x], axes.get(x, (0, units[x]))[1])
            axes[x] = v if isinstance(v, fmpq) else _near(binary(v), scale / 64), scale
    return AffineScaling.of(axes | two_valued(relations))


def refitted(scaling: AffineScaling, moments: Moments, names: Iterable[str]) -> AffineScaling:
    """Fit these variables to where a solution lies, from its moments under the old scaling."""
    scale, centre = dict(scaling.scale), dict(scaling.centre)
    for x in names:
        if (x,) in moments and (x, x) in moments:
            mean, old = moments[x,], scale.get(x, fmpq(1))
            # A solver leaves a spread of its own, so the true one may be far smaller still.
            spread = max(moments[x, x] - mean**2, 1e-6) ** 0.5
            scale[x] = old * _power_of_two(2 * spread)
            centre[x] = _near(scaling.coordinate(x, binary(mean)), scale[x] / 2)
    return AffineScaling.of(
        {x: (centre.get(x, fmpq()), scale.get(x, fmpq(1))) for x in scale | centre}
    )


def _balance(polynomials: list[Polynomial], names: list[str]) -> np.ndarray:
    """The log-scales that make each polynomial's coefficients most alike, by least squares."""
    if not polynomials:
        return np.zeros(len(names))
    column = {x: j for j, x in enumerate(names)}
    monomials = [m for p in polynomials for m in p.terms]
    logs = np.array([log2(c) for p in polynomials for c in p.terms.values()])
    if np.abs(logs).max() < 3:
        return np.zeros(len(names))
    starts = np.cumsum([0, *map(len, monomials)])
    factors = [column[x] for m in monomials for x in m]
    exponents = sparse.csr_array((np.ones(len(factors)), factors, starts), (len(logs), len(names)))
    counts = np.array([len(p.terms) for p in polynomials])
    owner = np.repeat(np.arange(len(counts)), counts)

    def centred(v: np.ndarray) -> np.ndarray:
        return np.asarray(v - (np.bincount(owner, v) / counts)[owner])

    system = LinearOperator(
        exponents.shape,
        lambda s: centred(exponents @ s),
        lambda r: exponents.T @ centred(r),
        dtype=float,
    )
    return np.asarray(lsqr(system, -centred(logs), damp=1e-3)[0])


def two_valued(relations: Sequence[Hypothesis]) -> dict[str, tuple[fmpq, fmpq]]:
    """Axes that turn a variable with two rational values into a boolean or a sign."""
    axes = {x: _roots_axis(rule) for x, rule in square_rules(relations).items()}
    return {x: axis for x, axis in axes.items() if axis}


def _roots_axis(rule: Rule) -> tuple[fmpq, fmpq] | None:
    a, b = rule
    if a and not b:
        return fmpq(), a
    square = a * a / 4 + b
    if square > 0 and square.p.is_square() and square.q.is_square():
        return a / 2, fmpq(square.p.isqrt(), square.q.isqrt())
    return None


def _power_of_two(size: float) -> fmpq:
    return fmpq(2) ** round(float_log2(size))


def _near(value: fmpq, tolerance: fmpq) -> fmpq:
    return simplest(value - tolerance, value + tolerance)


def _shift(p: Polynomial, by: Mapping[str, fmpq]) -> Polynomial:
    names = p.variables & by.keys() if by else ()
    values = {x: collect([((x,), fmpq(1)), ((), by[x])]) for x in names}
    if len(values) > FEW_SHIFTS and len(p.terms) < len(values) ** 2:
        return p.substitute(values)
    # One variable at a time: in a dense polynomial, the terms' expansions have much in common.
    for x, value in values.items():
        p = p.substitute({x: value})
    return p


def _stretch(p: Polynomial, by: Mapping[str, fmpq]) -> Polynomial:
    if not by:
        return p
    terms = dict(p.terms)
    for monomial in terms:
        for x in monomial:
            terms[monomial] *= by.get(x, 1)
    return Polynomial(terms)
