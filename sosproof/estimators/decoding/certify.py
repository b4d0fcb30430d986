"""A proof that a list of regression models is complete."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import floor, log10

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof import worker
from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import fraction, rational
from sosproof.core.algebra.data import Rationals, exact_table, fingerprint
from sosproof.core.kernel import Certificate
from sosproof.core.statements.list_decoding import KIND, Statement
from sosproof.core.verification.checking import examine
from sosproof.errors import Error, TooLarge
from sosproof.estimators.decoding import inputs
from sosproof.estimators.decoding.boxes import Box, BranchAndBound, UnsettledPoint
from sosproof.estimators.decoding.counting import models, shells
from sosproof.estimators.decoding.counting.refutation import CoverRefutation
from sosproof.estimators.decoding.counting.samples import Samples
from sosproof.estimators.decoding.counting.shells import Cover, OutOfReach
from sosproof.estimators.decoding.refutation import Refutation
from sosproof.estimators.decoding.trimming import least_squares
from sosproof.estimators.decoding.whitening import clipped
from sosproof.lemmas import WrongStep

log = logging.getLogger(__name__)

MAX_ADDED = 30
MANY_TERMS = 50_000  # of a proof by boxes: about 4 MB
# The default ε is the first of these multiples of `_Search.unit` that works.
EPSILON_FACTORS = (0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4, 6, 8)


class IncompleteList(Error):
    """The list could not be certified, because `model` fits and is far from every candidate.

    Either the list `missed` it, or it is a perturbation of a listed model and ε is too small.
    """

    def __init__(self, message: str, model: Floats | None = None, missed: bool = False) -> None:
        super().__init__(message)
        self.model, self.missed = model, missed


@dataclass(frozen=True, eq=False)
class CertifiedList(NotebookDisplay):
    """`certificate` has been checked. Its candidates are these, which were rounded."""

    candidates: Floats
    epsilon: Fraction
    rho: Fraction
    certificate: Certificate


def certify_list(
    X: ArrayLike,
    y: ArrayLike,
    candidates: ArrayLike,
    beta: float,
    sigma: float,
    rho: float,
    *,
    kappa: float = 4,
    epsilon: float | None = None,
    intercept: bool = False,
    extend: bool = False,
    time_limit: float | None = 60,
    progress: worker.Listener | None = None,
) -> CertifiedList:
    """Prove that each ‖l‖ <= rho that fits ⌊βN⌋ samples to kappa·sigma is within ε of a candidate.

    With few features the proof is by branch and bound, whose size is exponential in their number.
    Otherwise it is by anticoncentration (Raghavendra and Yau, 2019), which gives a larger ε and
    needs a large enough beta. If neither reaches, it raises `TooLarge`.

    Parameters
    ----------
    X, y, candidates : array-like of shapes (n, d), (n,) and (k, d)
    beta, sigma, rho, kappa : float
    epsilon : float, optional
        By default a small one that the proof reaches.
    intercept : bool
        Whether each candidate has one more entry, its constant term.
    extend : bool
        Add the models that the list lacks, and do not raise `IncompleteList` for them.
    time_limit : float, optional
        In seconds.
    progress : callable, optional
        Called with the name of each stage.

    Returns
    -------
    CertifiedList
        `candidates`, `epsilon`, `rho` and `certificate`.
    """
    features, labels = inputs.labelled(X, y)
    rows = np.hstack([exact_table("X", X), exact_table("y", y)])
    d = features.shape[1] + intercept
    listed = inputs.candidates(candidates, d)
    for name, value in (("sigma", sigma), ("rho", rho), ("kappa", kappa)):
        inputs.positive(name, value)
    if epsilon is not None:
        inputs.positive("epsilon", epsilon)
    size, width = inputs.inlier_count(beta, len(labels)), rational(kappa) * rational(sigma)
    wanted = fmpq() if epsilon is None else rational(epsilon)
    statement = Statement(len(labels), d, size, width, rational(rho), wanted, ())
    arguments = (statement, rows, listed, bool(intercept), extend)
    statement, certificate = worker.call(_certify, arguments, worker.Deadline(time_limit), progress)
    if progress:
        progress("checking")
    examine(certificate)
    proved = fraction(statement.epsilon), fraction(statement.rho)
    return CertifiedList(_floats(statement), *proved, certificate)


def _certify(
    statement: Statement, table: Rationals, listed: Floats, intercept: bool, extend: bool
) -> tuple[Statement, Certificate]:
    """Boxes come first, since they reach the smaller ε. But their proof can be far the longer."""
    search = _Search(statement, table, intercept, extend)
    try:
        s, root, terms = search.boxes(listed)
    except TooLarge as refusal:
        try:
            return search.by_counting(listed)
        except OutOfReach as cause:
            raise TooLarge(
                f"the list cannot be certified. By anticoncentration: {cause}. By boxes: {refusal}"
            ) from None
    if statement.epsilon and terms > MANY_TERMS:
        with suppress(OutOfReach, IncompleteList):
            return search.by_counting(_floats(s))
    log.info("writing the proof")
    step = Refutation(s, search.rows.tolist()).of(root)
    return s, Certificate({"complete": step}, subject=search.subject(s))


class _Search:
    """Each route settles the statement's ε and its list, along with their proof."""

    def __init__(
        self, statement: Statement, table: Rationals, intercept: bool, extend: bool
    ) -> None:
        self.statement, self.table = statement, table
        self.intercept, self.extend = intercept, extend
        self.rows = np.insert(table, -1, np.array(fmpq(1)), axis=1) if intercept else table
        values = np.array(self.rows, dtype=float)
        self.X, self.y, self.width = values[:, :-1], values[:, -1], float(statement.width)

    def boxes(self, listed: Floats) -> tuple[Statement, Box, int]:
        """With the number of terms that their proof would have."""
        log.info("splitting the ball into boxes")
        epsilons = [self.statement.epsilon]
        if not self.statement.epsilon:
            epsilons = [rational(float(f"{self.unit * factor:.2g}")) for factor in EPSILON_FACTORS]
        found = list(listed)
        while len(found) <= len(listed) + MAX_ADDED:
            s = self.about(found, epsilons[0])
            width, rho, epsilon = map(float, (s.width, s.rho, s.epsilon))
            search = BranchAndBound(self.X, self.y, s.size, width, rho, epsilon, _floats(s))
            try:
                return s, search.split(), search.terms
            except UnsettledPoint as unsettled:
                problem = self.diagnosis(s, unsettled.point)
            if not problem.missed and epsilons[1:]:
                del epsilons[0]
            elif self.extend:
                found.append(problem.model)
            else:
                raise problem
        raise IncompleteList(
            f"more than {MAX_ADDED} models would have to be added to the list; raise epsilon or "
            "beta, or lower kappa"
        )

    def by_counting(self, listed: Floats) -> tuple[Statement, Certificate]:
        shells.require_room(*self.X.shape)
        samples = Samples(self.statement, self.rows)
        s, centres = self.centres(listed)
        try:
            s, cover = self.covered(s, samples, centres)
            log.info("writing the proof")
            step = CoverRefutation(samples, s).of(cover)
        except WrongStep:
            raise OutOfReach("the samples are too badly scaled for floating point") from None
        return s, samples.proof.certificate({"complete": step}, self.subject(s))

    def centres(self, listed: Floats) -> tuple[Statement, Floats]:
        """The models that many samples follow, with any that the list misses added to it."""
        log.info("grouping the samples")
        wanted, size, width = self.statement.epsilon, self.statement.size, self.width
        s = self.about(listed, wanted or _two_digits_above(self.unit))
        centres = models.centres(self.X, self.y, listed, size, width, self.intercept)
        for centre in centres:
            if self.refutes(s, centre) and not self.is_listed(s, centre):
                s = self.adding(s, centre, self.diagnosis(s, centre))
        for centre in centres if wanted else ():
            if self.refutes(s, far := models.extreme(self.X, self.y, centre, size, width)):
                raise self.diagnosis(s, far)
        return s, centres

    def covered(self, s: Statement, samples: Samples, centres: Floats) -> tuple[Statement, Cover]:
        """Ellipsoids that hold every model that fits, and the ε that they prove."""
        is_listed = np.array([self.is_listed(s, centre) for centre in centres], dtype=bool)
        covers = shells.covers(samples, centres[is_listed], centres[~is_listed])
        cover = min(covers, key=lambda each: each.reach(_floats(s), s.rho))
        for centre in (left.centre for left in cover.left(s.rho)):
            if not self.is_listed(s, centre):
                cause = (
                    f"models near {_shown(centre)} may fit; it fits {self.fitted(centre)} samples"
                )
                s = self.adding(s, centre, OutOfReach(cause))
        reach, wanted = cover.reach(_floats(s), s.rho), self.statement.epsilon
        epsilon = _two_digits_above(reach) if reach else s.epsilon
        if wanted and reach >= float(wanted):
            raise OutOfReach(f"epsilon = {float(epsilon):g} is proved, but not {float(wanted):g}")
        if not wanted and reach > 2 * float(s.rho):
            raise OutOfReach(f"only epsilon = {float(epsilon):g} is proved, which exceeds 2·rho")
        return replace(s, epsilon=wanted or epsilon), cover

    def subject(self, s: Statement) -> dict[str, str]:
        numbers = "samples", "dimension", "size", "width", "rho", "epsilon"
        return {
            "kind": KIND,
            **{name: str(getattr(s, name)) for name in numbers},
            "candidates": ";".join(",".join(map(str, c)) for c in s.candidates),
            "intercept": "yes" if self.intercept else "no",
            "data": fingerprint(self.table),
        }

    def about(self, listed: Iterable[Floats], epsilon: fmpq) -> Statement:
        """With the models rounded, to well within ε."""
        step = fmpq(10) ** (floor(log10(epsilon)) - 3)
        rounded = tuple(tuple(round(a / float(step)) * step for a in m) for m in listed)
        return replace(self.statement, epsilon=epsilon, candidates=rounded)

    def adding(self, s: Statement, model: Floats, problem: Exception) -> Statement:
        if not self.extend:
            raise problem
        return self.about([*_floats(s), model], s.epsilon)

    def fitted(self, model: Floats) -> int:
        return int((np.abs(self.y - self.X @ model) <= self.width).sum())

    def refutes(self, s: Statement, model: Floats) -> bool:
        is_allowed = self.fitted(model) >= s.size and np.linalg.norm(model) <= float(s.rho)
        return bool(is_allowed) and _distance(s, model) >= float(s.epsilon)

    def is_listed(self, s: Statement, model: Floats) -> bool:
        return _distance(s, model) < max(float(s.epsilon), min(self.unit, float(s.rho) / 4))

    @cached_property
    def unit(self) -> float:
        """How far a model can move before a typical residual changes by the width."""
        s = self.statement
        narrowest = np.linalg.svd(clipped(self.X)[:, None] * self.X, compute_uv=False)[-1]
        return float(s.width) / max(float(narrowest) / len(self.X) ** 0.5, float(s.width / s.rho))

    def diagnosis(self, s: Statement, point: Floats) -> IncompleteList:
        """Whether least squares takes the point to a listed model, or to one that was missed."""
        model = point
        for _ in range(10):
            best = np.argsort(np.abs(self.y - self.X @ model))[: s.size]
            model = least_squares(self.X[best], self.y[best])
        epsilon = float(s.epsilon)
        if self.is_listed(s, model):
            return IncompleteList(
                f"epsilon = {epsilon:g} is too small: {_shown(point)} is {_distance(s, point):.3g} "
                f"from the list and fits {self.fitted(point)} samples, but polishes to a listed "
                "model",
                point,
            )
        if self.fitted(model) < s.size or np.linalg.norm(model - point) > epsilon:
            model = point
        message = f"the list misses a model: {_shown(model)} fits {self.fitted(model)} samples"
        return IncompleteList(message, model, missed=True)


def _distance(s: Statement, model: Floats) -> float:
    return float(np.linalg.norm(_floats(s) - model, axis=1).min(initial=np.inf))


def _two_digits_above(value: float) -> fmpq:
    step = fmpq(10) ** (floor(log10(value)) - 1)
    return (floor(value / float(step)) + 1) * step


def _floats(statement: Statement) -> Floats:
    return np.array(statement.candidates, dtype=float).reshape(-1, statement.dimension)


def _shown(model: Floats) -> str:
    return "(" + ", ".join(f"{a:.4g}" for a in model) + ")"
