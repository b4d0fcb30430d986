"""`certify_means`, and its result."""

from __future__ import annotations

import logging
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof import worker
from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import rational
from sosproof.core.algebra.data import Rationals, exact_table, fingerprint, given_table
from sosproof.core.kernel import Certificate
from sosproof.core.statements.mean_list import KIND
from sosproof.core.verification.checking import examine
from sosproof.core.verification.subjects.list_of_means import EMPTY
from sosproof.errors import InputError, InvalidCertificate, TooLarge
from sosproof.estimators.decoding import inputs
from sosproof.estimators.decoding.certified_means.listing import listing
from sosproof.estimators.decoding.certified_means.proof import Refutation
from sosproof.estimators.decoding.certified_means.search import Search
from sosproof.estimators.decoding.certified_means.units import Units

log = logging.getLogger(__name__)

MAX_CELLS, MAX_COLUMNS, MAX_CANDIDATES = 1_000_000, 200, 1_000
MAX_SPAN = 1e100  # in units of σ, so that squares are finite
SAFE_SPAN = 1e10  # up to here, the search's margins cover the errors of floating point
SEARCH_SHARE = 0.6  # of the time limit; the rest is for writing the proof
UNLIMITED = 120  # the seconds that stand in for no limit


@dataclass(frozen=True, eq=False, repr=False)
class CertifiedMeans(NotebookDisplay):
    """Every set of `size` rows with a covariance of at most sigma²·I has its mean in a listed ball.

    `certificate` has been checked. A radius of 0 marks a candidate that the proof does not need.
    """

    candidates: Floats  # those that were given, and then those that were added
    radii: Floats
    sigma: float
    size: int
    added: int
    is_empty: bool  # it is proved that there is no such set at all
    is_finished: bool  # if not, a longer time limit may give smaller radii
    certificate: Certificate

    @property
    def reason(self) -> str:
        rows = f"set of {self.size:,} rows whose deviation is at most {self.sigma:g}"
        if self.is_empty:
            return f"proved: there is no {rows} in every direction; raise sigma or lower beta"
        claim = f"proved: each {rows} in every direction has its mean within a listed radius"
        return claim if self.is_finished else f"{claim}; more time may give smaller radii"

    def __repr__(self) -> str:
        return f"<CertifiedMeans: {self.reason}>"

    def __str__(self) -> str:
        from sosproof.display import mean_lists

        return mean_lists.text(self)


def certify_means(
    X: ArrayLike,
    candidates: ArrayLike,
    beta: float,
    sigma: float,
    *,
    extend: bool = False,
    time_limit: float | None = 60,
    progress: worker.Listener | None = None,
) -> CertifiedMeans:
    """Prove that each set of ⌊βN⌋ rows with a covariance of at most σ²I has its mean near the list.

    The proof is by branch and bound on the mean, with linear programs and eigenvalues.

    Parameters
    ----------
    X, candidates : array-like of shapes (n, d) and (k, d)
    beta : float
    sigma : float
        It bounds the deviation of the rows themselves, which exceeds that of their law.
    extend : bool
        Add the means that the list lacks. Otherwise a radius grows to reach them.
    time_limit : float, optional
        In seconds. It covers all but the kernel's check, and the search plans its length by it.
    progress : callable, optional
        Called with the name of each stage.

    Returns
    -------
    CertifiedMeans
        `candidates`, `radii`, `sigma` and `certificate`.
    """
    deadline, values = worker.Deadline(time_limit), inputs.table("X", X)
    n, d = values.shape
    if n * d > MAX_CELLS or d > MAX_COLUMNS:
        raise TooLarge(
            f"certified means have a limit of {MAX_CELLS:,} cells and {MAX_COLUMNS} columns"
        )
    listed, size = inputs.candidates(candidates, d), inputs.inlier_count(beta, n)
    if not (len(listed) or extend):
        raise InputError("the list is empty; pass extend=True to have it filled")
    if len(listed) > MAX_CANDIDATES:
        raise TooLarge(f"the list is past the limit of {MAX_CANDIDATES:,} candidates")
    span = np.ptp(np.vstack([values, listed]), axis=0).max() / inputs.positive("sigma", sigma)
    if span > MAX_SPAN:
        raise InputError(f"the points are more than {MAX_SPAN:g} times sigma apart")
    arguments = given_table("X", X), listed, size, rational(sigma), bool(extend), deadline
    try:
        certificate, is_finished = worker.call(_search, arguments, deadline, progress)
        if progress:
            progress("checking")
        checked = examine(certificate).subject
    except InvalidCertificate:
        if span < SAFE_SPAN:
            raise
        raise InputError(
            f"the rows span {span:.1g} times sigma, and the search has too few digits for a "
            "cluster so far from the rest. Remove those rows, or raise sigma"
        ) from None
    points = np.array(checked["candidates"], dtype=float).reshape(-1, d)
    radii, added = np.array(checked["radii"], dtype=float), len(points) - len(listed)
    is_empty = checked["claim"] == EMPTY
    return CertifiedMeans(
        points, radii, float(sigma), size, added, is_empty, is_finished, certificate
    )


def _search(
    cells: Rationals, given: Floats, size: int, sigma: fmpq, extend: bool, deadline: worker.Deadline
) -> tuple[Certificate, bool]:
    table = exact_table("X", cells)
    medians = np.argsort(cells.astype(float), axis=0)[len(table) // 2]
    units = Units(table[medians, np.arange(len(medians))], sigma)
    seconds = deadline.seconds if deadline.seconds < np.inf else UNLIMITED
    search = Search(units.floats(table), size, SEARCH_SHARE * seconds)
    root = search.run(worker.Deadline(SEARCH_SHARE * max(0, deadline.left())))
    log.info("writing the proof")
    listed = listing(root, given, units, extend)
    subject = {
        "kind": KIND,
        "size": str(size),
        "sigma": str(sigma),
        "candidates": ";".join(",".join(map(str, point)) for point in listed.candidates),
        "radii": ",".join(map(str, listed.radii)),
        "data": fingerprint(table),
    }
    refutation = Refutation(table, size, units, listed)
    certificate = refutation.proof.certificate({"complete": refutation.of(root)}, subject)
    return certificate, not search.unsettled
