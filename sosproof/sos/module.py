"""A truncated quadratic module, compiled: the linear map between moments and Gram matrices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from flint import fmpq, fmpz, fmpz_mat
from scipy import sparse

from sosproof._arrays import Floats, Integers
from sosproof.core.algebra import Monomial, Polynomial, collect, total
from sosproof.core.algebra.division import Rules, divide
from sosproof.core.algebra.ideals import MonomialIdeal
from sosproof.core.algebra.matrices import monomials_of
from sosproof.core.algebra.terms import Terms
from sosproof.exact import linear
from sosproof.exact.facts import Fact
from sosproof.sdp import BlockMap, places, triangle
from sosproof.sdp.blocks import Packing
from sosproof.sdp.orbits import Orbits
from sosproof.sdp.rank import pivots
from sosproof.tolerances import CANCELLATION

MAX_FACE_CELLS = 10**7
DIRECT_MOMENTS = 150  # with fewer, `direct` gains nothing

Pieces = Sequence[tuple[int, Integers]]  # each a block, and some of its basis polynomials


@dataclass(frozen=True, eq=False)
class Block:
    """One term σ·g of the identity. Its Gram matrix is over `basis`.

    For a matrix inequality, each basis polynomial is linear in the `axes`, which are further
    variables that stand for the matrix's rows.
    """

    fact: Fact | None
    basis: tuple[Polynomial, ...]
    strict: bool = False  # a positive constant, which a strict claim needs in some term
    axes: tuple[str, ...] = ()
    origin: tuple[Block, Integers] | None = None  # the block of which these are some rows

    def times(self, sigma: Polynomial) -> Polynomial:
        """The term that a quadratic form in the basis contributes."""
        if self.fact is None:
            return sigma
        if not self.axes:
            return sigma * self.fact.polynomial
        return total(
            entry * self.fact.relation.rows[a][b]
            for a, row in enumerate(self.components(sigma))
            for b, entry in enumerate(self.components(row))
        )

    def entry(self, i: int, j: int) -> Polynomial:
        """What one entry of the Gram matrix multiplies."""
        return self.times(self.basis[i] * self.basis[j])

    def components(self, p: Polynomial) -> tuple[Polynomial, ...]:
        """The cofactor of each axis, where it is a term's first."""
        parts: dict[str, dict[Monomial, fmpq]] = {axis: {} for axis in self.axes}
        for m, c in p.terms.items():
            k = next(k for k, x in enumerate(m) if x in parts)
            parts[m[k]][m[:k] + m[k + 1 :]] = c
        return tuple(map(Polynomial, parts.values()))


@dataclass(frozen=True, eq=False)
class Rewriting:
    """The equations that are applied to monomials: x² = x, x² = 1, and such as xy = 0.

    Under a symmetry, each monomial then counts as its orbit's representative, with a sign.
    """

    rules: Rules
    ideal: MonomialIdeal
    equations: Mapping[str | Monomial, Fact]  # of each rule's variable, and of each generator
    representatives: Mapping[Monomial, tuple[Monomial, int]] = field(default_factory=dict)

    def __call__(self, p: Polynomial) -> Polynomial:
        if self.equations:
            p = divide(self.ideal.divide(p)[0], self.rules)[0]
        if self.representatives:
            moved = ((self.representatives.get(m, (m, 1)), c) for m, c in p.terms.items())
            p = collect((m, c * sign) for (m, sign), c in moved)
        return p

    def divide(self, p: Polynomial) -> tuple[Polynomial, dict[Fact, Polynomial]]:
        """What the equations leave, and the multiples of them that they take away."""
        rest, by_generator = self.ideal.divide(p)
        rest, by_rule = divide(rest, self.rules)
        pairs: list[tuple[str | Monomial, Polynomial]] = [*by_generator.items(), *by_rule.items()]
        facts = ((self.equations[key], quotient) for key, quotient in pairs)
        return rest, {e: quotient / e.polynomial.lead for e, quotient in facts}


