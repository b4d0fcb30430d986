"""Rounds Gram matrices, and then corrects the identity exactly (Peyrl and Parrilo, 2008).

A few Gram entries and the equations' multiples form a square system, which takes up whatever the
rounding left over. The margin, the least eigenvalue, must be large enough to absorb that.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor, log2

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof._gc import uncollected
from sosproof.core.algebra import Monomial, Polynomial, Sign, collect, total
from sosproof.core.kernel import Gram, MatrixTerm, Multiple, Product, Squares, SumOfSquares, Term
from sosproof.core.kernel.squares import expand_all, explicit
from sosproof.exact.factoring import EXPLICIT_SIDE, Matrix, dyadic_factors, ldl
from sosproof.exact.facts import Fact
from sosproof.exact.rationals import denominators
from sosproof.exact.terms import ZERO, scaled_gram, times
from sosproof.sos.module import Block, QuadraticModule
from sosproof.sos.program import SOSConstraint
from sosproof.sos.refinement import RefinedModule
from sosproof.sos.rounding.invariant import InvariantRounding, Rounded
from sosproof.tolerances import BEST_ACCURACY

# Explicit squares grow long with the side, so only a tight claim is worth a wide block of them.
READABLE_SIDE, TIGHT_SIDE = 12, 40
COARSE = fmpq(1, 10**5)  # a target whose coefficients are finer than this has no readable proof
HALF = fmpq(1, 2)

Correction = list[tuple[int, int, fmpq]]
Multipliers = dict[Fact, Polynomial]


@uncollected()
def round_grams(
    constraint: SOSConstraint, q: Polynomial, grams: Floats, unit: fmpq
) -> tuple[Term, ...] | None:
    """Exact terms that add up to q, from Gram matrices that are near those of q / unit."""
    module, strict = constraint.module, constraint.sign is Sign.POSITIVE
    if not (q.degree or constraint.nontrivial or constraint.sign is Sign.ZERO):
        if q.constant > 0:
            return (times(q.constant),)
        if not (q or strict):
            return ()
    if not np.isfinite(grams).all():
        return None
    q, group = q if unit == 1 else q / unit, constraint.basis.group
    rounding: _Rounding | InvariantRounding = _Rounding(module, q)
    if group and module.orbits:
        rounding = InvariantRounding(module, q, group, module.orbits)
    for sigmas, multipliers in rounding.candidates(grams):
        pairs = zip(module.blocks, sigmas, strict=True)
        used = [(block, s) for block, s in pairs if isinstance(s, Gram) or s.squares]
        if any(block.strict for block, _ in used) if strict else used or not constraint.nontrivial:
            place = {fact.step: k for k, fact in enumerate(constraint.facts)}
            equations = sorted(multipliers, key=lambda e: place[e.step])
            return (
                *(_term(block, sigma, unit) for block, sigma in used),
                *(Multiple(multipliers[e] * unit, e.step) for e in equations if multipliers[e]),
            )
    return None


def _term(block: Block, sigma: SumOfSquares, unit: fmpq) -> Term:
    steps = (block.fact.step,) if block.fact else ()
    if isinstance(sigma, Gram) and len(sigma.basis) > 1 and not block.axes:
        return Product(scaled_gram(sigma, unit), steps)
    squares = tuple((weight * unit, p) for weight, p in explicit(sigma))
    if block.axes:
        return MatrixTerm(tuple((weight, block.components(p)) for weight, p in squares), *steps)
    return Product(Squares(squares), steps)


@dataclass(frozen=True, eq=False)
class _Rounding:
    module: QuadraticModule
    q: Polynomial

    def candidates(self, grams: Floats) -> Iterator[Rounded]:
        """The most readable first."""
        module, (vector,) = self.module, self.module.coefficients([self.q]).T
        grams = module.map.project(grams, vector)
        margin, side = module.map.least_eigenvalue(grams), max(module.sides, default=0)
        if side <= TIGHT_SIDE and not isinstance(module, RefinedModule):
            coarse = self.q.content > COARSE
            widest = TIGHT_SIDE if margin < 10 * BEST_ACCURACY and coarse else READABLE_SIDE
            if side <= widest and len(grams) <= (1.2 * widest**2 + 100 if coarse else 80):
                for exact in self.on_grids(vector, grams, margin):
                    yield from self.with_squares(exact)
        if margin > 0:
            size = max(side, 1) ** 1.5 * np.abs(grams).max(initial=1) ** 0.5
            needed, slack = ceil(log2(size / margin)), fmpq(2) ** (floor(log2(margin)) - 1)
            for bits in (needed + 4, needed + 20):
                yield from self.with_factors(grams, slack, bits)

    def on_grids(self, vector: Floats, grams: Floats, margin: float) -> Iterator[list[Matrix]]:
        """Roundings to larger and larger denominators that stay semidefinite once projected."""
        module, blocks = self.module, self.module.map
        steps = [
            _grain(self.q) / _grain(block.fact.polynomial if block.fact else ZERO)
            for block in module.blocks
        ]
        grid, digits = np.repeat(list(map(float, steps)), blocks.sizes), 0
        if margin > 0 and max(module.sides, default=0) <= EXPLICIT_SIDE:
            digits = ceil(np.log10(100 * grid.max(initial=1) / margin))
        for denominator in denominators(digits):
            counts = np.rint(grams / grid * denominator)
            near = blocks.project(counts * grid / denominator, vector)
            if blocks.least_eigenvalue(near) > -BEST_ACCURACY:
                pairs = zip(blocks.unpack(counts), steps, strict=True)
                yield [[[int(n) * s / denominator for n in row] for row in b] for b, s in pairs]

    def with_squares(self, grams: list[Matrix]) -> Iterator[Rounded]:
        """By exact LDLᵀ factorisations."""
        bases = [block.basis for block in self.module.blocks]
        forms = [Gram(z, fmpq(), (), _upper(gram)) for z, gram in zip(bases, grams, strict=True)]
        if corrected := self.correct_residual(forms):
            sigmas: list[SumOfSquares] = []
            for basis, gram, correction in zip(bases, grams, corrected[0], strict=True):
                for i, j, value in correction:
                    gram[j][i] += value
                if (squares := ldl(basis, gram)) is None:
                    return
                sigmas.append(squares)
            yield sigmas, corrected[1]

    def with_factors(self, grams: Floats, slack: fmpq, bits: int) -> Iterator[Rounded]:
        """By rounded Cholesky factors, whose remainders take the correction."""
        blocks, sides, found = self.module.blocks, np.array(self.module.sides), dict[int, Gram]()
        try:
            for batch in self.module.map.batches(grams):
                alike = np.flatnonzero(sides == batch.shape[1]).tolist()
                factors = dyadic_factors([blocks[b].basis for b in alike], batch, slack, bits)
                found.update(zip(alike, factors, strict=True))
        except np.linalg.LinAlgError:  # the margin was rounding error
            return
        forms = [found[b] for b in range(len(blocks))]
        if corrected := self.correct_residual(forms):
            sigmas: list[SumOfSquares] = []
            for form, correction in zip(forms, corrected[0], strict=True):
                diagonal = [slack] * len(form.basis)
                for i, _, value in (entry for entry in correction if entry[0] == entry[1]):
                    diagonal[i] += value
                remainder = [(i, i, value) for i, value in enumerate(diagonal)]
                remainder += (entry for entry in correction if entry[0] != entry[1])
                form = Gram(form.basis, form.scale, form.factor, tuple(remainder))
                if min(form.excess()) < 0:
                    return
                sigmas.append(form)
            yield sigmas, corrected[1]

    def correct_residual(self, forms: list[Gram]) -> tuple[list[Correction], Multipliers] | None:
        """Corrections to the Gram matrices, and the equations' multipliers."""
        module, (entries, columns) = self.module, self.module.spanning
        alike: dict[Fact | None, tuple[Block, list[Gram]]] = {}
        for block, form in zip(module.blocks, forms, strict=True):
            alike.setdefault(block.fact, (block, []))[1].append(form)
        residual = self.q - total(block.times(expand_all(own)) for block, own in alike.values())
        rest, multipliers = module.rewrite.divide(residual)
        if (solved := module.system.solve_chosen(rest.terms)) is None:
            return None
        corrections: list[Correction] = [[] for _ in forms]
        (weights, left), direct = solved, module.map.located(module.direct[0])
        for (b, i, j), k in zip(direct, module.direct[1].tolist(), strict=True):
            if weight := left.pop(module.standard[k], None):
                corrections[b].append((i, j, weight if i == j else weight * HALF))
        if any(left.values()):
            return None
        shifts: dict[Fact, dict[Monomial, fmpq]] = defaultdict(dict)
        for k, weight in sorted(weights.items()):
            if k < len(entries):
                b, i, j = entries[k]
                corrections[b].append((i, j, weight if i == j else weight / 2))
            else:
                equation, shift = module.multiples[k - len(entries)]
                shifts[equation][shift] = weight
        if module.rewrite.equations:
            added = collect(
                (m, w * c) for k, w in weights.items() for m, c in columns[k].terms.items()
            )
            for equation, quotient in module.rewrite.divide(added)[1].items():
                multipliers[equation] = multipliers.get(equation, ZERO) - quotient
        return corrections, multipliers | {e: Polynomial(terms) for e, terms in shifts.items()}


def _upper(gram: Matrix) -> tuple[tuple[int, int, fmpq], ...]:
    return tuple((i, j, gram[i][j]) for j in range(len(gram)) for i in range(j + 1) if gram[i][j])


def _grain(p: Polynomial) -> fmpq:
    """The unit in which a polynomial's coefficients are whole numbers, if they stay small."""
    return content if (content := p.content) > COARSE else fmpq(1, 2**8)
