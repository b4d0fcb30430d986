"""Bounds on SDP-CC in rational arithmetic. Floats only suggest where to look.

Row i of `forms` holds the coefficients of tᵢ in (1, v): −r, and then Zᵢ.
"""

import math

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof._arrays import Floats
from sosproof.core.algebra.data import Rationals, floats
from sosproof.core.algebra.matrices import diagonal
from sosproof.core.algebra.numbers import binary
from sosproof.estimators.means.centres.cantelli import sphere_maximum

BITS = 30


def dyadic(values: Floats) -> Rationals:
    """Multiples of 2^-BITS, rounded towards 0 so that no norm grows."""
    whole = np.trunc(np.ldexp(values, BITS))
    return np.asarray(np.frompyfunc(lambda x: fmpq(int(x), 2**BITS), 1, 1)(whole))


def lower_bound(forms: Rationals, mean: Rationals, factor: Rationals) -> fmpq:
    """ΣẼbᵢ at Ẽv = mean and C = factor·factorᵀ + (the spare variance)·I, each term rounded down."""
    spare = (1 - mean @ mean - (factor * factor).sum()) / len(mean)
    if spare < 0:
        return fmpq()  # the point is not feasible, and shows nothing
    normals = forms[:, 1:]
    columns = fmpq_mat(normals.tolist()) * fmpq_mat(np.column_stack([mean, factor]).tolist())
    P = np.array(columns.tolist(), dtype=object)
    variances = (P[:, 1:] * P[:, 1:]).sum(axis=1) + spare * (normals * normals).sum(axis=1)
    shares = (
        (s * 2**BITS / (s + t * t)).floor() if t < 0 else 2**BITS
        for t, s in zip(forms[:, 0] + P[:, 0], variances, strict=True)
    )
    return fmpq(sum(shares), 2**BITS)


def dual_rows(forms: Rationals, multipliers: Rationals) -> Rationals:
    """The coefficients of each 1 + aᵢtᵢ in (1, v)."""
    rows: Rationals = forms * multipliers[:, None]
    rows[:, 0] += 1
    return rows


def gram_of(rows: Rationals) -> fmpq_mat:
    matrix = fmpq_mat(rows.tolist())
    return matrix.transpose() * matrix


def upper_bound(gram: fmpq_mat) -> tuple[fmpq, fmpq, fmpq_mat]:
    """U, ρ and Q = diag(U − ρ, ρ, ..., ρ) − G. The caller must check that Q ⪰ 0."""
    least, multiplier, _ = sphere_maximum(floats(gram))
    margin = fmpq(10) ** max(-7, math.ceil(math.log10(least + 1)) - 10)
    rho = ((binary(multiplier) / margin).ceil() + 1) * margin
    bound = ((binary(least) / margin).ceil() + 3) * margin
    return bound, rho, diagonal([bound - rho] + [rho] * (gram.nrows() - 1)) - gram
