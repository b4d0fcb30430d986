"""Certificates about a data matrix: its anticoncentration, and the bounds on its moments."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import comb
from typing import SupportsFloat

from flint import fmpq
from numpy.typing import ArrayLike

from sosproof import worker
from sosproof._repr import NotebookDisplay
from sosproof.anticoncentration import fitting
from sosproof.anticoncentration.fitting import Fit
from sosproof.core.algebra import Polynomial, Relation, fraction, rational
from sosproof.core.algebra.data import exact_table, fingerprint, given_table
from sosproof.core.algebra.polynomial import variable
from sosproof.core.algebra.printing import figure
from sosproof.core.algebra.sums.components import Index
from sosproof.core.algebra.sums.constants import fixed_sizes
from sosproof.core.algebra.sums.tensors import sum_over
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.kernel import (
    Assume,
    Certificate,
    Computed,
    Identity,
    Instance,
    Multiple,
    Step,
    Theorem,
)
from sosproof.core.kernel.statements import require_statements, require_statements_about
from sosproof.core.statements import forms
from sosproof.core.statements.laws import positive
from sosproof.core.statements.sample import X, definition, v, w
from sosproof.errors import InputError, TooLarge
from sosproof.exact.terms import ONE, over, squares, times
from sosproof.lemmas.data import DataProof
from sosproof.worker import Listener

MAX_VALUES = 3_000_000  # of the monomials of half the degree, over all rows
# By the terms of I(⟨Xᵢ, v⟩) over all rows: a proof is saved unrolled, or can be unrolled at all.
SAVED_UNROLLED, MAX_UNROLLED = 20_000, 5_000_000
ROW, COLUMN = Index("i", "N"), Index("k", "d")


@dataclass(frozen=True, eq=False, repr=False)
class SampleBound(NotebookDisplay):
    """Definition 8.2, in the variables w and v. `polynomial` is the Iη that its proof uses."""

    tau: Fraction
    eta: Fraction
    polynomial: Polynomial
    _proved: Theorem
    certificate: Certificate
    reason: str

    @cached_property
    def theorem(self) -> Theorem:
        """In the variables w[0], ..., v[0], ... A large sample's is unrolled on first use."""
        if not self._proved.constants:
            return self._proved
        if (count := _expanded(self._proved, self.polynomial)) > MAX_UNROLLED:
            raise TooLarge(
                f"the theorem would unroll to {count:,} terms, past the limit of {MAX_UNROLLED:,}. "
                "verify(certificate) returns it with indexed sums"
            )
        return self._proved.at()

    def __repr__(self) -> str:
        return f"<SampleBound: {self.reason}>"


@dataclass(frozen=True, eq=False, repr=False)
class MomentBound(NotebookDisplay):
    """mean ⟨Xᵢ − μ, v⟩^order <= bound·‖v‖^order; if hypercontractive, vᵀΣv stands for ‖v‖²."""

    bound: Fraction
    order: int
    hypercontractive: bool
    theorem: Theorem
    certificate: Certificate

    def __repr__(self) -> str:
        kind = "hypercontractive, " if self.hypercontractive else ""
        return f"<MomentBound: {kind}order {self.order}, bound = {figure(rational(self.bound))}>"


