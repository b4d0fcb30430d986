"""Certificates about a data matrix: its anticoncentration, and the bounds on its moments."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import comb

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof import worker
from sosproof.algebra import Polynomial, Relation, fraction, rational, total
from sosproof.algebra.data import exact_table, fingerprint
from sosproof.algebra.polynomial import indexed, variable
from sosproof.algebra.terms import checked_degree
from sosproof.anticoncentration import forms
from sosproof.anticoncentration.conditions import figure
from sosproof.anticoncentration.laws import positive
from sosproof.errors import InputError, TooLarge
from sosproof.kernel import Assume, Certificate, Identity, Instance, Multiple, Step, Theorem
from sosproof.kernel.statements import require_statements
from sosproof.lemmas.semidefinite import scaled_floats
from sosproof.prover.questions import Listener
from sosproof.prover.terms import ONE, squares, times
from sosproof.shown import Shown

FITTING = "sosproof.anticoncentration.fitting"
MAX_EXPANDED = 5_000_000  # terms of I(⟨Xᵢ, v⟩), over all samples


@dataclass(frozen=True)
class Fit:
    """Proofs that I >= 0, that I >= 1 − z²/η², and that ‖v‖²·mean I(⟨Xᵢ, v⟩) <= τ on the ball."""

    polynomial: Polynomial
    tau: fmpq
    nonnegative: Step
    dominates: Step
    bound: Step


@dataclass(frozen=True, eq=False, repr=False)
class SampleBound(Shown):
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
class MomentBound(Shown):
    """mean ⟨Xᵢ − μ, v⟩^order <= bound·‖v‖^order; if hypercontractive, vᵀΣv stands for ‖v‖²."""

    bound: Fraction
    order: int
    hypercontractive: bool
    theorem: Theorem
    certificate: Certificate

    def __repr__(self) -> str:
        kind = "hypercontractive, " * self.hypercontractive
        return f"<MomentBound: {kind}order {self.order}, bound = {figure(rational(self.bound))}>"


def certify_sample(
    X: object,
    eta: object,
    degree: int = 4,
    *,
    time_limit: float | None = 60,
    progress: Listener | None = None,
) -> SampleBound:
    """Prove Definition 8.2 for the rows of X, with a near-least τ for an Iη of this degree.

    From wᵢ² = wᵢ and ‖v‖² <= 1: mean wᵢ⟨Xᵢ, v⟩² >= η²·‖v‖²·mean wᵢ − η²·τ.
    The time limit is on the search. The kernel's check then takes time linear in the rows.
    """
    deadline, width = worker.Deadline(time_limit), positive("eta", eta)
    table, top = exact_table("X", X), checked_degree(degree) // 2 * 2
    (n, d), fit = table.shape, None
    forms.require_room(n, d, top)
    expanded = n * sum(comb(d + j - 1, j) for j in range(0, max(top, 2) + 1, 2))
    if expanded > MAX_EXPANDED:
        raise TooLarge(
            f"the proof would expand {expanded:,} terms, past the limit of {MAX_EXPANDED:,}. "
            "Lower the degree, or take fewer samples"
        )
    if (rank := np.linalg.matrix_rank(scaled_floats(fmpq_mat(table.tolist()))[0])) < d:
        why = f"the sample lies in a hyperplane (its rank is {rank} of {d}), so no tau is below 1"
    else:
        if top >= 4:
            (fit,) = worker.stream(f"{FITTING}:sample", (table, width, top), deadline, progress)
        why = (
            f"degree {degree} gives no tau below 1. The sample may be near a hyperplane, or have "
            "heavy tails; whiten it, or try a higher degree or a smaller eta"
        )
    if fit is None or fit.tau >= 1:
        fit = _constant(width, d)
    if progress:
        progress("checking")
    subject = {
        "kind": "anticoncentrated-sample",
        "eta": str(width),
        "tau": str(fit.tau),
        "data": fingerprint(table),
    }
    statement = forms.definition(table, width, fit.tau)
    certificate = Certificate(
        {"claim": _composed(statement[1], table, width, fit)}, subject=subject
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
    X: object,
    order: int = 4,
    *,
    hypercontractive: bool = False,
    mean: object = None,
    time_limit: float | None = 60,
    progress: Listener | None = None,
) -> MomentBound:
    """Prove a near-least bound B with mean ⟨Xᵢ − μ, v⟩^order <= B·‖v‖^order, for an even order.

    If `hypercontractive`, the right side is B·(mean ⟨Xᵢ − μ, v⟩²)^(order/2). μ is the sample's
    own mean, unless `mean` gives another, as a vector or as one number for every entry.
    """
    deadline, table = worker.Deadline(time_limit), exact_table("X", X)
    if (order := checked_degree(order)) % 2 or not order:
        raise InputError(f"the order must be 2, 4, 6 or a higher even number, not {order}")
    n, d = table.shape
    forms.require_room(n, d, order)
    centre = None
    if mean is not None:
        entries = mean if isinstance(mean, Iterable) else [mean] * d
        centre = exact_table("the mean", entries, d, 1)[:, 0].tolist()
    Y = forms.centred(table, centre)
    arguments = (Y, order, hypercontractive := bool(hypercontractive))
    ((bound, step),) = worker.stream(f"{FITTING}:moments", arguments, deadline, progress)
    subject = {
        "kind": "moment-bound",
        "form": "hypercontractive" if hypercontractive else "norm",
        "order": str(order),
        "bound": str(bound),
        "mean": "sample" if centre is None else ",".join(map(str, centre)),
        "data": fingerprint(table),
    }
    certificate = Certificate({"claim": step}, subject=subject)
    theorems = certificate.check()
    require_statements(theorems, {"claim": forms.moment_bound(Y, order, bound, hypercontractive)})
    return MomentBound(fraction(bound), order, hypercontractive, theorems["claim"], certificate)


def _constant(eta: fmpq, dimension: int) -> Fit:
    """I = 1 gives τ = 1 for any sample."""
    z = variable("z")
    dominates = Identity(z**2 / eta**2 >= 0, (squares([(eta**-2, z)]),))
    inside = Assume(forms.norm(dimension) <= 1)
    return Fit(ONE, fmpq(1), Identity(ONE >= 0, (times(1),)), dominates, inside)


def _composed(claim: Relation, X: forms.Table, eta: fmpq, fit: Fit) -> Step:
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
    mean = total(c * forms.moment(X, len(m)) for m, c in fit.polynomial.terms.items())
    selected = total(row["w"] * (row["z"] ** 2 - eta**2) for row in rows) / n
    average = Identity(
        selected + eta**2 * mean >= 0,
        tuple(times(fmpq(1, n), Instance(lemma, row)) for row in rows),
    )
    # Multiplying by ‖v‖² loses (1 − ‖v‖²)·w·z², which is nonnegative.
    return Identity(
        claim,
        (
            squares(((1, p) for p in indexed("v", d)), average),
            *(times(fmpq(1, n), inside, Instance(sign, row)) for row in rows),
            times(eta**2, fit.bound),
        ),
    )
