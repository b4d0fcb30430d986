"""The searches behind `certify_sample` and `certify_moments`. They run in the worker."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import floor, sqrt

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly

from sosproof.core.algebra import Monomial, Polynomial, Relation
from sosproof.core.algebra.data import exact_table, fingerprint
from sosproof.core.algebra.numbers import approximate, binary, log2, power_of_two
from sosproof.core.algebra.polynomial import indexed, magnitude, variable
from sosproof.core.algebra.univariate import X as T
from sosproof.core.algebra.univariate import sparse
from sosproof.core.kernel import Assume, Identity, Instance, Step, Term, in_order
from sosproof.core.statements.forms import (
    Table,
    centred,
    moment,
    moment_bound,
    multinomial,
    norm,
)
from sosproof.core.statements.indicator import Setting, Statement
from sosproof.core.statements.laws import Law
from sosproof.errors import SolverError
from sosproof.exact.factoring import ldl
from sosproof.exact.facts import Fact
from sosproof.exact.linear import echelon
from sosproof.exact.matrices import scaled_floats
from sosproof.exact.terms import ONE, ZERO, squares, times
from sosproof.exact.univariate import decide
from sosproof.exact.univariate.extremes import rounded_up, upper_bound
from sosproof.sos.basis import MonomialBasis
from sosproof.sos.conic import ConicForm
from sosproof.sos.optimization import near_optimum
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram
from sosproof.sos.reductions import reduce

log = logging.getLogger(__name__)

STEEPEST = 10**4  # no optimum falls faster than this, so condition 1 is tightened to it
GRID = 2**36
SLACK = fmpq(1, 10**6)


@dataclass(frozen=True)
class Fit:
    """Proofs that I >= 0, that I >= 1 − z²/η², and that ‖v‖²·mean I(⟨Xᵢ, v⟩) <= τ on the ball."""

    polynomial: Polynomial
    tau: fmpq
    nonnegative: Step
    dominates: Step
    bound: Step


def sample(given: Table, eta: fmpq, degree: int) -> tuple[int, Fit | None]:
    """The rank of the rows, and a fit unless the rank or the degree is too low for τ < 1."""
    X = exact_table("X", given)
    rank = int(np.linalg.matrix_rank(scaled_floats(fmpq_mat(X.tolist()))[0]))
    return rank, _fit(X, eta, degree) if rank == X.shape[1] and degree >= 4 else None


def _fit(X: Table, eta: fmpq, degree: int) -> Fit:
    """Choose I, and G with mean I(⟨Xᵢ, v⟩) <= G(‖v‖²) on the ball, for the least max s·G(s).

    Going through G keeps the large program at the degree of I, where the direct one is 2 higher.
    """
    d, n, ball = X.shape[1], degree // 2, norm(X.shape[1])
    # The unknowns are I's coefficients in units of `sizes`, G's, and τ.
    sizes = _sizes(X, n)
    means = {f"I{j}": moment(X, 2 * j) / size for j, size in enumerate(sizes)}
    t = norm(1)  # stands for z²/sizes[1], and in the last claim for s
    powers = {f"I{j}": t**j * (sizes[1] ** j / size) for j, size in enumerate(sizes)}
    slope = min(sizes[1] / eta**2, fmpq(STEEPEST))
    gap = AffinePolynomial(
        ZERO, {u: -p for u, p in means.items()} | {f"G{j}": ball**j for j in range(n + 1)}
    )
    peak = {f"G{j}": -(t ** (j + 1)) for j in range(n + 1)} | {"tau": ONE}

    def size_of(monomial: Monomial) -> float:
        return sqrt(approximate(powers[f"I{len(monomial)}"].content))

    def steep_size_of(monomial: Monomial) -> float:
        steep = max(1, float(slope))
        return size_of(monomial) * sqrt((1 + steep if len(monomial) == 1 else 1) / steep)

    constraints = [
        _constraint(gap, [ball <= 1]),
        _constraint(AffinePolynomial(ZERO, powers), norm=size_of),
        _constraint(AffinePolynomial(slope * t - 1, powers), norm=steep_size_of),
        _constraint(AffinePolynomial(ZERO, peak), [t <= 1]),
    ]
    values, terms = _least("tau", constraints)
    f = fmpq_poly([values[u] / size for u, size in zip(means, sizes, strict=True)])(T * T)
    g = fmpq_poly([values[f"G{j}"] for j in range(n + 1)])
    mean, above = AffinePolynomial(ZERO, means).at(values), gap.at(values)
    # In one variable, proofs from the roots are shorter than the solver's.
    statements = Setting(eta, Law()).statements(f, fmpq())
    nonnegative, dominates = (decide(statements[k][1], []) for k in ("nonnegative", "dominates"))
    assert isinstance(nonnegative, Identity) and isinstance(dominates, Identity)
    tau = rounded_up(upper_bound(T * g, fmpq(), fmpq(1)), SLACK)
    # τ − ‖v‖²·mean = (τ − s·G(s)) + ‖v‖²·(G(s) − mean), at s = ‖v‖².
    lengthwise = times(1, _on_ball(tau - T * g, d))
    across = squares(((1, p) for p in indexed("v", d)), Identity(above >= 0, terms))
    # The last term makes it assume the ball even if the others do not, as a computed step needs.
    bound = Identity(ball * mean <= tau, (lengthwise, across, times(0, Assume(ball <= 1))))
    return Fit(sparse(f, "z"), tau, nonnegative, dominates, bound)


def _sizes(X: Table, top: int) -> list[fmpq]:
    """About the mean of ⟨Xᵢ, v⟩^2j, over the rows and the unit vectors v, for j up to `top`."""
    d, lengths = X.shape[1], (X * X).sum(axis=1)
    shares = (Law(d).moment(2 * j) / d**j for j in range(top + 1))
    return [power_of_two((lengths**j).sum() * share / len(X)) for j, share in enumerate(shares)]


def _on_ball(f: fmpq_poly, dimension: int) -> Step:
    """f(‖v‖²) >= 0 on the ball, for f >= 0 on [0, 1]."""
    s, ball = variable("s"), norm(dimension)
    low = Assume(s >= 0)
    lemma = decide(sparse(f, "s") >= 0, [low, Assume(s <= 1)])
    assert isinstance(lemma, Identity), "τ is above the maximum"
    square = Identity(ball >= 0, (squares((1, p) for p in indexed("v", dimension)),))
    return Instance(lemma, {"s": ball}, (square,) if low in in_order([lemma]) else ())


def _bombieri(monomial: Monomial) -> float:
    return sqrt(multinomial(monomial))


def _constraint(
    target: AffinePolynomial,
    given: Sequence[Relation] = (),
    norm: Callable[[Monomial], float] = _bombieri,
) -> SOSConstraint:
    basis = MonomialBasis.dense(target.support.degree, target.support.variables, given)
    return SOSConstraint(target, tuple(map(Fact.assumed, given)), replace(basis, norm=norm))


def _least(
    unknown: str, constraints: list[SOSConstraint]
) -> tuple[Mapping[str, fmpq], tuple[Term, ...]]:
    """Values that make one unknown nearly least, and the terms of the first constraint."""
    log.info("solving")
    unknowns = tuple(dict.fromkeys(u for c in constraints for u in c.target.columns))
    reduced = reduce(SOSProgram(tuple(constraints), unknowns, variable(unknown)))
    if not (found := reduced and near_optimum(ConicForm(reduced))):
        raise SolverError("the solver broke down. Try a lower degree, or rescale the data")
    return found.values or {}, found.terms[0] or ()


def moments(
    given: Table, mean: list[fmpq] | None, order: int, hypercontractive: bool
) -> tuple[fmpq, Step, Statement, str]:
    """The bound, its proof, its statement and the data's fingerprint.

    Each of these reads every row, so the time limit must cover it.
    """
    X = exact_table("X", given)
    Y = centred(X, mean)
    bound, step = _least_bound(Y, order, hypercontractive)
    return bound, step, moment_bound(Y, order, bound, hypercontractive), fingerprint(X)


def _least_bound(Y: Table, order: int, hypercontractive: bool) -> tuple[fmpq, Step]:
    """The bound for centred data, and its proof."""
    if not any(Y.flat):
        return fmpq(), Identity(ZERO >= 0, ())
    values: dict[str, Polynomial] = {}
    if hypercontractive:
        Y, values = _whitened(Y)
    d, k, form = Y.shape[1], order // 2, moment(Y, order)
    unit = (moment(Y, 2) if hypercontractive else norm(d)) ** k
    # B may be beyond the floats. A power of ten keeps its digits short.
    size = fmpq(10) ** round(log2(magnitude([form]) / magnitude([unit])) / log2(fmpq(10)))
    found, terms = _least("B", [_constraint(AffinePolynomial(-form, {"B": size * unit}))])
    step: Step = Identity(form <= (bound := found["B"] * size) * unit, terms)
    return bound, Instance(step, values) if values else step


def _whitened(Y: Table) -> tuple[Table, dict[str, Polynomial]]:
    """Z with a covariance near the identity, of full rank; and u with ⟨Zᵢ, u⟩ = ⟨Yᵢ, v⟩."""
    data = fmpq_mat(Y.tolist())
    covariance = data.transpose() * data / len(Y)
    pivots = echelon(covariance)
    kept, rows, rank = list(pivots), list(pivots.values()), len(pivots)
    variances = [[covariance[i, j] for j in kept] for i in kept]
    grains = [1 / power_of_two(_root(row[i]) * GRID) for i, row in enumerate(variances)]
    completed = ldl(indexed("v", rank), variances)
    assert completed is not None, "a covariance is semidefinite"
    factor = fmpq_mat(
        [
            [p.terms.get((f"v[{j}]",), fmpq()) * _root(weight) for j in range(rank)]
            for weight, p in completed.squares
        ]
    )
    # The exact inverse has long entries, and a rounded one whitens just as well.
    change = fmpq_mat(
        [
            [(x / grain).floor() * grain for x in row]
            for row, grain in zip(factor.inv().tolist(), grains, strict=True)
        ]
    )
    Z = np.array((fmpq_mat(Y[:, kept].tolist()) * change).tolist(), dtype=object)
    u = (change.inv() * fmpq_mat(rows)).tolist()
    return Z, {f"v[{i}]": projection(row) for i, row in enumerate(u)}


def projection(row: Sequence[fmpq]) -> Polynomial:
    """⟨row, v⟩."""
    return Polynomial({(f"v[{j}]",): x for j, x in enumerate(row)})


def _root(value: fmpq) -> fmpq:
    """The square root, to the precision of a float and at any size."""
    unit = fmpq(2) ** floor(log2(value) / 2)
    return binary(float(value / unit**2) ** 0.5) * unit
