"""Takes what one relaxation can give to a minimisation: a proved bound, and better points."""

from dataclasses import replace

import numpy as np

from sosproof.algebra import variables_of
from sosproof.algebra.numbers import approximate, binary
from sosproof.compiler import Frame, Layout, Program, build
from sosproof.compiler.monomials import Alphabet
from sosproof.compiler.rank import full_rank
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
from sosproof.sdp import Floats, Status, solve

EXACT_EFFORT = 1.0  # the most to spend on the very minimum, in estimated seconds
CAREFUL = 0.1
ATOMS_SIDE = 36
TYPICAL_LEVEL = 1 / 400  # of a minimum, for each basis polynomial, when no point is known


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


def solve_for_atoms(records: Records, attempt: Attempt) -> bool:
    """Solve a small relaxation with nothing pruned. False if it is not small."""
    relations = attempt.relations
    layout = Layout.dense(attempt.degree, variables_of([records.f, *records.given]), relations)
    if not layout.caps or sum(side**4 for side in layout.size(relations).sides) > ATOMS_SIDE**4:
        return False
    frame = next(records.frames())
    objective, shift = variation(records.f, frame)
    whole = build(relations, layout, frame, objective.polynomial)
    if program := full_rank(whole, whole.vector(objective.polynomial)):
        cost = program.vector(objective.polynomial)
        try:
            y = np.append(1, solve(program.bound_problem(cost)).y)
        except SolverError:
            return True
        if np.isfinite(y).all():
            records.follow(program, y, approximate(binary(cost @ y) * objective.unit + shift))
    return True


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
        if not careful and self.under_the_best_points(search):
            self.very_minimum()
            return records.lowest
        estimate = np.inf if attempt.cost <= QUICK else None
        for mixing in (careful, not careful):
            if (found := self.solved(search, mixing)) is not None:
                estimate = found
                # A margin lowers the estimate too, so near the best point that is the measure.
                if records.gap(records.lowest if records.is_near(found, 1e-4) else found) < CLOSED:
                    break
        return estimate

    def solved(self, search: BoundSearch, mixing: bool) -> float | None:
        """Solve, follow the moments, and prove a bound. Returns the solver's estimate, if any."""
        records, program = self.records, search.program
        size = (
            records.lowest
            if records.is_plausible()
            else approximate(search.value(sum(program.sides) * TYPICAL_LEVEL))
        )
        loss = approximate(binary(CLOSED / 4 * records.unit(size)) / search.objective.unit)
        try:
            solution = search.solve(0 if mixing else loss)
        except SolverError:
            return None
        level = search.estimate(solution.dual)
        failed = solution.status in (Status.INFEASIBLE, Status.UNBOUNDED) or not np.isfinite(level)
        if failed or (not mixing and solution.error > CLOSED):
            return None
        estimate = approximate(search.value(level))
        every = self.exact and not self.attempt.cliques
        records.follow(program, np.append(1, solution.y), estimate, every)
        attained = records.is_near(estimate, 1e-3) and self.very_minimum()
        if not attained and records.gap(estimate) > 1e-9:
            grams = solution.dual
            self.keep(search.by_mixing(grams) if mixing else search.as_they_are(grams, loss))
        return estimate

    def under_the_best_points(self, search: BoundSearch) -> bool:
        """Suppose that local search found the minimum, and that the relaxation is tight."""
        records, program = self.records, search.program
        scalar = not any(block.is_matrix for block in program.blocks)
        suited = scalar and max(program.sides) >= FACTORED_SIDE
        if not (suited and records.is_plausible() and len(records.scout.values)):
            return False
        tried = None
        for again in (False, True):
            if again or records.scout.landscape.discrete.all() or self.attempt.cost > EXACT_EFFORT:
                records.explore(96)  # a missed minimum, or a missed tie, would waste the descent
            value, points = records.lowest, records.best_points(program.frame)
            count = len(next(iter(points.values())))
            if tried == (value, count):
                break
            tried = value, count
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
        self.keep(Bound(value, Identity(records.f >= value, shortened(tight, terms, records.base))))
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
    stack = Stack.of([p for part in parts for p in part], alphabet)
    values = stack(np.array([points[x] for x in alphabet.names[1:]]))
    blocks = np.split(values, np.cumsum([len(part) for part in parts])[:-1])
    heights = sum(np.maximum(block[0], 0) * (block[1:] ** 2).sum(axis=0) for block in blocks)
    return [block[1:, block[0] > 1e-7] for block in blocks], np.asarray(heights)
