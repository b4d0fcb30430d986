"""The calls that users make. Whatever the worker finds is checked here before it is believed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpq

from sosproof import worker
from sosproof.algebra import CONTRADICTION, Hypothesis, Polynomial, Relation, fraction, variables_of
from sosproof.algebra.printing import brief, natural, number
from sosproof.algebra.terms import checked_degree
from sosproof.errors import OutOfTime, SolverError
from sosproof.kernel import Certificate, Counterexample, Step, Theorem
from sosproof.kernel.squares import require
from sosproof.prover.findings import Estimate, Finding, GaveUp, Point, Proof
from sosproof.prover.results import Cause, Moments, Optimum, Result, Status
from sosproof.syntax import Reader
from sosproof.syntax.text import run_together

Listener = Callable[[str], object]

# The search plans by estimates, which leave out retries, so it plans for a part of the limit.
EFFORT_SHARE, MOST_SECONDS = 1 / 6, 3_600

VACUOUS = "the hypotheses contradict each other"


def prove(
    claim: object,
    given: object = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    progress: Listener | None = None,
) -> Result:
    """Prove the claim wherever `given` holds, or find a counterexample.

    Both take our own relations, text or SymPy, alone or in lists; `given` also takes a `System`.
    With a `degree`, ask only for a Putinar proof of that total degree. Several claims are proved
    together, as one theorem each. `progress` is called with a line of text at each stage.
    """
    deadline = worker.Deadline(time_limit)
    claims, hypotheses = Reader().problem(claim, given)
    job = _Job.of(hypotheses, degree, deadline, progress)
    steps: dict[str, Step] = {}
    theorems: list[Theorem] = []
    failure, vacuous = None, False
    for place, part in enumerate(claims, 1):
        *_, finding = job.findings("proving", part)
        if isinstance(finding, Point):
            return job.disproved(part, finding.values, variables_of(claims))
        if isinstance(finding, GaveUp):
            failure = failure or job.unknown(finding, part if claims[1:] else None)
        elif isinstance(finding, Proof):
            theorems.append(job.checked(finding.certificate, part))
            steps[f"claim {place}" if claims[1:] else "claim"] = theorems[-1].step
            vacuous |= bool(finding.refutation and job.checked(finding.refutation, CONTRADICTION))
    if failure is not None:
        return failure
    reason = _checked(theorems) + f"; but {VACUOUS}, so they prove any claim" * vacuous
    return Result(
        **job.answer(Status.PROVED, reason),
        certificate=Certificate(steps),
        theorem=theorems[0],
        vacuous=vacuous,
    )


def refute(
    given: object,
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    progress: Listener | None = None,
) -> Result:
    """Prove `0 >= 1` from the relations, or find a solution of them as the counterexample."""
    return prove(CONTRADICTION, given, degree, time_limit, progress=progress)


def minimize(
    objective: object,
    given: object = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    progress: Listener | None = None,
) -> Optimum:
    """Prove a rational lower bound, and look for the points that attain it."""
    return _optimize(1, objective, given, degree, time_limit, progress)


def maximize(
    objective: object,
    given: object = (),
    degree: int | None = None,
    time_limit: float | None = 60,
    *,
    progress: Listener | None = None,
) -> Optimum:
    """Prove a rational upper bound, and look for the points that attain it."""
    return _optimize(-1, objective, given, degree, time_limit, progress)


def _optimize(
    sign: int,
    objective: object,
    given: object,
    degree: int | None,
    time_limit: float | None,
    progress: Listener | None,
) -> Optimum:
    deadline, reader = worker.Deadline(time_limit), Reader()
    f = sign * reader.polynomial(objective)
    job = _Job.of(reader.hypotheses(given), degree, deadline, progress)
    last = {type(finding): finding for finding in job.findings("minimizing", f)}
    proof, point, estimate, stop = (last.get(kind) for kind in (Proof, Point, Estimate, GaveUp))

    if isinstance(proof, Proof) and proof.refutation:
        return Optimum(
            **job.answer(Status.PROVED, f"there is no feasible point: {VACUOUS}"),
            certificate=proof.refutation,
            theorem=job.checked(proof.refutation, CONTRADICTION),
            vacuous=True,
            maximum=sign < 0,
        )
    fields: dict[str, Any] = {"maximum": sign < 0}
    proved, attained = ("lower_bound", "upper_bound")[::sign]
    if isinstance(point, Point):
        require(all(g.holds_at(point.values) for g in job.given), "the best point is infeasible")
        fields |= {attained: fraction(sign * f.at(point.values)), "point": _fractions(point.values)}
    if isinstance(estimate, Estimate) and estimate.value is not None:
        fields |= {
            "value": sign * estimate.value + 0.0,
            "minimizers": estimate.minimizers,
            "flat": estimate.flat,
        }
    if not isinstance(proof, Proof):
        assert isinstance(stop, GaveUp)
        return Optimum(**job.answer(Status.UNKNOWN, stop.reason), cause=stop.cause, **fields)
    theorem = job.checked(proof.certificate, f >= proof.bound)
    fields[proved] = fraction(sign * proof.bound)
    reason = _checked([theorem])
    if isinstance(stop, GaveUp):
        reason += f"; the bound may not be tight: {stop.reason}"
    return Optimum(
        **job.answer(Status.PROVED, reason),
        **fields,
        cause=stop.cause if isinstance(stop, GaveUp) else None,
        certificate=proof.certificate,
        theorem=theorem,
    )


@dataclass(frozen=True)
class _Job:
    given: tuple[Hypothesis, ...]
    degree: int | None
    deadline: worker.Deadline
    progress: Listener | None

    @staticmethod
    def of(
        given: Sequence[Hypothesis],
        degree: object,
        deadline: worker.Deadline,
        progress: Listener | None,
    ) -> "_Job":
        return _Job(
            tuple(given), None if degree is None else checked_degree(degree), deadline, progress
        )

    def findings(self, module: str, goal: Relation | Polynomial) -> Iterator[Finding]:
        stages = [""]

        def listen(stage: str) -> None:
            stages.append(f" (at {stage})")
            if self.progress:
                self.progress(stage)

        arguments = (
            goal,
            self.given,
            self.degree,
            min(self.deadline.seconds, MOST_SECONDS) * EFFORT_SHARE,
        )
        try:
            yield from worker.stream(
                f"sosproof.prover.{module}:search", arguments, self.deadline, listen
            )
        except OutOfTime as error:
            yield GaveUp(Cause.OUT_OF_TIME, f"{error}{stages[-1]}. Raise the time limit")
        except SolverError as error:
            yield GaveUp(Cause.TOO_LARGE, f"{error}{stages[-1]}")

    def checked(self, certificate: Certificate, claim: Relation) -> Theorem:
        (theorem,) = certificate.check().values()
        require(theorem.conclusion == claim, "the search proved another claim")
        require(theorem.hypotheses.issubset(self.given), "the search assumed more than was given")
        return theorem

    def answer(self, status: Status, reason: str) -> dict[str, Any]:
        unused = tuple(g for g in self.given if self.degree is not None and g.degree > self.degree)
        if unused and status is not Status.DISPROVED:
            listed = brief(", ".join(map(brief, unused[:5])), 200) + ", ..." * (len(unused) > 5)
            reason += f". Unused, being of degree above {self.degree}: {listed}"
        return {"status": status, "reason": reason, "hypotheses": self.given, "unused": unused}

    def unknown(self, stop: GaveUp, part: Relation | None) -> Result:
        evidence = Moments(stop.moments) if stop.moments else None
        if evidence:
            evidence.check()
        reason = stop.reason if part is None else f"for {brief(part)}: {stop.reason}"
        return Result(**self.answer(Status.UNKNOWN, reason), cause=stop.cause, evidence=evidence)

    def disproved(self, claim: Relation, found: Mapping[str, fmpq], names: list[str]) -> Result:
        point = dict.fromkeys(names, fmpq()) | dict(found)
        evidence = Certificate(Counterexample(self.given, claim, point))
        evidence.check()
        where = brief(", ".join(f"{x} = {number(point[x])}" for x in _fractions(point)), 300)
        what = "the relations hold" if claim == CONTRADICTION else f"{brief(claim)} fails"
        reason = f"{what} at {where}" if where else f"{what} everywhere"
        decimals = (p.decimal for r in (claim, *self.given) for row in r.rows for p in row)
        if decimal := next(filter(None, decimals), ""):
            reason += (
                f". Note that the float {decimal} was read as that exact decimal; if it stands "
                "for another number, pass a Fraction or text"
            )
        every = frozenset(point)
        for name in point if len(point) < 100 else ():
            if meant := run_together(name, every):
                reason += f". Note that {name} is one variable; the product is written {meant}"
        return Result(
            **self.answer(Status.DISPROVED, reason),
            counterexample=_fractions(point),
            evidence=evidence,
        )


def _checked(theorems: list[Theorem]) -> str:
    kind = "Putinar proof" if all(theorem.putinar for theorem in theorems) else "proof"
    return f"the kernel checked a {kind} of degree {max(theorem.degree for theorem in theorems)}"


def _fractions(point: Mapping[str, fmpq]) -> dict[str, Fraction]:
    return {name: fraction(point[name]) for name in sorted(point, key=natural)}
