"""The searches behind `certify_sample` and `certify_moments`. They run in the worker."""

from __future__ import annotations

from collections.abc import Iterator
from math import floor, sqrt

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly

from sosproof import worker
from sosproof.algebra import Monomial, Polynomial, total
from sosproof.algebra.data import exact_table, fingerprint
from sosproof.algebra.numbers import approximate, binary, log2, power_of_two
from sosproof.algebra.polynomial import indexed, variable
from sosproof.anticoncentration.conditions import Setting, Statement
from sosproof.anticoncentration.forms import Table, centred, moment, moment_bound, norm, projection
from sosproof.anticoncentration.laws import Law
from sosproof.anticoncentration.relaxation import Claim, lifts, minimize
from sosproof.anticoncentration.samples import Fit
from sosproof.errors import SolverError
from sosproof.kernel import Assume, Identity, Instance, Step, in_order
from sosproof.lemmas.semidefinite import scaled_floats
from sosproof.prover.terms import ONE, ZERO, squares, times
from sosproof.prover.univariate import decide
from sosproof.prover.univariate.dense import X as T
from sosproof.prover.univariate.dense import sparse
from sosproof.prover.univariate.extremes import rounded_up, upper_bound
from sosproof.rounding.factoring import ldl

STEEPEST = 10**4  # no optimum falls faster than this, so condition 1 is tightened to it
GRID = 2**36
SLACK = fmpq(1, 10**6)


def sample(given: Table, eta: fmpq, degree: int) -> Iterator[tuple[int, Fit | None]]:
    """The rank of the rows, and a fit if one can be of use."""
    X = exact_table("X", given)
    rank = int(np.linalg.matrix_rank(scaled_floats(fmpq_mat(X.tolist()))[0]))
    yield rank, _fit(X, eta, degree) if rank == X.shape[1] and degree >= 4 else None


def _fit(X: Table, eta: fmpq, degree: int) -> Fit:
    """Choose I, and G with mean I(⟨Xᵢ, v⟩) <= G(‖v‖²) on the ball, for the least max s·G(s).

    Going through G keeps the large program at the degree of I, where the direct one is 2 higher.
    """
    d, n, ball = X.shape[1], degree // 2, norm(X.shape[1])
    # The unknowns are I's coefficients in units of `sizes`, then G's, and last τ.
    sizes = _sizes(X, n)
    means = [moment(X, 2 * j) / size for j, size in enumerate(sizes)]
    t = norm(1)  # stands for z²/sizes[1], and in the last claim for s
    powers = {j: t**j * (sizes[1] ** j / size) for j, size in enumerate(sizes)}
    slope = min(sizes[1] / eta**2, fmpq(STEEPEST))
    gap = {j: -mean for j, mean in enumerate(means)} | {n + 1 + j: ball**j for j in range(n + 1)}
    peak = {n + 1 + j: -(t ** (j + 1)) for j in range(n + 1)} | {2 * n + 2: ONE}

    def scale(monomial: Monomial) -> float:
        return sqrt(approximate(powers[len(monomial)].content))

    claims = [
        Claim(ZERO, gap, d, range(n + 1), ball=True),
        Claim(ZERO, powers, 1, range(n + 1), scale=scale),
        Claim(slope * t - 1, powers, 1, range(n + 1), scale=scale),
        Claim(ZERO, peak, 1, range(n + 2), ball=True),
    ]
    worker.tell("solving")
    u, grams = minimize(2 * n + 3, claims)
    worker.tell("rounding")
    weights, f, conditions = _indicator(u[: n + 1].tolist(), sizes, eta)
    mean = total(weight * p for weight, p in zip(weights, means, strict=True))
    for lift in lifts(grams):
        g = fmpq_poly([_short(x) + lift for x in u[n + 1 : -1].tolist()])
        above = sparse(g, "s").substitute({"s": ball}) - mean
        if (terms := claims[0].terms(above, grams, float(lift), Assume(ball <= 1))) is not None:
            break
    assert terms is not None, "`lifts` raises an error when it runs out"
    tau = rounded_up(upper_bound(T * g, fmpq(), fmpq(1)), SLACK)
    # τ − ‖v‖²·mean = (τ − s·G(s)) + ‖v‖²·(G(s) − mean), at s = ‖v‖².
    lengthwise = times(1, _on_ball(tau - T * g, d))
    across = squares(((1, p) for p in indexed("v", d)), Identity(above >= 0, terms))
    return Fit(sparse(f, "z"), tau, *conditions, Identity(ball * mean <= tau, (lengthwise, across)))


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


