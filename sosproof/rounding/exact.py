"""Rounds Gram matrices, and then mends the identity exactly.

A few Gram entries and the equations' multiples form a square system, which takes up whatever the
rounding left over. The margin, the least eigenvalue, must be large enough to absorb that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, floor, log2

import numpy as np
from flint import fmpq

from sosproof.algebra import Monomial, Polynomial, total
from sosproof.algebra.division import divide
from sosproof.algebra.polynomial import magnitude
from sosproof.compiler import Frame, Premise, Program
from sosproof.compiler.rank import pivots
from sosproof.kernel import Gram, Step, SumOfSquares, Term
from sosproof.rounding.factoring import Matrix, dyadic_factor, ldl
from sosproof.rounding.linear import SquareSystem
from sosproof.rounding.projection import Projection
from sosproof.rounding.terms import in_user_variables
from sosproof.rounding.zoom import Zoom
from sosproof.sdp import Floats, unpack

# Small denominators make readable proofs, and often land exactly on the face of a tight claim.
DENOMINATORS = (1, 2, 4, 6, 12, 60, 120, 1_000)
READABLE_SIDE, TIGHT_SIDE = 12, 40
COARSE = fmpq(1, 10**5)
EXPLICIT_SIDE = 8  # up to here, squares stay short even with large denominators

Correction = list[tuple[int, int, fmpq]]
Multipliers = dict[Premise, Polynomial]
Rounded = tuple[list[SumOfSquares], Multipliers]


@dataclass(frozen=True, eq=False)
class Target:
    """A polynomial to be written as Σ σ·g, in the frame's variables and divided by `unit`."""

    polynomial: Polynomial
    unit: fmpq

    @staticmethod
    def of(q: Polynomial, frame: Frame) -> Target:
        framed = frame.inward(q)
        unit = magnitude([framed])
        return Target(framed / unit, unit)


