"""Proved lower bounds, from Gram matrices that are optimal and so have no margin."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.numbers import binary, short_decimal
from sosproof.compiler import Frame, Program
from sosproof.kernel import Identity, Step
from sosproof.rounding.exact import Target
from sosproof.rounding.search import GramSearch
from sosproof.sdp import Floats, Integers, Status, solve

LEAST_MARGIN = 1e-9


@dataclass(frozen=True, eq=False)
class Bound:
    value: fmpq
    proof: Identity


def variation(f: Polynomial, frame: Frame) -> tuple[Target, fmpq]:
    """The objective less its value at the frame's origin, and that value."""
    framed = frame.inward(f)
    return Target.of(framed - framed.constant, Frame()), framed.constant


def lower_bound(
    program: Program,
    f: Polynomial,
    premises: Sequence[Step],
    optimal: Floats,
    solver: str | None = None,
) -> Bound | None:
    """Prove a bound just under the one that the Gram matrices `optimal` suggest.

    A much weaker bound has Gram matrices with a margin. Mixing in a little of those buys a
    margin for a little of the bound, with no second accurate solve.
    """
    objective, shift = variation(f, program.frame)
    cost = program.vector(objective.polynomial)
    estimate = cost[0] - (program.adjoint @ optimal)[0]
    if not np.isfinite(estimate):
        return None
    weak = fmpq(floor(estimate - max(1, abs(estimate))))
    search = GramSearch(
        program, Target(objective.polynomial - weak, objective.unit), premises, solver
    )
    for rounder, inner in search.candidates():
        face = rounder.program
        cost = face.vector(objective.polynomial)
        if face.standard[:1] != ((),):
            continue
        one = np.eye(1, len(cost))[0]
        inner = rounder.projection(inner, cost - float(weak) * one)
        if (margin := face.least_eigenvalue(inner)) < LEAST_MARGIN:
            continue
        if pieces := _pieces(program, face):
            start = optimal[program.entries(pieces)]
        else:
            solution = solve(face.bound_problem(cost), solver, 1e-11)
            if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
                continue
            start = solution.dual
        best = cost[0] - (face.adjoint @ start)[0]
        outer = rounder.projection(start, cost - best * one)
        deficit = max(-face.least_eigenvalue(outer), 0) + 1e-13 * np.abs(outer).max(initial=1)
        for share in (
            np.minimum(1, deficit / margin * np.array([2, 30, 1e3, 1e5]))
            if np.isfinite(deficit)
            else ()
        ):
            loss = binary(max(share * (best - float(weak)), 1e-11)) * objective.unit
            top = binary(best) * objective.unit + shift
            value = short_decimal(top - 2 * loss, top - loss)
            level = (value - shift) / objective.unit
            share = min(1, (best - float(level)) / (best - float(weak)))
            target = Target(objective.polynomial - level, objective.unit)
            if (terms := rounder.terms(target, outer + share * (inner - outer))) is not None:
                return Bound(value, Identity(f >= value, terms))
    return None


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
