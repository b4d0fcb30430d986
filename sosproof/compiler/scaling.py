"""Changes of variables that bring a problem to unit size, where solvers are accurate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import comb, prod
from math import log2 as float_log2

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from sosproof.algebra import (
    Hypothesis,
    Monomial,
    Polynomial,
    collect,
    variable,
    variables_of,
)
from sosproof.algebra.division import Rule, square_rules
from sosproof.algebra.numbers import binary, log2, simplest
from sosproof.compiler.boxes import box_of

MAX_SHIFTED_TERMS, MAX_SHIFTED_DEGREE = 300, 12


@dataclass(frozen=True)
class Frame:
    """x = centre + scale·u. The variable u goes by the name of x."""

    scale: Mapping[str, fmpq] = field(default_factory=dict)
    centre: Mapping[str, fmpq] = field(default_factory=dict)

    def inward(self, p: Polynomial) -> Polynomial:
        """p as a polynomial in u."""
        return _stretch(_shift(p, self.centre), self.scale)

    def outward(self, p: Polynomial) -> Polynomial:
        """A polynomial in u as one in x."""
        names = p.variables
        scale = {x: 1 / self.scale[x] for x in names if x in self.scale}
        return _shift(_stretch(p, scale), {x: -self.centre[x] for x in names if x in self.centre})

    def outward_moments(self, framed: Mapping[Monomial, float]) -> dict[Monomial, float]:
        """The moments of x that follow from those of u."""
        scale = {x: float(s) for x, s in self.scale.items()}
        moments = {m: value * prod(scale.get(x, 1) for x in m) for m, value in framed.items()}
        holders = defaultdict(list)
        for m in sorted(moments, key=len, reverse=True) if self.centre else ():
            for x in self.centre.keys() & m:
                holders[x].append(m)
        for x, held in sorted(holders.items()):
            c = float(self.centre[x])
            for m in held:  # the highest first, since each reads the lower ones unshifted
                i, n = m.index(x), m.count(x)
                lower = [m[:i] + m[i + k :] for k in range(n + 1)]
                if all(part in moments for part in lower):
                    moments[m] = sum(comb(n, k) * c**k * moments[lower[k]] for k in range(n + 1))
                else:
                    moments.pop(m, None)
        return moments

    def framed(self, point: Mapping[str, fmpq]) -> dict[str, fmpq]:
        return {x: (v - self.centre.get(x, 0)) / self.scale.get(x, 1) for x, v in point.items()}

    def axis(self, name: str) -> Polynomial:
        """u, as a polynomial in x."""
        return self.outward(variable(name))

    def coordinate(self, name: str, u: fmpq) -> fmpq:
        return self.centre.get(name, 0) + self.scale.get(name, 1) * u

    @staticmethod
    def of(axes: Mapping[str, tuple[fmpq, fmpq]]) -> Frame:
        """From each variable's centre and scale."""
        return Frame(
            {x: scale for x, (_, scale) in axes.items() if scale != 1},
            {x: centre for x, (centre, _) in axes.items() if centre},
        )


def balanced(relations: Sequence[Hypothesis], goals: Sequence[Polynomial] = ()) -> Frame:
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
    return Frame.of(axes | two_valued(relations))


def natural(
    relations: Sequence[Hypothesis], goals: Sequence[Polynomial], free_constant: bool = False
) -> Frame:
    """As `balanced`, but first undo a shift of the variables, if that leaves far fewer terms."""
    polynomials = [*goals, *(p for r in relations for p in r.entries)]
    count = sum(len(p.terms) for p in polynomials)
    centre = _depressing(polynomials, square_rules(relations)) if count <= MAX_SHIFTED_TERMS else {}
    shifted = (_shift(p, centre) for p in polynomials)
    if not centre or 4 * _variable_terms(shifted) > 3 * _variable_terms(polynomials):
        return balanced(relations, goals)
    values = {x: variable(x) + c for x, c in centre.items()}
    moved = [p.substitute(values) for p in goals]
    frame = balanced(
        [r.substitute(values) for r in relations], [p - p.constant * free_constant for p in moved]
    )
    return Frame(frame.scale, {**frame.centre, **centre})


def _variable_terms(polynomials: Iterable[Polynomial]) -> int:
    return sum(bool(m) for p in polynomials for m in p.terms)


def _depressing(polynomials: Sequence[Polynomial], fixed: Container[str]) -> dict[str, fmpq]:
    """For each variable, the shift that removes the term just under its highest."""
    centre: dict[str, fmpq] = {}
    for p in polynomials:
        for x in sorted(p.variables - centre.keys()):
            top = max(p.terms, key=lambda m: (m.count(x), len(m), m))
            if 1 < (power := top.count(x)) <= MAX_SHIFTED_DEGREE and x not in fixed:
                i = top.index(x)
                centre[x] = -p.terms.get(top[:i] + top[i + 1 :], fmpq()) / (power * p.terms[top])
    return {x: c for x, c in centre.items() if c}


def fitted(
    relations: Sequence[Hypothesis],
    base: Frame,
    point: Mapping[str, float] | Mapping[str, fmpq] | None = None,
    centred: bool = False,
) -> Frame:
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
    for x, (low, high) in box_of(relations).items():
        if np.isfinite(high - low) and high > low:
            radius = _power_of_two((high - low) / 2)
            axes[x] = _near((low + high) / 2, radius / 8), radius
    if centred:
        for x, v in free.items():
            scale = min(units[x], axes.get(x, (0, units[x]))[1])
            axes[x] = v if isinstance(v, fmpq) else _near(v, scale / 64), scale
    return Frame.of(axes | two_valued(relations))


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


def _near(value: float, tolerance: fmpq) -> fmpq:
    return simplest(binary(value) - tolerance, binary(value) + tolerance)


def _shift(p: Polynomial, by: Mapping[str, fmpq]) -> Polynomial:
    # One variable at a time: expanding every term in full would repeat most of the work.
    for x in p.variables & by.keys() if by else ():
        p = p.substitute({x: collect([((x,), fmpq(1)), ((), by[x])])})
    return p


def _stretch(p: Polynomial, by: Mapping[str, fmpq]) -> Polynomial:
    if not by:
        return p
    terms = dict(p.terms)
    for monomial in terms:
        for x in monomial:
            terms[monomial] *= by.get(x, 1)
    return Polynomial(terms)
