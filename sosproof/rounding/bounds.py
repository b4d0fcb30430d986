"""Proved lower bounds. Optimal Gram matrices have no margin, so each way here buys some."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import floor

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.numbers import approximate, binary, short_decimal
from sosproof.compiler import Frame, Program
from sosproof.kernel import Identity, Step
from sosproof.rounding.exact import Rounder, Target
from sosproof.rounding.search import GramSearch
from sosproof.sdp import Floats, Integers, Solution, Status, solve
from sosproof.sdp.factored import factored

LEAST_MARGIN = 1e-9


@dataclass(frozen=True, eq=False)
class Bound:
    value: fmpq
    proof: Identity


def variation(f: Polynomial, frame: Frame) -> tuple[Target, fmpq]:
    """The objective less its value at the frame's origin, and that value."""
    framed = frame.inward(f)
    return Target.of(framed - framed.constant, Frame()), framed.constant


class BoundSearch:
    """Bounds on f from one program, whose first coefficient must be the constant.

    A *level* is a value of f in the program's own units.
    """

    def __init__(
        self,
        program: Program,
        f: Polynomial,
        premises: Sequence[Step],
        varying: tuple[Target, fmpq] | None = None,
    ) -> None:
        self.program, self.f, self.premises = program, f, premises
        self.objective, self.shift = varying or variation(f, program.frame)
        self.cost = program.vector(self.objective.polynomial)

    def value(self, level: float) -> fmpq:
        return binary(level) * self.objective.unit + self.shift

    def level(self, value: fmpq) -> float:
        return approximate((value - self.shift) / self.objective.unit)

    def under_points(
        self, value: fmpq, loss: fmpq, vectors: list[Floats], heights: Floats
    ) -> Bound | None:
        """Prove a bound within `loss` of the value at some points, if the relaxation is tight.

        Each block's Gram matrix must then nearly vanish on its `vectors`, the basis at those
        points, and with that known no solver is needed. `heights` is the trace at each point.
        """
        bound = short_decimal(value - loss, value - loss * 3 / 4)
        spectra = (np.linalg.svd(v, full_matrices=False) for v in vectors)
        kernels = [u[:, s > 1e-7 * s.max(initial=0)] for u, s, _ in spectra]
        slack = approximate((value - bound) / self.objective.unit) / heights.max()
        target = _less(self.cost, self.level(bound))
        for grams in factored(self.program.sides, self.program.matrix, target, kernels, slack):
            inside = self.rounder.projection.inside(grams, target)
            if inside is not None and (found := self._rounded(self.rounder, bound, inside)):
                return found
        return None

    def solve(self, loss: float) -> Solution:
        """Solve for Gram matrices that keep a margin, at about this loss of level.

        The dual holds the whole Gram matrices. If they cannot have a margin, there is no solution.
        """
        program = self.program
        margin = loss / sum(program.sides)
        cost = self.cost - margin * (program.identity @ program.matrix)
        tolerance = float(np.clip(margin / 4 or 1e-11, 1e-11, 1e-8))
        found = solve(program.bound_problem(cost), tolerance=tolerance)
        return Solution(found.status, found.y, found.dual + margin * program.identity, found.error)

    def estimate(self, grams: Floats) -> float:
        """The level that some Gram matrices suggest."""
        return _estimate(self.program, self.cost, grams)

    def as_they_are(self, grams: Floats, loss: float) -> Bound | None:
        """From Gram matrices that have a margin."""
        level = self.estimate(grams)
        bound = self._just_under(level, loss / 4)
        grams = grams + (level - self.level(bound)) * self._corner
        inside = self.rounder.projection.inside(grams, _less(self.cost, self.level(bound)))
        return None if inside is None else self._rounded(self.rounder, bound, inside)

    def by_mixing(self, optimal: Floats) -> Bound | None:
        """From optimal Gram matrices, and a little of those of a much weaker bound.

        Where even that has no margin, both come from the face on which it has one.
        """
        if not np.isfinite(estimate := self.estimate(optimal)):
            return None
        weak = floor(estimate - max(1, abs(estimate)))
        target = Target(self.objective.polynomial - weak, self.objective.unit)
        for rounder, inner in GramSearch(self.program, target, self.premises).candidates():
            face = rounder.program
            if face.standard[:1] != ((),):
                continue
            cost = face.vector(self.objective.polynomial)
            inner = rounder.projection(inner, _less(cost, weak))
            if (margin := face.least_eigenvalue(inner)) < LEAST_MARGIN:
                continue
            if pieces := _pieces(self.program, face):
                outer = optimal[self.program.entries(pieces)]
            else:
                solution = solve(face.bound_problem(cost), tolerance=1e-11)
                if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
                    continue
                outer = solution.dual
            best = _estimate(face, cost, outer)
            outer = rounder.projection(outer, _less(cost, best))
            deficit = max(-face.least_eigenvalue(outer), 0) + 1e-13 * np.abs(outer).max(initial=1)
            for factor in (2, 30, 1e3, 1e5) if np.isfinite(deficit) and best > weak else ():
                loss = max(min(1, factor * deficit / margin) * (best - weak), 1e-11)
                bound = self._just_under(best - loss, loss)
                share = min(1, (best - self.level(bound)) / (best - weak))
                if found := self._rounded(rounder, bound, outer + share * (inner - outer)):
                    return found
        return None

    @cached_property
    def rounder(self) -> Rounder:
        return Rounder(self.program, self.premises)

    @cached_property
    def _corner(self) -> Floats:
        """Gram matrices for the constant 1, if some diagonal entries give just that."""
        matrix = self.program.matrix
        column = matrix[:, [0]].toarray().ravel()
        own = (column > 0) & (np.diff(matrix.indptr) == 1) & (self.program.identity > 0)
        return np.asarray(own / max(column @ own, 1e-300))

    def _just_under(self, level: float, room: float) -> fmpq:
        value = self.value(level)
        return short_decimal(value - binary(room) * self.objective.unit, value)

    def _rounded(self, rounder: Rounder, bound: fmpq, grams: Floats) -> Bound | None:
        unit = self.objective.unit
        target = Target(self.objective.polynomial - (bound - self.shift) / unit, unit)
        terms = rounder.terms(target, grams)
        return None if terms is None else Bound(bound, Identity(self.f >= bound, terms))


def lower_bound(
    program: Program, f: Polynomial, premises: Sequence[Step], optimal: Floats
) -> Bound | None:
    """Prove a bound just under the one that the Gram matrices `optimal` suggest."""
    return BoundSearch(program, f, premises).by_mixing(optimal)


def _less(cost: Floats, level: float) -> Floats:
    return np.append(cost[0] - level, cost[1:])


def _estimate(program: Program, cost: Floats, grams: Floats) -> float:
    return float(cost[0] - (program.adjoint @ grams)[0])


def _pieces(program: Program, part: Program) -> list[tuple[int, Integers]] | None:
    """Where each block of `part` sits in `program`, if it only dropped or regrouped rows."""
    place = {
        id(z): (b, i) for b, block in enumerate(program.blocks) for i, z in enumerate(block.basis)
    }
    if not all(id(z) in place for block in part.blocks for z in block.basis):
        return None
    return [
        (place[id(block.basis[0])][0], np.array([place[id(z)][1] for z in block.basis]))
        for block in part.blocks
    ]
