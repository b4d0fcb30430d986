"""Builds the Putinar program of a given degree, with index arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement
from operator import itemgetter

import numpy as np
from scipy import sparse

from sosproof.algebra import Hypothesis, Monomial, Polynomial, Sign, variable, variables_of
from sosproof.algebra.division import BOOLEAN, PLUS_MINUS, Rule, square_rule
from sosproof.algebra.polynomial import magnitude
from sosproof.compiler.layout import ONE, Layout, Scope
from sosproof.compiler.monomials import Alphabet, Shape, degrees, distinct, stack
from sosproof.compiler.program import Block, Premise, Program, axis, denoised
from sosproof.compiler.quotient import eliminate
from sosproof.compiler.scaling import Frame
from sosproof.sdp import Integers, triangle
from sosproof.sdp.problem import places

CONSTANT = np.zeros((1, 0), dtype=np.int32)


def build(
    relations: Sequence[Hypothesis],
    layout: Layout,
    frame: Frame,
    goal: Polynomial = ONE,
    strict: bool = False,
) -> Program:
    """Compile the relations that fit the layout.

    `goal`, in the frame's variables, brings its monomials into the table. If `strict`, each term
    that could make a claim strict gets a block of its own.
    """
    return _compile(relations, layout, frame, goal, strict, apart=False)[0]


def build_bordered(
    relations: Sequence[Hypothesis], layout: Layout, frame: Frame
) -> tuple[Program, sparse.csr_array]:
    """The program without the equations that span cliques, and their rows over its moments.

    Eliminating them would tie some cliques to all the others. This is for solving, not rounding.
    """
    return _compile(relations, layout, frame, ONE, strict=False, apart=True)


def _compile(
    relations: Sequence[Hypothesis],
    layout: Layout,
    frame: Frame,
    goal: Polynomial,
    strict: bool,
    apart: bool,
) -> tuple[Program, sparse.csr_array]:
    layout.size(relations).require_room()
    degree = layout.degree
    premises = [_premise(i, r, frame) for i, r in enumerate(relations) if r.degree <= degree]
    booleans, rules, equations = _booleans([e for e in premises if e.sign is Sign.ZERO])
    rows = _Rows(Alphabet({*layout.caps, *variables_of([goal, *relations])}, rules))

    def add_multiples(equations: list[Premise]) -> list[tuple[Premise, Monomial]]:
        return rows.add_multiples({e: layout.scopes(relations[e.index]) for e in equations})

    spanning = {e for e in equations if apart and layout.spans(relations[e.index])}
    multiples = add_multiples([e for e in equations if e not in spanning])

    inequalities = [g for g in premises if g.sign is not Sign.ZERO]
    zero_one = {x for x, rule in rules.items() if rule == BOOLEAN}
    blocks = []
    for g in (None, *inequalities):
        for scope in layout.scopes(relations[g.index] if g else None):
            switches = layout.switches(scope, zero_one)
            basis = rows.basis(scope, switches)
            if g is None and layout.least:
                basis = basis[degrees(basis) >= layout.least]
            blocks += [rows.add_block(g, basis, case) for case in _cases(switches)]
    if strict:
        for g in (None, *(g for g in inequalities if g.sign is Sign.POSITIVE)):
            blocks.append(replace(rows.add_block(g, CONSTANT), strict=True))
    end = rows.height
    for p in (ONE, goal):
        rows.add(CONSTANT, p, rows.reserve(1))
    border = rows.height
    add_multiples([e for e in equations if e in spanning])

    table, matrix = rows.finish()
    monomials = rows.alphabet.monomials(table)
    quotient = eliminate(matrix[: len(multiples)], degrees(table))
    program = Program(
        relations=tuple(relations),
        degree=degree,
        frame=frame,
        blocks=tuple(block for block in blocks if block.basis),
        matrix=denoised(matrix[len(multiples) : end] @ quotient.normal_form),
        standard=tuple(monomials[k] for k in quotient.standard),
        table={m: k for k, m in enumerate(monomials)},
        normal_form=quotient.normal_form,
        booleans=booleans,
        rules=rules,
        multiples=tuple(multiples[k] for k in quotient.rows),
        pivots=tuple(monomials[k] for k in quotient.pivots),
    )
    if program.pivots or rules:
        keep = (_independent_bases if layout.cliques or layout.limits else _quotient_bases)(program)
        if tuple(map(len, keep)) != program.sides:
            program = program.with_rows(keep)
    return program, denoised(matrix[border:] @ quotient.normal_form)


def _cases(booleans: list[str]) -> list[Polynomial]:
    """The indicator of each assignment."""
    cases = [ONE]
    for w in map(variable, booleans):
        cases = [case * side for case in cases for side in (w, ONE - w)]
    return cases


def _premise(index: int, relation: Hypothesis, frame: Frame) -> Premise:
    rows = [[frame.inward(p) for p in row] for row in relation.rows]
    unit = magnitude(p for row in rows for p in row)
    scaled = tuple(tuple(p / unit for p in row) for row in rows)
    return Premise(index, relation.sign, relation.degree, scaled, unit)


def _booleans(
    equations: list[Premise],
) -> tuple[dict[str, Premise], dict[str, Rule], list[Premise]]:
    """Set apart x² = x and x² = 1, which index arrays can apply by themselves."""
    booleans, rules, others = {}, {}, []
    for e in equations:
        found = square_rule(e.rows[0][0] == 0)
        if found and found[1] in (BOOLEAN, PLUS_MINUS) and found[0] not in rules:
            booleans[found[0]], rules[found[0]] = e, found[1]
        else:
            others.append(e)
    return booleans, rules, others


def _quotient_bases(program: Program) -> list[Integers]:
    """Drop from each basis the monomials that the equations rewrite, within the degree."""
    cost = {
        pivot: e.degree + len(shift)
        for pivot, (e, shift) in zip(program.pivots, program.multiples, strict=True)
    }
    keep: list[Integers] = []
    for block in program.blocks:
        monomials = [m[block.is_matrix :] for z in block.basis for m in z.terms]
        room = program.degree - (block.premise.degree if block.premise else 0)
        room -= max(map(len, monomials), default=0)
        keep.append(np.flatnonzero([block.strict or cost.get(m, np.inf) > room for m in monomials]))
    return keep


def _independent_bases(program: Program) -> list[Integers]:
    """Drop each basis polynomial whose row of its block always depends on the earlier rows.

    In a sparse layout a rewritten monomial may be rewritten into another clique, and must stay.
    """
    packed = program.matrix @ np.random.default_rng(0).normal(size=(len(program.standard), 3))
    sides = np.array(program.sides, dtype=int)
    keep: list[Integers] = [np.arange(side) for side in sides]
    for side in set(program.sides):
        alike = np.flatnonzero((sides == side) & [not block.strict for block in program.blocks])
        samples = packed[program.starts[alike, None, None] + places(side)]
        samples = samples.reshape(-1, side, 3 * side)
        heights = np.abs(np.linalg.diagonal(np.linalg.qr(samples.mT, mode="r")))
        fresh = heights > 1e-11 + 1e-9 * np.linalg.norm(samples, axis=2)
        for k in np.flatnonzero(~fresh.all(axis=1)):
            keep[alike[k]] = np.flatnonzero(fresh[k])
    return keep


class _Rows:
    """Collects the rows of a sparse matrix whose columns are monomials.

    Products wait until the end, when all those of one shape are made in one step.
    """

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.height = 0
        self.parts: dict[object, list[tuple[Integers, Integers, Integers, list[float]]]] = (
            defaultdict(list)
        )
        self.template = cache(Shape.rows)

    def reserve(self, count: int) -> Integers:
        self.height += count
        return np.arange(self.height - count, self.height)

    def basis(self, scope: Scope, without: Sequence[str] = ()) -> Integers:
        shape = scope.shape
        if without:
            caps = (0 if x in without else c for x, c in zip(scope.names, shape.caps, strict=True))
            shape = replace(shape, caps=tuple(caps))
        letters = np.array([0, *map(self.alphabet.number.__getitem__, scope.names)], dtype=np.int32)
        return letters[self.template(shape)]

    def add(self, shifts: Integers, p: Polynomial, rows: Integers) -> None:
        """Put p times each shift into the matching row."""
        terms = self.alphabet.rows(p.terms)
        values = list(map(float, p.terms.values()))
        self.parts[shifts.shape, terms.shape].append((shifts, terms, rows, values))

    def add_multiples(
        self, equations: Mapping[Premise, list[Scope]]
    ) -> list[tuple[Premise, Monomial]]:
        """Lowest degree first, so that each pivot is as cheap as can be."""
        levels = []
        for e, scopes in equations.items():
            shifts = distinct(stack([self.basis(scope) for scope in scopes]))[0]
            height = degrees(shifts)
            levels += [
                (e.degree + k, e, shifts[height == k, shifts.shape[1] - k :])
                for k in np.unique(height)
            ]
        multiples = []
        for _, e, shifts in sorted(levels, key=itemgetter(0)):
            self.add(shifts, e.rows[0][0], self.reserve(len(shifts)))
            multiples += [(e, shift) for shift in self.alphabet.monomials(shifts)]
        return multiples

    def add_block(self, premise: Premise | None, basis: Integers, case: Polynomial = ONE) -> Block:
        """The block over `case` times the basis, for an idempotent `case`."""
        weight = premise.rows if premise else ((ONE,),)
        n, side = len(basis), len(basis) * len(weight)
        rows = self.reserve(side * (side + 1) // 2)
        for a, b in combinations_with_replacement(range(len(weight)), 2):
            i, j = triangle(n) if a == b else np.indices((n, n)).reshape(2, -1)
            self.add(
                np.concatenate([basis[i], basis[j]], axis=1),
                weight[a][b] if case is ONE else weight[a][b] * case,
                rows if side == n else rows[places(side)[a * n + i, b * n + j]],
            )
        axes = [(axis(a),) for a in range(len(weight))] if len(weight) > 1 else [()]
        monomials, terms = self.alphabet.monomials(basis), case.terms.items()
        polynomials = (
            Polynomial({v + (tuple(sorted(m + t)) if t else m): c for t, c in terms})
            for v in axes
            for m in monomials
        )
        return Block(premise, tuple(polynomials))

    def finish(self) -> tuple[Integers, sparse.csr_array]:
        monomials, rows, values = [], [], []
        for alike in self.parts.values():
            shifts, terms, at, coefficients = map(np.array, zip(*alike, strict=True))
            monomials.append(self.alphabet.products(shifts, terms))
            rows.append(np.repeat(at, terms.shape[1]))
            values.append(np.repeat(coefficients, shifts.shape[1], axis=0).ravel())
        table, columns = distinct(stack(monomials))
        entries = (np.concatenate(values), (np.concatenate(rows), columns))
        return table, sparse.csr_array(entries, (self.height, len(table)))
