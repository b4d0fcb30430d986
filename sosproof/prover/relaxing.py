"""Takes what one relaxation can give to a minimisation: a proved bound, and better points."""

from dataclasses import replace

import numpy as np

from sosproof.algebra.numbers import approximate, binary
from sosproof.compiler import Frame, Program
from sosproof.compiler.monomials import Alphabet
from sosproof.errors import SolverError
from sosproof.kernel import Identity
from sosproof.prover.attempts import LEAST_COST, Attempt
from sosproof.prover.deductions import inlined
from sosproof.prover.local.evaluation import Stack
from sosproof.prover.records import ACCEPTABLE, CLOSED, Records
from sosproof.prover.shortening import shortened
from sosproof.prover.strategy import QUICK
from sosproof.prover.terms import ONE
from sosproof.rounding.bounds import Bound, BoundSearch, variation
from sosproof.rounding.search import FACTORED_SIDE, reduced
from sosproof.sdp import Floats, Status

EXACT_EFFORT = 1.0  # the most to spend on the very minimum, in estimated seconds
CAREFUL = 0.1


def tighten(records: Records, attempt: Attempt, exact: bool) -> None:
    """In one frame after another, until the bound is as good as the relaxation's value.

    With `exact`, a minimum that looks rational is tried as it is. A tiny program always tries.
    """
    # Many small blocks are solved sooner than local search would find the global minimum.
    if not records.explored and (not attempt.cliques or max(attempt.size.sides) >= FACTORED_SIDE):
        records.explore(16)
    for frame in records.frames():
        estimate = _Relaxation(records, attempt, exact).run(frame)
        enough = CLOSED if attempt.cost < QUICK else ACCEPTABLE
        if estimate is None or records.gap(min(estimate, records.lowest)) < enough:
            return


class _Relaxation:
    def __init__(self, records: Records, attempt: Attempt, exact: bool) -> None:
        self.records, self.attempt = records, attempt
        self.exact = attempt.cost < (EXACT_EFFORT if exact else 1.5 * LEAST_COST)

    def run(self, frame: Frame) -> float | None:
        """The relaxation's value: infinite if the solver failed, None if no frame could help."""
        records, attempt = self.records, self.attempt
        varying = variation(records.f, frame)
        q = varying[0].polynomial
        program = reduced(attempt.program(frame, q), q, free_constant=True)
        if program is None or program.standard[:1] != ((),):
            return None
        search = BoundSearch(program, records.f, attempt.steps, varying)
        # Mixing takes two solves and gives nine digits; the other ways take one and give six.
        careful = self.exact and attempt.cost < CAREFUL
        if (
            not careful
            and max(program.sides) >= FACTORED_SIDE
            and self.under_the_best_points(search)
        ):
            self.very_minimum()
            return records.lowest
        value = (
            records.lowest
            if records.is_plausible()
            else approximate(search.value(sum(program.sides) / 400))
        )
        loss = approximate(binary(CLOSED / 4 * records.unit(value)) / search.objective.unit)
        estimate = None
        for margin in (0, loss) if careful else (loss, 0):
            try:
                solution = search.solve(margin)
            except SolverError:
                continue
            level = search.estimate(solution.dual)
            if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED) or not np.isfinite(level):
                continue
            if margin and solution.error > 1e-6:
                continue
            estimate = approximate(search.value(level))
            records.follow(program, np.append(1, solution.y), estimate)
            if records.is_near(estimate, 1e-3) and self.very_minimum():
                break
            if records.gap(estimate) >= CLOSED or careful:
                self.keep(
                    search.as_they_are(solution.dual, loss)
                    if margin
                    else search.by_mixing(solution.dual)
                )
            if records.gap(estimate) < CLOSED and not (
                records.is_near(estimate, 1e-4) and records.gap() >= CLOSED
            ):
                break
        return estimate if estimate is not None or attempt.cost > QUICK else np.inf

    def under_the_best_points(self, search: BoundSearch) -> bool:
        """Suppose that local search found the minimum, and that the relaxation is tight."""
        records, program = self.records, search.program
        if not (records.is_plausible() and len(records.scout.values)) or any(
            b.is_matrix for b in program.blocks
        ):
            return False
        tried = None
        for _ in range(2):
            if records.scout.landscape.discrete.all() or self.attempt.cost > EXACT_EFFORT:
                records.explore(96)  # a missed minimum, or a missed tie, would waste the descent
            value, points = records.lowest, records.best_points(program.frame)
            if tried == (tried := (value, count := len(next(iter(points.values()))))):
                break
            loss = binary(0.6 * CLOSED * records.unit(value))
            if bound := search.under_points(binary(value), loss, *_at_points(program, points)):
                self.keep(bound)
                # The Gram matrices are definite but for these points, so no other comes near.
                records.flat |= count == 1
                return True
        return False

    def very_minimum(self) -> bool:
        records = self.records
        if not self.exact or (value := records.simple_value()) is None:
            return False
        tight = replace(self.attempt, q=records.f - value, free=False)
        terms = tight.search(records.base, records.zeros(value)).terms() if tight.q else ()
        if terms is None:
            return False
        if terms and tight.cost <= QUICK:
            terms = shortened(tight, terms, records.base)
        self.keep(Bound(value, Identity(records.f >= value, terms)))
        return True

    def keep(self, bound: Bound | None) -> None:
        if bound:
            terms = inlined(bound.proof.terms, self.attempt.facts)
            self.records.prove(bound.value, replace(bound.proof, terms=terms))


def _at_points(program: Program, points: dict[str, Floats]) -> tuple[list[Floats], Floats]:
    """Each block's basis at the points where its g is positive, and Σ g·|basis|² at each point."""
    alphabet = Alphabet(points, {})
    parts = [
        (block.premise.rows[0][0] if block.premise else ONE, *block.basis)
        for block in program.blocks
    ]
    values = Stack.of([p for part in parts for p in part], alphabet)(
        np.array([points[x] for x in alphabet.names[1:]])
    )
    blocks = np.split(values, np.cumsum([len(part) for part in parts])[:-1])
    heights = sum(np.maximum(block[0], 0) * (block[1:] ** 2).sum(axis=0) for block in blocks)
    return [block[1:, block[0] > 1e-7] for block in blocks], np.asarray(heights)
