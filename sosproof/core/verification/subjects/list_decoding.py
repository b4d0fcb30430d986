"""That a list of regression models is complete, with the statement rebuilt from its parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_mat

from sosproof.core.algebra import CONTRADICTION, Hypothesis, Relation, Sign, fraction
from sosproof.core.algebra.matrices import is_semidefinite
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements, require_statements_about
from sosproof.core.statements.list_decoding import IndexedStatement, Statement
from sosproof.core.verification.fields import (
    Subject,
    Unchecked,
    count,
    flag,
    labelled,
    number,
    numbers,
    require_fields,
    same_table,
)

MAX_SAMPLES, MAX_DIMENSION, MAX_CANDIDATES = 1_000_000, 100, 1_000

CLAIM = (
    "every model of norm at most rho that fits `size` of {} to within `width` is nearer than "
    "epsilon to a candidate"
)


def check(subject: Subject, theorems: Mapping[str, Theorem], data: Any) -> dict[str, object]:
    require_fields(subject, "samples dimension size width rho epsilon candidates intercept data")
    s, has_intercept = _statement(subject), flag(subject, "intercept")
    has_constants = any(theorem.constants for theorem in theorems.values())
    about = (_as_constants if has_constants else _row_by_row)(subject, s, theorems, data)
    if data is not None:
        about["intercept"] = "the last entry" if has_intercept else "none"
    return {
        **about,
        "candidates": tuple(tuple(map(fraction, candidate)) for candidate in s.candidates),
        **{name: fraction(getattr(s, name)) for name in ("epsilon", "rho", "width")},
        "size": s.size,
        "samples": s.samples,
    }


def _row_by_row(
    subject: Subject, s: Statement, theorems: Mapping[str, Theorem], data: Any
) -> dict[str, object]:
    """For a proof with two hypotheses for each sample."""
    given = {s.cardinality(), s.ball(), *map(s.far, s.candidates)}
    given |= {s.boolean(i) for i in range(s.samples)}
    if data is None:
        assumed = frozenset().union(*(theorem.hypotheses for theorem in theorems.values()))
        given |= _fits_of_some_data(s, assumed - given)
    else:
        given |= {s.fit(i, row) for i, row in enumerate(_rows(subject, s, data))}
    require_statements(theorems, {"complete": (given, CONTRADICTION)}, putinar=False)
    if data is not None:
        return {"claim": CLAIM.format("the samples"), "data": subject["data"]}
    return {
        "claim": CLAIM.format("the samples written in its hypotheses"),
        "data": Unchecked("not checked; pass the data set to check that these are its rows"),
    }


def _as_constants(
    subject: Subject, s: Statement, theorems: Mapping[str, Theorem], data: Any
) -> dict[str, object]:
    """For a proof that holds the samples as tables, and the list too if it needs one."""
    import numpy as np

    from sosproof.core.verification.constants import compared, table_of

    X, y = table_of(theorems, "X", "N", "d"), table_of(theorems, "y", "N")
    require(X.shape == (s.samples, s.dimension), "its subject's sizes are not those of its proof")
    if flag(subject, "intercept"):
        require(all(a == 1 for a in X[:, -1]), "its last feature is not the 1 of an intercept")
        X = X[:, :-1]
    system = IndexedStatement(s)
    given = [system.boolean, system.cardinality, system.fit, system.ball]
    if any("C" in theorem.constants for theorem in theorems.values()):
        listed = tuple(map(tuple, table_of(theorems, "C", "L", "d")))
        require(listed == s.candidates, "its proof is not about its subject's candidates")
        given.append(system.far)
    require_statements_about(theorems, {"complete": (given, CONTRADICTION)}, ("X", "y", "C"))
    claim = CLAIM.format("the samples in the file" if data is None else "the samples")
    return {"claim": claim, **compared(subject, np.column_stack([X, y]), labelled(data))}


def _statement(subject: Subject) -> Statement:
    samples = count(subject, "samples", 1, MAX_SAMPLES)
    dimension = count(subject, "dimension", 1, MAX_DIMENSION)
    listed = subject["candidates"].split(";") if subject["candidates"] else []
    require(len(listed) <= MAX_CANDIDATES, f"its list is past the limit of {MAX_CANDIDATES:,}")
    candidates = tuple(tuple(numbers(text)) for text in listed)
    require(all(len(c) == dimension for c in candidates), "a candidate has the wrong length")
    width, rho, epsilon = (number(subject, x, positive=True) for x in ("width", "rho", "epsilon"))
    return Statement(
        samples, dimension, count(subject, "size", 1, samples), width, rho, epsilon, candidates
    )


def _rows(subject: Subject, s: Statement, data: Any) -> list[Sequence[fmpq]]:
    """`data` is a table whose last column is y, or the pair (X, y)."""
    ones = [fmpq(1)] if flag(subject, "intercept") else []
    rows = [[*row[:-1], *ones, row[-1]] for row in same_table(subject, labelled(data)).tolist()]
    shape = len(rows), len(rows[0]) - 1
    require(shape == (s.samples, s.dimension), "its subject's sizes are not those of the data")
    return list(rows)


def _fits_of_some_data(s: Statement, hypotheses: frozenset[Hypothesis]) -> set[Relation]:
    """The hypotheses wᵢ(width² − r²) >= 0 with an r affine in l, at most one for each i."""
    place = {x: k for k, p in enumerate(s.l, 1) for x in p.variables}
    selectors = {x for p in s.w for x in p.variables}
    found: dict[str, Relation] = {}
    for h in hypotheses:
        if not isinstance(h, Relation) or h.sign is not Sign.NONNEGATIVE or h.degree > 3:
            continue
        others = h.variables - place.keys()
        if len(others) != 1 or (w := min(others)) not in selectors:
            continue
        if all(m.count(w) == 1 for m in h.polynomial.terms):
            square = fmpq_mat(len(place) + 1, len(place) + 1)
            square[0, 0] = s.width**2
            for m, c in h.polynomial.terms.items():
                i, j, *_ = [*(place[x] for x in m if x != w), 0, 0]
                square[i, j] -= c / 2
                square[j, i] -= c / 2
            if square.rank() <= 1 and is_semidefinite(square):
                found[w] = h
    return set(found.values())
