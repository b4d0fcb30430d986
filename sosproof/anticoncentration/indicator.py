"""Iη, the polynomial that stands in for the indicator of [−η, η] (Theorem 8.3)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, SupportsFloat, cast

from flint import fmpq_mat, fmpq_poly

from sosproof import lemmas, worker
from sosproof._repr import NotebookDisplay
from sosproof.anticoncentration.building import Verdict
from sosproof.core.algebra import Polynomial, fraction, rational, total
from sosproof.core.algebra.matrices import quadratic_form
from sosproof.core.algebra.printing import brief, figure
from sosproof.core.algebra.terms import checked_degree, optional_degree, require_room
from sosproof.core.algebra.univariate import dense, sparse
from sosproof.core.kernel import Certificate, Step, Theorem
from sosproof.core.kernel.statements import require_statements
from sosproof.core.statements.indicator import CONDITIONS, Setting
from sosproof.core.statements.laws import Law, number, positive
from sosproof.core.syntax import is_list
from sosproof.core.syntax import polynomial as read
from sosproof.core.syntax.inputs import PolynomialLike
from sosproof.errors import InputError, InvalidCertificate, OutOfTime
from sosproof.lemmas.composition import vector_in
from sosproof.lemmas.context import Context
from sosproof.search import Cause, Result, Status
from sosproof.worker import Listener

METHODS = ("optimal", "closed-form", "paper")
LawLike = str | Iterable[SupportsFloat | str]

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from sosproof.anticoncentration.building import build, judge
else:
    build = worker.Named("sosproof.anticoncentration.building:build")
    judge = worker.Named("sosproof.anticoncentration.building:judge")


@dataclass(frozen=True, eq=False, repr=False)
class Indicator(NotebookDisplay):
    """A proved Iη. Call it on a number or a polynomial, or on a list of them.

    `theorems` has the three conditions, as `nonnegative`, `dominates` and `expectation`.
    """

    polynomial: Polynomial  # in z
    c: Fraction
    method: str
    reason: str
    certificate: Certificate
    theorems: Mapping[str, Theorem]
    _setting: Setting

    @property
    def coefficients(self) -> list[Fraction]:
        """From the constant up."""
        return list(map(fraction, dense(self.polynomial).coeffs()))

    @property
    def degree(self) -> int:
        return self.polynomial.degree

    @property
    def eta(self) -> Fraction:
        return fraction(self._setting.eta)

    def __call__(self, z: Any) -> Any:
        if is_list(z):
            return list(map(self, z))
        value = self.polynomial.substitute({"z": (argument := read(z))})
        return value if argument.degree else fraction(value.constant)

    def expectation(self, v: PolynomialLike | Iterable[PolynomialLike]) -> Theorem:
        """Condition 2 in a vector v: from ‖v‖² <= ρ², that ‖v‖²·E I(⟨X, v⟩) <= cηρ²."""
        setting, entries = self._setting, vector_in(Context(), v)
        norm, lemma = total(p * p for p in entries), self.theorems["expectation"]
        square, ball = lemmas.square(entries), lemmas.assume(norm <= setting.rho**2)
        if not setting.covariance:
            return lemmas.instantiate(lemma, s=norm, using=[square, ball])
        bounds = lemmas.spectral_bounds(setting.covariance, entries)
        s, low = quadratic_form(entries, fmpq_mat(setting.covariance)), bounds.lower
        signs = [low + square * setting.low, bounds.upper + ball * setting.high]
        mean = sparse(setting.law.mean(dense(self.polynomial)), "s")
        gain = lemmas.nonnegative(mean, low=0)
        gain = lemmas.instantiate(gain, s=s, using=signs) if mean.degree else gain
        return (lemmas.instantiate(lemma, s=s, using=signs) + low * gain) / setting.low

    def __repr__(self) -> str:
        setting, c = self._setting, rational(self.c)
        return (
            f"<Indicator of degree {self.degree} ({self.method}): eta = {figure(setting.eta)}, "
            f"c = {figure(c)}, c*eta = {figure(c * setting.eta)}>"
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Check(Result):
    """The answer of `check`. `least_c` is the least c that condition 2 allows, or just above it."""

    condition: str | None = None  # the name of the one that fails
    least_c: Fraction | None = None
    indicator: Indicator | None = None

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}"


class Rejected(InvalidCertificate):
    """A construction fails one of the conditions. `result` is as from `check`."""

    def __init__(self, result: Check) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return self.result.reason


def polynomial(
    eta: SupportsFloat | str,
    degree: int | None = None,
    *,
    method: str = "optimal",
    law: LawLike = "gaussian",
    rho: SupportsFloat | str = 1,
    covariance: ArrayLike | None = None,
    transform: ArrayLike | None = None,
    nodes: int | None = None,
    spacing: SupportsFloat | str | None = None,
    time_limit: float | None = 60,
    progress: Listener | None = None,
) -> Indicator:
    """Build and prove Iη (Raghavendra and Yau, Theorem 8.3).

    Parameters
    ----------
    eta : number
        The half-width of the interval.
    degree : int, optional
        By default the least with c <= 2√e and cη < 1.
    method : {"optimal", "closed-form", "paper"}
        `optimal` has the least c at its degree. `closed-form` squares the Christoffel–Darboux
        kernel, which is often optimal. `paper` interpolates, and is `Rejected` unless c <= 2√e.
    law : str or sequence
        "gaussian", "sphere:D", or the moments E x², E x⁴, ... of one coordinate.
    rho : number
        The bound on ‖v‖.
    covariance, transform : array-like, optional
        X is A times a draw from the law. Give AAᵀ, or A.
    nodes, spacing : optional
        The number of points at which `paper` interpolates, and the distance between them.
    time_limit : float, optional
        In seconds.
    progress : callable, optional
        Called with the name of each stage.

    Returns
    -------
    Indicator
    """
    deadline = worker.Deadline(time_limit)
    if (method := str(method).lower().replace("_", "-")) not in METHODS:
        raise InputError(f"the method must be one of {', '.join(METHODS)}; not {method!r}")
    if method != "paper" and (nodes is not None or spacing is not None):
        raise InputError("nodes and spacing belong to the method 'paper'")
    if nodes is not None:
        if degree is not None or not checked_degree(nodes):
            raise InputError("give 1 or more nodes, or a degree, but not both")
        degree = 2 * (nodes - 1)
    elif method == "paper" and degree is not None:
        degree = checked_degree(degree) // 4 * 4  # so that 0 is a node
    setting, spectrum = _setting(eta, law, rho, covariance, transform)
    arguments = (
        setting,
        method,
        optional_degree(degree),
        None if spacing is None else positive("the spacing", spacing),
    )
    verdict = worker.call(build, arguments, deadline, progress)
    result = _checked(setting, spectrum, verdict)
    if result.indicator is None:
        raise Rejected(result)
    return result.indicator


def check(
    I: Indicator | PolynomialLike | Iterable[SupportsFloat],
    eta: SupportsFloat | str,
    c: SupportsFloat | str | None = None,
    *,
    law: LawLike = "gaussian",
    rho: SupportsFloat | str = 1,
    covariance: ArrayLike | None = None,
    transform: ArrayLike | None = None,
    time_limit: float | None = 60,
) -> Check:
    """Prove the three conditions for a polynomial, or name the first that fails, with a point.

    Parameters
    ----------
    I : polynomial or sequence
        In any one variable, or as its coefficients from the constant up.
    c : number, optional
        By default the least one is proved.
    eta, law, rho, covariance, transform, time_limit
        As for `polynomial`.

    Returns
    -------
    Check
    """
    deadline = worker.Deadline(time_limit)
    setting, spectrum = _setting(eta, law, rho, covariance, transform)
    if hasattr(I, "coef"):  # NumPy's classes differ in the order and the basis of these
        raise InputError("pass a NumPy polynomial as its coefficients of 1, z, z², ...")
    if isinstance(I, Indicator):
        f = dense(I.polynomial)
    elif is_list(I):
        f = fmpq_poly([number("a coefficient", entry) for entry in I])
        require_room(0, len(f))
    elif len((p := read(cast(PolynomialLike, I))).variables) <= 1:
        f = dense(p)
    else:
        raise InputError(f"I must have one variable, not {brief(', '.join(sorted(p.variables)))}")
    setting.law.require(f.degree())
    arguments = (setting, f.coeffs(), None if c is None else number("c", c))
    try:
        verdict = worker.call(judge, arguments, deadline)
    except OutOfTime as error:
        reason = f"{error}. Raise the time limit"
        return Check(status=Status.UNKNOWN, reason=reason, cause=Cause.OUT_OF_TIME)
    return _checked(setting, spectrum, verdict)


def _setting(
    eta: SupportsFloat | str,
    law: LawLike,
    rho: SupportsFloat | str,
    covariance: ArrayLike | None,
    transform: ArrayLike | None,
) -> tuple[Setting, dict[str, Step]]:
    """The setting and, under a linear map, the proofs of the bounds on its spectrum."""
    plain = positive("eta", eta), Law.of(law), positive("rho", rho)
    if covariance is None and transform is None:
        return Setting(*plain), {}
    if covariance is not None and transform is not None:
        raise InputError("give a covariance or a transform, not both")
    from sosproof.core.algebra.data import exact_table
    from sosproof.exact.matrices import symmetric

    if transform is None:
        matrix = symmetric("the covariance", covariance)
    else:
        A = fmpq_mat(exact_table("the transform", transform).tolist())
        matrix = A * A.transpose()
    bounds = lemmas.spectral_bounds(rows := tuple(map(tuple, matrix.tolist())))
    if bounds.low <= 0:
        raise InputError("the covariance must be positive definite, and a transform invertible")
    setting = Setting(*plain, rows, rational(bounds.low), rational(bounds.high))
    return setting, {"low": bounds.lower.step, "high": bounds.upper.step}


def _checked(setting: Setting, spectrum: dict[str, Step], verdict: Verdict) -> Check:
    """Pass the worker's verdict through the kernel."""
    f, c, least = fmpq_poly(verdict.coefficients), verdict.c, fraction(verdict.least_c)
    if verdict.failure:
        name, point = verdict.failure
        (evidence := Certificate(point)).check()
        ((place, value),) = point.point.items()
        reason = f"{CONDITIONS[name]}, fails at {place} = {brief(value, 60)}"
        if name == "expectation":
            meaning = "v'Av for the covariance A" if setting.covariance else "|v|^2"
            reason += (
                f", where s is {meaning}. It needs c = {figure(verdict.least_c)}, "
                f"which is {figure(verdict.least_c - c)} more than {figure(c)}"
            )
        return Check(
            status=Status.DISPROVED,
            reason=reason,
            counterexample={place: fraction(value)},
            evidence=evidence,
            condition=name,
            least_c=least,
        )
    certificate = Certificate(verdict.steps | spectrum, subject=setting.subject(f, c))
    theorems = certificate.check()
    require_statements(theorems, setting.statements(f, c) | setting.spectrum())
    reason = (
        f"the kernel checked all three conditions, at degree {max(f.degree(), 0)}, "
        f"with c = {figure(c)}"
    )
    if c * setting.eta >= 1:
        reason += "; but c*eta >= 1, which the constant 1 achieves too"
    return Check(
        status=Status.PROVED,
        reason=reason,
        certificate=certificate,
        theorem=theorems["nonnegative"],
        least_c=least,
        indicator=Indicator(
            sparse(f, "z"), fraction(c), verdict.method, reason, certificate, theorems, setting
        ),
    )