def _indicator(
    weights: list[float], sizes: list[fmpq], eta: fmpq
) -> tuple[list[fmpq], fmpq_poly, tuple[Step, Step]]:
    """The solver's I, lifted until conditions 0 and 1 hold exactly; and their proofs."""
    for lift in np.geomspace(1e-8, 1e4, 25).tolist():
        exact = [_short(weight + lift) for weight in weights]
        f = fmpq_poly([weight / size for weight, size in zip(exact, sizes, strict=True)])(T * T)
        statements = Setting(eta, Law()).statements(f, fmpq())
        first, second = (decide(statements[name][1], []) for name in ("nonnegative", "dominates"))
        if isinstance(first, Identity) and isinstance(second, Identity):
            return exact, f, (first, second)
    raise SolverError("the solver's answer could not be rounded to a proof")


def moments(
    given: Table, mean: list[fmpq] | None, order: int, hypercontractive: bool
) -> Iterator[tuple[fmpq, Step, Statement, str]]:
    """The bound, its proof, its statement and the data's fingerprint: all that reads every row."""
    X = exact_table("X", given)
    Y = centred(X, mean)
    bound, step = _least_bound(Y, order, hypercontractive)
    yield bound, step, moment_bound(Y, order, bound, hypercontractive), fingerprint(X)


def _least_bound(Y: Table, order: int, hypercontractive: bool) -> tuple[fmpq, Step]:
    """The bound for centred data, and its proof."""
    if not any(Y.flat):
        return fmpq(), Identity(ZERO >= 0, ())
    values: dict[str, Polynomial] = {}
    if hypercontractive:
        Y, values = _whitened(Y)
    d, k, form = Y.shape[1], order // 2, moment(Y, order)
    unit = (moment(Y, 2) if hypercontractive else norm(d)) ** k
    size = power_of_two(max(c for m, c in form.terms.items() if len(set(m)) == 1))
    claim = Claim(-form / size, {0: unit}, d, range(k, k + 1))
    worker.tell("solving")
    (least,), grams = minimize(1, [claim])
    worker.tell("rounding")
    for lift in lifts(grams):
        bound = rounded_up((binary(least) + lift) * size, SLACK)
        gap = unit * (bound / size) - form / size
        if (terms := claim.terms(gap, grams, float(bound / size) - least)) is not None:
            break
    assert terms is not None, "`lifts` raises an error when it runs out"
    step: Step = Identity(form <= bound * unit, (times(size, Identity(gap >= 0, terms)),))
    return bound, Instance(step, values) if values else step


def _whitened(Y: Table) -> tuple[Table, dict[str, Polynomial]]:
    """Z with a covariance near the identity, of full rank; and u with ⟨Zᵢ, u⟩ = ⟨Yᵢ, v⟩."""
    data = fmpq_mat(Y.tolist())
    covariance = data.transpose() * data / len(Y)
    echelon, rank = covariance.rref()
    rows = echelon.tolist()[:rank]
    kept = [next(j for j, x in enumerate(row) if x) for row in rows]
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


def _root(value: fmpq) -> fmpq:
    """The square root, to the precision of a float and at any size."""
    unit = fmpq(2) ** floor(log2(value) / 2)
    return binary(float(value / unit**2) ** 0.5) * unit


def _short(value: float) -> fmpq:
    return fmpq(round(value * GRID), GRID)