class Rounder:
    """`premises` has a step for each of the program's relations."""

    def __init__(self, program: Program, premises: Sequence[Step]) -> None:
        self.program = program
        self.premises = premises

    def terms(self, target: Target, grams: Floats, strict: bool = False) -> tuple[Term, ...] | None:
        """Exact terms that add up to the target, in the user's own variables."""
        for sigmas, multipliers in self._candidates(target.polynomial, grams):
            blocks = zip(self.program.blocks, sigmas, strict=True)
            used = [block for block, sigma in blocks if isinstance(sigma, Gram) or sigma.squares]
            # Zero is asked for only to learn which terms must vanish.
            if any(block.strict for block in used) if strict else used or target.polynomial:
                return in_user_variables(
                    self.program, self.premises, target.unit, sigmas, multipliers
                )
        return None

    @cached_property
    def projection(self) -> Projection:
        return Projection(self.program)

    def _candidates(self, q: Polynomial, grams: Floats) -> Iterator[Rounded]:
        program, vector = self.program, self.program.vector(q)
        if not np.isfinite(grams).all():
            return
        grams = self.projection(grams, vector)
        margin = program.least_eigenvalue(grams)
        # Explicit squares grow long with the side, so only a tight claim is worth a wide one.
        widest = TIGHT_SIDE if margin < 1e-10 and q.content > COARSE else READABLE_SIDE
        most_entries = 1.2 * widest**2 + 100 if q.content > COARSE else 80
        small = max(program.sides, default=0) <= widest and len(grams) <= most_entries
        if small and not isinstance(program, Zoom):
            for exact in self._on_grids(q, vector, grams, margin):
                yield from self._with_squares(q, exact)
        if margin > 0:
            size = max(program.sides, default=1) ** 1.5 * np.abs(grams).max(initial=1) ** 0.5
            needed, slack = ceil(log2(size / margin)), fmpq(2) ** (floor(log2(margin)) - 1)
            for bits in (needed + 4, needed + 20):
                yield from self._with_factors(q, grams, slack, bits)

    def _on_grids(
        self, q: Polynomial, vector: Floats, grams: Floats, margin: float
    ) -> Iterator[list[Matrix]]:
        """Roundings to larger and larger denominators that stay semidefinite once projected."""
        program, denominators = self.program, list(DENOMINATORS)
        steps = [
            _grain(q) / _grain(block.premise.rows[0][0] if block.premise else q * 0)
            for block in program.blocks
        ]
        grid = np.repeat(list(map(float, steps)), np.diff(program.starts))
        if margin > 0 and max(program.sides, default=0) <= EXPLICIT_SIDE:
            finest = ceil(np.log10(100 * grid.max(initial=1) / margin))
            denominators += [10**k for k in range(4, finest + 1)]
        for denominator in denominators:
            counts = np.rint(grams / grid * denominator)
            near = self.projection(counts * grid / denominator, vector)
            if program.least_eigenvalue(near) > -1e-11:
                blocks = zip(unpack(counts, program.sides), steps, strict=True)
                yield [
                    [[int(n) * step / denominator for n in row] for row in b] for b, step in blocks
                ]

    def _with_squares(self, q: Polynomial, grams: list[Matrix]) -> Iterator[Rounded]:
        bases = [block.basis for block in self.program.blocks]
        forms = [
            Gram(basis, fmpq(), (), _upper(gram)) for basis, gram in zip(bases, grams, strict=True)
        ]
        if mended := self._mend(q, forms):
            sigmas: list[SumOfSquares] = []
            for basis, gram, correction in zip(bases, grams, mended[0], strict=True):
                for i, j, value in correction:
                    gram[j][i] += value
                if (squares := ldl(basis, gram)) is None:
                    return
                sigmas.append(squares)
            yield sigmas, mended[1]

    def _with_factors(
        self, q: Polynomial, grams: Floats, slack: fmpq, bits: int
    ) -> Iterator[Rounded]:
        blocks = zip(self.program.blocks, unpack(grams, self.program.sides), strict=True)
        try:
            forms = [dyadic_factor(block.basis, gram, slack, bits) for block, gram in blocks]
        except np.linalg.LinAlgError:  # the margin was rounding error
            return
        if mended := self._mend(q, forms):
            sigmas: list[SumOfSquares] = []
            for form, correction in zip(forms, mended[0], strict=True):
                remainder = {(i, j): value for i, j, value in form.remainder}
                for i, j, value in correction:
                    remainder[i, j] = remainder.get((i, j), 0) + value
                entries = tuple((i, j, value) for (i, j), value in remainder.items())
                form = replace(form, remainder=entries)
                if min(form.excess()) < 0:
                    return
                sigmas.append(form)
            yield sigmas, mended[1]

    def _mend(
        self, q: Polynomial, forms: list[Gram]
    ) -> tuple[list[Correction], Multipliers] | None:
        """Corrections to the Gram matrices, and the equations' multipliers."""
        program = self.program
        entries, columns, system = self._system
        blocks = zip(program.blocks, forms, strict=True)
        residual = q - total(block.times(form.expand()) for block, form in blocks)
        weights = system.solve(program.reduce(residual).terms)
        if weights is None:
            return None
        corrections: list[Correction] = [[] for _ in forms]
        shifts: dict[Premise, dict[Monomial, fmpq]] = defaultdict(dict)
        for k, weight in sorted(weights.items()):
            if k < len(entries):
                b, i, j = entries[k]
                corrections[b].append((i, j, weight if i == j else weight / 2))
            else:
                premise, shift = program.multiples[k - len(entries)]
                shifts[premise][shift] = weight
        multipliers = {premise: Polynomial(terms) for premise, terms in shifts.items()}
        if program.rules:
            residual -= total(weight * columns[k] for k, weight in weights.items())
            for x, quotient in divide(residual, program.rules)[1].items():
                boolean = program.booleans[x]
                multipliers[boolean] = quotient / boolean.rows[0][0].terms[x, x]
        return corrections, multipliers

    @cached_property
    def _system(
        self,
    ) -> tuple[list[tuple[int, int, int]], list[Polynomial], SquareSystem[Monomial]]:
        program = self.program
        chosen, coefficients = pivots(program)
        owners = np.searchsorted(program.starts, chosen, "right") - 1
        ends = program.ends[:, chosen] - program.ends[0, program.starts[owners]]
        entries = list(zip(owners.tolist(), *ends.tolist(), strict=True))
        columns = [program.blocks[b].entry(i, j) for b, i, j in entries]
        columns += program.expanded_multiples()
        rows = [*(program.standard[k] for k in coefficients), *program.pivots]
        return entries, columns, SquareSystem([program.reduce(p).terms for p in columns], rows)


def _upper(gram: Matrix) -> tuple[tuple[int, int, fmpq], ...]:
    return tuple((i, j, gram[i][j]) for j in range(len(gram)) for i in range(j + 1) if gram[i][j])


def _grain(p: Polynomial) -> fmpq:
    """The unit in which a polynomial's coefficients are whole numbers, if they stay small."""
    return content if (content := p.content) > COARSE else fmpq(1, 2**8)
