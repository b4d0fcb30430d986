"""Builds the quadratic module of a constraint, with index arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations_with_replacement, islice
from operator import itemgetter

import numpy as np
from scipy import sparse

from sosproof._arrays import Integers
from sosproof._gc import uncollected
from sosproof.core.algebra import Monomial, Polynomial, Sign, variable
from sosproof.core.algebra.division import BOOLEAN, PLUS_MINUS, square_rule
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ONE
from sosproof.sdp import places, triangle
from sosproof.sdp.blocks import Packing
from sosproof.sos.basis import MonomialBasis
from sosproof.sos.module import Block, QuadraticModule, Rewriting, denoised
from sosproof.sos.monomials import MonomialIndex, degrees, distinct, stack
from sosproof.sos.program import SOSConstraint
from sosproof.sos.quotient import eliminate
from sosproof.tolerances import CANCELLATION

CONSTANT = np.zeros((1, 0), dtype=np.int32)


@uncollected()
def compile_module(constraint: SOSConstraint) -> QuadraticModule:
    basis = constraint.basis
    basis.size(constraint.relations).require_room()
    facts = [fact for fact in constraint.facts if fact.relation.degree <= basis.degree]
    rewrite, equations = _rewriting([fact for fact in facts if fact.is_equation], basis)
    rows = _Rows(basis, MonomialIndex(basis.caps, rewrite.rules))
    # Eliminating the equations that span cliques would tie some cliques to all the others.
    spanning = [e for e in equations if basis.bordered and basis.spans(e.relation)]
    multiples = rows.add_multiples([e for e in equations if e not in spanning])
    blocks = []
    if constraint.sign is not Sign.ZERO:
        inequalities = [fact for fact in facts if not fact.is_equation]
        blocks = rows.add_squares(inequalities)
        if constraint.sign is Sign.POSITIVE or constraint.nontrivial:
            blocks += rows.add_strict([g for g in inequalities if g.is_strict])
    end = rows.height
    for p in (ONE, constraint.target.support):  # which brings their monomials into the table
        rows.add(CONSTANT, p, rows.reserve(1))
    border = rows.height
    rows.add_multiples(spanning)
    table, matrix = rows.finish()
    met = monomials = rows.index.monomials(table)
    if orbits := basis.group and basis.group.on_monomials(table):
        firsts = zip(
            map(met.__getitem__, orbits.first.tolist()), orbits.signs.tolist(), strict=True
        )
        rewrite = replace(rewrite, representatives=dict(zip(met, firsts, strict=True)))
        table, matrix = table[orbits.representatives], denoised(matrix @ orbits.spread)
        monomials = rows.index.monomials(table)
        matrix.sort_indices()
    quotient = eliminate(matrix[: len(multiples)], degrees(table), local=bool(basis.cliques))

    def reduced(part: sparse.csr_array) -> sparse.csr_array:
        return denoised(part @ quotient.normal_form if multiples else part)

    module = QuadraticModule(
        degree=basis.degree,
        blocks=tuple(block for block in blocks if block.basis),
        matrix=reduced(matrix[len(multiples) : end]),
        standard=tuple(monomials[k] for k in quotient.standard),
        table={m: k for k, m in enumerate(met)},
        normal_form=orbits.spread @ quotient.normal_form if orbits else quotient.normal_form,
        rewrite=rewrite,
        multiples=tuple(multiples[k] for k in quotient.rows),
        pivots=tuple(monomials[k] for k in quotient.pivots),
        border=reduced(matrix[border:]) if spanning else None,
    )
    if basis.group:  # every row stays, or the group would not permute them
        bases = [(b.fact, b.strict, [min(z.terms) for z in b.basis]) for b in module.blocks]
        return replace(module, orbits=basis.group.on_entries(bases))
    if not (module.pivots or rewrite.rules):
        return module
    is_sparse = basis.cliques or basis.limits
    return module.with_rows((_independent_bases if is_sparse else _quotient_bases)(module))


def _rewriting(equations: list[Fact], basis: MonomialBasis) -> tuple[Rewriting, list[Fact]]:
    """The equations that index arrays can apply by themselves, and the others."""
    rules, applied, others = {}, dict[str | Monomial, Fact](), []
    for e in equations:
        found = square_rule(e.relation)
        if found and found[1] in (BOOLEAN, PLUS_MINUS) and found[0] not in rules:
            applied[found[0]], rules[found[0]] = e, found[1]
        elif len(e.polynomial.terms) == 1 and basis.rewrites_by(e.relation):
            applied[min(e.polynomial.terms)] = e
        else:
            others.append(e)
    return Rewriting(rules, basis.ideal, applied), others


def _quotient_bases(module: QuadraticModule) -> list[Integers]:
    """Drop from each basis the monomials that the equations rewrite, within the degree."""
    cost = {
        pivot: e.relation.degree + len(shift)
        for pivot, (e, shift) in zip(module.pivots, module.multiples, strict=True)
    }
    keep: list[Integers] = []
    for block in module.blocks:
        monomials = [m for z in block.basis for m in z.terms]
        if block.axes:
            monomials = [tuple(x for x in m if x not in block.axes) for m in monomials]
        room = module.degree - (block.fact.relation.degree if block.fact else 0)
        room -= max(map(len, monomials), default=0)
        keep.append(np.flatnonzero([block.strict or cost.get(m, np.inf) > room for m in monomials]))
    return keep


def _independent_bases(module: QuadraticModule) -> list[Integers]:
    """Drop each basis polynomial whose row of its block always depends on the earlier rows.

    In a sparse basis a rewritten monomial may be rewritten into another clique, and must stay.
    """
    packed = module.matrix @ np.random.default_rng(0).normal(size=(len(module.standard), 3))
    sides = np.array(module.sides, dtype=int)
    keep: list[Integers] = [np.arange(side) for side in sides]
    for side in set(module.sides):
        alike = np.flatnonzero((sides == side) & [not block.strict for block in module.blocks])
        samples = packed[module.map.starts[alike, None, None] + places(side)]
        samples = samples.reshape(-1, side, 3 * side)
        heights = np.abs(np.linalg.diagonal(np.linalg.qr(samples.mT, mode="r")))
        fresh = heights > CANCELLATION * (1 + 100 * np.linalg.norm(samples, axis=2))
        for k in np.flatnonzero(~fresh.all(axis=1)):
            keep[alike[k]] = np.flatnonzero(fresh[k])
    return keep


def _indicators(booleans: list[str]) -> list[Polynomial]:
    """That of each assignment."""
    cases = [ONE]
    for w in map(variable, booleans):
        cases = [case * side for case in cases for side in (w, ONE - w)]
    return cases


class _Rows:
    """Collects the rows of a sparse matrix whose columns are monomials.

    Products wait until the end, when all those of one shape are made in one step.
    """

    def __init__(self, basis: MonomialBasis, index: MonomialIndex) -> None:
        self.basis, self.index = basis, index
        self.height = 0
        self.parts: Mapping[object, list[tuple[Integers, Integers, Integers, list[float]]]] = (
            defaultdict(list)
        )

    def reserve(self, count: int) -> Integers:
        self.height += count
        return np.arange(self.height - count, self.height)

    def add(self, shifts: Integers, p: Polynomial, rows: Integers) -> None:
        """Put p times each shift into the matching row."""
        terms = self.index.rows(p.terms)
        values = list(map(float, p.terms.values()))
        self.parts[shifts.shape, terms.shape].append((shifts, terms, rows, values))

    def add_multiples(self, equations: Sequence[Fact]) -> list[tuple[Fact, Monomial]]:
        """Lowest degree first, so that each pivot is as cheap as can be."""
        levels = []
        for e in equations:
            scopes = self.basis.scopes(e.relation)
            listed = [rows for scope in scopes for rows in self.basis.listed(scope, e.relation)]
            shifts = distinct(stack(listed))[0]
            height = degrees(shifts)
            levels += [
                (e.relation.degree + k, e, shifts[height == k, shifts.shape[1] - k :])
                for k in np.unique(height)
            ]
        multiples = []
        for _, e, shifts in sorted(levels, key=itemgetter(0)):
            self.add(shifts, e.polynomial, self.reserve(len(shifts)))
            multiples += [(e, shift) for shift in self.index.monomials(shifts)]
        return multiples

    def add_squares(self, inequalities: Sequence[Fact]) -> list[Block]:
        if listed := self.basis.blocks:
            return self.add_plain(self.index.rows(chain(*listed)), list(map(len, listed)))
        booleans = {x for x, rule in self.index.rules.items() if rule == BOOLEAN}
        blocks = []
        for g in (None, *inequalities):
            relation = g.relation if g else None
            parts = [
                (rows, split)
                for scope in self.basis.scopes(relation)
                for split in [self.basis.split_booleans(scope, booleans)]
                for rows in self.basis.listed(scope, relation, split)
            ]
            if g is None and not any(split for _, split in parts):
                bases = [rows for rows, _ in parts]
                blocks += self.add_plain(stack(bases), list(map(len, bases)))
                continue
            for rows, split in parts:
                blocks += [self.add_block(g, rows, case) for case in _indicators(split)]
        return blocks

    def add_plain(self, bases: Integers, sides: list[int]) -> list[Block]:
        """Blocks with no fact, all in one step. Their bases stand under each other."""
        pairs = np.hstack([*bases[Packing(sides).ends]])
        self.add(pairs, ONE, self.reserve(len(pairs)))
        table, numbers = distinct(bases)
        polynomials = list(map(Polynomial.monomial, self.index.monomials(table)))
        each = map(polynomials.__getitem__, numbers.tolist())
        return [Block(None, tuple(islice(each, side))) for side in sides]

    def add_strict(self, inequalities: Sequence[Fact]) -> list[Block]:
        """A block of its own for each term that could make a claim strict."""
        return [
            replace(self.add_block(g, rows), strict=True)
            for g in (None, *inequalities)
            for rows in self.basis.classes(CONSTANT, g.relation if g else None)
        ]

    def add_block(self, fact: Fact | None, basis: Integers, case: Polynomial = ONE) -> Block:
        """The block over `case` times the basis, for an idempotent `case`."""
        weight = fact.relation.rows if fact else ((ONE,),)
        n, side = len(basis), len(basis) * len(weight)
        rows = self.reserve(side * (side + 1) // 2)
        for a, b in combinations_with_replacement(range(len(weight)), 2):
            i, j = triangle(n) if a == b else np.indices((n, n)).reshape(2, -1)
            self.add(
                np.concatenate([basis[i], basis[j]], axis=1),
                weight[a][b] if case is ONE else weight[a][b] * case,
                rows if side == n else rows[places(side)[a * n + i, b * n + j]],
            )
        # No name of a user's holds a backquote.
        axes = tuple(f"`row {a}" for a in range(len(weight))) if len(weight) > 1 else ()
        monomials, terms = self.index.monomials(basis), case.terms.items()
        polynomials = (
            Polynomial({tuple(sorted(v + m + t)) if v or t else m: c for t, c in terms})
            for v in (zip(axes) if axes else [()])
            for m in monomials
        )
        return Block(fact, tuple(polynomials), axes=axes)

    def finish(self) -> tuple[Integers, sparse.csr_array]:
        monomials, rows, values = [], [], []
        for alike in self.parts.values():
            shifts, terms, at, coefficients = map(np.array, zip(*alike, strict=True))
            monomials.append(self.index.products(shifts, terms))
            rows.append(np.repeat(at, terms.shape[1]))
            values.append(np.repeat(coefficients, shifts.shape[1], axis=0).ravel())
        table, columns = distinct(stack(monomials))
        # SciPy keeps this type of index, in all the matrices that are made from it.
        entries = np.concatenate(values), np.array([np.concatenate(rows), columns], dtype=np.int32)
        matrix = sparse.csr_array(entries, (self.height, len(table)))
        if not self.basis.ideal:
            return table, matrix
        kept = np.flatnonzero(~self.index.divisible(table, self.basis.ideal))
        return table[kept], matrix[:, kept]
