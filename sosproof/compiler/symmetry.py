"""Splits blocks by the symmetries of a problem. No proof is lost: any proof can be averaged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from sosproof.algebra import Hypothesis, Monomial, Polynomial
from sosproof.compiler.program import Program
from sosproof.sdp import Integers


class Parities:
    """Classes of monomials under the sign changes that leave some polynomials as they are.

    A class is a set of variables with odd exponents, modulo those of the polynomials' terms.
    """

    def __init__(self, polynomials: Iterable[Polynomial]) -> None:
        self.bit: dict[str, int] = {}
        self.echelon: dict[int, int] = {}  # over GF(2), by highest bit
        for monomial in sorted({m for p in polynomials for m in p.terms}, key=len):
            if rest := self(monomial):
                self.echelon[rest.bit_length()] = rest

    def __call__(self, monomial: Monomial) -> int:
        odd = rest = 0
        for x in monomial:
            odd ^= 1 << self.bit.setdefault(x, len(self.bit))
        while top := odd.bit_length():
            if top in self.echelon:
                odd ^= self.echelon[top]
            else:
                odd, rest = odd ^ 1 << top - 1, rest | 1 << top - 1
        return rest


def is_graded(q: Polynomial, relations: Sequence[Hypothesis]) -> bool:
    """Whether everything is a form, so that a proof needs terms of one degree only."""
    parts = [[q], *(r.entries for r in relations)]
    return all(len({len(m) for p in part for m in p.terms}) <= 1 for part in parts)


def split(program: Program, q: Polynomial, free_constant: bool = False) -> Program:
    """One block for each class of a basis, whose members are monomials, up to factors 1 − w."""
    parity = Parities([q, *program.polynomials])
    graded = not free_constant and is_graded(q, program.relations)
    graded = graded and not program.frame.centre
    if not graded and len(parity.echelon) == len(parity.bit):
        return program
    pieces: list[tuple[int, Integers]] = []
    for b, block in enumerate(program.blocks):
        room = (q.degree if q else program.degree) - (block.premise.degree if block.premise else 0)
        classes = defaultdict(list)
        for i, z in enumerate(block.basis):
            monomial = min(z.terms, key=len)[block.is_matrix :]
            if not graded or 2 * len(monomial) == room:
                classes[parity(monomial)].append(i)
        pieces += [(b, np.array(rows)) for rows in classes.values()]
    return program.with_pieces(pieces)
