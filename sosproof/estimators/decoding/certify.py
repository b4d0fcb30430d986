"""A proof that a list of regression models is complete."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import floor, log10
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof import worker
from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import fraction, rational
from sosproof.core.algebra.data import exact_table, fingerprint
from sosproof.core.kernel import Certificate
from sosproof.core.statements.list_decoding import KIND, Statement
from sosproof.errors import Error, InputError
from sosproof.estimators.decoding import inputs
from sosproof.estimators.decoding.boxes import Box, BranchAndBound, UnsettledPoint
from sosproof.estimators.decoding.refutation import Refutation
from sosproof.estimators.decoding.trimming import least_squares

log = logging.getLogger(__name__)

MAX_ADDED = 30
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

    The proof is by branch and bound, and its size is exponential in the number of features.

    Parameters
    ----------
    X, y, candidates : array-like of shapes (n, d), (n,) and (k, d)
    beta, sigma, rho, kappa : float
    epsilon : float, optional
        By default the least that works, of a few tried.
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
    listed = np.zeros((0, d)) if not np.size(candidates) else inputs.table("candidates", candidates)
    listed = listed.T if np.ndim(candidates) == 1 and len(listed) == d else listed
    if listed.shape[1] != d:
        raise InputError(f"each candidate needs {d} entries, not {listed.shape[1]}")
    for name, value in (("sigma", sigma), ("rho", rho), ("kappa", kappa)):
        inputs.positive(name, value)
    if epsilon is not None:
        inputs.positive("epsilon", epsilon)
    size, width = inputs.inlier_count(beta, len(labels)), rational(kappa) * rational(sigma)
    wanted = fmpq() if epsilon is None else rational(epsilon)
    statement = Statement(len(labels), d, size, width, rational(rho), wanted, ())
    arguments = (statement, rows.tolist(), listed, bool(intercept), extend)
    return worker.call(_search, arguments, worker.Deadline(time_limit), progress)


def _search(
    statement: Statement, table: list[list[fmpq]], listed: Floats, intercept: bool, extend: bool
) -> CertifiedList:
    rows = [[*row[:-1], fmpq(1), row[-1]] for row in table] if intercept else table
    values = np.array(rows, dtype=float)
    log.info("splitting the ball into boxes")
    statement, root = _Search(statement, values[:, :-1], values[:, -1]).complete(listed, extend)
    log.info("writing and checking the proof")
    subject: dict[str, Any] = {
        "kind": KIND,
        "samples": statement.samples,
        "dimension": statement.dimension,
        "size": statement.size,
        "width": statement.width,
        "rho": statement.rho,
        "epsilon": statement.epsilon,
        "candidates": ";".join(",".join(map(str, c)) for c in statement.candidates),
        "intercept": "yes" if intercept else "no",
        "data": fingerprint(table),
    }
    proof = Refutation(statement, rows).of(root)
    certificate = Certificate({"complete": proof}, subject={k: str(v) for k, v in subject.items()})
    certificate.check()
    epsilon, rho = fraction(statement.epsilon), fraction(statement.rho)
    return CertifiedList(_floats(statement), epsilon, rho, certificate)


@dataclass(frozen=True, eq=False)
class _Search:
    statement: Statement
    X: Floats
    y: Floats

    def complete(self, listed: Floats, extend: bool) -> tuple[Statement, Box]:
        """The statement with its ε and its list, and the boxes that prove it."""
        epsilons = [self.statement.epsilon]
        if not self.statement.epsilon:
            epsilons = [rational(float(f"{self.unit * factor:.2g}")) for factor in EPSILON_FACTORS]
        models = list(listed)
        while len(models) <= len(listed) + MAX_ADDED:
            step = fmpq(10) ** (floor(log10(epsilons[0])) - 3)
            rounded = tuple(tuple(round(a / float(step)) * step for a in m) for m in models)
            s = replace(self.statement, epsilon=epsilons[0], candidates=rounded)
            width, rho, epsilon = map(float, (s.width, s.rho, s.epsilon))
            search = BranchAndBound(self.X, self.y, s.size, width, rho, epsilon, _floats(s))
            try:
                return s, search.split()
            except UnsettledPoint as unsettled:
                problem = self.diagnosis(s, unsettled.point)
            if not problem.missed and epsilons[1:]:
                del epsilons[0]
            elif extend:
                models.append(problem.model)
            else:
                raise problem
        raise IncompleteList(
            f"more than {MAX_ADDED} models would have to be added to the list; raise epsilon or "
            "beta, or lower kappa"
        )

    @cached_property
    def unit(self) -> float:
        """How far a model can move before a typical residual changes by the width."""
        s, narrowest = self.statement, np.linalg.svd(self.X, compute_uv=False)[-1]
        return float(s.width) / max(float(narrowest) / len(self.X) ** 0.5, float(s.width / s.rho))

    def diagnosis(self, s: Statement, point: Floats) -> IncompleteList:
        """Whether least squares takes the point to a listed model, or to one that was missed."""
        model = point
        for _ in range(10):
            best = np.argsort(np.abs(self.y - self.X @ model))[: s.size]
            model = least_squares(self.X[best], self.y[best])

        def distance(m: Floats) -> float:
            return float(np.linalg.norm(_floats(s) - m, axis=1).min(initial=np.inf))

        def fitted(m: Floats) -> int:
            return int((np.abs(self.y - self.X @ m) <= float(s.width)).sum())

        epsilon = float(s.epsilon)
        if distance(model) < max(epsilon, min(self.unit, float(s.rho) / 4)):
            return IncompleteList(
                f"epsilon = {epsilon:g} is too small: {_shown(point)} is {distance(point):.3g} "
                f"from the list and fits {fitted(point)} samples, but polishes to a listed model",
                point,
            )
        if fitted(model) < s.size or np.linalg.norm(model - point) > epsilon:
            model = point
        message = f"the list misses a model: {_shown(model)} fits {fitted(model)} samples"
        return IncompleteList(message, model, missed=True)


def _floats(statement: Statement) -> Floats:
    return np.array(statement.candidates, dtype=float).reshape(-1, statement.dimension)


def _shown(model: Floats) -> str:
    return "(" + ", ".join(f"{a:.4g}" for a in model) + ")"
