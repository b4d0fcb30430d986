"""What a certificate of a centre claims, rebuilt exactly from the data.

The estimators prove these statements, and `verify` requires them.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.core.algebra import Polynomial, Relation, Sign, total
from sosproof.core.algebra.data import Rationals, exact_table, given_table
from sosproof.core.algebra.matrices import diagonal, quadratic_form
from sosproof.core.algebra.polynomial import indexed
from sosproof.errors import TooLarge

MAX_CELLS, MAX_COLUMNS = 5_000_000, 500


def certifiable(X: object) -> Rationals:
    return exact_table("X", few_enough(X))


def few_enough(X: object) -> Rationals:
    """The rows as they were given, if they are few enough for exact arithmetic."""
    rows = given_table("X", X)
    if rows.size > MAX_CELLS or rows.shape[1] > MAX_COLUMNS:
        raise TooLarge(
            f"a certificate has a limit of {MAX_CELLS:,} cells and {MAX_COLUMNS} columns of data"
        )
    return rows


def linear(coefficients: Iterable[fmpq], basis: list[Polynomial]) -> Polynomial:
    """The combination of distinct monomials."""
    return Polynomial({next(iter(z.terms)): c for z, c in zip(basis, coefficients, strict=True)})


def moments_about(
    rows: Rationals, centre: Rationals, weights: list[int]
) -> tuple[list[fmpq], fmpq_mat]:
    """The weighted means of Xᵢ − ν and of (Xᵢ − ν)(Xᵢ − ν)ᵀ."""
    counts = np.array(weights, dtype=object)
    offsets, counts = rows[counts > 0] - centre, counts[counts > 0]
    plain = fmpq_mat(offsets.tolist())
    weighted = plain if max(weights) == 1 else fmpq_mat((offsets * counts[:, None]).tolist())
    first = fmpq_mat([counts.tolist()]) * plain / sum(weights)
    return first.entries(), weighted.transpose() * plain / sum(weights)


def spectral_slack(moment: fmpq_mat, bound: fmpq) -> fmpq_mat:
    return diagonal([bound] * moment.nrows()) - moment


def spectral_claim(moment: fmpq_mat, bound: fmpq) -> Relation:
    """vᵀ(λI − moment)v >= 0."""
    form = quadratic_form(indexed("v", moment.nrows()), spectral_slack(moment, bound))
    return Relation(form, Sign.NONNEGATIVE)


@dataclass(frozen=True, eq=False)
class Counting:
    """QP-CC: bᵢ marks buckets that lie at least r beyond the centre along the unit vector v."""

    b: list[Polynomial]
    v: list[Polynomial]
    booleanity: list[Relation]
    sphere: Relation
    beyond: list[Relation]

    @staticmethod
    def of(forms: Rationals) -> "Counting":
        b, v = indexed("b", len(forms)), indexed("v", forms.shape[1] - 1)
        basis = [Polynomial.of(1), *v]
        return Counting(
            b,
            v,
            [x * x == x for x in b],
            total(x * x for x in v) == 1,
            [
                Relation(x * linear(t, basis), Sign.NONNEGATIVE)
                for x, t in zip(b, forms, strict=True)
            ],
        )

    @property
    def hypotheses(self) -> list[Relation]:
        return [*self.booleanity, self.sphere, *self.beyond]

    def at_most(self, bound: fmpq) -> Relation:
        return total(self.b) <= bound


def forms_of(offsets: Rationals, radius: fmpq) -> Rationals:
    """The coefficients of each tᵢ = ⟨Zᵢ, v⟩ − r in (1, v)."""
    return np.column_stack([np.full(len(offsets), -radius, dtype=object), offsets])