@dataclass(frozen=True, eq=False)
class QuadraticModule:
    """All Σ σ·g + Σ h·e within a basis, as in Putinar's theorem and Lasserre's hierarchy (2001).

    `matrix` takes the moments of the `standard` monomials to the packed blocks. Its adjoint takes
    Gram matrices to the coefficients of Σ σ·g, modulo the equations. The blocks and the equations
    stay exact, so that a solution can be rounded and refined.
    """

    degree: int
    blocks: tuple[Block, ...]
    matrix: sparse.csr_array
    standard: tuple[Monomial, ...]
    table: Mapping[Monomial, int]  # every monomial met, and its row of `normal_form`
    normal_form: sparse.csr_array
    rewrite: Rewriting
    multiples: tuple[tuple[Fact, Monomial], ...]  # independent ones, of the other equations
    pivots: tuple[Monomial, ...]  # the monomials that they eliminate
    border: sparse.csr_array | None = None  # multiples that are left to the solver, as rows
    orbits: Orbits | None = None  # of the entries, if the moments are invariant under a group

    @cached_property
    def sides(self) -> tuple[int, ...]:
        return tuple(len(block.basis) for block in self.blocks)

    @cached_property
    def map(self) -> BlockMap:
        return BlockMap(self.sides, self.matrix, self.orbits)

    @cached_property
    def independent(self) -> tuple[Integers, Integers]:
        """As many Gram entries as can be, and coefficients that they set independently."""
        return pivots(self.map)

    @cached_property
    def direct(self) -> tuple[Integers, Integers]:
        """Those pairs where the entry multiplies just that monomial, as most in a large block do.

        They need no linear algebra. Only a block with no fact, and a basis of monomials, has any.
        """
        (entries, columns), lengths = self.independent, list[float]()
        if self.orbits or len(self.standard) < DIRECT_MOMENTS:
            return entries[:0], columns[:0]
        for b in self.blocks:
            monomials = None if b.fact else monomials_of(b.basis)
            lengths += map(len, monomials) if monomials else [np.nan] * len(b.basis)
        rows, wanted = self.matrix[entries], np.array(list(map(len, self.standard)))[columns]
        # An equation such as x = y would let two monomials pass for one.
        single = self.normal_form[np.diff(self.normal_form.indptr) == 1]
        own = np.bincount(single.indices, minlength=len(self.standard))[columns] == 1
        own &= (np.diff(rows.indptr) == 1) & (rows[np.arange(len(entries)), columns] == 1)
        own &= np.array(lengths)[self.map.ends[:, entries]].sum(axis=0) == wanted
        return entries[own], columns[own]

    @cached_property
    def spanning(self) -> tuple[list[tuple[int, int, int]], list[Polynomial]]:
        """The other entries by block, row and column, and what they and the multiples add."""
        chosen = self.independent[0]
        entries = self.map.located(chosen[~np.isin(chosen, self.direct[0])])
        return entries, [self.blocks[b].entry(i, j) for b, i, j in entries] + self.multiplied

    @cached_property
    def system(self) -> linear.SquareSystem[Monomial]:
        """Solves exactly for the weights of the `spanning` polynomials."""
        columns = self.independent[1]
        others = columns[~np.isin(columns, self.direct[1])]
        rows = [*(self.standard[k] for k in others.tolist()), *self.pivots]
        return linear.SquareSystem([self.rewrite(p).terms for p in self.spanning[1]], rows)

    @property
    def has_constant(self) -> bool:
        """Whether Ẽ[1] is a moment. It is not if the equations alone are inconsistent."""
        return self.standard[:1] == ((),)

    @property
    def has_room_for_faces(self) -> bool:
        """On a face, each block is dense in the coefficients that it reaches.

        A new basis would also hide a symmetry, so invariant faces are left to the rounding.
        """
        reached = np.diff(self.matrix.indptr[self.map.starts]).clip(max=len(self.standard))
        return self.orbits is None and bool(self.map.sizes @ reached <= MAX_FACE_CELLS)

    def coefficients(self, polynomials: Sequence[Polynomial]) -> Floats:
        """A column for each polynomial, modulo the equations."""
        dense = np.zeros((len(self.table), len(polynomials)))
        for j, p in enumerate(polynomials):
            terms = self.rewrite(p).terms
            dense[[self.table[m] for m in terms], j] = list(map(float, terms.values()))
        columns: Floats = self.normal_form.T @ dense
        if self.pivots:
            noise = CANCELLATION / 10 * (abs(self.normal_form).T @ np.abs(dense))
            columns[np.abs(columns) <= noise] = 0
        return columns

    def moments(self, y: Floats) -> dict[Monomial, float]:
        """Of every monomial met, from those of the standard ones."""
        return dict(zip(self.table, (self.normal_form @ y).tolist(), strict=True))

    def exact_moments(self, values: Sequence[fmpq]) -> dict[Monomial, fmpq]:
        """Of the standard monomials and the pivots, in exact arithmetic.

        Raises `ZeroDivisionError` if floating point misjudged a rank.
        """
        known, (multiples, system) = dict(zip(self.standard, values, strict=True)), self._for_pivots
        sums = (sum((c * known.get(m, 0) for m, c in terms.items()), fmpq()) for terms in multiples)
        if (solved := system.solve({k: -value for k, value in enumerate(sums)})) is None:
            raise ZeroDivisionError
        return known | {m: solved.get(j, fmpq()) for j, m in enumerate(self.pivots)}

    def with_rows(self, keep: Sequence[Integers]) -> QuadraticModule:
        """Keep only these basis polynomials of each block."""
        return self.with_pieces([(b, kept) for b, kept in enumerate(keep) if len(kept)])

    def with_pieces(self, pieces: Pieces) -> QuadraticModule:
        if [(b, len(kept)) for b, kept in pieces] == list(enumerate(self.sides)):
            return self
        blocks = []
        for b, kept in pieces:
            if len(kept) < len((block := self.blocks[b]).basis):
                basis = tuple(map(block.basis.__getitem__, kept.tolist()))
                block = Block(block.fact, basis, block.strict, block.axes, (block, kept))
            blocks.append(block)
        entries = self._entries(pieces)
        orbits = self.orbits and self.orbits.among(entries)
        return replace(self, blocks=tuple(blocks), matrix=self.matrix[entries], orbits=orbits)

    def entries_of(self, part: QuadraticModule) -> Integers | None:
        """Where another module's entries are among ours, if it only dropped or regrouped rows."""
        place, pieces = {block: b for b, block in enumerate(self.blocks)}, []
        for block in part.blocks:
            kept: Integers = np.arange(len(block.basis))
            while block not in place:
                if block.origin is None:
                    return None
                block, rows = block.origin
                kept = rows[kept]
            pieces.append((place[block], kept))
        return self._entries(pieces)

    def with_columns(self, keep: Integers) -> QuadraticModule:
        """Match only these coefficients."""
        if len(keep) == len(self.standard):
            return self
        return replace(
            self,
            matrix=self.matrix[:, keep],
            normal_form=self.normal_form[:, keep],
            standard=tuple(map(self.standard.__getitem__, keep.tolist())),
        )

    def on_face(self, faces: Mapping[int, fmpz_mat]) -> QuadraticModule:
        """Replace the bases of some blocks by the combinations of them in the rows of a matrix."""
        blocks: list[Block | None] = list(self.blocks)
        parts, done, starts = [], 0, self.map.starts
        for b, face in sorted(faces.items()):
            parts.append(self.matrix[done : starts[b]])
            block, blocks[b], done = self.blocks[b], None, starts[b + 1]
            if rows := [_scaled(row) for row in face.tolist()]:
                parts.append(_congruent(self.matrix[starts[b] : done], np.array(rows, dtype=float)))
                basis = (
                    total(c * z for c, z in zip(r, block.basis, strict=True) if c) for r in rows
                )
                blocks[b] = replace(block, basis=tuple(basis), origin=None)
        matrix = denoised(sparse.vstack([*parts, self.matrix[done:]], format="csr"))
        return replace(self, blocks=tuple(filter(None, blocks)), matrix=matrix)

    @cached_property
    def multiplied(self) -> list[Polynomial]:
        return [Polynomial.monomial(shift) * e.polynomial for e, shift in self.multiples]

    @cached_property
    def _for_pivots(self) -> tuple[list[Terms], linear.SquareSystem[int]]:
        multiples = [self.rewrite(p).terms for p in self.multiplied]
        columns: dict[Monomial, dict[int, fmpq]] = {m: {} for m in self.pivots}
        for k, terms in enumerate(multiples):
            for m in columns.keys() & terms.keys():
                columns[m][k] = terms[m]
        return multiples, linear.SquareSystem(list(columns.values()), range(len(multiples)))

    def _entries(self, pieces: Pieces) -> Integers:
        packing = Packing([len(kept) for _, kept in pieces])
        rows = np.concatenate([np.zeros(0, dtype=int), *(kept for _, kept in pieces)])
        i, j = np.sort(rows[packing.ends], axis=0)
        owners = np.repeat(np.array([b for b, _ in pieces], dtype=int), packing.sizes)
        sides = np.array(self.sides, dtype=int)[owners]
        return np.asarray(self.map.starts[owners] + i * sides - i * (i + 1) // 2 + j)


def denoised(matrix: sparse.csr_array) -> sparse.csr_array:
    """Drop what is left of entries that cancelled."""
    matrix.data[np.abs(matrix.data) < CANCELLATION / 1000] = 0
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


def _scaled(row: list[fmpz]) -> list[fmpq]:
    unit = 2 ** (int(max(map(abs, row))).bit_length() - 1)
    return [fmpq(x, unit) for x in row]
