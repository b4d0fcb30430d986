"""The constraint families of list decoding (Raghavendra and Yau, arXiv:1905.04660).

w selects samples, mu is their mean, l is the regression vector, and rᵢ = yᵢ − ⟨l, Xᵢ⟩. Averages
are over the selected samples: they are written with Σwᵢ, which `cardinality` fixes. All bounds
are on the sample, not on its law, so leave the slack that a sample of that size needs.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations_with_replacement
from math import comb, prod
from typing import Any, SupportsFloat

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.core.algebra import Hypothesis, Polynomial, rational, total
from sosproof.core.algebra.array import Array, polynomials, semidefinite
from sosproof.core.algebra.data import exact_table
from sosproof.core.algebra.matrices import quadratic_form
from sosproof.core.algebra.printing import number
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.statements.forms import multinomial
from sosproof.core.statements.laws import gaussian
from sosproof.core.syntax import Polynomials, TableLike
from sosproof.errors import InputError, TooLarge
from sosproof.systems import Constraint, System

__all__ = [
    "booleanity",
    "cardinality",
    "covariance",
    "l2_minimization",
    "mean",
    "moments",
    "noise",
    "scaling",
]

MAX_PRODUCTS = 20_000_000

Index = tuple[int, ...]  # of a moment: (0, 0, 2) is X₀²X₂


def booleanity(w: Polynomials) -> System:
    """wᵢ² = wᵢ.

    Parameters
    ----------
    w : vector of polynomials
        One selector for each sample.
    """
    return System(booleanity=[p * p == p for p in polynomials(w).flat])


def cardinality(w: Polynomials, size: Polynomial | SupportsFloat) -> System:
    """Σwᵢ = size.

    Parameters
    ----------
    w : vector of polynomials
        One selector for each sample.
    size : number or polynomial
    """
    return System(cardinality=polynomials(w).sum() == Polynomial.of(size))


def scaling(l: Polynomials, rho: SupportsFloat) -> System:
    """‖l‖² <= rho².

    Parameters
    ----------
    l : vector of polynomials
    rho : number
    """
    return System(scaling=total(p * p for p in polynomials(l).flat) <= _bound("rho", rho) ** 2)


def noise(
    w: Polynomials,
    l: Polynomials,
    X: TableLike,
    y: TableLike,
    sigma: SupportsFloat,
    g: SupportsFloat | None = None,
) -> System:
    """The selected rᵢ² average at most sigma², where rᵢ = yᵢ − ⟨l, Xᵢ⟩.

    Parameters
    ----------
    w, l : vectors of polynomials
        The selectors, one for each sample, and the regression vector.
    X, y : array_like
        The samples, as rows, and their labels.
    sigma : number
    g : number, optional
        Also require that the rᵢ⁴ average at most g·sigma⁴.
    """
    w, l, X, y = _regression(w, l, X, y)
    variance = _bound("sigma", sigma) ** 2
    bounds = [("noise", 2, variance)]
    if g is not None:
        bounds.append(("noise_l4", 4, _bound("g", g) * variance**2))
    return System(
        *(
            Constraint(
                name,
                _degree(w) + power * _degree(l),
                partial(_noise, X, y, power, bound),
                (w, l),
                f"the selected r^{power} average at most {number(bound)}",
            )
            for name, power, bound in bounds
        )
    )


def l2_minimization(
    w: Polynomials, l: Polynomials, X: TableLike, y: TableLike, squared: bool = False
) -> System:
    """Σ wᵢ rᵢ Xᵢ = 0: l is the least-squares fit of the selected samples.

    Parameters
    ----------
    w, l : vectors of polynomials
        The selectors, one for each sample, and the regression vector.
    X, y : array_like
        The samples, as rows, and their labels.
    squared : bool
        Give the paper's single equation for the norm. It has twice the degree of these d equations.
    """
    w, l, X, y = _regression(w, l, X, y)
    expand = partial(_normal_equations, X, y, squared)
    summary = "the fit is least squares on the selected samples"
    degree = (_degree(w) + _degree(l)) * (2 if squared else 1)
    return System(Constraint("l2_minimization", degree, expand, (w, l), summary))


def mean(w: Polynomials, mu: Polynomials, X: TableLike) -> System:
    """Σ wᵢ(Xᵢ − mu) = 0: mu is the mean of the selected samples.

    Parameters
    ----------
    w, mu : vectors of polynomials
        The selectors, one for each sample, and the mean.
    X : array_like
        The samples, as rows.
    """
    w, mu, X = _samples(w, mu, X)
    summary = "the centre is the mean of the selected samples"
    return System(Constraint("mean", _degree(w) + _degree(mu), partial(_mean, X), (w, mu), summary))


def covariance(
    w: Polynomials,
    mu: Polynomials,
    X: TableLike,
    sigma: SupportsFloat,
    g: SupportsFloat | None = None,
) -> System:
    """The selected (Xᵢ − mu)(Xᵢ − mu)ᵀ average at most sigma²·I.

    Parameters
    ----------
    w, mu : vectors of polynomials
        The selectors, one for each sample, and the mean.
    X : array_like
        The samples, as rows.
    sigma : number
    g : number, optional
        Also require that the ‖Xᵢ − mu‖⁴ average at most g/3 times a Gaussian's of that covariance.
    """
    w, mu, X = _samples(w, mu, X)
    variance = _bound("sigma", sigma) ** 2
    summary = f"the selected samples have variance at most {number(variance)} in every direction"
    degree = _degree(w) + 2 * _degree(mu)
    parts = [Constraint("covariance", degree, partial(_covariance, X, variance), (w, mu), summary)]
    if g is not None:
        bound = _bound("g", g) * variance**2 * len(mu) * (len(mu) + 2) / 3
        summary = f"the selected distances to the fourth average at most {number(bound)}"
        expand = partial(_fourth_moment, X, bound)
        parts.append(
            Constraint("fourth_moment", degree + 2 * _degree(mu), expand, (w, mu), summary)
        )
    return System(*parts)


def moments(
    w: Polynomials,
    X: TableLike,
    order: int | Iterable[int] = 2,
    *,
    tolerance: SupportsFloat,
    norm: str = "spectral",
) -> System:
    """The selected Xᵢ have moments of this order, or these orders, near the standard Gaussian's.

    Parameters
    ----------
    w : vector of polynomials
        One selector for each sample.
    X : array_like
        The samples, as rows.
    order : int or list of int
    tolerance : number
    norm : {"spectral", "frobenius"}
        `spectral` is linear in w: (1 − tolerance)·G ⪯ S ⪯ (1 + tolerance)·G, where S and G are the
        sample's and the Gaussian's moment matrices over the monomials of half the order. An odd
        order has a rectangular S, whose operator norm, whitened by G, is at most `tolerance`.
        `frobenius`, the paper's form, is quadratic in w: the moment tensors are within `tolerance`
        in Frobenius norm.
    """
    w = polynomials(w)
    X = exact_table("X", X, len(w))
    forms = {"spectral": (_spectral, 1), "frobenius": (_frobenius, 2)}
    if str(norm).lower() not in forms:
        raise InputError(f"the norm must be 'spectral' or 'frobenius', not {norm!r}")
    expand, degree = forms[norm.lower()]
    bound = _bound("tolerance", tolerance)
    orders = list(map(checked_degree, order if isinstance(order, Iterable) else [order]))
    for t in orders:
        if comb(X.shape[1] + t - 1, t) * len(w) > MAX_PRODUCTS:
            raise TooLarge(
                f"the samples' moments of order {t} are past the limit of {MAX_PRODUCTS:,} numbers"
            )
    return System(
        *(
            Constraint(
                f"moments_{t}" if orders[1:] else "moments",
                degree * _degree(w),
                partial(expand, X, t, bound),
                (w,),
                f"order {t} is within {number(bound)} of the Gaussian's in {norm.lower()} norm",
            )
            for t in orders
        )
    )


def _noise(X: Any, y: Any, power: int, bound: fmpq, w: Array, l: Array) -> Any:
    return total(w_i * (bound - r**power) for w_i, r in zip(w, y - X @ l, strict=True)) >= 0


def _normal_equations(X: Any, y: Any, squared: bool, w: Array, l: Array) -> Any:
    gradient = X.T @ (w * (y - X @ l))
    return (gradient @ gradient if squared else gradient) == 0


def _mean(X: Any, w: Array, mu: Array) -> Any:
    return X.T @ w == w.sum() * mu


def _covariance(X: Any, variance: fmpq, w: Array, mu: Array) -> Hypothesis:
    # Summing over the samples first leaves products of three polynomials for each entry.
    count, first = w.sum(), X.T @ w
    room = np.empty((len(mu), len(mu)), dtype=object)
    for a, b in combinations_with_replacement(range(len(mu)), 2):
        spread = w @ (X[:, a] * X[:, b]) - first[a] * mu[b] - first[b] * mu[a]
        bound = variance if a == b else 0
        room[a, b] = room[b, a] = count * (bound - mu[a] * mu[b]) - spread
    return semidefinite(room)


def _fourth_moment(X: Any, bound: fmpq, w: Array, mu: Array) -> Any:
    squares = ((X - mu) ** 2).sum(axis=1)
    return total(w_i * (bound - s * s) for w_i, s in zip(w, squares, strict=True)) >= 0


def _spectral(X: Any, order: int, tolerance: fmpq, w: Array) -> Iterator[Hypothesis]:
    low, high = _indices(X, order // 2), _indices(X, (order + 1) // 2)
    excess = {index: w @ _deviations(X, index) for index in _indices(X, order)}
    error = polynomials([[excess[tuple(sorted(a + b))] for b in high] for a in low])

    def room(basis: list[Index]) -> Any:
        return np.array([[_gaussian(a + b) for b in basis] for a in basis], dtype=object) * (
            tolerance * w.sum()
        )

    if order % 2:
        yield semidefinite(np.block([[room(low), error], [error.T, room(high)]]))
    else:
        yield from (semidefinite(room(low), error), semidefinite(room(low), -error))


def _frobenius(X: Any, order: int, tolerance: fmpq, w: Array) -> Any:
    indices = _indices(X, order)
    copies = [multinomial(index) for index in indices]
    rows = [_deviations(X, index) for index in indices]
    weighted = fmpq_mat([[n * x for x in row] for n, row in zip(copies, rows, strict=True)])
    return (
        quadratic_form(list(w), fmpq_mat(rows).transpose() * weighted) <= (tolerance * w.sum()) ** 2
    )


def _indices(X: Any, order: int) -> list[Index]:
    return list(combinations_with_replacement(range(X.shape[1]), order))


def _deviations(X: Any, index: Index) -> list[fmpq]:
    """Each sample's value of a monomial, less the Gaussian's mean of it."""
    mean = _gaussian(index)
    return [prod(row, start=fmpq(1)) - mean for row in X[:, list(index)].tolist()]


def _gaussian(index: Index) -> int:
    return prod(0 if n % 2 else gaussian(n) for n in Counter(index).values())


def _regression(w: object, l: object, X: object, y: object) -> tuple[Array, Array, Any, Any]:
    weights, model, table = _samples(w, l, X)
    return weights, model, table, exact_table("y", y, len(weights), 1)[:, 0]


def _samples(w: object, l: object, X: object) -> tuple[Array, Array, Any]:
    weights, model = (polynomials(polynomials(v).ravel()) for v in (w, l))
    return weights, model, exact_table("X", X, len(weights), len(model))


def _bound(name: str, value: object) -> fmpq:
    if (bound := rational(value)) < 0:
        raise InputError(f"{name} must not be negative")
    return bound


def _degree(vector: Array) -> int:
    return int(max(p.degree for p in vector.flat))
