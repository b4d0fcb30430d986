"""Rounds Gram matrices within the invariant space, which has one number for each orbit of entries.

The module matches only the average of the identity over the group. For invariant Gram matrices
and averaged multiples of the equations, that is the identity itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import ceil, floor, log2

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from sosproof._arrays import Floats
from sosproof.core.algebra import Monomial, Polynomial, total
from sosproof.core.algebra.data import floats
from sosproof.core.kernel import Gram, SumOfSquares
from sosproof.exact.factoring import LDL_SIDE, dyadic_factor, sum_of_squares
from sosproof.exact.facts import Fact
from sosproof.exact.linear import combination_weights, null_space
from sosproof.exact.rationals import denominators
from sosproof.sdp import BlockMap, places, triangle
from sosproof.sdp.orbits import Orbits
from sosproof.sos.faces import Face, null_spaces, rational_faces, rational_subspaces
from sosproof.sos.group import Group
from sosproof.sos.module import Block, QuadraticModule
from sosproof.sos.monomials import MonomialIndex, distinct
from sosproof.tolerances import BEST_ACCURACY, NEGATIVE_MARGIN

MAX_TIGHT_ORBITS = 400

Rounded = tuple[list[SumOfSquares], dict[Fact, Polynomial]]  # and the equations' multipliers
Exact = tuple[list[fmpq], Mapping[int, fmpq]]  # the orbits' values, and the multiples' weights


@dataclass(frozen=True, eq=False)
class InvariantRounding:
    module: QuadraticModule
    q: Polynomial
    group: Group
    orbits: Orbits

    def candidates(self, grams: Floats) -> Iterator[Rounded]:
        blocks, (vector,) = self.module.map, self.module.coefficients([self.q]).T
        values = self.orbits.means(blocks.project(grams, vector))
        margin = blocks.least_eigenvalue(self.orbits.spread @ values)
        if margin > 0:
            bits = ceil(log2(max(1, sum(blocks.sides)) / margin))
            yield from self.factored(self.inside(values, 2 ** (bits + k)) for k in (6, 20))
        if abs(margin) < -NEGATIVE_MARGIN and len(values) <= MAX_TIGHT_ORBITS:
            yield from self.factored(self.on_faces(values))

    def inside(self, values: Floats, denominator: int) -> Exact | None:
        """A few orbits take up what the rounding leaves over."""
        exact = [fmpq(round(x * denominator), denominator) for x in values.tolist()]
        residual = self.module.rewrite(self.q) - total(map(Polynomial.__mul__, self.columns, exact))
        if (weights := self.module.system.solve(residual.terms)) is None:
            return None
        entries = np.searchsorted(self.orbits.representatives, self.module.independent[0])
        for k, orbit in enumerate(entries.tolist()):
            exact[orbit] += weights.get(k, fmpq()) / self.counts[orbit]
        return exact, {k - len(entries): w for k, w in weights.items() if k >= len(entries)}

    def on_faces(self, values: Floats) -> Iterator[Exact]:
        """A tight claim's values satisfy linear equations, which are recognised as rational."""
        module = self.module
        pencil = BlockMap(module.sides, self.orbits.spread)
        multiples = list(map(module.rewrite, module.multiplied))
        guesses = null_spaces(pencil.unpack(pencil.matrix @ values), [])
        known = map(self.subspace_of, rational_faces(guesses, refined=True))
        for subspace in chain(rational_subspaces(pencil, guesses), known):
            span = _balanced(subspace)
            parts = [total(map(Polynomial.__mul__, self.columns, row)) for row in span.tolist()]
            near = np.linalg.lstsq(floats(span).T, values)[0].tolist()
            for denominator in denominators(9):
                shares = [fmpq(round(x * denominator), denominator) for x in near]
                residual = module.rewrite(self.q) - total(map(Polynomial.__mul__, parts, shares))
                weights = combination_weights(residual, [*multiples, *parts])
                if residual - total(map(Polynomial.__mul__, [*multiples, *parts], weights)):
                    break
                shares = [a + b for a, b in zip(shares, weights[len(multiples) :], strict=True)]
                exact = (fmpq_mat(1, len(shares), shares) * span).entries()
                yield exact, dict(enumerate(weights[: len(multiples)]))

    def subspace_of(self, face: Face) -> fmpz_mat:
        """The values that lie on a face. Their equations may be far less simple than it is."""
        rng, count, rows = np.random.default_rng(0), len(self.counts), []
        starts, spread = self.module.map.starts, self.orbits.spread
        for b, kept in face.items():
            side, vectors = kept.ncols(), null_space(fmpq_mat(kept))
            entries = spread[starts[b] + places(side).ravel()].tocoo()
            weights = rng.integers(-9, 10, (2 + 3 * count // side, vectors.nrows()))
            for probe in np.array((fmpz_mat(weights.tolist()) * vectors).tolist(), dtype=object):
                image = np.zeros((side, count), dtype=object)
                terms = probe[entries.row % side] * entries.data.astype(int).astype(object)
                np.add.at(image, (entries.row // side, entries.col), terms)
                rows += image.tolist()
        return null_space(fmpq_mat(rows))

    def factored(self, candidates: Iterator[Exact | None]) -> Iterator[Rounded]:
        module, orbits = self.module, self.orbits
        for values, weights in filter(None, candidates):
            grams = orbits.spread @ np.array(list(map(float, values)))
            noise = BEST_ACCURACY * np.abs(grams).max(initial=1)
            if not module.map.is_definite(grams + noise * module.map.identity):
                continue
            signed = np.array([fmpq(), *values, *(-x for x in reversed(values))], dtype=object)
            exact = signed[
                (1 + np.searchsorted(orbits.representatives, orbits.first)) * orbits.signs
            ]
            pairs = zip(module.blocks, module.map.spans(), strict=True)
            found = (self.squares(block, exact[span], grams[span]) for block, (_, span) in pairs)
            if len(sigmas := [s for s in found if s]) == len(module.blocks):
                yield sigmas, self.multipliers(sigmas, weights)

    def squares(
        self, block: Block, exact: NDArray[np.object_], near: Floats
    ) -> SumOfSquares | None:
        side = len(block.basis)
        gram = near[places(side)]
        margin = np.linalg.eigvalsh(gram)[0] if side > LDL_SIDE else 0
        if margin > 1e-14 * side * np.abs(gram).max():
            slack = fmpq(2) ** (floor(log2(margin)) - 1)
            needed = ceil(log2(side**1.5 * np.abs(gram).max() ** 0.5 / margin))
            for bits in (needed + 4, needed + 20):
                form = self.with_remainder(dyadic_factor(block.basis, gram, slack, bits), exact)
                if min(form.excess()) >= 0:
                    return form
        matrix = fmpq_mat(exact[places(side)].tolist())
        if side > LDL_SIDE and matrix.rank() > np.linalg.matrix_rank(gram, hermitian=True):
            return None  # it is on too large a face, where only a slow LDLᵀ could tell its sign
        return sum_of_squares(block.basis, matrix)

    def with_remainder(self, near: Gram, exact: NDArray[np.object_]) -> Gram:
        """The remainder needs just one entry for each monomial that the equations leave."""
        side, rewrite, (i, j) = len(near.basis), self.module.rewrite, triangle(len(near.basis))
        index = MonomialIndex(self.group.index.names[1:], rewrite.rules)
        rows = index.rows(min(z.terms) for z in near.basis)[None]
        table, labels = distinct(index.products(rows, rows)[i * side + j])
        kept = np.flatnonzero(~index.divisible(table, rewrite.ideal)[labels])
        i, j, labels, copies = i[kept], j[kept], labels[kept], 2 - (i == j)[kept]
        product = np.array(near.product().entries(), dtype=object)[i * side + j]
        rest = exact[kept] - product * near.scale
        rest[i == j] -= near.remainder[0][2]  # the slack
        sums = np.zeros(len(table), dtype=object)
        np.add.at(sums, labels, rest * copies.astype(object))
        remainder = {(a, b): value for a, b, value in near.remainder}
        for k in np.unique(labels, return_index=True)[1].tolist():
            at = int(i[k]), int(j[k])
            remainder[at] = remainder.get(at, 0) + sums[labels[k]] / int(copies[k])
        return replace(near, remainder=tuple((*at, x) for at, x in remainder.items() if x))

    def multipliers(
        self, sigmas: list[SumOfSquares], weights: Mapping[int, fmpq]
    ) -> dict[Fact, Polynomial]:
        module = self.module
        shifts: dict[Fact, dict[Monomial, fmpq]] = defaultdict(lambda: defaultdict(fmpq))
        for k, weight in weights.items():
            for (equation, shift), share in self.group.average(module.multiples[k]).items():
                shifts[equation][shift] += weight * share
        multipliers = {equation: Polynomial(terms) for equation, terms in shifts.items()}
        if not module.rewrite.equations:
            return multipliers
        used = [h * equation.polynomial for equation, h in multipliers.items()]
        used += [block.times(s.expand()) for block, s in zip(module.blocks, sigmas, strict=True)]
        return multipliers | module.rewrite.divide(self.q - total(used))[1]

    @cached_property
    def counts(self) -> list[int]:
        """How many entries of the whole matrices each orbit has."""
        weights = self.module.map.inner_product_weights[self.orbits.representatives]
        return list(map(int, weights * self.orbits.sizes))

    @cached_property
    def columns(self) -> list[Polynomial]:
        """What each orbit's value multiplies, on average over the group."""
        module = self.module
        entries = zip(module.map.located(self.orbits.representatives), self.counts, strict=True)
        return [module.rewrite(module.blocks[b].entry(i, j)) * n for (b, i, j), n in entries]


def _balanced(subspace: fmpz_mat) -> fmpq_mat:
    """A basis of nearly orthogonal rows of size 1, so that rounding their weights costs little."""
    rows = subspace.lll().tolist() if subspace.nrows() else []
    units = (2 ** (max(map(abs, row)).bit_length() - 1) for row in rows)
    scaled = [fmpq(x, unit) for row, unit in zip(rows, units, strict=True) for x in row]
    return fmpq_mat(len(rows), subspace.ncols(), scaled)
