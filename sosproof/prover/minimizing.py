"""The search for a proved lower bound and for minimisers. It runs in the worker."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from flint import fmpq

from sosproof.algebra import CONTRADICTION, Hypothesis, Polynomial
from sosproof.algebra.numbers import binary, short_decimal, simplest
from sosproof.errors import TooLarge
from sosproof.kernel import Certificate, Step
from sosproof.prover import schedule, strategy
from sosproof.prover.agenda import Agenda, Task
from sosproof.prover.attempts import Attempt
from sosproof.prover.deductions import Fact
from sosproof.prover.findings import Finding, GaveUp, Proof
from sosproof.prover.proving import EFFORT
from sosproof.prover.records import ACCEPTABLE, CLOSED, Records
from sosproof.prover.relaxing import EXACT_EFFORT, solve_for_atoms, tighten
from sosproof.prover.results import Cause
from sosproof.prover.strategy import Strategy
from sosproof.prover.terrain import Disproved, Terrain

OUT_OF_RANGE = "the objective is beyond the range of floating point; rescale it"
SEARCH_ROUNDS, MAX_MINIMIZERS = 8, 100
ROUNDS = (0.02, 0.1, 1.0)  # shares of the effort


def search(
    f: Polynomial, given: Sequence[Hypothesis], degree: int | None, effort: float = EFFORT
) -> Iterator[Finding]:
    """Yields better and better bounds and points, so that a time limit loses only the last."""
    try:
        yield from _MinimumSearch(f, given, degree, effort).run()
    except ArithmeticError:
        yield GaveUp(Cause.NOT_FOUND, OUT_OF_RANGE)


class _MinimumSearch:
    def __init__(
        self, f: Polynomial, given: Sequence[Hypothesis], degree: int | None, effort: float
    ) -> None:
        self.f, self.given, self.degree, self.effort = f, given, degree, effort
        self.facts = list(map(Fact.assumed, given))
        self.records = Records(f, given)
        self.reached = 0
        self.refusal: TooLarge | None = None
        self.claims: dict[fmpq, Strategy] = {}
        self.agenda: Agenda[bool] = Agenda()
        if degree is None:
            self.agenda.add(self.line(schedule.putinar(f, self.facts, free=True), 1))
            self.agenda.add(
                self.line(schedule.with_products(f, self.facts, free=True), strategy.PRODUCTS)
            )
        elif f.degree <= degree:
            self.agenda.add(self.line([Attempt(f, self.facts, degree, free=True)], 1))

    def run(self) -> Iterator[Finding]:
        records = self.records
        for share in ROUNDS:
            while records.gap() > ACCEPTABLE and self.agenda.run(share * self.effort):
                yield from records.news()
            if records.gap() > ACCEPTABLE:
                records.rummage()
                if np.isinf(records.lowest) and (step := self.refutation(share * self.effort)):
                    certificate = Certificate({"claim": step})
                    yield Proof(certificate, refutation=certificate)
                    return
                if self.degree is None and records.is_plausible():
                    self.prove_guess(share * self.effort)
            yield from records.news()
            if records.gap() <= ACCEPTABLE or records.is_unbounded():
                break
        if records.gap() > ACCEPTABLE:
            yield self.give_up()
            return
        if self.degree is None:
            if (exact := records.simple_value()) is not None:
                self.prove(exact, EXACT_EFFORT)
            if records.lower != records.upper and (exact := records.sharpen()) is not None:
                self.prove(exact, EXACT_EFFORT)
            if not records.flat:
                yield from records.news()
                self.find_all_minimizers()
        yield from records.news()

    def line(self, attempts: Iterable[Attempt], reluctance: float) -> Iterator[Task[bool]]:
        for k, attempt in enumerate(attempts):
            task = partial(self.task, reluctance=reluctance * strategy.PER_DEGREE**k)
            self.agenda.add(map(task, attempt.sparser()))
            yield task(attempt)

    def task(self, attempt: Attempt, reluctance: float) -> Task[bool]:
        always = self.degree is not None or attempt.is_basic
        return Task(partial(self.relax, attempt), attempt.cost, reluctance, always)

    def relax(self, attempt: Attempt) -> bool:
        if self.records.lower is not None and attempt.cost > self.effort:
            return True  # it would only be a better bound, and there is no time for it
        self.reached = max(self.reached, attempt.degree)
        try:
            tighten(self.records, attempt, exact=self.degree is None)
        except TooLarge as refusal:
            self.refusal = self.refusal or refusal
        return True

    def prove_guess(self, budget: float) -> None:
        """Use every rule on the claim that the lowest value seen is the minimum, or nearly."""
        records = self.records
        if (exact := records.simple_value()) is not None:
            self.prove(exact, budget / 2)
        if records.gap() > ACCEPTABLE:
            lowest, slack = binary(records.lowest), binary(CLOSED * records.unit(records.lowest))
            self.prove(short_decimal(lowest - slack, lowest - slack / 2), budget / 2)
        if records.lower is None:  # the infimum may lie a little lower, and only be approached
            lowest, slack = binary(records.lowest), binary(1e-2 * records.unit(records.lowest))
            self.prove(simplest(lowest - slack, lowest), budget / 2)

    def prove(self, value: fmpq, budget: float) -> None:
        if self.records.lower is not None and self.records.lower >= value:
            return
        try:
            if value not in self.claims:
                claim = self.f >= value
                terrain = Terrain(claim, claim.polynomial, self.given)
                terrain.zeros = self.records.zeros(value)
                self.claims[value] = Strategy(claim, self.facts, terrain, essential=False)
            if step := self.claims[value].run(budget):
                self.records.prove(value, step)
        except Disproved as lower:
            self.records.start_from(lower.point)

    def find_all_minimizers(self) -> None:
        """If the moments were not flat, those of a higher degree may be."""
        top = max(thing.degree for thing in (self.f, *self.given))
        for degree in range(top + top % 2, top + 5, 2):
            attempt = Attempt(self.f, self.facts, degree, free=True)
            if self.records.flat or not solve_for_atoms(self.records, attempt):
                break
        if self.records.flat or len(self.records.scout.minima) >= 30:
            return
        for _ in range(SEARCH_ROUNDS):
            known = len(self.records.minimizers())
            self.records.explore(64)
            if not known < len(self.records.minimizers()) < MAX_MINIMIZERS:
                break

    def refutation(self, budget: float) -> Step | None:
        terrain = Terrain.of_hypotheses(self.given)
        return Strategy(CONTRADICTION, self.facts, terrain, self.degree, depth=1).run(budget)

    def give_up(self) -> GaveUp:
        reach = (
            f"at degree {self.degree}"
            if self.degree is not None
            else f"up to degree {self.reached}"
        )
        if self.records.lower is not None:
            return GaveUp(Cause.NOT_FOUND, f"no better bound was found {reach}")
        if self.records.is_unbounded():
            return GaveUp(Cause.NOT_FOUND, "the objective appears to be unbounded")
        if np.isinf(self.records.lowest) and len(self.records.scout.values):
            return GaveUp(Cause.NOT_FOUND, OUT_OF_RANGE)
        if self.refusal:
            return GaveUp(Cause.TOO_LARGE, str(self.refusal))
        if self.degree is not None and self.f.degree > self.degree:
            cause = f"the objective itself has degree {self.f.degree}"
            return GaveUp(Cause.NO_PROOF_OF_DEGREE, f"no bound has a proof {reach}: {cause}")
        return GaveUp(
            Cause.NOT_FOUND,
            f"found no proof of any bound {reach}. The objective may be unbounded; if not, "
            "bounds on the variables or a higher degree help",
        )
