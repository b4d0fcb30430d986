"""Certificates about a data matrix: its anticoncentration, and the bounds on its moments."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import comb
from typing import SupportsFloat

from flint import fmpq
from numpy.typing import ArrayLike

from sosproof import worker
from sosproof._repr import NotebookDisplay
from sosproof.anticoncentration import fitting
from sosproof.anticoncentration.fitting import Fit
from sosproof.core.algebra import Polynomial, Relation, fraction, rational, total
from sosproof.core.algebra.data import exact_table, fingerprint, given_table
from sosproof.core.algebra.polynomial import indexed, variable
from sosproof.core.algebra.printing import figure
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.kernel import Assume, Certificate, Identity, Instance, Multiple, Step, Theorem
from sosproof.core.kernel.statements import require_statements
from sosproof.core.statements import forms
from sosproof.core.statements.laws import positive
from sosproof.errors import InputError, TooLarge
from sosproof.exact.terms import ONE, squares, times
from sosproof.worker import Listener

MAX_EXPANDED = 5_000_000  # terms of I(⟨Xᵢ, v⟩), over all samples


@dataclass(frozen=True, eq=False, repr=False)
class SampleBound(NotebookDisplay):
    """Definition 8.2, in the variables w and v. `polynomial` is the Iη that its proof uses."""

    tau: Fraction
    eta: Fraction
    polynomial: Polynomial
    theorem: Theorem
    certificate: Certificate
    reason: str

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
        In seconds. It covers all but the kernel's check, whose time is linear in the rows.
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
    expanded = n * sum(comb(d + j - 1, j) for j in range(0, max(top, 2) + 1, 2))
    if expanded > MAX_EXPANDED:
        raise TooLarge(
            f"the proof would expand {expanded:,} terms, past the limit of {MAX_EXPANDED:,}. "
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
    statement = forms.definition(table, width, fit.tau)
    certificate = Certificate(
        {"claim": _composed(statement[1], table, width, fit, deadline)}, subject=subject
    )
    theorem = certificate.check()["claim"]
    require_statements({"claim": theorem}, {"claim": statement})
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


def _constant(eta: fmpq, dimension: int) -> Fit:
    """I = 1 gives τ = 1 for any sample."""
    z = variable("z")
    dominates = Identity(z**2 / eta**2 >= 0, (squares([(eta**-2, z)]),))
    inside = Assume(forms.norm(dimension) <= 1)
    return Fit(ONE, fmpq(1), Identity(ONE >= 0, (times(1),)), dominates, inside)


def _composed(
    claim: Relation, X: forms.Table, eta: fmpq, fit: Fit, deadline: worker.Deadline
) -> Step:
    """One lemma in (w, z), used once for each row. No solver sees the booleans."""
    w, z, (n, d) = variable("w"), variable("z"), X.shape
    boolean, inside = Assume(w * w == w), Assume(forms.norm(d) <= 1)
    # w·z² − η²·(w − I) = η²·[w²·(I − 1 + z²/η²) + (1 − w)²·I], modulo w² = w.
    lemma = Identity(
        w * z**2 >= eta**2 * (w - fit.polynomial),
        (
            squares([(eta**2, w)], fit.dominates),
            squares([(eta**2, 1 - w)], fit.nonnegative),
            Multiple(eta**2 * (1 - 2 * fit.polynomial) - z**2, boolean),
        ),
    )
    sign = Identity(w * z**2 >= 0, (squares([(1, w * z)]), Multiple(-(z**2), boolean)))
    rows = [
        {"w": weight, "z": forms.projection(row)}
        for weight, row in zip(indexed("w", n), X.tolist(), strict=True)
    ]
    deadline.require()
    mean = total(c * forms.moment(X, len(m)) for m, c in fit.polynomial.terms.items())
    selected = total(row["w"] * (row["z"] ** 2 - eta**2) for row in rows) / n
    deadline.require()
    average = Identity(
        selected + eta**2 * mean >= 0,
        tuple(times(fmpq(1, n), Instance(lemma, row)) for row in rows),
    )
    deadline.require()
    # Multiplying by ‖v‖² loses (1 − ‖v‖²)·w·z², which is nonnegative.
    return Identity(
        claim,
        (
            squares(((1, p) for p in indexed("v", d)), average),
            *(times(fmpq(1, n), inside, Instance(sign, row)) for row in rows),
            times(eta**2, fit.bound),
        ),
    )
