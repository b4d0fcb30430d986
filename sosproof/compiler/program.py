"""A compiled relaxation: the linear map between moments and Gram matrices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TypeVar

import numpy as np
from flint import fmpq, fmpz, fmpz_mat
from numpy.typing import NDArray
from scipy import sparse

from sosproof.algebra import Hypothesis, Monomial, Polynomial, Sign, total
from sosproof.algebra.division import Rules, divide, square_rules
from sosproof.algebra.printing import monomial as monomial_text
from sosproof.compiler.scaling import Frame
from sosproof.errors import InputError
from sosproof.pseudo import Pseudoexpectation
from sosproof.sdp import SDP, Floats, Integers, triangle
from sosproof.sdp.problem import places

NOISE = 1e-12

T = TypeVar("T", bound=np.generic)


def axis(row: int) -> str:
    """A stand-in variable for one row of a matrix inequality. It sorts before any real name."""
    return f"\0{row}"


@dataclass(frozen=True, eq=False)
class Premise:
    """A relation as the program sees it: in the frame's variables, and divided by `unit`."""

    index: int  # among the relations that were compiled
    sign: Sign
    degree: int
    rows: tuple[tuple[Polynomial, ...], ...]
    unit: fmpq


@dataclass(frozen=True, eq=False)
class Block:
    """One term σ·g of the identity. Its Gram matrix is over `basis`.

    For a matrix inequality, each basis polynomial is linear in the `axis` variables.
    """

    premise: Premise | None
    basis: tuple[Polynomial, ...]
    strict: bool = False  # a positive constant, which a strict claim needs in some term

    @property
    def is_matrix(self) -> bool:
        return self.premise is not None and len(self.premise.rows) > 1

    def times(self, sigma: Polynomial) -> Polynomial:
        """The term that a quadratic form in the basis contributes."""
        if self.premise is None:
            return sigma
        if not self.is_matrix:
            return sigma * self.premise.rows[0][0]
        return total(
            entry * self.premise.rows[a][b]
            for a, row in enumerate(self.components(sigma))
            for b, entry in enumerate(self.components(row))
        )

    def entry(self, i: int, j: int) -> Polynomial:
        """What one entry of the Gram matrix multiplies."""
        return self.times(self.basis[i] * self.basis[j])

    def components(self, p: Polynomial) -> tuple[Polynomial, ...]:
        """The cofactor of each axis, where it is a term's first factor."""
        assert self.premise is not None
        parts: list[dict[Monomial, fmpq]] = [{} for _ in self.premise.rows]
        for m, c in p.terms.items():
            parts[int(m[0][1:])][m[1:]] = c
        return tuple(map(Polynomial, parts))


