"""The constraint families of list decoding (Raghavendra and Yau, arXiv:1905.04660).

w selects samples, mu is their mean, l is the regression vector, and rᵢ = yᵢ − ⟨l, Xᵢ⟩. Averages
are over the selected samples: they are written with Σwᵢ, which `cardinality` fixes. All bounds
are on the sample, not on its law, so leave the slack that a sample of that size needs.

With indexed symbols for the vectors and the data, a family holds for every N and d, and its bounds
may be parameters. `System.at` then puts data in.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from math import comb, prod
from typing import Any, SupportsFloat

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.core.algebra import Hypothesis, Polynomial, product, rational, total
from sosproof.core.algebra.array import Array, polynomials, semidefinite
from sosproof.core.algebra.data import exact_table
from sosproof.core.algebra.matrices import quadratic_form
from sosproof.core.algebra.printing import number
from sosproof.core.algebra.sums.components import DELTA, fresh
from sosproof.core.algebra.sums.tensors import (
    Tensor,
    atom,
    identity,
    outer,
    size_power,
    sum_over,
    summed,
)
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.statements.forms import multinomial
from sosproof.core.statements.laws import gaussian
from sosproof.core.syntax import Polynomials, Reader, TableLike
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

MAX_PRODUCTS, MAX_INDEXED_ORDER = 20_000_000, 8

Vector = Polynomials | Tensor
Data = TableLike | Tensor
Bound = SupportsFloat | Polynomial
Index = tuple[int, ...]  # of a moment: (0, 0, 2) is X₀²X₂


def booleanity(w: Vector) -> System:
    """wᵢ² = wᵢ.

    Parameters
    ----------
    w : vector of polynomials
        One selector for each sample.
    """
    weights = _vector(w, "N")
    return System(booleanity=weights * weights == weights)


def cardinality(w: Vector, size: Bound) -> System:
    """Σwᵢ = size.

    Parameters
    ----------
    w : vector of polynomials
        One selector for each sample.
    size : number or polynomial
    """
    return System(cardinality=_vector(w, "N").sum() == Polynomial.of(size))


def scaling(l: Vector, rho: Bound) -> System:
    """‖l‖² <= rho².

    Parameters
    ----------
    l : vector of polynomials
    rho : number
    """
    model = _vector(l, "d")
    return System(scaling=model @ model <= _bound("rho", rho) ** 2)


def noise(
    w: Vector,
    l: Vector,
    X: Data,
    y: Data,
    sigma: Bound,
    g: Bound | None = None,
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
            _family(
                name,
                _degree(w) + power * _degree(l),
                partial(_noise, X, y, power, bound),
                (w, l),
                f"the selected r^{power} average at most {_text(bound)}",
            )
            for name, power, bound in bounds
        )
    )


def l2_minimization(w: Vector, l: Vector, X: Data, y: Data, squared: bool = False) -> System:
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
    return System(_family("l2_minimization", degree, expand, (w, l), summary))


def mean(w: Vector, mu: Vector, X: Data) -> System:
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
    return System(_family("mean", _degree(w) + _degree(mu), partial(_mean, X), (w, mu), summary))


def covariance(
    w: Vector,
    mu: Vector,
    X: Data,
    sigma: Bound,
    g: Bound | None = None,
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
    summary = f"the selected samples have variance at most {_text(variance)} in every direction"
    degree = _degree(w) + 2 * _degree(mu)
    parts = [_family("covariance", degree, partial(_covariance, X, variance), (w, mu), summary)]
    if g is not None:
        d = size_power({mu.known_shape[0]: 1}) if isinstance(mu, Tensor) else len(mu)
        bound = _bound("g", g) * variance**2 * d * (d + 2) / 3
        summary = f"the selected distances to the fourth average at most {_text(bound)}"
        expand = partial(_fourth_moment, X, bound)
        parts.append(_family("fourth_moment", degree + 2 * _degree(mu), expand, (w, mu), summary))
    return System(*parts)


def moments(
    w: Vector,
    X: Data,
    order: int | Iterable[int] = 2,
    *,
    tolerance: Bound,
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
    w, _, X = _samples(w, None, X)
    forms = {"spectral": (_spectral, 1), "frobenius": (_frobenius, 2)}
    if str(norm).lower() not in forms:
        raise InputError(f"the norm must be 'spectral' or 'frobenius', not {norm!r}")
    expand, degree = forms[norm.lower()]
    bound = _bound("tolerance", tolerance)
    orders = list(map(checked_degree, order if isinstance(order, Iterable) else [order]))
    for t in () if isinstance(X, Tensor) else orders:
        if comb(X.shape[1] + t - 1, t) * len(w) > MAX_PRODUCTS:
            raise TooLarge(
                f"the samples' moments of order {t} are past the limit of {MAX_PRODUCTS:,} numbers"
            )
    return System(
        *(
            _family(
                f"moments_{t}" if orders[1:] else "moments",
                degree * _degree(w),
                partial(expand, X, t, bound),
                (w,),
                f"order {t} is within {_text(bound)} of the Gaussian's in {norm.lower()} norm",
            )
            for t in orders
        )
    )


def _noise(X: Any, y: Any, power: int, bound: Any, w: Array, l: Array) -> Any:
    return w @ (bound - (y - X @ l) ** power) >= 0


def _normal_equations(X: Any, y: Any, squared: bool, w: Array, l: Array) -> Any:
    gradient = X.T @ (w * (y - X @ l))
    return (gradient @ gradient if squared else gradient) == 0


def _mean(X: Any, w: Array, mu: Array) -> Any:
    return X.T @ w == w.sum() * mu


def _covariance(X: Any, variance: Any, w: Array, mu: Array) -> Any:
    if isinstance(X, Tensor):
        return _selected(w, X, lambda x: variance * _identity(X) - outer(x - mu, x - mu)) >> 0
    # Summing over the samples first leaves products of three polynomials for each entry.
    count, first = w.sum(), X.T @ w
    room = np.empty((len(mu), len(mu)), dtype=object)
    for a, b in combinations_with_replacement(range(len(mu)), 2):
        spread = w @ (X[:, a] * X[:, b]) - first[a] * mu[b] - first[b] * mu[a]
        bound = variance if a == b else 0
        room[a, b] = room[b, a] = count * (bound - mu[a] * mu[b]) - spread
    return semidefinite(room)


def _fourth_moment(X: Any, bound: Any, w: Array, mu: Array) -> Any:
    return _selected(w, X, lambda x: bound - ((x - mu) @ (x - mu)) ** 2) >= 0


def _spectral(X: Any, order: int, tolerance: Any, w: Array) -> Iterator[Hypothesis]:
    if isinstance(X, Tensor):
        if order != 2:
            raise InputError(
                'for every d, the spectral norm takes only order 2. Use norm="frobenius"'
            )
        gap = _selected(w, X, lambda x: outer(x, x) - _identity(X))
        yield from (tolerance * w.sum() * _identity(X) - side * gap >> 0 for side in (1, -1))
        return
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


def _frobenius(X: Any, order: int, tolerance: Any, w: Array) -> Any:
    if isinstance(X, Tensor):
        at = [fresh(X.known_shape[1]) for _ in range(order)]
        gap = _selected(w, X, lambda x: product(x[k] for k in at) - _pairings(at))
        return summed(gap * gap, at) <= (tolerance * w.sum()) ** 2
    indices = _indices(X, order)
    copies = [multinomial(index) for index in indices]
    rows = [_deviations(X, index) for index in indices]
    weighted = fmpq_mat([[n * x for x in row] for n, row in zip(copies, rows, strict=True)])
    return (
        quadratic_form(list(w), fmpq_mat(rows).transpose() * weighted) <= (tolerance * w.sum()) ** 2
    )


def _selected(w: Any, X: Any, function: Callable[[Any], Any]) -> Any:
    """Σ wᵢ·function(Xᵢ)."""
    if isinstance(X, Tensor):
        i = fresh(X.known_shape[0])
        return sum_over(w[i] * function(X[i]), [i])
    return total(weight * function(row) for weight, row in zip(w, X, strict=True))


def _identity(X: Tensor) -> Tensor:
    return identity(X.known_shape[1])


def _pairings(at: Sequence[Any]) -> Polynomial:
    """The Gaussian's mean of the product of these coordinates, by Isserlis' theorem."""
    if len(at) > MAX_INDEXED_ORDER:
        raise TooLarge(f"for every d, moments are past the limit of order {MAX_INDEXED_ORDER}")
    pairs = (atom(DELTA, (at[0], j)) * _pairings([k for k in at[1:] if k != j]) for j in at[1:])
    return total(pairs) if at else Polynomial.of(1)


def _indices(X: Any, order: int) -> list[Index]:
    return list(combinations_with_replacement(range(X.shape[1]), order))


def _deviations(X: Any, index: Index) -> list[fmpq]:
    """Each sample's value of a monomial, less the Gaussian's mean of it."""
    mean = _gaussian(index)
    return [prod(row, start=fmpq(1)) - mean for row in X[:, list(index)].tolist()]


def _gaussian(index: Index) -> int:
    return prod(0 if n % 2 else gaussian(n) for n in Counter(index).values())


def _family(
    name: str, degree: int, expand: partial[object], vectors: tuple[Any, ...], summary: str
) -> Constraint:
    """It is expanded at once if it has indices, or variables in its bound."""
    if isinstance(vectors[0], Tensor) or any(isinstance(x, Polynomial) for x in expand.args):
        return Constraint.of(name, Reader().written(expand(*vectors)))
    return Constraint(name, degree, expand, vectors, summary)


def _regression(w: object, l: object, X: object, y: object) -> tuple[Any, Any, Any, Any]:
    weights, model, table = _samples(w, l, X)
    if isinstance(table, Tensor) or isinstance(y, Tensor):
        return _shaped("w", weights, 1), model, table, _shaped("y", y, 1, *weights.shape)
    return weights, model, table, exact_table("y", y, len(weights), 1)[:, 0]


def _samples(w: object, l: object, X: object) -> tuple[Any, Any, Any]:
    """A symbol of no declared shape takes the sizes of the others, or else N and d."""
    if any(isinstance(part, Tensor) for part in (w, l, X)):
        rows, columns = (getattr(v, "shape", None) or [size] for v, size in ((w, "N"), (l, "d")))
        table = _shaped("X", X, 2, rows[0], columns[0])
        N, d = table.known_shape
        return _shaped("w", w, 1, N), l and _shaped("the vector", l, 1, d), table
    weights, model = _vector(w, "N"), None if l is None else _vector(l, "d")
    return weights, model, exact_table("X", X, len(weights), None if model is None else len(model))


def _vector(source: object, size: str) -> Any:
    if isinstance(source, Tensor):
        return _shaped("the vector", source, 1, size)
    return polynomials(polynomials(source).ravel())


def _shaped(name: str, array: object, rank: int, *sizes: str) -> Tensor:
    if not isinstance(array, Tensor):
        raise InputError(
            f"{name} must be an indexed symbol, as the others are. Give its values to the "
            "system's `at`"
        )
    if array.shape and len(array.shape) != rank:
        raise InputError(
            f"{name} must be a {'matrix' if rank > 1 else 'vector'}, not {array.shape}"
        )
    return array if array.shape else replace(array, shape=sizes)


def _bound(name: str, value: object) -> Any:
    """A number, or a polynomial in parameters."""
    if isinstance(value, Polynomial) and value.degree:
        return value
    if (bound := rational(value.constant if isinstance(value, Polynomial) else value)) < 0:
        raise InputError(f"{name} must not be negative")
    return bound


def _text(bound: fmpq | Polynomial) -> str:
    return str(bound) if isinstance(bound, Polynomial) else number(bound)


def _degree(vector: Any) -> int:
    return 0 if isinstance(vector, Tensor) else int(max(p.degree for p in vector.flat))
