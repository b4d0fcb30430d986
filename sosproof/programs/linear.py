"""Exact linear equations on the unknowns."""

from collections.abc import Iterable, Mapping, Sequence

from flint import fmpq, fmpq_mat

from sosproof.algebra import Monomial, Polynomial, variables_of
from sosproof.algebra.terms import Terms


def dependencies(columns: Mapping[str, Polynomial], span: Iterable[Polynomial]) -> list[Polynomial]:
    """Affine forms that vanish just when Σ unknown·column lies in the span. "" stands for 1."""
    left: list[Terms] = [p.terms for p in span]
    free: set[Monomial] = set()
    # Most of a span is single monomials, which need no elimination.
    while singles := {m for terms in left if len(terms) == 1 for m in terms}:
        free |= singles
        left = [rest for terms in left if (rest := _without(terms, singles))]
    vectors = [*left, *(_without(p.terms, free) for p in columns.values())]
    row = {m: i for i, m in enumerate(dict.fromkeys(m for terms in vectors for m in terms))}
    matrix = fmpq_mat(len(row), len(vectors))
    for j, terms in enumerate(vectors):
        for m, c in terms.items():
            matrix[row[m], j] = c
    keys = [(x,) if x else () for x in columns]
    return [
        Polynomial(dict(zip(keys, entries[len(left) :], strict=True)))
        for entries in _echelon(matrix)
        if not any(entries[: len(left)])
    ]


def solved(equations: Sequence[Polynomial]) -> dict[str, Polynomial] | None:
    """Some unknowns in terms of the others, or None if the affine forms cannot all vanish."""
    keys = [*((x,) for x in reversed(variables_of(equations))), ()]
    column = {m: j for j, m in enumerate(keys)}
    matrix = fmpq_mat(len(equations), len(keys))
    for i, equation in enumerate(equations):
        for m, c in equation.terms.items():
            matrix[i, column[m]] = c
    result = {}
    for entries in _echelon(matrix):
        (lead, _), *rest = ((m, -c) for m, c in zip(keys, entries, strict=True) if c)
        if not lead:
            return None
        result[lead[0]] = Polynomial(dict(rest))
    return result


def _echelon(matrix: fmpq_mat) -> list[list[fmpq]]:
    reduced, rank = matrix.rref()
    return [[reduced[i, j] for j in range(matrix.ncols())] for i in range(rank)]


def _without(terms: Terms, monomials: set[Monomial]) -> Terms:
    return {m: c for m, c in terms.items() if m not in monomials}