@dataclass(frozen=True, eq=False)
class Program:
    """`matrix` takes the moments of the `standard` monomials to the packed blocks.

    Its transpose takes Gram matrices to the coefficients of Σ σ·g, modulo the equations.
    """

    relations: tuple[Hypothesis, ...]
    degree: int
    frame: Frame
    blocks: tuple[Block, ...]
    matrix: sparse.csr_array
    standard: tuple[Monomial, ...]
    table: Mapping[Monomial, int]  # every monomial met, and its row of `normal_form`
    normal_form: sparse.csr_array
    booleans: Mapping[str, Premise]
    rules: Rules
    multiples: tuple[tuple[Premise, Monomial], ...]  # independent ones, of the other equations
    pivots: tuple[Monomial, ...]  # the monomials that they eliminate

    @cached_property
    def sides(self) -> tuple[int, ...]:
        return tuple(len(block.basis) for block in self.blocks)

    @property
    def polynomials(self) -> list[Polynomial]:
        """Those of the relations in use, in the frame's variables."""
        equations = [*self.booleans.values(), *(e for e, _ in self.multiples)]
        premises = dict.fromkeys([*equations, *(block.premise for block in self.blocks)])
        return [p for premise in premises if premise for row in premise.rows for p in row]

    def expanded_multiples(self) -> list[Polynomial]:
        return [Polynomial.monomial(shift) * e.rows[0][0] for e, shift in self.multiples]

    @cached_property
    def identity(self) -> Floats:
        return np.asarray(np.equal(*self.ends), dtype=float)

    @cached_property
    def ends(self) -> Integers:
        """For each packed entry, its two basis polynomials, numbered across all blocks."""
        sides = np.array(self.sides, dtype=int)
        own = np.hstack([np.zeros((2, 0), dtype=int), *map(_triangle, self.sides)])
        return np.asarray(own + np.repeat(np.cumsum(sides) - sides, sides * (sides + 1) // 2))

    @cached_property
    def starts(self) -> Integers:
        """Where each block begins among the packed entries."""
        return np.cumsum([0, *(side * (side + 1) // 2 for side in self.sides)])

    @cached_property
    def alike(self) -> dict[int, Integers]:
        """The blocks of each side."""
        sides = np.array(self.sides)
        return {side: np.flatnonzero(sides == side) for side in sorted(set(self.sides) - {0})}

    def by_block(self, values: NDArray[T]) -> list[NDArray[T]]:
        """Split what has a value for each basis polynomial."""
        return np.split(values, np.cumsum(self.sides)[:-1])

    def batches(self, packed: Floats) -> list[Floats]:
        """The blocks, stacked as in `alike`."""
        return [
            packed[self.starts[blocks, None, None] + places(side)]
            for side, blocks in self.alike.items()
        ]

    @cached_property
    def adjoint(self) -> sparse.csr_array:
        """From packed Gram matrices to coefficients."""
        return sparse.csr_array(self.matrix.T * (2 - self.identity))

    def reduce(self, p: Polynomial) -> Polynomial:
        return divide(p, self.rules)[0]

    def vector(self, p: Polynomial) -> Floats:
        """The coefficients of a polynomial in the frame's variables, modulo the equations."""
        terms, dense = self.reduce(p).terms, np.zeros(len(self.table))
        try:
            dense[[self.table[m] for m in terms]] = list(map(float, terms.values()))
        except KeyError as missing:
            raise InputError(
                f"the relaxation of degree {self.degree} does not hold the monomial "
                f"{monomial_text(missing.args[0])}"
            ) from None
        vector: Floats = dense @ self.normal_form
        if self.pivots:
            vector[np.abs(vector) <= NOISE * (np.abs(dense) @ abs(self.normal_form))] = 0
        return vector

    def pseudoexpectation(self, y: Floats) -> Pseudoexpectation:
        """In the user's own variables, from the moments of the standard monomials."""
        framed = dict(zip(self.table, (self.normal_form @ y).tolist(), strict=True))
        moments = self.frame.outward_moments(framed)
        usable = (r for r in self.relations if r.degree <= self.degree)
        return Pseudoexpectation(moments, self.degree, square_rules(usable))

    def least_eigenvalue(self, packed: Floats) -> float:
        if not np.isfinite(packed).all():
            return -np.inf
        return float(min((np.linalg.eigvalsh(b).min() for b in self.batches(packed)), default=1))

    def bound_problem(self, cost: Floats) -> SDP:
        """Minimise Ẽ[cost], with Ẽ[1] = 1. The dual maximises γ with cost − γ = Σ σ·g."""
        constant = self.matrix[:, [0]].toarray().ravel()
        return SDP(self.sides, constant, self.matrix[:, 1:], cost[1:], float(cost[0]))

    def margin_problem(self, target: Floats) -> SDP:
        """The dual finds the Gram matrices for `target` with the largest least eigenvalue.

        That margin t is capped at 1, and the dual's blocks are the Gram matrices less t·I, and
        then 1 − t. Both sides are feasible even when the claim is false or tight.
        """
        trace = self.identity @ self.matrix
        matrix = sparse.vstack([self.matrix, sparse.csr_array(-trace[None])], format="csr")
        return SDP((*self.sides, 1), np.append(0 * self.identity, 1), matrix, target - trace, 1)

    def grams(self, margin_dual: Floats) -> Floats:
        """Read the dual of `margin_problem`."""
        return np.asarray(margin_dual[:-1] + (1 - margin_dual[-1]) * self.identity)

    def with_rows(self, keep: Sequence[Integers]) -> Program:
        """Keep only these basis polynomials of each block."""
        return self.with_pieces([(b, kept) for b, kept in enumerate(keep) if len(kept)])

    def with_pieces(self, pieces: Sequence[tuple[int, Integers]]) -> Program:
        """New blocks, each given by an old one and some of its basis polynomials."""
        if [(b, len(kept)) for b, kept in pieces] == list(enumerate(self.sides)):
            return self
        blocks = []
        for b, kept in pieces:
            block = self.blocks[b]
            basis = tuple(map(block.basis.__getitem__, kept.tolist()))
            blocks.append(Block(block.premise, basis, block.strict))
        return replace(self, blocks=tuple(blocks), matrix=self.matrix[self.entries(pieces)])

    def entries(self, pieces: Sequence[tuple[int, Integers]]) -> Integers:
        """Where the entries of such blocks are packed in ours."""
        rows = [np.zeros(0, dtype=int)]
        for b, kept in pieces:
            i, j = triangle(len(kept))
            rows.append(self.starts[b] + places(self.sides[b])[kept[i], kept[j]])
        return np.concatenate(rows)

    def with_columns(self, keep: Integers) -> Program:
        """Match only these coefficients."""
        if len(keep) == len(self.standard):
            return self
        return replace(
            self,
            matrix=self.matrix[:, keep],
            normal_form=self.normal_form[:, keep],
            standard=tuple(map(self.standard.__getitem__, keep.tolist())),
        )

    def on_face(self, faces: Mapping[int, fmpz_mat]) -> Program:
        """Replace the bases of some blocks by the combinations of them in the rows of a matrix."""
        blocks: list[Block | None] = list(self.blocks)
        parts, done = [], 0
        for b, face in sorted(faces.items()):
            parts.append(self.matrix[done : self.starts[b]])
            block, blocks[b], done = self.blocks[b], None, self.starts[b + 1]
            if rows := [_scaled(row) for row in face.tolist()]:
                parts.append(
                    _congruent(self.matrix[self.starts[b] : done], np.array(rows, dtype=float))
                )
                basis = (
                    total(c * z for c, z in zip(r, block.basis, strict=True) if c) for r in rows
                )
                blocks[b] = replace(block, basis=tuple(basis))
        matrix = denoised(sparse.vstack([*parts, self.matrix[done:]], format="csr"))
        return replace(self, blocks=tuple(filter(None, blocks)), matrix=matrix)


def denoised(matrix: sparse.csr_array) -> sparse.csr_array:
    """Drop what is left of entries that cancelled."""
    matrix.data[np.abs(matrix.data) < 1e-14] = 0
    matrix.eliminate_zeros()
    return matrix


def _congruent(entries: sparse.csr_array, change: Floats) -> sparse.csr_array:
    """The packed T·F·Tᵀ for each column F of one block's entries."""
    used = np.unique(entries.indices)
    dense = np.zeros((entries.shape[0], len(used)))
    owners = np.repeat(np.arange(len(dense)), np.diff(entries.indptr))
    dense[owners, np.searchsorted(used, entries.indices)] = entries.data
    moved = (change @ dense.T[:, places(change.shape[1])] @ change.T)[:, *triangle(len(change))].T
    rows, columns = np.nonzero(moved)
    return sparse.csr_array(
        (moved[rows, columns], (rows, used[columns])), (len(moved), entries.shape[1])
    )


@cache
def _triangle(side: int) -> Integers:
    return np.array(triangle(side))


def _scaled(row: list[fmpz]) -> list[fmpq]:
    unit = 2 ** (int(max(map(abs, row))).bit_length() - 1)
    return [fmpq(x, unit) for x in row]
