"""Even polynomials with unknown coefficients, required to be sums of squares.

The solver gets the dual, over moments. Any answer of it rounds to a proof of a slightly weaker
claim, since adding a multiple of the identity to the Gram matrices absorbs every error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from sosproof.algebra import Monomial, Polynomial, total
from sosproof.algebra.matrices import quadratic_form
from sosproof.algebra.numbers import approximate, binary
from sosproof.anticoncentration.forms import monomials, multinomial, norm
from sosproof.errors import SolverError
from sosproof.kernel import Product, Step, SumOfSquares, Term
from sosproof.lemmas.semidefinite import sum_of_squares
from sosproof.prover.univariate.extremes import rounded_up
from sosproof.sdp import SDP, Floats, solve, triangle, unpack
from sosproof.sdp.solvers import is_small

ROUGH = 1e-4
LEAST_LIFT, BITS = 1e-8, 44


def _bombieri(monomial: Monomial) -> float:
    """With these scales, the identity matrix stands for a sum of powers of ‖v‖²."""
    return sqrt(multinomial(monomial))


@dataclass(frozen=True, eq=False)
class Claim:
    """constant + Σ uₖ·parts[k] = σ₀, or σ₀ + (1 − ‖v‖²)·σ₁ on the `ball`.

    `degrees` are those of the monomials in σ₀'s squares.
    """

    constant: Polynomial
    parts: Mapping[int, Polynomial]
    dimension: int
    degrees: range
    ball: bool = False
    scale: Callable[[Monomial], float] = _bombieri

    @cached_property
    def plain(self) -> list[list[Monomial]]:
        return self._bases(self.degrees)

    @cached_property
    def multiplied(self) -> list[list[Monomial]]:
        return self._bases(self.degrees[:-1]) if self.ball else []

    def _bases(self, degrees: range) -> list[list[Monomial]]:
        # The polynomial is even, so squares need not mix odd and even monomials.
        split = ([m for k in degrees[i::2] for m in monomials(self.dimension, k)] for i in (0, 1))
        return [basis for basis in split if basis]

    def program(self, unknowns: int) -> tuple[sparse.csr_array, Floats]:
        """The packed blocks as a matrix in the moments, and a row of coefficients per monomial:
        the constant's, and then each part's.
        """
        plain = list(self._entries(self.plain))
        cells = [(e, m, weight) for e, (m, weight) in enumerate(plain)]
        weight_of = (1 - norm(self.dimension)).terms.items()
        for e, (m, weight) in enumerate(self._entries(self.multiplied), len(plain)):
            cells += [(e, tuple(sorted(m + s)), weight * float(c)) for s, c in weight_of]
        index = {m: k for k, m in enumerate(dict(plain))}
        rows, places, weights = zip(*cells, strict=True)
        matrix = sparse.csr_array((weights, (rows, [index[m] for m in places])))
        coefficients = np.zeros((len(index), 1 + unknowns))
        for k, part in {-1: self.constant, **self.parts}.items():
            for m, c in part.terms.items():
                coefficients[index[m], k + 1] = approximate(c)
        scales = 1 / np.sqrt((matrix * matrix).sum(axis=0))
        return sparse.csr_array(matrix * scales), coefficients * scales[:, None]

    def terms(
        self, target: Polynomial, grams: Sequence[Floats], lift: float, ball: Step | None = None
    ) -> tuple[Term, ...] | None:
        """Exact terms for a target near the solver's, plus lift·Σ‖v‖^2k over the degrees."""
        terms: list[Term] = []
        for basis, gram in zip(self.multiplied, grams[len(self.plain) :], strict=True):
            deficit = max(0, -np.linalg.eigvalsh(gram)[0]) + lift / 16
            sigma = _squares(basis, self._exact(basis, gram, deficit))
            if sigma is None or ball is None:
                return None
            terms.append(Product(sigma, (ball,)))
            target -= sigma.expand() * (1 - norm(self.dimension))
        exact = [self._exact(b, gram, lift) for b, gram in zip(self.plain, grams, strict=False)]
        blocks = list(zip(self.plain, exact, strict=True))
        rounded = total(quadratic_form(_basis(b), fmpq_mat(q)) for b, q in blocks)
        rest = dict((target - rounded).terms)
        for basis, entries in blocks:
            for i, a in enumerate(basis):
                for j, b in enumerate(basis[: i + 1]):
                    half = rest.pop(tuple(sorted(a + b)), fmpq()) / 2
                    entries[i][j] += half
                    entries[j][i] += half
            if (sigma := _squares(basis, entries)) is None:
                return None
            terms.append(Product(sigma))
        return tuple(terms)

    def _entries(self, bases: list[list[Monomial]]) -> Iterator[tuple[Monomial, float]]:
        """Each packed entry's monomial, and its weight in it."""
        for basis in bases:
            scales = list(map(self.scale, basis))
            for i, j in zip(*(index.tolist() for index in triangle(len(basis))), strict=True):
                yield tuple(sorted(basis[i] + basis[j])), scales[i] * scales[j]

    def _exact(self, basis: list[Monomial], gram: Floats, lift: float) -> list[list[fmpq]]:
        scales = np.array(list(map(self.scale, basis)))
        lifted = (gram + lift * np.eye(len(basis))) * np.outer(scales, scales)
        rounded = np.ldexp(np.rint(np.ldexp(lifted, BITS)), -BITS)
        return [list(map(binary, row)) for row in rounded.tolist()]


def minimize(unknowns: int, claims: Sequence[Claim]) -> tuple[Floats, list[Floats]]:
    """The u with the least last entry, and the Gram matrices of the first claim."""
    matrices, tables = zip(*(claim.program(unknowns) for claim in claims), strict=True)
    matrix, table = sparse.csr_array(sparse.block_diag(matrices)), np.vstack(tables)
    sides = tuple(len(basis) for claim in claims for basis in claim.plain + claim.multiplied)
    constant, parts = table[:, 0], table[:, 1:]
    equations = sparse.csr_array(np.column_stack([-np.eye(unknowns)[-1], parts.T]))
    sdp = SDP(sides, np.zeros(matrix.shape[0]), matrix, constant, equations=equations)
    grams = solve(sdp, tolerance=1e-9 if is_small(sdp) else ROUGH).dual
    if not np.isfinite(grams).all():
        raise SolverError("the solver broke down. Try a lower degree, or rescale the data")
    u = np.linalg.lstsq(parts, matrix.T @ (grams * sdp.copies) - constant)[0]
    return u, unpack(grams, sides)[: len(claims[0].plain + claims[0].multiplied)]


def lifts(grams: Sequence[Floats]) -> Iterator[fmpq]:
    """Rising amounts by which to weaken the claim, from what the Gram matrices lack."""
    lift = max(LEAST_LIFT, *(-1.1 * np.linalg.eigvalsh(gram)[0] for gram in grams))
    for attempt in range(40):
        yield rounded_up(binary(lift * 2**attempt), fmpq(1, 100))
    raise SolverError("the solver's answer could not be rounded to a proof")


def _squares(basis: list[Monomial], gram: list[list[fmpq]]) -> SumOfSquares | None:
    return sum_of_squares(_basis(basis), fmpq_mat(gram), definite=True)


def _basis(basis: list[Monomial]) -> list[Polynomial]:
    return [Polynomial.monomial(m) for m in basis]
