"""Builds the Putinar program of a given degree, with index arrays."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.algebra import Hypothesis, Monomial, Polynomial, Sign, variables_of
from sosproof.algebra.division import BOOLEAN, PLUS_MINUS, Rule, square_rule
from sosproof.compiler.layout import Layout
from sosproof.compiler.monomials import Alphabet, degrees, distinct, stack
from sosproof.compiler.program import Block, Premise, Program, axis, denoised
from sosproof.compiler.quotient import eliminate
from sosproof.compiler.scaling import Frame, magnitude
from sosproof.sdp import Floats, Integers, triangle
from sosproof.sdp.problem import places

ONE = Polynomial.of(1)


def build(
    relations: Sequence[Hypothesis],
    layout: Layout,
    frame: Frame,
    goal: Polynomial = ONE,
    strict: bool = False,
) -> Program:
    """Compile the relations of at most the layout's degree.

    `goal`, in the frame's variables, brings its monomials into the table. If `strict`, each term
    that could make a claim strict gets a block of its own.
    """
    layout.size(relations).require_room()
    degree = layout.degree
    premises = [_premise(i, r, frame) for i, r in enumerate(relations) if r.degree <= degree]
    booleans, rules, equations = _booleans([e for e in premises if e.sign is Sign.ZERO])
    alphabet = Alphabet({*layout.caps, *variables_of([goal, *relations])}, rules)
    pool = alphabet.up_to(max([degree // 2, *(degree - e.degree for e in equations)]), layout.caps)
    height = degrees(pool)

    def between(low: int, high: int) -> Integers:
        return pool[
            slice(*np.searchsorted(height, [low, high + 1])), max(0, pool.shape[1] - high) :
        ]

    rows = _Rows(alphabet)
    multiples: list[tuple[Premise, Monomial]] = []
    for level, e in product(range(degree + 1), equations):  # so each pivot is as cheap as can be
        if level >= e.degree:
            shifts = between(level - e.degree, level - e.degree)
            rows.add(shifts, e.rows[0][0], rows.reserve(len(shifts)))
            multiples += [(e, shift) for shift in alphabet.monomials(shifts)]

    inequalities = [g for g in premises if g.sign is not Sign.ZERO]
    blocks = [rows.add_block(None, between(layout.least, degree // 2))]
    blocks += [rows.add_block(g, between(0, (degree - g.degree) // 2)) for g in inequalities]
    if strict:
        for g in (None, *(g for g in inequalities if g.sign is Sign.POSITIVE)):
            blocks.append(replace(rows.add_block(g, between(0, 0)), strict=True))
    end = rows.height
    for p in (ONE, goal):
        rows.add(between(0, 0), p, rows.reserve(1))

    table, matrix = rows.finish()
    monomials = alphabet.monomials(table)
    quotient = eliminate(matrix[: len(multiples)], degrees(table))
    program = Program(
        relations=tuple(relations),
        degree=degree,
        frame=frame,
        blocks=tuple(blocks),
        matrix=denoised(matrix[len(multiples) : end] @ quotient.normal_form),
        standard=tuple(monomials[k] for k in quotient.standard),
        table={m: k for k, m in enumerate(monomials)},
        normal_form=quotient.normal_form,
        booleans=booleans,
        rules=rules,
        multiples=tuple(multiples[k] for k in quotient.rows),
        pivots=tuple(monomials[k] for k in quotient.pivots),
    )
    return program.with_rows(_quotient_bases(program))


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


class _Rows:
    """Collects the rows of a sparse matrix whose columns are monomials."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.height = 0
        self.parts: list[tuple[Integers, Integers, Floats]] = []

    def reserve(self, count: int) -> Integers:
        self.height += count
        return np.arange(self.height - count, self.height)

    def add(self, shifts: Integers, p: Polynomial, rows: Integers) -> None:
        """Put p times each shift into the matching row."""
        values = np.array(list(map(float, p.terms.values())))
        monomials = self.alphabet.products(shifts, self.alphabet.rows(p.terms))
        self.parts.append((np.repeat(rows, len(values)), monomials, np.tile(values, len(rows))))

    def add_block(self, premise: Premise | None, basis: Integers) -> Block:
        weight = premise.rows if premise else ((ONE,),)
        n, side = len(basis), len(basis) * len(weight)
        rows = self.reserve(side * (side + 1) // 2)
        for a, b in zip(*triangle(len(weight)), strict=True):
            i, j = triangle(n) if a == b else np.indices((n, n)).reshape(2, -1)
            squares = self.alphabet.multiply(basis[i], basis[j])
            self.add(squares, weight[a][b], rows[places(side)[a * n + i, b * n + j]])
        axes = [(axis(a),) for a in range(len(weight))] if len(weight) > 1 else [()]
        monomials = self.alphabet.monomials(basis)
        return Block(premise, tuple(Polynomial({v + m: fmpq(1)}) for v in axes for m in monomials))

    def finish(self) -> tuple[Integers, sparse.csr_array]:
        rows, monomials, values = zip(*self.parts, strict=True)
        table, columns = distinct(stack(monomials))
        entries = (np.concatenate(values), (np.concatenate(rows), columns))
        return table, sparse.csr_array(entries, (self.height, len(table)))