def certify_sample(
    X: ArrayLike,
    eta: SupportsFloat | str,
    degree: int = 4,
    *,
    time_limit: float | None = 60,
    progress: Listener | None = None,
) -> SampleBound:
    """Prove Definition 8.2 for the rows of X, with a near-least τ for an Iη of this degree.

    From wᵢ² = wᵢ and ‖v‖² <= 1: mean wᵢ⟨Xᵢ, v⟩² >= η²·‖v‖²·mean wᵢ − η²·τ.

    Parameters
    ----------
    X : array-like of shape (n, d)
    eta : number
        The half-width of the interval.
    degree : int
        The degree of Iη.
    time_limit : float, optional
        In seconds. It covers all but the kernel's check, which is a few matrix products.
    progress : callable, optional
        Called with the name of each stage.

    Returns
    -------
    SampleBound
    """
    deadline, width = worker.Deadline(time_limit), positive("eta", eta)
    given, top = given_table("X", X), checked_degree(degree) // 2 * 2
    n, d = given.shape
    forms.require_room(n, d, top)
    if (count := n * max(d, comb(d + top // 2 - 1, d - 1))) > MAX_VALUES:
        raise TooLarge(
            f"the proof needs {count:,} products of cells, past the limit of {MAX_VALUES:,}. "
            "Lower the degree, or take fewer samples"
        )
    rank, fit = worker.call(fitting.sample, (given, width, top), deadline, progress)
    if rank < d:
        why = f"the sample lies in a hyperplane (its rank is {rank} of {d}), so no tau is below 1"
    else:
        why = (
            f"degree {degree} gives no tau below 1. The sample may be near a hyperplane, or have "
            "heavy tails; whiten it, or try a higher degree or a smaller eta"
        )
    if fit is None or fit.tau >= 1:
        fit = _constant(width, d)
    if progress:
        progress("checking")
    table = exact_table("X", given)
    subject = {
        "kind": "anticoncentrated-sample",
        "eta": str(width),
        "tau": str(fit.tau),
        "data": fingerprint(table),
    }
    deadline.require()
    certificate = _composed(table, width, fit, subject)
    theorem = certificate.check()["claim"]
    require_statements_about({"claim": theorem}, {"claim": definition(width, fit.tau)}, {"X"})
    if _expanded(theorem, fit.polynomial) <= SAVED_UNROLLED:
        theorem = theorem.at()
        certificate = Certificate({"claim": theorem.step}, subject=subject)
    reason = (
        f"tau = {figure(fit.tau)} at eta = {figure(width)}, in a proof of degree {theorem.degree}"
    )
    if fit.tau >= 1:
        reason = f"tau = 1, which says nothing: {why}"
        warnings.warn(reason, stacklevel=2)
    return SampleBound(
        fraction(fit.tau), fraction(width), fit.polynomial, theorem, certificate, reason
    )


def certify_moments(
    X: ArrayLike,
    order: int = 4,
    *,
    hypercontractive: bool = False,
    mean: ArrayLike | None = None,
    time_limit: float | None = 60,
    progress: Listener | None = None,
) -> MomentBound:
    """Prove a near-least bound B with mean ⟨Xᵢ − μ, v⟩^order <= B·‖v‖^order, for an even order.

    If `hypercontractive`, the right side is B·(mean ⟨Xᵢ − μ, v⟩²)^(order/2).

    Parameters
    ----------
    X : array-like of shape (n, d)
    order : int
    hypercontractive : bool
    mean : number or array-like of shape (d,), optional
        μ. By default it is the sample's own mean.
    time_limit : float, optional
        In seconds. It covers all but the kernel's check, whose time does not grow with the rows.
    progress : callable, optional
        Called with the name of each stage.

    Returns
    -------
    MomentBound
    """
    deadline, table = worker.Deadline(time_limit), given_table("X", X)
    if (order := checked_degree(order)) % 2 or not order:
        raise InputError(f"the order must be 2, 4, 6 or a higher even number, not {order}")
    n, d = table.shape
    forms.require_room(n, d, order)
    centre = None
    if mean is not None:
        entries = mean if isinstance(mean, Iterable) else [mean] * d
        centre = exact_table("the mean", entries, d, 1)[:, 0].tolist()
    arguments = (table, centre, order, hypercontractive := bool(hypercontractive))
    bound, step, statement, digest = worker.call(fitting.moments, arguments, deadline, progress)
    subject = {
        "kind": "moment-bound",
        "form": "hypercontractive" if hypercontractive else "norm",
        "order": str(order),
        "bound": str(bound),
        "mean": "sample" if centre is None else ",".join(map(str, centre)),
        "data": digest,
    }
    certificate = Certificate({"claim": step}, subject=subject)
    theorems = certificate.check()
    require_statements(theorems, {"claim": statement})
    return MomentBound(fraction(bound), order, hypercontractive, theorems["claim"], certificate)


def _expanded(theorem: Theorem, indicator: Polynomial) -> int:
    sizes = fixed_sizes(theorem.constants.values())
    degrees = range(0, max(indicator.degree, 2) + 1, 2)
    return sizes["N"] * sum(comb(sizes["d"] + j - 1, j) for j in degrees)


def _constant(eta: fmpq, dimension: int) -> Fit:
    """I = 1 gives τ = 1 for any sample."""
    z = variable("z")
    dominates = Identity(z**2 / eta**2 >= 0, (squares([(eta**-2, z)]),))
    inside = Assume(forms.norm(dimension) <= 1)
    return Fit(ONE, fmpq(1), Identity(ONE >= 0, (times(1),)), dominates, inside)


def _composed(table: forms.Table, eta: fmpq, fit: Fit, subject: Mapping[str, str]) -> Certificate:
    """The kernel works out the sums in the one hypothesis that depends on the data."""
    proof = DataProof()
    proof.table("X", table, "N", "d")
    mean = fit.polynomial.substitute({"z": (X @ v)[ROW]})
    small = (v @ v) * sum_over(mean, [ROW], is_mean=True) <= fit.tau
    bound = Computed(small, proof.constants, fit.bound, (Assume(v @ v <= 1),))
    return proof.certificate({"claim": Instance(_lemma(eta, fit, small), {}, (bound,))}, subject)


def _lemma(eta: fmpq, fit: Fit, small: Relation) -> Step:
    """For every N and d: Definition 8.2 holds if Iη is small on average."""
    b, z, (inside, _), claim = variable("b"), variable("z"), *definition(eta, fit.tau)
    boolean = Assume(b * b == b)
    # b·z² − η²·(b − I) = η²·[b²·(I − 1 + z²/η²) + (1 − b)²·I], modulo b² = b.
    gain = Identity(
        b * z**2 >= eta**2 * (b - fit.polynomial),
        (
            squares([(eta**2, b)], fit.dominates),
            squares([(eta**2, 1 - b)], fit.nonnegative),
            Multiple(eta**2 * (1 - 2 * fit.polynomial) - z**2, boolean),
        ),
    )
    sign = Identity(b * z**2 >= 0, (squares([(1, b * z)]), Multiple(-(z**2), boolean)))
    row = {"b": w[ROW], "z": (X @ v)[ROW]}
    average = Identity(
        sum_over(gain.conclusion.polynomial.substitute(row), [ROW], is_mean=True) >= 0,
        (over(times(1, Instance(gain, row)), [ROW], sizes={"N": -1}),),
    )
    # Multiplying by ‖v‖² loses (1 − ‖v‖²)·w·z², which is nonnegative.
    terms = (
        over(squares([(1, v[COLUMN])], average), [COLUMN]),
        over(times(1, Assume(inside), Instance(sign, row)), [ROW], sizes={"N": -1}),
        times(eta**2, Assume(small)),
    )
    return Identity(claim, terms)
