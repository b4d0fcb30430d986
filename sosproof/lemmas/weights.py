"""Guesses at the numbers with which some polynomials add up to another."""

from collections import Counter
from collections.abc import Iterator, Sequence

from flint import fmpq

from sosproof.core.algebra import Monomial, Polynomial

Weights = list[fmpq]


def guesses(target: Polynomial, parts: Sequence[Polynomial]) -> Iterator[Weights]:
    """The likeliest first. If the parts are independent, an exact solution is among them."""
    yield [fmpq(1)] * len(parts)
    if len(parts) == 1:  # by vote, so that a slip in one term does not spoil the others
        ratios = Counter(target.terms.get(m, fmpq()) / c for m, c in parts[0].terms.items())
        yield from ([ratio] for ratio, _ in ratios.most_common(4) if ratio)
    if parts:
        yield _eliminated(target, parts)


def _eliminated(target: Polynomial, parts: Sequence[Polynomial]) -> Weights:
    """Sparse elimination from the highest monomials down, so that slack ends in the constant."""
    # Each row is a sum of the parts: its terms, and under whole-number keys its weights.
    Row = dict[Monomial | int, fmpq]
    rows: dict[Monomial, Row] = {}

    def reduced(row: Row) -> Row:
        for pivot, other in rows.items():
            if ratio := row.get(pivot, fmpq()) / other[pivot]:
                for key, c in other.items():
                    row[key] = row.get(key, fmpq()) - ratio * c
        return row

    for k, part in enumerate(parts):
        row = reduced(dict([*part.terms.items(), (k, fmpq(1))]))
        if monomials := [m for m, c in row.items() if c and isinstance(m, tuple)]:
            rows[max(monomials, key=len)] = row
    rest = reduced(dict(list(target.terms.items())))
    return [-rest.get(k, fmpq()) for k in range(len(parts))]
