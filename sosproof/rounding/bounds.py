"""Proved lower bounds, from Gram matrices that are optimal and so have no margin."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.numbers import binary, log2
from sosproof.compiler import Frame, Program
from sosproof.kernel import Identity, Step
from sosproof.rounding.exact import Target
from sosproof.rounding.search import GramSearch
from sosproof.sdp import Floats, Status, solve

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
        if face.sides != program.sides:
            solution = solve(face.bound_problem(cost), solver, 1e-11)
            if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
                continue
            optimal = solution.dual
        best = cost[0] - (face.adjoint @ optimal)[0]
        outer = rounder.projection(optimal, cost - best * one)
        deficit = max(-face.least_eigenvalue(outer), 0) + 1e-13 * np.abs(outer).max(initial=1)
        for share in (
            np.minimum(1, deficit / margin * np.array([2, 30, 1e3, 1e5]))
            if np.isfinite(deficit)
            else ()
        ):
            loss = binary(max(share * (best - float(weak)), 1e-11)) * objective.unit
            top = binary(best) * objective.unit + shift
            value = _short_decimal(top - 2 * loss, top - loss)
            level = (value - shift) / objective.unit
            share = min(1, (best - float(level)) / (best - float(weak)))
            target = Target(objective.polynomial - level, objective.unit)
            if (terms := rounder.terms(target, outer + share * (inner - outer))) is not None:
                return Bound(value, Identity(f >= value, terms))
    return None


def _short_decimal(low: fmpq, high: fmpq) -> fmpq:
    """A number in the interval with few digits."""
    step = fmpq(10) ** floor(log2(high - low) * log10(2))
    return (high / step).floor() * step
