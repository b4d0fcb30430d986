"""The search for a proof or a counterexample of one claim. It runs in the worker."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from sosproof.algebra import CONTRADICTION, Hypothesis, Polynomial, Relation, Sign, variables_of
from sosproof.compiler import Frame, Layout, build
from sosproof.compiler.scaling import balanced, fitted
from sosproof.errors import TooLarge
from sosproof.kernel import (
    Assume,
    Certificate,
    ExactPseudoexpectation,
    Identity,
    Multiple,
    Product,
    Squares,
    Step,
    Term,
)
from sosproof.prover import schedule
from sosproof.prover.findings import Finding, GaveUp, Point, Progress, Proof
from sosproof.prover.results import Cause
from sosproof.prover.scout import Scout
from sosproof.rounding import GramSearch, Rounder, Target, separating_moments

ZERO, ONE = Polynomial.of(0), Polynomial.of(1)
EXACT_MOMENTS_SIDE = 60


def search(claim: Relation, given: Sequence[Hypothesis], degree: int | None) -> Iterator[Finding]:
    """Yields progress, and last a proof, a counterexample or the reason for neither."""
    try:
        yield from ProofSearch(claim, given, degree).run()
    except _Disproved as found:
        yield found.args[0]
    except TooLarge as error:
        yield GaveUp(Cause.TOO_LARGE, str(error))


class _Disproved(Exception):
    """Carries a counterexample out of the search, from wherever it turned up."""


class ProofSearch:
    def __init__(self, claim: Relation, given: Sequence[Hypothesis], degree: int | None) -> None:
        self.claim, self.given, self.degree = claim, given, degree
        self.premises = [Assume(hypothesis) for hypothesis in given]
        q = claim.polynomial
        self.sides = [q, -q] if claim.sign is Sign.ZERO else [q]
        self.frame = balanced(given, [q])
        self.scouts = [Scout(side, given, self.frame) for side in self.sides]
        self.scouted = False
        self.impossible: Polynomial | None = None  # what the last degree seemed unable to prove

    def run(self) -> Iterator[Finding]:
        for scout in self.scouts:
            self.report(scout.sampled_counterexample(self.claim))
        if step := self.restated():
            yield Proof(Certificate({"claim": step}))
            return
        for degree in schedule.degrees(self.claim.polynomial, self.given, self.degree):
            try:
                if proof := (yield from self.at_degree(degree)):
                    yield proof
                    return
            except TooLarge:
                self.scout_thoroughly()
                raise
            self.scout()
        self.scout_thoroughly()
        yield self.give_up(degree)

    def restated(self) -> Step | None:
        """A claim that is one of the hypotheses needs no program, however large it is."""
        q = self.claim.polynomial
        for premise in (
            self.premises if q.degree and (self.degree is None or q.degree <= self.degree) else ()
        ):
            g = premise.hypothesis
            if (
                isinstance(g, Relation)
                and g.polynomial.terms.keys() == q.terms.keys()
                and g.normalized() == self.claim.normalized()
                and self.is_consistent
            ):
                ratio = q.content / g.polynomial.content
                if g.sign is Sign.ZERO:
                    ratio *= 1 if q == g.polynomial * ratio else -1
                    return Identity(self.claim, (Multiple(ONE * ratio, premise),))
                return Identity(self.claim, (Product(Squares(((ratio, ONE),)), (premise,)),))
        return None

    @property
    def is_consistent(self) -> bool:
        return not self.given or any(scout.sees_a_feasible_point() for scout in self.scouts)

    def at_degree(self, degree: int) -> Generator[Finding, None, Proof | None]:
        if self.claim == CONTRADICTION:
            step = yield from self.refutation(degree)
            return Proof(Certificate({"claim": step})) if step else None
        step = yield from self.direct(degree)
        impossible = self.impossible
        # Contradictory hypotheses prove everything, which the user should hear of.
        if not self.is_consistent and (refutation := (yield from self.refutation(degree))):
            step = step or ex_falso(self.claim, refutation)
            return Proof(Certificate({"claim": step}), Certificate({"claim": refutation}))
        self.impossible = impossible
        return Proof(Certificate({"claim": step})) if step else None

    def direct(self, degree: int) -> Generator[Finding, None, Step | None]:
        if self.claim.degree > degree and not self.given:
            self.impossible = self.sides[0]
            return None
        if self.claim.sign is Sign.ZERO and (terms := self.in_ideal(degree)) is not None:
            return Identity(self.claim, terms)
        proved = []
        for side, scout in zip(self.sides, self.scouts, strict=True):
            terms = yield from self.terms(side, degree, self.claim.sign is Sign.POSITIVE, scout)
            if terms is None:
                return None
            proved.append(terms)
        return Identity(self.claim, proved[0], converse=proved[1] if proved[1:] else None)

    def refutation(self, degree: int) -> Generator[Finding, None, Step | None]:
        terms = yield from self.terms(-ONE, degree, False, self.scouts[0])
        if terms is not None:
            return Identity(CONTRADICTION, terms)
        if self.degree is None and any(g.sign is Sign.POSITIVE for g in self.given):
            terms = yield from self.terms(ZERO, degree, True, self.scouts[0])
            if terms is not None:  # 0 > 0 is a multiplier that takes −1 to 0
                return Identity(CONTRADICTION, (), multiplier=Identity(ZERO > 0, terms))
        return None

    def in_ideal(self, degree: int) -> tuple[Term, ...] | None:
        """The claim as a sum of multiples of the equations, which is linear algebra."""
        premises = [p for p in self.premises if p.hypothesis.sign is Sign.ZERO]
        equations = [p.hypothesis for p in premises]
        target = Target.of(self.claim.polynomial, self.frame)
        if not equations or self.claim.degree > degree:
            return None if target.polynomial else ()
        layout = replace(
            schedule.layout(degree, target.polynomial, equations, True), least=degree + 1
        )
        program = build(equations, layout, self.frame, target.polynomial)
        if program.vector(target.polynomial).any():
            return None
        return Rounder(program, premises).terms(target, program.identity)

    def terms(
        self, q: Polynomial, degree: int, strict: bool, scout: Scout
    ) -> Generator[Finding, None, tuple[Term, ...] | None]:
        """Write q as Σ σ·g + Σ h·e, in one frame after another."""
        self.impossible = None
        if q.degree > degree:
            self.impossible = q
            return None
        for frame in self.frames(scout):
            target = Target.of(q, frame)
            layout = schedule.layout(degree, target.polynomial, self.given, strict)
            size = layout.size(self.given)
            yield Progress(schedule.describe(size))
            program = build(self.given, layout, frame, target.polynomial, strict)
            search = GramSearch(program, target, self.premises)
            if not schedule.is_quick(size) and not self.scouted:
                if (terms := search.terms(strict, search.projected())) is not None:
                    return terms
                self.scout()
            if (terms := search.terms(strict)) is not None:
                return terms
            if search.program and search.moments is not None and q.degree:
                starts = scout.from_moments(search.program, search.moments)
                self.report(scout.counterexample(self.claim, starts, 3))
            if search.infeasible:
                self.impossible = q
                break
        return None

    def frames(self, scout: Scout) -> Iterator[Frame]:
        """The user's own first. If rounding fails there, ones that fit the box and the minimum."""
        yield self.frame
        self.scout()
        seen = [self.frame]
        for centred in (False, True):
            if (frame := fitted(self.given, self.frame, scout.lowest(), centred)) not in seen:
                seen.append(frame)
                yield frame

    def scout(self) -> None:
        if not self.scouted:
            self.scouted = True
            for scout in self.scouts:
                self.report(scout.counterexample(self.claim, scout.samples, 6))

    def scout_thoroughly(self) -> None:
        frames = [self.frame, fitted(self.given, self.frame)]
        for side in self.sides:
            for frame in frames[: 1 + (frames[0] != frames[1])]:
                scout = Scout(side, self.given, frame)
                self.report(scout.counterexample(self.claim, scout.samples, 40))

    def report(self, point: dict[str, fmpq] | None) -> None:
        if point is not None:
            raise _Disproved(Point(point))

    def give_up(self, degree: int) -> GaveUp:
        if self.degree is None:
            reach = f"up to degree {degree}" if self.given else "as a sum of squares"
            return GaveUp(
                Cause.NOT_FOUND,
                f"found no proof {reach}, and no counterexample. If the claim is true it may need "
                "a positive multiplier or products of hypotheses; bounds on the variables help",
            )
        if self.impossible is None:
            return GaveUp(
                Cause.NOT_FOUND,
                f"found no proof of degree {degree}, and no counterexample. The claim is tight or "
                "nearly so at this degree; try a higher one, or give the claim some slack",
            )
        advice = "Try a higher degree, or leave it unset"
        if self.claim.degree > degree:
            cause = f"the claim itself has degree {self.claim.degree}"
        elif moments := self.separating_moments(self.impossible, degree):
            reason = f"no proof of degree {degree} exists, as an exact pseudoexpectation shows"
            return GaveUp(Cause.NO_PROOF_OF_DEGREE, f"{reason}. {advice}", moments)
        else:
            cause = "so the solver says, but this was not checked exactly"
        return GaveUp(
            Cause.NO_PROOF_OF_DEGREE, f"no proof of degree {degree} exists: {cause}. {advice}"
        )

    def separating_moments(self, q: Polynomial, degree: int) -> ExactPseudoexpectation | None:
        layout = Layout.dense(degree, variables_of([q, *self.given]), self.given)
        if max(layout.size(self.given).sides) > EXACT_MOMENTS_SIDE:
            return None
        program = build(self.given, layout, self.frame, self.frame.inward(q))
        return separating_moments(program, self.claim, q)


def ex_falso(claim: Relation, refutation: Step) -> Identity:
    """Any claim, from a proof of −1 >= 0."""
    if claim.sign is not Sign.POSITIVE:
        return Identity(claim, (Multiple(-claim.polynomial, refutation),))
    one = Product(Squares(((ONE.constant, ONE),)))
    return Identity(claim, (one, Multiple(1 - claim.polynomial, refutation)))
